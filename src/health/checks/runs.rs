//! Checks of how a job's runs have gone.

use super::examined::Seen;
use crate::health::checks::examined::{Examined, Observation, seen};
use crate::health::errors;
use crate::health::finding::{Code, Finding};
use crate::health::next_step::job_words;
use crate::health::record::{failing_since, failure_streak, wait_words};
use crate::home::{Reader, Store, link};
use crate::model::fire::{Claimant, Run, Status, without_block_mark};
use crate::model::ids::{JobId, JobRef};
use crate::model::job::JobState;
use crate::model::time::{Clock, HOUR, MINUTE, span};
use crate::query::fires;

/// Hermes itself calls a run wedged when it has made no progress for this long.
const NO_PROGRESS: i64 = 2 * HOUR;

/// Open fires whose process is gone or makes no progress, also those of jobs that have been removed.
pub fn stuck_fires(reader: &Reader, store: &Store, clock: &Clock) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (job, runs) in &store.executions().by_job {
        let Some((
            run,
            Seen {
                message: trouble,
                hint,
                ..
            },
        )) = runs
            .iter()
            .rev()
            .find_map(|run| Some((run, stuck(reader, store, job, run, clock)?)))
        else {
            continue;
        };
        let name = store.jobs().get(job).map_or(&**job, |job| &job.name);
        let gateway = crate::query::scheduler::gateway_of(reader, store)
            .vitals()
            .gateway_pid;
        findings.push(Finding {
            is_apart_from_gateway: gateway.is_some()
                && gateway != run.process().map(|process| process.pid),
            ..Finding::new(
                &store.dir.name,
                Code::FireStuck,
                format!("{name} {trouble}"),
                hint,
            )
            .about_job(store, job)
        });
    }
    findings.sort_by(|a, b| a.job_id.cmp(&b.job_id));
    findings
}

fn stuck(reader: &Reader, store: &Store, job: &JobId, run: &Run, clock: &Clock) -> Observation {
    let claimant = link::claimant_of(store, run, clock.now)?;
    let pid = run.process()?.pid;
    let began = clock.relative(run.claimed);
    if claimant == Claimant::Gone {
        return seen(
            format!(
                "has a fire from {began} still marked {}, but its process ({pid}) is gone",
                run.status.word()
            ),
            "Restart the gateway, which closes the fire. Read its session to see how far it got, \
             then trigger the job if need be.",
        );
    }
    if link::is_waiting(store, run, clock.now) {
        return None;
    }
    let reported = run.holder.as_ref().and_then(|holder| holder.progress_at);
    let mut last_progress = reported.or(run.started).unwrap_or(run.claimed);
    if clock.now.since(last_progress) > NO_PROGRESS {
        let fire = fires::named(reader, &JobRef::new(&store.dir.name, job), &run.id);
        let spoke = fire.and_then(|fire| link::last_activity(reader, &*fire.session?));
        last_progress = last_progress.max(spoke.unwrap_or_default());
    }
    if clock.now.since(last_progress) <= NO_PROGRESS {
        return None;
    }
    seen(
        format!(
            "has a fire from {began} that has made no progress for {}, and its later runs wait \
             for it",
            clock.distance(last_progress)
        ),
        format!(
            "Read its session to see where it hangs. `steward job stop {}` ends it, and so does restarting \
             the gateway (pid {pid}).",
            job_words(reader, &JobRef::new(&store.dir.name, job))
        ),
    )
}

fn was_stopped(it: &Examined<'_>, run: &Run) -> bool {
    run.lost_its_claim()
        && it
            .job
            .reference()
            .is_some_and(|job| link::stop_of(it.reader, &job, &run.id).is_some())
}

/// Hermes keeps no failure on the job for a run that lost its claim, but unless someone stopped it, that is one.
fn lost_claim(it: &Examined<'_>) -> Observation {
    let last = it.runs().iter().rfind(|run| !run.status.is_open())?;
    if !last.lost_its_claim() || was_stopped(it, last) || it.job.last_run > last.finished {
        return None;
    }
    let observed = seen(
        "lost its claim during its last run, so Hermes discarded the answer",
        "Unless someone stopped it from elsewhere, look for a second scheduler on this home.",
    );
    Some(Seen {
        error: last.error.clone(),
        ..observed?
    })
}

