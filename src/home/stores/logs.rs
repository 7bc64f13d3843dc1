//! The files in `logs/`. A record is `YYYY-MM-DD HH:MM:SS,mmm LEVEL [session] logger: message`, and the lines
//! after it that have no stamp are its traceback.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::home::io::backwards::{LONGEST_LINE, LinesBackwards, line_text};
use crate::home::io::dir::ProfileDir;
use crate::home::io::files;
use crate::model::{LogRecord, Stamp, Time};
use crate::text::plural;

/// Each record of the later two is also in the first, unless that has rotated it away or is set to a higher level.
pub const FILES: [&str; 3] = ["logs/agent.log", "logs/errors.log", "logs/gateway.log"];
/// Of a longer traceback, the end is kept.
const MOST_TRACEBACK_BYTES: usize = 256 << 10;

/// A log and its rotated copies, newest first.
pub fn with_rotations(dir: &ProfileDir, file: &str) -> Vec<String> {
    let rotated = (1..)
        .map(|number| format!("{file}.{number}"))
        .take_while(|name| dir.path(name).exists());
    std::iter::once(file.to_owned()).chain(rotated).collect()
}

pub(super) fn first_line(line: &str) -> Option<LogRecord> {
    let (stamp, rest) = line
        .trim_start_matches('\u{feff}')
        .split_at_checked("YYYY-MM-DD HH:MM:SS,mmm".len())?;
    let (word, rest) = rest.strip_prefix(' ')?.split_once(' ')?;
    let level = word.parse().ok()?;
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
        let mut traceback_bytes = 0;
        let mut lines_left_out = 0;
        while let Some(line) = self.0.previous()? {
            if let Some(mut record) = first_line(&line) {
                if lines_left_out > 0 {
                    record.message += &format!("\n… [{} cut here]", plural(lines_left_out, "line"));
                }
                for later in traceback.iter().rev() {
                    record.message += &format!("\n{later}");
                }
                return Ok(Some(record));
            }
            traceback_bytes += line.len() + 1;
            if traceback_bytes <= MOST_TRACEBACK_BYTES {
                traceback.push(line);
            } else {
                lines_left_out += 1;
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
    let mut reader =
        BufReader::with_capacity(2 << 10, file.take(limit - from + LONGEST_LINE as u64));
    let mut position = from + reader.skip_until(b'\n')? as u64;
    while position <= limit {
        let mut line = Vec::new();
        let length = reader
            .by_ref()
            .take(LONGEST_LINE as u64)
            .read_until(b'\n', &mut line)?;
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
    /// Held open, so that what was written just before a rotation is still read.
    file: Option<File>,
    /// The start of a line that is still being written, and how much more of it has been passed over.
    partial: Vec<u8>,
    bytes_cut: usize,
}

impl Tail {
    pub fn from_end(path: PathBuf) -> Self {
        let at_end = |mut file: File| file.seek(SeekFrom::End(0)).map(|_| file);
        Self {
            file: files::open(&path).and_then(at_end).ok(),
            path,
            partial: Vec::new(),
            bytes_cut: 0,
        }
    }

    /// The records written since the last call, oldest first.
    pub fn new_records(&mut self) -> io::Result<Vec<LogRecord>> {
        let named = self.path.metadata().ok();
        let mut records = Vec::new();
        let mut is_current = false;
        if let Some(mut file) = self.file.take() {
            self.read_rest(&file, &mut records)?;
            let own = file.metadata()?;
            // A log that is shorter than what was read of it has been emptied in place.
            is_current = named.is_some_and(|named| named.ino() == own.ino())
                && own.len() >= file.stream_position()?;
            self.file = Some(file);
        }
        if !is_current && let Ok(file) = files::open(&self.path) {
            self.read_rest(&file, &mut records)?;
            self.file = Some(file);
        }
        Ok(records)
    }

    fn read_rest(&mut self, file: &File, records: &mut Vec<LogRecord>) -> io::Result<()> {
        let mut reader = BufReader::new(file);
        loop {
            let mut piece = Vec::new();
            let mut limited = reader.by_ref().take(LONGEST_LINE as u64);
            if limited.read_until(b'\n', &mut piece)? == 0 {
                return Ok(());
            }
            let kept = piece.len().min(LONGEST_LINE - self.partial.len());
            self.partial.extend(&piece[..kept]);
            self.bytes_cut += piece.len() - kept;
            if !piece.ends_with(b"\n") {
                continue;
            }
            let line = line_text(
                &std::mem::take(&mut self.partial),
                std::mem::take(&mut self.bytes_cut),
            );
            match (first_line(&line), records.last_mut()) {
                (Some(record), _) => records.push(record),
                (None, Some(last)) if last.message.len() < MOST_TRACEBACK_BYTES => {
                    last.message += &format!("\n{line}")
                }
                (None, _) => {}
            }
        }
    }
}

/// Whether one of the last errors that were logged blames a full disk.
pub fn last_errors_blame_a_full_disk(dir: &ProfileDir) -> bool {
    const RECORDS_SEARCHED: usize = 20;
    const WORDS: [&str; 3] = [
        "No space left on device",
        "disk is full",
        "Disk quota exceeded",
    ];
    let Ok(mut records) = Records::open(&dir.path("logs/errors.log"), None) else {
        return false;
    };
    std::iter::from_fn(|| records.previous().ok()?)
        .take(RECORDS_SEARCHED)
        .any(|record| WORDS.iter().any(|words| record.message.contains(words)))
}
