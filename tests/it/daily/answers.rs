//! One answer to each question, filters that cannot mislead, and work that follows what is shown.

use crate::reading::kit::{column, home_with, job, recorded};
use crate::support::{CONFIG, Ran, STEWARD, Sandbox};
use serde_json::{Value, json};
use std::io::Write;

#[test]
fn each_count_of_the_summary_leads_to_a_list_of_as_many_jobs() {
    let (home, _) = recorded("0.22");
    home.run(&["ack", "job-failing"]).exits(0);
    let summary = &home.json(&["check"])["summary"];
    assert!(summary["failing"].as_u64() > Some(0));
    for trouble in ["failing", "missed", "late", "undelivered"] {
        let jobs = home.listed(&["jobs", "--where", &format!("state:{trouble}")]);
        assert_eq!(summary[trouble], jobs.len(), "{trouble}");
    }
}

fn with_billing() -> Sandbox {
    let home = home_with(&[job("morning-digest", json!({})), job("restock", json!({}))]);
    home.write("profiles/billing/config.yaml", CONFIG);
    home.write(
        "profiles/billing/cron/jobs.json",
        json!({"jobs": [job("invoices", json!({}))]}).to_string(),
    );
    home.with_flags(&["--door", "files"])
}

#[test]
fn a_misspelt_exclusion_stops_a_write_and_only_warns_on_a_list() {
    let home = with_billing();
    home.run(&["job", "pause", "--where", "!profile:biling", "--yes"])
        .exits(2)
        .says("biling");
    assert_eq!(home.listed(&["jobs", "--where", "state:paused"]).len(), 0);
    home.run(&["jobs", "--where", "!profile:biling"])
        .exits(0)
        .says("biling");
}

#[test]
fn an_unknown_word_of_a_fixed_set_is_a_usage_error_and_an_empty_result_names_its_filter() {
    let home = with_billing();
    for (list, filter) in [
        ("jobs", "state:pasued"),
        ("fires", "verdict:faild"),
        ("slots", "outcome:mised"),
        ("changes", "by:agnet"),
    ] {
        home.run(&[list, "--where", filter]).exits(2);
    }
    home.run(&["jobs", "--where", "state:paused"])
        .exits(0)
        .says("state:paused");
}

#[test]
fn scattered_letters_pick_a_job_only_when_nothing_holds_the_text_and_the_plan_says_so() {
    let home = with_billing();
    assert_eq!(
        column(&home.listed(&["jobs", "--where", "rest"]), "id"),
        json!(["restock"])
    );
    home.run(&["job", "pause", "--where", "rest"])
        .says("its name has \"rest\"");
    home.run(&["job", "pause", "--where", "mdgst"])
        .says("the letters of \"mdgst\"");
}

fn run_within_100_mb(home: &Sandbox, arguments: &[&str]) -> Ran {
    let mut capped = home.program("sh");
    capped.args(["-c", "ulimit -d 97000 && exec \"$@\"", "sh", STEWARD]);
    capped
        .args(home.command(arguments).get_args())
        .output()
        .unwrap()
        .into()
}

#[test]
fn a_few_of_a_million_slots_take_little_memory() {
    let every_minute = json!({"schedule": {"kind": "cron", "expr": "* * * * *"}, "created_at": "2025-01-01T00:00:00+00:00"});
    let jobs: Vec<Value> = ["a", "b"].map(|id| job(id, every_minute.clone())).into();
    let listed = run_within_100_mb(&home_with(&jobs), &["--json", "slots", "--days", "400"])
        .exits(0)
        .json();
    assert!(
        listed["total"].as_u64() > Some(1_000_000),
        "{}",
        listed["total"]
    );
}

#[test]
fn a_log_line_of_200_mb_is_cut_and_said_to_be() {
    let home = home_with(&[]);
    home.write(
        "logs/agent.log",
        "2026-06-15 11:00:00,000 ERROR cron.scheduler: ",
    );
    let mut log = std::fs::File::options()
        .append(true)
        .open(home.home.join("logs/agent.log"))
        .unwrap();
    let megabyte = "long ".repeat(200_000);
    (0..200).for_each(|_| log.write_all(megabyte.as_bytes()).unwrap());
    log.write_all(b"\n").unwrap();
    run_within_100_mb(&home, &["logs"])
        .exits(0)
        .says("the line is cut here");
}
