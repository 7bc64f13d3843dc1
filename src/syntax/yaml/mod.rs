//! YAML 1.1 as the safe loader of PyYAML, or of ruamel.yaml, reads it.
//!
//! It is built on parser events because the type of `off` or `22:30` depends on whether it was
//! quoted, which serde_yaml does not tell, and because the last of two equal keys must win.

mod scalars;

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use serde_json::{Map, Value};

use super::yaml_layout::Layout;
use super::{Document, KeyPath, MAX_DEPTH, MAX_VALUES, SyntaxError};
use scalars::{is_impossible_date, is_zero_led, resolve_only_in_ruamel, resolve_tagged};

pub use scalars::resolve;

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
    if let Some(line) = layout.repeated_anchor
        && dialect == Dialect::PyYaml
    {
        return Err(SyntaxError::new(
            line,
            "this anchor's name is already in use; rename it",
        ));
    }
    document.bare_tab_line = layout.bare_tab;
    document.duplicates.sort_by_key(|(_, line)| *line);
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
            event => {
                if root.is_some() {
                    return Err(
                        loader.error("a second YAML document starts here; remove the '---'")
                    );
                }
                root = Some(loader.node(event)?);
            }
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
                let value = self.state.anchors.get(&anchor).cloned();
                let value = value.ok_or_else(|| self.error("an alias refers to itself"))?;
                self.copy(&value, depth)?;
                (value, 0)
            }
            Event::Scalar(text, style, anchor, tag) => {
                (self.scalar(&text, style, tag.as_deref())?, anchor)
            }
            Event::SequenceStart(anchor, tag) => {
                self.known_tag(tag.as_deref())?;
                (self.sequence()?, anchor)
            }
            Event::MappingStart(anchor, tag) => {
                self.known_tag(tag.as_deref())?;
                (self.mapping()?, anchor)
            }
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
        let tag = self.known_tag(tag)?;
        let typed = match tag {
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
        let value = match (self.dialect, only_to_ruamel, tag) {
            (Dialect::Ruamel, Some(value), None) => value,
            (Dialect::Ruamel, Some(flag @ Value::Bool(_)), Some("bool")) => flag,
            (.., Some(tag)) => resolve_tagged(text, tag).unwrap_or_else(|| text.into()),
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
        let mut map = Map::new();
        let mut written = HashSet::new();
        let mut repeats = Vec::new();
        let mut merges = Vec::new();
        loop {
            let (key, merge) = match self.next()? {
                Event::MappingEnd => {
                    self.judge_repeats(repeats, &merges)?;
                    return Ok(map.into());
                }
                Event::Scalar(text, style, ..) => {
                    let is_plain = style == ScalarStyle::Plain;
                    if is_plain && !resolve(&text).is_string() {
                        let path = self.path_to(&text);
                        self.state.found.bare_keys.insert(path);
                    }
                    (text.to_string(), is_plain && text == "<<")
                }
                alias @ Event::Alias(_) => (crate::syntax::loose::show(&self.node(alias)?), false),
                _ => {
                    return Err(self.error(
                        "a key must be plain text; a value that starts with '{{' needs quotes",
                    ));
                }
            };
            let line = self.line;
            let event = self.next()?;
            let value = self.child(key.clone(), line, event)?;
            if merge {
                merges.push(line);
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
                repeats.push((self.path_to(&key), line));
            }
            map.insert(key, value);
        }
    }

    fn path_to(&self, key: &str) -> KeyPath {
        [&self.state.path[..], &[key.into()]].concat()
    }

    /// PyYAML takes any key twice. ruamel.yaml takes no second `<<`, and checks other keys only where there is none.
    fn judge_repeats(
        &mut self,
        repeats: Vec<(KeyPath, usize)>,
        merge_lines: &[usize],
    ) -> Result<(), SyntaxError> {
        let refused_by_ruamel = match *merge_lines {
            [] => repeats.first().cloned(),
            [_] => None,
            [_, second, ..] => Some((self.path_to("<<"), second)),
        };
        if let Some((path, line)) = refused_by_ruamel {
            if self.dialect == Dialect::Ruamel {
                return Err(SyntaxError::new(
                    line,
                    format!("{} is given twice; merge the two", path.join(".")),
                ));
            }
            self.state.found.depends_on_dialect = true;
        }
        self.state.found.duplicates.extend(repeats);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
