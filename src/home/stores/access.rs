//! Who may talk to the agent, and in what voice: pairings, an orchestrator's `access.yaml`, and the persona.

use std::collections::BTreeMap;

use super::*;
use crate::home::ACCESS;
use crate::home::io::files::MAX_TEXT_BYTES;
use crate::model::{Access, Flavor, Pairing, Persona, sha256};
use crate::syntax::loose::{members, text, texts};

const PAIRINGS: &str = "platforms/pairing";
/// Hermes keeps using this folder for as long as it holds anything.
const OLDER_PAIRINGS: &str = "pairing";

#[derive(Default)]
pub struct AccessFiles {
    pub persona: Option<Persona>,
    pub by_platform: BTreeMap<String, Access>,
}

impl CachedStore for AccessFiles {
    const FILES: &'static [&'static str] =
        &[ACCESS, OLDER_PAIRINGS, PAIRINGS, "SOUL.md", "AGENTS.md"];

    fn read(dir: &ProfileDir, problems: &Problems) -> Source<Self> {
        let mut files = Self {
            persona: persona(dir, problems),
            by_platform: BTreeMap::new(),
        };
        files.add_pairings(dir, problems);
        if let Some(document) = problems.report(dir.yaml(StoreKind::Access, ACCESS)) {
            files.add_orchestrator_access(&document.value);
        }
        Source::Present(files)
    }
}

impl AccessFiles {
    fn platform(&mut self, name: &str) -> &mut Access {
        self.by_platform.entry(name.into()).or_default()
    }

    fn add_pairings(&mut self, dir: &ProfileDir, problems: &Problems) {
        let list = |folder| problems.report(dir.list(StoreKind::Access, folder));
        let (folder, names) = match list(OLDER_PAIRINGS) {
            Some(names) if !names.is_empty() => (OLDER_PAIRINGS, names),
            _ => (PAIRINGS, list(PAIRINGS).unwrap_or_default()),
        };
        for file in names {
            let Some((platform, kind @ ("approved.json" | "pending.json"))) = file.rsplit_once('-')
            else {
                continue;
            };
            let Some(document) =
                problems.report(dir.json(StoreKind::Access, &format!("{folder}/{file}")))
            else {
                continue;
            };
            let access = self.platform(platform);
            for (key, record) in members(&document.value) {
                // The key of a pending entry can be the pairing code itself, which is a secret.
                if kind == "pending.json" {
                    access
                        .pending
                        .push(pairing(text(&record["user_id"]), record, "created_at"));
                } else {
                    access
                        .paired
                        .push(pairing(Some(key.clone()), record, "approved_at"));
                }
            }
        }
    }

    fn add_orchestrator_access(&mut self, file: &Value) {
        for (platform, users) in members(&file["allowlist"]) {
            self.platform(platform).allowed = texts(users);
        }
        for (platform, users) in members(&file["admins"]) {
            self.platform(platform).admins = texts(users);
        }
        for (platform, policy) in members(&file["policy"]) {
            self.platform(platform).open = policy == "open";
        }
        for (_code, record) in members(&file["pending_pairings"]) {
            let platform = text(&record["platform"]).unwrap_or_default();
            let pairing = pairing(text(&record["user_id"]), record, "issued_at");
            self.platform(&platform).pending.push(pairing);
        }
    }
}

fn persona(dir: &ProfileDir, problems: &Problems) -> Option<Persona> {
    let files = match dir.flavor {
        Flavor::Hermes => &["SOUL.md"][..],
        Flavor::Orchestrator => &["AGENTS.md", "SOUL.md"],
    };
    files.iter().find_map(|file| {
        let bytes = problems.report(dir.bytes(StoreKind::Access, file, MAX_TEXT_BYTES))?;
        Some(Persona {
            file,
            sha256: sha256(&bytes),
            text: String::from_utf8_lossy(&bytes).into(),
        })
    })
}

fn pairing(user_id: Option<String>, record: &Value, time_key: &str) -> Pairing {
    let at = record[time_key]
        .as_f64()
        .map(Time::from_epoch)
        .or_else(|| Time::from_json(&record[time_key]));
    Pairing {
        user_id: user_id.unwrap_or_else(|| "unknown".into()),
        user_name: text(&record["user_name"]),
        at,
    }
}
