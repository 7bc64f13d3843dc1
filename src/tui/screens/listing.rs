//! What every list has in common: filtering, keeping the selection, and filling in only a window of rows.

use crate::tui::doc::{Doc, Tone};
use crate::tui::page::{Ask, Table, TableRow};
use crate::tui::screens::arrangement::Arrangement;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::List;
use crate::tui::screens::marks;
use std::collections::HashMap;
use std::sync::Arc;

/// Rows are filled in by blocks, so that scrolling seldom has to open a database.
const BLOCK: usize = 8;
const ROWS_KEPT: usize = 2_000;

pub struct Listing {
    list: Box<dyn List>,
    arrangement: Arrangement,
    rows: HashMap<u32, Arc<TableRow>>,
    /// The position that was last selected, where the selection is looked for when a filter is cleared.
    selected: usize,
}

impl Listing {
    pub fn new(list: Box<dyn List>) -> Self {
        Self {
            list,
            arrangement: Arrangement::default(),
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
        let list = &*self.list;
        // While rows still move, the top of the list stays selected rather than the row that was there.
        let stays_on_top = self.arrangement.progress().is_some() && ask.index == 0;
        if !self.arrangement.answers(ask) {
            // Freed first, because either can hold half a million positions.
            self.arrangement = Arrangement::default();
            self.arrangement = Arrangement::new(list, context, ask);
        }
        self.arrangement.advance(list, context);
        let arrangement = &self.arrangement;
        let (total, position) = (arrangement.len(list), |index: usize| {
            arrangement.position(index)
        });
        let near = ask.index.min(total.saturating_sub(1));
        let has_key = |index: &usize| Some(list.key(context, position(*index) as usize)) == ask.key;
        let likely = [near, self.selected]
            .into_iter()
            .filter(|index| *index < total);
        let selected = ask
            .key
            .filter(|_| !stays_on_top)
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
                        job: list.job_at(context, *at as usize),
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
            if list.job_at(context, self.selected).is_some() {
                let jobs: Vec<_> = (0..total)
                    .map(|index| list.job_at(context, position(index) as usize))
                    .collect();
                marks::offer_marking(&jobs, selected, context.marks, &mut detail.links);
            }
        }
        list.around(context, (total == 0).then_some(ask.filter.trim()), detail);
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
            _ if let Some(fault) = &arrangement.fault => (Tone::Warn, fault.sentence()),
            _ if arrangement.progress().is_some() => (Tone::Dim, "Looking…".into()),
            _ if list.len() > 0 && ask.problems_only && ask.filter.trim().is_empty() => (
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
            progress: arrangement.progress(),
            is_descending: arrangement.is_descending,
            facets: list.facets(),
        }
    }
}
