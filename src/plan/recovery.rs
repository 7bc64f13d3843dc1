//! After a crash: an intent that was never closed becomes a visible row.

use super::live::{is_switched, list_ids};
use super::write::Create;
use super::{
    Action, BaseKey, Change, Intent, NewIds, Origin, Phase, Planner, Refusal, Result, Row, Write,
};
use crate::home::Store;
use crate::model::{Job, JobId};

fn blank_row(intent: &Intent, landed: bool) -> Row {
    let id = format!("recover/{}", intent.id).into();
    let origin = Origin::Recovery {
        intent: intent.id,
        landed,
    };
    Row::new(id, origin, Phase::Recovery, &intent.profile, &intent.key)
}

fn detail(intent: &Intent, rest: &str) -> String {
    let action = intent.action.plain().to_lowercase();
    format!("an interrupted {action} {rest}")
}

fn dropped(intent: &Intent, why: &str) -> Row {
    blank_row(intent, false).rebases(Action::Recover, Vec::new(), detail(intent, why))
}

fn recorded(intent: &Intent, job_id: Option<&JobId>, what: &str) -> Row {
    let mut row = blank_row(intent, true);
    row.job_id = job_id.cloned();
    row.diffs = intent.diffs.clone();
    row.rebases(Action::Recover, intent.base.clone(), detail(intent, what))
}

const NO_EFFECT: &str = "did not take effect; it is dropped";

impl Planner<'_> {
    /// Adds a row for each open intent. Returns the changes that turn out to have been made.
    pub(super) fn recover(&mut self) -> Vec<Change> {
        let mut made = Vec::new();
        for intent in self.inputs.intents {
            if !self.inputs.reader.in_scope(&intent.profile) {
                continue;
            }
            let row = self.recovery(intent).unwrap_or_else(|why| {
                self.withhold(&intent.profile, &intent.base);
                let detail = detail(intent, &format!("is not settled: {why}"));
                blank_row(intent, true).blocked(Action::Recover, detail)
            });
            if let Origin::Recovery { landed: true, .. } = row.origin {
                made.extend(intent.change.clone());
            }
            self.push(row);
        }
        made
    }

    fn recovery(&self, intent: &Intent) -> Result<Row> {
        let Ok(store) = self.store(&intent.profile) else {
            return Ok(dropped(intent, NO_EFFECT));
        };
        let write = &intent.write;
        let landing = self.store(intent.lands_in())?;
        if !write.kind().has_landed(landing, intent)? {
            if let Write::Move(moved) = write
                && store.jobs().get(&moved.id).is_none()
            {
                let why = "left the job in Trash; restore it, then move it again";
                return Ok(dropped(intent, why));
            }
            return Ok(dropped(intent, NO_EFFECT));
        }
        let Write::Create(create) = write else {
            return Ok(recorded(intent, write.job(), "took effect; it is recorded"));
        };
        let Some(job) = self.created_job(intent, create, store)? else {
            return Ok(dropped(intent, NO_EFFECT));
        };
        let id = job.id.clone().unwrap_or_default();
        let mut row = recorded(intent, Some(&id), &format!("made {id}; it is recorded"));
        row.bind(&NewIds::from([(create.stand_in.clone(), id.clone())]));
        if !create.paused || is_switched(job, false) {
            return Ok(row);
        }
        let detail = format!("{}, and paused as intended", row.detail);
        let pause = Write::switch(job, &id, false, None);
        Ok(row.writes(Action::Recover, pause, detail))
    }

    /// The one unowned job that fits an interrupted create. An adopt in this plan may pick among several.
    fn created_job<'s>(
        &self,
        intent: &Intent,
        create: &Create,
        store: &'s Store,
    ) -> Result<Option<&'s Job>> {
        let mut jobs = create.candidates(store, intent)?;
        jobs.retain(|job| self.is_unowned(job));
        let picked = self.inputs.changes.iter().find_map(|change| match change {
            Change::Adopt { profile, key, id }
                if *profile == intent.profile && *key == intent.key =>
            {
                id.as_ref()
            }
            _ => None,
        });
        if jobs.iter().any(|job| job.id.as_ref() == picked) {
            jobs.retain(|job| job.id.as_ref() == picked);
        }
        if jobs.len() <= 1 {
            return Ok(jobs.pop());
        }
        let slot = BaseKey::Job(intent.key.clone());
        let way_out = if intent.base.iter().any(|edit| edit.slot == slot) {
            let adopt = self.command("adopt", &intent.profile, &intent.key, "=ID");
            format!("pick one with {adopt}")
        } else {
            "delete or edit all but one".into()
        };
        let ids = list_ids(&jobs);
        Err(Refusal::Invalid(format!("{ids} all fit; {way_out}")))
    }
}
