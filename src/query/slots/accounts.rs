//! Gathers from a home the evidence that a profile's slots are judged by.

use std::cell::LazyCell;

use itertools::Itertools;
use jiff::tz::{Offset, TimeZone};

use super::eras::{self, ZoneChange};
use super::evidence::{
    Era, Evidence, Fit, LEAST_GRACE, LONGEST_GRACE, place_in_time, recorded_slot,
};
use super::firings::{firing, note_late_run};
use super::holds::{hold_at, past_pause_at};
use super::outcomes;
use crate::home::link::{self, LinkedFire};
use crate::home::moves::Moves;
use crate::home::{Reader, Store};
use crate::model::history::is_same_schedule;
use crate::model::{
    Firing, Job, JobId, JobRef, MINUTE, Outage, Slot, SlotCause, SlotOutcome, StoreKind, Time,
};
use crate::query::agenda::zone_of;
use crate::query::outages::outages;
use crate::query::scheduler::{self, Hold};
use crate::query::{changes, fires};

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

/// The time that a job spent in one profile, which ends where the next stay begins.
struct Stay<'a, 'b> {
    until: Time,
    /// `None` once that profile is gone.
    accounts: Option<&'b Accounts<'a>>,
    /// Before this, its fires may have been pruned.
    complete_since: Time,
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
        let store_of =
            |fire: &LinkedFire| self.reader.store(&fire.job.profile).unwrap_or(self.store);
        begun
            .map(|fire| firing(store_of(fire), fire, self.present))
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
        let reference = JobRef::new(&job.profile, id);
        let former = self.former_profiles(&reference);
        let mut stays = self.stays(&former, &firings);
        if let Some(ended) = self.run_known_only_by(job, &firings) {
            firings.push(Firing {
                claimed: ended,
                ended: Some(ended),
                ..Firing::default()
            });
            for stay in &mut stays {
                stay.complete_since = stay.complete_since.max(ended);
            }
        }
        note_late_run(job, &mut firings);
        let stay_at = |at: Time| &stays[stays.partition_point(|stay| stay.until < at)];
        // A job's history takes long to read, so it is asked only about what the present schedule does not explain.
        let shifts = LazyCell::new(|| {
            self.store.shifts_of(id, || {
                changes::shifts(self.reader, &reference, self.present)
            })
        });
        let zone = if former.is_empty() {
            zone_of(self.reader, job)
        } else {
            self.zone_of_runs()
        };
        let present = Era::unchanged(job, zone);
        let evidence = Evidence {
            job,
            era: &present,
            from,
            now: self.now,
            firings: &firings,
            is_complete_at: &|at| at >= stay_at(at).complete_since,
            outage_at: &|at| stay_at(at).accounts?.outage_at(at),
            holds: &|at| {
                let accounts = stay_at(at).accounts.unwrap_or(self);
                hold_at(accounts.store, accounts.hold.as_ref(), job, at, &firings)
                    .or_else(|| past_pause_at(at, &shifts, &firings))
            },
            catches_up: self.store.settings().catches_up(),
        };

