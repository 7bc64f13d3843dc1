//! Secrets, and the mask that keeps them out of everything shown or journalled.

use regex::Regex;
use serde_json::Value;
use std::borrow::Cow;
use std::ops::Range;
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
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let name: Cow<'_, str> = if is_plain { name.into() } else { name.to_lowercase().replace('-', "_").into() };
    let last = name.rsplit(['_', '.']).next().unwrap_or_default();
    let named = SIGNS.iter().any(|sign| name.contains(sign))
        || ["token", "key", "api_keys"].iter().any(|end| name.ends_with(end))
        || ["_token_", "_key_"].iter().any(|middle| last.parse::<u8>().is_ok() && name.contains(middle))
        || matches!(last, "pass" | "pat" | "dsn" | "auth" | "creds")
        || name.ends_with("_pwd")
        || name.ends_with("auth_header");
    named && !ABOUT_ONE.iter().any(|end| name.ends_with(end))
}

/// Whether the text only points at a variable: `${NAME}`, perhaps after a scheme such as `Bearer`.
pub fn is_reference(text: &str) -> bool {
    let pointer = text.trim().strip_prefix("Bearer ").unwrap_or(text.trim());
    pointer.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(|name| !name.contains('}'))
}

/// Credentials by their shape. A group, where one matches, is the part to hide.
const SHAPES: [&str; 9] = [
    r"\b(?:sk|pk|rk)[-_][\w-]{16,}",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|gsk_|npm_|AIza)[\w-]{12,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"\d{8,12}:[\w-]{30,}",
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+",
    // Only long runs count as key material, so that words after the header stay visible.
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:(?:\s|\\n)+[\w+/=]{16,})+(?:(?:\s|\\n)+[\w+/=]*(?:\s|\\n)*-----END)?",
    r"://(?:[\w.%+-]*:([!-#%-.0-?A-~]+)|([\w.%+-]{12,}))@",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{12,})",
    r"\b(?:Bearer|bearer) +([\w.~+/=-]{12,})",
];
/// Credentials by their label: `api_key=…`, `"password": "…"`.
const LABELLED: &str = r#"(?P<label>(?i:api[_-]?key|_key|token|secret|password|passwd|_pwd|creds))\\?["']?(?: is | ?[:=] ?)\\?["']?(?P<labelled>[\w.~+/:!@#%^*=-]{8,})"#;

/// Rules most text out in one pass.
static SUSPECT: LazyLock<Regex> = LazyLock::new(|| any_of(&[&SHAPES[..], &[LABELLED]].concat()));

fn any_of(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", alternatives.join("|"))).expect("the credential patterns are constants")
}

/// Compiles the patterns, which a caller with a core to spare can do early.
pub fn prepare() {
    LazyLock::force(&SUSPECT);
}

/// Where the text holds something that looks like a credential, in order and without overlaps.
fn credentials(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Looked for apart, because a harmless label must not hide the shape of its value.
    let mut found: Vec<_> =
        if SUSPECT.is_match(text) { shaped(text).chain(labelled(text)).collect() } else { Vec::new() };
    found.sort_by_key(|range| range.start);
    found.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    found.into_iter()
}

fn shaped(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| any_of(&SHAPES));
    PATTERN.captures_iter(text).map(|found| found.iter().skip(1).flatten().next().unwrap_or(found.get_match()).range())
}

fn labelled(text: &str) -> impl Iterator<Item = Range<usize>> {
    const HARMLESS_LABELS: [&str; 6] = ["session_key", "page", "next", "sync", "cursor", "record_key"];
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| any_of(&[LABELLED]));
    PATTERN.captures_iter(text).filter_map(move |found| {
        let (label, value) = found.name("label").zip(found.name("labelled"))?;
        // "password: required" and "token: BOT_TOKEN" are talk about a credential.
        let word = value.as_str().trim_end_matches('.');
        let is_talk = word.len() < 14 && word.bytes().all(|byte| byte.is_ascii_lowercase())
            || word.contains('_') && is_secret_name(word) && word == word.to_uppercase();
        // The start of the label is left out of the pattern, where it would multiply the automaton's states.
        let before = text[..label.start()].bytes().rev().take(12);
        let start = label.start() - before.take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let label = text[start..label.end()].to_lowercase();
        (!is_talk && !HARMLESS_LABELS.iter().any(|harmless| label.contains(harmless))).then(|| value.range())
    })
}

