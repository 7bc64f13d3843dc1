//! Chats, one row each: the troubled ones first, and then by when they were last active.

use std::collections::HashSet;

use itertools::chain;
use strum::VariantArray;

use super::bindings::{ChatJson, chat_label};
use super::facts::{Facts, labelled};
use super::parts::about;
use super::*;
use crate::health::chats;
use crate::health::finding::{Code, Finding};
use crate::model::{Binding, Clock};
use crate::query::bindings::{self, BindingPlace};
use crate::query::chat_state::{self, OpenTurn};
use crate::query::{channels, obligations};
use crate::text::{plural, quantity};

/// From this share of the model's limit, in percent, a conversation's size is coloured.
const NEARLY_FULL: u64 = 75;

/// What a chat's row leads with. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum ChatState {
    Down,
    Stuck,
    Misbound,
    Owed,
    /// Its turn was cut short, and Hermes may still resume it.
    Interrupted,
    Answering,
    /// The operator has stopped its gateway.
    Stopped,
    Yolo,
    Pinned,
    Current,
    /// Its next message starts a new session.
    Ended,
}

impl ChatState {
    fn is_trouble(self) -> bool {
        self <= Self::Owed
    }

    fn cell(self) -> Cell {
        let tone = match self {
            Self::Down => Tone::Alarm,
            Self::Stuck | Self::Misbound | Self::Owed => Tone::Bad,
            Self::Interrupted | Self::Stopped | Self::Yolo => Tone::Warn,
            Self::Answering | Self::Pinned => Tone::Accent,
            Self::Current => Tone::Good,
            Self::Ended => Tone::Dim,
        };
        let word = self.to_string();
        let word = if self.is_trouble() {
            word.to_uppercase()
        } else {
            word
        };
        Cell::new(tone, word).sorted_by(Some(f64::from(self as u8)))
    }
}

/// What can be said of a chat before its session is read.
#[derive(Clone, Default)]
pub struct Condition {
    /// All that hold, the worst first.
    states: Vec<ChatState>,
    pub findings: Vec<Finding>,
    turn: Option<OpenTurn>,
}

pub struct ChatRow {
    pub binding: Binding,
    pub condition: Condition,
}

pub fn items(reader: &Reader, clock: &Clock) -> Items<ChatRow> {
    let outages = channels::outages(reader, clock.now);
    let owed: HashSet<String> = obligations::owed(reader, clock.now)
        .map(|it| it.surface.to_string())
        .collect();
    let condition_of = |chat: &Binding| {
        let silencing = outages.iter().filter(|it| it.silences(reader, chat));
        let mut findings: Vec<_> = silencing.map(|it| chats::channel_down(it, clock)).collect();
        findings.extend(chats::of_chat(reader, chat, clock));
        let turn = chat_state::open_turn(reader, chat, clock.now);
        let has = |code| findings.iter().any(|it: &Finding| it.code == code);
        let holds = |state: &ChatState| match state {
            ChatState::Down => has(Code::ChannelDown),
            ChatState::Stuck => has(Code::ChatStuck),
            ChatState::Misbound => has(Code::ChatMisbound),
            ChatState::Owed => chat
                .surface()
                .is_some_and(|it| owed.contains(&it.to_string())),
            ChatState::Interrupted => turn.as_ref().is_some_and(|it| !it.is_running()),
            ChatState::Answering => turn.as_ref().is_some_and(OpenTurn::is_running),
            ChatState::Stopped => {
                !has(Code::ChannelDown)
                    && chat_state::gateway(reader, chat)
                        .vitals()
                        .gateway_is_down(clock.now)
            }
            ChatState::Yolo => chat
                .entry
                .as_ref()
                .is_some_and(|it| it.approvals_off == Some(true)),
            ChatState::Pinned => chat.pinned_model().is_some(),
            ChatState::Current | ChatState::Ended => false,
        };
        let states = ChatState::VARIANTS.iter().copied().filter(holds).collect();
        Condition {
            states,
            findings,
            turn,
        }
    };
    let with_condition = |place: BindingPlace| match &place {
        BindingPlace::Listed(chat) => (condition_of(chat), place),
        BindingPlace::Past(_) => (Condition::default(), place),
    };
    let mut places: Vec<_> = bindings::of_each_chat(reader)
        .into_iter()
        .map(with_condition)
        .collect();
    places.sort_by_key(|(condition, _)| {
        let worst = condition.states.first().copied();
        worst
            .filter(|it| it.is_trouble())
            .unwrap_or(ChatState::Current)
    });
    // By its key and not its session, so that the selection stays on a chat through a `/new`.
    let key = |(_, place): &(Condition, BindingPlace)| match place {
        BindingPlace::Listed(it) => key_of((&it.profile, &it.session_key)),
        BindingPlace::Past(place) => key_of((place.store, place.row.row)),
    };
    Items::paged(places, key, |scene: &Scene<'_>, page| {
        let (conditions, places): (Vec<_>, Vec<_>) = page.into_iter().unzip();
        let row = |(binding, mut condition): (Option<Binding>, Condition)| {
            let binding = binding?;
            condition.states.push(if binding.current {
                ChatState::Current
            } else {
                ChatState::Ended
            });
            Some(ChatRow { binding, condition })
        };
        bindings::read(scene.reader, &places)
            .into_iter()
            .zip(conditions)
            .map(row)
            .collect()
    })
}

