//! Small homes to read, and ways to pick at the answers.

use crate::support::{Sandbox, fixture, read_json};
use rusqlite::Connection;
use serde_json::{Value, json};

pub const RELEASES: [&str; 4] = ["0.13", "0.19", "0.20", "0.22"];
/// The moment at which the cases and the made-up homes hold.
pub const NOW: &str = "2026-06-15T12:00:00Z";
pub const NOW_EPOCH: i64 = 1_781_524_800;
/// Above the kernel's highest pid.
pub const DEAD_PID: u32 = 5_000_000;

/// A copy of a recorded home, judged as of its recording, and the truth about it.
pub fn recorded(release: &str) -> (Sandbox, Value) {
    let truth = read_json(fixture(&format!("homes/hermes-{release}.truth.json")));
    let until =
        jiff::Timestamp::from_second(truth["recorded_until"].as_f64().unwrap().ceil() as i64)
            .unwrap();
    (
        Sandbox::copy_of(&format!("homes/hermes-{release}"))
            .with_flags(&["--now", &until.to_string()]),
        truth,
    )
}

/// One of a truth file's lists, across profiles, each row with its `profile`.
pub fn truths(truth: &Value, list: &str) -> Vec<Value> {
    let of = |(name, profile): (&String, &Value)| {
        items(&profile[list])
            .iter()
            .map(|row| with(row.clone(), json!({"profile": name})))
            .collect::<Vec<_>>()
    };
    truth["profiles"]
        .as_object()
        .unwrap()
        .iter()
        .flat_map(of)
        .collect()
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array()
        .unwrap_or_else(|| panic!("not a list: {list}"))
}

pub fn with(mut record: Value, changes: Value) -> Value {
    record
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    record
}

/// The named fields of a row.
pub fn pick(row: &Value, fields: &str) -> Value {
    fields.split(' ').map(|field| row[field].clone()).collect()
}

/// The named fields of each row, in an order that does not depend on the rows'.
pub fn sorted(rows: &[Value], fields: &str) -> Vec<String> {
    let mut picked: Vec<_> = rows
        .iter()
        .map(|row| pick(row, fields).to_string())
        .collect();
    picked.sort();
    picked
}

pub fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

/// A sound job that is next due half an hour after [`NOW`].
pub fn job(id: &str, changes: Value) -> Value {
    let sound = json!({
        "id": id, "name": id, "prompt": "Look around.", "schedule": {"kind": "interval", "minutes": 60}, "enabled": true,
        "state": "scheduled", "deliver": "local", "next_run_at": "2026-06-15T12:30:00+00:00",
    });
    with(sound, changes)
}

/// A home with these jobs and a ticking scheduler, judged at [`NOW`].
pub fn home_with(jobs: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new().with_flags(&["--now", NOW]);
    sandbox.write("cron/jobs.json", json!({"jobs": jobs}).to_string());
    sandbox.write("cron/ticker_heartbeat", NOW_EPOCH.to_string());
    sandbox.write("cron/ticker_last_success", NOW_EPOCH.to_string());
    sandbox
}

/// The same, kept by Hermes 0.22, whose scheduler runs in this process.
pub fn newest_home_with(jobs: &[Value]) -> Sandbox {
    let sandbox = home_with(jobs);
    sandbox.write(
        "cron/ticker_heartbeat",
        format!("{NOW_EPOCH} {}", std::process::id()),
    );
    sandbox
}

impl Sandbox {
    /// The findings of `check`, each as its profile and code, sorted.
    pub fn finding_codes(&self) -> Vec<String> {
        let check = self.json(&["check"]);
        let words = |it: &Value| format!("{} {}", it["profile"], it["code"]).replace('"', "");
        let mut codes: Vec<_> = items(&check["findings"]).iter().map(words).collect();
        codes.sort();
        codes
    }

