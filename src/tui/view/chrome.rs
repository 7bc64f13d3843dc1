//! The header and the footer.

use crate::plan::row::Step;
use crate::text::{Shown, width};
use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::model::{Mode, Model, Stage};
use crate::tui::page::Does;
use crate::tui::place::Place;
use crate::tui::view::canvas::{Canvas, line_width, piece};
use crate::tui::view::layout::Layout;
use crate::tui::view::notes::notes;
use ratatui::layout::Rect;

pub fn header(canvas: &mut Canvas<'_>, model: &Model, layout: &Layout) {
    let columns = usize::from(model.size.0);
    let clock = vec![model.piece(
        Tone::Dim,
        model.clock.now.format(&model.clock.zone, " %H:%M %Z"),
    )];
    let scope = model
        .shared
        .scope
        .as_ref()
        .map_or("all profiles".into(), |profile| {
            format!("profile {profile}")
        });
    let door = match &model.door {
        None => piece(Tone::Dim, ""),
        Some(Ok(name)) => model.piece(Tone::Dim, format!("  writes via {name}")),
        Some(Err(_)) => piece(Tone::Warn, "  read-only"),
    };
    let after = if model.is_fleet() {
        Vec::new()
    } else {
        vec![model.piece(Tone::Strong, format!("  {scope}")), door]
    };
    let room = columns.saturating_sub("steward  ".len() + line_width(&after) + line_width(&clock));
    let title = [
        piece(Tone::Accent, "steward  "),
        piece(
            Tone::Plain,
            shortened(model.redactor.show(&model.title).inert(), room),
        ),
    ];
    canvas.line(layout.header, 0, &title.into_iter().chain(after).collect());
    canvas.right(layout.header, 0, &clock);
    canvas.line(layout.header, 1, &tabs(model, columns));
    if matches!(
        model.mode,
        Mode::Browse | Mode::Filter | Mode::Palette { .. } | Mode::CopyField { .. }
    ) {
        for (row, line) in notes(model).iter().enumerate() {
            canvas.line(layout.header, row + 2, line);
        }
    }
}

/// `host:/a/long/path` loses its middle, because both ends tell homes apart.
fn shortened(place: Shown, room: usize) -> Shown {
    if width(&place) <= room {
        return place;
    }
    let path = place.find(':').map_or(0, |colon| colon + 1);
    let mut tails = place
        .char_indices()
        .map(|(at, _)| at)
        .filter(|at| *at >= path);
    match tails.find(|tail| width(&place[..path]) + width(&place[*tail..]) < room) {
        Some(tail) => place.part(0..path) + "…" + place.part(tail..place.len()),
        None => place.truncated(room),
    }
}

fn tabs(model: &Model, columns: usize) -> Line {
    if model.is_fleet() {
        return vec![piece(Tone::Hit, "[Fleet]")];
    }
    let root = &model.trail.first().unwrap_or(&model.view).place;
    let pending = model.plan().map_or(0, |plan| {
        plan.rows
            .iter()
            .filter(|row| row.step != Step::Converged)
            .count()
    });
    let spelt = |gap: &str, history: &str| -> Line {
        let tab = |(index, (name, place)): (usize, &(&str, Place))| {
            let name = if *place == Place::History(None) {
                history
            } else {
                name
            };
            let count = match &model.shared.plan {
                Some(Err(_)) if *place == Place::Plan => "(!)".into(),
                _ if *place == Place::Plan && pending > 0 => format!("({pending})"),
                _ => String::new(),
            };
            let key = model.config.keymap.label(KeyAction::Tab(index));
            if place == root {
                vec![
                    model.piece(Tone::Hit, format!("[{key}{gap}{name}{count}]")),
                    piece(Tone::Plain, " "),
                ]
            } else {
                vec![
                    model.piece(Tone::Accent, key + gap),
                    model.piece(Tone::Plain, name),
                    model.piece(Tone::Warn, count),
                    piece(Tone::Plain, " "),
                ]
            }
        };
        Place::TABS.iter().enumerate().flat_map(tab).collect()
    };
    // At 80 columns the last tab gives up a few letters to the plan's count.
    let mut roomy = ["History", "Hist"]
        .into_iter()
        .map(|history| spelt(" ", history));
    roomy
        .find(|line| line_width(line) <= columns + 1)
        .unwrap_or_else(|| spelt("", "History"))
}

