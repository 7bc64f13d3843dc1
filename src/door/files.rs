//! The file door: writes a home's files itself, for homes that no gateway is running on.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use rusqlite::OptionalExtension;
use serde_json::{Value, json};

use super::jobs_file::{self, edit_jobs, find_record};
use super::owner::Owner;
use super::{Door, Fault, Receipt, records};
use crate::durable::{self, PRIVATE};
use crate::home::io::files::MAX_TEXT_BYTES;
use crate::home::stores::{notepad, outputs};
use crate::home::{CONFIG, DELIVERIES, EMERGENCY_STOP, NOTEPAD, Reader, Store};
use crate::model::resend::Resend;
use crate::model::{Error, Flavor, JobId, StoreKind, Time, sha256};
use crate::plan::Order;
use crate::plan::change::CapturedFile;
use crate::plan::live::live_notes;
use crate::plan::order::Expected;
use crate::syntax::{self, yaml_write};

pub const NOTEPAD_TABLE: &str = "CREATE TABLE IF NOT EXISTS cron_notepad (job_id TEXT NOT NULL, \
                                 key TEXT NOT NULL, value TEXT NOT NULL, updated_at TEXT NOT \
                                 NULL, PRIMARY KEY (job_id, key))";

pub const DEMO_QUEUE_TABLE: &str = "CREATE TABLE IF NOT EXISTS deliveries (execution_id TEXT PRIMARY KEY, \
    job_json TEXT, content TEXT, status TEXT, created_at TEXT, finished_at TEXT, error TEXT)";

pub struct FileDoor<'a> {
    pub owner: &'a Owner,
}

/// Refuses a home that something else is writing. A fresh heartbeat is enough, since a container hides its pids.
pub fn require_vacant(reader: &Reader) -> Result<(), Error> {
    let is_running = |store: &&Store| {
        store.vitals().gateway_process_alive || store.vitals().gateway_beat_lately(Time::now())
    };
    let Some(store) = reader.stores.iter().find(is_running) else {
        return Ok(());
    };
    let pid = store
        .vitals()
        .gateway_pid
        .map(|pid| format!(" (pid {pid})"))
        .unwrap_or_default();
    Err(Error::needs_operator(match store.dir.flavor {
        Flavor::Hermes => format!(
            "the gateway of {} is running{pid}; stop it, or write through Hermes with --door \
             hermes",
            store.dir.name
        ),
        Flavor::Orchestrator => {
            format!("the orchestrator's daemon is running{pid} and owns all writes; stop it first")
        }
    }))
}

impl Door for FileDoor<'_> {
    fn write(&mut self, store: &Store, order: &Order) -> Result<Receipt, Fault> {
        // These are read now, before this thread gives up root's access.
        store.settings();
        store.release();
        self.owner.act(|| carry_out(store, order))?
    }
}

