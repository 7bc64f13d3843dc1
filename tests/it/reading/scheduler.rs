//! A scheduler that is gone, paused or never started, and one that only looks so.

use super::kit::*;
use crate::support::{CONFIG, Sandbox};
use serde_json::json;

const STALLED: [&str; 1] = ["default scheduler-stalled"];

fn record_gateway(sandbox: &Sandbox, pid: u32, served: &[&str]) {
    let record = json!({
        "pid": pid, "hermes_home": sandbox.home, "gateway_state": "running", "updated_at": NOW, "served_profiles": served,
    });
    sandbox.write("gateway.pid", record.to_string());
    sandbox.write("gateway_state.json", record.to_string());
}

/// A root and the profile `ops`, each with a job, both ticked by one live gateway.
fn two_profiles() -> Sandbox {
    let sandbox = newest_home_with(&[job("a", json!({}))]);
    sandbox.write("profiles/ops/config.yaml", CONFIG);
    sandbox.write(
        "profiles/ops/cron/jobs.json",
        json!({"jobs": [job("b", json!({}))]}).to_string(),
    );
    for file in ["cron/ticker_heartbeat", "cron/ticker_last_success"] {
        sandbox.write(
            format!("profiles/ops/{file}"),
            std::fs::read(sandbox.home.join(file)).unwrap(),
        );
    }
    record_gateway(&sandbox, std::process::id(), &["default", "ops"]);
    sandbox.run(&["check"]).exits(0);
    sandbox
}

#[test]
fn a_heartbeat_with_a_pid_is_in_the_metrics() {
    let sandbox = newest_home_with(&[job("a", json!({}))]);
    let metrics = |sandbox: &Sandbox| sandbox.run(&["check", "--format", "prometheus"]).stdout;
    let with_pid = metrics(&sandbox);
    sandbox.write("cron/ticker_heartbeat", NOW_EPOCH.to_string());
    assert_eq!(with_pid, metrics(&sandbox));
    std::fs::remove_file(sandbox.home.join("cron/ticker_heartbeat")).unwrap();
    assert_ne!(with_pid, metrics(&sandbox));
}

#[test]
fn a_process_that_is_gone_is_reported_while_its_heartbeat_is_still_fresh() {
    let with_pid = format!("{NOW_EPOCH}.25 {DEAD_PID}");
    for (heartbeat, is_recorded) in [
        (&with_pid, false),
        (&with_pid, true),
        (&NOW_EPOCH.to_string(), true),
    ] {
        let sandbox = home_with(&[job("a", json!({}))]);
        sandbox.write("cron/ticker_heartbeat", heartbeat);
        if is_recorded {
            record_gateway(&sandbox, DEAD_PID, &["default"]);
        }
        assert_eq!(sandbox.finding_codes(), STALLED, "{heartbeat}");
        let check = sandbox
            .run(&["check"])
            .says(&format!("(pid {DEAD_PID}) is gone"));
        assert!(!check.stdout.contains("gateway.log"));
    }
}

#[test]
fn a_dead_gateway_is_reported_for_each_profile_that_it_served() {
    let sandbox = two_profiles();
    record_gateway(&sandbox, DEAD_PID, &["default", "ops"]);
    for folder in ["", "profiles/ops/"] {
        sandbox.write(
            format!("{folder}cron/ticker_heartbeat"),
            format!("{NOW_EPOCH} {DEAD_PID}"),
        );
    }
    assert_eq!(
        sandbox.finding_codes(),
        ["default scheduler-stalled", "ops scheduler-stalled"]
    );
    sandbox
        .run(&["check", "-p", "ops"])
        .exits(3)
        .says("is gone");
}

#[test]
fn the_pid_of_a_gateway_in_a_container_proves_nothing() {
    let sandbox = home_with(&[job("a", json!({}))]);
    sandbox.write("cron/ticker_heartbeat", format!("{NOW_EPOCH} {DEAD_PID}"));
    sandbox.write(
        "gateway.pid",
        json!({"pid": DEAD_PID, "hermes_home": "/opt/data"}).to_string(),
    );
    sandbox.run(&["check"]).exits(0);
}

#[test]
fn a_scheduler_that_never_started_matters_once_there_is_a_job_to_fire() {
    let sandbox = Sandbox::new().with_flags(&["--now", NOW]);
    let put = |changes| {
        sandbox.write(
            "cron/jobs.json",
            json!({"jobs": [job("a", changes)]}).to_string(),
        )
    };
    put(json!({"enabled": false, "state": "paused"}));
    sandbox.run(&["check"]).exits(0);
    put(json!({}));
    assert_eq!(sandbox.finding_codes(), STALLED);
}

#[test]
fn a_stop_in_the_root_holds_every_profile_and_one_in_a_profile_only_that() {
    for content in ["", "not JSON", r#"{"reason": "audit"}"#] {
        let sandbox = two_profiles();
        sandbox.write("profiles/ops/ESTOP", content);
        assert_eq!(
            sandbox.finding_codes(),
            ["ops scheduler-paused"],
            "{content}"
        );
        std::fs::rename(
            sandbox.home.join("profiles/ops/ESTOP"),
            sandbox.home.join("ESTOP"),
        )
        .unwrap();
        assert_eq!(
            sandbox.finding_codes(),
            ["default scheduler-paused", "ops scheduler-paused"]
        );
        sandbox
            .run(&["check", "-p", "ops"])
            .exits(3)
            .says("in the root");
    }
}

#[test]
fn a_profile_that_the_gateway_leaves_out_is_paused_and_not_stalled() {
    let standalone = format!("{CONFIG}gateway: {{standalone: true}}\n");
    for (file, content, why) in [
        ("gateway.parked", "", "is parked"),
        ("config.yaml", &standalone, "no gateway serves"),
        ("config.yaml", CONFIG, "no gateway serves"),
    ] {
        let sandbox = two_profiles();
        record_gateway(&sandbox, std::process::id(), &["default"]);
        sandbox.write(
            "profiles/ops/cron/ticker_heartbeat",
            format!("{} {DEAD_PID}", NOW_EPOCH - 9_000),
        );
        sandbox.write(format!("profiles/ops/{file}"), content);
        assert_eq!(
            sandbox.finding_codes(),
            ["ops scheduler-paused"],
            "{file}: {content}"
        );
        sandbox.run(&["check"]).says(why);
    }
}

#[test]
fn a_standalone_profile_whose_own_gateway_runs_is_sound() {
    let sandbox = two_profiles();
    record_gateway(&sandbox, std::process::id(), &["default"]);
    sandbox.write(
        "profiles/ops/config.yaml",
        format!("{CONFIG}gateway: {{standalone: true}}\n"),
    );
    sandbox.write(
        "profiles/ops/gateway.pid",
        json!({"pid": std::process::id()}).to_string(),
    );
    sandbox.run(&["check"]).exits(0);
}

#[test]
fn a_gateway_that_skips_its_ticks_after_an_update_is_told_to_restart() {
    let sandbox = newest_home_with(&[job("a", json!({}))]);
    sandbox.write(
        "cron/ticker_last_error",
        format!("{NOW_EPOCH}\nCronTickYielded: the code changed"),
    );
    assert_eq!(sandbox.finding_codes(), STALLED);
    sandbox.run(&["check"]).says("hermes gateway restart");
}
