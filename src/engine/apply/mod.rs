//! Runs a confirmed plan: lock, plan again, then each row and the commit of its outcome.

use crate::door::Door;
use crate::door::files::FileDoor;
use crate::door::owner::Owner;
use crate::engine::perform::{Performed, Performer};
use crate::engine::report::{Event, Report};
use crate::engine::{Engine, Request};
use crate::failpoint;
use crate::ledger::journal::{Applied, Journalled};
use crate::ledger::{Commit, Lock, State, Writer, whoami};
use crate::model::error::{Error, Result};
use crate::model::ids::{JobId, RowId};
use crate::model::time::Time;
use crate::plan::abilities::DoorKind;
use crate::plan::base::{BaseEdit, NewIds};
use crate::plan::change::Change;
use crate::plan::row::{Diff, Origin, Outcome, Row, RowOutcome, Step};
use crate::plan::write::Write;
use crate::plan::{Confirmed, Intent, Plan};
use crate::text::Redactor;
use std::collections::BTreeSet;
use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};

/// Rows that change only the ledger share a transaction, because each commit waits for the disk.
const ROWS_PER_COMMIT: usize = 500;

impl Engine {
    /// An error means that nothing was written. Once `stop` is set, the row under way is finished and the rest skipped.
    pub fn apply(
        &self,
        confirmed: &Confirmed,
        request: &Request,
        tell: &dyn Fn(Event),
        stop: &AtomicBool,
    ) -> Result<Report> {
        self.require_writable()?;
        let owner = self.owner()?;
        let Lock(lock) = self.ledger.lock()?;
        failpoint::reach("locked");

        let reader = self.reader();
        let state = self.ledger.state()?;
        let plan = self.plan_on(&reader, request, &state);
        refuse_if_stale(confirmed.plan(), &plan)?;

        let (mut door, door_name) = self.open_door(&plan, &owner, &lock)?;
        let writer = self.ledger.writer(reader.redactor())?;
        self.settle_stops(&writer)?;
        if request.staged {
            let is_settled =
                |row: &&Row| row.included && row.step == Step::Converged && row.change().is_some();
            let settled = plan.rows.iter().filter(is_settled);
            let settled: Vec<_> = settled.map(|row| row.id.clone()).collect();
            writer.restage(&settled, &[])?;
        }
        let mut applier = Applier {
            engine: self,
            door: &mut *door,
            writer,
            header: Applied {
                generation: None,
                at: Time::now(),
                by: whoami(),
                door: door_name,
                hash: plan.hash.clone(),
                rows: Vec::new(),
            },
            state,
            redactor: reader.redactor(),
            unstages: request.staged,
            tell,
            stop,
            new_ids: NewIds::new(),
            written: BTreeSet::new(),
            uncommitted: Vec::new(),
            report: Report::default(),
        };
        for row in plan.work() {
            applier.run_row(row);
        }
        applier.commit();
        Ok(applier.report)
    }

    /// The door for a plan's writes, and its name for the journal.
    fn open_door<'a>(
        &self,
        plan: &Plan,
        owner: &'a Owner,
        lock: &'a File,
    ) -> Result<(Box<dyn Door + 'a>, String)> {
        let writes_home = plan.work().filter_map(Row::write).any(Write::needs_door);
        if !writes_home {
            return Ok((Box::new(FileDoor { owner }), "the ledger only".into()));
        }
        match self.door {
            DoorKind::Files => Ok((Box::new(FileDoor { owner }), "files".into())),
            DoorKind::Hermes => {
                let hermes = self.hermes(owner)?;
                let name = hermes.abilities().name.clone();
                Ok((Box::new(hermes.open(owner, lock)), name))
            }
        }
    }
}

pub(super) fn refuse_if_stale(reviewed: &Plan, now: &Plan) -> Result<()> {
    if now.hash == reviewed.hash {
        return Ok(());
    }
    let mut moved = reviewed.moved_in(now);
    if moved.is_empty() {
        moved.push("another apply changed the base".into());
    }
    let message = format!(
        "the plan is stale; since it was reviewed:\n  {}",
        moved.join("\n  ")
    );
    Err(Error::failed(message).hint("Nothing was written. Review the new plan."))
}

