//! Compares the states of fires and obligations with the cursor.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::follow::Follower;
use crate::home::{EXECUTIONS, STATE, link};
use crate::model::{DeliveryOutcome, Result, StoreKind};

impl Follower<'_> {
    /// Reports fires and obligations whose state is new.
    pub(super) fn states(&mut self, quietly: bool) -> Result<()> {
        let store = self.store;
        let mut runs = Vec::new();
        for (job, own) in &store.executions().by_job {
            runs.extend(own.iter().map(|run| (job, run)));
        }
        runs.sort_by_key(|(_, run)| (run.claimed, &run.id));
        let fires = runs.into_iter().map(|(job, run)| {
            let outcome = run.delivery_outcome.map_or("", DeliveryOutcome::word);
            let state = format!("{} {outcome}", run.status_word());
            let body = move || {
                json!({
                    "fire_id": run.id,
                    "job_id": job,
                    "status": run.status_word(),
                    "claimed_at": run.claimed,
                    "finished_at": run.finished,
                    "error": run.error,
                })
            };
            (&*run.id, &*store.dir.name, state, body)
        });
        let is_readable = store.problem_with(StoreKind::Executions).is_none();
        let whole = is_readable && store.dir.path(EXECUTIONS).exists();
        self.compare_states("fire_changed", fires, quietly, whole)?;
        let in_home = &link::obligations_in(self.reader, store).all;
        let obligations = in_home.iter().map(|obligation| {
            let state = format!("{} {}", obligation.state, obligation.attempts);
            let body = move || {
                json!({
                    "obligation_id": obligation.id,
                    "state": obligation.state,
                    "platform": obligation.surface.platform,
                    "chat_id": obligation.surface.chat_id,
                    "last_error": obligation.last_error,
                })
            };
            (&*obligation.id, &*obligation.profile, state, body)
        });
        let whole = store.problems().is_empty() && store.dir.path(STATE).exists();
        self.compare_states("obligation_changed", obligations, quietly, whole)
    }

    fn compare_states<'r>(
        &mut self,
        kind: &str,
        rows: impl Iterator<Item = (&'r str, &'r str, String, impl Fn() -> Value)>,
        quietly: bool,
        whole: bool,
    ) -> Result<()> {
        let sql = "SELECT id, state FROM states WHERE store = ? AND kind = ?";
        let known = self.cursor.rows(sql, [self.name, kind])?;
        let mut known: HashMap<String, String> = known.into_iter().collect();
        for (id, owner, state, body) in rows {
            if known.remove(id).as_ref() != Some(&state) {
                if !quietly {
                    self.emit(kind, owner, body())?;
                }
                self.cursor.run(
                    "INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?)",
                    [self.name, kind, id, &state],
                )?;
            }
        }
        // Hermes prunes these tables, and so do we.
        if whole {
            for id in known.keys() {
                self.cursor.run(
                    "DELETE FROM states WHERE store = ? AND kind = ? AND id = ?",
                    [self.name, kind, id],
                )?;
            }
        }
        Ok(())
    }
}
