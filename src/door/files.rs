//! The file door: writes a home's files itself, for homes that no gateway is running on.

use crate::door::Door;
use crate::door::Fault;
use crate::door::Order;
use crate::door::Receipt;
use crate::door::owner::Owner;
use crate::door::records;
use crate::durable;
use crate::durable::PRIVATE;
use crate::home::CONFIG;
use crate::home::JOBS;
use crate::home::NOTEPAD;
use crate::home::ProfileDir;
use crate::home::Reader;
use crate::home::Store;
use crate::home::io::files::MAX_TEXT_BYTES;
use crate::home::stores::jobs;
use crate::home::stores::notepad;
use crate::home::stores::outputs;
use crate::model::ids::JobId;
use crate::model::source::Source;
use crate::model::time::Time;
use crate::syntax;
use crate::syntax::yaml_write;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

/// As long as Hermes waits. It then writes regardless; we refuse.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

pub const NOTEPAD_TABLE: &str = "CREATE TABLE IF NOT EXISTS cron_notepad \
    (job_id TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, updated_at TEXT NOT NULL, PRIMARY KEY (job_id, key))";

pub struct FileDoor<'a> {
    pub owner: &'a Owner,
}

/// Why the file door may not be used: something else is writing this home.
pub fn occupied(reader: &Reader) -> Option<String> {
    let store = reader
        .stores
        .iter()
        .find(|store| store.vitals().gateway_process_alive || store.vitals().gateway_beat_lately(Time::now()))?;
    let pid = store.vitals().gateway_pid.map_or(String::new(), |pid| format!(" (pid {pid})"));
    Some(match store.dir.flavor {
        crate::model::profile::Flavor::Hermes => format!(
            "the gateway of {} is running{pid}; stop it, or write through Hermes with --door hermes",
            store.dir.name
        ),
        _ => format!("the orchestrator's daemon is running{pid} and owns all writes; stop it first"),
    })
}

impl Door for FileDoor<'_> {
    fn write(&mut self, store: &Store, order: &Order) -> Result<Receipt, Fault> {
        // Settings are read here, before this thread gives up root's access.
        let zone = store.zone();
        self.owner.act(|| carry_out(store, zone, order))?
    }
}

fn carry_out(store: &Store, zone: &TimeZone, order: &Order) -> Result<Receipt, Fault> {
    let (dir, now) = (&store.dir, Time::now());
    let patch = |id: &JobId, change: &dyn Fn(&mut Value) -> Result<(), String>| {
        edit_jobs(dir, zone, |jobs| change(find(jobs, id)?).map_err(Fault::Refused))
    };
    match order {
        Order::Create { arguments, paused } => {
            let record = records::create(store, arguments, *paused, now).map_err(Fault::Refused)?;
            let id = record["id"].as_str().map(Into::into);
            edit_jobs(dir, zone, |jobs| append(jobs, record))?;
            return Ok(Receipt { id, note: None });
        }
        Order::Update { id, updates, enable } => {
            patch(id, &|record| records::update(store, record, updates, *enable, now))?
        }
        Order::Trigger { id } => patch(id, &|record| {
            records::switch_on(record, Some(now.iso(zone)));
            Ok(())
        })?,
        Order::Delete { id } => delete(dir, zone, id)?,
        Order::Append { record } => edit_jobs(dir, zone, |jobs| append(jobs, record.clone()))?,
        Order::Note { id, key, value: Some(value), .. } => {
            edit_notepad(
                dir,
                "INSERT OR REPLACE INTO cron_notepad (job_id, key, value, updated_at) VALUES (?, ?, ?, ?)",
                &[id, key, value, &now.iso(zone)],
            )?;
        }
        Order::Note { id, key, .. } => {
            edit_notepad(dir, "DELETE FROM cron_notepad WHERE job_id = ? AND key = ?", &[id, key])?
        }
        Order::Output { id, path, mode, modified, hex } => {
            let path =
                outputs::folder(dir, id).ok_or(Fault::Refused("the job's id is not a plain name".into()))?.join(path);
            path.parent().map(durable::private_dir).transpose()?;
            durable::replace(&path, &hex::decode(hex).map_err(std::io::Error::other)?, *mode)?;
            File::open(&path)?
                .set_modified(std::time::UNIX_EPOCH + Duration::try_from_secs_f64(*modified).unwrap_or_default())?;
        }
        Order::Config { values } => {
            let bytes = readable(dir.bytes(CONFIG, MAX_TEXT_BYTES))?.unwrap_or_default();
            let edited = syntax::utf8(&bytes)
                .map_err(|error| error.to_string())
                .and_then(|text| yaml_write::edit(text, values, store.release().yaml));
            durable::replace(
                &dir.path(CONFIG),
                edited.map_err(|why| Fault::Refused(format!("{CONFIG}: {why}")))?.as_bytes(),
                PRIVATE,
            )?;
        }
    }
    Ok(Receipt::default())
}

