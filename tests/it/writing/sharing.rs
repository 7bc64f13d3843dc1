//! A home that others use too: a second Steward, a live Hermes, and other users.

use super::bench::*;
use crate::support::{Ran, STEWARD, cannot_run, eventually, tree};
use serde_json::{Value, json};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

const OWNER: u32 = 54_321;

/// Starts an apply, and returns when the test double is in the middle of its write.
fn held(bench: &Bench, command: &[&str]) -> Child {
    let mut command = bench.consenting(command);
    let child = command
        .env("HERMES_DOUBLE", "hold")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the write to begin", || {
        bench.beside("holding").exists().then_some(())
    });
    child
}

#[test]
fn a_second_steward_is_told_who_holds_the_home() {
    let Some(bench) = Bench::double().map(Bench::seeded) else {
        return;
    };
    let first = held(&bench, &["job", "pause", "a"]);
    let second = bench.agreed(&["job", "pause", "b"]);
    std::fs::write(bench.beside("release"), "").unwrap();
    second
        .exits(1)
        .says("another Steward")
        .says(&format!("pid {}", first.id()));
    Ran::from(first.wait_with_output().unwrap()).exits(0);
    assert_eq!(
        ["a", "b"].map(|name| bench.job(name)["enabled"] == true),
        [false, true]
    );
}

#[test]
fn a_write_that_outlives_a_killed_steward_keeps_the_home_locked_and_is_not_repeated() {
    let Some(bench) = Bench::double().map(|bench| bench.owning(json!({}))) else {
        return;
    };
    bench.declare(json!({"jobs": {"a": hourly("One.")}}));
    let mut first = held(&bench, APPLY);
    first.kill().unwrap();
    first.wait().unwrap();
    let second = bench.agreed(APPLY);
    std::fs::write(bench.beside("release"), "").unwrap();
    second.exits(1).says("another Steward");
    eventually("the recovery", || {
        bench
            .run(&["apply", SETUP, "--yes"])
            .code
            .filter(|code| *code == 0)
    });
    assert_eq!(bench.names(), ["a"]);
    bench.assert_converged();
}

#[test]
fn stewards_racing_to_apply_one_setup_create_each_job_once() {
    let bench = Bench::files().owning(json!({}));
    bench.declare(json!({"jobs": {"a": hourly("One."), "b": hourly("One.")}}));
    std::thread::scope(|scope| {
        (0..6).for_each(|_| drop(scope.spawn(|| bench.run(&["apply", SETUP, "--yes"]))))
    });
    assert_eq!(bench.names(), ["a", "b"]);
    bench.assert_converged();
}

/// Creates a script job, fires it and goes round again after our next write, until it is told to stop.
const BUSY_HERMES: &str = "
import os, time
from cron import jobs, scheduler
made = 0
while not os.path.exists('stop'):
    job = jobs.create_job('', 'every 999m', name=f'theirs-{made}', script='beat.sh', no_agent=True)
    jobs.trigger_job(job['id'])
    scheduler.tick(verbose=False)
    made += 1
    with open('rounds', 'a') as rounds:
        rounds.write('.')
    seen = jobs.JOBS_FILE.read_bytes()
    while jobs.JOBS_FILE.read_bytes() == seen and not os.path.exists('stop'):
        time.sleep(0.005)
";

#[test]
fn no_update_is_lost_on_either_side_while_hermes_ticks_and_creates_during_200_writes() {
    each_hermes(|bench| {
        let bench = bench.owning(json!({}));
        bench.write("scripts/beat.sh", "echo thump\n");
        let mut busy = bench.program(bench.python.as_ref().unwrap());
        let mut busy = busy
            .env("HERMES_HOME", &bench.home)
            .args(["-c", BUSY_HERMES])
            .spawn()
            .unwrap();
        let rounds = || std::fs::read(bench.beside("rounds")).map_or(0, |rounds| rounds.len());
        let mut rounds_before = 0;
        let applies = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            rounds_before = eventually("Hermes to tick", || {
                Some(rounds()).filter(|rounds| *rounds > 0)
            });
            for pass in 0..5 {
                let jobs: Value = (0..40)
                    .map(|at| (format!("ours-{at}"), hourly(&format!("Pass {pass}."))))
                    .collect();
                bench.declare(json!({"jobs": jobs}));
                let report = bench.done(APPLY);
                assert_eq!(
                    rows(&report)
                        .iter()
                        .filter(|row| row["outcome"] == "applied")
                        .count(),
                    40
                );
            }
        }));
        std::fs::write(bench.beside("stop"), "").unwrap();
        assert!(busy.wait().unwrap().success() && applies.is_ok() && rounds() > rounds_before + 1);
        bench.assert_converged();
        assert_eq!(bench.jobs().len(), 40 + rounds());
        for at in 0..rounds() {
            assert_eq!(bench.job(&format!("theirs-{at}"))["repeat"]["completed"], 1);
        }
    });
}

