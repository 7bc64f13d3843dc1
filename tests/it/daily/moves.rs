//! `job clone` and `job move`.

use crate::reading::kit::{pick, sorted};
use crate::support::{CONFIG, Ran, Sandbox, read_json};
use crate::writing::bench::{A, B, Bench, each_door, expect, expect_warning};
use serde_json::{Value, json};

const MOVE: &[&str] = &["job", "move", "a", "--to", "shop"];
const OUTPUT: &str = "cron/output/aaaaaaaaaaaa/2026-01-01_00-00-00.md";

fn with_shop(bench: Bench) -> Bench {
    let bench = bench.seeded();
    bench.write("profiles/shop/config.yaml", CONFIG);
    bench.write(OUTPUT, "# Cron Job: a\n");
    if bench.has_notepad() {
        bench.put_note(A, "cursor", "7");
    }
    bench
}

fn in_shop(bench: &Bench) -> Vec<Value> {
    let path = bench.home.join("profiles/shop/cron/jobs.json");
    if path.exists() {
        read_json(path)["jobs"].as_array().unwrap().clone()
    } else {
        Vec::new()
    }
}

#[test]
fn a_move_keeps_everything_leaves_nothing_and_is_undone() {
    each_door(|bench| {
        let bench = with_shop(bench);
        let job = bench.job("a");
        let notes = bench.notes(A);
        bench
            .run(&[MOVE, &["--yes"]].concat())
            .exits(3)
            .says("--reviewed");
        bench.done(MOVE);
        const KEPT: &str = "id name prompt enabled state next_run_at created_at schedule";
        assert_eq!(pick(&in_shop(&bench)[0], KEPT), pick(&job, KEPT));
        assert_eq!(
            (bench.names(), bench.notes(A), bench.listed("trash")),
            (vec!["b".into()], json!({}), vec![])
        );
        assert!(
            !bench.home.join(OUTPUT).exists()
                && bench.home.join("profiles/shop").join(OUTPUT).exists()
        );
        if bench.has_notepad() {
            bench
                .run(&["notepad", "shop/a", "get", "cursor"])
                .exits(0)
                .says("7");
        }
        bench.done(&["undo"]);
        assert_eq!(
            (pick(&bench.job("a"), KEPT), bench.notes(A), in_shop(&bench)),
            (pick(&job, KEPT), notes, vec![])
        );
        assert!(bench.home.join(OUTPUT).exists());
    });
}

#[test]
fn a_killed_move_leaves_the_job_in_exactly_one_profile_or_in_trash() {
    for step in [
        "captured",
        "intended",
        "mid-move",
        "mid-restore",
        "written",
        "read-back",
        "committed",
    ] {
        let bench = with_shop(Bench::files());
        let killed: Ran = bench
            .consenting(MOVE)
            .env("STEWARD_FAILPOINT", step)
            .output()
            .unwrap()
            .into();
        assert_eq!(killed.code, None, "{step}");
        let live = bench.names().len() - 1 + in_shop(&bench).len();
        assert!(
            live == 1 || live == 0 && bench.listed("trash").len() == 1,
            "{step}"
        );
        if live == 0 {
            bench.done(&["restore", "a"]);
        }
        if in_shop(&bench).is_empty() {
            bench.done(MOVE);
        }
        assert_eq!(
            (bench.names(), in_shop(&bench).len()),
            (vec!["b".into()], 1),
            "{step}"
        );
        bench
            .run(&["notepad", "shop/a", "get", "cursor"])
            .exits(0)
            .says("7");
    }
}

#[test]
fn the_plan_names_what_the_new_profile_lacks() {
    let bench = with_shop(Bench::files());
    bench.tamper(
        "a",
        json!({"script": "fetch.sh", "skills": ["sums"], "deliver": "slack", "context_from": [B]}),
    );
    let plan = bench.json(MOVE);
    for lack in [
        "the script fetch.sh",
        "the skill sums",
        "no channel for",
        "the job b",
    ] {
        expect_warning(&plan, "a", lack);
    }
    expect(
        &bench.blocked(&["job", "move", "a", "--to", "nowhere"]),
        "a",
        "refused",
        "no profile",
    );
    bench.write("profiles/shop/cron/jobs.json", bench.read("cron/jobs.json"));
    expect(
        &bench.blocked(&["job", "move", "default/a", "--to", "shop"]),
        "a",
        "refused",
        "already has a job",
    );
}

#[test]
fn a_moved_job_is_not_reported_lost() {
    let bench = with_shop(Bench::files());
    bench.write(
        "state-snapshots/20260101-000000-pre-update/cron/jobs.json",
        bench.read("cron/jobs.json"),
    );
    bench.done(MOVE);
    assert!(!bench.finding_codes().contains(&"default jobs-lost".into()));
}

