//! What only Hermes 0.22 records, against what was logged while its gateway ran.

use super::kit::*;
use serde_json::{Value, json};

#[track_caller]
fn by_id<'a>(rows: &'a [Value], id: &Value) -> &'a Value {
    let found = rows.iter().find(|row| row["id"] == *id);
    found.unwrap_or_else(|| panic!("{id} is not listed"))
}

/// The chats that a fire posted to, and that did or did not accept.
fn posted(fire: &Value, accepted: bool) -> Vec<&str> {
    let posts = items(&fire["posts"])
        .iter()
        .filter(|post| post["accepted"] == accepted);
    let mut chats: Vec<_> = posts.map(|post| post["target"].as_str().unwrap()).collect();
    chats.dedup();
    chats
}

/// The fixture has no logs, so each post that ended gets a line of the form that Hermes writes for it.
fn with_sends_logged() -> (crate::support::Sandbox, Value) {
    const SERVER_OFFSET: i64 = 3_600;
    let (sandbox, truth) = recorded("0.22");
    for (profile, own) in truth["profiles"].as_object().unwrap() {
        let mut lines = vec!["2026-12-01 00:00:00,000 INFO gateway.run: up\n".to_owned()];
        for fire in items(&own["fires"]) {
            let posts = items(&fire["posts"]).iter();
            for post in posts.filter(|_| fire["queue_state"] != "unknown") {
                let millisecond = (post["at"].as_f64().unwrap() * 1e3) as i64;
                let wall =
                    jiff::Timestamp::from_second(millisecond / 1_000 + SERVER_OFFSET).unwrap();
                let [job, chat] = [&fire["job_id"], &post["target"]].map(|it| it.as_str().unwrap());
                let second = wall.to_string().replace('T', " ").replace('Z', "");
                let stamp = format!("{second},{:03}", millisecond % 1_000);
                let (level, words) = if post["accepted"] == true {
                    ("INFO", format!("delivered to {chat}"))
                } else {
                    ("ERROR", format!("delivery error: no (target {chat})"))
                };
                lines.push(format!(
                    "{stamp} {level} cron.scheduler: Job '{job}': {words}\n"
                ));
            }
        }
        lines.sort();
        let folder = if profile == "default" {
            ".".into()
        } else {
            format!("profiles/{profile}")
        };
        sandbox.write(format!("{folder}/logs/agent.log"), lines.concat());
    }
    (sandbox, truth)
}

#[test]
fn every_job_has_its_true_state_next_run_and_hold() {
    let (sandbox, truth) = recorded("0.22");
    let found = sandbox.listed(&["jobs"]);
    let mut expected = truths(&truth, "jobs");
    expected.retain(|job| job["state"] != "gone");
    let fields = "profile id name state deliver last_status";
    assert_eq!(sorted(&found, fields), sorted(&expected, fields));
    let instant = |time: &Value| {
        time.as_str()
            .map(|it| it.parse::<jiff::Timestamp>().unwrap())
    };
    for job in &expected {
        let ours = by_id(&found, &job["id"]);
        assert_eq!(
            instant(&ours["next_run_at"]),
            instant(&job["next_run_at"]),
            "{job}"
        );
        assert_eq!(
            instant(&ours["held_until"]),
            instant(&job["quota_hold_until"]),
            "{job}"
        );
    }
}

#[test]
fn every_delivery_is_what_the_chat_platform_saw() {
    let (sandbox, truth) = with_sends_logged();
    let fires = sandbox.listed(&["fires"]);
    let jobs = truths(&truth, "jobs");
    for fire in truths(&truth, "fires") {
        let ours = by_id(&fires, &fire["id"]);
        let possible: &[&str] = match fire["delivery"].as_str().unwrap() {
            "delivered" | "redelivered" => &["delivered"],
            // The gateway died during this send, and the home does not say how it ended.
            _ if fire["queue_state"] == "unknown" => &["not recorded"],
            "failed" | "partial" => &["failed"],
            _ => &["silent", "not recorded"],
        };
        assert!(
            possible.iter().any(|word| ours["delivery"] == *word),
            "{ours}"
        );
        let evidence = ours["delivery_evidence"].as_str().unwrap();
        if ours["delivery"] == "delivered" {
            assert!(
                posted(&fire, true)
                    .iter()
                    .all(|chat| evidence.contains(chat)),
                "{ours}"
            );
        }
        let blamed = items(&ours["unreached"]);
        assert!(
            posted(&fire, true)
                .iter()
                .all(|chat| !blamed.contains(&json!(chat))),
            "{ours}"
        );
        if fire["status"] == "completed" {
            let is_local = by_id(&jobs, &fire["job_id"])["deliver"] == "local";
            assert!(is_local || ours["verdict"] != "local", "{ours}");
        }
    }
}

