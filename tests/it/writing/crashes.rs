//! Apply is killed at every step of every kind of row. The next one converges, and nothing is lost.

use super::bench::*;
use crate::support::{Ran, Sandbox};
use serde_json::{Value, json};

const OUTPUT: &str = "cron/output/aaaaaaaaaaaa/run.md";

/// Each list is the kills that one home suffers in a row, so that recoveries are killed too.
const KILLS: [&[&str]; 4] = [
    &["locked", "captured", "intended"],
    &["written", "read-back"],
    &["read-back"],
    &["committed"],
];

fn interrupted(bench: &Bench, command: &[&str], step: &str) -> Ran {
    bench
        .consenting(command)
        .env("STEWARD_FAILPOINT", step)
        .output()
        .unwrap()
        .into()
}

/// Two jobs, of which `a` is owned and has an output and, where it can, a note.
fn lived_in(python: Option<std::path::PathBuf>) -> Bench {
    let bench = Bench::on(Sandbox::new(), python).seeded();
    bench.write(OUTPUT, "precious");
    if bench.has_notepad() {
        bench.put_note(A, "cursor", "41");
    }
    bench.done(&["adopt", "a"]);
    bench.declare(json!({"jobs": {"a": hourly("Say hello.")}}));
    bench
}

fn survives(command: &[&str], prepare: impl Fn(&Bench), check: impl Fn(&Bench)) {
    for python in doors() {
        let own_step: Option<&[&str]> = match command {
            ["job", "delete", ..] if python.is_none() => Some(&["mid-delete"]),
            ["restore", ..] => Some(&["mid-restore"]),
            _ => None,
        };
        for kills in KILLS.into_iter().chain(own_step) {
            let bench = lived_in(python.clone());
            if command[0] == "notepad" && !bench.has_notepad() {
                break;
            }
            prepare(&bench);
            for step in kills {
                eprintln!("killed at {step}");
                let recovering = kills[0] == "written" && *step != "written";
                assert_eq!(
                    interrupted(
                        &bench,
                        if recovering { &["provision"] } else { command },
                        step
                    )
                    .code,
                    None
                );
                let shows_recovery = rows(&bench.plan())
                    .iter()
                    .any(|row| row["action"] == "recover");
                assert_eq!(
                    shows_recovery,
                    !matches!(*step, "locked" | "captured" | "committed")
                );
            }
            // Only what did not happen is asked for again; any write carries the recovery.
            let undone = matches!(kills.last(), Some(&("intended" | "mid-restore")));
            bench.done(if undone { command } else { &["provision"] });
            assert!(
                rows(&bench.plan())
                    .iter()
                    .all(|row| row["action"] != "recover")
            );
            assert_eq!(bench.job("b"), record(B, "b"));
            check(&bench);
        }
    }
}

fn declared(package: Value, check: impl Fn(&Bench)) {
    let check = |bench: &Bench| {
        bench.assert_converged();
        check(bench)
    };
    survives(APPLY, |bench| bench.declare(package.clone()), check);
}

#[track_caller]
fn assert_whole(bench: &Bench) {
    assert_eq!(
        (&bench.job("a")["id"], &*bench.read(OUTPUT)),
        (&json!(A), "precious")
    );
    assert_eq!(
        bench.notes(A),
        if bench.has_notepad() {
            json!({"cursor": "41"})
        } else {
            json!({})
        }
    );
    assert!(bench.listed("trash").is_empty());
}

fn assert_restorable(bench: &Bench) {
    assert_eq!((bench.names().len(), bench.listed("trash").len()), (1, 1));
    bench.done(&["restore", "a"]);
    assert_whole(bench);
}

#[test]
fn a_killed_create_makes_one_job() {
    let jobs =
        json!({"a": hourly("Say hello."), "new": with(hourly("New."), json!({"enabled": false}))});
    declared(json!({"jobs": jobs}), |bench| {
        assert_eq!(bench.job("new")["state"], "paused")
    });
}

#[test]
fn a_killed_change_keeps_its_base() {
    let changed = with(hourly("Two."), json!({"enabled": false}));
    declared(json!({"jobs": {"a": changed}}), |bench| {
        assert_eq!(bench.job("a")["state"], "paused")
    });
}

#[test]
fn a_killed_setting_can_still_be_undone() {
    let package = json!({"jobs": {"a": hourly("Say hello.")}, "extensions": {"hermes": {"config": {"timezone": "Etc/UTC"}}}});
    declared(package, |bench| {
        bench.done(&["undo"]);
        assert!(!bench.read("config.yaml").contains("Etc/UTC"));
    });
}

#[test]
fn a_killed_removal_is_never_without_its_capture() {
    declared(
        json!({"removed": [{"key": "a", "then": "delete"}]}),
        assert_restorable,
    );
}

#[test]
fn a_killed_delete_is_never_without_its_capture() {
    survives(&["job", "delete", "a"], |_| (), assert_restorable);
}

