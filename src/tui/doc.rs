//! Text laid out for a pane. All stored text enters the screen through here or through a table cell,
//! and is masked and made inert on the way.

use crate::lists::facts::{Facts, labelled};
use crate::plan::Diff;
use crate::text::diff::{self, Side};
use crate::text::tone::Tone;
use crate::text::{Redactor, Shown, pad, width};

pub type Piece = (Tone, Shown);
pub type Line = Vec<Piece>;

/// Whether a line goes on with the text of the line before it. Such a line starts with its indent as a piece of its own.
pub fn is_continued(line: &Line) -> bool {
    matches!(&line[..], [(Tone::Plain, indent), _, ..] if indent.trim().is_empty())
}

pub struct Doc<'a> {
    pub lines: Vec<Line>,
    pub width: usize,
    pub redactor: &'a Redactor,
}

impl<'a> Doc<'a> {
    pub fn new(width: usize, redactor: &'a Redactor) -> Self {
        Self {
            lines: Vec::new(),
            width: width.max(8),
            redactor,
        }
    }

    /// Adds a text on one line, cut to leave room for `after`.
    pub fn clipped(&mut self, tone: Tone, text: &str, (after_tone, after): (Tone, &str)) {
        let text = self
            .redactor
            .show(text)
            .inert()
            .truncated(self.width.saturating_sub(width(after)));
        self.lines
            .push(vec![(tone, text), (after_tone, self.redactor.show(after))]);
    }

    pub fn one_line(&mut self, tone: Tone, text: &str) {
        self.clipped(tone, text, (Tone::Plain, ""));
    }

    pub fn blank(&mut self) {
        self.lines.push(Line::new());
    }

    pub fn rule(&mut self, title: &str) {
        let title = self.redactor.show(title).inert().truncated(self.width - 5);
        let rest = Shown::from(" ") + Shown::repeated("─", self.width - width(&title) - 4);
        self.lines.push(vec![
            (Tone::Rule, "── ".into()),
            (Tone::Strong, title),
            (Tone::Rule, rest),
        ]);
    }

    pub fn text(&mut self, tone: Tone, text: &str) {
        self.hanging(&[], &[(tone, text)]);
    }

    pub fn marked(&mut self, mark: (Tone, &str), text: (Tone, &str)) {
        self.hanging(&[mark], &[text]);
    }

    /// One text after a lead.
    pub fn prose(&mut self, lead: &[(Tone, &str)], tone: Tone, text: &str) {
        self.hanging(lead, &[(tone, text)]);
    }

    /// `lead`, then `body` wrapped so that its later lines stay clear of the lead.
    pub fn hanging(&mut self, lead: &[(Tone, &str)], body: &[(Tone, &str)]) {
        let mut line: Line = lead
            .iter()
            .map(|(tone, text)| (*tone, self.redactor.show(text).inert()))
            .collect();
        let lead_width: usize = line.iter().map(|(_, text)| width(text)).sum();
        let indent = lead_width.min(self.width / 2);

        // The body is wrapped as one text, and each line then takes its tones from the pieces that it overlaps.
        let mut whole = Shown::default();
        let mut tones = Vec::new();
        for (tone, text) in body {
            let start = whole.len();
            whole = whole + self.redactor.show(text).inert_lines("    ");
            tones.push((*tone, start..whole.len()));
        }
        for wrapped in whole.wrapped(self.width.saturating_sub(lead_width), self.width - indent) {
            for (tone, piece) in &tones {
                let shared = piece.start.max(wrapped.start)..piece.end.min(wrapped.end);
                if !shared.is_empty() {
                    line.push((*tone, whole.part(shared)));
                }
            }
            self.lines.push(std::mem::replace(
                &mut line,
                vec![(Tone::Plain, Shown::spaces(indent))],
            ));
        }
    }

    pub fn facts(&mut self, facts: &Facts) {
        const LABELS: usize = 13;
        for (label, value) in facts {
            let label = pad(&format!("{label} "), LABELS);
            self.marked((Tone::Dim, &label), (Tone::Plain, value));
        }
    }

    pub fn labelled<const N: usize>(&mut self, lines: [(&str, Option<String>); N]) {
        self.facts(&labelled(lines));
    }

    /// A change with its words marked; a conflict as its three values.
    pub fn diff(&mut self, diff: &Diff, names: [&str; 3]) {
        // Masked first, because the diff would cut a secret into words.
        let masked = |value: &Option<String>| {
            value
                .as_ref()
                .map(|text| self.redactor.mask(text).into_owned())
        };
        let before = masked(&diff.before);
        let after = masked(&diff.after);
        let Some(base) = diff.base.as_ref().map(masked) else {
            if let (Some(before), Some(after)) = (&before, &after)
                && (before.contains('\n') || after.contains('\n'))
            {
                self.text(Tone::Strong, &format!("{}:", diff.field));
                return self.line_diff(before, after);
            }
            if let Some(text) = &before {
                let lead = format!("- {}: ", diff.field);
                self.words(&lead, text, after.as_deref(), Tone::Removed);
            }
            let lead = format!("+ {}: ", diff.field);
            let text = after.as_deref().unwrap_or("(not set)");
            self.words(&lead, text, before.as_deref(), Tone::Added);
            return;
        };
        self.text(Tone::Strong, &diff.field);
        if let Some(base) = base.as_ref().filter(|base| base.contains('\n')) {
            for (name, value) in [(names[1], &after), (names[2], &before)] {
                self.text(Tone::Dim, &format!("from {} to {name}:", names[0]));
                self.line_diff(base, value.as_deref().unwrap_or_default());
            }
            return;
        }
        for (name, value) in names.into_iter().zip([&base, &after, &before]) {
            let [text, base] = [value, &base].map(|it| it.as_deref().unwrap_or("(not set)"));
            self.words(&format!("  {name:<9}"), text, Some(base), Tone::Added);
        }
    }

