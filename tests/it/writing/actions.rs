//! The action that each situation of a declared job gets, and the way out of each blocked one.

use super::bench::*;
use serde_json::{Value, json};

fn one_job() -> Value {
    json!({"jobs": {"a": hourly("One.")}})
}

fn owned() -> Bench {
    Bench::files().owning(one_job())
}

fn declare_a(bench: &Bench, more: Value) {
    bench.declare(json!({"jobs": {"a": with(hourly("One."), more)}}));
}

#[test]
fn stamp_when_nothing_changed_so_a_second_apply_writes_nothing_and_makes_no_generation() {
    let bench = owned();
    let before = (bench.snapshot(), bench.listed("history"));
    expect(&bench.done(APPLY), "a", "stamp", "as declared");
    assert!((bench.snapshot(), bench.listed("history")) == before);
}

#[test]
fn stamp_when_both_sides_changed_to_the_same_value() {
    let bench = owned();
    bench.tamper("a", json!({"prompt": "Two."}));
    declare_a(&bench, json!({"prompt": "Two."}));
    let before = bench.snapshot();
    expect(&bench.done(APPLY), "a", "stamp", "record that");
    assert!(bench.snapshot() == before);
    declare_a(&bench, json!({}));
    expect(&bench.plan(), "a", "act", "prompt");
}

#[test]
fn act_sends_only_what_differs_and_clears_what_is_no_longer_declared() {
    each_door(|bench| {
        let bench = bench.owning(
            json!({"jobs": {"a": with(hourly("One."), json!({"skills": ["x"], "repeat": 9}))}}),
        );
        bench.tamper(
            "a",
            json!({"repeat": {"times": 9, "completed": 4}, "extra": 1}),
        );
        let before = bench.job("a");
        declare_a(&bench, json!({"prompt": "Two."}));
        expect(
            &bench.done(APPLY),
            "a",
            "act",
            "change repeat, prompt, skills",
        );
        let changes = json!({"prompt": "Two.", "skills": [], "skill": null, "repeat": {"times": null, "completed": 4}});
        assert_eq!(bench.job("a"), with(before, changes));
    });
}

#[test]
fn conflict_shows_base_declared_and_live_and_writes_nothing() {
    let bench = owned();
    bench.tamper("a", json!({"prompt": "Hotfix."}));
    for declared in ["One.", "Two."] {
        declare_a(&bench, json!({"prompt": declared}));
        let plan = bench.blocked(APPLY);
        expect(&plan, "a", "conflict", "steward resolve a");
        let shown =
            json!([{"field": "prompt", "base": "One.", "before": "Hotfix.", "after": declared}]);
        assert_eq!(row(&plan, "a")["changes"], shown);
    }
}

#[test]
fn create_is_plan_only_until_the_profile_is_provisioned_or_something_is_adopted() {
    for way_in in [&["provision"][..], &["adopt", "b"]] {
        let bench = Bench::files();
        bench.put_jobs(&[record(B, "b")]);
        bench.declare(one_job());
        expect(&bench.blocked(APPLY), "a", "plan-only", "steward provision");
        bench.done(way_in);
        expect(&bench.agreed(APPLY).json(), "a", "create", "create it");
        assert_eq!(bench.names(), ["a", "b"]);
    }
}

#[test]
fn harness_error_until_the_declaration_changes_and_then_the_fix_lands() {
    each_door(|bench| {
        let bench = bench.owning(one_job());
        bench.tamper(
            "a",
            json!({"state": "error", "last_error": "no next run", "next_run_at": null}),
        );
        expect(&bench.blocked(APPLY), "a", "harness-error", "no next run");
        declare_a(&bench, json!({"schedule": "every 5m"}));
        expect(&bench.done(APPLY), "a", "act", "schedule");
        assert_eq!(bench.job("a")["state"], "scheduled");
        bench.assert_converged();
    });
}

#[test]
fn forget_keeps_a_tombstone_so_that_a_finished_one_shot_is_not_created_again() {
    let bench = Bench::files()
        .owning(json!({"jobs": {"a": {"schedule": "2099-01-01T00:00:00Z", "prompt": "One."}}}));
    bench.write(
        format!(
            "cron/output/{}/2026-01-01_00-00-00.md",
            text(&bench.job("a")["id"])
        ),
        "ran",
    );
    bench.vanish("a");
    expect(&bench.done(APPLY), "a", "forget", "ran its course");
    bench.assert_converged();
    assert!(bench.jobs().is_empty());
    declare_a(&bench, json!({"schedule": "2099-02-01T00:00:00Z"}));
    expect(&bench.plan(), "a", "create", "create it");
}