fn carry_out(store: &Store, order: &Order) -> Result<Receipt, Fault> {
    let dir = &store.dir;
    let zone = store.zone();
    let now = Time::now();
    match order {
        Order::Create {
            arguments,
            other_fields,
            paused,
            known_namesakes,
        } => {
            let mut record = records::create(store, arguments, *paused, now)?;
            for (key, value) in other_fields {
                record[key] = value.clone();
            }
            let id = record["id"].as_str().map(Into::into);
            edit_jobs(dir, zone, |jobs| {
                let is_new_namesake = |(id, other): &(String, &mut Value)| {
                    other["name"] == record["name"]
                        && !known_namesakes.contains(&Some(id.as_str().into()))
                };
                if jobs_file::records(jobs).iter().any(is_new_namesake) {
                    return Err(Fault::Conflict(
                        "another job of this name was created".into(),
                    ));
                }
                jobs_file::append(jobs, record)
            })?;
            return Ok(Receipt { id, note: None });
        }
        Order::Update {
            id,
            expected,
            updates,
            enable,
            reason,
            rearm,
        } => edit_jobs(dir, zone, |jobs| {
            let record = unchanged(jobs, id, expected)?;
            if *rearm && record["repeat"].is_object() {
                record["repeat"]["completed"] = 0.into();
            }
            records::update(store, record, updates, *enable, now)?;
            if reason.is_some() {
                record["paused_reason"] = json!(reason);
            }
            Ok(())
        })?,
        Order::Trigger { id, expected } => edit_jobs(dir, zone, |jobs| {
            records::trigger(store, unchanged(jobs, id, expected)?, now);
            Ok(())
        })?,
        Order::Delete {
            id,
            record,
            notes,
            outputs,
        } => delete(store, id, record, notes, outputs)?,
        Order::Append { record } => {
            edit_jobs(dir, zone, |jobs| jobs_file::append(jobs, record.clone()))?
        }
        Order::Note {
            id,
            key,
            expected,
            value,
            restoring,
        } => edit_jobs(dir, zone, |jobs| {
            if !restoring {
                find_record(jobs, id)?;
            }
            replace_note(store, id, key, expected.as_deref(), value.as_deref())
        })?,
        Order::Output {
            id,
            path,
            mode,
            modified,
            hex,
            is_first,
            is_last,
        } => {
            let folder = outputs::folder(dir, id)
                .ok_or_else(|| Fault::refused("the job's id is not a plain name"))?;
            let path = folder.join(path);
            let piece = hex::decode(hex).map_err(std::io::Error::other)?;
            let draft = add_to_draft(&path, &piece, *is_first)?;
            if *is_last {
                finish_output(&draft, &path, *mode, *modified)?;
            }
        }
        Order::Config {
            expected_digest,
            values,
        } => write_config(store, expected_digest, values)?,
        Order::Resend { sends, .. } => return pretend_to_send(store, sends),
        Order::Stop { id, claim } => edit_jobs(dir, zone, |jobs| {
            let record = find_record(jobs, id)?;
            if record["fire_claim"]["by"] != *claim {
                return Err(Fault::Conflict("that run no longer holds the claim".into()));
            }
            record["fire_claim"] = Value::Null;
            Ok(())
        })?,
        Order::EmergencyStop { engaged, reason } => {
            let path = dir.path(EMERGENCY_STOP);
            if path.exists() == *engaged {
                return Err(Fault::Conflict("the emergency stop changed".into()));
            } else if *engaged {
                let stop = json!({"engaged_at": now.iso(&TimeZone::UTC), "reason": reason});
                durable::replace(&path, format!("{stop:#}\n").as_bytes(), 0o644)?;
            } else {
                std::fs::remove_file(path)?;
            }
        }
    }
    Ok(Receipt::default())
}

fn unchanged<'a>(
    jobs: &'a mut Value,
    id: &str,
    expected: &Expected,
) -> Result<&'a mut Value, Fault> {
    let record = find_record(jobs, id)?;
    match expected.changed_in(record) {
        Some(path) => Err(Fault::Conflict(format!("its {path} changed"))),
        None => Ok(record),
    }
}

/// Removes what Trash holds, and nothing else. Hermes writes notes and outputs under no lock, so each is compared
/// again as it goes.
fn delete(
    store: &Store,
    id: &JobId,
    captured: &Value,
    notes: &BTreeMap<String, String>,
    files: &[CapturedFile],
) -> Result<(), Fault> {
    edit_jobs(&store.dir, store.zone(), |jobs| {
        let mut record = find_record(jobs, id)?.clone();
        // In a map of jobs, the key may stand for the id.
        record["id"] = captured["id"].clone();
        let live: BTreeMap<_, _> = live_notes(store, id)?
            .into_iter()
            .map(|note| (note.key, note.value))
            .collect();
        if record != *captured {
            return Err(Fault::Conflict("the job changed".into()));
        } else if live != *notes {
            return Err(Fault::Conflict("its notes changed".into()));
        } else if !CapturedFile::are_all(files, &outputs::all_files(&store.dir, id)?) {
            return Err(Fault::Conflict("its outputs changed".into()));
        }
        jobs_file::remove(jobs, id);
        Ok(())
    })?;
    crate::failpoint::reach("mid-delete");
    for (key, value) in notes {
        match replace_note(store, id, key, Some(value), None) {
            Ok(()) | Err(Fault::Conflict(_)) => {}
            Err(fault) => return Err(fault),
        }
    }
    let Some(folder) = outputs::folder(&store.dir, id) else {
        return Ok(());
    };
    for file in files.iter().filter(|file| file.is_in(&folder)) {
        std::fs::remove_file(folder.join(&file.path))?;
    }
    remove_empty_folders(&folder);
    Ok(())
}

