//! Prints a table: whole in a pipe, and fitted to the width of a terminal.

use super::output::Out;
use crate::model::Result;
use crate::text::Shown;
use crate::text::table::{Extent, Widths};

/// A table's widths come from this many rows, so that a long one still streams.
const MEASURED_ROWS: usize = 500;
const WIDEST_COLUMN: usize = 48;
/// Commands take the start of an id for the whole.
pub const SHORT_ID: usize = 8;

#[derive(Clone, Default)]
pub struct TableCell {
    pub text: String,
    pub is_id: bool,
}

impl From<String> for TableCell {
    fn from(text: String) -> Self {
        Self { text, is_id: false }
    }
}

/// Prints rows under their titles, or `empty` when there are none.
pub fn print(
    out: &mut Out,
    columns: &[Extent],
    rows: impl IntoIterator<Item = Vec<TableCell>>,
    empty: &str,
) -> Result<()> {
    let redactor = out.redactor.clone();
    let room = out.width;
    let shown = |cell: TableCell| match redactor.show(cell.text).inert() {
        text if cell.is_id && room.is_some() => text.prefix(SHORT_ID),
        text => text,
    };
    let mut rows = rows
        .into_iter()
        .map(|row| row.into_iter().map(shown).collect::<Vec<_>>());
    let measured: Vec<Vec<Shown>> = rows.by_ref().take(MEASURED_ROWS).collect();
    if measured.is_empty() {
        return out.line(empty);
    }
    let titles: Vec<Shown> = columns.iter().map(|column| column.title.into()).collect();
    let mut widths = Widths::of_rows(&measured);
    let rows = measured.into_iter().chain(rows);
    if let Some(room) = room {
        let widths = widths.fitted(columns, room);
        for row in [titles].into_iter().chain(rows) {
            out.print(&fitted(row, columns, &widths))?;
        }
        return Ok(());
    }
    widths.grow(columns.iter().map(|column| column.title.len()));
    for width in &mut widths.0 {
        *width = WIDEST_COLUMN.min(*width);
    }
    // A dash holds the place of an empty cell, so that a row's words line up with the titles.
    let or_dash = |cell: Shown| if cell.is_empty() { "-".into() } else { cell };
    for row in [titles].into_iter().chain(rows) {
        out.print(&(widths.line(row.into_iter().map(or_dash)) + "\n"))?;
    }
    Ok(())
}

/// A row without the columns that have no room. A sentence in the last one is wrapped, and other texts are cut.
fn fitted(row: Vec<Shown>, columns: &[Extent], widths: &Widths) -> Shown {
    const MOST_LINES: usize = 4;
    let last = widths
        .0
        .iter()
        .rposition(|width| *width > 0)
        .unwrap_or_default();
    let mut lines = Shown::default();
    for (at, (cell, &width)) in row
        .into_iter()
        .zip(&widths.0)
        .enumerate()
        .filter(|(_, (_, width))| **width > 0)
    {
        if at < last {
            let cell = if columns[at].narrowest.is_some() {
                cell.truncated(width)
            } else {
                cell
            };
            lines = lines + cell.padded(width) + Shown::spaces(crate::text::table::GAP);
            continue;
        }
        let is_sentence = columns[at].narrowest.is_some() && cell.contains(' ');
        let mut parts = cell.wrapped(width, width);
        parts.truncate(if is_sentence { MOST_LINES } else { 1 });
        let last_start = parts.pop().map_or(0, |part| part.start);
        for part in parts {
            lines = lines + cell.part(part) + "\n" + Shown::spaces(widths.start_of(last));
        }
        lines = lines + cell.part(last_start..cell.len()).truncated(width);
    }
    lines.trimmed_end() + "\n"
}
