//! How long the archive keeps things, and that a wrong clock costs nothing.

use super::archive::{kept_fires, prune};
use super::{changing, quiet_home};
use crate::reading::kit::{NOW_EPOCH, column, sorted};
use crate::support::{Sandbox, eventually};
use crate::terminal::pty::Terminal;
use crate::terminal::stage::name_file;
use serde_json::json;

const DAY: i64 = 24 * 60;

impl Sandbox {
    fn fire_at_minute(&self, minute: i64) {
        let at = jiff::Timestamp::from_second(NOW_EPOCH + 60 * minute).unwrap();
        let at = at.to_string();
        self.add_fire(
            "a",
            json!({"id": format!("at-{minute}"), "claimed_at": at, "finished_at": at}),
        );
    }

    fn record_daily(&mut self, days: std::ops::Range<i64>) {
        for day in days {
            self.at_minute(day * DAY).record();
        }
    }

    fn ask_archive(&self, sql: &str) -> i64 {
        let archive = rusqlite::Connection::open(self.archive()).unwrap();
        archive.query_row(sql, [], |row| row.get(0)).unwrap()
    }
}

/// A home whose only fire, of 500 days ago, is in the archive alone.
fn kept_for_a_thousand_days() -> Sandbox {
    let home = quiet_home();
    home.fire_at_minute(-500 * DAY);
    home.run(&["record", "--once", "--keep-days", "1000"])
        .exits(0);
    prune(&home);
    home
}

#[test]
fn the_retention_is_lowered_only_by_naming_a_lower_one_to_the_recorder() {
    let mut home = kept_for_a_thousand_days();
    home.record_daily(1..10);
    assert_eq!(home.json(&["record", "--once"])["keep_days"], 1000);

    name_file(&mut home, "STEWARD_CONFIG", "", "keep_days: 30\n");
    let last_pass = "SELECT at FROM marks WHERE name = 'pass'";
    let before = home.ask_archive(last_pass);
    let mut terminal = Terminal::start(&home.at_minute(11 * DAY).command(&[]));
    eventually("a pass", || {
        (home.ask_archive(last_pass) > before).then_some(())
    });
    terminal.quit();
    assert_eq!(kept_fires(&home).len(), 1);

    home.record();
    assert_eq!(kept_fires(&home).len(), 0);
}

#[test]
fn an_earlier_releases_longer_retention_is_kept() {
    let mut home = kept_for_a_thousand_days();
    rusqlite::Connection::open(home.archive())
        .unwrap()
        .execute_batch(
            "DELETE FROM marks WHERE name IN ('keep-days', 'pass');
             UPDATE marks SET name = 'pruned' WHERE name GLOB 'pruned/*'",
        )
        .unwrap();
    home.record_daily(1..10);
    assert_eq!(kept_fires(&home).len(), 1);
}

#[test]
fn what_is_too_old_is_dropped_once_the_clock_has_said_so_for_a_week() {
    let mut home = quiet_home();
    home.fire_at_minute(-500 * DAY);
    home.at_minute(-499 * DAY).record();
    prune(&home);
    home.record_daily(0..7);
    assert_eq!(kept_fires(&home).len(), 1);
    home.record_daily(7..8);
    assert_eq!(kept_fires(&home).len(), 0);
}

#[test]
fn passes_at_any_other_time_leave_fires_slots_and_changes_as_they_were() {
    let mut home = changing();
    let right = home.flags[1].clone();
    home.record();
    home.execute("state.db", "DELETE FROM sessions");
    let listed = |home: &Sandbox| {
        let slots = home.listed(&["slots", "--all"]);
        let changes = home.listed(&["changes", "--all"]);
        let outages = home.ask_archive("SELECT count(*) FROM spans");
        (kept_fires(home), slots, changes, outages)
    };
    let before = listed(&home);
    for years in [2030..2040, 1999..2001] {
        for year in years {
            home.flags[1] = format!("{year}-01-01T00:00:00Z");
            home.record();
        }
        home.flags[1] = right.clone();
        home.record();
        assert_eq!(listed(&home), before);
    }
    prune(&home);
    assert_eq!(kept_fires(&home), before.0);
}

#[test]
fn fires_are_recorded_during_and_after_a_wrong_clock() {
    for (wrong, is_watched) in [(3_000 * DAY, true), (-DAY, true), (-DAY, false)] {
        let mut home = quiet_home();
        for (minute, is_recorded) in [(0, true), (wrong, is_watched), (60, true), (120, true)] {
            home.fire_at_minute(minute);
            if is_recorded {
                home.at_minute(minute + 5).record();
            }
        }
        let in_home = sorted(&home.listed(&["fires"]), "id");
        prune(&home);
        assert_eq!(in_home.len(), 4);
        assert_eq!(sorted(&home.listed(&["fires"]), "id"), in_home, "{wrong}");
    }
}

#[test]
fn edits_under_a_wrong_clock_are_kept_in_their_order() {
    for wrong in [30_000 * DAY, -3_000 * DAY] {
        let mut home = quiet_home();
        let edits = [
            (0, "one"),
            (wrong, "two"),
            (wrong + 5, "three"),
            (60, "four"),
        ];
        for (minute, prompt) in edits {
            home.set_job_a(json!({"prompt": prompt}));
            home.at_minute(minute).record();
        }
        home.record_daily(1..10);
        let mut changes = home.listed(&["changes", "a"]);
        changes.retain(|change| change["kind"] == "edited");
        let edited = column(&changes, "fields").to_string();
        let places = ["four", "two", "one"].map(|prompt| edited.find(prompt).unwrap());
        assert!(changes.len() == 3 && places.is_sorted(), "{edited}");
    }
}

#[test]
fn a_timed_acknowledgement_outlasts_a_clock_that_is_ahead() {
    let mut home = quiet_home();
    home.set_job_a(json!({"script": "gone.sh"}));
    home.record();
    let id = home.json(&["check"])["findings"][0]["id"].clone();
    home.run(&["ack", id.as_str().unwrap(), "--for", "3d"])
        .exits(0);
    home.at_minute(100 * DAY).record();
    let findings = home.at_minute(60).json(&["check"]);
    assert_eq!(findings["findings"][0]["acknowledged"], true);
}
