//! The container that Hermes runs in, as Docker's or Podman's command shows it from the host.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::child;
use crate::model::{Error, Result};
use crate::syntax::json::value_or_null;
use crate::syntax::loose;
use crate::text::one_line;

/// Where the official image keeps the home.
const USUAL_HOME: &str = "/opt/data";
const PATIENCE: Duration = Duration::from_secs(20);
/// How long a list of the container's processes is reused.
const SIGHTING_LIFE: Duration = Duration::from_secs(10);
/// The same, when the list lacks the pid that is asked about.
const SHORTEST_SIGHTING_LIFE: Duration = Duration::from_secs(1);

/// `docker`, or a program that takes the same arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerEngine(pub PathBuf);

impl ContainerEngine {
    /// Docker, unless only Podman is installed.
    pub fn usual() -> Self {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let is_installed =
            |name: &&str| std::env::split_paths(&folders).any(|folder| folder.join(name).is_file());
        let program = ["docker", "podman"].into_iter().find(is_installed);
        Self(program.unwrap_or("docker").into())
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let program = self.0.display();
        let mut command = Command::new(&self.0);
        command.args(arguments).stdin(Stdio::null());
        let ran = child::collect(&mut command, PATIENCE).map_err(|error| {
            Error::failed(format!("cannot run {program}"))
                .because(error)
                .hint("Install Docker or Podman, or name its command in STEWARD_CONTAINER_ENGINE.")
        })?;
        let why = match ran.status {
            Some(status) if status.success() => return Ok(ran.stdout),
            Some(status) => {
                let said = [one_line(&ran.stderr), one_line(&ran.stdout)];
                let said = said.into_iter().find(|said| !said.is_empty());
                let said = said.unwrap_or(status.to_string());
                format!("{} failed: {said}", arguments[0])
            }
            None => format!("did not answer in {} s", PATIENCE.as_secs()),
        };
        Err(Error::failed(format!("{program} {why}")))
    }

    fn inspect(&self, names: &[&str]) -> Result<Value> {
        Ok(value_or_null(
            &self.run(&[&["container", "inspect", "--"], names].concat())?,
        ))
    }

    /// The name of a running container that has the folder mounted: the gateway's, where a dashboard has it too.
    pub fn mounting(&self, folder: &Path) -> Option<String> {
        let running = self
            .run(&["ps", "--quiet"])
            .ok()
            .filter(|ids| !ids.trim().is_empty())?;
        let described = self
            .inspect(&running.split_whitespace().collect::<Vec<_>>())
            .ok()?;
        let has_it = |it: &&Value| {
            let mounts = Mounts::of(it);
            mounts.0.iter().any(|(host, _)| host == folder)
                || mounts.to_host(&home_inside(it)).as_deref() == Some(folder)
        };
        let lacks_gateway = |it: &&Value| {
            !loose::texts(&it["Args"])
                .iter()
                .any(|word| word.split(' ').any(|word| word == "gateway"))
        };
        let name = &described
            .as_array()?
            .iter()
            .filter(has_it)
            .min_by_key(lacks_gateway)?["Name"];
        Some(name.as_str()?.trim_start_matches('/').into())
    }
}

fn home_inside(described: &Value) -> PathBuf {
    let mut variables = described["Config"]["Env"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    variables
        .find_map(|variable| variable.strip_prefix("HERMES_HOME="))
        .unwrap_or(USUAL_HOME)
        .into()
}

/// Each as its path on the host, and its path inside.
#[derive(Debug)]
pub struct Mounts(Vec<(PathBuf, PathBuf)>);

impl Mounts {
    fn of(described: &Value) -> Self {
        let mount = |it: &Value| {
            let host = Path::new(it["Source"].as_str().filter(|source| !source.is_empty())?);
            Some((
                host.canonicalize().unwrap_or(host.into()),
                it["Destination"].as_str()?.into(),
            ))
        };
        let listed = described["Mounts"].as_array().into_iter().flatten();
        Self(listed.filter_map(mount).collect())
    }

    pub fn to_host(&self, inside: &Path) -> Option<PathBuf> {
        translate(inside, self.0.iter().map(|(host, inside)| (inside, host)))
    }

    pub fn to_inside(&self, host: &Path) -> Option<PathBuf> {
        translate(host, self.0.iter().map(|(host, inside)| (host, inside)))
    }
}

/// Maps a path through the innermost mount that holds it.
fn translate<'a>(
    path: &Path,
    folders: impl Iterator<Item = (&'a PathBuf, &'a PathBuf)>,
) -> Option<PathBuf> {
    let translated = folders.filter_map(|(from, to)| Some((path.strip_prefix(from).ok()?, to)));
    let (rest, to) = translated.min_by_key(|(rest, _)| rest.components().count())?;
    Some(to.components().chain(rest.components()).collect())
}

#[derive(Debug)]
pub enum Sighting {
    /// With each process's line from `/proc`, by its pid inside.
    Running(HashMap<i64, String>),
    /// With the engine's word for it, such as `exited` or `paused`.
    Stopped(String),
    Unknown(Error),
}