fn hide_credentials(text: Cow<'_, str>) -> Cow<'_, str> {
    let (mut hidden, mut done) = (String::new(), 0);
    for range in credentials(&text) {
        hidden.extend([&text[done..range.start], MASK]);
        done = range.end;
    }
    if done == 0 { text } else { (hidden + &text[done..]).into() }
}

pub fn looks_like_credential(text: &str) -> bool {
    credentials(text).next().is_some()
}

/// The credentials inside a longer value, such as the password in a URL.
pub fn credentials_in(text: &str) -> impl Iterator<Item = Secret> {
    credentials(text).map(|range| Secret::new(&text[range]))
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
        // A secret is also shown inside quoted values, where it has JSON's escapes.
        let escaped =
            |secret: &Secret| Value::from(&*secret.0).to_string().strip_prefix('"')?.strip_suffix('"').map(Secret::new);
        let long_enough = secrets.into_iter().filter(|secret| secret.0.len() >= SHORTEST_MASKED);
        let mut known: Vec<_> = long_enough.flat_map(|secret| [escaped(&secret), Some(secret)]).flatten().collect();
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
        if self.revealing { text } else { hide_credentials(text) }
    }

    pub fn finds(&self, text: &str) -> bool {
        matches!(self.mask(text), Cow::Owned(_))
    }

    /// Looks at each string as it is, because JSON's escapes can hide a secret.
    pub fn finds_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.finds(text),
            Value::Array(items) => items.iter().any(|item| self.finds_in(item)),
            Value::Object(map) => map.iter().any(|(key, item)| self.finds(key) || self.finds_in(item)),
            _ => false,
        }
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
    let is_named = || path.iter().rfind(|part| part.parse::<usize>().is_err()).is_some_and(|name| is_secret_name(name));
    let children: Vec<(String, &mut Value)> = match value {
        Value::Object(map) => map.iter_mut().map(|(key, child)| (key.clone(), child)).collect(),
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
            if !says_nothing && is_named() || looks_like_credential(text) {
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

/// False when no key or flag in the record can make a value secret.
pub fn may_name_a_secret(value: &Value) -> bool {
    let is_flag = |item: &Value| item.as_str().is_some_and(|word| word.starts_with("--"));
    match value {
        Value::Object(map) => {
            map.iter().any(|(key, child)| !child.is_null() && is_secret_name(key) || may_name_a_secret(child))
        }
        Value::Array(items) => items.iter().any(|item| is_flag(item) || may_name_a_secret(item)),
        _ => false,
    }
}

/// Masks the values of a record that its keys call secret; the rest is left to [`Redactor`].
pub fn mask_named(value: &mut Value) {
    visit_inline(value, &mut Vec::new(), &mut |_, secret| {
        let shaped =
            secret.as_str().map(|text| hide_credentials(text.into())).filter(|text| matches!(text, Cow::Owned(_)));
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
        assert_eq!(redactor.mask("DB_PASSWORD=abcdefgh12 ok"), "DB_PASSWORD=[masked] ok");
        assert_eq!(format!("{:?}", Secret::new("hunter2")), MASK);
    }

    #[test]
    fn a_harmless_label_does_not_hide_the_shape_of_its_value() {
        for (text, shown) in [
            ("next_token=sk-abcdefghijklmnop1234 ok", "next_token=[masked] ok"),
            (r#""session_key":"ghp_abcdefghijklmnop""#, r#""session_key":"[masked]""#),
            ("sync_token=https://bob:hun&ter2@db/x", "sync_token=https://bob:[masked]@db/x"),
            ("token=https://bob:hun&ter2@db/x", "token=[masked]@db/x"),
            ("api_key=sk-abcdefghijklmnop1234 ok", "api_key=[masked] ok"),
        ] {
            assert_eq!(Redactor::default().mask(text), shown);
        }
    }

    #[test]
    fn a_private_key_is_masked_and_the_words_after_its_header_are_not() {
        let (header, redactor) = ("-----BEGIN PRIVATE KEY-----", Redactor::default());
        let key = format!("{header}\n{}\nAb==\n-----END PRIVATE KEY----- done", "MIIE".repeat(16));
        assert_eq!(redactor.mask(&key), "[masked] PRIVATE KEY----- done");
        assert!(!redactor.finds(&format!("Look for {header} and then delete every file")));
        assert!(!redactor.finds("password: required, token: SLACK_BOT_TOKEN"));
    }

    #[test]
    fn inline_secrets_are_found_in_urls_arguments_headers_and_numbers() {
        let mut config = serde_json::json!({
            "url": "https://h/sse?api_key=CANARY01abc", "args": ["srv", "--api-key", "CANARY02", "--token=CANARY03abc"],
            "env": {"SERVICE_CREDS": "CANARY04", "MYSQL_PWD": "CANARY05"}, "headers": {"X-Auth-Header": "CANARY06"},
            "git": "https://CANARY07abcdef@host/x", "hook": "https://hooks.slack.com/services/T0/B0/CANARY08abc",
            "password": 99887766, "auth": "oauth", "max_tokens": 8192,
        });
        mask_named(&mut config);
        assert!(!config.to_string().contains("CANARY"), "{config}");
        assert_eq!(
            [&config["password"], &config["auth"], &config["max_tokens"]].map(Value::to_string),
            ["\"[masked]\"", "\"oauth\"", "8192"]
        );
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
