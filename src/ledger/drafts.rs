//! Text that was typed into an editor and not yet saved. It is kept in private files, so that it outlives a
//! dropped connection or a kill.

use crate::durable;
use crate::home::io::files;
use crate::ledger::Ledger;
use crate::model::digest::sha256;
use crate::model::error::{Context, Error, Result};
use crate::model::time::Time;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

const VERSION: u64 = 1;

/// Names the editor that a draft belongs to. It is safe as a file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DraftKey(String);

impl DraftKey {
    /// `subject` tells one editor from every other: its kind, profile, job and key.
    pub fn new(subject: &Value) -> Self {
        Self(sha256(subject.to_string())[..24].into())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub typed_at: Time,
    /// The text of each field, by the field's name.
    pub texts: BTreeMap<String, String>,
    /// What the editor was opened on, so that a change made meanwhile is still a conflict.
    pub opened_on: Value,
}

impl Draft {
    pub fn text(&self, field: &str) -> &str {
        self.texts.get(field).map_or("", String::as_str)
    }
}

#[derive(Clone, Debug)]
pub struct Drafts {
    dir: PathBuf,
}

impl Ledger {
    pub fn drafts(&self) -> Drafts {
        Drafts {
            dir: self.dir.join("drafts"),
        }
    }
}

impl Drafts {
    fn file(&self, key: &DraftKey) -> PathBuf {
        self.dir.join(format!("{}.json", key.0))
    }

    /// Where `$EDITOR` edits a field. While the file is there, it is newer than the draft's own text for that field.
    pub fn editor_file(&self, key: &DraftKey, field: &str) -> PathBuf {
        self.dir.join(format!("{}.{field}.txt", key.0))
    }

    /// Every draft that can be read, and why each other one cannot.
    pub fn load(&self) -> (BTreeMap<DraftKey, Draft>, Vec<Error>) {
        let mut drafts = BTreeMap::new();
        let mut errors = Vec::new();
        for name in files::names_in(&self.dir).unwrap_or_default() {
            let Some(key) = name.strip_suffix(".json").map(|key| DraftKey(key.into())) else {
                continue;
            };
            match self.read(&key) {
                Ok(draft) => {
                    drafts.insert(key, draft);
                }
                Err(error) => errors.push(error),
            }
        }
        (drafts, errors)
    }

    fn read(&self, key: &DraftKey) -> Result<Draft> {
        let path = self.file(key);
        let mut stored: Value =
            serde_json::from_slice(&std::fs::read(&path).cannot("read", &path)?)
                .cannot("read", &path)?;
        refuse_newer(&stored).cannot("read", &path)?;
        let mut draft: Draft =
            serde_json::from_value(stored["draft"].take()).cannot("read", &path)?;
        for (field, text) in &mut draft.texts {
            if let Ok(edited) = read_edited(&self.editor_file(key, field), text) {
                *text = edited;
            }
        }
        Ok(draft)
    }

    /// Only the Steward that can read a draft may replace it or remove it.
    fn require_ours(&self, key: &DraftKey) -> Result<()> {
        let path = self.file(key);
        let bytes = std::fs::read(&path).unwrap_or_default();
        refuse_newer(&serde_json::from_slice(&bytes).unwrap_or_default()).cannot("replace", &path)
    }

    /// This runs at every key, so it does not wait for the disk. The file is whole unless the machine itself stops.
    pub fn keep(&self, key: &DraftKey, draft: &Draft) -> Result<()> {
        self.require_ours(key)?;
        let path = self.file(key);
        durable::private_dir(&self.dir).cannot("create", &self.dir)?;
        let mut file = tempfile::Builder::new()
            .prefix(".draft-")
            .tempfile_in(&self.dir)
            .cannot("write", &path)?;
        file.write_all(
            json!({"version": VERSION, "draft": draft})
                .to_string()
                .as_bytes(),
        )
        .cannot("write", &path)?;
        file.persist(&path).cannot("write", &path)?;
        self.remove(key, ".txt")
    }

    pub fn discard(&self, key: &DraftKey) -> Result<()> {
        self.require_ours(key)?;
        self.remove(key, "")
    }

    fn remove(&self, key: &DraftKey, ending: &str) -> Result<()> {
        for name in files::names_in(&self.dir).unwrap_or_default() {
            if name.starts_with(&key.0) && name.ends_with(ending) {
                let path = self.dir.join(name);
                std::fs::remove_file(&path).cannot("remove", &path)?;
            }
        }
        Ok(())
    }
}

fn refuse_newer(stored: &Value) -> std::result::Result<(), &'static str> {
    if stored["version"].as_u64() > Some(VERSION) {
        Err("it is from a newer Steward; upgrade")
    } else {
        Ok(())
    }
}

/// The text that an editor saved, given the text that it was opened with.
pub fn read_edited(file: &Path, opened_with: &str) -> Result<String> {
    let text = crate::syntax::from_editor(&std::fs::read(file).cannot("read", file)?)
        .cannot("read", file)?;
    // Editors end a file with a line break that was not part of the value.
    Ok(match text.strip_suffix('\n') {
        Some(without) if !opened_with.ends_with('\n') => without.into(),
        _ => text,
    })
}
