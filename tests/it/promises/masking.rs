//! The table in `fixtures/masking.tsv`: what must be masked, and what must not be.

use crate::reading::kit::{Dice, home_with};
use crate::support::fixture;
use crate::writing::bench::text;
use regex::{Captures, Regex};
use serde_json::json;
use std::collections::BTreeMap;

struct Row {
    line: usize,
    /// A line of the home's `.env`.
    stored: String,
    /// With `«` and `»` around each part that must be hidden.
    marked: String,
}

/// Fills in each placeholder, such as `{mixed:32}`, with characters that depend only on it and the seed.
pub fn expand(template: &str, seed: u64) -> String {
    const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
    const DIGITS: &str = "0123456789";
    let placeholder = Regex::new(r"\{(mixed|upper|hex|digits):(\d+)\}").unwrap();
    let filled = placeholder.replace_all(template, |found: &Captures<'_>| {
        let upper = LOWER.to_uppercase();
        let alphabet = match &found[1] {
            "mixed" => [LOWER, &upper, DIGITS].concat(),
            "upper" => upper + DIGITS,
            "hex" => [DIGITS, &LOWER[..6]].concat(),
            _ => DIGITS.into(),
        };
        let length: u64 = found[2].parse().unwrap();
        let mut dice = Dice(seed * 1_000 + length);
        let letter = |_| char::from(alphabet.as_bytes()[dice.below(alphabet.len())]);
        (0..length).map(letter).collect::<String>()
    });
    filled.replace("{newline}", "\n").replace("{tab}", "\t")
}

/// The first eight bytes in a row of a secret, or all of a shorter one, that a text holds.
pub fn leaked<'a>(secret: &'a str, shown: &str) -> Option<&'a str> {
    let length = secret.len().min(8);
    (0..=secret.len() - length)
        .filter_map(|at| secret.get(at..at + length))
        .find(|piece| shown.contains(piece))
}

fn table() -> Vec<Row> {
    let table = std::fs::read_to_string(fixture("masking.tsv")).unwrap();
    let lines = (1..).zip(table.lines());
    let rows = lines.filter(|(_, row)| !row.starts_with('#')).skip(1);
    rows.map(|(line, row)| {
        let [verdict, _kind, stored, marked] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("line {line} has not four columns");
        };
        let expected = if marked.contains('«') {
            "mask"
        } else {
            "show"
        };
        assert_eq!(verdict, expected, "line {line}");
        Row {
            line,
            stored: expand(stored, line as u64),
            marked: expand(marked, line as u64),
        }
    })
    .collect()
}

impl Row {
    fn text(&self) -> String {
        self.marked.replace(['«', '»'], "")
    }

    fn is_met_by(&self, shown: &str) -> bool {
        let parts: Vec<_> = self.marked.split(['«', '»']).collect();
        if let [whole] = parts[..] {
            return shown == whole;
        }
        // A hidden part may also be a word of the text around it.
        let around: String = parts.iter().step_by(2).copied().collect();
        let is_hidden = |part: &&str| match around.matches(part).count() {
            0 => leaked(part, shown).is_none(),
            elsewhere => shown.matches(part).count() == elsewhere,
        };
        shown.contains("[masked]") && parts.iter().skip(1).step_by(2).all(is_hidden)
    }
}

#[test]
fn each_row_of_the_table_is_masked_or_shown_as_labelled() {
    let table = table();
    let mut by_home = BTreeMap::<_, Vec<_>>::new();
    assert!(table.len() >= 300);
    for row in &table {
        by_home.entry(&row.stored).or_default().push(row);
    }
    let mut wrong = Vec::new();
    for (stored, rows) in by_home {
        let home = home_with(&[]);
        home.write(".env", stored);
        home.add_session("s", json!({}));
        for row in &rows {
            home.add_message("s", &row.text(), json!({}));
        }
        let messages = home.listed(&["transcript", "s"]);
        assert_eq!(messages.len(), rows.len());
        for (row, message) in rows.iter().zip(&messages) {
            let shown = text(&message["text"]);
            if !row.is_met_by(shown) {
                wrong.push(format!("line {}: {:?} as {shown:?}", row.line, row.marked));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
