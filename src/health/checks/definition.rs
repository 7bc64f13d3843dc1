//! Checks of a job as it is defined: what would keep its next run from going well.

use super::examined::Seen;
use crate::health::checks::examined::{Examined, Observation, seen};
use crate::health::preflight::{self, Blocker};
use crate::home::link::platforms;
use crate::home::stores::skills::SkillFault;
use crate::home::{JOBS, link};
use crate::model::job::{Flaw, JobState};
use crate::model::platform::{BOT_CHAT, Platform};
use crate::model::profile::Flavor;
use crate::model::schedule::Schedule;
use crate::model::time::{DAY, MINUTE};
use crate::syntax::cron::Cron;
use jiff::tz::{Offset, TimeZone};

pub fn malformed(it: &Examined<'_>) -> Observation {
    let job = it.job;
    let is_repeated = it
        .store
        .jobs()
        .repeated_ids
        .iter()
        .any(|id| job.id.as_deref() == Some(id));
    let by_hand = |what: &str| format!("{what} in {}{JOBS}.", it.store.dir.prefix);
    if it.has(Flaw::NoId) {
        seen(
            "has no id, so it cannot be paused, edited or removed",
            by_hand("Give it an \"id\""),
        )
    } else if it.has(Flaw::NumericId) {
        seen(
            "has a number for an id, which Hermes's commands never match",
            by_hand("Put the id in quotes"),
        )
    } else if is_repeated {
        seen(
            "shares its id with another job",
            by_hand("Give one of them another \"id\""),
        )
    } else if let Schedule::Unusable { why, .. } = &job.schedule {
        seen(
            format!("has no usable schedule ({why}), so it never fires"),
            "Edit the job and give it a schedule.",
        )
    } else if it.has(Flaw::NullEnabled) {
        seen(
            "has enabled: null, which Hermes reads as off, so it never fires",
            "Resume the job, or pause it.",
        )
    } else if it.has(Flaw::BareRepeat) && it.store.dir.flavor == Flavor::Hermes {
        seen(
            "has a repeat that is not a record of numbers, which breaks Hermes's bookkeeping \
             after each run",
            by_hand("Write {\"times\": N, \"completed\": 0}"),
        )
    } else if job.no_agent && job.scripts.is_empty() {
        seen(
            "is script-only but has no script, so every run fails",
            "Edit the job and give it a script.",
        )
    } else if it.has(Flaw::UnreadableNextRun) {
        seen(
            "has a next_run_at that is not a time",
            "Pause and resume the job to compute a new one.",
        )
    } else {
        None
    }
}

pub fn state_mismatch(it: &Examined<'_>) -> Observation {
    const MAKE_THEM_AGREE: &str = "Pause it, or resume it, to make the two agree.";
    let job = it.job;
    if it.has(Flaw::NullEnabled) {
        return None;
    }
    let has_runs_left = job.repeat_limit.is_none_or(|limit| job.completed < limit);

    match (job.enabled, &job.state) {
        (_, JobState::Completed) if has_runs_left && !job.schedule.is_once() => {
            let hint = if it.store.release().completed_is_final {
                "Hermes cannot revive it; add it again if it should still run."
            } else {
                "Resume it if it should still run."
            };
            seen("is recurring but was marked completed with runs left", hint)
        }
        (true, JobState::Paused) if it.store.release().keeps_finished_jobs => seen(
            "says paused but is enabled; it does not fire, and the next tick disables it",
            MAKE_THEM_AGREE,
        ),
        (true, JobState::Paused) => seen(
            "says paused but is enabled, so Hermes up to 0.19 still fires it",
            MAKE_THEM_AGREE,
        ),
        (true, JobState::Completed) => {
            seen("says completed but is enabled", "Pause it, or delete it.")
        }
        (true, _) if job.paused_at.is_some() => seen(
            "is enabled but still has a paused_at, so Hermes from 0.20 on does not fire it",
            MAKE_THEM_AGREE,
        ),
        (false, JobState::Scheduled) => seen(
            "says scheduled but is not enabled, so it never fires",
            "Resume it, or pause it, to make the two agree.",
        ),
        _ => None,
    }
}

