//! Finds the messages and outputs that hold a text. An index only proposes rows; each is then read and checked.

use itertools::Itertools;
use serde::Serialize;

use crate::home::io::tables::Db;
use crate::home::stores::outputs;
use crate::home::stores::search::{STEP, candidates};
use crate::home::stores::sessions::Sessions;
use crate::home::{Database, Reader, Store};
use crate::model::{JobId, JobRef, Message, ProfileName, SessionId, SessionRef, Time};
use crate::text::query::contains;
use crate::text::{Redactor, one_line};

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
        SessionRef::new(&self.store, &self.session_id)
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

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Match {
    Message(Hit),
    Output(OutputHit),
}

impl Match {
    pub fn at(&self) -> Option<Time> {
        match self {
            Self::Message(hit) => hit.timestamp,
            Self::Output(hit) => Some(hit.timestamp),
        }
    }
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
            let step = store.report(store.dir.db(Database::State, |db| {
                step(db, store, search, below, reader.redactor())
            }));
            let Some((found, lowest)) = step.flatten() else {
                break;
            };
            let in_scope = |hit: &Hit| reader.in_scope(&hit.profile);
            hits.extend(found.into_iter().filter(in_scope));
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
        for (job, written) in store.outputs() {
            files.extend(written.iter().map(|file| (job, file)));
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
            let prefix = &store.dir.prefix;
            let path = format!("{prefix}{}/{job}/{}", outputs::FOLDER, file.name);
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
                    job_id: (*job).clone(),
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

/// The hits among the next rows below an id, and the lowest id looked at. `None` at the end.
fn step(
    db: &Db,
    store: &Store,
    search: &Search<'_>,
    below: i64,
    redactor: &Redactor,
) -> rusqlite::Result<Option<(Vec<Hit>, i64)>> {
    let Some((messages, lowest)) = candidates(db, search.text, search.ignore_index, below)? else {
        return Ok(None);
    };
    let name = &store.dir.name;
    let lowered = search.text.to_lowercase();
    let sessions = Sessions::open(db, name)?;
    let mut hits = Vec::new();
    for (message, snippet) in messages
        .into_iter()
        .filter_map(|message| snippet(message, &lowered, redactor))
    {
        let session = match &sessions {
            Some(sessions) => sessions.get(&message.session_id)?,
            None => None,
        };
        hits.push(Hit {
            profile: session.map_or_else(|| name.clone(), |session| session.profile),
            store: name.clone(),
            session_id: message.session_id,
            message_id: message.id,
            role: message.role,
            active: message.active,
            timestamp: message.timestamp,
            snippet,
        });
    }
    Ok(Some((hits, lowest)))
}

/// The words around the match. Masking comes first, so a search cannot spell out a secret.
fn snippet(mut message: Message, lowered: &str, redactor: &Redactor) -> Option<(Message, String)> {
    message.mask(redactor);
    let unescaped = |arguments: &str| match crate::syntax::json::value_or_null(arguments) {
        serde_json::Value::Object(map) => map.values().map(crate::syntax::loose::show).join(" "),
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
    let letters = text.chars().skip(start).take(lowered.len() + 160);
    let around = one_line(&letters.collect::<String>());
    Some(if start > 0 {
        format!("…{around}")
    } else {
        around
    })
}
