//! Each kind of trouble in other guises than `fixtures/cases` has, beside what only looks like it.

use super::kit::*;
use crate::support::{CONFIG, Sandbox};
use serde_json::{Value, json};

const SLACK_BOT: &str = "SLACK_BOT_TOKEN=CANARY-root\n";

#[track_caller]
fn assert_only(sandbox: &Sandbox, code: Option<&str>, about: impl std::fmt::Display) {
    let expected = code.map(|code| format!("default {code}"));
    assert_eq!(sandbox.finding_codes(), expected.as_slice(), "{about}");
}

fn output(name: &str, prompt: &str) -> String {
    format!(
        "# Cron Job: {name}\n\n**Schedule:** every 60m\n\n## Prompt\n\n{prompt}\n\n## Response\n\nDone.\n"
    )
}

fn add_profile(sandbox: &Sandbox, jobs: &[Value]) {
    sandbox.write("profiles/ops/config.yaml", CONFIG);
    sandbox.write(
        "profiles/ops/cron/jobs.json",
        json!({"jobs": jobs}).to_string(),
    );
    sandbox.write("profiles/ops/cron/ticker_heartbeat", NOW_EPOCH.to_string());
}

/// These are also all that `hermes cron doctor` can tell from a job's record, but for lateness.
#[test]
fn one_fault_in_a_job_of_0_22_gives_exactly_its_code() {
    for (fault, code) in [
        (
            json!({"last_status": "blocked_config", "last_error": "no key"}),
            Some("job-failing"),
        ),
        (
            json!({"last_status": "a_new_failure", "last_error": "boom"}),
            Some("job-failing"),
        ),
        (
            json!({"last_status": "delivery_failed"}),
            Some("delivery-failed"),
        ),
        (json!({"last_status": "delivery_queued"}), None),
        (
            json!({"last_status": "ok", "last_failure": {"at": NOW, "detail": "mended since"}}),
            None,
        ),
        (
            json!({"last_delivery_unverified": ["slack:C1", "slack:C2"]}),
            Some("delivery-unverified"),
        ),
        (
            json!({"last_delivery_unverified": "slack:C1"}),
            Some("delivery-unverified"),
        ),
        (json!({"last_delivery_unverified": []}), None),
        (
            json!({"next_run_at": "2026-06-15T11:44:00Z"}),
            Some("job-overdue"),
        ),
        (json!({"next_run_at": null}), Some("job-overdue")),
        (json!({"paused_at": NOW}), Some("job-state-mismatch")),
        (json!({"script": "../outside.sh"}), Some("script-missing")),
        (
            json!({"monitor_script": "absent.sh"}),
            Some("script-missing"),
        ),
        (
            json!({"workdir": "/nowhere/at/all"}),
            Some("workdir-missing"),
        ),
        (json!({"workdir": "~/absent"}), Some("workdir-missing")),
        (json!({"workdir": "/bin/sh"}), Some("workdir-missing")),
        (json!({"workdir": "~"}), None),
        (json!({"deliver": "bot-chat"}), None),
        (json!({"deliver": "local,bot-chat:default"}), None),
        (
            json!({"deliver": "bot-chat:absent"}),
            Some("delivery-no-target"),
        ),
        (
            json!({"failure_deliver": "slack"}),
            Some("delivery-no-target"),
        ),
        (
            json!({"deliver": "origin", "origin": {"platform": "api_server", "chat_id": "1"}}),
            Some("delivery-no-target"),
        ),
    ] {
        let home = newest_home_with(&[job("a", fault.clone())]);
        home.write(".env", SLACK_BOT);
        assert_only(&home, code, fault);
    }
}

#[test]
fn a_prompt_is_lost_only_if_a_snapshot_or_an_output_held_more() {
    const FULL: &str = "Count the boats in the harbour.";
    let snapshot =
        json!({"jobs": [job("a", json!({"name": "boats", "prompt": FULL}))]}).to_string();
    for prompt in [json!("boats"), json!(""), json!(null)] {
        for (file, content, code) in [
            (
                "state-snapshots/20260615-093000/cron/jobs.json",
                snapshot.clone(),
                Some("prompt-lost"),
            ),
            (
                "cron/output/a/2026-06-15_11-00-20.md",
                output("boats", FULL),
                Some("prompt-lost"),
            ),
            (
                "cron/output/a/2026-06-15_11-00-20.md",
                output("boats", "boats"),
                None,
            ),
        ] {
            let sandbox = newest_home_with(&[job("a", json!({"name": "boats", "prompt": prompt}))]);
            sandbox.write(file, content);
            assert_only(&sandbox, code, format!("{prompt} and {file}"));
        }
    }
}

