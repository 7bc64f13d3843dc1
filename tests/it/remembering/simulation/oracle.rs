//! What must be sent, by the manual's rules. It knows the world's true state, and reads no file and no finding.

use super::world::{DAY, HOUR, PROFILES, World};
use std::collections::{BTreeMap, BTreeSet};

const CALM: i64 = 6 * HOUR;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Opened,
    Flapping,
    Reminder,
    Cleared,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Job(String),
    Gateway,
    JobsFile(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Well,
    /// With its error.
    Ill(usize),
    /// It is paused or unreadable, or it may be only restarting.
    Unknown,
}

/// What the operator knows of one error of one subject.
#[derive(Clone, Copy)]
enum Knows {
    Open {
        told_at: i64,
        flaps: bool,
        well_since: Option<i64>,
    },
    Ended {
        at: i64,
    },
}

#[derive(Default)]
struct Memory {
    errors: BTreeMap<usize, Knows>,
    acknowledged: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Oracle(BTreeMap<Subject, Memory>);

fn conditions(world: &World) -> Vec<(Subject, Condition)> {
    let gateway = match world.dead_for {
        None => Condition::Well,
        Some(..180) => Condition::Unknown,
        Some(_) => Condition::Ill(0),
    };
    let mut all = vec![(Subject::Gateway, gateway)];
    for (profile, damage) in PROFILES.into_iter().zip(world.damage) {
        all.push((
            Subject::JobsFile(profile.into()),
            damage.map_or(Condition::Well, |_| Condition::Ill(0)),
        ));
    }
    for job in &world.jobs {
        let is_hidden = job.is_paused || world.damage[job.profile].is_some();
        let condition = if is_hidden {
            Condition::Unknown
        } else {
            job.error.map_or(Condition::Well, Condition::Ill)
        };
        all.push((Subject::Job(job.id.into()), condition));
    }
    all
}

impl Oracle {
    pub fn acknowledge(&mut self, job: &str, error: usize) {
        self.0
            .entry(Subject::Job(job.into()))
            .or_default()
            .acknowledged
            .insert(error);
    }

    pub fn waits_for_the_gateway(&self) -> bool {
        self.0
            .get(&Subject::Gateway)
            .is_some_and(|memory| memory.is_open(0))
    }

    /// The events of a pass that is made now.
    pub fn look(&mut self, world: &World) -> Vec<(Kind, Subject)> {
        let mut events = Vec::new();
        let mut lasting = Vec::new();
        for (subject, condition) in conditions(world) {
            let memory = self.0.entry(subject.clone()).or_default();
            memory.follow_clock(world.now);
            events.extend(
                memory
                    .hear(condition, world.now)
                    .map(|kind| (kind, subject.clone())),
            );
            if memory.recover(condition, world.now) {
                events.push((Kind::Cleared, subject.clone()));
            }
            if let Condition::Ill(error) = condition
                && !memory.acknowledged.contains(&error)
                && let Knows::Open { told_at, .. } = memory.errors[&error]
                && told_at != world.now
            {
                lasting.push((subject, error, told_at));
            }
        }
        if lasting
            .iter()
            .any(|(.., told_at)| world.now - told_at >= DAY)
        {
            for (subject, error, _) in lasting {
                if let Some(Knows::Open { told_at, .. }) =
                    self.0.get_mut(&subject).unwrap().errors.get_mut(&error)
                {
                    *told_at = world.now;
                }
                events.push((Kind::Reminder, subject));
            }
        }
        events
    }
}

impl Memory {
    fn is_open(&self, error: usize) -> bool {
        matches!(self.errors.get(&error), Some(Knows::Open { .. }))
    }

    /// Nothing has happened later than now, and what ended long ago is forgotten.
    fn follow_clock(&mut self, now: i64) {
        for knows in self.errors.values_mut() {
            match knows {
                Knows::Ended { at } => *at = now.min(*at),
                Knows::Open {
                    told_at,
                    well_since,
                    ..
                } => {
                    *told_at = now.min(*told_at);
                    *well_since = well_since.map(|since| now.min(since));
                }
            }
        }
        self.errors
            .retain(|_, knows| !matches!(knows, Knows::Ended { at } if now - *at >= CALM));
    }

    fn hear(&mut self, condition: Condition, now: i64) -> Option<Kind> {
        let Condition::Ill(error) = condition else {
            return None;
        };
        if self.acknowledged.contains(&error) || self.is_open(error) {
            return None;
        }
        let flaps = self.errors.contains_key(&error);
        self.errors.insert(
            error,
            Knows::Open {
                told_at: now,
                flaps,
                well_since: None,
            },
        );
        Some(if flaps { Kind::Flapping } else { Kind::Opened })
    }

    /// Says whether a recovery must be told. An error that gives way to another ends without a word.
    fn recover(&mut self, condition: Condition, now: i64) -> bool {
        let successor = match condition {
            Condition::Ill(error) if self.is_open(error) => Some(error),
            _ => None,
        };
        if condition == Condition::Well {
            self.acknowledged.clear();
        }
        let mut has_ended = false;
        for (error, knows) in &mut self.errors {
            let Knows::Open {
                flaps, well_since, ..
            } = knows
            else {
                continue;
            };
            if condition != Condition::Well && successor.is_none_or(|other| other == *error) {
                *well_since = None;
            } else if !*flaps || now - *well_since.get_or_insert(now) >= CALM {
                *knows = Knows::Ended { at: now };
                has_ended = true;
            }
        }
        has_ended && condition == Condition::Well
    }
}
