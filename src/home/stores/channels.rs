//! `channel_directory.json`, which gives chats their names, and the operator's own names in `channel_aliases.json`.

use std::collections::HashMap;

use itertools::Itertools;

use super::*;
use crate::syntax::loose::{members, text};

const FILE: &str = "channel_directory.json";
const ALIASES: &str = "channel_aliases.json";

/// By platform.
#[derive(Default)]
pub struct ChannelDirectory(HashMap<String, Vec<Chat>>);

#[derive(Default)]
struct Chat {
    id: String,
    /// These two are in the form in which they are compared.
    name: String,
    guild: String,
    kind: Option<String>,
}

impl CachedStore for ChannelDirectory {
    const FILES: &'static [&'static str] = &[FILE, ALIASES];

    fn read(dir: &ProfileDir, _: &Problems) -> Source<Self> {
        // Hermes does without one that it cannot read, so that is no problem.
        let [directory, aliases] = [FILE, ALIASES].map(|file| {
            let document = dir.json(StoreKind::Channels, file).into_present();
            document.unwrap_or_default().value
        });
        Source::Present(Self::new(&directory, &aliases))
    }
}

fn comparable(name: &str) -> String {
    name.trim_start_matches('#').trim().to_lowercase()
}

impl ChannelDirectory {
    pub fn new(directory: &Value, aliases: &Value) -> Self {
        let chat = |record: &Value| {
            Some(Chat {
                id: text(&record["id"])?,
                name: comparable(&text(&record["name"])?),
                guild: text(&record["guild"]).unwrap_or_default().to_lowercase(),
                kind: text(&record["type"]),
            })
        };
        let mut by_platform = HashMap::<String, Vec<Chat>>::new();
        for (platform, records) in members(&directory["platforms"]) {
            let chats = records.as_array().into_iter().flatten().filter_map(chat);
            by_platform.insert(platform.clone(), chats.collect());
        }
        for (platform, names) in members(aliases) {
            let chats = by_platform.entry(platform.clone()).or_default();
            for (id, name) in members(names) {
                let Some(name) = text(name).as_deref().map(comparable) else {
                    continue;
                };
                match chats.iter_mut().find(|chat| chat.id == *id) {
                    Some(chat) => chat.name = name,
                    None => chats.push(Chat {
                        id: id.clone(),
                        name,
                        ..Chat::default()
                    }),
                }
            }
        }
        Self(by_platform)
    }

    /// The id of the chat that is meant: by its id, its name, `guild/name`, or the start of only one name.
    pub fn id_of(&self, platform: &str, typed: &str) -> Option<&str> {
        let chats = self.0.get(platform)?;
        let name = comparable(typed);
        let is_named = |chat: &&Chat| {
            let is_labelled = |kind: &String| name == format!("{} ({kind})", chat.name);
            chat.name == name || platform != "discord" && chat.kind.iter().any(is_labelled)
        };
        let by_id = chats.iter().find(|chat| chat.id == typed.trim());
        let by_guild = || {
            let (guild, name) = name.rsplit_once('/')?;
            chats.iter().find(|it| it.guild == guild && it.name == name)
        };
        let by_start = || {
            let starting = chats.iter().filter(|chat| chat.name.starts_with(&name));
            starting.exactly_one().ok()
        };
        let found = by_id
            .or_else(|| chats.iter().find(is_named))
            .or_else(by_guild)
            .or_else(by_start)?;
        Some(&found.id)
    }
}
