//! `channel_directory.json`, which gives chats their names.

use super::*;

const FILE: &str = "channel_directory.json";

#[derive(Default)]
pub struct ChannelDirectory(pub Value);

impl CachedStore for ChannelDirectory {
    const FILES: &'static [&'static str] = &[FILE];

    fn read(dir: &ProfileDir, _: &Problems) -> Source<Self> {
        // The gateway rebuilds it, so one that cannot be read is no problem.
        let document = dir.json(StoreKind::Channels, FILE).into_present();
        Source::Present(Self(document.unwrap_or_default().value))
    }
}

impl ChannelDirectory {
    /// The id of the chat that is called `name`, with or without a leading `#`.
    pub fn id_of(&self, platform: &str, name: &str) -> Option<&str> {
        let name = name.trim_start_matches('#');
        let chats = self.0["platforms"][platform].as_array()?;
        let mut named = chats.iter().filter(|chat| {
            chat["name"]
                .as_str()
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
        });
        named.find_map(|chat| chat["id"].as_str())
    }
}
