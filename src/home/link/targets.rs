//! Where a job's `deliver` sends its output, by Hermes's rules.

use super::profile::{home_channels, multiplexes};
use crate::home::stores::channels::ChannelDirectory;
use crate::home::{Reader, Store};
use crate::model::{Job, Surface};

/// What a profile knows of the chats that it can send to.
struct Addresses<'a> {
    homes: &'a [Surface],
    directory: &'a ChannelDirectory,
    own_profile: &'a str,
    has_profile: &'a dyn Fn(&str) -> bool,
}

/// The "platform" of a profile's own conversation with its operator, which needs no channel.
pub const BOT_CHAT: &str = "bot-chat";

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
    let resolve_in = |store: &Store| {
        let addresses = Addresses {
            homes: store
                .links
                .home_channels
                .get_or_init(|| home_channels(store.settings())),
            directory: store.channels(),
            own_profile: profile,
            has_profile: &|name| reader.store(name).is_some(),
        };
        addresses.resolve(deliver, origin)
    };
    let own = reader.store(profile).map(resolve_in).unwrap_or_default();
    if own.unresolved.is_empty() || !multiplexes(reader.root()) {
        return own;
    }
    // A gateway that serves several profiles runs each with the root's variables too.
    let shared = resolve_in(reader.root());
    if shared.unresolved.len() < own.unresolved.len() {
        shared
    } else {
        own
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Targets {
    pub chats: Vec<Surface>,
    /// The parts of `deliver` that lead to no chat.
    pub unresolved: Vec<String>,
}

impl Addresses<'_> {
    fn resolve(&self, deliver: &str, origin: Option<&Surface>) -> Targets {
        // Nothing can be sent back to an HTTP request.
        let origin = origin.filter(|origin| origin.platform != "api_server");
        let mut targets = Targets::default();
        for part in deliver
            .split(',')
            .map(str::trim)
            .filter(|part| !part.is_empty() && *part != "local")
        {
            let chats: Vec<Surface> = match part.split_once(':') {
                None if part.eq_ignore_ascii_case(BOT_CHAT) => self.bot_chat(""),
                Some((platform, profile)) if platform.eq_ignore_ascii_case(BOT_CHAT) => {
                    self.bot_chat(profile)
                }
                Some((platform, chat)) => {
                    Vec::from_iter(self.explicit(&platform.to_lowercase(), chat.trim()))
                }
                None if part.eq_ignore_ascii_case("all") => self.homes.to_vec(),
                None if part == "home" => self.homes.first().cloned().into_iter().collect(),
                None if part == "origin" => {
                    origin.or(self.homes.first()).cloned().into_iter().collect()
                }
                None => {
                    let mut known = origin.into_iter().chain(self.homes);
                    let chat = known.find(|chat| chat.platform.eq_ignore_ascii_case(part));
                    Vec::from_iter(chat.cloned())
                }
            };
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

    fn bot_chat(&self, profile: &str) -> Vec<Surface> {
        let profile = match profile.trim() {
            "" => self.own_profile.to_owned(),
            named => named.to_lowercase(),
        };
        if !(self.has_profile)(&profile) {
            return Vec::new();
        }
        vec![Surface {
            platform: BOT_CHAT.into(),
            chat_id: profile,
            thread_id: None,
        }]
    }

    fn explicit(&self, platform: &str, chat: &str) -> Option<Surface> {
        const USUAL: [&str; 7] = [
            "telegram",
            "discord",
            "slack",
            "matrix",
            "mattermost",
            "signal",
            "whatsapp",
        ];
        // Plugins add platforms, so only a near miss of a usual one is taken for a slip.
        if !USUAL.contains(&platform)
            && USUAL
                .iter()
                .any(|usual| strsim::osa_distance(platform, usual) == 1)
        {
            return None;
        }
        let chat = self.directory.id_of(platform, chat).unwrap_or(chat);
        // Matrix ids hold colons themselves, and their threads start with `$`.
        let split = if platform == "matrix" {
            chat.rfind(":$")
        } else {
            chat.find(':')
        };
        let (chat_id, thread) = chat.split_at(split.unwrap_or(chat.len()));
        let thread_id = thread
            .get(1..)
            .filter(|thread| !thread.is_empty())
            .map(str::to_owned);
        (!chat_id.is_empty() && !platform.is_empty()).then(|| Surface {
            platform: platform.into(),
            chat_id: chat_id.into(),
            thread_id,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_deliver_resolves_alone() {
        let home = Surface {
            platform: "slack".into(),
            chat_id: "C1".into(),
            thread_id: None,
        };
        let directory =
            serde_json::json!({"platforms": {"discord": [{"id": "77", "name": "lobby"}]}});
        let targets = Addresses {
            homes: &[home],
            directory: &ChannelDirectory(directory),
            own_profile: "default",
            has_profile: &|_| false,
        }
        .resolve(
            "local, origin,telegram,telegram:-1:7,matrix:!a:b.org,discord:#lobby,slack,telegarm:1",
            None,
        );
        let chats: Vec<_> = targets
            .chats
            .iter()
            .map(|chat| (chat.chat_id.as_str(), chat.thread_id.as_deref()))
            .collect();
        assert_eq!(
            chats,
            [
                ("C1", None),
                ("-1", Some("7")),
                ("!a:b.org", None),
                ("77", None)
            ]
        );
        assert_eq!(targets.unresolved, ["telegram", "telegarm:1"]);
    }
}
