//! Trials from the job form, at 80x24.

use super::rig::{Rig, is_running};
use crate::support::hermes;
use crate::terminal::pty::ESC;
use crate::terminal::stage::open;
use serde_json::json;

const TRY: &str = "\x14";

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
        .sees("it was stopped");
    assert!(!is_running(sleeper) && !rig.has_throwaway());
    terminal.press("e").sees("> prompt Wait.");
}
