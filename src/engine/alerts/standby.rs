//! Keeps alerts going while the archive cannot be written, as on a full disk. What is told meanwhile is kept in
//! memory and in a small file, and is handed back to the archive afterwards.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Notifier, Reading};
use crate::engine::Engine;
use crate::health::finding::{Code, Finding};
use crate::health::sight::Sight;
use crate::home::Reader;
use crate::ledger::archive::{AlertEvent, AlertStates, Transaction};
use crate::model::digest::sha256;
use crate::model::error::{Error, Result};
use crate::model::ids::ProfileName;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Standby {
    version: u32,
    states: AlertStates,
    outbox: Vec<AlertEvent>,
    /// The keys of the troubles that were acknowledged when the archive was last read.
    silenced: BTreeSet<String>,
    /// It has taken over from the archive.
    #[serde(skip)]
    is_in_charge: bool,
}

/// Beside the archive, and else in a folder that is mostly on another disk.
fn places(engine: &Engine) -> [PathBuf; 2] {
    let archive = engine.archive.path();
    let digest = sha256(format!(
        "{}:{}",
        archive.display(),
        engine.audience().name()
    ));
    let name = format!("steward-alerts-{}.json", &digest[..16]);
    [
        archive.with_file_name(&name),
        std::env::temp_dir().join(name),
    ]
}

impl Standby {
    /// Notes what a good pass has left, in case the archive cannot even be read at the next.
    pub fn after_pass(engine: &Engine, findings: &[Finding]) -> Self {
        let silenced = findings.iter().filter(|finding| finding.acknowledged);
        Self {
            states: engine
                .archive
                .alert_states(&engine.audience())
                .unwrap_or_default(),
            silenced: silenced.flat_map(Finding::keys).collect(),
            ..Self::default()
        }
    }

    /// Sends what a pass would have, and that it failed.
    pub fn send(
        &mut self,
        engine: &Engine,
        reader: &mut Reader,
        failure: &Error,
        notifier: &Notifier,
    ) -> Result<()> {
        if !self.is_in_charge {
            self.take_charge(engine);
        }
        reader.poll();
        let findings = self.findings(engine, reader, failure);
        let now = engine.clock().now;
        let being_written = engine.jobs_being_written();
        let sight = Sight::of(reader, &findings, &being_written, now);
        let reading = Reading {
            reader,
            findings: &findings,
            sight: &sight,
            being_written: &being_written,
            now,
        };
        self.outbox
            .extend(engine.decide(&mut self.states, &reading));
        let sent = notifier.deliver(engine, &self.outbox, reader.redactor());
        self.outbox.drain(..*sent.as_ref().unwrap_or(&0));
        self.save(engine);
        sent.map(drop)
    }

    fn take_charge(&mut self, engine: &Engine) {
        let audience = engine.audience();
        if let Some(saved) = Self::load(engine) {
            *self = saved;
        } else if let (Ok(states), Ok(outbox)) = (
            engine.archive.alert_states(&audience),
            engine.archive.outbox(&audience),
        ) {
            self.states = states;
            self.outbox = outbox.into_iter().map(|(_, event)| event).collect();
        }
        self.version = VERSION;
        self.is_in_charge = true;
    }

    fn findings(&self, engine: &Engine, reader: &Reader, failure: &Error) -> Vec<Finding> {
        let mut own = Finding::new(
            &engine.home.scope.clone().unwrap_or_else(ProfileName::root),
            Code::StoreUnreadable,
            format!("nothing is being recorded: {}", failure.message),
            failure
                .hint
                .clone()
                .unwrap_or("Run `steward record --once` to see why.".into()),
        )
        .about(engine.archive.path().display());
        own.id = own.stable_id();
        let mut findings = engine.findings(reader);
        findings.retain(|finding| finding.id != own.id);
        for finding in &mut findings {
            finding.acknowledged |= finding.keys().iter().all(|key| self.silenced.contains(key));
        }
        findings.insert(0, own);
        findings
    }

    fn load(engine: &Engine) -> Option<Self> {
        let read = |path: PathBuf| {
            // Anyone may put a file into the temporary folder.
            let found = path.symlink_metadata().ok()?;
            let is_ours = found.is_file() && found.uid() == nix::unistd::geteuid().as_raw();
            let saved: Self =
                serde_json::from_slice(&is_ours.then(|| std::fs::read(path))?.ok()?).ok()?;
            (saved.version == VERSION).then_some(saved)
        };
        places(engine).into_iter().find_map(read)
    }

    /// If no place takes it, a recorder that starts afresh repeats what is open.
    fn save(&self, engine: &Engine) {
        let write = |path: &Path| -> std::io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            file.write_all(&serde_json::to_vec(self)?)?;
            Ok(file.persist(path).map(drop)?)
        };
        for path in places(engine) {
            if write(&path).is_ok() {
                return;
            }
            let _ = std::fs::remove_file(path);
        }
    }

    /// Puts what was told meanwhile in place of what the archive has.
    pub(super) fn hand_back(engine: &Engine, transaction: &Transaction<'_>) -> Result<()> {
        let Some(saved) = Self::load(engine) else {
            return Ok(());
        };
        let audience = engine.audience();
        transaction.put_alert_states(&audience, &saved.states)?;
        transaction.dequeue(&audience, i64::MAX)?;
        transaction.enqueue(&audience, saved.outbox)
    }

    /// Removes the file, once the archive has what it held.
    pub(in crate::engine) fn stand_down(engine: &Engine) {
        for path in places(engine) {
            let _ = std::fs::remove_file(path);
        }
    }
}
