//! The one language that narrows a list: `field:value` terms beside fuzzy text.

use crate::model::error::{Error, Result};
use crate::model::time::{Time, parse_span};
use crate::text::query::Query;
use crate::text::suggestion;
use regex::Regex;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facet {
    Job,
    Model,
    Provider,
    Profile,
    State,
    Deliver,
    Verdict,
    Since,
    /// Who made a change.
    By,
}

impl Facet {
    pub const ALL: &[Self] = &[
        Self::Model,
        Self::Provider,
        Self::Profile,
        Self::State,
        Self::Deliver,
        Self::Verdict,
        Self::Since,
        Self::Job,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Job => "job",
            Self::Model => "model",
            Self::Provider => "provider",
            Self::Profile => "profile",
            Self::State => "state",
            Self::Deliver => "deliver",
            Self::Verdict => "verdict",
            Self::Since => "since",
            Self::By => "by",
        }
    }

    /// Both are in lower case. `profile:shop` must not reach `shop2`, nor `verdict:delivered` `not-delivered`.
    fn fits(self, value: &str, wanted: &str) -> bool {
        match self {
            Self::Profile | Self::Provider | Self::Since | Self::By => value == wanted,
            Self::State | Self::Verdict => value
                .replace([' ', '_'], "-")
                .starts_with(&wanted.replace([' ', '_'], "-")),
            Self::Job | Self::Model | Self::Deliver => value.contains(wanted),
        }
    }
}

/// What a filter can ask of one item.
#[derive(Clone, Debug, Default)]
pub struct Facets {
    /// A facet may have several values.
    pub values: Vec<(Facet, String)>,
    pub at: Option<Time>,
    /// What fuzzy text is matched against.
    pub name: String,
    /// Ids and errors, which text must be part of.
    pub texts: Vec<String>,
}

impl Facets {
    pub fn with(mut self, facet: Facet, values: impl IntoIterator<Item = impl ToString>) -> Self {
        self.values
            .extend(values.into_iter().map(|value| (facet, value.to_string())));
        self
    }

    pub fn with_texts(mut self, texts: impl IntoIterator<Item = impl ToString>) -> Self {
        self.texts
            .extend(texts.into_iter().map(|text| text.to_string()));
        self
    }

    /// Text is looked for in the facets that name something, and never in a state: `dis` is not `disabled`.
    pub fn has_text(&self, query: &Query) -> bool {
        let values = self
            .values
            .iter()
            .filter(|(facet, _)| matches!(facet, Facet::Job | Facet::Profile | Facet::Deliver));
        let texts: Vec<&str> = values
            .map(|(_, value)| value)
            .chain(&self.texts)
            .map(String::as_str)
            .collect();
        query.matches(&[&self.name], &texts)
    }
}

#[derive(Clone, Debug)]
struct Term {
    facet: Facet,
    /// Any of them will do.
    wanted: Vec<String>,
    is_negated: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    terms: Vec<Term>,
    since: Option<Time>,
    /// The words that name no field.
    pub text: String,
}

/// A word that starts with one of these and a colon is a chat, a session key or an address, and so is text.
const ADDRESSES: [&str; 19] = [
    "agent",
    "bluebubbles",
    "cron",
    "dingtalk",
    "discord",
    "email",
    "feishu",
    "homeassistant",
    "http",
    "https",
    "matrix",
    "mattermost",
    "signal",
    "slack",
    "sms",
    "telegram",
    "webhook",
    "wecom",
    "whatsapp",
];

