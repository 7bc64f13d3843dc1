//! A Hermes, a disk or a ledger that fails. Nothing is lost, and the operator is told the truth.

use super::bench::*;
use crate::support::{Ran, Sandbox};
use serde_json::json;

const PAUSE: &[&str] = &["job", "pause", "a"];

fn misbehaving(how: &str) -> Option<Bench> {
    let mut bench = Bench::double()?.seeded();
    bench.set_env("HERMES_DOUBLE", how);
    Some(bench)
}

#[test]
fn without_hermes_the_home_is_read_only_and_no_other_door_is_tried() {
    for (hermes, why) in [
        ("/nowhere/hermes", "is not a file"),
        ("/bin/false", "cannot run Hermes"),
    ] {
        let bench = Bench {
            sandbox: Sandbox::new().with_flags(&["--hermes", hermes]),
            python: None,
        }
        .seeded();
        expect(&bench.blocked(PAUSE), "a", "refused", why);
    }
}

#[test]
fn a_hermes_that_hangs_crashes_or_lies_is_reported_and_makes_no_generation() {
    for (how, why) in [
        ("hold", "did not answer in 3 s"),
        ("crash", "the double fell over"),
        ("lie", "holds something else"),
    ] {
        let Some(bench) = misbehaving(how) else {
            return;
        };
        bench.write(format!("cron/output/{A}/run.md"), "precious");
        bench.write("cron/.jobs.lock", "");
        let before = bench.snapshot();
        let mut delete = bench.consenting(&["job", "delete", "a"]);
        delete.envs((how == "hold").then_some(("STEWARD_HERMES_TIMEOUT", "3")));
        let report = Ran::from(delete.output().unwrap()).exits(1).json();
        expect(&report, "a", "delete", why);
        assert_eq!(row(&report, "a")["outcome"], "not-applied");
        assert!(bench.snapshot() == before && bench.listed("trash").is_empty());
        assert_eq!(bench.listed("history")[0]["generation"], json!(null));
    }
}

#[test]
fn a_write_is_believed_when_it_reads_back_despite_noise_or_a_crash() {
    for how in ["noise", "crash-after"] {
        let Some(bench) = misbehaving(how) else {
            return;
        };
        let ran = bench.agreed(&["job", "pause", "a", "b"]).exits(0);
        assert!(
            !ran.said().contains('\u{1b}')
                && bench.jobs().iter().all(|job| job["state"] == "paused")
        );
    }
}

#[test]
fn a_job_created_with_other_values_is_named_and_not_created_twice() {
    let Some(bench) = misbehaving("garble") else {
        return;
    };
    bench.declare(json!({"jobs": {"new": hourly("quiet")}}));
    bench.done(&["provision"]);
    let report = bench.agreed(APPLY).exits(1).json();
    expect(
        &report,
        "new",
        "create",
        &format!("created as {}", text(&bench.job("new")["id"])),
    );
    expect(&bench.blocked(APPLY), "new", "unowned", "steward adopt new");
}

#[test]
fn no_prompt_is_written_through_a_hermes_without_a_prompt_scan() {
    let Some(bench) = misbehaving("no-scan") else {
        return;
    };
    expect(
        &bench.blocked(&["job", "edit", "a", "--prompt=New."]),
        "a",
        "refused",
        "no prompt scan",
    );
}

#[test]
fn planning_through_hermes_leaves_the_home_as_it_was() {
    for python in crate::support::hermes::all() {
        let sandbox = Sandbox::new().with_flags(&[
            "--hermes",
            python.with_file_name("hermes").to_str().unwrap(),
        ]);
        let bench = Bench {
            sandbox,
            python: Some(python),
        }
        .seeded();
        let before = bench.snapshot();
        expect(&bench.json(PAUSE), "a", "pause", "stop it");
        assert!(bench.snapshot() == before);
    }
}

/// A limit on file size fails writes as a full disk does, and each limit stops another step.
#[test]
fn a_disk_that_fills_at_any_point_loses_nothing() {
    let mut failures = 0;
    for blocks in [0, 1, 8, 40, 90, 110, 130, 170, 250, 400, 2_000] {
        let bench = Bench::files().seeded();
        let output = "x".repeat(30_000);
        let prompt = "y ".repeat(10_000);
        bench.write(format!("cron/output/{A}/run.md"), &output);
        bench.tamper("b", json!({"padding": "z".repeat(60_000)}));
        bench.done(&["adopt", "a"]);
        bench.declare(
            json!({"jobs": {"new": hourly(&prompt)}, "removed": [{"key": "a", "then": "delete"}]}),
        );
        let apply = bench.consenting(APPLY);
        let mut limited = bench.program("sh");
        limited
            .args(["-c", &format!("ulimit -f {blocks}; exec \"$@\""), "sh"])
            .arg(apply.get_program())
            .args(apply.get_args());
        let ran = Ran::from(limited.output().unwrap());
        assert!(matches!(ran.code, Some(0 | 1)), "{blocks}: {ran:?}");
        failures += usize::from(ran.code == Some(1));
        if let Some(report) = ran.json()["rows"].as_array() {
            let applied = |key: &str| {
                report
                    .iter()
                    .any(|row| row["key"] == key && row["outcome"] == "applied")
            };
            assert_eq!(
                ["new", "a"].map(|name| bench.names().contains(&name.into())),
                [applied("new"), !applied("a")]
            );
        }
        bench.done(APPLY);
        bench.assert_converged();
        bench.done(&["restore", "a"]);
        assert!(
            bench.names() == ["a", "b", "new"]
                && bench.read(&format!("cron/output/{A}/run.md")) == output
        );
    }
    assert!((5..11).contains(&failures), "{failures}");
}

#[test]
fn nothing_is_written_when_the_ledger_cannot_be() {
    let bench = Bench::files().seeded();
    std::fs::write(&bench.state, "a file where the folder should be").unwrap();
    bench
        .agreed(PAUSE)
        .exits(1)
        .says("cannot use Steward's ledger");
    assert_eq!(bench.job("a"), record(A, "a"));
}

#[test]
fn a_corrupt_ledger_stops_writes_is_left_alone_and_does_not_stop_reading() {
    let why = "move it aside";
    for damage in [None, Some("UPDATE base SET body = '{'")] {
        let bench = Bench::files().owning(json!({"jobs": {"a": hourly("One.")}}));
        let path = bench.ledger().join("ledger.db");
        match damage {
            Some(sql) => rusqlite::Connection::open(&path)
                .unwrap()
                .execute_batch(sql)
                .unwrap(),
            None => std::fs::write(&path, "not a database ".repeat(99)).unwrap(),
        }
        let before = (bench.snapshot(), std::fs::read(&path).unwrap());
        bench.run(&["apply", SETUP, "--yes"]).exits(1).says(why);
        bench
            .run(&["job", "pause", "a", "--yes"])
            .exits(1)
            .says(why);
        assert_eq!(bench.listed("jobs").len(), 1);
        assert!((bench.snapshot(), std::fs::read(&path).unwrap()) == before);
    }
}
