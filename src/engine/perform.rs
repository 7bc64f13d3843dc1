//! One write: recheck, capture, intent, door, read-back. Only the read-back decides the outcome.

use crate::door::{Door, Expected, Fault, Order, Receipt};
use crate::engine::report::{Event, RowOutcome};
use crate::engine::{Engine, resend, restore};
use crate::failpoint;
use crate::home::stores::outputs;
use crate::home::{ProfileDir, Store};
use crate::ledger::Writer;
use crate::model::error::{Error, Result};
use crate::model::ids::{JobId, JobRef};
use crate::model::time::Time;
use crate::plan::Intent;
use crate::plan::change::{Change, Trashed};
use crate::plan::live::{
    is_switched, live_fields, live_job, live_notes, readable_jobs, refuse_hazardous_file,
    refuse_while_running,
};
use crate::plan::row::{Outcome, Row};
use crate::plan::write::{Observed, Write};
use crate::text::plural;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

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
        Self {
            result,
            intent: None,
            settled: true,
        }
    }
}

impl Performer<'_> {
    /// An error means that the ledger failed before anything was written.
    pub fn perform(&mut self, row: &Row, write: &Write) -> Result<Performed> {
        if let Write::Purge { .. } = write {
            return Ok(Performed::without_intent(RowOutcome::APPLIED));
        }
        self.working(row, "checking".into());
        let prepared = self
            .engine
            .home
            .profile(&row.profile)
            .map(Store::new)
            .and_then(|store| {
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
        let mut answer = self
            .order(&store, row, write, trashed.as_ref())
            .and_then(|order| self.door.write(&store, &order));
        let mut landing = store.dir.clone();
        if let (Write::Move { to, .. }, Some(trashed)) = (write, &trashed) {
            landing = self.engine.home.profile(to)?;
            answer = answer.and_then(|_| self.arrive(row, &store.dir, &landing, trashed));
        }
        failpoint::reach("written");
        if let Write::Resend { sends, .. } = write {
            self.working(row, "waiting for the gateway to send it".into());
            resend::wait_for_gateway(&store.dir, sends, self.stop);
        }
        let (result, settled) = self.read_back(&Store::new(landing), &intent, answer);
        Ok(Performed {
            result,
            intent: Some(intent),
            settled,
        })
    }

    /// The second half of a move. It begins only once the job is seen to be gone, so that it is never in two profiles.
    fn arrive(
        &mut self,
        row: &Row,
        from: &ProfileDir,
        to: &ProfileDir,
        trashed: &Trashed,
    ) -> Result<Receipt, Fault> {
        failpoint::reach("mid-move");
        let source = Store::new(from.clone());
        let target = Store::new(to.clone());
        if readable_jobs(&source)?.get(&trashed.job.id).is_some() {
            return Err(Fault::Failed(format!("it is still in {}", from.name)));
        }
        let progress = |doing| {
            (self.tell)(Event::Working {
                row: row.id.clone(),
                doing,
            })
        };
        let arrived = restore::unpack(&self.engine.ledger, self.door, &target, trashed, &progress)
            .and_then(|()| {
                self.door.write(
                    &target,
                    &Order::Append {
                        record: trashed.record.clone(),
                    },
                )
            });
        let receipt = arrived.map_err(|fault| {
            Fault::Failed(format!(
                "{fault}; the job is in Trash, and `steward restore` brings it back"
            ))
        })?;
        Ok(Receipt {
            note: left_behind(
                &source,
                &Write::Delete {
                    id: trashed.job.id.clone(),
                },
            ),
            ..receipt
        })
    }

    fn working(&self, row: &Row, doing: String) {
        (self.tell)(Event::Working {
            row: row.id.clone(),
            doing,
        });
    }

    /// Spares a capture and an intent where the conflict is plain already. The door compares again, under the lock.
    fn recheck(&self, store: &Store, row: &Row, write: &Write) -> Result<()> {
        let is_unchanged = match (write.observe(store)?, &row.before) {
            // Only a namesake that someone else has made since matters to a create.
            (Observed::Namesakes(now), Observed::Namesakes(before)) => now.iter().all(|id| {
                before.contains(id) || id.as_ref().is_some_and(|id| self.written.contains(id))
            }),
            (now, before) => now == *before,
        };
        if write.job().is_some() {
            refuse_hazardous_file(store)?;
        }
        if is_unchanged {
            Ok(())
        } else {
            Err(Error::failed(
                "conflict: it changed after the plan was checked",
            ))
        }
    }

    /// Captures what would be lost, and works out how the write would be taken back.
    fn prepare(
        &self,
        store: &Store,
        row: &Row,
        write: &Write,
    ) -> Result<(Intent, Option<Trashed>)> {
        let job = |id: &JobId| JobRef::new(&row.profile, id);
        let mut trashed = None;
        let inverse = match write {
            Write::Update {
                id, patch, enable, ..
            } => {
                let live = live_job(store, id)?;
                let enable = enable.filter(|on| *on != live.enabled).map(|on| !on);
                Some(Change::Edit {
                    job: job(id),
                    seen: patch.clone(),
                    patch: live_fields(live).under(patch),
                    enable,
                    bare_duration: None,
                })
            }
            Write::Trigger { id } => {
                (!live_job(store, id)?.enabled).then(|| Change::pause(job(id)))
            }
            Write::Delete { id } => Some(Change::Restore {
                job: job(id),
                capture: trashed
                    .insert(self.capture(store, row, id)?)
                    .capture
                    .clone(),
            }),
            Write::Move { id, to } => {
                trashed = Some(self.capture(store, row, id)?);
                Some(Change::Move {
                    job: JobRef::new(to, id),
                    to: row.profile.clone(),
                })
            }
            Write::Restore { id, .. } => Some(Change::Delete { job: job(id) }),
            Write::Revive { kept } => Some(Change::Delete {
                job: kept.job.clone(),
            }),
            Write::Note { id, key, value } => Some(Change::Note {
                job: job(id),
                key: key.clone(),
                seen: value.clone(),
                value: row.before.note(),
            }),
            Write::Config { unit, values } => {
                let capture = self.engine.ledger.capture_config(&store.dir)?;
                Some(Change::RevertConfig {
                    profile: row.profile.clone(),
                    unit: unit.clone(),
                    capture,
                    seen: values.sealed(),
                })
            }
            Write::EmergencyStop { engaged, .. } => Some(Change::EmergencyStop {
                profile: row.profile.clone(),
                engaged: !engaged,
                reason: store
                    .emergency_stop()
                    .0
                    .as_ref()
                    .and_then(|stop| stop.reason.clone()),
            }),
            Write::Create { .. } | Write::Resend { .. } | Write::Purge { .. } => None,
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
                store
                    .jobs()
                    .jobs
                    .iter()
                    .filter_map(|job| job.id.clone())
                    .collect()
            } else {
                Vec::new()
            },
            capture: trashed.as_ref().map(|trashed| trashed.capture.clone()),
        };
        Ok((intent, trashed))
    }

    fn capture(&self, store: &Store, row: &Row, id: &JobId) -> Result<Trashed> {
        let progress = |done: usize, total: usize| {
            self.working(row, format!("copying to Trash, {done} of {total} outputs"));
            !self.stop.load(Ordering::Relaxed)
        };
        let trashed = self
            .engine
            .ledger
            .capture_job(store, id, &progress)
            .map_err(|error| Error::failed("no copy, no delete").because(error))?;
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

    /// The order for a write. What it expects is what `store` held at the recheck, and so what was reviewed.
    fn order(
        &mut self,
        store: &Store,
        row: &Row,
        write: &Write,
        captured: Option<&Trashed>,
    ) -> Result<Order, Fault> {
        Ok(match write.clone() {
            Write::Create { fields, paused, .. } => Order::create(store, &fields, paused)?,
            Write::Update {
                id,
                patch,
                once,
                enable,
                reason,
            } => Order::update(store, &id, &patch, once, enable, reason)?,
            Write::Trigger { id } => Order::Trigger {
                expected: Expected::fields_and_switch_of(live_job(store, &id)?),
                id,
            },
            Write::Move { .. } | Write::Delete { .. } => {
                Order::delete(captured.ok_or_else(|| Fault::refused("no copy, no delete"))?)
            }
            Write::Note { id, key, value } => Order::Note {
                id,
                key,
                expected: row.before.note(),
                value,
                restoring: false,
            },
            Write::Config { values, .. } => Order::Config {
                expected_digest: store.settings().config_digest.clone(),
                values: values.0,
            },
            Write::EmergencyStop { engaged, reason } => Order::EmergencyStop { engaged, reason },
            Write::Revive { kept } => {
                restore::unpack(&self.engine.ledger, self.door, store, &kept, &|_| {})?;
                restore::append_paused(kept.record, store, "restored by Steward")
            }
            Write::Resend { id, sends, text } => Order::Resend { id, sends, text },
            Write::Restore { capture, .. } => {
                let trashed = self.trash.iter().find(|trashed| trashed.capture == capture);
                let trashed = trashed.ok_or_else(|| Fault::refused("it is no longer in Trash"))?;
                let progress = |doing| {
                    (self.tell)(Event::Working {
                        row: row.id.clone(),
                        doing,
                    })
                };
                restore::unpack(&self.engine.ledger, self.door, store, trashed, &progress)?;
                restore::append_paused(trashed.record.clone(), store, "restored from Trash")
            }
            Write::Purge { .. } => return Err(Fault::refused("erasing from Trash takes no door")),
        })
    }

    /// The outcome, and whether the intent can be closed.
    fn read_back(
        &self,
        store: &Store,
        intent: &Intent,
        answer: std::result::Result<Receipt, Fault>,
    ) -> (RowOutcome, bool) {
        // Whatever the store holds now, it was not this write that put it there.
        if let Err(conflict @ Fault::Conflict(_)) = answer {
            return (
                RowOutcome::new(Outcome::NotApplied, conflict.to_string()),
                true,
            );
        }
        if let Write::Resend { sends, .. } = &intent.write
            && let Some(failure) = resend::failure(store, sends)
        {
            return (failure, true);
        }
        let claimed = answer.as_ref().ok().and_then(|receipt| receipt.id.clone());
        let unknown = |why: &dyn std::fmt::Display| {
            (
                RowOutcome::new(
                    Outcome::Unknown,
                    format!("{why}; the next plan shows its recovery"),
                ),
                false,
            )
        };
        let (landed, job_id) = match &intent.write {
            Write::Create { paused, .. } => {
                let mut made = match intent.write.candidates(store, &intent.known_ids) {
                    Ok(made) => made,
                    Err(why) => return unknown(&why),
                };
                made.retain(|job| claimed.is_none() || job.id == claimed);
                match made[..] {
                    [] => match claimed.filter(|id| store.jobs().get(id).is_some()) {
                        Some(id) => {
                            let why = format!(
                                "it was created as {id}, but holds other values than were sent; \
                                 adopt, edit or delete it"
                            );
                            return (
                                RowOutcome {
                                    job_id: Some(id),
                                    ..RowOutcome::new(Outcome::NotApplied, why)
                                },
                                true,
                            );
                        }
                        None => (false, None),
                    },
                    [job] if !paused || is_switched(job, false) => (true, job.id.clone()),
                    [_] => return unknown(&"it was created but not paused"),
                    _ => return unknown(&"several new jobs fit it"),
                }
            }
            write => match write.has_landed(store, intent.began) {
                Ok(landed) => (landed, None),
                Err(why) => return unknown(&why),
            },
        };
        let (outcome, reason) = match (landed, answer) {
            (true, Ok(receipt)) => (
                Outcome::Applied,
                receipt.note.or_else(|| left_behind(store, &intent.write)),
            ),
            (true, Err(fault)) => (
                Outcome::Applied,
                Some(format!("it reads back as written, although: {fault}")),
            ),
            (false, Ok(_)) => (
                Outcome::NotApplied,
                Some("the door reported success, but the store holds something else".into()),
            ),
            (false, Err(Fault::Refused(why))) => (Outcome::Refused, Some(why)),
            (false, Err(Fault::Failed(why) | Fault::Conflict(why))) => {
                (Outcome::NotApplied, Some(why))
            }
        };
        (
            RowOutcome {
                outcome,
                reason,
                job_id,
            },
            true,
        )
    }
}

/// What a delete left in the home because Trash does not hold it.
fn left_behind(store: &Store, write: &Write) -> Option<String> {
    let Write::Delete { id } = write else {
        return None;
    };
    let outputs = outputs::all_files(&store.dir, id).ok()?.len();
    let notes = live_notes(store, id).ok()?.len();
    (outputs + notes > 0).then(|| {
        format!(
            "{} and {} of it stay in the home",
            plural(outputs, "output"),
            plural(notes, "note")
        )
    })
}
