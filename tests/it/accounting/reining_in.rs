//! Narrowing a job and stopping its run, beside a real gateway.

use super::live_gateway::Live;
use crate::reading::kit::{column, items, pick};
use crate::support::{Sandbox, eventually, hermes};
use crate::writing::bench::{A, Bench, expect, expect_warning, record, row, text, with};
use serde_json::{Value, json};

fn due(id: &str, name: &str, command: &str) -> Value {
    let own = json!({
        "prompt": format!("RUN<{command}>"), "deliver": "telegram:201", "next_run_at": jiff::Timestamp::now().to_string(),
    });
    with(record(id, name), own)
}

/// The job's newest fire, once it has this value in this field.
fn fire_with(bench: &Bench, job: &str, field: &str, value: &str) -> Value {
    eventually(&format!("a fire of {job} whose {field} is {value}"), || {
        let fire = bench.json(&["fires", job])["fires"][0].clone();
        (fire[field] == value).then_some(fire)
    })
}

fn next_delivered(bench: &Bench, job: &str, earlier: &Value) -> Value {
    eventually("the next fire", || {
        let fire = fire_with(bench, job, "verdict", "delivered");
        (fire["id"] != earlier["id"]).then_some(fire)
    })
}

fn a_narrowed_job_still_runs(live: &Live) {
    let bench = &live.bench;
    let first = fire_with(bench, "tidy", "verdict", "delivered");
    assert!(
        live.last_offered("echo tidy")
            .contains(&"write_file".into())
    );
    expect(
        &bench.done(&["job", "narrow", "tidy"]),
        "tidy",
        "act",
        "over 1 run",
    );
    assert_eq!(bench.job("tidy")["enabled_toolsets"], json!(["terminal"]));
    bench.done(&["job", "trigger", "tidy"]);
    next_delivered(bench, "tidy", &first);
    let offered = live.last_offered("echo tidy");
    assert!(offered.contains(&"terminal".into()) && !offered.contains(&"write_file".into()));
    assert_eq!(
        pick(&bench.json(&["jobs", "tidy"])["tools"], "may_use calls"),
        json!([["terminal"], {"terminal": 2}])
    );
    let blocked = fire_with(bench, "rash", "verdict", "delivered");
    assert_eq!(
        (&blocked["blocked_calls"], &first["blocked_calls"]),
        (&json!(1), &json!(0))
    );
}

fn a_stuck_run_is_stopped_and_the_job_lives_on(live: &Live) {
    let bench = &live.bench;
    let stop = ["job", "stop", "stuck", "once"];
    let running = fire_with(bench, "stuck", "current_tool", "terminal");
    fire_with(bench, "once", "current_tool", "terminal");
    assert_eq!(
        bench.json(&["fires", "--where", "verdict:running"])["fires"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    expect(
        &bench.json(&["job", "stop", "tidy"]),
        "tidy",
        "refused",
        "not running",
    );
    let plan = bench
        .run(&[&stop[..], &["--json", "--yes"]].concat())
        .exits(3)
        .json();
    expect(&plan, "stuck", "stop", "sleep 80");
    expect_warning(&plan, "stuck", "about a minute");
    expect_warning(&plan, "once", "Trash");

    let posts = live.chats_with("").len();
    let done = bench.done(&stop);
    assert_eq!(
        column(items(&done["rows"]), "outcome"),
        json!(["applied", "applied"])
    );
    let stopped = bench.json(&["fires", "stuck"])["fires"][0].clone();
    let apply = &bench.listed("history")[0];
    assert_eq!(
        pick(&stopped, "id verdict stopped_by"),
        json!([running["id"], "stopped", apply["by"]])
    );
    assert_eq!(row(apply, "stuck")["outcome"], "applied");
    assert_eq!(live.chats_with("").len(), posts);
    assert_eq!(bench.listed("trash")[0]["name"], "once");
    let in_ten_minutes = (jiff::Timestamp::now() + jiff::SignedDuration::from_mins(10)).to_string();
    for check in [&["check"][..], &["check", "--now", &in_ten_minutes]] {
        let check = bench.json(check);
        assert!(
            items(&check["findings"])
                .iter()
                .all(|it| it["job_id"].is_null()),
            "{check:#}"
        );
    }

    // The consent was for that run, and does not reach the next.
    let hash = text(&bench.json(&["job", "stop", "stuck"])["hash"]).to_owned();
    bench.done(&["job", "trigger", "stuck"]);
    fire_with(bench, "stuck", "current_tool", "terminal");
    for hash in [text(&plan["hash"]), &hash] {
        bench
            .run(&["job", "stop", "stuck", "--plan-hash", hash, "--reviewed"])
            .exits(1)
            .says("stale");
    }
    bench.done(&["job", "stop", "stuck"]);
    bench.done(&["job", "edit", "stuck", "--prompt", "RUN<true>"]);
    bench.done(&["job", "trigger", "stuck"]);
    next_delivered(bench, "stuck", &running);
}

#[test]
fn a_job_is_narrowed_and_a_stuck_run_is_stopped() {
    let Some(python) = hermes::newest() else {
        return;
    };
    let mut live = Live::new(python);
    let soon = jiff::Timestamp::now().to_string();
    let once = json!({"schedule": {"kind": "once", "run_at": soon}, "repeat": {"times": 1, "completed": 0}});
    live.bench.put_jobs(&[
        due("a1", "tidy", "echo tidy"),
        due("a2", "rash", "rm -rf ~/no-such-folder"),
        due("a3", "stuck", "sleep 80"),
        with(due("a4", "once", "sleep 80"), once),
    ]);
    live.put("answer", "All done.");
    live.put("hasty", "");
    live.start();
    fire_with(&live.bench, "tidy", "verdict", "delivered");
    fire_with(&live.bench, "rash", "verdict", "delivered");
    a_stuck_run_is_stopped_and_the_job_lives_on(&live);
    a_narrowed_job_still_runs(&live);

    // Hermes removes the one-shot once its other claim has lapsed.
    let bench = &live.bench;
    live.python("from cron.jobs import clear_run_claim; clear_run_claim('a4')");
    eventually("the one-shot to go", || {
        (!bench.names().contains(&"once".into())).then_some(())
    });
    bench.done(&["restore", "once"]);
    bench.done(&["job", "resume", "once", "--at", "in 2h"]);
    assert_eq!(
        pick(&bench.job("once"), "state fire_claim"),
        json!(["scheduled", null])
    );

    bench.json(&["record", "--once"]);
    bench.execute("cron/executions.db", "DELETE FROM executions");
    let kept = bench.json(&["fires", "stuck"]);
    assert_eq!(
        column(items(&kept["fires"]), "verdict"),
        json!(["delivered", "stopped", "stopped"])
    );
    assert!(kept["fires"][1]["stopped_by"].is_string());
}

#[test]
fn a_stop_is_refused_by_a_hermes_that_cannot_and_for_a_fire_with_no_claim() {
    for python in hermes::all() {
        let why = if hermes::is_newest(&python) {
            "no claim"
        } else {
            "cannot stop a run"
        };
        let bench = Bench::on(Sandbox::new(), Some(python)).seeded();
        bench.add_fire(
            A,
            json!({"status": "claimed", "finished_at": null, "pid": std::process::id()}),
        );
        expect(&bench.blocked(&["job", "stop", "a"]), "a", "refused", why);
    }
}
