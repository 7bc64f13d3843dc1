//! One write: recheck, capture, intent, door, read-back. Only the read-back decides the outcome.

use crate::door::{Door, Fault, Receipt};
use crate::engine::report::Event;
use crate::engine::{Engine, restore};
use crate::failpoint;
use crate::home::stores::outputs;
use crate::home::{ProfileDir, Store};
use crate::ledger::Writer;
use crate::model::error::{Error, Result};
use crate::model::ids::JobId;
use crate::model::time::Time;
use crate::plan::Intent;
use crate::plan::change::Trashed;
use crate::plan::kinds::{Checked, Prepared, Target};
use crate::plan::live::{
    has_job, live_job, live_notes, refuse_hazardous_file, refuse_while_running,
};
use crate::plan::order::Order;
use crate::plan::refusal::Refusal;
use crate::plan::row::{Outcome, Row, RowOutcome};
use crate::plan::write::{Observed, Write};
use crate::text::plural;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A gateway takes a queued message within about a second, and gives a platform up to a minute to answer.
const GATEWAY_PATIENCE: Duration = Duration::from_secs(70);

type Answer = Result<Receipt, Fault>;

pub struct Performer<'a> {
    pub engine: &'a Engine,
    pub door: &'a mut dyn Door,
    pub writer: &'a Writer<'a>,
    pub trash: &'a [Trashed],
    /// The jobs that this apply has already written.
    pub written: &'a BTreeSet<JobId>,
    pub row: &'a Row,
    pub write: &'a Write,
    pub tell: &'a dyn Fn(Event),
    pub stop: &'a AtomicBool,
}

pub struct Performed {
    pub result: RowOutcome,
    pub intent: Option<Intent>,
    /// False when the intent must stay open for the next plan to recover.
    pub settled: bool,
}

impl Performed {
    pub fn without_intent(result: RowOutcome) -> Self {
        Self {
            result,
            intent: None,
            settled: true,
        }
    }
}

impl<'a> Performer<'a> {
    /// An error means that the ledger failed before anything was written.
    pub fn perform(&mut self) -> Result<Performed> {
        let progress = self.progress();
        progress("checking".into());
        let (store, prepared) = match self.prepare() {
            Ok(prepared) => prepared,
            Err(why) => {
                let why = format!("{why}; nothing was written");
                let result = RowOutcome::new(Outcome::NotApplied, why);
                return Ok(Performed::without_intent(result));
            }
        };
        failpoint::reach("captured");
        let mut intent = self.intent(&store, &prepared);
        intent.id = self.writer.intend(&intent, prepared.captured())?;
        failpoint::reach("intended");

        progress("writing".into());
        let mut answer = self.send(&store, prepared.returning.as_ref(), &prepared.order);
        let mut landing = store.dir.clone();
        if let Some(trashed) = &prepared.leaving
            && let Ok(receipt) = &mut answer
        {
            receipt.note = left_behind(&store.dir, &trashed.job.id);
        }
        if let Some(to) = self.write.kind().destination()
            && let Some(trashed) = &prepared.leaving
        {
            landing = self.engine.home.profile(to)?;
            answer = answer.and_then(|receipt| {
                self.arrive(&store.dir, &landing, trashed)?;
                Ok(receipt)
            });
        }
        failpoint::reach("written");

        self.wait_for_gateway(&landing);
        let result = read_back(&Store::new(landing), &intent, answer);
        Ok(Performed {
            settled: result.is_ok(),
            result: result.unwrap_or_else(|why| {
                let why = format!("{why}; the next plan shows its recovery");
                RowOutcome::new(Outcome::Unknown, why)
            }),
            intent: Some(intent),
        })
    }