#[derive(Debug)]
pub struct Container {
    pub engine: ContainerEngine,
    pub name: String,
    pub mounts: Mounts,
    home_inside: PathBuf,
    last_sighting: Mutex<Option<(Instant, Arc<Sighting>)>>,
}

impl PartialEq for Container {
    fn eq(&self, other: &Self) -> bool {
        (&self.engine, &self.name) == (&other.engine, &other.name)
    }
}

impl Eq for Container {}

impl Container {
    pub fn find(engine: ContainerEngine, name: &str) -> Result<Self> {
        const HINT: &str = "Check the name, and that you may use the engine. Without --container, --home DIR still reads the home.";
        let found = engine.inspect(&[name]).map_err(|error| match error.hint {
            Some(_) => error,
            None => error.hint(HINT),
        })?;
        Ok(Self {
            engine,
            name: name.into(),
            mounts: Mounts::of(&found[0]),
            home_inside: home_inside(&found[0]),
            last_sighting: Mutex::default(),
        })
    }

    /// Where its home is on the host.
    pub fn home(&self) -> Result<PathBuf> {
        self.mounts.to_host(&self.home_inside).ok_or_else(|| {
            let inside = self.home_inside.display();
            let message = format!("the container {} has no volume at {inside}", self.name);
            Error::failed(message).hint(
                "Mount one there, or the home is lost with the container. \
                 If the home is another of its mounts, add --home DIR.",
            )
        })
    }

    /// The source of its home's mount, if that is no path on this host. Docker Desktop gives one in its own machine.
    pub fn foreign_source(&self) -> Option<PathBuf> {
        let source = self.mounts.to_host(&self.home_inside)?;
        matches!(source.try_exists(), Ok(false)).then_some(source)
    }

    /// Takes a folder of this host for its home, unless the two can be seen to differ.
    pub fn with_home_at(mut self, folder: &Path) -> Result<Self> {
        for file in ["config.yaml", "cron/jobs.json"] {
            let path = self.home_inside.join(file);
            let inside = self.script(
                None,
                r#"cat -- "$1" 2>/dev/null; true"#,
                &[&path.to_string_lossy()],
            );
            let here = std::fs::read(folder.join(file)).unwrap_or_default();
            if inside.is_ok_and(|inside| inside != String::from_utf8_lossy(&here)) {
                return Err(Error::usage(format!(
                    "{} is not the home of the container {}: their {file} differ",
                    folder.display(),
                    self.name
                ))
                .hint("Name the folder that you mounted into it."));
            }
        }
        self.mounts
            .0
            .insert(0, (folder.into(), self.home_inside.clone()));
        Ok(self)
    }

    /// Runs a shell script inside, as the user if one is given. Its arguments are never read as shell.
    pub fn script(&self, user: Option<&str>, script: &str, arguments: &[&str]) -> Result<String> {
        let as_user: Vec<&str> = user.into_iter().flat_map(|user| ["--user", user]).collect();
        let shell = ["--", &self.name, "sh", "-c", script, "sh"];
        let words = [&["exec"], &as_user[..], &shell, arguments];
        self.engine.run(&words.concat())
    }

    pub fn sighting(&self) -> Arc<Sighting> {
        self.sighting_within(SIGHTING_LIFE)
    }

    fn sighting_within(&self, life: Duration) -> Arc<Sighting> {
        let mut last = self
            .last_sighting
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(taken, _)| taken.elapsed() > life);
        let (_, sighting) = last.get_or_insert_with(|| {
            let sighting = Arc::new(self.look());
            (Instant::now(), sighting)
        });
        sighting.clone()
    }

    pub fn look(&self) -> Sighting {
        // A process may end while the list is read.
        match self.script(None, "cat /proc/[0-9]*/stat 2>/dev/null; true", &[]) {
            Ok(lines) => {
                let by_pid =
                    |line: &str| Some((line.split(' ').next()?.parse().ok()?, line.into()));
                Sighting::Running(lines.lines().filter_map(by_pid).collect())
            }
            Err(failure) => match self.engine.inspect(&[&self.name]) {
                Ok(found) => match found[0]["State"]["Status"].as_str() {
                    Some("running") | None => Sighting::Unknown(failure),
                    Some(status) => Sighting::Stopped(status.into()),
                },
                Err(error) => Sighting::Unknown(error),
            },
        }
    }

    /// A process's line from the container's `/proc`, if it has that pid.
    pub fn stat_of(&self, pid: i64) -> Option<String> {
        let stat_in = |sighting: Arc<Sighting>| match &*sighting {
            Sighting::Running(all) => all.get(&pid).cloned(),
            Sighting::Stopped(_) | Sighting::Unknown(_) => None,
        };
        stat_in(self.sighting()).or_else(|| stat_in(self.sighting_within(SHORTEST_SIGHTING_LIFE)))
    }

    /// A folder's path inside with its links resolved, or `None` if it is not one.
    pub fn real_folder(&self, path: &str) -> Result<Option<PathBuf>> {
        let printed = self.script(None, r#"cd -- "$1" 2>/dev/null && pwd -P; true"#, &[path])?;
        Ok(printed.strip_suffix('\n').map(Into::into))
    }
}
