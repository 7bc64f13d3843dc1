//! One write: recheck, capture, intent, door, read-back. Only the read-back decides the outcome.

use crate::door::Door;
use crate::door::Fault;
use crate::door::Order;
use crate::door::Receipt;
use crate::engine::Engine;
use crate::engine::apply::Event;
use crate::engine::apply::RowOutcome;
use crate::failpoint;
use crate::home::Store;
use crate::home::stores::outputs;
use crate::ledger::Writer;
use crate::model::digest::sha256;
use crate::model::error::Result;
use crate::model::ids::JobId;
use crate::model::ids::JobRef;
use crate::model::time::Time;
use crate::plan::Intent;
use crate::plan::change::Change;
use crate::plan::change::Trashed;
use crate::plan::refuse_while_running;
use crate::plan::row::Outcome;
use crate::plan::row::Row;
use crate::plan::write::Write;
use crate::plan::write::is_switched;
use crate::plan::write::live_fields;
use crate::plan::write::live_job;
use crate::plan::write::live_notes;
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

/// A reason, for the row.
type Checked<T> = std::result::Result<T, String>;

pub struct Performer<'a> {
    pub engine: &'a Engine,
    pub door: &'a mut dyn Door,
    pub writer: &'a Writer<'a>,
    pub trash: &'a [Trashed],
    /// The jobs that this apply has already written.
    pub written: &'a BTreeSet<JobId>,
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
        Self { result, intent: None, settled: true }
    }
}

