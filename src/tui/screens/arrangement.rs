//! Which of a list's items are shown, and in what order. A long list is sifted and sorted a slice of time at a
//! time, so that keys are answered meanwhile.

use crate::model::error::Error;
use crate::model::filter::Filter;
use crate::model::order::{SortKey, sort_column};
use crate::tui::page::Ask;
use crate::tui::place::Sort;
use crate::tui::screens::context::Context;
use crate::tui::screens::list::List;
use std::time::{Duration, Instant};

const SLICE: Duration = Duration::from_millis(5);
const ITEMS_AT_ONCE: usize = 64;

#[derive(Default)]
pub struct Arrangement {
    typed: String,
    problems_only: bool,
    sort: Option<Sort>,
    filter: Filter,
    /// Why the filter cannot be used.
    pub fault: Option<Error>,
    /// What matches the text, and how many of those have been looked at further.
    candidates: Vec<u32>,
    looked_at: usize,
    /// `None` while every item is shown in the list's own order.
    shown: Option<Vec<u32>>,
    sorted: Vec<(SortKey, u32)>,
    pub is_descending: bool,
}

impl Arrangement {
    pub fn answers(&self, ask: &Ask) -> bool {
        (&*self.typed, self.problems_only, self.sort)
            == (ask.filter.trim(), ask.problems_only, ask.sort)
    }

    pub fn new(list: &dyn List, context: &Context<'_>, ask: &Ask) -> Self {
        let mut it = Self {
            typed: ask.filter.trim().into(),
            problems_only: ask.problems_only,
            sort: ask.sort,
            ..Self::default()
        };
        if it.typed.is_empty() && !it.problems_only && it.sort.is_none() {
            return it;
        }
        it.shown = Some(Vec::new());
        match Filter::parse(&it.typed, list.facets(), context.clock.now) {
            Ok(filter) => it.filter = filter,
            Err(fault) => {
                return Self {
                    fault: Some(fault),
                    ..it
                };
            }
        }
        it.candidates = if it.filter.text.is_empty() && !it.problems_only {
            (0..list.len() as u32).collect()
        } else {
            list.matching(context, &it.filter.text, it.problems_only)
        };
        if !it.filter.has_terms() && it.sort.is_none() {
            it.shown = Some(std::mem::take(&mut it.candidates));
        }
        it
    }

    /// The share that is done, until all is.
    pub fn progress(&self) -> Option<f64> {
        (self.looked_at < self.candidates.len())
            .then(|| self.looked_at as f64 / self.candidates.len() as f64)
    }

    pub fn advance(&mut self, list: &dyn List, context: &Context<'_>) {
        let began = Instant::now();
        let sorted_before = self.sorted.len();
        while self.progress().is_some() && began.elapsed() < SLICE {
            let end = self.candidates.len().min(self.looked_at + ITEMS_AT_ONCE);
            let mut passed = self.candidates[self.looked_at..end].to_vec();
            self.looked_at = end;
            if self.filter.has_terms() {
                let mut facets = list.facets_of(context, &self.filter, &passed).into_iter();
                passed.retain(|_| {
                    facets
                        .next()
                        .is_some_and(|facets| self.filter.admits(&facets))
                });
            }
            match self.sort {
                Some(sort) => self.sorted.extend(
                    list.sort_keys(context, sort.column, &passed)
                        .into_iter()
                        .zip(passed),
                ),
                None => self.shown.get_or_insert_default().extend(passed),
            }
        }
        if let Some(sort) = self.sort
            && self.sorted.len() > sorted_before
        {
            self.is_descending = sort_column(&mut self.sorted, sort.is_reversed);
            self.shown = Some(self.sorted.iter().map(|(_, at)| *at).collect());
        }
        if self.progress().is_none() {
            (self.candidates, self.sorted) = Default::default();
        }
    }

    pub fn len(&self, list: &dyn List) -> usize {
        self.shown.as_ref().map_or(list.len(), Vec::len)
    }

    /// The list's own position of the item that is shown at an index.
    pub fn position(&self, index: usize) -> u32 {
        self.shown
            .as_ref()
            .map_or(index as u32, |shown| shown[index])
    }
}
