//! Draws lines into the screen buffer, never outside it.

use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::widgets::{Clear, Widget};

use crate::text::tone::Tone;
use crate::text::{Redactor, Shown, width};
use crate::tui::Line;
use crate::tui::doc::Piece;
use crate::tui::theme::Theme;
use ratatui::layout::Rect;

/// A buffer and the theme to paint it in. Nothing is ever drawn outside the buffer.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
}

pub fn piece(tone: Tone, text: impl Into<Shown>) -> Piece {
    (tone, text.into())
}

pub fn line_width(line: &Line) -> usize {
    line.iter().map(|(_, text)| width(text)).sum()
}

impl Canvas<'_> {
    /// Draws a line on the area's `row`, ending it with `…` if it is too long.
    pub fn line(&mut self, area: Rect, row: usize, line: &Line) {
        let area = area.intersection(self.buffer.area);
        let Some(y) = u16::try_from(row)
            .ok()
            .filter(|row| *row < area.height)
            .map(|row| area.y + row)
        else {
            return;
        };
        let mut x = area.x;
        for (tone, text) in line {
            let room = usize::from(area.right() - x);
            if room == 0 {
                return;
            }
            let text = text.clone().truncated(room);
            let style = self.theme.style(*tone);
            (x, _) = self.buffer.set_stringn(x, y, text, room, style);
        }
    }

    /// Draws one piece on the area's first row.
    pub fn label(&mut self, area: Rect, piece: Piece) {
        self.line(area, 0, &vec![piece]);
    }

    pub fn lines(&mut self, area: Rect, lines: &[Line], scroll: usize) {
        for (line, row) in lines.iter().skip(scroll).zip(0..area.height.into()) {
            self.line(area, row, line);
        }
    }

    /// Draws a line against the area's right edge.
    pub fn right(&mut self, area: Rect, row: usize, line: &Line) {
        let cells = u16::try_from(line_width(line))
            .unwrap_or(u16::MAX)
            .min(area.width);
        let x = area.right() - cells;
        self.line(Rect { x, ..area }.intersection(area), row, line);
    }

    /// Says, on the area's last row, that its text goes on.
    pub fn more(&mut self, area: Rect, lines: usize, scroll: usize, how: &str) {
        let height = usize::from(area.height);
        let more = lines.saturating_sub(scroll + height);
        if more > 0 {
            let text = Redactor::default().show(format!("  {more} more{how}"));
            self.right(area, height.saturating_sub(1), &vec![(Tone::Accent, text)]);
        }
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area.intersection(self.buffer.area), self.buffer);
    }

    pub fn select(&mut self, area: Rect, row: usize) {
        let row = Rect {
            y: area.y.saturating_add(row as u16),
            height: 1,
            ..area
        }
        .intersection(area);
        // One plain bar, because reversed colours are garish.
        self.buffer.set_style(row, Style::reset().reversed());
    }

    /// Gives a part of the selected row its colour back.
    pub fn tint(&mut self, area: Rect, row: usize, tone: Tone) {
        let row = Rect {
            y: area.y.saturating_add(row as u16),
            height: 1,
            ..area
        }
        .intersection(area);
        self.buffer
            .set_style(row, self.theme.style(tone).reversed());
    }
}
