//! Checks that look across profiles: messages that did not arrive, and bots or jobs that two profiles share.

use crate::health::errors;
use std::collections::{BTreeMap, HashMap};

use crate::container::Sighting;
use crate::health::finding::{Code, Finding, Severity};
use crate::home::stores::settings::Settings;
use crate::home::{Reader, Store, link};
use crate::model::SourceTable;
use crate::model::ids::ProfileName;
use crate::model::job::Job;
use crate::model::obligation::Obligation;
use crate::model::time::{Clock, DAY};
use crate::query::obligations;
use crate::syntax::loose::members;
use crate::text::{plural, shell_word};

pub fn findings(reader: &Reader, clock: &Clock) -> Vec<Finding> {
    let mut findings = undelivered(reader, clock);
    findings.extend(stopped_container(reader));
    findings.extend(shared_tokens(reader));
    findings.extend(duplicated_jobs(reader));
    findings
}

/// Each profile gets one, which then explains its own stalled scheduler.
fn stopped_container(reader: &Reader) -> Vec<Finding> {
    let Some(container) = &reader.home.container else {
        return Vec::new();
    };
    let name = &container.name;
    let engine = container.engine.0.display();
    let (code, message, hint) = match &*container.sighting() {
        Sighting::Running(_) => return Vec::new(),
        Sighting::Stopped(status) => {
            let verb = if status == "paused" {
                "unpause"
            } else {
                "start"
            };
            (
                Code::ContainerStopped,
                format!(
                    "the container {name} is {status}, so nothing runs and nothing can be changed"
                ),
                format!("Start it with `{engine} {verb} {}`.", shell_word(name)),
            )
        }
        Sighting::Unknown(error) => (
            Code::StoreUnreadable,
            format!("the container {name} cannot be looked into: {error}"),
            format!("Check that `{engine} exec` works for you."),
        ),
    };
    let finding = |store: &Store| Finding {
        stops_ticks: code == Code::ContainerStopped,
        cause: Some("the container".into()),
        since: store.vitals().last_tick,
        ..Finding::new(&store.dir.name, code, &message, &hint).about("container")
    };
    reader.in_scope_stores().map(finding).collect()
}

fn undelivered(reader: &Reader, clock: &Clock) -> Vec<Finding> {
    let mut by_chat = BTreeMap::<(&ProfileName, String), Vec<&Obligation>>::new();
    for obligation in obligations::owed(reader, clock.now) {
        by_chat
            .entry((&obligation.profile, obligation.surface.to_string()))
            .or_default()
            .push(obligation);
    }
    let mut findings = Vec::new();
    for ((profile, chat), obligations) in by_chat {
        let (Some(newest), Some(store)) = (obligations.last(), reader.store(profile)) else {
            continue;
        };
        let error = newest
            .last_error
            .as_ref()
            .map(|error| format!(": {}", errors::without_repeats(error)))
            .unwrap_or_default();
        let count = plural(obligations.len(), "message");
        let age = clock.relative(newest.created_at);
        let message = format!(
            "{count} to {chat} did not arrive; the last, from {age}, is marked {}{error}",
            newest.state
        );
        let hint = what_to_do(store, &obligations, clock);
        let job_id = newest
            .fire_id
            .as_ref()
            .and_then(|fire| store.executions().job_of(fire))
            .cloned();
        // A resend that failed is part of its fire's trouble, so it is no newer than that fire and has no error of its own.
        let first_send = obligations.iter().rfind(|it| !it.is_resend());
        let fired_at = || {
            let runs = store.executions().of(job_id.as_ref()?);
            Some(
                runs.iter()
                    .find(|run| Some(&run.id) == newest.fire_id.as_ref())?
                    .claimed,
            )
        };
        let error = first_send
            .and_then(|it| it.last_error.as_deref())
            .map(errors::without_repeats);
        let mut finding = Finding {
            since: first_send.map(|it| it.created_at).or_else(fired_at),
            job_id,
            ..Finding::new(profile, Code::ObligationUndelivered, message, hint)
                .about(chat)
                .quoting(error.as_deref())
        };
        // Nobody sends a message a week late, and nothing else would ever clear this.
        if clock.now.since(newest.created_at) > 7 * DAY {
            finding.severity = Severity::Info;
        }
        findings.push(finding);
    }
    findings
}

