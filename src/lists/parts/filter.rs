//! The one language that narrows a list: `field:value` terms beside plain words.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::column::Heading;
use crate::model::time::parse_span;
use crate::model::words::words_of;
use crate::model::{Error, Result, Time};
use crate::text::query::contains;
use crate::text::suggestion;

/// A field that means the same in every list that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Facet {
    Job,
    Model,
    Provider,
    Profile,
    State,
    Deliver,
    Verdict,
    Outcome,
    Since,
    /// Who made a change.
    By,
}

impl Facet {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What one of its values is called, if it has a fixed set of them.
    pub fn noun(self) -> Option<&'static str> {
        match self {
            Self::State | Self::Verdict | Self::Outcome => Some(self.name()),
            Self::By => Some("author"),
            Self::Job
            | Self::Model
            | Self::Provider
            | Self::Profile
            | Self::Deliver
            | Self::Since => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterField {
    Facet(Facet),
    /// By its position in the list's definition.
    Column(usize),
}

impl FilterField {
    /// `wanted` is in lower case. `profile:shop` must not reach `shop2`, nor `verdict:delivered` `not-delivered`.
    pub fn fits(self, value: &str, wanted: &str) -> bool {
        match self {
            Self::Facet(Facet::Profile | Facet::Provider | Facet::Since | Facet::By) => {
                value.to_lowercase() == wanted
            }
            Self::Facet(Facet::State | Facet::Verdict | Facet::Outcome) => {
                hyphenated(value).starts_with(&hyphenated(wanted))
            }
            Self::Facet(Facet::Job | Facet::Model | Facet::Deliver) | Self::Column(_) => {
                contains(value, wanted)
            }
        }
    }
}

pub fn hyphenated(words: &str) -> String {
    words.to_lowercase().replace([' ', '_'], "-")
}

#[derive(Clone, Debug)]
pub struct Term {
    pub field: FilterField,
    /// The field as it was typed.
    pub name: String,
    /// Any of them will do. They are in lower case.
    pub wanted: Vec<String>,
    pub is_negated: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub terms: Vec<Term>,
    pub since: Option<Time>,
    /// The words that name no field, in lower case.
    pub words: Vec<String>,
}

/// A word that starts with one of these and a colon is a chat, a session key or an address, and so is text.
const ADDRESSES: &str = "agent bluebubbles cron dingtalk discord email feishu homeassistant http https matrix \
    mattermost signal slack sms telegram webhook wecom whatsapp";

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:[^\s"]|"[^"]*"?)+"#).expect("the pattern is a constant"));

pub fn field_names(facets: &[Facet], headings: &[Heading]) -> Vec<String> {
    let facets = facets.iter().map(|facet| facet.name().to_owned());
    let names = facets.chain(headings.iter().map(Heading::name));
    names.filter(|name| !name.is_empty()).unique().collect()
}

impl Filter {
    pub fn parse(typed: &str, facets: &[Facet], headings: &[Heading], now: Time) -> Result<Self> {
        let mut filter = Self::default();
        // Most commands have no filter, and need not wait for the pattern to be compiled.
        if typed.is_empty() {
            return Ok(filter);
        }
        let field_called = |name: &str| {
            let facet = facets
                .iter()
                .find(|facet| name.eq_ignore_ascii_case(facet.name()));
            let column = || headings.iter().position(|heading| heading.is_called(name));
            facet
                .copied()
                .map(FilterField::Facet)
                .or_else(|| column().map(FilterField::Column))
        };
        for word in WORD.find_iter(typed).map(|found| found.as_str()) {
            let bare = word.strip_prefix(['!', '-']).unwrap_or(word);
            let with_equals = bare
                .split_once('=')
                .filter(|(name, _)| field_called(name).is_some());
            let (name, value) = with_equals.or(bare.split_once(':')).unwrap_or_default();
            let value = value.replace('"', "").to_lowercase();
            match field_called(name) {
                Some(FilterField::Facet(Facet::Since)) => {
                    filter.since = Some(since(&value, bare != word, now)?)
                }
                // An error can start with such a word, as in `error: no route`.
                Some(FilterField::Column(_)) if value.is_empty() => {
                    filter.words.extend(words_of(word))
                }
                Some(field) => filter.terms.push(term(field, name, &value, bare != word)?),
                None if looks_like_a_field(name) && !value.is_empty() => {
                    return Err(unknown(name, &field_names(facets, headings)));
                }
                None => filter.words.extend(words_of(&word.replace('"', ""))),
            }
        }
        Ok(filter)
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty() && self.since.is_none() && self.words.is_empty()
    }

    /// The terms that are tried on columns, and all the rest.
    pub fn split_off_columns(self) -> (Self, Self) {
        let (on_columns, terms) = self
            .terms
            .into_iter()
            .partition(|term| matches!(term.field, FilterField::Column(_)));
        (
            Self {
                terms: on_columns,
                ..Self::default()
            },
            Self { terms, ..self },
        )
    }
}

fn looks_like_a_field(name: &str) -> bool {
    let is_address = ADDRESSES
        .split(' ')
        .any(|address| name.eq_ignore_ascii_case(address));
    !name.is_empty()
        && !is_address
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
}

fn since(value: &str, is_negated: bool, now: Time) -> Result<Time> {
    match parse_span(value) {
        Some(seconds) if !is_negated => Ok(now.plus(-seconds)),
        _ => Err(Error::usage("since takes a length of time")
            .hint("Write since:90m, since:12h, since:3d or since:2w.")),
    }
}

fn term(field: FilterField, name: &str, value: &str, is_negated: bool) -> Result<Term> {
    let name = name.to_lowercase();
    let wanted: Vec<String> = value
        .split(',')
        .filter(|one| !one.is_empty())
        .map(Into::into)
        .collect();
    if wanted.is_empty() {
        return Err(Error::usage(format!(
            "{name}: needs a value, with no space before it"
        )));
    }
    Ok(Term {
        field,
        name,
        wanted,
        is_negated,
    })
}

fn unknown(name: &str, known: &[String]) -> Error {
    Error::usage(format!(
        "there is no field \"{name}\" here{}",
        suggestion(name, known.iter().map(String::as_str))
    ))
    .hint(format!(
        "The fields are {}. Put text that holds a colon in double quotes.",
        known.join(", ")
    ))
}
