//! The one table: keeps the selection in any list, and fills in only a window of its rows.

use std::collections::HashMap;

use super::arrangement::{Arrangement, screen_columns};
use crate::home::Reader;
use crate::lists::{Cell, Column, Items, Listed, Role, Scene};
use crate::text::Redactor;
use crate::text::tone::Tone;
use crate::tui::page::TableRow;
use crate::tui::{Ask, Line, Table};
use std::sync::Arc;

/// Rows are filled in by blocks, so that scrolling seldom has to open a database.
const BLOCK: usize = 8;
const ROWS_KEPT: usize = 2_000;

/// A table cell, masked before it is cut.
pub fn cell_line(cell: Cell, redactor: &Redactor) -> Line {
    const WIDEST: usize = 200;
    let piece = |(tone, text): (Tone, String)| {
        let shown = redactor.show_start(&text, 4 * WIDEST);
        (tone, shown.inert().prefix(WIDEST))
    };
    cell.pieces.into_iter().map(piece).collect()
}

/// An item's row, with any cells that `own_cell` has in place of the list's.
pub fn row_of<T: Listed<R>, R: 'static>(
    item: &T,
    scene: &Scene<'_, R>,
    own_cell: impl Fn(Role) -> Option<Line>,
) -> TableRow {
    let line = |column: &Column<T, R>| {
        own_cell(column.heading.role)
            .unwrap_or_else(|| cell_line((column.cell)(item, scene), scene.redactor))
    };
    TableRow {
        cells: screen_columns::<T, R>().map(line).collect(),
        ..TableRow::default()
    }
}

pub struct Listing<T, R = Reader> {
    pub items: Items<T, R>,
    pub arrangement: Arrangement,
    rows: HashMap<usize, Arc<TableRow>>,
    /// The position that was last selected, where the selection is looked for when a filter is cleared.
    selected: usize,
    /// The last table was unfinished, so its rows have moved since.
    was_unfinished: bool,
}

impl<T: Listed<R>, R: 'static> Listing<T, R> {
    pub fn new(items: Items<T, R>) -> Self {
        Self {
            arrangement: Arrangement::whole(items.len()),
            items,
            rows: HashMap::new(),
            selected: 0,
            was_unfinished: false,
        }
    }

    pub fn forget_rows(&mut self) {
        self.rows.clear();
    }

    /// Brings the arrangement closer to what is asked for, and says whether that changed it.
    pub fn arrange(&mut self, scene: &Scene<'_, R>, ask: &Ask) -> bool {
        if !self.arrangement.answers(ask) {
            self.arrangement = Arrangement::new::<T, R>(self.items.len(), ask, scene.clock.now);
        } else if self.arrangement.progress().is_none() {
            return false;
        }
        self.arrangement.advance(&self.items, scene);
        true
    }

    /// Fills in one block of the screenful after the window, and says whether it found one to fill.
    pub fn read_ahead(
        &mut self,
        scene: &Scene<'_, R>,
        ask: &Ask,
        row: &dyn Fn(&T) -> TableRow,
    ) -> bool {
        let end = self
            .arrangement
            .len()
            .min(ask.index + 2 * ask.height + BLOCK);
        let positions = (ask.index..end).map(|index| self.arrangement.position(index));
        let next: Vec<_> = positions
            .filter(|at| !self.rows.contains_key(at))
            .take(BLOCK)
            .collect();
        self.fill_in(scene, &next, row);
        !next.is_empty()
    }

    fn fill_in(&mut self, scene: &Scene<'_, R>, positions: &[usize], row: &dyn Fn(&T) -> TableRow) {
        let missing: Vec<_> = positions
            .iter()
            .copied()
            .filter(|at| !self.rows.contains_key(at))
            .collect();
        let items = self.items.read(scene, &missing);
        T::read_for_rows(&Vec::from_iter(items.iter().flatten()), scene);
        for (item, at) in items.iter().zip(missing) {
            // An item that has just gone keeps its place, blank, until the next refresh.
            let row = TableRow {
                key: self.items.key(at),
                ..item.as_ref().map(row).unwrap_or_default()
            };
            self.rows.insert(at, Arc::new(row));
        }
    }

    /// The index of the row with the key that is asked for, or else of the nearest to where it was.
    fn selected_index(&self, ask: &Ask) -> usize {
        let total = self.arrangement.len();
        let near = ask.index.min(total.saturating_sub(1));
        let Some(key) = ask.key else { return near };
        // While rows still move, the top of the list stays selected rather than the row that was there.
        if self.was_unfinished && ask.index == 0 {
            return 0;
        }
        let likely = [near, self.selected]
            .into_iter()
            .filter(|index| *index < total);
        likely
            .chain(0..total)
            .find(|index| self.items.key(self.arrangement.position(*index)) == key)
            .unwrap_or(near)
    }

    /// The window of rows, and the selected item.  `empty` is what to say if the list has no items at all.
    pub fn table(
        &mut self,
        scene: &Scene<'_, R>,
        ask: &Ask,
        empty: (Tone, String),
        row: &dyn Fn(&T) -> TableRow,
    ) -> (Table, Option<T>) {
        self.arrangement.settle();
        let total = self.arrangement.len();
        let selected = self.selected_index(ask);
        self.was_unfinished = self.arrangement.progress().is_some();
        let first = selected.saturating_sub(ask.height) / BLOCK * BLOCK;
        let end = (selected + ask.height).next_multiple_of(BLOCK).min(total);
        let window: Vec<_> = (first..end)
            .map(|index| self.arrangement.position(index))
            .collect();
        if self.rows.len() > ROWS_KEPT {
            self.rows.clear();
        }
        self.fill_in(scene, &window, row);

        let mut item = None;
        if total > 0 {
            self.selected = self.arrangement.position(selected);
            item = self.items.read(scene, &[self.selected]).pop().flatten();
        }
        let table = Table {
            columns: screen_columns::<T, R>()
                .map(|column| column.heading)
                .collect(),
            total,
            unfiltered: self.items.len(),
            first,
            rows: window
                .iter()
                .map(|at| self.rows.get(at).cloned().unwrap_or_default())
                .collect(),
            selected,
            empty: self.why_none_is_shown(ask).unwrap_or(empty),
            grid: None,
            progress: self.arrangement.progress(),
            is_descending: self.arrangement.is_descending,
            fields: T::field_names(),
        };
        (table, item)
    }

    fn why_none_is_shown(&self, ask: &Ask) -> Option<(Tone, String)> {
        let filter = ask.filter.trim();
        if let Some(fault) = &self.arrangement.fault {
            Some((Tone::Warn, fault.sentence()))
        } else if self.arrangement.progress().is_some() {
            Some((Tone::Dim, "Looking…".into()))
        } else if !filter.is_empty() && (self.items.len() > 0 || T::IS_SUMMED) {
            let filter = filter.trim_matches('"');
            let text = format!("Nothing matches \"{filter}\". esc clears the filter.");
            Some((Tone::Dim, text))
        } else if self.items.len() > 0 {
            Some((
                Tone::Good,
                "No problems here. esc shows everything again.".into(),
            ))
        } else {
            None
        }
    }
}