#[test]
fn deleted_is_reported_and_created_again_only_after_a_resolve() {
    let bench = owned();
    bench.vanish("a");
    expect(&bench.blocked(APPLY), "a", "deleted", "steward resolve a");
    bench.done(&["resolve", "a"]);
    expect(&bench.done(APPLY), "a", "create", "create it");
}

#[test]
fn removed_forgets_pauses_or_deletes() {
    each_door(|bench| {
        let ways = ["forget", "pause", "delete"];
        let bench = bench.owning(
            json!({"jobs": ways.iter().map(|key| (*key, hourly("One."))).collect::<Value>()}),
        );
        let forgotten = bench.job("forget");
        bench.declare(json!({"removed": ways.map(|way| json!({"key": way, "then": way}))}));
        bench
            .run(&["apply", SETUP, "--yes"])
            .exits(3)
            .says("--reviewed");
        let report = bench.done(APPLY);
        for way in &ways {
            expect(&report, way, &format!("remove:{way}"), "forget");
        }
        assert_eq!(
            (
                bench.names().len(),
                bench.job("forget"),
                &bench.job("pause")["state"]
            ),
            (2, forgotten, &json!("paused"))
        );
        assert_eq!(
            (&bench.listed("trash")[0]["name"], rows(&bench.plan()).len()),
            (&json!("delete"), 0)
        );
    });
}

#[test]
fn still_live_when_merely_dropped_and_forget_when_gone_too() {
    let jobs = json!({"a": hourly("One."), "b": hourly("One.")});
    let bench = Bench::files().owning(
        json!({"jobs": jobs, "extensions": {"hermes": {"config": {"agent.max_turns": 9}}}}),
    );
    bench.declare(json!({}));
    bench.vanish("b");
    let plan = bench.blocked(APPLY);
    expect(&plan, "b", "forget", "neither declared nor live");
    for key in ["a", "agent.max_turns"] {
        expect(&plan, key, "still-live", &format!("steward resolve {key}"));
        bench.done(&["resolve", key]);
    }
    assert!(rows(&bench.plan()).is_empty() && bench.names() == ["a"]);
}

#[test]
fn moved_renames_the_key_first_and_keeps_the_job() {
    each_door(|bench| {
        let bench = bench.owning(one_job());
        let id = bench.job("a")["id"].clone();
        bench.declare(json!({"jobs": {"z": hourly("One.")}, "moved": [{"from": "a", "to": "z"}]}));
        let report = bench.done(APPLY);
        assert_eq!(
            rows(&report)
                .iter()
                .map(|row| text(&row["action"]))
                .collect::<Vec<_>>(),
            ["moved", "act"]
        );
        assert_eq!((&bench.job("z")["id"], bench.jobs().len()), (&id, 1));
        bench.assert_converged();
    });
}

#[test]
fn refused_alone_when_this_hermes_cannot_express_it() {
    let Some(python) = crate::support::hermes::released() else {
        return;
    };
    let bench = Bench::on(crate::support::Sandbox::new(), Some(python));
    let watch = with(hourly("One."), json!({"monitor_script": "m.sh"}));
    bench.declare(json!({"jobs": {"a": hourly("One."), "watch": watch, "own": with(hourly("One."), json!({"context_from": "self"}))}}));
    bench.done(&["provision"]);
    let report = bench.agreed(APPLY).exits(3).json();
    expect(
        &report,
        "watch",
        "refused",
        "Hermes 0.19.0 has no job field monitor_script",
    );
    expect(&report, "own", "refused", "\"self\"");
    assert_eq!(bench.names(), ["a"]);
}

#[test]
fn a_live_pause_is_an_overlay_and_only_a_change_of_enabled_switches() {
    each_door(|bench| {
        let bench = bench.owning(one_job());
        bench.done(&["job", "pause", "a"]);
        bench.assert_converged();
        for (declared, enabled) in [(true, false), (false, false), (true, true), (false, false)] {
            declare_a(&bench, json!({"prompt": "Two.", "enabled": declared}));
            bench.done(APPLY);
            assert_eq!(bench.job("a")["enabled"], enabled);
        }
        bench.done(&["job", "resume", "a"]);
        bench.done(APPLY);
        assert_eq!(bench.job("a")["enabled"], true);
    });
}

#[test]
fn adopt_needs_one_clear_unowned_match_or_an_id() {
    let bench = Bench::files();
    bench.put_jobs(&[record(A, "a"), record(B, "a")]);
    bench.declare(one_job());
    expect(
        &bench.blocked(&["adopt", "--all", "--setup", SETUP]),
        "a",
        "refused",
        "adopt a=ID",
    );
    bench.done(&["adopt", &format!("a={B}")]);
    expect(
        &bench.blocked(&["adopt", &format!("a={A}")]),
        "a",
        "refused",
        "already owns",
    );
    expect(
        &bench.blocked(&["adopt", &format!("z={B}")]),
        "z",
        "refused",
        "already owned",
    );
    bench.done(APPLY);
    assert_eq!(
        bench.jobs(),
        [
            record(A, "a"),
            with(record(B, "a"), json!({"prompt": "One."}))
        ]
    );
}

