//! Secrets, and the mask that keeps them out of everything shown or journalled.

use regex::{Captures, Regex};
use serde_json::Value;
use std::borrow::Cow;
use std::sync::LazyLock;

pub const MASK: &str = "[masked]";
/// Shorter values are words such as `none`, and masking them would garble ordinary text.
const SHORTEST_MASKED: usize = 8;

/// A value that neither `Debug` nor `Serialize` can print.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(MASK)
    }
}

/// Whether a config key or variable of this name holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    const SIGNS: [&str; 9] = [
        "secret",
        "password",
        "passwd",
        "passphrase",
        "signing",
        "webhook_url",
        "credential",
        "authorization",
        "cookie",
    ];
    const ABOUT_ONE: [&str; 7] = ["_env", "_file", "_files", "_path", "_strategies", "record_key", "session_key"];
    let name = name.to_lowercase().replace('-', "_");
    let last = name.rsplit(['_', '.']).next().unwrap_or_default();
    let named = SIGNS.iter().any(|sign| name.contains(sign))
        || ["token", "key", "api_keys"].iter().any(|end| name.ends_with(end))
        || ["_token_", "_key_"].iter().any(|middle| name.contains(middle) && last.parse::<u8>().is_ok())
        || matches!(last, "pass" | "pat" | "dsn" | "auth");
    named && !ABOUT_ONE.iter().any(|end| name.ends_with(end))
}

/// Whether the text only points at a variable: `${NAME}`, perhaps after a scheme such as `Bearer`.
pub fn is_reference(text: &str) -> bool {
    let pointer = text.trim().strip_prefix("Bearer ").unwrap_or(text.trim());
    pointer.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(|name| !name.contains('}'))
}

/// Credentials by their shape. A group, where one matches, is the part to hide.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"\b(?:sk|pk|rk)[-_][\w-]{16,}",
        r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|gsk_|npm_|AIza)[\w-]{12,}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}",
        r"\d{8,12}:[\w-]{30,}",
        r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,\\-]*",
        r"://[\w.%+-]*:([!-#%-.0-?A-~]+)@",
        r"\b(?:Bearer|bearer) +([\w.~+/=-]{12,})",
    ])
});

/// Credentials by their label: `api_key=…`, `"password": "…"`.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r#"(?i:api[_-]?key|_key|token|secret|password|passwd)\\?["']?(?: is | ?[:=] ?)\\?["']?([\w.~+/:!@#%^*=-]{8,})"#,
    ])
});

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", alternatives.join("|"))).expect("the credential patterns are constants")
}

fn hide<'a>(pattern: &Regex, text: Cow<'a, str>) -> Cow<'a, str> {
    if !pattern.is_match(&text) {
        return text;
    }
    let hidden = pattern.replace_all(&text, |found: &Captures<'_>| {
        let whole = found.get_match();
        match found.iter().skip(1).flatten().next() {
            Some(part) => format!("{}{MASK}{}", &text[whole.start()..part.start()], &text[part.end()..whole.end()]),
            None => MASK.into(),
        }
    });
    hidden.into_owned().into()
}

pub fn looks_like_credential(text: &str) -> bool {
    SHAPES.is_match(text)
}

/// Hides a home's own secrets, and anything shaped like a credential.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    known: Vec<Secret>,
    /// The operator asked to see what merely looks like a credential.
    revealing: bool,
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let mut known: Vec<_> = secrets.into_iter().filter(|secret| secret.0.len() >= SHORTEST_MASKED).collect();
        // Longest first, so that one secret inside another leaves no remainder.
        known.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(a.0.cmp(&b.0)));
        known.dedup();
        Self { known, revealing: false }
    }

    /// Hides the home's own secrets and nothing else. Those are never shown.
    pub fn revealing(&self) -> Self {
        Self { known: self.known.clone(), revealing: true }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::from(text);
        if text.len() < SHORTEST_MASKED {
            return text;
        }
        for secret in &self.known {
            if text.contains(&secret.0) {
                text = text.replace(&secret.0, MASK).into();
            }
        }
        if self.revealing { text } else { hide(&SHAPES, text) }
    }

    /// Also hides what is merely labelled as a credential, which suits conversations and outputs.
    pub fn mask_prose<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.revealing { self.mask(text) } else { hide(&LABELLED, self.mask(text)) }
    }

    pub fn finds(&self, text: &str) -> bool {
        matches!(self.mask(text), Cow::Owned(_))
    }

    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.mask_json(item)),
            _ => {}
        }
    }
}

/// Calls `found` with the path and the value of each secret written inline in a record or config.
pub fn visit_inline(value: &mut Value, path: &mut Vec<String>, found: &mut dyn FnMut(&[String], &mut Value)) {
    let children: Vec<(String, &mut Value)> = match value {
        Value::Object(map) => map.iter_mut().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter_mut().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        Value::String(text) => {
            let name = path.iter().rfind(|part| part.parse::<usize>().is_err()).map_or("", String::as_str);
            let named = is_secret_name(name) && !text.trim().is_empty() && !is_reference(text);
            if named || looks_like_credential(text) {
                found(path, value);
            }
            return;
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
        let shaped =
            secret.as_str().map(|text| hide(&SHAPES, text.into())).filter(|text| matches!(text, Cow::Owned(_)));
        *secret = shaped.map_or(MASK.into(), |text| text.into_owned().into());
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_shaped_and_labelled_credentials_are_masked() {
        let redactor = Redactor::new([Secret::new("plain words here"), Secret::new("none")]);
        assert_eq!(redactor.mask("say plain words here, or none"), "say [masked], or none");
        assert_eq!(redactor.mask("key sk-abcdefghijklmnop1234 ok"), "key [masked] ok");
        assert_eq!(redactor.mask("postgres://bob:hunter2@db/x"), "postgres://bob:[masked]@db/x");
        assert_eq!(redactor.mask("page_token=abcdefgh12"), "page_token=abcdefgh12");
        assert_eq!(redactor.mask_prose("DB_PASSWORD=abcdefgh12 ok"), "DB_PASSWORD=[masked] ok");
        assert_eq!(format!("{:?}", Secret::new("hunter2")), MASK);
    }

    #[test]
    fn ids_and_session_keys_are_not_mistaken_for_credentials() {
        for text in
            ["agent:main:discord:group:880011223344556677:330099887766554433", "cron_b8a10f0a35c2_20261221_070017"]
        {
            assert!(!Redactor::default().finds(text), "{text}");
        }
    }

    #[test]
    fn names_tell_a_credential_from_a_setting_about_one() {
        for name in ["api_key", "TELEGRAM_BOT_TOKEN", "Authorization", "X-Api-Key", "SMTP_PASS", "OPENAI_API_KEY_2"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["max_tokens", "api_key_env", "record_key", "model", "keywords"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
