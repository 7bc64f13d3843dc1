//! A job's track record: recent outcomes, durations, success rate and cost.

use std::sync::Arc;

use serde::Serialize;
use strum::VariantArray;

use crate::health::finding::{Code, Finding};
use crate::health::verdict::{Verdict, judge};
use crate::home::{Reader, Store};
use crate::model::fire::{Fire, Run, Status};
use crate::model::ids::JobRef;
use crate::model::job::Job;
use crate::model::session::Usage;
use crate::model::source::StoreKind;
use crate::model::time::{Clock, DAY, Time};
use crate::query::slots::Accounts;
use crate::query::{costs, fires};
use crate::text::plural;

/// Whether a run adds to a streak of failures, or ends one.
fn counts(run: &Run) -> bool {
    matches!(run.status, Status::Completed | Status::Failed) && !run.lost_its_claim()
}

/// How many of the job's latest runs failed in a row.
pub fn failure_streak(job: &Job, runs: &[Arc<Run>]) -> usize {
    let mut closed = runs.iter().rev().filter(|run| counts(run)).peekable();
    // Some runs get no row in `executions`, so the job's own record decides when it is the later one.
    let record_is_later = closed
        .peek()
        .is_none_or(|run| job.last_run > run.finished.map(|finished| finished.plus(5)));
    let failed_rows = closed
        .take_while(|run| run.status == Status::Failed)
        .count();
    if job.last_run_failed() {
        failed_rows.max(job.failure_streak).max(1)
    } else if job.last_status.is_some() && record_is_later {
        0
    } else {
        failed_rows
    }
}

/// When the first of those runs began, or the earliest of them that is still recorded.
pub fn failing_since(job: &Job, runs: &[Arc<Run>]) -> Option<Time> {
    let streak = failure_streak(job, runs);
    if streak == 0 {
        return None;
    }
    let closed = runs.iter().rev().filter(|run| counts(run));
    let first = closed.take_while(|run| run.status == Status::Failed).last();
    let by_record = if streak == 1 { job.last_run } else { None };
    first.map(|run| run.claimed).or(by_record)
}

/// When a run of the job last ended well, as far as the home still shows.
pub fn last_success(job: &Job, runs: &[Arc<Run>]) -> Option<Time> {
    let by_rows = runs
        .iter()
        .rfind(|run| run.status == Status::Completed)
        .map(|run| run.finished.unwrap_or(run.claimed));
    if job.last_status.as_deref() == Some("ok") {
        by_rows.max(job.last_run)
    } else {
        by_rows
    }
}

/// Whether a job that is gone had used up its runs, given how many it had made by `counted_at`.
pub fn ran_its_course(
    reader: &Reader,
    job: &JobRef,
    limit: Option<u64>,
    counted: u64,
    counted_at: Time,
) -> bool {
    limit.is_some_and(|limit| {
        let fires = fires::of_job(reader, job, Time::MIN);
        let since = fires
            .iter()
            .filter(|fire| fire.at >= counted_at.floor(1))
            .count() as u64;
        counted.saturating_add(since).max(fires.len() as u64) >= limit
    })
}

/// A job's condition in a word or two, from its leading finding. Capitals need attention.
pub fn condition(store: &Store, job: &Job, leading: Option<&Finding>, clock: &Clock) -> String {
    let runs = store.executions().of_job(job);
    if let Some(finding) = leading {
        return trouble_words(finding.code, job, runs, clock);
    }
    if runs.last().is_some_and(|run| run.status.is_open()) {
        "running".into()
    } else if job.is_completed() {
        "done".into()
    } else if !job.enabled {
        job.paused_at.map_or("paused".into(), |since| {
            format!("paused {}", clock.distance(since))
        })
    } else if store.problem_with(StoreKind::Executions).is_some()
        || runs
            .last()
            .is_some_and(|run| run.status == Status::Unfamiliar)
    {
        "unknown".into()
    } else if job.last_run.is_none() && runs.is_empty() {
        "new".into()
    } else {
        "ok".into()
    }
}

fn trouble_words(code: Code, job: &Job, runs: &[Arc<Run>], clock: &Clock) -> String {
    if code != Code::JobFailing {
        return condition_word(code).into();
    }
    if job.was_blocked() {
        return "BLOCKED".into();
    }
    match (job.held_until(), failure_streak(job, runs)) {
        (Some(until), _) if until > clock.now => format!("HELD {}", clock.distance(until)),
        (_, ..=1) => "FAILING".into(),
        (_, streak) => format!("FAILING x{streak}"),
    }
}

/// Every word that a condition can start with.
pub fn condition_words() -> impl Iterator<Item = &'static str> {
    let without_a_code = [
        "running", "done", "paused", "unknown", "new", "ok", "BLOCKED", "HELD",
    ];
    without_a_code
        .into_iter()
        .chain(Code::VARIANTS.iter().map(|code| condition_word(*code)))
}

