//! How a chat stands now: the model that will answer it, the turn that it is in, and what it has used.

use super::chats::gateway_and_bot;
use super::scheduler::gateway_of;
use crate::home::stores::context_limits;
use crate::home::stores::conversations::ChatSpending;
use crate::home::stores::sessions::Sessions;
use crate::home::{Reader, Store, link};
use crate::model::{Binding, HOUR, Message, Time, Usage};
use crate::syntax::loose;

/// A turn that has begun and has not ended.
#[derive(Clone, Debug)]
pub struct OpenTurn {
    /// When it began, or when it was cut short if that is all that is known.
    pub since: Time,
    pub last_progress: Time,
    /// The tools that it has called and has no result from.
    pub tools: Vec<String>,
    /// The gateway stopped during it. Hermes resumes it only until this time.
    pub resumable_until: Option<Time>,
}

impl OpenTurn {
    pub fn is_running(&self) -> bool {
        self.resumable_until.is_none()
    }

    pub fn is_stuck(&self, now: Time) -> bool {
        now > self
            .resumable_until
            .unwrap_or(self.last_progress.plus(HOUR))
    }
}

/// The profile whose gateway takes the chat's messages.
pub fn gateway<'a>(reader: &'a Reader, chat: &Binding) -> &'a Store {
    let (gateway, bot) = gateway_and_bot(reader, chat);
    match reader.store(&bot) {
        Some(own) if !bot.is_root() => gateway_of(reader, own),
        _ => gateway_of(reader, gateway),
    }
}

/// The model that the config gives this chat in place of its profile's.
pub fn channel_model(reader: &Reader, chat: &Binding) -> Option<String> {
    let settings = gateway(reader, chat).settings();
    let overrides = settings.gateway(&format!("platforms.{}.channel_overrides", chat.platform));
    let ids = [&chat.chat_id, &chat.thread_id, &chat.parent_chat_id];
    let own = ids.into_iter().flatten().find_map(|id| overrides.get(id))?;
    loose::text(&own["model"])
}

/// The model that would answer if `/model` had chosen none.
pub fn configured_model(reader: &Reader, chat: &Binding) -> Option<String> {
    channel_model(reader, chat)
        .or_else(|| link::profile(reader.store(&chat.profile)?).model.clone())
}

/// What will answer the next message.
pub fn model(reader: &Reader, chat: &Binding) -> Option<String> {
    chat.pinned_model()
        .map(Into::into)
        .or_else(|| configured_model(reader, chat))
}

/// `None` once the session has been reset, since the entry's figure is then of the old conversation.
pub fn context_tokens(chat: &Binding) -> Option<u64> {
    if !chat.current {
        return None;
    }
    chat.entry.as_ref()?.context_tokens
}

pub fn context_limit(reader: &Reader, chat: &Binding) -> Option<u64> {
    let store = reader.store(&chat.profile)?;
    context_limits::of_model(&store.dir, store.settings(), &model(reader, chat)?)
}

fn of_session<T>(
    reader: &Reader,
    chat: &Binding,
    read: impl Fn(&Sessions<'_>, &str) -> rusqlite::Result<Option<T>>,
) -> Option<T> {
    let id = chat.session_id.as_ref()?;
    reader
        .store(&chat.store)?
        .sessions(|sessions| read(sessions, id))?
}

/// What its present conversation has used, through every compression.
pub fn usage(reader: &Reader, chat: &Binding) -> Option<Usage> {
    of_session(reader, chat, |sessions, id| sessions.conversation_usage(id))
}

/// What all of its sessions have used.
pub fn spending(reader: &Reader, chat: &Binding) -> Option<ChatSpending> {
    let key = chat.session_key.as_ref()?;
    reader
        .store(&chat.store)?
        .sessions(|sessions| sessions.chat_spending(key))?
}

pub fn last_message(reader: &Reader, chat: &Binding) -> Option<Message> {
    of_session(reader, chat, |sessions, id| sessions.last_message(id))
}

/// Nothing is read for a chat whose entry marks no turn.
pub fn open_turn(reader: &Reader, chat: &Binding, now: Time) -> Option<OpenTurn> {
    let entry = chat.entry.as_ref()?;
    let since = entry.turn_started.or(entry.interrupted_at)?;
    let gateway = gateway(reader, chat);
    let is_running = entry.turn_started.is_some() && !gateway.vitals().gateway_is_down(now);
    // A turn can be compressed into a new session before its entry is written again.
    let session = of_session(reader, chat, |sessions, id| {
        Ok(sessions.chain_from(id)?.pop())
    });
    let mut last = None;
    let mut progress = None;
    if let Some(session) = &session {
        let read = |sessions: &Sessions<'_>| {
            Ok((
                sessions.last_message(&session.id)?,
                sessions.last_progress(&session.id)?,
            ))
        };
        (last, progress) = reader
            .store(&chat.store)?
            .sessions(read)
            .unwrap_or_default();
    }
    let was_answered = last.as_ref().is_some_and(|it: &Message| {
        it.role == "assistant" && it.tool_calls.is_empty() && it.timestamp > Some(since)
    });
    if !is_running && (was_answered || session.is_some_and(|it| it.was_reset())) {
        return None;
    }
    let freshness = gateway
        .settings()
        .get("agent.gateway_auto_continue_freshness");
    let window = loose::number(freshness)
        .filter(|it| *it > 0.0)
        .map_or(HOUR, |it| it as i64);
    let calls = last.filter(|it| !is_running || it.timestamp >= Some(since.plus(-1)));
    Some(OpenTurn {
        since,
        last_progress: progress.unwrap_or(since).max(since),
        tools: calls
            .into_iter()
            .flat_map(|it| it.tool_calls)
            .map(|call| call.name)
            .collect(),
        resumable_until: (!is_running).then(|| since.plus(window)),
    })
}
