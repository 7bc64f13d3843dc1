//! Every screen at both sizes, at every size, and on every fixture.

use crate::demo::Size;
use crate::tui::model::Msg;
use crate::tui::tests::{Operator, time};
use crate::tui::{keymap, update};
use crossterm::event::Event;
use std::path::Path;

const TOUR: [(&str, &str); 27] = [
    ("jobs", "1"),
    ("job_fires", "1 enter"),
    ("fire", "1 enter enter"),
    ("transcript_chain", "1 / \"log-audit\" enter s"),
    ("output", "1 o"),
    ("notepad", "1 n"),
    ("raw", "1 y"),
    ("fires", "2"),
    ("timeline", "3 m"),
    ("agenda", "1 N"),
    ("logs", "1 j l"),
    ("job_history", "1 / \"ticket\" enter H"),
    ("bindings", "4"),
    ("slow_chat", "4 j"),
    ("chat_sessions", "4 / \"-100555\" enter b"),
    ("chat_lookup", "4 / \"-100555\" enter"),
    ("obligations", "5"),
    ("profiles", "6"),
    ("plan", "7 j"),
    ("findings", "1 F"),
    ("search", "1 S \"checkout\" enter"),
    ("help", "1 ?"),
    ("palette", "1 : \"pro\""),
    ("note_editor", "1 n j e"),
    ("job_form", "1 e"),
    ("delete_consent", "1 space j space ctrl-d A \"dele\""),
    ("copy_menu", "1 C"),
];

/// Hides what differs from run to run: the scratch folder, and the hash that covers it.
fn steady(screen: &str) -> String {
    let hash = regex::Regex::new(r"([Pp]lan) [0-9a-f]{6}").unwrap();
    let folder = regex::Regex::new(r"default \(/\S+").unwrap();
    folder
        .replace_all(&hash.replace_all(screen, "$1 [hash]"), "default ([folder])")
        .into()
}

#[test]
fn each_screen_matches_its_snapshots() {
    let mut operator = Operator::demo(Size::Small);
    for (name, keys) in TOUR {
        operator.press("esc esc").press(keys);
        for (columns, rows) in [(80, 24), (160, 45)] {
            insta::assert_snapshot!(
                format!("{name}_{columns}x{rows}"),
                steady(&operator.screen_at(columns, rows))
            );
        }
    }
}

#[test]
fn history_and_trash_say_what_was_done_and_offer_it_back() {
    let mut operator = Operator::demo(Size::Small);
    let history = operator.press("8").screen_at(80, 24);
    assert!(
        [
            "Trash: 1 job",
            "delete old-price-check",
            "over 100.",
            "over 250.",
            "u undo"
        ]
        .iter()
        .all(|text| history.contains(text)),
        "{history}"
    );
    let restored = operator
        .press("T r A y enter 1 / \"old-price\"")
        .screen_at(160, 45);
    assert!(
        restored.contains("> paused") && restored.contains("1 entry"),
        "{restored}"
    );
}

#[test]
fn every_screen_survives_every_size_and_comes_back_the_same() {
    let mut operator = Operator::demo(Size::Small);
    for (name, keys) in TOUR {
        let before = operator.press("esc esc").press(keys).screen_at(160, 45);
        for (columns, rows) in [
            (0, 0),
            (1, 1),
            (2, 50),
            (9, 3),
            (15, 5),
            (40, 8),
            (129, 2),
            (130, 4),
            (400, 120),
        ] {
            operator.screen_at(columns, rows);
        }
        let after = operator.screen_at(160, 45);
        assert_eq!(
            after.lines().take(2).collect::<Vec<_>>(),
            before.lines().take(2).collect::<Vec<_>>(),
            "{name}"
        );
        assert_eq!(
            after
                .lines()
                .find(|line| line.starts_with('>'))
                .map(|line| &line[..8]),
            before
                .lines()
                .find(|line| line.starts_with('>'))
                .map(|line| &line[..8]),
            "{name}"
        );
    }
}

#[test]
fn no_screen_of_any_fixture_shows_a_secret() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let folders = |kind: &str| {
        std::fs::read_dir(fixtures.join(kind))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_dir())
    };
    let mut screens_seen = 0;
    for home in folders("homes").chain(folders("cases").map(|case| case.join("home"))) {
        let mut operator = Operator::on(
            &home,
            time("2026-12-24T12:00:00Z"),
            tempfile::tempdir().unwrap(),
            false,
        );
        let rows = if home.ends_with("home") { 1 } else { 5 };
        for start in ["1", "2", "3", "4", "5", "6", "1 F"] {
            for (row, follow) in (0..rows)
                .flat_map(|row| ["y", "enter", "s R", "o", "n"].map(|follow| (row, follow)))
            {
                let screen = operator
                    .press(start)
                    .press(&"j ".repeat(row))
                    .press(follow)
                    .screen_at(150, 60);
                assert!(
                    !screen.contains("CANARY") && !screen.contains("Loading"),
                    "{}:\n{screen}",
                    home.display()
                );
                screens_seen += 1;
            }
        }
    }
    assert!(screens_seen > 1_000);
}

#[test]
fn unreadable_and_empty_look_different() {
    let on_case = |case: &str, keys: &str| {
        let home = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("fixtures/cases")
            .join(case)
            .join("home");
        Operator::on(
            &home,
            time("2026-06-15T12:00:00Z"),
            tempfile::tempdir().unwrap(),
            false,
        )
        .press(keys)
        .screen_at(80, 24)
    };
    assert!(on_case("state-db-zeroed", "5").contains("Unknown, not empty: state.db"));
    assert!(on_case("jobs-bom-crlf", "5").contains("No obligations."));
    assert!(
        on_case("jobs-trailing-comma", "1").contains("! default: cron/jobs.json cannot be read")
    );
}

#[test]
fn a_yes_typed_before_the_plan_is_shown_is_not_consent() {
    let mut operator = Operator::demo(Size::Small);
    operator.press("n e \"mine\"");
    let unsettled = |key| {
        update::update(
            &mut operator.model,
            Msg::Input(Event::Key(keymap::key(key).unwrap())),
        )
    };
    let effects = ["ctrl-s", "y"].into_iter().flat_map(unsettled).collect();
    operator.settle(effects);
    assert!(operator.screen_at(80, 24).contains("Apply? [y/n]"));
}

#[test]
fn a_second_staged_edit_of_a_job_keeps_the_first() {
    let mut operator = Operator::demo(Size::Small);
    operator.press("e tab tab \"first\" ctrl-s esc e tab tab tab \"second\" ctrl-s");
    let screen = operator.screen_at(160, 45);
    assert!(
        screen.contains("first") && screen.contains("second"),
        "{screen}"
    );
}
