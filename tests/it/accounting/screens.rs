//! The timeline, logs and resend in a terminal.

use crate::terminal::pty::{ESC, Terminal};
use crate::terminal::stage::{demo, open, recorded};

#[test]
fn a_missed_slot_and_its_cause_are_two_keys_away() {
    for home in [
        super::with_restart(recorded("0.22")).with_flags(&["--door", "files"]),
        demo(),
    ] {
        let mut terminal = open(&home);
        terminal
            .press("3m")
            .sees("MISSED: the scheduler was down from");
        terminal
            .press("+")
            .sees("MISSED")
            .press("----")
            .sees("last 90 days");
        terminal.press("N").sees("WHEN").quit();
    }
}

#[test]
fn the_timeline_tells_its_signs_apart_in_ascii_without_colour() {
    let mut home = demo();
    home.env
        .extend([("LANG".into(), "C".into()), ("NO_COLOR".into(), "1".into())]);
    let mut terminal = Terminal::start(&home.command(&[]));
    terminal
        .press("3")
        .sees("o ok x failed ! undelivered L late M missed = held # edited . next")
        .sees("MMM");
    assert!(terminal.text().is_ascii());
}

#[test]
fn a_failed_fire_is_one_key_from_its_traceback() {
    let home = demo();
    let mut terminal = open(&home);
    terminal.finds("db-backup").press("\r").selects("FAILED");
    terminal
        .press("\r")
        .sees("ended in an error")
        .press(ESC)
        .selects("FAILED");
    terminal
        .press("l")
        .sees("Traceback (most recent call last)")
        .sees("RuntimeError: pg_dump");
    terminal.press("ll").sees("following");
    let line = "2026-12-25 07:11:59,000 WARNING disk: written meanwhile\n";
    let log = std::fs::read_to_string(home.home.join("logs/agent.log")).unwrap();
    home.write("logs/agent.log", log + line);
    terminal
        .sees("written meanwhile")
        .press("/level:error\r")
        .loses("written meanwhile")
        .sees("ERROR");
}

#[test]
fn an_undelivered_answer_is_resent_in_the_demo() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .selects("UNDELIVERED")
        .press("f")
        .sees("r resend")
        .press("rA")
        .sees("this cannot be undone");
    terminal
        .agrees(1)
        .sees("DELIVERED: It finished and was delivered")
        .sees("resent");
    terminal.press("1").loses("UNDELIVERED");
}

#[test]
fn an_owed_reply_is_read_dismissed_brought_back_and_resent() {
    let home = demo();
    let mut terminal = open(&home);
    terminal.press("5").selects("ABANDONED").sees("never");
    terminal.sees("problems 1 of");
    terminal.press("\r").sees("assistant").press(ESC);
    terminal
        .selects("ABANDONED")
        .press("x")
        .sees("No problems here");
    terminal.press("/state:dismissed\r!").selects("dismissed");
    terminal.press("x").sees("It is owed again");
    terminal
        .press("F/obligation-undelivered\r")
        .sees("steward resend");
    terminal.press("r").sees("Staged 1 row");
    terminal.press("5").selects("ABANDONED").press("A");
    terminal
        .sees("Cronjob Response")
        .sees("discord:88001122:4471");
    terminal.agrees(1).quit();
    open(&home).press("5").selects("resent").quit();
}
