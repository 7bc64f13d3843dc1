//! What a screen adds to its list: a detail, a banner and keys.

use super::context::{Context, Detail};
use super::listing::{Listing, row_of};
use super::marks::Markable;
use crate::lists::{Items, Listed, Role};
use crate::text::tone::Tone;
use crate::tui::page::Marked;
use crate::tui::page::TableRow;
use crate::tui::{Ask, Doc, Line, Table};

pub trait Screen: Send + Sized + 'static {
    type Item: Listed;

    fn detail(&self, context: &Context<'_>, item: &Self::Item, detail: &mut Detail<'_>);

    /// A cell in place of the list's own.
    fn own_cell(&self, _context: &Context<'_>, _item: &Self::Item, _role: Role) -> Option<Line> {
        None
    }

    /// What marking this item marks.
    fn mark_of(&self, _context: &Context<'_>, _item: &Self::Item) -> Option<Marked> {
        None
    }

    /// What to say when the list has no items.
    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, Self::Item::EMPTY.into())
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

    fn showing(self, items: Items<Self::Item>) -> Box<dyn OpenScreen> {
        Box::new(Open {
            screen: self,
            listing: Listing::new(items),
            markable: None,
        })
    }
}

/// A screen with its items, whatever their type.
pub trait OpenScreen: Send {
    fn table(
        &mut self,
        context: &Context<'_>,
        ask: &Ask,
        detail: &mut Detail<'_>,
        banner: &mut Doc<'_>,
    ) -> Table;
    /// See [`crate::tui::worker::PageSource::work`].
    fn work(&mut self, context: &Context<'_>, ask: &Ask) -> bool;
    fn still_fits(&self, context: &Context<'_>) -> bool;
    fn forget_rows(&mut self);
}

struct Open<S: Screen> {
    screen: S,
    listing: Listing<S::Item>,
    /// The mark of each row that is shown, once one of them has been selected.
    markable: Option<Markable>,
}

fn row<S: Screen>(screen: &S, context: &Context<'_>, item: &S::Item) -> TableRow {
    let shows_one_profile = context.reader.stores.len() == 1 || context.shared.scope.is_some();
    let own_cell = |role| match role {
        Role::Profile if shows_one_profile => Some(Line::new()),
        _ => screen.own_cell(context, item, role),
    };
    TableRow {
        mark: screen.mark_of(context, item),
        ..row_of(item, &context.scene(), own_cell)
    }
}

impl<S: Screen> OpenScreen for Open<S> {
    fn table(
        &mut self,
        context: &Context<'_>,
        ask: &Ask,
        detail: &mut Detail<'_>,
        banner: &mut Doc<'_>,
    ) -> Table {
        let Self {
            screen,
            listing,
            markable,
        } = self;
        let scene = context.scene();

        if listing.arrange(&scene, ask) {
            *markable = None;
        }
        let (mut table, selected) = listing.table(&scene, ask, screen.empty(), &|item| {
            row(screen, context, item)
        });

        if let Some(item) = &selected {
            screen.detail(context, item, detail);
            if screen.mark_of(context, item).is_some() {
                let markable = markable.get_or_insert_with(|| {
                    let shown = Vec::from_iter(
                        (0..table.total).map(|index| listing.arrangement.position(index)),
                    );
                    let items = listing.items.read(&scene, &shown);
                    let marks = items.iter().map(|it| screen.mark_of(context, it.as_ref()?));
                    Markable::new(marks.collect())
                });
                markable.offer(table.selected, context.marks, &mut detail.links);
            }
        }
        let is_unmatched = table.total == 0 && table.progress.is_none();
        screen.around(context, is_unmatched.then_some(ask.filter.trim()), detail);
        table.grid = detail.grid.take();

        screen.banner(context, banner);
        let unreadable = context.reader.problems_in(S::Item::STORES);
        if banner.lines.is_empty() {
            for problem in &unreadable {
                banner.marked(
                    (Tone::Bad, "! "),
                    (Tone::Bad, &format!("cannot read {problem}")),
                );
            }
        }
        if let (0, Some(problem)) = (table.unfiltered, unreadable.first()) {
            table.empty = (
                Tone::Bad,
                format!("Unknown, not empty: {} is unreadable.", problem.path),
            );
        }
        warn(&listing.arrangement.warnings, banner);
        table
    }

    fn work(&mut self, context: &Context<'_>, ask: &Ask) -> bool {
        let Self {
            screen,
            listing,
            markable,
        } = self;
        if listing.arrangement.progress().is_none() {
            return listing.read_ahead(&context.scene(), ask, &|item| row(screen, context, item));
        }
        *markable = None;
        listing.arrange(&context.scene(), ask);
        listing.arrangement.progress().is_some()
    }

    fn still_fits(&self, context: &Context<'_>) -> bool {
        self.screen.still_fits(context)
    }

    fn forget_rows(&mut self) {
        self.listing.forget_rows();
    }
}

/// Puts doubts about the filter above whatever else the banner has.
pub fn warn(warnings: &[String], banner: &mut Doc<'_>) {
    let rest = std::mem::take(&mut banner.lines);
    for warning in warnings {
        banner.one_line(Tone::Warn, &format!("! {warning}"));
    }
    banner.lines.extend(rest);
}
