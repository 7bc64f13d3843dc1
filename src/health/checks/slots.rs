//! Checks of when a job ran: runs that were missed, late or slow. Each clears at the job's next good run.

use std::sync::Arc;

use super::examined::Seen;
use crate::health::checks::examined::{Examined, Observation, seen};
use crate::health::finding::{Code, Finding};
use crate::home::{Store, link};
use crate::model::{JobId, Time};

use crate::model::fire::{Run, Status};
use crate::model::slot::{Slot, SlotCause, SlotOutcome};
use crate::model::time::{Clock, DAY, HOUR, MINUTE, span};
use crate::query::scheduler;
use crate::query::slots::Accounts;
use crate::text::plural;
use itertools::Itertools;

/// The job's slots since its last few runs.
pub fn recent_slots(it: &Examined<'_>, accounts: &Accounts<'_>) -> Vec<Slot> {
    const RUNS: usize = 5;
    let Some(id) = &it.job.id else {
        return Vec::new();
    };
    let runs = &it.runs()[it.runs().len().saturating_sub(RUNS)..];
    let late_run = it.job.late_run();
    let starts = runs
        .iter()
        .map(|run| run.due.unwrap_or(run.claimed).min(run.claimed));
    let first = starts
        .chain(late_run.map(|(due, _)| due))
        .min()
        .or(it.job.last_run);
    let from = if it.job.schedule.is_once() {
        Default::default()
    } else {
        first.unwrap_or(it.clock.now).plus(-1)
    };
    // What an overdue job has missed since is another finding's matter, and could be months of slots.
    if let Some(before_due) = it
        .job
        .next_run
        .filter(|due| *due <= it.clock.now)
        .map(|due| due.plus(-1))
    {
        let end = runs
            .last()
            .map_or(before_due, |last| before_due.max(last.claimed));
        return accounts.until(end).known_slots(id, from);
    }
    accounts.known_slots(id, from)
}

fn because(slot: &Slot, clock: &Clock) -> String {
    slot.cause
        .as_ref()
        .map(|cause| format!(": {}", cause.words(clock)))
        .unwrap_or_default()
}

/// Ties what was seen to its slot. The slots of all jobs that fell in one outage share that cause.
fn of_slot(it: &Examined<'_>, slot: &Slot, seen: Seen) -> Seen {
    let gateway = &scheduler::gateway_of(it.reader, it.store).dir.name;
    let cause = match &slot.cause {
        Some(SlotCause::SchedulerDown(outage)) => Some(format!(
            "the gateway of {gateway} was down at {}",
            outage.from.floor(HOUR).micros()
        )),
        _ => None,
    };
    Seen {
        since: Some(slot.due),
        cause,
        ..seen
    }
}

pub fn missed(it: &Examined<'_>, slots: &[Slot]) -> Observation {
    let job = it.job;
    let clock = it.clock;
    if let Some(error) = job
        .setbacks
        .as_ref()
        .and_then(|setbacks| setbacks.fire_error.as_ref())
    {
        return seen(
            format!(
                "missed a run, because the outside scheduler's call did not reach the gateway: {}",
                it.quote(error)
            ),
            "Check that the gateway can be reached, then trigger the job.",
        );
    }
    // While the stored next run has not moved on, the job is overdue, and that finding says so.
    if job.next_run.is_some_and(|due| due <= clock.now) {
        return None;
    }
    let last_good_row = it
        .runs()
        .iter()
        .rfind(|run| run.status == Status::Completed)
        .map(|run| run.claimed);
    let last_good = if job.last_run_failed() {
        last_good_row
    } else {
        last_good_row.or(job.last_run)
    };
    let is_open_miss =
        |slot: &&Slot| slot.outcome == SlotOutcome::Missed && Some(slot.due) > last_good;
    let misses: Vec<&Slot> = slots.iter().filter(is_open_miss).collect();
    let last = misses.last()?;
    let due = clock.short(last.due);
    let why = because(last, clock);
    if job.schedule.is_once() {
        return seen(
            format!("was due at {due}, never ran, and never will{why}"),
            "Give it a new time, or delete it.",
        );
    }
    let what = match misses.len() {
        1 => format!("did not run at {due}"),
        count => format!("missed {}, the last at {due}", plural(count, "run")),
    };
    let next = job
        .next_run
        .map(|at| format!("; it next runs at {}", clock.short(at)))
        .unwrap_or_default();
    let doubt = if last.cause.is_none() {
        " Hermes keeps no trace of a pause, so it may only have been paused then."
    } else {
        ""
    };
    seen(
        format!("{what}{why}{next}"),
        format!("Trigger it if the run cannot wait.{doubt}"),
    )
    .map(|seen| of_slot(it, last, seen))
}

