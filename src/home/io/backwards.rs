//! Reads a file's lines from a position towards its start, a block at a time.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const BLOCK_BYTES: u64 = 32 << 10;
/// A longer line comes in pieces, so that memory does not grow with the file.
const LONGEST_LINE: usize = 1 << 20;

pub struct LinesBackwards {
    file: File,
    /// Where `unread` starts in the file.
    position: u64,
    unread: Vec<u8>,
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
        loop {
            let before_break = self.unread.len().saturating_sub(1);
            let start = memchr::memrchr(b'\n', &self.unread[..before_break]).map(|at| at + 1);
            if start.is_some() || self.position == 0 || self.unread.len() > LONGEST_LINE {
                let line = self.unread.split_off(start.unwrap_or(0));
                let text = || {
                    String::from_utf8_lossy(&line)
                        .trim_end_matches(['\r', '\n'])
                        .to_owned()
                };
                return Ok((!line.is_empty()).then(text));
            }
            let mut block = vec![0; self.position.min(BLOCK_BYTES) as usize];
            self.position -= block.len() as u64;
            self.file.read_exact_at(&mut block, self.position)?;
            block.append(&mut self.unread);
            self.unread = block;
        }
    }
}
