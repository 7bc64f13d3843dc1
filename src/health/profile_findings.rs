//! Findings about a profile, its stores and its gateway.

use super::finding::{Code, Finding, Severity};
use super::record::ran_its_course;
use crate::home::jobs::Form;
use crate::home::{CONFIG, JOBS, Reader, STATE, Store};
use crate::model::ids::{JobRef, ProfileName};
use crate::model::loose::members;
use crate::model::obligation::Obligation;
use crate::model::profile::{Flavor, Route, Vitals};
use crate::model::text::plural;
use crate::model::time::{Clock, Time};
use std::collections::BTreeMap;

pub fn across_profiles(reader: &Reader, clock: &Clock) -> Vec<Finding> {
    let mut findings = undelivered(reader, clock);
    findings.extend(shared_tokens(reader));
    findings.extend(reader.problems().into_iter().map(|problem| {
        let (effect, hint) = match problem.path.rsplit('/').next().unwrap_or_default() {
            "jobs.json" => ("None of its jobs fire", "Mend the file, or restore it from state-snapshots/."),
            CONFIG => ("Hermes ignores every setting in it", "Mend the file, then restart the gateway."),
            STATE => (
                "Its sessions and obligations are unknown, not empty",
                "Stop the gateway and restore it from state-snapshots/ or a backup.",
            ),
            _ => (
                "What it holds is unknown, not empty",
                "Mend the file or its permissions, or restore it from a backup.",
            ),
        };
        let message = format!("{} cannot be read in full: {}. {effect}", problem.path, problem.message);
        Finding {
            stops_ticks: problem.path.ends_with(JOBS),
            ..Finding::new(&problem.profile, Code::StoreUnreadable, message, hint)
        }
    }));
    findings
}

pub fn of_store(
    reader: &Reader,
    store: &Store,
    clock: &Clock,
    of_jobs: &[Finding],
    trashed: &[JobRef],
) -> Vec<Finding> {
    let (name, around) = (&store.dir.name, reader.surroundings(store));
    let mut findings = irregularities(store);
    findings.extend(stalled(store, clock, of_jobs.iter().filter(|finding| finding.code == Code::JobOverdue).count()));
    findings.extend(lost_jobs(reader, store, trashed));
    findings.extend(store.routes().iter().filter(|route| route.enabled).filter_map(|route| {
        let (why, hint) = inert(reader, store, route)?;
        Some(Finding::new(
            name,
            Code::RouteInert,
            format!("the route \"{}\" never matches: {why}", route.label()),
            hint,
        ))
    }));
    if let Some(zone) = store.settings().zone_name().filter(|_| !store.zone().1) {
        let message = format!("the timezone \"{zone}\" is unknown, so Hermes uses the host's");
        findings.push(Finding::new(
            name,
            Code::TimeSuspect,
            message,
            "Use a name such as Europe/Berlin, spelt exactly so.",
        ));
    }
    if let Some((_, uid)) = around.foreign_files.first() {
        let files: Vec<_> =
            around.foreign_files.iter().map(|(file, _)| format!("{}{file}", store.dir.prefix)).collect();
        let message = format!(
            "{}: owned by uid {uid}, but the home belongs to uid {}, so Hermes may be locked out",
            files.join(", "),
            around.owner
        );
        let hint = format!("As root, chown them to uid {}, and run hermes only as that user.", around.owner);
        let stops_ticks = around.foreign_files.iter().any(|(file, _)| file.starts_with("cron"));
        findings.push(Finding { stops_ticks, ..Finding::new(name, Code::WrongOwner, message, hint) });
    }
    if let Some(kind) = &around.risky_filesystem {
        let message = format!("{}{STATE} uses WAL on a {kind} filesystem, where it can be corrupted", store.dir.prefix);
        findings.push(Finding::new(
            name,
            Code::StorageRisk,
            message,
            "Move the home to a local disk or a named volume.",
        ));
    }
    let orphans = store
        .note_counts()
        .iter()
        .filter(|(job, _)| store.jobs_source().problem().is_none() && store.jobs().get(job).is_none());
    findings.extend(orphans.map(|(job, count)| {
        let message = format!("the notepad keeps {} for {job}, which is not a job", plural(*count, "entry"));
        let hint = format!("Read them with `steward notepad {job} -p {name}`. They do no harm.");
        Finding { job_id: Some(job.clone()), ..Finding::new(name, Code::NotepadOrphan, message, hint) }
    }));
    findings
}

