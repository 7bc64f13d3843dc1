//! Masks secrets. It is the only maker of [`Shown`] text.

use crate::text::known::KnownSecrets;
use crate::text::secret::{MASK, Secret};
use crate::text::{Shown, credentials};
use regex::{Captures, Regex};
use serde_json::Value;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

/// Hides a home's own secrets, and anything that looks like a credential.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    known: Arc<KnownSecrets>,
    /// The operator asked to see what merely looks like a credential.
    revealing: bool,
}

/// Text for an editor, in which each hidden part is a numbered mask that can be moved, kept or deleted.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Editable {
    pub text: String,
    hidden: Vec<String>,
}

impl std::fmt::Debug for Editable {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.text.fmt(out)
    }
}

fn numbered_mask(index: usize) -> String {
    format!("[masked:{}]", index + 1)
}

static NUMBERED_MASK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[masked:([1-9][0-9]*)\]").expect("the pattern is a constant"));

/// The text with a mask in place of each range. Ranges that overlap share one.
fn replace(
    text: &str,
    mut ranges: Vec<Range<usize>>,
    mut mask_for: impl FnMut(&str) -> String,
) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    let mut masked = String::new();
    let mut done = 0;
    for range in ranges {
        masked += &text[done..range.start];
        masked += &mask_for(&text[range.clone()]);
        done = range.end;
    }
    (masked + &text[done..]).into()
}

impl Editable {
    pub fn hides_anything(&self) -> bool {
        !self.hidden.is_empty()
    }

    /// An edited text, with the hidden parts back in place of the masks that are left in it.
    pub fn restore(&self, edited: &str) -> String {
        let part_for = |mask: &Captures<'_>| {
            let number = mask[1].parse::<usize>().ok();
            let part = number.and_then(|number| self.hidden.get(number - 1));
            part.map_or(&mask[0], String::as_str).to_owned()
        };
        NUMBERED_MASK.replace_all(edited, part_for).into_owned()
    }
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        Self {
            known: Arc::new(KnownSecrets::new(secrets)),
            revealing: false,
        }
    }

    /// Hides the home's own secrets and nothing else. Those are never shown.
    pub fn revealing(&self) -> Self {
        Self {
            known: self.known.clone(),
            revealing: true,
        }
    }

    /// Hides everything again. What is stored must not depend on what the operator has asked to see.
    pub fn concealing(&self) -> Self {
        Self {
            known: self.known.clone(),
            revealing: false,
        }
    }

    /// What to hide; the ranges may overlap. Every rule looks at the original text, so that no mask can
    /// hide the label or the shape that another rule goes by.
    fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        let words = &self.known.words;
        let mut ranges = if self.revealing {
            credentials::ranges_of_words(text, words)
        } else {
            credentials::ranges(text, words)
        };
        ranges.extend(self.known.ranges(text));
        ranges
    }

    /// Masked text to store or to search. To show it, use [`Redactor::show`].
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        replace(text, self.ranges(text), |_| MASK.into())
    }

    pub fn show(&self, text: impl AsRef<str>) -> Shown {
        Shown::from_masked(self.mask(text.as_ref()).into_owned())
    }

    /// The start of a long text, at least `bytes` of it. Enough beyond that is read to recognise what straddles the cut.
    pub fn show_start(&self, text: &str, bytes: usize) -> Shown {
        const LOOKAHEAD: usize = 4_096;
        self.show(&text[..text.floor_char_boundary(bytes.saturating_add(LOOKAHEAD))])
    }

    /// One line of JSON, with each of its strings masked.
    pub fn show_json(&self, line: String) -> Shown {
        // An escape could hide a secret from a search of the whole line.
        if !line.contains('\\') && !self.finds(&line) {
            return Shown::from_masked(line).inert_json();
        }
        let mut value = serde_json::from_str(&line).unwrap_or_default();
        self.mask_json(&mut value);
        Shown::from_masked(value.to_string()).inert_json()
    }

    /// A record laid out by `format`. Its strings are masked one by one, so that the layout stays whole.
    pub fn show_record(&self, mut record: Value, format: fn(&Value) -> String) -> Shown {
        self.mask_json(&mut record);
        Shown::from_masked(format(&record))
    }

    pub fn editable(&self, text: &str) -> Editable {
        let mut hidden = Vec::new();
        let mut ranges = self.ranges(text);
        // Stored text that reads like one of our masks would otherwise be restored as another part.
        ranges.extend(NUMBERED_MASK.find_iter(text).map(|mask| mask.range()));
        let text = replace(text, ranges, |part| {
            hidden.push(part.to_owned());
            numbered_mask(hidden.len() - 1)
        });
        Editable {
            text: text.into_owned(),
            hidden,
        }
    }

    /// Hides what has become a secret since `initial` was made, both in it and in a text that was edited from it.
    pub fn hide_again(&self, initial: &mut Editable, edited: &str) -> String {
        let earlier = initial.clone();
        let mut hide = |text: &str| {
            let masks: Vec<_> = NUMBERED_MASK.find_iter(text).collect();
            let mut ranges = self.ranges(text);
            ranges.extend(masks.iter().map(regex::Match::range));
            let mask_for = |part: &str| {
                if masks.iter().any(|mask| mask.as_str() == part) {
                    return part.to_owned();
                }
                let part = earlier.restore(part);
                let known = initial.hidden.iter().position(|own| *own == part);
                numbered_mask(known.unwrap_or_else(|| {
                    initial.hidden.push(part);
                    initial.hidden.len() - 1
                }))
            };
            replace(text, ranges, mask_for).into_owned()
        };
        let text = hide(&earlier.text);
        let edited = hide(edited);
        initial.text = text;
        edited
    }

    /// Whether two texts differ in a part that is masked in both.
    pub fn hides_change(&self, before: &str, after: &str) -> bool {
        let before = self.editable(before);
        let after = self.editable(after);
        // A mask that goes can be seen. One that is new, or has moved, can pass for another.
        let mut earlier = before.hidden.iter();
        before.hides_anything()
            && !after
                .hidden
                .iter()
                .all(|part| earlier.any(|own| own == part))
    }

    pub fn finds(&self, text: &str) -> bool {
        !self.ranges(text).is_empty()
    }

    /// Looks at each string as it is, because JSON's escapes can hide a secret.
    pub fn finds_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.finds(text),
            Value::Array(items) => items.iter().any(|item| self.finds_in(item)),
            Value::Object(map) => map
                .iter()
                .any(|(key, item)| self.finds(key) || self.finds_in(item)),
            _ => false,
        }
    }

    /// The home's own secrets, as a record spells them.
    pub fn own_secrets_in(&self, value: &Value) -> Vec<Secret> {
        match value {
            Value::String(text) => self
                .known
                .ranges(text)
                .into_iter()
                .map(|range| Secret::new(&text[range]))
                .collect(),
            Value::Array(items) => items
                .iter()
                .flat_map(|item| self.own_secrets_in(item))
                .collect(),
            Value::Object(map) => map
                .values()
                .flat_map(|item| self.own_secrets_in(item))
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.mask(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.mask_json(item);
                }
            }
            Value::Object(map) => {
                if map.keys().any(|key| self.finds(key)) {
                    *map = std::mem::take(map)
                        .into_iter()
                        .map(|(key, item)| (self.mask(&key).into_owned(), item))
                        .collect();
                }
                for item in map.values_mut() {
                    self.mask_json(item);
                }
            }
            _ => {}
        }
    }
}
