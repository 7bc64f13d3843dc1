//! Decides the fate of everything in one profile's folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use super::parts::{Content, Fate, ReportLine};
use super::survey::Survey;
use super::{databases, settings};
use crate::home::{
    ACCESS, CONFIG, DELIVERIES, Database, ENV, EXECUTIONS, JOBS, NOTEPAD, Reader, STATE,
    SUBSCRIPTIONS, Store, link,
};
use crate::model::error::Context;
use crate::model::{Flavor, Result};
use crate::text::{plural, size};

const PERSONA: &str = "AGENTS.md";

const INCLUDE: (&str, &[u8]) = ("CLAUDE.md", b"@AGENTS.md\n");

pub fn survey_profile(
    reader: &Reader,
    store: &Store,
    report: &mut Vec<ReportLine>,
    files: &mut Vec<(PathBuf, Content)>,
) -> Result<()> {
    let has_gateway_tables = |db: &crate::home::io::tables::Db| {
        Ok(db.has_table("sessions")? || db.has_table("gateway_routing")?)
    };
    let is_current = reader.root().dir.path("agents.json").exists()
        || store.report(store.dir.db(Database::State, has_gateway_tables)) == Some(true);
    let is_early = store.dir.flavor == Flavor::Orchestrator && !is_current;
    let mut survey = Survey {
        reader,
        store,
        is_early,
        report,
        files,
        handled: BTreeSet::new(),
    };
    survey.add("", Content::Folder);
    survey.persona();
    settings::convert(&mut survey);
    survey.databases();
    survey.everything_else()
}

/// Why something is not exported, by its path in the profile.
fn left_behind(path: &str) -> Option<&'static str> {
    let name = path.rsplit('/').next().unwrap_or(path);
    // What is deeper than Hermes's own folders is the user's, whatever it is called.
    let hermes_own = matches!(
        path.rsplit_once('/'),
        None | Some((
            "cron" | "platforms" | "pairing" | "platforms/pairing" | "memories",
            _
        ))
    );
    if name == "__pycache__" {
        return Some("a cache");
    }
    if !hermes_own {
        return None;
    }
    Some(match path {
        "hermes-agent" | "tools" | "installs" | "node" | "bin" | "node_modules" | "venv" => {
            "the Hermes install"
        }
        "sessions" => "the routing mirror, session logs and request dumps",
        "auth.json" | "auth" | "mcp-tokens" | ".anthropic_oauth.json" | "gateway.json" => {
            "credentials"
        }
        "pairing" | "platforms/pairing" => {
            "pairings: the approved ones are in access.yaml, and pending ones are secret"
        }
        "logs" | "cron/usage_audit.jsonl" => "a log",
        "state-snapshots" | "backups" | "checkpoints" => "snapshots and backups",
        "agents.json" => "agents and transfers, which the early format lacks",
        NOTEPAD => "job notes, which the format lacks",
        _ => return scratch_kind(path, name),
    })
}

/// The runtime files, caches, logs and backups in Hermes's own folders, which only their names give away.
fn scratch_kind(path: &str, name: &str) -> Option<&'static str> {
    const RUNTIME: [&str; 17] = [
        "state",
        "service",
        "run",
        "tmp",
        "sandboxes",
        "gateway_state.json",
        "channel_directory.json",
        "processes.json",
        "active_profile",
        ".clean_shutdown",
        ".managed",
        ".restart_notify.json",
        crate::home::DEMO_MARKER,
        "cron/ticker_heartbeat",
        "cron/ticker_last_success",
        "cron/ticker_last_error",
        ".update_check",
    ];
    const STORES: [&str; 8] = [
        CONFIG,
        ENV,
        "auth.json",
        STATE,
        JOBS,
        EXECUTIONS,
        SUBSCRIPTIONS,
        ACCESS,
    ];
    let ends = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    let is_copy_of = |store: &&str| {
        path != *store
            && (path.starts_with(store)
                || path.starts_with(&store.replace('.', ".bak.")) && !store.starts_with('.'))
    };
    if RUNTIME.contains(&path)
        || ends(&[".lock", ".pid", ".sock", "-wal", "-shm", "-journal", ".tmp"])
        || name.contains(".tmp-")
    {
        Some("a runtime file")
    } else if name.contains("cache") {
        Some("a cache")
    } else if name.ends_with(".log") {
        Some("a log")
    } else if STORES.iter().any(is_copy_of)
        || name.starts_with("config") && name.contains(".y")
        || name.contains(".bak")
        || name.starts_with("hermes-backup")
    {
        Some("a backup of config or state")
    } else {
        None
    }
}

/// Where a link in a profile's `folder` should point once exported. One that climbs out of the profile would dangle.
fn link_target(link: &Path, folder: &Path) -> std::io::Result<PathBuf> {
    let target = link.read_link()?;
    let climbs = target
        .components()
        .filter(|part| *part == Component::ParentDir)
        .count();
    Ok(if climbs > folder.components().count() {
        link.canonicalize().unwrap_or(target)
    } else {
        target
    })
}