impl Performer<'_> {
    /// An error means that the ledger failed before anything was written.
    pub fn perform(&mut self, row: &Row, write: &Write) -> Result<Performed> {
        if let Write::Purge { .. } = write {
            return Ok(Performed::without_intent(RowOutcome { outcome: Outcome::Applied, reason: None, job_id: None }));
        }
        self.working(row, "checking".into());
        let prepared =
            self.engine.home.profile(&row.profile).map_err(|error| error.message).map(Store::new).and_then(|store| {
                self.recheck(&store, row, write)?;
                let (intent, trashed) = self.prepare(&store, row, write)?;
                Ok((store, intent, trashed))
            });
        let (store, mut intent, trashed) = match prepared {
            Ok(prepared) => prepared,
            Err(why) => {
                return Ok(Performed::without_intent(RowOutcome::new(
                    Outcome::NotApplied,
                    format!("{why}; nothing was written"),
                )));
            }
        };
        failpoint::reach("captured");
        intent.id = self.writer.intend(&intent, trashed.as_ref())?;
        failpoint::reach("intended");
        self.working(row, "writing".into());
        let answer = self.send(&store, write);
        failpoint::reach("written");
        let (result, settled) = self.read_back(&Store::new(store.dir), &intent, answer);
        Ok(Performed { result, intent: Some(intent), settled })
    }

    fn working(&self, row: &Row, doing: String) {
        (self.tell)(Event::Working { row: row.id.clone(), doing });
    }

    fn recheck(&self, store: &Store, row: &Row, write: &Write) -> Checked<()> {
        let now = write.observe(store)?;
        let unchanged = match (write, now.as_array(), row.before.as_array()) {
            // Only a namesake that someone else has made since matters to a create.
            (Write::Create { .. }, Some(now), Some(before)) => {
                now.iter().all(|id| before.contains(id) || id.as_str().is_some_and(|id| self.written.contains(id)))
            }
            _ => now == row.before,
        };
        store.jobs().write_hazard(store.dir.flavor).filter(|_| write.job().is_some()).map_or(Ok(()), Err)?;
        if unchanged { Ok(()) } else { Err("it changed after the plan was checked".into()) }
    }

    /// Captures what would be lost, and works out how the write would be taken back.
    fn prepare(&self, store: &Store, row: &Row, write: &Write) -> Checked<(Intent, Option<Trashed>)> {
        let job = |id: &JobId| JobRef::new(&row.profile, id);
        let mut trashed = None;
        let inverse = match write {
            Write::Update { id, patch, enable, .. } => {
                let live = live_job(store, id)?;
                let enable = enable.filter(|on| *on != live.enabled).map(|on| !on);
                Some(Change::Edit { job: job(id), seen: patch.clone(), patch: live_fields(live).under(patch), enable })
            }
            Write::Trigger { id } => (!live_job(store, id)?.enabled).then(|| Change::Pause { job: job(id) }),
            Write::Delete { id } => Some(Change::Restore {
                job: job(id),
                capture: trashed.insert(self.capture(store, row, id)?).capture.clone(),
            }),
            Write::Restore { id, .. } => Some(Change::Delete { job: job(id) }),
            Write::Note { id, key, value } => Some(Change::Note {
                job: job(id),
                key: key.clone(),
                seen: value.clone(),
                value: row.before.as_str().map(Into::into),
            }),
            Write::Config { unit, values } => {
                let capture = self.engine.ledger.capture_config(&store.dir).map_err(|error| error.message)?;
                Some(Change::RevertConfig {
                    profile: row.profile.clone(),
                    unit: unit.clone(),
                    capture,
                    seen: values.sealed(),
                })
            }
            Write::Create { .. } | Write::Purge { .. } => None,
        };
        let creates = matches!(write, Write::Create { .. });
        let intent = Intent {
            id: 0,
            began: Time::now(),
            profile: row.profile.clone(),
            key: row.key.clone(),
            action: row.action,
            write: write.clone(),
            base: row.base.clone(),
            diffs: row.diffs.clone(),
            change: row.change().cloned(),
            inverse,
            known_ids: if creates {
                store.jobs().jobs.iter().filter_map(|job| job.id.clone()).collect()
            } else {
                Vec::new()
            },
            capture: trashed.as_ref().map(|trashed| trashed.capture.clone()),
        };
        Ok((intent, trashed))
    }

    fn capture(&self, store: &Store, row: &Row, id: &JobId) -> Checked<Trashed> {
        let progress = |done: usize, total: usize| {
            self.working(row, format!("copying to Trash, {done} of {total} outputs"));
            !self.stop.load(Ordering::Relaxed)
        };
        let trashed = self
            .engine
            .ledger
            .capture_job(store, id, &progress)
            .map_err(|error| format!("no copy, no delete: {error}"))?;
        // A run may have begun, or ended, while the copy was made.
        let after = Store::new(store.dir.clone());
        let still_whole = || {
            let job = live_job(&after, id)?;
            refuse_while_running(&after, job, self.engine.clock().now)?;
            let files = outputs::all_files(&after.dir, id).map_err(|error| error.to_string())?;
            let same_files = files
                .iter()
                .map(|(path, file)| (path.to_str(), file.len()))
                .eq(trashed.outputs.iter().map(|file| (Some(&*file.path), file.bytes)));
            let same = same_files && job.record() == trashed.record && live_notes(&after, id)? == trashed.notes;
            if same { Ok(()) } else { Err("it changed while it was being copied to Trash".to_owned()) }
        };
        still_whole().inspect_err(|_| _ = self.engine.ledger.erase(&trashed.capture)).map(|()| trashed.clone())
    }

    fn send(&mut self, store: &Store, write: &Write) -> std::result::Result<Receipt, Fault> {
        let zone = store.zone();
        let order = match write.clone() {
            Write::Create { fields, paused, .. } => Order::create(&fields, paused, zone),
            Write::Update { id, patch, once, enable } => Order::update(&id, &patch, once, enable, zone),
            Write::Trigger { id } => Order::Trigger { id },
            Write::Delete { id } => Order::Delete { id },
            Write::Note { id, key, value } => Order::Note { id, key, value, restoring: false },
            Write::Config { values, .. } => Order::Config { values: values.0 },
            Write::Restore { capture, .. } => self.unpack(store, &capture)?,
            Write::Purge { .. } => return Ok(Receipt::default()),
        };
        self.door.write(store, &order)
    }

    /// Puts a trashed job's outputs and notes back and checks them. The record goes last, so that
    /// a job which is there is whole; this returns the order for it.
    fn unpack(&mut self, store: &Store, capture: &str) -> std::result::Result<Order, Fault> {
        let trashed = self
            .trash
            .iter()
            .find(|trashed| trashed.capture == capture)
            .ok_or(Fault::Refused("it is no longer in Trash".into()))?;
        let id = &trashed.job.id;
        let folder = outputs::folder(&store.dir, id).unwrap_or_default();
        for file in &trashed.outputs {
            let target = folder.join(&file.path);
            if target.symlink_metadata().is_err() {
                let bytes =
                    self.engine.ledger.captured_output(capture, file).map_err(|error| Fault::Refused(error.message))?;
                let order = Order::Output {
                    id: id.clone(),
                    path: file.path.clone(),
                    mode: file.mode,
                    modified: file.modified.epoch(),
                    hex: hex::encode(bytes),
                };
                self.door.write(store, &order)?;
            }
            if sha256(crate::home::io::files::read(&target, u64::MAX)?) != file.sha256 {
                return Err(Fault::Failed(format!(
                    "{} holds something other than the captured output; move it away",
                    target.display()
                )));
            }
        }
        let missing = || {
            let live = live_notes(store, id).map_err(Fault::Failed)?;
            Ok::<Vec<_>, Fault>(trashed.notes.iter().filter(|note| !note.is_among(&live)).collect())
        };
        for note in missing()? {
            self.door.write(
                store,
                &Order::Note {
                    id: id.clone(),
                    key: note.key.clone(),
                    value: Some(note.value.clone()),
                    restoring: true,
                },
            )?;
        }
        if !missing()?.is_empty() {
            return Err(Fault::Failed("its notes did not read back".into()));
        }
        failpoint::reach("mid-restore");
        let mut record = trashed.record.clone();
        if record["state"] != "completed" && (record["state"] != "paused" || record["enabled"] != false) {
            (record["state"], record["paused_at"], record["paused_reason"]) =
                (json!("paused"), json!(Time::now().iso(store.zone())), json!("restored from Trash"));
        }
        record["enabled"] = false.into();
        Ok(Order::Append { record })
    }

    /// The outcome, and whether the intent can be closed.
    fn read_back(
        &self,
        store: &Store,
        intent: &Intent,
        answer: std::result::Result<Receipt, Fault>,
    ) -> (RowOutcome, bool) {
        let claimed = answer.as_ref().ok().and_then(|receipt| receipt.id.clone());
        let unknown = |why: String| {
            (RowOutcome::new(Outcome::Unknown, format!("{why}; the next plan shows its recovery")), false)
        };
        let (landed, job_id) = match &intent.write {
            Write::Create { paused, .. } => {
                let mut made = match intent.write.candidates(store, &intent.known_ids) {
                    Ok(made) => made,
                    Err(why) => return unknown(why),
                };
                made.retain(|job| claimed.is_none() || job.id == claimed);
                match made[..] {
                    [] => match claimed.filter(|id| store.jobs().get(id).is_some()) {
                        Some(id) => {
                            let why = format!(
                                "it was created as {id}, but holds other values than were sent; adopt, edit or delete it"
                            );
                            return (
                                RowOutcome { job_id: Some(id), ..RowOutcome::new(Outcome::NotApplied, why) },
                                true,
                            );
                        }
                        None => (false, None),
                    },
                    [job] if !paused || is_switched(job, false) => (true, job.id.clone()),
                    [_] => return unknown("it was created but not paused".into()),
                    _ => return unknown("several new jobs fit it".into()),
                }
            }
            write => match write.has_landed(store, intent.began) {
                Ok(landed) => (landed, None),
                Err(why) => return unknown(why),
            },
        };
        let (outcome, reason) = match (landed, answer) {
            (true, Ok(receipt)) => (Outcome::Applied, receipt.note),
            (true, Err(fault)) => (Outcome::Applied, Some(format!("it reads back as written, although: {fault}"))),
            (false, Ok(_)) => {
                (Outcome::NotApplied, Some("the door reported success, but the store holds something else".into()))
            }
            (false, Err(Fault::Refused(why))) => (Outcome::Refused, Some(why)),
            (false, Err(Fault::Failed(why))) => (Outcome::NotApplied, Some(why)),
        };
        (RowOutcome { outcome, reason, job_id }, true)
    }
}
