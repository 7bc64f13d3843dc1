//! Findings about one job.

use super::finding::{Code, Finding};
use super::record::failure_streak;
use crate::home::{JOBS, Reader, Store};
use crate::model::cron::Cron;
use crate::model::fire::{Owner, Status};
use crate::model::job::{Flaw, Job};
use crate::model::obligation::Progress;
use crate::model::profile::Flavor;
use crate::model::schedule::Schedule;
use crate::model::text::truncate;
use crate::model::time::{Clock, DAY, HOUR, MINUTE, Time, span};
use jiff::tz::{Offset, TimeZone};

struct Examined<'a> {
    reader: &'a Reader,
    store: &'a Store,
    clock: &'a Clock,
    job: &'a Job,
}

/// What was seen of the job, and what to do.
type Seen = Option<(String, String)>;

pub fn of_store(reader: &Reader, store: &Store, clock: &Clock) -> Vec<Finding> {
    let mut findings = stuck_fires(store, clock);
    for (position, job) in store.jobs().jobs.iter().enumerate() {
        let it = Examined { reader, store, clock, job };
        let always = [
            (Code::JobMalformed, it.malformed()),
            (Code::JobStateMismatch, it.state_mismatch()),
            (Code::DeliveryFailed, it.delivery_failed()),
        ];
        // What would go wrong at the next run is no fault in a job that is switched off.
        let while_active = job.is_active().then(|| {
            [
                (Code::JobFailing, it.failing()),
                (Code::JobOverdue, it.overdue()),
                (Code::DeliveryNoTarget, it.no_target()),
                (Code::ScriptMissing, it.script_missing()),
                (Code::ModelDrift, it.model_drift()),
                (Code::TimeSuspect, it.time_suspect()),
            ]
        });
        for (code, seen) in always.into_iter().chain(while_active.into_iter().flatten()) {
            findings.extend(seen.map(|(message, hint)| Finding {
                job_id: job.id.clone(),
                job_position: Some(position),
                ..Finding::new(&job.profile, code, format!("{} {message}", job.name), hint)
            }));
        }
    }
    findings
}

fn stuck_fires(store: &Store, clock: &Clock) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (job, runs) in &store.runs().by_job {
        let Some(run) = runs.iter().rfind(|run| store.owner_of(run, clock.now) == Some(Owner::Gone)) else { continue };
        let position = store.jobs().jobs.iter().position(|live| live.id.as_ref() == Some(job));
        let name = store.jobs().get(job).map_or(&**job, |job| &job.name);
        let pid = run.rare().process.unwrap_or_default().pid;
        let message = format!(
            "{name} has a fire from {} still marked {}, but its process ({pid}) is gone",
            clock.relative(run.claimed),
            run.status.word()
        );
        let hint = "Restart the gateway, which closes the fire. Read its session to see how far it got, then trigger the job if need be.";
        findings.push(Finding {
            job_id: Some(job.clone()),
            job_position: position,
            ..Finding::new(&store.dir.name, Code::FireStuck, message, hint)
        });
    }
    findings.sort_by(|a, b| a.job_id.cmp(&b.job_id));
    findings
}

fn seen(message: impl Into<String>, hint: impl Into<String>) -> Seen {
    Some((message.into(), hint.into()))
}

