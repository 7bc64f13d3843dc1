//! Private, verified copies of what a write would lose. No copy, no write.

use crate::durable;
use crate::durable::PRIVATE;
use crate::home::CONFIG;
use crate::home::Home;
use crate::home::ProfileDir;
use crate::home::Store;
use crate::home::io::files;
use crate::home::io::files::MAX_TEXT_BYTES;
use crate::home::stores::outputs;
use crate::ledger::Ledger;
use crate::ledger::whoami;
use crate::model::digest::sha256;
use crate::model::error::Context;
use crate::model::error::Error;
use crate::model::error::Result;
use crate::model::ids::JobId;
use crate::model::ids::JobRef;
use crate::model::time::Time;
use crate::plan::change::CapturedFile;
use crate::plan::change::Trashed;
use crate::plan::write::live_job;
use crate::plan::write::live_notes;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const MANIFEST: &str = "job.json";
const MANIFEST_VERSION: u64 = 1;

/// Copies a file, returning the SHA-256 and length of what was read. Links are not followed.
fn digest_while_copying(from: &Path, to: &mut dyn Write) -> io::Result<(String, u64)> {
    let mut source = std::fs::File::options().read(true).custom_flags(nix::libc::O_NOFOLLOW).open(from)?;
    let (mut hasher, mut buffer, mut length) = (Sha256::new(), vec![0; 64 << 10], 0);
    loop {
        match source.read(&mut buffer)? {
            0 => return Ok((hex::encode(hasher.finalize()), length)),
            count => {
                hasher.update(&buffer[..count]);
                to.write_all(&buffer[..count])?;
                length += count as u64;
            }
        }
    }
}

fn copy_verified(from: &Path, to: &Path) -> io::Result<(String, u64)> {
    to.parent().map(durable::private_dir).transpose()?;
    let mut copy = std::fs::File::options().write(true).create_new(true).mode(PRIVATE).open(to)?;
    let read = digest_while_copying(from, &mut copy)?;
    copy.sync_all()?;
    to.parent().map(durable::sync_dir).transpose()?;
    if digest_while_copying(to, &mut io::sink())? == read {
        Ok(read)
    } else {
        Err(io::Error::other("the copy differs from the original"))
    }
}

impl Ledger {
    fn capture_dir(&self, capture: &str) -> PathBuf {
        self.dir.join("captures").join(capture.replace(['/', '.'], "_"))
    }

    pub(super) fn sealed_path(&self, name: &str) -> PathBuf {
        self.capture_dir("sealed").join(name.replace(['/', '.'], "_"))
    }

    /// Makes a new capture folder and fills it; a failure leaves nothing behind.
    fn capture<T>(&self, fill: impl FnOnce(&str, &Path) -> Result<T>) -> Result<T> {
        let name = Time::now().format(&jiff::tz::TimeZone::UTC, "%Y%m%dT%H%M%S-%6f");
        let dir = self.capture_dir(&name);
        durable::private_dir(&dir).cannot("create", &dir)?;
        let synced =
            |value| dir.ancestors().take(3).try_for_each(durable::sync_dir).cannot("sync", &dir).map(|()| value);
        fill(&name, &dir).and_then(synced).inspect_err(|_| _ = std::fs::remove_dir_all(&dir))
    }

