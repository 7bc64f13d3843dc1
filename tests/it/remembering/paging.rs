//! Alerts that are right both ways, in the sequences that the simulation does not play.

use super::{changing, distant, failed_with, quiet_home};
use crate::reading::kit::{DEAD_PID, NOW_EPOCH, job, with};
use crate::support::{CONFIG, Sandbox, fixture};
use serde_json::{Value, json};

fn paused() -> Value {
    json!({"enabled": false, "state": "paused", "paused_at": "2026-06-15T12:01:00+00:00"})
}

fn add_shop(home: &Sandbox, jobs: &[Value]) {
    home.write("profiles/shop/config.yaml", CONFIG);
    home.write(
        "profiles/shop/cron/jobs.json",
        json!({"jobs": jobs}).to_string(),
    );
}

#[test]
fn every_message_fits_ntfy_and_each_trouble_comes_with_its_next_step() {
    let mut home = quiet_home();
    let letters: Vec<String> = ('g'..='z').map(|letter| letter.to_string()).collect();
    let long = |letter: &String| {
        distant(
            &format!("job-{letter}"),
            failed_with(&format!("{} {}", letter.repeat(3), "é磁".repeat(900))),
        )
    };
    home.set_jobs(&letters.iter().map(long).collect::<Vec<_>>());
    let messages: Vec<String> = (0..10).map(|minute| home.told_at(minute)).collect();
    assert!(messages.iter().all(|message| message.len() < 4_096));
    let all = messages.concat();
    for letter in &letters {
        assert_eq!(all.matches(&format!("job-{letter} failed")).count(), 1);
    }
    assert_eq!(all.matches("  Next: ").count(), letters.len());
}

#[test]
fn an_error_is_given_once_however_often_hermes_and_its_jobs_repeat_it() {
    let mut home = quiet_home();
    let error = "live adapter send failed: it is archived; live adapter delivery to slack:C1 failed: it is archived; \
                 delivery error: it is archived (target slack:C1)";
    let undelivered = json!({"last_status": "ok", "last_delivery_error": error});
    home.set_jobs(&[distant("a", undelivered.clone()), distant("b", undelivered)]);
    let message = home.told_at(0);
    assert_eq!(message.matches("it is archived").count(), 1, "{message}");
    assert!(message.contains("Also: default/b"), "{message}");
}

#[test]
fn a_renamed_model_is_one_event_though_its_jobs_fail_at_different_times() {
    let mut home = quiet_home();
    let gone = || failed_with("HTTP 400: The model old-one is no longer served.");
    home.set_job_a(gone());
    assert!(home.told_at(0).contains("1 new"));
    home.set_jobs(&[distant("a", gone()), distant("b", gone())]);
    assert_eq!(home.told_at(30), "");
    home.set_jobs(&[distant("a", json!({})), distant("b", gone())]);
    assert_eq!(home.told_at(60), "");
    home.set_job_a(json!({}));
    assert!(home.told_at(90).contains(": 1 cleared\n"));
}

#[test]
fn an_emergency_stop_is_one_event_and_stewards_own_is_none() {
    let mut home = quiet_home();
    add_shop(&home, &[distant("c", json!({}))]);
    home.write("profiles/shop/cron/ticker_heartbeat", NOW_EPOCH.to_string());
    home.write("ESTOP", "");
    let message = home.told_at(0);
    assert!(
        message.contains(": 1 new\n") && message.contains("Also: shop"),
        "{message}"
    );

    let own = Sandbox::new();
    own.write("cron/ticker_heartbeat", format!("1 {DEAD_PID}"));
    own.run(&["--door", "files", "emergency-stop", "engage", "--yes"])
        .exits(0);
    own.run(&["check"]).exits(3).says("scheduler-paused");
    assert_eq!(own.told(&[], 0), "");
}

#[test]
fn a_resumed_job_is_neither_overdue_nor_late_for_its_pause() {
    let mut home = quiet_home();
    let daily = |changes| {
        with(
            job(
                "a",
                json!({"schedule": {"kind": "cron", "expr": "0 13 * * *"}, "next_run_at": "2026-06-15T13:00:00+00:00"}),
            ),
            changes,
        )
    };
    home.set_jobs(&[daily(json!({}))]);
    home.told_at(0);
    home.set_jobs(&[daily(paused())]);
    assert_eq!(home.told_at(2), "");
    home.set_jobs(&[daily(json!({}))]);
    assert_eq!(home.told_at(8 * 60), "");

    let ran = json!({"scheduled_instant": "2026-06-15T13:00:00+00:00", "claimed_at": "2026-06-15T20:00:30+00:00", "finished_at": "2026-06-15T20:00:40+00:00"});
    home.execute(
        "cron/executions.db",
        "ALTER TABLE executions ADD scheduled_instant",
    );
    home.add_fire("a", ran);
    home.set_jobs(&[daily(json!({"next_run_at": "2026-06-16T13:00:00+00:00", "last_run_at": "2026-06-15T20:00:40+00:00", "last_status": "ok"}))]);
    assert_eq!(home.told_at(8 * 60 + 1), "");
    assert_eq!(home.finding_codes(), [""; 0]);
}

