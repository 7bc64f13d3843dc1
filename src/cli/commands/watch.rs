//! `steward watch`.

use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::*;
use crate::engine::watch;
use crate::text::Shown;

/// Print an event for each change to sessions, messages, fires and obligations
#[derive(Args)]
pub struct Arguments {
    /// Begin with everything that is already there
    #[arg(long)]
    from_start: bool,
    /// Stop when caught up
    #[arg(long)]
    once: bool,
    /// Resume from this file, and keep it up to date
    #[arg(long, value_name = "FILE")]
    cursor_file: Option<PathBuf>,
    #[command(flatten)]
    reveal: Reveal,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let mut reader = context.engine.reader();
    reader.reveal(arguments.reveal.reveal);
    context.out.began = true;
    context.out.progress.clear();
    let options = watch::WatchOptions {
        from_start: arguments.from_start,
        once: arguments.once,
        cursor_file: arguments.cursor_file.as_deref(),
    };
    let whole = watch::watch(reader, &options, context.out, &crate::signals::stop_flag())?;
    Ok(Exit::needs_operator_if(!whole))
}

impl watch::Sink for Out {
    fn event(&mut self, event: Shown) -> Result<()> {
        self.print(&(event + "\n"))
    }

    fn flush(&mut self) -> Result<()> {
        Out::flush(self)
    }

    fn notice(&mut self, text: &str) {
        self.say(&format!("steward: {text}"));
    }

    fn idle(&mut self, pause: Duration) -> Result<()> {
        // Asking for no event still reports a pipe whose reader has gone.
        let stdout = std::io::stdout();
        let closed = poll(
            &mut [PollFd::new(stdout.as_fd(), PollFlags::empty())],
            PollTimeout::from(pause.as_millis() as u16),
        ) == Ok(1);
        if closed {
            Err(Error::printing(std::io::ErrorKind::BrokenPipe.into()))
        } else {
            Ok(())
        }
    }
}
