//! The month's projection follows each job's schedule, at the price of its own runs.

use crate::reading::kit::{NOW_EPOCH, home_with, job};
use crate::support::Sandbox;
use serde_json::{Value, json};

const HOUR: i64 = 3_600;
const DAY: i64 = 24 * HOUR;

/// A job that is next due at `DDTHH:MM` in June, and that has run this many seconds ago at a dollar each time.
fn home_of(changes: Value, next: &str, ages: impl IntoIterator<Item = i64>) -> Sandbox {
    let mut record = job("a", changes);
    record["next_run_at"] = format!("2026-{next}:00+00:00").into();
    let home = home_with(&[record]);
    for age in ages {
        let at = jiff::Timestamp::from_second(NOW_EPOCH - age).unwrap();
        home.add_fire("a", json!({"id": age.to_string(), "claimed_at": at.to_string(), "finished_at": at.to_string()}));
        home.add_session(
            &at.strftime("cron_a_%Y%m%d_%H%M%S").to_string(),
            json!({"started_at": at.as_second(), "input_tokens": 1, "estimated_cost_usd": 1.0}),
        );
    }
    home
}

fn cron(expr: &str) -> Value {
    json!({"schedule": {"kind": "cron", "expr": expr}})
}

fn projected(home: &Sandbox) -> f64 {
    let of = |by: &str| {
        home.listed(&["costs", "--days", "60", "--by", by])[0]["projected_usd"]
            .as_f64()
            .unwrap()
    };
    assert!((of("job") - of("profile")).abs() + (of("job") - of("model")).abs() < 1e-6);
    (of("job") * 100.0).round() / 100.0
}

#[test]
fn a_young_job_is_projected_at_its_own_rate() {
    let every_half_hour = json!({"schedule": {"kind": "interval", "minutes": 30}});
    for schedule in [every_half_hour, cron("*/30 * * * *")] {
        let home = home_of(schedule, "06-15T12:30", (0..6).map(|run| run * HOUR / 2));
        // From 12:30 today to 23:30 on the 30th.
        assert_eq!(projected(&home), 6.0 + 23.0 + 15.0 * 48.0);
    }
}

#[test]
fn a_monthly_job_is_charged_only_for_a_run_that_is_still_due() {
    assert_eq!(
        projected(&home_of(cron("0 12 14 * *"), "07-14T12:00", [DAY])),
        1.0
    );
    assert_eq!(
        projected(&home_of(cron("0 12 20 * *"), "06-20T12:00", [26 * DAY])),
        1.0
    );
    assert_eq!(
        projected(&home_of(cron("0 12 20 5 *"), "07-20T12:00", [26 * DAY])),
        0.0
    );
}

#[test]
fn a_limit_and_a_pause_end_the_runs_to_come() {
    let limited = json!({"repeat": {"times": 5, "completed": 2}});
    assert_eq!(
        projected(&home_of(limited, "06-15T12:30", [HOUR, 2 * HOUR])),
        5.0
    );
    let paused = json!({"enabled": false, "state": "paused"});
    assert_eq!(
        projected(&home_of(paused, "06-15T12:30", [HOUR, 2 * HOUR])),
        2.0
    );
}

#[test]
fn a_new_schedule_counts_from_now() {
    let home = home_of(
        cron("0 12 * * 1"),
        "06-22T12:00",
        (0..5).map(|day| day * DAY),
    );
    assert_eq!(projected(&home), 5.0 + 2.0);
}
