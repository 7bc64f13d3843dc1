//! What a kind of item must say of itself to be listed.

use serde::Serialize;

use super::column::{Cell, Heading};
use super::filter::{Facet, Filter};
use crate::home::Reader;
use crate::model::{Clock, Result, RowTexts, StoreKind, Time};
use crate::text::Redactor;

/// What a list's cells are worked out from. The fleet's lists have no home, so their reader is `()`.
pub struct Scene<'a, R = Reader> {
    pub reader: &'a R,
    pub redactor: &'a Redactor,
    pub clock: Clock,
}

impl<'a> Scene<'a> {
    pub fn of(reader: &'a Reader, clock: Clock) -> Self {
        Self {
            reader,
            redactor: reader.redactor(),
            clock,
        }
    }
}

pub struct Column<T, R = Reader> {
    pub heading: Heading,
    pub cell: fn(&T, &Scene<'_, R>) -> Cell,
}

pub const fn column<T, R>(heading: Heading, cell: fn(&T, &Scene<'_, R>) -> Cell) -> Column<T, R> {
    Column { heading, cell }
}

pub trait Listed<R: 'static = Reader>: Sized + 'static {
    const COLUMNS: &'static [Column<Self, R>];
    /// The fields that its filter takes besides its columns.
    const FACETS: &'static [Facet] = &[];
    /// While one of these cannot be read, the list is unknown rather than empty.
    const STORES: &'static [StoreKind] = &[];
    /// What to say when it has no items.
    const EMPTY: &'static str;
    /// Its rows are sums. Facets and text choose what is summed, and only columns are tried on the rows.
    const IS_SUMMED: bool = false;

    /// The words that a facet with a fixed set of them can take, such as the states.
    fn vocabulary(_facet: Facet) -> Vec<String> {
        Vec::new()
    }

    fn values(&self, _facet: Facet, _scene: &Scene<'_, R>) -> Vec<String> {
        Vec::new()
    }

    /// What the filter's plain words are looked for in.
    fn texts(&self, scene: &Scene<'_, R>) -> RowTexts;

    /// What `since:` goes by.
    fn time(&self, _scene: &Scene<'_, R>) -> Option<Time> {
        None
    }

    /// Whether it stays when only problems are shown.
    fn is_problem(&self, _scene: &Scene<'_, R>) -> bool {
        false
    }

    /// Reads at once what these items' rows on a screen would each read for itself.
    fn read_for_rows(_items: &[&Self], _scene: &Scene<'_, R>) {}

    fn headings() -> Vec<Heading> {
        Self::COLUMNS.iter().map(|column| column.heading).collect()
    }

    fn filter(typed: &str, now: Time) -> Result<Filter> {
        Filter::parse(typed, Self::FACETS, &Self::headings(), now)
    }

    fn field_names() -> Vec<String> {
        super::filter::field_names(Self::FACETS, &Self::headings())
    }
}

/// An item that a command prints with `--json`. Its fields are a promise.
pub trait Printed: Listed + Sync {
    fn json<'a>(&'a self, scene: &'a Scene<'_>) -> impl Serialize + 'a;

    /// Reads at once what these items' JSON would each read for itself.
    fn read_for_json(_items: &[Self], _scene: &Scene<'_>) {}
}

pub fn strings(values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}
