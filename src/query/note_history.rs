//! What a job's notes have been. Each function takes the changes to them, newest first.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::model::{Author, MINUTE, PastChange, Time};

#[derive(Debug, PartialEq, Serialize)]
pub struct NoteVersion {
    /// `None` for the value that it had when it was first seen.
    pub at: Option<Time>,
    pub by: &'static str,
    /// `None` where it was deleted, or where the value that was written is not known.
    pub value: Option<String>,
    pub is_deleted: bool,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(Into::into)
}

/// The values that one note has had, newest first.
pub fn versions(changes: &[PastChange], key: &str) -> Vec<NoteVersion> {
    let own = || {
        changes
            .iter()
            .filter_map(|change| Some((change, change.fields.get(key)?)))
    };
    let mut versions: Vec<NoteVersion> = own()
        .map(|(change, sides)| NoteVersion {
            at: Some(change.at),
            by: change.author.word(),
            value: sides.after.as_ref().and_then(text),
            is_deleted: sides.after == Some(Value::Null),
        })
        .collect();
    let first_seen = own()
        .next_back()
        .and_then(|(_, sides)| text(sides.before.as_ref()?));
    versions.extend(first_seen.map(|value| NoteVersion {
        at: None,
        by: Author::Unknown.word(),
        value: Some(value),
        is_deleted: false,
    }));
    versions
}

/// The notes that have changed since a time.
#[derive(Default)]
pub struct NotesThen {
    /// With the value that each had then; `None` for one that did not exist.
    pub known: BTreeMap<String, Option<String>>,
    /// Nothing shows what these were.
    pub unknown: Vec<String>,
}

pub fn as_of(changes: &[PastChange], time: Time) -> NotesThen {
    let later = changes.iter().filter(|change| change.at > time);
    // The earliest change to a key comes last, and so it is the one that is kept.
    let earliest: BTreeMap<_, _> = later.flat_map(|change| &change.fields).collect();
    let mut then = NotesThen::default();
    for (key, sides) in earliest {
        match &sides.before {
            Some(before) => drop(then.known.insert(key.clone(), text(before))),
            None => then.unknown.push(key.clone()),
        }
    }
    then
}

pub fn only_deletes(change: &PastChange) -> bool {
    change
        .fields
        .values()
        .all(|sides| sides.after == Some(Value::Null))
}

/// The moment before a change. A wipe is often many deletions in a row, and counts from the first of them.
pub fn moment_before(changes: &[PastChange], change: &PastChange) -> Time {
    const LONGEST_PAUSE: i64 = 10 * MINUTE;
    let mut start = change.at;
    if only_deletes(change) {
        for earlier in changes.iter().filter(|other| other.at < change.at) {
            if !only_deletes(earlier) || start.since(earlier.at) > LONGEST_PAUSE {
                break;
            }
            start = earlier.at;
        }
    }
    Time::from_micros(start.micros() - 1)
}
