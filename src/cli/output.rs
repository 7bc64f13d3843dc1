//! Everything that a command prints passes through here, masked and inert.

use std::io::{BufWriter, IsTerminal, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::progress::Progress;
use crate::model::error::Kind;
use crate::model::{Error, Problem, Result};
use crate::syntax::loose::members;
use crate::text::table::Widths;
use crate::text::{Redactor, Shown, pad, width};

pub const JSON_VERSION: u32 = 1;
/// A table's widths come from this many rows, so that a long one still streams.
const MEASURED_ROWS: usize = 500;
const WIDEST_COLUMN: usize = 48;
const NARROWEST_LAST_COLUMN: usize = 36;

pub struct Out {
    stdout: BufWriter<Box<dyn Write + Send>>,
    pub json: bool,
    pub redactor: Redactor,
    pub progress: Progress,
    /// A JSON document has been begun, so an error must not print another.
    pub began: bool,
}

pub fn or_dash(text: Option<impl ToString>) -> String {
    text.map_or("-".into(), |text| text.to_string())
}

pub fn encode(redactor: &Redactor, item: &impl Serialize) -> Shown {
    redactor.show_json(serde_json::to_string(item).unwrap_or_default())
}

pub fn error_json(error: &Error) -> Value {
    json!({"message": error.message, "hint": error.hint})
}

/// A reader that has gone away must not stop a write, nor hide how it went.
pub fn unless_closed(printed: Result<()>) -> Result<()> {
    match printed {
        Err(error) if error.kind == Kind::ClosedPipe => Ok(()),
        other => other,
    }
}

impl Out {
    pub fn new(json: bool, stdout: impl Write + Send + 'static) -> Self {
        Self {
            stdout: BufWriter::with_capacity(64 << 10, Box::new(stdout)),
            json,
            redactor: Redactor::default(),
            progress: Progress::new(),
            began: false,
        }
    }

    pub fn print(&mut self, text: &Shown) -> Result<()> {
        self.progress.clear();
        self.stdout
            .write_all(text.as_bytes())
            .map_err(Error::printing)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.progress.clear();
        self.stdout.flush().map_err(Error::printing)
    }

    fn lines(&self, text: &str) -> Shown {
        self.redactor.show(text).inert_lines("    ") + "\n"
    }

    pub fn line(&mut self, text: &str) -> Result<()> {
        self.print(&self.lines(text))
    }

    /// A remark on stderr, after what has been printed so far.
    pub fn say(&mut self, text: &str) {
        let _ = self.flush();
        let _ = write!(std::io::stderr(), "{}", self.lines(text));
    }

    /// Prints for a person at once: on stdout, unless that is kept for JSON.
    pub fn tell(&mut self, text: &str) -> Result<()> {
        if self.json {
            self.say(text);
            return Ok(());
        }
        unless_closed(self.line(text).and_then(|()| self.flush()))
    }

    /// Says what is under way, if it takes long and there is a terminal.
    pub fn working(&self, doing: &str) {
        self.progress.show(self.redactor.show(doing));
    }

    pub fn encode(&self, item: &impl Serialize) -> Shown {
        encode(&self.redactor, item)
    }

    /// Opens the JSON document and streams its list, one item a line.
    pub fn list<T: Serialize>(
        &mut self,
        name: &'static str,
        items: impl IntoIterator<Item = T>,
    ) -> Result<()> {
        let redactor = self.redactor.clone();
        self.list_encoded(name, items.into_iter().map(|item| encode(&redactor, &item)))
    }

    pub fn list_encoded(
        &mut self,
        name: &'static str,
        items: impl Iterator<Item = Shown>,
    ) -> Result<()> {
        self.began = true;
        self.print(
            &(Shown::from("{\"version\":") + self.encode(&JSON_VERSION) + ",\"" + name + "\":["),
        )?;
        for (index, item) in items.enumerate() {
            self.print(&if index == 0 { "\n" } else { ",\n" }.into())?;
            self.print(&item)?;
        }
        self.print(&"\n]".into())
    }

    /// Closes the document with the members of `beside` and the problems, or says the problems on stderr.
    pub fn close(&mut self, beside: Value, problems: &[Problem]) -> Result<()> {
        if !self.json {
            for problem in problems {
                self.say(&format!("steward: cannot read {problem}"));
            }
            return Ok(());
        }
        for (key, value) in members(&beside) {
            self.print(&(Shown::from(",") + self.encode(key) + ":" + self.encode(value)))?;
        }
        self.print(&(Shown::from(",\"problems\":") + self.encode(&problems) + "}\n"))
    }

    /// Prints rows under their headers, or `empty` when there are none. A terminal gets a last column cut to fit.
    pub fn table(
        &mut self,
        headers: &[&'static str],
        rows: impl IntoIterator<Item = impl Into<Vec<String>>>,
        empty: &str,
    ) -> Result<()> {
        let columns = if std::io::stdout().is_terminal() {
            crossterm::terminal::size().ok()
        } else {
            None
        };
        let columns = columns.map_or(usize::MAX, |(columns, _)| columns.into());
        self.table_within(columns, headers, rows, empty)
    }

    pub fn table_within(
        &mut self,
        columns: usize,
        headers: &[&'static str],
        rows: impl IntoIterator<Item = impl Into<Vec<String>>>,
        empty: &str,
    ) -> Result<()> {
        let redactor = self.redactor.clone();
        let shown = |row: Vec<String>| {
            row.into_iter()
                .map(|cell| redactor.show(cell).inert())
                .collect()
        };
        let mut rows = rows.into_iter().map(Into::into).map(shown);
        let last = headers.len() - 1;
        let mut measured: Vec<Vec<Shown>> =
            vec![headers.iter().copied().map(Shown::from).collect()];
        measured.extend(rows.by_ref().take(MEASURED_ROWS));
        if measured.len() == 1 {
            return self.line(empty);
        }
        let mut widths = Widths::of_rows(&measured);
        for width in &mut widths.0 {
            *width = WIDEST_COLUMN.min(*width);
        }
        let last_room = columns
            .saturating_sub(widths.start_of(last))
            .max(NARROWEST_LAST_COLUMN);
        for mut row in measured.into_iter().chain(rows) {
            row[last] = std::mem::take(&mut row[last]).truncated(last_room);
            self.print(&(widths.line(row) + "\n"))?;
        }
        Ok(())
    }

    /// Prints labelled values, one a line, with later lines of a value under its first.
    pub fn facts(&mut self, facts: &[(String, String)]) -> Result<()> {
        let widest = facts.iter().map(|(label, _)| width(label)).max();
        let labels = widest.unwrap_or(0) + 2;
        for (label, value) in facts {
            let value = self
                .redactor
                .mask(value)
                .replace('\n', &format!("\n{}", " ".repeat(labels)));
            self.line(&(pad(label, labels) + &value))?;
        }
        Ok(())
    }
}
