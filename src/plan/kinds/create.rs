//! Creates a job. Hermes chooses the id, so the job is found afterwards by the values that were sent.

use std::collections::HashSet;

use super::new_profile;
use super::*;
use crate::model::Field;
use crate::plan::Outcome;
use crate::plan::base::{bound, stand_in};
use crate::plan::change::Original;
use crate::plan::job_fields::{known_sources, resolve_workdir};
use crate::plan::live::{is_switched, live_fields, readable_jobs};
use crate::plan::order::spell;
use crate::plan::write::Create;
use crate::syntax::loose;

impl Planner<'_> {
    pub(super) fn add(
        &self,
        mut row: Row,
        store: &Store,
        fields: &Fields,
        paused: bool,
        original: Option<&Original>,
    ) -> Result<Row> {
        let mut fields = fields.clone().settled();
        fields.set(Field::Name, &row.key.as_str().into());
        resolve_workdir(store, &mut fields, None);
        known_sources(store, fields.as_patch())?;
        let when = fields.schedule().map_err(Refusal::invalid)?.in_words();
        row.diffs = Diff::of_patch(&Fields::default(), fields.as_patch());
        if store.jobs().jobs.iter().any(|job| job.name == row.key) {
            row.warn("another job already has this name");
        }
        let other_fields = original
            .map(|it| it.other_fields.clone())
            .unwrap_or_default();
        for (key, value) in &other_fields {
            row.diffs
                .push(Diff::new(key, None, Some(loose::show(value))));
        }
        let reader = self.inputs.reader;
        if let Some(original) = original
            && original.job.profile != row.profile
            && let Some(source) = reader.store(&original.job.profile)
        {
            let origin = reader
                .job(&original.job)
                .and_then(|job| job.origin.as_deref());
            row.warnings.extend(new_profile::differences(
                reader, source, store, &fields, origin,
            ));
        }
        let create = Create {
            fields,
            paused,
            other_fields,
            stand_in: stand_in(&row.profile, &row.id),
        };
        Ok(create.in_row(row, &when))
    }
}

impl Create {
    pub fn in_row(self, row: Row, when: &str) -> Row {
        let paused = if self.paused { " paused" } else { "" };
        let detail = format!("create it{paused}: {when}");
        row.writes(Action::Create, Write::Create(self), detail)
    }

    /// The jobs that it could have made: new since its intent, with the values that were sent.
    pub fn candidates<'a>(&self, store: &'a Store, intent: &Intent) -> Result<Vec<&'a Job>> {
        let known: HashSet<_> = intent.known_ids.iter().collect();
        let jobs = readable_jobs(store)?.jobs.iter();
        let new = jobs.filter(|job| job.id.as_ref().is_some_and(|id| !known.contains(id)));
        let is_as_sent = |job: &&Job| {
            let record = job.record();
            live_fields(job) == self.fields
                && self
                    .other_fields
                    .iter()
                    .all(|(key, value)| record[key] == *value)
        };
        Ok(new.filter(is_as_sent).collect())
    }

    fn namesakes(&self, store: &Store) -> Result<Vec<Option<JobId>>> {
        let jobs = readable_jobs(store)?.jobs.iter();
        let named = jobs.filter(|job| Some(job.name.as_str()) == self.fields.text(Field::Name));
        Ok(named.map(|job| job.id.clone()).collect())
    }
}

impl Kind for Create {
    fn target(&self) -> Target<'_> {
        Target::NewJob(&self.stand_in)
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        abilities.allow_fields(self.fields.as_patch())
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        self.namesakes(store).map(Observed::Namesakes)
    }

    fn guard(&self, planner: &Planner, row: &mut Row, store: &Store) -> Result<()> {
        planner.warn_if_unscanned(row, store, self.fields.as_patch());
        planner.guard_fields(row, store, &self.fields, self.fields.as_patch())
    }

    fn bound(&self, ids: &NewIds) -> Option<Write> {
        let mut create = self.clone();
        create.fields = self.fields.patched(&bound(self.fields.as_patch(), ids));
        Some(Write::Create(create))
    }

    /// Its inverse needs the new id, so `Intent::inverse` makes that.
    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let zone = checked.store.zone();
        let mut arguments = spell(self.fields.as_patch(), self.fields.is_once(), zone);
        arguments.entry("prompt").or_insert("".into());
        // A job that is given an origin would otherwise send there.
        if self.other_fields.contains_key("origin") {
            arguments
                .entry("deliver")
                .or_insert(Field::Deliver.cleared());
        }
        let order = Order::Create {
            arguments,
            other_fields: self.other_fields.clone(),
            paused: self.paused,
            known_namesakes: self.namesakes(checked.store)?,
        };
        Ok(Prepared::new(order, None))
    }

    fn has_landed(&self, store: &Store, intent: &Intent) -> Result<bool> {
        Ok(!self.candidates(store, intent)?.is_empty())
    }

    fn read_back(&self, store: &Store, intent: &Intent, made: Option<&JobId>) -> ReadBack {
        let mut jobs = self.candidates(store, intent)?;
        jobs.retain(|job| made.is_none() || job.id.as_ref() == made);
        match jobs[..] {
            [] => Ok(made.filter(|id| store.jobs().get(id).is_some()).map(|id| {
                let why = format!(
                    "it was created as {id}, but holds other values than were sent; \
                     adopt, edit or delete it"
                );
                RowOutcome::new(Outcome::NotApplied, why).of_job(Some(id))
            })),
            [job] if !self.paused || is_switched(job, false) => {
                Ok(Some(RowOutcome::APPLIED.of_job(job.id.as_ref())))
            }
            [_] => Err(Refusal::invalid("it was created but not paused")),
            _ => Err(Refusal::invalid("several new jobs fit it")),
        }
    }
}
