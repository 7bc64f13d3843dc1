//! Everything that a command prints passes through here, where secrets are masked and text is made inert.

use crate::model::error::Error;
use crate::model::error::Result;
use crate::model::source::Problem;
use crate::text::is_control;
use crate::text::pad;
use crate::text::secret::Redactor;
use crate::text::truncate;
use crate::text::visible;
use crate::text::visible_lines;
use crate::text::width;
use serde::Serialize;
use serde_json::Value;
use std::io::{BufWriter, IsTerminal, Stdout, Write};

pub const JSON_VERSION: u32 = 1;
/// A table's widths come from this many rows, so that a long one still streams.
const MEASURED_ROWS: usize = 500;
const WIDEST_COLUMN: usize = 48;

pub struct Out {
    stdout: BufWriter<Stdout>,
    pub json: bool,
    pub redactor: Redactor,
    /// A JSON document has been begun, so an error must not print another.
    pub began: bool,
}

/// One line of JSON that is safe on a terminal: serde leaves DEL, C1 and bidi controls raw.
pub fn inert_json(line: String) -> String {
    // Each of them is DEL or starts with one of two bytes.
    if memchr::memchr3(0x7f, 0xc2, 0xe2, line.as_bytes()).is_none() {
        return line;
    }
    let needs_escape = |letter: char| is_control(letter) && letter != '\n';
    let (mut safe, mut done) = (String::with_capacity(line.len()), 0);
    for (at, letter) in line.match_indices(needs_escape) {
        safe += &line[done..at];
        safe.extend(letter.chars().map(|letter| format!("\\u{:04x}", letter as u32)));
        done = at + letter.len();
    }
    safe + &line[done..]
}

impl Out {
    pub fn new(json: bool) -> Self {
        Self {
            stdout: BufWriter::with_capacity(64 << 10, std::io::stdout()),
            json,
            redactor: Redactor::default(),
            began: false,
        }
    }

    /// Prints text that is already safe.
    pub fn raw(&mut self, text: &str) -> Result<()> {
        self.stdout.write_all(text.as_bytes()).map_err(Error::printing)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.stdout.flush().map_err(Error::printing)
    }

    pub fn safe(&self, text: &str) -> String {
        visible_lines(&self.redactor.mask(text))
    }

    pub fn line(&mut self, text: &str) -> Result<()> {
        self.raw(&(self.safe(text) + "\n"))
    }

    /// A remark on stderr, after what has been printed so far.
    pub fn say(&mut self, text: &str) {
        let _ = self.flush();
        let _ = writeln!(std::io::stderr(), "{}", self.safe(text));
    }

    pub fn encode(&self, item: &impl Serialize) -> String {
        self.safe_json(serde_json::to_string(item).unwrap_or_default())
    }

    fn safe_json(&self, line: String) -> String {
        // An escape could hide a secret from a search of the whole line.
        if !line.contains('\\') && !self.redactor.finds(&line) {
            return inert_json(line);
        }
        let mut value = serde_json::from_str(&line).unwrap_or_default();
        self.redactor.mask_json(&mut value);
        inert_json(value.to_string())
    }

    /// Opens the JSON document and streams its list, one item a line.
    pub fn list<T: Serialize>(&mut self, name: &str, items: impl IntoIterator<Item = T>) -> Result<()> {
        self.list_of_json(name, items.into_iter().map(|item| serde_json::to_string(&item).unwrap_or_default()))
    }

    /// The same for items that are JSON text already.
    pub fn list_of_json(&mut self, name: &str, items: impl Iterator<Item = String>) -> Result<()> {
        self.began = true;
        self.raw(&format!("{{\"version\":{JSON_VERSION},\"{name}\":["))?;
        for (index, item) in items.enumerate() {
            self.raw(if index == 0 { "\n" } else { ",\n" })?;
            self.raw(&self.safe_json(item))?;
        }
        self.raw("\n]")
    }

    /// Closes the document with the members of `beside` and the problems, or says the problems on stderr.
    pub fn close(&mut self, beside: Value, problems: &[Problem]) -> Result<()> {
        if !self.json {
            problems.iter().for_each(|problem| self.say(&format!("steward: cannot read {problem}")));
            return Ok(());
        }
        for (key, value) in crate::syntax::loose::members(&beside) {
            self.raw(&format!(",\"{key}\":{}", self.encode(value)))?;
        }
        self.raw(&format!(",\"problems\":{}}}\n", self.encode(&problems)))
    }

    /// Prints rows under their headers, or `empty` when there are none. Only a terminal gets a cut last column.
    pub fn table<const N: usize>(
        &mut self,
        headers: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
        empty: &str,
    ) -> Result<()> {
        let redactor = self.redactor.clone();
        let mut rows = rows.into_iter().map(|row| row.map(|cell| visible(&redactor.mask(&cell)).into_owned()));
        let measured: Vec<_> = rows.by_ref().take(MEASURED_ROWS).collect();
        if measured.is_empty() {
            return self.line(empty);
        }
        let widths: [usize; N] = std::array::from_fn(|at| {
            measured.iter().map(|row| width(&row[at]).min(WIDEST_COLUMN)).fold(headers[at].len(), usize::max)
        });
        let columns = std::io::stdout()
            .is_terminal()
            .then(crossterm::terminal::size)
            .and_then(|size| size.ok())
            .map(|(columns, _)| usize::from(columns));
        let last_room = columns.map_or(usize::MAX, |columns| {
            columns.saturating_sub(widths[..N - 1].iter().map(|width| width + 2).sum()).max(36)
        });
        for row in [headers.map(String::from)].into_iter().chain(measured).chain(rows) {
            let cells = row.iter().zip(widths).take(N - 1).map(|(cell, width)| pad(cell, width) + "  ");
            self.raw(&format!("{}\n", (cells.collect::<String>() + &truncate(&row[N - 1], last_room)).trim_end()))?;
        }
        Ok(())
    }

    /// Prints labelled values, one a line, with later lines of a value under its first.
    pub fn facts(&mut self, facts: &[(String, String)]) -> Result<()> {
        let labels = facts.iter().map(|(label, _)| width(label)).max().unwrap_or(0) + 2;
        facts.iter().try_for_each(|(label, value)| {
            let value = self.redactor.mask(value).replace('\n', &format!("\n{}", " ".repeat(labels)));
            self.line(&(pad(label, labels) + &value))
        })
    }
}

/// A line on a terminal's stderr that is rewritten as long work goes on, and gone when it ends.
pub struct Progress(std::cell::Cell<Option<std::time::Instant>>);

impl Progress {
    pub fn new() -> Self {
        Self(std::io::stderr().is_terminal().then(std::time::Instant::now).into())
    }

    pub fn show(&self, text: impl FnOnce() -> String) {
        if self.0.get().is_some_and(|last| last.elapsed().as_millis() >= 200) {
            self.0.set(Some(std::time::Instant::now()));
            let _ = write!(std::io::stderr(), "\r\x1b[K{} (ctrl-c cancels)", truncate(&visible(&text()), 60));
        }
    }

    pub fn clear(&self) {
        let _ = self.0.get().map(|_| write!(std::io::stderr(), "\r\x1b[K"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}
