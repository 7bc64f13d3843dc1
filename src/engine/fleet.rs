//! `steward check` on many hosts, through the user's own OpenSSH.

use crate::health::finding::Severity;
use crate::text::one_line;
use serde::Serialize;
use serde_json::Value;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

const MAX_ANSWER_BYTES: u64 = 16 << 20;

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
pub enum Status {
    Unreachable,
    Timeout,
    NoSteward,
    Failed,
    Error,
    Warning,
    Ok,
}

impl Status {
    pub fn word(self) -> String {
        crate::syntax::loose::show(&serde_json::json!(self))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Host {
    pub host: String,
    pub status: Status,
    pub errors: usize,
    pub warnings: usize,
    /// The leading finding, or why there is none to show.
    pub message: String,
    pub findings: Vec<Value>,
}

pub fn worst_first(hosts: &mut [Host]) {
    hosts.sort_by(|a, b| (a.status, b.errors, b.warnings, &a.host).cmp(&(b.status, a.errors, a.warnings, &b.host)));
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

impl Fleet {
    fn ssh(&self, options: &[&str], host: &str, subcommand: &[&str]) -> Command {
        let mut command = Command::new("ssh");
        command.args(self.ssh_config.iter().flat_map(|file| ["-F".as_ref(), file.as_os_str()]));
        // Without a login shell, PATH lacks the folders that people install into.
        let script = r#"PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin"; exec "$0" "$@""#;
        let words = [script, &self.steward]
            .into_iter()
            .chain(self.arguments.iter().map(String::as_str))
            .chain(subcommand.iter().copied());
        command
            .args(options)
            .args(["--", host])
            .arg(format!("sh -c {}", words.map(quoted).collect::<Vec<_>>().join(" ")));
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
            std::iter::from_fn(|| self.hosts.get(next.fetch_add(1, Ordering::Relaxed)))
                .for_each(|host| done(self.check_one(host)))
        };
        std::thread::scope(|threads| (0..self.parallel.min(self.hosts.len())).for_each(|_| _ = threads.spawn(work)));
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
        let [connect, alive] =
            ["ConnectTimeout", "ServerAliveInterval"].map(|name| format!("-o{name}={}", self.timeout.as_secs() + 5));
        let (code, stdout, stderr) =
            match run(self.ssh(&["-T", "-oBatchMode=yes", &connect, &alive], host, &["check", "--json"]), self.timeout)
            {
                Ok(Some(answer)) => answer,
                Ok(None) => return row(Status::Timeout, format!("no answer in {} s", self.timeout.as_secs())),
                Err(error) => return row(Status::Unreachable, format!("cannot run ssh: {error}")),
            };
        // A login script may print before Steward does.
        let documents = stdout
            .match_indices("{\"version\"")
            .map(|(at, _)| serde_json::Deserializer::from_str(&stdout[at..]).into_iter::<Value>().next());
        let document = documents.flatten().find_map(Result::ok).unwrap_or_default();
        let said = document["error"]["message"]
            .as_str()
            .or(stderr.lines().rfind(|line| !line.trim().is_empty()))
            .map(one_line);
        match (code, document["findings"].as_array()) {
            (_, Some(findings)) if document["version"] == 1 => {
                let count = |severity: Severity| {
                    findings.iter().filter(|finding| finding["severity"] == severity.word()).count()
                };
                let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
                let status = if errors > 0 {
                    Status::Error
                } else if warnings > 0 {
                    Status::Warning
                } else {
                    Status::Ok
                };
                let leading = findings
                    .first()
                    .filter(|_| status != Status::Ok)
                    .map(|finding| ["profile", "message"].map(|key| finding[key].as_str().unwrap_or_default()));
                Host {
                    errors,
                    warnings,
                    findings: findings.clone(),
                    ..row(status, leading.map_or("nothing is wrong".into(), |parts| parts.join(": ")))
                }
            }
            (_, Some(_)) => row(Status::Failed, "its Steward answers in a newer format; upgrade this one".into()),
            (Some(255), _) => row(Status::Unreachable, said.unwrap_or_else(|| "ssh could not connect".into())),
            (Some(127), _) => row(
                Status::NoSteward,
                format!("{} is not installed there; copy it to ~/.local/bin, or name it with --steward", self.steward),
            ),
            _ => row(Status::Failed, said.unwrap_or_else(|| "it gave no findings".into())),
        }
    }
}

/// The exit code and both streams; `None` if the time ran out.
fn run(mut command: Command, timeout: Duration) -> std::io::Result<Option<(Option<i32>, String, String)>> {
    fn collect(stream: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
        let (send, text) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stream.map(|stream| stream.take(MAX_ANSWER_BYTES).read_to_end(&mut bytes));
            send.send(String::from_utf8_lossy(&bytes).into_owned())
        });
        text
    }
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr, started) = (collect(child.stdout.take()), collect(child.stderr.take()), Instant::now());
    while started.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            // A persistent control master keeps stderr open after ssh has ended.
            let (out, err) =
                (stdout.recv_timeout(Duration::from_secs(2)), stderr.recv_timeout(Duration::from_millis(200)));
            return Ok(Some((status.code(), out.unwrap_or_default(), err.unwrap_or_default())));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).map(|_| None)
}
