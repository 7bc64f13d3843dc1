//! Guards the speed by counting work: SQLite's steps, and the cells that a key redraws.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::demo::Size;
use crate::home::io::sqlite::work::steps;
use crate::model::time::Time;
use crate::query::fires;
use crate::tui::model::Msg;
use crate::tui::page::Found;
use crate::tui::tasks;
use crate::tui::tests::Operator;
use crate::tui::worker::PageSource;

/// The `usual` home. Walking its sessions takes at least three steps a row, and so does walking its fires.
const SESSIONS: u64 = 5_000;
const FIRES: u64 = 2_000;

#[test]
fn work_follows_what_is_on_screen_and_not_the_size_of_the_home() {
    let mut operator = Operator::demo(Size::Usual);
    let mut cost = |keys: &str| steps(|| _ = operator.press(keys));
    // The demo has no text index, so the agent's tool calls are looked for once in a fixed number of messages.
    cost("8");
    for (start, key) in [
        ("1", "j"),
        ("1", "enter"),
        ("1", "s"),
        ("2", "j"),
        ("2", "pgdn"),
        ("2", "G"),
        ("4", "j"),
        ("4", "G"),
        ("5", "j"),
    ] {
        cost(start);
        let spent = cost(key);
        // A new page of chats sums each one's conversation, which alone takes about as many steps as that walk.
        let allowed = if (start, key) == ("4", "G") { 5 } else { 3 } * SESSIONS;
        assert!(
            spent < allowed,
            "{key} on screen {start} took {spent} steps"
        );
    }
    assert!(cost("4 G") > 0, "the counter must see the reads");
    assert_eq!(
        steps(|| assert!(!operator.screens.poll(false).page)),
        0,
        "an idle home is not read"
    );

    let engine = operator.tasks.engine.clone();
    let reader = engine.reader();
    let every_link = steps(|| {
        engine.findings(&reader);
        let filled = fires::filled(&reader, &fires::all(&reader, Time::MIN), engine.clock().now);
        assert_eq!(filled.len() as u64, FIRES);
    });
    assert!(
        every_link < 150 * FIRES,
        "the findings and every fire took {every_link} steps"
    );
}

#[test]
fn moving_the_selection_leaves_the_other_rows_alone() {
    let mut operator = Operator::demo(Size::Small);
    let before = operator.press("2").screen_at(80, 24);
    let after = operator.press("j").screen_at(80, 24);
    let changed = before
        .lines()
        .zip(after.lines())
        .take_while(|(line, _)| !line.starts_with("──"))
        .filter(|(before, after)| before != after);
    assert_eq!(changed.count(), 2);
}

#[test]
fn a_cancelled_scan_stops_early_and_reports_no_hits() {
    let operator = Operator::demo(Size::Usual);
    let scan = |cancelled: bool| {
        let home = &operator.tasks.engine.home;
        let answered = AtomicBool::new(false);
        let send = |message| {
            _ = answered.fetch_or(
                matches!(message, Msg::Found(_, Found::Hits(_))),
                Ordering::Relaxed,
            )
        };
        let spent = steps(|| tasks::search(home, None, "absent", &cancelled.into(), &send));
        (spent, answered.into_inner())
    };
    let (whole, finished) = scan(false);
    let (cut, answered) = scan(true);
    assert!(finished && !answered);
    assert!(cut * 10 < whole, "it took {cut} of {whole} steps");
}
