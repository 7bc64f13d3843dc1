//! Runs a program for a limited time, and collects what it prints.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use wait_timeout::ChildExt;

const MAX_ANSWER_BYTES: u64 = 16 << 20;

pub struct Collected {
    /// `None` if the time ran out, and the program was killed.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

pub fn collect(command: &mut Command, timeout: Duration) -> io::Result<Collected> {
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let stdout = drain(child.stdout.take());
    let stderr = drain(child.stderr.take());
    let status = child.wait_timeout(timeout)?;
    if status.is_none() {
        let _ = child.kill().and_then(|()| child.wait());
    }
    // A process that it started, such as ssh's control master, may keep either stream open.
    Ok(Collected {
        status,
        stdout: text_so_far(&stdout, Duration::from_secs(2)),
        stderr: text_so_far(&stderr, Duration::from_millis(200)),
    })
}

fn drain(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (send, pieces) = mpsc::channel();
    std::thread::spawn(move || {
        let mut stream = stream?.take(MAX_ANSWER_BYTES);
        let mut buffer = [0; 16 << 10];
        while let Ok(count @ 1..) = stream.read(&mut buffer) {
            send.send(buffer[..count].to_vec()).ok()?;
        }
        Some(())
    });
    pieces
}

fn text_so_far(pieces: &mpsc::Receiver<Vec<u8>>, patience: Duration) -> String {
    let deadline = Instant::now() + patience;
    let mut bytes = Vec::new();
    while let Ok(piece) = pieces.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        bytes.extend(piece);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