pub fn prompt_lost(it: &Examined<'_>) -> Observation {
    let path = link::surroundings(it.reader, it.store)
        .fuller_prompts
        .get(it.job.id.as_ref()?)?;
    let left = if it.job.prompt().is_empty() {
        "empty"
    } else {
        "only its name"
    };
    seen(
        format!("has lost its prompt, which is now {left}"),
        format!(
            "{}{path} still holds it. Put it back with r in Findings, or with `steward changes` and `steward revert`.",
            it.store.dir.prefix
        ),
    )
}

pub fn no_target(it: &Examined<'_>) -> Observation {
    const SET_HOME: &str = "Set a home channel (/sethome), or deliver to platform:chat.";
    // A config that cannot be read may well name a home channel.
    if !it.store.settings().is_whole {
        return None;
    }
    let (verb, part) = match link::targets(it.reader, it.job)
        .unresolved
        .into_iter()
        .next()
    {
        Some(part) => ("delivers", part),
        None if it.job.failure_deliver.is_some() => (
            "reports failures",
            link::failure_targets(it.reader, it.job)
                .unresolved
                .into_iter()
                .next()?,
        ),
        None => return None,
    };
    let (why, hint) = match (part.as_str(), part.split_once(':')) {
        ("origin", _) if it.job.origin.is_some() => (
            "it came from an HTTP request".into(),
            "Deliver to platform:chat.".into(),
        ),
        ("origin", _) => (
            "it has no origin and the profile has no home channel".into(),
            SET_HOME.into(),
        ),
        ("all", _) => ("the profile has no home channel".into(), SET_HOME.into()),
        ("home", _) if it.store.dir.flavor == Flavor::Orchestrator => {
            ("the profile has no home channel".into(), SET_HOME.into())
        }
        (_, Some((platform, profile)))
            if platform.eq_ignore_ascii_case(BOT_CHAT) && it.store.release().has_bot_chat =>
        {
            (
                format!("the profile {profile} does not exist"),
                "Create that profile, or deliver to another.".into(),
            )
        }
        (_, Some(_)) => (
            "that names no chat on a known platform".into(),
            "Deliver to platform:chat.".into(),
        ),
        (_, None) if !platforms::is_known(it.store, &part.to_lowercase()) => (
            "Hermes knows no such platform".into(),
            "Deliver to a platform's name for its home channel, or to platform:chat.".into(),
        ),
        (_, None) => {
            let platform = Platform::named(&part.to_lowercase());
            let usual = format!("{}_HOME_CHANNEL", part.to_uppercase());
            let variable = platform.and_then(|it| it.home_variable).unwrap_or(&usual);
            (
                "that platform has no home channel".to_owned(),
                format!("Set {variable} in .env, or deliver to {part}:CHAT."),
            )
        }
    };
    seen(
        format!("{verb} to \"{part}\", but {why}, so that reaches nobody"),
        hint,
    )
}

pub fn blocked(it: &Examined<'_>) -> Observation {
    let job = it.job;
    if !preflight::applies(it.store, job.no_agent) {
        return None;
    }
    let unready = &link::surroundings(it.reader, it.store).unready_skills;
    let blocker = match job.id.as_ref().and_then(|id| unready.get(id)) {
        Some((skill, need)) => Blocker::Skill(skill.clone(), need.clone()),
        None => std::iter::once(&job.deliver)
            .chain(&job.failure_deliver)
            .find_map(|deliver| preflight::of_deliver(it.reader, it.store, deliver))?,
    };
    let reason = blocker.reason();
    Some(Seen {
        message: format!("will be blocked by Hermes before it runs: {reason}"),
        hint: blocker.hint(),
        cause: Some(reason),
        ..Seen::default()
    })
}

pub fn script_missing(it: &Examined<'_>) -> Observation {
    let missing = &link::surroundings(it.reader, it.store).missing_scripts;
    let script = it
        .job
        .scripts
        .iter()
        .find(|script| missing.contains(*script))?;
    let folder = format!("{}scripts/", it.store.dir.prefix);
    seen(
        format!("runs {script}, which is not in {folder}"),
        format!("Put the script in {folder}; each profile has its own."),
    )
}

pub fn workdir_missing(it: &Examined<'_>) -> Observation {
    let workdir = link::surroundings(it.reader, it.store)
        .missing_workdirs
        .get(it.job.workdir.as_ref()?)?;
    seen(
        format!("is to run in {workdir}, which is not a folder, so Hermes runs it without one"),
        "Create the folder, or edit the job's workdir.",
    )
}

