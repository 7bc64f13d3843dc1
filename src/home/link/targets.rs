//! Where a job's `deliver` sends its output today, by Hermes's rules. `past_targets.rs` says where a fire sent it.

use super::platforms::{cron_homes, is_known, shares_roots_variables};
use crate::home::{Reader, Store};
use crate::model::platform::{BOT_CHAT, Platform};
use crate::model::{Flavor, Job, Surface, chat_id};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Targets {
    pub chats: Vec<Surface>,
    /// The parts of `deliver` that lead to no chat.
    pub unresolved: Vec<String>,
}

/// Where a job sends its answer.
pub fn targets(reader: &Reader, job: &Job) -> Targets {
    resolve(reader, &job.profile, &job.deliver, job.origin.as_deref())
}

/// Where a job sends the notice of a failed run.
pub fn failure_targets(reader: &Reader, job: &Job) -> Targets {
    let deliver = job.failure_deliver.as_ref().unwrap_or(&job.deliver);
    resolve(reader, &job.profile, deliver, job.origin.as_deref())
}

pub fn resolve(reader: &Reader, profile: &str, deliver: &str, origin: Option<&Surface>) -> Targets {
    let Some(store) = reader.store(profile) else {
        return Targets::default();
    };
    let with_homes_of = |holder: &Store| {
        let addresses = Addresses {
            reader,
            store,
            homes: cron_homes(holder),
            origin: origin.filter(|it| !(is_request(it) && store.release().ignores_api_origin)),
        };
        addresses.resolve(deliver)
    };
    let own = with_homes_of(store);
    if own.unresolved.is_empty() || !shares_roots_variables(reader) {
        return own;
    }
    let shared = with_homes_of(reader.root());
    if shared.unresolved.len() < own.unresolved.len() {
        shared
    } else {
        own
    }
}

/// The parts of a `deliver` that are meant to send something.
pub fn parts(deliver: &str) -> impl Iterator<Item = &str> {
    let parts = deliver.split(',').map(str::trim);
    parts.filter(|part| !part.is_empty() && !part.eq_ignore_ascii_case("local"))
}

/// Nothing can be sent back to an HTTP request.
fn is_request(chat: &Surface) -> bool {
    chat.platform == "api_server"
}

/// What one job can send to.
struct Addresses<'a> {
    reader: &'a Reader,
    store: &'a Store,
    homes: &'a [Surface],
    origin: Option<&'a Surface>,
}

impl Addresses<'_> {
    fn resolve(&self, deliver: &str) -> Targets {
        let mut targets = Targets::default();
        for part in parts(deliver) {
            let mut chats = if part.eq_ignore_ascii_case("all") {
                self.all()
            } else {
                Vec::from_iter(self.one(part))
            };
            chats.retain(|chat| !is_request(chat));
            if chats.is_empty() {
                targets.unresolved.push(part.into());
            }
            for chat in chats {
                if !targets.chats.contains(&chat) {
                    targets.chats.push(chat);
                }
            }
        }
        targets
    }

    fn one(&self, part: &str) -> Option<Surface> {
        let (platform, chat) = match part.split_once(':') {
            Some((platform, chat)) => (platform, Some(chat)),
            None => (part, None),
        };
        match (platform.to_lowercase().as_str(), chat) {
            (BOT_CHAT, profile) => self.bot_chat(profile.unwrap_or_default()),
            (platform, Some(chat)) => self.explicit(platform, chat),
            _ if part == "origin" => self.origin().or_else(|| self.first_home()),
            _ if part == "home" && self.is_orchestrator() => self.first_home(),
            _ => self.bare(part),
        }
    }

    fn is_orchestrator(&self) -> bool {
        self.store.dir.flavor == Flavor::Orchestrator
    }

    fn follows_home(&self) -> bool {
        self.store.release().targets_follow_home
    }

    fn home_on(&self, platform: &str) -> Option<&Surface> {
        let mut homes = self.homes.iter();
        homes.find(|home| home.platform.eq_ignore_ascii_case(platform))
    }

    /// A platform that has no variable for its home channel is used only when it is named.
    fn listed_homes(&self) -> impl Iterator<Item = &Surface> {
        self.homes.iter().filter(|home| {
            Platform::named(&home.platform).is_none_or(|it| it.home_variable.is_some())
        })
    }

    fn first_home(&self) -> Option<Surface> {
        self.listed_homes().next().cloned()
    }

    fn all(&self) -> Vec<Surface> {
        let platforms = self.listed_homes().map(|home| &home.platform);
        platforms.filter_map(|name| self.bare(name)).collect()
    }

    /// Slack gives every message a thread, so Hermes does not take one in the home channel for a conversation.
    fn origin(&self) -> Option<Surface> {
        let origin = self.origin?;
        let is_slack_thread = origin.platform == "slack" && origin.thread_id.is_some();
        match self.home_on("slack") {
            Some(home) if self.follows_home() && is_slack_thread && home.is_same_chat(origin) => {
                Some(home.clone())
            }
            _ => Some(origin.clone()),
        }
    }

    fn bare(&self, platform: &str) -> Option<Surface> {
        let home = self.home_on(platform);
        let chat = match self.origin.filter(|origin| origin.platform == platform) {
            Some(origin) if self.follows_home() => home.or(Some(origin)),
            Some(origin) => Some(origin),
            None if is_known(self.store, &platform.to_lowercase()) => home,
            None => None,
        };
        chat.cloned()
    }

    fn bot_chat(&self, profile: &str) -> Option<Surface> {
        let profile = match profile.trim() {
            "" => self.store.dir.name.to_string(),
            named => named.to_lowercase(),
        };
        let exists = self.store.release().has_bot_chat && self.reader.store(&profile).is_some();
        exists.then(|| Surface::new(BOT_CHAT, profile, None))
    }

    fn explicit(&self, platform: &str, typed: &str) -> Option<Surface> {
        let exists = Platform::named(platform).is_some() || is_known(self.store, platform);
        if !exists || typed.trim().is_empty() {
            return None;
        }
        let by_id = |text: &str| {
            let may_be_a_person = platform == "slack" && self.follows_home();
            let person = may_be_a_person.then(|| chat_id::slack_person(text));
            person.flatten().or_else(|| chat_id::parse(platform, text))
        };
        let by_name = || {
            let id = self.store.channels().id_of(platform, typed);
            let text = id.unwrap_or(typed);
            by_id(text).unwrap_or_else(|| Surface::new(platform, text, None))
        };
        let mut chat = by_id(typed).unwrap_or_else(by_name);
        // On Slack, naming the chat that the job came from keeps the thread that it came from.
        if let Some(origin) = self.origin
            && self.follows_home()
            && platform == "slack"
            && chat.thread_id.is_none()
            && chat.is_same_chat(origin)
            && !self
                .home_on("slack")
                .is_some_and(|it| it.is_same_chat(&chat))
        {
            chat.thread_id.clone_from(&origin.thread_id);
        }
        Some(chat)
    }
}
