//! A notepad as a whole: its limits, its history, and changes to many notes at once.

use crate::reading::kit::{column, items};
use crate::terminal::stage::{demo, open};
use crate::writing::bench::{A, Bench, each_newest_door};
use serde_json::json;

fn wipe(bench: &Bench) {
    bench.execute("cron/notepad.db", "DELETE FROM cron_notepad");
}

#[test]
fn a_whole_notepad_is_put_back_as_it_was_and_that_is_undone() {
    each_newest_door(|bench| {
        let bench = bench.seeded();
        bench.put_note(A, "cursor", "1");
        bench.put_note(A, "seen", "[1, 2]");
        bench.record();
        bench.put_note(A, "cursor", "2");
        bench.record();
        let then = jiff::Timestamp::now().to_string();
        wipe(&bench);
        bench.put_note(A, "later", "x");
        bench.record();

        let versions = |key| bench.json(&["notepad", "a", "get", key])["versions"].clone();
        assert_eq!(column(items(&versions("later")), "value"), json!(["x"]));
        bench.done(&["notepad", "a", "restore", &then]);
        assert_eq!(bench.notes(A), json!({"cursor": "2", "seen": "[1, 2]"}));
        assert_eq!(
            column(&items(&versions("seen"))[..2], "is_deleted"),
            json!([false, true])
        );
        assert_eq!(versions("seen")[0]["by"], "steward");
        bench.done(&["undo"]);
        assert_eq!(bench.notes(A), json!({"later": "x"}));
    });
}

#[test]
fn a_restore_with_nothing_to_go_by_or_with_no_time_says_so() {
    let bench = Bench::files().seeded();
    bench.put_note(A, "cursor", "1");
    bench
        .run(&["notepad", "a", "restore", "2h"])
        .says("as far as Steward has recorded");
    bench
        .run(&["notepad", "a", "restore", "lunch"])
        .exits(2)
        .says("is not a time");
}

#[test]
fn the_notes_that_fit_a_filter_are_deleted_together() {
    let bench = Bench::files().seeded();
    for key in ["seen_1", "seen_2", "cursor"] {
        bench.put_note(A, key, "x");
    }
    bench.done(&["notepad", "a", "delete", "--where", "seen_"]);
    assert_eq!(bench.notes(A), json!({"cursor": "x"}));
}

#[test]
fn a_notepad_or_a_note_is_full_above_nine_tenths_of_its_limit() {
    for (sizes, is_full) in [
        (&[14_745][..], false),
        (&[14_746], true),
        (&[14_000, 14_000, 14_000, 14_000, 2_977], false),
        (&[14_000, 14_000, 14_000, 14_000, 2_978], true),
    ] {
        let bench = Bench::files().seeded();
        for (key, bytes) in sizes.iter().enumerate() {
            bench.put_note(
                A,
                &key.to_string(),
                &("é".repeat(bytes / 2) + &"x".repeat(bytes % 2)),
            );
        }
        let is_found = bench
            .finding_codes()
            .contains(&"default notepad-full".into());
        assert_eq!(is_found, is_full, "{sizes:?}");
    }
}

#[test]
fn notes_under_a_jobs_name_move_to_its_id_and_overwrite_nothing() {
    each_newest_door(|bench| {
        let bench = bench.seeded();
        let is_misplaced = || {
            bench
                .finding_codes()
                .contains(&"default records-misplaced".into())
        };
        bench.put_note("a", "cursor", "7");
        bench.put_note(A, "cursor", "3");
        assert!(is_misplaced());
        bench
            .run(&["notepad", "a", "reclaim"])
            .says("with another value");
        bench.done(&["notepad", "a", "delete", "cursor"]);
        bench.done(&["notepad", "a", "reclaim"]);
        assert_eq!(
            (bench.notes(A), bench.notes("a")),
            (json!({"cursor": "7"}), json!({}))
        );
        assert!(!is_misplaced());
        bench.done(&["undo"]);
        assert_eq!(
            (bench.notes(A), bench.notes("a")),
            (json!({}), json!({"cursor": "7"}))
        );
    });
}

#[test]
fn marked_notes_are_deleted_together_and_come_back_on_one_key() {
    let home = demo();
    let notes = || home.json(&["notepad", "morning-digest"])["entries"].clone();
    let before = column(items(&notes()), "value");
    let mut terminal = open(&home);
    terminal
        .selects("morning-digest")
        .press("n")
        .selects("cursor")
        .press("*")
        .sees("2 marked");
    terminal
        .press("\x04")
        .sees("Staged 2 rows")
        .press("A")
        .agrees(2);
    assert_eq!(notes(), json!([]));
    terminal
        .sees("Notes were deleted")
        .press("r")
        .sees("Staged 2 rows");
    terminal.press("A").agrees(2);
    assert_eq!(column(items(&notes()), "value"), before);
}