pub fn failing(it: &Examined<'_>) -> Observation {
    let job = it.job;
    let streak = failure_streak(job, it.runs());
    if streak == 0 && job.state != JobState::Error {
        return lost_claim(it);
    }
    let last_failure = it
        .runs()
        .iter()
        .rfind(|run| run.status == Status::Failed && !run.lost_its_claim());
    let error = job
        .last_error
        .as_ref()
        .or(last_failure.and_then(|run| run.error.as_ref()));
    let stored = error.cloned();
    let error = error.map_or("no error was recorded".into(), |error| {
        it.quote(without_block_mark(error))
    });
    let lead = if streak > 1 { "since" } else { "at" };
    let since = failing_since(job, it.runs())
        .map(|at| format!(", {lead} {}", it.clock.short(at)))
        .unwrap_or_default();
    let observed = if job.state == JobState::Error {
        seen(
            format!("is in Hermes's error state, with no next run: {error}"),
            "Mend its schedule, then resume it.",
        )
    } else if job.was_auto_paused() {
        seen(
            format!("cannot run, so Hermes paused it: {error}"),
            "Edit the job to mend that, then resume it.",
        )
    } else if job.was_blocked() {
        seen(
            format!("was blocked by Hermes before it ran: {error}"),
            "Mend the job or the setting that it needs. Hermes checks again at each run.",
        )
    } else if let Some(wait) = wait_words(job, it.clock) {
        seen(
            format!("failed on its last run, and {wait}: {error}"),
            "Wait until then, or trigger it once the provider answers again.",
        )
    } else if streak == 1 {
        seen(format!("failed on its last run{since}: {error}"), "")
    } else {
        seen(
            format!("failed its last {streak} runs{since}: {error}"),
            "Pause the job until it is mended.",
        )
    };
    let is_model_gone =
        !job.no_agent && stored.as_deref().is_some_and(errors::is_about_a_gone_model);
    let model = job
        .model
        .pin
        .clone()
        .or_else(|| it.store.settings().default_model());
    let cause = is_model_gone.then(|| format!("the model {} is gone", model.unwrap_or_default()));
    Some(Seen {
        error: stored,
        cause,
        ..observed?
    })
}

/// `hermes cron incidents ack` closes the incident of one error, so a later failure of another kind is not covered.
pub fn is_acknowledged_in_hermes(it: &Examined<'_>) -> bool {
    let incidents = it
        .job
        .id
        .as_ref()
        .and_then(|id| it.store.executions().incidents.get(id));
    let newest = incidents
        .into_iter()
        .flatten()
        .max_by_key(|incident| incident.last_seen);
    newest.is_some_and(|incident| {
        let is_same_error = incident.error.is_some() && incident.error == it.job.last_error;
        incident.state == "closed"
            && (is_same_error || incident.last_seen >= failing_since(it.job, it.runs()))
    })
}

pub fn overdue(it: &Examined<'_>) -> Observation {
    const LEAST_GRACE: i64 = 2 * MINUTE;
    let job = it.job;
    let now = it.clock.now;
    let is_under_way = || {
        it.runs().iter().any(|run| {
            link::claimant_of(it.store, run, now).is_some_and(|claimant| claimant != Claimant::Gone)
        })
    };
    let Some(due) = job.next_run else {
        // Hermes gives a recurring job a next run at its next tick, so one without is a fault only where it has a ticker.
        let is_unarmed = !job.schedule.is_once()
            && job.state == JobState::Scheduled
            && job.flaws.is_empty()
            && it.store.release().writes_heartbeat;
        return if is_unarmed && !is_under_way() {
            seen(
                "has no next run",
                "Pause and resume the job to give it one.",
            )
        } else {
            None
        };
    };
    let late = now.since(due);
    if late <= LEAST_GRACE || job.state == JobState::Paused {
        return None;
    }
    let mut later = job.schedule.runs_after(due, it.store.zone());
    let period = later
        .next()
        .zip(later.next())
        .map_or(0, |(first, second)| second.since(first));
    let grace = (period / 2).clamp(LEAST_GRACE, it.store.release().overdue_after);
    // From 0.21.5, a resumed job keeps the time that passed while it was paused.
    let is_just_resumed = || it.resumed_at().is_some_and(|at| now.since(at) <= grace);
    // A one-shot that was stopped stays due until Hermes removes it.
    let is_spent = || {
        job.schedule.is_once()
            && it
                .runs()
                .last()
                .is_some_and(|run| run.claimed >= due.plus(-MINUTE) && was_stopped(it, run))
    };
    if late <= grace || is_under_way() || is_just_resumed() || is_spent() {
        return None;
    }
    seen(
        format!(
            "is {} overdue: it was due at {}",
            span(late),
            it.clock.short(due)
        ),
        "Check that the gateway is running and its ticks succeed.",
    )
    .map(|seen| Seen {
        since: Some(due),
        ..seen
    })
}

pub fn abandoned(it: &Examined<'_>) -> Observation {
    let last = it
        .runs()
        .last()
        .filter(|run| run.status == Status::Unknown)?;
    // A run by hand can come later without a row of its own.
    if it.job.last_status.as_deref() == Some("ok")
        && it.job.last_run > Some(last.finished.unwrap_or(last.claimed).plus(5))
    {
        return None;
    }
    seen(
        format!(
            "had a fire {} whose process died before it finished",
            it.clock.relative(last.claimed)
        ),
        "Read its session to see how far it got, then trigger the job if need be.",
    )
}

pub fn hollow(it: &Examined<'_>) -> Observation {
    let hollow = link::last_outputs(it.store)
        .hollow
        .get(it.job.id.as_ref()?)?;
    let hint = match hollow {
        crate::model::Hollow::ToolCallAsText => {
            "Check that its model can call tools, and that the job has them."
        }
        _ => "Read its output.",
    };
    seen(
        format!("is recorded as ok, but in its last run {}", hollow.words()),
        format!("{hint} This clears at its next good run."),
    )
}
