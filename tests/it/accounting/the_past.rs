//! No edit, move or clone changes an earlier fire or slot. `PAST_SEEDS` tries more than the usual few homes.
//!
//! It runs on the real clock, which is the journal's. Every job is due half an hour off the present minute, so that no
//! slot comes due meanwhile.

use super::eras::RECORDS_SLOTS;
use crate::reading::kit::{Dice, pick, sorted};
use crate::support::CONFIG;
use crate::writing::bench::{Bench, record, with};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use std::time::{Duration, UNIX_EPOCH};

/// Each with its zone and that zone's offset in hours.
const PROFILES: [(&str, &str, i8); 3] = [
    ("default", "UTC", 0),
    ("east", "Asia/Tokyo", 9),
    ("west", "Etc/GMT+8", -8),
];
const JOBS: [&str; 3] = ["aaaaaaaaaaaa", "bbbbbbbbbbbb", "cccccccccccc"];
const HOURS_OLD: i64 = 60;
const STEPS: usize = 5;

struct World {
    bench: Bench,
    dice: Dice,
    /// Half an hour ago, to the minute.
    last_due: Timestamp,
    records_slots: bool,
}

fn prefix(profile: &str) -> String {
    match profile {
        "default" => String::new(),
        name => format!("profiles/{name}/"),
    }
}

impl World {
    /// Each profile has one job, with some days of runs behind it.
    fn new(seed: u64) -> Self {
        let mut dice = Dice(seed);
        let mut world = Self {
            bench: Bench::files(),
            records_slots: dice.below(3) > 0,
            dice,
            last_due: Timestamp::from_second(Timestamp::now().as_second() / 60 * 60 - 1_800)
                .unwrap(),
        };
        for (id, (profile, zone, offset)) in JOBS.into_iter().zip(PROFILES) {
            let prefix = prefix(profile);
            world
                .bench
                .write(format!("{prefix}config.yaml"), CONFIG.replace("UTC", zone));
            world.add_job(&prefix, id, &TimeZone::fixed(Offset::constant(offset)));
        }
        world
    }

    fn minute(&self) -> i8 {
        self.last_due.to_zoned_datetime(TimeZone::UTC).minute()
    }

    fn hours(&mut self) -> i64 {
        [3, 4, 6, 12][self.dice.below(4)]
    }

