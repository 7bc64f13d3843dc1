//! Everything about one chat: who serves it and why, what it is owed and what is sent to it.

use std::sync::Arc;

use serde::Serialize;

use super::obligations;
use super::routes::{score, why_inert};
use crate::home::{Reader, Store, link};
use crate::model::words::words_of;
use crate::model::{
    Binding, Fit, Job, JobId, Obligation, Part, ProfileName, Route, RowTexts, Surface, Time,
};

#[derive(Clone, Debug, Serialize)]
pub struct Chat {
    #[serde(flatten)]
    pub surface: Surface,
    pub name: Option<String>,
    /// The profile that would get the chat's next message.
    pub profile: ProfileName,
    pub route: Option<String>,
    pub why: String,
    /// The other routes for this chat, each with why it loses.
    pub other_routes: Vec<String>,
    pub undelivered: Vec<Arc<Obligation>>,
    pub jobs: Vec<SendingJob>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SendingJob {
    pub profile: ProfileName,
    pub id: Option<JobId>,
    pub name: String,
}

/// The profile whose gateway takes the chat's messages, and the profile whose bot they arrive through.
pub fn gateway_and_bot<'a>(reader: &'a Reader, binding: &Binding) -> (&'a Store, ProfileName) {
    let root = reader.root();
    if root.release().one_gateway {
        let has_own_bot = |store: &&Store| {
            let channels = &link::profile(store).channels;
            channels
                .iter()
                .any(|channel| channel.enabled && channel.platform == binding.platform)
        };
        let bot = reader
            .store(&binding.profile)
            .filter(has_own_bot)
            .unwrap_or(root);
        return (root, bot.dir.name.clone());
    }
    let has_own_gateway =
        |store: &&Store| !link::routes(store).is_empty() || !link::multiplexes(root);
    let own = reader.store(&binding.store).filter(has_own_gateway);
    (own.unwrap_or(root), ProfileName::root())
}

pub fn chat(reader: &Reader, binding: &Binding, now: Time) -> Option<Chat> {
    let surface = binding.surface()?;
    let (gateway, bot) = gateway_and_bot(reader, binding);
    let unrouted = if bot.is_root() {
        &gateway.dir.name
    } else {
        &bot
    };
    let routes = link::routes(gateway);
    let mut fitting: Vec<_> = routes
        .iter()
        .filter_map(|route| Some((score(route, binding, &bot)?, route)))
        .collect();
    fitting.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    let why_unused = |route: &Route| {
        if route.enabled {
            why_inert(reader, gateway, route).map(|(why, _)| why)
        } else {
            Some("it is disabled".into())
        }
    };
    let mut winner = None::<(u8, &Route)>;
    let mut other_routes = Vec::new();
    for (score, route) in fitting {
        let loses = match (why_unused(route), winner) {
            (Some(why), _) => why,
            (None, Some((best, _))) if best > score => format!("it scores only {score}"),
            (None, Some(_)) => "it ties, and comes later in the file".into(),
            (None, None) => {
                winner = Some((score, route));
                continue;
            }
        };
        other_routes.push(format!(
            "\"{}\" (to {}) loses: {loses}",
            route.label(),
            route.profile
        ));
    }
    let why = winner.map_or_else(
        || format!("no route matches, so {unrouted} answers"),
        |(score, route)| {
            let ids: String = route
                .conditions()
                .map(|(condition, _)| format!(", {condition}"))
                .collect();
            format!(
                "the route \"{}\" wins with score {score}: it matches on platform{ids}",
                route.label()
            )
        },
    );
    let same_chat = |other: &Surface| {
        (&other.platform, &other.chat_id) == (&surface.platform, &surface.chat_id)
    };
    let owed = reader
        .stores
        .iter()
        .flat_map(|store| &link::obligations_in(reader, store).all);
    let all_jobs = reader.stores.iter().flat_map(|store| &store.jobs().jobs);
    // Resolving thousands of jobs for each key is slow, and most spell out another chat's id.
    let names_another = |job: &Job| {
        let explicit = |part: &str| {
            part.split(':')
                .nth(1)
                .is_some_and(|chat| chat.parse::<i64>().is_ok() && chat != surface.chat_id)
        };
        job.deliver
            .split(',')
            .all(|part| part == "local" || explicit(part))
    };
    let senders = all_jobs.filter(|job| {
        !names_another(job) && link::targets(reader, job).chats.iter().any(same_chat)
    });
    Some(Chat {
        name: binding.name.clone(),
        profile: winner.map_or_else(
            || unrouted.clone(),
            |(_, route)| route.profile.to_lowercase().as_str().into(),
        ),
        route: winner.map(|(_, route)| route.label()),
        why,
        other_routes,
        undelivered: owed
            .filter(|obligation| {
                same_chat(&obligation.surface) && obligations::is_owed(reader, obligation, now)
            })
            .cloned()
            .collect(),
        jobs: senders
            .map(|job| SendingJob {
                profile: job.profile.clone(),
                id: job.id.clone(),
                name: job.name.clone(),
            })
            .collect(),
        surface,
    })
}

/// The chats that routes or jobs name and that match the text, for one that has had no session yet.
pub fn chats_without_sessions(reader: &Reader, typed: &str) -> Vec<Binding> {
    let words = words_of(typed);
    let mut found: Vec<Binding> = Vec::new();
    if words.is_empty() {
        return found;
    }
    for (_, store) in reader.stores_holding_scope() {
        let routed = link::routes(store).into_iter().filter_map(|route| {
            let surface = Surface {
                platform: route.platform,
                chat_id: route.chat_id?,
                thread_id: route.thread_id,
            };
            Some((surface, route.guild_id, route.name))
        });
        let senders = store.jobs().jobs.iter().filter(|it| it.deliver != "local");
        let sent_to = senders.flat_map(|job| link::targets(reader, job).chats);
        let owed = link::obligations_in(reader, store)
            .all
            .iter()
            .map(|obligation| obligation.surface.clone());
        for (surface, guild_id, name) in
            routed.chain(sent_to.chain(owed).map(|surface| (surface, None, None)))
        {
            let texts = RowTexts::default()
                .with(Part::Name, &name)
                .with(Part::Target, [&surface])
                .with(Part::Id, [&surface.chat_id]);
            if texts.fit(&words, reader.redactor()) == Some(Fit::Whole)
                && found
                    .iter()
                    .all(|known| known.surface().as_ref() != Some(&surface))
            {
                let profile = store.dir.name.clone();
                let Surface {
                    platform,
                    chat_id,
                    thread_id,
                } = surface;
                found.push(Binding {
                    store: profile.clone(),
                    profile,
                    platform,
                    chat_id: Some(chat_id),
                    thread_id,
                    guild_id,
                    name,
                    ..Binding::default()
                });
            }
        }
    }
    found
}
