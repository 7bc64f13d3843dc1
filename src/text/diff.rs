//! Compares two texts by line, and the changed lines by word. The texts must be masked first, because a diff would
//! cut a secret into pieces.

use similar::{ChangeTag, DiffTag, TextDiff};
use std::time::Duration;

const CONTEXT_LINES: usize = 2;
/// After this long the diff is coarser, though still right.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Same,
    Removed,
    Added,
    /// Stands for lines that are the same and are left out.
    Gap,
}

impl Side {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Same | Self::Gap => " ",
            Self::Removed => "-",
            Self::Added => "+",
        }
    }
}

pub struct DiffLine {
    pub side: Side,
    /// Each piece with whether it is among the changed words.
    pub pieces: Vec<(bool, String)>,
}

pub fn by_line(before: &str, after: &str) -> Vec<DiffLine> {
    let (old, new): (Vec<&str>, Vec<&str>) =
        (before.split('\n').collect(), after.split('\n').collect());
    let compared = TextDiff::configure()
        .timeout(PATIENCE)
        .diff_slices(&old, &new);
    let gap = || DiffLine {
        side: Side::Gap,
        pieces: vec![(false, "…".into())],
    };
    let mut lines = Vec::new();
    let mut shown_up_to = 0;
    for (tag, old_lines, new_lines) in compared
        .grouped_ops(CONTEXT_LINES)
        .iter()
        .flatten()
        .map(|op| op.as_tag_tuple())
    {
        if old_lines.start > shown_up_to {
            lines.push(gap());
        }
        shown_up_to = shown_up_to.max(old_lines.end);
        let removed = &old[old_lines];
        let added = &new[new_lines];
        if tag == DiffTag::Equal {
            lines.extend(removed.iter().map(|line| DiffLine {
                side: Side::Same,
                pieces: vec![(false, (*line).into())],
            }));
            continue;
        }
        for (side, own, other) in [
            (Side::Removed, removed, added),
            (Side::Added, added, removed),
        ] {
            if !own.is_empty() {
                lines.extend(into_lines(
                    side,
                    by_word(&own.join("\n"), &other.join("\n")),
                ));
            }
        }
    }
    if shown_up_to < old.len() {
        lines.push(gap());
    }
    lines
}

/// `text` in pieces, each with whether `other` lacks it.
pub fn by_word(text: &str, other: &str) -> Vec<(bool, String)> {
    let compared = TextDiff::configure()
        .timeout(PATIENCE)
        .diff_words(other, text);
    let mut pieces: Vec<(bool, String)> = Vec::new();
    for change in compared
        .iter_all_changes()
        .filter(|change| change.tag() != ChangeTag::Delete)
    {
        let is_changed = change.tag() == ChangeTag::Insert;
        match pieces.last_mut().filter(|(last, _)| *last == is_changed) {
            Some((_, run)) => *run += change.value(),
            None => pieces.push((is_changed, change.value().into())),
        }
    }
    pieces
}

fn into_lines(side: Side, pieces: Vec<(bool, String)>) -> Vec<DiffLine> {
    let mut lines = Vec::new();
    let mut line = Vec::new();
    for (is_changed, text) in pieces {
        for (position, part) in text.split('\n').enumerate() {
            if position > 0 {
                lines.push(DiffLine {
                    side,
                    pieces: std::mem::take(&mut line),
                });
            }
            line.push((is_changed, part.to_owned()));
        }
    }
    lines.push(DiffLine { side, pieces: line });
    lines
}