impl ChatRow {
    fn state(&self) -> ChatState {
        self.condition
            .states
            .first()
            .copied()
            .unwrap_or(ChatState::Ended)
    }

    pub fn is_owed(&self) -> bool {
        self.condition.states.contains(&ChatState::Owed)
    }

    fn active_at(&self) -> Option<Time> {
        self.binding.last_activity_at.max(self.binding.started_at)
    }

    /// The conversation's size, the model's limit, and the one as a percentage of the other.
    fn context(&self, reader: &Reader) -> Option<(u64, Option<(u64, u64)>)> {
        let tokens = chat_state::context_tokens(&self.binding)?;
        let limit = chat_state::context_limit(reader, &self.binding);
        Some((
            tokens,
            limit.map(|limit| (limit, tokens.saturating_mul(100) / limit)),
        ))
    }

    fn is_nearly_full(&self, reader: &Reader) -> bool {
        matches!(self.context(reader), Some((_, Some((_, percent)))) if percent >= NEARLY_FULL)
    }

    /// What to send in the chat as the next step, if anything.
    pub fn text_to_send(&self, reader: &Reader) -> Option<&str> {
        let of_findings = self
            .condition
            .findings
            .iter()
            .find_map(|it| it.text_to_send.as_deref());
        of_findings.or_else(|| self.is_nearly_full(reader).then_some("/compress"))
    }

    /// Why it may be slow, dear or silent.
    pub fn facts(&self, reader: &Reader, clock: &Clock) -> Facts {
        let chat = &self.binding;
        let whose = if chat.pinned_model().is_some() {
            "chosen with /model"
        } else if chat_state::channel_model(reader, chat).is_some() {
            "from channel_overrides"
        } else {
            "the profile's"
        };
        let context = self.context(reader).map(|(tokens, limit)| {
            let size = match limit {
                Some((limit, percent)) => format!(
                    "{} of {} tokens ({percent}%)",
                    quantity(tokens),
                    quantity(limit)
                ),
                None => format!("{} tokens", quantity(tokens)),
            };
            let step = if self.is_nearly_full(reader) {
                "; /compress shrinks it"
            } else {
                ""
            };
            format!("{size}, sent with each request{step}")
        });
        let in_all = chat_state::spending(reader, chat)
            .filter(|it| it.sessions > 1)
            .map(|it| {
                format!(
                    "{}, {}",
                    plural(it.sessions, "session"),
                    it.usage.total().words()
                )
            });
        let used = chat_state::usage(reader, chat).filter(|it| it.tokens > 0);
        let is_stopped = self.condition.states.contains(&ChatState::Stopped);
        labelled([
            (
                "gateway",
                is_stopped.then(|| "stopped, so nothing is answered".into()),
            ),
            ("now", self.doing(reader, clock)),
            ("context", context),
            ("used", used.map(|it| it.words())),
            ("in all", in_all),
            (
                "model",
                chat_state::model(reader, chat).map(|model| format!("{model} ({whose})")),
            ),
            (
                "approvals",
                self.condition
                    .states
                    .contains(&ChatState::Yolo)
                    .then(|| "off, by /yolo".into()),
            ),
        ])
    }

