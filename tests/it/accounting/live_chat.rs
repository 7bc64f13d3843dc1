//! A chat's row follows what the real gateway does with that chat.

use super::live_gateway::Live;
use crate::support::{eventually, hermes};
use serde_json::{Value, json};

#[test]
fn a_chat_is_followed_through_a_turn_yolo_and_a_reset_from_outside() {
    let Some(python) = hermes::newest() else {
        return;
    };
    let mut live = Live::new(python);
    live.put("answer", "Here I am.");
    live.start();
    let chat_once = |what: &str, holds: &dyn Fn(&Value) -> bool| {
        eventually(what, || {
            let listed = live.bench.json(&["bindings", "--chats"]);
            let chat = listed["bindings"][0].clone();
            holds(&chat).then_some(chat)
        })
    };
    live.put("inbox/telegram:777", "Are you there?");
    let answered = chat_once("the turn to end", &|chat| {
        let has_answered = live.chats_with("Here I am.") == ["telegram:777"];
        has_answered && chat["states"] == json!(["current"])
    });
    assert_eq!(answered["model"], "house-large");
    assert_eq!(answered["approvals_off"], false);

    live.put("inbox/telegram:777", "/yolo");
    let chat = chat_once("approvals to be off", &|chat| chat["approvals_off"] == true);
    assert_eq!(chat["text_to_send"], "/yolo");

    live.python(&format!(
        "from hermes_state import SessionDB; assert SessionDB().promote_to_session_reset({})",
        chat["session_id"]
    ));
    assert_eq!(live.bench.listed("bindings")[0]["current"], false);
    live.put("inbox/telegram:777", "And now?");
    chat_once("a new session", &|next| {
        next["current"] == true && next["session_id"] != chat["session_id"]
    });
}
