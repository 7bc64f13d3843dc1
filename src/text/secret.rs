//! A secret value, and the names that secrets are kept under.

use std::borrow::Cow;

pub const MASK: &str = "[masked]";
/// How the mask starts, and also the numbered one that stands for hidden text in an editor.
const MASK_START: &str = "[masked";

/// Whether writing `after` over `before` would store a mask in place of the text that it hides.
pub fn adds_mask(before: &str, after: &str) -> bool {
    let masks = |text: &str| {
        text.split(MASK_START)
            .skip(1)
            .filter(|rest| rest.starts_with([']', ':']))
            .count()
    };
    masks(after) > masks(before)
}

/// Words that make `<word>_key` or `<word>_token` the name of an identifier, not of a credential.
pub const IDENTIFYING: [&str; 27] = [
    "cache",
    "continuation",
    "cursor",
    "dedup",
    "dedupe",
    "eos",
    "file",
    "foreign",
    "group",
    "idempotency",
    "issue",
    "last",
    "lookup",
    "max",
    "next",
    "object",
    "page",
    "partition",
    "prev",
    "primary",
    "project",
    "public",
    "record",
    "row",
    "sort",
    "stop",
    "sync",
];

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
    const ABOUT_ONE: [&str; 7] = [
        "_env",
        "_file",
        "_files",
        "_path",
        "_strategies",
        "record_key",
        "session_key",
    ];
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let name: Cow<'_, str> = if is_plain {
        name.into()
    } else {
        name.to_lowercase().replace('-', "_").into()
    };
    let last = name.rsplit(['_', '.']).next().unwrap_or_default();
    let named = SIGNS.iter().any(|sign| name.contains(sign))
        || ["token", "key", "api_keys"]
            .iter()
            .any(|end| name.ends_with(end))
        || ["_token_", "_key_"]
            .iter()
            .any(|middle| last.parse::<u8>().is_ok() && name.contains(middle))
        || matches!(last, "pass" | "pat" | "dsn" | "auth" | "creds")
        || name.ends_with("_pwd")
        || name.ends_with("auth_header");
    let is_identifier = name.strip_suffix("_key").is_some_and(|kind| {
        ["sort", "issue", "last", "partition", "foreign", "cache"].contains(&kind)
    });
    named && !is_identifier && !ABOUT_ONE.iter().any(|end| name.ends_with(end))
}

/// Whether the text only points at a variable: `${NAME}`, perhaps after a scheme such as `Bearer`.
pub fn is_reference(text: &str) -> bool {
    let pointer = text.trim().strip_prefix("Bearer ").unwrap_or(text.trim());
    pointer
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'))
        .is_some_and(|name| !name.contains('}'))
}
