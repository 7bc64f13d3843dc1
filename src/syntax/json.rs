//! JSON as Python's `json.loads(strict=False)` reads it: raw control characters, `NaN`, lone
//! surrogates and repeated keys are accepted, and each is noted.

use serde_json::map::Entry;
use serde_json::{Map, Number, Value};

use super::{Document, KeyPath, MAX_DEPTH, MAX_VALUES, SyntaxError};

pub fn parse(text: &str) -> Result<Document, SyntaxError> {
    Parser::run(text, false)
}

/// Also records the line of every key, for messages about a file that people write.
pub fn parse_with_lines(text: &str) -> Result<Document, SyntaxError> {
    Parser::run(text, true)
}

/// The value of a JSON column, or null when it holds anything else.
pub fn value_or_null(text: &str) -> Value {
    if text.is_empty() {
        return Value::Null;
    }
    parse(text)
        .map(|document| document.value)
        .unwrap_or_default()
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    line: usize,
    depth: usize,
    values: usize,
    /// The records of a list are alike, so each is given room for as many members as the one before.
    expected_members: usize,
    /// Kept only when lines are wanted.
    path: Option<KeyPath>,
    found: Document,
}

type Parsed<T> = Result<T, SyntaxError>;

impl<'a> Parser<'a> {
    fn run(text: &'a str, with_lines: bool) -> Parsed<Document> {
        let path = with_lines.then(Vec::new);
        let mut parser = Self {
            text,
            at: 0,
            line: 1,
            depth: 0,
            values: 0,
            expected_members: 0,
            path,
            found: Document::default(),
        };
        let value = parser.value()?;
        match parser.peek() {
            None => Ok(Document {
                value,
                ..parser.found
            }),
            Some(_) => parser.fail("there is more text after the end of the JSON value"),
        }
    }

    fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError::new(self.line, message))
    }

    fn expected<T>(&mut self, wanted: &str) -> Parsed<T> {
        self.peek();
        // The text itself is not quoted, because it may be a secret.
        self.fail(match self.text[self.at..].chars().next() {
            None => format!("the file ends where {wanted} should be"),
            Some('/' | '#') => format!("expected {wanted}; JSON has no comments"),
            Some('\'' | '“' | '”' | '‘' | '’') => {
                format!("expected {wanted}; JSON takes only straight double quotes")
            }
            Some(letter) if letter.is_whitespace() => {
                format!(
                    "expected {wanted}, found the special space U+{:04X}",
                    letter as u32
                )
            }
            Some(_) => format!("expected {wanted}"),
        })
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b'\n' => self.line += 1,
                b' ' | b'\t' | b'\r' => {}
                byte => return Some(byte),
            }
            self.at += 1;
        }
    }

    fn take(&mut self, byte: u8) -> bool {
        let present = self.peek() == Some(byte);
        self.at += usize::from(present);
        present
    }

    fn value(&mut self) -> Parsed<Value> {
        self.values += 1;
        if self.values > MAX_VALUES {
            let message =
                format!("the file holds more than {MAX_VALUES} values, which is Steward's limit");
            return Err(SyntaxError::over_limit(self.line, message));
        }
        if self.take(b'"') {
            self.string().map(Value::String)
        } else if self.take(b'{') {
            let mut map = Map::with_capacity(std::mem::take(&mut self.expected_members));
            self.members(b'}', |parser| parser.member(&mut map))?;
            Ok(Value::Object(map))
        } else if self.take(b'[') {
            let mut items = Vec::<Value>::new();
            self.members(b']', |parser| {
                let index = items.len();
                parser.expected_members =
                    items.last().and_then(Value::as_object).map_or(0, Map::len);
                parser
                    .child(|| index.to_string())
                    .map(|item| items.push(item))
            })?;
            Ok(Value::Array(items))
        } else {
            self.word()
        }
    }

    fn members(
        &mut self,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message =
                format!("values nest more than {MAX_DEPTH} deep, which is Steward's limit");
            return Err(SyntaxError::over_limit(self.line, message));
        }
        while !self.take(close) {
            member(self)?;
            if self.take(b',') {
                let line = self.line;
                if self.peek() == Some(close) {
                    return Err(SyntaxError::new(
                        line,
                        format!("a trailing comma before '{}'; remove it", char::from(close)),
                    ));
                }
            } else if self.peek() != Some(close) {
                return self.expected(&format!("',' or '{}'", char::from(close)));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn member(&mut self, map: &mut Map<String, Value>) -> Parsed<()> {
        if !self.take(b'"') {
            return self.expected("a key in double quotes");
        }
        let key = self.string()?;
        let line = self.line;
        if !self.take(b':') {
            return self.expected("':'");
        }
        let value = self.child(|| key.clone())?;
        match map.entry(key) {
            Entry::Vacant(free) => _ = free.insert(value),
            Entry::Occupied(mut taken) => {
                let mut path = self.path.clone().unwrap_or_default();
                path.push(taken.key().clone());
                self.found.duplicates.push((path, line));
                taken.insert(value);
            }
        }
        Ok(())
    }

    fn child(&mut self, key: impl FnOnce() -> String) -> Parsed<Value> {
        self.peek();
        if let Some(path) = &mut self.path {
            path.push(key());
            self.found.lines.insert(path.clone(), self.line);
        }
        let value = self.value();
        self.path.as_mut().and_then(Vec::pop);
        value
    }

    fn word(&mut self) -> Parsed<Value> {
        let rest = &self.text[self.at..];
        let length = rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
            .count();
        let value = match &rest[..length] {
            "null" => Value::Null,
            "true" => true.into(),
            "false" => false.into(),
            "NaN" | "Infinity" | "-Infinity" => {
                self.found.lossy = true;
                Value::Null
            }
            digits if overflows(digits) => {
                self.found.lossy = true;
                Value::Null
            }
            digits => {
                let Ok(number) = digits.parse::<Number>() else {
                    return self.expected("a value");
                };
                self.found.lossy |=
                    number.is_f64() && length > 18 && !digits.contains(['.', 'e', 'E']);
                number.into()
            }
        };
        self.at += length;
        Ok(value)
    }

    fn string(&mut self) -> Parsed<String> {
        let mut text = String::new();
        let opened = self.line;
        loop {
            let rest = &self.text[self.at..];
            let Some(plain) = rest
                .bytes()
                .position(|byte| matches!(byte, b'"' | b'\\' | ..0x20))
            else {
                return Err(SyntaxError::new(opened, "a string is never closed"));
            };
            text.push_str(&rest[..plain]);
            self.at += plain + 1;
            match rest.as_bytes()[plain] {
                b'"' => return Ok(text),
                b'\\' => text.push(self.escape()?),
                control => {
                    self.found.raw_control_line.get_or_insert(self.line);
                    // Python reads the file in text mode, where CR and CRLF become LF.
                    if control != b'\r' || !self.text[self.at..].starts_with('\n') {
                        text.push(if control == b'\r' {
                            '\n'
                        } else {
                            control.into()
                        });
                    }
                    self.line += usize::from(control == b'\n');
                }
            }
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        let letter = match self.text.as_bytes().get(self.at) {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(*byte),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.unicode_escape(),
            _ => {
                return self.fail("a backslash starts no known escape; write \\\\ for a backslash");
            }
        };
        self.at += 1;
        Ok(letter)
    }

    fn unicode_escape(&mut self) -> Parsed<char> {
        let unit = |at: usize| {
            let digits = self
                .text
                .get(at..at + 4)
                .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
            u16::from_str_radix(digits, 16).ok()
        };
        let Some(first) = unit(self.at + 1) else {
            return self.fail("\\u needs four hexadecimal digits");
        };
        let second = self.text[self.at + 5..]
            .starts_with("\\u")
            .then(|| unit(self.at + 7))
            .flatten();
        let letter = char::decode_utf16([first].into_iter().chain(second))
            .next()
            .and_then(Result::ok);
        self.at += if letter.is_some_and(|letter| letter.len_utf16() == 2) {
            11
        } else {
            5
        };
        self.found.lossy |= letter.is_none();
        Ok(letter.unwrap_or(char::REPLACEMENT_CHARACTER))
    }
}

/// Whether this is a sound JSON number that no float can hold. Python reads `1e999` as infinity.
fn overflows(digits: &str) -> bool {
    let is_huge = digits.len() > 300 || digits.contains(['e', 'E']);
    is_huge
        && digits.parse::<f64>().is_ok_and(f64::is_infinite)
        && serde_json::from_str::<serde::de::IgnoredAny>(digits).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn what_python_accepts_is_accepted_and_noted() {
        let document =
            parse("{\"a\": 1,\n\"a\": \"x\r\n\ty\", \"b\": [NaN, \"\\ud83c\\udf31\\ud800\"]}")
                .unwrap();
        assert_eq!(
            document.value,
            json!({"a": "x\n\ty", "b": [null, "🌱\u{fffd}"]})
        );
        assert_eq!(
            (
                document.raw_control_line,
                document.lossy,
                document.duplicates.len()
            ),
            (Some(2), true, 1)
        );
    }

    #[test]
    fn errors_give_the_line_and_the_cause() {
        assert_eq!(
            parse("[\n1,\n]").unwrap_err().to_string(),
            "line 2: a trailing comma before ']'; remove it"
        );
        assert!(
            parse("{\n// hi\n}")
                .unwrap_err()
                .to_string()
                .starts_with("line 2: expected a key")
        );
        assert!(
            parse(&"[".repeat(10_000))
                .unwrap_err()
                .message
                .contains("limit")
        );
    }
}
