//! Reads JSON values as forgivingly as Python does.

use itertools::Itertools;
use serde_json::Value;

/// Python's truthiness.
pub fn truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
    }
}

/// A switch in a config file or `.env`, where the word `false` means off.
pub fn switch(value: &Value) -> Option<bool> {
    match value {
        Value::Null => None,
        Value::String(word) => Some(matches!(
            word.trim().to_lowercase().as_str(),
            "1" | "true" | "yes" | "on"
        )),
        other => Some(truthy(other)),
    }
}

/// A scalar as trimmed text; `None` when it is empty, null or a collection.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// A list or a single scalar as distinct texts, in order.
pub fn texts(value: &Value) -> Vec<String> {
    let items = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    if items.len() < 2 {
        return items.iter().filter_map(text).collect();
    }
    items.iter().filter_map(text).unique().collect()
}

/// Text, or a list as the same text with commas between its items; `None` when it is empty.
pub fn comma_list(value: &Value) -> Option<String> {
    if !value.is_array() {
        return text(value);
    }
    let items = texts(value);
    (!items.is_empty()).then(|| items.join(","))
}

pub fn number(value: &Value) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())
        .filter(|number| number.is_finite())
}

/// The members of a map, and nothing for any other value.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The value at a dotted path, or null.
pub fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(value, |value, key| &value[key])
}

/// Sets the value at a dotted path, making maps on the way; `None` removes it.
pub fn put(root: &mut Value, path: &str, value: Option<Value>) {
    put_under(root, &path.split('.').collect_vec(), value);
}

pub fn put_under(root: &mut Value, keys: &[&str], value: Option<Value>) {
    if !root.is_object() {
        if value.is_none() {
            return;
        }
        *root = Value::Object(Default::default());
    }
    let Value::Object(map) = root else { return };
    match (keys, value) {
        ([], _) => {}
        ([key], Some(value)) => drop(map.insert((*key).into(), value)),
        ([key], None) => drop(map.shift_remove(*key)),
        ([head, ..], None) if !map.contains_key(*head) => {}
        ([head, rest @ ..], value) => {
            put_under(map.entry(*head).or_insert(Value::Null), rest, value)
        }
    }
}

/// A value for people to read: a string bare, anything else as JSON.
pub fn show(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
