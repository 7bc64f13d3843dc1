//! The tool calls of some sessions, each with how it ended. Only those sessions' rows are read.

use std::collections::HashSet;

use serde_json::Value;

use super::messages;
use crate::home::io::tables::Db;
use crate::model::activity::{Call, CallResult};
use crate::model::{SessionId, ToolCall};
use crate::syntax::json::value_or_null;
use crate::syntax::loose;

/// A refusal is short, and a long result is not worth reading whole.
const CALLS: &str = "SELECT id, tool_calls, tool_call_id, substr(content, 1, 4000) FROM messages \
     WHERE session_id = ? AND (tool_calls IS NOT NULL OR role = 'tool')";

/// Session by session, oldest first.
pub fn calls_in(db: &Db, sessions: &[&SessionId]) -> rusqlite::Result<Vec<Call>> {
    if messages::table(db)?.is_none() {
        return Ok(Vec::new());
    }
    let mut calls: Vec<(Option<String>, Call)> = Vec::new();
    // Compression copies a turn, within its session or into the next.
    let mut known = HashSet::new();
    for session in sessions {
        let mut rows = db.rows(CALLS, [&***session], |row| {
            let [id, made, answers, text] = row.cells();
            (id.int(), made.json(), answers.text(), text.text())
        })?;
        rows.sort_by_key(|(id, ..)| *id);
        for (_, made, answers, text) in rows {
            let Some(made) = made.as_array() else {
                let result = result_of(&text.unwrap_or_default());
                let turn = calls.iter_mut().rev().skip_while(|(id, _)| *id != answers);
                for (_, call) in turn.take_while(|(id, _)| *id == answers) {
                    if call.result == CallResult::Awaited {
                        call.result = result.clone();
                    }
                }
                continue;
            };
            for call in made.iter().map(messages::tool_call) {
                let key = (call.id.clone(), call.name.clone(), call.arguments.clone());
                if call.id.is_none() || known.insert(key) {
                    calls.extend(unwrapped(&call).into_iter().map(|it| (call.id.clone(), it)));
                }
            }
        }
    }
    Ok(calls.into_iter().map(|(_, call)| call).collect())
}

/// Whether any result could be a refusal. That is rare, and much quicker to rule out than the calls are to read.
pub fn may_have_blocked(db: &Db, sessions: &[&SessionId]) -> rusqlite::Result<bool> {
    if messages::table(db)?.is_none() {
        return Ok(false);
    }
    let sql = "SELECT 1 FROM messages WHERE session_id = ? AND role = 'tool' \
               AND substr(content, 1, 4000) LIKE '%blocked%' LIMIT 1";
    for session in sessions {
        if db.row(sql, [&***session], |_| ())?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// From 0.22 the agent reaches some tools through `tool_call`, in which any part may be JSON in a string again.
fn unwrapped(call: &ToolCall) -> Vec<Call> {
    let parsed = |value: &Value| value.as_str().map_or_else(|| value.clone(), value_or_null);
    let awaited = |tool: &str, arguments| Call {
        tool: tool.into(),
        arguments,
        result: CallResult::Awaited,
    };
    let outer = value_or_null(&call.arguments);
    if call.name != "tool_call" {
        return vec![awaited(&call.name, outer)];
    }
    let inner = match parsed(&outer["calls"]) {
        Value::Null => vec![outer],
        Value::Array(calls) => calls.iter().map(parsed).collect(),
        one => vec![one],
    };
    let named = |it: &Value| Some(awaited(it["name"].as_str()?, parsed(&it["arguments"])));
    inner.iter().filter_map(named).collect()
}

fn result_of(text: &str) -> CallResult {
    if text.starts_with("Tool '") && text.contains("' does not exist") {
        return CallResult::NoSuchTool;
    }
    // Advice to the model may follow the JSON.
    let first = serde_json::Deserializer::from_str(text)
        .into_iter::<Value>()
        .next();
    let result = first.and_then(Result::ok).unwrap_or_default();
    let error = loose::text(&result["error"]);
    match error {
        Some(error) if result["status"] == "blocked" || error.starts_with("BLOCKED") => {
            let reason = error.strip_prefix("BLOCKED:").unwrap_or(&error);
            CallResult::Blocked(reason.trim().into())
        }
        Some(_) => CallResult::Failed,
        None => CallResult::Done,
    }
}
