//! The help screen, from the key table.

use itertools::Itertools;

use super::canvas::line_width;
use super::*;
use crate::text::pad;
use crate::tui::keymap::GROUPS;

const COLUMN: usize = 40;
const LEGEND: [(Tone, &str, &str); 9] = [
    (Tone::Good, "●", "a run that finished"),
    (Tone::Warn, "◐", "finished, not delivered"),
    (Tone::Bad, "✗", "failed or abandoned"),
    (Tone::Accent, "▸", "running, or due"),
    (Tone::Warn, "◔", "ran late"),
    (Tone::Bad, "○", "missed"),
    (Tone::Dim, "=", "held on purpose"),
    (Tone::Dim, "?", "unknown"),
    (Tone::Plain, "~", "an estimate"),
];

pub fn lines(model: &Model) -> Vec<Line> {
    let entry = |tone, keys: &str, does: &str| {
        vec![
            model.piece(tone, pad(&format!(" {keys}"), 13)),
            model.piece(Tone::Plain, does),
        ]
    };
    let keys = GROUPS.iter().map(|(group, bindings)| {
        let keys = |action| model.config.keymap.spellings(action).join(" ");
        let rows = bindings
            .iter()
            .map(|(action, _, _, does)| entry(Tone::Accent, &keys(*action), does));
        (*group, rows.collect::<Vec<_>>())
    });
    let signs = LEGEND.map(|(tone, sign, means)| entry(tone, sign, means));
    let blocks: Vec<_> = keys.chain([("Signs", signs.into())]).collect();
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
    lines.pop();
    lines
}
