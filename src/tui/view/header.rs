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
    let root = model.first_place();
    let pending = model.plan().map_or(0, |plan| {
        plan.rows
            .iter()
            .filter(|row| row.step != Step::Converged)
            .count()
    });
    let spelt = |is_tight: bool| -> Line {
        let tab = |(index, (name, place)): (usize, &(&str, Place))| {
            let gap = if is_tight && place != root && *place != Place::Plan {
                ""
            } else {
                " "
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
    let roomy = spelt(false);
    if line_width(&roomy) <= columns + 1 {
        roomy
    } else {
        spelt(true)
    }
}
