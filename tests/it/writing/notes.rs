//! Notepad writes, through both doors and the test double.

use super::bench::*;
use crate::support::{Sandbox, hermes};
use serde_json::json;

fn each_notepad(test: impl Fn(Bench)) {
    let benches = doors()
        .map(|python| Bench::on(Sandbox::new(), python))
        .chain(Bench::double());
    for item in benches.filter(Bench::has_notepad).map(Bench::seeded) {
        test(item);
    }
}

#[test]
fn a_note_is_set_exactly_deleted_and_brought_back_by_undo() {
    each_notepad(|bench| {
        let value = " два\n\tlines\u{1b}[2J \n";
        bench.put_note(B, "k", "other job");
        bench.done(&["notepad", "a", "set", "k", value]);
        assert_eq!(bench.notes(A), json!({"k": value}));
        bench.done(&["notepad", "a", "delete", "k"]);
        assert_eq!(bench.notes(A), json!({}));
        bench.done(&["undo"]);
        assert_eq!(
            (bench.notes(A), bench.notes(B)),
            (json!({"k": value}), json!({"k": "other job"}))
        );
    });
}

#[test]
fn a_key_that_looks_like_a_path_or_a_flag_is_only_text() {
    each_notepad(|bench| {
        for key in ["../x", "-p", "--"] {
            bench.done(&["notepad", "a", "set", "--", key, "--yes"]);
        }
        assert_eq!(
            bench.notes(A),
            json!({"../x": "--yes", "-p": "--yes", "--": "--yes"})
        );
    });
}

#[test]
fn the_caps_are_checked_when_planning() {
    each_notepad(|bench| {
        let full = "x".repeat(16_384);
        for key in ["1", "2", "3"].iter() {
            bench.put_note(A, key, &full);
        }
        for (key, value, why) in [
            ("k", &*format!("{full}x"), "cap is 16384"),
            (&"k".repeat(129), "v", "128"),
            ("4", &full, "cap is 65536"),
        ] {
            let plan = bench
                .agreed(&["notepad", "a", "set", key, value])
                .exits(3)
                .json();
            expect(&plan, &format!("a/{key}"), "refused", why);
        }
        bench.done(&["notepad", "a", "set", "4", &full[4..]]);
        assert_eq!(bench.notes(A)["4"], full[4..]);
    });
}

#[test]
fn a_value_that_the_agent_changed_meanwhile_is_not_overwritten() {
    each_notepad(|bench| {
        bench.put_note(A, "cursor", "seen");
        let mut reviewed = bench.consenting(&["notepad", "a", "set", "cursor", "mine"]);
        bench.put_note(A, "cursor", "agent's");
        crate::support::Ran::from(reviewed.output().unwrap())
            .exits(1)
            .says("stale")
            .says("agent's")
            .says("mine");
        assert_eq!(bench.notes(A)["cursor"], "agent's");
    });
}

#[test]
fn undo_shows_both_values_when_the_agent_has_moved_on() {
    let bench = Bench::files().seeded();
    bench.put_note(A, "cursor", "1");
    bench.done(&["notepad", "a", "set", "cursor", "2"]);
    bench.put_note(A, "cursor", "3");
    let plan = bench.blocked(&["undo"]);
    assert_eq!(
        row(&plan, "a/cursor")["changes"],
        json!([{"field": "cursor", "base": "2", "before": "3", "after": "1"}])
    );
}

#[test]
fn a_note_for_a_running_job_carries_a_warning() {
    let bench = Bench::files().seeded();
    bench.tamper(
        "a",
        json!({"fire_claim": {"at": jiff::Timestamp::now().to_string(), "by": "host:1"}}),
    );
    bench
        .agreed(&["notepad", "a", "set", "k", "v"])
        .exits(0)
        .says("the job is running");
}

#[test]
fn hermes_0_19_refuses_a_note_by_name() {
    let Some(python) = hermes::released() else {
        return;
    };
    let bench = Bench::on(Sandbox::new(), Some(python)).seeded();
    expect(
        &bench.blocked(&["notepad", "a", "set", "k", "v"]),
        "a/k",
        "refused",
        "Hermes 0.19.0 has no notepad",
    );
}

#[test]
fn a_note_that_stops_being_json_gets_a_warning() {
    let bench = Bench::files().seeded();
    bench.put_note(A, "seen", "[1, 2]");
    let plan = bench.json(&["notepad", "a", "set", "seen", "[1, 2"]);
    crate::writing::bench::expect_warning(&plan, "a/seen", "valid JSON and no longer is");
}
