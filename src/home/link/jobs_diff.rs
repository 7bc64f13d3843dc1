//! Reads what changed from a unified diff of `jobs.json`, which Hermes writes with one member on a line.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::history::{PAUSED, spelt};
use crate::model::{ChangeKind, Field, Sides};
use crate::syntax::json::value_or_null;
use crate::syntax::loose;

/// What a diff does to one job.
#[derive(Debug, PartialEq)]
pub struct Edit {
    /// The file, as the diff names it.
    pub path: String,
    /// A diff shows the id only beside the first few members of a job.
    pub id: Option<String>,
    pub kind: ChangeKind,
    pub fields: BTreeMap<String, Sides>,
    /// The unchanged members that it shows.
    pub context: Vec<(String, Value)>,
}

/// The edits in each file whose name is `jobs.json`.
pub fn edits(diff: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    for file in diff.split("\n+++ b/").skip(1) {
        let mut hunks = file.split("\n@@");
        let path = hunks.next().unwrap_or_default().trim();
        if path.rsplit('/').next() == Some("jobs.json") {
            edits.extend(hunks.flat_map(|hunk| of_hunk(path, hunk)));
        }
    }
    edits
}

/// A line's key and value. The value is `None` where it goes on over more lines.
fn member(line: &str) -> Option<(&str, Option<Value>)> {
    let (key, text) = line.trim().strip_prefix('"')?.split_once("\": ")?;
    let text = text.trim_end_matches(',');
    let value = value_or_null(text);
    Some((key, (!value.is_null() || text == "null").then_some(value)))
}

/// The field of a job's history that a member is part of, and the value that it gives that field.
fn as_field(key: &str, value: Option<Value>) -> Option<(&'static str, Option<Value>)> {
    let schedule = Field::Schedule.key();
    Some(match key {
        "expr" | "run_at" => (schedule, value),
        "minutes" => (
            schedule,
            value.map(|minutes| format!("every {minutes}m").into()),
        ),
        "enabled" => (
            PAUSED,
            value.map(|enabled| (!loose::truthy(&enabled)).into()),
        ),
        "times" => (
            Field::Repeat.key(),
            value.map(|times| spelt(Field::Repeat, &times)),
        ),
        _ => {
            let (field, key) = Field::ALL.into_iter().find(|(_, known)| *known == key)?;
            (key, value.map(|value| spelt(field, &value)))
        }
    })
}

fn of_hunk(path: &str, hunk: &str) -> Vec<Edit> {
    let lines: Vec<(&str, &str)> = hunk
        .lines()
        .skip(1)
        .filter_map(|line| line.split_at_checked(1))
        .collect();
    let blank = |id: Option<String>, kind| Edit {
        path: path.into(),
        id,
        kind,
        fields: BTreeMap::new(),
        context: Vec::new(),
    };
    let id_in = |line: &str| loose::text(&member(line).filter(|(key, _)| *key == "id")?.1?);
    let ids = |wanted: &str| -> Vec<String> {
        let marked = lines.iter().filter(|(mark, _)| *mark == wanted);
        marked.filter_map(|(_, line)| id_in(line)).collect()
    };
    // Where whole jobs come or go, a diff pairs the members of different jobs, so only the ids are believed.
    let removed = ids("-");
    let added = ids("+");
    if !removed.is_empty() || !added.is_empty() {
        let gone = removed.iter().filter(|id| !added.contains(id));
        let new = added.iter().filter(|id| !removed.contains(id));
        let gone = gone.map(|id| blank(Some(id.clone()), ChangeKind::Removed));
        return gone
            .chain(new.map(|id| blank(Some(id.clone()), ChangeKind::Created)))
            .collect();
    }

    let mut edits = Vec::new();
    let mut edit = blank(None, ChangeKind::Edited);
    // The field whose list the lines are within.
    let mut open_list = None;
    for (mark, line) in lines {
        if let Some(id) = id_in(line) {
            edits.push(std::mem::replace(
                &mut edit,
                blank(Some(id), ChangeKind::Edited),
            ));
        }
        let Some((key, value)) = member(line) else {
            if let Some(field) = open_list
                && mark != " "
            {
                edit.fields.entry(String::from(field)).or_default();
            }
            if line.trim().starts_with(']') {
                open_list = None;
            }
            continue;
        };
        let field = as_field(key, value.clone());
        open_list = match &field {
            Some((field, _)) if line.ends_with('[') => Some(*field),
            _ => None,
        };
        match (mark, field) {
            (" ", _) => edit.context.extend(value.map(|value| (key.into(), value))),
            ("-", Some((field, value))) => {
                edit.fields.entry(field.into()).or_default().before = value
            }
            ("+", Some((field, value))) => {
                edit.fields.entry(field.into()).or_default().after = value
            }
            _ => {}
        }
    }
    edits.push(edit);
    edits.retain(|edit| !edit.fields.is_empty());
    for edit in edits.iter_mut().filter(|edit| edit.fields.len() == 1) {
        match edit
            .fields
            .get(PAUSED)
            .and_then(|sides| sides.after.as_ref()?.as_bool())
        {
            Some(true) => edit.kind = ChangeKind::Paused,
            Some(false) => edit.kind = ChangeKind::Resumed,
            None => {}
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(file: &str, hunk: &str) -> Value {
        let diff = format!("--- a//h/cron/{file}\n+++ b//h/cron/{file}\n@@ -1,7 +1,7 @@\n{hunk}");
        let shown = |edit: Edit| json!([edit.id, edit.kind, edit.fields]);
        edits(&diff).into_iter().map(shown).collect()
    }

    #[test]
    fn a_member_belongs_to_the_id_above_it_and_not_to_the_one_below() {
        let hunk = "-  \"deliver\": \"local\"\n+  \"deliver\": \"slack\"\n  },\n  {\n   \"id\": \"b\",\n\
                    -  \"enabled\": true,\n+  \"enabled\": false,\n";
        assert_eq!(
            read("jobs.json", hunk),
            json!([
                [null, "edited", {"deliver": {"before": "local", "after": "slack"}}],
                ["b", "paused", {"paused": {"before": false, "after": true}}],
            ])
        );
        assert_eq!(read("other.json", hunk), json!([]));
    }

    #[test]
    fn a_list_changes_with_unknown_sides_and_a_run_is_no_change() {
        assert_eq!(
            read(
                "jobs.json",
                "   \"skills\": [\n-    \"a\"\n+    \"b\"\n   ],\n"
            ),
            json!([[null, "edited", {"skills": {"before": null, "after": null}}]])
        );
        assert_eq!(
            read(
                "jobs.json",
                "-  \"last_status\": \"error\",\n+  \"last_status\": null,\n"
            ),
            json!([])
        );
        assert_eq!(
            read(
                "jobs.json",
                "-  \"id\": \"a\",\n-  \"name\": \"one\",\n   \"id\": \"b\",\n"
            ),
            json!([["a", "removed", {}]])
        );
    }
}
