//! The palette's and the copy menu's choices, above the footer.

use super::layout::{Layout, take_bottom, take_top};
use super::*;
use crate::text::pad;
use crate::tui::palette::palette_choices;

pub fn draw(canvas: &mut Canvas<'_>, model: &Model, layout: &Layout) {
    let (title, choices, chosen): (_, Vec<Line>, _) = match &model.mode {
        Mode::Palette { typed, choice } => {
            let title = match model.moving[..] {
                [] => "Go to a screen, or do something",
                _ => "Move to which profile?",
            };
            let line = |command| vec![model.piece(Tone::Plain, format!("  {command}"))];
            let commands = palette_choices(model, typed);
            (title, commands.iter().map(line).collect(), *choice)
        }
        Mode::CopyField { choice } => {
            let fields = model.view.page.iter().flat_map(|page| &page.copy).zip(1..);
            let line = |((label, value), number): (&(&str, Shown), u8)| {
                vec![
                    model.piece(Tone::Accent, format!("  {number} ")),
                    model.piece(Tone::Dim, pad(label, 13)),
                    piece(Tone::Plain, value.clone().inert()),
                ]
            };
            ("Copy", fields.map(line).collect(), *choice)
        }
        _ => return,
    };
    let mut area = take_bottom(&mut layout.dialog.clone(), choices.len().clamp(1, 16) + 1);
    canvas.clear(area);
    let mut rule = model.doc(area.width);
    rule.rule(title);
    canvas.lines(take_top(&mut area, 1), &rule.lines, 0);
    let scroll = (chosen + 1).saturating_sub(area.height.into());
    canvas.lines(area, &choices, scroll);
    if !choices.is_empty() {
        canvas.line(
            area,
            chosen - scroll.min(chosen),
            &vec![piece(Tone::Plain, ">")],
        );
        canvas.select(area, chosen - scroll.min(chosen));
    }
}
