//! After a crash: an intent that was never closed becomes a visible row.

use crate::model::ids::JobId;
use crate::plan::Intent;
use crate::plan::base::{BaseKey, NewIds};
use crate::plan::change::Change;
use crate::plan::live::is_switched;
use crate::plan::planner::Planner;
use crate::plan::refusal::Refusal;
use crate::plan::row::{Action, Origin, Phase, Row};
use crate::plan::write::Write;
use crate::text::shell_word;

impl Planner<'_> {
    /// Adds a row for each open intent. Returns the changes that turn out to have been made.
    pub(super) fn recover(&mut self) -> Vec<Change> {
        let mut made = Vec::new();
        for intent in self
            .inputs
            .intents
            .iter()
            .filter(|intent| self.inputs.reader.in_scope(&intent.profile))
        {
            let row = |landed| {
                Row::new(
                    format!("recover/{}", intent.id).into(),
                    Origin::Recovery {
                        intent: intent.id,
                        landed,
                    },
                    Phase::Recovery,
                    &intent.profile,
                    &intent.key,
                )
            };
            let row = self.recovery(intent, &row).unwrap_or_else(|why| {
                self.withheld.extend(
                    intent
                        .base
                        .iter()
                        .map(|edit| (intent.profile.clone(), edit.slot.clone())),
                );
                row(true).blocked(
                    Action::Recover,
                    format!(
                        "an interrupted {} is not settled: {why}",
                        intent.action.plain().to_lowercase()
                    ),
                )
            });
            if let Origin::Recovery { landed: true, .. } = row.origin {
                made.extend(intent.change.clone());
            }
            self.push(row);
        }
        made
    }

    fn recovery(&self, intent: &Intent, row: &dyn Fn(bool) -> Row) -> Result<Row, Refusal> {
        let what = format!("an interrupted {}", intent.action.plain().to_lowercase());
        let dropped = || {
            row(false).rebases(
                Action::Recover,
                Vec::new(),
                format!("{what} did not take effect; it is dropped"),
            )
        };
        let Ok(store) = self.store(&intent.profile) else {
            return Ok(dropped());
        };
        let Write::Create {
            paused, stand_in, ..
        } = &intent.write
        else {
            let landed = Row {
                job_id: intent.write.job().cloned(),
                diffs: intent.diffs.clone(),
                ..row(true)
            };
            let recorded = landed.rebases(
                Action::Recover,
                intent.base.clone(),
                format!("{what} took effect; it is recorded"),
            );
            let landing = self.store(intent.write.lands_in(&intent.profile))?;
            return Ok(if intent.write.has_landed(landing, intent.began)? {
                recorded
            } else if matches!(&intent.write, Write::Move { id, .. } if store.jobs().get(id).is_none())
            {
                row(false).rebases(
                    Action::Recover,
                    Vec::new(),
                    format!("{what} left the job in Trash; restore it, then move it again"),
                )
            } else {
                dropped()
            });
        };
        let mut candidates = intent.write.candidates(store, &intent.known_ids)?;
        candidates.retain(|job| {
            job.id
                .as_ref()
                .is_some_and(|id| self.base.owner_of(&intent.profile, id).is_none())
        });
        let declared = intent
            .base
            .iter()
            .any(|edit| edit.slot == BaseKey::Job(intent.key.clone()));
        let picked = self.inputs.changes.iter().find_map(|change| match change {
            Change::Adopt { profile, key, id }
                if *profile == intent.profile && *key == intent.key =>
            {
                id.as_ref()
            }
            _ => None,
        });
        if candidates.iter().any(|job| job.id.as_ref() == picked) {
            candidates.retain(|job| job.id.as_ref() == picked);
        }
        let ids: Vec<&str> = candidates
            .iter()
            .filter_map(|job| job.id.as_deref())
            .collect();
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
            _ => {
                return Err(Refusal::Invalid(format!(
                    "{} all fit; delete or edit all but one",
                    ids.join(", ")
                )));
            }
        };
        let mut base = intent.base.clone();
        for edit in &mut base {
            edit.bind(&NewIds::from([(stand_in.clone(), id.clone())]));
        }
        let row = Row {
            job_id: Some(id.clone()),
            diffs: intent.diffs.clone(),
            ..row(true)
        }
        .rebases(
            Action::Recover,
            base,
            format!("{what} made {id}; it is recorded"),
        );
        if !*paused || is_switched(job, false) {
            return Ok(row);
        }
        Ok(row.writes(
            Action::Recover,
            Write::switch(job, &id, false),
            format!("{what} made {id}; it is recorded, and paused as intended"),
        ))
    }
}