#[test]
fn a_skill_is_missing_when_hermes_would_not_load_it() {
    let missing = Some("skill-missing");
    for (file, config, code) in [
        ("skills/other/SKILL.md", "", missing),
        ("skills/.archive/sea/tides/SKILL.md", "", missing),
        ("profiles/ops/skills/tides/SKILL.md", "", missing),
        (
            "skills/sea/tides/SKILL.md",
            "skills: {disabled: [tides]}",
            missing,
        ),
        (
            "skills/sea/tides/SKILL.md",
            "skills: {platform_disabled: {slack: [tides]}}",
            None,
        ),
        ("skills/sea/tides/SKILL.md", "", None),
        (
            "../user/more/tides/SKILL.md",
            "skills: {external_dirs: [~/more]}",
            None,
        ),
    ] {
        let sandbox = newest_home_with(&[job("a", json!({"skills": ["tides"]}))]);
        add_profile(&sandbox, &[]);
        sandbox.write("config.yaml", format!("{CONFIG}{config}\n"));
        sandbox.write(file, "Read the tables.\n");
        assert_only(&sandbox, code, format!("{file} with {config}"));
    }
    assert_only(
        &newest_home_with(&[job("a", json!({"skill": "tides"}))]),
        missing,
        "the older field",
    );
}

#[test]
fn a_fire_is_abandoned_until_a_later_one_finishes() {
    let sandbox = newest_home_with(&[job("a", json!({}))]);
    sandbox.add_fire("a", json!({"status": "unknown"}));
    assert_only(&sandbox, Some("fire-abandoned"), "the last fire");
    sandbox.add_fire("a", json!({"id": "next", "claimed_at": "2026-06-15T11:30:00Z", "finished_at": "2026-06-15T11:30:09Z"}));
    assert_only(&sandbox, None, "an earlier fire");
}

#[test]
fn a_live_fire_is_stuck_only_without_progress_in_its_row_or_its_session() {
    let began = "2026-06-15T06:00:00Z";
    let began_epoch = NOW_EPOCH - 6 * 3_600;
    for (progress, spoke, code) in [
        (None, began_epoch, Some("fire-stuck")),
        (
            Some("2026-06-15T07:00:00Z"),
            began_epoch,
            Some("fire-stuck"),
        ),
        (Some("2026-06-15T11:55:00Z"), began_epoch, None),
        (None, NOW_EPOCH - 60, None),
    ] {
        let sandbox = newest_home_with(&[job("a", json!({}))]);
        sandbox.execute(
            "cron/executions.db",
            "ALTER TABLE executions ADD COLUMN progress_at TEXT;
                         ALTER TABLE executions ADD COLUMN scheduled_instant TEXT",
        );
        sandbox.add_fire("a", json!({
            "status": "running", "pid": std::process::id(), "claimed_at": began, "finished_at": null, "progress_at": progress,
        }));
        let session = "cron_a_20260615_060001";
        sandbox.add_session(
            session,
            json!({"source": "cron", "started_at": began_epoch + 1}),
        );
        sandbox.add_message(session, "Working.", json!({"timestamp": spoke + 2}));
        assert_only(&sandbox, code, format!("{progress:?} {spoke}"));
    }
}

#[test]
fn a_job_is_duplicated_only_when_both_copies_do_the_same_for_the_same_chat() {
    let sending = |id, changes| {
        job(
            id,
            with(json!({"name": "digest", "deliver": "slack:C1"}), changes),
        )
    };
    for (changes, is_copy) in [
        (json!({}), true),
        (json!({"deliver": "local,slack:C1"}), true),
        (json!({"deliver": "slack:C2"}), false),
        (json!({"prompt": "Something else."}), false),
        (
            json!({"schedule": {"kind": "interval", "minutes": 90}}),
            false,
        ),
        (json!({"enabled": false, "state": "paused"}), false),
    ] {
        let original = sending("a", json!({}));
        let copy = sending("b", changes.clone());
        let together = newest_home_with(&[original.clone(), copy.clone()]);
        together.write(".env", SLACK_BOT);
        assert_only(&together, is_copy.then_some("job-duplicated"), &changes);
        let apart = newest_home_with(&[original]);
        add_profile(&apart, &[copy]);
        apart.write(".env", SLACK_BOT);
        apart.write("profiles/ops/.env", "SLACK_BOT_TOKEN=CANARY-ops\n");
        assert_eq!(
            apart.finding_codes(),
            is_copy.then_some("ops job-duplicated").as_slice(),
            "{changes}"
        );
    }
}

