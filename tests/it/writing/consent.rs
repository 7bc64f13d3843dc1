//! Who may write, with what consent, and what the exit code then says.

use super::bench::*;
use crate::support::{Ran, Sandbox};
use serde_json::json;
use std::io::{Read, Write};

#[test]
fn without_consent_the_plan_is_printed_and_nothing_is_written_anywhere() {
    let bench = Bench::files().seeded();
    let before = bench.snapshot();
    bench
        .run(&["job", "pause", "a"])
        .exits(3)
        .says("stop it from firing")
        .says("--yes or --plan-hash");
    assert!(bench.snapshot() == before && !bench.state.exists());
    bench
        .run(&["job", "pause", "a", "--yes"])
        .exits(0)
        .says("applied");
    assert_eq!(bench.job("a")["state"], "paused");
}

#[test]
fn a_delete_takes_the_hash_and_reviewed_and_nothing_less() {
    let bench = Bench::files().seeded();
    let hash = bench.json(&["job", "delete", "a"])["hash"].clone();
    let delete = |flags: &[&str]| bench.run(&[&["job", "delete", "a"], flags].concat());
    for flags in [
        &["--yes"][..],
        &["--yes", "--reviewed"],
        &["--plan-hash", text(&hash), "--yes"],
    ] {
        delete(flags).exits(3).says("--reviewed");
    }
    for wrong in ["", &text(&hash)[..5], "0123456789"] {
        delete(&["--plan-hash", wrong, "--reviewed", "--yes"]).exits(1);
    }
    assert_eq!(bench.names(), ["a", "b"]);
    delete(&["--plan-hash", &text(&hash)[..6], "--reviewed"]).exits(0);
    assert_eq!(bench.names(), ["b"]);
}

/// Runs on a terminal, and types `answer` once `meanwhile` has run at the question.
fn asked(
    bench: &Bench,
    arguments: &[&str],
    meanwhile: impl FnOnce(),
    answer: &str,
) -> (u32, String) {
    let pty = portable_pty::native_pty_system()
        .openpty(Default::default())
        .unwrap();
    let plain = bench.command(arguments);
    let mut command = portable_pty::CommandBuilder::new(plain.get_program());
    command.env_clear();
    command.args(plain.get_args());
    for (name, value) in &bench.env {
        command.env(name, value);
    }
    let mut child = pty.slave.spawn_command(command).unwrap();
    drop(pty.slave);
    let mut screen = pty.master.try_clone_reader().unwrap();
    let mut keys = pty.master.take_writer().unwrap();
    let mut seen = Vec::new();
    let mut byte = [0];
    while !seen.ends_with(b"[y/N] ") && !seen.ends_with(b"to apply: ") {
        screen.read_exact(&mut byte).unwrap();
        seen.extend(byte);
    }
    meanwhile();
    writeln!(keys, "{answer}").unwrap();
    screen.read_to_end(&mut seen).unwrap();
    (
        child.wait().unwrap().exit_code(),
        String::from_utf8(seen).unwrap(),
    )
}

#[test]
fn a_terminal_is_asked_and_a_delete_must_be_typed() {
    let bench = Bench::files().seeded();
    for (action, answer, code, names) in [
        ("pause", "", 3, 2),
        ("pause", "y", 0, 2),
        ("delete", "y", 3, 2),
        ("delete", "delete 2", 3, 2),
        ("delete", "delete 1", 0, 1),
    ] {
        assert_eq!(
            (
                asked(&bench, &["job", action, "a"], || (), answer).0,
                bench.names().len()
            ),
            (code, names)
        );
    }
}

#[test]
fn a_change_while_the_question_is_open_stales_the_plan_and_is_named() {
    let bench = Bench::files().seeded();
    let hotfix = || bench.tamper("a", json!({"prompt": "hotfix"}));
    let (code, said) = asked(&bench, &["job", "edit", "a", "--prompt=mine"], hotfix, "y");
    assert!(
        code == 1 && said.contains("default/a: changed, now conflict"),
        "{said}"
    );
    assert_eq!(bench.job("a")["prompt"], "hotfix");
}

#[test]
fn a_piped_answer_is_not_consent() {
    let bench = Bench::files().seeded();
    std::fs::write(bench.beside("answer"), "y\n").unwrap();
    let answer = std::fs::File::open(bench.beside("answer")).unwrap();
    Ran::from(
        bench
            .command(&["job", "pause", "a"])
            .stdin(answer)
            .output()
            .unwrap(),
    )
    .exits(3);
}

#[test]
fn the_hash_of_an_earlier_setup_is_stale() {
    let bench = Bench::files().owning(json!({"jobs": {"a": hourly("One.")}}));
    bench.declare(json!({"jobs": {"a": hourly("Two.")}}));
    let hash = bench.plan()["hash"].clone();
    bench.declare(json!({"jobs": {"a": hourly("Three.")}}));
    bench
        .run(&["apply", SETUP, "--yes", "--plan-hash", text(&hash)])
        .exits(1)
        .says("stale");
    assert_eq!(bench.job("a")["prompt"], "One.");
}

#[test]
fn read_only_refuses_every_write_to_the_home_and_the_ledger() {
    let mut bench = Bench::files().seeded();
    bench.done(&["job", "delete", "b"]);
    bench.declare(json!({"extensions": {"hermes": {"config": {"agent.max_turns": 9}}}}));
    bench.sandbox.flags.push("--read-only".into());
    let ledger = crate::support::tree(&bench.state);
    let writes = "job pause a,job delete a,notepad a set k v,apply setup.json,provision,adopt \
                  a,restore b,undo,trash empty";
    for write in writes.split(',') {
        let plan = bench.blocked(&write.split(' ').collect::<Vec<_>>());
        assert!(
            text(&plan["error"]["message"]).contains("--read-only"),
            "{write}"
        );
    }
    assert!(crate::support::tree(&bench.state) == ledger);
}

#[test]
fn a_ledger_inside_the_home_is_refused() {
    let mut sandbox = Sandbox::new();
    sandbox.state = sandbox.home.join("state");
    let plan = Bench::on(sandbox, None)
        .seeded()
        .blocked(&["job", "pause", "a"]);
    assert!(text(&plan["error"]["message"]).contains("inside the home"));
}

#[test]
fn exit_codes_tell_usage_failure_and_pending_changes_apart() {
    let bench = Bench::files().seeded();
    bench
        .run(&["job", "add", "--schedule=whenever", "--prompt=p", "--yes"])
        .exits(2);
    bench.run(&["job", "edit", "a", "--yes"]).exits(2);
    bench.run(&["job", "pause", "nobody", "--yes"]).exits(1);
    bench
        .run(&["undo", "--yes"])
        .exits(1)
        .says("nothing has been applied");
    bench.declare(json!({"extensions": {"hermes": {"config": {"agent.max_turns": 9}}}}));
    bench.run(&["plan", SETUP]).exits(0);
    bench.run(&["plan", SETUP, "--exit-code"]).exits(3);
    bench.done(APPLY);
    bench.run(&["plan", SETUP, "--exit-code"]).exits(0);
    bench.run(APPLY).exits(0);
}
