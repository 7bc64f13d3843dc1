//! Where a job's `deliver` sends its output, by Hermes's rules.

use super::settings::Settings;
use crate::model::job::Surface;
use crate::model::loose::{members, text};
use serde_json::Value;

const HOME_SUFFIXES: [&str; 3] = ["_HOME_CHANNEL", "_HOME_ROOM", "_HOME_ADDRESS"];

/// Each platform's home channel. An orchestrator's `home` comes first.
pub fn home_channels(settings: &Settings) -> Vec<Surface> {
    let in_env = settings.env.entries.iter().map(|(name, value)| (name, Some(value.expose().trim().to_owned())));
    // Older releases saved the variable at the top of the config.
    let variables = in_env.chain(members(settings.root()).map(|(name, value)| (name, text(value))));
    let named = variables.filter_map(|(name, chat)| {
        let platform = HOME_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))?.to_lowercase();
        let thread_id = settings.env.get(&format!("{name}_THREAD_ID")).map(str::to_owned);
        Some(Surface { platform, chat_id: chat.filter(|chat| !chat.is_empty())?, thread_id })
    });
    let configured = settings.gateway_layers("platforms").flat_map(members).filter_map(|(platform, block)| {
        let home = &block["home_channel"];
        let chat_id = text(&home["chat_id"]).or_else(|| text(home))?;
        Some(Surface {
            platform: platform.clone(),
            chat_id: settings.env.expand(&chat_id),
            thread_id: text(&home["thread_id"]),
        })
    });
    let mut homes: Vec<Surface> = Vec::new();
    for home in Surface::from_record(settings.get("home")).into_iter().chain(named).chain(configured) {
        if !homes.iter().any(|known| known.platform == home.platform) {
            homes.push(home);
        }
    }
    homes
}

#[derive(Clone, Debug, Default)]
pub struct Addresses {
    pub homes: Vec<Surface>,
    /// `channel_directory.json`, which gives chats their names.
    pub directory: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Targets {
    pub chats: Vec<Surface>,
    /// The parts of `deliver` that lead to no chat.
    pub unresolved: Vec<String>,
}

impl Addresses {
    pub fn resolve(&self, deliver: &str, origin: Option<&Surface>) -> Targets {
        let mut targets = Targets::default();
        for part in deliver.split(',').map(str::trim).filter(|part| !part.is_empty() && *part != "local") {
            let chats: Vec<Surface> = match part.split_once(':') {
                Some((platform, chat)) => self.explicit(&platform.to_lowercase(), chat.trim()).into_iter().collect(),
                None if part.eq_ignore_ascii_case("all") => self.homes.clone(),
                None if part == "home" => self.homes.first().cloned().into_iter().collect(),
                None if part == "origin" => origin.or(self.homes.first()).cloned().into_iter().collect(),
                None => {
                    let mut known = origin.into_iter().chain(&self.homes);
                    known.find(|chat| chat.platform.eq_ignore_ascii_case(part)).cloned().into_iter().collect()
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

    fn explicit(&self, platform: &str, chat: &str) -> Option<Surface> {
        const USUAL: [&str; 7] = ["telegram", "discord", "slack", "matrix", "mattermost", "signal", "whatsapp"];
        // Plugins add platforms, so only a near miss of a usual one is taken for a slip.
        if !USUAL.contains(&platform) && USUAL.iter().any(|usual| strsim::osa_distance(platform, usual) == 1) {
            return None;
        }
        let listed = self.directory["platforms"][platform].as_array().into_iter().flatten();
        let named = |entry: &&Value| {
            entry["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(chat.trim_start_matches('#')))
        };
        let chat = listed.filter(named).find_map(|entry| entry["id"].as_str()).unwrap_or(chat);
        // Matrix ids hold colons themselves, and their threads start with `$`.
        let split = if platform == "matrix" { chat.rfind(":$") } else { chat.find(':') };
        let (chat_id, thread) = chat.split_at(split.unwrap_or(chat.len()));
        let thread_id = thread.get(1..).filter(|thread| !thread.is_empty()).map(str::to_owned);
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
        let home = Surface { platform: "slack".into(), chat_id: "C1".into(), thread_id: None };
        let directory = serde_json::json!({"platforms": {"discord": [{"id": "77", "name": "lobby"}]}});
        let targets = Addresses { homes: vec![home], directory }
            .resolve("local, origin,telegram,telegram:-1:7,matrix:!a:b.org,discord:#lobby,slack,telegarm:1", None);
        let chats: Vec<_> =
            targets.chats.iter().map(|chat| (chat.chat_id.as_str(), chat.thread_id.as_deref())).collect();
        assert_eq!(chats, [("C1", None), ("-1", Some("7")), ("!a:b.org", None), ("77", None)]);
        assert_eq!(targets.unresolved, ["telegram", "telegarm:1"]);
    }
}
