//! The help screen: what can be done with the selected row, the keys that work everywhere, and the signs and words.

use itertools::Itertools;

use super::canvas::line_width;
use super::*;
use crate::text::pad;
use crate::tui::keymap::GROUPS;
use crate::tui::{KeyAction, actions};

const COLUMN: usize = 40;
const LEGEND: [(Tone, &str, &str); 9] = [
    (Tone::Good, "●", "a run that finished"),
    (Tone::Warn, "◐", "finished, but undelivered"),
    (Tone::Bad, "✗", "failed or abandoned"),
    (Tone::Accent, "▸", "running, or due"),
    (Tone::Warn, "◔", "ran late"),
    (Tone::Bad, "○", "missed"),
    (Tone::Dim, "=", "held on purpose"),
    (Tone::Dim, "?", "unknown"),
    (Tone::Plain, "~", "an estimate"),
];

/// The groups of keys that work on every screen. The others' keys are listed where they work.
const EVERYWHERE: [&str; 3] = ["Move", "Find", "Screens"];
const WORDS: &str = include_str!("../../../assets/help/words.txt");

/// `at` counts the actions first, and then the lines that are scrolled past.
pub fn draw(canvas: &mut Canvas<'_>, model: &Model, at: usize, area: Rect) {
    let lines = lines(model);
    let actions = actions::available(model).len();
    let scroll = scroll_at(at, actions, area.height.into());
    canvas.lines(area, &lines, scroll);
    if at < actions {
        let row = (at + 1).saturating_sub(scroll);
        canvas.line(area, row, &vec![piece(Tone::Plain, ">")]);
        canvas.select(area, row);
    }
    canvas.more(area, lines.len(), scroll, "");
}

fn scroll_at(at: usize, actions: usize, height: usize) -> usize {
    let to_keep_in_view = |action: usize| (action + 3).saturating_sub(height);
    match at.checked_sub(actions) {
        None => to_keep_in_view(at),
        Some(beyond) => {
            to_keep_in_view(actions.saturating_sub(1)) + beyond + usize::from(actions > 0)
        }
    }
}

/// The position at which the last line is in view.
pub fn last_position(model: &Model, height: usize) -> usize {
    let actions = actions::available(model).len();
    let end = lines(model).len().saturating_sub(height);
    (0..)
        .find(|at| at + 1 >= actions && scroll_at(*at, actions, height) >= end)
        .unwrap_or_default()
}

fn lines(model: &Model) -> Vec<Line> {
    let about = model.view.place.about();
    let title = if about.is_empty() {
        "Here".into()
    } else {
        format!("Here: {about}")
    };
    let mut lines = vec![vec![model.piece(Tone::Strong, title)]];
    for offer in actions::available(model) {
        let name = actions::name_of(offer);
        let does = offer.action.does();
        lines.push(vec![
            model.piece(
                Tone::Accent,
                pad(
                    &format!("  {}", model.config.keymap.label(offer.action)),
                    13,
                ),
            ),
            model.piece(Tone::Plain, pad(&format!("{name} "), 20)),
            model.piece(Tone::Dim, if does == name { "" } else { does }),
        ]);
    }
    lines.push(Line::new());
    lines.extend(keys_and_signs(model));
    lines.push(vec![piece(Tone::Strong, "Words")]);
    lines.extend(
        WORDS
            .lines()
            .skip(2)
            .map(|line| vec![model.piece(Tone::Plain, format!(" {line}"))]),
    );
    lines
}

fn keys_and_signs(model: &Model) -> Vec<Line> {
    let entry = |tone, keys: &str, does: &str| {
        vec![
            model.piece(tone, pad(&format!(" {keys}"), 13)),
            model.piece(Tone::Plain, does),
        ]
    };
    let everywhere = GROUPS
        .iter()
        .filter(|(group, _)| EVERYWHERE.contains(group));
    let keys = everywhere.map(|(group, bindings)| {
        let keys = |action| model.config.keymap.spellings(action).join(" ");
        let rows = bindings
            .iter()
            .map(|(action, _, _, does)| entry(Tone::Accent, &keys(*action), does));
        (*group, rows.collect::<Vec<_>>())
    });
    let signs = LEGEND.map(|(tone, sign, means)| entry(tone, sign, means));
    let applying = [KeyAction::Apply, KeyAction::Copy, KeyAction::CopyField].map(|action| {
        entry(
            Tone::Accent,
            &model.config.keymap.label(action),
            action.does(),
        )
    });
    let blocks: Vec<_> = keys
        .chain([("Signs", signs.into()), ("Apply and copy", applying.into())])
        .collect();
    let mut lines = Vec::new();
    for side_by_side in blocks.chunks((usize::from(model.size.0) / COLUMN).clamp(1, 3)) {
        let tallest = side_by_side.iter().map(|(_, rows)| rows.len() + 2).max();
        for row in 0..tallest.unwrap_or(0) {
            let mut line = Line::new();
            for (column, (title, rows)) in side_by_side.iter().enumerate() {
                line.push(piece(
                    Tone::Plain,
                    Shown::spaces((column * COLUMN).saturating_sub(line_width(&line))),
                ));
                line.extend(if row == 0 {
                    vec![piece(Tone::Strong, *title)]
                } else {
                    rows.get(row - 1).cloned().unwrap_or_default()
                });
            }
            lines.push(line);
        }
    }
    lines
}
