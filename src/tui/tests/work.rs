//! Guards the speed by counting work: SQLite's steps, and the cells that a key redraws.

use crate::demo::Size;
use crate::home::io::sqlite::work::steps;
use crate::home::link;
use crate::tui::model::Msg;
use crate::tui::page::Found;
use crate::tui::tasks;
use crate::tui::tests::Operator;
use crate::tui::worker::PageSource;
use std::cell::Cell;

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
        assert!(
            spent < 3 * SESSIONS,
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
    let first_screen = steps(|| _ = engine.findings(&engine.reader()));
    // Each fire's row, and a sample of each job's sessions for its cost. Walking all the sessions would exceed this.
    assert!(
        first_screen < 35 * FIRES,
        "findings took {first_screen} steps"
    );
    let reader = engine.reader();
    let every_link = steps(|| {
        assert_eq!(
            link::fires(&reader, &link::fire_list(&reader), engine.clock().now).len() as u64,
            FIRES
        )
    });
    assert!(
        every_link < 150 * FIRES,
        "linking every fire took {every_link} steps"
    );
}

#[test]
fn a_transcript_finds_its_binding_without_parsing_the_others() {
    let operator = Operator::demo(Size::Usual);
    let reader = operator.tasks.engine.reader();
    let root = reader.root();
    let all = &reader.root().routing().bindings;
    assert!(all.len() > 20, "the home has only {}", all.len());
    let keys = |session: &str, key: Option<&str>| -> Vec<_> {
        let found = root.bindings_about(session, key);
        found.iter().map(|it| it.session_key.clone()).collect()
    };
    for binding in all.iter().take(20) {
        let session = binding.session_id.as_ref().unwrap();
        let key = &binding.session_key;
        assert_eq!(keys(session, None), std::slice::from_ref(key));
        assert_eq!(keys("absent", key.as_deref()), std::slice::from_ref(key));
    }
    assert_eq!(keys("absent", None), []);

    let outdated = r#"INSERT INTO gateway_routing
        SELECT '/before/a/move', session_key, '{"session_id": "former"}', updated_at - 1 FROM gateway_routing"#;
    let state = rusqlite::Connection::open(root.dir.path("state.db")).unwrap();
    state.execute(outdated, []).unwrap();
    assert_eq!(keys("former", None), []);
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
        let answered = Cell::new(false);
        let send = |message| {
            answered.set(answered.get() || matches!(message, Msg::Found(_, Found::Hits(_))))
        };
        let spent = steps(|| {
            tasks::search(
                &operator.tasks.engine.home,
                None,
                "absent",
                &cancelled.into(),
                &send,
            )
        });
        (spent, answered.get())
    };
    let (whole, finished) = scan(false);
    let (cut, answered) = scan(true);
    assert!(finished && !answered);
    assert!(cut * 10 < whole, "it took {cut} of {whole} steps");
}
