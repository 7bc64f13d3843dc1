//! The bridge process: requests on its stdin, marked replies on its stdout, and a timeout.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Fault;
use super::inside::Inside;
use super::install::Install;
use super::owner::Owner;
use crate::text::one_line;

const LOADER: &str = include_str!("../../assets/bridge/loader.py");
/// Each module comes after those that it imports.
pub const MODULES: [(&str, &str); 8] = [
    ("hermes", include_str!("../../assets/bridge/hermes.py")),
    ("notes", include_str!("../../assets/bridge/notes.py")),
    ("outputs", include_str!("../../assets/bridge/outputs.py")),
    ("jobs", include_str!("../../assets/bridge/jobs.py")),
    (
        "deliveries",
        include_str!("../../assets/bridge/deliveries.py"),
    ),
    ("config", include_str!("../../assets/bridge/config.py")),
    (
        "abilities",
        include_str!("../../assets/bridge/abilities.py"),
    ),
    ("protocol", include_str!("../../assets/bridge/protocol.py")),
];
pub const MARK: &str = "@@steward@@";
/// Hermes itself waits 30 seconds for its jobs lock.
const DEFAULT_TIMEOUT: u64 = 60;
/// Variables that would point Hermes at another home, another Python or an install.
const WITHHELD: [&str; 6] = [
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONSTARTUP",
    "PYTHONINSPECT",
    "HERMES_LAZY_INSTALL_TARGET",
    "HERMES_PROFILE",
];
const FORCED: [(&str, &str); 2] = [
    ("HERMES_DISABLE_LAZY_INSTALLS", "1"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    pub home: PathBuf,
    /// Files of the install, whose change means that it must be asked again.
    pub witnesses: Vec<PathBuf>,
    pub name: String,
    #[serde(default)]
    pid: u32,
}

pub struct Launch<'a> {
    pub install: &'a Install,
    pub owner: &'a Owner,
    pub home: &'a Path,
    /// The user's own folder. This and `home` are paths as Hermes sees them.
    pub user_home: Option<&'a Path>,
    /// The profile's `.env`, which Hermes's imports do not load.
    pub env: BTreeMap<&'a str, &'a str>,
    /// Inherited, so that the home stays locked until the bridge has gone too.
    pub lock: Option<&'a std::fs::File>,
}

impl Launch<'_> {
    pub fn command(&self, timeout_seconds: u64) -> Command {
        let mut command = match &self.install.inside {
            Some(inside) => {
                let home = self.home.to_string_lossy();
                let user_home = self.user_home.unwrap_or(self.home).to_string_lossy();
                inside.command(
                    &[&FORCED[..], &[("HERMES_HOME", &home), ("HOME", &user_home)]].concat(),
                    &WITHHELD,
                )
            }
            None => self.on_this_machine(),
        };
        // Its own process group keeps a hang-up or ctrl-c from cutting a write short.
        command
            .args(["-B", "-c", LOADER, &timeout_seconds.to_string()])
            .current_dir("/")
            .process_group(0);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn on_this_machine(&self) -> Command {
        let mut command = Command::new(&self.install.python);
        if self.owner.is_other {
            let is_kept =
                |name: &str| matches!(name, "PATH" | "LANG" | "TZ") || name.starts_with("HERMES_");
            let kept = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept));
            command
                .uid(self.owner.uid)
                .gid(self.owner.gid)
                .env_clear()
                .envs(kept);
        }
        for name in WITHHELD {
            command.env_remove(name);
        }
        command
            .envs(FORCED)
            .env("HERMES_HOME", self.home)
            .env("HOME", self.user_home.unwrap_or(self.home));
        if self.install.packages.is_some() {
            command.env("PYTHONNOUSERSITE", "1");
        } else if let Some(home) = &self.owner.home_dir
            && std::env::var_os("PYTHONUSERBASE").is_none()
        {
            // A user-level pip install is found through the real home, whichever one Hermes is shown.
            command.env("PYTHONUSERBASE", home.join(".local"));
        }
        command
    }

    /// The profile's variables, without those that would undo what [`Launch::command`] sets.
    pub fn profile_variables(&self) -> BTreeMap<&str, &str> {
        let is_ours = |name: &str| {
            WITHHELD.contains(&name)
                || FORCED.iter().any(|(forced, _)| *forced == name)
                || matches!(name, "HERMES_HOME" | "HOME" | "PATH")
        };
        let mut variables = self.env.clone();
        variables
            .retain(|name, value| !is_ours(name) && !name.contains('\0') && !value.contains('\0'));
        variables
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply<T> {
    Done(T),
    Conflict(String),
    Refused(String),
    Failed(String),
}

pub struct Bridge {
    child: Child,
    requests: Option<Sender<String>>,
    replies: Receiver<String>,
    last_words: Receiver<String>,
    timeout: Duration,
    /// In a container, the process that `child` stands for.
    inside: Option<(Inside, u32)>,
}

/// Each line of a stream, cut into pieces if it is endless.
fn lines(stream: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(stream);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        (reader
            .by_ref()
            .take(1 << 20)
            .read_until(b'\n', &mut line)
            .ok()?
            > 0)
        .then(|| String::from_utf8_lossy(&line).into())
    })
}

