//! Reads a file's lines from a position towards its start, a block at a time.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const BLOCK_BYTES: u64 = 32 << 10;
/// Only this much of a line is kept, so that memory does not grow with it.
pub const LONGEST_LINE: usize = 64 << 10;

pub struct LinesBackwards {
    file: File,
    /// Where `unread` starts in the file.
    position: u64,
    unread: Vec<u8>,
}

/// The start of a line as text, saying how many bytes of it are left out.
pub fn line_text(start: &[u8], bytes_cut: usize) -> String {
    let text = String::from_utf8_lossy(start);
    if bytes_cut == 0 {
        return text.trim_end_matches(['\r', '\n']).to_owned();
    }
    // A cut inside a word could leave part of a credential that is no longer recognised.
    let whole_words = text
        .rsplit_once(char::is_whitespace)
        .map_or("", |(words, _)| words);
    let cut = (bytes_cut + start.len()).saturating_sub(whole_words.len());
    format!(
        "{whole_words} … [the line is cut here; {} more]",
        crate::text::size(cut as u64)
    )
}

impl LinesBackwards {
    pub fn new(file: File, end: u64) -> Self {
        Self {
            file,
            position: end,
            unread: Vec::new(),
        }
    }

    /// The line before the last one returned, without its line break.
    pub fn previous(&mut self) -> io::Result<Option<String>> {
        let mut bytes_cut = 0;
        loop {
            let before_break = self.unread.len().saturating_sub(1);
            let start = memchr::memrchr(b'\n', &self.unread[..before_break]).map(|at| at + 1);
            let end = self.unread.len().min(start.unwrap_or(0) + LONGEST_LINE);
            bytes_cut += self.unread.len() - end;
            self.unread.truncate(end);
            if start.is_some() || self.position == 0 {
                let line = self.unread.split_off(start.unwrap_or(0));
                return Ok((!line.is_empty()).then(|| line_text(&line, bytes_cut)));
            }
            let mut block = vec![0; self.position.min(BLOCK_BYTES) as usize];
            self.position -= block.len() as u64;
            self.file.read_exact_at(&mut block, self.position)?;
            block.append(&mut self.unread);
            self.unread = block;
        }
    }
}
