//! Finds text that looks like a credential: by its shape, or by the label in front of it.
//!
//! This is a guess. `fixtures/masking.tsv` lists what it must find and what it must leave alone.

mod labels;
mod shapes;

use crate::text::secret::Secret;
use regex::Regex;
pub(super) use shapes::{looks_random, runs};
use std::ops::Range;
use std::sync::LazyLock;

/// Rules most text out in one pass.
static SUSPECT: LazyLock<Regex> =
    LazyLock::new(|| shapes::compile(&format!("{}|{}", shapes::any(), labels::PATTERN)));

/// Compiles the first pattern, which a caller with a core to spare can do early.
pub fn prepare() {
    LazyLock::force(&SUSPECT);
}

/// Where the text holds something that looks like a credential. The ranges may overlap. `known_words` are
/// taken for credentials after a label even though they look like ordinary words.
pub fn ranges(text: &str, known_words: &[Secret]) -> Vec<Range<usize>> {
    if !SUSPECT.is_match(text) {
        return Vec::new();
    }
    // Each is looked for in the whole text, so that a harmless label cannot hide the shape of its value.
    let mut found = shapes::ranges(text);
    found.extend(labels::ranges(text, known_words));
    found
}

/// Where one of `known_words` stands as a credential, and nothing else.
pub fn ranges_of_words(text: &str, known_words: &[Secret]) -> Vec<Range<usize>> {
    if known_words.is_empty() {
        return Vec::new();
    }
    let mut found = ranges(text, known_words);
    found.retain(|range| {
        known_words
            .iter()
            .any(|word| word.expose() == &text[range.clone()])
    });
    found
}

pub fn is_in(text: &str) -> bool {
    !ranges(text, &[]).is_empty()
}

/// The credentials inside a longer value, such as the password in a URL.
pub fn inside(text: &str) -> Vec<Secret> {
    ranges(text, &[])
        .into_iter()
        .map(|range| Secret::new(&text[range]))
        .collect()
}
