//! What an operator comes to ask, each answered in the keys that are promised.

use super::pty::{CLEAR, DELETE, SAVE};
use super::stage::{COPIED_ID, cursor, demo, job, open};

#[test]
fn what_is_wrong_in_any_profile_takes_no_key() {
    let home = demo();
    open(&home)
        .sees("UNDELIVERED default morning-digest")
        .sees("FAILING x3 default db-backup")
        .sees("! support: 1 message");
}

#[test]
fn why_the_digest_did_not_arrive_takes_two_keys() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .selects("morning-digest")
        .press("\r\r")
        .sees("what the agent did");
    terminal.sees("FAIL delivery 07:00:23 telegram:-100555: 403: the bot was removed");
}

#[test]
fn the_session_and_profile_of_a_chat_take_two_keys_and_its_id() {
    let home = demo();
    open(&home)
        .press("4/88001122")
        .selects("discord:88001122")
        .sees("(current, in support)")
        .sees("session 20261225_051200_");
}

#[test]
fn what_fires_in_the_next_hour_takes_one_key() {
    let home = demo();
    open(&home)
        .press("N")
        .selects("disk-watch")
        .sees("Fri 08:00 48m support ticket-sweep");
}

#[test]
fn last_weeks_cost_is_in_the_jobs_detail() {
    let home = demo();
    open(&home).sees("7 days 7 runs, 85% ok, 70.6k tokens, about $0.20");
}

#[test]
fn a_cursor_is_reset_after_its_diff_is_confirmed() {
    let home = demo();
    open(&home)
        .press(&format!("ne{CLEAR}0{SAVE}"))
        .sees("- cursor: commit 4f2a91c + cursor: 0")
        .agrees(1);
    assert_eq!(cursor(&home, "morning-digest").unwrap(), "0");
}

#[test]
fn three_jobs_are_deleted_and_one_comes_back() {
    let home = demo();
    let before = job(&home, "morning-digest").unwrap();
    let mut terminal = open(&home);
    terminal
        .press(&format!(" j j {DELETE}A"))
        .sees("3 jobs will be DELETED")
        .consents(3);
    let present =
        || ["morning-digest", "db-backup", "ticket-sweep"].map(|name| job(&home, name).is_some());
    assert_eq!(present(), [false; 3]);
    terminal
        .press("T")
        .finds("morning-digest")
        .press("rA")
        .agrees(1);
    assert_eq!(present(), [true, false, false]);
    assert_eq!(job(&home, "morning-digest").unwrap()["id"], before["id"]);
    assert_eq!(cursor(&home, "morning-digest").unwrap(), "commit 4f2a91c");
}

#[test]
fn a_hotfix_shows_three_ways_in_the_demos_own_plan() {
    let sandbox = crate::support::Sandbox::empty();
    let mut command = sandbox.program(crate::support::STEWARD);
    let mut terminal = super::pty::Terminal::start(command.args([
        "--now",
        super::stage::NOW,
        "demo",
        "--with-setup",
    ]));
    terminal
        .sees("Plan(2)")
        .press("7j")
        .selects("CONFLICT")
        .sees("base Check")
        .sees("declared Check")
        .sees("over 250")
        .quit();
}

#[test]
fn an_id_is_copied_with_one_key() {
    let home = demo();
    open(&home)
        .press("c")
        .sees("Sent to the clipboard: 759a91beabe2")
        .is_sent(&format!("\x1b]52;c{COPIED_ID}"));
}
