//! Rows for a setup's jobs: the three-way comparison of base, declared and live.

use crate::health::record::ran_its_course;
use crate::home::Store;
use crate::model::fields::{Field, Fields};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::job::{Job, JobState};
use crate::plan::base::{Edit, Owned, Pin, Slot, stand_in};
use crate::plan::guards::resolve_workdir;
use crate::plan::live::{is_rearming, is_switched, live_fields, readable_jobs};
use crate::plan::planner::Planner;
use crate::plan::refusal::Refusal;
use crate::plan::row::{Action, Diff, Origin, Phase, Row};
use crate::plan::write::{Observed, Write};
use crate::setup::{DeclaredJob, Package, Removal, describe};
use crate::text::{shell_word, suggestion};
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub fn model_of(fields: &Fields) -> [Value; 2] {
    [Field::Model, Field::Provider].map(|field| fields.get(field).clone())
}

/// The base of a job whose declared and live fields agree.
pub fn settled(id: &JobId, fields: &Fields, enabled: bool, job: Option<&Job>) -> Owned {
    let (completed, last_run) = job.map_or((0, None), |job| (job.completed, job.last_run));
    Owned {
        id: id.clone(),
        declared: fields.clone(),
        live: fields.clone(),
        enabled,
        pin: None,
        tombstone: false,
        completed,
        last_run,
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
    let (mut ordered, mut waiting, mut placed) = (
        Vec::new(),
        package.jobs.keys().collect::<Vec<_>>(),
        BTreeSet::new(),
    );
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
            let slot = Slot::Job(key.clone());
            if self.withheld.contains(&(profile.clone(), slot.clone())) {
                continue;
            }
            let mut row = declared_row(profile, Phase::Jobs, "job", key);
            self.depend(&mut row, &slot);
            let planned = self
                .store(profile)
                .and_then(|store| readable_jobs(store).map(|_| store))
                .and_then(|store| match package.jobs.get(key) {
                    Some(_) if cyclic.contains(&key) => Err(Refusal::Invalid(
                        "its context_from leads round in a cycle; break the cycle (a job reads \
                         itself with \"self\")"
                            .into(),
                    )),
                    Some(declared) => self
                        .declared_job(
                            row.clone(),
                            store,
                            declared.as_ref().map_err(Refusal::invalid)?,
                        )
                        .map(Some),
                    None => {
                        Ok(self.dropped_job(row.clone(), store, package.removed.get(key).copied()))
                    }
                });
            if let Some(row) = planned.unwrap_or_else(|why| Some(row.refused(why))) {
                self.push(row);
            }
        }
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
                    vec![Edit::forget(Slot::Job(from.clone())), Edit::own(to, owned)],
                    format!("take over from the key \"{from}\""),
                ),
            };
            self.push(row);
        }
        stuck
    }

    /// The declaration as Hermes would store it, with the ids of the jobs that it reads.
    fn wanted(
        &self,
        row: &mut Row,
        store: &Store,
        declared: &DeclaredJob,
        live: Option<&Fields>,
    ) -> Result<Fields, Refusal> {
        let mut fields = declared.fields.clone();
        fields.set(
            Field::Schedule,
            &declared.schedule.canonical(store.zone()).into(),
        );
        resolve_workdir(store, &mut fields, live);
        let mut sources = Vec::new();
        for source in &declared.context_from {
            self.depend(row, &Slot::Job(source.clone()));
            let keys = || {
                self.package(&row.profile)
                    .into_iter()
                    .flat_map(|package| package.jobs.keys())
                    .map(String::as_str)
            };
            sources.push(match self.base.job(&row.profile, source) {
                _ if source == "self" => json!(source),
                Some(owned) => json!(owned.id),
                None if !keys().any(|key| key == source) => {
                    return Err(Refusal::Invalid(format!(
                        "context_from names \"{source}\", which is not a declared job{}",
                        suggestion(source, keys())
                    )));
                }
                None if self.may_create(&row.profile) => {
                    return Err(Refusal::Invalid(format!(
                        "it reads \"{source}\", whose own row is blocked; settle that first"
                    )));
                }
                None => json!(stand_in(&row.profile, source)),
            });
        }
        fields.set(Field::ContextFrom, &sources.into());
        Ok(fields.settled())
    }

    fn may_create(&self, profile: &ProfileName) -> bool {
        self.base.get(profile, &Slot::Provisioned).is_some()
    }

    fn declared_job(
        &self,
        mut row: Row,
        store: &'a Store,
        declared: &DeclaredJob,
    ) -> Result<Row, Refusal> {
        let Some(owned) = self.base.job(&row.profile, &row.key) else {
            return self.unowned_job(row, store, declared);
        };
        row.job_id = Some(owned.id.clone());
        if let Some(job) = store.jobs().get(&owned.id) {
            return self.owned_job(row, store, declared, owned, job);
        }
        let rescheduled = owned.declared.text(Field::Schedule)
            != Some(&declared.schedule.canonical(store.zone()));
        let job = JobRef::new(&row.profile, &owned.id);
        Ok(if owned.tombstone && rescheduled {
            return self.unowned_job(
                Row {
                    job_id: None,
                    ..row
                },
                store,
                declared,
            );
        } else if owned.tombstone {
            row.converged("it ran its course and is gone; a new schedule creates it again")
        } else if !self
            .inputs
            .trash
            .iter()
            .any(|trashed| trashed.job == job && trashed.record["state"] != "completed")
            && ran_its_course(
                self.inputs.reader,
                &job,
                owned.live.times(),
                owned.completed,
                owned.last_run.unwrap_or_default(),
            )
        {
            let edit = Edit::own(
                &row.key,
                Owned {
                    tombstone: true,
                    ..owned.clone()
                },
            );
            row.rebases(
                Action::Forget,
                vec![edit],
                "it ran its course and is gone; remember that, so that it is not created again",
            )
        } else {
            let detail = format!(
                "{} was deleted outside the setup; restore it, or `steward resolve {}` to have it \
                 created anew",
                owned.id,
                shell_word(&row.key)
            );
            row.blocked(Action::Deleted, detail)
        })
    }

    fn unowned_job(
        &self,
        mut row: Row,
        store: &'a Store,
        declared: &DeclaredJob,
    ) -> Result<Row, Refusal> {
        let name = declared.fields.text(Field::Name).unwrap_or_default();
        let namesakes = self.namesakes(store, name);
        if !namesakes.is_empty() {
            let ids: Vec<&str> = namesakes
                .iter()
                .filter_map(|job| job.id.as_deref())
                .collect();
            let pick = if ids.len() > 1 { "=ID" } else { "" };
            let detail = format!(
                "a live job has this name ({}); own it with `steward adopt {}{pick}`",
                ids.join(", "),
                shell_word(&row.key)
            );
            return Ok(Row {
                job_id: if ids.len() == 1 {
                    namesakes[0].id.clone()
                } else {
                    None
                },
                before: Observed::Namesakes(namesakes.iter().map(|job| job.id.clone()).collect()),
                ..row
            }
            .blocked(Action::Unowned, detail));
        }
        let fields = self.wanted(&mut row, store, declared, None)?;
        let (id, paused) = (stand_in(&row.profile, &row.key), !declared.enabled);
        row.diffs = Diff::of_patch(&Fields::default(), fields.as_patch());
        row.base = vec![Edit::own(
            &row.key,
            settled(&id, &fields, declared.enabled, None),
        )];
        self.depend(&mut row, &Slot::Provisioned);
        let write = Write::Create {
            fields,
            paused,
            stand_in: id,
        };
        if !self.may_create(&row.profile) {
            if self.inputs.abilities.is_ok() {
                self.guard(&mut row, &write, store)?;
            }
            let detail = format!(
                "it is created once the profile is provisioned: `steward provision -p {}`",
                row.profile
            );
            return Ok(row.blocked(Action::PlanOnly, detail));
        }
        Ok(row.writes(
            Action::Create,
            write,
            format!(
                "create it{}: {}",
                if paused { " paused" } else { "" },
                declared.schedule.in_words()
            ),
        ))
    }

    fn owned_job(
        &self,
        mut row: Row,
        store: &Store,
        declared: &DeclaredJob,
        owned: &Owned,
        job: &Job,
    ) -> Result<Row, Refusal> {
        let live = live_fields(job);
        let mut wanted = self.wanted(&mut row, store, declared, Some(&live))?;
        let wished = model_of(&wanted);
        let keeps_pin = |pin: &&Pin| {
            pin.declared.as_ref().is_none_or(|then| *then == wished)
                && model_of(&owned.live) != wished
                && model_of(&live) != wished
        };
        let pin = owned.pin.as_ref().filter(keeps_pin).map(|_| Pin {
            declared: Some(wished.clone()),
        });
        if pin.is_some() {
            for field in [Field::Model, Field::Provider] {
                wanted.set(field, owned.live.get(field));
            }
            let kept = owned
                .live
                .text(Field::Model)
                .or(owned.live.text(Field::Provider))
                .unwrap_or_default();
            row.warnings.push(format!(
                "its adopted model pin ({kept}) is kept until the declared model changes"
            ));
        }
        row.before = Observed::Job(live.clone());
        let in_error = job.state == JobState::Error;
        if in_error && wanted == owned.declared && declared.enabled == owned.enabled {
            let error = job
                .last_error
                .as_deref()
                .unwrap_or("no next run can be computed");
            return Ok(row.blocked(
                Action::HarnessError,
                format!(
                    "Hermes has it in its error state ({error}); mend the declaration, or resume \
                     the job"
                ),
            ));
        }
        let changes = live.changes_to(&wanted);
        row.diffs = Diff::of_patch(&live, &changes);
        if changes
            .keys()
            .any(|field| live.get(*field) != owned.live.get(*field))
        {
            for (diff, field) in row.diffs.iter_mut().zip(changes.keys()) {
                diff.base = Some(Diff::shown(owned.live.get(*field)));
            }
            row.keep_live = describe::lines_for(
                job,
                changes
                    .keys()
                    .copied()
                    .filter(|field| live.get(*field) != owned.live.get(*field)),
            );
            let detail = format!(
                "it was changed outside the setup; keep the live value by copying it into the setup, or \
                             discard it: `steward resolve {}` lets the next apply write over it",
                shell_word(&row.key)
            );
            return Ok(row.blocked(Action::Conflict, detail));
        }
        let toggled = Some(declared.enabled)
            .filter(|on| *on != owned.enabled && !is_switched(job, *on) && !job.is_completed());
        // Hermes leaves the error state only on a resume.
        let leaves_error = (in_error && job.enabled).then_some(true);
        let rearms = is_rearming(job, &changes).then_some(declared.enabled);
        let enable = toggled.or(leaves_error).or(rearms);
        let unmoved = (&wanted, &wanted, declared.enabled, &pin, false)
            == (
                &owned.declared,
                &owned.live,
                owned.enabled,
                &owned.pin,
                owned.tombstone,
            );
        let base = vec![Edit::own(
            &row.key,
            Owned {
                pin,
                ..settled(&owned.id, &wanted, declared.enabled, Some(job))
            },
        )];
        if changes.is_empty() && enable.is_none() {
            let overlay = if declared.enabled && !job.enabled && !job.is_completed() {
                "; it is paused by hand, and stays so"
            } else {
                ""
            };
            let pinned = if row.warnings.is_empty() {
                ""
            } else {
                ", but for its kept model pin"
            };
            let detail = format!("as declared{pinned}{overlay}");
            return Ok(if unmoved {
                row.converged(detail)
            } else {
                row.rebases(Action::Stamp, base, format!("{detail}; record that"))
            });
        }
        row.diffs.extend(
            toggled.map(|on| Diff::new("enabled", Some((!on).to_string()), Some(on.to_string()))),
        );
        let fields: Vec<_> = row.diffs.iter().map(|diff| diff.field.as_str()).collect();
        let detail = format!("change {}", fields.join(", "));
        Ok(Row { base, ..row }.writes(
            Action::Act,
            Write::update(&owned.id, &live, &wanted, enable),
            detail,
        ))
    }

    /// An owned key that the setup no longer declares.
    fn dropped_job(&self, row: Row, store: &Store, removal: Option<Removal>) -> Option<Row> {
        let owned = self
            .base
            .job(&row.profile, &row.key)
            .filter(|owned| !owned.tombstone || removal.is_some())?;
        let (id, job) = (owned.id.clone(), store.jobs().get(&owned.id));
        let forget = vec![Edit::forget(Slot::Job(row.key.clone()))];
        let row = Row {
            job_id: Some(id.clone()),
            base: forget.clone(),
            ..row
        };
        Some(match (removal, job) {
            (None, None) => row.rebases(
                Action::Forget,
                forget,
                "it is neither declared nor live; forget it",
            ),
            (None, Some(_)) => {
                let detail = format!(
                    "it is no longer declared but still live; list it in \"removed\", or `steward \
                     resolve {}` to release it",
                    shell_word(&row.key)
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
                Write::switch(job, &id, false),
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
                let warnings = (live_fields(job) != owned.live)
                    .then(|| format!("{} was changed outside the setup", job.name))
                    .into_iter()
                    .collect();
                Row {
                    phase: Phase::Deletes,
                    warnings,
                    ..row
                }
                .writes(
                    Action::RemoveDelete,
                    Write::Delete { id },
                    "copy it to Trash, delete it and forget it",
                )
            }
        })
    }
}