    fn add_job(&mut self, prefix: &str, id: &str, zone: &TimeZone) {
        let every = self.hours();
        let is_interval = self.dice.below(3) == 0;
        let (schedule, shown) = if is_interval {
            (
                json!({"kind": "interval", "minutes": every * 60}),
                format!("every {}m", every * 60),
            )
        } else {
            let expr = format!("{} */{every} * * *", self.minute());
            (json!({"kind": "cron", "expr": expr}), expr)
        };
        let times = (-HOURS_OLD..=every).map(|hour| {
            (
                hour,
                (self.last_due + SignedDuration::from_hours(hour)).to_zoned_datetime(zone.clone()),
            )
        });
        let is_due = |(hour, at): &(i64, jiff::ZonedDateTime)| {
            let counted = if is_interval { *hour } else { at.hour().into() };
            counted % every == 0
        };
        let (past, coming): (Vec<_>, Vec<_>) =
            times.filter(is_due).partition(|(hour, _)| *hour <= 0);
        let stamp = |at: &jiff::ZonedDateTime| at.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string();

        let executions = format!("{prefix}cron/executions.db");
        if self.records_slots {
            self.bench.execute(&executions, RECORDS_SLOTS);
        }
        let is_script = self.dice.below(3) == 0;
        let pruned = self.dice.below(4);
        let mut fields = json!({"schedule": schedule, "schedule_display": shown, "next_run_at": stamp(&coming[0].1),
            "created_at": stamp(&(&past[0].1 - SignedDuration::from_hours(every)))});
        for (position, (_, at)) in past.iter().enumerate() {
            // An interval's next run is counted from its last, so that one is always made.
            if self.dice.below(5) == 0 && !(is_interval && position + 1 == past.len()) {
                continue;
            }
            let has_failed = self.dice.below(6) == 0;
            let title = if has_failed { " (FAILED)" } else { "" };
            let body = if is_script {
                "**Mode:** no_agent\n\n---\n\nDone.".into()
            } else {
                format!("**Schedule:** {shown}\n\n## Prompt\n\nSay hello.\n\n## Response\n\nHello.")
            };
            let output = format!(
                "{prefix}cron/output/{id}/{}",
                at.strftime("%Y-%m-%d_%H-%M-%S.md")
            );
            self.bench
                .write(&output, format!("# Cron Job: {id}{title}\n\n{body}\n"));
            let file = std::fs::File::open(self.bench.home.join(output)).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(at.timestamp().as_second() as u64))
                .unwrap();
            if !is_script {
                let session = json!({"id": at.strftime(&format!("cron_{id}_%Y%m%d_%H%M%S")).to_string(), "source": "cron",
                    "started_at": at.timestamp().as_second(), "input_tokens": 10, "estimated_cost_usd": 0.25});
                self.bench
                    .add_row(&format!("{prefix}state.db"), "sessions", session);
            }
            if position >= pruned {
                let mut row = json!({"id": format!("{id}-{position}"), "job_id": id, "source": "builtin", "process_id": "p",
                    "pid": 1, "status": if has_failed { "failed" } else { "completed" }, "claimed_at": stamp(at), "finished_at": stamp(at)});
                if self.records_slots {
                    row["scheduled_instant"] = at.timestamp().to_string().into();
                    row["delivery_outcome"] = "suppressed".into();
                }
                self.bench.add_row(&executions, "executions", row);
            }
            fields["last_run_at"] = stamp(at).into();
        }
        let jobs = json!({"jobs": [with(record(id, id), fields)]});
        self.bench
            .write(format!("{prefix}cron/jobs.json"), jobs.to_string());
    }

    /// Applies a change to one of the first jobs, and returns its command.
    fn change_something(&mut self, step: usize) -> String {
        let job = JOBS[self.dice.below(JOBS.len())];
        let profile = PROFILES[self.dice.below(PROFILES.len())].0;
        let (minute, hours) = (self.minute(), self.hours());
        let command = match self.dice.below(10) {
            0 | 1 => format!("edit|{job}|--schedule|{minute} 1-23/{hours} * * *"),
            2 => format!("edit|{job}|--schedule|every {}h", hours + 1),
            3 => format!("edit|{job}|--prompt|Say {step}.|--name|name-{step}|--model|model-{step}"),
            4 => format!("edit|{job}|--deliver|telegram:{step}"),
            5 => format!("clone|{job}|--to|{profile}|--name|copy-{step}"),
            6 => format!("{}|{job}", ["pause", "resume"][self.dice.below(2)]),
            _ => format!("move|{job}|--to|{profile}"),
        };
        let words: Vec<&str> = ["job"].into_iter().chain(command.split('|')).collect();
        self.bench.agreed(&words).exits(0);
        if self.dice.below(4) == 0 {
            self.bench.record();
        }
        command
    }

    /// Every fire and slot, and what each profile has spent.
    fn past(&self) -> Vec<String> {
        let list = |arguments: &[&str]| self.bench.sandbox.listed(arguments);
        let mut fires = list(&["fires"]);
        for fire in &mut fires {
            // The file moves with its job.
            fire["output_file"] = fire["output_file"]
                .as_str()
                .and_then(|path| path.rsplit('/').next())
                .into();
            fire["usage"] = pick(&fire["usage"], "tokens cost_usd");
        }
        let fields = "profile job_id id claimed_at status session_id output_file usage verdict sentence unreached";
        let slots = sorted(
            &list(&["slots", "--all"]),
            "job_id due_at outcome fire_id fired_at cause",
        );
        let costs = sorted(&list(&["costs", "--by", "profile"]), "name runs cost_usd");
        [sorted(&fires, fields), slots, costs].concat()
    }

    /// The changes that nobody is known to have made.
    fn unowned_changes(&self) -> Vec<Value> {
        let mut changes = self.bench.sandbox.listed(&["changes", "--all"]);
        changes.retain(|change| change["by"] == "unknown" && change["kind"] != "created");
        changes
    }
}

#[test]
fn no_edit_move_or_clone_changes_an_earlier_fire_or_slot() {
    let seeds = std::env::var("PAST_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let mut misses = 0;
    for seed in 0..seeds {
        let mut world = World::new(seed);
        let before = world.past();
        misses += before.iter().filter(|row| row.contains("missed")).count();
        let mut commands = Vec::new();
        for step in 0..STEPS {
            commands.push(world.change_something(step));
            let after = world.past();
            let lost: Vec<_> = before.iter().filter(|row| !after.contains(row)).collect();
            let new: Vec<_> = after.iter().filter(|row| !before.contains(row)).collect();
            assert!(
                after == before,
                "seed {seed}, after {commands:#?}\nlost {lost:#?}\nnew {new:#?}"
            );
        }
        assert_eq!(
            world.unowned_changes(),
            [Value::Null; 0],
            "seed {seed}, after {commands:#?}"
        );
    }
    assert!(misses > 0, "the homes must have misses to keep");
}
