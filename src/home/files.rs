//! A profile's folder, and bounded reads of the plain files in it.

use super::sqlite::{self, Db};
use crate::model::ids::ProfileName;
use crate::model::profile::Flavor;
use crate::model::source::{Problem, Source};
use crate::model::text::size;
use crate::syntax::{self, Document, SyntaxError};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// For `jobs.json` and the other JSON stores. Three hundred jobs with long prompts take 3 MB.
pub const MAX_JSON_BYTES: u64 = 32 << 20;
/// For `config.yaml`, `.env`, personas and setups.
pub const MAX_TEXT_BYTES: u64 = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProfileDir {
    pub name: ProfileName,
    pub dir: PathBuf,
    /// From the root home to this folder: empty, or `profiles/<name>/`.
    pub prefix: String,
    pub flavor: Flavor,
}

impl ProfileDir {
    pub fn path(&self, file: &str) -> PathBuf {
        self.dir.join(file)
    }

    pub fn problem(&self, file: &str, message: impl ToString) -> Problem {
        Problem { profile: self.name.clone(), path: format!("{}{file}", self.prefix), message: message.to_string() }
    }

    pub fn bytes(&self, file: &str, limit: u64) -> Source<Vec<u8>> {
        match read(&self.path(file), limit) {
            Ok(bytes) => Source::Present(bytes),
            Err(error) if is_missing(&error) => Source::Absent,
            Err(error) => Source::Unreadable(self.problem(file, error)),
        }
    }

    fn parsed(&self, file: &str, limit: u64, parse: fn(&str) -> Result<Document, SyntaxError>) -> Source<Document> {
        self.bytes(file, limit).and_then(|bytes| match syntax::utf8(&bytes).and_then(parse) {
            Ok(document) => Source::Present(document),
            Err(error) => Source::Unreadable(self.problem(file, error)),
        })
    }

    pub fn json(&self, file: &str) -> Source<Document> {
        self.parsed(file, MAX_JSON_BYTES, syntax::json::parse)
    }

    pub fn yaml(&self, file: &str) -> Source<Document> {
        self.parsed(file, MAX_TEXT_BYTES, syntax::yaml::parse)
    }

    /// Runs `query` on a consistent view of a database. It may run more than once.
    pub fn db<T>(&self, file: &str, query: impl Fn(&Db) -> rusqlite::Result<T>) -> Source<T> {
        match sqlite::read(&self.path(file), query) {
            Ok(Some(value)) => Source::Present(value),
            Ok(None) => Source::Absent,
            Err(message) => Source::Unreadable(self.problem(file, message)),
        }
    }
}

pub fn is_missing(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound
}

/// Opens a regular file. A pipe in a store's place would otherwise block for ever.
pub fn open(path: &Path) -> io::Result<std::fs::File> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    std::fs::File::open(path)
}

pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    let length = file.metadata()?.len();
    if length > limit {
        return Err(io::Error::other(format!("it has {}, and Steward's limit is {} MiB", size(length), limit >> 20)));
    }
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The names in a folder, sorted; nothing if it cannot be listed.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

/// A cheap sign that a file has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sign {
    pub inode: u64,
    pub length: u64,
    pub modified: (i64, i64),
    access: (u32, u32),
}

impl Sign {
    pub fn of(path: &Path) -> Option<Self> {
        let found = path.metadata().ok()?;
        let modified = (found.mtime(), found.mtime_nsec());
        Some(Self { inode: found.ino(), length: found.len(), modified, access: (found.uid(), found.mode()) })
    }

    fn age(self) -> f64 {
        crate::model::time::Time::now().epoch() - self.modified.0 as f64 - self.modified.1 as f64 / 1e9
    }

    /// Whether the last write is long enough ago that another would change the sign.
    pub fn has_settled(self) -> bool {
        self.age() >= 2.0
    }

    /// One number for several files. A commit becomes visible a moment after its log is written,
    /// so the number changes again when a fresh log has aged: soon, and once more for a slow disk.
    pub fn of_all(dir: &Path, files: &[&str]) -> u64 {
        use std::hash::{Hash, Hasher};
        let mut hasher = std::hash::DefaultHasher::new();
        for file in files {
            let sign = Self::of(&dir.join(file));
            let aged = sign.filter(|_| file.ends_with("-wal")).map(|log| [0.1, 5.0].map(|seconds| log.age() > seconds));
            (sign, aged).hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// The files of a profile other than its stores, at most `limit` of them. Folders that can be
/// enormous are named but not entered.
pub fn other_files(profile: &ProfileDir, limit: usize) -> Vec<String> {
    const CLOSED: [&str; 8] =
        ["hermes-agent", "profiles", "sessions", "cache", "node_modules", ".git", "venv", "output"];
    let stores = [super::CONFIG, super::ENV, super::JOBS, super::STATE, super::EXECUTIONS, super::NOTEPAD];
    let (mut found, mut folders) = (Vec::new(), std::collections::VecDeque::from([String::new()]));
    while let Some(folder) = folders.pop_front().filter(|_| found.len() < limit) {
        for name in names_in(&profile.path(&folder)) {
            let file = format!("{folder}{name}");
            match profile.path(&file).symlink_metadata().is_ok_and(|found| found.is_dir()) {
                true if CLOSED.contains(&name.as_str()) => found.push(format!("{file}/")),
                true => folders.push_back(format!("{file}/")),
                false if stores.contains(&file.as_str()) => {}
                false => found.push(file),
            }
        }
    }
    found.truncate(limit);
    found.sort_unstable();
    found
}