    /// The turn that it is in, or else how its last one ended.
    fn doing(&self, reader: &Reader, clock: &Clock) -> Option<String> {
        if let Some(turn) = &self.condition.turn {
            let place = match &turn.tools[..] {
                [] => "with no tool call open".into(),
                tools => format!("in the tool {}", tools.join(", ")),
            };
            return match turn.resumable_until {
                None => Some(format!(
                    "answering for {}, {place}; last progress {}; /stop in the chat ends it",
                    clock.distance(turn.since),
                    clock.relative(turn.last_progress)
                )),
                // Its finding says so.
                Some(_) if turn.is_stuck(clock.now) => None,
                Some(until) => Some(format!(
                    "its turn was cut short; Hermes may resume it until {}",
                    clock.short(until)
                )),
            };
        }
        if !self.binding.current {
            return Some("its session has ended, so the next message starts a new one".into());
        }
        let last = chat_state::last_message(reader, &self.binding)?;
        let when = clock.relative(last.timestamp?);
        Some(if last.role == "assistant" && last.tool_calls.is_empty() {
            format!("idle; its last answer was written {when}")
        } else {
            format!("no answer is stored for its last message, from {when}")
        })
    }
}

impl Listed for ChatRow {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("STATE", 0), |it, _| it.state().cell()),
        column(Heading::profile(4), |it, _| Cell::dim(&it.binding.profile)),
        column(elastic("CHAT", 0, 16), |it, _| {
            Cell::plain(chat_label(&it.binding)).sorted_as(it.binding.chat_id.as_deref())
        }),
        column(elastic("NAME", 1, 10), |it, _| {
            Cell::optional(Tone::Plain, it.binding.name.as_ref())
        }),
        column(elastic("MODEL", 5, 11), |it, scene| {
            let tone = if it.binding.pinned_model().is_some() {
                Tone::Accent
            } else {
                Tone::Dim
            };
            Cell::optional(tone, chat_state::model(scene.reader, &it.binding))
        }),
        column(rigid("CONTEXT", 2).falling(), |it, scene| {
            let context = it.context(scene.reader);
            let text = context.map(|(tokens, limit)| match limit {
                Some((_, percent)) => format!("{} {percent}%", quantity(tokens)),
                None => quantity(tokens),
            });
            let tone = if it.is_nearly_full(scene.reader) {
                Tone::Warn
            } else {
                Tone::Plain
            };
            Cell::optional(tone, text).sorted_by(context.map(|(tokens, _)| tokens as f64))
        }),
        column(rigid("COST", 2).falling(), |it, scene| {
            Cell::cost(chat_state::usage(scene.reader, &it.binding).unwrap_or_default())
        }),
        column(rigid("ACTIVE", 3).falling(), |it, scene| {
            Cell::optional(
                Tone::Plain,
                it.active_at().map(|at| scene.clock.distance(at)),
            )
            .sorted_by(it.active_at())
        }),
        column(elastic("SESSION", 6, 24), |it, _| {
            Cell::dim(it.binding.session_id.as_deref().unwrap_or("-"))
        }),
    ];
    const FACETS: &'static [Facet] = &[Facet::Profile, Facet::State, Facet::Deliver, Facet::Since];
    const STORES: &'static [StoreKind] = &[StoreKind::State, StoreKind::RoutingMirror];
    const EMPTY: &'static str = "No chats.";

    fn vocabulary(_: Facet) -> Vec<String> {
        strings(ChatState::VARIANTS)
    }

    fn values(&self, facet: Facet, _: &Scene<'_>) -> Vec<String> {
        match facet {
            Facet::State => strings(&self.condition.states),
            Facet::Deliver => strings(self.binding.surface()),
            _ => about::profile_values(&self.binding.profile, facet),
        }
    }

    fn texts(&self, _: &Scene<'_>) -> RowTexts {
        let it = &self.binding;
        about::profile_texts(&it.profile)
            .with(Part::Name, &it.name)
            .with(Part::Target, [chat_label(it)])
            .with(
                Part::Id,
                chain!(&it.chat_id, &it.session_key, &it.user_id, &it.slot),
            )
            .with(Part::Id, &it.session_id)
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        self.active_at()
    }

    fn is_problem(&self, _: &Scene<'_>) -> bool {
        self.state().is_trouble()
    }
}

#[derive(Serialize)]
struct RowJson<'a> {
    #[serde(flatten)]
    binding: &'a Binding,
    #[serde(flatten)]
    now: ChatJson,
    states: Vec<String>,
    text_to_send: Option<&'a str>,
}

impl Printed for ChatRow {
    fn json<'a>(&'a self, scene: &'a Scene<'_>) -> impl Serialize + 'a {
        RowJson {
            binding: &self.binding,
            now: ChatJson::of(&self.binding, scene),
            states: strings(&self.condition.states),
            text_to_send: self.text_to_send(scene.reader),
        }
    }
}
