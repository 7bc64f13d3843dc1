//! A home with two profiles and one gateway, and what can happen to it.

use super::oracle::Oracle;
use crate::reading::kit::{DEAD_PID, Dice, NOW_EPOCH, job, with};
use crate::support::{CONFIG, Sandbox, read_json};
use serde_json::{Value, json};

pub const PROFILES: [&str; 2] = ["default", "work"];
const FOLDERS: [&str; 2] = ["", "profiles/work/"];
const ERRORS: [&str; 3] = ["RAID degraded", "FILESYSTEM CORRUPT", "no route to host"];
pub const HOUR: i64 = 3_600;
pub const DAY: i64 = 24 * HOUR;

pub struct Job {
    pub id: &'static str,
    pub profile: usize,
    pub is_paused: bool,
    /// Its place in `ERRORS`.
    pub error: Option<usize>,
    edits: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Damage {
    Garbled,
    Emptied,
    Removed,
}

pub struct World {
    home: Sandbox,
    /// What the machine's clock says.
    pub now: i64,
    clock_error: i64,
    pub jobs: Vec<Job>,
    /// What has become of each profile's `jobs.json`.
    pub damage: [Option<Damage>; 2],
    /// For how many seconds the gateway has been dead.
    pub dead_for: Option<i64>,
}

impl World {
    pub fn new() -> Self {
        let home = Sandbox::new().with_flags(&["--now", ""]);
        home.write("profiles/work/config.yaml", CONFIG);
        let new_job = |(id, profile)| Job {
            id,
            profile,
            is_paused: false,
            error: None,
            edits: 0,
        };
        let jobs = [("backup", 0), ("digest", 0), ("sync", 1)]
            .map(new_job)
            .into();
        let mut world = Self {
            home,
            now: NOW_EPOCH,
            clock_error: 0,
            jobs,
            damage: [None; 2],
            dead_for: None,
        };
        world.write();
        world
    }

    /// Lets time pass and one thing happen, and says what.
    pub fn step(&mut self, dice: &mut Dice, oracle: &mut Oracle) -> String {
        let waited = [60, 60, 600, HOUR, 5 * HOUR, 7 * HOUR, 2 * DAY, 3 * DAY][dice.below(8)];
        self.now += waited;
        self.dead_for = self.dead_for.map(|seconds| seconds + waited);
        self.write();
        let chosen = dice.below(self.jobs.len());
        let is_whole = self.damage == [None; 2];
        let job = &mut self.jobs[chosen];
        let id = job.id;
        let what = match dice.below(24) {
            0..=4 => {
                job.error = Some(dice.below(ERRORS.len()));
                format!("{id} fails with {:?}", job.error)
            }
            5..=8 => {
                job.error = None;
                format!("{id} runs well")
            }
            9 | 10 => {
                job.is_paused = !job.is_paused;
                format!("{id} is paused: {}", job.is_paused)
            }
            11 => {
                job.edits += 1;
                format!("{id} is edited")
            }
            12 | 13 if is_whole => {
                job.profile = 1 - job.profile;
                let to = PROFILES[job.profile];
                self.home.apply_reviewed(&["job", "move", id, "--to", to]);
                format!("{id} moves to {to}")
            }
            14 | 15 if is_whole && !job.is_paused && job.error.is_some() => {
                oracle.acknowledge(id, job.error.unwrap());
                self.home.run(&["ack", id, "job-failing"]).exits(0);
                format!("{id} is acknowledged")
            }
            16 | 17 if is_whole => {
                self.dead_for = self.dead_for.or(Some([20, 170, 190][dice.below(3)]));
                format!("the gateway is dead for {:?}", self.dead_for)
            }
            18 | 19 if self.dead_for.is_none() && !oracle.waits_for_the_gateway() => {
                let profile = dice.below(2);
                self.damage[profile] =
                    Some([Damage::Garbled, Damage::Emptied, Damage::Removed][dice.below(3)]);
                format!("the stores are {:?}", self.damage)
            }
            20 => {
                let error = if self.clock_error == 0 {
                    [-2 * DAY, 90 * DAY][dice.below(2)]
                } else {
                    0
                };
                self.now += error - std::mem::replace(&mut self.clock_error, error);
                format!("the clock is off by {error}")
            }
            _ => {
                self.dead_for = None;
                self.damage = [None; 2];
                "the gateway and the stores are well".into()
            }
        };
        self.write();
        format!("{}, {waited} s later: {what}", self.now)
    }

    fn record(&self, it: &Job) -> Value {
        let mut changes = json!({"prompt": format!("Version {}.", it.edits)});
        if let Some(error) = it.error {
            let text = format!(
                "{} (try {}, request f{:x})",
                ERRORS[error],
                self.now % 97,
                self.now
            );
            changes = with(changes, json!({"last_status": "error", "last_error": text}));
        }
        if it.is_paused {
            changes = with(changes, json!({"enabled": false, "state": "paused"}));
        }
        with(never_due(it.id), changes)
    }

    fn write(&mut self) {
        self.home.flags[1] = jiff::Timestamp::from_second(self.now).unwrap().to_string();
        let tick = self.now - self.dead_for.unwrap_or(0);
        let pid = self.dead_for.map_or(std::process::id(), |_| DEAD_PID);
        for (profile, folder) in FOLDERS.into_iter().enumerate() {
            self.home.write(
                format!("{folder}cron/ticker_heartbeat"),
                format!("{tick} {pid}"),
            );
            self.home.write(
                format!("{folder}cron/ticker_last_success"),
                tick.to_string(),
            );
            let own = self.jobs.iter().filter(|job| job.profile == profile);
            let mut records: Vec<Value> = own.map(|job| self.record(job)).collect();
            records.push(never_due(&format!("stays-{profile}")));
            let file = format!("{folder}cron/jobs.json");
            match self.damage[profile] {
                None => self.home.write(file, json!({"jobs": records}).to_string()),
                Some(Damage::Garbled) => self.home.write(file, "{\"jobs\": [{"),
                Some(Damage::Emptied) => self.home.write(file, ""),
                Some(Damage::Removed) => drop(std::fs::remove_file(self.home.home.join(file))),
            }
        }
    }

    /// The message that a pass sends, if it sends one.
    pub fn pass(&self, can_notify: bool) -> Option<Value> {
        let message = self.home.beside("told");
        let _ = std::fs::remove_file(&message);
        let notify = if can_notify { "cat > told" } else { "false" };
        let ran = self.home.run(&[
            "record",
            "--once",
            "--notify-format",
            "json",
            "--notify",
            notify,
        ]);
        if can_notify {
            let exit = if ran.said().contains("cannot read") {
                3
            } else {
                0
            };
            ran.exits(exit);
        }
        message.exists().then(|| read_json(message))
    }
}

fn never_due(id: &str) -> Value {
    let at = "2099-01-01T00:00:00+00:00";
    job(
        id,
        json!({"schedule": {"kind": "once", "run_at": at}, "next_run_at": at}),
    )
}
