//! The Plan screen, with a declared setup and with staged rows.

use super::stage::{change_job, demo, job, open, replace};
use serde_json::json;

#[test]
fn a_setup_is_adopted_planned_again_when_it_changes_and_resolved_in_place() {
    let home = demo();
    let setup = home.beside("setup.json");
    let declare = |prompt: &str| {
        let job = json!({"schedule": {"kind": "cron", "expr": "0 2 * * *"}, "prompt": prompt});
        replace(
            &setup,
            &json!({"schema_version": 1, "jobs": {"log-audit": job}}).to_string(),
        );
    };
    declare("Read the logs.");
    let home = home.with_flags(&["--setup", setup.to_str().unwrap()]);
    let prompt = || job(&home, "log-audit").unwrap()["prompt"].clone();
    let mut terminal = open(&home);
    terminal
        .press("7")
        .sees("r adopt")
        .press("rA")
        .agrees(1)
        .sees("+ prompt: Read the logs.");
    terminal.press("A").agrees(1).selects("unchanged");
    assert_eq!(prompt(), "Read the logs.");

    replace(&setup, "{");
    terminal.sees("Plan(!)");
    declare("Read them twice.");
    terminal.sees("+ prompt: Read them twice.");
    change_job(&home, "log-audit", "prompt", "A hotfix.");
    terminal.selects("CONFLICT").sees("live A hotfix.");
    terminal
        .press("rA")
        .agrees(1)
        .sees("- prompt: A hotfix.")
        .press("A")
        .agrees(1);
    assert_eq!(prompt(), "Read them twice.");
}

#[test]
fn a_row_that_is_left_out_is_not_applied_and_can_be_unstaged() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("pjp7")
        .sees("Plan(2)")
        .finds("db-backup")
        .press(" ")
        .selects("[ ]")
        .press("A")
        .agrees(1);
    assert_eq!(
        ["morning-digest", "db-backup"].map(|name| job(&home, name).unwrap()["enabled"].clone()),
        [false, true]
    );
    terminal
        .selects("db-backup")
        .press("u")
        .sees("Unstaged 1 row")
        .loses("Plan(");
}