    /// Copies a job's record, notes and outputs. `progress` is told of each file, and returns false to cancel.
    pub fn capture_job(&self, store: &Store, id: &JobId, progress: &dyn Fn(usize, usize) -> bool) -> Result<Trashed> {
        let job = live_job(store, id).map_err(Error::failed)?;
        let folder = outputs::folder(&store.dir, id).unwrap_or_default();
        let found = outputs::all_files(&store.dir, id).cannot("list", &folder)?;
        self.capture(|name, dir| {
            let mut outputs = Vec::new();
            for (path, file) in &found {
                progress(outputs.len(), found.len())
                    .then_some(())
                    .ok_or_else(|| Error::failed("the copy to Trash was cancelled"))?;
                let (source, plain) = (folder.join(path), path.to_str().filter(|_| file.is_file()));
                let plain =
                    plain.ok_or("it is not a regular file with a UTF-8 name; move it away").cannot("copy", &source)?;
                let (sha256, bytes) =
                    copy_verified(&source, &dir.join("outputs").join(path)).cannot("copy", &source)?;
                outputs.push(CapturedFile {
                    path: plain.into(),
                    bytes,
                    sha256,
                    mode: file.mode() & 0o777,
                    modified: Time::from_epoch(file.mtime() as f64),
                });
            }
            let trashed = Trashed {
                capture: name.into(),
                job: JobRef::new(&store.dir.name, id),
                name: job.name.clone(),
                deleted_at: Time::now(),
                deleted_by: whoami(),
                record: job.record(),
                notes: live_notes(store, id).map_err(Error::failed)?,
                outputs,
            };
            let manifest = format!("{:#}\n", json!({"version": MANIFEST_VERSION, "trashed": trashed}));
            durable::replace(&dir.join(MANIFEST), manifest.as_bytes(), PRIVATE).cannot("write", &dir.join(MANIFEST))?;
            if self.trashed(name)? == trashed {
                Ok(trashed)
            } else {
                Err("it does not read back the same").cannot("verify", dir)
            }
        })
    }

    /// Whether everything in a capture is in the home too, so that erasing it loses nothing.
    pub fn is_redundant(&self, capture: &str, home: &Home) -> bool {
        let Ok(Trashed { job, notes, outputs: files, .. }) = self.trashed(capture) else { return false };
        let Ok(store) = home.profile(&job.profile).map(Store::new) else { return false };
        let folder = outputs::folder(&store.dir, &job.id).unwrap_or_default();
        let is_there = |file: &CapturedFile| {
            digest_while_copying(&folder.join(&file.path), &mut io::sink())
                .is_ok_and(|(digest, _)| digest == file.sha256)
        };
        let live = live_notes(&store, &job.id).unwrap_or_default();
        live_job(&store, &job.id).is_ok() && files.iter().all(is_there) && notes.iter().all(|note| note.is_among(&live))
    }

    pub(super) fn trashed(&self, capture: &str) -> Result<Trashed> {
        let path = self.capture_dir(capture).join(MANIFEST);
        let mut manifest: Value =
            serde_json::from_slice(&std::fs::read(&path).cannot("read", &path)?).cannot("read", &path)?;
        if manifest["version"] != MANIFEST_VERSION {
            return Err("it is from a newer Steward; upgrade").cannot("read", &path);
        }
        serde_json::from_value(manifest["trashed"].take()).cannot("read", &path)
    }

    /// The bytes of a captured output, checked against their digest.
    pub fn captured_output(&self, capture: &str, file: &CapturedFile) -> Result<Vec<u8>> {
        let path = self.capture_dir(capture).join("outputs").join(&file.path);
        let bytes = std::fs::read(&path).cannot("read", &path)?;
        if sha256(&bytes) == file.sha256 {
            Ok(bytes)
        } else {
            Err("it has changed since it was captured").cannot("use", &path)
        }
    }

    pub fn capture_config(&self, dir: &ProfileDir) -> Result<String> {
        let bytes = dir
            .bytes(CONFIG, MAX_TEXT_BYTES)
            .known()
            .map_err(|problem| Error::failed(problem.to_string()))?
            .unwrap_or_default();
        self.capture(|name, folder| {
            let copy = folder.join(CONFIG);
            durable::replace(&copy, &bytes, PRIVATE).cannot("write", &copy)?;
            if std::fs::read(&copy).cannot("read", &copy)? == bytes {
                Ok(name.into())
            } else {
                Err("it differs").cannot("verify", &copy)
            }
        })
    }

    pub fn captured_config(&self, capture: &str) -> Result<Value> {
        let path = self.capture_dir(capture).join(CONFIG);
        let bytes = files::read(&path, MAX_TEXT_BYTES).cannot("read", &path)?;
        Ok(crate::syntax::utf8(&bytes).and_then(crate::syntax::yaml::parse).cannot("read", &path)?.value)
    }

    pub fn erase(&self, capture: &str) -> Result<()> {
        let dir = self.capture_dir(capture);
        std::fs::remove_dir_all(&dir)
            .or_else(|error| if files::is_missing(&error) { Ok(()) } else { Err(error) })
            .cannot("erase", &dir)
    }
}
