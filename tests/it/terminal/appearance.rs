//! What is sent to the terminal: colours, characters, mouse modes, and the operator's own settings.

use super::pty::{ESC, SAVE, Terminal};
use super::stage::{change_job, cursor, demo, name_file, open, set_cursor};
use crate::support::Sandbox;
use std::collections::BTreeSet;
use vt100::MouseProtocolMode;

/// Everything that is sent on a walk through the main screens.
fn tour(home: &Sandbox) -> String {
    let mut terminal = open(home);
    let stops = [
        ("\r\r", "what the agent did"),
        ("3", "scheduler"),
        ("$", "a day"),
        ("4/88001122\r", "helpdesk"),
        ("1", "UNDELIVERED"),
        ("nex\x13", "Apply?"),
    ];
    for (keys, words) in stops {
        terminal.press(keys).sees(words);
    }
    terminal
        .press(&format!("{ESC}u"))
        .sees("Unstaged")
        .quit()
        .bytes()
}

/// The parameters of every sequence that sets a colour.
fn colours(sent: &str) -> BTreeSet<String> {
    let styles = r"\x1b\[([0-9;]*)m";
    let colour = r"\b([34]8;5;\d+|[34]8;2|[349][0-7]|10[0-7])\b";
    let [styles, colour] = [styles, colour].map(|pattern| regex::Regex::new(pattern).unwrap());
    let each = styles
        .captures_iter(sent)
        .flat_map(|style| colour.find_iter(style.get(1).unwrap().as_str()));
    each.map(|found| found.as_str().into()).collect()
}

#[test]
fn only_the_terminals_own_colours_are_used_and_none_under_no_color() {
    let mut home = demo();
    // The forms that a terminal with just sixteen colours knows, and never a background.
    assert_eq!(
        colours(&tour(&home)),
        ["31", "32", "35", "36"].map(String::from).into()
    );
    home.env.insert("NO_COLOR".into(), "1".into());
    assert_eq!(colours(&tour(&home)), BTreeSet::new());
    let mut terminal = open(&home);
    assert!(
        terminal
            .selects("morning-digest")
            .screen()
            .cell(6, 20)
            .unwrap()
            .inverse()
    );
}

#[test]
fn a_locale_without_utf8_is_sent_only_ascii() {
    let mut home = demo();
    assert!(!tour(&home).is_ascii());
    home.env.insert("LANG".into(), "C".into());
    assert!(tour(&home).is_ascii());
}

#[test]
fn escape_sequences_in_stored_text_are_shown_and_never_obeyed() {
    let home = demo();
    let hostile = "a\x1b]0;title\x07\x1b[5m\u{9b}5mz";
    change_job(&home, "morning-digest", "name", hostile);
    set_cursor(&home, hostile);
    let mut terminal = open(&home);
    terminal
        .sees("]0;title")
        .press("n")
        .selects("]0;title")
        .press("c")
        .sees("Sent to the clipboard");
    terminal
        .press("e")
        .sees("Edit a note")
        .press(&format!("!{SAVE}"))
        .sees("]0;title")
        .agrees(1)
        .quit();
    for sequence in ["\x1b]0;", "\x1b[5m", "\u{9b}"] {
        assert!(!terminal.bytes().contains(sequence));
    }
    assert_eq!(cursor(&home, hostile).unwrap(), format!("{hostile}!"));
}

#[test]
fn the_wheel_scrolls_and_the_mouse_is_captured_only_on_request() {
    let mut home = demo();
    let mut terminal = open(&home);
    terminal
        .is_sent("\x1b[?1007h")
        .press("\x1b[B")
        .selects("db-backup");
    assert_eq!(
        terminal.screen().mouse_protocol_mode(),
        MouseProtocolMode::None
    );
    name_file(&mut home, "STEWARD_CONFIG", "", "mouse: true\n");
    let mut terminal = open(&home);
    assert_eq!(
        terminal.screen().mouse_protocol_mode(),
        MouseProtocolMode::PressRelease
    );
    terminal
        .press("\x1b[<65;10;10M")
        .selects("disk-watch")
        .quit()
        .assert_restored();
}

#[test]
fn keys_and_colours_come_from_the_config_file() {
    let mut home = demo();
    name_file(
        &mut home,
        "STEWARD_CONFIG",
        "",
        "version: 1\nkeys: {notepad: N, agenda: f5}\ntheme: {bad: 208, good: lightblue}\n",
    );
    let mut terminal = open(&home);
    terminal
        .press("N")
        .selects("cursor")
        .press("\x1b[15~")
        .sees("WHEN");
    assert!(colours(&terminal.bytes()).is_superset(&["38;5;208".into(), "94".into()].into()));
    name_file(&mut home, "STEWARD_CONFIG", "", "keys: {pause: t}\n");
    let mut terminal = Terminal::start(&home.command(&[]));
    assert_eq!(terminal.is_sent("both pause and trigger").exit_code(), 1);
}

#[test]
fn the_footer_never_cuts_its_last_hint() {
    let home = demo();
    let mut terminal = open(&home);
    terminal.press("\r\r").sees("what the agent did");
    for columns in 60..80 {
        terminal.resize(columns, 24);
        terminal.until("a whole last hint", |it| {
            it.text().trim_end().ends_with("q quit")
        });
    }
}
