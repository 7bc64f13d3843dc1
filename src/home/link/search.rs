//! Finds the messages and outputs that hold a text. An index only proposes rows; each is then read and checked.

use crate::home::io::tables::Db;
use crate::home::stores::messages::message;
use crate::home::stores::sessions::Sessions;
use crate::home::stores::{messages, outputs};
use crate::home::{Reader, STATE, Store};
use crate::model::ids::{JobId, JobRef, ProfileName, SessionId, SessionRef};
use crate::model::session::Message;
use crate::model::time::Time;
use crate::text::query::contains;
use crate::text::{Redactor, one_line};
use serde::Serialize;

/// Rows a request reads, so that a scan holds no snapshot for long and can be cancelled between them.
const STEP: i64 = 5_000;

#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    pub profile: ProfileName,
    #[serde(skip)]
    pub store: ProfileName,
    pub session_id: SessionId,
    pub message_id: i64,
    pub role: String,
    pub active: bool,
    pub timestamp: Option<Time>,
    pub snippet: String,
}

impl Hit {
    pub fn session(&self) -> SessionRef {
        SessionRef {
            store: self.store.clone(),
            id: self.session_id.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct OutputHit {
    pub profile: ProfileName,
    pub job_id: JobId,
    pub job_name: Option<String>,
    /// Relative to the root home.
    pub output_file: String,
    pub timestamp: Time,
    pub snippet: String,
}

pub struct Search<'a> {
    pub text: &'a str,
    /// Stop in each database after this many.
    pub limit: usize,
    pub ignore_index: bool,
    /// Told the profile and the share of it that is done; returns false to cancel.
    pub progress: &'a dyn Fn(&ProfileName, f64) -> bool,
}

/// Hits, newest first, or `None` if the search was cancelled.
pub fn search(reader: &Reader, search: &Search<'_>) -> Option<Vec<Hit>> {
    let mut hits = Vec::new();
    for (_, store) in reader.stores_holding_scope() {
        let mut below = i64::MAX;
        let mut top = None;
        let before = hits.len();
        while hits.len() - before < search.limit {
            let step = store.report(store.dir.db(STATE, |db| {
                step(db, store, search, below, reader.redactor())
            }));
            let Some((found, lowest)) = step.flatten() else {
                break;
            };
            hits.extend(
                found
                    .into_iter()
                    .filter(|hit| reader.in_scope(&hit.profile)),
            );
            below = lowest;
            let done =
                1.0 - lowest as f64 / *top.get_or_insert(lowest.saturating_add(STEP).max(1)) as f64;
            if !(search.progress)(&store.dir.name, done.clamp(0.0, 1.0)) {
                return None;
            }
        }
    }
    hits.sort_by_key(|hit| std::cmp::Reverse((hit.timestamp, hit.message_id)));
    Some(hits)
}

/// The outputs that hold the text, newest first, or `None` if the search was cancelled.
pub fn search_outputs(reader: &Reader, search: &Search<'_>) -> Option<Vec<OutputHit>> {
    let lowered = search.text.to_lowercase();
    let mut hits = Vec::new();
    for store in reader.in_scope_stores() {
        let mut files = Vec::new();
        for job in store
            .report(store.dir.list(outputs::FOLDER))
            .unwrap_or_default()
            .into_iter()
            .map(JobId::from)
        {
            files.extend(
                store
                    .report(outputs::list(&store.dir, &job))
                    .unwrap_or_default()
                    .into_iter()
                    .map(|file| (job.clone(), file)),
            );
        }
        files.sort_by_key(|(_, file)| std::cmp::Reverse(file.wall));
        let before = hits.len();
        for (done, (job, file)) in files.iter().enumerate() {
            if !(search.progress)(&store.dir.name, done as f64 / files.len() as f64) {
                return None;
            }
            if hits.len() - before == search.limit {
                break;
            }
            let path = format!(
                "{}{}/{job}/{}",
                store.dir.prefix,
                outputs::FOLDER,
                file.name
            );
            let text = outputs::text(&reader.home.root.join(&path))
                .ok()
                .filter(|text| contains(text, &lowered));
            if let Some(snippet) =
                text.and_then(|text| around(&reader.redactor().mask(&text), &lowered))
            {
                let job_name = reader
                    .name_of(&JobRef::new(&store.dir.name, job))
                    .map(Into::into);
                let timestamp = file
                    .wall
                    .plus(-i64::from(file.wall.offset_in(store.zone())));
                hits.push(OutputHit {
                    profile: store.dir.name.clone(),
                    job_id: job.clone(),
                    job_name,
                    output_file: path,
                    timestamp,
                    snippet,
                });
            }
        }
    }
    hits.sort_by_key(|hit| std::cmp::Reverse(hit.timestamp));
    Some(hits)
}

/// The hits among the next rows below an id, and the lowest id looked at; `None` at the end.
fn step(
    db: &Db,
    store: &Store,
    search: &Search<'_>,
    below: i64,
    redactor: &Redactor,
) -> rusqlite::Result<Option<(Vec<Hit>, i64)>> {
    let Some(table) = messages::table(db)? else {
        return Ok(None);
    };
    let lowered = search.text.to_lowercase();
    let mut found = Vec::new();
    let mut lowest = None;
    let mut check = |row: crate::home::io::tables::Cells<'_, '_>| {
        // JSON columns escape their text, so only a plain row can be ruled out unread.
        let content = row.get(messages::Column::Content).str();
        let calls = row.get(messages::Column::ToolCalls).str();
        if contains(&content, &lowered)
            || content.starts_with('\0')
            || calls.contains('\\')
            || contains(&calls, &lowered)
        {
            found.extend(snippet(message(row), &lowered, redactor));
        }
    };
    match proposals(db, search, below)? {
        Some(ids) => {
            let sql = format!("{} WHERE id = ?", table.select_all());
            for id in &ids {
                db.each(&sql, [id], &mut check)?;
            }
            lowest = ids.last().copied();
        }
        None => db.each(
            &format!(
                "{} WHERE id < ? ORDER BY id DESC LIMIT {STEP}",
                table.select_all()
            ),
            [below],
            |row| {
                lowest = row.get(messages::Column::Id).int();
                check(row);
            },
        )?,
    }
    let sessions = Sessions::open(db, &store.dir.name)?;
    let hit = |(message, snippet): (Message, String)| {
        let session = sessions
            .as_ref()
            .map(|sessions| sessions.get(&message.session_id))
            .transpose()?
            .flatten();
        Ok(Hit {
            profile: session.map_or_else(|| store.dir.name.clone(), |session| session.profile),
            store: store.dir.name.clone(),
            session_id: message.session_id,
            message_id: message.id,
            role: message.role,
            active: message.active,
            timestamp: message.timestamp,
            snippet,
        })
    };
    let hits = found
        .into_iter()
        .map(hit)
        .collect::<rusqlite::Result<_>>()?;
    Ok(lowest.map(|lowest| (hits, lowest)))
}

/// The next ids that Hermes's indexes propose, newest first; `None` when they cannot answer this text.
fn proposals(db: &Db, search: &Search<'_>, below: i64) -> rusqlite::Result<Option<Vec<i64>>> {
    const BATCH: usize = 500;
    // Quoted, the text is one phrase whatever operators it holds.
    let phrase = format!("\"{}\"", search.text.replace('"', "\"\""));
    // Hermes's JSON columns are indexed with their escapes, which hide such text from the index.
    let escaped_in_json = search.text.contains(|letter: char| {
        !letter.is_ascii() || letter.is_control() || "\"\\".contains(letter)
    });
    let has_words = search
        .text
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .count()
        >= 3;
    if search.ignore_index
        || escaped_in_json
        || !has_words
        || db.has_table("messages_fts") != Ok(true)
    {
        return Ok(None);
    }
    let mut ids = Vec::new();
    for (index, query) in [
        ("messages_fts", format!("{phrase} *")),
        ("messages_fts_trigram", phrase),
    ] {
        if db.has_table(index) == Ok(false) {
            continue;
        }
        let sql = format!(
            "SELECT rowid FROM {index} WHERE {index} MATCH ? AND rowid < ? ORDER BY rowid DESC \
             LIMIT {BATCH}"
        );
        // A damaged index, or one whose tokenizer we lack, leaves the scan.
        let Ok(found) = db.rows(&sql, (query, below), |row| row.first().int().unwrap_or(0)) else {
            return Ok(None);
        };
        ids.extend(found);
    }
    ids.sort_unstable_by(|a, b| b.cmp(a));
    ids.dedup();
    ids.truncate(BATCH);
    Ok(Some(ids))
}

/// The words around the match. Masking comes first, so a search cannot spell out a secret.
fn snippet(mut message: Message, lowered: &str, redactor: &Redactor) -> Option<(Message, String)> {
    message.mask(redactor);
    let unescaped = |arguments: &str| match crate::syntax::json::value_or_null(arguments) {
        serde_json::Value::Object(map) => map
            .values()
            .map(crate::syntax::loose::show)
            .collect::<Vec<_>>()
            .join(" "),
        _ => String::new(),
    };
    let calls = message.tool_calls.iter().flat_map(|call| {
        [
            unescaped(&call.arguments),
            format!("{} {}", call.name, call.arguments),
        ]
    });
    let text = [std::mem::take(&mut message.text)]
        .into_iter()
        .chain(calls)
        .find(|text| contains(text, lowered))?;
    Some((message, around(&text, lowered)?))
}

fn around(text: &str, lowered: &str) -> Option<String> {
    const LEAD: usize = 30;
    let lower = text.to_lowercase();
    let start = lower[..lower.find(lowered)?]
        .chars()
        .count()
        .saturating_sub(LEAD);
    let around = one_line(
        &text
            .chars()
            .skip(start)
            .take(lowered.len() + 160)
            .collect::<String>(),
    );
    Some(if start > 0 {
        format!("…{around}")
    } else {
        around
    })
}
