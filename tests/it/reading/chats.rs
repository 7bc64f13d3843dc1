//! How a chat stands, what it has cost, and what is wrong with it.

use super::kit::{NOW, NOW_EPOCH, column, items, newest_home_with, pick, with};
use crate::support::{CONFIG, Sandbox};
use serde_json::{Value, json};

const KEY: &str = "agent:main:telegram:dm:7";

fn case(name: &str) -> Sandbox {
    Sandbox::copy_of(&format!("cases/{name}/home")).with_flags(&["--now", NOW])
}

/// A session of the chat that has used a hundred tokens.
fn spent(dollars: f64, changes: Value) -> Value {
    let row = json!({"source": "telegram", "session_key": KEY, "chat_id": "7", "model": "house-large",
        "input_tokens": 100, "estimated_cost_usd": dollars, "cost_status": "estimated"});
    with(row, changes)
}

fn route(home: &Sandbox, changes: Value) {
    let entry = json!({"session_id": "now", "origin": {"platform": "telegram", "chat_id": "7"}});
    let row = json!({"session_key": KEY, "entry_json": with(entry, changes).to_string(), "updated_at": 0});
    home.execute("state.db", "DELETE FROM gateway_routing");
    home.add_row("state.db", "gateway_routing", row);
}

fn home_with_chat(entry: Value) -> Sandbox {
    let home = newest_home_with(&[]);
    home.add_session("now", spent(1.0, json!({})));
    route(&home, entry);
    home
}

fn only_finding(home: &Sandbox) -> Value {
    let check = home.json(&["check"]);
    assert_eq!(items(&check["findings"]).len(), 1, "{check:#}");
    check["findings"][0].clone()
}

#[test]
fn the_model_is_the_pinned_one_then_the_channels_then_the_profiles() {
    let home = home_with_chat(json!({"last_prompt_tokens": 900}));
    let now = || {
        pick(
            &home.listed(&["bindings"])[0],
            "model model_is_pinned approvals_off context_tokens context_limit",
        )
    };
    assert_eq!(now(), json!(["house-large", false, null, 900, null]));
    home.write(
        "context_length_cache.yaml",
        "context_lengths:\n  of-channel@http://a/v1: 8000\n",
    );
    let overrides = "platforms: {telegram: {channel_overrides: {7: {model: of-channel}}}}\n";
    home.write("config.yaml", format!("{CONFIG}{overrides}"));
    assert_eq!(now(), json!(["of-channel", false, null, 900, 8000]));
    assert_eq!(home.finding_codes(), [""; 0]);

    route(
        &home,
        json!({"model_override": {"model": "chosen"}, "yolo": false}),
    );
    assert_eq!(now(), json!(["chosen", true, false, null, null]));
    assert_eq!(
        pick(&only_finding(&home), "code severity text_to_send"),
        json!(["chat-pinned", "info", "/new"])
    );
    route(&home, json!({"yolo": true}));
    assert_eq!(only_finding(&home)["text_to_send"], "/yolo");
}

