//! Transcripts and search, and the files that neither may open.

use super::kit::*;
use crate::support::{Ran, STEWARD, Sandbox, cannot_run};
use serde_json::json;

#[test]
fn a_transcript_marks_what_left_the_context_and_reads_every_kind_of_row() {
    let sandbox = home_with(&[]);
    sandbox.add_message("orphan", "null", json!({"active": null}));
    sandbox.add_message(
        "orphan",
        "old",
        json!({"active": 0, "compacted": 1, "timestamp": NOW_EPOCH}),
    );
    sandbox.add_message("orphan", "undone", json!({"active": 0}));
    sandbox.add_message(
        "orphan",
        "",
        json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": "{}"}}]}),
    );
    let parts = json!([{"type": "text", "text": "See:"}, {"type": "image_url", "image_url": {"url": "data:AAAA"}}]);
    sandbox.execute(
        "state.db",
        &format!(
            "INSERT INTO messages (session_id, role, content, timestamp) VALUES ('orphan', \
             'user', char(0) || 'json:{parts}', 1)"
        ),
    );
    let messages = sandbox.listed(&["transcript", "orphan"]);
    assert_eq!(
        column(&messages, "text"),
        json!(["null", "old", "undone", "", "See:\n[image]"])
    );
    assert_eq!(
        column(&messages, "active"),
        json!([true, false, false, true, true])
    );
    sandbox
        .run(&["transcript", "orphan"])
        .exits(0)
        .says("[compacted]\n  old")
        .says("[rewound]\n  undone")
        .says("calls ls {}");
    assert_eq!(
        column(&sandbox.listed(&["search", "see:"]), "message_id"),
        json!([5])
    );
    assert!(sandbox.listed(&["search", "AAAA"]).is_empty());
    sandbox
        .run(&["transcript", "absent"])
        .exits(1)
        .says("no session");
}

#[test]
fn a_chain_is_walked_from_any_of_its_sessions() {
    let (sandbox, _) = recorded("0.19");
    let chain = [
        "cron_6a1649d8a086_20261222_020017",
        "20261222_020103_be5ce0",
        "20261222_020153_fea0cc",
    ];
    let each = chain.map(|id| sandbox.listed(&["transcript", id]));
    assert!(each.iter().all(|messages| !messages.is_empty()));
    for id in chain {
        assert_eq!(
            sandbox.listed(&["transcript", id, "--chain"]),
            each.concat()
        );
    }
    sandbox
        .run(&["transcript", "20261222_02"])
        .exits(2)
        .says(chain[1])
        .says(chain[2]);
}

#[test]
fn credentials_are_masked_until_revealed_and_the_homes_own_always() {
    let sandbox = home_with(&[]);
    let pasted = "sk-abcdefghijklmnopqrstuvwx";
    sandbox.write(".env", "TELEGRAM_BOT_TOKEN=CANARY-own\n");
    sandbox.add_message(
        "s",
        &format!("use {pasted} or CANARY-own"),
        json!({"tool_calls": [{"name": "sh", "arguments": format!("{pasted} CANARY-own")}]}),
    );
    for command in [
        &["transcript", "s"][..],
        &["search", "use"],
        &["watch", "--once", "--from-start"],
    ] {
        assert!(
            !sandbox
                .run(command)
                .says("use [masked] or [masked]")
                .said()
                .contains(pasted)
        );
        sandbox
            .run(&[command, &["--reveal"]].concat())
            .says(&format!("use {pasted} or [masked]"));
    }
    assert!(
        sandbox.listed(&["search", "ARY-ow", "--reveal"]).is_empty(),
        "a search cannot spell a secret out"
    );
}

#[test]
fn the_index_and_the_scan_find_the_same_and_the_query_is_plain_text() {
    let texts = [
        "cats AND dogs",
        "cats, dogs",
        "say \"hello there",
        "role:user NEAR(a b)",
        "star* -minus ^top",
        "100% a_b",
        "Größe 温度",
    ];
    let queries = [
        ("ATS and DOG", 0),
        ("\"hello", 2),
        ("role:user", 3),
        ("NEAR(a", 3),
        ("star*", 4),
        ("^top", 4),
        ("%", 5),
        ("a_b", 5),
        ("GRÖ", 6),
        ("温", 6),
    ];
    let (sandbox, _) = recorded("0.19");
    assert!(
        sandbox
            .writer("state.db")
            .table_exists(None, "messages_fts")
            .unwrap()
    );
    for text in &texts {
        sandbox.add_message("probe", text, json!({}));
    }
    for (query, text) in queries {
        let hits = sandbox.listed(&["search", query]);
        assert_eq!(
            hits,
            sandbox.listed(&["search", query, "--scan"]),
            "{query}"
        );
        let own: Vec<_> = hits
            .into_iter()
            .filter(|hit| hit["session_id"] == "probe")
            .collect();
        assert_eq!(column(&own, "snippet"), json!([texts[text]]), "{query}");
    }
    assert!(sandbox.listed(&["search", "cats OR hello"]).is_empty());
    sandbox.execute(
        "state.db",
        "DELETE FROM messages_fts; DELETE FROM messages_fts_trigram",
    );
    let count = |flags: &[&str]| sandbox.listed(&[&["search", "cats"], flags].concat()).len();
    assert_eq!(
        [count(&[]), count(&["--scan"])],
        [0, 2],
        "the index is what answered"
    );
    sandbox.execute(
        "state.db",
        "DROP TABLE messages_fts; DROP TABLE messages_fts_trigram",
    );
    assert_eq!(count(&[]), 2);
}

#[test]
fn search_covers_every_profile_newest_first() {
    let sandbox = home_with(&[]);
    sandbox.add_message("s", "a needle", json!({}));
    sandbox.add_row(
        "profiles/ops/state.db",
        "messages",
        json!({"session_id": "t", "role": "user", "content": "Needles", "timestamp": NOW_EPOCH}),
    );
    assert_eq!(
        column(&sandbox.listed(&["search", "needle"]), "profile"),
        json!(["ops", "default"])
    );
    assert_eq!(
        column(
            &sandbox.listed(&["search", "needle", "-p", "default"]),
            "session_id"
        ),
        json!(["s"])
    );
    assert_eq!(
        sandbox.json(&["search", "needle", "--limit", "1"])["more"],
        true
    );
}

fn traced(sandbox: &Sandbox, command: &str) -> Option<String> {
    let mut strace = sandbox.program("strace");
    strace.args(["-f", "-e", "trace=/^open", "-o", "trace", STEWARD]);
    let ran = Ran::from(
        strace
            .args(
                sandbox
                    .command(&command.split(' ').collect::<Vec<_>>())
                    .get_args(),
            )
            .output()
            .ok()?,
    );
    (!ran.stderr.starts_with("strace:"))
        .then(|| std::fs::read_to_string(sandbox.beside("trace")).unwrap())
}

#[test]
fn no_request_dump_is_ever_opened() {
    let (sandbox, _) = recorded("0.20");
    assert!(
        sandbox
            .home
            .join("profiles/billing/sessions")
            .read_dir()
            .unwrap()
            .next()
            .is_some()
    );
    let commands = "watch --once --from-start,search model --scan,transcript \
                    cron_a386995bfa14_20261223_093018,profiles \
                    --files,bindings,sessions,fires,check,export out --yes";
    for command in commands.split(',') {
        let Some(opened) = traced(&sandbox, command) else {
            return cannot_run("strace is missing or not allowed");
        };
        assert!(
            opened.contains("billing/") && !opened.contains("request_dump"),
            "{command}:\n{opened}"
        );
    }
}