fn condition_word(code: Code) -> &'static str {
    use Code::*;
    match code {
        JobFailing => "FAILING",
        DeliveryFailed | ObligationUndelivered => "UNDELIVERED",
        DeliveryNoTarget => "NO TARGET",
        DeliveryUnverified => "UNVERIFIED",
        FireStuck => "STUCK",
        FireAbandoned => "ABANDONED",
        FireMissed => "MISSED",
        FireLate => "RAN LATE",
        FireHollow => "HOLLOW",
        InputStale => "STALE INPUT",
        NotepadFull => "NOTES FULL",
        FireSlow => "SLOW",
        CostSpike => "COST SPIKE",
        OverBudget => "OVER BUDGET",
        JobOverdue => "OVERDUE",
        PromptLost => "NO PROMPT",
        ScriptMissing => "NO SCRIPT",
        SkillMissing => "NO SKILL",
        WorkdirMissing => "NO WORKDIR",
        ModelDrift => "SKIPPED",
        JobBlocked => "BLOCKED",
        JobDuplicated => "DUPLICATE",
        JobStateMismatch => "MISMATCH",
        TimeSuspect => "CHECK TIME",
        JobMalformed => "MALFORMED",
        // These are about a profile, so no job's row leads with one.
        HomeGone
        | Code::ProfileGone
        | Code::StoreUnreadable
        | StoreUnfamiliar
        | StoreIrregular
        | WrongOwner
        | ContainerStopped
        | BudgetUnchecked
        | SchedulerStalled
        | SchedulerPaused
        | ChannelDown
        | ChatStuck
        | ChatMisbound
        | ChatPinned
        | JobsLost
        | TokenShared
        | RouteInert
        | StorageRisk
        | RecordsMisplaced
        | ProfileLeftover
        | NotepadOrphan => "CHECK",
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Period {
    pub days: i64,
    pub runs: usize,
    /// Of the runs that have ended, those that neither failed, were abandoned nor went undelivered.
    pub succeeded: usize,
    pub ended: usize,
    /// The slots that no fire took. They count against the rate.
    pub missed: usize,
    pub usage: Usage,
}

impl Period {
    pub fn words(&self) -> String {
        let rate = (self.succeeded * 100)
            .checked_div(self.ended + self.missed)
            .map_or(String::new(), |rate| format!(", {rate}% ok"));
        let spent = if self.usage.tokens > 0 || self.usage.cost_usd.is_some() {
            format!(", {}", self.usage.words())
        } else {
            String::new()
        };
        let missed = if self.missed > 0 {
            format!(", {} missed", self.missed)
        } else {
            String::new()
        };
        format!("{}{missed}{rate}{spent}", plural(self.runs, "run"))
    }
}

pub struct Record {
    /// The latest fires, newest first.
    pub recent: Vec<Fire>,
    pub periods: [Period; 2],
}

pub fn of_job(reader: &Reader, job: &JobRef, now: Time) -> Record {
    const RECENT: usize = 20;
    let month_ago = now.plus(-30 * DAY);
    let linked = fires::with_earlier(reader, job, month_ago, RECENT);
    let within_month = &linked[..linked.partition_point(|fire| fire.at >= month_ago)];
    let filled = within_month
        .chunks(1_000)
        .flat_map(|page| fires::filled(reader, page, now));
    let verdicts: Vec<(Time, Verdict)> = filled
        .map(|fire| (fire.claimed_at, judge(&fire).verdict))
        .collect();
    let missed = match reader.store(&job.profile) {
        Some(store) => Accounts::of(reader, store, now).missed(&job.id, month_ago),
        None => Vec::new(),
    };

    let period = |days: i64| {
        let from = now.plus(-days * DAY);
        let runs = || {
            verdicts
                .iter()
                .filter(|(at, _)| (from..=now.plus(1)).contains(at))
                .map(|(_, verdict)| *verdict)
        };
        let ended = || {
            runs().filter(|verdict| {
                !matches!(
                    verdict,
                    Verdict::Running | Verdict::Unknown | Verdict::Stopped
                )
            })
        };
        Period {
            days,
            runs: runs().count(),
            succeeded: ended().filter(|verdict| !verdict.is_bad()).count(),
            ended: ended().count(),
            missed: missed.iter().filter(|due| **due > from).count(),
            usage: costs::total(reader, &linked, from, now),
        }
    };
    Record {
        recent: fires::filled(reader, &linked[..linked.len().min(RECENT)], now),
        periods: [7, 30].map(period),
    }
}

impl Record {
    /// The recent durations as bars, oldest first, and the longest of them.
    pub fn sparkline(&self) -> Option<(String, i64)> {
        const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let durations: Vec<_> = self
            .recent
            .iter()
            .rev()
            .filter_map(Fire::duration)
            .collect();
        let longest = *durations.iter().max()?;
        Some((
            durations
                .iter()
                .map(|seconds| BARS[(*seconds as f64 * 7.0 / longest.max(1) as f64) as usize])
                .collect(),
            longest,
        ))
    }
}

/// Until when a job waits after a run that found the quota spent or the model unreachable.
pub fn wait_words(job: &Job, clock: &Clock) -> Option<String> {
    let setbacks = job.setbacks.as_ref()?;
    let when = |at: Time| format!("{} ({})", clock.short(at), clock.relative(at));
    match (setbacks.quota_hold_until, setbacks.retry_at) {
        (Some(until), _) if until > clock.now => Some(format!(
            "is held until {}, when the provider's quota is back",
            when(until)
        )),
        (_, Some(at)) if at > clock.now => {
            Some(format!("waits until {} to be tried again", when(at)))
        }
        _ => None,
    }
}
