//! From a fire to a confirmed change, on homes that Hermes wrote.

use super::pty::{CLEAR, DELETE, SAVE, Terminal, pasted};
use super::stage::{cursor, job, open, recorded};
use crate::support::{STEWARD, Sandbox, fixture, hermes, tree};

fn journey(home: &Sandbox, has_notepad: bool) {
    let mut terminal = open(home);
    terminal
        .finds("inbox-triage")
        .press("\r")
        .selects("Dec 22 17:02");
    terminal
        .press("s")
        .sees("session cron_5a36106a2b70_20261222_180217 in default")
        .sees("Four unread messages");
    terminal.press("n").selects("18467").press("e");
    if has_notepad {
        terminal
            .sees("Edit a note")
            .press(&format!("{CLEAR}20000{SAVE}"))
            .sees("- cursor: 18467 + cursor: 20000");
        assert_eq!(cursor(home, "inbox-triage").unwrap(), "18467");
        terminal.agrees(1).selects("20000");
    } else {
        terminal.sees("Hermes 0.19.0 has no notepad");
    }
    assert_eq!(
        cursor(home, "inbox-triage").unwrap(),
        if has_notepad { "20000" } else { "18467" }
    );

    terminal
        .press("1")
        .finds("feed-poll")
        .press(DELETE)
        .sees("Staged 1 row");
    terminal
        .press("A")
        .sees("1 job will be DELETED")
        .sees("feed-poll 7cc8a581c12c");
    terminal.press("\r").sees("That is not the phrase");
    terminal
        .press("y")
        .sees("to apply: y_")
        .press("\r")
        .sees("That is not the phrase");
    terminal
        .press(&pasted("delete 1\r"))
        .sees("Consent must be typed")
        .press("\r")
        .sees("That is not the phrase");
    assert!(job(home, "feed-poll").is_some());
    terminal
        .consents(1)
        .press("T")
        .selects("feed-poll")
        .quit()
        .assert_restored();
    assert!(job(home, "feed-poll").is_none() && job(home, "inbox-triage").is_some());
}

#[test]
fn a_note_is_edited_and_a_job_deleted_through_the_file_door() {
    journey(&recorded("0.20").with_flags(&["--door", "files"]), true);
}

#[test]
fn a_note_is_edited_and_a_job_deleted_through_each_hermes() {
    for python in hermes::all() {
        let home = recorded("0.20").with_flags(&["--hermes", python.to_str().unwrap()]);
        let look = "import importlib.util as u, sys; sys.exit(not u.find_spec('cron.notepad'))";
        let has_notepad = home
            .program(&python)
            .args(["-c", look])
            .status()
            .unwrap()
            .success();
        journey(&home, has_notepad);
    }
}

#[test]
fn a_new_user_of_an_installed_hermes_0_22_needs_no_flags() {
    let Some(home) = hermes::installed() else {
        return;
    };
    for (path, bytes) in tree(&fixture("homes/hermes-0.22")) {
        if let Some(bytes) = bytes {
            home.write(path, bytes);
        }
    }
    let mut terminal = Terminal::start(&home.program(STEWARD));
    terminal.sees("writes via Hermes 0.22").sees("q quit");
    terminal
        .finds("bill-reminder")
        .press("\r")
        .selects("delivered")
        .sees("its delivery record says delivered");
    terminal
        .press("s")
        .sees("session cron_e4aa4c747099_20261223_162017 in billing");

    terminal
        .press("1")
        .finds("inbox-triage")
        .press("n")
        .selects("18467");
    terminal
        .press("e")
        .sees("Edit a note")
        .press(&format!("{CLEAR}20000{SAVE}"))
        .agrees(1);
    terminal
        .press("1")
        .finds("inbox-triage")
        .press(DELETE)
        .sees("Staged 1 row")
        .press("A")
        .consents(1);
    assert!(job(&home, "inbox-triage").is_none());
    terminal
        .press("T")
        .selects("inbox-triage")
        .press("r")
        .sees("Staged 1 row")
        .press("A")
        .agrees(1)
        .quit();
    assert_eq!(cursor(&home, "inbox-triage").unwrap(), "20000");
}

#[test]
fn a_fire_leads_to_its_session_and_to_the_obligation_near_it() {
    let home = recorded("0.19").with_flags(&["--door", "files"]);
    let fires = home.json(&["fires", "--limit", "500"]);
    let obligations = home.json(&["obligations"]);
    let ids = obligations["obligations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["id"].as_str().unwrap());
    let near = |id| {
        Some((
            fires["fires"]
                .as_array()?
                .iter()
                .find(|fire| fire.to_string().contains(id))?,
            id,
        ))
    };
    let (fire, obligation) = ids.into_iter().find_map(near).unwrap();
    let mut terminal = open(&home);
    terminal
        .press(&format!("2/{}\r\r", fire["id"].as_str().unwrap()))
        .sees("not this fire's delivery");
    terminal.press("s").sees(&format!(
        "session cron_{}_",
        fire["job_id"].as_str().unwrap()
    ));
    terminal
        .press("\x1b")
        .sees("not this fire's delivery")
        .press("O")
        .sees(obligation);
}

#[test]
fn no_screen_of_a_recorded_home_shows_a_secret() {
    let home = recorded("0.19").with_flags(&["--door", "files"]);
    let mut terminal = open(&home);
    terminal.resize(160, 200);
    for tab in [
        "1 Jobs",
        "2 Fires",
        "3 Timeline",
        "4 Bindings",
        "5 Obligations",
        "6 Profiles",
    ] {
        terminal
            .press(&tab[..1])
            .sees(&format!("[{tab}]"))
            .selects("");
    }
    terminal
        .sees("TELEGRAM_BOT_TOKEN")
        .press("R")
        .sees("Showing text")
        .press("y")
        .sees("api_key")
        .quit();
    assert!(!terminal.bytes().contains("CANARY"));
}