/// A message that Hermes has not given up on would arrive twice if it were also sent by hand.
fn what_to_do(store: &Store, owed: &[&Obligation], clock: &Clock) -> String {
    let (coming, given_up): (Vec<&Obligation>, Vec<_>) =
        owed.iter().partition(|it| it.may_still_be_sent(clock.now));
    let when = if store.release().retries_replies {
        "within minutes and when the gateway next starts"
    } else {
        "when the gateway next starts"
    };
    let is_of_fires = given_up
        .iter()
        .all(|it| it.table == SourceTable::Deliveries);
    match (&coming[..], &given_up[..]) {
        (_, []) if coming.iter().all(|it| it.table == SourceTable::Deliveries) => {
            "It waits in Hermes's queue, and the next gateway that runs sends it.".into()
        }
        (_, []) => format!(
            "Mend the channel, and do not send it yourself: for a day, Hermes tries again {when}."
        ),
        ([], _) if is_of_fires => {
            "Hermes does not try again. Mend the channel, then `steward resend FIRE` sends it."
                .into()
        }
        ([], _) => "Hermes has given up. Read it in Obligations and send it by hand.".into(),
        (_, [.., last]) => format!(
            "Hermes has given up on {}, the last from {}; those are in Obligations. Do not send \
             the others yourself: it tries them again {when}.",
            given_up.len(),
            clock.short(last.created_at)
        ),
    }
}

/// The tokens of a profile's bots that allow only one listener, each with the name that it is kept under.
fn bot_tokens(settings: &Settings) -> Vec<(String, String)> {
    const ONE_LISTENER: [&str; 4] = [
        "_BOT_TOKEN",
        "SLACK_APP_TOKEN",
        "MATRIX_ACCESS_TOKEN",
        "MATTERMOST_TOKEN",
    ];
    let mut tokens = Vec::new();
    for (name, value) in &settings.env.entries {
        let platform = name.split('_').next().unwrap_or_default().to_lowercase();
        if ONE_LISTENER.iter().any(|end| name.ends_with(end))
            && settings.gateway(&format!("platforms.{platform}.enabled")) != false
        {
            tokens.push((name.clone(), value.expose().trim().to_owned()));
        }
    }
    for (platform, block) in settings.gateway_layers("platforms").flat_map(members) {
        if let Some(token) = block["token"].as_str()
            && block["enabled"] != false
        {
            tokens.push((
                format!("platforms.{platform}.token"),
                settings.env.expand(token).trim().to_owned(),
            ));
        }
    }
    tokens.retain(|(_, token)| !token.is_empty() && !token.contains("${"));
    tokens
}

fn shared_tokens(reader: &Reader) -> Vec<Finding> {
    let mut holders_by_token = BTreeMap::<String, BTreeMap<&ProfileName, String>>::new();
    for store in &reader.stores {
        for (name, token) in bot_tokens(store.settings()) {
            holders_by_token
                .entry(token)
                .or_default()
                .entry(&store.dir.name)
                .or_insert(name);
        }
    }
    let mut findings = Vec::new();
    for holders in holders_by_token
        .into_values()
        .filter(|holders| holders.len() > 1)
    {
        let Some((profile, name)) = holders
            .iter()
            .rfind(|(profile, _)| reader.in_scope(profile))
        else {
            continue;
        };
        let profiles: Vec<String> = holders.keys().map(ToString::to_string).collect();
        let message = format!(
            "the profiles {} hold the same {name}, so their gateways take each other's messages",
            profiles.join(" and ")
        );
        let hint = "Give each profile its own bot, or remove the token from all but one.";
        findings.push(Finding::new(profile, Code::TokenShared, message, hint).about(name));
    }
    findings
}

/// Active jobs that do the same work at the same times, and either share an id or send to the same chats.
fn duplicated_jobs(reader: &Reader) -> Vec<Finding> {
    let mut namesakes = HashMap::<&str, Vec<&Job>>::new();
    let mut findings = Vec::new();
    for store in &reader.stores {
        for job in store.jobs().jobs.iter().filter(|job| job.is_active()) {
            let earlier = namesakes.entry(&job.name).or_default();
            if reader.in_scope(&job.profile)
                || earlier.iter().any(|other| reader.in_scope(&other.profile))
            {
                findings.extend(
                    earlier
                        .iter()
                        .find(|other| is_copy(reader, other, job))
                        .and_then(|original| duplicate(reader, original, job)),
                );
            }
            earlier.push(job);
        }
    }
    findings
}

fn is_copy(reader: &Reader, original: &Job, job: &Job) -> bool {
    if original.profile == job.profile && original.id == job.id
        || original.schedule != job.schedule
        || original.scripts != job.scripts
        || original.skills != job.skills
    {
        return false;
    }
    let has_same_chats = || {
        let chats = link::targets(reader, job).chats;
        !chats.is_empty() && chats == link::targets(reader, original).chats
    };
    (original.id == job.id || has_same_chats()) && original.prompt() == job.prompt()
}

fn duplicate(reader: &Reader, original: &Job, copy: &Job) -> Option<Finding> {
    let blamed = [copy, original]
        .into_iter()
        .find(|job| reader.in_scope(&job.profile))?;
    let place = if original.profile == copy.profile {
        format!("twice in {}", copy.profile)
    } else {
        format!("in both {} and {}", original.profile, copy.profile)
    };
    let message = format!("{} is active {place}, so it fires twice", copy.name);
    let finding = Finding::new(
        &blamed.profile,
        Code::JobDuplicated,
        message,
        "Pause or delete one of the two.",
    );
    Some(finding.about_job(reader.store(&blamed.profile)?, blamed.id.as_ref()?))
}
