//! Proposes the messages that may hold a text, from Hermes's indexes or from a scan.

use super::messages::{self, Column};
use crate::home::io::tables::{Cells, Db};
use crate::model::Message;
use crate::text::query::contains;

/// The rows that one request scans, so that it holds no snapshot for long and a search can be cancelled.
pub const STEP: i64 = 5_000;

/// The next messages below an id that may hold the text, and the lowest id looked at. `None` at the end.
pub fn candidates(
    db: &Db,
    text: &str,
    ignore_index: bool,
    below: i64,
) -> rusqlite::Result<Option<(Vec<Message>, i64)>> {
    let Some(table) = messages::table(db)? else {
        return Ok(None);
    };
    let lowered = text.to_lowercase();
    let mut found = Vec::new();
    let mut check = |row: Cells<'_, '_>| {
        // JSON columns escape their text, so only a plain row can be ruled out unread.
        let content = row.get(Column::Content).str();
        let calls = row.get(Column::ToolCalls).str();
        let is_escaped = content.starts_with('\0') || calls.contains('\\');
        if is_escaped || contains(&content, &lowered) || contains(&calls, &lowered) {
            found.push(messages::message(row));
        }
    };

    let mut lowest = None;
    let indexed = if ignore_index {
        None
    } else {
        from_indexes(db, text, below)
    };
    if let Some(ids) = indexed {
        let sql = format!("{} WHERE id = ?", table.select_all());
        for id in &ids {
            db.each(&sql, [id], &mut check)?;
        }
        lowest = ids.last().copied();
    } else {
        let sql = format!(
            "{} WHERE id < ? ORDER BY id DESC LIMIT {STEP}",
            table.select_all()
        );
        db.each(&sql, [below], |row| {
            lowest = row.get(Column::Id).int();
            check(row);
        })?;
    }
    Ok(lowest.map(|lowest| (found, lowest)))
}

/// The next ids that Hermes's indexes propose, newest first. `None` when they cannot answer this text.
fn from_indexes(db: &Db, text: &str, below: i64) -> Option<Vec<i64>> {
    const BATCH: usize = 500;
    // Hermes's JSON columns are indexed with their escapes, which hide such text from the index.
    let escaped_in_json = text.contains(|letter: char| {
        !letter.is_ascii() || letter.is_control() || "\"\\".contains(letter)
    });
    let has_words = text.chars().filter(char::is_ascii_alphanumeric).count() >= 3;
    if escaped_in_json || !has_words || db.has_table("messages_fts") != Ok(true) {
        return None;
    }

    // Quoted, the text is one phrase whatever operators it holds.
    let phrase = format!("\"{text}\"");
    let mut ids = Vec::new();
    for (index, query) in [
        ("messages_fts", format!("{phrase} *")),
        ("messages_fts_trigram", phrase),
    ] {
        if db.has_table(index) == Ok(false) {
            continue;
        }
        let sql = format!(
            "SELECT rowid FROM {index} WHERE {index} MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT {BATCH}"
        );
        // A damaged index, or one whose tokenizer we lack, leaves the scan.
        ids.extend(
            db.rows(&sql, (query, below), |row| row.first().int().unwrap_or(0))
                .ok()?,
        );
    }
    ids.sort_unstable_by(|a, b| b.cmp(a));
    ids.dedup();
    ids.truncate(BATCH);
    Some(ids)
}
