//! Things described as labelled lines, for the detail panes and for the commands that show one thing.

use crate::query::chats::SendingJob;
use itertools::Itertools;
use itertools::chain;

use super::parts::about;
use super::*;
use crate::health::record::{Record, wait_words};
use crate::home::{Store, link};
use crate::model::time::span;
use crate::model::{Access, Clock, Flavor, HOUR, Job, Pairing, Session};
use crate::query::chats::Chat;
use crate::query::scheduler::{self, gateway_of};
use crate::syntax::loose::{self, members};
use crate::text::plural;

pub type Facts = Vec<(String, String)>;

/// Drops the labels that have nothing to say.
pub fn labelled<const N: usize>(lines: [(&str, Option<String>); N]) -> Facts {
    lines
        .into_iter()
        .filter_map(|(label, value)| Some((label.into(), value.filter(|value| !value.is_empty())?)))
        .collect()
}

fn joined(
    items: impl IntoIterator<Item = impl std::fmt::Display>,
    separator: &str,
) -> Option<String> {
    Some(items.into_iter().join(separator))
}

pub fn of_record(record: &Record) -> Facts {
    let mut lines: Facts = record
        .periods
        .iter()
        .map(|period| (format!("{} days", period.days), period.words()))
        .collect();
    lines.extend(record.sparkline().map(|(bars, longest)| {
        (
            "duration".into(),
            format!("{bars}  up to {}", span(longest)),
        )
    }));
    lines
}

pub fn of_job(reader: &Reader, job: &Job, clock: &Clock) -> Facts {
    let targets = link::targets(reader, job);
    let resolved =
        joined(&targets.chats, ", ").filter(|chats| !chats.is_empty() && *chats != job.deliver);
    let runs = job.repeat_limit.map_or(job.completed.to_string(), |limit| {
        format!("{} of {limit}", job.completed)
    });
    let (model, provider) = about::model_and_provider(reader, job);
    let whose = |value: String, pin: &Option<String>| {
        if pin.is_some() {
            value
        } else {
            value + " (the profile's)"
        }
    };
    let source = |id: &String| {
        reader
            .store(&job.profile)
            .and_then(|store| store.jobs().get(id))
            .map_or(id.clone(), |job| job.name.clone())
    };
    let record = job.shown_record();
    let paused_at = if job.enabled { None } else { job.paused_at };
    labelled([
        (
            "schedule",
            Some(format!("{} ({})", job.schedule.in_words(), job.schedule)),
        ),
        ("next run", job.coming_run().map(|at| clock.both(at))),
        (
            "waiting",
            wait_words(job, clock).map(|words| format!("it {words}")),
        ),
        ("paused", paused_at.map(|at| clock.both(at))),
        ("paused for", loose::text(&record["paused_reason"])),
        ("last run", job.last_run.map(|at| clock.both(at))),
        (
            "deliver",
            Some(resolved.map_or(job.deliver.clone(), |chats| {
                format!("{} ({chats})", job.deliver)
            })),
        ),
        ("failures to", job.failure_deliver.clone()),
        ("prompt", loose::text(&record["prompt"])),
        ("model", model.map(|model| whose(model, &job.model.pin))),
        (
            "provider",
            provider.map(|provider| whose(provider, &job.provider.pin)),
        ),
        (
            if job.no_agent {
                "script only"
            } else {
                "script"
            },
            joined(&job.scripts, ", "),
        ),
        ("skills", joined(&job.skills, ", ")),
        ("reads", joined(job.context_from.iter().map(source), ", ")),
        ("workdir", job.workdir.clone()),
        ("runs", Some(runs)),
        (
            "id",
            job.id.as_ref().map(|id| format!("{id} in {}", job.profile)),
        ),
    ])
}

/// The fields that are set and that [`of_job`] leaves out, by Hermes's names.
pub fn rest_of_job(job: &Job) -> Facts {
    const LABELLED: [&str; 19] = [
        "id",
        "name",
        "schedule",
        "schedule_display",
        "next_run_at",
        "last_run_at",
        "deliver",
        "repeat",
        "skill",
        "skills",
        "prompt",
        "model",
        "provider",
        "script",
        "context_from",
        "workdir",
        "paused_at",
        "paused_reason",
        "failure_deliver",
    ];
    let record = job.shown_record();
    let rest = members(&record).filter(|(key, value)| {
        !LABELLED.contains(&key.as_str()) && (loose::truthy(value) || *key == "enabled")
    });
    rest.map(|(key, value)| (key.clone(), loose::show(value)))
        .collect()
}

pub fn of_session(session: &Session, clock: &Clock) -> Facts {
    let reason = session.end_reason.as_deref().unwrap_or("no reason given");
    let ended = session
        .ended_at
        .map(|at| format!("{} ({reason})", clock.full(at)));
    let used = format!(
        "{}, {}",
        plural(session.usage.messages as usize, "message"),
        session.usage.words()
    );
    let started = match session.started_at {
        Some(at) => clock.both(at),
        None => "unknown: these messages have no session row".into(),
    };
    let id = format!("{} in {}", session.id, session.profile);
    let model = joined(session.model.iter().chain([&used]), ", ");
    labelled([
        ("session", Some(id)),
        ("title", session.title.clone()),
        ("started", Some(started)),
        ("ended", ended),
        ("model", session.started_at.and(model)),
        ("folder", session.cwd.clone()),
        ("branch", session.git_branch.clone()),
        ("handoff", session.handoff.as_ref().map(ToString::to_string)),
    ])
}