    /// Two texts by line, with the changed words marked.
    pub fn line_diff(&mut self, before: &str, after: &str) {
        for line in diff::by_line(&self.redactor.mask(before), &self.redactor.mask(after)) {
            let (lead, unchanged, changed) = match line.side {
                Side::Same | Side::Gap => (Tone::Dim, Tone::Dim, Tone::Dim),
                Side::Removed => (Tone::Bad, Tone::Plain, Tone::Removed),
                Side::Added => (Tone::Good, Tone::Plain, Tone::Added),
            };
            let tone = |is_changed| if is_changed { changed } else { unchanged };
            let words = line.pieces.iter();
            let pieces = Vec::from_iter(words.map(|(changed, text)| (tone(*changed), &**text)));
            self.hanging(&[(lead, line.side.sign()), (lead, " ")], &pieces);
        }
    }

    /// `text`, with the words that `other` lacks in `tone`.
    fn words(&mut self, lead: &str, text: &str, other: Option<&str>, tone: Tone) {
        let words = diff::by_word(text, other.unwrap_or(text));
        let pieces: Vec<_> = words
            .iter()
            .map(|(is_changed, text)| (if *is_changed { tone } else { Tone::Plain }, &**text))
            .collect();
        let lead_tone = match lead.chars().next() {
            Some('-') => Tone::Bad,
            Some('+') => Tone::Good,
            _ => Tone::Dim,
        };
        self.hanging(&[(lead_tone, lead)], &pieces);
    }

    /// Marks each occurrence of a text, and returns the lines on which one starts, also where it runs on to the next.
    pub fn highlight(&mut self, wanted: &str) -> Vec<usize> {
        let wanted = wanted.trim().to_lowercase();
        if wanted.is_empty() {
            return Vec::new();
        }
        let texts: Vec<String> = self
            .lines
            .iter()
            .map(|line| line.iter().map(|(_, text)| text.to_lowercase()).collect())
            .collect();
        let starts_on = |at: usize| {
            let own = texts[at].trim_end();
            let next = texts.get(at + 1).map_or("", |next| next.trim_start());
            [" ", ""].iter().any(|gap| {
                format!("{own}{gap}{next}")
                    .find(&wanted)
                    .is_some_and(|start| start < own.len())
            })
        };
        let hits: Vec<_> = (0..texts.len()).filter(|at| starts_on(*at)).collect();
        for at in &hits {
            self.lines[*at] = std::mem::take(&mut self.lines[*at])
                .into_iter()
                .flat_map(|piece| split_on(piece, &wanted))
                .collect();
        }
        hits
    }
}

/// The piece, cut so that each occurrence of a text is a piece of its own, in the tone of a hit.
fn split_on((tone, text): Piece, lowered: &str) -> Vec<Piece> {
    let lower = text.to_lowercase();
    // Where lowering changes the length, positions in one text are not positions in the other.
    if lower.len() != text.len() {
        return vec![(tone, text)];
    }
    let mut pieces = Vec::new();
    let mut done = 0;
    for (start, _) in lower.match_indices(lowered) {
        let end = start + lowered.len();
        if text.is_char_boundary(start) && text.is_char_boundary(end) {
            pieces.extend([
                (tone, text.part(done..start)),
                (Tone::Hit, text.part(start..end)),
            ]);
            done = end;
        }
    }
    pieces.push((tone, text.part(done..text.len())));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn plain(doc: &Doc<'_>) -> Vec<String> {
        doc.lines
            .iter()
            .map(|line| line.iter().map(|(_, text)| &**text).collect())
            .collect()
    }

    #[test]
    fn only_the_changed_words_are_marked() {
        let redactor = Redactor::default();
        let mut doc = Doc::new(40, &redactor);
        doc.diff(
            &Diff::new(
                "prompt",
                Some("over 100 orders".into()),
                Some("over 250 orders".into()),
            ),
            ["", "", ""],
        );
        let marked: Vec<_> = doc
            .lines
            .iter()
            .flatten()
            .filter(|(tone, _)| matches!(tone, Tone::Added | Tone::Removed))
            .collect();
        assert_eq!(
            marked,
            [&(Tone::Removed, "100".into()), &(Tone::Added, "250".into())]
        );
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
