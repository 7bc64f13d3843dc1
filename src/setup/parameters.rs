//! Fills `{{name}}` in, once. What a parameter puts in is never scanned again.

use std::collections::BTreeMap;

use serde_json::Value;

use super::node::{Node, SetupFault};
use crate::syntax::loose;
use crate::text::suggestion;

/// How much text the parameters may make, since each use copies a value.
const MAX_BYTES: usize = 32 << 20;

/// The package with its parameters filled in and their declarations removed.
pub fn resolve(package: &Node<'_>, given: &[(String, String)]) -> Result<Value, SetupFault> {
    let mut values = BTreeMap::new();
    for (name, parameter) in package.get("parameters").entries()? {
        parameter.only(&["default", "description"])?;
        let default = parameter.get("default");
        default.unambiguous()?;
        let value = match (given.iter().rfind(|(key, _)| key == name), default.value) {
            (_, Value::Array(_) | Value::Object(_)) => {
                return Err(default.fault("a parameter is text, a number or a boolean"));
            }
            (Some((_, value)), _) => value.clone(),
            (None, Value::Null) => {
                return Err(parameter.fault(&format!(
                    "has no value; pass --param {name}=VALUE or give it a default"
                )));
            }
            (None, value) => loose::show(value),
        };
        values.insert(name, value);
    }
    let mut room = MAX_BYTES;
    let members = package
        .entries()?
        .into_iter()
        .filter(|(key, _)| *key != "parameters");
    members
        .map(|(key, node)| Ok((key, fill(&node, &values, &mut room)?)))
        .collect()
}

fn fill(
    node: &Node<'_>,
    values: &BTreeMap<&str, String>,
    room: &mut usize,
) -> Result<Value, SetupFault> {
    match node.value {
        Value::Array(_) => node
            .items()?
            .iter()
            .map(|item| fill(item, values, room))
            .collect(),
        Value::Object(_) => node
            .entries()?
            .into_iter()
            .map(|(key, child)| Ok((key, fill(&child, values, room)?)))
            .collect(),
        Value::String(text) => {
            let mut filled = String::new();
            let mut rest = text.as_str();
            while let Some((before, name, after)) = next_use(rest) {
                let unknown = || {
                    let guess = suggestion(name, values.keys().copied());
                    node.fault(&format!("uses the undeclared parameter \"{name}\"{guess}"))
                };
                let value = values.get(name).ok_or_else(unknown)?;
                *room = room.checked_sub(value.len()).ok_or_else(|| {
                    node.fault("the parameters expand past Steward's limit of 32 MiB")
                })?;
                filled.extend([before, value]);
                rest = after;
            }
            Ok((filled + rest).into())
        }
        other => Ok(other.clone()),
    }
}

/// The text before the first `{{name}}`, the name, and the text after it.
pub fn next_use(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('{').find_map(|(at, _)| {
        let inside = text[at..].strip_prefix("{{")?.trim_start_matches(' ');
        let length = inside
            .find(|letter: char| !letter.is_alphanumeric() && !"_.-".contains(letter))
            .filter(|length| *length > 0)?;
        let (name, rest) = inside.split_at(length);
        let after = rest.trim_start_matches(' ').strip_prefix("}}")?;
        Some((&text[..at], name, after))
    })
}
