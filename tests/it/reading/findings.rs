//! What `check` says about troubled homes, and what it does not say about sound ones.

use super::kit::*;
use crate::support::{CONFIG, Sandbox, cannot_run, fixture, read_json};
use serde_json::{Value, json};

fn findings(sandbox: &Sandbox) -> Vec<Value> {
    items(&sandbox.json(&["check"])["findings"]).to_vec()
}

fn codes(sandbox: &Sandbox) -> Value {
    column(&findings(sandbox), "code")
}

#[test]
fn every_case_gives_what_it_expects() {
    let names: Vec<_> = std::fs::read_dir(fixture("cases"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    assert!(names.len() >= 20);
    for name in names.iter().map(|name| name.to_str().unwrap()) {
        let expected = read_json(fixture(&format!("cases/{name}/expect.json")));
        let sandbox = Sandbox::copy_of(&format!("cases/{name}/home")).with_flags(&["--now", NOW]);
        let jobs = sandbox.json(&["jobs"]);
        assert_eq!(
            items(&jobs["jobs"]).len(),
            items(&expected["jobs"]).len(),
            "{name}"
        );
        for job in items(&expected["jobs"]) {
            assert!(
                items(&jobs["jobs"])
                    .iter()
                    .any(|found| with(found.clone(), job.clone()) == *found),
                "{name}: {job}"
            );
        }
        let is_only_info = expected["about"]
            .as_str()
            .unwrap()
            .to_lowercase()
            .ends_with("info is enough.");
        let needs_attention = expected["codes"] != json!([]) && !is_only_info;
        let check = sandbox
            .run(&["check", "--json"])
            .exits(if needs_attention { 3 } else { 0 })
            .json();
        assert_eq!(
            column(items(&check["problems"]), "path"),
            expected["problem_in"],
            "{name}"
        );
        for code in expected["not_codes"].as_array().into_iter().flatten() {
            assert!(
                items(&check["findings"])
                    .iter()
                    .all(|finding| finding["code"] != *code),
                "{name} has {code}: {check:#}"
            );
        }
        for code in items(&expected["codes"]) {
            let found = items(&check["findings"])
                .iter()
                .find(|finding| finding["code"] == *code);
            let finding = found.unwrap_or_else(|| panic!("{name} lacks {code}: {check:#}"));
            assert_ne!(finding["hint"], "");
            if expected["finding"]
                .as_str()
                .unwrap()
                .contains("give the line")
                && code == "store-unreadable"
            {
                assert!(
                    finding["message"].as_str().unwrap().contains("line "),
                    "{finding}"
                );
            }
        }
    }
}

#[test]
fn no_sound_job_in_a_recorded_home_is_blamed() {
    for release in RELEASES {
        let (mut sandbox, truth) = recorded(release);
        let fires = truths(&truth, "fires");
        for zone in ["UTC", "Asia/Tokyo"] {
            sandbox.env.insert("TZ".into(), zone.into());
            let found = findings(&sandbox);
            for job in truths(&truth, "jobs") {
                let last = fires.iter().rfind(|fire| fire["job_id"] == job["id"]);
                let sound = last.is_none_or(|fire| {
                    fire["status"] == "completed" && fire["delivery_error"].is_null()
                });
                let blames = |finding: &Value| {
                    finding["job_id"] == job["id"]
                        && finding["severity"] != "info"
                        && finding["code"] != "fire-late"
                        && !(finding["code"] == "fire-missed" && job["state"] == "gone")
                        && finding["caused_by"] != "scheduler-stalled"
                };
                assert_eq!(
                    found.iter().any(blames),
                    !sound,
                    "{release} in {zone}: {job}\n{found:#?}"
                );
            }
        }
    }
}

#[test]
fn one_fault_in_a_job_gives_exactly_its_code() {
    let faults = [
        (json!({}), None),
        (json!({"next_run_at": "2026-06-15T11:31:00Z"}), None),
        (
            json!({"next_run_at": "2026-06-15T11:29:00Z"}),
            Some("job-overdue"),
        ),
        (
            json!({"last_status": "error", "last_error": "boom"}),
            Some("job-failing"),
        ),
        (
            json!({"last_status": "error", "enabled": false, "state": "paused"}),
            None,
        ),
        (json!({"repeat": 3}), Some("job-malformed")),
        (
            json!({"repeat": {"times": "3", "completed": 0}}),
            Some("job-malformed"),
        ),
        (json!({"no_agent": true}), Some("job-malformed")),
        (
            json!({"deliver": "telegran:42"}),
            Some("delivery-no-target"),
        ),
        (json!({"state": "paused"}), Some("job-state-mismatch")),
        (
            json!({"last_delivery_error": "403"}),
            Some("delivery-failed"),
        ),
        (
            json!({"deliver": "local,slack"}),
            Some("delivery-no-target"),
        ),
        (json!({"script": "absent.sh"}), Some("script-missing")),
        (
            json!({"model_snapshot": "house-small"}),
            Some("model-drift"),
        ),
        (
            json!({"model_snapshot": "house-small", "model": "house-small"}),
            None,
        ),
        (
            json!({"schedule": {"kind": "cron", "expr": "0 9 * * *"}}),
            Some("time-suspect"),
        ),
    ];
    for (fault, code) in faults {
        let sandbox = home_with(&[job("a", fault.clone())]);
        assert_eq!(codes(&sandbox), json!(code.as_slice()), "{fault}");
        sandbox
            .run(&["check"])
            .exits(code.map_or(0, |_| 3))
            .says(code.unwrap_or("Nothing is wrong"));
    }
}

#[test]
fn a_stalled_scheduler_leads_the_overdue_jobs_that_it_explains() {
    let sandbox = home_with(&[job("a", json!({"next_run_at": "2026-06-15T09:00:00Z"}))]);
    sandbox.write("cron/ticker_heartbeat", (NOW_EPOCH - 201).to_string());
    let found: Vec<_> = findings(&sandbox)
        .iter()
        .map(|finding| pick(finding, "code caused_by"))
        .collect();
    assert_eq!(
        json!(found),
        json!([
            ["scheduler-stalled", null],
            ["job-overdue", "scheduler-stalled"]
        ])
    );
}

#[test]
fn a_route_that_cannot_match_says_why() {
    let routes = [
        (true, "chat_id: '7', profile: default", None),
        (
            false,
            "chat_id: '7', profile: default",
            Some("multiplex_profiles is off"),
        ),
        (true, "chat_id: 7, profile: default", Some("number")),
        (
            true,
            "chat_id: '7', profile: absent",
            Some("no profile \"absent\""),
        ),
    ];
    for (multiplex, route, why) in routes {
        let sandbox = home_with(&[]);
        let gateway = format!(
            "gateway:\n  multiplex_profiles: {multiplex}\n  profile_routes: [{{platform: slack, \
             {route}}}]\n"
        );
        sandbox.write("config.yaml", format!("{CONFIG}{gateway}"));
        assert_eq!(
            codes(&sandbox),
            json!(why.map(|_| "route-inert").as_slice())
        );
        sandbox
            .run(&["check"])
            .says(why.unwrap_or("Nothing is wrong"));
    }
}

#[test]
fn a_tab_is_irregular_only_where_the_gateways_loader_refuses_it() {
    for (text, irregular) in [
        ("b: 1\t\n", true),
        ("b:\t1\n", true),
        ("b: 'x\ty' # \t\nc: |\n  x\ty\n", false),
    ] {
        let sandbox = home_with(&[]);
        sandbox.write("config.yaml", format!("a: 1\n{text}"));
        sandbox.run(&["check"]).says(if irregular {
            "tab on line 2"
        } else {
            "Nothing is wrong"
        });
    }
}

#[test]
fn an_unknown_zone_is_suspect() {
    let sandbox = home_with(&[]);
    sandbox.write("config.yaml", "timezone: Europe/Atlantis\n");
    assert_eq!(codes(&sandbox), json!(["time-suspect"]));
}

#[test]
fn orphan_notes_are_only_information() {
    let sandbox = home_with(&[]);
    sandbox.execute(
        "cron/notepad.db",
        "CREATE TABLE cron_notepad (job_id, key, value, updated_at); INSERT INTO cron_notepad \
         VALUES ('gone', 'k', 'v', '')",
    );
    assert_eq!(
        sorted(&findings(&sandbox), "code severity job_id"),
        [r#"["notepad-orphan","info","gone"]"#]
    );
    sandbox.run(&["check"]).exits(0);
}

#[test]
fn a_store_of_another_owner_is_named() {
    let sandbox = home_with(&[job("a", json!({}))]);
    if std::os::unix::fs::chown(sandbox.home.join("cron/jobs.json"), Some(65_534), None).is_err() {
        return cannot_run("only root can give a file away");
    }
    sandbox
        .run(&["check"])
        .exits(3)
        .says("wrong-owner")
        .says("cron/jobs.json: owned by uid 65534");
}

#[test]
fn a_reply_is_undelivered_when_it_failed_or_has_waited_long() {
    for (state, age, undelivered) in [
        ("failed", 5, true),
        ("abandoned", 5, true),
        ("pending", 5, false),
        ("pending", 7_200, true),
        ("delivered", 7_200, false),
    ] {
        let sandbox = home_with(&[]);
        sandbox.add_reply(
            "r",
            json!({"state": state, "created_at": NOW_EPOCH - age, "updated_at": NOW_EPOCH - age}),
        );
        assert_eq!(
            codes(&sandbox),
            json!(undelivered.then_some("obligation-undelivered").as_slice()),
            "{state} {age}"
        );
    }
}

#[test]
fn metrics_with_hostile_names_pass_promtool() {
    let name = "a\"b\\c\nd} 1\n# \u{1b}温";
    let failing = json!({"name": name, "last_status": "error", "last_run_at": NOW});
    let sandbox = home_with(&[
        job("x\"", failing.clone()),
        job("x\"", failing),
        job("", json!({"id": null})),
    ]);
    sandbox.write("profiles/we\"ird\\/config.yaml", CONFIG);
    let ran = sandbox
        .run(&["check", "--format", "prometheus"])
        .exits(3)
        .says(r#"name="a\"b\\c\nd} 1\n# "#);
    let ran = ran.says(
        r#"steward_finding{profile="default",job_id="x\"",code="job-failing",severity="error"} 2"#,
    );
    sandbox.write("../metrics", ran.stdout);
    let metrics = std::fs::File::open(sandbox.beside("metrics")).unwrap();
    match std::process::Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(metrics)
        .output()
    {
        Ok(checked) => assert!(checked.status.success(), "{checked:?}"),
        Err(_) => cannot_run("promtool is not installed"),
    }
}
