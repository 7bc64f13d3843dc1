//! Job records as Hermes would leave them, for the file door. Tests hold the two equal.

use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

use super::Fault;
use crate::home::Store;
use crate::model::{Flavor, Schedule, Time, sha256};
use crate::plan::job_fields::ONE_SHOT_GRACE;
use crate::syntax::loose;

pub fn create(
    store: &Store,
    arguments: &Map<String, Value>,
    paused: bool,
    now: Time,
) -> Result<Value, Fault> {
    let id = &sha256(format!("{now:?}{}{arguments:?}", std::process::id()))[..12];
    let mut record = json!({
        "id": id, "name": null, "prompt": "", "skills": [], "skill": null, "model": null, "provider": null,
        "provider_snapshot": null, "model_snapshot": null, "base_url": null, "script": null, "no_agent": false,
        "context_from": null, "schedule": null, "schedule_display": null, "repeat": {"times": null, "completed": 0},
        "enabled": true, "state": "scheduled", "paused_at": null, "paused_reason": null,
        "created_at": now.iso(store.zone()), "next_run_at": null, "last_run_at": null, "last_status": null,
        "last_error": null, "last_delivery_error": null, "deliver": "local", "origin": null, "enabled_toolsets": null,
        "workdir": null,
    });
    update(store, &mut record, arguments, paused.then_some(false), now)?;
    if record["schedule"]["kind"] == "once" && record["repeat"]["times"].is_null() {
        record["repeat"]["times"] = 1.into();
    }
    // A next run that passed while it waited would fire the job as soon as it was resumed.
    if paused && store.release().resume_keeps_missed_run {
        merge(
            &mut record,
            json!({"next_run_at": null, "paused_reason": "created paused"}),
        );
    }
    snapshot_defaults(store, &mut record);
    Ok(record)
}

pub fn update(
    store: &Store,
    record: &mut Value,
    updates: &Map<String, Value>,
    enable: Option<bool>,
    now: Time,
) -> Result<(), Fault> {
    let zone = store.zone();
    for (key, value) in updates {
        match key.as_str() {
            "schedule" => set_schedule(store, record, value.as_str().unwrap_or_default())?,
            "repeat" => {
                record["repeat"] = json!({"times": value, "completed": record["repeat"]["completed"].as_u64().unwrap_or(0)})
            }
            _ => record[key] = value.clone(),
        }
    }
    if let Some(skills) = updates.get("skills") {
        record["skill"] = skills[0].clone();
    }
    if ["model", "provider", "no_agent"]
        .iter()
        .any(|key| updates.contains_key(*key))
    {
        snapshot_defaults(store, record);
    }
    let unarmed =
        record["enabled"] != false && record["next_run_at"].is_null() && !updates.is_empty();
    if record["state"] != "paused" && (updates.contains_key("schedule") || unarmed) {
        record["next_run_at"] = next_run(store, record, now)?.into();
    }
    match enable {
        Some(true) => {
            let is_missed = record["schedule"]["kind"] != "once"
                && Time::from_json(&record["next_run_at"]).is_some_and(|at| at <= now);
            let next = if is_missed && store.release().resume_keeps_missed_run {
                loose::text(&record["next_run_at"])
            } else {
                next_run(store, record, now)?
            };
            switch_on(record, next);
        }
        Some(false) => merge(
            record,
            json!({"enabled": false, "state": "paused", "paused_at": now.iso(zone), "paused_reason": null}),
        ),
        None => {}
    }
    Ok(())
}

pub fn trigger(store: &Store, record: &mut Value, now: Time) {
    switch_on(record, Some(now.iso(store.zone())));
    // These releases fire a job off its schedule only when this says that the time was set by hand.
    if store.release().completed_is_final {
        record["manual_run_at"] = record["next_run_at"].clone();
    }
}

fn switch_on(record: &mut Value, next_run: Option<String>) {
    merge(
        record,
        json!({"enabled": true, "state": "scheduled", "paused_at": null, "paused_reason": null, "next_run_at": next_run}),
    );
}

fn merge(record: &mut Value, members: Value) {
    for (key, value) in loose::members(&members) {
        record[key] = value.clone();
    }
}

fn set_schedule(store: &Store, record: &mut Value, text: &str) -> Result<(), Fault> {
    let mut schedule = Schedule::from_canonical(text)
        .map_err(Fault::refused)?
        .to_stored();
    if schedule["kind"] == "cron" {
        // An orchestrator's job keeps its own zone, and the early generation knows no other.
        let becomes_cron =
            store.dir.flavor == Flavor::Orchestrator && record["schedule"]["kind"] != "cron";
        if let Some(own) = record["schedule"]["tz"].as_str() {
            schedule["tz"] = own.into();
        } else if becomes_cron && let Some(zone) = store.settings().zone_name() {
            schedule["tz"] = zone.into();
        }
    }
    record["schedule_display"] = schedule["display"].clone();
    record["schedule"] = schedule;
    Ok(())
}

fn next_run(store: &Store, record: &Value, now: Time) -> Result<Option<String>, Fault> {
    let zone = if store.dir.flavor == Flavor::Orchestrator && store.settings().own_zone.is_none() {
        &TimeZone::UTC
    } else {
        store.zone()
    };
    match Schedule::from_stored(&record["schedule"]) {
        Schedule::Once { at } if now.since(at.at(zone)) > ONE_SHOT_GRACE => Err(Fault::Refused(
            format!("its one run, at {at}, is in the past"),
        )),
        Schedule::Once { at } => Ok(Some(at.to_string())),
        schedule => Ok(schedule.runs_after(now, zone).next().map(|at| at.iso(zone))),
    }
}

/// Hermes remembers the defaults that an unpinned job was made under.
fn snapshot_defaults(store: &Store, record: &mut Value) {
    if !store.release().guards_model_drift {
        return;
    }
    let settings = store.settings();
    for (key, default) in [
        ("provider", settings.resolved_provider()),
        ("model", settings.default_model()),
    ] {
        let unpinned = record[key].is_null()
            && record["no_agent"] != true
            && store.dir.flavor == Flavor::Hermes;
        record[format!("{key}_snapshot")] = if unpinned {
            default.into()
        } else {
            Value::Null
        };
    }
}
