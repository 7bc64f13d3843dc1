//! History, Trash, undo, and the ledger that keeps them.

use super::bench::*;
use crate::support::{Sandbox, fixture, tree};
use serde_json::json;

#[test]
fn history_says_who_changed_what_with_before_and_after() {
    let bench = Bench::files().seeded();
    let hash = bench.done(&["job", "edit", "a", "--prompt=New."])["hash"].clone();
    let apply = &bench.listed("history")[0];
    assert_eq!(
        json!([apply["generation"], apply["door"], apply["hash"]]),
        json!([1, "files", hash])
    );
    assert!(text(&apply["by"]).contains('@'));
    assert_eq!(
        apply["rows"][0]["changes"],
        json!([{"field": "prompt", "before": "Say hello.", "after": "New."}])
    );
}

#[test]
fn undo_takes_back_a_create_a_change_and_a_delete_with_their_ownership() {
    each_door(|bench| {
        let first = json!({"jobs": {"kept": hourly("One."), "doomed": hourly("One.")}});
        let bench = bench.owning(first.clone());
        let kept = bench.job("kept");
        let doomed = bench.job("doomed");
        let reader = with(
            hourly("Two."),
            json!({"context_from": "new", "enabled": false}),
        );
        bench.declare(
            json!({"jobs": {"kept": reader, "new": hourly("One.")}, "removed": [{"key": "doomed", "then": "delete"}]}),
        );
        bench.done(APPLY);
        bench.run(&["undo", "--yes"]).exits(3).says("--reviewed");
        bench.done(&["undo"]);
        assert_eq!(bench.names(), ["doomed", "kept"]);
        assert_eq!(
            bench.job("kept"),
            with(
                kept,
                json!({"next_run_at": bench.job("kept")["next_run_at"]})
            )
        );
        assert_eq!(bench.job("doomed")["id"], doomed["id"]);
        bench.declare(first);
        bench.assert_converged();
    });
}

#[test]
fn undo_is_rechecked_and_does_not_overwrite_a_later_change() {
    let bench = Bench::files().seeded();
    bench.done(&["job", "edit", "a", "--prompt=New."]);
    bench.done(&["job", "pause", "b"]);
    bench.tamper("a", json!({"prompt": "Hotfix."}));
    expect(
        &bench.blocked(&["undo", "1"]),
        "a",
        "conflict",
        "changed after",
    );
    bench.done(&["undo", "2"]);
    assert_eq!(bench.job("b")["state"], "scheduled");
}

#[test]
fn undo_takes_back_a_move_together_with_the_change_that_followed_it() {
    let first = json!({"jobs": {"a": hourly("One.")}});
    let bench = Bench::files().owning(first.clone());
    bench.declare(json!({"jobs": {"z": hourly("Two.")}, "moved": [{"from": "a", "to": "z"}]}));
    bench.done(APPLY);
    bench.done(&["undo"]);
    bench.declare(first);
    bench.assert_converged();
}

#[test]
fn emptying_trash_takes_typed_consent_and_erases_the_copies() {
    let bench = Bench::files().seeded();
    bench.write(format!("cron/output/{A}/run.md"), "precious");
    bench.done(&["job", "delete", "a"]);
    let has_copy = || {
        tree(&bench.state)
            .into_values()
            .any(|bytes| bytes.as_deref() == Some(b"precious"))
    };
    bench.run(&["trash", "empty", "--yes"]).exits(3);
    assert!(has_copy());
    bench.done(&["trash", "empty"]);
    assert!(!has_copy() && bench.listed("trash").is_empty());
    bench
        .run(&["restore", "a", "--yes"])
        .exits(1)
        .says("Trash has no job");
    expect(
        &bench.blocked(&["undo", "1"]),
        A,
        "refused",
        "no longer in Trash",
    );
}

#[test]
fn a_capture_that_has_changed_is_not_restored() {
    let bench = Bench::files().seeded();
    bench.write(format!("cron/output/{A}/run.md"), "precious");
    bench.done(&["job", "delete", "a"]);
    let capture = bench
        .ledger()
        .join("captures")
        .join(text(&bench.listed("trash")[0]["capture"]));
    std::fs::write(capture.join("outputs/run.md"), "rotten").unwrap();
    bench
        .agreed(&["restore", "a"])
        .exits(1)
        .says("changed since it was captured");
    assert_eq!((bench.names().len(), bench.listed("trash").len()), (1, 1));
}

#[test]
fn a_ledger_of_format_1_is_still_read_undone_and_recovered() {
    let bench = Bench::on(Sandbox::copy_of("ledger-v1/home"), None);
    bench.done(&["provision"]);
    let ledger = bench.ledger();
    std::fs::remove_file(ledger.join("ledger.db")).unwrap();
    let dump = std::fs::read_to_string(fixture("ledger-v1/ledger.sql")).unwrap();
    rusqlite::Connection::open(ledger.join("ledger.db"))
        .unwrap()
        .execute_batch(&dump)
        .unwrap();
    let copied = bench
        .program("cp")
        .arg("-R")
        .arg(fixture("ledger-v1/captures"))
        .arg(&ledger)
        .status();
    assert!(copied.unwrap().success());
    std::fs::copy(fixture("ledger-v1/setup.json"), bench.beside(SETUP)).unwrap();

    expect(&bench.done(APPLY), "late", "stamp", "as declared");
    bench.assert_converged();
    bench.done(&["restore", "old"]);
    assert_eq!(
        (
            bench.notes(A),
            bench.read(&format!("cron/output/{A}/run.md"))
        ),
        (json!({"cursor": "41"}), "ran\n".into())
    );
    bench.done(&["undo", "2"]);
    assert!(bench.names() == ["late", "old"] && !bench.read("config.yaml").contains("max_turns"));
}
