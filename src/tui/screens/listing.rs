//! What every list has in common: filtering, keeping the selection, and filling in only a window of rows.

use crate::tui::doc::{Doc, Tone};
use crate::tui::page::{Ask, Table, TableRow};
use crate::tui::screens::arrangement::Arrangement;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::List;
use crate::tui::screens::marks::Markable;
use std::collections::HashMap;
use std::sync::Arc;

/// Rows are filled in by blocks, so that scrolling seldom has to open a database.
const BLOCK: usize = 8;
const ROWS_KEPT: usize = 2_000;

pub struct Listing {
    list: Box<dyn List>,
    arrangement: Arrangement,
    rows: HashMap<u32, Arc<TableRow>>,
    /// The job of each row that is shown, once one of them has been selected.
    markable: Option<Markable>,
    /// The position that was last selected, where the selection is looked for when a filter is cleared.
    selected: usize,
}

impl Listing {
    pub fn new(list: Box<dyn List>) -> Self {
        Self {
            list,
            arrangement: Arrangement::default(),
            rows: HashMap::new(),
            markable: None,
            selected: 0,
        }
    }

    pub fn still_fits(&self, context: &Context<'_>) -> bool {
        self.list.still_fits(context)
    }

    pub fn forget_rows(&mut self) {
        self.rows.clear();
    }

    /// Fills in one block of the screenful after the window, and says whether it found one to fill.
    pub fn read_ahead(&mut self, context: &Context<'_>, ask: &Ask) -> bool {
        let end = self
            .arrangement
            .len(&*self.list)
            .min(ask.index + 2 * ask.height + BLOCK);
        let next: Vec<_> = (ask.index..end)
            .map(|index| self.arrangement.position(index))
            .filter(|at| !self.rows.contains_key(at))
            .take(BLOCK)
            .collect();
        let known = self.rows.len();
        self.fill_in(context, &next);
        self.rows.len() > known
    }

    fn fill_in(&mut self, context: &Context<'_>, positions: &[u32]) {
        let missing: Vec<_> = positions
            .iter()
            .copied()
            .filter(|at| !self.rows.contains_key(at))
            .collect();
        if missing.is_empty() {
            return;
        }
        for (at, row) in missing.iter().zip(self.list.rows(context, &missing)) {
            let row = TableRow {
                key: self.list.key(context, *at as usize),
                job: self.list.job_at(context, *at as usize),
                ..row
            };
            self.rows.insert(*at, Arc::new(row));
        }
    }

    /// Brings the arrangement closer to what is asked for, and returns the index of the selected row.
    fn arrange(&mut self, context: &Context<'_>, ask: &Ask) -> usize {
        let list = &*self.list;
        // While rows still move, the top of the list stays selected rather than the row that was there.
        let stays_on_top = self.arrangement.progress().is_some() && ask.index == 0;
        if !self.arrangement.answers(ask) {
            // Freed first, because either can hold half a million positions.
            self.arrangement = Arrangement::default();
            self.arrangement = Arrangement::new(list, context, ask);
            self.markable = None;
        }
        if self.arrangement.progress().is_some() {
            self.arrangement.advance(list, context);
            self.markable = None;
        }
        let total = self.arrangement.len(list);
        let near = ask.index.min(total.saturating_sub(1));
        let has_key = |index: &usize| {
            Some(list.key(context, self.arrangement.position(*index) as usize)) == ask.key
        };
        let likely = [near, self.selected]
            .into_iter()
            .filter(|index| *index < total);
        ask.key
            .filter(|_| !stays_on_top)
            .and_then(|_| likely.chain(0..total).find(has_key))
            .unwrap_or(near)
    }

    pub fn table(
        &mut self,
        context: &Context<'_>,
        ask: &Ask,
        detail: &mut Detail<'_>,
        banner: &mut Doc<'_>,
    ) -> Table {
        let selected = self.arrange(context, ask);
        let total = self.arrangement.len(&*self.list);
        let first = selected.saturating_sub(ask.height) / BLOCK * BLOCK;
        let window: Vec<_> = (first..(selected + ask.height).next_multiple_of(BLOCK).min(total))
            .map(|index| self.arrangement.position(index))
            .collect();
        if self.rows.len() > ROWS_KEPT {
            self.rows.clear();
        }
        self.fill_in(context, &window);
        let list = &*self.list;
        let arrangement = &self.arrangement;
        if total > 0 {
            self.selected = arrangement.position(selected) as usize;
            list.detail(context, self.selected, detail);
            if list.job_at(context, self.selected).is_some() {
                let job_at = |index| list.job_at(context, arrangement.position(index) as usize);
                self.markable
                    .get_or_insert_with(|| Markable::new((0..total).map(job_at).collect()))
                    .offer(selected, context.marks, &mut detail.links);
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