fn irregularities(store: &Store) -> Vec<Finding> {
    let (jobs, prefix) = (store.jobs(), &store.dir.prefix);
    let finding = |message: String, hint: &str| Finding::new(&store.dir.name, Code::StoreIrregular, message, hint);
    let mut findings = Vec::new();
    match jobs.form {
        _ if store.dir.flavor == Flavor::Orchestrator => {}
        Form::Wrapped => {}
        Form::BareList => findings.push(finding(
            format!("{prefix}{JOBS} is a bare list; Hermes 0.19 and later rewrite it, and earlier releases reject it"),
            "Wrap it as {\"jobs\": […]}, and mend the tool that wrote it.",
        )),
        Form::Map => {
            let message = format!(
                "{prefix}{JOBS} keeps its jobs in a map, which Hermes 0.19 and 0.20 cannot load, so none of them fire"
            );
            findings.push(Finding {
                severity: Severity::Error,
                stops_ticks: true,
                ..finding(message, "Make \"jobs\" a list, with each id inside its record.")
            });
        }
    }
    findings.extend(jobs.raw_control_line.map(|line| {
        let message = format!("{prefix}{JOBS} has a raw control character in a string on line {line}; Hermes rewrites the file when it next reads it");
        finding(message, "Write line breaks and tabs as \\n and \\t.")
    }));
    findings.extend(store.settings().config.present().and_then(|config| config.bare_tab_line).map(|line| {
        let message = format!("{prefix}{CONFIG} has a tab on line {line}; Hermes's commands accept it, but its gateway and scheduler may ignore the whole file");
        finding(message, "Remove the tab, or use spaces.")
    }));
    let duplicates = store.settings().config.present().into_iter().flat_map(|config| &config.duplicates);
    let keys: Vec<_> = duplicates.map(|(path, line)| format!("{} (line {line})", path.join("."))).collect();
    if !keys.is_empty() {
        let message = format!(
            "{prefix}{CONFIG} repeats {}; the later block wins whole and the earlier is dropped",
            keys.join(", ")
        );
        findings.push(finding(message, "Merge each pair into one block."));
    }
    findings
}

fn stalled(store: &Store, clock: &Clock, overdue: usize) -> Option<Finding> {
    let vitals = store.vitals();
    let active = store.jobs().jobs.iter().filter(|job| job.is_active()).count();
    (active > 0 && store.settings().outside_scheduler().is_none()).then_some(())?;
    let stale = |at: Time| clock.now.since(at) > Vitals::STALE;
    let start = "Start this profile's gateway (`hermes gateway start`), or see why it stopped in logs/gateway.log.";
    let look = "See logs/gateway.log for the error, and check who owns cron/jobs.json.";
    let (seen, hint) = match (vitals.last_tick, vitals.last_good_tick) {
        (Some(tick), _) if stale(tick) => (format!("the scheduler has not ticked for {}", clock.distance(tick)), start),
        (Some(_), Some(good)) if stale(good) => {
            (format!("the scheduler is alive, but no tick has succeeded for {}", clock.distance(good)), look)
        }
        (Some(_), None) if overdue > 0 || vitals.tick_error.is_some() => {
            ("the scheduler is alive, but no tick has succeeded".into(), look)
        }
        (None, good) if overdue > 0 && good.is_none_or(stale) => ("no scheduler seems to be running".into(), start),
        _ => return None,
    };
    let error = vitals.tick_error.as_ref().map_or(String::new(), |error| format!(" ({error})"));
    let effect = if overdue > 0 {
        format!("{} overdue", plural(overdue, "job"))
    } else {
        format!("{} will not fire", plural(active, "job"))
    };
    let hint = if store.dir.flavor == Flavor::Orchestrator { "Start the orchestrator's daemon." } else { hint };
    Some(Finding::new(&store.dir.name, Code::SchedulerStalled, format!("{seen}{error}: {effect}"), hint))
}

fn lost_jobs(reader: &Reader, store: &Store, trashed: &[JobRef]) -> Option<Finding> {
    let (path, gone) = reader.surroundings(store).snapshot.as_ref()?;
    let lost = gone.iter().filter_map(|job| {
        let reference = job.reference().filter(|reference| !trashed.contains(reference))?;
        let limit = job.repeat_limit.or(job.schedule.is_once().then_some(1));
        let finished = job.is_completed()
            || ran_its_course(reader, &reference, limit, job.completed, job.last_run.unwrap_or_default());
        (!finished).then(|| format!("{} ({})", job.name, reference.id))
    });
    let lost: Vec<_> = lost.collect();
    let message = format!(
        "the newest snapshot has {} that {JOBS} lacks: {}",
        plural(lost.len(), "unfinished job"),
        lost.join(", ")
    );
    let hint = format!("If they were not removed on purpose, copy their records back from {}{path}.", store.dir.prefix);
    (!lost.is_empty()).then(|| Finding::new(&store.dir.name, Code::JobsLost, message, hint))
}

