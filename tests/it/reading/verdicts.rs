//! One verdict a fire, a job's cost, the agenda and the chat lookup.

use super::kit::*;
use crate::support::{CONFIG, Sandbox};
use serde_json::{Value, json};

fn sending(changes: Value) -> Sandbox {
    home_with(&[job(
        "a",
        with(
            json!({"deliver": "telegram:7", "last_run_at": "2026-06-15T11:00:30Z"}),
            changes,
        ),
    )])
}

fn verdict(sandbox: &Sandbox) -> Value {
    pick(&sandbox.listed(&["fires"])[0], "verdict delivery")
}

#[test]
fn the_ledger_and_the_job_decide_the_verdict() {
    let open = |pid: u32| json!({"status": "running", "finished_at": null, "pid": pid});
    let outcome = |word: &str| json!({"delivery_outcome": word});
    let stories = [
        (json!({}), json!({}), ["not-recorded", "not recorded"]),
        (
            json!({"deliver": "local"}),
            json!({}),
            ["local", "not recorded"],
        ),
        (
            json!({"last_delivery_error": "403"}),
            json!({}),
            ["not-delivered", "failed"],
        ),
        (
            json!({}),
            json!({"status": "failed"}),
            ["failed", "not recorded"],
        ),
        (
            json!({}),
            json!({"status": "unknown"}),
            ["abandoned", "not recorded"],
        ),
        (
            json!({}),
            json!({"status": "paused-by-quota"}),
            ["unknown", "not recorded"],
        ),
        (json!({}), open(DEAD_PID), ["abandoned", "not recorded"]),
        (
            json!({}),
            open(std::process::id()),
            ["running", "not recorded"],
        ),
        (json!({}), outcome("delivered"), ["delivered", "delivered"]),
        (json!({}), outcome("failed"), ["not-delivered", "failed"]),
        (
            json!({}),
            outcome("not_configured"),
            ["not-delivered", "failed"],
        ),
        (json!({}), outcome("queued"), ["queued", "queued"]),
        (json!({}), outcome("suppressed"), ["silent", "silent"]),
    ];
    for (job, fire, expected) in stories {
        let sandbox = sending(job.clone());
        sandbox.add_fire("a", fire.clone());
        assert_eq!(verdict(&sandbox), json!(expected), "{job} {fire}");
    }
}

#[test]
fn the_last_delivery_error_belongs_to_the_last_run_alone() {
    let sandbox = sending(json!({"last_delivery_error": "403"}));
    sandbox.add_fire("a", json!({}));
    sandbox.add_fire(
        "a",
        json!({"id": "earlier", "claimed_at": "2026-06-15T10:00:00Z", "finished_at": "2026-06-15T10:00:30Z"}),
    );
    assert_eq!(
        column(&sandbox.listed(&["fires"]), "verdict"),
        json!(["not-delivered", "not-recorded"])
    );
}

#[test]
fn only_a_silent_answer_is_silent() {
    for (answer, expected) in [("[SILENT]", "silent"), ("All is well.", "not-recorded")] {
        let sandbox = sending(json!({}));
        sandbox.add_fire("a", json!({}));
        let output = format!("# Cron Job: a\n\n## Prompt\n\n[SILENT]\n\n## Response\n\n{answer}\n");
        sandbox.write("cron/output/a/2026-06-15_11-00-29.md", output);
        assert_eq!(verdict(&sandbox)[0], expected);
    }
}

