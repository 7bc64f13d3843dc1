//! Which of a list's items are shown, and in what order. A long list is filtered and sorted a slice of time at a
//! time, so that keys are answered meanwhile.

use std::time::{Duration, Instant};

use crate::lists::{Column, Items, Listed, Scene, Selection, ShownOn};
use crate::model::{Error, SortKey, Time};
use crate::tui::{Ask, Sort};

const SLICE: Duration = Duration::from_millis(2);
/// The first few are for the key that waits. Larger reads follow, since they cost less for each item.
const FEWEST_AT_ONCE: usize = 32;
const MOST_AT_ONCE: usize = 1_000;

#[derive(Default)]
pub struct Arrangement {
    typed: String,
    problems_only: bool,
    sort: Option<Sort>,
    /// `None` while every item is shown in the list's own order.
    selection: Option<Selection<usize>>,
    /// How many items there are, and how many of them have been looked at.
    items: usize,
    looked_at: usize,
    /// Why the filter cannot be used.
    pub fault: Option<Error>,
    pub warnings: Vec<String>,
    pub is_descending: bool,
}

pub fn screen_columns<T: Listed<R>, R: 'static>() -> impl Iterator<Item = &'static Column<T, R>> {
    T::COLUMNS
        .iter()
        .filter(|column| column.heading.shown_on != ShownOn::Command)
}

impl Arrangement {
    pub fn whole(items: usize) -> Self {
        Self {
            items,
            looked_at: items,
            ..Self::default()
        }
    }

    pub fn answers(&self, ask: &Ask) -> bool {
        self.typed == ask.filter.trim()
            && self.problems_only == ask.problems_only
            && self.sort == ask.sort
    }

    pub fn new<T: Listed<R>, R: 'static>(items: usize, ask: &Ask, now: Time) -> Self {
        let starts_falling = |sort: Sort| {
            screen_columns::<T, R>()
                .nth(sort.column)
                .is_some_and(|column| column.heading.starts_falling)
        };
        let mut it = Self {
            typed: ask.filter.trim().into(),
            problems_only: ask.problems_only,
            sort: ask.sort,
            is_descending: ask
                .sort
                .is_some_and(|sort| starts_falling(sort) != sort.is_reversed),
            ..Self::whole(items)
        };
        match T::filter(&it.typed, now) {
            Err(fault) => it.fault = Some(fault),
            Ok(filter) if filter.is_empty() && !it.problems_only && it.sort.is_none() => {}
            Ok(filter) => {
                let filter = if T::IS_SUMMED {
                    filter.split_off_columns().0
                } else {
                    filter
                };
                it.selection = Some(Selection::new(filter, it.is_descending, usize::MAX));
                it.looked_at = 0;
            }
        }
        it
    }

    /// The share that is done, until all is.
    pub fn progress(&self) -> Option<f64> {
        (self.looked_at < self.items).then(|| self.looked_at as f64 / self.items as f64)
    }

    pub fn advance<T: Listed<R>, R: 'static>(&mut self, items: &Items<T, R>, scene: &Scene<'_, R>) {
        let Some(selection) = &mut self.selection else {
            return;
        };
        let sorted_by = self
            .sort
            .and_then(|sort| screen_columns::<T, R>().nth(sort.column));
        let began = Instant::now();
        while self.looked_at < self.items && began.elapsed() < SLICE {
            let end = self.looked_at + self.looked_at.clamp(FEWEST_AT_ONCE, MOST_AT_ONCE);
            let positions = Vec::from_iter(self.looked_at..self.items.min(end));
            self.looked_at += positions.len();
            for (item, at) in items.read(scene, &positions).into_iter().zip(positions) {
                if let Some(item) = item
                    && let Some(fit) = selection.fit(&item, scene)
                    && (!self.problems_only || item.is_problem(scene))
                {
                    let key = sorted_by.map_or(SortKey::Missing, |column| {
                        (column.cell)(&item, scene).sort_key()
                    });
                    selection.keep(fit, key, at as i64, at);
                }
            }
        }
        if self.looked_at == self.items {
            match selection.slips::<T, R>() {
                Ok(warnings) => self.warnings = warnings,
                Err(fault) => self.fault = Some(fault),
            }
            if selection.is_by_scattered_letters() {
                self.warnings.push(
                    "nothing holds that text, so these are fitted by its letters alone".into(),
                );
            }
        }
    }

    /// Puts what has passed so far in order.
    pub fn settle(&mut self) {
        if let Some(selection) = &mut self.selection {
            selection.settle();
        }
    }

    pub fn len(&self) -> usize {
        if self.fault.is_some() {
            return 0;
        }
        match &self.selection {
            None => self.items,
            Some(selection) if selection.is_by_scattered_letters() && self.progress().is_some() => {
                0
            }
            Some(selection) => selection.total(),
        }
    }

    /// The list's own position of the item that is shown at an index.
    pub fn position(&self, index: usize) -> usize {
        self.selection
            .as_ref()
            .map_or(index, |selection| *selection.get(index))
    }
}
