//! A job that Hermes would not start: `check` and the plans say so beforehand.

use super::bench::{A, Bench, NEWEST_MARK, expect_warning, record, rows, with};
use crate::reading::kit::{NOW, job, newest_home_with, pick};
use crate::support::CONFIG;
use serde_json::json;

const SKILL: &str = "---\nname: tides\nrequired_environment_variables: [TIDE_KEY]\n---\nLook.\n";

fn bench() -> Bench {
    let bench = Bench::files();
    bench.write("config.yaml", format!("{CONFIG}{NEWEST_MARK}"));
    bench.write(".env", "TELEGRAM_BOT_TOKEN=1:CANARY-bot\n");
    bench.write("skills/tides/SKILL.md", SKILL);
    bench
}

#[test]
fn the_plans_for_add_edit_and_clone_warn_of_a_block() {
    let bench = bench();
    for (flag, value, fields, words) in [
        (
            "--deliver",
            "pager:1",
            json!({"deliver": "pager:1"}),
            "\\\"pager\\\" is no platform",
        ),
        (
            "--deliver",
            "slack:C1",
            json!({"deliver": "slack:C1"}),
            "no credentials for slack",
        ),
        (
            "--skill",
            "tides",
            json!({"skills": ["tides"]}),
            "needs TIDE_KEY",
        ),
    ] {
        bench.put_jobs(&[record(A, "a")]);
        let add = [
            "job",
            "add",
            "--name",
            "b",
            "--schedule",
            "every 1h",
            "--prompt",
            "Go.",
            flag,
            value,
        ];
        expect_warning(&bench.json(&add), "b", words);
        expect_warning(&bench.json(&["job", "edit", "a", flag, value]), "a", words);
        bench.put_jobs(&[with(record(A, "a"), fields)]);
        expect_warning(
            &bench.json(&["job", "clone", "a", "--name", "b"]),
            "b",
            words,
        );
        bench.run(&["check"]).exits(3).says("will be blocked");
    }
    bench.put_jobs(&[record(A, "a")]);
    let sound = bench.json(&["job", "edit", "a", "--deliver", "telegram:1"]);
    assert_eq!(rows(&sound)[0]["warnings"], json!([]));
}

#[test]
fn what_only_the_gateway_can_see_is_no_block() {
    let home = newest_home_with(&[job("a", json!({"deliver": "slack:C1"}))]);
    assert_eq!(home.finding_codes(), ["default job-blocked"]);
    for setting in [
        "secrets: {vault: {enabled: true}}",
        "cron: {preflight: false}",
    ] {
        home.write("config.yaml", format!("{CONFIG}{setting}\n"));
        assert_eq!(home.finding_codes(), [""; 0], "{setting}");
    }
    home.write("config.yaml", CONFIG);
    let state = json!({"gateway_state": "running", "platforms": {"slack": {"state": "connected"}}});
    home.write("gateway_state.json", state.to_string());
    assert_eq!(home.finding_codes(), [""; 0]);
}

#[test]
fn a_scheduler_that_ticks_and_fires_nothing_is_counted_apart() {
    let home = newest_home_with(&[job("a", json!({}))]);
    let counts = || {
        let fields = "schedulers_up schedulers_paused schedulers_draining";
        pick(&home.json(&["check"])["summary"], fields)
    };
    assert_eq!(counts(), json!([1, 0, 0]));
    let state = json!({"gateway_state": "draining", "pid": std::process::id(), "updated_at": NOW});
    home.write("gateway_state.json", state.to_string());
    assert_eq!(counts(), json!([1, 0, 1]));
    home.run(&["check"]).says("the gateway is draining");
    home.run(&["profiles"]).says("DRAINING");
    home.write("ESTOP", "");
    assert_eq!(counts(), json!([1, 1, 0]));
}
