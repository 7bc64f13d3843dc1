//! Slots: the recorded truth, and the stories that only look like a miss.

use crate::reading::kit::{home_with, items, job, recorded, truths, with};
use crate::support::Sandbox;
use serde_json::{Value, json};

fn slots(home: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    items(&home.json(&[&["slots", "--all"], arguments].concat())["slots"]).to_vec()
}

/// The first letter of each outcome, oldest first.
fn outcomes(home: &Sandbox, days: &str) -> String {
    let listed = slots(home, &["--days", days]);
    listed
        .iter()
        .rev()
        .map(|slot| &slot["outcome"].as_str().unwrap()[..1])
        .collect()
}

fn codes(home: &Sandbox) -> Vec<String> {
    items(&home.json(&["check"])["findings"])
        .iter()
        .map(|it| it["code"].as_str().unwrap().into())
        .collect()
}

fn instant(stamp: &Value) -> jiff::Timestamp {
    stamp.as_str().unwrap().parse().unwrap()
}

fn cron(expr: &str, changes: Value) -> Value {
    let fields = json!({
        "schedule": {"kind": "cron", "expr": expr},
        "created_at": "2026-01-01T00:00:00+00:00", "next_run_at": "2026-06-16T07:00:00+00:00",
    });
    job("j", with(fields, changes))
}

/// Adds a half-minute fire at each `DDTHH:MM` in June.
fn fired(home: &Sandbox, times: &str) {
    for time in times.split(' ') {
        let at = |second: &str| format!("2026-06-{time}:{second}+00:00");
        home.add_fire(
            "j",
            json!({"id": time, "claimed_at": at("10"), "finished_at": at("40")}),
        );
    }
}

#[test]
fn the_recorded_home_has_its_true_slots_and_no_other_miss() {
    let (home, truth) = recorded("0.22");
    let home = super::with_restart(home);
    let listed = slots(&home, &[]);
    let key = |job: &Value, at: &Value| (job.to_string(), instant(at));
    let mut wanted: Vec<_> = truths(&truth, "missed")
        .iter()
        .map(|it| {
            (
                key(&it["job_id"], &it["slot"]),
                if it["fate"] == "caught up" {
                    "late"
                } else {
                    "missed"
                },
            )
        })
        .collect();
    let troubled = listed.iter().filter(|slot| slot["outcome"] != "ran");
    let mut found: Vec<_> = troubled
        .map(|it| {
            (
                key(&it["job_id"], &it["due_at"]),
                it["outcome"].as_str().unwrap(),
            )
        })
        .collect();
    wanted.sort();
    found.sort();
    assert_eq!(found, wanted);
    for fire in truths(&truth, "fires")
        .iter()
        .filter(|fire| !fire["scheduled_instant"].is_null())
    {
        let slot = listed
            .iter()
            .find(|slot| slot["fire_id"] == fire["id"])
            .unwrap();
        assert_eq!(
            instant(&slot["due_at"]),
            instant(&fire["scheduled_instant"])
        );
    }
    let retired = slots(&home, &["freeze-notice"]);
    assert_eq!(
        retired[0]["cause"],
        "the scheduler was down from Tue 05:00 to Tue 18:40"
    );
}

#[test]
fn older_recorded_homes_have_slots_by_time() {
    for release in ["0.13", "0.19", "0.20"] {
        let listed = slots(&recorded(release).0, &[]);
        let ran = listed
            .iter()
            .filter(|slot| slot["outcome"] == "ran")
            .count();
        // Each recording's scheduler made every run until it stopped.
        let ran_later = |missed: &Value| {
            listed.iter().any(|it| {
                it["job_id"] == missed["job_id"]
                    && it["outcome"] == "ran"
                    && instant(&it["due_at"]) > instant(&missed["due_at"])
            })
        };
        assert!(
            ran >= 7
                && !listed
                    .iter()
                    .any(|slot| slot["outcome"] == "missed" && ran_later(slot)),
            "{release}: {listed:#?}"
        );
    }
}

