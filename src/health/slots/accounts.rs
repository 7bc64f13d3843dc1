//! Gathers from a home the evidence that a profile's slots are judged by.

use crate::health::agenda::zone_of;
use crate::health::outages::outages;
use crate::health::scheduler::{self, Hold};
use crate::health::slots::evidence::{Evidence, LEAST_GRACE, recorded_slot};
use crate::health::slots::outcomes;
use crate::home::link::stubs::FireStub;
use crate::home::stores::outputs;
use crate::home::{Reader, Store, StoreKind, link};
use crate::model::fire::{Run, Status};
use crate::model::ids::JobId;
use crate::model::job::Job;
use crate::model::schedule::Schedule;
use crate::model::slot::{Firing, Outage, Shift, Slot, SlotCause, SlotOutcome};
use crate::model::time::{MINUTE, Stamp, Time};
use crate::syntax::loose;
use std::cell::{LazyCell, RefCell};
use std::collections::HashMap;

/// Hermes keeps this many finished runs for a profile.
const RUNS_KEPT: usize = 1_000;

pub struct Accounts<'a> {
    reader: &'a Reader,
    store: &'a Store,
    now: Time,
    /// The true time, where the slots end earlier.
    present: Time,
    pub outages: Vec<Outage>,
    hold: Option<Hold>,
    oldest_run: Option<Time>,
    is_pruned: bool,
    asks_history: bool,
}

fn firing_of_run(run: &Run) -> Firing {
    Firing {
        id: (!run.details().rebuilt).then(|| run.id.clone()),
        key: Some((*run.id).into()),
        claimed: run.claimed,
        ended: match run.status {
            Status::Claimed | Status::Running => None,
            // An abandoned fire's end is only when Hermes noticed.
            Status::Unknown => Some(run.claimed),
            Status::Completed | Status::Failed | Status::Unfamiliar => {
                run.finished.or(Some(run.claimed))
            }
        },
        recorded_due: run.due,
    }
}

/// Quick, because no session or output is looked for.
pub fn firings_of_runs(runs: &[Run]) -> Vec<Firing> {
    runs.iter().map(firing_of_run).collect()
}

/// `stubs` are one job's, newest first.
pub fn linked_firings(stubs: &[FireStub]) -> Vec<Firing> {
    let firing = |stub: &FireStub| match stub.run() {
        Some(run) => firing_of_run(run),
        None => Firing {
            key: Some(stub.key().into()),
            claimed: stub.at(),
            ended: Some(stub.output().map_or(stub.at(), |(_, written)| written)),
            ..Firing::default()
        },
    };
    stubs.iter().rev().map(firing).collect()
}

impl<'a> Accounts<'a> {
    pub fn of(reader: &'a Reader, store: &'a Store, now: Time) -> Self {
        let by_job = || store.executions().by_job.values();
        let first_closed =
            by_job().filter_map(|runs| runs.iter().find(|run| !run.status.is_open()));
        Self {
            reader,
            store,
            now,
            present: now,
            asks_history: true,
            outages: outages(reader, store, now),
            hold: scheduler::hold(reader, store, now),
            oldest_run: first_closed.map(|run| run.claimed).min(),
            is_pruned: by_job().map(|runs| runs.len()).sum::<usize>() >= RUNS_KEPT,
        }
    }

    /// Without past pauses and edits, which are slow to find. They can only excuse a slot.
    pub fn without_history(&self) -> Self {
        Self {
            asks_history: false,
            ..self.until(self.now)
        }
    }

    /// The same evidence, with the slots ending at an earlier time.
    pub fn until(&self, end: Time) -> Self {
        Self {
            now: end.min(self.now),
            outages: self.outages.clone(),
            hold: self.hold.clone(),
            ..*self
        }
    }

    /// A job's slots after `from`, oldest first, whether it is live or has only left fires or a notice.
    pub fn slots(&self, id: &JobId, mut firings: Vec<Firing>, from: Time) -> Vec<Slot> {
        firings.retain(|firing| firing.claimed <= self.now);
        match self.store.jobs().get(id) {
            Some(job) => self.of_live_job(job, id, firings, from),
            None => {
                let mut slots = self.of_removed_job(id, firings);
                slots.retain(|slot| slot.due > from);
                slots
            }
        }
    }

