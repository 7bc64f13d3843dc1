//! What the notify and heartbeat commands are sent, and acknowledging a finding.

use super::quiet_home;
use crate::reading::kit::{column, items};
use crate::support::{Ran, Sandbox, cannot_run, eventually};
use serde_json::{Value, json};
use std::io::{Read, Write};

fn failing() -> Value {
    json!({"last_status": "error", "last_error": "the disk is full $(touch injected)", "last_run_at": "2026-06-15T11:59:00+00:00"})
}

#[test]
fn a_finding_is_told_once_reminded_of_daily_and_told_when_it_clears() {
    let mut home = quiet_home();
    assert_eq!(home.told_at(0), "");
    home.set_job_a(failing());
    let message = home.told_at(1);
    assert!(
        message.contains("1 new") && message.contains("the disk is full $(touch injected)"),
        "{message}"
    );
    assert!(!home.beside("injected").exists());
    assert_eq!(home.told_at(23 * 60), "");
    assert!(home.told_at(25 * 60).contains("STILL OPEN"));
    assert_eq!(home.told_at(26 * 60), "");
    home.set_job_a(json!({}));
    assert!(home.told_at(27 * 60).contains("CLEARED"));
    assert_eq!(home.told_at(28 * 60), "");
}

#[test]
fn a_cause_is_sent_without_its_consequences() {
    let home = quiet_home();
    home.set_job_a(crate::reading::kit::with(
        failing(),
        json!({"script": "gone.sh"}),
    ));
    home.run(&[
        "record",
        "--once",
        "--notify-format",
        "json",
        "--notify",
        "cat > told",
    ])
    .exits(0);
    assert!(home.finding_codes().contains(&"default job-failing".into()));
    assert_eq!(
        column(
            items(&crate::support::read_json(home.beside("told"))["opened"]),
            "code"
        ),
        json!(["script-missing"])
    );
}

#[test]
fn a_job_that_flaps_does_not_flood() {
    let mut home = quiet_home();
    let mut messages = 0;
    for turn in 0..20 {
        home.set_job_a(if turn % 2 == 0 { failing() } else { json!({}) });
        messages += usize::from(!home.told_at(5 * turn).is_empty());
    }
    assert_eq!(messages, 3);
    assert!(home.told_at(9 * 60).contains("CLEARED"));
}

#[test]
fn a_message_is_kept_while_the_command_fails_or_hangs() {
    let mut home = quiet_home();
    home.set_job_a(failing());
    home.run(&[
        "record",
        "--once",
        "--notify",
        "exit 7",
        "--heartbeat",
        "touch beat",
    ])
    .exits(1)
    .says("The message is kept");
    home.run(&[
        "record",
        "--once",
        "--notify",
        "sleep 600",
        "--timeout",
        "1",
    ])
    .exits(1)
    .says("did not end");
    assert!(!home.beside("beat").exists());
    assert_eq!(home.told_at(1).matches("the disk is full").count(), 1);
}

#[test]
fn the_heartbeat_runs_once_a_minute_at_most_and_can_be_set_in_the_config() {
    let mut home = quiet_home();
    std::fs::write(home.beside("steward.yaml"), "heartbeat: echo >> beats\n").unwrap();
    home.env
        .insert("STEWARD_CONFIG".into(), "steward.yaml".into());
    for minute in [0, 0, 0, 1, 1] {
        home.at_minute(minute).record();
    }
    assert_eq!(
        std::fs::read_to_string(home.beside("beats")).unwrap(),
        "\n\n"
    );
}

#[test]
fn a_running_recorder_notices_a_failure_and_masks_it() {
    let home = quiet_home();
    home.write(".env", "OPENAI_API_KEY=CANARY-0123456789\n");
    let mut recorder = home
        .command(&[
            "record",
            "--notify",
            "cat >> told",
            "--heartbeat",
            "touch beat",
        ])
        .spawn()
        .unwrap();
    eventually("the first pass", || {
        home.beside("beat").exists().then_some(())
    });
    home.set_job_a(crate::reading::kit::with(
        failing(),
        json!({"last_error": "refused CANARY-0123456789"}),
    ));
    let message = eventually("the alert", || {
        std::fs::read_to_string(home.beside("told"))
            .ok()
            .filter(|text| text.contains("refused"))
    });
    nix::sys::signal::kill(
        nix::unistd::Pid::from_raw(recorder.id() as i32),
        nix::sys::signal::Signal::SIGTERM,
    )
    .unwrap();
    assert!(recorder.wait().unwrap().success());
    assert!(!message.contains("CANARY"), "{message}");
}

#[test]
fn the_real_apprise_carries_an_alert() {
    let Some(apprise) = std::env::var_os("STEWARD_TEST_APPRISE") else {
        return cannot_run("it needs Apprise: name its program in STEWARD_TEST_APPRISE");
    };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let command = format!(
        "{} -t Steward json://{}",
        apprise.display(),
        listener.local_addr().unwrap()
    );
    let listening = std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        let mut request = Vec::new();
        let mut chunk = [0; 4096];
        while !request.ends_with(b"}") {
            let length = client.read(&mut chunk).unwrap();
            assert!(length > 0, "the request was cut");
            request.extend(&chunk[..length]);
        }
        client
            .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            .unwrap();
        String::from_utf8(request).unwrap()
    });
    let home = quiet_home();
    home.set_job_a(failing());
    home.run(&["record", "--once", "--notify", &command])
        .exits(0);
    assert!(listening.join().unwrap().contains("the disk is full"));
}

#[test]
fn a_sample_is_sent_on_request() {
    let home = quiet_home();
    home.run(&["record", "--test", "--notify", "cat"])
        .exits(0)
        .says("this is a test");
    home.run(&["record", "--test"]).exits(2);
}

fn check(home: &mut Sandbox, minute: i64) -> Ran {
    home.at_minute(minute).run(&["--json", "check"])
}

#[test]
fn an_acknowledged_finding_stays_listed_and_is_silent_until_it_clears() {
    let mut home = quiet_home();
    home.set_job_a(failing());
    home.run(&["ack", "a"]).exits(0);
    assert_eq!(
        check(&mut home, 1).exits(0).json()["findings"][0]["acknowledged"],
        true
    );
    assert_eq!(home.told_at(2), "");
    home.set_job_a(json!({}));
    assert_eq!(home.told_at(3), "");
    home.set_job_a(failing());
    check(&mut home, 4).exits(3);
}

#[test]
fn an_acknowledgement_for_a_time_runs_out() {
    let mut home = quiet_home();
    home.set_job_a(failing());
    home.run(&["ack", "job-failing", "--for", "2h"]).exits(0);
    check(&mut home, 119).exits(0);
    check(&mut home, 121).exits(3);
    home.run(&["ack", "nothing-such"]).exits(1);
}

#[test]
fn an_undelivered_message_stops_being_a_warning_after_a_week() {
    let mut home = quiet_home();
    home.add_reply("r", json!({"state": "failed"}));
    check(&mut home, 6 * 24 * 60).exits(3);
    assert_eq!(
        check(&mut home, 8 * 24 * 60).exits(0).json()["findings"][0]["severity"],
        "info"
    );
}
