//! The bridge process: requests on its stdin, marked replies on its stdout, and a timeout.

use crate::door::Fault;
use crate::door::install::Install;
use crate::door::owner::Owner;
use crate::plan::abilities::Abilities;
use crate::text::one_line;
use nix::sys::signal::{Signal, killpg};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

pub const SCRIPT: &str = include_str!("../../assets/bridge.py");
const MARK: &str = "@@steward@@";
/// Hermes itself waits 30 seconds for its jobs lock.
const DEFAULT_TIMEOUT: u64 = 60;
/// Variables that would point Hermes at another home, another Python or an install.
const WITHHELD: [&str; 6] =
    ["PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONINSPECT", "HERMES_LAZY_INSTALL_TARGET", "HERMES_PROFILE"];
const FORCED: [(&str, &str); 2] = [("HERMES_DISABLE_LAZY_INSTALLS", "1"), ("AWS_EC2_METADATA_DISABLED", "true")];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    pub home: PathBuf,
    /// Files of the install, whose change means that it must be asked again.
    pub witnesses: Vec<PathBuf>,
    pub abilities: Abilities,
}

pub struct Launch<'a> {
    pub install: &'a Install,
    pub owner: &'a Owner,
    pub home: &'a Path,
    /// The user's own folder, as Hermes should see it.
    pub user_home: Option<&'a Path>,
    /// The profile's `.env`, which Hermes's imports do not load.
    pub env: BTreeMap<&'a str, &'a str>,
    /// Inherited, so that the home stays locked until the bridge has gone too.
    pub lock: Option<&'a std::fs::File>,
}

pub struct Bridge {
    child: Child,
    requests: Option<Sender<String>>,
    replies: Receiver<String>,
    last_words: Receiver<String>,
    timeout: Duration,
}

/// Each line of a stream, cut into pieces if it is endless.
fn lines(stream: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(stream);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        (reader.by_ref().take(1 << 20).read_until(b'\n', &mut line).ok()? > 0)
            .then(|| String::from_utf8_lossy(&line).into())
    })
}

impl Bridge {
    pub fn start(mut launch: Launch<'_>) -> Result<(Self, Hello), Fault> {
        let seconds = std::env::var("STEWARD_HERMES_TIMEOUT")
            .ok()
            .and_then(|seconds| seconds.parse::<u32>().ok())
            .map_or(DEFAULT_TIMEOUT, u64::from);
        let python = &launch.install.python;
        let mut command = Command::new(python);
        // Its own process group keeps a hang-up or ctrl-c from cutting a write short.
        command.args(["-B", "-c", SCRIPT, &seconds.to_string()]).current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if launch.owner.is_other {
            let kept = std::env::vars_os().filter(|(name, _)| {
                name.to_str().is_some_and(|name| matches!(name, "PATH" | "LANG" | "TZ") || name.starts_with("HERMES_"))
            });
            command.uid(launch.owner.uid).gid(launch.owner.gid).env_clear().envs(kept);
        }
        WITHHELD.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(FORCED).env("HERMES_HOME", launch.home).env("HOME", launch.user_home.unwrap_or(launch.home));
        // A user-level pip install is found through the real home, whichever one Hermes is shown.
        command.envs(
            launch
                .owner
                .home_dir
                .iter()
                .filter(|_| std::env::var_os("PYTHONUSERBASE").is_none())
                .map(|home| ("PYTHONUSERBASE", home.join(".local"))),
        );
        let inherited = launch.lock.map(nix::unistd::dup).transpose().map_err(std::io::Error::from)?;
        let mut child =
            command.spawn().map_err(|error| Fault::Failed(format!("cannot start {}: {error}", python.display())))?;
        drop(inherited);
        let ((requests, pending), (reply, replies), (said, last_words)) =
            (mpsc::channel::<String>(), mpsc::channel(), mpsc::channel());
        if let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        {
            // A thread each, so that a bridge that stops reading or floods a pipe cannot block us.
            std::thread::spawn(move || pending.iter().try_for_each(|request| stdin.write_all(request.as_bytes())));
            std::thread::spawn(move || {
                lines(stdout)
                    .filter_map(|line| line.strip_prefix(MARK).map(str::to_owned))
                    .try_for_each(|line| reply.send(line))
            });
            std::thread::spawn(move || {
                said.send(lines(stderr).filter(|line| !line.trim().is_empty()).last().unwrap_or_default())
            });
        }
        let mut bridge =
            Self { child, requests: Some(requests), replies, last_words, timeout: Duration::from_secs(seconds) };
        let ours = |name: &str| {
            WITHHELD.contains(&name)
                || FORCED.iter().any(|(forced, _)| *forced == name)
                || matches!(name, "HERMES_HOME" | "HOME" | "PATH")
        };
        launch.env.retain(|name, value| !ours(name) && !name.contains('\0') && !value.contains('\0'));
        let hello: Hello = bridge.ask(&json!({"op": "hello", "env": launch.env, "source": launch.install.source}))?;
        if hello.home.canonicalize().ok() != launch.home.canonicalize().ok() {
            return Err(Fault::Refused(format!(
                "Hermes opened {} instead of {}",
                hello.home.display(),
                launch.home.display()
            )));
        }
        Ok((bridge, hello))
    }

    pub fn ask<T: serde::de::DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T, Fault> {
        // If it has died, the missing reply says so.
        let _ = self.requests.as_ref().map(|requests| requests.send(format!("{}\n", json!(request))));
        let line = self.replies.recv_timeout(self.timeout).map_err(|error| {
            let status = self.kill();
            let said = self.last_words.recv_timeout(Duration::from_millis(200)).ok().filter(|said| !said.is_empty());
            let said = said.map_or(String::new(), |said| format!(": {}", one_line(&said)));
            Fault::Failed(match error {
                RecvTimeoutError::Timeout => {
                    format!("Hermes did not answer in {} s and was stopped{said}", self.timeout.as_secs())
                }
                RecvTimeoutError::Disconnected => format!("Hermes ended without an answer ({status}){said}"),
            })
        })?;
        let mut reply: Value = serde_json::from_str(&line).unwrap_or_default();
        match (reply["refused"].as_str(), reply["failed"].as_str()) {
            (Some(why), _) => Err(Fault::Refused(one_line(why))),
            (_, Some(why)) => Err(Fault::Failed(one_line(why))),
            _ => (reply.get_mut("done").and_then(|done| serde_json::from_value(done.take()).ok()))
                .ok_or_else(|| Fault::Failed("Hermes gave an answer that could not be read".into())),
        }
    }

    /// Once this returns, no write of its can land any more.
    fn kill(&mut self) -> String {
        if self.requests.take().is_some() {
            let _ = killpg(nix::unistd::Pid::from_raw(self.child.id() as i32), Signal::SIGKILL);
        }
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Bridge {
    /// Between requests it holds nothing unwritten.
    fn drop(&mut self) {
        self.kill();
    }
}
