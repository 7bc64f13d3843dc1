//! Bindings: current chats, then the sessions that chats have had, then cron jobs' own.

use itertools::chain;
use std::collections::HashMap;

use super::parts::about;
use super::*;
use crate::model::{Binding, Surface, Trigger, Usage};
use crate::query::bindings::{self, BindingPlace};
use crate::query::{chat_state, obligations};

pub struct ChatBinding {
    pub binding: Binding,
    /// What its chat or its job is called now, which finds its past sessions too.
    present_name: Option<String>,
}

pub fn items(reader: &Reader) -> Items<ChatBinding> {
    items_at(bindings::all(reader))
}

pub fn items_at(places: Vec<BindingPlace>) -> Items<ChatBinding> {
    let mut names = HashMap::new();
    for place in &places {
        let BindingPlace::Listed(it) = place else {
            break;
        };
        names.insert(
            (it.profile.clone(), it.session_key.clone()),
            it.name.clone(),
        );
    }
    let key = |place: &BindingPlace| match place {
        BindingPlace::Listed(it) => key_of((&it.store, &it.session_key, &it.session_id)),
        BindingPlace::Past(place) => key_of((place.store, place.row.row)),
    };
    Items::paged(places, key, move |scene: &Scene<'_>, page| {
        let named = |binding: Binding| {
            let profile = &binding.profile;
            let key = (profile.clone(), binding.session_key.clone());
            let present_name = match &binding.job_id {
                Some(id) => scene
                    .reader
                    .name_of(&JobRef::new(profile, id))
                    .map(Into::into),
                None => names.get(&key).cloned().flatten(),
            };
            ChatBinding {
                binding,
                present_name,
            }
        };
        bindings::read(scene.reader, &page)
            .into_iter()
            .map(|binding| binding.map(named))
            .collect()
    })
}

pub fn chat_label(binding: &Binding) -> String {
    let job = binding.job_id.as_ref().map(|id| format!("cron:{id}"));
    binding
        .surface()
        .map(|chat| chat.to_string())
        .or(job)
        .unwrap_or(binding.platform.clone())
}

impl ChatBinding {
    pub fn state(&self) -> &'static str {
        if self.binding.current {
            "current"
        } else {
            "ended"
        }
    }
}

impl Listed for ChatBinding {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("STATE", 0).falling(), |it, _| {
            let is_current = it.binding.current;
            Cell::new(if is_current { Tone::Good } else { Tone::Dim }, it.state())
                .sorted_by(Some(f64::from(is_current)))
        }),
        column(Heading::profile(1), |it, _| Cell::dim(&it.binding.profile)),
        column(elastic("CHAT", 0, 20), |it, _| {
            Cell::plain(chat_label(&it.binding)).sorted_as(it.binding.chat_id.as_deref())
        }),
        column(elastic("NAME", 2, 10), |it, _| {
            Cell::optional(Tone::Plain, it.binding.name.as_ref())
        }),
        column(
            rigid("SINCE", 4).only(ShownOn::Screen).falling(),
            |it, scene| {
                let started = it.binding.started_at;
                Cell::optional(Tone::Plain, started.map(|at| scene.clock.distance(at)))
                    .sorted_by(started)
            },
        ),
        column(rigid("TRIGGER", 5), |it, _| Cell::dim(it.binding.trigger)),
        column(rigid("HANDOFF", 6), |it, _| {
            Cell::optional(
                Tone::Dim,
                it.binding.handoff.as_ref().map(|handoff| &handoff.state),
            )
        }),
        column(elastic("SESSION", 3, 15), |it, _| {
            Cell::dim(it.binding.session_id.as_deref().unwrap_or("-"))
        }),
    ];
    const FACETS: &'static [Facet] = &[Facet::Profile, Facet::State, Facet::Deliver, Facet::Since];
    const STORES: &'static [StoreKind] = &[StoreKind::State, StoreKind::RoutingMirror];
    const EMPTY: &'static str = "No bindings.";

    fn vocabulary(_: Facet) -> Vec<String> {
        strings(["current", "ended"])
    }

    fn values(&self, facet: Facet, _: &Scene<'_>) -> Vec<String> {
        match facet {
            Facet::State => strings([self.state()]),
            Facet::Deliver => strings(self.binding.surface()),
            _ => about::profile_values(&self.binding.profile, facet),
        }
    }

    fn texts(&self, _: &Scene<'_>) -> RowTexts {
        let it = &self.binding;
        let ids = chain!(&it.chat_id, &it.session_key, &it.user_id, &it.slot);
        about::profile_texts(&it.profile)
            .with(Part::Name, it.name.iter().chain(&self.present_name))
            .with(Part::Target, [chat_label(it)])
            .with(Part::Id, ids)
            .with(Part::Id, &it.session_id)
            .with(Part::Id, &it.job_id)
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        self.binding.started_at
    }

    /// A chat is a problem while it is owed a message.
    fn is_problem(&self, scene: &Scene<'_>) -> bool {
        let is_owed = |chat: Surface| {
            obligations::owed(scene.reader, scene.clock.now).any(|owed| owed.surface == chat)
        };
        self.binding.current && self.binding.surface().is_some_and(is_owed)
    }
}

impl Printed for ChatBinding {
    fn json<'a>(&'a self, scene: &'a Scene<'_>) -> impl Serialize + 'a {
        let is_current_chat = self.binding.current && self.binding.trigger != Trigger::Cron;
        BindingJson {
            binding: &self.binding,
            now: is_current_chat.then(|| ChatJson::of(&self.binding, scene)),
        }
    }
}

#[derive(Serialize)]
struct BindingJson<'a> {
    #[serde(flatten)]
    binding: &'a Binding,
    #[serde(flatten)]
    now: Option<ChatJson>,
}

/// How a chat stands now.
#[derive(Serialize)]
pub struct ChatJson {
    model: Option<String>,
    model_is_pinned: bool,
    approvals_off: Option<bool>,
    context_tokens: Option<u64>,
    context_limit: Option<u64>,
    answering_since: Option<Time>,
    answering_in: Vec<String>,
    usage: Option<Usage>,
    chat_usage: Option<Usage>,
}

impl ChatJson {
    pub fn of(chat: &Binding, Scene { reader, clock, .. }: &Scene<'_>) -> Self {
        let turn = chat_state::open_turn(reader, chat, clock.now).filter(|it| it.is_running());
        Self {
            model: chat_state::model(reader, chat),
            model_is_pinned: chat.pinned_model().is_some(),
            approvals_off: chat.entry.as_ref().and_then(|it| it.approvals_off),
            context_tokens: chat_state::context_tokens(chat),
            context_limit: chat_state::context_limit(reader, chat),
            answering_since: turn.as_ref().map(|it| it.since),
            answering_in: turn.map(|it| it.tools).unwrap_or_default(),
            usage: chat_state::usage(reader, chat),
            chat_usage: chat_state::spending(reader, chat).map(|it| it.usage.total()),
        }
    }
}