/// One apply, from its first row to its last.
struct Applier<'a> {
    engine: &'a Engine,
    door: &'a mut dyn Door,
    writer: Writer<'a>,
    header: Applied,
    /// The ledger's state, with the base as the rows so far have left it.
    state: State,
    redactor: &'a Redactor,
    /// The plan's changes came from the ledger's staged ones.
    unstages: bool,
    tell: &'a dyn Fn(Event),
    stop: &'a AtomicBool,
    new_ids: NewIds,
    written: BTreeSet<JobId>,
    uncommitted: Vec<Concluded>,
    report: Report,
}

/// A row whose outcome is known, and not yet in the ledger.
struct Concluded {
    id: RowId,
    outcome: RowOutcome,
    writes_home: bool,
    has_intent: bool,
    commit: Commit,
}

impl Applier<'_> {
    fn run_row(&mut self, row: &Row) {
        if row.write().is_some() {
            self.commit();
        }
        if self.stop.load(Ordering::Relaxed) {
            self.report.stopped.get_or_insert_with(|| {
                Error::failed("apply was interrupted").hint("Plan again to see what is left.")
            });
        }
        if self.report.stopped.is_some() {
            let skipped = RowOutcome::new(Outcome::Skipped, "apply stopped before this row");
            return self.finish(row.id.clone(), skipped);
        }

        let mut row = row.clone();
        row.bind(&self.new_ids);
        let performed = self.perform(&row);
        if let Some(Write::Create(create)) = row.write()
            && let Some(id) = &performed.result.job_id
        {
            self.new_ids.insert(create.stand_in.clone(), id.clone());
        }
        row.bind(&self.new_ids);
        self.written
            .extend(performed.result.job_id.clone().or(row.job_id.clone()));

        let commit = self.conclude(&row, &performed);
        failpoint::reach("read-back");
        let can_share_commit =
            row.write().is_none() && performed.result.outcome == Outcome::Applied;
        self.uncommitted.push(Concluded {
            writes_home: row.write().is_some(),
            has_intent: performed.intent.is_some(),
            id: row.id,
            outcome: performed.result,
            commit,
        });
        if !can_share_commit || self.uncommitted.len() >= ROWS_PER_COMMIT {
            self.commit();
        }
    }

    fn perform(&mut self, row: &Row) -> Performed {
        let outcomes = &self.report.outcomes;
        let mut needed = row.needs.iter().filter_map(|id| outcomes.get(id));
        if needed.any(|needed| needed.outcome != Outcome::Applied) {
            let why = "a row that it needs did not take effect";
            return Performed::without_intent(RowOutcome::new(Outcome::Skipped, why));
        }
        let Some(write) = row.write().filter(|write| write.needs_door()) else {
            return Performed::without_intent(RowOutcome::APPLIED);
        };
        let mut performer = Performer {
            engine: self.engine,
            door: &mut *self.door,
            writer: &self.writer,
            trash: &self.state.trash,
            written: &self.written,
            row,
            write,
            tell: self.tell,
            stop: self.stop,
        };
        performer.perform().unwrap_or_else(|error| {
            let outcome = RowOutcome::new(Outcome::Skipped, error.message.clone());
            self.report.stopped = Some(error);
            Performed::without_intent(outcome)
        })
    }

    /// Works out all that the ledger must record of a row, and makes its base edits in our own copy.
    fn conclude(&mut self, row: &Row, performed: &Performed) -> Commit {
        let applied = performed.result.outcome.has_landed();
        let base = if applied {
            row.base.clone()
        } else {
            Vec::new()
        };
        let mut commit = Commit {
            entry: self.journal_entry(row, performed, &base),
            base,
            close_intents: Vec::new(),
            unstage: None,
            untrash: None,
        };
        for edit in &commit.base {
            self.state.base.put(&row.profile, edit.clone());
        }
        if applied && let Some((intent, landed)) = self.recovered(row) {
            self.close(intent, landed, &mut commit);
        }
        if performed.settled
            && let Some(intent) = &performed.intent
        {
            self.close(intent, applied, &mut commit);
        }
        if applied {
            commit.unstage = commit.unstage.or(row.change().map(Change::id));
            if let Some(Write::Purge(purge)) = row.write() {
                commit.untrash = Some(purge.capture.clone());
            }
        }
        if !self.unstages {
            commit.unstage = None;
        }
        commit
    }

    /// The open intent that a recovery row closes, and whether its write was found in the home.
    fn recovered(&self, row: &Row) -> Option<(&Intent, bool)> {
        let Origin::Recovery { intent, landed } = row.origin else {
            return None;
        };
        let open = self.state.intents.iter().find(|open| open.id == intent)?;
        Some((open, landed))
    }

    fn journal_entry(&self, row: &Row, performed: &Performed, edits: &[BaseEdit]) -> Journalled {
        let job_id = performed.result.job_id.clone().or(row.job_id.clone());
        let inverse = match (self.recovered(row), &performed.intent) {
            (Some((intent, true)), _) | (None, Some(intent)) => intent.inverse(job_id.as_ref()),
            (Some((_, false)), _) | (None, None) => None,
        };
        let stops = match (self.recovered(row), &performed.intent) {
            (Some((intent, true)), _) | (None, Some(intent))
                if performed.result.outcome.has_landed() =>
            {
                intent.write.as_stop()
            }
            _ => None,
        };
        let job_id = job_id.or(stops.map(|stop| stop.id.clone()));
        let reversal = |edit: &BaseEdit| {
            let slot = edit.slot.clone();
            let entry = self.state.base.get(&row.profile, &slot).cloned();
            (BaseEdit { slot, entry }, edit.entry.clone())
        };
        let base: Vec<_> = edits.iter().map(reversal).collect();
        let can_be_undone =
            performed.result.outcome == Outcome::Applied && (inverse.is_some() || !base.is_empty());
        let mask = |text: &Option<String>| {
            text.as_ref()
                .map(|text| self.redactor.mask(text).into_owned())
        };
        Journalled {
            profile: row.profile.clone(),
            key: row.key.clone(),
            job_id,
            action: row.action,
            detail: row.detail.clone(),
            stops: stops.map(|stop| stop.fire.clone()),
            at: Some(Time::now()),
            usage: None,
            outcome: performed.result.outcome,
            reason: mask(&performed.result.reason),
            diffs: row
                .diffs
                .iter()
                .map(|diff| Diff::new(&diff.field, mask(&diff.before), mask(&diff.after)))
                .collect(),
            undo: can_be_undone.then(|| Change::Undo {
                profile: inverse
                    .as_ref()
                    .map_or(&row.profile, Change::profile)
                    .clone(),
                key: row.key.clone(),
                inverse: inverse.map(Box::new),
                base,
            }),
        }
    }

    /// Closes an intent, and with it the staged change and a capture that Trash no longer needs.
    fn close(&self, intent: &Intent, landed: bool, commit: &mut Commit) {
        commit.close_intents.push(intent.id);
        if landed && commit.unstage.is_none() {
            commit.unstage = intent.change.as_ref().map(Change::id);
        }
        let holder = if landed {
            intent.lands_in()
        } else {
            &intent.profile
        };
        // A job's record can come back without its outputs, as when an earlier jobs.json is copied in.
        let Engine { ledger, home, .. } = self.engine;
        if let Some(capture) = intent.write.kind().spare_capture(intent, landed)
            && ledger.is_redundant(&capture, home, holder)
        {
            commit.untrash = Some(capture);
        }
    }

    fn commit(&mut self) {
        if self.uncommitted.is_empty() {
            return;
        }
        let rows = std::mem::take(&mut self.uncommitted);
        let commits: Vec<_> = rows.iter().map(|row| &row.commit).collect();
        let committed = self.writer.commit(&self.header, &commits);
        failpoint::reach("committed");
        for mut row in rows {
            if let Err(mut error) = committed.clone() {
                if row.has_intent
                    && let Some(hint) = &mut error.hint
                {
                    hint.push_str(" The next plan shows its recovery.");
                }
                self.report.stopped.get_or_insert(error);
                if !row.writes_home {
                    let why = "the ledger could not be written";
                    row.outcome = RowOutcome::new(Outcome::NotApplied, why);
                }
            }
            self.finish(row.id, row.outcome);
        }
    }

    fn finish(&mut self, row: RowId, outcome: RowOutcome) {
        (self.tell)(Event::Finished {
            row: row.clone(),
            outcome: outcome.clone(),
        });
        self.report.outcomes.insert(row, outcome);
    }
}

/// Staging and leaving rows out, which only the interface does.
#[cfg(test)]
mod tests;
