//! However Steward ends or steps aside, the terminal is usable and staged rows are kept.

use super::pty::{DELETE, EDITOR, ESC, SAVE, Terminal};
use super::stage::{cursor, demo, job, name_file, open};
use nix::sys::signal::Signal;

#[test]
fn quitting_restores_the_terminal() {
    let home = demo();
    for key in ["q", "\x03", ":quit\r"] {
        let mut terminal = open(&home);
        assert!(terminal.screen().alternate_screen());
        assert_eq!(terminal.press(key).exit_code(), 0);
        terminal.assert_restored();
    }
}

#[test]
fn a_signal_restores_the_terminal() {
    let home = demo();
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGQUIT] {
        let mut terminal = open(&home);
        assert_eq!(terminal.signal(signal).exit_code(), 0);
        terminal.assert_restored();
    }
}

#[test]
fn a_panic_leaves_its_message_on_a_restored_terminal() {
    let home = demo();
    let mut terminal = Terminal::start(
        home.command(&[])
            .env("STEWARD_FAILPOINT", "read-page:panic"),
    );
    assert_eq!(terminal.exit_code(), 101);
    terminal.sees("panicked").assert_restored();
}

#[test]
fn the_editor_gets_a_plain_terminal_and_its_keys() {
    let mut home = demo();
    name_file(
        &mut home,
        "EDITOR",
        "sh ",
        "echo \"was $(cat \"$1\")\"; read -r line; echo \"$line\" > \"$1\"",
    );
    let mut terminal = open(&home);
    terminal
        .press(&format!("ne{EDITOR}"))
        .sees("was commit 4f2a91c")
        .assert_restored();
    terminal
        .press("typed outside\r")
        .sees("> value typed outside")
        .sees("1 Jobs");
    terminal.press(SAVE).agrees(1).quit().assert_restored();
    assert_eq!(cursor(&home, "morning-digest").unwrap(), "typed outside");
}

#[test]
fn interrupting_the_editor_keeps_steward_and_the_text() {
    let mut home = demo();
    name_file(&mut home, "EDITOR", "sh ", "echo waiting; read -r line");
    let mut terminal = open(&home);
    terminal
        .press(&format!("ne, mine{EDITOR}"))
        .sees("waiting")
        .press("\x03")
        .sees("your text here is unchanged");
    terminal.press(SAVE).agrees(1);
    assert_eq!(
        cursor(&home, "morning-digest").unwrap(),
        "commit 4f2a91c, mine"
    );
}

#[test]
fn a_hang_up_ends_steward_and_staged_rows_wait() {
    let home = demo();
    let code = open(&home)
        .press(DELETE)
        .sees("Staged 1 row")
        .press("j")
        .sees("? help")
        .hang_up()
        .exit_code();
    // Its last output may fail, but it must not panic.
    assert!(code <= 1, "it ended with {code}");
    assert!(job(&home, "morning-digest").is_some());
    open(&home).sees("Plan(1)").press("A").consents(1);
    assert!(job(&home, "morning-digest").is_none());
}

#[test]
fn a_row_staged_just_before_quitting_is_kept() {
    let home = demo();
    open(&home).press("p").quit();
    open(&home)
        .press("7")
        .selects("morning-digest")
        .selects("pause");
}

#[test]
fn every_mode_survives_shrinking_to_one_cell_and_back() {
    let home = demo();
    let mut terminal = open(&home);
    let modes = [
        ("?", "Here: "),
        (":", "bindings"),
        ("e", "Next runs"),
        ("pA", "Apply?"),
        ("\r\r", "what the agent did"),
        ("ne", "Edit a note"),
    ];
    for (keys, words) in modes {
        terminal.press(keys).sees(words);
        for (columns, rows) in [(40, 10), (13, 5), (200, 2), (2, 60), (1, 1), (80, 24)] {
            terminal.resize(columns, rows);
        }
        terminal.sees(words).press(ESC).loses(words);
    }
    terminal.quit().assert_restored();
}

#[test]
fn a_resize_that_comes_with_a_key_is_not_lost() {
    let home = demo();
    let mut terminal = open(&home);
    for columns in 100..110 {
        // Stopped, it finds both waiting when it goes on.
        terminal
            .signal(Signal::SIGSTOP)
            .press("g")
            .set_size(columns, 24)
            .signal(Signal::SIGCONT);
        terminal.until("the clock at the edge", |it| {
            it.screen().cell(0, columns - 1).unwrap().contents() == "C"
        });
    }
}
