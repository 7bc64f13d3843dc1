//! Alerts for chats that are not answered.

use super::quiet_home;
use crate::reading::kit::{DEAD_PID, NOW, NOW_EPOCH, with};
use crate::support::Sandbox;
use serde_json::{Value, json};

fn set_gateway(home: &Sandbox, changes: Value) {
    let running = json!({"pid": std::process::id(), "gateway_state": "running", "updated_at": NOW,
        "platforms": {"telegram": {"state": "connected"}}});
    home.write("gateway_state.json", with(running, changes).to_string());
}

/// Makes a pass at a minute, with the scheduler's last tick at minute 0.
fn told_without_ticks(home: &mut Sandbox, minute: i64) -> String {
    home.at_minute(minute);
    home.write("cron/ticker_heartbeat", NOW_EPOCH.to_string());
    home.write("cron/ticker_last_success", NOW_EPOCH.to_string());
    home.told(&[], 0)
}

#[test]
fn a_dead_gateway_is_one_event_with_or_without_jobs_and_a_quick_restart_is_none() {
    for has_jobs in [true, false] {
        let mut home = quiet_home();
        if !has_jobs {
            home.set_jobs(&[]);
        }
        let entry = json!({"session_id": "s", "origin": {"platform": "telegram", "chat_id": "7"},
            "active_turn_token": "t", "active_turn_started_at": NOW});
        let row = json!({"session_key": "agent:main:telegram:dm:7", "entry_json": entry.to_string(), "updated_at": 0});
        home.add_row("state.db", "gateway_routing", row);
        set_gateway(&home, json!({"pid": DEAD_PID}));
        assert_eq!(told_without_ticks(&mut home, 2), "");
        assert!(
            home.finding_codes()
                .contains(&"default channel-down".into())
        );
        let message = told_without_ticks(&mut home, 4);
        assert!(
            message.contains("1 new") && message.contains("no chat is answered"),
            "{message}"
        );
        // The turn that it cut short follows from it.
        assert_eq!(told_without_ticks(&mut home, 90), "");
        assert!(home.finding_codes().contains(&"default chat-stuck".into()));
        set_gateway(&home, json!({}));
        home.execute("state.db", "UPDATE gateway_routing SET entry_json = json_remove(entry_json, '$.active_turn_token')");
        let message = home.told_at(91);
        assert!(
            message.contains("1 cleared") && !message.contains(" new"),
            "{message}"
        );
    }
}

#[test]
fn a_restart_does_not_clear_a_platform_that_has_not_connected() {
    let mut home = quiet_home();
    let telegram = |state: &str| json!({"platforms": {"telegram": {"state": state, "error_message": "bad token", "updated_at": NOW}}});
    set_gateway(&home, telegram("fatal"));
    assert!(home.told_at(5).contains("bad token"));
    set_gateway(
        &home,
        with(telegram("fatal"), json!({"gateway_state": "stopped"})),
    );
    assert_eq!(home.told_at(6), "");
    for (minute, state) in [(7, "connecting"), (8, "fatal")] {
        set_gateway(&home, telegram(state));
        assert_eq!(home.told_at(minute), "");
    }
    set_gateway(&home, telegram("connected"));
    assert!(home.told_at(9).contains("1 cleared"));
}
