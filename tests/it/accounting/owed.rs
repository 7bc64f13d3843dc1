//! A reply that did not arrive: what happens to it next, its resend, its dismissal, and its place in the archive.

use crate::reading::kit::{NOW_EPOCH, column, items, job, newest_home_with, pick, with};
use crate::support::Sandbox;
use crate::writing::bench::{Bench, expect, expect_warning, rows, text};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const ID: &str = "0123456789abcdef01234567";
const KEY: &str = "reply 01234567";
const DROP_ALL: &str = "DELETE FROM delivery_obligations";

/// A home with one reply, which Hermes has given up on unless `fields` say otherwise.
fn home(fields: Value) -> Bench {
    let home = newest_home_with(&[job("a", json!({}))]);
    home.write(".env", "TELEGRAM_BOT_TOKEN=1:CANARY-bot\n");
    // Only the demo has a delivery queue without a gateway.
    home.write(".steward-demo", "");
    let column = "ALTER TABLE delivery_obligations ADD adapter_profile";
    home.execute("state.db", column);
    let given_up = json!({"state": "abandoned", "last_error": "403", "thread_id": "5"});
    home.add_reply(ID, with(given_up, fields));
    Bench::on(home, None)
}

fn reply(home: &Sandbox) -> Value {
    let mut all = home.listed(&["obligations"]).into_iter();
    all.find(|it| it["id"] == ID).unwrap_or_default()
}

fn finding(home: &Sandbox) -> Value {
    let check = home.json(&["check", "--where", "code:obligation-undelivered"]);
    assert!(items(&check["findings"]).len() <= 1, "{check:#}");
    check["findings"][0].clone()
}

fn plan(home: &Sandbox) -> Value {
    home.json(&["resend", &ID[..8]])
}

fn diff(plan: &Value, field: &str) -> Value {
    let mut diffs = items(&rows(plan)[0]["changes"]).iter();
    let found = diffs.find(|it| it["field"] == field);
    found.map(|it| it["after"].clone()).unwrap_or_default()
}

fn add_resend(home: &Sandbox, status: &str, error: Option<&str>) {
    home.execute(
        "cron/deliveries.db",
        "CREATE TABLE deliveries (execution_id, job_json, content, status, created_at, finished_at, error)",
    );
    let name = json!([format!("reply:{ID}"), "telegram", "7", "5", 0]);
    let row = json!({
        "execution_id": format!("steward-resend:{name}"), "job_json": "{}", "status": status, "error": error,
        "created_at": "2026-06-15T11:59:00+00:00", "finished_at": "2026-06-15T11:59:02+00:00",
    });
    home.add_row("cron/deliveries.db", "deliveries", row);
}

#[test]
fn a_reply_is_resent_only_once_hermes_has_given_up() {
    let yesterday = NOW_EPOCH - 86_401;
    let just_in_time =
        json!({"state": "attempting", "created_at": yesterday, "updated_at": NOW_EPOCH - 5});
    for (fields, will_retry) in [
        (json!({"state": "failed", "attempts": 2}), true),
        (json!({"state": "pending"}), true),
        (just_in_time, true),
        (json!({"state": "failed", "attempts": 3}), false),
        (json!({"state": "failed", "created_at": yesterday}), false),
        (json!({}), false),
    ] {
        let home = home(fields.clone());
        assert_eq!(reply(&home)["will_retry"], will_retry, "{fields}");
        let finding = finding(&home);
        let hint = text(&finding["hint"]);
        let command = hint.split('`').nth(1).unwrap();
        let command: Vec<&str> = command.split(' ').skip(1).collect();
        assert!(home.json(&command).to_string().contains(ID), "{hint}");
        assert_eq!(command[0] == "resend", !will_retry, "{hint}");
        if will_retry {
            expect(&plan(&home), KEY, "refused", "arrive twice");
        } else {
            assert_eq!(diff(&plan(&home), "to"), "telegram:7:5");
        }
    }
}

#[test]
fn the_bot_that_was_to_send_it_decides_the_queue_and_the_heading() {
    for (bot, has_heading) in [("default", true), ("lab", false)] {
        let key = "agent:lab:telegram:dm:7";
        let home = home(json!({"session_key": key, "adapter_profile": bot}));
        home.write("profiles/lab/config.yaml", "cron: {wrap_response: false}");
        let plan = plan(&home);
        assert_eq!(rows(&plan)[0]["profile"], bot);
        assert_eq!(diff(&plan, "text"), "Hello.");
        assert_eq!(diff(&plan, "heading").is_string(), has_heading);
    }
}

#[test]
fn a_reply_that_arrived_or_may_have_is_not_sent_unawares() {
    let arrived = plan(&home(json!({"state": "delivered"})));
    expect(&arrived, KEY, "stamp", "has the message already");
    for error in [json!(null), json!("Timed out"), json!("flood_control:9")] {
        let unanswered = plan(&home(json!({"last_error": error})));
        expect_warning(&unanswered, KEY, "look in the chat first");
    }
    for (status, outcome, words, said) in [
        ("pending", "refused", "arrive twice", "is being resent"),
        ("unknown", "refused", "cut short", "may have arrived"),
        ("delivered", "stamp", "has the message", "was resent"),
    ] {
        let home = home(json!({}));
        add_resend(&home, status, None);
        expect(&plan(&home), KEY, outcome, words);
        assert!(text(&finding(&home)["message"]).contains(said), "{status}");
    }
}