pub fn skill_missing(it: &Examined<'_>) -> Observation {
    let (skill, fault) = link::surroundings(it.reader, it.store)
        .missing_skills
        .get(it.job.id.as_ref()?)?;
    let hint = match fault {
        SkillFault::Absent => "Install the skill in this profile, or take it off the job.",
        SkillFault::Archived => {
            "Move the skill back from skills/.archive/, or take it off the job."
        }
        SkillFault::Disabled => "Take it out of skills.disabled in config.yaml, or off the job.",
        SkillFault::OtherSystem => "Take the skill off the job.",
        SkillFault::Ambiguous => "Name the skill by its path under skills/, or rename one of them.",
    };
    let why = fault.why();
    seen(format!("runs without its skill {skill}, {why}"), hint)
}

pub fn model_drift(it: &Examined<'_>) -> Observation {
    let job = it.job;
    let settings = it.store.settings();
    let has_snapshot = job.model.snapshot.is_some() || job.provider.snapshot.is_some();
    if !has_snapshot
        || job.no_agent
        || it.store.dir.flavor != Flavor::Hermes
        || settings.get("cron.model_drift_guard") == false
        || !it.store.release().guards_model_drift
    {
        return None;
    }
    let axes = [
        ("model", &job.model, "cron.model", settings.default_model()),
        (
            "provider",
            &job.provider,
            "cron.model_provider",
            settings.resolved_provider(),
        ),
    ];
    for (axis, pinned, cron_default, now) in axes {
        let (Some(then), Some(now)) = (&pinned.snapshot, now) else {
            continue;
        };
        let follows_default = pinned.pin.is_none() && settings.text(cron_default).is_none();
        let has_own_endpoint = || axis == "provider" && !job.record()["base_url"].is_null();
        if follows_default
            && !now.eq_ignore_ascii_case(then)
            && !now.contains("${")
            && !has_own_endpoint()
        {
            let observed = seen(
                format!(
                    "was made under the {axis} {then} and is not pinned; the default is now {now}, so Hermes skips it"
                ),
                "Edit the job and pin its model and provider, to the old ones or the new.",
            );
            let cause = Some(format!("the default {axis} became {now}"));
            return Some(Seen { cause, ..observed? });
        }
    }
    None
}

pub fn time_suspect(it: &Examined<'_>) -> Observation {
    let job = it.job;
    let now = it.clock.now;
    if it.has(Flaw::NaiveStamps) {
        return seen(
            "has times with no offset, which Hermes reads in the host's zone, so it may fire at \
             the wrong hour",
            "Pause and resume the job, or give it its schedule again, so that Hermes writes them \
             anew.",
        );
    }
    let Schedule::Cron {
        expr,
        zone: own_zone,
    } = &job.schedule
    else {
        return None;
    };
    let next = job.next_run?;
    // A trigger, a retry and a quota hold each set a time of their own, whatever the expression.
    if next <= now.plus(MINUTE) || next != next.floor(1) || job.held_until().is_some() {
        return None;
    }
    let flavor = it.store.dir.flavor;
    let zone = match (own_zone, &it.store.settings().own_zone) {
        (Some(name), _) => TimeZone::get(name).ok()?,
        (None, Some(configured)) if flavor == Flavor::Hermes => configured.clone(),
        (None, _) => TimeZone::fixed(Offset::from_seconds(job.next_run_offset?).ok()?),
    };
    let cron = Cron::parse(expr).ok()?;
    let is_given_in = |zone: &TimeZone| cron.matches_minute(zone.to_datetime(next.timestamp()));
    let clocks_change = next.plus(-2 * DAY).offset_in(&zone) != next.plus(2 * DAY).offset_in(&zone)
        || next.offset_in(&zone) != now.offset_in(&zone);
    if is_given_in(&zone)
        || flavor == Flavor::Orchestrator && is_given_in(it.store.zone())
        || clocks_change
    {
        return None;
    }
    seen(
        format!(
            "is next due at {}, which \"{expr}\" does not give",
            next.format(&zone, "%a %d %b %H:%M %Z")
        ),
        "If the zone or the expression was changed by hand, pause and resume the job.",
    )
}
