//! File formats, read as Hermes's Python libraries read them. Text in, values out.

pub mod config_path;
pub mod cron;
pub mod dotenv;
pub mod json;
pub mod json_layout;
pub mod loose;
#[cfg(test)]
mod properties;
pub mod shell;
pub mod yaml;
mod yaml_layout;
pub mod yaml_write;

use serde_json::Value;
use std::collections::HashMap;

/// How deep values may nest. Real files stay under ten.
pub const MAX_DEPTH: usize = 64;
/// How many values one file may hold, counting each use of a YAML alias.
pub const MAX_VALUES: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
    /// The text may be sound, but is more than Steward will read.
    pub over_limit: bool,
}

impl SyntaxError {
    fn new(line: usize, message: impl Into<String>) -> Self {
        Self {
            line,
            message: message.into(),
            over_limit: false,
        }
    }

    fn over_limit(line: usize, message: String) -> Self {
        Self {
            line,
            message,
            over_limit: true,
        }
    }
}

pub type KeyPath = Vec<String>;

/// A parsed file, with what a strict reader would have objected to.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub value: Value,
    /// The keys that YAML reads as something else than text. `value` has them as they are spelt.
    pub bare_keys: std::collections::HashSet<KeyPath>,
    /// The line of each key and list item, when asked for.
    pub lines: HashMap<KeyPath, usize>,
    /// Keys given twice, with the line of the one that wins.
    pub duplicates: Vec<(KeyPath, usize)>,
    /// The first line with a raw control character inside a JSON string.
    pub raw_control_line: Option<usize>,
    /// The first line with a tab that libyaml accepts and PyYAML's own scanner does not.
    pub bare_tab_line: Option<usize>,
    /// It holds a value that we can show but could not write back unchanged.
    pub lossy: bool,
    /// Bare YAML words whose type depends on the YAML version, such as `off` and `22:30`.
    pub ambiguous: Vec<(KeyPath, String)>,
    /// Another YAML library would refuse it, or read another value.
    pub depends_on_dialect: bool,
}

impl Document {
    /// The line of the nearest enclosing key that has one.
    pub fn line_of(&self, path: &[String]) -> usize {
        (0..=path.len())
            .rev()
            .find_map(|depth| self.lines.get(&path[..depth]))
            .copied()
            .unwrap_or(1)
    }
}

/// UTF-8 text without its byte-order mark.
pub fn utf8(bytes: &[u8]) -> Result<&str, SyntaxError> {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(SyntaxError::new(1, "the file is UTF-16; save it as UTF-8"));
    }
    let text = std::str::from_utf8(bytes).map_err(|error| {
        let line = 1 + bytes[..error.valid_up_to()]
            .iter()
            .filter(|byte| **byte == b'\n')
            .count();
        SyntaxError::new(line, "the text is not UTF-8; save the file as UTF-8")
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// Text as any editor saves it: UTF-8, or UTF-16 with a byte-order mark.
pub fn from_editor(bytes: &[u8]) -> Result<String, SyntaxError> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let sound = text.split(char::REPLACEMENT_CHARACTER).next();
        let line = sound.unwrap_or_default().split('\n').count();
        return Err(SyntaxError::new(
            line,
            format!(
                "the text is not {}; save the file as UTF-8",
                encoding.name()
            ),
        ));
    }
    Ok(text.into_owned())
}
