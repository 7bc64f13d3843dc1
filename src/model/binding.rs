//! The tie between a chat and a session.

use serde::Serialize;

use super::{Handoff, JobId, ProfileName, SessionId, SessionRef, Surface, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Trigger {
    #[default]
    Channel,
    Cron,
    Webhook,
}

impl Trigger {
    pub fn of(platform: &str) -> Self {
        match platform {
            "cron" => Self::Cron,
            "webhook" => Self::Webhook,
            _ => Self::Channel,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Binding {
    pub profile: ProfileName,
    #[serde(skip)]
    pub store: ProfileName,
    pub session_key: Option<String>,
    pub session_id: Option<SessionId>,
    pub platform: String,
    pub chat_type: Option<String>,
    pub chat_id: Option<String>,
    pub thread_id: Option<String>,
    pub guild_id: Option<String>,
    pub parent_chat_id: Option<String>,
    pub user_id: Option<String>,
    pub name: Option<String>,
    pub current: bool,
    pub trigger: Trigger,
    pub job_id: Option<JobId>,
    pub started_at: Option<Time>,
    pub last_activity_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub end_reason: Option<String>,
    pub handoff: Option<Box<Handoff>>,
    /// An orchestrator's slot, and the worker that keeps the transcript.
    pub slot: Option<String>,
    pub worker_harness: Option<String>,
    pub worker_locator: Option<String>,
    /// Only a binding that a routing entry lists has this.
    #[serde(skip)]
    pub entry: Option<Box<EntryState>>,
}

/// What a gateway's routing entry says of its chat, besides the session.
#[derive(Clone, Debug, Default)]
pub struct EntryState {
    /// The model that `/model` chose.
    pub pinned_model: Option<String>,
    /// Whether `/yolo` is on. Earlier releases keep that only in memory.
    pub approvals_off: Option<bool>,
    /// The size of the prompt after the last turn.
    pub context_tokens: Option<u64>,
    /// A gateway that is killed leaves this behind.
    pub turn_started: Option<Time>,
    /// When a turn was marked to be resumed, because the gateway stopped during it.
    pub interrupted_at: Option<Time>,
    /// The session that the entry names, where a topic's own row sends the next message to another.
    pub overridden_session: Option<SessionId>,
}

impl EntryState {
    pub fn has_open_turn(&self) -> bool {
        self.turn_started.or(self.interrupted_at).is_some()
    }
}

impl Binding {
    pub fn session(&self) -> Option<SessionRef> {
        Some(SessionRef::new(&self.store, self.session_id.as_ref()?))
    }

    pub fn pinned_model(&self) -> Option<&str> {
        self.entry.as_ref()?.pinned_model.as_deref()
    }

    pub fn overridden_session(&self) -> Option<&SessionId> {
        self.entry.as_ref()?.overridden_session.as_ref()
    }

    /// Its name and address, for a sentence.
    pub fn label(&self) -> String {
        let address = self
            .surface()
            .map_or(self.platform.clone(), |it| it.to_string());
        match &self.name {
            Some(name) => format!("{name} ({address})"),
            None => address,
        }
    }

    pub fn surface(&self) -> Option<Surface> {
        if self.trigger == Trigger::Cron {
            return None;
        }
        let chat_id = self.chat_id.clone()?;
        Some(Surface {
            platform: self.platform.clone(),
            chat_id,
            thread_id: self.thread_id.clone(),
        })
    }
}

/// The parts of `agent:<profile>:<platform>:<chat_type>…` that can be trusted. What follows them
/// is ambiguous, so chat and thread always come from columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SessionKey<'a> {
    /// `None` for `main`, which says nothing about the owner.
    pub profile: Option<&'a str>,
    pub platform: &'a str,
    pub chat_type: Option<&'a str>,
    /// Everything after the profile, which is the same whoever serves the chat.
    pub surface: &'a str,
}

impl<'a> SessionKey<'a> {
    pub fn parse(key: &'a str) -> Option<Self> {
        let (profile, surface) = key.strip_prefix("agent:")?.split_once(':')?;
        let mut parts = surface.split(':');
        Some(Self {
            profile: (profile != "main").then_some(profile),
            platform: parts.next()?,
            chat_type: parts.next(),
            surface,
        })
    }
}
