//! Stores that are damaged, busy or far too large: one reported problem, and everything else still shows.

use super::kit::*;
use crate::support::{Ran, STEWARD, Sandbox, tree};
use serde_json::json;
use std::sync::atomic::{AtomicBool, Ordering};

#[test]
fn a_damaged_database_is_one_problem_and_other_profiles_still_show() {
    for (file, list) in [("state.db", "sessions"), ("cron/executions.db", "fires")] {
        for keep in [0.5, 0.01] {
            let (sandbox, _) = recorded("0.19");
            let bytes = std::fs::read(sandbox.home.join(file)).unwrap();
            sandbox.write(file, &bytes[..(bytes.len() as f64 * keep) as usize]);
            let answer = sandbox.run(&["--json", list, "--all"]).exits(3).json();
            assert_eq!(column(items(&answer["problems"]), "path"), json!([file]));
            assert!(
                items(&answer[list])
                    .iter()
                    .any(|row| row["profile"] == "research")
            );
        }
    }
}

#[test]
fn a_locked_database_is_reported_and_not_taken_for_empty() {
    let sandbox = home_with(&[]);
    sandbox.add_session("s", json!({}));
    let writer = sandbox.writer("state.db");
    writer
        .execute_batch("PRAGMA journal_mode=DELETE; BEGIN EXCLUSIVE")
        .unwrap();
    sandbox.run(&["sessions"]).exits(3).says("locked");
    drop(writer);
    assert_eq!(sandbox.listed(&["sessions"]).len(), 1);
}

#[test]
fn a_transcript_is_never_torn_by_checkpoints_or_a_replaced_file() {
    for replace in [false, true] {
        let sandbox = home_with(&[]);
        let done = AtomicBool::new(false);
        sandbox.execute(
            "state.db",
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
             INSERT INTO messages (session_id, role, content, api_content, timestamp) SELECT 's', \
             'user', 0, zeroblob(2000), 1 FROM n",
        );
        let path = sandbox.home.join("state.db");
        let answers: Vec<_> = std::thread::scope(|threads| {
            threads.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    let file = if replace {
                        std::fs::copy(&path, sandbox.home.join("next.db"))
                            .map(|_| "next.db")
                            .unwrap()
                    } else {
                        "state.db"
                    };
                    // Closing checkpoints and removes the log, so a reader meets every state.
                    sandbox.execute(
                        file,
                        "UPDATE messages SET content = content + 1; PRAGMA wal_checkpoint(PASSIVE)",
                    );
                    std::fs::rename(sandbox.home.join(file), &path).unwrap();
                }
            });
            let answers = (0..25)
                .map(|_| sandbox.command(&["--json", "transcript", "s"]).output())
                .collect();
            done.store(true, Ordering::Relaxed);
            answers
        });
        let (whole, refused): (Vec<_>, Vec<_>) = answers
            .into_iter()
            .map(|output| Ran::from(output.unwrap()))
            .partition(|ran| ran.code == Some(0));
        assert!(!whole.is_empty(), "{refused:?}");
        for ran in whole {
            let texts = sorted(items(&ran.json()["messages"]), "text");
            assert_eq!((texts.len(), &texts[0]), (200, &texts[199]));
        }
        for ran in refused {
            drop(ran.exits(3).says("kept changing"));
        }
    }
}

#[test]
fn a_reader_whose_output_is_blocked_does_not_stop_a_checkpoint() {
    let sandbox = home_with(&[]);
    let writer = sandbox.writer("state.db");
    let rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
                INSERT INTO sessions (id, source, started_at) SELECT i, 'cli', i FROM n;
                INSERT INTO messages (session_id, role, content, timestamp) SELECT id, 'user', \
                'hello', 1 FROM sessions";
    writer.execute_batch(rows).unwrap();
    for command in [
        &["sessions", "--all", "--json"][..],
        &["watch", "--from-start"],
        &["search", "hello", "--all"],
    ] {
        let mut reader = sandbox
            .command(command)
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        std::io::Read::read_exact(reader.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        writer
            .execute_batch("UPDATE sessions SET message_count = message_count + 1")
            .unwrap();
        let blocked = writer
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| {
                row.get::<_, bool>(0)
            })
            .unwrap();
        let still_reading = reader.try_wait().unwrap().is_none();
        reader.kill().and_then(|()| reader.wait()).unwrap();
        assert!(still_reading && !blocked, "{command:?}");
    }
}

