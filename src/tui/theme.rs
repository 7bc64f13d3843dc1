//! Colours and glyphs. Only the terminal's own sixteen colours are used, on its own background,
//! so the interface suits light and dark themes alike.

use std::collections::HashMap;

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};

use crate::text::tone::Tone;
use crate::text::{is_control, width};

#[derive(Clone, Debug, Default)]
pub struct Theme {
    pub colours: HashMap<Tone, Color>,
    pub no_colour: bool,
    pub ascii: bool,
}

impl Theme {
    pub fn style(&self, tone: Tone) -> Style {
        let (colour, modifier) = match tone {
            Tone::Plain => (None, Modifier::empty()),
            Tone::Dim | Tone::Rule => (None, Modifier::DIM),
            Tone::Strong => (None, Modifier::BOLD),
            Tone::Accent => (Some(Color::Cyan), Modifier::BOLD),
            Tone::Good => (Some(Color::Green), Modifier::empty()),
            // Yellow is unreadable on most light themes.
            Tone::Warn => (Some(Color::Magenta), Modifier::empty()),
            Tone::Alarm => return self.style(Tone::Bad).add_modifier(Modifier::REVERSED),
            Tone::Bad => (Some(Color::Red), Modifier::BOLD),
            Tone::Added => (Some(Color::Green), Modifier::BOLD | Modifier::UNDERLINED),
            Tone::Removed => (Some(Color::Red), Modifier::BOLD | Modifier::UNDERLINED),
            Tone::Hit => (None, Modifier::REVERSED | Modifier::BOLD),
        };
        let colour = if self.no_colour {
            None
        } else {
            self.colours.get(&tone).copied().or(colour)
        };
        Style {
            fg: colour,
            ..Style::new().add_modifier(modifier)
        }
    }

    /// The last step of every frame: no control character leaves, nor any byte that the locale cannot show.
    pub fn finish(&self, buffer: &mut Buffer) {
        let mut covered = 0;
        for cell in &mut buffer.content {
            let symbol = cell.symbol();
            if covered > 0 {
                covered -= 1;
                cell.set_char('?');
            } else if symbol.contains(is_control) {
                cell.set_char('?');
            } else if self.ascii && !symbol.is_ascii() {
                covered = width(symbol).saturating_sub(1);
                cell.set_char(plain_glyph(symbol));
            }
        }
    }
}

fn plain_glyph(symbol: &str) -> char {
    const PLAIN: [(&str, char); 18] = [
        ("▲", '^'),
        ("─━╸╺", '-'),
        ("│┃", '|'),
        ("┌┐└┘▅", '+'),
        ("●", 'o'),
        ("◐", '!'),
        ("✗", 'x'),
        ("○", 'M'),
        ("◔", 'L'),
        ("…", '~'),
        ("·▂", '.'),
        ("◆█▇", '#'),
        ("▁", '_'),
        ("▃", ':'),
        ("▄", '='),
        ("▆", '*'),
        ("›▸", '>'),
        ("▼", 'v'),
    ];
    let found = PLAIN
        .iter()
        .find(|(fancy, _)| fancy.chars().any(|glyph| symbol.starts_with(glyph)));
    found.map_or('?', |(_, plain)| *plain)
}
