//! The row of one declared job: the three-way comparison of base, declared and live.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{model_of, settled};
use crate::health::record::ran_its_course;
use crate::home::Store;
use crate::model::{Field, Fields, Job, JobRef, JobState, ProfileName};
use crate::plan::base::{Owned, Pin, stand_in};
use crate::plan::job_fields::resolve_workdir;
use crate::plan::live::{is_rearming, is_switched, list_ids, live_fields};
use crate::plan::write::Create;
use crate::plan::{
    Action, BaseEdit, BaseKey, Diff, Observed, Planner, Refusal, Result, Row, Write,
};
use crate::setup::{DeclaredJob, describe};
use crate::text::suggestion;

impl<'a> Planner<'a> {
    /// The declaration as Hermes would store it, with the ids of the jobs that it reads.
    fn wanted(
        &self,
        row: &mut Row,
        store: &Store,
        declared: &DeclaredJob,
        live: Option<&Fields>,
    ) -> Result<Fields> {
        let mut fields = declared.fields.clone();
        fields.set(
            Field::Schedule,
            &declared.schedule.canonical(store.zone()).into(),
        );
        resolve_workdir(store, &mut fields, live);
        let mut sources = Vec::new();
        for source in &declared.context_from {
            self.depend(row, &BaseKey::Job(source.clone()));
            sources.push(self.source_id(&row.profile, source)?);
        }
        fields.set(Field::ContextFrom, &sources.into());
        Ok(fields.settled())
    }

    /// The id of the job that a declared `context_from` names by its key.
    fn source_id(&self, profile: &ProfileName, source: &str) -> Result<Value> {
        if source == "self" {
            return Ok(json!(source));
        }
        if let Some(owned) = self.base.job(profile, source) {
            return Ok(json!(owned.id));
        }
        let package = self.package(profile).into_iter();
        let keys = package.flat_map(|it| it.jobs.keys()).map(String::as_str);
        if !keys.clone().any(|key| key == source) {
            return Err(Refusal::Invalid(format!(
                "context_from names \"{source}\", which is not a declared job{}",
                suggestion(source, keys)
            )));
        }
        if self.may_create(profile) {
            return Err(Refusal::Invalid(format!(
                "it reads \"{source}\", whose own row is blocked; settle that first"
            )));
        }
        Ok(json!(stand_in(profile, source)))
    }

    fn may_create(&self, profile: &ProfileName) -> bool {
        self.base.get(profile, &BaseKey::Provisioned).is_some()
    }

    pub(super) fn declared_job(
        &self,
        mut row: Row,
        store: &'a Store,
        declared: &DeclaredJob,
    ) -> Result<Row> {
        let Some(owned) = self.base.job(&row.profile, &row.key) else {
            return self.unowned_job(row, store, declared);
        };
        row.job_id = Some(owned.id.clone());
        if let Some(job) = store.jobs().get(&owned.id) {
            return self.owned_job(row, store, declared, owned, job);
        }
        let rescheduled = owned.declared.text(Field::Schedule)
            != Some(&declared.schedule.canonical(store.zone()));
        if owned.tombstone && rescheduled {
            row.job_id = None;
            return self.unowned_job(row, store, declared);
        }
        if owned.tombstone {
            let detail = "it ran its course and is gone; a new schedule creates it again";
            return Ok(row.converged(detail));
        }
        let job = JobRef::new(&row.profile, &owned.id);
        let mut trash = self.inputs.trash.iter();
        let was_cut_short =
            trash.any(|trashed| trashed.job == job && trashed.record["state"] != "completed");
        if !was_cut_short
            && ran_its_course(
                self.inputs.reader,
                &job,
                owned.live.times(),
                owned.completed,
                owned.last_run.unwrap_or_default(),
            )
        {
            let mut finished = owned.clone();
            finished.tombstone = true;
            let base = vec![BaseEdit::own(&row.key, finished)];
            let detail =
                "it ran its course and is gone; remember that, so that it is not created again";
            return Ok(row.rebases(Action::Forget, base, detail));
        }
        let detail = format!(
            "{} was deleted outside the setup; restore it, or {} to have it created anew",
            owned.id,
            self.command("resolve", &row.profile, &row.key, "")
        );
        Ok(row.blocked(Action::Deleted, detail))
    }

