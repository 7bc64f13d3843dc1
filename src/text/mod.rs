//! Stored text made fit to show: masked, inert on a terminal, measured and put into words.

pub mod advice;
pub mod credentials;
pub mod diff;
pub mod inline;
mod known;
pub mod query;
mod redactor;
pub mod secret;
mod shown;
pub mod table;
#[cfg(test)]
mod tests;
pub mod tone;

pub use redactor::{Editable, Redactor};
pub use shown::{Shown, is_control, width, wrapped};
use std::borrow::Cow;

/// Our own words, with spaces after them to fill `cells`.
pub fn pad(text: &str, cells: usize) -> String {
    format!("{text}{}", " ".repeat(cells.saturating_sub(width(text))))
}

/// The words of a long text on one line, for a message or a table.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A word as it must be typed in a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = !word.is_empty()
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-/".contains(&byte));
    if plain {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    match (
        count,
        noun.strip_suffix('y')
            .filter(|stem| !stem.ends_with(['a', 'e'])),
    ) {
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
    let distances = known
        .into_iter()
        .map(|word| (strsim::osa_distance(&lowered, &word.to_lowercase()), word));
    match distances.min() {
        Some((distance, word)) if distance <= (word.len() / 3).max(1) => {
            format!("; did you mean \"{word}\"?")
        }
        _ => String::new(),
    }
}
