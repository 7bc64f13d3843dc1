//! The files in `logs/`. A record is `YYYY-MM-DD HH:MM:SS,mmm LEVEL [session] logger: message`, and the lines
//! after it that have no stamp are its traceback.

use crate::home::io::backwards::LinesBackwards;
use crate::home::io::dir::ProfileDir;
use crate::home::io::files;
use crate::model::log::{Level, LogRecord};
use crate::model::time::{Stamp, Time};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// Each record of the later two is also in the first, unless that has rotated it away or is set to a higher level.
pub const FILES: [&str; 3] = ["logs/agent.log", "logs/errors.log", "logs/gateway.log"];
/// Of a longer traceback, the end is kept.
const MOST_TRACEBACK_LINES: usize = 2_000;

/// A log and its rotated copies, newest first.
pub fn with_rotations(dir: &ProfileDir, file: &str) -> Vec<String> {
    let rotated = (1..)
        .map(|number| format!("{file}.{number}"))
        .take_while(|name| dir.path(name).exists());
    std::iter::once(file.to_owned()).chain(rotated).collect()
}

fn first_line(line: &str) -> Option<LogRecord> {
    let (stamp, rest) = line
        .trim_start_matches('\u{feff}')
        .split_at_checked("YYYY-MM-DD HH:MM:SS,mmm".len())?;
    let (word, rest) = rest.strip_prefix(' ')?.split_once(' ')?;
    let level = Level::ALL.into_iter().find(|level| level.word() == word)?;
    let (session, rest) = match rest
        .strip_prefix('[')
        .and_then(|tagged| tagged.split_once("] "))
    {
        Some((session, rest)) => (Some(session.to_owned()), rest),
        None => (None, rest),
    };
    let (logger, message) = rest.split_once(':').unwrap_or(("", rest));
    Some(LogRecord {
        wall: Stamp::parse(stamp)?.wall,
        level,
        session,
        logger: logger.into(),
        message: message.strip_prefix(' ').unwrap_or(message).into(),
    })
}

/// One file's records, newest first.
pub struct Records(LinesBackwards);

impl Records {
    /// Starts at the last record that is stamped `until` or earlier, without reading those after it.
    pub fn open(path: &std::path::Path, until: Option<Time>) -> io::Result<Self> {
        let file = files::open(path)?;
        let length = file.metadata()?.len();
        let end = until.map_or(Ok(length), |until| first_record_after(&file, length, until))?;
        Ok(Self(LinesBackwards::new(file, end)))
    }

    pub fn previous(&mut self) -> io::Result<Option<LogRecord>> {
        let mut traceback = Vec::new();
        while let Some(line) = self.0.previous()? {
            if let Some(mut record) = first_line(&line) {
                for later in traceback.iter().rev() {
                    record.message += &format!("\n{later}");
                }
                return Ok(Some(record));
            }
            if traceback.len() < MOST_TRACEBACK_LINES {
                traceback.push(line);
            }
        }
        Ok(None)
    }
}

/// The position of the first record that is stamped later than `wall`, by bisection.
fn first_record_after(file: &File, length: u64, wall: Time) -> io::Result<u64> {
    const CLOSE_ENOUGH: u64 = 4 << 10;
    let mut low = 0;
    let mut high = length;
    let mut found = length;
    while high - low > CLOSE_ENOUGH {
        let middle = low + (high - low) / 2;
        match next_record(file, middle, high)? {
            Some((_, stamp)) if stamp <= wall => low = middle,
            later => {
                found = later.map_or(found, |(position, _)| position);
                high = middle;
            }
        }
    }
    Ok(found)
}

/// The position and stamp of the first record whose line starts after `from`, looking no further than `limit`.
fn next_record(mut file: &File, from: u64, limit: u64) -> io::Result<Option<(u64, Time)>> {
    file.seek(SeekFrom::Start(from))?;
    let mut reader = BufReader::with_capacity(2 << 10, file);
    let mut position = from + reader.skip_until(b'\n')? as u64;
    while position <= limit {
        let mut line = Vec::new();
        let length = reader.by_ref().take(1 << 20).read_until(b'\n', &mut line)?;
        if length == 0 {
            break;
        }
        if let Some(record) = first_line(&String::from_utf8_lossy(&line)) {
            return Ok(Some((position, record.wall)));
        }
        position += length as u64;
    }
    Ok(None)
}

/// Follows the end of a log through its rotations.
pub struct Tail {
    path: PathBuf,
    /// Kept open, so that what was written just before a rotation is still read.
    file: Option<File>,
    /// The start of a line that is still being written.
    partial: Vec<u8>,
}

impl Tail {
    pub fn from_end(path: PathBuf) -> Self {
        let at_end = |mut file: File| file.seek(SeekFrom::End(0)).map(|_| file);
        Self {
            file: files::open(&path).and_then(at_end).ok(),
            path,
            partial: Vec::new(),
        }
    }

    /// The records written since the last call, oldest first.
    pub fn new_records(&mut self) -> io::Result<Vec<LogRecord>> {
        let named = self.path.metadata().ok();
        let mut is_current = false;
        if let Some(file) = &mut self.file {
            file.read_to_end(&mut self.partial)?;
            let own = file.metadata()?;
            let read = file.stream_position()?;
            // A log that is shorter than what was read of it has been emptied in place.
            is_current = named.is_some_and(|named| named.ino() == own.ino()) && own.len() >= read;
        }
        if !is_current && let Ok(mut file) = files::open(&self.path) {
            file.read_to_end(&mut self.partial)?;
            self.file = Some(file);
        }
        let whole = memchr::memrchr(b'\n', &self.partial).map_or(0, |at| at + 1);
        let bytes: Vec<u8> = self.partial.drain(..whole).collect();
        let mut records: Vec<LogRecord> = Vec::new();
        for line in String::from_utf8_lossy(&bytes).lines() {
            match (first_line(line), records.last_mut()) {
                (Some(record), _) => records.push(record),
                (None, Some(last)) => last.message += &format!("\n{line}"),
                (None, None) => {}
            }
        }
        Ok(records)
    }
}