fn hints(model: &Model, pairs: impl IntoIterator<Item = (String, &'static str)>) -> Vec<Line> {
    let hint = |(key, hint)| {
        vec![
            model.piece(Tone::Accent, key),
            piece(Tone::Plain, Shown::from(" ") + hint + "  "),
        ]
    };
    pairs.into_iter().map(hint).collect()
}

fn browse_hints(model: &Model, room: usize) -> Line {
    let (view, label) = (&model.view, |(action, hint): (KeyAction, &'static str)| {
        (model.config.keymap.label(action), hint)
    });
    let writable = !matches!(model.door, Some(Err(_)));
    let page = view.page.iter();
    let offered = page.clone().flat_map(|page| &page.offers).filter(|offer| {
        !offer.hint.is_empty()
            && (writable || !offer.does.writes())
            && !matches!(offer.does, Does::Explain(_))
    });
    let pending = model.plan().is_some_and(|plan| {
        plan.work()
            .any(|row| row.change().is_some() || view.place == Place::Plan)
    }) && writable;
    let first = [
        (pending, KeyAction::Apply, "apply"),
        (
            page.clone().any(|page| !page.hits.is_empty()),
            KeyAction::NextHit,
            "next match",
        ),
    ];
    let later = [
        (
            true,
            KeyAction::Filter,
            if view.place.is_text() {
                "search"
            } else {
                "filter"
            },
        ),
        (
            page.clone().any(|page| !page.copy.is_empty()),
            KeyAction::Copy,
            "copy",
        ),
        (!model.trail.is_empty(), KeyAction::Back, "back"),
    ];
    let wanted =
        |(shown, action, hint): (bool, KeyAction, &'static str)| shown.then_some((action, hint));
    let mut own = hints(
        model,
        first
            .into_iter()
            .filter_map(wanted)
            .chain(offered.map(|offer| (offer.action, offer.hint)))
            .map(label),
    );
    let always = hints(
        model,
        later
            .into_iter()
            .filter_map(wanted)
            .take(if room < 100 { 1 } else { 3 })
            .chain([(KeyAction::Help, "help"), (KeyAction::Quit, "quit")])
            .map(label),
    );
    while !own.is_empty() && own.iter().chain(&always).map(line_width).sum::<usize>() > room + 2 {
        own.pop();
    }
    let mut line: Line = own.into_iter().chain(always).flatten().collect();
    // The gap after the last hint was not counted, so it must not be drawn.
    if let Some((_, text)) = line.last_mut() {
        *text = text.trimmed_end();
    }
    line
}

/// The filter, the marks and the place in the list.
fn status(model: &Model) -> Line {
    let view = &model.view;
    let mut line = Line::new();
    if !model.marks.is_empty() {
        line.push(model.piece(Tone::Warn, format!(" {} marked", model.marks.len())));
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

pub fn footer(canvas: &mut Canvas<'_>, model: &Model, layout: &Layout) {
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
    let line = match &model.mode {
        Mode::Browse => browse_hints(
            model,
            usize::from(layout.footer.width).saturating_sub(line_width(&status)),
        ),
        Mode::Filter => entry("/", &model.view.filter),
        Mode::Palette { typed, .. } => entry(":", typed),
        Mode::Help { .. } => fixed(&[("j k", "scroll"), ("esc", "close")]),
        Mode::CopyField { .. } => fixed(&[("enter", "copy"), ("esc", "cancel")]),
        Mode::Note(_) => fixed(&[
            ("ctrl-s", "save"),
            ("ctrl-e", "$EDITOR"),
            ("ctrl-u", "clear line"),
            ("ctrl-z", "undo"),
            ("esc", "cancel"),
        ]),
        Mode::Form(_) => fixed(&[
            ("ctrl-s", "save"),
            ("tab", "next field"),
            ("ctrl-e", "$EDITOR"),
            ("ctrl-u", "clear line"),
            ("esc", "cancel"),
        ]),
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
        canvas.line(layout.footer, 0, &line);
        return canvas.right(layout.footer, 0, &status);
    };
    let mut doc = Doc::new(layout.footer.width.into(), &model.redactor);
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
