//! The tool calls in `messages` that are about cron jobs, each with its result.

use std::collections::HashSet;

use super::*;
use crate::model::{Message, SessionId, ToolCall};
use crate::syntax::json::value_or_null;

/// Hermes indexes the text of tool calls too. A name's underscore parts words there.
const INDEX_QUERY: &str = r#"cronjob OR "cron edit" OR "cron create" OR "cron add" OR "cron pause" OR "cron resume" OR "cron remove" OR "cron rm" OR "cron delete" OR "cron notepad" OR "jobs json""#;
/// Where that index is missing or damaged, this many of the newest messages are read instead.
const SCANNED: i64 = 5_000;

pub struct Exchange {
    pub session: SessionId,
    /// The message that holds the call.
    pub message: i64,
    pub called_at: Time,
    pub answered_at: Time,
    pub tool: String,
    pub arguments: Value,
    pub result: String,
}

/// Oldest first.
pub fn about_jobs(db: &Db) -> rusqlite::Result<Vec<Exchange>> {
    let Some(table) = messages::table(db)? else {
        return Ok(Vec::new());
    };
    let select = format!(
        "{} WHERE (tool_calls LIKE '%cron%' OR tool_calls LIKE '%jobs.json%') AND",
        table.select_all()
    );
    let indexed = format!(
        "{select} id IN (SELECT rowid FROM messages_fts WHERE messages_fts MATCH ?) ORDER BY id"
    );
    let newest = format!("{select} id > (SELECT max(id) FROM messages) - ? ORDER BY id");
    let calling = db
        .rows(&indexed, [INDEX_QUERY], messages::message)
        .or_else(|_| db.rows(&newest, [SCANNED], messages::message))?;
    let following = format!(
        "{} WHERE session_id = ? AND id > ? ORDER BY id LIMIT ?",
        table.select_all()
    );
    let mut exchanges = Vec::new();
    // Compression copies a turn into the next session.
    let mut known = HashSet::new();
    for message in calling {
        let count = message.tool_calls.len() as i64;
        let values = (&*message.session_id, message.id, count);
        let results = db.rows(&following, values, messages::message)?;
        for call in &message.tool_calls {
            let Some(result) = results
                .iter()
                .find(|result| result.role == "tool" && result.tool_call_id == call.id)
            else {
                continue;
            };
            if known.insert((call.id.clone(), call.arguments.clone(), result.text.clone())) {
                exchanges.extend(exchange(&message, call, result));
            }
        }
    }
    Ok(exchanges)
}

fn exchange(message: &Message, call: &ToolCall, result: &Message) -> Option<Exchange> {
    let (tool, arguments) = unwrapped(call)?;
    let answered_at = result.timestamp.or(message.timestamp)?;
    ["cronjob", "cronjob_manage", "terminal", "patch"]
        .contains(&tool.as_str())
        .then(|| Exchange {
            session: message.session_id.clone(),
            message: message.id,
            called_at: message.timestamp.unwrap_or(answered_at).min(answered_at),
            answered_at,
            tool,
            arguments,
            result: result.text.clone(),
        })
}

/// From 0.22 the agent reaches most tools through `tool_call`, in which any part may be JSON in a string again.
fn unwrapped(call: &ToolCall) -> Option<(String, Value)> {
    let parsed = |value: &Value| value.as_str().map_or_else(|| value.clone(), value_or_null);
    let outer = value_or_null(&call.arguments);
    if call.name != "tool_call" {
        return Some((call.name.clone(), outer));
    }
    let inner = match parsed(&outer["calls"]) {
        Value::Null => outer,
        Value::Array(calls) => calls.iter().map(parsed).find(|inner| {
            inner["name"]
                .as_str()
                .is_some_and(|name| name.starts_with("cronjob") || name == "patch")
        })?,
        one => one,
    };
    Some((inner["name"].as_str()?.into(), parsed(&inner["arguments"])))
}
