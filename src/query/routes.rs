//! Hermes's rules for routing a chat to a profile.

use crate::home::{Reader, Store, link};
use crate::model::{Binding, Condition, ProfileName, Route};

/// Why a route can never match, and what to do.
pub fn why_inert(reader: &Reader, store: &Store, route: &Route) -> Option<(String, &'static str)> {
    let mut named = [Some(&route.profile), route.bot_profile.as_ref()]
        .into_iter()
        .flatten();
    if !link::multiplexes(store) {
        Some((
            "multiplex_profiles is off".into(),
            "Set gateway.multiplex_profiles: true, then restart the gateway.",
        ))
    } else if route.unquoted_id {
        Some((
            "an id is written as a number".into(),
            "Put the route's ids in quotes.",
        ))
    } else if route.platform.is_empty() {
        Some(("it names no platform".into(), "Give the route a platform."))
    } else {
        let missing = named.find(|name| reader.store(&name.to_lowercase()).is_none())?;
        Some((
            format!("there is no profile \"{missing}\""),
            "Create that profile, or mend the route.",
        ))
    }
}

/// The route's score, if every id that it gives fits the chat and the chat's messages come through its bot.
pub fn score(route: &Route, chat: &Binding, bot: &ProfileName) -> Option<u8> {
    let fits = |(condition, id): &(Condition, &str)| {
        let is = |own: &Option<String>| own.as_deref() == Some(*id);
        match condition {
            Condition::User => is(&chat.user_id),
            Condition::Thread => is(&chat.thread_id),
            Condition::Chat => is(&chat.chat_id) || is(&chat.parent_chat_id),
            Condition::Guild => is(&chat.guild_id),
        }
    };
    let conditions: Vec<_> = route.conditions().collect();
    let is_for_this_bot = route
        .bot_profile
        .as_deref()
        .unwrap_or("default")
        .eq_ignore_ascii_case(bot);
    let matches = route.platform == chat.platform && is_for_this_bot && conditions.iter().all(fits);
    matches.then(|| {
        conditions
            .iter()
            .map(|(condition, _)| *condition as u8)
            .sum()
    })
}
