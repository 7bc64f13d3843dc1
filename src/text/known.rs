//! Finds a home's own secrets in a text: whole, escaped, or cut.

use crate::text::credentials::{looks_random, runs};
use crate::text::one_line;
use crate::text::secret::Secret;
use aho_corasick::AhoCorasick;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::collections::HashSet;
use std::ops::Range;

/// A secret is recognised by this many bytes, which is also the most of one that is ever shown, less one.
const START_BYTES: usize = 8;
/// Letters alone, up to this many, could be an ordinary word.
const LONGEST_WORD: usize = 14;

#[derive(Default)]
pub struct KnownSecrets {
    /// Every spelling of every secret that is masked wherever it stands.
    spellings: Vec<Secret>,
    /// Finds the first bytes of each of those, by the same index.
    starts: Option<AhoCorasick>,
    /// Every eight bytes in a row of their random stretches, for a secret that has lost its start.
    pieces: HashSet<[u8; START_BYTES]>,
    /// The secrets that are too short or too like a word to be masked without a label.
    pub words: Vec<Secret>,
}

impl std::fmt::Debug for KnownSecrets {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Known").finish_non_exhaustive()
    }
}

fn is_word(text: &str) -> bool {
    let mut letters = text.chars();
    text.len() <= LONGEST_WORD
        && letters.next().is_some_and(char::is_alphabetic)
        && letters.all(char::is_lowercase)
}

/// The forms in which a secret can turn up in stored text.
fn spellings(secret: &str) -> Vec<String> {
    const IN_URL: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~');
    let in_json = serde_json::Value::from(secret).to_string();
    let mut all = vec![
        secret.into(),
        in_json[1..in_json.len() - 1].into(),
        one_line(secret),
        utf8_percent_encode(secret, IN_URL).to_string(),
        percent_decode_str(secret).decode_utf8_lossy().into(),
    ];
    if secret.contains('\n') {
        // A key's first line is the same in every key.
        all.retain(|whole| !whole.starts_with("-----"));
        all.extend(
            secret
                .lines()
                .map(str::trim)
                .filter(|line| !line.starts_with("-----"))
                .map(Into::into),
        );
    }
    all
}

impl KnownSecrets {
    pub fn new(secrets: impl IntoIterator<Item = Secret>) -> Self {
        let mut known = Self::default();
        let mut all = std::collections::BTreeSet::new();
        for secret in secrets {
            let text = secret.expose();
            if text.len() >= START_BYTES && !is_word(text) {
                all.extend(
                    spellings(text)
                        .into_iter()
                        .filter(|spelling| spelling.len() >= START_BYTES && !is_word(spelling)),
                );
            } else if text.len() >= 4 && !known.words.contains(&secret) {
                known.words.push(secret);
            }
        }
        if !all.is_empty() {
            known.starts = AhoCorasick::new(
                all.iter()
                    .map(|spelling| &spelling.as_bytes()[..START_BYTES]),
            )
            .ok();
        }
        // A URL's credentials are secrets by themselves, and its host is none.
        known.pieces = all
            .iter()
            .filter(|spelling| !spelling.contains("://"))
            .flat_map(|spelling| runs(spelling).filter(|run| looks_random(run)))
            .flat_map(|run| run.as_bytes().array_windows().copied())
            .collect();
        known.spellings = all.into_iter().map(Secret::new).collect();
        known
    }

    /// Where the text holds a secret, or what something else has left of one. The ranges may overlap.
    pub fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = self.pieces_in(text);
        let Some(starts) = self.starts.as_ref().filter(|starts| starts.is_match(text)) else {
            return ranges;
        };
        for found in starts.find_overlapping_iter(text) {
            let secret = self.spellings[found.pattern()].expose();
            let rest = &text.as_bytes()[found.start()..];
            let shared = secret.floor_char_boundary(
                secret
                    .bytes()
                    .zip(rest)
                    .take_while(|(own, other)| own == *other)
                    .count(),
            );
            let end = found.start() + shared;
            if shared == secret.len() || is_cut_secret(&secret[..shared], &text[end..]) {
                ranges.push(found.start()..end);
            }
        }
        ranges
    }

    fn pieces_in(&self, text: &str) -> Vec<Range<usize>> {
        // A password can hold a word or a date, which is no secret by itself.
        let is_ordinary = |run: &str| is_word(run) || run.bytes().all(|byte| byte.is_ascii_digit());
        let mut ranges: Vec<Range<usize>> = Vec::new();
        if self.pieces.is_empty() {
            return ranges;
        }
        let mut start = 0;
        for run in text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
            if run.len() >= START_BYTES && !is_ordinary(&text[start..start + run.len()]) {
                let windows = (start..).zip(run.array_windows());
                for (at, _) in windows.filter(|(_, window)| self.pieces.contains(*window)) {
                    match ranges.last_mut() {
                        Some(last) if at < last.end => last.end = at + START_BYTES,
                        _ => ranges.push(at..at + START_BYTES),
                    }
                }
            }
            start += run.len() + 1;
        }
        ranges.retain(|range| !is_ordinary(&text[range.clone()]));
        ranges
    }
}

/// Whether the start of a secret, followed by `after`, is that secret cut short and not other text that starts alike.
fn is_cut_secret(start: &str, after: &str) -> bool {
    // A URL's own credentials are secrets by themselves, and its start is that of many others.
    if start.contains("://") {
        return false;
    }
    let is_at_a_cut = after.is_empty() || after.starts_with('…') || after.starts_with("...");
    is_at_a_cut || !is_word(start.trim_end_matches([' ', '-', '_', '.']))
}