pub fn of_chat(chat: &Chat, clock: &Clock) -> Facts {
    let owed = chat.undelivered.iter().map(|it| {
        let why = it.last_error.as_deref().unwrap_or(&it.id);
        format!("{} {}: {why}", it.state, clock.relative(it.created_at))
    });
    let none = |lines: Option<String>| {
        lines
            .filter(|lines| !lines.is_empty())
            .or(Some("none".into()))
    };
    let label = |job: &SendingJob| format!("{}/{}", job.profile, job.name);
    labelled([
        ("profile", Some(format!("{}: {}", chat.profile, chat.why))),
        ("other routes", joined(&chat.other_routes, "\n")),
        ("undelivered", none(joined(owed, "\n"))),
        ("jobs here", none(joined(chat.jobs.iter().map(label), ", "))),
    ])
}

pub fn gateway_words(reader: &Reader, store: &Store, clock: &Clock) -> (Tone, &'static str) {
    let vitals = gateway_of(reader, store).vitals();
    if vitals.gateway_process_alive {
        (Tone::Good, "alive")
    } else if vitals.gateway_alive(clock.now) {
        (Tone::Good, "alive (by heartbeat)")
    } else if vitals.gateway_pid.is_none() && !vitals.gateway_has_stopped {
        (Tone::Dim, "none recorded")
    } else {
        (Tone::Bad, "DOWN")
    }
}

fn access_words(platform: &str, access: &Access, now: Time) -> String {
    let person = |pairing: &Pairing| match &pairing.user_name {
        Some(name) => format!("{} ({name})", pairing.user_id),
        None => pairing.user_id.clone(),
    };
    let waiting = access.pending.iter().map(|pairing| match pairing.at {
        Some(at) if now.since(at) > HOUR => person(pairing) + ", expired",
        _ => person(pairing),
    });
    let parts = labelled([
        ("open to", access.open.then(|| "everyone".into())),
        ("allows", joined(&access.allowed, ", ")),
        ("admins", joined(&access.admins, ", ")),
        ("paired", joined(access.paired.iter().map(person), ", ")),
        ("pending", joined(waiting, ", ")),
    ]);
    let mut parts = parts.iter().map(|(what, who)| format!("{what} {who}"));
    format!("{platform}: {}", parts.join("; "))
}

pub fn of_profile(reader: &Reader, store: &Store, clock: &Clock) -> Facts {
    let profile = link::profile(store);
    let vitals = gateway_of(reader, store).vitals();
    let state = |platform: &str| match vitals.platform_states.get(platform) {
        Some(state) if vitals.gateway_alive(clock.now) => format!(" ({state})"),
        _ => String::new(),
    };
    let channels = profile.channels.iter().map(|it| {
        if it.enabled {
            it.platform.clone() + &state(&it.platform)
        } else {
            format!("{} (off)", it.platform)
        }
    });
    let routes = profile.routes.iter().map(|route| {
        let ids: String = route
            .conditions()
            .map(|(condition, id)| format!(" {condition} {id}"))
            .collect();
        let is_on = route.enabled && profile.multiplex;
        let off = if is_on { "" } else { " (off)" };
        let to = &route.profile;
        format!(
            "{}: {}{ids} goes to {to}{off}",
            route.label(),
            route.platform
        )
    });
    let hooks = profile.subscriptions.iter().map(|it| {
        let events = if it.events.is_empty() {
            "all events".into()
        } else {
            it.events.join(", ")
        };
        let to = chain!([&it.deliver], &it.chat_id).join(":");
        format!("{}: {events}, to {to}", it.name)
    });
    let secrets = profile.secrets.iter().map(|it| {
        let set = if it.set { "set" } else { "NOT SET" };
        format!("{} ({}, {set})", it.name, it.file)
    });
    labelled([
        (
            "profile",
            Some(format!("{} ({})", profile.name, store.dir.dir.display())),
        ),
        (
            "gateway",
            Some(
                gateway_words(reader, store, clock).1.to_owned()
                    + &vitals
                        .gateway_pid
                        .map_or(String::new(), |pid| format!(", pid {pid}")),
            ),
        ),
        ("scheduler", Some(scheduler::words(reader, store, clock).1)),
        (
            "held",
            scheduler::hold(reader, store, clock.now).map(|hold| hold.describe(clock)),
        ),
        (
            "hermes",
            (store.dir.flavor == Flavor::Hermes)
                .then(|| format!("{} (judged by its files)", store.release().name)),
        ),
        (
            "model",
            joined(profile.model.iter().chain(&profile.provider), ", from "),
        ),
        (
            "worker",
            profile
                .worker
                .as_ref()
                .and_then(|it| joined(chain!([&it.harness], &it.model, &it.cwd, &it.env), ", ")),
        ),
        (
            "timezone",
            Some(profile.timezone.clone().unwrap_or("the host's".into())),
        ),
        ("channels", joined(channels, ", ")),
        ("home", joined(&profile.home_channels, "\n")),
        ("routes", joined(routes, "\n")),
        ("expiry", Some(profile.expiry.in_words())),
        (
            "access",
            joined(
                profile
                    .access
                    .iter()
                    .map(|(platform, access)| access_words(platform, access, clock.now)),
                "\n",
            ),
        ),
        ("webhooks", joined(hooks, "\n")),
        ("secrets", joined(secrets, "\n")),
        ("other config", joined(&profile.other_config_keys, ", ")),
        (
            "persona",
            profile
                .persona
                .as_ref()
                .map(|it| format!("{}, SHA-256 {}\n{}", it.file, it.sha256, it.text.trim_end())),
        ),
    ])
}
