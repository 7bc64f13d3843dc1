//! The one rule by which typed text fits a row, on a screen, in a list and for a write.
//!
//! A word fits if it stands whole in a name, an id or an error, or starts a word of a target or a profile. Scattered
//! letters of a name are a second, weaker kind of fit, which counts only when no row fits in the first way.

use crate::text::Redactor;
use crate::text::query::{contains, spells};

/// The part of a row that a text is, which decides how a word can fit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Name,
    Id,
    Error,
    /// A sentence about the row, such as a finding's message.
    Text,
    Target,
    Profile,
    /// The state that the row shows, which must be typed in full.
    State,
}

impl Part {
    fn is_fitted_by(self, text: &str, word: &str) -> bool {
        match self {
            Self::Name | Self::Id | Self::Error | Self::Text => contains(text, word),
            Self::Target | Self::Profile => starts_a_word(&text.to_lowercase(), word),
            Self::State => text.eq_ignore_ascii_case(word),
        }
    }
}

fn starts_a_word(text: &str, word: &str) -> bool {
    let mut places = text.match_indices(word);
    places.any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric) || !word.starts_with(char::is_alphanumeric)
    })
}

/// The weaker comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Whole,
    Scattered,
}

/// The texts of one row.
#[derive(Clone, Debug, Default)]
pub struct RowTexts(Vec<(Part, String)>);

impl RowTexts {
    pub fn with(mut self, part: Part, texts: impl IntoIterator<Item = impl ToString>) -> Self {
        self.0
            .extend(texts.into_iter().map(|text| (part, text.to_string())));
        self
    }

    /// How all of the words fit, if they do. They are in lower case.
    pub fn fit(&self, words: &[String], redactor: &Redactor) -> Option<Fit> {
        let mut weakest = Fit::Whole;
        for word in words {
            let (fit, _) = self.fit_of(word, redactor)?;
            weakest = weakest.max(fit);
        }
        Some(weakest)
    }

    /// Why a word fits, for a plan to say.
    pub fn reason(&self, word: &str, redactor: &Redactor) -> Option<String> {
        Some(match self.fit_of(word, redactor)? {
            (Fit::Whole, part) => format!("its {part} has \"{word}\""),
            (Fit::Scattered, _) => format!("its name has the letters of \"{word}\""),
        })
    }

    fn fit_of(&self, word: &str, redactor: &Redactor) -> Option<(Fit, Part)> {
        // The masked text must fit too, or a filter could spell out a secret.
        let holds =
            |text: &str, fits: &dyn Fn(&str) -> bool| fits(text) && fits(&redactor.mask(text));
        for (part, text) in &self.0 {
            if holds(text, &|text| part.is_fitted_by(text, word)) {
                return Some((Fit::Whole, *part));
            }
        }
        let mut names = self.0.iter().filter(|(part, _)| *part == Part::Name);
        let is_spelt = names.any(|(_, name)| holds(name, &|name| spells(name, word)));
        is_spelt.then_some((Fit::Scattered, Part::Name))
    }
}

/// The words of a typed text, as [`RowTexts::fit`] takes them.
pub fn words_of(typed: &str) -> Vec<String> {
    typed.split_whitespace().map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::secret::Secret;

    fn fit(typed: &str) -> Option<Fit> {
        let texts = RowTexts::default()
            .with(Part::Name, ["Morning-digest"])
            .with(Part::Id, ["12345"])
            .with(Part::Error, ["refused hunter2-0123456789"])
            .with(Part::Target, ["local", "telegram:-100555"])
            .with(Part::Profile, ["web-shop"])
            .with(Part::State, ["paused"]);
        texts.fit(
            &words_of(typed),
            &Redactor::new([Secret::new("hunter2-0123456789")]),
        )
    }

    #[test]
    fn a_word_stands_whole_in_a_name_id_or_error_or_starts_a_word_of_a_target_or_profile() {
        for typed in [
            "NING",
            "234",
            "fuse",
            "tele",
            "100555",
            "-100",
            ":-100555",
            "shop",
            "paused",
            "digest web",
        ] {
            assert_eq!(fit(typed), Some(Fit::Whole), "{typed}");
        }
        for typed in ["cal", "hop", "0555", "135", "paus", "digest absent"] {
            assert_eq!(fit(typed), None, "{typed}");
        }
    }

    #[test]
    fn scattered_letters_of_a_name_are_a_weaker_fit() {
        assert_eq!(fit("rest"), Some(Fit::Scattered));
        assert_eq!(fit("rest shop"), Some(Fit::Scattered));
    }

    #[test]
    fn a_secret_cannot_be_spelt_out() {
        assert_eq!(fit("hunter2-01"), None);
    }
}
