//! Copies to the operator's own clipboard, wherever they sit.

use crate::text::Shown;
use crossterm::Command as _;
use crossterm::clipboard::CopyToClipboard;
use std::io::Write;
use std::process::{Command, Stdio};

/// On X11 the copied text lives only as long as this does.
#[derive(Default)]
pub struct Clipboard(Option<arboard::Clipboard>);

impl Clipboard {
    /// Returns "Copied" where that is known, and "Sent" where only the terminal can know.
    pub fn copy(&mut self, text: &Shown) -> &'static str {
        let text: &str = text;
        let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let on_desktop = !is_set("SSH_CONNECTION")
            && !is_set("SSH_TTY")
            && (cfg!(target_os = "macos") || is_set("DISPLAY"));
        if on_desktop {
            self.0 = self.0.take().or_else(|| arboard::Clipboard::new().ok());
            if let Some(clipboard) = &mut self.0
                && clipboard.set_text(text).is_ok()
            {
                return "Copied";
            }
        }
        let mut sequence = String::new();
        let _ = CopyToClipboard::to_clipboard_from(text).write_ansi(&mut sequence);
        let _ = std::io::stdout()
            .write_all(sequence.as_bytes())
            .and_then(|()| std::io::stdout().flush());
        if is_set("TMUX") {
            let text = text.to_owned();
            std::thread::spawn(move || through_tmux(&text));
        }
        "Sent"
    }
}

/// By default tmux drops a program's OSC 52, but sends its own when asked.
fn through_tmux(text: &str) -> std::io::Result<()> {
    let mut tmux = Command::new("tmux")
        .args(["load-buffer", "-w", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let written = tmux
        .stdin
        .take()
        .map(|mut stdin| stdin.write_all(text.as_bytes()))
        .transpose();
    tmux.wait().and(written).map(drop)
}
