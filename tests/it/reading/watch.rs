//! Replaying what `watch` prints gives exactly the database, however it is stopped and started.

use super::kit::*;
use crate::support::{CONFIG, Ran, Sandbox, eventually, fixture, hermes};
use nix::sys::signal::{Signal, kill};
use rusqlite::Connection;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::process::{Child, Command};

const RESUME: [&str; 4] = ["watch", "--from-start", "--cursor-file", "cursor"];

/// By id: session, text and whether it is active.
type Messages = BTreeMap<i64, Value>;

fn events(printed: &str) -> Vec<Value> {
    let whole_lines = printed
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'));
    whole_lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn catching_up(sandbox: &Sandbox) -> Command {
    sandbox.command(&[&RESUME[..], &["--once"]].concat())
}

fn catch_up(sandbox: &Sandbox) -> Vec<Value> {
    events(
        &Ran::from(catching_up(sandbox).output().unwrap())
            .exits(0)
            .stdout,
    )
}

fn replay(events: &[Value]) -> Messages {
    let mut messages = Messages::new();
    for (event, id) in events
        .iter()
        .filter_map(|event| Some((event, event["message_id"].as_i64()?)))
    {
        match event["type"].as_str().unwrap() {
            "message_removed" => messages.remove(&id),
            _ => messages.insert(id, pick(event, "session_id text active")),
        };
    }
    messages
}

fn stored(db: &Connection) -> Messages {
    let sql = "SELECT id, json_array(session_id, ifnull(content, ''), json(iif(active = 0, \
               'false', 'true'))) FROM messages";
    let read = |row: &rusqlite::Row<'_>| {
        Ok((
            row.get(0)?,
            serde_json::from_str(&row.get::<_, String>(1)?).unwrap(),
        ))
    };
    db.prepare(sql)
        .unwrap()
        .query_map([], read)
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// A watch that keeps running, until it is stopped or the test ends.
struct Running(Child, std::path::PathBuf);

impl Running {
    fn start(sandbox: &Sandbox) -> Self {
        let path = sandbox.beside("events");
        Self(
            sandbox
                .command(&RESUME)
                .stdout(std::fs::File::create(&path).unwrap())
                .spawn()
                .unwrap(),
            path,
        )
    }

    fn events(&self) -> Vec<Value> {
        events(&std::fs::read_to_string(&self.1).unwrap())
    }

    fn wait_for(&self, fields: Value) {
        let fits = |event: &Value| with(event.clone(), fields.clone()) == *event;
        eventually(&fields.to_string(), || {
            self.events().iter().any(fits).then_some(())
        });
    }

    fn stop(mut self) -> Vec<Value> {
        kill(
            nix::unistd::Pid::from_raw(self.0.id() as i32),
            Signal::SIGTERM,
        )
        .unwrap();
        assert!(self.0.wait().unwrap().success());
        self.events()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Does to a database what Hermes does.
struct Writer {
    db: Connection,
    dice: Dice,
    sessions: usize,
}

impl Writer {
    fn new(sandbox: &Sandbox, seed: u64) -> Self {
        Self {
            db: sandbox.writer("state.db"),
            dice: Dice(seed),
            sessions: 0,
        }
    }

    fn act(&mut self) {
        let action = if self.sessions == 0 {
            0
        } else {
            self.dice.below(11)
        };
        let number = self.dice.below(1_000);
        self.sessions += usize::from(action == 0);
        let session = format!(
            "'s{}'",
            if action == 0 {
                self.sessions - 1
            } else {
                self.dice.below(self.sessions)
            }
        );
        let append = |role: &str, calls: &str| {
            format!(
                "INSERT INTO messages (session_id, role, content, tool_calls, timestamp)
                 SELECT id, '{role}', 'text {number}', {calls}, 1 FROM sessions WHERE id = \
                 {session}"
            )
        };
        let own = format!("session_id = {session}");
        let last = format!("id = (SELECT max(id) FROM messages WHERE session_id = {session})");
        let sql = match action {
            0 => format!(
                "INSERT INTO sessions (id, source, started_at) VALUES ({session}, 'cli', 1)"
            ),
            1 | 2 => append("user", "NULL"),
            3 => format!(
                "{}; {}",
                append("assistant", r#"'[{"id": "c", "name": "ls"}]'"#),
                append("tool", "NULL")
            ),
            // A gap in the ids puts earlier rows far behind the newest.
            4 => format!(
                "UPDATE sqlite_sequence SET seq = seq + {number} * 9; {}",
                append("user", "NULL")
            ),
            5 => format!("UPDATE messages SET active = 1 - active WHERE {last}"),
            6 => format!(
                "UPDATE messages SET active = 0, compacted = 1 WHERE {own}; {}",
                append("user", "NULL")
            ),
            7 => format!("DELETE FROM messages WHERE {last}"),
            8 => format!("UPDATE messages SET content = 'edit {number}' WHERE {own} AND id % 2"),
            9 => format!(
                "UPDATE sessions SET ended_at = 2, end_reason = 'cli_close' WHERE id = {session}"
            ),
            _ => format!(
                "DELETE FROM messages WHERE {own}; DELETE FROM sessions WHERE id = {session} AND \
                 {number} < 300"
            ),
        };
        self.db
            .execute_batch(&format!("BEGIN; {sql}; COMMIT"))
            .unwrap();
    }

    fn burst(&mut self) {
        for _ in 0..=self.dice.below(25) {
            self.act();
        }
    }
}

#[test]
fn replay_equals_the_database_across_stops_and_restarts() {
    for seed in 0..6 {
        let sandbox = Sandbox::new();
        let mut writer = Writer::new(&sandbox, seed);
        let mut told = Vec::new();
        for round in 0..8 {
            writer.burst();
            if round % 4 == 1 {
                let running = Running::start(&sandbox);
                let marker = format!("marker {round}");
                sandbox.add_message("orphan", &marker, json!({}));
                running.wait_for(json!({"text": marker}));
                writer.burst();
                let wanted = stored(&writer.db);
                eventually("the replay to catch up", || {
                    (replay(&[told.clone(), running.events()].concat()) == wanted).then_some(())
                });
                told.extend(running.stop());
            } else {
                told.extend(catch_up(&sandbox));
                assert_eq!(
                    catch_up(&sandbox),
                    Vec::<Value>::new(),
                    "seed {seed}: a clean restart repeats nothing"
                );
            }
            assert_eq!(
                replay(&told),
                stored(&writer.db),
                "seed {seed}, round {round}"
            );
        }
        assert_eq!(column(&told, "cursor"), (1..=told.len()).collect::<Value>());
        for session in (0..writer.sessions).map(|number| format!("s{number}")) {
            let kinds: Vec<_> = told
                .iter()
                .filter(|event| event["session_id"] == session)
                .map(|event| &event["type"])
                .collect();
            let open = writer.db.query_row(
                "SELECT ended_at IS NULL FROM sessions WHERE id = ?",
                [&session],
                |row| row.get::<_, bool>(0),
            );
            let count = |kind: &str| kinds.iter().filter(|own| **own == kind).count();
            if open.is_ok() || !kinds.is_empty() {
                assert_eq!(kinds[0], "session_started", "seed {seed}, {session}");
                assert_eq!(
                    [count("session_started"), count("session_ended")],
                    [1, usize::from(open != Ok(true))]
                );
            }
        }
    }
}

#[test]
fn a_kill_loses_nothing_even_if_what_was_just_told_changes_before_the_restart() {
    let mut kills = 0;
    for seed in 0..8 {
        let sandbox = Sandbox::new();
        let mut writer = Writer::new(&sandbox, seed);
        let mut told = Vec::new();
        for round in 0..8 {
            writer.burst();
            let mut doomed = catching_up(&sandbox);
            doomed
                .env("STEWARD_FAILPOINT", "watch-flushed")
                .env("STEWARD_FAILPOINT_SKIP", (round % 4).to_string());
            let ran = Ran::from(doomed.output().unwrap());
            kills += usize::from(ran.code.is_none());
            told.extend(events(&ran.stdout));
            writer.burst();
            told.extend(catch_up(&sandbox));
            assert_eq!(
                replay(&told),
                stored(&writer.db),
                "seed {seed}, round {round}"
            );
        }
    }
    assert!(kills > 32);
}

#[test]
fn it_starts_now_and_then_tells_of_old_rows_fires_and_obligations_that_change() {
    let sandbox = home_with(&[]);
    sandbox.add_session("s", json!({}));
    sandbox.add_message("s", "old", json!({}));
    sandbox.add_fire("a", json!({"status": "running"}));
    sandbox.add_reply("r", json!({"state": "pending"}));
    let kinds = || {
        column(
            &events(
                &sandbox
                    .run(&["watch", "--once", "--cursor-file", "cursor"])
                    .exits(0)
                    .stdout,
            ),
            "type",
        )
    };
    assert_eq!(kinds(), json!([]));
    sandbox.execute(
        "state.db",
        "UPDATE messages SET active = 0; UPDATE sessions SET ended_at = 2; UPDATE \
         delivery_obligations SET state = 'failed'",
    );
    sandbox.execute(
        "cron/executions.db",
        "UPDATE executions SET status = 'completed'",
    );
    assert_eq!(
        kinds(),
        json!([
            "message_changed",
            "session_ended",
            "fire_changed",
            "obligation_changed"
        ])
    );
}

#[test]
fn a_running_watch_notices_a_new_profile_and_a_replaced_database() {
    let sandbox = Sandbox::new();
    sandbox.add_message("s", "before", json!({}));
    let running = Running::start(&sandbox);
    running.wait_for(json!({"text": "before"}));
    catching_up(&sandbox)
        .output()
        .map(Ran::from)
        .unwrap()
        .exits(1)
        .says("another watch");
    let other = Sandbox::new();
    other.add_message("t", "after", json!({}));
    std::fs::rename(other.home.join("state.db"), sandbox.home.join("state.db")).unwrap();
    running.wait_for(json!({"text": "after"}));
    running.wait_for(json!({"type": "message_removed", "session_id": "s", "message_id": 1}));
    sandbox.write("profiles/new/config.yaml", CONFIG);
    sandbox.add_row(
        "profiles/new/state.db",
        "messages",
        json!({"session_id": "n", "role": "user", "content": "hi", "timestamp": 1}),
    );
    running.wait_for(json!({"profile": "new", "text": "hi"}));
    assert_eq!(running.stop().len(), 4);
}

#[test]
fn an_unreadable_database_is_not_taken_for_an_empty_one() {
    let sandbox = Sandbox::new();
    sandbox.add_message("s", "kept", json!({}));
    assert_eq!(catch_up(&sandbox).len(), 1);
    sandbox.write("state.db", [0; 8_192]);
    assert_eq!(
        catching_up(&sandbox)
            .output()
            .map(Ran::from)
            .unwrap()
            .exits(3)
            .says("state.db")
            .stdout,
        ""
    );
}

#[test]
fn a_newer_or_foreign_cursor_file_is_refused_and_left_alone() {
    let (sandbox, refused) = (Sandbox::new(), |sandbox: &Sandbox, why| {
        let before = std::fs::read(sandbox.beside("cursor")).unwrap();
        Ran::from(catching_up(sandbox).output().unwrap())
            .exits(1)
            .says(why);
        assert_eq!(std::fs::read(sandbox.beside("cursor")).unwrap(), before);
    });
    catch_up(&sandbox);
    sandbox
        .run(&[
            "watch",
            "--once",
            "--cursor-file",
            "cursor",
            "-p",
            "default",
        ])
        .exits(1)
        .says("all profiles");
    sandbox.execute("../cursor", "PRAGMA user_version = 2");
    refused(&sandbox, "newer Steward");
    sandbox.execute("../cursor", "PRAGMA application_id = 0");
    refused(&sandbox, "not a cursor file");
    sandbox.write(
        "../cursor",
        "my shopping list, which is long enough to be taken for a header\n".repeat(4),
    );
    refused(&sandbox, "not a cursor file");
    sandbox
        .run(&["watch", "--once", "--cursor-file", "home/cursor"])
        .exits(1)
        .says("inside the home");
}

#[test]
fn a_version_1_cursor_file_resumes_where_it_stopped() {
    let (sandbox, _) = recorded("0.13");
    std::fs::copy(
        fixture("cursor-v1/hermes-0.13.cursor"),
        sandbox.beside("cursor"),
    )
    .unwrap();
    sandbox.execute("state.db", "DELETE FROM messages WHERE id = 2");
    let told = catch_up(&sandbox);
    assert_eq!(
        sorted(&told, "type message_id"),
        [r#"["message_removed",2]"#]
    );
    assert!(told[0]["cursor"].as_i64() > Some(1));
}

#[test]
fn it_follows_the_real_hermes_through_appends_compaction_and_deletes() {
    for python in hermes::all() {
        let sandbox = Sandbox::new();
        let hermes = |script: &str| {
            let script = format!(
                "from hermes_state import SessionDB\ndb = SessionDB()\n{script}\ndb.close()"
            );
            Ran::from(
                sandbox
                    .program(&python)
                    .env("HERMES_HOME", &sandbox.home)
                    .args(["-c", &script])
                    .output()
                    .unwrap(),
            )
            .exits(0);
        };
        let running = Running::start(&sandbox);
        hermes(
            "for s in 'ab': db.create_session(s, 'cli'); db.append_message(s, 'user', 'question ' \
             + s)\ndb.append_message('a', 'assistant', None, tool_calls=[{'id': 'c', 'function': \
             {'name': 'ls', 'arguments': '{}'}}])\ndb.append_message('a', 'tool', 'files', \
             tool_call_id='c', tool_name='ls')",
        );
        running.wait_for(json!({"type": "tool_result", "tool_name": "ls"}));
        hermes(
            "db.archive_and_compact('a', [{'role': 'user', 'content': 'summary'}]); \
             db.delete_session('b'); db.end_session('a', 'cli_close')",
        );
        running.wait_for(json!({"type": "session_ended", "session_id": "a"}));
        running.wait_for(json!({"type": "session_ended", "session_id": "b"}));
        running.wait_for(json!({"type": "message_changed", "standing": "compacted"}));
        let told = [running.stop(), catch_up(&sandbox)].concat();
        assert_eq!(replay(&told), stored(&sandbox.writer("state.db")));
    }
}

#[test]
fn starting_now_on_an_unreadable_database_does_not_replay_its_history_later() {
    let sandbox = Sandbox::new();
    sandbox.add_message("s", "old", json!({}));
    let whole = std::fs::read(sandbox.home.join("state.db")).unwrap();
    let watch = ["watch", "--once", "--cursor-file", "cursor"];
    sandbox.write("state.db", [0; 8_192]);
    sandbox.run(&watch).exits(3);
    sandbox.write("state.db", whole);
    assert_eq!(sandbox.run(&watch).exits(0).stdout, "");
    sandbox.add_message("s", "new", json!({}));
    assert_eq!(
        column(&events(&sandbox.run(&watch).exits(0).stdout), "text"),
        json!(["new"])
    );
}
