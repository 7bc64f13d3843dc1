//! What a profile's settings say of each chat platform: whether Hermes knows it, has it connected, and has a home
//! channel on it.

use serde_json::Value;

use super::profile::{home_channels, multiplexes, routes};
use crate::home::stores::settings::Settings;
use crate::home::{Reader, Store};
use crate::model::platform::{PLATFORMS, Platform};
use crate::model::{Flavor, Surface};
use crate::syntax::loose::{self, members, switch, text};

/// Why a platform cannot be sent to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlatformFault {
    Unknown,
    SwitchedOff,
    NoCredentials,
}

/// A platform's blocks in the config. An earlier one overrides a later one.
fn blocks<'a>(settings: &'a Settings, name: &str) -> [&'a Value; 4] {
    let gateway = settings.get("gateway");
    [
        &gateway[name],
        &settings.get("platforms")[name],
        &gateway["platforms"][name],
        &settings.legacy["platforms"][name],
    ]
}

fn setting<'a>(settings: &'a Settings, name: &str, key: &str) -> &'a Value {
    let mut values = blocks(settings, name).into_iter();
    values
        .find_map(|block| block.get(key))
        .unwrap_or(&Value::Null)
}

/// Up to 0.21.0, a gateway that serves several profiles runs each with the root's variables too.
pub fn shares_roots_variables(reader: &Reader) -> bool {
    multiplexes(reader.root()) && !reader.root().release().one_gateway
}

/// Whether a job can name the platform. One that a plugin may have added is taken for known, unless it is misspelt.
pub fn is_known(store: &Store, name: &str) -> bool {
    if let Some(platform) = Platform::named(name) {
        return platform.is_known_to_cron();
    }
    let settings = store.settings();
    let may_be_added = || {
        store.dir.flavor == Flavor::Orchestrator
            || !settings.is_whole
            || loose::truthy(settings.get("plugins.enabled"))
    };
    let is_a_word = ["", "local", "origin", "home", "api_server"].contains(&name);
    !is_a_word && (is_running(store, name) || may_be_added() && !Platform::is_misspelt(name))
}

fn is_running(store: &Store, key: &str) -> bool {
    let state = store.vitals().platform_states.get(key);
    state.is_some_and(|state| state == "connected")
}

/// The home channels that the scheduler uses, in the order in which it tries them.
pub fn cron_homes(store: &Store) -> &[Surface] {
    store.links.home_channels.get_or_init(|| {
        let stated = home_channels(store.settings());
        if store.dir.flavor == Flavor::Orchestrator {
            return stated;
        }
        let built_in = PLATFORMS.iter().filter_map(|it| home_on(store, it));
        let of_plugins = stated.into_iter().filter(|home| {
            Platform::named(&home.platform).is_none() && is_known(store, &home.platform)
        });
        built_in.chain(of_plugins).collect()
    })
}

fn home_on(store: &Store, platform: &Platform) -> Option<Surface> {
    let settings = store.settings();
    // The gateway also takes a variable from the top of the config, where older releases saved it.
    let variable = |name: &str| {
        let read = |name: &str| {
            let in_env = settings.env.get(name).map(str::to_owned);
            in_env.or_else(|| text(&settings.root()[name]))
        };
        read(name).or_else(|| read(&name.replace("QQBOT_", "QQ_")))
    };
    let mut chat = platform.home_variable.and_then(variable);
    let mut thread = platform
        .home_variable
        .and_then(|name| variable(&format!("{name}_THREAD_ID")));
    if platform.name == "telegram" {
        thread = variable("TELEGRAM_CRON_THREAD_ID").or(thread);
    }
    if chat.is_none() && store.release().targets_follow_home {
        let home = setting(settings, platform.name, "home_channel");
        chat = text(&home["chat_id"]).map(|id| settings.env.expand(&id));
        thread = thread.or(text(&home["thread_id"]));
    }
    Some(Surface::new(platform.name, chat?, thread))
}

/// `None` also where only Hermes can tell.
pub fn fault(reader: &Reader, store: &Store, name: &str) -> Option<PlatformFault> {
    if !is_known(store, name) {
        return Some(PlatformFault::Unknown);
    }
    let root = reader.root();
    let profile = &store.dir.name;
    let is_routed = || {
        let routes = routes(root);
        let mut own = routes.iter().filter(|route| route.profile == **profile);
        own.any(|route| route.enabled && route.platform.eq_ignore_ascii_case(name))
    };
    let borrows_roots = || {
        is_routed()
            || !root.settings().is_whole
            || shares_roots_variables(reader) && own_fault(root, name).is_none()
    };
    // A gateway can have its credentials from its own environment, which no file shows.
    let is_connected = is_running(store, name) || is_running(root, &format!("{profile}:{name}"));
    if is_connected || !profile.is_root() && borrows_roots() {
        return None;
    }
    own_fault(store, name)
}

fn own_fault(store: &Store, name: &str) -> Option<PlatformFault> {
    let settings = store.settings();
    let platform = Platform::named(name)?;
    let has_relay = settings.env.get("GATEWAY_RELAY_URL").is_some()
        || blocks(settings, "relay").into_iter().any(loose::truthy);
    if !settings.is_whole || has_relay {
        return None;
    }
    let enabled = switch(&settings.root()[name]["enabled"])
        .or_else(|| switch(setting(settings, name, "enabled")));
    if enabled == Some(false) && store.release().one_gateway {
        return Some(PlatformFault::SwitchedOff);
    }
    // One listener takes the webhooks of every profile, and only the root's variable opens it.
    let reads_env = name != "webhook"
        || store.dir.name.is_root()
        || !store.release().one_gateway
        || store.vitals().gateway_is_recorded;
    let has_credentials = settings.has_secret_source()
        || reads_env && is_in_env(settings, platform)
        || may_be_in_config(settings, name, enabled == Some(true));
    (!has_credentials).then_some(PlatformFault::NoCredentials)
}

fn is_in_env(settings: &Settings, platform: &Platform) -> bool {
    if platform.credentials.is_empty() {
        let prefix = format!("{}_", platform.name.to_uppercase());
        let mut names = settings.env.exposed().map(|(name, _)| name);
        return names.any(|name| name.starts_with(&prefix) && !name.contains("_HOME_"));
    }
    let is_set = |name: &&str| match settings.env.get(name) {
        Some(word) if name.ends_with("_ENABLED") => switch(&word.into()) == Some(true),
        value => value.is_some(),
    };
    platform
        .credentials
        .iter()
        .any(|all| all.iter().all(is_set))
}

fn may_be_in_config(settings: &Settings, name: &str, is_enabled: bool) -> bool {
    let has = |key: &str| loose::truthy(setting(settings, name, key));
    match name {
        "telegram" | "discord" | "slack" => is_enabled && (has("token") || has("api_key")),
        "webhook" => is_enabled,
        // The others each have keys of their own.
        _ => {
            let own = blocks(settings, name).into_iter();
            let mut keys = own.chain([&settings.root()[name]]).flat_map(members);
            keys.any(|(key, _)| key != "enabled" && key != "home_channel")
        }
    }
}
