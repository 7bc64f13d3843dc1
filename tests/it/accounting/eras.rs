//! Slots beside what Hermes does by itself, and beside changes that only traces tell of.

use crate::reading::kit::{column, home_with, job, pick, with};
use crate::support::Sandbox;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub const RECORDS_SLOTS: &str = "ALTER TABLE executions ADD COLUMN scheduled_instant TEXT";

/// `DDTHH:MM` in June, in UTC.
fn june(time: &str) -> Timestamp {
    format!("2026-06-{time}:00Z").parse().unwrap()
}

fn cron(expr: &str, next: &str) -> Value {
    let fields = json!({"schedule": {"kind": "cron", "expr": expr}, "created_at": june("11T00:00").to_string()});
    job(
        "j",
        with(fields, json!({"next_run_at": june(next).to_string()})),
    )
}

fn recording_slots(job: Value) -> Sandbox {
    let home = home_with(&[job]);
    home.execute("cron/executions.db", RECORDS_SLOTS);
    home
}

/// Adds a fire that ends as it begins.
fn fire(home: &Sandbox, due: Timestamp, claimed: Timestamp, status: &str) {
    let claimed = claimed.to_string();
    let row = json!({"id": claimed, "scheduled_instant": due.to_string(), "status": status,
        "claimed_at": claimed, "finished_at": claimed});
    home.add_fire("j", row);
}

fn fired(home: &Sandbox, times: &str) {
    for at in times.split(' ').map(june) {
        fire(home, at, at, "completed");
    }
}

