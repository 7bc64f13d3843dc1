//! Provision, adopt and resolve: rows that change only what the setup owns.

use super::base::Pin;
use super::declared::{model_of, settled};
use super::live::{list_ids, live_fields, live_job, readable_jobs};
use super::{
    Action, BaseEdit, BaseEntry, BaseKey, ConfigValues, Diff, Observed, Origin, Planner, Refusal,
    Result, Row, settings,
};
use crate::home::Store;
use crate::model::{Field, Job, JobId};
use crate::setup::{DeclaredJob, describe};

impl<'a> Planner<'a> {
    pub(super) fn provision(&self, row: Row) -> Row {
        match self.base.get(&row.profile, &BaseKey::Provisioned) {
            Some(_) => row.converged("it is already provisioned"),
            None => row.rebases(
                Action::Provision,
                vec![BaseEdit::provision()],
                "let a setup create jobs in this profile",
            ),
        }
    }

    fn declared(&self, row: &Row) -> Option<&'a DeclaredJob> {
        self.package(&row.profile)?
            .jobs
            .get(&row.key)?
            .as_ref()
            .ok()
    }

    /// The live jobs of this name that no key owns.
    pub(super) fn namesakes(&self, store: &'a Store, name: &str) -> Vec<&'a Job> {
        let named = store.jobs().jobs.iter().filter(|job| job.name == name);
        named.filter(|job| self.is_unowned(job)).collect()
    }

    /// A job with no id cannot be owned, and does not count.
    pub(super) fn is_unowned(&self, job: &Job) -> bool {
        let id = job.id.as_ref();
        id.is_some_and(|id| self.base.owner_of(&job.profile, id).is_none())
    }

    /// The one job that a key clearly means.
    fn clear_match(&self, row: &Row, store: &'a Store) -> Result<&'a Job> {
        let name = self
            .declared(row)
            .and_then(|declared| declared.fields.text(Field::Name))
            .unwrap_or(&row.key);
        let jobs = self.namesakes(store, name);
        // `init` ends a key with the job's id where the name alone would not do.
        let by_id = jobs.iter().find(|job| {
            job.id
                .as_deref()
                .is_some_and(|id| row.key.ends_with(&format!("-{id}")))
        });
        let problem = match (by_id, &jobs[..]) {
            (Some(job), _) | (None, [job]) => return Ok(job),
            (None, []) => format!("no unowned job is named \"{name}\""),
            (None, _) => format!("several jobs are named \"{name}\" ({})", list_ids(&jobs)),
        };
        let adopt = self.command("adopt", &row.profile, &row.key, "=ID");
        Err(Refusal::Invalid(format!(
            "{problem}; pick one with {adopt}"
        )))
    }

    pub(super) fn adopt(
        &self,
        mut row: Row,
        store: &'a Store,
        picked: Option<&JobId>,
    ) -> Result<Row> {
        readable_jobs(store)?;
        if let Some(owned) = self
            .base
            .job(&row.profile, &row.key)
            .filter(|owned| !owned.tombstone)
        {
            let recovered = self.rows.iter().any(|other| {
                matches!(other.origin, Origin::Recovery { .. })
                    && other.job_id.as_ref() == picked
                    && other.key == row.key
            });
            if recovered {
                return Ok(row.converged("the recovery makes it owned"));
            }
            return Err(Refusal::Invalid(format!(
                "\"{}\" already owns {}; if that job is gone, resolve the key first",
                row.key, owned.id
            )));
        }
        let job = picked.map_or_else(|| self.clear_match(&row, store), |id| live_job(store, id))?;
        let id = job.id.clone().unwrap_or_default();
        if let Some((key, _)) = self.base.owner_of(&row.profile, &id) {
            return Err(Refusal::Invalid(format!(
                "{id} is already owned as \"{key}\"; use \"moved\" to rename a key"
            )));
        }
        let live = live_fields(job);
        let declared = self.declared(&row);
        let pinned = live.has(Field::Model) || live.has(Field::Provider);
        let wished = declared.map(|declared| model_of(&declared.fields));
        let pin = (pinned && wished.as_ref() != Some(&model_of(&live)))
            .then_some(Pin { declared: wished });
        let kept = if pin.is_some() {
            "; its own model is kept until the declared one changes"
        } else {
            ""
        };
        // A pause that is there already is an overlay, unless the setup declares it too.
        let enabled = job.enabled || declared.is_none_or(|declared| declared.enabled);
        let mut owned = settled(&id, &live, enabled, Some(job));
        owned.pin = pin;
        let mut base = vec![BaseEdit::own(&row.key, owned)];
        if self.base.get(&row.profile, &BaseKey::Provisioned).is_none() {
            base.push(BaseEdit::provision());
        }
        row.job_id = Some(id.clone());
        row.before = Observed::Job(live);
        Ok(row.rebases(Action::Adopt, base, format!("own {id} as it is now{kept}")))
    }

    pub(super) fn resolve(&self, mut row: Row, store: &Store) -> Result<Row> {
        let Some(owned) = self.base.job(&row.profile, &row.key) else {
            return self.resolve_unit(row, store);
        };
        let release = |row: Row, detail: &str| {
            let slot = BaseKey::Job(row.key.clone());
            Ok(row.rebases(Action::Resolve, vec![BaseEdit::forget(slot)], detail))
        };
        let Some(job) = readable_jobs(store)?.get(&owned.id) else {
            return release(
                row,
                "release the key; if it is still declared, the next apply creates it anew",
            );
        };
        let live = live_fields(job);
        row.job_id = Some(owned.id.clone());
        row.before = Observed::Job(live.clone());
        let dropped = self
            .package(&row.profile)
            .map(|package| !package.jobs.contains_key(&row.key));
        // Without a setup, a key that has not drifted can only be here to be released.
        if dropped.unwrap_or(live == owned.live) {
            return release(
                row,
                "release the key; the job stays, and is no longer owned",
            );
        }
        if live == owned.live {
            return Ok(row.converged("it has not drifted"));
        }
        let drift = owned.live.changes_to(&live);
        row.diffs = Diff::of_patch(&owned.live, &drift);
        row.keep_live = describe::lines_for(job, drift.into_keys());
        let mut owned = owned.clone();
        owned.live = live;
        let base = vec![BaseEdit::own(&row.key, owned)];
        Ok(row.rebases(Action::Resolve, base, RESOLVED))
    }

    fn resolve_unit(&self, mut row: Row, store: &Store) -> Result<Row> {
        let slot = BaseKey::Unit(row.key.clone());
        let held = self.base.unit(&row.profile, &row.key);
        let declared = self
            .package(&row.profile)
            .map(|package| package.units.get(&row.key));
        let unit = declared.flatten().and_then(|unit| unit.as_ref().ok());
        let exposed =
            unit.and_then(|unit| crate::plan::units::exposed_credential(store, unit, held));
        if held.is_none() && exposed.is_none() {
            return Err(Refusal::Invalid(format!(
                "the setup owns nothing called \"{}\" in {}",
                row.key, row.profile
            )));
        }
        let keys = held.into_iter().flat_map(|held| held.keys());
        let live = ConfigValues::live(store, keys.chain(&exposed))?;
        row.before = Observed::Settings(live.clone());
        if declared.map_or(Some(&live) == held, |unit| unit.is_none()) {
            return Ok(row.rebases(
                Action::Resolve,
                vec![BaseEdit::forget(slot)],
                "release the setting; it stays, and is no longer owned",
            ));
        }
        if Some(&live) == held {
            return Ok(row.converged("it has not drifted"));
        }
        let was = |path: &String| {
            held.and_then(|held| held.get(path))
                .unwrap_or(&serde_json::Value::Null)
        };
        let changed = live.iter().filter(|(path, value)| was(path) != *value);
        row.diffs = changed
            .map(|(path, value)| Diff::new(path, settings::show(was(path)), settings::show(value)))
            .collect();
        let entry = Some(BaseEntry::Unit(live));
        Ok(row.rebases(Action::Resolve, vec![BaseEdit { slot, entry }], RESOLVED))
    }
}

const RESOLVED: &str = "give up the live value: the next apply writes the setup's over it";
