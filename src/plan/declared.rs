//! Rows for a setup's jobs: their order, the keys that moved, and the keys that are no longer declared.

mod job;

use std::collections::BTreeSet;

use serde_json::Value;

use super::base::Owned;
use super::live::{live_fields, readable_jobs};
use super::write::Delete;
use super::{Action, BaseEdit, BaseKey, Origin, Phase, Planner, Refusal, Result, Row, Write};
use crate::home::Store;
use crate::model::{Field, Fields, Job, JobId, ProfileName};
use crate::setup::{Package, Removal};

pub fn model_of(fields: &Fields) -> [Value; 2] {
    [Field::Model, Field::Provider].map(|field| fields.get(field).clone())
}

/// The base of a job whose declared and live fields agree.
pub fn settled(id: &JobId, fields: &Fields, enabled: bool, job: Option<&Job>) -> Owned {
    Owned {
        id: id.clone(),
        declared: fields.clone(),
        live: fields.clone(),
        enabled,
        pin: None,
        tombstone: false,
        completed: job.map_or(0, |job| job.completed),
        last_run: job.and_then(|job| job.last_run),
    }
}

pub fn declared_row(profile: &ProfileName, phase: Phase, kind: &str, key: &str) -> Row {
    Row::new(
        format!("declared/{kind}/{profile}/{key}").into(),
        Origin::Declared,
        phase,
        profile,
        key,
    )
}

/// The keys in an order in which each job follows those that it reads. Keys in or behind a cycle come last.
fn by_context(package: &Package) -> (Vec<&String>, Vec<&String>) {
    let mut ordered = Vec::new();
    let mut waiting = package.jobs.keys().collect::<Vec<_>>();
    let mut placed = BTreeSet::new();
    loop {
        let ready = |key: &&String| {
            let mut sources = package.jobs[*key].iter().flat_map(|job| &job.context_from);
            sources.all(|source| {
                placed.contains(source) || source == "self" || !package.jobs.contains_key(source)
            })
        };
        let next: Vec<_>;
        (next, waiting) = waiting.into_iter().partition(ready);
        if next.is_empty() {
            return (ordered, waiting);
        }
        placed.extend(next.iter().copied());
        ordered.extend(next);
    }
}

impl<'a> Planner<'a> {
    pub(super) fn declare(&mut self, profile: &ProfileName, package: &Package) {
        let stuck = self.moves(profile, package);
        self.declare_units(profile, package);
        let (ordered, cyclic) = by_context(package);
        let owned = self.base.jobs(profile).map(|(key, _)| key.to_owned());
        let dropped: Vec<_> = owned
            .filter(|key| !package.jobs.contains_key(key) && !stuck.contains(&key))
            .collect();
        for key in ordered
            .into_iter()
            .chain(cyclic.iter().copied())
            .chain(&dropped)
        {
            let slot = BaseKey::Job(key.clone());
            if self.withheld.contains(&(profile.clone(), slot.clone())) {
                continue;
            }
            let mut row = declared_row(profile, Phase::Jobs, "job", key);
            self.depend(&mut row, &slot);
            let planned = self.job_row(row.clone(), package, cyclic.contains(&key));
            if let Some(row) = planned.unwrap_or_else(|why| Some(row.refused(why))) {
                self.push(row);
            }
        }
    }

    fn job_row(&self, row: Row, package: &Package, is_cyclic: bool) -> Result<Option<Row>> {
        let store = self.store(&row.profile)?;
        readable_jobs(store)?;
        let Some(declared) = package.jobs.get(&row.key) else {
            let removal = package.removed.get(&row.key).copied();
            return Ok(self.dropped_job(row, store, removal));
        };
        if is_cyclic {
            return Err(Refusal::invalid(
                "its context_from leads round in a cycle; break the cycle (a job reads itself \
                 with \"self\")",
            ));
        }
        let declared = declared.as_ref().map_err(Refusal::invalid)?;
        self.declared_job(row, store, declared).map(Some)
    }

    /// Returns the old keys of the moves that were refused.
    fn moves<'p>(&mut self, profile: &ProfileName, package: &'p Package) -> Vec<&'p String> {
        let mut stuck = Vec::new();
        for (from, to) in &package.moved {
            // A move that is done, or whose old key has been taken up again, is history.
            let reused = package.jobs.contains_key(from) && self.base.job(profile, to).is_some();
            if from == to || reused {
                continue;
            }
            let Some(owned) = self.base.job(profile, from).cloned() else {
                continue;
            };
            let row = Row {
                job_id: Some(owned.id.clone()),
                ..declared_row(profile, Phase::Moves, &format!("move from {from}"), to)
            };
            let row = match self.base.job(profile, to) {
                Some(other) => {
                    stuck.push(from);
                    row.refused(Refusal::Invalid(format!(
                        "\"{from}\" cannot move here, because this key owns {}; release it first, \
                         or drop the move",
                        other.id
                    )))
                }
                None => row.rebases(
                    Action::Moved,
                    vec![
                        BaseEdit::forget(BaseKey::Job(from.clone())),
                        BaseEdit::own(to, owned),
                    ],
                    format!("take over from the key \"{from}\""),
                ),
            };
            self.push(row);
        }
        stuck
    }

    /// An owned key that the setup no longer declares.
    fn dropped_job(&self, mut row: Row, store: &Store, removal: Option<Removal>) -> Option<Row> {
        let owned = self
            .base
            .job(&row.profile, &row.key)
            .filter(|owned| !owned.tombstone || removal.is_some())?;
        let id = owned.id.clone();
        let job = store.jobs().get(&owned.id);
        let forget = vec![BaseEdit::forget(BaseKey::Job(row.key.clone()))];
        row.job_id = Some(id.clone());
        row.base = forget.clone();
        Some(match (removal, job) {
            (None, None) => row.rebases(
                Action::Forget,
                forget,
                "it is neither declared nor live; forget it",
            ),
            (None, Some(_)) => {
                let detail = format!(
                    "it is no longer declared but still live; list it in \"removed\", or {} to release it",
                    self.command("resolve", &row.profile, &row.key, "")
                );
                row.blocked(Action::StillLive, detail)
            }
            (Some(Removal::Forget), _) => row.rebases(
                Action::RemoveForget,
                forget,
                "forget it, and leave the job as it is",
            ),
            (Some(Removal::Pause), Some(job)) if job.enabled => row.writes(
                Action::RemovePause,
                Write::switch(job, &id, false, None),
                "pause it, and forget it",
            ),
            (Some(Removal::Pause), _) => {
                row.rebases(Action::RemovePause, forget, "it no longer fires; forget it")
            }
            (Some(Removal::Delete), None) => row.rebases(
                Action::RemoveDelete,
                forget,
                "it is already gone; forget it",
            ),
            (Some(Removal::Delete), Some(job)) => {
                if live_fields(job) != owned.live {
                    row.warn(format!("{} was changed outside the setup", job.name));
                }
                row.phase = Phase::Deletes;
                let detail = "copy it to Trash, delete it and forget it";
                row.writes(Action::RemoveDelete, Write::Delete(Delete { id }), detail)
            }
        })
    }
}
