//! Log lines: their links, their zone, rotation, and how much of a large log is read.

use crate::reading::kit::{column, home_with, items, job};
use crate::support::{Sandbox, eventually};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};

const FAILURE: &str = "2026-06-15 13:00:20,500 ERROR cron.scheduler: Job 'digest' broke\n\
    Traceback (most recent call last):\n  File \"x.py\", line 1\nKeyError: sk-CANARY-0123456789abcdef \x1b[2J\n";

/// A server two hours ahead of UTC, whose profile is set to another zone. The fire is at 11:00 UTC.
fn home() -> Sandbox {
    let home = home_with(&[
        job("abcdefabcdef", json!({"name": "digest"})),
        job("other", json!({})),
    ]);
    home.write("config.yaml", "timezone: America/Los_Angeles\n");
    home.write(".env", "OPENAI_API_KEY=sk-CANARY-0123456789abcdef\n");
    let times = json!({"id": "fire-1", "claimed_at": "2026-06-15T04:00:00-07:00", "finished_at": "2026-06-15T04:00:30-07:00"});
    home.add_fire("abcdefabcdef", times);
    home.add_session("cron_abcdefabcdef_20260615_040000", json!({}));
    home.write(
        "logs/agent.log.1",
        "2026-06-15 12:00:00,000 INFO gateway.run: before\n\
         2026-06-15 13:00:00,100 INFO cron.scheduler: Starting 'digest' (ID: abcdefabcdef)\n",
    );
    let newest = format!(
        "2026-06-15 13:00:05,000 INFO [cron_abcdefabcdef_20260615_040000] agent: thinking\n\
         2026-06-15 13:00:06,000 INFO [20260615_125900_chat] agent: a chat\n\
         2026-06-15 13:00:07,000 INFO cron.jobs: Job 'other' is due\n\
         2026-06-15 13:00:08,000 WARNING storage: slow disk\n\
         {FAILURE}2026-06-15 13:00:29,000 INFO cron.scheduler: Job 'abcdefabcdef' is closed\n\
         2026-06-15 13:30:00,000 INFO gateway.run: after\n"
    );
    home.write("logs/agent.log", newest);
    home.write(
        "logs/errors.log",
        format!("2026-06-15 13:00:08,000 WARNING storage: slow disk\n{FAILURE}"),
    );
    home
}

fn lines(home: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    items(&home.json(&[&["logs"], arguments].concat())["lines"]).to_vec()
}

#[test]
fn a_fires_lines_are_linked_once_each_in_any_zone() {
    let mut home = home();
    let found = lines(&home, &["--fire", "fire-1"]);
    assert_eq!(
        column(&found, "link"),
        json!(["exact", "exact", "nearby", "exact", "exact"])
    );
    assert_eq!(
        (&found[0]["time"], &found[0]["file"]),
        (&json!("2026-06-15T11:00:00.1Z"), &json!("logs/agent.log.1"))
    );
    assert!(
        found[3]["message"]
            .as_str()
            .unwrap()
            .contains("line 1\nKeyError: [masked]")
    );
    assert!(!home.run(&["logs"]).says("^[[2J").stdout.contains('\x1b'));
    home.env.insert("TZ".into(), "Asia/Tokyo".into());
    assert_eq!(lines(&home, &["--fire", "fire-1"]), found);
}

#[test]
fn lines_are_narrowed_by_job_level_text_and_limit() {
    let home = home();
    let all = lines(&home, &["--all"]);
    assert_eq!(
        column(&all, "fire_id"),
        json!([
            null, "fire-1", "fire-1", null, null, "fire-1", "fire-1", "fire-1", null
        ])
    );
    assert_eq!(lines(&home, &["digest"]).len(), 5);
    assert_eq!(
        column(&lines(&home, &["other"]), "message"),
        json!(["Job 'other' is due"])
    );
    assert_eq!(
        column(&lines(&home, &["--level", "WARNING"]), "level"),
        json!(["WARNING", "ERROR"])
    );
    assert_eq!(lines(&home, &["--limit", "2"]), all[7..]);
    assert_eq!(lines(&home, &["--grep", "Slow"]).len(), 1);
    assert_eq!(lines(&home, &["--grep", "0123456789abcdef"]).len(), 0);
    home.run(&["logs", "--fire", "absent"])
        .exits(1)
        .says("there is no fire");
}

#[test]
fn following_loses_nothing_at_a_rotation() {
    let home = home();
    let mut child = home
        .command(&["logs", "--follow", "--json", "--limit", "1"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut printed = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || {
        serde_json::from_str::<Value>(&printed.next().unwrap().unwrap()).unwrap()["message"].clone()
    };
    let append = |file: &str, second: u8, message: &str| {
        let mut log = std::fs::File::options()
            .append(true)
            .create(true)
            .open(home.home.join(file))
            .unwrap();
        log.write_all(
            format!("2026-06-15 13:40:{second:02},000 WARNING a: {message}\n").as_bytes(),
        )
        .unwrap();
    };
    assert_eq!(next(), "after");
    append("logs/agent.log", 1, "one");
    append("logs/errors.log", 1, "one");
    std::fs::rename(
        home.home.join("logs/agent.log"),
        home.home.join("logs/agent.log.1"),
    )
    .unwrap();
    append("logs/agent.log", 2, "two");
    assert_eq!([next(), next()], ["one", "two"]);
    append("logs/agent.log", 3, "three");
    assert_eq!(next(), "three");
    drop(printed);
    eventually("it to see that nobody reads", || child.try_wait().unwrap());
}

#[test]
fn one_fire_is_found_without_reading_the_log() {
    let home = home();
    // With no job named near the log's end, a chat's session shows the zone.
    home.add_session("20260615_130001_chat", json!({}));
    let filler = |hour: u8| {
        format!(
            "2026-06-15 {hour:02}:00:00,000 INFO gateway.run: {}\n",
            "x".repeat(200)
        )
        .repeat(80_000)
    };
    let own = std::fs::read_to_string(home.home.join("logs/agent.log")).unwrap();
    home.write("logs/agent.log", [filler(12), own, filler(14)].concat());
    std::fs::remove_file(home.home.join("logs/agent.log.1")).unwrap();
    // The shell's own count includes its child's, once that has been waited for.
    let counted = "\"$0\" \"$@\" && grep rchar /proc/$$/io >&2";
    let steward = home.command(&["logs", "--fire", "fire-1"]);
    let output = home
        .program("sh")
        .args(["-c", counted])
        .arg(steward.get_program())
        .args(steward.get_args())
        .output()
        .unwrap();
    let ran = crate::support::Ran::from(output).says("thinking");
    let bytes: u64 = ran
        .stderr
        .split_whitespace()
        .last()
        .unwrap()
        .parse()
        .unwrap();
    assert!(
        (100_000..2_000_000).contains(&bytes),
        "{bytes} bytes of 39 MB were read"
    );
}