/// Drains a stream, and sends its last line once it has closed.
pub fn last_line_of(stream: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (said, last_line) = mpsc::channel();
    std::thread::spawn(move || {
        let last = lines(stream?).filter(|line| !line.trim().is_empty()).last();
        said.send(last.unwrap_or_default()).ok()
    });
    last_line
}

impl Bridge {
    pub fn start(launch: &Launch<'_>) -> Result<(Self, Hello), Fault> {
        let chosen = std::env::var("STEWARD_HERMES_TIMEOUT")
            .ok()
            .and_then(|seconds| seconds.parse::<u32>().ok());
        let seconds = chosen.map_or(DEFAULT_TIMEOUT, u64::from);
        let inherited = launch
            .lock
            .map(nix::unistd::dup)
            .transpose()
            .map_err(std::io::Error::from)?;
        let child = launch.command(seconds).spawn().map_err(|error| {
            Fault::Failed(format!(
                "cannot start {}: {error}",
                launch.install.python.display()
            ))
        })?;
        drop(inherited);

        let mut bridge = Self::attach(child, Duration::from_secs(seconds));
        bridge.send(&MODULES);
        let Install {
            source, packages, ..
        } = launch.install;
        let env = launch.profile_variables();
        let greeting = json!({"op": "hello", "env": env, "source": source, "packages": packages});
        let hello: Hello = bridge.ask(&greeting)?;
        bridge.inside = launch
            .install
            .inside
            .clone()
            .map(|inside| (inside, hello.pid));
        let is_right_home = if bridge.inside.is_some() {
            hello.home == launch.home
        } else {
            hello.home.canonicalize().ok() == launch.home.canonicalize().ok()
        };
        if !is_right_home {
            return Err(Fault::Refused(format!(
                "Hermes opened {} instead of {}",
                hello.home.display(),
                launch.home.display()
            )));
        }
        Ok((bridge, hello))
    }

    /// Gives each pipe a thread, so that a bridge that stops reading or floods a pipe cannot block us.
    fn attach(mut child: Child, timeout: Duration) -> Self {
        let (requests, pending) = mpsc::channel::<String>();
        let (reply, replies) = mpsc::channel();
        let last_words = last_line_of(child.stderr.take());
        if let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) {
            std::thread::spawn(move || -> std::io::Result<()> {
                for request in pending {
                    stdin.write_all(request.as_bytes())?;
                }
                Ok(())
            });
            std::thread::spawn(move || {
                for line in lines(stdout) {
                    if let Some(answer) = line.strip_prefix(MARK)
                        && reply.send(answer.to_owned()).is_err()
                    {
                        break;
                    }
                }
            });
        }
        Self {
            child,
            requests: Some(requests),
            replies,
            last_words,
            timeout,
            inside: None,
        }
    }

    fn send(&self, message: &impl Serialize) {
        if let Some(requests) = &self.requests {
            // If it has died, the missing reply says so.
            let _ = requests.send(format!("{}\n", json!(message)));
        }
    }

    pub fn ask<T: serde::de::DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
    ) -> Result<T, Fault> {
        self.send(request);
        let line = self.replies.recv_timeout(self.timeout).map_err(|error| {
            if let Some((inside, pid)) = &self.inside {
                inside.kill(*pid);
            }
            let place = if self.inside.is_some() {
                ", or its container did"
            } else {
                ""
            };
            let status = self.kill();
            let said = self
                .last_words
                .recv_timeout(Duration::from_millis(200))
                .ok()
                .filter(|said| !said.is_empty());
            let said = said.map_or(String::new(), |said| format!(": {}", one_line(&said)));
            Fault::Failed(match error {
                RecvTimeoutError::Timeout => {
                    format!(
                        "Hermes did not answer in {} s and was stopped{said}",
                        self.timeout.as_secs()
                    )
                }
                RecvTimeoutError::Disconnected => {
                    format!("Hermes ended without an answer{place} ({status}){said}")
                }
            })
        })?;
        match serde_json::from_str(&line) {
            Ok(Reply::Done(answer)) => Ok(answer),
            Ok(Reply::Conflict(what)) => Err(Fault::Conflict(one_line(&what))),
            Ok(Reply::Refused(why)) => Err(Fault::Refused(one_line(&why))),
            Ok(Reply::Failed(why)) => Err(Fault::Failed(one_line(&why))),
            Err(_) => Err(Fault::Failed(
                "Hermes gave an answer that could not be read".into(),
            )),
        }
    }

    /// Once this returns, the bridge can write nothing more.
    fn kill(&mut self) -> String {
        if self.requests.take().is_some() {
            let _ = killpg(
                nix::unistd::Pid::from_raw(self.child.id() as i32),
                Signal::SIGKILL,
            );
        }
        self.child
            .wait()
            .map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Bridge {
    /// An idle bridge has no write under way.
    fn drop(&mut self) {
        self.kill();
    }
}
