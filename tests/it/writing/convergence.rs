//! Seeded random sequences of setup edits, live edits, adopts, resolves and applies, against a small model.

use super::bench::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const KEYS: [&str; 2] = ["a", "b"];

#[derive(Clone, Copy, Debug)]
enum Move {
    Declare { prompt: u8, enabled: bool },
    Drop(Option<&'static str>),
    Hotfix(u8),
    Pause,
    Vanish,
    Stranger,
    Adopt,
    Resolve,
    Apply,
}

fn moves() -> impl Strategy<Value = Vec<(&'static str, Move)>> {
    let one = prop_oneof![
        5 => (0..3u8, any::<bool>()).prop_map(|(prompt, enabled)| Move::Declare { prompt, enabled }),
        2 => prop::option::of(prop::sample::select(&["forget", "pause", "delete"][..])).prop_map(Move::Drop),
        3 => (0..3u8).prop_map(Move::Hotfix),
        5 => prop::sample::select(&[Move::Pause, Move::Vanish, Move::Stranger, Move::Adopt, Move::Resolve][..]),
        5 => Just(Move::Apply),
    ];
    prop::collection::vec((prop::sample::select(&KEYS[..]), one), 15..40)
}

/// What the operator knows: a key's job, and the prompt that they have agreed may be written over.
struct Claim {
    id: Value,
    prompt: Value,
    enabled: bool,
}

struct World {
    bench: Bench,
    declared: BTreeMap<&'static str, Value>,
    removed: BTreeMap<&'static str, &'static str>,
    claims: BTreeMap<&'static str, Claim>,
}

impl World {
    fn live(&self, key: &str) -> Option<Value> {
        self.bench.jobs().into_iter().find(|job| job["name"] == key)
    }

    fn make(&mut self, key: &'static str, step: Move, serial: usize) {
        let live = self.live(key);
        match step {
            Move::Declare { prompt, enabled } => {
                self.removed.remove(key);
                self.declared.insert(
                    key,
                    with(
                        hourly(&format!("Say {prompt}.")),
                        json!({"enabled": enabled}),
                    ),
                );
            }
            Move::Drop(then) => {
                self.declared.remove(key);
                self.removed.remove(key);
                self.removed.extend(then.map(|then| (key, then)));
            }
            Move::Hotfix(prompt) => self
                .bench
                .tamper(key, json!({"prompt": format!("Say {prompt}.")})),
            Move::Pause => self
                .bench
                .tamper(key, json!({"enabled": false, "state": "paused"})),
            Move::Vanish => self.bench.vanish(key),
            Move::Stranger if live.is_none() => self.bench.put_jobs(
                &[
                    self.bench.jobs(),
                    vec![record(&format!("{serial:012x}"), key)],
                ]
                .concat(),
            ),
            Move::Stranger => {}
            Move::Adopt => {
                let possible = if self.claims.contains_key(key) {
                    None
                } else {
                    live
                };
                self.bench
                    .agreed(&["adopt", key, "--setup", SETUP])
                    .exits(if possible.is_some() { 0 } else { 3 });
                let declared_on = self
                    .declared
                    .get(key)
                    .is_none_or(|job| job["enabled"] == true);
                self.claims.extend(possible.map(|job| {
                    let enabled = job["enabled"] == true || declared_on;
                    (
                        key,
                        Claim {
                            id: job["id"].clone(),
                            prompt: job["prompt"].clone(),
                            enabled,
                        },
                    )
                }));
            }
            Move::Resolve => {
                let claim = self.claims.remove(key);
                self.bench
                    .agreed(&["resolve", key, "--setup", SETUP])
                    .exits(if claim.is_some() { 0 } else { 3 });
                let kept = claim.zip(live).filter(|(claim, job)| {
                    claim.id == job["id"] && self.declared.contains_key(key)
                });
                self.claims.extend(kept.map(|(claim, job)| {
                    (
                        key,
                        Claim {
                            prompt: job["prompt"].clone(),
                            ..claim
                        },
                    )
                }));
            }
            Move::Apply => self.apply(),
        }
        let removed: Vec<_> = self
            .removed
            .iter()
            .map(|(key, then)| json!({"key": key, "then": then}))
            .collect();
        self.bench
            .declare(json!({"jobs": self.declared, "removed": removed}));
    }

    fn apply(&mut self) {
        let before = KEYS.map(|key| self.live(key));
        let ran = self.bench.agreed(APPLY);
        assert!(matches!(ran.code, Some(0 | 3)), "{}", ran.said());
        for (key, before) in KEYS.into_iter().zip(before) {
            self.check(key, before);
        }
        let mut names = self.bench.names();
        names.dedup();
        assert_eq!(names, self.bench.names(), "a duplicate");
        let again = self.bench.plan();
        assert!(
            !text(&again["summary"]).contains(" to ") || rows(&again).is_empty(),
            "not converged: {again:#}"
        );
    }

    fn check(&mut self, key: &'static str, before: Option<Value>) {
        let after = self.live(key);
        let declared = self.declared.get(key);
        let claim = self.claims.get(key);
        let owned = before
            .as_ref()
            .zip(claim)
            .filter(|(job, claim)| job["id"] == claim.id);
        let enabled = match (declared, owned) {
            (Some(wish), None) if before.is_none() && claim.is_none() => wish["enabled"].clone(),
            (Some(wish), Some((job, claim)))
                if job["prompt"] == claim.prompt || job["prompt"] == wish["prompt"] =>
            {
                assert_eq!(after.as_ref().unwrap()["id"], claim.id);
                if wish["enabled"] == claim.enabled {
                    &job["enabled"]
                } else {
                    &wish["enabled"]
                }
                .clone()
            }
            (None, _) if owned.is_none() || self.removed.contains_key(key) => {
                match owned.and(self.removed.get(key)) {
                    Some(&"delete") => assert_eq!(after, None),
                    Some(&"pause") => assert_eq!(after.unwrap()["enabled"], false),
                    _ => assert_eq!(after, before, "an unowned job was touched"),
                }
                self.claims.remove(key);
                return;
            }
            _ => {
                return assert_eq!(
                    after, before,
                    "a hotfix, a deletion or an unowned job was written over"
                );
            }
        };
        let wish = declared.unwrap();
        let job = after.unwrap();
        assert_eq!(
            (&job["prompt"], &job["enabled"]),
            (&wish["prompt"], &enabled)
        );
        self.claims.insert(
            key,
            Claim {
                id: job["id"].clone(),
                prompt: job["prompt"].clone(),
                enabled: wish["enabled"] == true,
            },
        );
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 16, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 60, ..Config::default()
    })]

    #[test]
    fn apply_converges_and_never_overwrites_touches_a_stranger_or_duplicates(moves in moves()) {
        let bench = Bench::files().owning(json!({}));
        let mut world = World { bench, declared: BTreeMap::new(), removed: BTreeMap::new(), claims: BTreeMap::new() };
for (serial, (key, step)) in moves.into_iter().enumerate() { world.make(key, step, serial); }
        world.apply();
    }
}