/// Why a route can never match, and what to do.
pub fn inert(reader: &Reader, store: &Store, route: &Route) -> Option<(String, &'static str)> {
    if !store.multiplexes() {
        Some(("multiplex_profiles is off".into(), "Set gateway.multiplex_profiles: true, then restart the gateway."))
    } else if route.unquoted_id {
        Some(("an id is written as a number".into(), "Put the route's ids in quotes."))
    } else if route.platform.is_empty() {
        Some(("it names no platform".into(), "Give the route a platform."))
    } else {
        let missing = reader.store(&route.profile.to_lowercase()).is_none();
        missing
            .then(|| (format!("there is no profile \"{}\"", route.profile), "Create that profile, or mend the route."))
    }
}

fn undelivered(reader: &Reader, clock: &Clock) -> Vec<Finding> {
    let mut by_chat = BTreeMap::<(&ProfileName, String), Vec<&Obligation>>::new();
    for obligation in reader.stores_holding_scope().flat_map(|(_, store)| &store.open_obligations().all) {
        if reader.in_scope(&obligation.profile) && obligation.is_undelivered(clock.now) {
            by_chat.entry((&obligation.profile, obligation.surface.to_string())).or_default().push(obligation);
        }
    }
    let finding = |((profile, chat), obligations): ((&ProfileName, String), Vec<&Obligation>)| {
        let newest = obligations.last()?;
        let error =
            newest.last_error.as_ref().map_or(String::new(), |error| format!(": {}", reader.redactor().mask(error)));
        let (count, age) = (plural(obligations.len(), "message"), clock.relative(newest.created_at));
        let message =
            format!("{count} to {chat} did not arrive; the last, from {age}, is marked {}{error}", newest.state);
        let hint = "Read it in Obligations and send it by hand; Hermes retries only after a gateway restart, and only for a day.";
        let mut jobs = reader.store(profile)?.runs().by_job.iter();
        let job_id = newest
            .fire_id
            .as_deref()
            .and_then(|fire| jobs.find(|(_, runs)| runs.iter().any(|run| &*run.id == fire)))
            .map(|(job, _)| job.clone());
        Some(Finding { job_id, ..Finding::new(profile, Code::ObligationUndelivered, message, hint) })
    };
    by_chat.into_iter().filter_map(finding).collect()
}

fn shared_tokens(reader: &Reader) -> Vec<Finding> {
    const ONE_LISTENER: [&str; 4] = ["_BOT_TOKEN", "SLACK_APP_TOKEN", "MATRIX_ACCESS_TOKEN", "MATTERMOST_TOKEN"];
    let mut holders = BTreeMap::<String, BTreeMap<&ProfileName, String>>::new();
    for store in &reader.stores {
        let settings = store.settings();
        let variables =
            settings.env.entries.iter().filter(|(name, _)| ONE_LISTENER.iter().any(|end| name.ends_with(end)));
        let switched_off = |name: &str| {
            settings
                .gateway(&format!("platforms.{}.enabled", name.split('_').next().unwrap_or_default().to_lowercase()))
                == false
        };
        let in_env = variables
            .filter(|(name, _)| !switched_off(name))
            .map(|(name, value)| (name.clone(), value.expose().to_owned()));
        let blocks =
            settings.gateway_layers("platforms").flat_map(members).filter(|(_, block)| block["enabled"] != false);
        let inline = blocks.filter_map(|(platform, block)| {
            Some((format!("platforms.{platform}.token"), settings.env.expand(block["token"].as_str()?)))
        });
        for (name, token) in in_env.chain(inline).filter(|(_, token)| !token.trim().is_empty() && !token.contains("${"))
        {
            holders.entry(token.trim().into()).or_default().entry(&store.dir.name).or_insert(name);
        }
    }
    let finding = |holders: BTreeMap<&ProfileName, String>| {
        let (profile, name) = holders.iter().rfind(|(profile, _)| reader.in_scope(profile))?;
        let profiles: Vec<&str> = holders.keys().map(|profile| &***profile).collect();
        let message = format!(
            "the profiles {} hold the same {name}, so their gateways take each other's messages",
            profiles.join(" and ")
        );
        Some(Finding::new(
            profile,
            Code::TokenShared,
            message,
            "Give each profile its own bot, or remove the token from all but one.",
        ))
    };
    holders.into_values().filter(|holders| holders.len() > 1).filter_map(finding).collect()
}
