//! Rows for the changes that an operator asked for.

use crate::home::Store;
use crate::model::fields::{Field, Fields, Patch};
use crate::model::ids::{JobId, JobRef};
use crate::model::job;
use crate::model::job::Job;
use crate::plan::base::stand_in;
use crate::plan::change::Change;
use crate::plan::guards::resolve_workdir;
use crate::plan::live::{
    is_rearming, is_switched, live_fields, live_job, live_note, readable_jobs,
};
use crate::plan::planner::Planner;
use crate::plan::refusal::Refusal;
use crate::plan::reversals::{purge, put_back};
use crate::plan::row::{Action, Diff, Origin, Phase, Row, Step};
use crate::plan::settings::ConfigValues;
use crate::plan::write::{Observed, Write};
use crate::text::plural;

type Planned = Result<Row, Refusal>;

impl Planner<'_> {
    pub(super) fn stage(&mut self, change: &Change, already_made: bool) {
        let row = self.describe(
            Row::new(
                change.id(),
                Origin::Staged(Box::new(change.clone())),
                Phase::Jobs,
                change.profile(),
                "",
            ),
            change,
        );
        let mut row = if already_made {
            row.converged("an interrupted apply already did this")
        } else {
            self.row_for(row.clone(), change)
                .unwrap_or_else(|why| row.refused(why))
        };
        if let Change::Add {
            bare_duration: Some(typed),
            ..
        }
        | Change::Edit {
            bare_duration: Some(typed),
            ..
        } = change
        {
            row.warn(format!(
                "\"{typed}\" runs once here, but Hermes's own commands now read it as an \
                 interval; write \"every {typed}\" to repeat, or \"in {typed}\""
            ));
        }
        if matches!(change, Change::Adopt { .. } | Change::Resolve { .. }) && row.step == Step::Base
        {
            // What follows from a new base is reviewed in the next plan.
            self.withheld.extend(
                row.base
                    .iter()
                    .map(|edit| (row.profile.clone(), edit.slot.clone())),
            );
        }
        self.push(row);
    }

    /// Gives the row its key, job and place in the order, which hold even if it is refused.
    fn describe(&self, row: Row, change: &Change) -> Row {
        let name = |job: &JobRef| {
            let trashed = || {
                self.inputs
                    .trash
                    .iter()
                    .find(|trashed| trashed.job == *job)
                    .map(|trashed| trashed.name.clone())
            };
            self.inputs
                .reader
                .job(job)
                .map(|job| job.name.clone())
                .or_else(trashed)
                .unwrap_or_else(|| job.id.to_string())
        };
        let (phase, key, job) = match change {
            Change::Pause { job, .. }
            | Change::Resume { job }
            | Change::Trigger { job }
            | Change::Edit { job, .. }
            | Change::Resend { job, .. }
            | Change::Restore { job, .. } => (Phase::Jobs, name(job), Some(job)),
            Change::Move { job, .. } | Change::Delete { job } | Change::Purge { job, .. } => {
                (Phase::Deletes, name(job), Some(job))
            }
            Change::Note { job, key, .. } => {
                (Phase::Notes, format!("{}/{key}", name(job)), Some(job))
            }
            Change::Add { fields, .. } => {
                (Phase::Jobs, job::name_of(&serde_json::json!(fields)), None)
            }
            // A stop is engaged before any job is written, and lifted after.
            Change::EmergencyStop { engaged, .. } => (
                if *engaged {
                    Phase::Config
                } else {
                    Phase::Deletes
                },
                "emergency stop".into(),
                None,
            ),
            Change::Provision { profile } => (Phase::Ownership, profile.to_string(), None),
            Change::Adopt { key, .. } | Change::Resolve { key, .. } => {
                (Phase::Ownership, key.clone(), None)
            }
            Change::RevertConfig { unit, .. } => (Phase::Config, unit.clone(), None),
            Change::Configure { values, .. } => (
                Phase::Config,
                values.keys().cloned().collect::<Vec<_>>().join(", "),
                None,
            ),
            Change::Revive { kept, .. } => (Phase::Jobs, kept.name.clone(), Some(&kept.job)),
            Change::Undo {
                inverse: Some(inverse),
                ..
            } => return self.describe(row, inverse),
            // Last, so that ownership is given back only after the writes that it covered.
            Change::Undo { key, .. } => (Phase::Deletes, key.clone(), None),
        };
        Row {
            phase,
            key,
            job_id: job.map(|job| job.id.clone()),
            ..row
        }
    }

    pub(super) fn row_for(&self, row: Row, change: &Change) -> Planned {
        let store = self.store(change.profile())?;
        match change {
            Change::Pause { job, reason } => {
                Ok(pause(row, live_job(store, &job.id)?, &job.id, reason))
            }
            Change::EmergencyStop {
                engaged, reason, ..
            } => Ok(self.emergency_stop(row, store, *engaged, reason)),
            Change::Resume { job } => Ok(switch(row, live_job(store, &job.id)?, &job.id, true)),
            Change::Trigger { job } => Ok(row.writes(
                Action::Trigger,
                Write::Trigger { id: job.id.clone() },
                "make it due at the next tick",
            )),
            Change::Delete { job } => self.delete(row, store, &job.id),
            Change::Move { job, to } => self.move_job(row, store, &job.id, to),
            Change::Add { fields, paused, .. } => add(row, store, fields, *paused),
            Change::Edit {
                job,
                seen,
                patch,
                enable,
                ..
            } => self.edit(row, store, &job.id, seen, patch, *enable),
            Change::Note {
                job,
                key,
                seen,
                value,
            } => self.note(row, store, &job.id, key, seen, value),
            Change::Restore { capture, .. } => self.restore(row, store, self.trashed(capture)?),
            Change::Purge { capture, .. } => Ok(purge(row, self.trashed(capture)?)),
            Change::Resend { job, fire, to } => self.resend(row, store, job, fire, to.as_deref()),
            Change::Revive { kept, source } => self.revive(row, store, kept, source),
            Change::Configure { seen, values, .. } => {
                put_back(row, store, ConfigValues(values.clone()), seen)
            }
            Change::Provision { .. } => Ok(self.provision(row)),
            Change::Adopt { id, .. } => self.adopt(row, store, id.as_ref()),
            Change::Resolve { .. } => self.resolve(row, store),
            Change::RevertConfig { capture, seen, .. } => {
                self.revert_config(row, store, capture, seen)
            }
            Change::Undo { inverse, base, .. } => self.undo(row, inverse.as_deref(), base),
        }
    }

    fn emergency_stop(
        &self,
        mut row: Row,
        store: &Store,
        engaged: bool,
        reason: &Option<String>,
    ) -> Row {
        let is_root = store.dir.name.is_root();
        if !engaged && !is_root && self.inputs.reader.root().emergency_stop().0.is_some() {
            row.warn("the root has a stop too, which holds every profile; lift it with -p default");
        }
        if store.emergency_stop().0.is_some() == engaged {
            return row.converged(if engaged {
                "it is already engaged"
            } else {
                "none is engaged here"
            });
        }
        let write = Write::EmergencyStop {
            engaged,
            reason: reason.clone(),
        };
        let whom = if is_root {
            "every profile"
        } else {
            "this profile"
        };
        if engaged {
            return row.writes(
                Action::EmergencyStop,
                write,
                format!("start no job and no chat turn in {whom} until it is lifted"),
            );
        }
        let held = self
            .inputs
            .reader
            .stores
            .iter()
            .filter(|other| is_root || other.dir.name == store.dir.name);
        let is_due = |job: &&Job| {
            job.coming_run()
                .is_some_and(|at| at <= self.inputs.clock.now)
        };
        let due = held
            .flat_map(|store| &store.jobs().jobs)
            .filter(is_due)
            .count();
        if due > 0 {
            row.warn(format!(
                "{} that came due meanwhile can fire at the next tick",
                plural(due, "job")
            ));
        }
        row.writes(
            Action::LiftStop,
            write,
            format!("let jobs and chats in {whom} run again"),
        )
    }

    fn delete(&self, mut row: Row, store: &Store, id: &JobId) -> Planned {
        if readable_jobs(store)?.get(id).is_none() {
            return Ok(row.converged("it is already gone"));
        }
        if !is_undo(&row)
            && let Some((key, _)) = self.base.owner_of(&row.profile, id)
        {
            row.warn(format!(
                "the setup owns it as \"{key}\", and will report it as gone"
            ));
        }
        Ok(row.writes(
            Action::Delete,
            Write::Delete { id: id.clone() },
            "copy it to Trash, then delete it",
        ))
    }

    fn edit(
        &self,
        mut row: Row,
        store: &Store,
        id: &JobId,
        seen: &Patch,
        patch: &Patch,
        enable: Option<bool>,
    ) -> Planned {
        let job = live_job(store, id)?;
        let live = live_fields(job);
        let mut wanted = live.patched(patch);
        resolve_workdir(store, &mut wanted, Some(&live));
        let changes = live.changes_to(&wanted);
        row.diffs = Diff::of_patch(&live, &changes);
        if changes
            .keys()
            .any(|field| seen.get(field).is_some_and(|seen| seen != live.get(*field)))
        {
            for (diff, field) in row.diffs.iter_mut().zip(changes.keys()) {
                diff.base = seen.get(field).map(Diff::shown);
            }
            row.before = Observed::Job(live);
            return Ok(row.blocked(
                Action::Conflict,
                "the job changed after you saw it; stage the edit again to write over that",
            ));
        }
        let mut enable = enable.filter(|on| !is_switched(job, *on));
        if changes.is_empty() {
            return Ok(
                enable.map_or(row.clone().converged("it already has these values"), |on| {
                    switch(row, job, id, on)
                }),
            );
        }
        if changes.contains_key(&Field::Schedule) {
            wanted.schedule().map_err(Refusal::invalid)?;
        }
        known_sources(store, &changes)?;
        if !is_undo(&row)
            && let Some((key, _)) = self.base.owner_of(&row.profile, id)
        {
            row.warn(format!(
                "the setup declares it as \"{key}\", so this edit will be drift"
            ));
        }
        let fields: Vec<_> = changes.keys().map(|field| field.key()).collect();
        let mut detail = format!("change {}", fields.join(", "));
        if is_rearming(job, &changes) {
            enable = enable.or(Some(true));
            detail += ", and re-arm it";
        }
        Ok(row.writes(
            Action::Act,
            Write::update(id, &live, &wanted, enable),
            detail,
        ))
    }

    fn note(
        &self,
        mut row: Row,
        store: &Store,
        id: &JobId,
        key: &str,
        seen: &Option<String>,
        value: &Option<String>,
    ) -> Planned {
        row.diffs = vec![Diff::new(key, seen.clone(), value.clone())];
        if let Some(why) = self
            .inputs
            .abilities
            .as_ref()
            .ok()
            .and_then(|abilities| abilities.no_notepad())
        {
            return Ok(row.refused(Refusal::Unsupported(why)));
        }
        live_job(store, id)?;
        let live = live_note(store, id, key)?;
        let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text);
        if let (Some(live), Some(Err(why))) = (&live, value.as_deref().map(is_json))
            && live.trim_start().starts_with(['{', '['])
            && is_json(live).is_ok()
        {
            row.warn(format!("it was valid JSON and no longer is: {why}"));
        }
        let write = Write::Note {
            id: id.clone(),
            key: key.into(),
            value: value.clone(),
        };
        Ok(match value {
            _ if live == *value => Row {
                diffs: Vec::new(),
                ..row
            }
            .converged(if value.is_some() {
                "it already has this value"
            } else {
                "there is no such entry"
            }),
            _ if live != *seen => {
                let diffs = vec![Diff {
                    base: Some(seen.clone()),
                    ..Diff::new(key, live.clone(), value.clone())
                }];
                Row {
                    diffs,
                    before: Observed::Note(live),
                    ..row
                }
                .blocked(
                    Action::Conflict,
                    "the agent changed it after you saw it; your text is kept: resolve to write \
                     over it",
                )
            }
            Some(value) => row.writes(
                Action::NoteSet,
                write,
                format!("set it ({})", plural(value.len(), "byte")),
            ),
            None => row.writes(Action::NoteDelete, write, "delete the entry"),
        })
    }
}

