//! Every scheduled run accounted for: slots, logs, and sending a message again.

mod eras;
mod live_chat;
pub mod live_gateway;
mod logs;
mod one_copy;
mod owed;
mod past_messages;
mod quiet;
mod reining_in;
mod resend;
mod screens;
mod slots;
mod the_past;

/// The restart in the recorded 0.22 home, whose logs are not kept as a fixture.
const RESTART: &str = r#"{"ts": "2026-12-22T18:40:01+00:00", "tag": "gateway.previous_unclean_exit",
 "last_heartbeat_at": "2026-12-22T01:02:34+00:00"}"#;

fn with_restart(home: crate::support::Sandbox) -> crate::support::Sandbox {
    home.write("logs/gateway-exit-diag.log", RESTART.replace('\n', ""));
    home
}
