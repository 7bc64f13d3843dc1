//! What the operator typed to narrow a list: fuzzy for names, literal for ids.

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

pub struct Query {
    words: Vec<String>,
    finders: Vec<memchr::memmem::Finder<'static>>,
    matcher: SkimMatcherV2,
}

impl Query {
    pub fn new(typed: &str) -> Self {
        let words: Vec<_> = typed.split_whitespace().map(str::to_lowercase).collect();
        let finders = words
            .iter()
            .map(|word| memchr::memmem::Finder::new(word).into_owned())
            .collect();
        Self {
            words,
            finders,
            matcher: SkimMatcherV2::default().ignore_case(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Every word must be in one of the ids, or be spelt out in order by one of the names.
    /// Ids are not fuzzy because almost any digits occur in order in a long one.
    pub fn matches(&self, names: &[&str], ids: &[&str]) -> bool {
        self.words.iter().all(|word| {
            ids.iter().any(|id| contains(id, word)) || names.iter().any(|name| spells(name, word))
        })
    }

    /// The same, for one name and for ids that are already in lower case.
    pub fn matches_lowered(&self, name: &str, ids: &str) -> bool {
        self.words
            .iter()
            .zip(&self.finders)
            .all(|(word, finder)| finder.find(ids.as_bytes()).is_some() || spells(name, word))
    }

    /// Higher for closer names, to put the best of the matches first.
    pub fn score(&self, name: &str) -> i64 {
        self.words
            .iter()
            .map(|word| self.matcher.fuzzy_match(name, word).unwrap_or(0))
            .sum()
    }
}

/// Whether `text` holds `lowered`, ignoring case.
pub fn contains(text: &str, lowered: &str) -> bool {
    text.contains(lowered)
        || text
            .bytes()
            .any(|byte| byte >= 0x80 || byte.is_ascii_uppercase())
            && text.to_lowercase().contains(lowered)
}

fn spells(name: &str, lowered: &str) -> bool {
    if name.is_ascii() {
        let mut bytes = name.bytes();
        return lowered
            .bytes()
            .all(|wanted| bytes.any(|byte| byte.to_ascii_lowercase() == wanted));
    }
    let mut letters = name.chars().flat_map(char::to_lowercase);
    lowered
        .chars()
        .all(|wanted| letters.any(|letter| letter == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_loosely_and_ids_literally() {
        assert!(Query::new("mdig C04").matches(&["Morning-digest"], &["slack:C04OPS"]));
        assert!(!Query::new("135").matches(&["digest"], &["12345"]));
        assert!(Query::new("dig").score("digest") > Query::new("dig").score("disk-log"));
    }
}
