//! Runs any list for a command: `--where`, `--sort`, the limit, and the table or the JSON.

use std::marker::PhantomData;

use clap::Args;
use itertools::Itertools;
use rayon::prelude::*;

use super::context::{Context, Count, Exit};
use super::flags::Window;
use super::flags::seconds;
use super::output::{Out, encode};
use super::sorting::{Sorting, column_names};
use super::tables::TableCell;
use crate::lists::{Column, Facet, Items, Listed, Printed, Scene, Selection, ShownOn};
use crate::model::{Error, Result, SortKey};
use crate::text::table::Extent;

const ENCODED_AT_ONCE: usize = 4_000;

/// Each list's help names its own fields.
#[derive(Args)]
pub struct Choice<T: Printed> {
    #[arg(long = "where", value_name = "FILTER", allow_hyphen_values = true,
        help = format!("Only what fits: text, and FIELD:VALUE or !FIELD:VALUE. The fields are {}", T::field_names().join(", ")))]
    pub filter: Option<String>,
    /// No older than this, such as 90m, 12h, 3d or 2w
    #[arg(long, value_name = "AGE", value_parser = age, hide = !T::FACETS.contains(&Facet::Since) && !T::IS_SUMMED)]
    pub since: Option<String>,
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true,
        help = format!("By a JSON field or a column, rising; with - before it, falling. The columns are {}", column_names::<T>().join(", ")))]
    sort: Option<String>,
    #[arg(skip)]
    list: PhantomData<T>,
}

fn age(text: &str) -> Result<String, &'static str> {
    seconds(text).map(|_| text.replace(' ', ""))
}

impl<T: Printed> Choice<T> {
    pub fn of_filter(typed: &str) -> Self {
        Self {
            filter: Some(typed.into()),
            since: None,
            sort: None,
            list: PhantomData,
        }
    }

    /// The same choice, made of another list.
    pub fn of_list<U: Printed>(self) -> Choice<U> {
        Choice {
            filter: self.filter,
            since: self.since,
            sort: self.sort,
            list: PhantomData,
        }
    }

    /// The filter, with `--since` as one of its terms.
    pub fn typed(&self) -> String {
        let since = self.since.as_ref().map(|age| format!("since:{age}"));
        self.filter.iter().chain(&since).join(" ")
    }

    /// What `--since` says, in seconds.
    pub fn age(&self) -> Option<i64> {
        seconds(self.since.as_ref()?).ok()
    }

    pub fn picker<'a>(&self, limit: usize, scene: &'a Scene<'a>) -> Result<Picker<'a, T>> {
        let mut filter = T::filter(&self.typed(), scene.clock.now)?;
        if T::IS_SUMMED {
            (filter, _) = filter.split_off_columns();
        }
        let sorting = self.sort.as_deref().map(Sorting::parse::<T>);
        let is_descending = sorting.as_ref().is_some_and(|it| it.is_descending);
        Ok(Picker {
            scene,
            typed: self.typed(),
            is_idle: filter.is_empty() && sorting.is_none(),
            selection: Selection::new(filter, is_descending, limit),
            sorting,
            limit,
            has_items: false,
        })
    }

    /// Prints a whole list, under `name` in JSON.
    pub fn print(
        &self,
        name: &'static str,
        items: &Items<T>,
        limit: usize,
        context: &mut Context<'_>,
    ) -> Result<Count> {
        let scene = Scene::of(&context.reader, context.engine.clock());
        self.picker(limit, &scene)?
            .pick(items)?
            .print(name, &scene, context.out)
    }
}

pub struct Picker<'a, T> {
    scene: &'a Scene<'a>,
    typed: String,
    /// Nothing is filtered or sorted, so only the items that are printed need be read.
    pub is_idle: bool,
    selection: Selection<T>,
    sorting: Option<Sorting>,
    limit: usize,
    has_items: bool,
}

impl<'a, T: Printed> Picker<'a, T> {
    pub fn pick(self, items: &'a Items<T>) -> Result<Picked<'a, T>> {
        let wanted = if self.is_idle { self.limit } else { usize::MAX };
        let scene = self.scene;
        self.pick_from(items.first(wanted, scene), items.len())
    }

    pub fn pick_all(self, items: Vec<T>) -> Result<Picked<'a, T>> {
        let total = items.len();
        self.pick_from(items.into_iter(), total)
    }

