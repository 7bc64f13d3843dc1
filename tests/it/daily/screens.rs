//! The ordinary jobs, each done at 80x24 with keys that the footer or the help shows.

use crate::reading::kit::column;
use crate::support::Sandbox;
use crate::terminal::pty::ESC;
use crate::terminal::stage::{demo, job, open};
use serde_json::json;

fn enabled(home: &Sandbox) -> serde_json::Value {
    column(
        &home.listed(&["jobs", "--where", "state:enabled", "--sort", "name"]),
        "name",
    )
}

#[test]
fn the_dearest_job_and_its_trend_are_one_key_away() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .sees("$ costs")
        .press("$")
        .selects("ticket-sweep")
        .sees("VS LAST WEEK")
        .sees("a day");
    terminal
        .press("$")
        .selects("support")
        .press("$")
        .selects("house-large");
}

#[test]
fn the_model_of_every_job_that_a_filter_shows_is_changed_at_once() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("/provider:custom profile:research\r*")
        .sees("2 marked");
    terminal
        .press("e")
        .sees("Edit 2 jobs")
        .press("\t\t\t\t\t")
        .sees("house-large, house-small");
    terminal.press("\x0e\x13").agrees(2);
    let changed = home.listed(&["jobs", "-p", "research"]);
    assert!(
        changed
            .iter()
            .all(|job| job["record"]["model"] == "house-large")
    );
    assert_ne!(
        changed[0]["record"]["prompt"],
        changed[1]["record"]["prompt"]
    );
}

#[test]
fn everything_is_paused_and_only_what_was_on_comes_back() {
    let home = demo();
    let on = enabled(&home);
    let count = on.as_array().unwrap().len();
    let mut terminal = open(&home);
    terminal
        .press("*")
        .sees("marked")
        .sees("p pause")
        .press("pA")
        .agrees(count);
    assert_eq!(enabled(&home), json!([]));
    terminal
        .press("8")
        .selects("steward")
        .press("uA")
        .agrees(count);
    assert_eq!(enabled(&home), on);
}

#[test]
fn a_range_is_marked_and_a_list_is_sorted_by_any_column() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press(" jjjv")
        .sees("4 marked")
        .press(ESC)
        .loses("4 marked");
    terminal
        .press(":sort cost\r")
        .selects("ticket-sweep")
        .sees("COST 7D▼")
        .press("<")
        .sees("COST 7D▲");
    terminal
        .press("/colour:red")
        .sees("The fields are model, provider");
    terminal
        .press(ESC)
        .loses("The fields")
        .press("2/verdict:abandoned\r")
        .selects("reindex")
        .sees("1 of");
}

#[test]
fn a_job_is_duplicated_and_the_copy_is_selected() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press(":clone\r")
        .sees("morning-digest-copy")
        .press("\x13")
        .agrees(1)
        .selects("morning-digest-copy");
    assert_eq!(
        job(&home, "morning-digest-copy").unwrap()["prompt"],
        job(&home, "morning-digest").unwrap()["prompt"]
    );
}

#[test]
fn a_job_is_moved_with_a_deletes_consent() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("?")
        .sees("move to another profile")
        .press("Msup\r")
        .sees("Staged 1 row")
        .press("A")
        .sees("put into another profile");
    terminal
        .sees("Type \"move 1\"")
        .press("move 1\r")
        .applies(1)
        .selects("support   morning-digest");
    assert!(job(&home, "morning-digest").is_none());
}

#[test]
fn an_output_is_found_opened_on_its_answer_and_compared() {
    let home = demo();
    let last = home.listed(&["fires", "morning-digest"])[0]["output_file"]
        .as_str()
        .unwrap()
        .to_owned();
    let text = std::fs::read_to_string(home.home.join(&last)).unwrap();
    home.write(
        &last,
        text.replace("3 pull requests", "seventeen pull requests"),
    );
    assert_eq!(
        home.json(&["search", "seventeen"])["outputs"][0]["output_file"],
        last
    );
    let mut terminal = open(&home);
    terminal
        .press("d")
        .sees("- Digest: 5 pull")
        .sees("+ Digest: seventeen pull");
    terminal
        .press("\x1b[D")
        .sees("The two answers are the same");
    terminal
        .press("1Sseventeen\r")
        .selects("output morning-digest")
        .press("\r")
        .sees("## Response")
        .loses("## Prompt");
}
