//! The screen follows a home that changes under it.

use super::stage::{change_job, database, demo, open};

#[test]
fn the_selection_stays_on_its_job_when_the_order_changes() {
    let home = demo();
    let mut terminal = open(&home);
    terminal.press("jjjj").selects("log-audit");
    change_job(&home, "standup-notes", "name", "a-standup");
    terminal
        .sees("a-standup")
        .selects("log-audit")
        .press("kk")
        .selects("a-standup");
}

#[test]
fn a_search_of_messages_opens_the_hit() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("Stwice the usual\r")
        .selects("twice the usual")
        .press("\r")
        .sees("Is checkout still slow?");
    terminal.sees("Yes: p95 is 840 ms");
}

#[test]
fn a_transcript_follows_a_running_session_until_the_operator_scrolls() {
    let home = demo();
    let state = database(&home, "state.db");
    let session = "cron_759a91beabe2_20261225_070003";
    assert_eq!(
        state.execute(
            "UPDATE sessions SET ended_at = NULL, end_reason = NULL WHERE id = ?",
            [session]
        ),
        Ok(1)
    );
    let say = |text: &str| {
        let insert = "INSERT INTO messages (session_id, role, content, timestamp) SELECT ?1, \
                      'assistant', ?2, max(timestamp) + 1 FROM messages WHERE session_id = ?1";
        state.execute(insert, [session, text]).unwrap();
    };
    let mut terminal = open(&home);
    terminal.press("\rs").sees("following");
    for step in 1..=40 {
        say(&format!("step {step} is done"));
    }
    terminal
        .sees("step 40 is done")
        .press("g")
        .loses("following")
        .sees("Summarise what changed");
    say("the last word");
    terminal.press("G").sees("the last word").sees("following");
}

#[test]
fn a_change_to_one_row_costs_the_link_a_few_bytes() {
    let home = demo();
    let mut terminal = open(&home);
    change_job(&home, "standup-notes", "name", "standup-XXXXX");
    let before = terminal.sees("standup-XXXXX").bytes().len();
    change_job(&home, "standup-XXXXX", "name", "standup-YYYYY");
    let sent = terminal.sees("standup-YYYYY").bytes().len() - before;
    assert!(sent < 200 && before > 2_000, "{sent} bytes after {before}");
}

/// Hermes refuses to optimise or repair `state.db` while another process has it open.
#[cfg(target_os = "linux")]
#[test]
fn an_idle_interface_lets_go_of_every_database() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("Stwice the usual\r")
        .selects("twice the usual")
        .press("\r")
        .sees("Is checkout still slow?");
    let descriptors = format!("/proc/{}/fd", terminal.pid());
    crate::support::eventually("the databases to be closed", || {
        let open_files = std::fs::read_dir(&descriptors).unwrap().flatten();
        let mut targets = open_files.filter_map(|entry| std::fs::read_link(entry.path()).ok());
        let is_database = |path: std::path::PathBuf| {
            path.starts_with(&home.home) && path.to_string_lossy().contains(".db")
        };
        (!targets.any(is_database)).then_some(())
    });
    terminal.sees("Is checkout still slow?");
}
