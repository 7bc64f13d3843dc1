//! Runs a line on another host with `ssh`: on this terminal, or collecting what it prints.

use crate::model::error::{Error, Result};
use crate::text::one_line;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// How ssh ends when the fault is its own.
pub const SSH_FAILED: i32 = 255;
const MAX_ANSWER_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Ssh {
    config: Option<PathBuf>,
    options: Vec<String>,
}

pub struct Answer {
    /// `None` if a signal ended ssh, or the time ran out.
    pub code: Option<i32>,
    pub timed_out: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Answer {
    pub fn last_words(&self) -> Option<String> {
        self.stderr
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .map(one_line)
    }
}

pub fn cannot_start(error: std::io::Error) -> Error {
    Error::failed("cannot run ssh")
        .because(error)
        .hint("Install OpenSSH's client, and put it on PATH.")
}

impl Ssh {
    pub fn new(config: Option<PathBuf>) -> Self {
        // ssh refuses a command for a host that has a RemoteCommand.
        let options = vec!["-oRemoteCommand=none".into()];
        Self { config, options }
    }

    pub fn with(&self, options: &[&str]) -> Self {
        let mut more = self.clone();
        more.options.extend(options.iter().map(ToString::to_string));
        more
    }

    /// Never asks a question. It also gives up by itself, in case Steward ends first.
    pub fn unattended(&self, patience: Duration) -> Self {
        let seconds = patience.as_secs() + 5;
        self.with(&[
            "-oBatchMode=yes",
            &format!("-oConnectTimeout={seconds}"),
            &format!("-oServerAliveInterval={seconds}"),
        ])
    }

    fn to(&self, host: &str) -> Command {
        let mut command = Command::new("ssh");
        if let Some(file) = &self.config {
            command.arg("-F").arg(file);
        }
        command.args(&self.options).args(["--", host]);
        command
    }

    /// A command that keeps this process's input and output.
    pub fn attached(&self, host: &str, line: &str, with_terminal: bool) -> Command {
        let mut command = self
            .with(&[if with_terminal { "-t" } else { "-T" }])
            .to(host);
        command.arg(line);
        command
    }

    /// When the time runs out, the answer has what was printed until then.
    pub fn collect(
        &self,
        host: &str,
        line: &str,
        input: Stdio,
        timeout: Duration,
    ) -> Result<Answer> {
        // The host's forwarded ports may be in use by the operator's own login.
        let mut child = self
            .with(&["-oClearAllForwardings=yes"])
            .attached(host, line, false)
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(cannot_start)?;
        let stdout = drain(child.stdout.take());
        let stderr = drain(child.stderr.take());
        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait().map_err(cannot_start)? {
                break Some(status);
            }
            if started.elapsed() >= timeout {
                let _ = child.kill().and_then(|()| child.wait());
                break None;
            }
            std::thread::sleep(Duration::from_millis(5));
        };
        // A control master may keep either stream open after ssh has ended.
        Ok(Answer {
            code: status.and_then(|status| status.code()),
            timed_out: status.is_none(),
            stdout: text_so_far(&stdout, Duration::from_secs(2)),
            stderr: text_so_far(&stderr, Duration::from_millis(200)),
        })
    }

    /// One login for several commands, so that a password is asked for once.
    pub fn shared(&self, host: &str) -> Shared {
        // A socket's path must be short, which macOS's own temporary folder is not.
        let folder = tempfile::Builder::new()
            .prefix("steward-")
            .tempdir_in("/tmp")
            .ok();
        let ssh = match &folder {
            Some(folder) => self.with(&[
                "-oControlMaster=auto",
                "-oControlPersist=60",
                &format!("-oControlPath={}/socket", folder.path().display()),
            ]),
            None => self.clone(),
        };
        Shared {
            ssh,
            host: host.into(),
            folder,
        }
    }
}

/// Dropping it logs out.
pub struct Shared {
    pub ssh: Ssh,
    host: String,
    folder: Option<tempfile::TempDir>,
}

impl Drop for Shared {
    fn drop(&mut self) {
        if self.folder.is_some() {
            let _ = self.ssh.with(&["-O", "exit"]).to(&self.host).output();
        }
    }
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
