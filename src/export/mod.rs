//! Saves a home as an early-generation orchestrator folder. The source is only read.

mod databases;
pub mod parts;
pub mod profile;
mod secrets;
mod settings;
mod survey;

use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::durable;
use crate::export::parts::{Content, ReportLine};
use crate::home::Reader;
use crate::home::io::change::Sign;
use crate::home::io::files;
use crate::model::error::Context;
use crate::model::{Error, Problem, Result, StoreKind, Time, digest};

pub struct Export {
    pub target: PathBuf,
    pub report: Vec<ReportLine>,
    pub hash: String,
    /// By path within the target.
    files: Vec<(PathBuf, Content)>,
}

impl Export {
    /// Works out what would be written to `target`, which is absolute and resolved.
    pub fn preview(reader: &Reader, target: &Path) -> Result<Self> {
        let stores = reader.stores.iter();
        let mut folders = stores.filter_map(|store| store.dir.dir.canonicalize().ok());
        if target.starts_with(&reader.home.root) || folders.any(|dir| target.starts_with(dir)) {
            return Err(
                Error::failed(format!("{} is inside the home", target.display()))
                    .hint("Export to a folder outside it."),
            );
        }
        if files::is_taken(target) {
            return Err(Error::failed(format!(
                "{} exists and is not an empty folder",
                target.display()
            ))
            .hint("Export to a new or empty folder."));
        }
        let mut export = Self {
            target: target.into(),
            report: Vec::new(),
            hash: String::new(),
            files: Vec::new(),
        };
        for store in reader.in_scope_stores() {
            profile::survey_profile(reader, store, &mut export.report, &mut export.files)?;
        }
        refuse_unreadable(reader)?;
        let paths: Vec<_> = export
            .files
            .iter()
            .map(|(path, _)| path.to_string_lossy())
            .collect();
        export.hash = digest::of_json(json!([
            reader.home.root.to_string_lossy(),
            target.to_string_lossy(),
            export.report,
            paths
        ]));
        Ok(export)
    }

    /// Builds the folder beside its target and renames it into place, so that it is there whole or not at all.
    /// `progress` is told of each step, and returns false to cancel.
    pub fn write(
        &self,
        reader: &Reader,
        now: Time,
        progress: &dyn Fn(usize, usize) -> bool,
    ) -> Result<()> {
        let parent = self.target.parent().unwrap_or(Path::new("/"));
        std::fs::create_dir_all(parent).cannot("create", parent)?;
        let mut builder = tempfile::Builder::new();
        let draft = builder
            .prefix(".steward-export-")
            .permissions(std::fs::Permissions::from_mode(0o700))
            .tempdir_in(parent)
            .cannot("write in", parent)?;
        for (done, (path, content)) in self.files.iter().enumerate() {
            let go_on = || {
                if progress(done, self.files.len()) {
                    Ok(())
                } else {
                    Err(Error::failed(
                        "the export was cancelled; nothing was written",
                    ))
                }
            };
            go_on()?;
            let file = draft.path().join(path);
            file.parent()
                .map(durable::private_dir)
                .transpose()
                .cannot("write", &file)?;
            match content {
                Content::Fires(profile) => databases::fires(reader, profile, &file, now, &go_on)?,
                Content::Conversations(profile) => {
                    databases::conversations(reader, profile, &file, &go_on)?
                }
                other => place(other, &file).cannot("export", path)?,
            }
        }
        refuse_unreadable(reader)?;
        crate::failpoint::reach("export-built");
        sync_all(draft.path()).cannot("sync", draft.path())?;
        std::fs::rename(draft.path(), &self.target)
            .and_then(|()| durable::sync_dir(parent))
            .cannot("create", &self.target)
    }
}

fn refuse_unreadable(reader: &Reader) -> Result<()> {
    let refusal = |problem| {
        Error::needs_operator(format!("the export would be incomplete: {problem}"))
            .hint("Nothing was written. Mend that store first.")
    };
    // A gateway's status files are not exported, so what they hold does not matter.
    let matters =
        |problem: &&Problem| !matches!(problem.store, StoreKind::Vitals | StoreKind::Heartbeat);
    reader
        .problems()
        .iter()
        .find(matters)
        .map(refusal)
        .map_or(Ok(()), Err)
}

fn place(content: &Content, file: &Path) -> std::io::Result<()> {
    let create = |mode: u32| {
        std::fs::File::options()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(file)
    };
    match content {
        Content::Copy(source) | Content::IdleDatabase(source) => {
            let before = Sign::of(source);
            let mut from = files::open(source)?;
            let mode = from.metadata()?.permissions().mode() & 0o777;
            let mut copy = create(mode)?;
            copy.set_permissions(std::fs::Permissions::from_mode(mode))?;
            std::io::copy(&mut from, &mut copy)?;
            let torn = matches!(content, Content::IdleDatabase(_)) && before != Sign::of(source);
            if torn {
                Err(std::io::Error::other(
                    "it changed while it was copied; try again",
                ))
            } else {
                Ok(())
            }
        }
        Content::Link(to) => std::os::unix::fs::symlink(to, file),
        Content::Private(bytes) => std::io::Write::write_all(&mut create(durable::PRIVATE)?, bytes),
        _ => durable::private_dir(file),
    }
}

fn sync_all(folder: &Path) -> std::io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type()? {
            kind if kind.is_dir() => sync_all(&entry.path())?,
            kind if kind.is_file() => std::fs::File::open(entry.path())?.sync_all()?,
            _ => {}
        }
    }
    durable::sync_dir(folder)
}
