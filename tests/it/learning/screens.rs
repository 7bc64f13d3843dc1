//! The interface teaches itself: its help runs what it lists, and the obvious thing to do works.

use crate::reading::kit::pick;
use crate::terminal::stage::{change_job, demo, job, open};
use serde_json::json;

#[test]
fn the_help_lists_this_rows_actions_and_enter_runs_one() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .sees("(F)")
        .sees("($)")
        .press("j")
        .selects("db-backup");
    terminal
        .press("?")
        .sees("Here: cron jobs")
        .press("j")
        .selects("trigger")
        .press("\r")
        .sees("Staged 1 row");
    terminal.press("6t").sees("it acts on a job");
    terminal
        .press("?")
        .sees("emergency stop")
        .loses("duplicate a job")
        .press("G")
        .sees("CONFLICT");
}

#[test]
fn a_pause_a_resume_or_a_trigger_combines_with_an_edit_and_is_undone_with_it() {
    for (name, key, is_enabled_after) in [
        ("standup-notes", "p", false),
        ("weekly-report", "p", true),
        ("standup-notes", "t", true),
    ] {
        let home = demo();
        let state = |name| pick(&job(&home, name).unwrap(), "prompt enabled");
        let before = state(name);
        let mut terminal = open(&home);
        terminal.finds(name).press(key).sees("Staged 1 row");
        terminal
            .press("e")
            .sees("prompt")
            .press("\t\t Briefly.\x13")
            .sees("Apply?")
            .press("n");
        terminal.sees("Nothing was written").press("A").agrees(2);
        let prompt = format!("{} Briefly.", before[0].as_str().unwrap());
        assert_eq!(state(name), json!([prompt, is_enabled_after]));
        home.run(&["undo", "--yes"]).exits(0);
        assert_eq!(state(name), before);
    }
}

#[test]
fn a_staged_row_goes_away_once_it_has_nothing_left_to_do() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("e")
        .sees("prompt")
        .press("\x15renamed\x13")
        .sees("Apply?")
        .press("n")
        .sees("Plan(1)");
    change_job(&home, "morning-digest", "name", "renamed");
    terminal
        .loses("Plan(1)")
        .press("7")
        .loses("unchanged")
        .loses("renamed");
}

#[test]
fn a_resend_waits_for_the_edit_that_says_where_it_goes() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("e")
        .sees("Next runs")
        .press("\t\t\t\x15slack:C04OPS\x13")
        .sees("Apply?")
        .press("n");
    terminal
        .sees("Nothing was written")
        .press("r")
        .sees("Plan(2)");
    terminal.press("A").sees("apply that first").agrees(1);
    terminal
        .press("A")
        .sees("have the gateway send")
        .sees("+ to: slack:C04OPS");
}

#[test]
fn the_palette_says_where_alerts_and_setups_are() {
    let home = demo();
    let mut terminal = open(&home);
    terminal.press(":alerts\r").sees("steward help alerts");
    terminal.press(":git\r").sees("steward help git");
    home.run(&["help", "alerts"])
        .exits(0)
        .says("steward record --notify");
    home.run(&["help", "git"])
        .exits(0)
        .says("steward adopt --all");
}
