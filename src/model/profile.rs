//! A profile's settings as they may be shown: a secret is only a name and whether it is set.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{ProfileName, Surface, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Flavor {
    #[default]
    Hermes,
    Orchestrator,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Profile {
    pub name: ProfileName,
    pub flavor: Flavor,
    /// Relative to the root home.
    pub path: String,
    pub persona: Option<Persona>,
    pub model: Option<String>,
    pub provider: Option<String>,
    /// As configured; `None` means the host's.
    pub timezone: Option<String>,
    pub worker: Option<Worker>,
    pub channels: Vec<Channel>,
    pub multiplex: bool,
    pub routes: Vec<Route>,
    pub expiry: Expiry,
    pub home_channels: Vec<Surface>,
    pub subscriptions: Vec<Subscription>,
    pub access: BTreeMap<String, Access>,
    pub secrets: Vec<SecretName>,
    pub other_config_keys: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Persona {
    pub file: &'static str,
    pub sha256: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Worker {
    pub harness: String,
    pub model: Option<String>,
    pub cwd: Option<String>,
    pub env: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Channel {
    pub platform: String,
    pub enabled: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Route {
    pub name: Option<String>,
    pub platform: String,
    pub profile: String,
    pub guild_id: Option<String>,
    pub chat_id: Option<String>,
    pub thread_id: Option<String>,
    pub user_id: Option<String>,
    /// The profile whose bot must receive the message; the root's if none is named.
    pub bot_profile: Option<String>,
    pub enabled: bool,
    /// An id is written as a number, and this release of Hermes never matches one.
    pub unquoted_id: bool,
}

/// A kind of id that a route can ask for, and its weight. The matching route that weighs most wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Condition {
    User = 16,
    Thread = 8,
    Chat = 4,
    Guild = 2,
}

impl Route {
    pub fn label(&self) -> String {
        self.name
            .clone()
            .unwrap_or_else(|| format!("{} to {}", self.platform, self.profile))
    }

    /// The ids that it asks for.
    pub fn conditions(&self) -> impl Iterator<Item = (Condition, &str)> {
        let ids = [
            (Condition::User, &self.user_id),
            (Condition::Thread, &self.thread_id),
            (Condition::Chat, &self.chat_id),
            (Condition::Guild, &self.guild_id),
        ];
        ids.into_iter()
            .filter_map(|(condition, id)| Some((condition, id.as_deref()?)))
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Expiry {
    /// `none`, `idle`, `daily` or `both`.
    pub mode: String,
    pub idle_minutes: u64,
    pub at_hour: Option<u64>,
    pub scope: Option<String>,
    /// The config asks for an expiry that this release of Hermes does not apply.
    pub ignored: bool,
}

impl Expiry {
    pub fn on_idle(&self) -> bool {
        matches!(self.mode.as_str(), "idle" | "both")
    }

    pub fn daily_hour(&self) -> Option<u64> {
        if matches!(self.mode.as_str(), "daily" | "both") {
            self.at_hour
        } else {
            None
        }
    }

    pub fn in_words(&self) -> String {
        let idle = self
            .on_idle()
            .then(|| format!("after {} idle minutes", self.idle_minutes));
        let daily = self
            .daily_hour()
            .map(|hour| format!("daily at {hour:02}:00"));
        let rules: Vec<_> = itertools::chain!(idle, daily, self.scope.clone()).collect();
        if self.ignored {
            "never: this release of Hermes ignores session_reset".into()
        } else if rules.is_empty() {
            "never".into()
        } else {
            rules.join(", ")
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Subscription {
    pub name: String,
    pub description: Option<String>,
    pub events: Vec<String>,
    pub deliver: String,
    pub chat_id: Option<String>,
    pub secret_set: bool,
}

/// Who may talk to the agent on one platform; `gateway` stands for all of them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Access {
    pub open: bool,
    pub allowed: Vec<String>,
    pub admins: Vec<String>,
    pub paired: Vec<Pairing>,
    pub pending: Vec<Pairing>,
}

impl Access {
    pub fn users(&self) -> impl Iterator<Item = &String> {
        let paired = self.paired.iter().map(|it| &it.user_id);
        self.allowed.iter().chain(paired)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Pairing {
    pub user_id: String,
    pub user_name: Option<String>,
    pub at: Option<Time>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SecretName {
    pub name: String,
    pub file: &'static str,
    pub set: bool,
}