    fn of_live_job(
        &self,
        job: &Job,
        id: &JobId,
        mut firings: Vec<Firing>,
        from: Time,
    ) -> Vec<Slot> {
        let mut complete_since = self.complete_since(&firings);
        let last_known = firings
            .last()
            .map(|last| last.ended.unwrap_or(Time::MAX).plus(5 * MINUTE));
        if let Some(ended) = job
            .last_run
            .filter(|ended| Some(*ended) > last_known && *ended <= self.now)
        {
            firings.push(Firing {
                claimed: ended,
                ended: Some(ended),
                ..Firing::default()
            });
            complete_since = complete_since.max(ended);
        }
        let last_fire = firings.last().map(|last| last.claimed).unwrap_or_default();
        let reference = crate::model::ids::JobRef::new(&job.profile, id);
        let shifts = LazyCell::new(|| {
            if !self.asks_history {
                return Vec::new();
            }
            self.store.shifts_of(id, || {
                crate::health::changes::shifts(self.reader, &reference, self.present)
            })
        });
        let schedules = PastSchedules::new(self.store, job, id);
        outcomes::account(&Evidence {
            job,
            zone: zone_of(self.reader, job),
            from,
            now: self.now,
            firings,
            complete_since,
            outages: &self.outages,
            holds: &|at| {
                self.hold_at(job, at, last_fire)
                    .or_else(|| self.past_pause_at(job, at, &shifts))
            },
            had_other_schedule: &|at| {
                shifts
                    .iter()
                    .any(|(when, shift)| *shift == Shift::Rescheduled && *when > at)
                    || schedules.differed_at(at)
            },
            catches_up: loose::switch(self.store.settings().get("cron.catch_up_missed"))
                != Some(false),
        })
    }

    fn complete_since(&self, firings: &[Firing]) -> Time {
        if self.store.problem_with(StoreKind::Executions).is_some() {
            return Time::MAX;
        }
        // Fires that are older than every row were rebuilt from sessions and outputs, which not every run leaves.
        let has_older =
            |oldest: &Time| firings.first().is_some_and(|first| first.claimed < *oldest);
        let in_home = self
            .oldest_run
            .filter(|oldest| self.is_pruned || has_older(oldest))
            .unwrap_or_default();
        // The archive has every fire from its first on, unless Hermes pruned some while nothing was recording.
        let first_kept = firings
            .iter()
            .find(|firing| firing.id.is_some())
            .map(|firing| firing.claimed);
        first_kept
            .filter(|first| *first < in_home && self.was_recorded(*first, in_home))
            .unwrap_or(in_home)
    }

    fn was_recorded(&self, from: Time, until: Time) -> bool {
        let gaps = self
            .reader
            .recall(|memory| memory.gaps(&self.store.dir.name));
        !gaps
            .iter()
            .any(|(start, end)| *start < until && *end > from)
    }

    /// A hold that does not say when it began is taken to have begun after the job's last fire.
    fn hold_at(&self, job: &Job, at: Time, last_fire: Time) -> Option<SlotCause> {
        let began_by = |began: Option<Time>| at > began.unwrap_or(last_fire);
        if (!job.enabled || job.paused_at.is_some()) && began_by(job.paused_at) {
            return Some(SlotCause::Paused);
        }
        match &self.hold {
            Some(Hold::EmergencyStop(_, stop)) if began_by(stop.engaged_at) => {
                return Some(SlotCause::EmergencyStop);
            }
            Some(Hold::Parked | Hold::Unserved) if began_by(self.store.vitals().last_tick) => {
                return Some(SlotCause::NotServed);
            }
            _ => {}
        }
        let present = job
            .setbacks
            .as_ref()
            .and_then(|setbacks| setbacks.quota_hold_until)
            .filter(|_| began_by(None));
        let until = present.or_else(|| quota_returns_at(self.run_before(job, at)?))?;
        (at < until).then_some(SlotCause::QuotaHold(until))
    }

    /// A pause whose end left no trace was over by the next run.
    fn past_pause_at(&self, job: &Job, at: Time, shifts: &[(Time, Shift)]) -> Option<SlotCause> {
        let (when, shift) = shifts
            .iter()
            .rfind(|(when, shift)| *when <= at && *shift != Shift::Rescheduled)?;
        let has_run_since = self
            .run_before(job, at)
            .is_some_and(|run| run.claimed > *when);
        (*shift == Shift::Paused && !has_run_since).then_some(SlotCause::Paused)
    }

