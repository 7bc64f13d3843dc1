//! The body of a screen: its banner, its table and its text.

use super::layout::Layout;
use super::*;
use crate::tui::{KeyAction, Table};

const GUTTER: usize = 2;

pub fn body(canvas: &mut Canvas<'_>, model: &Model, layout: &Layout) {
    let view = &model.view;
    let Some(page) = &view.page else {
        let is_text = view.place.is_text();
        let area = if is_text { layout.text } else { layout.list };
        return canvas.label(area, piece(Tone::Dim, "  Loading…"));
    };
    canvas.lines(layout.banner, &page.banner, 0);
    if let Some(table) = &page.table {
        draw_table(canvas, model, table, layout.list);
    }
    text(canvas, model, &page.text, layout);
    // In a list the detail's first line is a rule, which has room for the count.
    match page
        .text
        .len()
        .checked_sub(view.scroll + layout.text_rows())
        .filter(|more| *more > 0)
    {
        Some(more) if !view.place.is_text() && !view.on_detail => {
            let key = model.config.keymap.label(KeyAction::Pane);
            let count = model.piece(Tone::Accent, format!(" {key}: {more} more"));
            canvas.right(layout.text, 0, &vec![count]);
        }
        _ if layout.more_text.is_empty() => {
            canvas.more(layout.text, page.text.len(), view.scroll, "")
        }
        _ => canvas.more(
            layout.more_text,
            page.text.len(),
            view.scroll + usize::from(layout.text.height),
            "",
        ),
    }
}

fn text(canvas: &mut Canvas<'_>, model: &Model, lines: &[Line], layout: &Layout) {
    let view = &model.view;
    let height = usize::from(layout.text.height);
    let split = column_break(lines, view.scroll, height, layout.more_text.height.into());
    canvas.lines(layout.text, &lines[..split.min(lines.len())], view.scroll);
    if lines.len() > height {
        let tone = if view.on_detail {
            Tone::Accent
        } else {
            Tone::Dim
        };
        let divider = vec![piece(tone, "│")];
        for row in 0..layout.divider.height.into() {
            canvas.line(layout.divider, row, &divider);
        }
        canvas.lines(layout.more_text, lines, split);
    }
}

/// The line that starts the second column. A sentence goes there whole, unless the end of the text would then be out of reach.
fn column_break(lines: &[Line], scroll: usize, height: usize, second_height: usize) -> usize {
    let full = scroll + height;
    let is_at_end = lines.len() <= full + second_height;
    let earliest = if is_at_end {
        lines.len().saturating_sub(second_height)
    } else {
        0
    }
    .max(scroll + height / 2);
    let starts_a_sentence = |at: &usize| {
        lines
            .get(*at)
            .is_none_or(|line| !crate::tui::doc::is_continued(line))
    };
    let is_heading = |line: &Line| matches!(line.first(), Some((Tone::Rule, _)));
    let follows_a_heading = |at: usize| lines.get(at.wrapping_sub(1)).is_some_and(is_heading);
    if second_height == 0 {
        full
    } else {
        (earliest..=full)
            .rfind(|at| starts_a_sentence(at) && !follows_a_heading(*at))
            .unwrap_or(full)
    }
}

fn draw_table(canvas: &mut Canvas<'_>, model: &Model, table: &Table, area: Rect) {
    let view = &model.view;
    if table.total == 0 {
        let mut doc = model.doc(area.width);
        doc.blank();
        doc.marked((Tone::Plain, "  "), (table.empty.0, &table.empty.1));
        return canvas.lines(area, &doc.lines, 0);
    }
    // The column that is sorted by is always shown, with room for its arrow.
    let mut columns = Vec::from_iter(table.columns.iter().map(|heading| heading.extent));
    let mut wanted = view.widths.clone();
    if let Some(sort) = view.sort
        && let (Some(column), Some(width)) =
            (columns.get_mut(sort.column), wanted.0.get_mut(sort.column))
    {
        column.rank = 0;
        *width = (*width).max(column.title.len() + 1);
    }
    let widths = wanted.fitted(&columns, usize::from(area.width).saturating_sub(GUTTER));
    let part = |start: usize, width: usize| {
        let x = (usize::from(area.x) + start).min(u16::MAX.into()) as u16;
        let width = width as u16;
        Rect { x, width, ..area }.intersection(area)
    };
    let slot = |column| part(GUTTER + widths.start_of(column), widths.0[column]);
    let slots: Vec<_> = (0..table.columns.len()).map(slot).collect();
    for (at, (column, slot)) in columns.iter().zip(&slots).enumerate() {
        let title = match view.sort {
            Some(sort) if sort.column == at => piece(
                Tone::Accent,
                Shown::from(column.title) + if table.is_descending { "▼" } else { "▲" },
            ),
            _ => piece(Tone::Dim, column.title),
        };
        canvas.label(*slot, title);
    }
    if let Some(grid) = &table.grid {
        canvas.line(slots[0], 0, &grid.heading);
    }
    for (line, index) in (1..usize::from(area.height)).zip(view.top..table.total) {
        let row = table.row(index);
        let marked = row
            .and_then(|row| row.mark.as_ref())
            .is_some_and(|mark| model.marks.contains(mark));
        let cursor = piece(Tone::Accent, if index == view.selected { ">" } else { " " });
        let mark = piece(Tone::Warn, if marked { "*" } else { " " });
        canvas.line(area, line, &vec![cursor, mark]);
        match row {
            Some(row) => {
                for (cell, slot) in row.cells.iter().zip(&slots) {
                    canvas.line(*slot, line, cell);
                }
            }
            None => canvas.line(
                part(GUTTER, area.width.into()),
                line,
                &vec![piece(Tone::Dim, "…")],
            ),
        }
        if index != view.selected || view.on_detail {
            continue;
        }
        let Some(grid) = &table.grid else {
            canvas.select(area, line);
            let cells = row.into_iter().flat_map(|row| row.cells.iter().zip(&slots));
            let mut tones = cells.filter_map(|(cell, slot)| Some((cell.first()?.0, slot)));
            if let Some((tone, slot)) =
                tones.find(|(tone, _)| matches!(tone, Tone::Alarm | Tone::Bad | Tone::Warn))
            {
                canvas.tint(*slot, line, tone);
            }
            continue;
        };
        canvas.select(part(0, GUTTER + grid.names - 1), line);
        if let Some(cursor) = grid.cursor {
            let column = part(GUTTER + cursor, 1);
            canvas.select(column, line);
            let top = canvas.buffer.cell(column.as_position());
            let is_in_a_label =
                top.is_some_and(|cell| cell.symbol().contains(char::is_alphanumeric));
            if !is_in_a_label {
                canvas.label(column, piece(Tone::Accent, "▼"));
            }
        }
    }
}
