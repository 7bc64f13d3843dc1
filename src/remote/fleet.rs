//! `steward check` on many hosts, through the user's own OpenSSH.

use crate::health::finding::Severity;
use crate::remote::ssh::{quoted, run};
use crate::text::one_line;
use serde::Serialize;
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Fleet {
    pub hosts: Vec<String>,
    pub ssh_config: Option<PathBuf>,
    pub parallel: usize,
    pub timeout: Duration,
    /// The remote program, and the options to give it.
    pub steward: String,
    pub arguments: Vec<String>,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostStatus {
    Unreachable,
    Timeout,
    NoSteward,
    Failed,
    Error,
    Warning,
    Ok,
}

impl HostStatus {
    pub fn word(self) -> String {
        crate::syntax::loose::show(&serde_json::json!(self))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Host {
    pub host: String,
    pub status: HostStatus,
    pub errors: usize,
    pub warnings: usize,
    /// The leading finding, or why there is none to show.
    pub message: String,
    pub findings: Vec<Value>,
}

pub fn worst_first(hosts: &mut [Host]) {
    hosts.sort_by(|a, b| {
        (a.status, b.errors, b.warnings, &a.host).cmp(&(b.status, a.errors, a.warnings, &b.host))
    });
}

impl Fleet {
    fn ssh(&self, options: &[&str], host: &str, subcommand: &[&str]) -> Command {
        let mut command = Command::new("ssh");
        command.args(
            self.ssh_config
                .iter()
                .flat_map(|file| ["-F".as_ref(), file.as_os_str()]),
        );
        // Without a login shell, PATH lacks the folders that people install into.
        let script = r#"PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin"; exec "$0" "$@""#;
        let words = [script, &self.steward]
            .into_iter()
            .chain(self.arguments.iter().map(String::as_str))
            .chain(subcommand.iter().copied());
        command.args(options).args(["--", host]).arg(format!(
            "sh -c {}",
            words.map(quoted).collect::<Vec<_>>().join(" ")
        ));
        command
    }

    /// The command that opens a host's own Steward on this terminal.
    pub fn open(&self, host: &str) -> Command {
        self.ssh(&["-t"], host, &[])
    }

    /// Checks every host, telling `done` of each as it answers.
    pub fn check(&self, done: &(dyn Fn(Host) + Sync)) {
        let next = AtomicUsize::new(0);
        let work = || {
            for host in std::iter::from_fn(|| self.hosts.get(next.fetch_add(1, Ordering::Relaxed)))
            {
                done(self.check_one(host));
            }
        };
        std::thread::scope(|threads| {
            for _ in 0..self.parallel.min(self.hosts.len()) {
                threads.spawn(work);
            }
        });
    }

    fn check_one(&self, host: &str) -> Host {
        let row = |status, message: String| Host {
            host: host.into(),
            status,
            errors: 0,
            warnings: 0,
            message,
            findings: Vec::new(),
        };
        // If Steward ends first, nobody is left to stop an ssh that waits on a dead host.
        let [connect, alive] = ["ConnectTimeout", "ServerAliveInterval"]
            .map(|name| format!("-o{name}={}", self.timeout.as_secs() + 5));
        let (code, stdout, stderr) = match run(
            self.ssh(
                &["-T", "-oBatchMode=yes", &connect, &alive],
                host,
                &["check", "--json"],
            ),
            self.timeout,
        ) {
            Ok(Some(answer)) => answer,
            Ok(None) => {
                return row(
                    HostStatus::Timeout,
                    format!("no answer in {} s", self.timeout.as_secs()),
                );
            }
            Err(error) => return row(HostStatus::Unreachable, format!("cannot run ssh: {error}")),
        };
        // A login script may print before Steward does.
        let documents = stdout.match_indices("{\"version\"").map(|(at, _)| {
            serde_json::Deserializer::from_str(&stdout[at..])
                .into_iter::<Value>()
                .next()
        });
        let document = documents.flatten().find_map(Result::ok).unwrap_or_default();
        let said = document["error"]["message"]
            .as_str()
            .or(stderr.lines().rfind(|line| !line.trim().is_empty()))
            .map(one_line);
        match (code, document["findings"].as_array()) {
            (_, Some(findings)) if document["version"] == 1 => {
                let count = |severity: Severity| {
                    findings
                        .iter()
                        .filter(|finding| {
                            finding["severity"] == severity.word()
                                && finding["acknowledged"] != true
                        })
                        .count()
                };
                let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
                let status = if errors > 0 {
                    HostStatus::Error
                } else if warnings > 0 {
                    HostStatus::Warning
                } else {
                    HostStatus::Ok
                };
                let message = match findings
                    .iter()
                    .find(|finding| finding["acknowledged"] != true)
                {
                    Some(leading) if status != HostStatus::Ok => ["profile", "message"]
                        .map(|key| leading[key].as_str().unwrap_or_default())
                        .join(": "),
                    _ => "nothing is wrong".into(),
                };
                Host {
                    errors,
                    warnings,
                    findings: findings.clone(),
                    ..row(status, message)
                }
            }
            (_, Some(_)) => row(
                HostStatus::Failed,
                "its Steward answers in a newer format; upgrade this one".into(),
            ),
            (Some(255), _) => row(
                HostStatus::Unreachable,
                said.unwrap_or_else(|| "ssh could not connect".into()),
            ),
            (Some(127), _) => row(
                HostStatus::NoSteward,
                format!(
                    "{} is not installed there; copy it to ~/.local/bin, or name it with --steward",
                    self.steward
                ),
            ),
            _ => row(
                HostStatus::Failed,
                said.unwrap_or_else(|| "it gave no findings".into()),
            ),
        }
    }
}
