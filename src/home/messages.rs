//! The `messages` table, read as text.

use super::sessions::Sessions;
use super::sqlite::{self, Cells, Db, Table};
use super::{Reader, STATE, Store};
use crate::model::ids::{ProfileName, SessionRef};
use crate::model::loose;
use crate::model::session::{Message, Session, Standing, ToolCall, Transcript};
use crate::syntax::json::value_or_null;
use serde_json::Value;

pub const COLUMNS: &str = "id session_id role content tool_calls tool_call_id tool_name timestamp active compacted";

pub fn select(table: &Table) -> String {
    table.select(COLUMNS)
}

/// Reads a row selected by [`select`].
pub fn message(row: Cells<'_, '_>) -> Message {
    let standing = match (row.int(8), row.int(9)) {
        (Some(0), Some(1..)) => Standing::Compacted,
        (Some(0), _) => Standing::Rewound,
        _ => Standing::Active,
    };
    Message {
        id: row.int(0).unwrap_or(0),
        session_id: row.str(1).into(),
        role: row.str(2).into(),
        text: content(&row.str(3)),
        active: standing == Standing::Active,
        standing,
        timestamp: row.time(7),
        tool_calls: row.json(4).as_array().into_iter().flatten().map(tool_call).collect(),
        tool_call_id: row.text(5),
        tool_name: row.text(6),
    }
}

fn tool_call(call: &Value) -> ToolCall {
    let function = if call["function"].is_object() { &call["function"] } else { call };
    ToolCall {
        id: loose::text(&call["id"]).or_else(|| loose::text(&call["call_id"])),
        name: loose::text(&function["name"]).unwrap_or_else(|| "tool".into()),
        arguments: Some(&function["arguments"])
            .filter(|arguments| !arguments.is_null())
            .map(loose::show)
            .unwrap_or_default(),
    }
}

/// Multimodal content is JSON behind a NUL byte; each part that is not text becomes a placeholder.
fn content(stored: &str) -> String {
    let Some(json) = stored.strip_prefix("\0json:") else { return stored.into() };
    match value_or_null(Some(json)) {
        Value::Null => "[content that could not be read]".into(),
        parts => part_text(&parts),
    }
}

fn part_text(part: &Value) -> String {
    match (part, part["type"].as_str()) {
        (Value::Array(parts), _) => parts.iter().map(part_text).collect::<Vec<_>>().join("\n"),
        (_, Some(kind)) if kind.contains("image") => "[image]".into(),
        _ if part["text"].is_string() => loose::show(&part["text"]),
        _ if !part["content"].is_null() => part_text(&part["content"]),
        (_, Some(kind)) => format!("[{kind}]"),
        _ => loose::show(part),
    }
}

/// `None` when the database has no messages table.
fn read(db: &Db, store: &ProfileName, id: &str, whole_chain: bool) -> rusqlite::Result<Option<Transcript>> {
    let Some(table) = db.table("messages")? else { return Ok(None) };
    let mut chain =
        Sessions::open(db, store)?.map(|sessions| sessions.chain_around(id)).transpose()?.unwrap_or_default();
    if chain.is_empty() {
        chain.push(Session { profile: store.clone(), store: store.clone(), id: id.into(), ..Session::default() });
    }
    let (sql, mut messages) = (format!("{} WHERE session_id = ?", select(&table)), Vec::new());
    for session in chain.iter().filter(|session| whole_chain || session.id == id) {
        // Sorted here, because SQLite would spill a long session to a temporary file.
        let mut own = db.rows(&sql, [&session.id], message)?;
        own.sort_by_key(|message| message.id);
        messages.extend(own);
    }
    Ok(Some(Transcript { chain, messages }))
}

impl Store {
    /// The harness and the store of the worker that keeps an orchestrator session.
    pub fn worker_of(&self, session: &str) -> Option<(String, String)> {
        let workers = self.routing().iter().filter(|binding| binding.worker_harness.is_some());
        let mut own = workers.filter(|binding| binding.session_id.as_deref() == Some(session));
        own.find_map(|binding| {
            Some((binding.worker_harness.clone()?, binding.worker_locator.clone().unwrap_or_default()))
        })
    }
}

impl Reader {
    /// A session's messages, or why they cannot be shown.
    pub fn transcript(&self, session: &SessionRef, whole_chain: bool) -> Result<Transcript, String> {
        let store = self.store(&session.store).ok_or("its profile is gone")?;
        let query = |db: &Db| read(db, &session.store, &session.id, whole_chain);
        let own = store.dir.db(STATE, query).known().map_err(|problem| problem.to_string())?.flatten();
        if let Some(transcript) = own.filter(|found| !found.messages.is_empty() || found.chain[0].started_at.is_some())
        {
            return Ok(transcript);
        }
        let Some((harness, locator)) = store.worker_of(&session.id) else {
            return Err(format!("this home no longer has the session {}", session.id));
        };
        let kept =
            (harness == "hermes").then(|| sqlite::read(&store.dir.path(&locator), query).ok().flatten().flatten());
        kept.flatten()
            .ok_or(format!("its {harness} worker keeps the transcript at {locator}, which cannot be read here"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multimodal_content_reads_as_text_with_a_placeholder_for_each_image() {
        let stored = concat!(
            "\0json:",
            r#"[{"type":"text","text":"Look:"},{"type":"image_url","image_url":{"url":"data:AAAA"}},{"type":"input_image"}]"#
        );
        assert_eq!(content(stored), "Look:\n[image]\n[image]");
        assert_eq!(content("\0json:[{\"url\":\"data:AA"), "[content that could not be read]");
    }
}
