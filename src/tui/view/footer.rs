//! The footer: the keys that work here, or what is being typed.

use itertools::Itertools;

use super::canvas::line_width;
use super::layout::Layout;
use super::*;
use crate::tui::actions;
use crate::tui::{KeyAction, Stage, Table};

fn hints(model: &Model, pairs: impl IntoIterator<Item = (String, &'static str)>) -> Vec<Line> {
    let hint = |(key, hint)| {
        vec![
            model.piece(Tone::Accent, key),
            piece(Tone::Plain, Shown::from(" ") + hint + "  "),
        ]
    };
    pairs.into_iter().map(hint).collect()
}

/// As many of the keys as fit on the footer's lines, the last of which leaves `kept` cells for the status.
fn browse_hints(model: &Model, area: Rect, kept: usize) -> Vec<Line> {
    let view = &model.view;
    let page = model.view.page.iter();
    let label =
        |(action, hint): (KeyAction, &'static str)| (model.config.keymap.label(action), hint);
    let writable = !matches!(model.door, Some(Err(_)));
    let offered = actions::available(model)
        .into_iter()
        .filter(|offer| !offer.hint.is_empty());
    let pending = writable
        && model.plan().is_some_and(|plan| {
            plan.work()
                .any(|row| row.change().is_some() || view.place == Place::Plan)
        });
    let has_hits = page.clone().any(|page| !page.hits.is_empty());
    let first = [
        (pending, KeyAction::Apply, "apply"),
        (has_hits, KeyAction::NextHit, "next match"),
    ];
    let is_roomy = area.width >= 100;
    let is_text = view.place.is_text();
    let can_copy = page.clone().any(|page| !page.copy.is_empty());
    let last = [
        (is_roomy && !is_text, KeyAction::Sort, "sort"),
        (
            !is_text && !model.is_fleet() && view.place != Place::Findings,
            KeyAction::Findings,
            "findings",
        ),
        (is_text, KeyAction::Filter, "search"),
        (!is_text, KeyAction::Filter, "filter"),
        (is_roomy && can_copy, KeyAction::Copy, "copy"),
        (is_roomy && !model.trail.is_empty(), KeyAction::Back, "back"),
        (true, KeyAction::Help, "help"),
        (true, KeyAction::Quit, "quit"),
    ];
    let wanted =
        |(shown, action, hint): (bool, KeyAction, &'static str)| shown.then_some((action, hint));
    let offered = offered.map(|offer| (offer.action, offer.hint));
    let own = first.into_iter().filter_map(wanted).chain(offered);
    let own = hints(model, own.map(label));
    let always = hints(model, last.into_iter().filter_map(wanted).map(label)).concat();
    let mut own = own.into_iter().peekable();
    let mut lines = Vec::new();
    for row in 1..=area.height {
        let mut line = Line::new();
        let end = if row == area.height { &always[..] } else { &[] };
        // The gap after the last hint may run off the edge, so it is neither counted nor drawn.
        let room = (usize::from(area.width) + 2).saturating_sub(if end.is_empty() {
            0
        } else {
            kept + line_width(&always)
        });
        while let Some(hint) = own.next_if(|hint| line_width(&line) + line_width(hint) <= room) {
            line.extend(hint);
        }
        line.extend(end.iter().cloned());
        if let Some((_, text)) = line.last_mut() {
            *text = text.trimmed_end();
        }
        lines.push(line);
    }
    lines
}

/// The filter, the marks and the place in the list.
fn status(model: &Model) -> Line {
    let view = &model.view;
    let mut line = Line::new();
    let is_on_notes = matches!(model.view.place, Place::Notepad(_));
    let marked = model
        .marks
        .iter()
        .filter(|marked| marked.job().is_none() == is_on_notes)
        .count();
    if marked > 0 {
        line.push(model.piece(Tone::Warn, format!(" {marked} marked")));
    }
    if view.problems_only {
        line.push(piece(Tone::Warn, " problems"));
    }
    if !view.filter.is_empty() && !matches!(model.mode, Mode::Filter) {
        line.push(piece(
            Tone::Warn,
            Shown::from(" /") + model.redactor.show(&view.filter).inert().truncated(16),
        ));
    }
    if view.following {
        line.push(piece(Tone::Good, " following"));
    }
    let Some(page) = &view.page else { return line };
    let position = match &page.table {
        Some(Table {
            progress: Some(done),
            ..
        }) => format!(" working, {:.0}%", done * 100.0),
        Some(table) if table.total < table.unfiltered => {
            format!(" {} of {}", table.total, table.unfiltered)
        }
        Some(table) if table.total >= Layout::of(model).list.height.into() => {
            format!(" {}/{}", view.selected + 1, table.total)
        }
        None if !view.filter.is_empty() => format!(" {} found", page.hits.len()),
        _ => return line,
    };
    line.push(model.piece(Tone::Dim, position));
    line
}

pub fn draw(canvas: &mut Canvas<'_>, model: &Model, layout: &Layout) {
    let fixed = |pairs: &[(&str, &'static str)]| {
        hints(
            model,
            pairs.iter().map(|(key, hint)| ((*key).to_owned(), *hint)),
        )
        .concat()
    };
    let entry = |lead: &'static str, text: &str| {
        vec![
            piece(Tone::Accent, lead),
            model.piece(Tone::Plain, text),
            piece(Tone::Hit, " "),
        ]
    };
    let status = if matches!(model.mode, Mode::Browse | Mode::Filter) {
        status(model)
    } else {
        Line::new()
    };
    let last_row = Rect {
        y: layout.footer.bottom().saturating_sub(1),
        height: layout.footer.height.min(1),
        ..layout.footer
    };
    let line = match &model.mode {
        Mode::Browse => {
            let mut lines = browse_hints(model, layout.footer, line_width(&status));
            let last = lines.pop().unwrap_or_default();
            canvas.lines(layout.footer, &lines, 0);
            last
        }
        Mode::Filter => {
            let tables = model.view.table().into_iter();
            let fields: String = tables
                .flat_map(|table| &table.fields)
                .map(|name| format!(" {name}:"))
                .collect();
            let pages = model.view.page.iter();
            let providers = pages.flat_map(|page| &page.providers).join(", ");
            let last_word = model.view.filter.rsplit(' ').next();
            let is_on_provider = last_word.is_some_and(|word| word.starts_with("provider:"));
            let hint = if is_on_provider {
                format!("in use: {providers}")
            } else {
                format!("text, or{fields}")
            };
            if !fields.is_empty() && layout.footer.height > 1 {
                canvas.label(layout.footer, model.piece(Tone::Dim, hint));
            }
            entry("/", &model.view.filter)
        }
        Mode::Palette { typed, .. } => entry(":", typed),
        Mode::Help { .. } => fixed(&[
            ("enter", "do it"),
            ("j k", "move"),
            ("pgdn", "the other keys, signs and words"),
            ("esc", "close"),
        ]),
        Mode::CopyField { .. } => fixed(&[("enter", "copy"), ("esc", "cancel")]),
        Mode::Models(_) => fixed(&[
            ("ctrl-s", "save"),
            ("tab", "next field"),
            ("ctrl-u", "clear line"),
            ("esc", "cancel"),
        ]),
        Mode::Note(_) => fixed(&[
            ("ctrl-s", "save"),
            ("ctrl-e", "$EDITOR"),
            ("ctrl-u", "clear line"),
            ("ctrl-z", "undo"),
            ("esc", "cancel"),
        ]),
        Mode::Form(_) => fixed(&[
            ("ctrl-s", "save"),
            ("ctrl-t", "try"),
            ("tab", "next"),
            ("ctrl-e", "$EDITOR"),
            ("ctrl-u", "clear"),
            ("esc", "cancel"),
        ]),
        Mode::Trial(screen) => fixed(super::trial::keys(screen)),
        Mode::Review(review) => match (&review.stage, review.plan.consent_phrase()) {
            (Stage::Asking, _) if review.plan.work().next().is_none() => fixed(&[("esc", "close")]),
            (Stage::Asking, Some(_)) => fixed(&[
                ("enter", "apply, once typed"),
                ("up down", "scroll"),
                ("esc", "cancel"),
            ]),
            (Stage::Asking, None)
                if review
                    .plan
                    .rows
                    .iter()
                    .any(|row| !row.hidden_changes(&model.redactor).is_empty()) =>
            {
                let reveal = model.config.keymap.label(KeyAction::Reveal);
                fixed(&[
                    ("y", "apply"),
                    (&reveal, if review.revealed { "mask" } else { "reveal" }),
                    ("j k", "scroll"),
                    ("esc", "not now"),
                ])
            }
            (Stage::Asking, None) => {
                fixed(&[("y", "apply"), ("j k", "scroll"), ("esc", "not now")])
            }
            (Stage::Applying, _) => fixed(&[("esc", "stop after this row")]),
            (Stage::Done(_), _) => fixed(&[("enter", "close"), ("j k", "scroll")]),
        },
    };
    let Some(flash) = &model.flash else {
        canvas.line(last_row, 0, &line);
        return canvas.right(last_row, 0, &status);
    };
    let mut doc = model.doc(layout.footer.width);
    for (tone, text) in flash {
        doc.text(*tone, text);
    }
    let height = doc.lines.len().min(4) as u16;
    let area = Rect {
        y: layout.footer.bottom().saturating_sub(height),
        height,
        ..layout.footer
    };
    canvas.clear(area);
    canvas.lines(area, &doc.lines, 0);
}
