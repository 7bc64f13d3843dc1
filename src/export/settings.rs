//! A profile's config, access, subscriptions and jobs in the orchestrator's terms.

use crate::model::Access;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::parts::{Content, Fate};
use super::secrets::Vault;
use super::survey::Survey;
use crate::home::io::files::{MAX_JSON_BYTES, MAX_TEXT_BYTES};
use crate::home::{ACCESS, CONFIG, ENV, JOBS, SUBSCRIPTIONS, link};
use crate::model::schedule::LONGEST_INTERVAL;
use crate::model::{Flaw, Job, Schedule, StoreKind};
use crate::syntax::loose::{self, members};
use crate::syntax::yaml_write;
use crate::text::plural;

pub fn convert(survey: &mut Survey<'_>) {
    let settings = survey.store.settings();
    let dir = &survey.store.dir;
    let redactor = survey.reader.redactor();
    let mut vault = Vault::new(&settings.env);
    let mut config = config(survey);
    vault.take_from_config(&mut config, redactor);
    // A comment can hold a secret too.
    let text = dir
        .bytes(StoreKind::Config, CONFIG, MAX_TEXT_BYTES)
        .into_present()
        .unwrap_or_default();
    let comments: String = String::from_utf8_lossy(&text)
        .lines()
        .filter_map(|line| Some(format!("{}\n", line.split_once('#')?.1)))
        .collect();
    if config == *settings.root() && redactor.mask(&comments) == comments {
        survey.carry(CONFIG);
    } else {
        survey.convert(
            CONFIG,
            yaml_write::document(&config),
            "worker, expiry, home, channels and routes; its comments stay behind",
        );
    }
    let mut subscriptions = settings.subscriptions.clone();
    vault.take_from_subscriptions(&mut subscriptions, redactor);
    if subscriptions == settings.subscriptions {
        survey.carry(SUBSCRIPTIONS);
    } else {
        survey.convert(
            SUBSCRIPTIONS,
            format!("{subscriptions:#}\n"),
            "its secrets are now references",
        );
    }
    let env = vault.append_to(
        dir.bytes(StoreKind::Env, ENV, MAX_TEXT_BYTES)
            .into_present()
            .unwrap_or_default(),
    );
    let names: Vec<&str> = vault.added.iter().map(|(name, _)| name.as_str()).collect();
    if !names.is_empty() {
        survey.convert(ENV, env, format!("now also holds {}", names.join(", ")));
    } else if dir.path(ENV).exists() {
        survey.add(ENV, Content::Private(env));
        survey.say(ENV, Fate::Carried, "unchanged, and private");
    }
    access(survey);
    jobs(survey);
}

fn config(survey: &mut Survey<'_>) -> Value {
    let store = survey.store;
    let profile = link::profile(survey.store);
    let settings = store.settings();
    let mut config = settings.root().clone();
    let later = [
        "reasoning_effort",
        "home",
        "surface",
        "capacity",
        "permission.unattended",
    ]
    .map(|key| format!("worker.{key}"));
    for path in later.iter().filter(|path| !settings.get(path).is_null()) {
        loose::put(&mut config, path, None);
        survey.say(
            CONFIG,
            Fate::LeftBehind,
            format!("{path}, which the early format lacks"),
        );
    }
    if survey.is_early {
        return config;
    }
    if config["worker"].is_null() {
        config["worker"] = json!({"harness": "hermes"});
        if let Some(model) = &profile.model {
            config["worker"]["model"] = json!(model);
        }
    }
    if !profile.expiry.on_idle() {
        survey.say(
            CONFIG,
            Fate::Folded,
            "sessions never expire when idle, which is written as ten years",
        );
    }
    let idle_minutes = if profile.expiry.on_idle() {
        profile.expiry.idle_minutes.max(1)
    } else {
        LONGEST_INTERVAL
    };
    let scope = if settings.gateway("group_sessions_per_user") == false {
        "per_chat"
    } else {
        "per_user_in_group"
    };
    config["expiry"] = json!({"idle_minutes": idle_minutes, "daily_reset_hour": profile.expiry.daily_hour().filter(|hour| *hour < 24), "scope": scope});
    loose::put(&mut config, "session_reset", None);
    if config["home"].is_null()
        && let Some(home) = profile.home_channels.first()
    {
        let mut bindings = survey
            .reader
            .stores
            .iter()
            .flat_map(|store| &store.routing().bindings);
        let known = bindings
            .find(|binding| binding.chat_id.as_ref() == Some(&home.chat_id))
            .and_then(|binding| binding.chat_type.as_deref());
        config["home"] =
            json!({"platform": home.platform, "kind": chat_kind(known), "chat_id": home.chat_id});
        loose::put(
            &mut config,
            "home.thread_id",
            home.thread_id.clone().map(Into::into),
        );
        let guessed = if known.is_none() {
            ", guessed to be a dm"
        } else {
            ""
        };
        survey.say(
            CONFIG,
            Fate::Folded,
            format!("the one home is {home}{guessed}; each platform's own stays in .env"),
        );
    }
    // A platform is on by default there and off in Hermes, so each is spelt out.
    let mut platforms = Map::new();
    for channel in &profile.channels {
        let mut block = Map::new();
        for (key, value) in settings
            .gateway_layers("platforms")
            .flat_map(|layer| members(&layer[&channel.platform]))
        {
            block.entry(key).or_insert_with(|| value.clone());
        }
        block.insert("enabled".into(), channel.enabled.into());
        platforms.insert(channel.platform.clone(), block.into());
    }
    loose::put(&mut config, "gateway.platforms", None);
    loose::put(
        &mut config,
        "platforms",
        (!platforms.is_empty()).then_some(platforms.into()),
    );
    for route in profile
        .routes
        .iter()
        .filter(|route| !route.enabled || route.unquoted_id || !profile.multiplex)
    {
        survey.say(
            CONFIG,
            Fate::Folded,
            format!(
                "the route \"{}\" does not match in Hermes, but an orchestrator may use it",
                route.label()
            ),
        );
    }
    config
}

