//! Secrets that are written into a record or a config, which their keys or their shapes give away.

use crate::text::credentials;
use crate::text::redactor::Redactor;
use crate::text::secret::{MASK, is_reference, is_secret_name};
use serde_json::Value;

/// Calls `found` with the path and the value of each secret written inline in a record or config.
pub fn visit_inline(
    value: &mut Value,
    path: &mut Vec<String>,
    found: &mut dyn FnMut(&[String], &mut Value),
) {
    let is_named = || {
        path.iter()
            .rfind(|part| part.parse::<usize>().is_err())
            .is_some_and(|name| is_secret_name(name))
    };
    let children: Vec<(String, &mut Value)> = match value {
        Value::Object(map) => map
            .iter_mut()
            .map(|(key, child)| (key.clone(), child))
            .collect(),
        Value::Array(items) => {
            // In a command's arguments, the word after `--api-key` goes by that name.
            let flag = |item: &Value| {
                item.as_str()
                    .filter(|word| word.starts_with("--") && is_secret_name(word))
                    .map(|word| word[2..].to_owned())
            };
            let names: Vec<_> = [None].into_iter().chain(items.iter().map(flag)).collect();
            items
                .iter_mut()
                .zip(names)
                .enumerate()
                .map(|(index, (child, name))| (name.unwrap_or_else(|| index.to_string()), child))
                .collect()
        }
        Value::String(text) => {
            let says_nothing = matches!(text.trim(), "" | "oauth" | "basic" | "bearer")
                || is_reference(text)
                || text.starts_with("--") && !text.contains('=');
            if !says_nothing && is_named() || credentials::is_in(text) {
                found(path, value);
            }
            return;
        }
        Value::Number(number) if number.as_u64().is_some_and(|pin| pin >= 1_000) && is_named() => {
            return found(path, value);
        }
        _ => return,
    };
    for (key, child) in children {
        path.push(key);
        visit_inline(child, path, found);
        path.pop();
    }
}

/// Masks the values of a record that its keys call secret; the rest is left to [`Redactor`].
pub fn mask_named(value: &mut Value) {
    visit_inline(value, &mut Vec::new(), &mut |_, secret| {
        *secret = match secret.as_str() {
            Some(text) if credentials::is_in(text) => Redactor::default().mask(text).into(),
            _ => MASK.into(),
        };
    });
}
