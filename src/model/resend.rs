//! A fire's answer, handed to Hermes's delivery queue once more.
//!
//! Each chat gets a queue row of its own, because a row fails whole if one of its chats refuses. Hermes erases
//! all of a finished row but its id, so the id names the fire and the chat. An id that was used before sends
//! nothing, which is why repeating an interrupted resend cannot send twice.

use serde::{Deserialize, Serialize};

use super::{FireKey, Surface};

const PREFIX: &str = "steward-resend:";

/// Stored in an intent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resend {
    pub queue_id: String,
    /// The chat, as a job's `deliver` would name it.
    pub deliver: String,
    /// For a chat that no `deliver` can name, as a thread on some platforms. It is sent to as the job's origin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<serde_json::Value>,
}

impl Resend {
    /// `earlier` is how many resends of the fire to this chat the queue has already.
    pub fn new(fire: &FireKey, chat: &Surface, earlier: usize) -> Self {
        let name = serde_json::json!([fire, chat.platform, chat.chat_id, chat.thread_id, earlier]);
        Self {
            queue_id: format!("{PREFIX}{name}"),
            deliver: chat.to_string(),
            origin: None,
        }
    }
}

/// The fire and the chat of a queue row that Steward made.
pub fn parse_queue_id(id: &str) -> Option<(FireKey, Surface)> {
    let (fire, platform, chat_id, thread_id, _): (_, _, _, _, usize) =
        serde_json::from_str(id.strip_prefix(PREFIX)?).ok()?;
    Some((
        fire,
        Surface {
            platform,
            chat_id,
            thread_id,
        },
    ))
}

pub fn is_queue_id(id: &str) -> bool {
    id.starts_with(PREFIX)
}
