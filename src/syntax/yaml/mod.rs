//! YAML 1.1 as the safe loader of PyYAML, or of ruamel.yaml, reads it.
//!
//! It is built on parser events because the type of `off` or `22:30` depends on whether it was
//! quoted, which serde_yaml does not tell, and because the last of two equal keys must win.

use crate::syntax::yaml_layout::Layout;
use crate::syntax::{Document, KeyPath, MAX_DEPTH, MAX_VALUES, SyntaxError};
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use serde_json::{Map, Value};
use std::collections::{HashMap, HashSet};

/// How much text aliases may add, since one alias can stand for a long string.
const MAX_ALIASED_BYTES: usize = 16 << 20;

/// The Python library whose reading is followed. Which one Hermes uses depends on its release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The last of two equal keys wins, and an anchor's name may be used only once.
    PyYaml,
    /// A repeated key is an error, anchors may be reused, `y` and `n` are booleans and `1e3` is a number.
    Ruamel,
}

pub fn parse(text: &str) -> Result<Document, SyntaxError> {
    parse_as(text, Dialect::PyYaml)
}

pub fn parse_as(text: &str, dialect: Dialect) -> Result<Document, SyntaxError> {
    let layout = Layout::of(text);
    let mut document = load(text, dialect)
        .or_else(|error| load_reindented(text, &layout.indented, dialect, error))?;
    match dialect {
        Dialect::PyYaml => {
            if let Some(line) = layout.repeated_anchor {
                return Err(SyntaxError::new(
                    line,
                    "this anchor's name is already in use; rename it",
                ));
            }
        }
        Dialect::Ruamel => {
            if let Some((path, line)) = document.duplicates.first() {
                return Err(SyntaxError::new(
                    *line,
                    format!("{} is given twice; merge the two", path.join(".")),
                ));
            }
            if let Some(line) = layout.bare_tab {
                return Err(SyntaxError::new(
                    line,
                    "a tab is not allowed here; use spaces",
                ));
            }
        }
    }
    document.bare_tab_line = layout.bare_tab;
    document.depends_on_dialect |= layout.bare_tab.is_some() || !document.duplicates.is_empty();
    Ok(document)
}

/// Python's libraries let a quoted or bracketed value continue at any indentation, and our parser does not.
/// So a text that failed with `error` is tried again with such lines moved right.
fn load_reindented(
    text: &str,
    indented: &str,
    dialect: Dialect,
    error: SyntaxError,
) -> Result<Document, SyntaxError> {
    if indented == text {
        return Err(error);
    }
    let document = load(indented, dialect).map_err(|later| {
        if later.line > error.line {
            later
        } else {
            error.clone()
        }
    })?;
    // serde_yaml shares PyYAML's grammar, so it can vouch that the spaces changed nothing.
    let meaning = |text: &str| serde_yaml::from_str::<serde_yaml::Value>(text).ok();
    let valid = serde_yaml::from_str::<serde::de::IgnoredAny>(text).is_ok();
    if valid && meaning(text) == meaning(indented) {
        Ok(document)
    } else {
        Err(error)
    }
}

fn load(text: &str, dialect: Dialect) -> Result<Document, SyntaxError> {
    // PyYAML rejects these outright, where our parser would stop early at a NUL.
    if let Some(at) =
        text.find(|letter: char| letter.is_control() && !"\t\n\r\u{85}".contains(letter))
    {
        return Err(SyntaxError::new(
            1 + text[..at].matches('\n').count(),
            "a control character is not allowed in YAML",
        ));
    }
    let mut loader = Loader {
        events: Parser::new_from_str(text),
        dialect,
        line: 1,
        state: State::default(),
    };
    let mut root = None;
    loop {
        match loader.next()? {
            Event::StreamEnd => {
                return Ok(Document {
                    value: root.unwrap_or_default(),
                    ..loader.state.found
                });
            }
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing => {}
            _ if root.is_some() => {
                return Err(loader.error("a second YAML document starts here; remove the '---'"));
            }
            event => root = Some(loader.node(event)?),
        }
    }
}

struct Loader<'a> {
    events: Parser<'a, StrInput<'a>>,
    dialect: Dialect,
    line: usize,
    state: State,
}

#[derive(Default)]
struct State {
    path: KeyPath,
    anchors: HashMap<usize, Value>,
    values: usize,
    aliased_bytes: usize,
    found: Document,
}

