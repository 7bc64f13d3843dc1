//! Turns a profile's settings into what may be shown of them.

use super::files::{MAX_TEXT_BYTES, names_in};
use super::settings::Settings;
use super::{ACCESS, ENV, Store};
use crate::model::digest::sha256;
use crate::model::job::Surface;
use crate::model::loose::{self, members, switch, text, texts};
use crate::model::profile::*;
use crate::model::secret::is_secret_name;
use crate::model::time::{Stamp, Time};
use serde_json::Value;
use std::collections::BTreeMap;

const INTERPRETED: [&str; 12] = [
    "model",
    "model.default",
    "model.provider",
    "timezone",
    "platforms",
    "profile_routes",
    "multiplex_profiles",
    "session_reset",
    "worker",
    "expiry",
    "home",
    "gateway",
];
/// A variable that switches a platform on without any config.
const TOKENS: [(&str, &str); 8] = [
    ("telegram", "TELEGRAM_BOT_TOKEN"),
    ("discord", "DISCORD_BOT_TOKEN"),
    ("slack", "SLACK_BOT_TOKEN"),
    ("matrix", "MATRIX_ACCESS_TOKEN"),
    ("mattermost", "MATTERMOST_TOKEN"),
    ("signal", "SIGNAL_ACCOUNT"),
    ("email", "EMAIL_ADDRESS"),
    ("feishu", "FEISHU_APP_ID"),
];