/// Runs `check` in one gigabyte of address space.
fn check_capped(sandbox: &Sandbox) -> Ran {
    let mut shell = sandbox.program("sh");
    shell
        .args(["-c", "ulimit -v 1048576; exec \"$0\" \"$@\"", STEWARD])
        .args(sandbox.command(&["check"]).get_args());
    shell.output().unwrap().into()
}

#[test]
fn files_past_a_limit_are_refused_by_name_under_a_memory_cap() {
    let doubling = |first: String| {
        (1..30).fold(first, |text, n| {
            text + &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
        })
    };
    let oversize = [
        ("cron/jobs.json", "[".repeat(100_000), "deep"),
        (
            "cron/jobs.json",
            format!("[{}{{}}]", "{},".repeat(20_000)),
            "limit is 20000",
        ),
        (
            "cron/jobs.json",
            format!("[{}0]", "0,".repeat(4_000_000)),
            "values",
        ),
        (
            "config.yaml",
            format!("a: {}", "[".repeat(100_000)),
            "config.yaml",
        ),
        (
            "config.yaml",
            format!("a:\n{}x", "- ".repeat(100_000)),
            "deep",
        ),
        ("config.yaml", doubling("a0: &a0 x\n".into()), "alias"),
        (
            "config.yaml",
            doubling(format!("a0: &a0 {}\n", "x".repeat(100_000))),
            "alias",
        ),
    ];
    for (file, text, why) in oversize {
        let sandbox = home_with(&[]);
        sandbox.write(file, text);
        check_capped(&sandbox)
            .exits(3)
            .says("store-unreadable")
            .says(file)
            .says(why);
    }
    for file in ["cron/jobs.json", "config.yaml", ".env"] {
        let sandbox = home_with(&[]);
        std::fs::File::create(sandbox.home.join(file))
            .unwrap()
            .set_len(4 << 30)
            .unwrap();
        check_capped(&sandbox)
            .exits(3)
            .says(file)
            .says("Steward's limit");
    }
}

#[test]
fn variables_that_multiply_each_other_stay_under_a_memory_cap() {
    let sandbox = home_with(&[]);
    let copies: String = (0..40_000).map(|n| format!("V{n}=${{BIG}}\n")).collect();
    sandbox.write(".env", format!("BIG={}\n{copies}", "x".repeat(60_000)));
    check_capped(&sandbox).exits(0);
}

#[test]
fn a_ledger_past_the_row_limit_is_refused() {
    let sandbox = home_with(&[]);
    sandbox.execute(
        "cron/executions.db",
        "DROP TABLE executions; CREATE TABLE executions AS
         WITH RECURSIVE n(id) AS (SELECT 0 UNION ALL SELECT id + 1 FROM n WHERE id < 500000) \
         SELECT id FROM n",
    );
    check_capped(&sandbox).exits(3).says("limit is 500000");
}

#[test]
fn a_session_with_any_row_id_has_its_binding() {
    for row in [-1, 1_i64 << 32] {
        let sandbox = home_with(&[]);
        sandbox.add_session("s", json!({"session_key": "agent:main:telegram:dm:7"}));
        sandbox.execute("state.db", &format!("UPDATE sessions SET rowid = {row}"));
        assert_eq!(sandbox.listed(&["bindings"])[0]["session_id"], "s");
    }
}

