//! Text laid out for a pane. All stored text enters the screen through here or through a table cell,
//! and is masked and made inert on the way.

use crate::health::facts::Facts;
use crate::plan::row::Diff;
use crate::text::pad;
use crate::text::prefix;
use crate::text::secret::Redactor;
use crate::text::truncate;
use crate::text::visible;
use crate::text::visible_lines;
use crate::text::width;
use similar::{ChangeTag, TextDiff};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    Strong,
    Accent,
    Good,
    Warn,
    Bad,
    Added,
    Removed,
    /// A search hit.
    Hit,
}

pub type Piece = (Tone, String);
pub type Line = Vec<Piece>;

pub struct Doc<'a> {
    pub lines: Vec<Line>,
    pub width: usize,
    redactor: &'a Redactor,
}

impl<'a> Doc<'a> {
    pub fn new(width: usize, redactor: &'a Redactor) -> Self {
        Self { lines: Vec::new(), width: width.max(8), redactor }
    }

    /// Adds a text on one line, cut to leave room for `after`.
    pub fn clipped(&mut self, tone: Tone, text: &str, after: Piece) {
        let text =
            truncate(&visible(&self.redactor.mask(text)), self.width.saturating_sub(width(&after.1))).into_owned();
        self.lines.push(vec![(tone, text), after]);
    }

    pub fn blank(&mut self) {
        self.lines.push(Line::new());
    }

    pub fn rule(&mut self, title: &str) {
        let title = truncate(&visible(&self.redactor.mask(title)), self.width - 5).into_owned();
        let rest = "─".repeat(self.width - width(&title) - 4);
        self.lines.push(vec![(Tone::Dim, "── ".into()), (Tone::Strong, title), (Tone::Dim, format!(" {rest}"))]);
    }

    pub fn text(&mut self, tone: Tone, text: &str) {
        self.hanging(&[], &[(tone, text)]);
    }

    /// One text after a lead.
    pub fn prose(&mut self, lead: &[(Tone, &str)], tone: Tone, text: &str) {
        self.hanging(lead, &[(tone, text)]);
    }

    /// `lead`, then `body` wrapped so that its later lines stay clear of the lead.
    pub fn hanging(&mut self, lead: &[(Tone, &str)], body: &[(Tone, &str)]) {
        let mut line: Line =
            lead.iter().map(|(tone, text)| (*tone, visible(&self.redactor.mask(text)).into_owned())).collect();
        let mut used: usize = line.iter().map(|(_, text)| width(text)).sum();
        let indent = used.min(self.width / 2);
        for (tone, text) in body {
            for (index, mut rest) in visible_lines(&self.redactor.mask(text)).split('\n').enumerate() {
                let mut must_break = index > 0;
                while must_break || !rest.is_empty() {
                    if must_break {
                        self.lines.push(std::mem::replace(&mut line, vec![(Tone::Plain, " ".repeat(indent))]));
                        used = indent;
                    }
                    let part = fitting(rest, self.width.saturating_sub(used), used <= indent);
                    line.push((*tone, part.into()));
                    used += width(part);
                    rest = &rest[part.len()..];
                    must_break = !rest.is_empty();
                    rest = rest.strip_prefix(' ').unwrap_or(rest);
                }
            }
        }
        self.lines.push(line);
    }

    pub fn facts(&mut self, facts: &Facts) {
        const LABELS: usize = 13;
        for (label, value) in facts {
            self.hanging(&[(Tone::Dim, &pad(&format!("{label} "), LABELS))], &[(Tone::Plain, value)]);
        }
    }

    /// A change with its words marked; a conflict as its three values.
    pub fn diff(&mut self, diff: &Diff, names: [&str; 3]) {
        // Masked first, because the diff would cut a secret into words.
        let masked = |value: &Option<String>| value.as_ref().map(|text| self.redactor.mask(text).into_owned());
        let (before, after) = (masked(&diff.before), masked(&diff.after));
        let Some(base) = diff.base.as_ref().map(masked) else {
            before
                .iter()
                .for_each(|text| self.words(&format!("- {}: ", diff.field), text, after.as_deref(), Tone::Removed));
            self.words(
                &format!("+ {}: ", diff.field),
                after.as_deref().unwrap_or("(not set)"),
                before.as_deref(),
                Tone::Added,
            );
            return;
        };
        self.text(Tone::Strong, &diff.field);
        for (name, value) in names.into_iter().zip([&base, &after, &before]) {
            self.words(
                &format!("  {name:<9}"),
                value.as_deref().unwrap_or("(not set)"),
                Some(base.as_deref().unwrap_or("(not set)")),
                Tone::Added,
            );
        }
    }