#[test]
fn a_gap_is_a_miss_until_the_next_good_run() {
    let home = home_with(&[cron("0 7 * * *", json!({}))]);
    fired(&home, "12T07:00 13T07:00 14T07:00");
    assert_eq!(
        (outcomes(&home, "4").as_str(), codes(&home)),
        ("rrrm", vec!["fire-missed".into()])
    );
    fired(&home, "15T11:00");
    // On a release that records no slots, that fire is the catch-up.
    assert_eq!(
        (outcomes(&home, "4").as_str(), codes(&home)),
        ("rrrl", vec!["fire-late".into()])
    );
    fired(&home, "15T11:30");
    assert_eq!(codes(&home), [""; 0]);
}

#[test]
fn pruned_history_and_another_schedule_are_unknown() {
    let home = home_with(&[cron("0 7 * * *", json!({"repeat": {"completed": 160}}))]);
    fired(&home, "12T03:00 13T03:00 14T07:00 15T07:00");
    assert_eq!(outcomes(&home, "6"), "uuuurr");

    let more_often = home_with(&[cron(
        "0 7,19 * * *",
        json!({"next_run_at": "2026-06-15T19:00:00+00:00"}),
    )]);
    fired(&more_often, "12T07:00 13T07:00 14T07:00 15T07:00");
    assert_eq!(outcomes(&more_often, "4"), "urururur");

    let named_in_output = home_with(&[cron("0 7,9 * * *", json!({}))]);
    fired(&named_in_output, "15T07:00");
    named_in_output.write(
        "cron/output/j/2026-06-15_07-00-30.md",
        "# Cron Job: j\n\n**Schedule:** 0 7 * * *\n",
    );
    assert_eq!(
        (
            outcomes(&named_in_output, "1").as_str(),
            codes(&named_in_output).len()
        ),
        ("ru", 0)
    );
}

#[test]
fn a_pause_a_stop_and_a_quota_hold_their_slots() {
    let paused =
        json!({"enabled": false, "state": "paused", "paused_at": "2026-06-13T10:00:00+00:00"});
    let quota = json!({"quota_hold_until": "2026-06-16T07:00:00+00:00"});
    for (changes, stop) in [(paused, false), (quota, false), (json!({}), true)] {
        let home = home_with(&[cron("0 7 * * *", changes)]);
        fired(&home, "13T07:00");
        if stop {
            home.write("ESTOP", "");
        }
        assert_eq!(outcomes(&home, "3"), "rhh");
    }
}

#[test]
fn a_pause_that_steward_made_and_ended_is_remembered() {
    let now = jiff::Timestamp::now();
    let stamp = |hours: i64| {
        (now + jiff::SignedDuration::from_hours(hours))
            .strftime("%Y-%m-%dT%H:00:10+00:00")
            .to_string()
    };
    let home = Sandbox::new().with_flags(&["--door", "files"]);
    home.write(
        "cron/jobs.json",
        json!({"jobs": [cron("0 * * * *", json!({}))]}).to_string(),
    );
    home.add_fire(
        "j",
        json!({"claimed_at": stamp(0), "finished_at": stamp(0)}),
    );
    home.run(&["job", "pause", "j", "--yes"]).exits(0);
    // Resumed behind Steward's back, which leaves no trace of the pause in the home.
    home.write(
        "cron/jobs.json",
        json!({"jobs": [cron("0 * * * *", json!({"next_run_at": stamp(4)}))]}).to_string(),
    );
    let resumed_by = std::time::SystemTime::now() + std::time::Duration::from_secs(2 * 3_600);
    std::fs::File::open(home.home.join("cron/jobs.json"))
        .unwrap()
        .set_modified(resumed_by)
        .unwrap();
    let later = slots(&home, &["--now", &stamp(3)]);
    assert_eq!(
        (&later[1]["outcome"], &later[1]["cause"]),
        (&json!("held"), &json!("the job was paused"))
    );
}

#[test]
fn an_overdue_job_has_one_slot_that_waits() {
    let home = home_with(&[cron(
        "0 7 * * *",
        json!({"next_run_at": "2026-06-14T07:00:00+00:00"}),
    )]);
    fired(&home, "13T07:00");
    home.write("cron/ticker_heartbeat", "1781370000");
    assert_eq!(outcomes(&home, "3"), "rwm");
    assert_eq!(
        slots(&home, &[])[0]["cause"],
        "the scheduler has been down since Sat 17:00"
    );
}

