//! Everything about one chat: who serves it and why, what it is owed and what is sent to it.

use super::profile_findings::inert;
use crate::home::Reader;
use crate::model::binding::Binding;
use crate::model::ids::{JobId, ProfileName};
use crate::model::job::{Job, Surface};
use crate::model::obligation::Obligation;
use crate::model::profile::Route;
use crate::model::query::Query;
use crate::model::time::Time;
use serde::Serialize;
use std::sync::Arc;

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
    pub jobs: Vec<Sender>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Sender {
    pub profile: ProfileName,
    pub id: Option<JobId>,
    pub name: String,
}

/// The route's score if every id that it gives fits the chat.
fn score(route: &Route, chat: &Binding) -> Option<u8> {
    let fits = |kind: &str, id: &str| match kind {
        "thread" => chat.thread_id.as_deref() == Some(id),
        "chat" => [&chat.chat_id, &chat.parent_chat_id].iter().any(|own| own.as_deref() == Some(id)),
        _ => chat.guild_id.as_deref() == Some(id),
    };
    let all_fit = route.platform == chat.platform && route.conditions().all(|(kind, id, _)| fits(kind, id));
    all_fit.then(|| route.conditions().map(|(.., score)| score).sum())
}

pub fn chat(reader: &Reader, binding: &Binding, now: Time) -> Option<Chat> {
    let surface = binding.surface()?;
    // The gateway that keeps the chat is the one whose routes apply.
    let gateway = reader
        .store(&binding.store)
        .filter(|store| !store.routes().is_empty() || !reader.root().multiplexes())
        .unwrap_or(reader.root());
    let routes = gateway.routes();
    let mut fitting: Vec<_> = routes.iter().filter_map(|route| Some((score(route, binding)?, route))).collect();
    fitting.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    let (mut winner, mut other_routes) = (None::<(u8, &Route)>, Vec::new());
    for (score, route) in fitting {
        let loses = match (inert(reader, gateway, route), winner) {
            _ if !route.enabled => "it is disabled".into(),
            (Some((why, _)), _) => why,
            (None, Some((best, _))) if best > score => format!("it scores only {score}"),
            (None, Some(_)) => "it ties, and comes later in the file".into(),
            (None, None) => {
                winner = Some((score, route));
                continue;
            }
        };
        other_routes.push(format!("\"{}\" (to {}) loses: {loses}", route.label(), route.profile));
    }
    let why = winner.map_or_else(
        || format!("no route matches, so {} answers", gateway.dir.name),
        |(score, route)| {
            let matched: Vec<_> = ["platform"].into_iter().chain(route.conditions().map(|(kind, ..)| kind)).collect();
            format!("the route \"{}\" wins with score {score}: it matches on {}", route.label(), matched.join(", "))
        },
    );
    let same_chat = |other: &Surface| (&other.platform, &other.chat_id) == (&surface.platform, &surface.chat_id);
    let owed = reader.stores.iter().flat_map(|store| &store.open_obligations().all);
    let all_jobs = reader.stores.iter().flat_map(|store| &store.jobs().jobs);
    // Resolving thousands of jobs for each key is slow, and most spell out another chat's id.
    let names_another = |job: &Job| {
        let explicit = |part: &str| {
            part.split(':').nth(1).is_some_and(|chat| chat.parse::<i64>().is_ok() && chat != surface.chat_id)
        };
        job.deliver.split(',').all(|part| part == "local" || explicit(part))
    };
    let senders = all_jobs.filter(|job| !names_another(job) && reader.targets(job).chats.iter().any(same_chat));
    Some(Chat {
        name: binding.name.clone(),
        profile: winner
            .map_or_else(|| gateway.dir.name.clone(), |(_, route)| route.profile.to_lowercase().as_str().into()),
        route: winner.map(|(_, route)| route.label()),
        why,
        other_routes,
        undelivered: owed
            .filter(|obligation| same_chat(&obligation.surface) && obligation.is_undelivered(now))
            .cloned()
            .collect(),
        jobs: senders
            .map(|job| Sender { profile: job.profile.clone(), id: job.id.clone(), name: job.name.clone() })
            .collect(),
        surface,
    })
}

/// The chats that routes or jobs name and that match the text, for one that has had no session yet.
pub fn chats_without_sessions(reader: &Reader, typed: &str) -> Vec<Binding> {
    let query = Query::new(typed);
    let mut found: Vec<Binding> = Vec::new();
    for store in reader.stores_holding_scope().map(|(_, store)| store).filter(|_| !query.is_empty()) {
        let routed = store.routes().into_iter().filter_map(|route| {
            Some((
                Surface { platform: route.platform, chat_id: route.chat_id?, thread_id: route.thread_id },
                route.guild_id,
                route.name,
            ))
        });
        let sent_to =
            store.jobs().jobs.iter().filter(|job| job.deliver != "local").flat_map(|job| reader.targets(job).chats);
        let owed = store.open_obligations().all.iter().map(|obligation| obligation.surface.clone());
        for (surface, guild_id, name) in routed.chain(sent_to.chain(owed).map(|surface| (surface, None, None))) {
            if query.matches(&[name.as_deref().unwrap_or_default()], &[&surface.to_string()])
                && found.iter().all(|known| known.surface().as_ref() != Some(&surface))
            {
                let (profile, Surface { platform, chat_id, thread_id }) = (store.dir.name.clone(), surface);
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
