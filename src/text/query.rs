//! Finds typed text in other text, whatever its case.

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

/// Whether `text` holds `lowered`, ignoring case.
pub fn contains(text: &str, lowered: &str) -> bool {
    text.contains(lowered) || text.to_lowercase().contains(lowered)
}

/// Whether `name` has the letters of `lowered` in their order, with any others between them.
pub fn spells(name: &str, lowered: &str) -> bool {
    let mut letters = name.chars().flat_map(char::to_lowercase);
    lowered
        .chars()
        .all(|wanted| letters.any(|letter| letter == wanted))
}

/// How well each typed word fits a menu's choice: higher is closer, and `None` is no fit.
pub fn closeness(choice: &str, typed: &str) -> Option<i64> {
    let matcher = SkimMatcherV2::default().ignore_case();
    typed
        .split_whitespace()
        .map(|word| matcher.fuzzy_match(choice, word))
        .sum()
}
