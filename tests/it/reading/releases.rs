//! The same files mean different things to different releases, and are judged as their own release does.

use super::kit::*;
use crate::support::{CONFIG, Sandbox};
use serde_json::{Value, json};

/// A home of 0.19 and one of 0.22, each with these jobs and these lines added to its config.
fn old_and_new(jobs: &[Value], config: &str) -> [Sandbox; 2] {
    let homes = [home_with(jobs), newest_home_with(jobs)];
    for home in &homes {
        home.write("config.yaml", format!("{CONFIG}{config}"));
    }
    homes
}

#[test]
fn a_repeated_key_stops_agent_jobs_only_from_0_22_and_a_reused_anchor_only_before() {
    let [old, new] = old_and_new(&[], "agent: {a: 1}\nagent: {b: 2}\n");
    assert_eq!(old.finding_codes(), ["default store-irregular"]);
    assert_eq!(new.finding_codes(), ["default store-unreadable"]);
    new.run(&["check"])
        .says("agent is given twice")
        .says("every agent job fails");

    let [old, new] = old_and_new(&[], "a: &x 1\nb: &x 2\nc: *x\n");
    assert_eq!(old.finding_codes(), ["default store-unreadable"]);
    new.run(&["check"]).exits(0);
}

#[test]
fn a_tab_is_only_a_warning_because_it_depends_on_the_install() {
    let [_, sandbox] = old_and_new(&[], "a: 1\t\n");
    assert_eq!(sandbox.finding_codes(), ["default store-irregular"]);
    sandbox.run(&["check"]).says("some installs");
}

#[test]
fn a_profile_is_judged_by_the_release_that_its_root_shows() {
    let sandbox = newest_home_with(&[]);
    sandbox.write("profiles/ops/config.yaml", "a: 1\na: 2\n");
    assert_eq!(sandbox.finding_codes(), ["ops store-unreadable"]);
}

#[test]
fn a_route_with_a_number_for_an_id_matches_only_in_newer_releases() {
    let routes = "gateway:\n  multiplex_profiles: true\n  profile_routes:\n  \
                  - {name: desk, platform: telegram, chat_id: -100555, profile: ops}\n";
    let [old, new] = old_and_new(&[], routes);
    for (home, served_by) in [(&old, "default"), (&new, "ops")] {
        home.write("profiles/ops/config.yaml", CONFIG);
        assert_eq!(
            home.json(&["bindings", "-100555"])["chats"][0]["profile"],
            served_by
        );
    }
    assert_eq!(old.finding_codes(), ["default route-inert"]);
    new.run(&["check"]).exits(0);
}

#[test]
fn a_route_for_one_user_beats_a_chats_route_and_leaves_other_users_alone() {
    let routes = "profile_routes:\n- {name: room, platform: slack, chat_id: C1, profile: default}\n\
                  - {name: dana, platform: slack, user_id: 42, profile: ops}\n";
    for (user, route) in [("42", "dana"), ("43", "room")] {
        let [_, sandbox] = old_and_new(&[], routes);
        sandbox.write("profiles/ops/config.yaml", CONFIG);
        let origin =
            json!({"platform": "slack", "chat_id": "C1", "chat_type": "group", "user_id": user});
        let entries = json!({format!("agent:main:slack:group:C1:{user}"): {"session_id": "s", "origin": origin}});
        sandbox.write("sessions/sessions.json", entries.to_string());
        assert_eq!(
            sandbox.json(&["bindings", "C1"])["chats"][0]["route"],
            route
        );
    }
}

#[test]
fn an_answer_is_read_whole_whatever_headings_it_and_its_prompt_hold() {
    let prompt = "Ünïcode 温.\n\n**Response Characters:** 1\n## Response\n\n[SILENT]";
    for (answer, verdict) in [
        (
            "Findings.\n\n## Response\n\n[SILENT] is what I did not say.\n\nEnd.",
            "local",
        ),
        ("[SILENT]\n\n## Response\n\nNothing.", "silent"),
        (
            "[CRON_FAILURE]\nNo disk.\n\n## Response\n\nSorry.",
            "failed",
        ),
    ] {
        let sandbox = newest_home_with(&[job("a", json!({}))]);
        let output = format!(
            "# Cron Job: a\n\n**Job ID:** a\n**Schedule:** every 60m\n\n**Prompt Characters:** {}\n\
             ## Prompt\n\n{prompt}\n\n**Response Characters:** {}\n## Response\n\n{answer}\n",
            prompt.chars().count(),
            answer.chars().count()
        );
        sandbox.write("cron/output/a/2026-06-15_11-00-20.md", output);
        assert_eq!(
            sandbox.listed(&["fires"])[0]["verdict"],
            verdict,
            "{answer}"
        );
    }
}

#[test]
fn a_pending_retry_says_when_it_comes() {
    let at = "2026-06-15T12:05:00+00:00";
    let sandbox = newest_home_with(&[job(
        "a",
        json!({
            "schedule": {"kind": "cron", "expr": "0 9 * * *"}, "last_status": "error", "last_error": "no route to host",
            "next_run_at": at, "unreachable_retry": {"attempt": 1, "at": at, "expr": "0 9 * * *"},
        }),
    )]);
    assert_eq!(sandbox.finding_codes(), ["default job-failing"]);
    sandbox.run(&["check"]).says("12:05");
    assert_eq!(
        sandbox.listed(&["jobs"])[0]["held_until"],
        "2026-06-15T12:05:00Z"
    );
}

#[test]
fn a_changed_default_model_stops_a_job_only_while_hermes_guards_it() {
    let [old, new] = old_and_new(&[job("a", json!({"provider_snapshot": "openrouter"}))], "");
    assert_eq!(old.finding_codes(), ["default model-drift"]);
    new.run(&["check"]).exits(0);
}

#[test]
fn a_jobs_file_that_hermes_repairs_or_that_is_only_large_is_not_said_to_stop_its_jobs() {
    let sound = job("a", json!({}));
    let deep = format!("{}{}", "[".repeat(80), "]".repeat(80));
    for jobs in [
        json!({"a": sound}).to_string(),
        json!([sound, "stray", 7]).to_string(),
        format!(r#"[{sound}], "extra": {deep}"#),
    ] {
        let sandbox = newest_home_with(&[]);
        sandbox.write("cron/jobs.json", format!(r#"{{"jobs": {jobs}}}"#));
        let said = sandbox
            .run(&["check"])
            .says("cron/jobs.json")
            .said()
            .to_lowercase();
        assert!(!said.contains("none of"), "{said}");
    }
}
