//! A profile's folder. Whatever is read through it is present, absent or unreadable, and never just empty.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::{self, MAX_JSON_BYTES, MAX_TEXT_BYTES};
use super::sqlite::Asked;
use super::tables::Db;
use super::{process, sqlite};
use crate::container::Container;
use crate::home::{CONFIG, DELIVERIES, ENV, EXECUTIONS, JOBS, NOTEPAD, STATE};
use crate::model::{Flavor, Problem, ProblemKind, Process, ProfileName, Source, StoreKind};
use crate::syntax::{self, Document, SyntaxError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProfileDir {
    pub name: ProfileName,
    pub dir: PathBuf,
    /// The root home, which is also the folder of the profile `default`.
    pub root: PathBuf,
    /// From the root home to this folder: empty, or `profiles/<name>/`.
    pub prefix: String,
    pub flavor: Flavor,
    /// Where its Hermes runs, if not on this machine itself.
    pub container: Option<Arc<Container>>,
}

#[derive(Clone, Copy)]
pub enum Database {
    State,
    Executions,
    Deliveries,
    Notepad,
}

impl ProfileDir {
    pub fn path(&self, file: &str) -> PathBuf {
        self.dir.join(file)
    }

    /// Whether a process that its Hermes recorded is alive. A pid in a container is not a pid here.
    pub fn is_alive(&self, recorded: Process) -> bool {
        let Some(container) = &self.container else {
            return process::is_alive(recorded);
        };
        let stat = container.stat_of(recorded.pid);
        stat.is_some_and(|stat| process::is_alive_by_stat(recorded, &stat))
    }

    /// A path that a job names, as this machine knows it; `None` if it is only inside the container.
    pub fn on_host(&self, path: &Path) -> Option<PathBuf> {
        match &self.container {
            None => Some(files::expand_tilde(path)),
            Some(container) if path.is_absolute() => container.mounts.to_host(path),
            Some(_) => (!path.starts_with("~")).then(|| path.into()),
        }
    }

    /// A folder as its Hermes would store it, with its links resolved; `None` if it is not one, or cannot be seen.
    pub fn real_folder(&self, path: &str) -> Option<PathBuf> {
        match &self.container {
            None => self
                .path(path)
                .canonicalize()
                .ok()
                .filter(|found| found.is_dir()),
            Some(container) => container.real_folder(path).ok()?,
        }
    }

    pub fn problem(
        &self,
        store: StoreKind,
        file: &str,
        kind: ProblemKind,
        message: impl ToString,
    ) -> Problem {
        Problem {
            profile: self.name.clone(),
            store,
            path: format!("{}{file}", self.prefix),
            message: message.to_string(),
            kind,
        }
    }

    pub fn inaccessible(&self, store: StoreKind, file: &str, error: io::Error) -> Problem {
        self.problem(store, file, ProblemKind::Inaccessible, error)
    }

    fn source<T>(&self, store: StoreKind, file: &str, read: io::Result<T>) -> Source<T> {
        let error = match read {
            Ok(value) => return Source::Present(value),
            Err(error) => error,
        };
        let kind = match error.kind() {
            io::ErrorKind::NotFound => return Source::Absent,
            io::ErrorKind::FileTooLarge => ProblemKind::OverLimit,
            _ => ProblemKind::Inaccessible,
        };
        Source::Unreadable(self.problem(store, file, kind, error))
    }

    pub fn bytes(&self, store: StoreKind, file: &str, limit: u64) -> Source<Vec<u8>> {
        self.source(store, file, files::read(&self.path(file), limit))
    }

    /// The sorted names in a folder. A file in the folder's place holds no names.
    pub fn list(&self, store: StoreKind, folder: &str) -> Source<Vec<String>> {
        match files::names_in(&self.path(folder)) {
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => Source::Absent,
            listed => self.source(store, folder, listed),
        }
    }

    pub fn parsed(
        &self,
        store: StoreKind,
        file: &str,
        document: Result<Document, SyntaxError>,
    ) -> Source<Document> {
        match document {
            Ok(document) => Source::Present(document),
            Err(error) => {
                let kind = if error.over_limit {
                    ProblemKind::OverLimit
                } else {
                    ProblemKind::Malformed
                };
                Source::Unreadable(self.problem(store, file, kind, error))
            }
        }
    }

    pub fn json(&self, store: StoreKind, file: &str) -> Source<Document> {
        self.bytes(store, file, MAX_JSON_BYTES).and_then(|bytes| {
            let document = syntax::utf8(&bytes).and_then(syntax::json::parse);
            self.parsed(store, file, document)
        })
    }

    pub fn yaml(&self, store: StoreKind, file: &str) -> Source<Document> {
        self.bytes(store, file, MAX_TEXT_BYTES).and_then(|bytes| {
            let document = syntax::utf8(&bytes).and_then(syntax::yaml::parse);
            self.parsed(store, file, document)
        })
    }

    /// Runs `query` on a consistent view of a database. It may run more than once.
    pub fn db<T>(
        &self,
        database: Database,
        query: impl Fn(&Db) -> rusqlite::Result<T>,
    ) -> Source<T> {
        let (store, file) = match database {
            Database::State => (StoreKind::State, STATE),
            Database::Executions => (StoreKind::Executions, EXECUTIONS),
            Database::Deliveries => (StoreKind::Deliveries, DELIVERIES),
            Database::Notepad => (StoreKind::Notepad, NOTEPAD),
        };
        // The others are read whole, and kept until they change.
        let asked = match database {
            Database::State => Asked::Often,
            Database::Executions | Database::Deliveries | Database::Notepad => Asked::Once,
        };
        match sqlite::read(&self.path(file), asked, query) {
            Ok(Some(value)) => Source::Present(value),
            Ok(None) => Source::Absent,
            Err(error) => Source::Unreadable(self.problem(store, file, error.kind(), error)),
        }
    }
}

pub const MOST_OTHER_FILES: usize = 10_000;

/// The files of a profile other than its stores. Folders that can be enormous are named but not entered.
pub fn other_files(profile: &ProfileDir) -> Vec<String> {
    const NOT_ENTERED: [&str; 8] = [
        "hermes-agent",
        "profiles",
        "sessions",
        "cache",
        "node_modules",
        ".git",
        "venv",
        "output",
    ];
    const STORES: [&str; 6] = [CONFIG, ENV, JOBS, STATE, EXECUTIONS, NOTEPAD];
    let mut found = Vec::new();
    let mut folders = VecDeque::from([String::new()]);
    while found.len() < MOST_OTHER_FILES
        && let Some(folder) = folders.pop_front()
    {
        let Ok(names) = files::names_in(&profile.path(&folder)) else {
            found.push(format!("{folder} (cannot be listed)"));
            continue;
        };
        for name in names {
            let file = format!("{folder}{name}");
            let is_folder = profile
                .path(&file)
                .symlink_metadata()
                .is_ok_and(|found| found.is_dir());
            if is_folder && NOT_ENTERED.contains(&name.as_str()) {
                found.push(format!("{file}/"));
            } else if is_folder {
                folders.push_back(format!("{file}/"));
            } else if !STORES.contains(&file.as_str()) {
                found.push(file);
            }
        }
    }
    found.truncate(MOST_OTHER_FILES);
    found.sort_unstable();
    found
}