#[test]
fn the_file_door_waits_for_the_jobs_lock_and_keeps_what_was_written_under_it() {
    let bench = Bench::files().seeded();
    let lock = std::fs::File::create(bench.home.join("cron/.jobs.lock")).unwrap();
    lock.lock().unwrap();
    let child = bench
        .consenting(&["job", "pause", "a"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the intent", || {
        rows(&bench.json(&["provision"]))
            .iter()
            .any(|row| row["key"] == "a")
            .then_some(())
    });
    bench.tamper("b", json!({"prompt": "Meanwhile."}));
    lock.unlock().unwrap();
    Ran::from(child.wait_with_output().unwrap()).exits(0);
    assert_eq!(
        json!([bench.job("a")["state"], bench.job("b")["prompt"]]),
        json!(["paused", "Meanwhile."])
    );
}

/// Gives the home to another user, if we may.
fn given_away(bench: Bench) -> Option<Bench> {
    if !nix::unistd::geteuid().is_root() {
        cannot_run("it needs root, to act as other users");
        return None;
    }
    std::fs::set_permissions(bench.beside(""), PermissionsExt::from_mode(0o755)).unwrap();
    for path in tree(&bench.home).into_keys().chain(["".into()]) {
        std::os::unix::fs::chown(bench.home.join(path), Some(OWNER), Some(OWNER)).unwrap();
    }
    Some(bench)
}

#[test]
fn root_leaves_every_file_to_the_owner_of_the_home() {
    for bench in [Bench::files()].into_iter().chain(Bench::double()) {
        bench.write(format!("cron/output/{A}/deep/run.md"), "precious");
        let Some(bench) = given_away(bench.seeded()) else {
            return;
        };
        bench.done(&["notepad", "a", "set", "k", "v"]);
        bench.done(&[
            "job",
            "add",
            "--name=n",
            "--schedule=every 1h",
            "--prompt=p",
        ]);
        bench.done(&["job", "delete", "a"]);
        bench.done(&["restore", "a"]);
        if bench.python.is_none() {
            bench.declare(json!({"extensions": {"hermes": {"config": {"agent.max_turns": 9}}}}));
            bench.done(APPLY);
        }
        for path in bench.snapshot().into_keys() {
            let file = bench.home.join(&path).metadata().unwrap();
            assert_eq!((file.uid(), file.gid()), (OWNER, OWNER), "{path:?}");
        }
    }
}

#[test]
fn a_third_user_may_only_read_even_where_the_files_would_let_them_write() {
    let Some(bench) = given_away(Bench::files().seeded()) else {
        return;
    };
    for path in [
        bench.beside(""),
        bench.home.clone(),
        bench.home.join("cron"),
        bench.home.join(JOBS),
    ] {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap();
    }
    // The build folder may be closed to other users.
    assert!(
        bench
            .program("cp")
            .args([STEWARD, "steward"])
            .status()
            .unwrap()
            .success()
    );
    let as_third = |arguments: &[&str]| {
        let mut command = bench.program(bench.beside("steward"));
        Ran::from(
            command
                .args(bench.command(arguments).get_args())
                .uid(OWNER + 1)
                .gid(OWNER + 1)
                .output()
                .unwrap(),
        )
    };
    let before = bench.snapshot();
    as_third(&["jobs"]).exits(0).says(A);
    as_third(&["job", "pause", "a", "--yes"])
        .exits(3)
        .says("belongs to uid 54321");
    assert!(bench.snapshot() == before);
}