/// Each slot's `DDTHH:MM` and the first letter of its outcome, oldest first.
fn story(home: &Sandbox) -> String {
    let slots = home.listed(&["slots", "--all"]);
    let told = |slot: &Value| {
        let [due, outcome] = ["due_at", "outcome"].map(|field| slot[field].as_str().unwrap());
        format!("{}{}", &due[8..16], &outcome[..1])
    };
    slots.iter().rev().map(told).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_archive_gives_the_past_its_own_schedule() {
    let mut home = recording_slots(cron("0 7,19 * * *", "14T07:00"));
    fired(&home, "11T07:00 11T19:00 12T07:00 13T07:00 13T19:00");
    let past = "11T07:00r 11T19:00r 12T07:00r 12T19:00m 13T07:00r 13T19:00r";
    home.at_minute(-36 * 60).record();
    assert_eq!(story(&home), past);
    home.set_jobs(&[cron("0 9 * * *", "16T09:00")]);
    home.at_minute(-36 * 60 + 1).record();
    fired(&home, "15T09:00");
    assert_eq!(
        story(home.at_minute(0)),
        format!("{past} 14T09:00m 15T09:00r")
    );
}

#[test]
fn a_miss_stays_when_the_new_schedule_fits_every_fire() {
    let mut home = recording_slots(cron("0 7,19 * * *", "15T19:00"));
    fired(
        &home,
        "11T07:00 11T19:00 12T07:00 12T19:00 13T07:00 13T19:00 14T07:00 15T07:00",
    );
    home.record();
    home.set_jobs(&[cron("0 7 * * *", "16T07:00")]);
    home.at_minute(1).record();
    assert_eq!(
        column(&home.listed(&["slots", "--days", "1"]), "outcome"),
        json!(["ran", "missed"])
    );
}

#[test]
fn outputs_give_the_past_its_own_schedule() {
    let home = recording_slots(cron("0 7 * * *", "16T07:00"));
    fired(&home, "13T07:00 13T19:00 14T07:00 15T07:00");
    for day in [13, 14, 15] {
        let header = "# Cron Job: j\n\n**Schedule:** 0 7,19 * * *\n";
        home.write(format!("cron/output/j/2026-06-{day}_07-00-00.md"), header);
    }
    assert!(story(&home).ends_with("13T07:00r 13T19:00r 14T07:00r 14T19:00m 15T07:00r"));
    assert_eq!(
        column(&home.listed(&["slots", "--days", "1"]), "outcome"),
        json!(["ran", "missed"])
    );
}

#[test]
fn with_no_trace_of_an_edit_the_fires_still_keep_the_new_schedule_out_of_the_past() {
    let home = recording_slots(cron("0 9 * * *", "16T09:00"));
    fired(&home, "11T19:00 12T19:00 13T19:00 15T09:00");
    assert_eq!(
        story(&home),
        "11T19:00r 12T19:00r 13T19:00r 14T09:00u 15T09:00r"
    );

    let shortened = json!({"schedule": {"kind": "interval", "minutes": 360}, "created_at": june("12T00:00").to_string()});
    let home = recording_slots(job("j", shortened));
    fired(&home, "13T00:00 14T00:00 15T00:00 15T07:00");
    assert_eq!(story(&home), "13T00:00r 14T00:00r 15T00:00r 15T07:00r");
}

#[test]
fn a_retry_does_not_hide_the_next_miss() {
    let home = recording_slots(cron("0 7 * * *", "16T07:00"));
    fired(&home, "11T07:00 12T07:00 13T07:00");
    for (at, status) in [
        ("14T07:00", "failed"),
        ("14T07:05", "failed"),
        ("14T07:20", "completed"),
    ] {
        fire(&home, june(at), june(at), status);
    }
    assert!(story(&home).ends_with("14T07:00r 14T07:05r 14T07:20r 15T07:00m"));
    assert_eq!(home.finding_codes(), ["default fire-missed"]);
    home.run(&["slots"])
        .says("Hermes tried again after the failed run of Sun 07:05");
}

#[test]
fn the_run_at_the_end_of_a_quota_hold_does_not_hide_the_next_miss() {
    let home = recording_slots(cron("0 7 * * *", "16T07:00"));
    fire(&home, june("13T07:00"), june("13T07:00"), "failed");
    home.execute(
        "cron/executions.db",
        "UPDATE executions SET error = 'quota spent; retry after 7200s'",
    );
    fired(&home, "13T09:01 15T07:00");
    assert!(story(&home).ends_with("13T07:00r 13T09:01r 14T07:00m 15T07:00r"));
}

#[test]
fn a_pause_on_hermess_command_line_is_known_by_its_resume_in_the_log() {
    let home = recording_slots(cron("0 7 * * *", "16T07:00"));
    fired(&home, "11T07:00 12T07:00");
    fire(&home, june("13T07:00"), june("15T10:01"), "completed");
    let log = |name: &str, due: &str| {
        let line = format!(
            "2026-06-15 10:00:30,000 INFO cron.jobs: Job '{name}' resumed with occurrence {}\n",
            june(due)
        );
        home.write("logs/agent.log", "");
        home.write("logs/agent.log.1", line);
    };
    for (name, due) in [("another", "13T07:00"), ("j", "13T08:00")] {
        log(name, due);
        assert!(
            story(&home).ends_with("13T07:00l 14T07:00m 15T07:00m"),
            "{name}"
        );
    }
    log("j", "13T07:00");
    assert!(story(&home).ends_with("12T07:00r 13T07:00h 14T07:00h 15T07:00h"));
    assert_eq!(home.finding_codes(), [""; 0]);
    let changes = home.listed(&["changes", "j"]);
    assert_eq!(
        column(&changes, "kind"),
        json!(["resumed", "paused", "created"])
    );
    assert_eq!(
        pick(&changes[1], "since at"),
        json!([june("12T07:00").to_string(), june("13T07:00").to_string()])
    );
}

#[test]
fn a_resume_that_starts_an_interval_again_leaves_no_miss() {
    let due_at = |next: &str| job("j", json!({"next_run_at": june(next).to_string()}));
    let mut home = recording_slots(due_at("15T10:30"));
    fired(&home, "15T09:30");
    home.at_minute(-140).record();
    home.set_jobs(&[with(due_at("15T10:30"), json!({"enabled": false}))]);
    home.at_minute(-130).record();
    home.set_jobs(&[due_at("15T12:10")]);
    home.at_minute(-50).record();
    assert!(story(home.at_minute(0)).ends_with("15T09:30r 15T10:30h"));
}

#[test]
fn with_no_timezone_the_run_after_a_clock_change_takes_its_slot() {
    for host in ["America/New_York", "UTC"] {
        let mut home = Sandbox::new().with_flags(&["--now", "2026-03-09T18:00:00Z"]);
        home.env.insert("TZ".into(), host.into());
        home.write("config.yaml", "model: house-large\n");
        let dates = json!({"created_at": "2026-03-06T00:00:00-05:00", "next_run_at": "2026-03-10T07:00:00-04:00"});
        home.set_jobs(&[with(cron("0 7 * * *", "16T07:00"), dates)]);
        home.execute("cron/executions.db", RECORDS_SLOTS);
        let runs = [
            "06T07:00:00-05",
            "07T07:00:00-05",
            "08T08:00:00-04",
            "09T07:00:00-04",
        ];
        for at in runs.map(|at| format!("2026-03-{at}:00")) {
            let due = at.parse::<Timestamp>().unwrap().to_string();
            home.add_fire(
                "j",
                json!({"id": at, "scheduled_instant": due, "claimed_at": at, "finished_at": at}),
            );
        }
        assert_eq!(
            story(&home),
            "06T12:00r 07T12:00r 08T12:00r 09T11:00r",
            "{host}"
        );
    }
}

#[test]
fn a_moved_job_keeps_its_next_run_and_then_follows_the_new_zone() {
    // On the real clock, which is the journal's.
    let hours = SignedDuration::from_hours;
    let kept =
        Timestamp::from_second(Timestamp::now().as_second() / 3_600 * 3_600).unwrap() + hours(20);
    let bench = crate::writing::bench::Bench::files();
    bench.write("profiles/east/config.yaml", "timezone: Asia/Tokyo\n");
    let dates =
        json!({"created_at": (kept - hours(25)).to_string(), "next_run_at": kept.to_string()});
    let record = with(
        cron(&kept.strftime("0 %-H * * *").to_string(), "16T07:00"),
        dates,
    );
    bench.set_jobs(std::slice::from_ref(&record));
    bench.execute("cron/executions.db", RECORDS_SLOTS);
    fire(&bench, kept - hours(24), kept - hours(24), "completed");
    bench.done(&["job", "move", "j", "--to", "east"]);

    // It runs at the time that it had kept, misses the first that Tokyo's clock gives, and makes the second.
    let [missed, made, next] = [15, 39, 63].map(|later| kept + hours(later));
    let east = "profiles/east/cron/executions.db";
    bench.execute(east, RECORDS_SLOTS);
    for at in [kept, made].map(|at| at.to_string()) {
        let row = json!({"id": at, "job_id": "j", "source": "builtin", "process_id": "p", "pid": 1,
            "status": "completed", "scheduled_instant": at, "claimed_at": at, "finished_at": at});
        bench.add_row(east, "executions", row);
    }
    let jobs = json!({"jobs": [with(record, json!({"next_run_at": next.to_string()}))]});
    bench.write("profiles/east/cron/jobs.json", jobs.to_string());
    let slots = bench
        .sandbox
        .listed(&["slots", "--now", &(made + hours(1)).to_string()]);
    let wanted = [
        (made, "ran"),
        (missed, "missed"),
        (kept, "ran"),
        (kept - hours(24), "ran"),
    ];
    assert_eq!(
        Vec::from_iter(slots.iter().map(|slot| pick(slot, "due_at outcome"))),
        wanted.map(|(due, outcome)| json!([due.to_string(), outcome]))
    );
}
