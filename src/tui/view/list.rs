//! The body of a screen: its banner, its table and its text.

use crate::tui::doc::Doc;
use crate::tui::doc::Tone;
use crate::tui::keymap::Action;
use crate::tui::model::Model;
use crate::tui::page::Column;
use crate::tui::page::Table;
use crate::tui::view::Canvas;
use crate::tui::view::layout::Layout;
use crate::tui::view::piece;
use ratatui::layout::Rect;

const GUTTER: usize = 2;
const GAP: usize = 2;

pub fn body(canvas: &mut Canvas<'_>, model: &Model, layout: &Layout) {
    let view = &model.view;
    let Some(page) = &view.page else {
        return canvas.line(
            if view.place.is_text() { layout.text } else { layout.list },
            0,
            &vec![piece(Tone::Dim, "  Loading…")],
        );
    };
    canvas.lines(layout.banner, &page.banner, 0);
    page.table.iter().for_each(|table| draw_table(canvas, model, table, layout.list));
    let divider = vec![piece(if view.on_detail { Tone::Accent } else { Tone::Dim }, "│")];
    (0..layout.divider.height.into()).for_each(|row| canvas.line(layout.divider, row, &divider));
    canvas.lines(layout.text, &page.text, view.scroll);
    // In a list the detail's first line is a rule, which has room for the count.
    match page.text.len().checked_sub(view.scroll + usize::from(layout.text.height)).filter(|more| *more > 0) {
        Some(more) if !view.place.is_text() && !view.on_detail => {
            canvas.right(
                layout.text,
                0,
                &vec![piece(Tone::Accent, format!(" {}: {more} more", model.config.keymap.label(Action::Pane)))],
            );
        }
        _ => canvas.more(layout.text, page.text.len(), view.scroll, ""),
    }
}

/// The width of each column; zero for one that there is no room for.
fn fit(columns: &[Column], contents: &[usize], room: usize) -> Vec<usize> {
    let wanted = |at: usize| contents.get(at).copied().unwrap_or(0).max(columns[at].title.len());
    let mut by_rank: Vec<_> =
        (0..columns.len()).filter(|at| contents.get(*at).is_some_and(|content| *content > 0)).collect();
    by_rank.sort_by_key(|at| columns[*at].rank);
    let (mut widths, mut left) = (vec![0; columns.len()], room + GAP);
    for at in &by_rank {
        let least = wanted(*at).min(columns[*at].narrowest.unwrap_or(usize::MAX));
        if least + GAP <= left || columns[*at].rank == 0 {
            widths[*at] = least.min(left.saturating_sub(GAP));
            left = left.saturating_sub(widths[*at] + GAP);
        }
    }
    // What is left is shared out a cell at a time, so that one long text does not starve another.
    while let Some(short) =
        Some(by_rank.iter().filter(|at| (1..wanted(**at)).contains(&widths[**at])).take(left).collect::<Vec<_>>())
            .filter(|short| !short.is_empty())
    {
        left -= short.len();
        short.into_iter().for_each(|at| widths[*at] += 1);
    }
    widths
}

fn draw_table(canvas: &mut Canvas<'_>, model: &Model, table: &Table, area: Rect) {
    let view = &model.view;
    if table.total == 0 {
        let mut doc = Doc::new(area.width.into(), &model.redactor);
        doc.blank();
        doc.hanging(&[(Tone::Plain, "  ")], &[(table.empty.0, &table.empty.1)]);
        return canvas.lines(area, &doc.lines, 0);
    }
    let widths = fit(table.columns, &view.widths, usize::from(area.width).saturating_sub(GUTTER));
    let mut x = usize::from(area.x) + GUTTER;
    let mut slot = |width: &usize| {
        let cell = Rect { x: x.min(u16::MAX.into()) as u16, width: *width as u16, ..area }.intersection(area);
        x += if *width > 0 { width + GAP } else { 0 };
        cell
    };
    let slots: Vec<_> = widths.iter().map(&mut slot).collect();
    table
        .columns
        .iter()
        .zip(&slots)
        .for_each(|(column, slot)| canvas.line(*slot, 0, &vec![piece(Tone::Dim, column.title)]));
    for (line, index) in (1..usize::from(area.height)).zip(view.top..table.total) {
        let row = table.row(index);
        let marked = row.and_then(|row| row.job.as_ref()).is_some_and(|(job, _)| model.marks.contains_key(job));
        canvas.line(
            area,
            line,
            &vec![
                piece(Tone::Accent, if index == view.selected { ">" } else { " " }),
                piece(Tone::Warn, if marked { "*" } else { " " }),
            ],
        );
        match row {
            Some(row) => row.cells.iter().zip(&slots).for_each(|(cell, slot)| canvas.line(*slot, line, cell)),
            None => canvas.line(
                Rect { x: area.x + GUTTER as u16, ..area }.intersection(area),
                line,
                &vec![piece(Tone::Dim, "…")],
            ),
        }
        if index == view.selected && !view.on_detail {
            canvas.select(area, line);
        }
    }
}