#[test]
fn an_adopted_model_pin_is_kept_and_reported_until_the_declared_model_changes() {
    each_door(|bench| {
        let bench = bench.seeded();
        bench.tamper("a", json!({"model": "pinned", "provider": "custom"}));
        let declare = |model: &str| {
            let job = with(hourly("One."), json!({"model": "m"}));
            bench.declare(
                json!({"inference": {"models": {"m": {"provider": "custom", "model": model}}}, "jobs": {"a": job}}),
            )
        };
        declare("first");
        bench.done(&["adopt", "a"]);
        bench
            .agreed(APPLY)
            .exits(0)
            .says("model pin (pinned) is kept");
        assert_eq!(bench.job("a")["model"], "pinned");
        declare("second");
        bench.done(APPLY);
        assert_eq!(bench.job("a")["model"], "second");
    });
}

#[test]
fn resolve_shows_the_change_to_copy_and_the_next_apply_restores_the_declaration() {
    let bench = owned();
    bench
        .agreed(&["job", "edit", "a", "--prompt=Hotfix."])
        .exits(0)
        .says("will show a conflict");
    let resolved = bench.done(&["resolve", "a"]);
    assert_eq!(
        row(&resolved, "a")["changes"],
        json!([{"field": "prompt", "before": "One.", "after": "Hotfix."}])
    );
    assert_eq!(bench.job("a")["prompt"], "Hotfix.");
    bench.done(APPLY);
    assert_eq!(bench.job("a")["prompt"], "One.");
}

#[test]
fn provision_adopt_resolve_and_move_are_reviewed_and_journalled() {
    let bench = Bench::files().seeded();
    bench.declare(
        json!({"jobs": {"z": with(hourly("Say hello."), json!({"name": "a"}))}, "moved": [{"from": "a", "to": "z"}]}),
    );
    for command in [
        &["provision"][..],
        &["adopt", "a"],
        APPLY,
        &["resolve", "z"],
    ] {
        bench.run(command).exits(3).says("consent is missing");
        bench.done(command);
    }
    let journalled: Vec<_> = bench
        .listed("history")
        .iter()
        .map(|it| json!([it["generation"], it["rows"][0]["action"]]))
        .collect();
    assert_eq!(
        json!(journalled),
        json!([[4, "resolve"], [3, "moved"], [2, "adopt"], [1, "provision"]])
    );
}

#[test]
fn rows_run_as_config_then_jobs_by_context_then_deletes_and_a_cycle_is_refused() {
    let reads = |source: &str| with(hourly("One."), json!({"context_from": source}));
    let bench = owned();
    bench.declare(json!({
        "removed": [{"key": "a", "then": "delete"}],
        "jobs": {"b": reads("c"), "c": hourly("One."), "x": reads("y"), "y": reads("x")},
        "extensions": {"hermes": {"config": {"agent.max_turns": 9}}},
    }));
    let report = bench.agreed(APPLY).exits(3).json();
    assert_eq!(
        rows(&report)
            .iter()
            .map(|row| text(&row["key"]))
            .collect::<Vec<_>>(),
        ["agent.max_turns", "c", "b", "x", "y", "a"]
    );
    expect(&report, "x", "refused", "cycle");
    assert_eq!(
        bench.job("b")["context_from"],
        json!([bench.job("c")["id"]])
    );
}

#[test]
fn a_conflicts_lines_keep_the_live_value_and_resolve_shows_it_going() {
    let bench = Bench::files()
        .seeded()
        .owning(json!({"jobs": {"c": hourly("Declared.")}}));
    bench.tamper("c", json!({"prompt": "Hotfix."}));
    let plan = bench.plan();
    assert_eq!(
        (&row(&plan, "c")["keep_live"], &plan["unowned"]),
        (&json!([r#""prompt": "Hotfix.""#]), &json!(2))
    );
    bench
        .run(&["resolve", "c"])
        .says("- prompt: Hotfix.")
        .says("+ prompt: Declared.");
    bench.declare(json!({"jobs": {"c": hourly("Hotfix.")}}));
    bench.done(APPLY);
    assert_eq!(bench.job("c")["prompt"], "Hotfix.");
}

#[test]
fn resuming_an_interval_warns_that_its_stagger_is_lost() {
    let bench = Bench::files().seeded();
    bench.done(&["job", "pause", "a"]);
    crate::writing::bench::expect_warning(&bench.json(&["undo"]), "a", "loses its stagger");
}
