//! History, remedies and the bell in a terminal.

use crate::support::{Sandbox, eventually};
use crate::terminal::pty::ESC;
use crate::terminal::stage::{change_job, demo, open};

#[test]
fn the_agents_edit_is_found_read_and_reverted_in_a_few_keys() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("8")
        .selects("ticket-sweep")
        .sees("the agent edited prompt")
        .sees("3.0 times as many");
    terminal
        .press("s")
        .sees("hermes cron edit")
        .press(ESC)
        .selects("ticket-sweep");
    terminal
        .press("u")
        .sees("Staged 1 row")
        .press("A")
        .agrees(1);
    assert!(
        home.listed(&["jobs", "ticket-sweep"])[0]["record"]["prompt"]
            .as_str()
            .unwrap()
            .contains("the last reply")
    );
    terminal
        .press("1")
        .finds("ticket-sweep")
        .press("\r")
        .selects("ok, local")
        .press(&"j".repeat(11))
        .sees("◆ edited");
    terminal
        .press("H")
        .sees("history of support/ticket-sweep")
        .selects("agent")
        .press("k")
        .selects("steward");
}

#[test]
fn the_open_interface_records_and_rings_for_a_new_error() {
    let home = demo();
    let mut terminal = open(&home);
    let is_recorded = || {
        home.json(&["check"])["findings"][0]["opened_at"]
            .is_string()
            .then_some(())
    };
    eventually("a pass", is_recorded);
    assert!(!terminal.bytes().contains('\x07'));
    change_job(&home, "queue-watch", "script", "gone.sh");
    terminal.is_sent("\x07").sees("New error in default");
}

#[test]
fn a_finding_is_silenced_and_heard_again_on_one_key() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("F")
        .selects("error")
        .press("x")
        .selects("acknowledged");
    assert_eq!(home.json(&["check"])["findings"][0]["acknowledged"], true);
    terminal.press("x").selects("error");
}

#[test]
fn lost_jobs_and_a_lost_prompt_come_back_on_one_key() {
    for (case, code, hint, rows) in [
        ("jobs-emptied-after-update", "jobs-lost", "r restore", 2),
        ("prompt-became-name", "prompt-lost", "r restore prompt", 1),
    ] {
        let home = Sandbox::copy_of(&format!("cases/{case}/home")).with_flags(&[
            "--now",
            "2026-06-15T13:00:00Z",
            "--door",
            "files",
        ]);
        let mut terminal = open(&home);
        terminal
            .press(&format!("F/{code}\r"))
            .sees(hint)
            .press("r")
            .sees("Staged");
        terminal.press("A").agrees(rows);
        assert!(
            !home.finding_codes().contains(&format!("default {code}")),
            "{case}"
        );
    }
}
