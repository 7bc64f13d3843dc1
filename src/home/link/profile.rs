//! Turns a profile's settings into what may be shown of them.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use serde_json::Value;

use crate::home::stores::settings::Settings;
use crate::home::{ENV, Store};
use crate::model::Surface;
use crate::model::profile::*;
use crate::syntax::loose::{self, members, switch, text, texts};
use crate::text::secret::is_secret_name;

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

pub fn profile(store: &Store) -> &Profile {
    store.links.profile.get_or_init(|| describe(store))
}

fn describe(store: &Store) -> Profile {
    let settings = store.settings();
    let flavor = store.dir.flavor;
    let worker = settings.get("worker");
    Profile {
        name: store.dir.name.clone(),
        flavor,
        path: store.dir.prefix.strip_suffix('/').unwrap_or(".").into(),
        persona: store.access().persona.clone(),
        model: match text(&worker["model"]) {
            Some(model) if flavor == Flavor::Orchestrator => Some(model),
            _ => settings.default_model(),
        },
        provider: settings.text("model.provider"),
        timezone: settings.zone_name(),
        worker: text(&worker["harness"]).map(|harness| Worker {
            harness,
            model: text(&worker["model"]),
            cwd: text(&worker["cwd"]),
            env: members(&worker["env"])
                .map(|(name, _)| name.clone())
                .collect(),
        }),
        channels: channels(settings, flavor),
        multiplex: multiplexes(store),
        routes: routes(store),
        expiry: expiry(store),
        home_channels: home_channels(settings),
        subscriptions: members(&settings.subscriptions).map(subscription).collect(),
        access: access(store),
        secrets: secret_names(settings),
        other_config_keys: other_keys(settings),
    }
}

fn channels(settings: &Settings, flavor: Flavor) -> Vec<Channel> {
    let mut stated = BTreeMap::new();
    for (name, block) in settings.gateway_layers("platforms").flat_map(members) {
        let enabled: &mut Option<bool> = stated.entry(name.clone()).or_default();
        *enabled = enabled.or(switch(&block["enabled"]));
    }
    for (name, _) in TOKENS
        .iter()
        .filter(|(_, variable)| settings.env.get(variable).is_some())
    {
        stated
            .entry((*name).into())
            .or_default()
            .get_or_insert(true);
    }
    let channel = |(platform, enabled): (_, Option<_>)| Channel {
        platform,
        enabled: enabled.unwrap_or(flavor == Flavor::Orchestrator),
    };
    stated.into_iter().map(channel).collect()
}

/// Whether the profile's gateway also serves other profiles.
pub fn multiplexes(store: &Store) -> bool {
    let settings = store.settings();
    let forced = settings
        .env
        .get("GATEWAY_MULTIPLEX_PROFILES")
        .and_then(|word| switch(&word.into()));
    store.dir.flavor == Flavor::Orchestrator
        || forced.or(switch(settings.gateway("multiplex_profiles"))) == Some(true)
        || store.dir.name.is_root() && store.release().one_gateway
}

pub fn routes(store: &Store) -> Vec<Route> {
    let settings = store.settings();
    let route = |entry: &Value| {
        let id = |key: &str| text(&entry[key]).map(|id| settings.env.expand(&id));
        let is_extended = store.release().extended_routes;
        let has_number = ["guild_id", "chat_id", "thread_id"]
            .iter()
            .any(|key| entry[key].is_number());
        Route {
            name: text(&entry["name"]),
            platform: text(&entry["platform"]).unwrap_or_default(),
            profile: text(&entry["profile"]).unwrap_or_default(),
            guild_id: id("guild_id"),
            chat_id: id("chat_id"),
            thread_id: id("thread_id"),
            user_id: if is_extended { id("user_id") } else { None },
            bot_profile: if is_extended { id("bot_profile") } else { None },
            enabled: entry.get("enabled").is_none_or(loose::truthy),
            unquoted_id: has_number && !is_extended && store.dir.flavor == Flavor::Hermes,
        }
    };
    let entries = settings
        .gateway("profile_routes")
        .as_array()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.is_object())
        .map(route)
        .collect()
}

