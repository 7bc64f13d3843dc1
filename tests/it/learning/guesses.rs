//! The commands that people guess, and the arguments that every list takes.

use super::{demo_home, typed};
use crate::reading::kit::{NOW, items};
use crate::support::Sandbox;
use crate::writing::bench::text;
use serde_json::Value;

fn demo_at_a_fixed_time() -> Sandbox {
    let home = Sandbox::empty().with_flags(&["--now", NOW]);
    home.run(&["demo", "--dir", home.home.to_str().unwrap()])
        .exits(0);
    home
}

fn rows(home: &Sandbox, line: &str) -> Vec<Value> {
    let document = home.json(&line.split(' ').collect::<Vec<_>>());
    items(document.as_object().unwrap().values().nth(1).unwrap()).to_vec()
}

#[test]
fn a_natural_guess_is_the_command_that_was_meant() {
    let home = demo_at_a_fixed_time();
    for (guess, meant) in [
        ("status", "check"),
        ("doctor", "check"),
        ("findings", "check"),
        ("runs", "fires"),
        ("chats", "bindings --chats"),
        ("job list", "jobs"),
        ("job show db-backup", "jobs db-backup"),
        ("job run db-backup", "job trigger db-backup"),
    ] {
        assert_eq!(rows(&home, guess), rows(&home, meant), "{guess}");
    }
}

#[test]
fn every_list_about_jobs_takes_a_job_an_age_a_filter_and_a_limit() {
    let home = demo_at_a_fixed_time();
    let id = rows(&home, "jobs ticket-sweep")[0]["id"].clone();
    for list in ["check", "fires", "slots", "costs", "agenda", "changes"] {
        let own = rows(
            &home,
            &format!("{list} ticket-sweep --since 30d --where profile:support"),
        );
        assert!(
            !own.is_empty() && own.iter().all(|row| row["job_id"] == id),
            "{list}: {own:?}"
        );
        assert_eq!(rows(&home, &format!("{list} --limit 1")).len(), 1, "{list}");
    }
    for list in ["jobs", "logs", "history", "sessions"] {
        assert!(
            rows(
                &home,
                &format!("{list} ticket-sweep --since 30d --where sweep --limit 1")
            )
            .len()
                <= 1
        );
    }
    let runs = |age| {
        rows(&home, &format!("costs ticket-sweep --since {age}"))[0]["runs"]
            .as_u64()
            .unwrap() as usize
    };
    assert_eq!(
        runs("5h"),
        rows(&home, "fires ticket-sweep --since 5h").len()
    );
    assert!(rows(&home, "logs --since 2h --all").len() < rows(&home, "logs --all").len());
}

#[test]
fn a_fires_id_gives_its_story_and_its_answer() {
    let home = demo_at_a_fixed_time();
    let fire = rows(&home, "fires morning-digest").remove(0);
    let start = &text(&fire["id"])[..8];
    home.run(&["fires", start])
        .exits(0)
        .says("the bot was removed")
        .says(text(&fire["session_id"]));
    assert_eq!(
        rows(&home, &format!("fires {start}")),
        std::slice::from_ref(&fire)
    );
    let answer = home.run(&["fires", start, "--output"]).exits(0).stdout;
    let output = std::fs::read_to_string(home.home.join(text(&fire["output_file"]))).unwrap();
    assert!(
        answer.len() > 20 && output.trim_end().ends_with(answer.trim_end()),
        "{answer}"
    );
}

#[test]
fn changes_lists_every_apply_and_undo_takes_an_apply_a_change_or_a_job() {
    let home = demo_home();
    let is_enabled = || home.listed(&["jobs", "standup-notes"])[0]["record"]["enabled"] == true;
    home.run(&["job", "pause", "standup-notes", "--yes"])
        .exits(0);
    home.run(&["job", "trigger", "disk-watch", "--yes"])
        .exits(0);
    home.run(&["changes"])
        .says("by Steward, in generation 1")
        .says("trigger default/disk-watch");
    assert_eq!(home.json(&["changes"])["applies"][0]["generation"], 2);
    home.run(&["undo", "1", "--yes"]).exits(0);
    assert!(is_enabled());
    let resume = home.listed(&["changes", "standup-notes"]).remove(0);
    home.run(&["undo", text(&resume["id"]), "--yes"]).exits(0);
    assert!(!is_enabled());
    home.apply_reviewed(&["job", "delete", "standup-notes"]);
    home.run(&["undo", "standup-notes", "--yes"]).exits(0);
    assert!(!is_enabled());
}

#[test]
fn a_setup_is_named_with_the_same_option_everywhere() {
    let home = demo_home();
    typed(&home, "steward init > setup.json").exits(0);
    let hash = |line| typed(&home, line).json()["hash"].clone();
    let by_path = hash("steward plan setup.json --json");
    assert_eq!(hash("steward plan --setup setup.json --json"), by_path);
    assert_eq!(hash("steward --setup setup.json plan --json"), by_path);
    home.run(&["apply"]).exits(2).says("--setup FILE");
}
