use serde_json::{Value, from_str, from_value, json};

use super::abilities::Safeguard;
use super::base::Base;
use super::*;
use super::{Abilities, Change, DoorKind, Write};
use crate::home::{Home, Reader};
use crate::model::{Clock, Flavor, Time};
use crate::setup::{ParseOptions, Setup};

/// A home with an hourly job `a`, and the rest of what a plan is made from.
struct World {
    home: tempfile::TempDir,
    base: Base,
    intents: Vec<Intent>,
    setup: Option<Setup>,
    missing: Vec<Safeguard>,
}

fn job(id: &str, prompt: &str) -> Value {
    let schedule = json!({"kind": "interval", "minutes": 60});
    json!({"id": id, "name": "a", "prompt": prompt, "schedule": schedule})
}

/// A change as the ledger stores it, for the job `a` in the root profile.
fn change(kind: &str, more: &str) -> Change {
    let mut stored: Value = from_str(&format!("{{{more}}}")).unwrap();
    stored["do"] = kind.into();
    stored["profile"] = "default".into();
    stored["job"] = json!({"profile": "default", "id": "a"});
    from_value(stored).unwrap()
}

fn edit(patch: &str) -> Change {
    change("edit", &format!(r#""seen": {{}}, "patch": {{{patch}}}"#))
}

#[track_caller]
fn expect(plan: &Plan, action: Action, words: &str) {
    let row = &plan.rows[0];
    assert!(
        row.action == action && row.detail.contains(words),
        "{row:#?}"
    );
}

impl World {
    fn new() -> Self {
        let world = Self {
            home: tempfile::tempdir().unwrap(),
            base: Base::default(),
            intents: Vec::new(),
            setup: None,
            missing: Vec::new(),
        };
        std::fs::create_dir(world.home.path().join("cron")).unwrap();
        world.put(&[job("a", "One.")]);
        world
    }

    /// The setup owns `a`, and declares it with this prompt.
    fn owning(prompt: &str) -> Self {
        let mut world = Self::new();
        world.adopt("a", "a");
        world.declare(prompt, json!([]));
        world
    }

    fn adopt(&mut self, key: &str, id: &str) {
        let adopt = change("adopt", &format!(r#""key": "{key}", "id": "{id}""#));
        let row = self.plan(&[adopt]).rows.remove(0);
        for edit in row.base {
            self.base.put(&row.profile, edit);
        }
    }

    fn put(&self, jobs: &[Value]) {
        self.write(&json!({"jobs": jobs}).to_string());
    }

    fn write(&self, text: &str) {
        std::fs::write(self.home.path().join("cron/jobs.json"), text).unwrap();
    }

    fn declare(&mut self, prompt: &str, moved: Value) {
        let jobs = json!({"a": {"schedule": "every 60m", "prompt": prompt}});
        let text = json!({"schema_version": 1, "jobs": jobs, "moved": moved}).to_string();
        let options = ParseOptions {
            file: "setup.json",
            parameters: &[],
            scope: None,
        };
        self.setup = Some(Setup::parse(text.as_bytes(), &options).unwrap());
    }

    /// Leaves the change's intent open, as a crash does.
    fn interrupt(&mut self, change: &Change) {
        let row = self.plan(std::slice::from_ref(change)).rows.remove(0);
        let stored = json!({
            "began": Time::now(), "profile": row.profile, "key": row.key, "action": row.action,
            "write": row.write(), "base": [], "diffs": [], "change": change, "known_ids": ["a"],
        });
        self.intents.push(from_value(stored).unwrap());
    }

    fn plan(&self, changes: &[Change]) -> Plan {
        let reader = Reader::new(&Home::discover(Some(self.home.path()), None, None).unwrap());
        let mut abilities = Abilities::of_files(Flavor::Hermes, reader.root().release());
        abilities.missing_safeguards = self.missing.clone();
        plan(&Inputs {
            reader: &reader,
            clock: &Clock {
                now: Time::now(),
                zone: jiff::tz::TimeZone::UTC,
            },
            door: DoorKind::Files,
            abilities: &Ok(abilities),
            base: &self.base,
            intents: &self.intents,
            trash: &[],
            captured_config: &|_, _| unreachable!(),
            changes,
            setup: self.setup.as_ref(),
            declare: true,
            left_out: &Default::default(),
        })
    }
}

#[test]
fn base_setup_and_home_decide_a_declared_jobs_action() {
    for (declared, live, action, words) in [
        ("One.", job("a", "One."), Action::Stamp, "as declared"),
        ("Two.", job("a", "One."), Action::Act, "change prompt"),
        ("Two.", job("a", "Two."), Action::Stamp, "record that"),
        ("One.", job("a", "Fix."), Action::Conflict, "resolve a"),
        ("Two.", job("a", "Fix."), Action::Conflict, "resolve a"),
        // Ownership is by id, so a namesake does not stand in.
        ("One.", job("b", "One."), Action::Deleted, "resolve a"),
    ] {
        let world = World::owning(declared);
        world.put(&[live]);
        expect(&world.plan(&[]), action, words);
    }
}

#[test]
fn a_key_takes_neither_an_unowned_job_nor_the_place_of_an_owned_one() {
    let mut world = World::new();
    world.declare("One.", json!([]));
    expect(&world.plan(&[]), Action::Unowned, "steward adopt a");
    world.put(&[job("a", "One."), job("b", "One.")]);
    world.adopt("a", "a");
    world.adopt("old", "b");
    world.declare("One.", json!([{"from": "old", "to": "a"}]));
    expect(&world.plan(&[]), Action::Refused, "cannot move here");
}

#[test]
fn an_unreadable_store_never_plans_as_empty() {
    let world = World::owning("One.");
    world.write("{\"jobs\": [");
    let resolve = change("resolve", r#""key": "a""#);
    for changes in [vec![], vec![resolve], vec![change("delete", "")]] {
        expect(&world.plan(&changes), Action::Refused, "Mend it first");
    }
}

#[test]
fn guards_refuse_fields_that_would_break_a_job() {
    for (patch, why) in [
        (r#""no_agent": true"#, "needs a script"),
        (r#""prompt": null"#, "nothing to do"),
        (r#""script": "../x.sh""#, "inside the profile"),
        (r#""workdir": "here""#, "absolute path"),
        (r#""schedule": "2001-01-01T00:00:00Z""#, "in the past"),
        (r#""context_from": ["z"]"#, "has no job z"),
    ] {
        expect(&World::new().plan(&[edit(patch)]), Action::Refused, why);
    }
}

#[test]
fn a_missing_safeguard_refuses_only_the_writes_that_rely_on_it() {
    let mut world = World::new();
    world.missing = vec![Safeguard::PromptScan, Safeguard::SelectiveRemoval];
    for (change, action, words) in [
        (edit(r#""prompt": "Two.""#), Action::Refused, "prompt scan"),
        (change("delete", ""), Action::Refused, "remove a job"),
        (change("pause", ""), Action::Pause, "stop it"),
    ] {
        expect(&world.plan(&[change]), action, words);
    }
}

#[test]
fn a_stop_is_engaged_before_jobs_are_written_and_notes_follow_them() {
    let note = change("note", r#""key": "k", "value": "v""#);
    let stop = change("emergency_stop", r#""engaged": true"#);
    let plan = World::new().plan(&[note, change("pause", ""), stop]);
    let ids: Vec<&str> = plan.rows.iter().map(|row| &*row.id).collect();
    let order = [
        "emergency-stop/default/",
        "switch/default/a",
        "note/default/\"a\"/k",
    ];
    assert_eq!(ids, order);
}

#[test]
fn the_hash_follows_the_home_and_what_was_reviewed_but_not_ticks_or_other_jobs() {
    let mut world = World::owning("Two.");
    let hash = world.plan(&[]).hash;
    assert_ne!(World::owning("Two.").plan(&[]).hash, hash);
    let mut ticked = job("a", "One.");
    ticked["last_run_at"] = "2026-02-02T00:00:00Z".into();
    ticked["next_run_at"] = "2098-01-01T00:00:00Z".into();
    ticked["repeat"] = json!({"completed": 3});
    world.put(&[job("b", "Other."), ticked]);
    assert_eq!(world.plan(&[]).hash, hash);
    world.declare("Three.", json!([]));
    assert_ne!(world.plan(&[]).hash, hash);
}

#[test]
fn an_open_intent_is_recorded_if_its_write_landed_and_dropped_if_not() {
    let mut world = World::new();
    let asked = edit(r#""prompt": "Two.""#);
    world.interrupt(&asked);
    expect(&world.plan(&[]), Action::Recover, "it is dropped");
    world.put(&[job("a", "Two.")]);
    let plan = world.plan(&[asked]);
    expect(&plan, Action::Recover, "it is recorded");
    assert!(plan.rows[1].detail.contains("already did this"));
}

#[test]
fn an_interrupted_create_claims_only_one_new_job_with_its_values() {
    let mut world = World::new();
    let add =
        r#""fields": {"name": "a", "prompt": "One.", "schedule": "every 60m"}, "paused": true"#;
    world.interrupt(&change("add", add));
    for (ids, words) in [
        (&["a"][..], "it is dropped"),
        (&["a", "b"], "made b; it is recorded, and paused"),
        (&["a", "b", "c"], "b, c all fit"),
    ] {
        world.put(&ids.iter().map(|id| job(id, "One.")).collect::<Vec<_>>());
        expect(&world.plan(&[]), Action::Recover, words);
    }
}

#[test]
fn a_write_is_stored_with_its_fields_beside_its_name() {
    let stored = r#"{"write":"move","id":"a","to":"work"}"#;
    let write: Write = from_str(stored).unwrap();
    assert_eq!(json!(write).to_string(), stored);
}