    /// A function that tells the caller what the row is doing.
    fn progress(&self) -> impl Fn(String) + use<'a> {
        let Self { tell, row, .. } = *self;
        move |doing| {
            let row = row.id.clone();
            tell(Event::Working { row, doing })
        }
    }

    /// The order is made from the store that passed the recheck, so it expects what was reviewed.
    fn prepare(&self) -> Result<(Store, Prepared)> {
        let store = Store::new(self.engine.home.profile(&self.row.profile)?);
        self.recheck(&store)?;
        let prepared = self.write.kind().prepare(&Checked {
            row: self.row,
            store: &store,
            trash: self.trash,
            capture_job: &|id| self.capture(&store, id),
            capture_config: &|| self.engine.ledger.capture_config(&store.dir),
        })?;
        Ok((store, prepared))
    }

    /// Spares a capture and an intent where the conflict is plain already. The door compares again, under the lock.
    fn recheck(&self, store: &Store) -> Result<()> {
        let is_unchanged = match (self.write.kind().observe(store)?, &self.row.before) {
            // Only a namesake that someone else has made since matters to a create.
            (Observed::Namesakes(now), Observed::Namesakes(before)) => now.iter().all(|id| {
                before.contains(id) || id.as_ref().is_some_and(|id| self.written.contains(id))
            }),
            (now, before) => now == *before,
        };
        if self.write.job().is_some() {
            refuse_hazardous_file(store)?;
        }
        if is_unchanged {
            return Ok(());
        }
        Err(Error::failed(
            "conflict: it changed after the plan was checked",
        ))
    }

    fn capture(&self, store: &Store, id: &JobId) -> Result<Trashed> {
        let progress = |done: usize, total: usize| {
            self.progress()(format!("copying to Trash, {done} of {total} outputs"));
            !self.stop.load(Ordering::Relaxed)
        };
        let trashed = self
            .engine
            .ledger
            .capture_job(store, id, &progress)
            .map_err(|error| Error::failed("no copy, no delete").because(error))?;
        if matches!(self.write, Write::Stop(_)) {
            return Ok(trashed);
        }
        // A run may have begun while the copy was made.
        let after = Store::new(store.dir.clone());
        if let Err(refusal) = live_job(&after, id)
            .and_then(|job| refuse_while_running(&after, job, self.engine.clock().now))
        {
            self.engine.ledger.erase(&trashed.capture)?;
            return Err(refusal.into());
        }
        Ok(trashed)
    }

    fn intent(&self, store: &Store, prepared: &Prepared) -> Intent {
        let row = self.row;
        let mut known_ids = Vec::new();
        if let Target::NewJob(_) = self.write.kind().target() {
            known_ids.extend(store.jobs().jobs.iter().filter_map(|job| job.id.clone()));
        }
        Intent {
            id: 0,
            began: Time::now(),
            profile: row.profile.clone(),
            key: row.key.clone(),
            action: row.action,
            write: self.write.clone(),
            base: row.base.clone(),
            diffs: row.diffs.clone(),
            change: row.change().cloned(),
            inverse: prepared.inverse.clone(),
            known_ids,
            capture: prepared.captured().map(|job| job.capture.clone()),
        }
    }

    /// A returning job's record goes last, so that a job which is there is whole.
    fn send(&mut self, store: &Store, returning: Option<&Trashed>, order: &Order) -> Answer {
        if let Some(trashed) = returning {
            let progress = self.progress();
            restore::unpack(&self.engine.ledger, self.door, store, trashed, &progress)?;
        }
        self.door.write(store, order)
    }

    /// The second half of a move. It begins only once the job is seen to be gone, so that it is never in two profiles.
    fn arrive(&mut self, from: &ProfileDir, to: &ProfileDir, trashed: &Trashed) -> Answer {
        failpoint::reach("mid-move");
        if has_job(&Store::new(from.clone()), &trashed.job.id)? {
            return Err(Fault::Failed(format!("it is still in {}", from.name)));
        }
        let target = Store::new(to.clone());
        let record = trashed.record.clone();
        let arrived = self.send(&target, Some(trashed), &Order::Append { record });
        arrived.map_err(|fault| {
            let why = format!("{fault}; the job is in Trash, and `steward restore` brings it back");
            match fault {
                Fault::Conflict(_) => Fault::Overtaken(why),
                _ => Fault::Failed(why),
            }
        })
    }

    fn wait_for_gateway(&self, dir: &ProfileDir) {
        let is_pending = || self.write.kind().is_pending(&Store::new(dir.clone()));
        if !is_pending() {
            return;
        }
        self.progress()("waiting for the gateway to send it".into());
        let deadline = Instant::now() + GATEWAY_PATIENCE;
        while is_pending() && Instant::now() < deadline && !self.stop.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

/// An error means that the store does not tell, so the intent must stay open.
fn read_back(store: &Store, intent: &Intent, answer: Answer) -> Result<RowOutcome, Refusal> {
    // Whatever the store holds now, it was not this write that put it there.
    if let Err(conflict @ (Fault::Conflict(_) | Fault::Overtaken(_))) = answer {
        return Ok(RowOutcome::new(Outcome::NotApplied, conflict.to_string()));
    }
    let made = answer.as_ref().ok().and_then(|receipt| receipt.id.as_ref());
    let Some(mut found) = intent.write.kind().read_back(store, intent, made)? else {
        return Ok(match answer {
            Ok(_) => RowOutcome::new(
                Outcome::NotApplied,
                "the door reported success, but the store holds something else",
            ),
            Err(Fault::Refused(why)) => RowOutcome::new(Outcome::Refused, why),
            Err(fault) => RowOutcome::new(Outcome::NotApplied, fault.to_string()),
        });
    };
    if found.outcome == Outcome::Applied {
        found.reason = match answer {
            Ok(receipt) => receipt.note,
            Err(fault) => Some(format!("it reads back as written, although: {fault}")),
        };
    }
    Ok(found)
}

/// What a removal left in the profile because Trash does not hold it.
fn left_behind(dir: &ProfileDir, id: &JobId) -> Option<String> {
    let outputs = outputs::all_files(dir, id).ok()?.len();
    let notes = live_notes(&Store::new(dir.clone()), id).ok()?.len();
    (outputs + notes > 0).then(|| {
        format!(
            "{} and {} of it stay in the home",
            plural(outputs, "output"),
            plural(notes, "note")
        )
    })
}
