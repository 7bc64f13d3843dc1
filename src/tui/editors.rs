//! Typing into text areas, for every editor and prompt.

use crossterm::event::{Event, KeyCode};
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

use super::keymap::is_control;
use crate::text::one_line;

pub fn area(text: &str) -> TextArea<'static> {
    let mut area = TextArea::new(text.split('\n').map(str::to_owned).collect());
    area.set_cursor_line_style(Style::new());
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.move_cursor(CursorMove::Bottom);
    area.move_cursor(CursorMove::End);
    area
}

pub fn text(area: &TextArea<'_>) -> String {
    area.lines().join("\n")
}

/// Applies a key or a paste to a text area. On a single line, a line break is not typed.
pub fn type_into(area: &mut TextArea<'_>, event: &Event, is_multi_line: bool) {
    match event {
        // Terminals paste a line break as a carriage return.
        Event::Paste(text) if is_multi_line => {
            area.insert_str(text.replace("\r\n", "\n").replace('\r', "\n"))
        }
        Event::Paste(text) => area.insert_str(one_line(text)),
        Event::Key(key) if is_control(*key, 'u') => area.delete_line_by_head(),
        Event::Key(key) if is_control(*key, 'z') => area.undo(),
        Event::Key(key)
            if !is_multi_line
                && (matches!(key.code, KeyCode::Enter | KeyCode::Tab)
                    || is_control(*key, 'm')
                    || is_control(*key, 'j')) =>
        {
            false
        }
        // A terminal without bracketed paste sends a line feed as ctrl-j, which would erase the line.
        Event::Key(key) if is_control(*key, 'j') => area.insert_str("\n"),
        Event::Key(key) => area.input(*key),
        _ => false,
    };
}

/// Types at the end of a one-line text, and says whether it changed.
pub fn type_at_end(line: &mut String, event: &Event) -> bool {
    let mut typing = area(line);
    type_into(&mut typing, event, false);
    std::mem::replace(line, text(&typing)) != *line
}
