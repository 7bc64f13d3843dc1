//! Writes YAML that means the same to every YAML version: any string that could be misread is quoted.

use std::collections::BTreeMap;
use std::str::FromStr;

use itertools::Itertools;
use serde_json::Value;

use super::config_path::{ConfigPath, Key};
use super::{SyntaxError, loose, yaml};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error("its YAML cannot be edited in place")]
    Layout,
    #[error("it is not a mapping")]
    NotAMapping,
    #[error("the value cannot be written as YAML")]
    Value,
    #[error(
        "editing it in place would change other settings too (anchors can cause this); edit it by \
         hand"
    )]
    WouldChangeMore,
}

/// A whole document in block style.
pub fn document(value: &Value) -> String {
    let mut text = String::new();
    block(value, 0, &mut text);
    text
}

fn is_block(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|map| !map.is_empty())
}

fn block(value: &Value, indent: usize, out: &mut String) {
    let margin = " ".repeat(indent);
    match value {
        Value::Object(map) if is_block(value) => {
            for (key, child) in map {
                *out += &format!("{margin}{}:", string(key));
                if is_block(child) {
                    out.push('\n');
                    block(child, indent + 2, out);
                } else {
                    *out += &format!(" {}\n", flow(child));
                }
            }
        }
        Value::Array(items) if is_block(value) => {
            for item in items {
                let start = out.len();
                block(item, indent + 2, out);
                out.replace_range(start + indent..start + indent + 1, "-");
            }
        }
        scalar => *out += &format!("{margin}{}\n", flow(scalar)),
    }
}

fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).join(", ")),
        Value::Object(map) => {
            let member = |(key, child): (&String, _)| format!("{}: {}", string(key), flow(child));
            format!("{{{}}}", map.iter().map(member).join(", "))
        }
        // YAML 1.1 wants a dot in a float and a sign on its exponent.
        Value::Number(number) if number.is_f64() => match number.to_string().split_once('e') {
            Some((digits, power)) => {
                let dot = if digits.contains('.') { "" } else { ".0" };
                let is_signed = power.starts_with(['+', '-']);
                let sign = if is_signed { "" } else { "+" };
                format!("{digits}{dot}e{sign}{power}")
            }
            None => number.to_string(),
        },
        other => other.to_string(),
    }
}

fn string(text: &str) -> String {
    let word = text.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte));
    if word && yaml::resolve(text).is_string() && !matches!(text, "y" | "Y" | "n" | "N") {
        return text.into();
    }
    let escaped = |letter: char| match letter {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", letter as u32)
        }
        _ => letter.into(),
    };
    Value::from(text).to_string().chars().map(escaped).collect()
}

/// Sets values by their stored paths in place (null removes one), keeping comments and layout. The result is read
/// again, and refused unless exactly those keys changed.
pub fn edit(
    text: &str,
    changes: &BTreeMap<String, Value>,
    dialect: yaml::Dialect,
) -> Result<String, EditError> {
    let read = |text: &str| yaml::parse_as(text, dialect).map(|document| document.value);
    let mut expected = read(text)?;
    let was_empty = expected.is_null();
    let paths: Vec<ConfigPath> = changes
        .keys()
        .map(|path| ConfigPath::from_stored(path))
        .collect();
    for (path, value) in changes {
        loose::put_under(
            &mut expected,
            &ConfigPath::from_stored(path).texts(),
            Some(value.clone()).filter(|value| !value.is_null()),
        );
    }
    let edited = if was_empty {
        let has_ended = text.is_empty() || text.ends_with('\n');
        let line_break = if has_ended { "" } else { "\n" };
        let body = if paths.iter().all(ConfigPath::is_plain) {
            document(&expected)
        } else {
            flow_under(&expected, &[], &paths) + "\n"
        };
        format!("{text}{line_break}{body}")
    } else {
        // A section goes with its last key, unless a comment would go too.
        let spliced = |prune| splice(&text.replace("\r\n", "\n"), &paths, &expected, prune);
        let pruned = spliced(true)?;
        let plain = spliced(false)?;
        if pruned.matches('#').count() < plain.matches('#').count() {
            plain
        } else {
            pruned
        }
    };
    if read(&edited).ok().map(without_empty_maps) != Some(without_empty_maps(expected)) {
        return Err(EditError::WouldChangeMore);
    }
    Ok(if text.contains("\r\n") {
        edited.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        edited
    })
}

