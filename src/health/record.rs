//! A job's track record: recent outcomes, durations, success rate and cost.

use super::finding::{Code, Finding};
use super::verdict::{Verdict, judge};
use crate::home::Reader;
use crate::model::fire::{Fire, Run, Status};
use crate::model::ids::JobRef;
use crate::model::job::Job;
use crate::model::session::Usage;
use crate::model::text::plural;
use crate::model::time::{Clock, DAY, Time};
use serde::Serialize;
use std::collections::HashSet;

/// How many of the job's latest runs failed in a row.
pub fn failure_streak(job: &Job, runs: &[Run]) -> usize {
    let mut closed =
        runs.iter().rev().filter(|run| matches!(run.status, Status::Completed | Status::Failed)).peekable();
    // The ledger lacks some runs, so the job's own record decides when it is the later one.
    let job_is_later = closed.peek().is_none_or(|run| job.last_run > run.finished.map(|finished| finished.plus(5)));
    let in_ledger = closed.take_while(|run| run.status == Status::Failed).count();
    match job.last_status.as_deref() {
        Some("error" | "blocked_config") => in_ledger.max(job.failure_streak).max(1),
        Some(_) if job_is_later => 0,
        _ => in_ledger,
    }
}

/// Whether a job that is gone had used up its runs, given how many it had made by `counted_at`.
pub fn ran_its_course(reader: &Reader, job: &JobRef, limit: Option<u64>, counted: u64, counted_at: Time) -> bool {
    limit.is_some_and(|limit| {
        let fires = reader.fires_of(job);
        let since = fires.iter().filter(|fire| fire.at() >= counted_at.floor(1)).count() as u64;
        counted.saturating_add(since).max(fires.len() as u64) >= limit
    })
}

/// A job's condition in a word or two, from its leading finding. Capitals need attention.
pub fn condition(job: &Job, runs: &[Run], leading: Option<&Finding>, clock: &Clock) -> String {
    match leading.map(|finding| finding.code) {
        Some(Code::JobFailing) => match failure_streak(job, runs) {
            ..=1 => "FAILING".into(),
            streak => format!("FAILING x{streak}"),
        },
        Some(Code::DeliveryFailed | Code::ObligationUndelivered) => "UNDELIVERED".into(),
        Some(Code::DeliveryNoTarget) => "NO TARGET".into(),
        Some(Code::FireStuck) => "STUCK".into(),
        Some(Code::JobOverdue) => "OVERDUE".into(),
        Some(Code::ScriptMissing) => "NO SCRIPT".into(),
        Some(Code::ModelDrift) => "SKIPPED".into(),
        Some(Code::JobStateMismatch) => "MISMATCH".into(),
        Some(Code::TimeSuspect) => "CHECK TIME".into(),
        Some(_) => "MALFORMED".into(),
        None if runs.last().is_some_and(|run| run.status.is_open()) => "running".into(),
        None if job.is_completed() => "done".into(),
        None if !job.enabled => {
            job.paused_at.map_or("paused".into(), |since| format!("paused {}", clock.distance(since)))
        }
        None if job.last_run.is_none() && runs.is_empty() => "new".into(),
        None => "ok".into(),
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Period {
    pub days: i64,
    pub runs: usize,
    /// Of the runs that have ended, those that neither failed, were abandoned nor went undelivered.
    pub succeeded: usize,
    pub ended: usize,
    pub usage: Usage,
}

impl Period {
    pub fn words(&self) -> String {
        let rate = (self.succeeded * 100).checked_div(self.ended).map_or(String::new(), |rate| format!(", {rate}% ok"));
        let spent = if self.usage.tokens > 0 || self.usage.cost_usd.is_some() {
            format!(", {}", self.usage.words())
        } else {
            String::new()
        };
        format!("{}{rate}{spent}", plural(self.runs, "run"))
    }
}

pub struct Record {
    /// The latest fires, newest first.
    pub recent: Vec<Fire>,
    pub periods: [Period; 2],
}

pub fn of_job(reader: &Reader, job: &JobRef, now: Time) -> Record {
    const RECENT: usize = 20;
    let stubs = reader.fires_of(job);
    let within_month = stubs.partition_point(|stub| stub.at() > now.plus(-30 * DAY));
    let mut record = Record { recent: Vec::new(), periods: [7, 30].map(|days| Period { days, ..Period::default() }) };
    let mut counted = HashSet::new();
    let pages = stubs[..within_month.max(RECENT).min(stubs.len())].chunks(1_000);
    for fire in pages.flat_map(|page| reader.fires(page, now)) {
        let verdict = judge(&fire).verdict;
        // Two fires can share one session, which is paid for once.
        let first_use = fire.chain.first().is_some_and(|session| counted.insert(session.clone()));
        for period in record
            .periods
            .iter_mut()
            .filter(|period| (now.plus(-period.days * DAY)..=now.plus(1)).contains(&fire.claimed_at))
        {
            period.runs += 1;
            period.ended += usize::from(verdict != Verdict::Running);
            period.succeeded += usize::from(verdict != Verdict::Running && !verdict.is_bad());
            if first_use {
                period.usage += fire.usage;
            }
        }
        if record.recent.len() < RECENT {
            record.recent.push(fire);
        }
    }
    record
}

impl Record {
    /// The recent durations as bars, oldest first, and the longest of them.
    pub fn sparkline(&self) -> Option<(String, i64)> {
        const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let durations: Vec<_> = self.recent.iter().rev().filter_map(Fire::duration).collect();
        let longest = *durations.iter().max()?;
        Some((
            durations.iter().map(|seconds| BARS[(*seconds as f64 * 7.0 / longest.max(1) as f64) as usize]).collect(),
            longest,
        ))
    }
}