#[test]
fn an_interval_drifts_without_a_miss_and_a_trigger_takes_no_slot() {
    let home = home_with(&[job("j", json!({}))]);
    fired(
        &home,
        "15T05:00 15T06:01 15T07:03 15T07:20 15T08:21 15T09:23 15T10:25 15T11:27",
    );
    assert_eq!(outcomes(&home, "1"), "u".repeat(17) + "rrrrrrr");
}

#[test]
fn a_run_that_is_still_open_is_the_cause() {
    let home = home_with(&[cron(
        "0 * * * *",
        json!({"next_run_at": "2026-06-15T13:00:00+00:00"}),
    )]);
    let long = json!({"claimed_at": "2026-06-15T09:00:05+00:00", "finished_at": "2026-06-15T10:20:00+00:00"});
    home.add_fire("j", long);
    fired(&home, "15T11:00");
    let missed: Vec<_> = slots(&home, &[])
        .into_iter()
        .filter(|slot| slot["outcome"] == "missed")
        .collect();
    assert_eq!(missed.len(), 1);
    assert_eq!(
        missed[0]["cause"],
        "the previous run, of Mon 09:00, was still open"
    );
}

#[test]
fn the_hours_that_clocks_skip_and_repeat_are_no_miss() {
    let cases = [
        (
            "2026-03-30T12:00:00Z",
            ["2026-03-28T02:30:05+01:00", "2026-03-30T02:30:05+02:00"],
        ),
        (
            "2026-10-25T12:00:00Z",
            ["2026-10-24T02:30:05+02:00", "2026-10-25T02:30:05+02:00"],
        ),
    ];
    for (now, fires) in cases {
        let home = Sandbox::new().with_flags(&["--now", now]);
        home.write("config.yaml", "timezone: Europe/Berlin\n");
        home.write("cron/jobs.json", json!({"jobs": [cron("30 2 * * *", json!({"next_run_at": "2027-01-01T02:30:00+01:00"}))]}).to_string());
        for at in fires {
            home.add_fire("j", json!({"id": at, "claimed_at": at, "finished_at": at}));
        }
        assert_eq!(outcomes(&home, "3").trim_start_matches('u'), "rr", "{now}");
    }
}

#[test]
fn a_hollow_run_is_found_and_a_reported_error_is_not() {
    let cases = [
        (
            "## Script Error\nIt failed.\n```\nexit 1\n```\n\nLook around.",
            "All is well.",
            true,
        ),
        (
            "[IMPORTANT: These skill(s) could not be found and were skipped: notes]\n\nLook around.",
            "Done.",
            true,
        ),
        ("Look around.", "(No response generated)", true),
        ("Look around.", "", true),
        (
            "Look around.",
            "API call failed after 3 retries: HTTP 502",
            true,
        ),
        (
            "Look around.",
            "The backup log shows Error: disk full.",
            false,
        ),
        (
            "## Output from job 'a'\nUse it.\n```\n## Script Error\n```\n\nLook around.",
            "Fine.",
            false,
        ),
    ];
    for (prompt, answer, is_hollow) in cases {
        let home = home_with(&[job(
            "j",
            json!({"last_run_at": "2026-06-15T11:00:30+00:00", "last_status": "ok"}),
        )]);
        let output = |prompt: &str, answer: &str| {
            format!("# Cron Job: j\n\n## Prompt\n\n{prompt}\n\n## Response\n\n{answer}\n")
        };
        home.write(
            "cron/output/j/2026-06-15_11-00-20.md",
            output(prompt, answer),
        );
        assert_eq!(
            codes(&home) == ["fire-hollow"],
            is_hollow,
            "{prompt} {answer}"
        );
        home.write(
            "cron/output/j/2026-06-15_11-30-20.md",
            output("Look around.", "Fine."),
        );
        assert_eq!(codes(&home), [""; 0]);
    }
}

#[test]
fn a_slow_run_is_judged_by_the_jobs_own_history() {
    let home = home_with(&[job("j", json!({}))]);
    fired(&home, "15T05:00 15T06:01 15T07:02 15T08:03 15T09:04");
    home.add_fire("j", json!({"claimed_at": "2026-06-15T10:05:00+00:00", "finished_at": "2026-06-15T10:25:00+00:00"}));
    home.run(&["check"])
        .says("last took 20m, and usually takes 30s");
    fired(&home, "15T11:26");
    assert_eq!(codes(&home), [""; 0]);
}