#[test]
fn a_resend_that_hermes_retries_itself_is_not_resent_again() {
    let home = home(json!({}));
    add_resend(&home, "failed", Some("send_path_degraded"));
    let key = "cron:telegram:7:5";
    let retry = hex::encode(Sha256::digest(format!("{key}|job:{ID}|Hello.")));
    let fields = json!({"session_key": key, "thread_id": "5", "state": "failed", "created_at": NOW_EPOCH - 59});
    home.add_reply(&retry[..24], fields);
    expect(&plan(&home), KEY, "refused", "arrive twice");
    assert!(text(&finding(&home)["message"]).starts_with("1 message"));

    let arrive = "UPDATE delivery_obligations SET state = 'delivered' WHERE state = 'failed'";
    home.execute("state.db", arrive);
    expect(&plan(&home), KEY, "stamp", "has the message");
    assert_eq!(finding(&home)["severity"], "info");
}

#[test]
fn a_dismissed_reply_is_not_owed_until_it_is_brought_back() {
    let home = home(json!({}));
    home.run(&["ack", &ID[..8], "--for", "1h"]).exits(2);
    home.run(&["ack", &ID[..8]]).exits(0).says("dismissed");
    assert_eq!(reply(&home)["owed"], false);
    assert_eq!(finding(&home), Value::Null);
    home.run(&["ack", &ID[..8], "--undo"]).exits(0);
    assert_eq!(
        pick(&reply(&home), "owed dismissed_at"),
        json!([true, null])
    );

    home.add_reply("01234567ffff", json!({}));
    for command in ["ack", "resend"] {
        home.run(&[command, &ID[..8]]).exits(2).says("2 messages");
    }
    home.run(&["ack", "01234567f"]).exits(1).says("not owed");
}

#[test]
fn the_archive_keeps_what_hermes_drops_and_knows_what_it_did_not_see() {
    let dropped = |fields: Value| {
        let home = home(fields);
        home.run(&["record", "--once"]);
        assert_eq!(
            column(&Sandbox::listed(&home, &["obligations"]), "archived"),
            json!([false])
        );
        home.execute("state.db", DROP_ALL);
        home
    };
    let home = dropped(json!({}));
    assert_eq!(
        pick(&reply(&home), "state archived owed content thread_id"),
        json!(["abandoned", true, true, "Hello.", "5"])
    );
    assert_eq!(diff(&plan(&home), "text"), "Hello.");

    let home = dropped(json!({"state": "failed"}));
    assert_eq!(pick(&reply(&home), "state owed"), json!(["unknown", false]));
    expect(&plan(&home), KEY, "refused", "may have arrived");
    let named = home.json(&["resend", ID, "--to", "telegram:7:5"]);
    assert_eq!(diff(&named, "to"), "telegram:7:5");
}

#[test]
fn the_archive_forgets_a_reply_that_arrived_and_one_past_its_retention() {
    let arrived = home(json!({"state": "failed"}));
    arrived.run(&["record", "--once"]);
    arrived.execute(
        "state.db",
        "UPDATE delivery_obligations SET state = 'delivered'",
    );
    arrived.run(&["record", "--once"]);
    arrived.execute("state.db", DROP_ALL);
    assert_eq!(reply(&arrived), Value::Null);

    let old = home(json!({"created_at": NOW_EPOCH - 9 * 86_400}));
    old.run(&["record", "--once"]);
    old.execute("state.db", DROP_ALL);
    assert_eq!(reply(&old)["archived"], true);
    old.run(&["record", "--once", "--keep-days", "8"]);
    assert_eq!(reply(&old), Value::Null);
}

#[test]
fn the_archive_holds_no_secret_of_a_reply_and_no_mask_is_sent() {
    let secrets = "Use 1:CANARY-bot or CANARY-later.";
    let home = home(json!({"content": secrets, "last_error": secrets}));
    home.run(&["record", "--once"]);
    home.execute("state.db", DROP_ALL);
    home.write(".env", "OTHER_TOKEN=CANARY-later\n");
    home.run(&["record", "--once"]);
    let files = crate::support::tree(&home.state);
    let mut files = files.into_iter();
    let (_, archive) = files
        .find(|(name, _)| name.ends_with("archive.db"))
        .unwrap();
    let archive = String::from_utf8_lossy(&archive.unwrap()).into_owned();
    assert!(archive.contains("Use ") && !archive.contains("CANARY"));
    expect(&plan(&home), KEY, "refused", "masked");
}

#[test]
fn a_job_names_the_messages_of_its_fires() {
    let home = Sandbox::empty();
    home.run(&["demo", "--dir", home.home.to_str().unwrap()])
        .exits(0);
    let fires = column(&home.listed(&["fires", "disk-watch"]), "id");
    let own = home.listed(&["obligations", "disk-watch"]);
    assert!(!own.is_empty() && own.len() < home.listed(&["obligations"]).len());
    assert!(own.iter().all(|it| items(&fires).contains(&it["fire_id"])));
    assert_eq!(home.listed(&["obligations", "db-backup"]).len(), 0);
}
