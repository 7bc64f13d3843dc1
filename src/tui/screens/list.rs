//! What a screen that is a list must provide.

use crate::model::filter::{Facet, Facets, Filter};
use crate::model::ids::JobRef;
use crate::model::order::SortKey;
use crate::text::query::Query;
use crate::text::table::Column;
use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::page::TableRow;
use crate::tui::screens::context::{Context, Detail};

/// A whole list, held in as little memory as will do. Items are named by their positions in it.
pub trait List: Send {
    fn columns(&self) -> &'static [Column];
    fn len(&self) -> usize;
    fn key(&self, context: &Context<'_>, at: usize) -> u64;
    /// The positions that pass the filter, in the order in which to show them.
    fn matching(&self, context: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32>;
    /// The fields that its filter takes.
    fn facets(&self) -> &'static [Facet] {
        &[]
    }
    /// What the filter's terms are tried on, for these positions and in their order.
    fn facets_of(
        &self,
        _context: &Context<'_>,
        _filter: &Filter,
        _positions: &[u32],
    ) -> Vec<Facets> {
        Vec::new()
    }
    fn sort_keys(&self, context: &Context<'_>, column: usize, positions: &[u32]) -> Vec<SortKey> {
        self.rows(context, positions)
            .iter()
            .map(|row| row.sort_key(column))
            .collect()
    }
    /// The job that marking this item marks.
    fn job_at(&self, _context: &Context<'_>, _at: usize) -> Option<JobRef> {
        None
    }
    /// The rows for these positions, in the same order.
    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow>;
    fn detail(&self, context: &Context<'_>, at: usize, detail: &mut Detail<'_>);
    /// What to say when it has no items.
    fn empty(&self) -> (Tone, String);

    /// The ends of the paths of the stores that it rests on.
    fn stores(&self) -> &'static [&'static str] {
        &[]
    }

    fn banner(&self, _context: &Context<'_>, _banner: &mut Doc<'_>) {}

    /// False once it must be built again although the home has not changed.
    fn still_fits(&self, _context: &Context<'_>) -> bool {
        true
    }
    /// What holds whatever is selected, or when nothing is.
    fn around(
        &self,
        _context: &Context<'_>,
        _unmatched_filter: Option<&str>,
        _detail: &mut Detail<'_>,
    ) {
    }
}

pub fn row(cells: impl Into<Vec<Line>>) -> TableRow {
    TableRow {
        cells: cells.into(),
        ..TableRow::default()
    }
}

/// The positions of the items that `passes` lets through.
pub fn passing<T>(
    items: &[T],
    filter: &str,
    mut passes: impl FnMut(&T, &Query) -> bool,
) -> Vec<u32> {
    let query = Query::new(filter);
    (0..)
        .zip(items)
        .filter(|(_, item)| passes(item, &query))
        .map(|(at, _)| at)
        .collect()
}

pub fn picked<'a, T>(items: &'a [T], positions: &'a [u32]) -> impl Iterator<Item = &'a T> {
    positions.iter().map(|at| &items[*at as usize])
}
