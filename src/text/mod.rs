//! Stored text made safe and measurable for a terminal.

pub mod query;
pub mod secret;

use std::borrow::Cow;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Characters that a terminal would obey or that reorder their neighbours.
pub fn is_control(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text on one line, with control characters spelt out (`^[`) rather than obeyed.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for letter in text.chars() {
        match letter {
            '\n' | '\t' => shown.push(' '),
            '\0'..='\x1f' | '\x7f' => shown.extend(['^', char::from(letter as u8 ^ 0x40)]),
            _ if is_control(letter) => shown.push_str(&format!("<U+{:04X}>", letter as u32)),
            _ => shown.push(letter),
        }
    }
    shown.into()
}

/// Like [`visible`], but keeping line breaks and indentation.
pub fn visible_lines(text: &str) -> String {
    let lines = text
        .split('\n')
        .map(|line| visible(&line.strip_suffix('\r').unwrap_or(line).replace('\t', "    ")).into_owned());
    lines.collect::<Vec<_>>().join("\n")
}

/// Terminal cells, counted a grapheme at a time as the screen buffer does.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(UnicodeWidthStr::width).sum() }
}

/// The longest start of `text` that fits in `cells`.
pub fn prefix(text: &str, cells: usize) -> &str {
    if text.is_ascii() {
        return &text[..text.len().min(cells)];
    }
    let mut used = 0;
    let overflow = text.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme.width();
        used > cells
    });
    overflow.map_or(text, |(end, _)| &text[..end])
}

pub fn truncate(text: &str, cells: usize) -> Cow<'_, str> {
    match cells {
        _ if prefix(text, cells).len() == text.len() => text.into(),
        0 => "".into(),
        _ => format!("{}…", prefix(text, cells - 1)).into(),
    }
}

pub fn pad(text: &str, cells: usize) -> String {
    format!("{text}{}", " ".repeat(cells.saturating_sub(width(text))))
}

/// The words of a long text on one line, for a message or a table.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A word as it must be typed in a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/".contains(&byte));
    if plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")).into() }
}

pub fn plural(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e']))) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}s"),
    }
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{} KB", bytes / 1_000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

pub fn quantity(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        1_000..1_000_000 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// `; did you mean "x"?` when one of `known` is close to `typed`, else nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let lowered = typed.trim().to_lowercase();
    let distances = known.into_iter().map(|word| (strsim::osa_distance(&lowered, &word.to_lowercase()), word));
    match distances.min() {
        Some((distance, word)) if distance <= (word.len() / 3).max(1) => format!("; did you mean \"{word}\"?"),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelt_out() {
        assert_eq!(visible("a\x1b[2J\x07\u{9b}\u{202e}b"), "a^[[2J^G<U+009B><U+202E>b");
        assert_eq!(visible_lines("a\r\n\tb\rc"), "a\n    b^Mc");
    }

    #[test]
    fn a_wide_character_is_never_cut_in_half() {
        assert_eq!(truncate("温室の記録", 6), "温室…");
        assert_eq!(width(&pad("温🌱", 7)), 7);
    }
}