#[test]
fn a_killed_restore_leaves_the_job_whole() {
    survives(
        &["restore", "a"],
        |bench| drop(bench.done(&["job", "delete", "a"])),
        assert_whole,
    );
}

#[test]
fn a_killed_pause_trigger_or_note_takes_effect() {
    survives(
        &["job", "pause", "a"],
        |_| (),
        |bench| assert_eq!(bench.job("a")["state"], "paused"),
    );
    survives(
        &["job", "trigger", "a"],
        |_| (),
        |bench| assert_ne!(bench.job("a"), record(A, "a")),
    );
    survives(
        &["notepad", "a", "set", "cursor", "42"],
        |_| (),
        |bench| assert_eq!(bench.notes(A)["cursor"], "42"),
    );
}

#[test]
fn a_killed_row_that_changes_only_the_ledger_is_all_or_nothing() {
    for step in ["locked", "read-back", "committed"] {
        let bench = lived_in(None);
        let moved = with(hourly("Say hello."), json!({"name": "a"}));
        bench.declare(json!({"jobs": {"z": moved}, "moved": [{"from": "a", "to": "z"}]}));
        assert_eq!(interrupted(&bench, APPLY, step).code, None);
        bench.done(APPLY);
        assert_eq!(
            (
                &row(&bench.plan(), "z")["job_id"],
                rows(&bench.plan()).len()
            ),
            (&json!(A), 1)
        );
    }
}

#[test]
fn asking_again_for_an_add_that_was_killed_does_not_make_a_second_job() {
    each_door(|bench| {
        let add = [
            "job",
            "add",
            "--name=n",
            "--schedule=every 1h",
            "--prompt=p",
        ];
        assert_eq!(interrupted(&bench, &add, "written").code, None);
        bench.done(&add);
        assert_eq!(bench.names(), ["n"]);
    });
}

fn killed_while_creating(job: Value) -> Bench {
    let bench = Bench::files().owning(json!({}));
    bench.declare(json!({"jobs": {"a": job}}));
    assert_eq!(interrupted(&bench, APPLY, "written").code, None);
    bench
}

#[test]
fn recovery_finishes_an_intended_pause() {
    let bench = killed_while_creating(with(hourly("One."), json!({"enabled": false})));
    bench.tamper(
        "a",
        json!({"enabled": true, "state": "scheduled", "paused_at": null}),
    );
    bench.done(APPLY);
    assert_eq!(bench.job("a")["state"], "paused");
}

#[test]
fn several_jobs_that_fit_an_interrupted_create_block_its_key_until_one_is_picked() {
    let bench = killed_while_creating(hourly("One."));
    bench.put_jobs(&[bench.job("a"), with(bench.job("a"), json!({"id": B}))]);
    expect(&bench.blocked(APPLY), "a", "recover", "steward adopt a=ID");
    bench.done(&["adopt", &format!("a={B}")]);
    assert_eq!(row(&bench.done(APPLY), "a")["job_id"], B);
}

#[test]
fn a_hotfix_made_before_the_recovery_is_not_overwritten() {
    let bench = lived_in(None);
    bench.declare(json!({"jobs": {"a": hourly("Two.")}}));
    assert_eq!(interrupted(&bench, APPLY, "written").code, None);
    bench.tamper("a", json!({"prompt": "Hotfix."}));
    expect(&bench.blocked(APPLY), "a", "conflict", "outside the setup");
}

#[test]
fn a_job_whose_delete_was_killed_before_it_began_stays_and_leaves_trash() {
    let bench = lived_in(None);
    assert_eq!(
        interrupted(&bench, &["job", "delete", "a"], "intended").code,
        None
    );
    bench.done(APPLY);
    assert_whole(&bench);
}

#[test]
fn a_hang_up_finishes_the_row_and_then_stops() {
    each_door(|bench| {
        let bench = bench.owning(json!({}));
        bench.declare(json!({"jobs": {"a": hourly("One."), "b": hourly("One.")}}));
        let report = interrupted(&bench, APPLY, "intended:hangup")
            .exits(1)
            .says("interrupted")
            .json();
        assert_eq!(
            ["a", "b"].map(|key| text(&row(&report, key)["outcome"])),
            ["applied", "skipped"]
        );
        let plan = bench.plan();
        assert_eq!(
            rows(&plan)
                .iter()
                .map(|row| text(&row["action"]))
                .collect::<Vec<_>>(),
            ["stamp", "create"]
        );
    });
}

#[test]
fn a_record_that_is_copied_back_without_its_outputs_keeps_its_capture() {
    let bench = lived_in(None);
    let jobs = bench.read(JOBS);
    assert_eq!(
        interrupted(&bench, &["job", "delete", "a"], "written").code,
        None
    );
    bench.write(JOBS, jobs);
    bench.done(APPLY);
    assert_eq!(bench.listed("trash").len(), 1);
    let files = crate::support::tree(&bench.ledger());
    assert!(files.values().flatten().any(|bytes| bytes == b"precious"));
}
