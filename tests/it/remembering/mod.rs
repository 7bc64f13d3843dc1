//! Who changed what, taking it back, the archive, and alerts.

mod agents_edits;
mod alerts;
pub mod archive;
mod blindness;
mod changes;
mod clocks;
mod config;
mod moving;
mod paging;
mod reverts;
mod screens;
mod secrets;
mod simulation;

use crate::reading::kit::{NOW_EPOCH, home_with, job};
use crate::support::Sandbox;
use serde_json::{Value, json};

/// The recorded home in which the agent changes jobs.
fn changing() -> Sandbox {
    Sandbox::copy_of("homes/changes-0.22").with_flags(&["--now", "2026-12-16T17:30:00Z"])
}

/// A job that no passing of time makes overdue.
fn distant(id: &str, changes: Value) -> Value {
    let yearly = json!({"schedule": {"kind": "cron", "expr": "0 0 1 1 *"}, "next_run_at": "2099-01-01T00:00:00+00:00"});
    crate::reading::kit::with(job(id, yearly), changes)
}

fn failed_with(error: &str) -> Value {
    json!({"last_status": "error", "last_error": error, "last_run_at": "2026-06-15T11:59:00+00:00"})
}

fn quiet_home() -> Sandbox {
    home_with(&[distant("a", json!({})), distant("b", json!({}))])
}

impl Sandbox {
    /// Sets the clock, and the scheduler's last tick, to this many minutes after the made-up homes' moment.
    pub fn at_minute(&mut self, minute: i64) -> &mut Self {
        let epoch = NOW_EPOCH + 60 * minute;
        self.flags[1] = jiff::Timestamp::from_second(epoch).unwrap().to_string();
        self.write("cron/ticker_heartbeat", epoch.to_string());
        self.write("cron/ticker_last_success", epoch.to_string());
        self
    }

    /// Makes a pass at a minute, and returns the message that it sent.
    fn told_at(&mut self, minute: i64) -> String {
        self.at_minute(minute);
        self.told(&[], 0)
    }

    #[track_caller]
    fn told(&self, flags: &[&str], exit: i32) -> String {
        let record = ["record", "--once", "--notify", "cat >> told"];
        self.run(&[&record, flags].concat()).exits(exit);
        self.take_message()
    }

    /// A pass that meets a store that it cannot read exits 3.
    #[track_caller]
    fn told_whatever_is_unreadable(&self) -> String {
        let ran = self.run(&["record", "--once", "--notify", "cat >> told"]);
        let exit = if ran.said().contains("cannot read") {
            3
        } else {
            0
        };
        ran.exits(exit);
        self.take_message()
    }

    fn take_message(&self) -> String {
        let message = std::fs::read_to_string(self.beside("told")).unwrap_or_default();
        let _ = std::fs::remove_file(self.beside("told"));
        message
    }

    /// Applies a command that needs a review, through the file door.
    #[track_caller]
    pub fn apply_reviewed(&self, command: &[&str]) {
        let command = [&["--json", "--door", "files"], command].concat();
        let plan = self.run(&command).json();
        let consent = ["--reviewed", "--plan-hash", plan["hash"].as_str().unwrap()];
        self.run(&[&command[..], &consent].concat()).exits(0);
    }

    pub fn set_jobs(&self, jobs: &[Value]) {
        self.write("cron/jobs.json", json!({"jobs": jobs}).to_string());
    }

    fn set_job_a(&self, changes: Value) {
        self.write(
            "cron/jobs.json",
            json!({"jobs": [distant("a", changes), distant("b", json!({}))]}).to_string(),
        );
    }

    #[track_caller]
    pub fn record(&self) -> Value {
        self.run(&["--json", "record", "--once"]).exits(0).json()["passes"][0].clone()
    }

    pub fn archive(&self) -> std::path::PathBuf {
        let mut homes = std::fs::read_dir(self.state.join("homes")).unwrap();
        homes.next().unwrap().unwrap().path().join("archive.db")
    }
}