/// A section that has lost its last key may be absent, null or an empty map, and means the same.
fn without_empty_maps(value: Value) -> Value {
    let Value::Object(map) = value else {
        return value;
    };
    let members = map
        .into_iter()
        .map(|(key, child)| (key, without_empty_maps(child)));
    let kept: serde_json::Map<_, _> = members.filter(|(_, child)| !child.is_null()).collect();
    if kept.is_empty() {
        Value::Null
    } else {
        kept.into()
    }
}

fn is_hollow(value: &Value) -> bool {
    value
        .as_object()
        .is_some_and(|map| map.values().all(is_hollow))
}

fn splice(
    text: &str,
    paths: &[ConfigPath],
    expected: &Value,
    prune: bool,
) -> Result<String, EditError> {
    let file = yaml_edit::YamlFile::from_str(text).map_err(|_| EditError::Layout)?;
    let root = file
        .document()
        .and_then(|document| document.as_mapping())
        .ok_or(EditError::NotAMapping)?;
    for path in paths {
        let is_removed = path.value_in(expected).is_null();
        let mut mapping = root.clone();
        let mut wanted = expected;
        for (depth, key) in path.0.iter().enumerate() {
            wanted = &wanted[key.text()];
            let name = key_node(&mapping, key)?;
            let is_section = depth + 1 < path.0.len();
            if is_removed && (!is_section || prune && is_hollow(wanted)) {
                mapping.remove(&name);
                break;
            }
            match mapping.get_mapping(&name) {
                Some(inner) if is_section => mapping = inner,
                _ if is_removed => break,
                _ => {
                    mapping.set(&name, node(&flow_under(wanted, &path.0[..=depth], paths))?);
                    break;
                }
            }
        }
    }
    Ok(file.to_string())
}

/// The key as the mapping has it, quoted or not, or else as it is to be written.
fn key_node(mapping: &yaml_edit::Mapping, key: &Key) -> Result<yaml_edit::YamlNode, EditError> {
    let is_that_key = |name: &yaml_edit::YamlNode| {
        name.as_scalar()
            .is_some_and(|name| name.as_string() == key.text())
    };
    mapping
        .keys()
        .find(is_that_key)
        .map_or_else(|| node(&spelt(key)), Ok)
}

fn spelt(key: &Key) -> String {
    match key {
        Key::Text(text) => string(text),
        Key::Bare { bare } => bare.clone(),
    }
}

/// A new section at the keys `above`. Its own keys are spelt as the `paths` into it have them.
fn flow_under(value: &Value, above: &[Key], paths: &[ConfigPath]) -> String {
    let Value::Object(map) = value else {
        return flow(value);
    };
    let member = |(text, child): (&String, &Value)| {
        let mut keys = paths
            .iter()
            .filter_map(|path| path.0.strip_prefix(above)?.first());
        let key = keys
            .find(|key| key.text() == text)
            .cloned()
            .unwrap_or(Key::Text(text.clone()));
        let name = spelt(&key);
        format!(
            "{name}: {}",
            flow_under(child, &[above, &[key]].concat(), paths)
        )
    };
    format!("{{{}}}", map.iter().map(member).join(", "))
}

fn node(yaml: &str) -> Result<yaml_edit::YamlNode, EditError> {
    let holder = yaml_edit::Document::from_str(&format!("value: {yaml}")).ok();
    holder
        .and_then(|holder| holder.as_mapping()?.get("value"))
        .ok_or(EditError::Value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::yaml::Dialect;
    use serde_json::json;

    fn edited(text: &str, changes: Value) -> Result<String, EditError> {
        edit(
            text,
            &serde_json::from_value(changes).unwrap(),
            Dialect::PyYaml,
        )
    }

    #[test]
    fn an_edit_keeps_comments_and_quotes_what_yaml_would_misread() {
        let text = "# top\nmodel:\n  default: a # why\n  base_url: x\n# about display\ndisplay:\n";
        let result = edited(
            text,
            json!({"model.default": "b", "model.base_url": null, "display.mode": "off"}),
        )
        .unwrap();
        assert_eq!(
            result,
            "# top\nmodel:\n  default: b # why\n# about display\ndisplay: {mode: \"off\"}\n"
        );
    }

    #[test]
    fn an_edit_that_would_reach_through_an_anchor_is_refused() {
        assert!(
            edited("a: &a\n  x: 1\nb: *a\n", json!({"a.x": 2}))
                .unwrap_err()
                .to_string()
                .contains("other settings")
        );
    }
}
