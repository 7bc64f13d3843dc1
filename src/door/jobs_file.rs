//! Changes `cron/jobs.json` under Hermes's lock, keeping the form that the file has.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use serde_json::Value;

use super::Fault;
use crate::durable::{self, PRIVATE};
use crate::home::stores::jobs;
use crate::home::{JOBS, ProfileDir};
use crate::model::{StoreKind, Time};

/// As long as Hermes waits. It then writes regardless; we refuse.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

/// Reads the file afresh, lets `change` alter its list or map of records, and replaces it if that differs.
pub fn edit_jobs(
    dir: &ProfileDir,
    zone: &TimeZone,
    change: impl FnOnce(&mut Value) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let _lock = lock(dir)?;
    let mut root = match dir.json(StoreKind::Jobs, JOBS).known()? {
        Some(document) => document.value,
        None => serde_json::json!({"jobs": [], "updated_at": null}),
    };
    let (_, records) =
        jobs::container(&mut root).map_err(|(_, why)| Fault::Refused(format!("{JOBS}: {why}")))?;
    let before = records.clone();
    change(records)?;
    if *records == before {
        return Ok(());
    }
    if let Some(stamp) = root.get_mut("updated_at") {
        *stamp = Time::now().iso(zone).into();
    }
    let text = format!("{root:#}\n");
    Ok(durable::replace(&dir.path(JOBS), text.as_bytes(), PRIVATE)?)
}

fn lock(dir: &ProfileDir) -> Result<File, Fault> {
    durable::private_dir(&dir.path("cron"))?;
    let file = File::options()
        .append(true)
        .create(true)
        .mode(PRIVATE)
        .open(dir.path("cron/.jobs.lock"))?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(5))
            }
            Err(TryLockError::WouldBlock) => {
                return Err(Fault::refused(
                    "another process keeps cron/.jobs.lock; try again",
                ));
            }
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
}

/// Each record of a list or an id-keyed map, with its id.
pub fn records(jobs: &mut Value) -> Vec<(String, &mut Value)> {
    let id = |record: &Value, key: &str| record["id"].as_str().unwrap_or(key).to_owned();
    match jobs {
        Value::Array(list) => list
            .iter_mut()
            .map(|record| (id(record, ""), record))
            .collect(),
        Value::Object(map) => map
            .iter_mut()
            .map(|(key, record)| (id(record, key), record))
            .collect(),
        _ => Vec::new(),
    }
}

pub fn find_record<'a>(jobs: &'a mut Value, id: &str) -> Result<&'a mut Value, Fault> {
    let found = records(jobs)
        .into_iter()
        .find(|(own, record)| own == id && record.is_object());
    found
        .map(|(_, record)| record)
        .ok_or_else(|| Fault::Conflict("the job was removed".into()))
}

pub fn append(jobs: &mut Value, record: Value) -> Result<(), Fault> {
    let id = record["id"].as_str().unwrap_or_default().to_owned();
    if find_record(jobs, &id).is_ok() {
        return Err(Fault::Conflict("a job with this id was created".into()));
    }
    match jobs {
        Value::Array(list) => list.push(record),
        map => map[id] = record,
    }
    Ok(())
}

pub fn remove(jobs: &mut Value, id: &str) {
    match jobs {
        Value::Array(list) => list.retain(|record| record["id"] != id),
        Value::Object(map) => map.retain(|key, record| record["id"].as_str().unwrap_or(key) != id),
        _ => {}
    }
}