    /// `text`, with the words that `other` lacks in `tone`.
    fn words(&mut self, lead: &str, text: &str, other: Option<&str>, tone: Tone) {
        let compared = TextDiff::from_words(other.unwrap_or(text), text);
        let mut pieces: Vec<(Tone, String)> = Vec::new();
        for change in compared.iter_all_changes().filter(|change| change.tag() != ChangeTag::Delete) {
            let tone = if change.tag() == ChangeTag::Insert { tone } else { Tone::Plain };
            match pieces.last_mut().filter(|(last, _)| *last == tone) {
                Some((_, run)) => *run += change.value(),
                None => pieces.push((tone, change.value().into())),
            }
        }
        let lead_tone = [("-", Tone::Bad), ("+", Tone::Good)]
            .into_iter()
            .find(|(sign, _)| lead.starts_with(sign))
            .map_or(Tone::Dim, |(_, tone)| tone);
        self.hanging(
            &[(lead_tone, lead)],
            &pieces.iter().map(|(tone, text)| (*tone, text.as_str())).collect::<Vec<_>>(),
        );
    }

    /// Marks each occurrence of a text, and returns the lines on which one starts, also where it runs on to the next.
    pub fn highlight(&mut self, wanted: &str) -> Vec<usize> {
        let wanted = wanted.trim().to_lowercase();
        let texts: Vec<String> = self
            .lines
            .iter()
            .filter(|_| !wanted.is_empty())
            .map(|line| line.iter().map(|(_, text)| text.to_lowercase()).collect())
            .collect();
        let starts_on = |at: usize| {
            let (own, next) = (texts[at].trim_end(), texts.get(at + 1).map_or("", |next| next.trim_start()));
            [" ", ""].iter().any(|gap| format!("{own}{gap}{next}").find(&wanted).is_some_and(|start| start < own.len()))
        };
        let hits: Vec<_> = (0..texts.len()).filter(|at| starts_on(*at)).collect();
        for at in &hits {
            self.lines[*at] =
                std::mem::take(&mut self.lines[*at]).into_iter().flat_map(|piece| split_on(piece, &wanted)).collect();
        }
        hits
    }
}

/// The start of `text` that goes on a line with this much room: whole words, unless one alone is too long.
fn fitting(text: &str, room: usize, line_is_empty: bool) -> &str {
    // No character is narrower than a quarter of its bytes, bar combining marks.
    let fits = prefix(&text[..text.floor_char_boundary(room * 8 + 32)], room);
    match fits.rfind(' ') {
        _ if fits.len() == text.len() || text[fits.len()..].starts_with(' ') && !fits.is_empty() => fits,
        Some(space) if space > 0 => &fits[..space],
        _ if !line_is_empty && (fits.is_ascii() || fits.is_empty()) => "",
        _ if fits.is_empty() => &text[..text.ceil_char_boundary(1)],
        _ => fits,
    }
}

fn split_on((tone, text): Piece, lowered: &str) -> Vec<Piece> {
    let (lower, mut pieces, mut done) = (text.to_lowercase(), Vec::new(), 0);
    for (start, _) in lower.match_indices(lowered).filter(|_| lower.len() == text.len()) {
        let (Some(before), Some(hit)) = (text.get(done..start), text.get(start..start + lowered.len())) else {
            continue;
        };
        pieces.extend([(tone, before.into()), (Tone::Hit, hit.into())]);
        done = start + lowered.len();
    }
    pieces.push((tone, text[done..].into()));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn plain(doc: &Doc<'_>) -> Vec<String> {
        doc.lines.iter().map(|line| line.iter().map(|(_, text)| text.as_str()).collect()).collect()
    }

    #[test]
    fn only_the_changed_words_are_marked() {
        let redactor = Redactor::default();
        let mut doc = Doc::new(40, &redactor);
        doc.diff(&Diff::new("prompt", Some("over 100 orders".into()), Some("over 250 orders".into())), ["", "", ""]);
        let marked: Vec<_> =
            doc.lines.iter().flatten().filter(|(tone, _)| matches!(tone, Tone::Added | Tone::Removed)).collect();
        assert_eq!(marked, [&(Tone::Removed, "100".to_owned()), &(Tone::Added, "250".to_owned())]);
    }

    #[test]
    fn a_search_finds_a_phrase_that_wrapping_has_split() {
        let redactor = Redactor::default();
        let mut doc = Doc::new(12, &redactor);
        doc.hanging(&[(Tone::Dim, "> ")], &[(Tone::Plain, "one two Three four")]);
        assert_eq!(plain(&doc), ["> one two", "  Three four"]);
        assert_eq!(doc.highlight("two three"), [0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn wrapping_loses_nothing_and_overflows_nowhere(text in "[a温🌱 \n]{0,80}", columns in 8..30usize) {
            let redactor = Redactor::default();
            let mut doc = Doc::new(columns, &redactor);
            doc.hanging(&[(Tone::Dim, "  ")], &[(Tone::Plain, &text)]);
            let letters = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(letters(&plain(&doc).concat()), letters(&text));
            prop_assert!(plain(&doc).iter().all(|line| width(line) <= columns));
        }
    }
}
