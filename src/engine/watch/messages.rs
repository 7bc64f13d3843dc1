//! Compares messages with the cursor, a few blocks at a time.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use itertools::chain;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::cursor::{BLOCK_BITS, RowDigests};
use super::follow::{BLOCKS_A_STEP, Follower};
use crate::home::io::tables::{Cells, Db};
use crate::home::stores::messages::{self, Column};
use crate::model::{Message, Result};

/// These stand in for a row's digest while its event is on its way out.
const MAYBE_UNTOLD: [u8; 8] = [0; 8];

const MAYBE_CHANGED: [u8; 8] = [1; 8];

fn digest(row: Cells<'_, '_>) -> [u8; 8] {
    let mut hasher = Sha256::new();
    // Cursor files keep this digest, so the columns and their order must stay as they are.
    for column in [
        Column::SessionId,
        Column::Role,
        Column::Content,
        Column::ToolCalls,
        Column::ToolCallId,
        Column::ToolName,
        Column::Timestamp,
        Column::Active,
        Column::Compacted,
    ] {
        let cell = row.get(column).str();
        hasher.update((cell.len() as u64).to_le_bytes());
        hasher.update(cell.as_bytes());
    }
    hasher.finalize().first_chunk().copied().unwrap_or_default()
}

impl Follower<'_> {
    /// Compares the next occupied blocks from `from`; returns where to go on, or `None` at the end.
    pub(super) fn blocks(&mut self, from: i64) -> Result<Option<i64>> {
        let next_id = |db: &Db| messages::first_id_from(db, from.saturating_mul(1 << BLOCK_BITS));
        if from > i64::MAX >> BLOCK_BITS {
            return Ok(None);
        }
        let Some(next_live) = self.read(next_id) else {
            return Ok(None);
        };
        let sql = "SELECT min(block) FROM blocks WHERE store = ? AND block >= ?";
        let next_known = self.cursor.column(sql, (self.name, from))?.pop();
        let Some(first) = chain(next_live.map(|id| id >> BLOCK_BITS), next_known).min() else {
            return Ok(None);
        };
        let last = first + BLOCKS_A_STEP - 1;
        let known = self.cursor.seen(self.name, first, last)?;
        let quiet = self.quiet.map(|(message, _)| message);
        let compare = |db: &Db| {
            let mut live = RowDigests::new();
            let mut differing = BTreeMap::new();

            let ids = (
                first << BLOCK_BITS,
                last.saturating_mul(1 << BLOCK_BITS) | 0xff,
            );
            messages::each_between(db, ids, |row| {
                let id = row.get(Column::Id).int().unwrap_or(0);
                let digest = digest(row);
                if known
                    .get(&id)
                    .map_or(Some(id) > quiet, |(earlier, _)| *earlier != digest)
                {
                    differing.insert(id, messages::message(row));
                }
                live.insert(id, (digest, row.get(Column::SessionId).str().into()));
            })?;
            Ok((live, differing))
        };
        let Some((live, differing)) = self.read(compare) else {
            return Ok(None);
        };
        let ids = differing.values().map(|it| it.session_id.to_string());
        self.sessions(ids.collect())?;
        if self.problem.is_some() {
            return Ok(None);
        }
        // An id that now belongs to another session is another message.
        let same_message = |id: &i64| {
            known
                .get(id)
                .zip(live.get(id))
                .is_some_and(|(earlier, now)| earlier.1 == now.1)
        };
        let was_told = |id: &i64| same_message(id) && known[id].0 != MAYBE_UNTOLD;
        let removed = || known.iter().filter(|(id, _)| !same_message(id));
        let mut remembered = Cow::Borrowed(&known);
        if self.cursor.is_kept && (removed().next().is_some() || !differing.is_empty()) {
            // After a kill these rows may have changed again, and nothing else would show that they were told.
            for id in removed().map(|(id, _)| id).chain(differing.keys()) {
                let doubt = remembered
                    .to_mut()
                    .entry(*id)
                    .or_insert_with(|| live[id].clone());
                doubt.0 = if was_told(id) {
                    MAYBE_CHANGED
                } else {
                    MAYBE_UNTOLD
                };
            }
            self.cursor.remember(self.name, first, last, &remembered)?;
            self.save()?;
        }
        for (id, (_, session)) in removed() {
            let owner = self.introduce(session, 0)?;
            let body = json!({"session_id": session, "message_id": id});
            self.emit("message_removed", &owner, body)?;
        }
        let mut owners = HashMap::new();
        for (id, message) in differing {
            if !owners.contains_key(&message.session_id) {
                owners.insert(
                    message.session_id.clone(),
                    self.introduce(&message.session_id, id)?,
                );
            }
            self.tell_message(&owners[&message.session_id].clone(), message, was_told(&id))?;
        }
        if live != *remembered {
            self.cursor.remember(self.name, first, last, &live)?;
        }
        Ok(Some(last + 1))
    }

    fn tell_message(&mut self, owner: &str, mut message: Message, changed: bool) -> Result<()> {
        message.mask(self.reader.redactor());
        let Message {
            id,
            session_id,
            role,
            text,
            active,
            standing,
            timestamp,
            tool_calls,
            tool_call_id,
            tool_name,
        } = &message;
        let body = |tool: Value| {
            let mut body = json!({"session_id": session_id, "message_id": id, "role": role, "text": text, "active": active, "standing": standing, "timestamp": timestamp});
            for (key, value) in crate::syntax::loose::members(&tool) {
                body[key] = value.clone();
            }
            body
        };
        if changed {
            let tool = json!({"tool_calls": tool_calls, "tool_call_id": tool_call_id, "tool_name": tool_name});
            return self.emit("message_changed", owner, body(tool));
        } else if role == "tool" {
            let tool = json!({"tool_call_id": tool_call_id, "tool_name": tool_name});
            return self.emit("tool_result", owner, body(tool));
        } else if tool_calls.is_empty() || !text.is_empty() {
            self.emit("message", owner, body(Value::Null))?;
        }
        for call in tool_calls {
            let tool = json!({"tool_call_id": call.id, "tool_name": call.name, "arguments": call.arguments});
            self.emit("tool_call", owner, body(tool))?;
        }
        Ok(())
    }
}