fn expiry(store: &Store) -> Expiry {
    let settings = store.settings();
    let whole = |value: &Value| loose::number(value).map(|number| number as u64);
    let own = settings.get("expiry");
    let reset = settings.gateway("session_reset");
    if store.dir.flavor == Flavor::Orchestrator && (own.is_object() || reset.is_null()) {
        let at_hour = whole(&own["daily_reset_hour"]);
        return Expiry {
            mode: if at_hour.is_some() { "both" } else { "idle" }.into(),
            idle_minutes: whole(&own["idle_minutes"]).unwrap_or(1_440),
            at_hour,
            scope: text(&own["scope"]).or(Some("per_chat".into())),
            ignored: false,
        };
    }
    let mode = reset["mode"].as_str().unwrap_or("none");
    let ignored = mode != "none" && !store.release().expires_sessions;
    Expiry {
        mode: if ignored { "none" } else { mode }.into(),
        ignored,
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

/// Pairings and `access.yaml`, with the allow-lists of `.env` before them.
fn access(store: &Store) -> BTreeMap<String, Access> {
    let mut access = store.access().by_platform.clone();
    for (name, value) in &store.settings().env.entries {
        if let Some(platform) = name.strip_suffix("_ALLOWED_USERS") {
            let allowed = &mut access.entry(platform.to_lowercase()).or_default().allowed;
            let users = value
                .expose()
                .split(',')
                .map(str::trim)
                .filter(|user| !user.is_empty());
            let in_env: Vec<String> = users.map(str::to_owned).collect();
            allowed.retain(|user| !in_env.contains(user));
            allowed.splice(..0, in_env);
        } else if let Some(platform) = name.strip_suffix("_ALLOW_ALL_USERS") {
            access.entry(platform.to_lowercase()).or_default().open |=
                switch(&value.expose().into()) == Some(true);
        }
    }
    access
}

fn secret_names(settings: &Settings) -> Vec<SecretName> {
    let in_env = settings
        .env
        .entries
        .iter()
        .filter(|(name, _)| is_secret_name(name));
    let mut names: Vec<_> = in_env
        .map(|(name, value)| SecretName {
            name: name.clone(),
            file: ENV,
            set: !value.expose().is_empty(),
        })
        .collect();
    for (file, name, _) in settings.inline_secrets() {
        names.push(SecretName {
            name,
            file,
            set: true,
        });
    }
    let mut wanted = Vec::new();
    references(settings.root(), &mut wanted);
    references(&settings.subscriptions, &mut wanted);
    for name in wanted {
        if !names.iter().any(|known| known.name == name) {
            names.push(SecretName {
                set: settings.env.get(&name).is_some(),
                name,
                file: ENV,
            });
        }
    }
    names
}

/// The variables that secret settings point at: `${NAME}`, `${dotenv:NAME}`, `{dotenv: NAME}` or `{env: NAME}`.
fn references(value: &Value, names: &mut Vec<String>) {
    for (key, child) in members(value) {
        let written = child.as_str().and_then(|text| {
            text.strip_prefix("${")?
                .strip_suffix('}')?
                .rsplit(':')
                .next()
        });
        match written
            .or(child["dotenv"].as_str())
            .or(child["env"].as_str())
        {
            Some(name) if is_secret_name(key) => names.push(name.into()),
            _ => references(child, names),
        }
    }
    for item in value.as_array().into_iter().flatten() {
        references(item, names);
    }
}

fn other_keys(settings: &Settings) -> Vec<String> {
    let keys = members(settings.root()).flat_map(|(key, value)| match key.as_str() {
        "model" => members(value)
            .map(|(inner, _)| format!("model.{inner}"))
            .collect(),
        "gateway" => members(value)
            .filter(|(inner, _)| !INTERPRETED.contains(&inner.as_str()))
            .map(|(inner, _)| format!("gateway.{inner}"))
            .collect(),
        _ => vec![key.clone()],
    });
    keys.filter(|key| !INTERPRETED.contains(&key.as_str()))
        .collect()
}

const HOME_SUFFIXES: [&str; 3] = ["_HOME_CHANNEL", "_HOME_ROOM", "_HOME_ADDRESS"];

/// Each platform's home channel. An orchestrator's `home` comes first.
pub fn home_channels(settings: &Settings) -> Vec<Surface> {
    let in_env = settings
        .env
        .entries
        .iter()
        .map(|(name, value)| (name, Some(value.expose().trim().to_owned())));
    // Older releases saved the variable at the top of the config.
    let variables = in_env.chain(members(settings.root()).map(|(name, value)| (name, text(value))));
    let named = variables.filter_map(|(name, chat)| {
        let platform = HOME_SUFFIXES
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix))?
            .to_lowercase();
        let thread_id = settings
            .env
            .get(&format!("{name}_THREAD_ID"))
            .map(str::to_owned);
        Some(Surface {
            platform,
            chat_id: chat.filter(|chat| !chat.is_empty())?,
            thread_id,
        })
    });
    let configured = settings
        .gateway_layers("platforms")
        .flat_map(members)
        .filter_map(|(platform, block)| {
            let home = &block["home_channel"];
            let chat_id = text(&home["chat_id"]).or_else(|| text(home))?;
            Some(Surface {
                platform: platform.clone(),
                chat_id: settings.env.expand(&chat_id),
                thread_id: text(&home["thread_id"]),
            })
        });
    let own = Surface::from_record(settings.get("home"));
    chain!(own, named, configured)
        .unique_by(|home| home.platform.clone())
        .collect()
}