impl<'a> Loader<'a> {
    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.line, message)
    }

    fn next(&mut self) -> Result<Event<'a>, SyntaxError> {
        match self.events.next() {
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => Err(SyntaxError::new(error.marker().line(), error.info())),
            None => Ok(Event::StreamEnd),
        }
    }

    /// Counts a value that is about to be copied, so that aliases cannot multiply without bound.
    fn copy(&mut self, value: &Value, depth: usize) -> Result<(), SyntaxError> {
        self.admit(depth)?;
        match value {
            Value::String(text) => self.state.aliased_bytes += text.len(),
            Value::Array(items) => {
                for item in items {
                    self.copy(item, depth + 1)?;
                }
            }
            Value::Object(map) => {
                for (key, item) in map {
                    self.state.aliased_bytes += key.len();
                    self.copy(item, depth + 1)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn admit(&mut self, depth: usize) -> Result<(), SyntaxError> {
        const MOST_VALUES: usize = MAX_VALUES / 10;
        self.state.values += 1;
        let message = if depth > MAX_DEPTH {
            format!("values nest more than {MAX_DEPTH} deep, which is Steward's limit")
        } else if self.state.values > MOST_VALUES || self.state.aliased_bytes > MAX_ALIASED_BYTES {
            format!(
                "with its aliases the file passes Steward's limit of {MOST_VALUES} values or 16 \
                 MiB"
            )
        } else {
            return Ok(());
        };
        Err(SyntaxError::over_limit(self.line, message))
    }

    fn node(&mut self, event: Event<'a>) -> Result<Value, SyntaxError> {
        let depth = self.state.path.len();
        self.admit(depth)?;
        let (value, anchor) = match event {
            Event::Alias(anchor) => {
                let value = self
                    .state
                    .anchors
                    .get(&anchor)
                    .cloned()
                    .ok_or_else(|| self.error("an alias refers to itself"))?;
                self.copy(&value, depth)?;
                (value, 0)
            }
            Event::Scalar(text, style, anchor, tag) => {
                (self.scalar(&text, style, tag.as_deref())?, anchor)
            }
            Event::SequenceStart(anchor, tag) => (
                self.known_tag(tag.as_deref())
                    .and_then(|_| self.sequence())?,
                anchor,
            ),
            Event::MappingStart(anchor, tag) => (
                self.known_tag(tag.as_deref())
                    .and_then(|_| self.mapping())?,
                anchor,
            ),
            _ => return Err(self.error("the file ends in the middle of a value")),
        };
        if anchor > 0 {
            self.copy(&value, depth)?;
            self.state.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn known_tag<'t>(&self, tag: Option<&'t Tag>) -> Result<Option<&'t str>, SyntaxError> {
        let Some(tag) = tag else { return Ok(None) };
        let core = tag.handle.starts_with("tag:yaml.org") && !tag.suffix.starts_with("python");
        core.then_some(Some(tag.suffix.as_str()))
            .ok_or_else(|| self.error("a '!' tag is not allowed here; quote the value"))
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
    ) -> Result<Value, SyntaxError> {
        let typed = match self.known_tag(tag)? {
            Some(tag) => matches!(tag, "int" | "float" | "bool" | "null"),
            None => style == ScalarStyle::Plain,
        };
        if !typed {
            return Ok(text.into());
        }
        if text == "=" {
            return Err(self.error("a bare '=' is not allowed as a value; quote it"));
        }
        let only_to_ruamel = resolve_only_in_ruamel(text);
        self.state.found.depends_on_dialect |= only_to_ruamel.is_some();
        let value = match (self.dialect, only_to_ruamel) {
            (Dialect::Ruamel, Some(value)) => value,
            _ => resolve(text),
        };
        if value.is_string() && (tag.is_some() || is_impossible_date(text)) {
            return Err(self.error(
                "this looks like a date or has a type tag, but is no such value; quote it",
            ));
        }
        let as_written = match &value {
            Value::Bool(flag) => text.eq_ignore_ascii_case(&flag.to_string()),
            Value::Number(number) => {
                text.parse::<f64>().ok() == number.as_f64() && !is_zero_led(text)
            }
            // JSON, which we hold values in, has no infinity and no integer this long.
            _ => {
                let digits = text.trim_start_matches(['+', '-']).to_lowercase();
                let too_long =
                    digits.len() > 19 && digits.bytes().all(|byte| byte.is_ascii_digit());
                !too_long && digits != ".inf" && digits != ".nan"
            }
        };
        if !as_written {
            self.state
                .found
                .ambiguous
                .push((self.state.path.clone(), text.into()));
        }
        Ok(value)
    }

    fn child(&mut self, key: String, line: usize, event: Event<'a>) -> Result<Value, SyntaxError> {
        self.state.path.push(key);
        self.state.found.lines.insert(self.state.path.clone(), line);
        let value = self.node(event);
        self.state.path.pop();
        value
    }

    fn sequence(&mut self) -> Result<Value, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items.into()),
                event => items.push(self.child(items.len().to_string(), self.line, event)?),
            }
        }
    }

    fn mapping(&mut self) -> Result<Value, SyntaxError> {
        let (mut map, mut written) = (Map::new(), HashSet::new());
        loop {
            let (key, merge) = match self.next()? {
                Event::MappingEnd => return Ok(map.into()),
                Event::Scalar(text, style, ..) => (
                    text.to_string(),
                    text == "<<" && style == ScalarStyle::Plain,
                ),
                alias @ Event::Alias(_) => (crate::syntax::loose::show(&self.node(alias)?), false),
                _ => {
                    return Err(self.error(
                        "a key must be plain text; a value that starts with '{{' needs quotes",
                    ));
                }
            };
            let (line, event) = (self.line, self.next()?);
            let value = self.child(key.clone(), line, event)?;
            if merge {
                for source in value
                    .as_array()
                    .map_or(std::slice::from_ref(&value), Vec::as_slice)
                {
                    for (key, value) in source
                        .as_object()
                        .ok_or_else(|| self.error("'<<' can merge only mappings"))?
                    {
                        map.entry(key).or_insert_with(|| value.clone());
                    }
                }
                continue;
            }
            if !written.insert(key.clone()) {
                let path = self
                    .state
                    .path
                    .iter()
                    .cloned()
                    .chain([key.clone()])
                    .collect();
                self.state.found.duplicates.push((path, line));
            }
            map.insert(key, value);
        }
    }
}