#[test]
fn a_good_local_run_is_local_and_a_partial_delivery_names_only_the_chat_that_it_missed() {
    let (sandbox, truth) = recorded("0.22");
    let triage = sandbox.listed(&["fires", "inbox-triage"]);
    assert!(!triage.is_empty() && triage.iter().all(|fire| fire["verdict"] == "local"));
    let fires = truths(&truth, "fires");
    let partial = fires
        .iter()
        .rfind(|fire| fire["delivery"] == "partial")
        .unwrap();
    let listed = sandbox.listed(&["fires"]);
    assert_eq!(
        by_id(&listed, &partial["id"])["unreached"],
        json!(posted(partial, false))
    );
}

#[test]
fn queue_rows_and_the_obligations_that_fires_wrote_lead_to_their_fire_and_chat() {
    let (sandbox, truth) = with_sends_logged();
    let fires = sandbox.listed(&["fires"]);
    let obligations = sandbox.listed(&["obligations"]);
    for fire in truths(&truth, "fires") {
        let mut expected = items(&fire["obligation_ids"]).to_vec();
        if !fire["queue_state"].is_null() {
            expected.push(fire["id"].clone());
            assert_eq!(
                by_id(&obligations, &fire["id"])["state"],
                fire["queue_state"]
            );
        }
        let mut exact = items(&by_id(&fires, &fire["id"])["obligations"]).to_vec();
        exact.retain(|obligation| obligation["link"] == "exact");
        assert_eq!(column(&exact, "id"), json!(expected), "{fire}");
        for id in &expected {
            let obligation = by_id(&obligations, id);
            assert_eq!(obligation["fire_id"], fire["id"]);
            let chat = obligation["chat_id"].as_str().unwrap();
            let was_tried =
                items(&fire["posts"]).is_empty() || fire["posts"].to_string().contains(chat);
            let is_unrecorded =
                items(&fire["posts"]).is_empty() || fire["queue_state"] == "unknown";
            assert!(
                was_tried && (!chat.is_empty() || is_unrecorded),
                "{obligation}"
            );
        }
    }
}

#[test]
fn a_message_that_a_later_gateway_sent_is_delivered() {
    let (sandbox, truth) = recorded("0.22");
    let obligations = truths(&truth, "obligations");
    let owed = obligations
        .iter()
        .find(|it| !it["fire_id"].is_null())
        .unwrap();
    let delivery = || by_id(&sandbox.listed(&["fires"]), &owed["fire_id"])["delivery"].clone();
    assert_eq!(delivery(), "failed");
    let resend = "UPDATE delivery_obligations SET state = 'delivered' WHERE obligation_id = ?";
    sandbox
        .writer("state.db")
        .execute(resend, [owed["id"].as_str()])
        .unwrap();
    assert_eq!(delivery(), "delivered");
}

#[test]
fn every_session_of_a_fire_or_a_chat_is_listed_under_its_profile() {
    let (sandbox, truth) = recorded("0.22");
    let sessions = sandbox.listed(&["sessions"]);
    for fire in truths(&truth, "fires") {
        for id in items(&fire["session_chain"]) {
            assert_eq!(by_id(&sessions, id)["profile"], fire["profile"]);
        }
    }
    for binding in truths(&truth, "bindings") {
        assert_eq!(
            by_id(&sessions, &binding["session_id"])["profile"],
            binding["profile"]
        );
    }
}

#[test]
fn every_note_reads_back_exactly() {
    let (sandbox, truth) = recorded("0.22");
    for note in truths(&truth, "notes") {
        let [job, profile] = ["job_id", "profile"].map(|key| note[key].as_str().unwrap());
        let notepad = sandbox.json(&["notepad", job, "-p", profile]);
        let is_it = |entry: &Value| pick(entry, "key value") == pick(&note, "key value");
        assert!(
            items(&notepad["entries"]).iter().any(is_it),
            "{note}: {notepad}"
        );
    }
}

#[test]
fn a_blocked_job_is_not_said_to_have_run_and_a_hold_says_until_when() {
    let (sandbox, _) = recorded("0.22");
    for fire in sandbox.listed(&["fires", "citation-digest"]) {
        assert!(
            fire["sentence"].as_str().unwrap().contains("before it ran"),
            "{fire}"
        );
    }
    let check = sandbox.run(&["check"]).says("citation-digest was blocked");
    assert!(!check.stdout.contains("citation-digest ran"));
    check.says("is held until Dec 25 10:10");
}
