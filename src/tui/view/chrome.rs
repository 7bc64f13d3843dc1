//! The header and the footer.

use crate::plan::row::Step;
use crate::text::truncate;
use crate::text::visible;
use crate::text::width;
use crate::tui::doc::Doc;
use crate::tui::doc::Line;
use crate::tui::doc::Tone;
use crate::tui::keymap::Action;
use crate::tui::model::Mode;
use crate::tui::model::Model;
use crate::tui::model::Stage;
use crate::tui::page::Does;
use crate::tui::place::Place;
use crate::tui::view::Canvas;
use crate::tui::view::layout::Layout;
use crate::tui::view::line_width;
use crate::tui::view::piece;
use ratatui::layout::Rect;

fn has_crumbs(model: &Model) -> bool {
    !model.trail.is_empty() || !model.is_fleet() && Place::TABS.iter().all(|(_, tab)| *tab != model.view.place)
}

/// The lines under the tabs: why the home is read-only, and the way here.
fn notes(model: &Model) -> Vec<Line> {
    let mut doc = Doc::new(model.size.0.into(), &model.redactor);
    model
        .door
        .iter()
        .filter_map(|door| door.as_ref().err())
        .for_each(|why| doc.hanging(&[(Tone::Warn, "read-only: ")], &[(Tone::Dim, why)]));
    doc.lines.truncate(2);
    if has_crumbs(model) {
        let titles =
            model.trail.iter().chain([&model.view]).map(|view| view.page.as_ref().map_or("…", |page| &page.title));
        let mut crumbs: Line =
            titles.flat_map(|title| [piece(Tone::Dim, " › "), piece(Tone::Dim, title)]).skip(1).collect();
        crumbs.last_mut().into_iter().for_each(|last| last.0 = Tone::Accent);
        while crumbs.len() > 3 && line_width(&crumbs) > doc.width {
            crumbs.splice(..3, [piece(Tone::Dim, "…")]);
        }
        doc.lines.push(crumbs);
    }
    doc.lines
}

pub fn header_rows(model: &Model) -> usize {
    2 + notes(model).len()
}

pub fn header(canvas: &mut Canvas<'_>, model: &Model, layout: &Layout) {
    let columns = usize::from(model.size.0);
    let clock = vec![piece(Tone::Dim, model.clock.now.format(&model.clock.zone, " %H:%M %Z"))];
    let scope =
        model.shared.scope.as_ref().map_or("all profiles".into(), |profile| format!("profile {}", visible(profile)));
    let door = match &model.door {
        None => piece(Tone::Dim, ""),
        Some(Ok(name)) => piece(Tone::Dim, format!("  writes via {}", visible(name))),
        Some(Err(_)) => piece(Tone::Warn, "  read-only"),
    };
    let after = if model.is_fleet() { Vec::new() } else { vec![piece(Tone::Strong, format!("  {scope}")), door] };
    let room = columns.saturating_sub("steward  ".len() + line_width(&after) + line_width(&clock));
    let title = [piece(Tone::Accent, "steward  "), piece(Tone::Plain, shortened(&visible(&model.title), room))];
    canvas.line(layout.header, 0, &title.into_iter().chain(after).collect());
    canvas.right(layout.header, 0, &clock);
    canvas.line(layout.header, 1, &tabs(model, columns));
    if matches!(model.mode, Mode::Browse | Mode::Filter | Mode::Palette { .. } | Mode::CopyField { .. }) {
        notes(model).iter().enumerate().for_each(|(row, line)| canvas.line(layout.header, row + 2, line));
    }
}

/// `host:/a/long/path` loses its middle, because both ends tell homes apart.
fn shortened(place: &str, room: usize) -> String {
    let (host, path) = place.split_at(place.find(':').map_or(0, |colon| colon + 1));
    let tail = path.char_indices().map(|(at, _)| &path[at..]).find(|tail| width(host) + width(tail) < room);
    tail.filter(|_| width(place) > room)
        .map_or_else(|| truncate(place, room).into_owned(), |tail| format!("{host}…{tail}"))
}

fn tabs(model: &Model, columns: usize) -> Line {
    if model.is_fleet() {
        return vec![piece(Tone::Hit, "[Fleet]")];
    }
    let root = &model.trail.first().unwrap_or(&model.view).place;
    let pending = model.plan().map_or(0, |plan| plan.rows.iter().filter(|row| row.step != Step::Converged).count());
    let spelt = |gap: &str| -> Line {
        let tab = |(index, (name, place)): (usize, &(&str, Place))| {
            let count = match &model.shared.plan {
                Some(Err(_)) if *place == Place::Plan => "(!)".into(),
                _ if *place == Place::Plan && pending > 0 => format!("({pending})"),
                _ => String::new(),
            };
            let key = model.config.keymap.label(Action::Tab(index));
            match place == root {
                true => vec![piece(Tone::Hit, format!("[{key}{gap}{name}{count}]")), piece(Tone::Plain, " ")],
                false => vec![
                    piece(Tone::Accent, key + gap),
                    piece(Tone::Plain, *name),
                    piece(Tone::Warn, count),
                    piece(Tone::Plain, " "),
                ],
            }
        };
        Place::TABS.iter().enumerate().flat_map(tab).collect()
    };
    let mut line = spelt(" ");
    // At 80 columns the last tab gives up a few letters to the plan's count.
    if line_width(&line) > columns + 1 {
        line.iter_mut().for_each(|(_, text)| *text = text.replace("History", "Hist"));
    }
    if line_width(&line) > columns + 1 { spelt("") } else { line }
}