    fn unowned_job(&self, mut row: Row, store: &'a Store, declared: &DeclaredJob) -> Result<Row> {
        let name = declared.fields.text(Field::Name).unwrap_or_default();
        let namesakes = self.namesakes(store, name);
        if !namesakes.is_empty() {
            let pick = if namesakes.len() > 1 { "=ID" } else { "" };
            let detail = format!(
                "a live job has this name ({}); own it with {}",
                list_ids(&namesakes),
                self.command("adopt", &row.profile, &row.key, pick)
            );
            if let [only] = namesakes[..] {
                row.job_id = only.id.clone();
            }
            row.before = Observed::Namesakes(namesakes.iter().map(|job| job.id.clone()).collect());
            return Ok(row.blocked(Action::Unowned, detail));
        }
        let fields = self.wanted(&mut row, store, declared, None)?;
        let id = stand_in(&row.profile, &row.key);
        let paused = !declared.enabled;
        row.diffs = Diff::of_patch(&Fields::default(), fields.as_patch());
        row.base = vec![BaseEdit::own(
            &row.key,
            settled(&id, &fields, declared.enabled, None),
        )];
        self.depend(&mut row, &BaseKey::Provisioned);
        let create = Create {
            other_fields: Default::default(),
            fields,
            paused,
            stand_in: id,
        };
        if !self.may_create(&row.profile) {
            if self.inputs.abilities.is_ok() {
                self.guard(&mut row, &Write::Create(create), store)?;
            }
            let detail = format!(
                "it is created once the profile is provisioned: `steward provision -p {}`",
                row.profile
            );
            return Ok(row.blocked(Action::PlanOnly, detail));
        }
        Ok(create.in_row(row, &declared.schedule.in_words()))
    }

    fn owned_job(
        &self,
        mut row: Row,
        store: &Store,
        declared: &DeclaredJob,
        owned: &Owned,
        job: &Job,
    ) -> Result<Row> {
        let live = live_fields(job);
        let mut wanted = self.wanted(&mut row, store, declared, Some(&live))?;
        let wished = model_of(&wanted);
        let keeps_pin = owned.pin.as_ref().is_some_and(|pin| {
            pin.declared.as_ref().is_none_or(|then| *then == wished)
                && model_of(&owned.live) != wished
                && model_of(&live) != wished
        });
        let pin = keeps_pin.then_some(Pin {
            declared: Some(wished),
        });
        if keeps_pin {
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
        let has_drifted = |field: &Field| live.get(*field) != owned.live.get(*field);
        if changes.keys().any(has_drifted) {
            for (diff, field) in row.diffs.iter_mut().zip(changes.keys()) {
                diff.base = Some(Diff::shown(owned.live.get(*field)));
            }
            row.keep_live = describe::lines_for(job, changes.keys().copied().filter(has_drifted));
            let detail = format!(
                "it was changed outside the setup; keep the live value by copying it into the setup, or \
                 discard it: {} lets the next apply write over it",
                self.command("resolve", &row.profile, &row.key, "")
            );
            return Ok(row.blocked(Action::Conflict, detail));
        }
        let toggled = Some(declared.enabled)
            .filter(|on| *on != owned.enabled && !is_switched(job, *on) && !job.is_completed());
        // Hermes leaves the error state only on a resume.
        let leaves_error = (in_error && job.enabled).then_some(true);
        let rearms = is_rearming(job, &changes).then_some(declared.enabled);
        let enable = toggled.or(leaves_error).or(rearms);
        let is_recorded = wanted == owned.declared
            && wanted == owned.live
            && declared.enabled == owned.enabled
            && pin == owned.pin
            && !owned.tombstone;
        let mut entry = settled(&owned.id, &wanted, declared.enabled, Some(job));
        entry.pin = pin;
        let base = vec![BaseEdit::own(&row.key, entry)];
        if changes.is_empty() && enable.is_none() {
            let overlay = if declared.enabled && !job.enabled && !job.is_completed() {
                "; it is paused by hand, and stays so"
            } else {
                ""
            };
            let pinned = if keeps_pin {
                ", but for its kept model pin"
            } else {
                ""
            };
            let detail = format!("as declared{pinned}{overlay}");
            return Ok(if is_recorded {
                row.converged(detail)
            } else {
                row.rebases(Action::Stamp, base, format!("{detail}; record that"))
            });
        }
        row.diffs.extend(
            toggled.map(|on| Diff::new("enabled", Some((!on).to_string()), Some(on.to_string()))),
        );
        let fields = row.diffs.iter().map(|diff| diff.field.as_str()).join(", ");
        let detail = format!("change {}", fields);
        Ok(Row { base, ..row }.writes(
            Action::Act,
            Write::update(&owned.id, &live, &wanted, enable),
            detail,
        ))
    }
}