/// PyYAML takes `2026-02-30` for a date, and then fails on it.
fn is_impossible_date(text: &str) -> bool {
    let Some((date, rest)) = text.split_at_checked(10) else {
        return false;
    };
    let shaped = date.bytes().enumerate().all(|(at, byte)| {
        if at == 4 || at == 7 {
            byte == b'-'
        } else {
            byte.is_ascii_digit()
        }
    });
    let is_stamp =
        rest.is_empty() || rest.starts_with(['T', 't', ' ']) && rest.matches(':').count() >= 2;
    shaped && is_stamp && date.parse::<jiff::civil::Date>().is_err()
}

fn is_zero_led(text: &str) -> bool {
    matches!(
        text.trim_start_matches(['+', '-']).as_bytes(),
        [b'0', b'0'..=b'9', ..]
    )
}

/// The value of an unquoted scalar.
pub fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

/// The value of an unquoted scalar that is only text to PyYAML.
fn resolve_only_in_ruamel(text: &str) -> Option<Value> {
    match text {
        "y" | "Y" => return Some(true.into()),
        "n" | "N" => return Some(false.into()),
        _ => {}
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let has_exponent =
        unsigned.starts_with(|first: char| first.is_ascii_digit()) && text.contains(['e', 'E']);
    if !has_exponent || number(text).is_some() {
        return None;
    }
    serde_json::Number::from_f64(text.replace('_', "").parse().ok()?).map(Value::Number)
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|letter: char| letter.is_ascii_digit()) && !text.starts_with('.')
        || unsigned[1..].starts_with(['+', '-'])
    {
        return None;
    }
    let (digits, sign) = (
        unsigned.replace('_', ""),
        if text.starts_with('-') { -1 } else { 1 },
    );
    if let Some((whole, fraction)) = digits
        .split_once('.')
        .filter(|(whole, _)| whole.contains(':'))
    {
        // Base 60, where a float may start with a zero and an integer may not.
        let whole =
            number(&format!("1{whole}")).and(whole.split(':').try_fold(0.0, |sum, part| {
                Some(sum * 60.0 + part.parse::<f64>().ok()?)
            }))?;
        if fraction.contains(['e', 'E']) {
            return None;
        }
        let fraction: f64 = format!("0.{fraction}").parse().ok()?;
        return Some(((whole + fraction) * sign as f64).into());
    }
    if digits.contains('.') {
        // PyYAML wants a sign on an exponent.
        let exponent_signed = digits
            .split_once(['e', 'E'])
            .is_none_or(|(_, power)| power.starts_with(['+', '-']));
        return digits
            .parse::<f64>()
            .ok()
            .filter(|float| exponent_signed && float.is_finite())
            .map(|float| (float * sign as f64).into());
    }
    let radix = |digits: &str, radix| {
        if digits.starts_with(['+', '-']) {
            None
        } else {
            i128::from_str_radix(digits, radix).ok()
        }
    };
    let whole = match (digits.strip_prefix("0x"), digits.strip_prefix("0b")) {
        (Some(hex), _) => radix(hex, 16)?,
        (_, Some(binary)) => radix(binary, 2)?,
        _ if digits.starts_with('0') => radix(&digits, 8)?,
        _ => {
            let mut parts = digits.split(':');
            let first = radix(parts.next()?, 10)?;
            parts.try_fold(first, |sum, part| {
                sum.checked_mul(60)?.checked_add(
                    radix(part, 10).filter(|sixtieths| *sixtieths < 60 && part.len() <= 2)?,
                )
            })?
        }
    };
    serde_json::Number::from_i128(whole * sign).map(Value::Number)
}

#[cfg(test)]
mod tests;
