//! Trials from the job form, at 80x24.

use super::rig::{Rig, is_running};
use crate::accounting::live_gateway::Live;
use crate::support::{eventually, hermes};
use crate::terminal::pty::{CLEAR, ESC, SAVE};
use crate::terminal::stage::open;
use serde_json::json;

const TRY: &str = "\x14";

#[test]
fn a_new_jobs_prompt_is_tried_three_times_and_saved_and_no_chat_has_seen_a_draft() {
    let Some(mut live) = hermes::newest().map(Live::new) else {
        return;
    };
    live.start();
    let mut terminal = open(&live.bench);
    terminal
        .press("a")
        .sees("ctrl-t try")
        .press("tuned\tevery 1h\t\ttelegram\x1b[Z");
    for round in 1..=3 {
        live.put("answer", &format!("Draft answer {round}."));
        terminal.press(&format!("{CLEAR}Prompt {round}.{TRY}"));
        if round == 1 {
            terminal.sees("costs money").sees("act for real").press("y");
        }
        terminal
            .sees(&format!("Draft answer {round}."))
            .sees("a real run would send this to telegram:111");
        terminal.press("pjjjjjj").sees(&format!("Prompt {round}."));
        assert!(live.bench.jobs().is_empty());
        terminal.press(if round < 3 { "e" } else { SAVE });
    }
    terminal.agrees(1);
    assert_eq!(live.bench.jobs()[0]["prompt"], "Prompt 3.");

    // The chat does hear the saved job, so its silence until now was not the gateway's fault.
    live.put("answer", "The real answer.");
    live.bench
        .run(&["job", "trigger", "tuned", "--yes"])
        .exits(0);
    eventually("the real answer", || {
        live.chats_with("The real answer.").pop()
    });
    assert_eq!(live.chats_with(""), ["telegram:111"]);
}

#[test]
fn a_tool_call_is_shown_while_it_runs_and_esc_ends_it() {
    let Some(rig) = hermes::newest().map(Rig::new) else {
        return;
    };
    let command = "sleep 300 & echo $! > ~/sleeper; wait";
    rig.play(json!({"say": "Done.", "calls": [{"terminal": {"command": "sh ~/hang.sh"}}]}));
    rig.write("../user/hang.sh", command);
    let mut terminal = open(&rig);
    terminal
        .press("a")
        .sees("ctrl-t try")
        .press("\t\tWait.")
        .press(TRY);
    terminal
        .sees("set up: terminal,")
        .sees("Try it? [y/n]")
        .press("y");
    terminal.sees("> terminal sh ~/hang.sh running…");
    let sleeper = rig.take_pid("sleeper");
    assert!(is_running(sleeper));
    terminal
        .press(ESC)
        .sees("it did not finish")
        .sees("it was stopped")
        .sees("e edit");
    assert!(!is_running(sleeper) && !rig.has_throwaway());
    terminal.press("e").sees("> prompt Wait.");
}