    /// Every row of a list command that must succeed.
    #[track_caller]
    pub fn listed(&self, arguments: &[&str]) -> Vec<Value> {
        let name = if matches!(arguments[0], "search" | "transcript") {
            "messages"
        } else {
            arguments[0]
        };
        let windowed = matches!(
            arguments[0],
            "fires" | "sessions" | "bindings" | "obligations" | "search"
        );
        let flags: &[&str] = if windowed {
            &["--json", "--all"]
        } else {
            &["--json"]
        };
        items(
            &self
                .run(&[&arguments[..1], flags, &arguments[1..]].concat())
                .exits(0)
                .json()[name],
        )
        .to_vec()
    }

    /// A writer on one of the home's databases, which gets Hermes's tables if it is new.
    pub fn writer(&self, file: &str) -> Connection {
        let path = self.home.join(file);
        let is_new = !path.exists();
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let db = Connection::open(path).unwrap();
        db.execute_batch("PRAGMA foreign_keys=OFF; PRAGMA synchronous=OFF")
            .unwrap();
        let schema = match file.rsplit('/').next().unwrap() {
            "state.db" => include_str!("../../../assets/demo/state.sql")
                .replace("1 NOT NULL, compacted", "1, compacted"),
            "executions.db" => include_str!("../../../assets/demo/cron.sql").into(),
            _ => String::new(),
        };
        if is_new {
            db.execute_batch(&format!("PRAGMA journal_mode=WAL; {schema}"))
                .unwrap();
        }
        db
    }

    pub fn execute(&self, file: &str, sql: &str) {
        self.writer(file).execute_batch(sql).unwrap();
    }

    /// Adds a row whose columns are the record's keys.
    pub fn add_row(&self, file: &str, table: &str, row: Value) {
        let row = row.as_object().unwrap();
        let names: Vec<_> = row.keys().map(String::as_str).collect();
        let values: Vec<_> = names
            .iter()
            .map(|name| format!("?1 ->> '{name}'"))
            .collect();
        let sql = format!(
            "INSERT INTO {table} ({}) VALUES ({})",
            names.join(", "),
            values.join(", ")
        );
        self.writer(file)
            .execute(&sql, [json!(row).to_string()])
            .unwrap();
    }

    /// Adds a half-minute fire to the ledger, at 11:00 on the day of [`NOW`] unless changed.
    pub fn add_fire(&self, job: &str, changes: Value) {
        let fire = json!({
            "id": format!("fire-{job}"), "job_id": job, "source": "builtin", "process_id": "p", "pid": DEAD_PID,
            "status": "completed", "claimed_at": "2026-06-15T11:00:00+00:00", "finished_at": "2026-06-15T11:00:30+00:00",
        });
        self.add_row("cron/executions.db", "executions", with(fire, changes));
    }

    /// Adds a session that starts within the fire of [`Self::add_fire`] unless changed.
    pub fn add_session(&self, id: &str, changes: Value) {
        let session = json!({"id": id, "source": "cli", "started_at": NOW_EPOCH - 3_599});
        self.add_row("state.db", "sessions", with(session, changes));
    }

    pub fn add_message(&self, session: &str, content: &str, changes: Value) {
        let message = json!({"session_id": session, "role": "user", "content": content, "timestamp": NOW_EPOCH - 3_598});
        self.add_row("state.db", "messages", with(message, changes));
    }

    /// Adds a reply to `telegram:7`, written during the fire of [`Self::add_fire`] unless changed.
    pub fn add_reply(&self, id: &str, changes: Value) {
        let reply = json!({
            "obligation_id": id, "session_key": "agent:main:telegram:dm:7", "platform": "telegram", "chat_id": "7",
            "content": "Hello.", "state": "delivered", "created_at": NOW_EPOCH - 3_590, "updated_at": NOW_EPOCH - 3_590,
        });
        self.add_row("state.db", "delivery_obligations", with(reply, changes));
    }
}

/// A seeded generator, so that a failure can be run again.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}
