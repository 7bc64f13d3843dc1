//! What every list has in common: filtering, keeping the selection, and filling in only a window of rows.

use crate::text::query::Query;
use crate::text::table::Column;
use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::page::{Ask, Table, TableRow};
use crate::tui::screens::context::{Context, Detail};
use std::collections::HashMap;
use std::sync::Arc;

/// Rows are filled in by blocks, so that scrolling seldom has to open a database.
const BLOCK: usize = 8;
const ROWS_KEPT: usize = 2_000;

/// A whole list, held in as little memory as will do. Items are named by their positions in it.
pub trait List: Send {
    fn columns(&self) -> &'static [Column];
    fn len(&self) -> usize;
    fn key(&self, context: &Context<'_>, at: usize) -> u64;
    /// The positions that pass the filter, in the order in which to show them.
    fn matching(&self, context: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32>;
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

pub struct Listing {
    list: Box<dyn List>,
    /// The last filter and what passed it; `None` while everything does.
    filtered: Option<((String, bool), Vec<u32>)>,
    rows: HashMap<u32, Arc<TableRow>>,
    /// The position that was last selected, where the selection is looked for when a filter is cleared.
    selected: usize,
}

impl Listing {
    pub fn new(list: Box<dyn List>) -> Self {
        Self {
            list,
            filtered: None,
            rows: HashMap::new(),
            selected: 0,
        }
    }

    pub fn still_fits(&self, context: &Context<'_>) -> bool {
        self.list.still_fits(context)
    }

    pub fn forget_rows(&mut self) {
        self.rows.clear();
    }

    pub fn table(
        &mut self,
        context: &Context<'_>,
        ask: &Ask,
        detail: &mut Detail<'_>,
        banner: &mut Doc<'_>,
    ) -> Table {
        let (list, wanted) = (
            &*self.list,
            (ask.filter.trim().to_owned(), ask.problems_only),
        );
        if self
            .filtered
            .as_ref()
            .is_none_or(|(filter, _)| *filter != wanted)
        {
            // Freed first, because either can hold half a million positions.
            self.filtered = None;
            self.filtered = (wanted != Default::default())
                .then(|| (wanted.clone(), list.matching(context, &wanted.0, wanted.1)));
        }
        let positions = self.filtered.as_ref().map(|(_, positions)| positions);
        let total = positions.map_or(list.len(), Vec::len);
        let position = |index: usize| positions.map_or(index as u32, |positions| positions[index]);
        let near = ask.index.min(total.saturating_sub(1));
        let has_key = |index: &usize| Some(list.key(context, position(*index) as usize)) == ask.key;
        let likely = [near, self.selected]
            .into_iter()
            .filter(|index| *index < total);
        let selected = ask
            .key
            .and_then(|_| likely.chain(0..total).find(has_key))
            .unwrap_or(near);

        let first = selected.saturating_sub(ask.height) / BLOCK * BLOCK;
        let window: Vec<_> = (first..(selected + ask.height).next_multiple_of(BLOCK).min(total))
            .map(position)
            .collect();
        if self.rows.len() > ROWS_KEPT {
            self.rows.clear();
        }
        let missing: Vec<_> = window
            .iter()
            .copied()
            .filter(|at| !self.rows.contains_key(at))
            .collect();
        if !missing.is_empty() {
            let keyed = |(at, row): (&u32, TableRow)| {
                (
                    *at,
                    Arc::new(TableRow {
                        key: list.key(context, *at as usize),
                        ..row
                    }),
                )
            };
            self.rows
                .extend(missing.iter().zip(list.rows(context, &missing)).map(keyed));
        }
        if total > 0 {
            self.selected = position(selected) as usize;
            list.detail(context, self.selected, detail);
        }
        list.around(context, (total == 0).then_some(&wanted.0), detail);
        list.banner(context, banner);

        let problems = context.reader.problems();
        let unreadable: Vec<_> = problems
            .iter()
            .filter(|problem| {
                list.stores()
                    .iter()
                    .any(|store| problem.path.ends_with(store))
            })
            .collect();
        if banner.lines.is_empty() {
            for problem in &unreadable {
                banner.hanging(
                    &[(Tone::Bad, "! ")],
                    &[(Tone::Bad, &format!("cannot read {problem}"))],
                );
            }
        }
        let empty = match unreadable.first() {
            _ if list.len() > 0 && ask.problems_only && wanted.0.is_empty() => (
                Tone::Good,
                "No problems here. esc shows everything again.".into(),
            ),
            _ if list.len() > 0 => (Tone::Dim, "Nothing matches. esc clears the filter.".into()),
            Some(problem) => (
                Tone::Bad,
                format!("Unknown, not empty: {} is unreadable.", problem.path),
            ),
            None => list.empty(),
        };
        let rows = window
            .iter()
            .map(|at| self.rows.get(at).cloned().unwrap_or_default())
            .collect();
        Table {
            columns: list.columns(),
            total,
            unfiltered: list.len(),
            first,
            rows,
            selected,
            empty,
            grid: detail.grid.take(),
        }
    }
}
