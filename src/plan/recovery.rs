//! After a crash: an intent that was never closed becomes a visible row.

use crate::model::ids::JobId;
use crate::model::ids::JobRef;
use crate::model::ids::ProfileName;
use crate::model::time::Time;
use crate::plan::base::Edit;
use crate::plan::base::NewIds;
use crate::plan::base::Slot;
use crate::plan::change::Change;
use crate::plan::live::is_switched;
use crate::plan::planner::Planner;
use crate::plan::refusal::Refusal;
use crate::plan::row::Action;
use crate::plan::row::Diff;
use crate::plan::row::Origin;
use crate::plan::row::Phase;
use crate::plan::row::Row;
use crate::plan::write::Write;
use crate::text::shell_word;
use serde::{Deserialize, Serialize};

/// Made durable before each write, and closed with its outcome. Stored in the ledger.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intent {
    #[serde(skip)]
    pub id: i64,
    pub began: Time,
    pub profile: ProfileName,
    pub key: String,
    pub action: Action,
    pub write: Write,
    pub base: Vec<Edit>,
    pub diffs: Vec<Diff>,
    /// What the operator asked for, so that asking again does not do it twice.
    pub change: Option<Change>,
    pub inverse: Option<Change>,
    /// For a create, the ids that existed before it.
    pub known_ids: Vec<JobId>,
    /// The capture made for a delete.
    pub capture: Option<String>,
}

impl Intent {
    /// The change that takes the write back, given the id that a create received.
    pub fn inverse(&self, created: Option<&JobId>) -> Option<Change> {
        let delete = |id: &JobId| Change::Delete { job: JobRef::new(&self.profile, id) };
        self.inverse.clone().or(created.filter(|_| matches!(self.write, Write::Create { .. })).map(delete))
    }
}

impl Planner<'_> {
    /// Adds a row for each open intent. Returns the changes that turn out to have been made.
    pub(super) fn recover(&mut self) -> Vec<Change> {
        let mut made = Vec::new();
        for intent in self.inputs.intents.iter().filter(|intent| self.inputs.reader.in_scope(&intent.profile)) {
            let row = |landed| {
                Row::new(
                    format!("recover/{}", intent.id),
                    Origin::Recovery { intent: intent.id, landed },
                    Phase::Recovery,
                    &intent.profile,
                    &intent.key,
                )
            };
            let row = self.recovery(intent, &row).unwrap_or_else(|why| {
                self.withheld.extend(intent.base.iter().map(|edit| (intent.profile.clone(), edit.slot.clone())));
                row(true).blocked(
                    Action::Recover,
                    format!("an interrupted {} is not settled: {why}", intent.action.plain().to_lowercase()),
                )
            });
            made.extend(intent.change.clone().filter(|_| matches!(row.origin, Origin::Recovery { landed: true, .. })));
            self.push(row);
        }
        made
    }

    fn recovery(&self, intent: &Intent, row: &dyn Fn(bool) -> Row) -> Result<Row, Refusal> {
        let what = format!("an interrupted {}", intent.action.plain().to_lowercase());
        let dropped =
            || row(false).rebases(Action::Recover, Vec::new(), format!("{what} did not take effect; it is dropped"));
        let Ok(store) = self.store(&intent.profile) else { return Ok(dropped()) };
        let Write::Create { paused, stand_in, .. } = &intent.write else {
            let landed = Row { job_id: intent.write.job().cloned(), diffs: intent.diffs.clone(), ..row(true) };
            let recorded =
                landed.rebases(Action::Recover, intent.base.clone(), format!("{what} took effect; it is recorded"));
            return Ok(if intent.write.has_landed(store, intent.began)? { recorded } else { dropped() });
        };
        let mut candidates = intent.write.candidates(store, &intent.known_ids)?;
        candidates.retain(|job| job.id.as_ref().is_some_and(|id| self.base.owner_of(&intent.profile, id).is_none()));
        let declared = intent.base.iter().any(|edit| edit.slot == Slot::Job(intent.key.clone()));
        let picked = self.inputs.changes.iter().find_map(|change| match change {
            Change::Adopt { profile, key, id } if *profile == intent.profile && *key == intent.key => id.as_ref(),
            _ => None,
        });
        if candidates.iter().any(|job| job.id.as_ref() == picked) {
            candidates.retain(|job| job.id.as_ref() == picked);
        }
        let ids: Vec<&str> = candidates.iter().filter_map(|job| job.id.as_deref()).collect();
        let (job, id) = match candidates[..] {
            [] => return Ok(dropped()),
            [job] => (job, JobId::from(ids[0])),
            _ if declared => {
                return Err(Refusal::Invalid(format!(
                    "{} all fit; pick one with `steward adopt {}=ID`",
                    ids.join(", "),
                    shell_word(&intent.key)
                )));
            }
            _ => return Err(Refusal::Invalid(format!("{} all fit; delete or edit all but one", ids.join(", ")))),
        };
        let mut base = intent.base.clone();
        base.iter_mut().for_each(|edit| edit.bind(&NewIds::from([(stand_in.clone(), id.clone())])));
        let row = Row { job_id: Some(id.clone()), diffs: intent.diffs.clone(), ..row(true) }.rebases(
            Action::Recover,
            base,
            format!("{what} made {id}; it is recorded"),
        );
        Ok(match *paused && !is_switched(job, false) {
            true => row.writes(
                Action::Recover,
                Write::switch(job, &id, false),
                format!("{what} made {id}; it is recorded, and paused as intended"),
            ),
            false => row,
        })
    }
}
