//! The `messages` table, read as text.

use itertools::Itertools;

use super::sessions::Sessions;
use super::*;
use crate::home::io::tables::Table;
use crate::model::{Message, ProfileName, Session, Standing, ToolCall, Transcript};
use crate::syntax::json::value_or_null;
use crate::syntax::loose;

columns! {
    pub enum Column in "messages" {
        needs {
            Id = "id",
            SessionId = "session_id",
            Role = "role",
            Content = "content",
            ToolCalls = "tool_calls",
            ToolCallId = "tool_call_id",
            ToolName = "tool_name",
            Timestamp = "timestamp",
        }
        may_lack { Active = "active" unless "compacted", Compacted = "compacted" }
    }
}

/// `None` when the database has no messages yet.
pub fn table(db: &Db) -> rusqlite::Result<Option<Table<Column>>> {
    db.table()
}

/// Reads a row of [`Table::select_all`].
pub fn message(row: Cells<'_, '_>) -> Message {
    let standing = match (
        row.get(Column::Active).int(),
        row.get(Column::Compacted).int(),
    ) {
        (Some(0), Some(1..)) => Standing::Compacted,
        (Some(0), _) => Standing::Rewound,
        _ => Standing::Active,
    };
    let calls = row.get(Column::ToolCalls).json();
    Message {
        id: row.get(Column::Id).int().unwrap_or(0),
        session_id: row.get(Column::SessionId).str().into(),
        role: row.get(Column::Role).str().into(),
        text: content(&row.get(Column::Content).str()),
        active: standing == Standing::Active,
        standing,
        timestamp: row.get(Column::Timestamp).time(),
        tool_calls: calls
            .as_array()
            .into_iter()
            .flatten()
            .map(tool_call)
            .collect(),
        tool_call_id: row.get(Column::ToolCallId).text(),
        tool_name: row.get(Column::ToolName).text(),
    }
}

pub(super) fn tool_call(call: &Value) -> ToolCall {
    let function = if call["function"].is_object() {
        &call["function"]
    } else {
        call
    };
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
    let Some(json) = stored.strip_prefix("\0json:") else {
        return stored.into();
    };
    match value_or_null(json) {
        Value::Null => "[content that could not be read]".into(),
        parts => part_text(&parts),
    }
}

fn part_text(part: &Value) -> String {
    match (part, part["type"].as_str()) {
        (Value::Array(parts), _) => parts.iter().map(part_text).join("\n"),
        (_, Some(kind)) if kind.contains("image") => "[image]".into(),
        _ if part["text"].is_string() => loose::show(&part["text"]),
        _ if !part["content"].is_null() => part_text(&part["content"]),
        (_, Some(kind)) => format!("[{kind}]"),
        _ => loose::show(part),
    }
}

/// Whether any message is of this session, which may have lost its own row.
pub fn has_any_of(db: &Db, session: &str) -> rusqlite::Result<bool> {
    let sql = "SELECT 1 FROM messages WHERE session_id = ? LIMIT 1";
    Ok(db.has_table("messages")? && db.row(sql, [session], |_| ())?.is_some())
}

/// The assistant's message in the hour before `at` that has this text, or else the nearest to that time.
pub fn reply_near(
    db: &Db,
    session: &str,
    text: &str,
    at: crate::model::Time,
) -> rusqlite::Result<Option<i64>> {
    if table(db)?.is_none() {
        return Ok(None);
    }
    let sql = "SELECT id FROM messages WHERE session_id = ?1 AND role = 'assistant' \
               AND timestamp BETWEEN ?3 - 3600 AND ?3 + 60 \
               ORDER BY instr(content, ?2) > 0 DESC, abs(timestamp - ?3), id DESC LIMIT 1";
    let found = db.row(sql, (session, text, at.epoch()), |row| row.first().int())?;
    Ok(found.flatten())
}

/// The lowest id that is not below `from`.
pub fn first_id_from(db: &Db, from: i64) -> rusqlite::Result<Option<i64>> {
    if table(db)?.is_none() {
        return Ok(None);
    }
    let sql = "SELECT min(id) FROM messages WHERE id >= ?";
    Ok(db.row(sql, [from], |row| row.first().int())?.flatten())
}

/// Visits the rows whose ids are in a range, both ends included.
pub fn each_between(
    db: &Db,
    ids: (i64, i64),
    visit: impl FnMut(Cells<'_, '_>),
) -> rusqlite::Result<()> {
    match table(db)? {
        Some(table) => db.each(
            &format!("{} WHERE id BETWEEN ? AND ?", table.select_all()),
            ids,
            visit,
        ),
        None => Ok(()),
    }
}

/// A session's chain, with the messages of all of it or of that session alone. `None` when the database has no messages.
pub fn transcript(
    db: &Db,
    store: &ProfileName,
    id: &str,
    whole_chain: bool,
) -> rusqlite::Result<Option<Transcript>> {
    let Some(table) = table(db)? else {
        return Ok(None);
    };
    let mut chain = match Sessions::open(db, store)? {
        Some(sessions) => sessions.chain_around(id)?,
        None => Vec::new(),
    };
    if chain.is_empty() {
        chain.push(Session {
            profile: store.clone(),
            store: store.clone(),
            id: id.into(),
            ..Session::default()
        });
    }
    let sql = format!("{} WHERE session_id = ?", table.select_all());
    let mut messages = Vec::new();
    for session in chain
        .iter()
        .filter(|session| whole_chain || session.id == *id)
    {
        // Sorted here, because SQLite would spill a long session to a temporary file.
        let mut own = db.rows(&sql, [&*session.id], message)?;
        own.sort_by_key(|message| message.id);
        messages.extend(own);
    }
    Ok(Some(Transcript { chain, messages }))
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
        assert_eq!(
            content("\0json:[{\"url\":\"data:AA"),
            "[content that could not be read]"
        );
    }
}