    fn run_before(&self, job: &Job, at: Time) -> Option<&Run> {
        let runs = self.store.executions().of_job(job);
        runs[..runs.partition_point(|run| run.claimed < at)].last()
    }

    /// With no schedule left, only what Hermes recorded counts.
    fn of_removed_job(&self, id: &JobId, firings: Vec<Firing>) -> Vec<Slot> {
        let outage_at = |at| {
            self.outages
                .iter()
                .copied()
                .find(|outage| outage.covers(at))
                .map(SlotCause::SchedulerDown)
        };
        let mut slots = Vec::new();
        for firing in firings {
            let Some(due) = recorded_slot(&firing) else {
                continue;
            };
            // Its grace is not known any more, so it is late only beyond the longest, or after an outage.
            let grace = if outage_at(due).is_some() {
                LEAST_GRACE
            } else {
                2 * crate::model::time::HOUR
            };
            let outcome = if firing.claimed.since(due) > grace {
                SlotOutcome::Late
            } else {
                SlotOutcome::Ran
            };
            slots.push(Slot {
                due,
                outcome,
                fire: Some(firing),
                cause: outage_at(due),
            });
        }
        for removed in link::last_outputs(self.store)
            .removed_one_shots
            .iter()
            .filter(|removed| removed.id == *id)
        {
            let cause = outage_at(removed.due).or(Some(SlotCause::RemovedUnrun));
            slots.push(Slot {
                due: removed.due,
                outcome: SlotOutcome::Missed,
                fire: None,
                cause,
            });
        }
        slots
    }

    /// The live jobs, and those that are gone but have left runs or a notice, each with its name.
    pub fn jobs(&self) -> Vec<(JobId, String)> {
        let live = self
            .store
            .jobs()
            .jobs
            .iter()
            .filter_map(|job| Some((job.id.clone()?, job.name.clone())));
        let removed = link::last_outputs(self.store)
            .removed_one_shots
            .iter()
            .map(|it| (it.id.clone(), it.name.clone()));
        let mut gone: Vec<_> = self
            .store
            .executions()
            .by_job
            .keys()
            .map(|id| (id.clone(), id.to_string()))
            .collect();
        let recorded = self.reader.recorded_names(self.store).clone();
        gone.sort();
        let mut seen = std::collections::HashSet::new();
        live.chain(removed)
            .chain(recorded)
            .chain(gone)
            .filter(|(id, _)| seen.insert(id.clone()))
            .collect()
    }
}

/// A hold that has ended is known only from the error that began it, which says how long to wait.
fn quota_returns_at(run: &Run) -> Option<Time> {
    let error = run
        .details()
        .error
        .as_ref()
        .filter(|error| error.contains("quota"))?;
    let seconds = error.split_once("retry after ")?.1.split_once('s')?.0;
    Some(run.finished?.plus(seconds.parse().ok()?))
}

/// An agent's output names the schedule that the job had for that fire.
struct PastSchedules<'a> {
    store: &'a Store,
    job: &'a Job,
    id: &'a JobId,
    outputs: std::cell::OnceCell<Vec<outputs::Written>>,
    /// By the output's position, because all the slots of a gap ask about the same one.
    differed: RefCell<HashMap<usize, bool>>,
}

impl<'a> PastSchedules<'a> {
    fn new(store: &'a Store, job: &'a Job, id: &'a JobId) -> Self {
        Self {
            store,
            job,
            id,
            outputs: Default::default(),
            differed: Default::default(),
        }
    }

    fn differed_at(&self, at: Time) -> bool {
        let dir = &self.store.dir;
        let zone = self.store.zone();
        let written = self.outputs.get_or_init(|| {
            outputs::list(dir, self.id)
                .into_present()
                .unwrap_or_default()
        });
        let earlier = written.partition_point(|output| {
            Stamp {
                wall: output.wall,
                offset: None,
            }
            .at(zone)
                <= at
        });
        let Some(position) = earlier.checked_sub(1) else {
            return false;
        };
        *self
            .differed
            .borrow_mut()
            .entry(position)
            .or_insert_with(|| {
                let header =
                    outputs::header(dir, self.id, &written[position].name).unwrap_or_default();
                let then =
                    outputs::schedule(&header).and_then(|text| Schedule::from_canonical(text).ok());
                then.is_some_and(|then| then.to_string() != self.job.schedule.to_string())
            })
    }
}