#[test]
fn a_chat_is_charged_for_its_sessions_delegates_and_auxiliary_calls_each_once() {
    let home = home_with_chat(json!({}));
    let ended = |why: &str, days: i64| json!({"end_reason": why, "started_at": NOW_EPOCH - days * 86_400, "ended_at": NOW_EPOCH - days * 86_400 + 9});
    home.add_session("old", spent(16.0, ended("session_reset", 40)));
    home.add_session("reset", spent(8.0, ended("session_reset", 3)));
    let after_new =
        json!({"parent_session_id": "reset", "model_config": r#"{"_reset_from": "reset"}"#});
    home.add_session(
        "first",
        spent(4.0, with(ended("compression", 2), after_new)),
    );
    home.execute(
        "state.db",
        "UPDATE sessions SET parent_session_id = 'first' WHERE id = 'now'",
    );
    let delegate = json!({"source": "subagent", "session_key": null, "parent_session_id": "now"});
    home.add_session("delegate", spent(2.0, delegate));
    for (task, dollars) in [("", 1.0), ("title_generation", 0.5)] {
        let row = json!({"session_id": "now", "model": "house-large", "task": task, "input_tokens": 100, "estimated_cost_usd": dollars});
        home.add_row("state.db", "session_model_usage", row);
    }
    let current = &home.listed(&["bindings"])[0];
    assert_eq!(
        pick(&current["usage"], "cost_usd tokens"),
        json!([7.5, 400])
    );
    assert_eq!(current["chat_usage"]["cost_usd"], 31.5);

    let costs = home.json(&["costs", "--by", "chat"]);
    assert_eq!(
        pick(
            &costs["costs"][0],
            "session_key sessions cost_usd projected_usd"
        ),
        json!([KEY, 3, 15.5, null])
    );
    assert_eq!(costs["usage"]["cost_usd"], 15.5);
    assert_eq!(home.json(&["costs"])["costs"], json!([]));
    assert_eq!(
        home.json(&["costs", "--by", "chat", "--where", "deliver:slack"])["costs"],
        json!([])
    );
    // A session that began long ago counts once it has been used in the period.
    home.execute(
        "state.db",
        "UPDATE sessions SET ended_at = NULL WHERE id = 'old'",
    );
    assert_eq!(
        home.json(&["costs", "--by", "chat"])["usage"]["cost_usd"],
        15.5
    );
    home.add_message("old", "Still here?", json!({}));
    assert_eq!(
        home.json(&["costs", "--by", "chat"])["usage"]["cost_usd"],
        31.5
    );
}

#[test]
fn costs_by_chat_has_the_jobs_too() {
    let costs = case("chat-pinned-to-old-model").listed(&["costs", "--by", "chat"]);
    let mut names: Vec<_> = costs
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    names[1..].sort();
    assert_eq!(
        names,
        [
            "Robin (telegram:5550100)",
            "Sam (telegram:5550177)",
            "Tide table"
        ]
    );
}

#[test]
fn a_reset_session_is_not_current_and_its_chat_keeps_one_row() {
    let home = home_with_chat(json!({"last_prompt_tokens": 900}));
    for (reason, is_current) in [("agent_close", true), ("session_reset", false)] {
        home.execute(
            "state.db",
            &format!("UPDATE sessions SET ended_at = {NOW_EPOCH}, end_reason = '{reason}'"),
        );
        assert_eq!(
            column(&home.listed(&["bindings"]), "current"),
            json!([is_current])
        );
    }
    home.add_session("earlier", spent(1.0, json!({"started_at": 5})));
    let chats = || {
        home.listed(&["bindings", "--chats"])
            .iter()
            .map(|it| pick(it, "session_id states context_tokens"))
            .collect::<Value>()
    };
    assert_eq!(chats(), json!([["now", ["ended"], null]]));
    home.execute("state.db", "DELETE FROM gateway_routing");
    assert_eq!(chats(), json!([["now", ["ended"], null]]));
}

#[test]
fn a_topics_own_row_says_which_session_is_current_while_topic_mode_is_on() {
    let (parent, branch) = ("20260612_090000_cfe15766", "20260615_103000_cc97a16e");
    let home = case("topic-bound-to-other-session");
    let rows = || {
        home.listed(&["bindings"])
            .iter()
            .map(|it| pick(it, "session_id current"))
            .collect::<Value>()
    };
    assert_eq!(rows(), json!([[parent, true], [branch, false]]));
    assert_eq!(
        only_finding(&home)["text_to_send"],
        format!("/topic {branch}")
    );
    home.execute("state.db", "UPDATE telegram_dm_topic_mode SET enabled = 0");
    assert_eq!(rows(), json!([[branch, true], [parent, false]]));
    assert_eq!(home.finding_codes(), [""; 0]);
}

#[test]
fn a_turn_is_stuck_after_an_hour_in_which_neither_it_nor_a_delegate_wrote() {
    let started = "2026-06-15T10:00:00Z";
    let home = home_with_chat(json!({"active_turn_token": "t", "active_turn_started_at": started}));
    let call = json!([{"function": {"name": "delegate_task"}}]).to_string();
    home.add_message(
        "now",
        "",
        json!({"role": "assistant", "tool_calls": call, "timestamp": NOW_EPOCH - 7_000}),
    );
    assert_eq!(
        pick(
            &home.listed(&["bindings"])[0],
            "answering_since answering_in"
        ),
        json!([started, ["delegate_task"]])
    );
    assert_eq!(
        pick(&only_finding(&home), "code text_to_send"),
        json!(["chat-stuck", "/stop"])
    );
    home.add_session(
        "delegate",
        json!({"source": "subagent", "parent_session_id": "now"}),
    );
    home.add_message(
        "delegate",
        "Half done.",
        json!({"timestamp": NOW_EPOCH - 60}),
    );
    assert_eq!(home.finding_codes(), [""; 0]);
}

#[test]
fn channel_down_quotes_hermes_and_spares_a_gateway_that_was_stopped() {
    let home = home_with_chat(json!({}));
    home.write("profiles/shop/config.yaml", CONFIG);
    let own = std::process::id();
    let state = |changes: Value| {
        let running = json!({"pid": own, "gateway_state": "running", "updated_at": NOW, "platforms": {"telegram": {"state": "connected"}}});
        home.write("gateway_state.json", with(running, changes).to_string());
        let check = home.json(&["check"]);
        let down = items(&check["findings"])
            .iter()
            .filter(|it| it["code"] == "channel-down");
        down.map(|it| format!("{} {}", it["profile"], it["message"]))
            .collect::<String>()
    };
    let platform = |key: &str, record: Value| json!({"platforms": {key: with(json!({"error_message": "no way in"}), record)}});
    let flagged = state(platform(
        "shop:slack",
        json!({"state": "retrying", "needs_attention": true}),
    ));
    assert!(
        flagged.starts_with("\"shop\"") && flagged.contains("no way in"),
        "{flagged}"
    );
    assert_eq!(
        home.listed(&["bindings", "--chats"])[0]["states"],
        json!(["current"])
    );
    assert!(state(platform("telegram", json!({"state": "fatal"}))).contains("no way in"));
    assert_eq!(
        home.listed(&["bindings", "--chats"])[0]["states"],
        json!(["down", "current"])
    );
    assert_eq!(
        state(platform(
            "telegram",
            json!({"state": "fatal", "writer_pid": own + 1})
        )),
        ""
    );
    let failed =
        state(json!({"gateway_state": "startup_failed", "exit_reason": "the port is taken"}));
    assert!(
        failed.contains("failed to start") && failed.contains("the port is taken"),
        "{failed}"
    );
    assert_eq!(state(json!({"gateway_state": "stopped"})), "");
    assert_eq!(
        home.listed(&["bindings", "--chats"])[0]["states"],
        json!(["stopped", "current"])
    );
}

#[test]
fn an_expiry_is_shown_only_where_hermes_applies_it() {
    let home = Sandbox::new();
    for (version, expected) in [(42, json!(["idle", false])), (50, json!(["none", true]))] {
        home.write(
            "config.yaml",
            format!("{CONFIG}session_reset: {{mode: idle}}\n_config_version: {version}\n"),
        );
        assert_eq!(
            pick(&home.listed(&["profiles"])[0]["expiry"], "mode ignored"),
            expected
        );
    }
}