fn is_undo(row: &Row) -> bool {
    matches!(row.change(), Some(Change::Undo { .. }))
}

fn switch(row: Row, job: &Job, id: &JobId, on: bool) -> Row {
    let (action, state, detail) = if on {
        (Action::Resume, "scheduled", "let it fire again")
    } else {
        (Action::Pause, "paused", "stop it from firing")
    };
    if is_switched(job, on) || !on && job.is_completed() && !job.enabled {
        return row.converged(format!("it is already {}", job.state.word()));
    }
    Row {
        diffs: vec![Diff::new(
            "state",
            Some(job.state.word().into()),
            Some(state.into()),
        )],
        ..row
    }
    .writes(action, Write::switch(job, id, on), detail)
}

fn pause(row: Row, job: &Job, id: &JobId, why: &Option<String>) -> Row {
    let mut row = switch(row, job, id, false);
    if let Step::Write(Write::Update { reason, .. }) = &mut row.step
        && why.is_some()
    {
        reason.clone_from(why);
        row.diffs
            .push(Diff::new("paused_reason", None, why.clone()));
    }
    row
}

fn known_sources(store: &Store, sent: &Patch) -> Result<(), Refusal> {
    let sources = sent
        .get(&Field::ContextFrom)
        .map(crate::syntax::loose::texts)
        .unwrap_or_default();
    for source in sources.iter().filter(|source| *source != "self") {
        live_job(store, source)?;
    }
    Ok(())
}

fn add(mut row: Row, store: &Store, fields: &Fields, paused: bool) -> Planned {
    let mut fields = fields.clone().settled();
    fields.set(Field::Name, &row.key.as_str().into());
    resolve_workdir(store, &mut fields, None);
    known_sources(store, fields.as_patch())?;
    let detail = format!(
        "create it{}: {}",
        if paused { " paused" } else { "" },
        fields.schedule().map_err(Refusal::invalid)?.in_words()
    );
    row.diffs = Diff::of_patch(&Fields::default(), fields.as_patch());
    if store.jobs().jobs.iter().any(|job| job.name == row.key) {
        row.warn("another job already has this name");
    }
    let stand_in = stand_in(&row.profile, &row.id);
    Ok(row.writes(
        Action::Create,
        Write::Create {
            fields,
            paused,
            stand_in,
        },
        detail,
    ))
}
