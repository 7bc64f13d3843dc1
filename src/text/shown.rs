//! Text that has passed the redactor. Only this can be cut, wrapped, printed, copied or put on a page, so a secret
//! cannot be cut into a piece that the redactor no longer knows.

use std::borrow::Cow;
use std::ops::Range;
use textwrap::WordSeparator;
use textwrap::core::{Word, break_words};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Shown(Cow<'static, str>);

/// Text in Steward's own source holds no secret.
impl From<&'static str> for Shown {
    fn from(text: &'static str) -> Self {
        Self(text.into())
    }
}

impl std::ops::Deref for Shown {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Shown {
    fn as_ref(&self) -> &str {
        self
    }
}

impl std::fmt::Display for Shown {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl<T: Into<Shown>> std::ops::Add<T> for Shown {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self.0.to_mut().push_str(&more.into());
        self
    }
}

/// Characters that a terminal would obey or that reorder their neighbours.
pub fn is_control(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Terminal cells, counted a grapheme at a time as the screen buffer does.
pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.graphemes(true).map(UnicodeWidthStr::width).sum()
    }
}

impl Shown {
    /// For the redactor alone.
    pub(super) fn from_masked(text: String) -> Self {
        Self(text.into())
    }

    pub fn repeated(text: &'static str, times: usize) -> Self {
        Self(text.repeat(times).into())
    }

    pub fn spaces(count: usize) -> Self {
        Self::repeated(" ", count)
    }

    /// On one line, with control characters spelt out (`^[`) rather than obeyed.
    pub fn inert(self) -> Self {
        if !self.contains(is_control) {
            return self;
        }
        let mut text = String::with_capacity(self.len() + 8);
        for letter in self.chars() {
            match letter {
                '\n' | '\t' => text.push(' '),
                '\0'..='\x1f' | '\x7f' => text.extend(['^', char::from(letter as u8 ^ 0x40)]),
                _ if is_control(letter) => text.push_str(&format!("<U+{:04X}>", letter as u32)),
                _ => text.push(letter),
            }
        }
        Self(text.into())
    }

    /// Like [`Shown::inert`], but keeping line breaks and writing each tab as `tab`.
    pub fn inert_lines(&self, tab: &'static str) -> Self {
        let inert_line = |line: &str| {
            let cells = line.strip_suffix('\r').unwrap_or(line).split('\t');
            cells
                .map(|cell| Self(cell.to_owned().into()).inert().0)
                .collect::<Vec<_>>()
                .join(tab)
        };
        Self(
            self.split('\n')
                .map(inert_line)
                .collect::<Vec<_>>()
                .join("\n")
                .into(),
        )
    }

    /// JSON that is safe on a terminal: serde leaves DEL, C1 and bidirectional controls as they are.
    pub fn inert_json(self) -> Self {
        // Each of those is DEL or starts with one of two bytes.
        if memchr::memchr3(0x7f, 0xc2, 0xe2, self.as_bytes()).is_none() {
            return self;
        }
        let mut text = String::with_capacity(self.len());
        for letter in self.chars() {
            if is_control(letter) && letter != '\n' {
                text += &format!("\\u{:04x}", letter as u32);
            } else {
                text.push(letter);
            }
        }
        Self(text.into())
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        Self(self.get(range).unwrap_or_default().to_owned().into())
    }

    pub fn trimmed_end(&self) -> Self {
        self.part(0..self.trim_end().len())
    }

    /// The longest start that fits in `cells`.
    pub fn prefix(self, cells: usize) -> Self {
        let end = self.end_of_prefix(cells);
        if end == self.len() {
            self
        } else {
            self.part(0..end)
        }
    }

    fn end_of_prefix(&self, cells: usize) -> usize {
        if self.is_ascii() {
            return self.len().min(cells);
        }
        let mut used = 0;
        for (at, grapheme) in self.grapheme_indices(true) {
            used += grapheme.width();
            if used > cells {
                return at;
            }
        }
        self.len()
    }

    /// Cut to `cells`, ending in `…` where something is left out.
    pub fn truncated(self, cells: usize) -> Self {
        match cells {
            _ if self.end_of_prefix(cells) == self.len() => self,
            0 => Self::default(),
            _ => self.prefix(cells - 1) + "…",
        }
    }

    pub fn padded(self, cells: usize) -> Self {
        let missing = cells.saturating_sub(width(&self));
        self + Self::spaces(missing)
    }

    pub fn wrapped(&self, first_room: usize, room: usize) -> Vec<Range<usize>> {
        wrapped(self, first_room, room)
    }
}

/// The byte ranges of a text's lines when it is wrapped. The first line has room of its own.
pub fn wrapped(text: &str, first_room: usize, room: usize) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut start = 0;
    for paragraph in text.split('\n') {
        let opening_room = if lines.is_empty() { first_room } else { room };
        let mut words = break_words(WordSeparator::AsciiSpace.find_words(paragraph), room);
        // An empty word lets the first real one move to the next line when it does not fit.
        if opening_room < room {
            words.insert(0, Word::from(""));
        }
        let mut at = start;
        for line in
            textwrap::wrap_algorithms::wrap_first_fit(&words, &[opening_room as f64, room as f64])
        {
            let length: usize = line
                .iter()
                .map(|word| word.len() + word.whitespace.len())
                .sum();
            lines.push(at..at + length - line.last().map_or(0, |word| word.whitespace.len()));
            at += length;
        }
        start += paragraph.len() + 1;
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelt_out() {
        assert_eq!(
            &*Shown::from("a\x1b[2J\x07\u{9b}\u{202e}b").inert(),
            "a^[[2J^G<U+009B><U+202E>b"
        );
        assert_eq!(
            &*Shown::from("a\r\n\tb\rc").inert_lines("    "),
            "a\n    b^Mc"
        );
    }

    #[test]
    fn a_wide_character_is_never_cut_in_half() {
        assert_eq!(&*Shown::from("温室の記録").truncated(6), "温室…");
        assert_eq!(width(&Shown::from("温🌱").padded(7)), 7);
    }
}