fn hints(pairs: impl IntoIterator<Item = (String, &'static str)>) -> Vec<Line> {
    pairs
        .into_iter()
        .map(|(key, hint)| vec![piece(Tone::Accent, key), piece(Tone::Plain, format!(" {hint}  "))])
        .collect()
}

fn browse_hints(model: &Model, room: usize) -> Line {
    let (view, label) =
        (&model.view, |(action, hint): (Action, &'static str)| (model.config.keymap.label(action), hint));
    let writable = !matches!(model.door, Some(Err(_)));
    let page = view.page.iter();
    let offered = page.clone().flat_map(|page| &page.links.offers).filter(|offer| {
        !offer.hint.is_empty() && (writable || !offer.does.writes()) && !matches!(offer.does, Does::Explain(_))
    });
    let pending =
        model.plan().is_some_and(|plan| plan.work().any(|row| row.change().is_some() || view.place == Place::Plan))
            && writable;
    let first = [
        (pending, Action::Apply, "apply"),
        (page.clone().any(|page| !page.hits.is_empty()), Action::NextHit, "next match"),
    ];
    let later = [
        (true, Action::Filter, if view.place.is_text() { "search" } else { "filter" }),
        (page.clone().any(|page| !page.links.copy.is_empty()), Action::Copy, "copy"),
        (!model.trail.is_empty(), Action::Back, "back"),
    ];
    let wanted = |(shown, action, hint): (bool, Action, &'static str)| shown.then_some((action, hint));
    let mut own =
        hints(first.into_iter().filter_map(wanted).chain(offered.map(|offer| (offer.action, offer.hint))).map(label));
    let always = hints(
        later
            .into_iter()
            .filter_map(wanted)
            .take(if room < 100 { 1 } else { 3 })
            .chain([(Action::Help, "help"), (Action::Quit, "quit")])
            .map(label),
    );
    while !own.is_empty() && own.iter().chain(&always).map(line_width).sum::<usize>() > room + 2 {
        own.pop();
    }
    let mut line: Line = own.into_iter().chain(always).flatten().collect();
    // The gap after the last hint was not counted, so it must not be drawn.
    line.last_mut().into_iter().for_each(|(_, text)| text.truncate(text.trim_end().len()));
    line
}

/// The filter, the marks and the place in the list.
fn status(model: &Model) -> Line {
    let (view, mut line) = (&model.view, Line::new());
    line.extend((!model.marks.is_empty()).then(|| piece(Tone::Warn, format!(" {} marked", model.marks.len()))));
    line.extend(view.problems_only.then(|| piece(Tone::Warn, " problems")));
    line.extend(
        (!view.filter.is_empty() && !matches!(model.mode, Mode::Filter))
            .then(|| piece(Tone::Warn, format!(" /{}", truncate(&visible(&view.filter), 16)))),
    );
    line.extend(view.following.then(|| piece(Tone::Good, " following")));
    line.extend(view.page.as_ref().and_then(|page| {
        match &page.table {
            Some(table) if table.total < table.unfiltered => {
                Some(piece(Tone::Dim, format!(" {} of {}", table.total, table.unfiltered)))
            }
            Some(table) => (table.total >= Layout::of(model).list.height.into())
                .then(|| piece(Tone::Dim, format!(" {}/{}", view.selected + 1, table.total))),
            None => (!view.filter.is_empty()).then(|| piece(Tone::Dim, format!(" {} found", page.hits.len()))),
        }
    }));
    line
}

pub fn footer(canvas: &mut Canvas<'_>, model: &Model, layout: &Layout) {
    let fixed =
        |pairs: &[(&str, &'static str)]| hints(pairs.iter().map(|(key, hint)| ((*key).to_owned(), *hint))).concat();
    let entry = |lead: &str, text: &str| {
        vec![piece(Tone::Accent, lead), piece(Tone::Plain, visible(text)), piece(Tone::Hit, " ")]
    };
    let status = if matches!(model.mode, Mode::Browse | Mode::Filter) { status(model) } else { Line::new() };
    let line = match &model.mode {
        Mode::Browse => browse_hints(model, usize::from(layout.footer.width).saturating_sub(line_width(&status))),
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
            (Stage::Asking, Some(_)) => {
                fixed(&[("enter", "apply, once typed"), ("up down", "scroll"), ("esc", "cancel")])
            }
            (Stage::Asking, None) => fixed(&[("y", "apply"), ("j k", "scroll"), ("esc", "not now")]),
            (Stage::Applying, _) => fixed(&[("esc", "stop after this row")]),
            (Stage::Done(_), _) => fixed(&[("enter", "close"), ("j k", "scroll")]),
        },
    };
    let Some(flash) = &model.flash else {
        canvas.line(layout.footer, 0, &line);
        return canvas.right(layout.footer, 0, &status);
    };
    let mut doc = Doc::new(layout.footer.width.into(), &model.redactor);
    flash.iter().for_each(|(tone, text)| doc.text(*tone, text));
    let height = doc.lines.len().min(4) as u16;
    let area = Rect { y: layout.footer.bottom().saturating_sub(height), height, ..layout.footer };
    canvas.clear(area);
    canvas.lines(area, &doc.lines, 0);
}
