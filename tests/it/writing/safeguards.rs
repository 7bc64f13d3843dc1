//! A Hermes that lacks a lock or a guard is refused the writes that rely on it, and only those.

use super::bench::*;

const PAUSE: &[&str] = &["job", "pause", "a"];

fn lacking(mode: &str) -> Option<Bench> {
    let mut bench = Bench::double()?.seeded();
    bench.set_env("HERMES_DOUBLE", mode);
    bench.write("scripts/run.sh", "true\n");
    Some(bench)
}

#[test]
fn without_the_jobs_lock_no_job_or_note_is_written() {
    let Some(bench) = lacking("no-lock") else {
        return;
    };
    for (command, key) in [
        (PAUSE, "a"),
        (&["job", "trigger", "a"], "a"),
        (&["job", "delete", "a"], "a"),
        (
            &[
                "job",
                "add",
                "--name=n",
                "--schedule=every 1h",
                "--prompt=p",
            ],
            "n",
        ),
        (&["notepad", "a", "set", "k", "v"], "a/k"),
    ] {
        expect(&bench.blocked(command), key, "refused", "_jobs_lock");
    }
}

#[test]
fn a_lock_that_locks_nothing_is_found_out_before_the_write() {
    let Some(bench) = lacking("hollow-lock") else {
        return;
    };
    bench.agreed(PAUSE).exits(1).says("_jobs_lock did not lock");
    assert_eq!(bench.job("a"), record(A, "a"));
}

#[test]
fn a_missing_guard_is_named_and_does_not_stop_a_pause() {
    for (mode, field, guard) in [
        ("no-guard", "--prompt=New.", "check_gateway_lifecycle"),
        ("no-guard", "--script=run.sh", "check_gateway_lifecycle"),
        (
            "no-path-check",
            "--script=run.sh",
            "_validate_cron_script_path",
        ),
    ] {
        let Some(bench) = lacking(mode) else {
            return;
        };
        expect(
            &bench.blocked(&["job", "edit", "a", field]),
            "a",
            "refused",
            guard,
        );
        bench.done(PAUSE);
    }
}

/// What a Hermes can do is remembered between runs, so the bridge must look again as it writes.
#[test]
fn a_guard_that_vanishes_after_the_plan_still_stops_the_write() {
    let add: &[&str] = &[
        "job",
        "add",
        "--name=n",
        "--schedule=every 1h",
        "--prompt=p",
    ];
    for (mode, missing) in [
        ("no-lock", "_jobs_lock"),
        ("no-guard", "check_gateway_lifecycle"),
        ("no-scan", "_scan_cron_prompt"),
    ] {
        let Some(mut bench) = lacking("nothing") else {
            return;
        };
        bench.done(PAUSE);
        bench.set_env("HERMES_DOUBLE", mode);
        bench.agreed(add).says(missing);
        assert_eq!(bench.names(), ["a", "b"]);
    }
}

#[test]
fn a_hermes_with_no_version_number_is_judged_by_what_it_does() {
    let Some(bench) = lacking("nothing") else {
        return;
    };
    std::fs::write(
        bench.beside("double/hermes_cli/__init__.py"),
        "__version__ = '0.0.0'\n",
    )
    .unwrap();
    bench.done(&["notepad", "a", "set", "k", "v"]);
    assert_eq!(bench.notes(A)["k"], "v");
}