/// `STEWARD_TEST_MUTATIONS` asks for a longer run.
#[test]
fn random_damage_to_any_store_never_crashes_a_command() {
    let rounds = std::env::var("STEWARD_TEST_MUTATIONS").map_or(12, |count| count.parse().unwrap());
    let mut dice = Dice(1);
    for home in ["homes/hermes-0.19", "homes/orchestrator-0.4"] {
        let sandbox = Sandbox::copy_of(home).with_flags(&["--now", "2026-12-23T14:00:00Z"]);
        let is_store = |path: &std::path::Path| {
            path.ends_with(".env")
                || path
                    .extension()
                    .is_some_and(|end| end == "json" || end == "yaml" || end == "db")
        };
        let stores: Vec<_> = tree(&sandbox.home)
            .into_iter()
            .filter(|(path, _)| is_store(path) && !path.starts_with("sessions"))
            .collect();
        for round in 0..rounds {
            let (path, Some(original)) = &stores[dice.below(stores.len())] else {
                continue;
            };
            let mut bytes = original.clone();
            for _ in 0..=dice.below(3 + bytes.len() / 2_000) {
                let at = dice.below(bytes.len());
                let likely = b"0199-:*/\"'[]{}&!\n ";
                bytes[at] = if dice.below(4) == 0 {
                    dice.below(256) as u8
                } else {
                    likely[dice.below(likely.len())]
                };
            }
            sandbox.write(path, bytes);
            for command in [
                "check",
                "fires --all",
                "bindings --all",
                "agenda",
                "profiles --files",
                "watch --once --from-start",
                "export out",
            ] {
                // A damaged key no longer marks its value as a secret, so the usual check of the output does not apply.
                let output = sandbox
                    .command(&command.split(' ').collect::<Vec<_>>())
                    .output()
                    .unwrap();
                let said = String::from_utf8_lossy(&output.stderr);
                assert!(
                    matches!(output.status.code(), Some(0 | 3)),
                    "{home}, round {round}, {path:?}, {command}: {said}"
                );
            }
            sandbox.write(path, original);
        }
    }
}

#[test]
fn extreme_numbers_times_and_cycles_never_crash_or_hang_a_command() {
    let extremes = [
        json!(0),
        json!(-1),
        json!(1e-9),
        json!(1e300),
        json!(i64::MAX),
        json!(i64::MIN),
        json!("9999-12-31T23:59:59-23:59"),
        json!("0000-01-01T00:00:00+23:59"),
    ];
    for value in extremes {
        let sandbox = home_with(&[
            job(
                "a",
                json!({"next_run_at": value, "last_run_at": value, "paused_at": value, "failure_streak": value}),
            ),
            job(
                "b",
                json!({"schedule": {"kind": "interval", "minutes": value}}),
            ),
            job(
                "c",
                json!({"schedule": {"kind": "once", "run_at": value}, "repeat": {"times": value, "completed": value}}),
            ),
            job(
                "d",
                json!({"schedule": {"kind": "cron", "expr": "0 9 * * *"}, "next_run_at": value}),
            ),
        ]);
        let first = "cron_a_99991231_235959";
        let id = value.as_i64().unwrap_or(1);
        sandbox.write("cron/ticker_heartbeat", value.to_string());
        sandbox.write("cron/output/a/9999-12-31_23-59-59.md", "");
        sandbox.add_fire(
            "a",
            json!({"claimed_at": value, "pid": value, "status": "running"}),
        );
        sandbox.add_fire("b", json!({"finished_at": value}));
        let session = json!({
            "source": "cron", "started_at": value, "ended_at": value, "end_reason": "compression", "input_tokens": value,
            "output_tokens": value, "cache_read_tokens": value, "estimated_cost_usd": value, "message_count": value,
        });
        sandbox.add_session(
            first,
            with(session.clone(), json!({"parent_session_id": "loop"})),
        );
        sandbox.add_session("loop", with(session, json!({"parent_session_id": first})));
        sandbox.add_message("loop", "needle", json!({"id": id, "timestamp": value}));
        sandbox.add_reply(
            "r",
            json!({"state": "pending", "created_at": value, "attempts": value}),
        );
        let commands = "check,check --format prometheus,jobs,jobs a,jobs b,jobs c,agenda --hours \
                        1,fires,sessions,bindings,obligations,profiles,transcript loop \
                        --chain,export out --yes";
        for command in commands.split(',') {
            let ran = sandbox.run(&command.split(' ').collect::<Vec<_>>());
            assert!(
                matches!(ran.code, Some(0 | 3)),
                "{value}, {command}: {}",
                ran.said()
            );
        }
        sandbox
            .run(&["watch", "--once", "--from-start"])
            .exits(0)
            .says("needle");
    }
}
