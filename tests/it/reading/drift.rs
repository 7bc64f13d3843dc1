//! A store in a shape that Steward does not know is never misread in silence.

use super::kit::*;
use crate::support::{Ran, STEWARD, Sandbox};
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

/// Each table that Steward reads, with columns that its answers rest on.
const TABLES: [(&str, &str, &str); 8] = [
    (
        "cron/executions.db",
        "executions",
        "status job_id claimed_at finished_at delivery_outcome",
    ),
    ("cron/executions.db", "cron_incidents", "state"),
    (
        "cron/deliveries.db",
        "deliveries",
        "status execution_id error",
    ),
    ("cron/notepad.db", "cron_notepad", "value job_id"),
    (
        "state.db",
        "sessions",
        "started_at parent_session_id end_reason",
    ),
    ("state.db", "messages", "role content"),
    ("state.db", "delivery_obligations", "state chat_id"),
    ("state.db", "gateway_routing", "entry_json"),
];

#[track_caller]
fn assert_unfamiliar(sandbox: &Sandbox, file: &str, missing: &str) {
    let check = sandbox.run(&["check", "--json"]).exits(3).json();
    let names_both = |finding: &Value| {
        let message = finding["message"].as_str().unwrap();
        pick(finding, "code severity") == json!(["store-unfamiliar", "warning"])
            && message.contains(file)
            && message.contains(missing)
    };
    let findings = items(&check["findings"]);
    assert!(
        findings.iter().any(names_both),
        "{file}, {missing}: {}",
        column(findings, "code")
    );
}

#[test]
fn a_renamed_column_is_named_with_its_file() {
    let (sandbox, _) = recorded("0.22");
    for (file, table, columns) in TABLES {
        for column in columns.split(' ') {
            sandbox.execute(
                file,
                &format!("ALTER TABLE {table} RENAME COLUMN {column} TO renamed"),
            );
            assert_unfamiliar(&sandbox, file, column);
            sandbox.execute(
                file,
                &format!("ALTER TABLE {table} RENAME COLUMN renamed TO {column}"),
            );
        }
    }
}

#[test]
fn a_renamed_table_is_named_with_its_file() {
    for (file, table) in [
        ("cron/executions.db", "executions"),
        ("cron/deliveries.db", "deliveries"),
        ("cron/notepad.db", "cron_notepad"),
        ("state.db", "sessions"),
        ("state.db", "messages"),
    ] {
        let (sandbox, _) = recorded("0.22");
        sandbox.execute(file, &format!("ALTER TABLE {table} RENAME TO renamed"));
        assert_unfamiliar(&sandbox, file, table);
    }
}

#[test]
fn no_verdict_rests_on_a_column_that_is_gone() {
    for (file, table) in [
        ("cron/executions.db", "executions"),
        ("cron/deliveries.db", "deliveries"),
    ] {
        let (sandbox, _) = recorded("0.22");
        let before = sandbox.listed(&["fires"]);
        sandbox.execute(
            file,
            &format!("ALTER TABLE {table} RENAME COLUMN status TO phase"),
        );
        let after = sandbox.json(&["fires", "--all"]);
        assert_eq!(column(items(&after["problems"]), "path"), json!([file]));
        for fire in items(&after["fires"])
            .iter()
            .filter(|fire| fire["verdict"] != "unknown")
        {
            let fields = "job_id output_file session_id verdict";
            assert!(
                before
                    .iter()
                    .any(|it| pick(it, fields) == pick(fire, fields)),
                "{file}: {fire}"
            );
        }
    }
}

#[test]
fn an_added_column_or_table_changes_nothing() {
    let (sandbox, _) = recorded("0.22");
    let answers = || {
        ["check", "fires", "sessions", "bindings", "obligations"].map(|list| sandbox.json(&[list]))
    };
    let before = answers();
    for (file, table, _) in TABLES {
        sandbox.execute(
            file,
            &format!(
                "ALTER TABLE {table} ADD COLUMN novelty DEFAULT 'x'; CREATE TABLE new_{table} (a)"
            ),
        );
    }
    assert!(answers() == before);
}

#[test]
fn a_file_or_a_job_state_of_a_new_form_is_named() {
    for (file, content, missing) in [
        ("cron/ticker_heartbeat", json!({"at": NOW_EPOCH}), "epoch"),
        ("gateway.pid", json!({"process": 7}), "pid"),
        (
            "cron/jobs.json",
            json!({"version": 2, "tasks": [job("a", json!({}))]}),
            "jobs",
        ),
        (
            "cron/jobs.json",
            json!({"jobs": [job("a", json!({"state": "dormant"}))]}),
            "dormant",
        ),
    ] {
        let sandbox = newest_home_with(&[job("a", json!({}))]);
        sandbox.write(file, content.to_string());
        assert_unfamiliar(&sandbox, file, missing);
    }
}

#[test]
fn a_fire_with_a_new_status_is_named_and_reads_unknown() {
    let sandbox = newest_home_with(&[job("a", json!({}))]);
    sandbox.add_fire("a", json!({"status": "deferred"}));
    assert_unfamiliar(&sandbox, "cron/executions.db", "deferred");
    let seen = || pick(&sandbox.listed(&["fires"])[0], "status verdict");
    assert_eq!(seen(), json!(["deferred", "unknown"]));
    sandbox.record();
    sandbox.execute("cron/executions.db", "DELETE FROM executions");
    assert_eq!(seen(), json!(["deferred", "unknown"]));
}

#[test]
fn a_folder_that_cannot_be_listed_is_a_problem() {
    let (sandbox, _) = recorded("0.22");
    sandbox.write("state-snapshots/20261221-000000/manifest.json", "{}");
    let set_mode = |path: &std::path::Path, mode| {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap()
    };
    set_mode(&sandbox.beside(""), 0o755);
    // Root ignores modes, so it reads as nobody, who may not be able to reach the build folder.
    let binary = sandbox.beside("steward");
    assert!(
        sandbox
            .program("cp")
            .arg(STEWARD)
            .arg(&binary)
            .status()
            .unwrap()
            .success()
    );
    for folder in [
        "profiles",
        "profiles/billing",
        "cron",
        "cron/output",
        "state-snapshots",
    ] {
        let mut command = sandbox.program(&binary);
        command.args(sandbox.command(&["check", "--json"]).get_args());
        if nix::unistd::geteuid().is_root() {
            command.uid(65_534).gid(65_534);
        }
        set_mode(&sandbox.home.join(folder), 0o000);
        let output = command.output().unwrap();
        set_mode(&sandbox.home.join(folder), 0o755);
        let check = Ran::from(output).exits(3).json();
        let is_in_it = |problem: &Value| problem["path"].as_str().unwrap().starts_with(folder);
        assert!(
            items(&check["problems"]).iter().any(is_in_it),
            "{folder}: {}",
            check["problems"]
        );
    }
}