#[test]
fn a_folder_is_a_leftover_unless_it_has_a_file_of_a_profile() {
    for (file, is_leftover) in [
        ("logs/agent.log", true),
        ("cron/.tick.lock", true),
        ("SOUL.md", false),
        (".env", false),
    ] {
        let sandbox = newest_home_with(&[]);
        sandbox.write(format!("profiles/old/{file}"), "");
        assert_eq!(
            sandbox.finding_codes(),
            is_leftover.then_some("old profile-leftover").as_slice(),
            "{file}"
        );
    }
}

#[test]
fn fires_in_the_root_are_misplaced_until_the_job_fires_in_its_own_profile() {
    let sandbox = newest_home_with(&[]);
    add_profile(&sandbox, &[job("b", json!({}))]);
    sandbox.add_fire("b", json!({}));
    assert_only(&sandbox, Some("records-misplaced"), "fires alone");
    sandbox.add_row("profiles/ops/cron/executions.db", "executions", json!({
        "id": "own", "job_id": "b", "source": "builtin", "process_id": "p", "pid": DEAD_PID, "status": "completed",
        "claimed_at": "2026-06-15T11:30:00Z", "finished_at": "2026-06-15T11:30:09Z",
    }));
    assert_only(&sandbox, None, "a job that was moved");
}

#[test]
fn outputs_without_their_job_show_that_it_was_lost_even_with_no_snapshot() {
    for (text, code) in [
        (output("boats", "Count."), Some("jobs-lost")),
        (
            output("boats", "Count.").replace("every 60m", "once at 2026-06-15 11:00"),
            None,
        ),
        ("# Cron job removed before firing\n".into(), None),
    ] {
        let sandbox = newest_home_with(&[job("a", json!({}))]);
        sandbox.write("cron/output/gone/2026-06-15_11-00-20.md", &text);
        assert_only(&sandbox, code, text);
    }
}

#[test]
fn a_fire_that_waits_for_a_worker_is_late_in_its_slot_too_and_never_stuck() {
    let copy = || Sandbox::copy_of("cases/fire-waits-for-worker/home");
    let home = copy().with_flags(&["--now", NOW]);
    home.run(&["check"]).says("behind Article draft");
    let slots = home.json(&["slots", "Link check", "--days", "2"]);
    assert_eq!(
        column(&items(&slots["slots"])[..2], "outcome"),
        json!(["late", "late"])
    );
    let check = copy()
        .with_flags(&["--now", "2026-06-15T14:00:00Z"])
        .json(&["check"]);
    let stuck: Vec<_> = items(&check["findings"])
        .iter()
        .filter(|it| it["code"] == "fire-stuck")
        .cloned()
        .collect();
    assert_eq!(column(&stuck, "job_id"), json!(["50751f8a2a1d"]));
}

#[test]
fn a_slot_that_is_taken_again_after_a_crash_did_not_fire_twice() {
    for (first_status, expected) in [
        ("completed", &["default job-duplicated"][..]),
        ("unknown", &[]),
        ("failed", &[]),
    ] {
        let home = newest_home_with(&[job(
            "j",
            json!({"next_run_at": "2026-06-15T12:00:40+00:00"}),
        )]);
        home.execute(
            "cron/executions.db",
            "ALTER TABLE executions ADD scheduled_instant",
        );
        let slot = "2026-06-15T11:00:00+00:00";
        home.add_fire(
            "j",
            json!({"id": "first", "status": first_status, "scheduled_instant": slot}),
        );
        home.add_fire("j", json!({"scheduled_instant": slot, "claimed_at": "2026-06-15T11:00:40+00:00", "finished_at": "2026-06-15T11:01:00+00:00"}));
        assert_eq!(home.finding_codes(), expected, "{first_status}");
    }
}
