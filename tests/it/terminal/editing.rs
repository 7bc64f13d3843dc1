//! The note editor and the job form.

use super::pty::{CLEAR, DELETE, ESC, SAVE, Terminal, pasted};
use super::stage::{cursor, demo, job, open, set_cursor};
use crate::support::tree;

#[test]
fn a_note_that_the_agent_changed_meanwhile_is_not_written_and_the_text_is_kept() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press(&format!("ne{CLEAR}my own text"))
        .sees("my own text");
    set_cursor(&home, "the agent's");
    terminal
        .press(SAVE)
        .sees("Nothing here can be applied")
        .sees("live the agent's");
    terminal
        .press(&format!("y{ESC}"))
        .sees("Nothing was written");
    assert_eq!(cursor(&home, "morning-digest").unwrap(), "the agent's");
    terminal
        .press("e")
        .sees("> value my own text")
        .press(SAVE)
        .sees("- cursor: the agent's")
        .agrees(1);
    assert_eq!(cursor(&home, "morning-digest").unwrap(), "my own text");
}

#[test]
fn a_note_that_changes_during_the_review_is_not_written() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press(&format!("ne{CLEAR}my own text{SAVE}"))
        .sees("Apply? [y/n]");
    set_cursor(&home, "the agent's");
    terminal
        .press("y")
        .sees("enter close")
        .press("\re")
        .sees("> value my own text");
    assert_eq!(cursor(&home, "morning-digest").unwrap(), "the agent's");
}

#[test]
fn pasted_lines_stay_lines_and_an_overlong_note_is_refused() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press(&format!("ne{CLEAR}{}", pasted(&"x".repeat(17_000))))
        .sees("TOO LONG");
    terminal
        .press(&format!("{SAVE}{CLEAR}{}{SAVE}", pasted("one\r二")))
        .agrees(1);
    assert_eq!(cursor(&home, "morning-digest").unwrap(), "one\n二");
}

#[test]
fn unsaved_text_is_discarded_only_at_the_second_asking() {
    let home = demo();
    let mut terminal = open(&home);
    terminal.press("n");
    for key in [ESC, "\x03"] {
        terminal
            .press(&format!("e, mine{key}"))
            .sees("Your text is not saved")
            .sees("4f2a91c, mine");
        terminal.press(key).loses("mine").selects("cursor");
    }
    terminal
        .press(&format!("acounter{ESC}"))
        .sees("Your text is not saved");
}

#[test]
fn the_form_adds_a_job_and_keeps_what_was_typed_when_it_is_wrong() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("alunch\twhenever\tOrder soup.")
        .sees("ctrl-s save");
    terminal
        .press(SAVE)
        .loses("ctrl-s save")
        .sees("Add a job to default")
        .sees("Order soup.");
    terminal
        .press(&format!("\x1b[Z{CLEAR}30 11 * * *"))
        .sees("at 11:30 every day")
        .press(SAVE)
        .agrees(1);
    let added = job(&home, "lunch").unwrap();
    assert_eq!(
        [&added["prompt"], &added["schedule"]["expr"]],
        ["Order soup.", "30 11 * * *"]
    );
}

#[test]
fn the_form_changes_only_the_field_that_was_typed_in() {
    let home = demo();
    let before = job(&home, "morning-digest").unwrap();
    open(&home)
        .press(&format!("e\t\t\t{CLEAR}slack{SAVE}"))
        .sees("+ deliver: slack")
        .agrees(1);
    let after = job(&home, "morning-digest").unwrap();
    assert_eq!(after["deliver"], "slack");
    for field in ["name", "prompt", "schedule", "next_run_at"] {
        assert_eq!(after[field], before[field]);
    }
}

#[test]
fn read_only_refuses_every_key_that_writes() {
    let home = demo();
    let before = tree(&home.home);
    let mut terminal = Terminal::start(&home.command(&["--read-only"]));
    terminal.sees("read-only: ");
    for keys in ["p", "t", "e", "a", DELETE, "A", " p", "ne"] {
        terminal
            .press(keys)
            .sees("Read-only: ")
            .press("g")
            .loses("Read-only: ");
    }
    terminal.press("7").sees("Nothing is staged").quit();
    assert!(tree(&home.home) == before);
}

#[test]
fn a_burst_of_typing_longer_than_one_read_arrives_whole() {
    let home = demo();
    let mut terminal = open(&home);
    let text = "abcdefghij".repeat(300);
    terminal.press(&format!("ne{CLEAR}{text}{SAVE}")).agrees(1);
    assert_eq!(cursor(&home, "morning-digest").unwrap(), text);
}