#[test]
fn a_resumed_job_that_then_does_not_run_is_overdue() {
    let mut home = quiet_home();
    home.set_jobs(&[job("a", paused())]);
    home.told_at(2);
    home.set_jobs(&[job("a", json!({}))]);
    assert_eq!(home.told_at(8 * 60), "");
    assert!(home.told_at(9 * 60).contains("[job-overdue]"));
}

#[test]
fn each_lost_job_is_a_trouble_of_its_own_and_one_that_steward_removed_is_none() {
    let mut home = quiet_home();
    let all = ["a", "b", "c", "d"].map(|id| distant(id, json!({})));
    home.set_jobs(&all);
    home.write(
        "state-snapshots/20260615-110000/cron/jobs.json",
        json!({"jobs": all}).to_string(),
    );
    home.told_at(0);
    home.set_jobs(&all[1..]);
    assert!(home.told_at(1).contains("[jobs-lost]"));
    home.run(&["ack", "jobs-lost"]).exits(0);
    home.set_jobs(&all[2..]);
    assert!(home.told_at(2).contains("b (b)"));

    home.apply_reviewed(&["job", "delete", "c"]);
    home.apply_reviewed(&["trash", "empty"]);
    assert_eq!(home.told_at(3), "");
}

#[test]
fn recorders_of_different_profiles_keep_their_messages_and_heartbeats_apart() {
    let mut home = quiet_home();
    home.set_job_a(failed_with("of the root"));
    add_shop(&home, &[distant("c", failed_with("of the shop"))]);
    home.at_minute(0)
        .run(&["-p", "shop", "record", "--once", "--notify", "false"])
        .exits(1);
    let of_root = home.told(&["-p", "default", "--heartbeat", "echo >> beats"], 0);
    let of_shop = home.told(&["-p", "shop", "--heartbeat", "echo >> beats"], 0);
    assert!(
        of_root.contains("of the root") && !of_root.contains("of the shop"),
        "{of_root}"
    );
    assert!(
        of_shop.contains("of the shop") && !of_shop.contains("of the root"),
        "{of_shop}"
    );
    assert_eq!(
        std::fs::read_to_string(home.beside("beats")).unwrap(),
        "\n\n"
    );
}

#[test]
fn the_agents_changes_are_sent_once_and_only_on_request() {
    let home = changing();
    let sent = |flags: &[&str]| home.told(flags, 0).matches("CHANGED").count();
    std::fs::rename(home.home.join("state.db"), home.beside("later.db")).unwrap();
    assert_eq!(sent(&["--notify-changes"]), 0);
    std::fs::rename(home.beside("later.db"), home.home.join("state.db")).unwrap();
    assert_eq!(sent(&[]), 0);
    let by_agent = home
        .listed(&["changes", "--all", "--where", "by:agent profile:default"])
        .len();
    assert!(by_agent > 0);
    let passes: Vec<usize> = (0..4).map(|_| sent(&["--notify-changes"])).collect();
    assert_eq!(passes.iter().sum::<usize>(), by_agent, "{passes:?}");
}

#[test]
fn the_last_releases_acknowledgements_and_unsent_alerts_are_kept() {
    let mut home = quiet_home();
    home.record();
    std::fs::copy(fixture("archive-v1/alerts.db"), home.archive()).unwrap();
    let set_error = |home: &Sandbox, error| {
        home.set_jobs(&[
            distant("a", failed_with(error)),
            distant("b", failed_with("no route")),
        ])
    };
    set_error(&home, "RAID degraded");
    let message = home.told_at(1);
    assert!(
        message.contains(": 1 new\n") && message.contains("no route"),
        "{message}"
    );
    assert_eq!(home.told_at(2), "");
    set_error(&home, "FILESYSTEM CORRUPT");
    assert!(home.told_at(3).contains("FILESYSTEM CORRUPT"));
}
