//! The header.

use super::canvas::line_width;
use super::layout::Layout;
use super::notes::notes;
use super::*;
use crate::plan::Step;
use crate::text::width;
use crate::tui::KeyAction;

pub fn draw(canvas: &mut Canvas<'_>, model: &Model, layout: &Layout) {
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
    let open = open_screen(model);
    let pending = model.plan().map_or(0, |plan| {
        plan.rows
            .iter()
            .filter(|row| row.step != Step::Converged)
            .count()
    });
    let tab = |(index, (name, place)): (usize, &(&str, Place))| {
        let count = match &model.shared.plan {
            Some(Err(_)) if *place == Place::Plan => "(!)".into(),
            _ if *place == Place::Plan && pending > 0 => format!("({pending})"),
            _ => String::new(),
        };
        Tab {
            key: model.config.keymap.label(KeyAction::Tab(index)),
            name: (*name).into(),
            count,
            is_open: is_same_screen(place, open),
        }
    };
    let mut tabs: Vec<Tab> = Place::TABS.iter().enumerate().map(tab).collect();
    let line = |tabs: &[Tab]| -> Line { tabs.iter().flat_map(|tab| tab.pieces(model)).collect() };
    let fits = |tabs: &[Tab]| line_width(&line(tabs)) <= columns + 1;
    for (action, name, place) in [
        (KeyAction::Findings, "Findings", Place::Findings),
        (KeyAction::Costs, "Costs", Place::Costs(Default::default())),
    ] {
        let is_open = is_same_screen(&place, open);
        tabs.push(Tab {
            key: model.config.keymap.label(action),
            name: name.into(),
            count: String::new(),
            is_open,
        });
        if !is_open && !fits(&tabs) {
            tabs.pop();
        }
    }
    // The longest names give up letters, and the open screen's none.
    while !fits(&tabs)
        && let Some(longest) = tabs
            .iter_mut()
            .filter(|tab| !tab.is_open && width(&tab.name) > 2)
            .max_by_key(|tab| width(&tab.name))
    {
        let letters = longest.name.trim_end_matches('…').chars();
        longest.name = letters
            .take(width(&longest.name) - 2)
            .chain(['…'])
            .collect();
    }
    line(&tabs)
}

struct Tab {
    key: String,
    name: String,
    count: String,
    is_open: bool,
}

impl Tab {
    fn pieces(&self, model: &Model) -> Line {
        let Self {
            key,
            name,
            count,
            is_open,
        } = self;
        if *is_open {
            return vec![
                model.piece(Tone::Hit, format!("[{key} {name}{count}]")),
                piece(Tone::Plain, " "),
            ];
        }
        vec![
            model.piece(Tone::Accent, format!("{key} ")),
            model.piece(Tone::Plain, name),
            model.piece(Tone::Warn, count),
            piece(Tone::Plain, " "),
        ]
    }
}

fn is_same_screen(one: &Place, other: &Place) -> bool {
    std::mem::discriminant(one) == std::mem::discriminant(other)
}

/// The list that is open, or from which the open page was reached.
fn open_screen(model: &Model) -> &Place {
    let mut places = model
        .trail
        .iter()
        .chain([&model.view])
        .map(|view| &view.place);
    places
        .rfind(|place| Place::named().any(|(_, named)| is_same_screen(&named, place)))
        .unwrap_or(model.first_place())
}