    /// For items that come in the list's own order, of which there are `total`.
    pub fn pick_from(
        mut self,
        items: impl Iterator<Item = T> + 'a,
        total: usize,
    ) -> Result<Picked<'a, T>> {
        if self.is_idle {
            self.has_items = total > 0;
            let count = Count {
                shown: total.min(self.limit),
                total,
            };
            return Ok(Picked {
                items: Box::new(items.take(self.limit)),
                count,
                ..self.finish()?
            });
        }
        for (rank, item) in (0..).zip(items) {
            self.offer(item, rank);
        }
        self.finish()
    }

    /// For items that come in any order. The list's own is that of `rank`.
    pub fn offer(&mut self, item: T, rank: i64) {
        self.has_items = true;
        if let Some(fit) = self.selection.fit(&item, self.scene) {
            let key = self
                .sorting
                .as_mut()
                .map_or(SortKey::Missing, |sorting| sorting.key(&item, self.scene));
            self.selection.keep(fit, key, rank, item);
        }
    }

    pub fn finish(self) -> Result<Picked<'a, T>> {
        if let Some(sorting) = &self.sorting {
            sorting.require_known::<T>()?;
        }
        let total = self.selection.total();
        let is_filtered_out = !self.typed.trim().is_empty() && (self.has_items || T::IS_SUMMED);
        Ok(Picked {
            count: Count {
                shown: total.min(self.limit),
                total,
            },
            warnings: self.selection.slips::<T, _>()?,
            is_by_scattered_letters: self.selection.is_by_scattered_letters(),
            unmatched: is_filtered_out
                .then(|| format!("Nothing matches the filter \"{}\".", self.typed)),
            items: Box::new(self.selection.into_kept().into_iter()),
        })
    }
}

pub struct Picked<'a, T> {
    pub items: Box<dyn Iterator<Item = T> + 'a>,
    pub count: Count,
    /// Of excluded values that no item has.
    pub warnings: Vec<String>,
    is_by_scattered_letters: bool,
    /// What to say if the filter leaves nothing.
    unmatched: Option<String>,
}

impl<'a, T: Printed> Picked<'a, T> {
    /// Says what is doubtful about the filter, and returns what to print if no item is left.
    pub fn remark(&self, scene: &Scene<'_>, out: &mut Out) -> String {
        for warning in &self.warnings {
            out.say(&format!("steward: {warning}"));
        }
        if self.is_by_scattered_letters && !out.json {
            out.say("steward: nothing holds that text, so these are fitted by its letters alone");
        }
        match (&self.unmatched, scene.reader.problems_in(T::STORES).first()) {
            (Some(unmatched), _) => unmatched.clone(),
            (None, Some(problem)) => {
                format!("Unknown, not empty: {} cannot be read.", problem.path)
            }
            (None, None) => T::EMPTY.into(),
        }
    }

    pub fn print(self, name: &'static str, scene: &Scene<'_>, out: &mut Out) -> Result<Count> {
        let empty = self.remark(scene, out);
        if out.json {
            let chunks = self.items.chunks(ENCODED_AT_ONCE);
            let pages = chunks.into_iter().map(Vec::from_iter);
            let encoded = |page: Vec<T>| {
                T::read_for_json(&page, scene);
                page.par_iter()
                    .map(|item| encode(scene.redactor, &item.json(scene)))
                    .collect::<Vec<_>>()
            };
            out.list_encoded(name, pages.flat_map(encoded))?;
        } else {
            table(self.items, &empty, scene, out)?;
        }
        Ok(self.count)
    }

    /// The items for a command that describes each in full. Says so if there are none.
    pub fn described(
        self,
        scene: &Scene<'_>,
        out: &mut Out,
    ) -> Result<impl Iterator<Item = T> + use<'a, T>> {
        let empty = self.remark(scene, out);
        if self.count.total == 0 {
            out.line(&empty)?;
        }
        Ok(self.items)
    }

    /// The items for a write, to which a doubt about the filter is an error.
    pub fn for_write(self) -> Result<Vec<T>> {
        match self.warnings.first() {
            Some(warning) => Err(Error::usage(warning)
                .hint("Nothing was written. Mend the filter, or leave that term out.")),
            None => Ok(self.items.collect()),
        }
    }
}

fn printed_columns<T: Listed<R>, R: 'static>() -> impl Iterator<Item = &'static Column<T, R>> {
    T::COLUMNS
        .iter()
        .filter(|column| column.heading.shown_on != ShownOn::Screen)
}

pub fn extents<T: Listed<R>, R: 'static>() -> Vec<Extent> {
    printed_columns::<T, R>()
        .map(|column| column.heading.extent)
        .collect()
}

pub fn cells<T: Listed<R>, R: 'static>(item: &T, scene: &Scene<'_, R>) -> Vec<TableCell> {
    printed_columns::<T, R>()
        .map(|column| {
            let cell = (column.cell)(item, scene);
            TableCell {
                text: cell.text(),
                is_id: cell.is_id,
            }
        })
        .collect()
}

pub fn table<T: Listed<R>, R: 'static>(
    items: impl IntoIterator<Item = T>,
    empty: &str,
    scene: &Scene<'_, R>,
    out: &mut Out,
) -> Result<()> {
    super::tables::print(
        out,
        &extents::<T, R>(),
        items.into_iter().map(|item| cells(&item, scene)),
        empty,
    )
}

impl Context<'_> {
    /// Prints a list under `name`, and ends the command.
    pub fn list<T: Printed>(
        &mut self,
        name: &'static str,
        choice: &Choice<T>,
        items: &Items<T>,
        window: Window,
    ) -> Result<Exit> {
        let count = choice.print(name, items, window.limit(), self)?;
        self.finish_window(count, serde_json::json!({}))
    }
}
