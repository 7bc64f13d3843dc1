//! Reading leaves a home byte for byte as it was, whatever state its databases are in.

use super::kit::*;
use crate::support::{Ran, STEWARD, Sandbox, tree};
use serde_json::json;
use std::os::unix::process::CommandExt;
use std::process::Command;

const READS: &str = "profiles --files,jobs,jobs \
                     inbox-triage,agenda,check,fires,sessions,bindings,obligations,notepad \
                     inbox-triage,transcript late,search words,watch --once --from-start,export \
                     out";
const LATE: &str = "PRAGMA journal_mode=WAL;
    INSERT INTO sessions (id, source, started_at) VALUES ('late', 'cli', 1798113000);
    INSERT INTO messages (session_id, role, content, timestamp) VALUES ('late', 'user', 'last \
                    words', 1798113000)";

/// Copies in another process, because closing a file here would drop this process's locks on it.
fn copy_home(sandbox: &Sandbox, name: &str) -> std::path::PathBuf {
    assert!(
        sandbox
            .program("cp")
            .arg("-a")
            .arg(&sandbox.home)
            .arg(name)
            .status()
            .unwrap()
            .success()
    );
    sandbox.beside(name)
}

fn assert_traceless(sandbox: &Sandbox, command: impl Fn(&[&str]) -> Command) {
    let before = tree(&copy_home(sandbox, "before"));
    for read in READS.split(',') {
        let ran = Ran::from(
            command(&read.split(' ').chain(["--json"]).collect::<Vec<_>>())
                .output()
                .unwrap(),
        );
        let ran = ran.exits(if matches!(read, "check" | "export out") {
            3
        } else {
            0
        });
        if read.starts_with("watch") || read.starts_with("transcript") || read.starts_with("search")
        {
            ran.says("last words");
        } else {
            assert_eq!(ran.json()["problems"], json!([]), "{read}");
        }
    }
    let after = tree(&copy_home(sandbox, "after"));
    let changed: Vec<_> = before
        .keys()
        .chain(after.keys())
        .filter(|path| before.get(*path) != after.get(*path))
        .collect();
    assert!(changed.is_empty(), "{changed:?}");
}

fn idle_home() -> Sandbox {
    let (sandbox, _) = recorded("0.20");
    sandbox.execute("state.db", LATE);
    for file in ["cron/executions.db", "cron/notepad.db"] {
        sandbox.execute(file, "PRAGMA journal_mode=WAL");
    }
    sandbox
}

/// The last message is only in the log, as a killed writer leaves it.
fn crashed_home() -> Sandbox {
    let (mut sandbox, _) = recorded("0.20");
    let writer = sandbox.writer("state.db");
    writer.execute_batch(LATE).unwrap();
    sandbox.home = copy_home(&sandbox, "crashed");
    assert!(sandbox.home.join("state.db-wal").metadata().unwrap().len() > 0);
    sandbox
}

#[test]
fn an_idle_wal_database_gets_no_side_files() {
    let sandbox = idle_home();
    assert!(!sandbox.home.join("state.db-wal").exists());
    assert_traceless(&sandbox, |arguments| sandbox.command(arguments));
}

#[test]
fn a_live_writers_committed_rows_are_read_and_its_open_transaction_is_not() {
    let (sandbox, _) = recorded("0.20");
    let writer = sandbox.writer("state.db");
    writer
        .execute_batch(&format!(
            "{LATE}; BEGIN IMMEDIATE; UPDATE messages SET content = 'uncommitted'"
        ))
        .unwrap();
    assert_traceless(&sandbox, |arguments| sandbox.command(arguments));
    writer.execute_batch("COMMIT").unwrap();
}

#[test]
fn a_crashed_writers_log_is_read_and_not_recovered() {
    let sandbox = crashed_home();
    assert_traceless(&sandbox, |arguments| sandbox.command(arguments));
}

#[test]
fn a_log_without_its_index_is_read_without_making_one() {
    let sandbox = crashed_home();
    std::fs::remove_file(sandbox.home.join("state.db-shm")).unwrap();
    assert_traceless(&sandbox, |arguments| sandbox.command(arguments));
}

#[test]
fn a_read_only_home_is_read_in_full() {
    for sandbox in [idle_home(), crashed_home()] {
        let chmod = |mode| {
            assert!(
                sandbox
                    .program("chmod")
                    .args(["-R", mode])
                    .arg(&sandbox.home)
                    .status()
                    .unwrap()
                    .success()
            )
        };
        chmod("a=rX");
        std::fs::set_permissions(
            sandbox.beside(""),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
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
        assert_traceless(&sandbox, |arguments| {
            let mut command = sandbox.program(&binary);
            command.args(sandbox.command(arguments).get_args());
            if nix::unistd::geteuid().is_root() {
                command.uid(65_534).gid(65_534);
            }
            command
        });
        chmod("u+w");
    }
}