        let dues = outcomes::dues(&evidence);
        let may_have_changed = !former.is_empty()
            || dues
                .iter()
                .any(|due| due.taken_by.is_none() || due.fit == Fit::Stray)
            || self.shows_other_schedule(job, id, from)
            || self.reader.was_rescheduled(self.store, id);
        let mut eras = Vec::new();
        if may_have_changed {
            eras = eras::of(
                &present,
                &shifts,
                &zone_changes(&stays, &present.zone),
                &firings,
            );
        }
        if eras.len() < 2 {
            return outcomes::judge(&evidence, &dues, visit);
        }
        for era in eras
            .iter()
            .filter(|era| era.ends > from && era.begins < self.now)
        {
            let last = firings
                .iter()
                .rposition(|firing| place_in_time(firing) <= era.ends);
            let evidence = Evidence {
                era,
                firings: &firings[..last.map_or(0, |last| last + 1)],
                ..evidence
            };
            outcomes::judge(&evidence, &outcomes::dues(&evidence), visit);
        }
    }

    /// Whether the job's last output by a time, or else its oldest, names another schedule than it has now.
    fn shows_other_schedule(&self, job: &Job, id: &JobId, at: Time) -> bool {
        let zone = self.store.zone();
        let written = self.store.outputs_of(id);
        let earlier = written.partition_point(|output| output.wall.read_in(zone) <= at);
        let output = written.get(earlier.saturating_sub(1));
        let shown = output.and_then(|output| self.store.schedule_in(id, output));
        shown.is_some_and(|shown| !is_same_schedule(&shown, &job.schedule.canonical(zone)))
    }

    /// The end of the job's last run, if nothing but its own record tells of that run.
    fn run_known_only_by(&self, job: &Job, firings: &[Firing]) -> Option<Time> {
        let last_known = firings
            .last()
            .map(|last| last.ended.unwrap_or(Time::MAX).plus(5 * MINUTE));
        job.last_run
            .filter(|ended| Some(*ended) > last_known && *ended <= self.now)
    }

    /// When the job left each profile that it has been moved from, oldest first.
    fn former_profiles(&self, job: &JobRef) -> Vec<(Time, Option<Self>)> {
        let accounts = |store| Self::of(self.reader, store, self.present);
        Moves::of(self.reader)
            .steps(job)
            .map(|step| (step.at, self.reader.store(&step.from.profile).map(accounts)))
            .collect()
    }

    /// Oldest first. The last is in this profile, and has no end.
    fn stays<'b>(
        &'b self,
        former: &'b [(Time, Option<Self>)],
        firings: &[Firing],
    ) -> Vec<Stay<'a, 'b>> {
        let former = former
            .iter()
            .map(|(until, accounts)| (*until, accounts.as_ref()));
        let mut rest = firings;
        let mut stays = Vec::new();
        for (until, accounts) in former.chain([(Time::MAX, Some(self))]) {
            let (own, later) =
                rest.split_at(rest.partition_point(|firing| firing.claimed <= until));
            rest = later;
            stays.push(Stay {
                until,
                accounts,
                complete_since: accounts.map_or(Time::MAX, |accounts| accounts.complete_since(own)),
            });
        }
        stays
    }

    /// The profile's zone, for a job whose stored next run may still be in another's. With none configured it is the
    /// host's, and on a copy from another host the offset of the profile's last run is the better guide.
    fn zone_of_runs(&self) -> TimeZone {
        let zone = self.store.zone();
        let lasts = self
            .store
            .executions()
            .by_job
            .values()
            .filter_map(|runs| runs.last());
        if self.store.settings().own_zone.is_none()
            && let Some(run) = lasts.max_by_key(|run| run.claimed)
            && run.claimed.offset_in(zone) != run.claimed_offset
            && let Ok(offset) = Offset::from_seconds(run.claimed_offset)
        {
            return TimeZone::fixed(offset);
        }
        zone.clone()
    }

    fn outage_at(&self, at: Time) -> Option<Outage> {
        self.outages
            .iter()
            .copied()
            .find(|outage| outage.covers(at))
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

    /// With no schedule left, only what Hermes recorded counts.
    fn of_removed_job(&self, id: &JobId, firings: Vec<Firing>) -> Vec<Slot> {
        let outage_at = |at| self.outage_at(at).map(SlotCause::SchedulerDown);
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
        let traced = link::traced_names(self.reader, store).clone();
        let nameless = fires::jobs_in(self.reader, store)
            .into_iter()
            .map(|id| (id.clone(), id.to_string()));
        let moves = Moves::of(self.reader);
        let all = live
            .chain(removed)
            .chain(recorded)
            .chain(traced)
            .chain(nameless);
        let is_here =
            |(id, _): &(JobId, String)| !moves.has_left(&JobRef::new(&store.dir.name, id));
        all.unique_by(|(id, _)| id.clone())
            .filter(is_here)
            .collect()
    }
}

/// The moves that took the job to another zone, oldest first.
fn zone_changes(stays: &[Stay<'_, '_>], present: &TimeZone) -> Vec<ZoneChange> {
    let mut changes = Vec::new();
    let mut after = present.clone();
    for stay in stays.iter().rev().skip(1) {
        if let Some(before) = stay
            .accounts
            .map(Accounts::zone_of_runs)
            .filter(|zone| *zone != after)
        {
            after = before.clone();
            changes.push(ZoneChange {
                at: stay.until,
                before,
            });
        }
    }
    changes.reverse();
    changes
}
