//! Everything that a command prints passes through here, masked and inert.

use std::io::{BufWriter, IsTerminal, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::progress::Progress;
use crate::model::error::Kind;
use crate::model::{Error, Problem, Result};
use crate::syntax::loose::members;
use crate::text::{Redactor, Shown, pad, width};
use itertools::Itertools;
use std::ops::Range;

pub const JSON_VERSION: u32 = 1;
pub struct Out {
    /// The terminal's, or `None` in a pipe.
    pub width: Option<usize>,
    stdout: BufWriter<Box<dyn Write + Send>>,
    pub json: bool,
    pub redactor: Redactor,
    pub progress: Progress,
    /// A JSON document has been begun, so an error must not print another.
    pub began: bool,
}

pub fn terminal_width() -> Option<usize> {
    const NARROWEST: u16 = 40;
    let (columns, _) = std::io::stdout()
        .is_terminal()
        .then(crossterm::terminal::size)?
        .ok()?;
    Some(columns.max(NARROWEST).into())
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
            width: None,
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
        unless_closed(self.prose(text).and_then(|()| self.flush()))
    }

    /// Prints lines that a terminal gets wrapped at words, each under its own start.
    pub fn prose(&mut self, text: &str) -> Result<()> {
        /// Lines that are indented this far are there to be copied.
        const VERBATIM: usize = 8;
        let text = self.lines(text);
        let Some(columns) = self.width else {
            return self.print(&text);
        };
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            let end = start + line.len();
            let indent = line.len() - line.trim_start_matches(' ').len();
            if indent >= VERBATIM || width(line.trim_end()) <= columns {
                self.print(&text.part(start..end))?;
            } else {
                let words = text.part(start + indent..end - 1);
                let parts = wrapped_around_commands(&words, columns - indent - 2);
                for (number, part) in parts.into_iter().enumerate() {
                    let lead = Shown::spaces(if number == 0 { indent } else { indent + 2 });
                    self.print(&(lead + words.part(part) + "\n"))?;
                }
            }
            start = end;
        }
        Ok(())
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

    /// Prints a text after a lead, with its later lines under its first. A terminal gets it wrapped at words.
    pub fn hanging(&mut self, lead: &str, text: &str) -> Result<()> {
        let lead = self.redactor.show(lead).inert();
        let text = self.redactor.show(text).inert_lines("    ");
        let indent = width(&lead);
        let room = self
            .width
            .map_or(usize::MAX, |columns| columns.saturating_sub(indent).max(20));
        let mut lines = lead;
        for (number, part) in wrapped_around_commands(&text, room).into_iter().enumerate() {
            if number > 0 {
                lines = lines + "\n" + Shown::spaces(indent);
            }
            lines = lines + text.part(part);
        }
        self.print(&(lines + "\n"))
    }

    /// Prints labelled values, one a line, with later lines of a value under its first.
    pub fn facts(&mut self, facts: &[(String, String)]) -> Result<()> {
        let widest = facts.iter().map(|(label, _)| width(label)).max();
        let labels = widest.unwrap_or(0) + 2;
        for (label, value) in facts {
            self.hanging(&pad(label, labels), value)?;
        }
        Ok(())
    }
}

/// The lines of a text. A command in backticks stays on one line, so that it can be copied.
fn wrapped_around_commands(text: &Shown, room: usize) -> Vec<Range<usize>> {
    let joined = |(at, piece): (usize, &str)| {
        let is_command = at % 2 == 1 && width(piece) + 3 <= room;
        if is_command {
            piece.replace(' ', "_")
        } else {
            piece.into()
        }
    };
    let unbreakable = text.split('`').enumerate().map(joined).join("`");
    crate::text::wrapped(&unbreakable, room, room)
}