pub fn read(store: &Store) -> Profile {
    let (settings, flavor) = (store.settings(), store.dir.flavor);
    let worker = settings.get("worker");
    Profile {
        name: store.dir.name.clone(),
        flavor,
        path: Some(store.dir.prefix.trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or(".").into(),
        persona: persona(store),
        model: text(&worker["model"]).filter(|_| flavor == Flavor::Orchestrator).or_else(|| settings.default_model()),
        provider: settings.text("model.provider"),
        timezone: settings.zone_name(),
        worker: text(&worker["harness"]).map(|harness| Worker {
            harness,
            model: text(&worker["model"]),
            cwd: text(&worker["cwd"]),
            env: members(&worker["env"]).map(|(name, _)| name.clone()).collect(),
        }),
        channels: channels(settings, flavor),
        multiplex: multiplexes(settings, flavor),
        routes: routes(settings, flavor),
        expiry: expiry(settings, flavor),
        home_channels: super::targets::home_channels(settings),
        subscriptions: members(&settings.subscriptions).map(subscription).collect(),
        access: access(store),
        secrets: secret_names(settings),
        other_config_keys: other_keys(settings),
    }
}

fn persona(store: &Store) -> Option<Persona> {
    let files = if store.dir.flavor == Flavor::Hermes { &["SOUL.md"][..] } else { &["AGENTS.md", "SOUL.md"] };
    files.iter().find_map(|file| {
        let bytes = store.report(store.dir.bytes(file, MAX_TEXT_BYTES))?;
        Some(Persona { file, sha256: sha256(&bytes), text: String::from_utf8_lossy(&bytes).into() })
    })
}

fn channels(settings: &Settings, flavor: Flavor) -> Vec<Channel> {
    let mut stated = BTreeMap::new();
    for (name, block) in settings.gateway_layers("platforms").flat_map(members) {
        let enabled: &mut Option<bool> = stated.entry(name.clone()).or_default();
        *enabled = enabled.or(switch(&block["enabled"]));
    }
    for (name, _) in TOKENS.iter().filter(|(_, variable)| settings.env.get(variable).is_some()) {
        stated.entry((*name).into()).or_default().get_or_insert(true);
    }
    let channel = |(platform, enabled): (_, Option<_>)| Channel {
        platform,
        enabled: enabled.unwrap_or(flavor == Flavor::Orchestrator),
    };
    stated.into_iter().map(channel).collect()
}

pub fn multiplexes(settings: &Settings, flavor: Flavor) -> bool {
    let forced = settings.env.get("GATEWAY_MULTIPLEX_PROFILES").and_then(|word| switch(&word.into()));
    flavor == Flavor::Orchestrator || forced.or(switch(settings.gateway("multiplex_profiles"))).unwrap_or(false)
}

pub fn routes(settings: &Settings, flavor: Flavor) -> Vec<Route> {
    let route = |entry: &Value| {
        let id = |key: &str| text(&entry[key]).map(|id| settings.env.expand(&id));
        Route {
            name: text(&entry["name"]),
            platform: text(&entry["platform"]).unwrap_or_default(),
            profile: text(&entry["profile"]).unwrap_or_default(),
            guild_id: id("guild_id"),
            chat_id: id("chat_id"),
            thread_id: id("thread_id"),
            enabled: entry.get("enabled").is_none_or(loose::truthy),
            unquoted_id: flavor == Flavor::Hermes
                && ["guild_id", "chat_id", "thread_id"].iter().any(|key| entry[key].is_number()),
        }
    };
    settings
        .gateway("profile_routes")
        .as_array()
        .into_iter()
        .flatten()
        .filter(|entry| entry.is_object())
        .map(route)
        .collect()
}

fn expiry(settings: &Settings, flavor: Flavor) -> Expiry {
    let whole = |value: &Value| loose::number(value).map(|number| number as u64);
    let (own, reset) = (settings.get("expiry"), settings.gateway("session_reset"));
    if flavor == Flavor::Orchestrator && (own.is_object() || reset.is_null()) {
        let at_hour = whole(&own["daily_reset_hour"]);
        return Expiry {
            mode: if at_hour.is_some() { "both" } else { "idle" }.into(),
            idle_minutes: whole(&own["idle_minutes"]).unwrap_or(1_440),
            at_hour,
            scope: text(&own["scope"]).or(Some("per_chat".into())),
        };
    }
    Expiry {
        mode: reset["mode"].as_str().unwrap_or("none").into(),
        idle_minutes: whole(&reset["idle_minutes"]).unwrap_or(1_440),
        at_hour: whole(&reset["at_hour"]).or(Some(4)),
        scope: None,
    }
}

fn subscription((name, record): (&String, &Value)) -> Subscription {
    Subscription {
        name: name.clone(),
        description: text(&record["description"]),
        events: texts(&record["events"]),
        deliver: text(&record["deliver"]).unwrap_or_else(|| "log".into()),
        chat_id: Surface::from_record(&record["deliver_extra"])
            .map(|to| to.chat_id)
            .or_else(|| text(&record["deliver_extra"]["chat_id"])),
        secret_set: loose::truthy(&record["secret"]),
    }
}

fn access(store: &Store) -> BTreeMap<String, Access> {
    let mut access = BTreeMap::<String, Access>::new();
    for (name, value) in &store.settings().env.entries {
        if let Some(platform) = name.strip_suffix("_ALLOWED_USERS") {
            let users = value.expose().split(',').map(str::trim).filter(|user| !user.is_empty());
            access.entry(platform.to_lowercase()).or_default().allowed.extend(users.map(str::to_owned));
        } else if let Some(platform) = name.strip_suffix("_ALLOW_ALL_USERS") {
            access.entry(platform.to_lowercase()).or_default().open = switch(&value.expose().into()) == Some(true);
        }
    }
    let folder = if names_in(&store.dir.path("pairing")).is_empty() { "platforms/pairing" } else { "pairing" };
    for file in names_in(&store.dir.path(folder)) {
        let Some((platform, kind @ ("approved.json" | "pending.json"))) = file.rsplit_once('-') else { continue };
        let Some(document) = store.report(store.dir.json(&format!("{folder}/{file}"))) else { continue };
        let entry = access.entry(platform.into()).or_default();
        for (key, record) in members(&document.value) {
            // The key of a pending entry can be the pairing code itself.
            if kind == "pending.json" {
                entry.pending.push(pairing(text(&record["user_id"]), record, "created_at"));
            } else {
                entry.paired.push(pairing(Some(key.clone()), record, "approved_at"));
            }
        }
    }
    if let Some(document) = store.report(store.dir.yaml(ACCESS)) {
        add_orchestrator_access(&mut access, &document.value);
    }
    access
}

fn add_orchestrator_access(access: &mut BTreeMap<String, Access>, file: &Value) {
    for (platform, users) in members(&file["allowlist"]) {
        let allowed = &mut access.entry(platform.clone()).or_default().allowed;
        let added: Vec<_> = texts(users).into_iter().filter(|user| !allowed.contains(user)).collect();
        allowed.extend(added);
    }
    for (platform, users) in members(&file["admins"]) {
        access.entry(platform.clone()).or_default().admins = texts(users);
    }
    for (platform, policy) in members(&file["policy"]) {
        access.entry(platform.clone()).or_default().open = policy == "open";
    }
    for (_code, record) in members(&file["pending_pairings"]) {
        let platform = text(&record["platform"]).unwrap_or_default();
        access.entry(platform).or_default().pending.push(pairing(text(&record["user_id"]), record, "issued_at"));
    }
}

fn pairing(user_id: Option<String>, record: &Value, time_key: &str) -> Pairing {
    let stamp = || record[time_key].as_str().and_then(Stamp::parse).map(|stamp| stamp.at(super::sqlite::host_zone()));
    let at = record[time_key].as_f64().map(Time::from_epoch).or_else(stamp);
    Pairing { user_id: user_id.unwrap_or_else(|| "unknown".into()), user_name: text(&record["user_name"]), at }
}

fn secret_names(settings: &Settings) -> Vec<SecretName> {
    let in_env = settings.env.entries.iter().filter(|(name, _)| is_secret_name(name));
    let mut names: Vec<_> = in_env
        .map(|(name, value)| SecretName { name: name.clone(), file: ENV, set: !value.expose().is_empty() })
        .collect();
    names.extend(settings.inline_secrets().into_iter().map(|(file, name, _)| SecretName { name, file, set: true }));
    let mut wanted = Vec::new();
    references(settings.root(), &mut wanted);
    references(&settings.subscriptions, &mut wanted);
    for name in wanted {
        if !names.iter().any(|known| known.name == name) {
            names.push(SecretName { set: settings.env.get(&name).is_some(), name, file: ENV });
        }
    }
    names
}

/// The variables that secret settings point at: `${NAME}`, `${dotenv:NAME}`, `{dotenv: NAME}` or `{env: NAME}`.
fn references(value: &Value, names: &mut Vec<String>) {
    for (key, child) in members(value) {
        let written = child.as_str().and_then(|text| text.strip_prefix("${")?.strip_suffix('}')?.rsplit(':').next());
        match written.or(child["dotenv"].as_str()).or(child["env"].as_str()).filter(|_| is_secret_name(key)) {
            Some(name) => names.push(name.into()),
            None => references(child, names),
        }
    }
    value.as_array().into_iter().flatten().for_each(|item| references(item, names));
}

fn other_keys(settings: &Settings) -> Vec<String> {
    let keys = members(settings.root()).flat_map(|(key, value)| match key.as_str() {
        "model" => members(value).map(|(inner, _)| format!("model.{inner}")).collect(),
        "gateway" => members(value)
            .filter(|(inner, _)| !INTERPRETED.contains(&inner.as_str()))
            .map(|(inner, _)| format!("gateway.{inner}"))
            .collect(),
        _ => vec![key.clone()],
    });
    keys.filter(|key| !INTERPRETED.contains(&key.as_str())).collect()
}
