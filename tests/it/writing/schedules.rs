//! Schedules as people type them.

use super::bench::*;
use crate::support::{Ran, hermes};
use serde_json::{Value, json};

fn add(schedule: &str) -> [&str; 7] {
    [
        "job",
        "add",
        "--name",
        schedule,
        "--prompt=One.",
        "--schedule",
        schedule,
    ]
}

#[test]
fn a_spelling_that_hermes_0_22_takes_means_the_same_here() {
    let spellings = [
        "every day at noon",
        "every day at midnight",
        "daily at 7",
        "everyday 12am",
        "weekdays at 9am",
        "every weekend at 12:30 pm",
        "every mon and fri 17:00",
        "every monday, wednesday at 9am",
        "Every Tues,Thurs 6:05PM",
        "every weds at midday",
        "every sun, sat, sun 8",
        "every day",
        "every minute",
        "every min",
        "every hr",
        "every 90 mins",
        "every 2d",
        "*/5 9-17 * * 1-5",
    ];
    let Some(python) = hermes::newest() else {
        return;
    };
    let bench = Bench::files();
    let parse = "import json, sys; from cron.jobs import parse_schedule; \
                 print(json.dumps([parse_schedule(text) for text in sys.argv[1:]]))";
    let parsed = bench
        .program(python)
        .env("HERMES_HOME", &bench.home)
        .args(["-c", parse])
        .args(spellings)
        .output();
    let meaning =
        |schedule: &Value| json!([schedule["kind"], schedule["expr"], schedule["minutes"]]);
    let theirs = Ran::from(parsed.unwrap()).exits(0).json();
    for (number, typed) in spellings.into_iter().enumerate() {
        bench.done(&add(typed));
        assert_eq!(
            meaning(&bench.job(typed)["schedule"]),
            meaning(&theirs[number]),
            "{typed}"
        );
    }
}

#[test]
fn newer_spellings_work_through_every_door_and_a_bare_duration_still_runs_once() {
    each_door(|bench| {
        for (typed, expr) in [
            ("every day at noon", "0 12 * * *"),
            ("0 9 * JAN MON-FRI", "0 9 * 1 1-5"),
        ] {
            bench.done(&add(typed));
            assert_eq!(bench.job(typed)["schedule"]["expr"], expr);
        }
        // A bare duration depends on the clock, so its plan has no lasting hash.
        let report = bench
            .run(&[&add("30m")[..], &["--json", "--yes"]].concat())
            .exits(0)
            .json();
        expect_warning(&report, "30m", "read it as an interval");
        assert_eq!(bench.job("30m")["schedule"]["kind"], "once");
        assert!(!bench.run(&add("in 30m")).said().contains("interval"));
    });
}

#[test]
fn a_time_that_does_not_exist_is_refused() {
    let bench = Bench::files();
    for typed in [
        "every day at 25",
        "every monday 13pm",
        "weekdays at 9:75",
        "every monday",
        "every 0m",
        "at noon",
    ] {
        let ran = bench.run(&[&add(typed)[..], &["--yes"]].concat());
        assert!(
            ran.code != Some(0) && bench.jobs().is_empty(),
            "{typed}: {ran:?}"
        );
    }
}