#[test]
fn a_delivery_record_is_exact_and_a_chat_reply_is_only_nearby() {
    for (status, expected) in [
        ("delivered", "delivered"),
        ("failed", "not-delivered"),
        ("pending", "queued"),
        ("unknown", "not-recorded"),
    ] {
        let sandbox = sending(json!({}));
        sandbox.add_fire("a", json!({"delivery_outcome": "queued"}));
        sandbox.add_reply("reply", json!({}));
        sandbox.add_reply("elsewhere", json!({"chat_id": "8"}));
        sandbox.execute(
            "cron/deliveries.db",
            "CREATE TABLE deliveries (execution_id, job_json, status, created_at)",
        );
        let record = json!({
            "execution_id": "fire-a", "job_json": {"deliver": "telegram:7"}, "status": status,
            "created_at": "2026-06-15T11:00:29Z",
        });
        sandbox.add_row("cron/deliveries.db", "deliveries", record);
        let fire = &sandbox.listed(&["fires"])[0];
        assert_eq!(fire["verdict"], expected);
        assert_eq!(
            sorted(items(&fire["obligations"]), "id link"),
            [r#"["fire-a","exact"]"#, r#"["reply","nearby"]"#]
        );
        assert_eq!(sandbox.listed(&["obligations"]).len(), 3);
    }
}

#[test]
fn a_delivered_reply_is_linked_by_its_chat_or_its_key_while_the_fire_runs() {
    let session = "cron_a_20260615_110001";
    let under = |key: &str| json!({"chat_id": "8", "session_key": key});
    for (reply, expected) in [
        (json!({}), json!(["nearby"])),
        (json!({"created_at": NOW_EPOCH - 3_600}), json!(["nearby"])),
        (json!({"created_at": NOW_EPOCH - 3_601}), json!([])),
        (json!({"created_at": NOW_EPOCH - 3_568}), json!(["nearby"])),
        (json!({"created_at": NOW_EPOCH - 3_567}), json!([])),
        (json!({"platform": "slack"}), json!([])),
        (under(session), json!(["inferred"])),
        (under("agent:main:slack:dm:8"), json!(["inferred"])),
        (under("agent:main:slack:dm:9"), json!([])),
    ] {
        let sandbox = sending(json!({}));
        sandbox.add_fire("a", json!({}));
        sandbox.add_session(
            session,
            json!({"source": "cron", "session_key": "agent:main:slack:dm:8"}),
        );
        sandbox.add_reply("reply", reply.clone());
        let fire = &sandbox.listed(&["fires"])[0];
        assert_eq!(
            column(items(&fire["obligations"]), "link"),
            expected,
            "{reply}"
        );
    }
}

#[test]
fn a_pruned_delivery_still_counts_by_its_tombstone() {
    let sandbox = sending(json!({}));
    sandbox.add_fire("a", json!({}));
    sandbox.execute(
        "cron/deliveries.db",
        "CREATE TABLE delivery_tombstones (execution_id, terminal_status, finished_at);
         INSERT INTO delivery_tombstones VALUES ('fire-a', 'delivered', '2026-06-15T11:00:31Z')",
    );
    assert_eq!(verdict(&sandbox), json!(["delivered", "delivered"]));
}

#[test]
fn an_incident_explains_a_failure_that_kept_no_error() {
    let sandbox = sending(json!({}));
    sandbox.add_fire("a", json!({"status": "failed"}));
    sandbox.execute(
        "cron/executions.db",
        "CREATE TABLE cron_incidents (id, job_id, state, first_seen_at, last_seen_at, error);
         INSERT INTO cron_incidents VALUES
             ('old', 'a', 'closed', '2026-06-01T00:00:00Z', '2026-06-02T00:00:00Z', 'other'),
             ('i', 'a', 'alerted', '2026-06-15T09:00:00Z', '2026-06-15T11:00:30Z', 'quota spent')",
    );
    assert_eq!(
        sandbox.listed(&["fires"])[0]["sentence"],
        "It failed: quota spent"
    );
}

#[test]
fn cost_is_summed_over_whole_chains_and_unknown_is_not_zero() {
    let sandbox = sending(json!({}));
    let first = "cron_a_20260615_110001";
    let usage = |period: usize| {
        pick(
            &sandbox.json(&["jobs", "a"])["periods"][period]["usage"],
            "tokens cost_usd unpriced",
        )
    };
    sandbox.add_fire("a", json!({}));
    sandbox.add_session(
        first,
        json!({
            "source": "cron", "input_tokens": 100, "output_tokens": 10, "estimated_cost_usd": 0,
            "cost_status": "unknown", "ended_at": NOW_EPOCH - 3_590, "end_reason": "compression",
        }),
    );
    assert_eq!(usage(0), json!([110, null, 1]));
    assert!(
        !sandbox
            .run(&["jobs", "a"])
            .says("cost unknown")
            .said()
            .contains("$0")
    );
    sandbox.execute(
        "state.db",
        "UPDATE sessions SET estimated_cost_usd = 9, actual_cost_usd = 0.5, cost_status = 'actual'",
    );
    sandbox.add_session(
        "next",
        json!({"parent_session_id": first, "input_tokens": 1_000, "estimated_cost_usd": 0.25}),
    );
    sandbox.add_session(
        "cron_a_20260601_120000",
        json!({"source": "cron", "started_at": NOW_EPOCH - 14 * 86_400, "input_tokens": 5, "estimated_cost_usd": 2}),
    );
    assert_eq!(
        [usage(0), usage(1)],
        [json!([1_110, 0.75, 0]), json!([1_115, 2.75, 0])]
    );
}

#[test]
fn the_agenda_repeats_in_each_profiles_zone_and_counts_collisions() {
    let sandbox = home_with(&[
        job("hourly", json!({})),
        job("paused", json!({"enabled": false, "state": "paused"})),
        job(
            "last-run",
            json!({"repeat": {"times": 3, "completed": 2}, "next_run_at": "2026-06-15T12:05:00Z"}),
        ),
    ]);
    let daily = job(
        "daily",
        json!({"schedule": {"kind": "cron", "expr": "0 18,19 * * *"}, "next_run_at": "2026-06-15T18:00:00+05:30"}),
    );
    sandbox.write("profiles/india/config.yaml", "timezone: Asia/Kolkata\n");
    sandbox.write(
        "profiles/india/cron/jobs.json",
        json!({"jobs": [daily]}).to_string(),
    );
    let slots = sandbox.listed(&["agenda", "--hours", "2"]);
    assert_eq!(
        slots
            .iter()
            .map(|slot| pick(slot, "name profile_time estimated collisions"))
            .collect::<Value>(),
        json!([
            ["last-run", "2026-06-15T12:05:00+00:00", false, 0],
            ["hourly", "2026-06-15T12:30:00+00:00", false, 1],
            ["daily", "2026-06-15T18:00:00+05:30", false, 1],
            ["hourly", "2026-06-15T13:30:00+00:00", true, 1],
            ["daily", "2026-06-15T19:00:00+05:30", true, 1],
        ])
    );
}

#[test]
fn a_chat_is_found_by_id_or_name_with_its_route_debts_and_senders() {
    let (sandbox, _) = recorded("0.19");
    let routed = &sandbox.json(&["bindings", "880011223344559999"])["chats"][0];
    assert_eq!(
        pick(routed, "profile route"),
        json!(["support", "helpdesk"])
    );
    assert_eq!(
        column(items(&routed["undelivered"]), "state"),
        json!(["failed"])
    );
    let named = sandbox.json(&["bindings", "Dana"]);
    let direct = items(&named["chats"])
        .iter()
        .find(|chat| chat["chat_id"] == "51200417")
        .unwrap();
    assert_eq!(pick(direct, "profile route"), json!(["default", null]));
    assert!(
        items(&direct["jobs"])
            .iter()
            .any(|job| pick(job, "profile name") == json!(["research", "preprint-scan"]))
    );
    assert_eq!(
        column(&sandbox.listed(&["bindings", "51200417"]), "current"),
        json!([true, false])
    );
}

#[test]
fn the_most_exact_route_wins_also_before_the_chat_has_a_session() {
    let sandbox = home_with(&[]);
    sandbox.write("profiles/ops/config.yaml", CONFIG);
    sandbox.write(
        "config.yaml",
        "multiplex_profiles: true\nprofile_routes:\n- {name: any, platform: telegram, profile: \
         default}\n- {name: exact, platform: telegram, chat_id: '-100555', profile: ops}\n- \
         {name: tie, platform: telegram, chat_id: '-100555', profile: default}\n",
    );
    let chat = &sandbox.json(&["bindings", "-100555"])["chats"][0];
    assert_eq!(pick(chat, "profile route"), json!(["ops", "exact"]));
    assert_eq!(items(&chat["other_routes"]).len(), 2);
}

#[test]
fn with_no_configured_zone_the_agenda_follows_the_stored_offset() {
    let schedule = json!({"kind": "cron", "expr": "0 18,19 * * *"});
    let sandbox = home_with(&[job(
        "daily",
        json!({"schedule": schedule, "next_run_at": "2026-06-15T18:00:00+05:30"}),
    )]);
    sandbox.write("config.yaml", "{}\n");
    let slots = sandbox.listed(&["agenda", "--hours", "2"]);
    let times: Vec<_> = slots.iter().map(|slot| &slot["profile_time"]).collect();
    assert_eq!(
        times,
        ["2026-06-15T18:00:00+05:30", "2026-06-15T19:00:00+05:30"]
    );
}
