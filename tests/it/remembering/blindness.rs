//! What is not seen has not gone: stores, profiles, homes and archives that are damaged or missing.

use super::{distant, failed_with, quiet_home};
use crate::reading::kit::column;
use crate::support::{CONFIG, STEWARD, Sandbox};
use serde_json::json;
use std::fs;

/// Job `a` fails and is acknowledged, and a reply has failed and has been told.
fn troubled_home() -> Sandbox {
    let mut home = quiet_home();
    home.set_job_a(failed_with("RAID degraded"));
    home.write(".env", "TELEGRAM_HOME_CHANNEL=7\n");
    home.add_fire("a", json!({"status": "failed"}));
    home.add_reply("r", json!({"state": "failed"}));
    home.execute(
        "cron/notepad.db",
        "CREATE TABLE cron_notepad (job_id, key, value, updated_at);
         INSERT INTO cron_notepad VALUES ('a', 'cursor', '7', '2026-06-15T11:00:00+00:00')",
    );
    assert!(home.told_at(0).contains("2 new"));
    home.run(&["ack", "a"]).exits(0);
    home
}

fn changes(home: &Sandbox) -> usize {
    let listed = home.run(&["--json", "changes", "--all"]).json();
    listed["changes"].as_array().unwrap().len()
}

#[test]
fn no_damage_to_a_store_clears_or_removes_anything_and_each_is_an_error() {
    let stores = [
        "cron/jobs.json",
        "cron/executions.db",
        "cron/notepad.db",
        "state.db",
        "config.yaml",
    ];
    let mut home = troubled_home();
    let recorded = changes(&home);
    let mut minute = 0;
    for store in stores {
        for damage in [None, Some(""), Some("\t{[ not what it was")] {
            let path = home.home.join(store);
            let whole = fs::read(&path).unwrap();
            match damage {
                Some(text) => fs::write(&path, text).unwrap(),
                None => fs::remove_file(&path).unwrap(),
            }
            minute += 7 * 60;
            let message = home.at_minute(minute).told_whatever_is_unreadable();
            let case = format!("{store} as {damage:?}: {message}");
            assert!(
                message.contains(": 1 new") && message.contains(&format!("ERROR default: {store}")),
                "{case}"
            );
            assert!(!message.contains("CLEARED"), "{case}");
            assert_eq!(changes(&home), recorded, "{case}");
            home.run(&["check"]).exits(3);

            fs::write(&path, whole).unwrap();
            let message = home.told_at(minute + 1);
            assert!(
                message.contains(" 1 cleared\n")
                    && message.contains(&format!("CLEARED default: {store}"))
                    && !message.contains(" new"),
                "{store}: {message}"
            );
            assert_eq!(changes(&home), recorded, "{case}");
        }
    }
}

#[test]
fn a_vanished_or_emptied_home_is_one_error_and_stops_the_heartbeat() {
    for is_emptied in [false, true] {
        let mut home = troubled_home();
        let recorded = changes(&home);
        home.at_minute(1);
        fs::rename(&home.home, home.beside("away")).unwrap();
        if is_emptied {
            fs::create_dir(&home.home).unwrap();
        }
        let message = home.told(&["--heartbeat", "touch beat"], 1);
        assert!(
            message.contains(": 1 new\n") && message.contains("[home-gone]"),
            "{message}"
        );
        assert_eq!(home.told(&["--heartbeat", "touch beat"], 1), "");
        assert!(!home.beside("beat").exists());

        fs::rename(home.beside("away"), &home.home).unwrap();
        assert!(home.told_at(2).contains(": 1 cleared\n"));
        assert_eq!(changes(&home), recorded);
    }
}

#[test]
fn a_deleted_profile_is_one_message_and_its_jobs_are_listed_and_restored() {
    let mut home = quiet_home();
    home.write("profiles/shop/config.yaml", CONFIG);
    let jobs = json!({"jobs": [distant("orders", failed_with("no route"))]});
    home.write("profiles/shop/cron/jobs.json", jobs.to_string());
    assert!(home.told_at(0).contains("no route"));
    fs::remove_dir_all(home.home.join("profiles/shop")).unwrap();

    let message = home.told_at(1);
    assert!(
        message.contains(": 1 new\n") && message.contains("1 job: orders"),
        "{message}"
    );
    assert_eq!(home.told_at(3 * 24 * 60), "");
    let removals = |home: &Sandbox| column(&home.listed(&["changes", "orders", "--all"]), "kind");
    assert_eq!(removals(&home), json!(["removed"]));

    home.run(&["ack", "profile-gone"]).exits(0);
    assert_eq!(home.told_at(3 * 24 * 60 + 1), "");
    assert_eq!(home.finding_codes(), [""; 0]);
    assert_eq!(removals(&home), json!(["removed"]));
    home.run(&["--door", "files", "restore", "orders", "--yes"])
        .exits(0);
    assert_eq!(
        column(&home.listed(&["jobs", "--where", "paused"]), "id"),
        json!(["orders"])
    );
}

#[test]
fn a_job_is_restored_while_its_file_is_missing() {
    let home = troubled_home();
    fs::remove_file(home.home.join("cron/jobs.json")).unwrap();
    home.run(&["check"])
        .exits(3)
        .says("steward undo a b -p default");
    home.run(&["--door", "files", "restore", "a", "b", "--yes"])
        .exits(0);
    assert_eq!(home.listed(&["jobs"]).len(), 2);
}

#[test]
fn a_damaged_archive_still_sends_each_trouble_once() {
    let mut home = quiet_home();
    home.told_at(0);
    let whole = fs::read(home.archive()).unwrap();
    fs::write(home.archive(), "not a database at all").unwrap();
    assert!(
        home.at_minute(1)
            .told(&[], 1)
            .contains("nothing is being recorded")
    );
    home.set_job_a(failed_with("no route"));
    let message = home.at_minute(2).told(&[], 1);
    assert!(
        message.contains(": 1 new\n") && message.contains("no route"),
        "{message}"
    );
    assert_eq!(home.at_minute(3).told(&[], 1), "");

    fs::write(home.archive(), whole).unwrap();
    assert!(home.told_at(4).contains(": 1 cleared\n"));
    assert_eq!(home.told_at(5), "");
}

#[test]
fn a_full_disk_still_sends_its_alert() {
    let mut home = troubled_home();
    home.set_jobs(&[
        distant("a", failed_with("RAID degraded")),
        distant("b", failed_with("no space left")),
    ]);
    home.at_minute(1);
    let record = home.command(&["record", "--once", "--notify", "cat"]);
    let mut unable_to_write = home.program("sh");
    unable_to_write.args([
        "-c",
        "trap '' XFSZ; ulimit -f 0; exec \"$@\"",
        "sh",
        STEWARD,
    ]);
    let output = unable_to_write.args(record.get_args()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        said.contains(": 2 new\n")
            && said.contains("nothing is being recorded")
            && said.contains("no space left"),
        "{said}"
    );
}
