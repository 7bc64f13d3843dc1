//! A program on a pseudo-terminal, and the screen that it draws.

use crate::support::eventually;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A bare escape would merge with the key after it.
pub const ESC: &str = "\x1b[27u";
pub const DELETE: &str = "\x04";
pub const EDITOR: &str = "\x05";
pub const SAVE: &str = "\x13";
pub const CLEAR: &str = "\x15";

pub fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

struct Received {
    parser: vt100::Parser,
    bytes: Vec<u8>,
    closed: bool,
}

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    line: Option<(Box<dyn MasterPty + Send>, Box<dyn Write + Send>)>,
    received: Arc<Mutex<Received>>,
    first_modes: String,
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols,
        ..PtySize::default()
    }
}

impl Terminal {
    /// Starts a command at 80x24, with only the environment that it names.
    pub fn start(command: &Command) -> Self {
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        for (name, value) in command.get_envs() {
            builder.env(name, value.unwrap());
        }
        let pair = native_pty_system().openpty(size(80, 24)).unwrap();
        let first_modes = format!("{:?}", pair.master.get_termios().unwrap());
        let child = pair.slave.spawn_command(builder).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let writer = pair.master.take_writer().unwrap();
        let received = Received {
            parser: vt100::Parser::new(cells(24), cells(80), 0),
            bytes: Vec::new(),
            closed: false,
        };
        let received = Arc::new(Mutex::new(received));
        let shared = received.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            loop {
                let count = reader.read(&mut buffer).unwrap_or(0);
                let mut received = shared.lock().unwrap_or_else(PoisonError::into_inner);
                received.parser.process(&buffer[..count]);
                received.bytes.extend(&buffer[..count]);
                received.closed |= count == 0;
                if received.closed {
                    break;
                }
            }
        });
        Self {
            child,
            line: Some((pair.master, writer)),
            received,
            first_modes,
        }
    }

    fn received(&self) -> MutexGuard<'_, Received> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn screen(&self) -> vt100::Screen {
        self.received().parser.screen().clone()
    }

    pub fn text(&self) -> String {
        let screen = self.screen();
        screen
            .rows(0, screen.size().1.get())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Everything that the terminal has been sent.
    pub fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.received().bytes).into_owned()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.line
            .as_mut()
            .unwrap()
            .1
            .write_all(keys.as_bytes())
            .unwrap();
        self
    }

    pub fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        eventually(what, || {
            let closed = self.received().closed;
            let held = holds(self);
            assert!(held || !closed, "the program ended before {what}");
            held.then_some(())
        });
        self
    }

    /// Waits for these words, however they are spaced or wrapped.
    pub fn sees(&mut self, words: &str) -> &mut Self {
        self.until(words, |it| {
            it.text()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .contains(words)
        })
    }

    pub fn loses(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text} to go"), |it| !it.text().contains(text))
    }

    pub fn selects(&mut self, text: &str) -> &mut Self {
        let is_it = |line: &str| line.starts_with('>') && line.contains(text);
        self.until(&format!("the selection on {text}"), |it| {
            it.text().lines().any(is_it)
        })
    }

    pub fn is_sent(&mut self, bytes: &str) -> &mut Self {
        self.until(&format!("{bytes:?}"), |it| it.bytes().contains(bytes))
    }

    /// Filters the list down to a row.
    pub fn finds(&mut self, name: &str) -> &mut Self {
        self.press(&format!("/{name}\r"))
            .sees(&format!("/{name} 1 of"))
            .selects(name)
    }

    /// Answers a review that needs no phrase, and closes it.
    pub fn agrees(&mut self, rows: usize) -> &mut Self {
        self.sees("Apply? [y/n]").press("y").applies(rows)
    }

    pub fn applies(&mut self, rows: usize) -> &mut Self {
        self.sees(&format!("Done: {rows} applied, as read back"))
            .press("\r")
            .loses("Done:")
    }

    /// Types the phrase for a review of deletes alone.
    pub fn consents(&mut self, rows: usize) -> &mut Self {
        self.sees(&format!("Type \"delete {rows}\""))
            .press(&format!("delete {rows}\r"))
            .applies(rows)
    }

    /// Resizes the window, and waits until drawing starts afresh.
    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        let clears = |it: &Self| it.bytes().matches("\x1b[2J").count();
        let before = clears(self);
        self.set_size(columns, rows)
            .until("a redraw", |it| clears(it) > before)
    }

    pub fn set_size(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.received()
            .parser
            .screen_mut()
            .set_size(cells(rows), cells(columns));
        self.line
            .as_ref()
            .unwrap()
            .0
            .resize(size(columns, rows))
            .unwrap();
        self
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill(
            Pid::from_raw(self.child.process_id().unwrap() as i32),
            signal,
        )
        .unwrap();
        self
    }

    /// Closes our end of the line, from the list screen.
    pub fn hang_up(&mut self) -> &mut Self {
        // Closing the writer sends ctrl-d, which a filter ignores.
        self.press("/").loses("? help");
        self.received().closed = true;
        // The reader lets go of the line once it wakes.
        self.press("x").line = None;
        self
    }

    pub fn exit_code(&mut self) -> u32 {
        let status = eventually("the program to end", || self.child.try_wait().unwrap());
        eventually("its last output", || self.received().closed.then_some(()));
        assert_eq!(status.signal(), None);
        status.exit_code()
    }

    pub fn quit(&mut self) -> &mut Self {
        assert_eq!(self.press("q").exit_code(), 0);
        self
    }

    #[track_caller]
    pub fn assert_restored(&self) {
        let screen = self.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(
            format!("{:?}", self.line.as_ref().unwrap().0.get_termios().unwrap()),
            self.first_modes
        );
    }
}

impl Drop for Terminal {
    /// No terminal of any test may be sent a fixture's secret.
    fn drop(&mut self) {
        let screen = self.text();
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
        if std::thread::panicking() {
            eprintln!("The screen:\n{screen}");
        } else {
            assert!(
                !self.bytes().contains("CANARY"),
                "a secret was sent:\n{screen}"
            );
        }
    }
}