impl Survey<'_> {
    fn persona(&mut self) {
        let dir = &self.store.dir;
        let persona = link::profile(self.store).persona.as_ref();
        let Some(persona) = persona else { return };
        let other_include = dir.flavor == Flavor::Hermes
            && std::fs::read(dir.path(INCLUDE.0)).is_ok_and(|bytes| bytes != INCLUDE.1);
        for (name, displaced) in [
            (
                PERSONA,
                persona.file != PERSONA && dir.path(PERSONA).is_file(),
            ),
            (INCLUDE.0, other_include),
        ] {
            if displaced {
                let renamed = name.replace(".md", ".hermes.md");
                self.add(&renamed, Content::Copy(dir.path(name)));
                let why = format!("kept as {renamed}, because the persona takes its name");
                self.say(name, Fate::Folded, why);
            }
        }
        self.add(PERSONA, Content::Copy(dir.path(persona.file)));
        self.handled.insert(persona.file.into());
        self.say(
            PERSONA,
            Fate::Carried,
            format!("the persona, from {}", persona.file),
        );
        if dir.path(INCLUDE.0).is_file() && !other_include {
            self.carry(INCLUDE.0)
        } else {
            self.convert(INCLUDE.0, INCLUDE.1, "includes the persona")
        }
    }

    fn databases(&mut self) {
        let dir = &self.store.dir;
        let name = self.store.dir.name.clone();
        let idle = |file: &str| {
            ["-wal", "-journal"]
                .iter()
                .all(|side| !dir.path(&format!("{file}{side}")).exists())
        };
        self.handled.insert(DELIVERIES.into());
        if self.is_early && idle(STATE) && idle(EXECUTIONS) {
            self.store.executions();
            for file in [STATE, EXECUTIONS]
                .into_iter()
                .filter(|file| dir.path(file).exists())
            {
                self.add(file, Content::IdleDatabase(dir.path(file)));
                self.say(file, Fate::Carried, "unchanged");
            }
            return;
        }
        self.add(EXECUTIONS, Content::Fires(name.clone()));
        self.add(STATE, Content::Conversations(name));
        databases::describe(self);
    }

    fn everything_else(&mut self) -> Result<()> {
        let mut carried = BTreeMap::<String, (usize, u64)>::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            let source = self.store.dir.dir.join(&folder);
            let mut names: Vec<_> = std::fs::read_dir(&source)
                .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect())
                .cannot("list", &source)?;
            names.sort();
            for path in names.into_iter().map(|name| folder.join(name)) {
                let text = path.to_string_lossy().into_owned();
                let source = self.store.dir.dir.join(&path);
                if self.handled.contains(&text) || text == "profiles" {
                    continue;
                }
                // The export writes stores of its own in `cron`, so that cannot stay a link.
                let found = if text == "cron" && source.is_dir() {
                    source.metadata()
                } else {
                    source.symlink_metadata()
                };
                let found = found.cannot("read", &source)?;
                let special = (!found.is_file() && !found.is_dir() && !found.is_symlink())
                    .then_some("not a regular file");
                if let Some(why) = left_behind(&text)
                    .or(special)
                    .or(path.to_str().is_none().then_some("its name is not UTF-8"))
                {
                    self.say(&text, Fate::LeftBehind, why);
                } else if found.is_dir() {
                    folders.push(path);
                } else {
                    let content = if found.is_symlink() {
                        Content::Link(link_target(&source, &folder).cannot("read", &source)?)
                    } else {
                        Content::Copy(source)
                    };
                    self.flag_secret(&text, found.is_file());
                    self.add(&text, content);
                    let depth = if text.starts_with("cron/") { 2 } else { 1 };
                    let total = carried
                        .entry(text.split_inclusive('/').take(depth).collect())
                        .or_default();
                    *total = (total.0 + 1, total.1 + found.len());
                }
            }
        }
        for (key, (count, bytes)) in carried {
            let detail = format!("{}, {}", plural(count, "file"), size(bytes));
            self.say(&key, Fate::Carried, detail);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::left_behind;

    #[test]
    fn copies_of_secret_files_stay_behind_and_the_users_own_files_do_not() {
        for path in [
            "config.yaml.corrupt.1.bak",
            ".env.old",
            "auth.json",
            "cron/jobs.json.1",
            "state.db-wal",
            "image_cache",
            "cron/.tick.lock",
        ] {
            assert!(left_behind(path).is_some(), "{path}");
        }
        for path in [
            "scripts/clear_cache.sh",
            "skills/x/Cargo.lock",
            "cron/output/a/1.md",
            "memories/MEMORY.md",
            "skills/logs",
        ] {
            assert_eq!(left_behind(path), None, "{path}");
        }
    }
}