const VERDICTS: [&str; 13] = [
    "delivered",
    "local",
    "ok",
    "silent",
    "finished",
    "not-recorded",
    "queued",
    "running",
    "not-delivered",
    "undelivered",
    "abandoned",
    "failed",
    "unknown",
];

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:[^\s"]|"[^"]*"?)+"#).expect("the pattern is a constant"));

impl Filter {
    /// `known` are the fields of the list. One that has none takes every word as text.
    pub fn parse(typed: &str, known: &[Facet], now: Time) -> Result<Self> {
        // Most commands have no filter, and need not wait for the pattern to be compiled.
        if typed.is_empty() {
            return Ok(Self::default());
        }
        let mut filter = Self::default();
        let mut text = Vec::new();
        for word in WORD.find_iter(typed).map(|found| found.as_str()) {
            let bare = word.strip_prefix(['!', '-']).unwrap_or(word);
            let with_equals = bare
                .split_once('=')
                .filter(|(name, _)| known.iter().any(|facet| facet.name() == *name));
            let (name, value) = with_equals.or(bare.split_once(':')).unwrap_or_default();
            let name = name.to_lowercase();
            let value = value.replace('"', "").to_lowercase();
            let is_name = !name.is_empty()
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
            match known.iter().find(|facet| facet.name() == name) {
                Some(facet) => filter.add(*facet, &value, bare != word, now)?,
                None if is_name
                    && !value.is_empty()
                    && !known.is_empty()
                    && !ADDRESSES.contains(&&*name) =>
                {
                    return Err(unknown(&name, known));
                }
                None => text.push(word.replace('"', "")),
            }
        }
        Ok(Self {
            text: text.join(" "),
            ..filter
        })
    }

    fn add(&mut self, facet: Facet, value: &str, is_negated: bool, now: Time) -> Result<()> {
        let wanted: Vec<String> = value
            .split(',')
            .filter(|one| !one.is_empty())
            .map(Into::into)
            .collect();
        if facet == Facet::Since {
            let seconds = parse_span(value).filter(|_| !is_negated);
            self.since = Some(now.plus(-seconds.ok_or_else(|| {
                Error::usage("since takes a length of time")
                    .hint("Write since:90m, since:12h, since:3d or since:2w.")
            })?));
        } else if facet == Facet::Verdict
            && let Some(slip) = wanted
                .iter()
                .find(|one| !VERDICTS.iter().any(|known| facet.fits(known, one)))
        {
            return Err(Error::usage(format!("there is no verdict \"{slip}\""))
                .hint(format!("The verdicts are {}.", VERDICTS.join(", "))));
        } else if wanted.is_empty() {
            return Err(Error::usage(format!(
                "{}: needs a value, with no space before it",
                facet.name()
            )));
        } else {
            self.terms.push(Term {
                facet,
                wanted,
                is_negated,
            });
        }
        Ok(())
    }

    pub fn has_terms(&self) -> bool {
        !self.terms.is_empty() || self.since.is_some()
    }

    pub fn asks(&self, facet: Facet) -> bool {
        self.terms.iter().any(|term| term.facet == facet)
    }

    /// Whether an item meets the terms. Its text is another question.
    pub fn admits(&self, facets: &Facets) -> bool {
        let holds = |term: &Term| {
            let mut values = facets
                .values
                .iter()
                .filter(|(facet, _)| *facet == term.facet)
                .map(|(_, value)| value.to_lowercase());
            values.any(|value| {
                term.wanted
                    .iter()
                    .any(|wanted| term.facet.fits(&value, wanted))
            }) != term.is_negated
        };
        facets.at >= self.since && self.terms.iter().all(holds)
    }
}

fn unknown(name: &str, known: &[Facet]) -> Error {
    let names: Vec<&str> = known.iter().map(|facet| facet.name()).collect();
    Error::usage(format!(
        "there is no field \"{name}\" here{}",
        suggestion(name, names.iter().copied())
    ))
    .hint(format!(
        "The fields are {}. Put text that holds a colon in double quotes.",
        names.join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(typed: &str) -> bool {
        let now = Time::from_epoch(1e9);
        let item = Facets {
            name: "digest".into(),
            at: Some(now.plus(-7_200)),
            ..Facets::default()
        }
        .with(Facet::Profile, ["shop2"])
        .with(Facet::Verdict, ["not-delivered"])
        .with(Facet::Model, ["Big/Model-4"])
        .with(Facet::Deliver, ["telegram:-100"])
        .with_texts(["403: can't post"]);
        let filter = Filter::parse(typed, Facet::ALL, now).unwrap();
        filter.admits(&item) && item.has_text(&Query::new(&filter.text))
    }

    #[test]
    fn terms_and_text_must_all_hold() {
        for typed in [
            "",
            "dgst profile:shop2",
            "Model:model-4",
            "verdict:not",
            "verdict:\"not delivered\"",
            "profile:a,shop2",
            "!profile:shop",
            "since:3h",
            "telegram:-100",
            "403: can't",
        ] {
            assert!(passes(typed), "{typed}");
        }
        for typed in [
            "profile:shop",
            "verdict:delivered",
            "since:1h",
            "-model:big",
            "provider:any",
            "profile:shop2 other",
            "\"foo:bar\"",
        ] {
            assert!(!passes(typed), "{typed}");
        }
    }

    #[test]
    fn a_slip_is_an_error_and_never_matches_everything() {
        let error = |typed| {
            Filter::parse(typed, Facet::ALL, Time::default())
                .unwrap_err()
                .sentence()
        };
        assert!(
            error("modle:x").contains("model, provider, profile, state, deliver, verdict, since")
        );
        assert!(error("model: x").contains("needs a value"));
        assert!(error("since:yesterday").contains("since:3d"));
    }
}