#[test]
fn a_clone_is_a_new_job_with_the_same_definition() {
    each_door(|bench| {
        let bench = with_shop(bench);
        bench.tamper("a", json!({"deliver": "origin", "origin": {"platform": "slack", "chat_id": "C1"}, "model": "small"}));
        bench.done(&["job", "clone", "a"]);
        let copy = bench.job("a-copy");
        assert_ne!(copy["id"], A);
        assert_eq!(
            pick(&copy, "prompt model deliver enabled"),
            json!(["Say hello.", "small", "slack:C1", true])
        );
        bench.done(&[
            "job", "clone", "b", "--to", "shop", "--paused", "--prompt", "Other.",
        ]);
        assert_eq!(
            pick(&in_shop(&bench)[0], "name prompt enabled"),
            json!(["b", "Other.", false])
        );
    });
}

#[test]
fn a_jobs_fires_cost_and_history_follow_it() {
    // On the real clock, which is the journal's.
    let bench = Bench::on(Sandbox::empty(), None);
    bench
        .run(&["demo", "--dir", bench.home.to_str().unwrap()])
        .exits(0);
    let story = || {
        let mut changes = bench.sandbox.listed(&["changes", "ticket-sweep"]);
        changes.retain(|change| change["fields"]["profile"].is_null());
        let cost = bench
            .sandbox
            .listed(&["costs"])
            .into_iter()
            .find(|cost| cost["name"] == "ticket-sweep")
            .unwrap();
        let fires = bench.sandbox.listed(&["fires", "ticket-sweep"]);
        let has_outputs = fires.iter().all(|fire| {
            bench
                .home
                .join(fire["output_file"].as_str().unwrap())
                .exists()
        });
        (
            sorted(&changes, "kind by fields"),
            pick(&cost, "runs tokens"),
            sorted(&fires, "id verdict"),
            has_outputs,
            bench.sandbox.listed(&["fires"]).len(),
        )
    };
    bench.run(&["record", "--once"]).exits(0);
    let before = story();
    for profile in ["default", "research", "support"] {
        bench.done(&["job", "move", "ticket-sweep", "--to", profile]);
        bench.run(&["record", "--once"]).exits(0);
        assert_eq!(story(), before, "{profile}");
        assert!(
            !bench
                .finding_codes()
                .iter()
                .any(|code| code.contains("misplaced") || code.contains("lost")),
            "{profile}"
        );
        bench
            .run(&["restore", "ticket-sweep"])
            .exits(1)
            .says("it is live");
    }
}

#[test]
fn a_clone_keeps_the_fields_that_steward_does_not_manage_and_none_of_the_runs() {
    each_door(|bench| {
        let definition = json!({
            "provider": "custom", "base_url": "http://127.0.0.1:9/v1", "max_turns": 7, "labels": {"team": ["ops"]},
            "origin": {"platform": "slack", "chat_id": "C1"},
        });
        let bench = bench.seeded();
        bench.tamper("a", definition.clone());
        bench.tamper(
            "a",
            json!({"last_status": "error", "failure_streak": 3, "preflight_alerted": true}),
        );
        bench.done(&["job", "clone", "a"]);
        let copy = bench.job("a-copy");
        for (key, value) in definition.as_object().unwrap() {
            assert_eq!(copy[key], *value, "{key}");
        }
        assert_eq!(
            pick(&copy, "last_status preflight_alerted"),
            json!([null, null])
        );
        assert_ne!(copy["failure_streak"], 3);
    });
}

#[test]
fn a_clone_into_another_profile_warns_of_all_that_a_move_does() {
    let bench = with_shop(Bench::files());
    bench.write(
        "profiles/shop/config.yaml",
        "model: shop-small\ntimezone: Asia/Tokyo\n",
    );
    bench.write(".env", "TELEGRAM_BOT_TOKEN=1:not-a-real-token\n");
    bench.tamper(
        "a",
        json!({
            "script": "fetch.sh", "skills": ["sums"], "deliver": "slack,telegram:7",
            "schedule": {"kind": "cron", "expr": "0 9 * * *"},
        }),
    );
    for verb in ["move", "clone"] {
        let plan = bench.json(&["job", verb, "a", "--to", "shop"]);
        for words in [
            "fetch.sh",
            "sums",
            "slack",
            "no telegram channel",
            "time zone",
            "shop-small",
        ] {
            expect_warning(&plan, "a", words);
        }
    }
}
