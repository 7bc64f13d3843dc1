//! What every list command promises: its fields, its window and inert text.

use super::kit::*;
use crate::support::Ran;
use serde_json::json;

#[test]
fn each_list_has_its_promised_fields() {
    let (sandbox, _) = recorded("0.19");
    let (with_notes, _) = recorded("0.20");
    let promises: [(&[&str], &str, &str); 9] = [
        (&["profiles"], "profiles", "name flavor"),
        (
            &["jobs"],
            "jobs",
            "profile id name state schedule next_run_at last_status",
        ),
        (
            &["fires"],
            "fires",
            "profile id job_id status claimed_at session_id session_chain output_file delivery \
             obligations",
        ),
        (&["sessions"], "sessions", "profile id started_at"),
        (
            &["bindings"],
            "bindings",
            "profile session_key session_id platform chat_id thread_id current trigger job_id",
        ),
        (
            &["obligations"],
            "obligations",
            "profile id state platform chat_id",
        ),
        (
            &["transcript", "20261221_050138_9daf3004"],
            "messages",
            "id role text active",
        ),
        (
            &["check"],
            "findings",
            "profile job_id code severity message hint",
        ),
        (
            &["notepad", "inbox-triage"],
            "entries",
            "key value updated_at",
        ),
    ];
    for (command, list, fields) in promises {
        let answer = if list == "entries" {
            &with_notes
        } else {
            &sandbox
        }
        .json(command);
        assert_eq!(pick(&answer, "version problems"), json!([1, []]), "{list}");
        assert!(!items(&answer[list]).is_empty(), "{list}");
        for (row, field) in items(&answer[list])
            .iter()
            .flat_map(|row| fields.split(' ').map(move |field| (row, field)))
        {
            let value = row
                .get(field)
                .unwrap_or_else(|| panic!("{list} lacks {field}"));
            if let Some(time) = value.as_str().filter(|_| field.ends_with("_at")) {
                time.parse::<jiff::Timestamp>().unwrap();
            }
        }
    }
}

#[test]
fn a_limit_keeps_the_first_rows_and_says_that_there_are_more() {
    let (sandbox, _) = recorded("0.19");
    for (list, time) in [
        ("fires", "claimed_at"),
        ("sessions", "started_at"),
        ("obligations", "created_at"),
        ("bindings", ""),
    ] {
        let all = sandbox.listed(&[list]);
        let cut = sandbox.json(&[list, "--limit", "3"]);
        assert_eq!(items(&cut[list]), &all[..3]);
        assert_eq!(pick(&cut, "more total"), json!([true, all.len()]));
        let times = all
            .iter()
            .filter_map(|row| row[time].as_str())
            .map(|at| at.parse::<jiff::Timestamp>().unwrap());
        assert!(times.rev().is_sorted(), "{list} is newest first");
        assert_eq!(
            sandbox
                .run(&[list, "--limit", "3"])
                .exits(0)
                .says("--all")
                .stdout
                .lines()
                .count(),
            4
        );
        assert_eq!(
            sandbox.json(&[list, "--limit", &all.len().to_string()])["more"],
            false
        );
    }
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let (sandbox, _) = recorded("0.19");
    let commands: [(&[&str], i32); 6] = [
        (&["jobs"], 0),
        (&["fires", "--json"], 0),
        (&["agenda"], 0),
        (&["watch", "--from-start"], 0),
        (&["watch"], 0),
        (&["check"], 3),
    ];
    for (command, code) in commands {
        let closed = std::io::pipe().unwrap().1;
        let ran = Ran::from(sandbox.command(command).stdout(closed).output().unwrap()).exits(code);
        assert_eq!(ran.stderr, "", "{command:?}");
    }
}

#[test]
fn escape_sequences_in_stored_text_are_shown_and_never_obeyed() {
    let nasty = "zap\x1b[2J\x1b]52;c;AA\x07\u{9b}1m\u{202e}\r\x08";
    let sandbox = home_with(&[job(
        "a",
        json!({"name": nasty, "prompt": nasty, "last_status": "error", "last_error": nasty}),
    )]);
    sandbox.write("SOUL.md", nasty);
    sandbox.write(format!("profiles/{nasty}/config.yaml"), "model: m");
    sandbox.add_fire("a", json!({"status": "failed", "error": nasty}));
    sandbox.add_session(
        "s",
        json!({"title": nasty, "session_key": "agent:main:telegram:dm:7", "chat_id": "7", "display_name": nasty}),
    );
    sandbox.add_message("s", nasty, json!({}));
    sandbox.add_reply("r", json!({"state": "failed", "last_error": nasty}));
    let commands = "jobs,jobs a,fires,agenda,sessions,bindings,bindings \
                    7,obligations,check,profiles,profiles --files,transcript s,search zap,watch \
                    --once --from-start,export out";
    let in_both_forms = commands
        .split(',')
        .flat_map(|command| [command.to_owned(), format!("{command} --json")]);
    for command in in_both_forms.chain(["check --format prometheus".into()]) {
        let said = sandbox
            .run(&command.split(' ').collect::<Vec<_>>())
            .says("zap")
            .said();
        assert!(
            !said.contains(
                |letter: char| letter != '\n' && letter.is_control() || letter == '\u{202e}'
            ),
            "{command}: {said:?}"
        );
    }
    assert_eq!(
        sandbox.listed(&["transcript", "s"])[0]["text"],
        nasty,
        "JSON keeps the exact text"
    );
}

#[test]
fn a_job_record_is_printed_whole_but_for_its_secrets() {
    let plain = job(
        "plain",
        json!({"prompt": "東京 \"quoted\"\n", "later_field": {"ratio": 0.1, "list": [null]}}),
    );
    let hiding = [
        json!({"api_key": "CANARY"}),
        json!({"extra": [{"headers": {"Authorization": ["CANARY"]}}]}),
        json!({"args": ["run", "--password", "CANARY"]}),
        json!({"prompt": "use sk-CANARYabcdefghijklmnop"}),
        json!({"origin": {"session_key": "ghp_CANARYabcdefghijklmnop"}}),
        json!({"prompt": "line\nsk-CANARYabcdefghijklmnop"}),
    ];
    let hiding = hiding
        .into_iter()
        .enumerate()
        .map(|(index, fields)| job(&format!("secret-{index}"), fields));
    let jobs: Vec<_> = [plain.clone()].into_iter().chain(hiding).collect();
    let listed = home_with(&jobs).listed(&["jobs"]);
    assert_eq!((listed.len(), &listed[0]["record"]), (7, &plain));
    for record in listed[1..].iter().map(|job| job["record"].to_string()) {
        assert!(
            record.contains("[masked]") && !record.contains("CANARY"),
            "{record}"
        );
    }
}