pub fn late(it: &Examined<'_>, slots: &[Slot]) -> Observation {
    let slot = slots
        .iter()
        .rfind(|slot| slot.fire.is_some())
        .filter(|slot| slot.outcome == SlotOutcome::Late)?;
    let due = slot.due;
    let began = slot.fire.as_ref()?.claimed;
    if it
        .runs()
        .last()
        .is_some_and(|run| run.status == Status::Completed && run.claimed > began.plus(MINUTE))
    {
        return None;
    }
    if let Some(SlotCause::NoFreeWorker(waited)) = slot.cause {
        let run = it.runs().iter().rfind(|run| run.claimed == began)?;
        return kept_waiting(it, run, due, waited).map(|seen| of_slot(it, slot, seen));
    }
    let why = because(slot, it.clock);
    seen(
        format!(
            "was due at {} and ran {} late{why}",
            it.clock.short(due),
            span(began.since(due))
        ),
        "This clears at its next good run.",
    )
    .map(|seen| of_slot(it, slot, seen))
}

fn kept_waiting(it: &Examined<'_>, run: &Run, due: Time, waited: i64) -> Observation {
    let name = |id: &JobId| {
        it.store
            .jobs()
            .get(id)
            .map_or(id.to_string(), |job| job.name.clone())
    };
    let ahead = link::jobs_ahead_of(it.store, run)
        .into_iter()
        .map(name)
        .join(", ");
    let behind = if ahead.is_empty() {
        String::new()
    } else {
        format!(", behind {ahead}")
    };
    let what = if run.started.is_some() {
        "waited"
    } else {
        "is not running yet: it has waited"
    };
    seen(
        format!(
            "was due at {} and {what} {} for a free worker{behind}",
            it.clock.short(due),
            span(waited)
        ),
        "Move one of them to another time, or raise cron.max_parallel_jobs.",
    )
}

/// The job's last slot was run more than once. This lasts until its next slot, and at most a week.
pub fn fired_twice(it: &Examined<'_>) -> Option<Finding> {
    let slot_of = |run: &Arc<Run>| {
        let has_run = matches!(run.status, Status::Completed | Status::Running);
        run.due
            .filter(|due| has_run && *due <= run.claimed.plus(MINUTE))
    };
    let due = it.runs().iter().rev().find_map(slot_of)?;
    let runs: Vec<_> = it
        .runs()
        .iter()
        .filter(|run| slot_of(run) == Some(due))
        .collect();
    if runs.len() < 2 || it.clock.now.since(due) > 7 * DAY {
        return None;
    }
    let pids: Vec<i64> = runs.iter().filter_map(|run| run.pid).unique().collect();
    let times = match runs.len() {
        2 => "twice".into(),
        count => format!("{count} times"),
    };
    let mut message = format!("{} ran {times} for {}", it.job.name, it.clock.short(due));
    let mut hint = "Read the log of that time to see why Hermes took the slot again.";
    if pids.len() > 1 {
        message += &format!(", in the processes {}", pids.iter().join(" and "));
        hint = "Two schedulers were ticking this home, such as a gateway and the desktop app. Stop one.";
    }
    let finding = Finding::new(&it.job.profile, Code::JobDuplicated, message, hint);
    Some(Finding {
        cause: Some("two schedulers".into()),
        ..finding
            .about_job(it.store, it.job.id.as_ref()?)
            .about("slot")
    })
}

/// The last run took several times as long as the job usually does, and longer than it ever has lately.
pub fn slow(it: &Examined<'_>) -> Observation {
    const LEAST_HISTORY: usize = 5;
    const MOST_HISTORY: usize = 20;
    const LEAST_EXCESS: i64 = 2 * MINUTE;
    let (last, earlier) = it.runs().split_last()?;
    let now = it.clock.now;
    let took = |run: &Arc<Run>| {
        run.finished.unwrap_or(now).since(run.claimed) - link::wait_for_worker(it.store, run, now)
    };
    if !(last.status == Status::Completed || last.status.is_open()) || took(last) < LEAST_EXCESS {
        return None;
    }
    let good = earlier
        .iter()
        .rev()
        .filter(|run| run.status == Status::Completed && run.finished.is_some());
    let mut usual: Vec<i64> = good.take(MOST_HISTORY).map(took).collect();
    if usual.len() < LEAST_HISTORY {
        return None;
    }
    usual.sort_unstable();
    let median = usual[usual.len() / 2];
    let longest = usual[usual.len() - 1];
    if took(last)
        < (3 * median)
            .max(median + LEAST_EXCESS)
            .max(longest + longest / 2)
    {
        return None;
    }
    let what = if last.status.is_open() {
        "has been running for"
    } else {
        "last took"
    };
    seen(
        format!(
            "{what} {}, and usually takes {}",
            span(took(last)),
            span(median)
        ),
        "See where the time went.",
    )
}

/// A removed job has no next run to clear its finding, so that lasts a week.
pub fn removed_one_shots(store: &Store, accounts: &Accounts<'_>, clock: &Clock) -> Vec<Finding> {
    let mut findings = Vec::new();
    for removed in &link::last_outputs(store).removed_one_shots {
        for slot in accounts
            .known_slots(&removed.id, clock.now.plus(-7 * DAY))
            .into_iter()
            .filter(|slot| slot.fire.is_none())
        {
            let message = format!(
                "{} was due at {} and never ran{}",
                removed.name,
                clock.short(slot.due),
                because(&slot, clock)
            );
            let hint = "Hermes has removed the job. Add it again if it should still run.";
            findings.push(
                Finding::new(&store.dir.name, Code::FireMissed, message, hint)
                    .about_job(store, &removed.id),
            );
        }
    }
    findings
}