impl Examined<'_> {
    fn has(&self, flaw: Flaw) -> bool {
        self.job.flaws.contains(&flaw)
    }

    fn quote(&self, error: &str) -> String {
        truncate(&self.reader.redactor().mask(error), 300).into_owned()
    }

    fn malformed(&self) -> Seen {
        let repeated = self
            .job
            .id
            .as_ref()
            .is_some_and(|id| self.store.jobs().repeated_ids.iter().any(|repeated| **id == **repeated));
        let by_hand = |what: &str| format!("{what} in {}{JOBS}.", self.store.dir.prefix);
        match &self.job.schedule {
            _ if self.has(Flaw::NoId) => {
                seen("has no id, so it cannot be paused, edited or removed", by_hand("Give it an \"id\""))
            }
            _ if self.has(Flaw::NumericId) => {
                seen("has a number for an id, which Hermes's commands never match", by_hand("Put the id in quotes"))
            }
            _ if repeated => seen("shares its id with another job", by_hand("Give one of them another \"id\"")),
            Schedule::Unusable { why, .. } => seen(
                format!("has no usable schedule ({why}), so it never fires"),
                "Edit the job and give it a schedule.",
            ),
            _ if self.has(Flaw::NullEnabled) => {
                seen("has enabled: null, which Hermes reads as off, so it never fires", "Resume the job, or pause it.")
            }
            _ if self.has(Flaw::BareRepeat) && self.store.dir.flavor == Flavor::Hermes => seen(
                "has a repeat that is not a record of numbers, which breaks Hermes's bookkeeping after each run",
                by_hand("Write {\"times\": N, \"completed\": 0}"),
            ),
            _ if self.job.no_agent && self.job.scripts.is_empty() => {
                seen("is script-only but has no script, so every run fails", "Edit the job and give it a script.")
            }
            _ if self.has(Flaw::UnreadableNextRun) => {
                seen("has a next_run_at that is not a time", "Pause and resume the job to compute a new one.")
            }
            _ => None,
        }
    }

    fn state_mismatch(&self) -> Seen {
        let job = self.job;
        let runs_left = job.repeat_limit.is_none_or(|limit| job.completed < limit);
        match (job.enabled, job.state.as_str()) {
            _ if self.has(Flaw::NullEnabled) => None,
            (_, "completed") if runs_left && !job.schedule.is_once() => {
                seen("is recurring but was marked completed with runs left", "Resume it if it should still run.")
            }
            (true, "paused") => seen(
                "says paused but is enabled, so Hermes up to 0.19 still fires it",
                "Pause it, or resume it, to make the two agree.",
            ),
            (true, "completed") => seen("says completed but is enabled", "Pause it, or delete it."),
            (false, "scheduled") => seen(
                "says scheduled but is not enabled, so it never fires",
                "Resume it, or pause it, to make the two agree.",
            ),
            _ => None,
        }
    }

    fn failing(&self) -> Seen {
        let runs = self.store.runs().of(self.job.id.as_deref()?);
        let last_failure = runs.iter().rfind(|run| run.status == Status::Failed);
        let error = self.job.last_error.as_ref().or(last_failure.and_then(|run| run.rare().error.as_ref()));
        let error = error.map_or("no error was recorded".into(), |error| self.quote(error));
        match failure_streak(self.job, runs) {
            _ if self.job.state == "error" => seen(
                format!("is in Hermes's error state, with no next run: {error}"),
                "Mend its schedule, then resume it.",
            ),
            0 => None,
            1 => seen(
                format!("failed on its last run: {error}"),
                "Open its last fire to see the session and the output.",
            ),
            streak => seen(
                format!("failed its last {streak} runs: {error}"),
                "Open its last fire to see why, and pause the job meanwhile.",
            ),
        }
    }

    fn overdue(&self) -> Seen {
        let (due, now) = (self.job.next_run?, self.clock.now);
        let late = Some(now.since(due)).filter(|late| *late > 2 * MINUTE)?;
        let mut later = self.job.schedule.runs_after(due, self.store.zone().0);
        let period = later.next().zip(later.next()).map_or(0, |(first, second)| second.since(first));
        let runs = self.store.runs().of(self.job.id.as_deref().unwrap_or_default());
        let under_way = runs.iter().any(|run| self.store.owner_of(run, now).is_some_and(|owner| owner != Owner::Gone));
        (late > (period / 2).clamp(2 * MINUTE, 2 * HOUR) && !under_way && self.job.state != "paused").then_some(())?;
        seen(
            format!("is {} overdue: it was due at {}", span(late), self.clock.short(due)),
            "Check that the gateway is running and its ticks succeed.",
        )
    }

    fn delivery_failed(&self) -> Seen {
        let job = self.job;
        (job.enabled || job.is_completed()).then_some(())?;
        let last =
            self.store.runs().of(job.id.as_deref().unwrap_or_default()).iter().rfind(|run| !run.status.is_open());
        let outcome = last
            .and_then(|run| run.rare().delivery_outcome.as_deref())
            .filter(|outcome| matches!(*outcome, "failed" | "not_configured"));
        let queued = last.and_then(|run| self.store.open_obligations().by_fire.get(&*run.id)).into_iter().flatten();
        let lost = queued
            .filter(|delivery| delivery.progress() == Progress::Lost)
            .map(|delivery| delivery.last_error.as_deref().unwrap_or(&delivery.state));
        let status = job.last_status.as_deref().filter(|status| *status == "delivery_failed");
        let error = job.last_delivery_error.as_deref().into_iter().chain(lost).chain(outcome).chain(status).next()?;
        seen(
            format!("ran, but its answer was not delivered: {}", self.quote(error)),
            "Mend the channel or the job's deliver. The answer is in the fire's output.",
        )
    }

    fn no_target(&self) -> Seen {
        // A config that cannot be read may well name a home channel.
        self.store.settings().problems.is_empty().then_some(())?;
        let part = self.reader.targets(self.job).unresolved.into_iter().next()?;
        let (why, hint) = match part.as_str() {
            "origin" => (
                "it has no origin and the profile has no home channel",
                "Set a home channel (/sethome), or deliver to platform:chat.".into(),
            ),
            "all" | "home" => (
                "the profile has no home channel",
                "Set a home channel (/sethome), or deliver to platform:chat.".into(),
            ),
            _ if part.contains(':') => ("that names no chat on a known platform", "Deliver to platform:chat.".into()),
            _ => (
                "that platform has no home channel",
                format!("Set {}_HOME_CHANNEL in .env, or deliver to {part}:CHAT.", part.to_uppercase()),
            ),
        };
        seen(format!("delivers to \"{part}\", but {why}, so that reaches nobody"), hint)
    }

    fn script_missing(&self) -> Seen {
        let script = self
            .job
            .scripts
            .iter()
            .find(|script| self.reader.surroundings(self.store).missing_scripts.contains(*script))?;
        let folder = format!("{}scripts/", self.store.dir.prefix);
        seen(
            format!("runs {script}, which is not in {folder}"),
            format!("Put the script in {folder}; each profile has its own."),
        )
    }

    fn model_drift(&self) -> Seen {
        let (job, settings) = (self.job, self.store.settings());
        (!job.no_agent && self.store.dir.flavor == Flavor::Hermes && settings.get("cron.model_drift_guard") != false)
            .then_some(())?;
        let axes = [("model", &job.model, "cron.model"), ("provider", &job.provider, "cron.model_provider")];
        let (axis, then, now) = axes.into_iter().find_map(|(axis, pinned, cron_default)| {
            let then =
                pinned.snapshot.as_ref().filter(|_| pinned.pin.is_none() && settings.text(cron_default).is_none())?;
            let now = if axis == "model" { settings.default_model() } else { settings.resolved_provider() }?;
            let own_endpoint = || axis == "provider" && !job.record()["base_url"].is_null();
            (!now.eq_ignore_ascii_case(then) && !now.contains("${") && !own_endpoint()).then_some((axis, then, now))
        })?;
        seen(
            format!("was made under the {axis} {then} and is not pinned; the default is now {now}, so Hermes skips it"),
            "Edit the job and pin its model and provider, to the old ones or the new.",
        )
    }

    fn time_suspect(&self) -> Seen {
        if self.has(Flaw::NaiveStamps) {
            return seen(
                "has times with no offset, which Hermes reads in the host's zone, so it may fire at the wrong hour",
                "Pause and resume the job, or give it its schedule again, so that Hermes writes them anew.",
            );
        }
        let Schedule::Cron { expr, zone: own } = &self.job.schedule else { return None };
        // A triggered job is due at once, whatever its expression.
        let next = self.job.next_run.filter(|next| *next > self.clock.now.plus(MINUTE) && *next == next.floor(1))?;
        let (profile_zone, configured) = self.store.zone();
        let zone = match own.as_deref().map(TimeZone::get) {
            Some(named) => named.ok()?,
            None if configured && self.store.dir.flavor == Flavor::Hermes => profile_zone.clone(),
            None => TimeZone::fixed(Offset::from_seconds(self.job.next_run_offset?).ok()?),
        };
        let changes_near = |at: Time| at.plus(-2 * DAY).offset_in(&zone) != at.plus(2 * DAY).offset_in(&zone);
        let cron = Cron::parse(expr).ok()?;
        let gives = |zone: &TimeZone| cron.matches_minute(zone.to_datetime(next.timestamp()));
        let in_home_zone = self.store.dir.flavor == Flavor::Orchestrator && gives(profile_zone);
        (!gives(&zone)
            && !in_home_zone
            && !changes_near(next)
            && next.offset_in(&zone) == self.clock.now.offset_in(&zone))
        .then_some(())?;
        seen(
            format!("is next due at {}, which \"{expr}\" does not give", next.format(&zone, "%a %d %b %H:%M %Z")),
            "If the zone or the expression was changed by hand, pause and resume the job.",
        )
    }
}
