//! Gathers from a home the evidence that a profile's slots are judged by.

use std::cell::{LazyCell, RefCell};
use std::collections::HashMap;

use itertools::Itertools;

use super::evidence::{Evidence, LEAST_GRACE, LONGEST_GRACE, recorded_slot};
use super::outcomes;
use crate::home::link::{self, LinkedFire};
use crate::home::moves::Moves;
use crate::home::stores::outputs;
use crate::home::{Reader, Store};
use crate::model::{
    Firing, HOUR, Job, JobId, JobRef, MINUTE, Outage, Run, Schedule, Shift, Slot, SlotCause,
    SlotOutcome, StoreKind, Time,
};
use crate::query::agenda::zone_of;
use crate::query::outages::outages;
use crate::query::scheduler::{self, Hold};
use crate::query::{changes, fires};
use crate::syntax::loose;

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
}

fn firing(store: &Store, fire: &LinkedFire, now: Time) -> Firing {
    let key = Some(fire.key().into());
    let Some(run) = &fire.run else {
        let ended = fire
            .output
            .as_ref()
            .map_or(fire.at, |(_, written)| *written);
        return Firing {
            key,
            claimed: fire.at,
            ended: Some(ended),
            ..Firing::default()
        };
    };
    Firing {
        id: (!run.rebuilt).then(|| run.id.clone()),
        key,
        claimed: run.claimed,
        ended: (!run.status.is_open()).then(|| run.ended().unwrap_or(run.claimed)),
        recorded_due: run.due,
        waited: link::wait_for_worker(store, run, now),
    }
}