pub fn chat_kind(hermes_type: Option<&str>) -> &str {
    match hermes_type {
        Some(kind @ ("dm" | "group" | "channel" | "thread")) => kind,
        Some(_) => "group",
        None => "dm",
    }
}

fn access(survey: &mut Survey<'_>) {
    let profile = link::profile(survey.store);
    if let Some(document) = survey
        .store
        .dir
        .yaml(StoreKind::Access, ACCESS)
        .into_present()
    {
        let mut file = document.value;
        if members(&file["pending_pairings"]).next().is_none() {
            return survey.carry(ACCESS);
        }
        loose::put(&mut file, "pending_pairings", None);
        return survey.convert(
            ACCESS,
            yaml_write::document(&file),
            "without its pending pairings",
        );
    }
    if survey.is_early {
        return;
    }
    let mut file = json!({});
    let everywhere = profile.access.get("gateway");
    let platforms = profile
        .access
        .keys()
        .chain(profile.channels.iter().map(|channel| &channel.platform));
    for platform in platforms.filter(|platform| *platform != "gateway") {
        let rules = || profile.access.get(platform).into_iter().chain(everywhere);

        let users: Value = rules().flat_map(Access::users).cloned().collect();
        if loose::truthy(&users) {
            file["allowlist"][platform] = loose::texts(&users).into();
        }
        if rules().any(|rule| rule.open || rule.allowed.iter().any(|user| user == "*")) {
            file["policy"][platform] = "open".into();
        }
    }
    if loose::truthy(&file) {
        survey.convert(
            ACCESS,
            yaml_write::document(&file),
            "allow-lists and approved pairings",
        );
    }
}

fn jobs(survey: &mut Survey<'_>) {
    let store = survey.store;
    let mut records = Vec::new();
    let zone = store
        .zone()
        .iana_name()
        .filter(|name| !matches!(*name, "UTC" | "Etc/UTC"));
    let zone = if survey.is_early { None } else { zone };
    let mut zoned = 0;
    for job in &store.jobs().jobs {
        let is_first = job
            .id
            .as_ref()
            .and_then(|id| store.jobs().get(id))
            .is_some_and(|first| first.position == job.position);
        if !is_first || matches!(job.schedule, Schedule::Unusable { .. }) {
            let name = &job.name;
            let why =
                format!("the job \"{name}\", which has no id of its own or no usable schedule");
            survey.say(JOBS, Fate::LeftBehind, why);
            continue;
        }
        let mut record = strict_record(job);
        // An early orchestrator reads a cron expression in UTC unless the job names a zone.
        if let Some(zone) = zone
            && let Schedule::Cron { zone: None, .. } = job.schedule
        {
            record["schedule"]["tz"] = zone.into();
            zoned += 1;
        }
        records.push(record);
    }
    let Some(bytes) = store
        .dir
        .bytes(StoreKind::Jobs, JOBS, MAX_JSON_BYTES)
        .into_present()
    else {
        return;
    };
    let original = store.jobs().jobs.iter().map(Job::record);
    let unchanged = records == original.collect_vec();
    if unchanged && serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok() {
        survey.carry(JOBS);
    } else {
        let why = match zone {
            Some(zone) if zoned > 0 => {
                format!("{} now name the zone {zone}", plural(zoned, "cron job"))
            }
            _ => "as strict JSON".into(),
        };
        survey.convert(JOBS, format!("{:#}\n", json!({"jobs": records})), why);
    }
    survey.flag_secret(JOBS, true);
}

/// Spells out the loose values that Hermes forgives and the orchestrator does not.
fn strict_record(job: &Job) -> Value {
    let mut record = job.record();
    if job.flaws.contains(&Flaw::NumericId) {
        record["id"] = json!(job.id);
    }
    if record
        .get("enabled")
        .is_some_and(|enabled| !enabled.is_boolean())
    {
        record["enabled"] = job.enabled.into();
    }
    if record["deliver"].is_array() {
        record["deliver"] = job.deliver.as_str().into();
    }
    if record["origin"].is_string() {
        record["origin_note"] = record["origin"].take();
    }
    record
}
