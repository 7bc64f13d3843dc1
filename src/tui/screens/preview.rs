//! On a big home, the first rows of a list, which are drawn while the whole of it is still being built.

use crate::home::io::change::Sign;
use crate::home::{EXECUTIONS, JOBS, Reader};
use crate::tui::page::{Ask, Table};
use crate::tui::place::Place;
use crate::tui::screens::context::Context;
use crate::tui::screens::{bindings, fires, jobs};
use std::sync::Arc;

/// Below this many bytes of jobs and fires, a whole list is ready about as soon.
const BIG: u64 = 8 << 20;

fn is_big(reader: &Reader) -> bool {
    let files = reader
        .in_scope_stores()
        .flat_map(|store| [JOBS, EXECUTIONS].map(|file| store.dir.path(file)));
    files
        .filter_map(|path| Sign::of(&path))
        .map(|sign| sign.length)
        .sum::<u64>()
        > BIG
}

pub fn table(context: &Context<'_>, ask: &Ask) -> Option<Table> {
    let first_rows = match ask.place {
        Place::Jobs => jobs::first_rows,
        Place::Fires(None) => fires::first_rows,
        Place::Bindings => bindings::first_rows,
        _ => return None,
    };
    let is_from_the_top = ask.key.is_none()
        && ask.index == 0
        && ask.filter.is_empty()
        && !ask.problems_only
        && ask.sort.is_none();
    if !is_from_the_top || !is_big(context.reader) {
        return None;
    }
    let (columns, rows) = first_rows(context, ask.height);
    let total = Some(rows.len()).filter(|total| *total > 0)?;
    Some(Table {
        columns,
        total,
        unfiltered: total,
        rows: rows.into_iter().map(Arc::new).collect(),
        progress: Some(0.0),
        ..Table::default()
    })
}