/// Only the demo's plans get here. It has no gateway and no chats, so the door finishes each row in their place.
fn pretend_to_send(store: &Store, sends: &[Resend]) -> Result<Receipt, Fault> {
    let insert = || -> rusqlite::Result<()> {
        let db = rusqlite::Connection::open(store.dir.path(DELIVERIES))?;
        db.execute_batch(DEMO_QUEUE_TABLE)?;
        for send in sends {
            let sql =
                "INSERT OR IGNORE INTO deliveries VALUES (?1, '{}', '', 'delivered', ?2, ?2, NULL)";
            db.execute(sql, [&send.queue_id, &Time::now().iso(store.zone())])?;
        }
        Ok(())
    };
    insert().map_err(|error| Fault::Failed(format!("{DELIVERIES}: {error}")))?;
    Ok(Receipt {
        id: None,
        note: Some("the demo has no chats, so nothing was really sent".into()),
    })
}

fn remove_empty_folders(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_empty_folders(&entry.path());
        }
    }
    // This fails for a folder that still holds a file, which then stays.
    let _ = std::fs::remove_dir(folder);
}

/// Sets or deletes an entry if it holds `expected`, in one transaction.
fn replace_note(
    store: &Store,
    id: &str,
    key: &str,
    expected: Option<&str>,
    value: Option<&str>,
) -> Result<(), Fault> {
    let _turn = notepad::take_turn();
    let replace = || -> rusqlite::Result<bool> {
        let db = rusqlite::Connection::open(store.dir.path(NOTEPAD))?;
        db.execute_batch(&format!("BEGIN IMMEDIATE; {NOTEPAD_TABLE}"))?;
        let live = db.query_row(
            "SELECT value FROM cron_notepad WHERE job_id = ? AND key = ?",
            [id, key],
            |row| row.get::<_, String>(0),
        );
        if live.optional()?.as_deref() != expected {
            return Ok(false);
        }
        match value {
            Some(value) => db.execute(
                "INSERT OR REPLACE INTO cron_notepad (job_id, key, value, updated_at) VALUES (?, \
                 ?, ?, ?)",
                [id, key, value, &Time::now().iso(store.zone())],
            )?,
            None => db.execute(
                "DELETE FROM cron_notepad WHERE job_id = ? AND key = ?",
                [id, key],
            )?,
        };
        db.execute_batch("COMMIT")?;
        Ok(true)
    };
    match replace() {
        Ok(true) => Ok(()),
        Ok(false) => Err(Fault::Conflict("the note changed".into())),
        Err(error) => Err(Fault::Failed(format!("{NOTEPAD}: {error}"))),
    }
}

fn add_to_draft(output: &Path, piece: &[u8], is_first: bool) -> std::io::Result<PathBuf> {
    let draft = output.with_file_name(".steward-restore.part");
    if let Some(folder) = output.parent() {
        durable::private_dir(folder)?;
    }
    let mut options = File::options();
    options
        .write(true)
        .create(true)
        .truncate(is_first)
        .append(!is_first)
        .mode(PRIVATE);
    options.open(&draft)?.write_all(piece)?;
    Ok(draft)
}

fn finish_output(draft: &Path, output: &Path, mode: u32, modified: f64) -> Result<(), Fault> {
    if output.symlink_metadata().is_ok() {
        std::fs::remove_file(draft)?;
        return Err(Fault::Conflict(format!("{} was written", output.display())));
    }
    let file = File::open(draft)?;
    file.set_modified(
        std::time::UNIX_EPOCH + Duration::try_from_secs_f64(modified).unwrap_or_default(),
    )?;
    file.set_permissions(std::fs::Permissions::from_mode(mode))?;
    file.sync_all()?;
    std::fs::rename(draft, output)?;
    Ok(output.parent().map_or(Ok(()), durable::sync_dir)?)
}

fn write_config(
    store: &Store,
    expected_digest: &str,
    values: &BTreeMap<String, Value>,
) -> Result<(), Fault> {
    let bytes = store
        .dir
        .bytes(StoreKind::Config, CONFIG, MAX_TEXT_BYTES)
        .known()?
        .unwrap_or_default();
    if sha256(&bytes) != expected_digest {
        return Err(Fault::Conflict(format!("{CONFIG} changed")));
    }
    let refuse = |why: &dyn std::fmt::Display| Fault::Refused(format!("{CONFIG}: {why}"));
    let text = syntax::utf8(&bytes).map_err(|error| refuse(&error))?;
    let edited =
        yaml_write::edit(text, values, store.release().yaml).map_err(|error| refuse(&error))?;
    Ok(durable::replace(
        &store.dir.path(CONFIG),
        edited.as_bytes(),
        PRIVATE,
    )?)
}
