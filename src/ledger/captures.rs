//! Private, verified copies of what a write would lose. No copy, no write.

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::durable::{self, PRIVATE};
use crate::home::io::files::{self, MAX_TEXT_BYTES};
use crate::home::stores::outputs;
use crate::home::{CONFIG, Home, ProfileDir, Store};
use crate::ledger::{Ledger, whoami};
use crate::model::error::{Context, Error, Result};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::source::StoreKind;
use crate::model::time::Time;
use crate::plan::change::{CapturedFile, Trashed};
use crate::plan::live::{live_job, live_notes};

const MANIFEST: &str = "job.json";
const MANIFEST_VERSION: u64 = 1;

fn copy_verified(from: &Path, to: &Path) -> io::Result<(String, u64)> {
    to.parent().map(durable::private_dir).transpose()?;
    let mut copy = std::fs::File::options()
        .write(true)
        .create_new(true)
        .mode(PRIVATE)
        .open(to)?;
    let read = files::copy_with_digest(from, &mut copy)?;
    copy.sync_all()?;
    to.parent().map(durable::sync_dir).transpose()?;
    if files::copy_with_digest(to, &mut io::sink())? == read {
        Ok(read)
    } else {
        Err(io::Error::other("the copy differs from the original"))
    }
}

impl Ledger {
    fn capture_dir(&self, capture: &str) -> PathBuf {
        self.dir
            .join("captures")
            .join(capture.replace(['/', '.'], "_"))
    }

    pub(super) fn sealed_path(&self, name: &str) -> PathBuf {
        self.capture_dir("sealed")
            .join(name.replace(['/', '.'], "_"))
    }

    /// Makes a new capture folder and fills it; a failure leaves nothing behind.
    fn capture<T>(&self, fill: impl FnOnce(&str, &Path) -> Result<T>) -> Result<T> {
        let name = Time::now().format(&jiff::tz::TimeZone::UTC, "%Y%m%dT%H%M%S-%6f");
        let dir = self.capture_dir(&name);
        durable::private_dir(&dir).cannot("create", &dir)?;
        let filled = fill(&name, &dir).and_then(|value| {
            for folder in dir.ancestors().take(3) {
                durable::sync_dir(folder).cannot("sync", folder)?;
            }
            Ok(value)
        });
        if filled.is_err() {
            let _ = std::fs::remove_dir_all(&dir);
        }
        filled
    }

    /// Copies a job's record, notes and outputs. `progress` is told of each file, and returns false to cancel.
    pub fn capture_job(
        &self,
        store: &Store,
        id: &JobId,
        progress: &dyn Fn(usize, usize) -> bool,
    ) -> Result<Trashed> {
        let job = live_job(store, id)?;
        let folder = outputs::folder(&store.dir, id).unwrap_or_default();
        let found = outputs::all_files(&store.dir, id).cannot("list", &folder)?;
        self.capture(|name, dir| {
            let mut outputs = Vec::new();
            for (path, file) in &found {
                if !progress(outputs.len(), found.len()) {
                    return Err(Error::failed("the copy to Trash was cancelled"));
                }
                let source = folder.join(path);
                let plain = path.to_str().unwrap_or_default();
                if plain.is_empty() || !file.is_file() {
                    return Err("it is not a regular file with a UTF-8 name; move it away")
                        .cannot("copy", &source);
                }
                let (sha256, bytes) = copy_verified(&source, &dir.join("outputs").join(path))
                    .cannot("copy", &source)?;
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
                notes: live_notes(store, id)?,
                outputs,
            };
            let manifest = format!(
                "{:#}\n",
                json!({"version": MANIFEST_VERSION, "trashed": trashed})
            );
            durable::replace(&dir.join(MANIFEST), manifest.as_bytes(), PRIVATE)
                .cannot("write", &dir.join(MANIFEST))?;
            if self.trashed(name)? == trashed {
                Ok(trashed)
            } else {
                Err("it does not read back the same").cannot("verify", dir)
            }
        })
    }

    /// Whether everything in a capture is in a profile too, so that erasing it loses nothing.
    pub fn is_redundant(&self, capture: &str, home: &Home, profile: &ProfileName) -> bool {
        let Ok(trashed) = self.trashed(capture) else {
            return false;
        };
        let Ok(store) = home.profile(profile).map(Store::new) else {
            return false;
        };
        let id = &trashed.job.id;
        let folder = outputs::folder(&store.dir, id).unwrap_or_default();
        let live = live_notes(&store, id).unwrap_or_default();
        live_job(&store, id).is_ok()
            && trashed.outputs.iter().all(|file| file.is_in(&folder))
            && trashed.notes.iter().all(|note| note.is_among(&live))
    }

    pub(super) fn trashed(&self, capture: &str) -> Result<Trashed> {
        let path = self.capture_dir(capture).join(MANIFEST);
        let mut manifest: Value =
            serde_json::from_slice(&std::fs::read(&path).cannot("read", &path)?)
                .cannot("read", &path)?;
        if manifest["version"] != MANIFEST_VERSION {
            return Err("it is from a newer Steward; upgrade").cannot("read", &path);
        }
        serde_json::from_value(manifest["trashed"].take()).cannot("read", &path)
    }

    /// Opens a captured output, after checking it against its digest.
    pub fn captured_output(&self, capture: &str, file: &CapturedFile) -> Result<File> {
        let folder = self.capture_dir(capture).join("outputs");
        let path = folder.join(&file.path);
        let opened = File::open(&path).cannot("read", &path)?;
        if file.is_in(&folder) {
            Ok(opened)
        } else {
            Err("it has changed since it was captured").cannot("use", &path)
        }
    }

    pub fn capture_config(&self, dir: &ProfileDir) -> Result<String> {
        let bytes = dir
            .bytes(StoreKind::Config, CONFIG, MAX_TEXT_BYTES)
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

    /// A captured config, read as the profile's Hermes would read it.
    pub fn captured_config(&self, capture: &str, store: &Store) -> Result<Value> {
        let path = self.capture_dir(capture).join(CONFIG);
        let bytes = files::read(&path, MAX_TEXT_BYTES).cannot("read", &path)?;
        let document = crate::syntax::utf8(&bytes)
            .and_then(|text| crate::syntax::yaml::parse_as(text, store.release().yaml));
        Ok(document.cannot("read", &path)?.value)
    }

    pub fn erase(&self, capture: &str) -> Result<()> {
        let dir = self.capture_dir(capture);
        match std::fs::remove_dir_all(&dir) {
            Err(error) if files::is_missing(&error) => Ok(()),
            erased => erased.cannot("erase", &dir),
        }
    }
}
