//! Runs a program on another host with `ssh`, and collects what it prints within a time limit.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

pub const MAX_ANSWER_BYTES: u64 = 16 << 20;

pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// The exit code and both streams; `None` if the time ran out.
pub fn run(
    mut command: Command,
    timeout: Duration,
) -> std::io::Result<Option<(Option<i32>, String, String)>> {
    fn collect(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
        let (send, text) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stream.map(|stream| stream.take(MAX_ANSWER_BYTES).read_to_end(&mut bytes));
            send.send(String::from_utf8_lossy(&bytes).into_owned())
        });
        text
    }
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (stdout, stderr, started) = (
        collect(child.stdout.take()),
        collect(child.stderr.take()),
        Instant::now(),
    );
    while started.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            // A persistent control master keeps stderr open after ssh has ended.
            let (out, err) = (
                stdout.recv_timeout(Duration::from_secs(2)),
                stderr.recv_timeout(Duration::from_millis(200)),
            );
            return Ok(Some((
                status.code(),
                out.unwrap_or_default(),
                err.unwrap_or_default(),
            )));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).map(|_| None)
}
