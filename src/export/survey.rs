//! Gathers the files and the report lines for one profile of an export.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::parts::{Content, Fate, ReportLine};
use crate::home::io::files;
use crate::home::{Reader, Store};

pub struct Survey<'a> {
    pub reader: &'a Reader,
    pub store: &'a Store,
    /// The source is already an early-generation folder.
    pub is_early: bool,
    pub report: &'a mut Vec<ReportLine>,
    /// By path within the target.
    pub files: &'a mut Vec<(PathBuf, Content)>,
    /// The source files that have been dealt with.
    pub handled: BTreeSet<String>,
}

impl Survey<'_> {
    pub fn add(&mut self, file: &str, content: Content) {
        // A profile exported alone becomes the root.
        let prefix = if self.reader.home.scope.is_some() {
            ""
        } else {
            &self.store.dir.prefix
        };
        self.files.push((Path::new(prefix).join(file), content));
        self.handled.insert(file.into());
    }

    pub fn say(&mut self, key: &str, action: Fate, detail: impl Into<String>) {
        self.report.push(ReportLine {
            profile: self.store.dir.name.clone(),
            key: key.into(),
            action,
            detail: detail.into(),
        });
    }

    pub fn convert(&mut self, file: &str, bytes: impl Into<Vec<u8>>, detail: impl Into<String>) {
        self.add(file, Content::Private(bytes.into()));
        self.say(file, Fate::Converted, detail);
    }

    /// Carries a file that we model and that needs no change, if it exists.
    pub fn carry(&mut self, file: &str) {
        if self.store.dir.path(file).is_file() {
            self.add(file, Content::Copy(self.store.dir.path(file)));
            self.say(file, Fate::Carried, "unchanged");
        }
    }

    /// A file that we do not model is not ours to edit, but the operator should know what it holds.
    pub fn flag_secret(&mut self, file: &str, is_regular: bool) {
        let bytes = is_regular
            .then(|| files::read(&self.store.dir.path(file), 1 << 20).ok())
            .flatten()
            .unwrap_or_default();
        let known = self.reader.redactor().revealing();
        if known.finds(&String::from_utf8_lossy(&bytes)) {
            let warning = "WARNING: it holds one of this home's secrets, and is carried as it is";
            self.say(file, Fate::Carried, warning);
        }
    }
}
