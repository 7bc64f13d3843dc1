//! Runs a line on another host with `ssh`: on this terminal, or collecting what it prints.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::child;
use crate::model::{Error, Result};
use crate::text::one_line;

/// How ssh ends when the fault is its own.
pub const SSH_FAILED: i32 = 255;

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
        let mut ssh = self
            .with(&["-oClearAllForwardings=yes"])
            .attached(host, line, false);
        let ran = child::collect(ssh.stdin(input), timeout).map_err(cannot_start)?;
        Ok(Answer {
            code: ran.status.and_then(|status| status.code()),
            timed_out: ran.status.is_none(),
            stdout: ran.stdout,
            stderr: ran.stderr,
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