fn readable<T>(source: Source<T>) -> Result<Option<T>, Fault> {
    source.known().map_err(|problem| Fault::Refused(problem.to_string()))
}

/// Each record of a list or an id-keyed map, with its id.
fn records_mut(jobs: &mut Value) -> Vec<(String, &mut Value)> {
    let id = |record: &Value, key: &str| record["id"].as_str().unwrap_or(key).to_owned();
    match jobs {
        Value::Array(list) => list.iter_mut().map(|record| (id(record, ""), record)).collect(),
        Value::Object(map) => map.iter_mut().map(|(key, record)| (id(record, key), record)).collect(),
        _ => Vec::new(),
    }
}

pub fn find<'a>(jobs: &'a mut Value, id: &str) -> Result<&'a mut Value, Fault> {
    let found = records_mut(jobs).into_iter().find(|(own, record)| own == id && record.is_object());
    found.map(|(_, record)| record).ok_or_else(|| Fault::Refused(format!("there is no job with the id {id}")))
}

fn append(jobs: &mut Value, record: Value) -> Result<(), Fault> {
    let id = record["id"].as_str().unwrap_or_default().to_owned();
    if find(jobs, &id).is_ok() {
        return Err(Fault::Refused("a job with this id exists".into()));
    }
    match jobs {
        Value::Array(list) => list.push(record),
        map => map[id] = record,
    }
    Ok(())
}

fn delete(dir: &ProfileDir, zone: &TimeZone, id: &JobId) -> Result<(), Fault> {
    edit_jobs(dir, zone, |jobs| {
        find(jobs, id)?;
        match jobs {
            Value::Array(list) => list.retain(|record| record["id"] != **id),
            Value::Object(map) => map.retain(|key, record| record["id"].as_str().unwrap_or(key) != &**id),
            _ => {}
        }
        Ok(())
    })?;
    crate::failpoint::reach("mid-delete");
    outputs::folder(dir, id)
        .filter(|folder| folder.symlink_metadata().is_ok())
        .map(std::fs::remove_dir_all)
        .transpose()?;
    if dir.path(NOTEPAD).exists() {
        edit_notepad(dir, "DELETE FROM cron_notepad WHERE job_id = ?", &[id])
    } else {
        Ok(())
    }
}

/// Under Hermes's lock: reads the file afresh, changes its records and replaces it, keeping its form.
pub fn edit_jobs(
    dir: &ProfileDir,
    zone: &TimeZone,
    change: impl FnOnce(&mut Value) -> Result<(), Fault>,
) -> Result<(), Fault> {
    durable::private_dir(&dir.path("cron"))?;
    let lock = File::options().append(true).create(true).mode(PRIVATE).open(dir.path("cron/.jobs.lock"))?;
    let started = Instant::now();
    while let Err(error) = lock.try_lock() {
        match error {
            TryLockError::WouldBlock if started.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(5))
            }
            TryLockError::WouldBlock => {
                return Err(Fault::Refused("another process keeps cron/.jobs.lock; try again".into()));
            }
            TryLockError::Error(error) => return Err(error.into()),
        }
    }
    let mut root =
        readable(dir.json(JOBS))?.map_or_else(|| json!({"jobs": [], "updated_at": null}), |document| document.value);
    let records = jobs::container(&mut root).map_err(|(_, why)| Fault::Refused(format!("{JOBS}: {why}")))?.1;
    let before = records.clone();
    change(records)?;
    if *records == before {
        return Ok(());
    }
    if let Some(stamp) = root.get_mut("updated_at") {
        *stamp = Time::now().iso(zone).into();
    }
    Ok(durable::replace(&dir.path(JOBS), format!("{root:#}\n").as_bytes(), PRIVATE)?)
}

fn edit_notepad(dir: &ProfileDir, sql: &str, values: &[&str]) -> Result<(), Fault> {
    let _turn = notepad::take_turn();
    let edit = || {
        let db = rusqlite::Connection::open(dir.path(NOTEPAD))?;
        db.execute_batch(NOTEPAD_TABLE)?;
        db.execute(sql, rusqlite::params_from_iter(values))
    };
    edit().map(drop).map_err(|error| Fault::Failed(format!("{NOTEPAD}: {error}")))
}
