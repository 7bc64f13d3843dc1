//! Large files, odd files, odd terminals and long waits.

use crate::reading::kit::{home_with, job};
use crate::support::{Ran, STEWARD, Sandbox};
use crate::terminal::pty::Terminal;
use crate::writing::bench::{A, Bench, SETUP, each_door, each_hermes, hourly, record, rows};
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use serde_json::{Value, json};

const OUTPUT: &str = "cron/output/aaaaaaaaaaaa/2026-01-01_00-00-00.md";

/// Deletes a job that has an output of this size, and returns the output. No two megabytes of it are alike.
fn trash_output_of(bench: &Bench, bytes: usize) -> Vec<u8> {
    let period: Vec<u8> = (0..=250).collect();
    let content = period.repeat(bytes / period.len());
    bench.write(OUTPUT, &content);
    bench.done(&["job", "delete", A]);
    assert!(!bench.home.join(OUTPUT).exists());
    content
}

#[test]
fn an_output_is_restored_with_less_memory_than_it_has_bytes() {
    const CAP: usize = 40 << 20;
    let bench = Bench::files().seeded();
    let content = trash_output_of(&bench, CAP + (1 << 20));
    let mut capped = bench.program("sh");
    capped
        .args(["-c", &format!("ulimit -d {} && exec \"$@\"", CAP >> 10)])
        .args(["sh", STEWARD])
        .args(bench.command(&["restore", A, "--yes"]).get_args());
    Ran::from(capped.output().unwrap()).exits(0);
    assert!(std::fs::read(bench.home.join(OUTPUT)).unwrap() == content);
}

#[test]
fn an_output_of_several_pieces_comes_back_whole_through_hermes() {
    each_hermes(|bench| {
        let bench = bench.seeded();
        let content = trash_output_of(&bench, 2_500_000);
        bench.done(&["restore", A]);
        assert!(std::fs::read(bench.home.join(OUTPUT)).unwrap() == content);
    });
}

/// Runs a command that might hang.
fn run_to_the_end(home: &Sandbox, words: &[&str]) -> (u32, String) {
    let mut terminal = Terminal::start(&home.command(words));
    (terminal.exit_code(), terminal.bytes())
}

#[test]
fn a_fifo_beside_a_database_is_reported_and_not_waited_for() {
    for database in ["cron/executions.db", "state.db"] {
        for side in ["-journal", "-wal", "-shm"] {
            let home = home_with(&[job("a", json!({}))]);
            home.add_fire("a", json!({}));
            home.add_session("s", json!({}));
            mkfifo(&home.home.join(format!("{database}{side}")), Mode::S_IRWXU).unwrap();
            let (code, said) = run_to_the_end(&home, &["check"]);
            assert!(code == 3 && said.contains(database), "{side}: {said}");
        }
    }
}

#[test]
fn an_emptied_ledger_stops_writes_and_is_left_as_it_is() {
    let bench = Bench::files().owning(json!({"jobs": {"a": hourly("Hello.")}}));
    let ledger = bench.ledger().join("ledger.db");
    let before = bench.snapshot();
    std::fs::write(&ledger, "").unwrap();
    for words in [
        &["plan", SETUP][..],
        &["job", "pause", "a", "--yes"],
        &["history"],
    ] {
        bench
            .run(words)
            .exits(1)
            .says("it is empty")
            .says("move it aside");
    }
    assert!(bench.snapshot() == before);
    assert_eq!(ledger.metadata().unwrap().len(), 0);
}

#[test]
fn a_dumb_terminal_is_refused_without_an_escape_code() {
    let mut home = home_with(&[job("a", json!({}))]);
    home.env.insert("TERM".into(), "dumb".into());
    let mut demo = home.program(STEWARD);
    demo.arg("demo");
    for command in [home.command(&[]), demo, home.command(&["no-such-command"])] {
        let mut terminal = Terminal::start(&command);
        assert_eq!(terminal.exit_code(), 2);
        assert!(!terminal.bytes().contains('\x1b'), "{:?}", terminal.bytes());
    }
    assert!(run_to_the_end(&home, &[]).1.contains("TERM=dumb"));
    let (code, listed) = run_to_the_end(&home, &["jobs"]);
    assert!(code == 0 && !listed.contains('\x1b'), "{listed:?}");
}

#[test]
fn only_the_file_door_warns_that_it_scans_no_prompt() {
    each_door(|bench| {
        let bench = bench.seeded();
        let warns = |words: &[&str]| bench.run(words).said().contains("does not scan prompts");
        let is_file_door = bench.python.is_none();
        assert_eq!(
            warns(&["job", "edit", "a", "--prompt", "New."]),
            is_file_door
        );
        assert_eq!(
            warns(&["job", "add", "--schedule", "every 1h", "--prompt", "New."]),
            is_file_door
        );
        assert!(!warns(&["job", "pause", "a"]));
    });
}

#[test]
fn adopting_many_jobs_waits_for_the_disk_only_a_few_times() {
    const JOBS: usize = 600;
    let mut bench = Bench::files();
    let names: Vec<_> = (0..JOBS).map(|number| format!("abc{number:09}")).collect();
    bench.put_jobs(
        &names
            .iter()
            .map(|name| record(name, name))
            .collect::<Vec<_>>(),
    );
    let jobs: Value = names
        .iter()
        .map(|name| (name, hourly("Say hello.")))
        .collect();
    bench.declare(json!({"jobs": jobs}));
    // A sixth commit would kill it.
    bench.set_env("STEWARD_FAILPOINT", "committed");
    bench.set_env("STEWARD_FAILPOINT_SKIP", "5");
    let adopted = bench.run(&["--json", "adopt", "--all", "--setup", SETUP, "--yes"]);
    assert_eq!(rows(&adopted.exits(0).json()).len(), JOBS);
    bench.assert_converged();
}

#[test]
fn a_long_wait_shows_progress_on_a_terminal_and_then_erases_it() {
    let bench = Bench::files().seeded();
    let lock = std::fs::File::create(bench.home.join("cron/.jobs.lock")).unwrap();
    lock.lock().unwrap();
    let mut terminal = Terminal::start(&bench.command(&["job", "pause", "a", "--yes"]));
    terminal.sees("writing:").sees("ctrl-c cancels");
    lock.unlock().unwrap();
    assert_eq!(terminal.exit_code(), 0);
    assert!(!terminal.text().contains("ctrl-c"), "{}", terminal.text());
}
