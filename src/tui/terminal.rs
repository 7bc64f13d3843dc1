//! Takes the terminal over and gives it back: on quit, on panic, and around another program.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::Print;
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};

use crate::ledger::drafts::read_edited;
use crate::model::{Error, Result};

/// In this mode the terminal turns the wheel into arrow keys itself, so text can still be selected.
const WHEEL_AS_ARROWS: [&str; 2] = ["\x1b[?1007h", "\x1b[?1007l"];
/// Button presses only: reporting every move would be noise on a slow link.
const MOUSE_BUTTONS: [&str; 2] = ["\x1b[?1000h\x1b[?1006h", "\x1b[?1006l\x1b[?1000l"];

/// Standard output, a whole frame at a time.
#[derive(Default)]
pub struct Frames(Vec<u8>);

impl Write for Frames {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = with_basic_colours(&String::from_utf8_lossy(&std::mem::take(&mut self.0)));
        io::stdout()
            .write_all(frame.as_bytes())
            .and_then(|()| io::stdout().flush())
    }
}

/// Crossterm names even the first sixteen colours in the 256-colour form, which a 16-colour terminal misreads.
fn with_basic_colours(frame: &str) -> String {
    const INDEXED: &str = "\x1b[38;5;";
    let mut parts = frame.split(INDEXED);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let (index, rest) = part.split_at(part.find([';', 'm']).unwrap_or(0));
        text + &match index.parse::<u8>() {
            Ok(index @ 0..8) => format!("\x1b[3{index}"),
            Ok(index @ 8..16) => format!("\x1b[9{}", index - 8),
            _ => format!("{INDEXED}{index}"),
        } + rest
    })
}

pub fn enter(mouse: bool) -> io::Result<()> {
    enable_raw_mode()?;
    let wheel = if mouse {
        MOUSE_BUTTONS[0]
    } else {
        WHEEL_AS_ARROWS[0]
    };
    execute!(
        io::stdout(),
        EnterAlternateScreen,
        EnableBracketedPaste,
        Print(wheel),
        cursor::Hide
    )
}

/// After a hang-up there is nothing left to restore, so failures are ignored.
pub fn leave() {
    let _ = execute!(
        io::stdout(),
        Print(MOUSE_BUTTONS[1]),
        Print(WHEEL_AS_ARROWS[1]),
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show
    );
    let _ = disable_raw_mode();
}

pub fn ring() {
    let _ = execute!(io::stdout(), Print('\x07'));
}

/// A panic on any thread ends the program, with its message on a usable terminal.
pub fn restore_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        leave();
        report(info);
        std::process::exit(101);
    }));
}

/// Lets the operator edit a text in their own editor, through a private file.
/// The file stays, so that what the editor saved outlives a hang-up.
pub fn edit(file: &Path, text: &str) -> Result<String> {
    let failed =
        |error: io::Error| Error::failed("cannot hand the text to your editor").because(error);
    let editor = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|command| !command.trim().is_empty())
        .unwrap_or("vi".into());
    crate::durable::replace(file, text.as_bytes(), crate::durable::PRIVATE).map_err(failed)?;
    // Through the shell, because $EDITOR may carry its own arguments.
    let status = Command::new("sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(file)
        .status()
        .map_err(failed)?;
    if !status.success() {
        return Err(Error::failed(format!(
            "{editor} ended with {status}; your text here is unchanged"
        )));
    }
    read_edited(file, text)
}