/// Hermes notes on a job when a late run was due, which that run's row may not say.
fn note_late_run(job: &Job, firings: &mut [Firing]) {
    let Some((due, began)) = job.setbacks.as_ref().and_then(|setbacks| setbacks.late_run) else {
        return;
    };
    let is_that_run = |firing: &&mut Firing| match firing.key {
        Some(_) => firing.claimed.since(began).abs() <= MINUTE,
        None => (0..HOUR).contains(&firing.claimed.since(began)),
    };
    if let Some(firing) = firings.iter_mut().find(is_that_run) {
        firing.recorded_due.get_or_insert(due);
        if firing.key.is_none() {
            firing.claimed = began;
        }
    }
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

            outages: outages(reader, store, now),
            hold: scheduler::hold(reader, store, now),
            oldest_run: first_closed.map(|run| run.claimed).min(),
            is_pruned: by_job().map(|runs| runs.len()).sum::<usize>() >= RUNS_KEPT,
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

    /// Visits a job's slots after `from`, oldest first, whether it is live or has only left fires or a notice.
    pub fn each_slot(&self, id: &JobId, from: Time, visit: &mut dyn FnMut(Slot)) {
        self.account(id, self.firings(id, from), from, visit);
    }

    /// The same without the slots before its oldest fire of which nothing is known. None of those is a miss.
    pub fn each_known_slot(&self, id: &JobId, from: Time, visit: &mut dyn FnMut(Slot)) {
        let firings = self.firings(id, from);
        let has_lost_runs = self
            .store
            .jobs()
            .get(id)
            .is_some_and(|job| job.completed > firings.len() as u64);
        let from = match firings.first() {
            Some(first) if has_lost_runs => from.max(
                recorded_slot(first)
                    .unwrap_or(first.claimed)
                    .plus(-LONGEST_GRACE),
            ),
            _ => from,
        };
        let mut has_begun = false;
        self.account(id, firings, from, &mut |slot| {
            has_begun |= slot.cause != Some(SlotCause::EvidenceGone);
            if has_begun {
                visit(slot);
            }
        });
    }

    pub fn known_slots(&self, id: &JobId, from: Time) -> Vec<Slot> {
        let mut slots = Vec::new();
        self.each_known_slot(id, from, &mut |slot| slots.push(slot));
        slots
    }

    /// The times after `from` at which the job was due and did not run, oldest first.
    pub fn missed(&self, id: &JobId, from: Time) -> Vec<Time> {
        let mut missed = Vec::new();
        self.each_known_slot(id, from, &mut |slot| {
            if slot.outcome == SlotOutcome::Missed {
                missed.push(slot.due);
            }
        });
        missed
    }

    /// Oldest first. A slot is judged by the fires before it too, so a few of those are included. That makes its
    /// outcome the same however far back the caller looks.
    fn firings(&self, id: &JobId, from: Time) -> Vec<Firing> {
        const EARLIER_FIRES: usize = 5;
        let job = JobRef::new(&self.store.dir.name, id);
        let fires = fires::with_earlier(self.reader, &job, from, EARLIER_FIRES);
        let begun = fires.iter().rev().filter(|fire| fire.at <= self.now);
        begun
            .map(|fire| firing(self.store, fire, self.present))
            .collect()
    }

    fn account(&self, id: &JobId, firings: Vec<Firing>, from: Time, visit: &mut dyn FnMut(Slot)) {
        let mut visit_wanted = |slot: Slot| {
            if slot.due > from {
                visit(slot);
            }
        };
        match self.store.jobs().get(id) {
            Some(job) => {
                let start = firings
                    .first()
                    .map_or(from, |first| from.min(first.claimed.plus(1)));
                self.of_live_job(job, id, firings, start, &mut visit_wanted);
            }
            None => self
                .of_removed_job(id, firings)
                .into_iter()
                .for_each(visit_wanted),
        }
    }

    fn of_live_job(
        &self,
        job: &Job,
        id: &JobId,
        mut firings: Vec<Firing>,
        from: Time,
        visit: &mut dyn FnMut(Slot),
    ) {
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
        note_late_run(job, &mut firings);
        let last_fire = firings.last().map(|last| last.claimed).unwrap_or_default();
        let reference = JobRef::new(&job.profile, id);
        let shifts = LazyCell::new(|| {
            self.store.shifts_of(id, || {
                changes::shifts(self.reader, &reference, self.present)
            })
        });
        let schedules = PastSchedules::new(self.store, job, id);
        let evidence = Evidence {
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
        };
        outcomes::account(&evidence, visit);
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
        let first_kept = firings
            .iter()
            .find(|firing| firing.id.is_some())
            .map(|firing| firing.claimed);
        let Some(first_kept) = first_kept.filter(|first| *first < in_home) else {
            return in_home;
        };
        // The archive has every fire since Hermes last pruned some while nothing was recording.
        let gaps = self
            .reader
            .recall(|memory| memory.gaps(&self.store.dir.name));
        let gap_ends = gaps
            .into_iter()
            .filter(|(start, _)| *start < in_home)
            .map(|(_, end)| end);
        gap_ends.fold(first_kept, Time::max).min(in_home)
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
        let noted = job
            .setbacks
            .as_ref()
            .and_then(|setbacks| setbacks.quota_hold_until);
        let present = if began_by(None) { noted } else { None };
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
            let outage = self.outages.iter().find(|outage| outage.covers(at))?;
            Some(SlotCause::SchedulerDown(*outage))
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
                LONGEST_GRACE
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
        let store = self.store;
        let live = store
            .jobs()
            .jobs
            .iter()
            .filter_map(|job| Some((job.id.clone()?, job.name.clone())));
        let removed = link::last_outputs(store)
            .removed_one_shots
            .iter()
            .map(|it| (it.id.clone(), it.name.clone()));
        let recorded = self.reader.recorded_names(store).clone();
        let nameless = fires::jobs_in(self.reader, store)
            .into_iter()
            .map(|id| (id.clone(), id.to_string()));
        let moves = Moves::of(self.reader);
        let all = live.chain(removed).chain(recorded).chain(nameless);
        let is_here =
            |(id, _): &(JobId, String)| !moves.has_left(&JobRef::new(&store.dir.name, id));
        all.unique_by(|(id, _)| id.clone())
            .filter(is_here)
            .collect()
    }
}

/// A hold that has ended is known only from the error that began it, which says how long to wait.
fn quota_returns_at(run: &Run) -> Option<Time> {
    let error = run.error.as_ref().filter(|error| error.contains("quota"))?;
    let seconds = error.split_once("retry after ")?.1.split_once('s')?.0;
    Some(run.finished?.plus(seconds.parse().ok()?))
}

/// An agent's output names the schedule that the job had for that fire.
struct PastSchedules<'a> {
    store: &'a Store,
    job: &'a Job,
    id: &'a JobId,

    /// By the output's position, because all the slots of a gap ask about the same one.
    differed: RefCell<HashMap<usize, bool>>,
}

impl<'a> PastSchedules<'a> {
    fn new(store: &'a Store, job: &'a Job, id: &'a JobId) -> Self {
        Self {
            store,
            job,
            id,

            differed: Default::default(),
        }
    }

    fn differed_at(&self, at: Time) -> bool {
        let dir = &self.store.dir;
        let zone = self.store.zone();
        let written = self.store.outputs_of(self.id);
        let earlier = written.partition_point(|output| output.wall.read_in(zone) <= at);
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
