//! What Hermes 0.22 can do and earlier releases cannot. The plan knows which it is talking to.

use super::bench::*;
use crate::support::{Sandbox, hermes};
use serde_json::{Value, json};

const LONG_AGO: &str = "2020-01-01T00:00:00+00:00";

fn with_toolsets(toolsets: Value) -> Value {
    json!({"jobs": {"a": with(hourly("One."), json!({"toolsets": toolsets}))}})
}

#[test]
fn no_tools_stays_no_tools_through_a_setup_undo_init_and_restore() {
    each_newest_door(|bench| {
        let bench = bench.owning(with_toolsets(json!([])));
        let toolsets = || bench.job("a")["enabled_toolsets"].clone();
        assert_eq!(toolsets(), json!([]));
        bench.assert_converged();
        assert_eq!(
            bench
                .json(&["init"])
                .to_string()
                .matches(r#""toolsets":[]"#)
                .count(),
            1
        );
        bench
            .run(&["init", "--format", "yaml"])
            .says("toolsets: []");
        for other in [json!(null), json!(["web"])] {
            bench.declare(with_toolsets(other.clone()));
            bench.done(APPLY);
            assert_eq!(toolsets(), other);
            bench.done(&["undo"]);
            assert_eq!(toolsets(), json!([]));
        }
        bench.done(&["job", "delete", "a"]);
        bench.done(&["restore", "a"]);
        assert_eq!(toolsets(), json!([]));
    });
}

#[test]
fn no_tools_is_typed_as_none_survives_other_edits_and_differs_from_the_default_set() {
    each_newest_door(|bench| {
        let bench = bench.seeded();
        for (flag, stored) in [
            ("--toolsets=none", json!([])),
            ("--prompt=Other.", json!([])),
            ("--toolsets=", json!(null)),
        ] {
            bench.done(&["job", "edit", "a", flag]);
            assert_eq!(bench.job("a")["enabled_toolsets"], stored, "{flag}");
        }
    });
}

#[test]
fn a_hermes_that_would_read_no_tools_as_all_tools_is_not_given_the_job() {
    let Some(python) = hermes::released() else {
        return;
    };
    for python in [Some(python), None] {
        let bench = Bench::on(Sandbox::new(), python);
        bench.write("cron/ticker_heartbeat", "1781524800");
        bench.declare(with_toolsets(json!([])));
        bench.done(&["provision"]);
        let plan = bench.plan();
        assert!(
            row(&plan, "a").to_string().contains("the default set"),
            "{plan:#}"
        );
    }
}

#[test]
fn a_resume_says_that_it_fires_at_once_exactly_when_it_will() {
    let test = |bench: Bench| {
        let paused = json!({"enabled": false, "state": "paused", "next_run_at": LONG_AGO});
        bench.put_jobs(&[
            with(record(A, "a"), paused.clone()),
            with(record(B, "b"), json!({"enabled": false, "state": "paused"})),
        ]);
        let report = bench.done(&["job", "resume", "a", "b"]);
        for name in ["a", "b"] {
            let warns = row(&report, name)["warnings"]
                .to_string()
                .contains("fires at once");
            assert_eq!(
                warns,
                bench.job(name)["next_run_at"] == LONG_AGO,
                "{report:#}"
            );
        }
        bench.job("a")["next_run_at"] == LONG_AGO
    };
    each_newest_door(|bench| assert!(test(bench)));
    for python in [None].into_iter().chain(hermes::released().map(Some)) {
        assert!(!test(Bench::on(Sandbox::new(), python)));
    }
}

#[test]
fn a_completed_job_is_refused_in_the_plan_and_only_a_one_shot_is_rearmed() {
    each_newest_door(|bench| {
        let done = json!({
            "enabled": false, "state": "completed", "next_run_at": null, "last_run_at": LONG_AGO, "last_status": "ok",
            "repeat": {"times": 1, "completed": 1},
        });
        let once = json!({"schedule": {"kind": "once", "run_at": LONG_AGO}});
        bench.put_jobs(&[
            with(with(record(A, "a"), done.clone()), once),
            with(record(B, "b"), done),
        ]);
        for action in ["resume", "trigger"] {
            let plan = bench.blocked(&["job", action, "a", "b"]);
            expect(&plan, "a", "refused", "re-arm it");
            expect(&plan, "b", "refused", "cannot revive");
        }
        expect(
            &bench.blocked(&["job", "edit", "b", "--schedule=every 2h"]),
            "b",
            "refused",
            "cannot revive",
        );

        bench.done(&["job", "resume", "a", "--at", "2099-01-01T09:00:00Z"]);
        let job = bench.job("a");
        assert_eq!(
            json!([
                job["enabled"],
                job["state"],
                job["repeat"],
                job["next_run_at"]
            ]),
            json!([true, "scheduled", {"times": 1, "completed": 0}, "2099-01-01T09:00:00+00:00"])
        );
    });
}

#[test]
fn the_newer_fields_are_set_described_and_cleared() {
    each_newest_door(|bench| {
        bench.write("scripts/run.py", "print(1)\n");
        bench.done(&[
            "job",
            "add",
            "--name=a",
            "--schedule=every 1h",
            "--prompt=One.",
            "--script=run.py",
            "--paused",
            "--pin",
            "--failure-deliver=slack:C1",
            "--reasoning-effort=low",
            "--interpreter=/usr/bin/python3",
        ]);
        let stored = || {
            let job = bench.job("a");
            json!(
                [
                    "failure_deliver",
                    "reasoning_effort",
                    "interpreter",
                    "model",
                    "state"
                ]
                .map(|key| &job[key])
            )
        };
        assert_eq!(
            stored(),
            json!([
                "slack:C1",
                "low",
                "/usr/bin/python3",
                "house-large",
                "paused"
            ])
        );
        bench
            .run(&["init"])
            .says("slack:C1")
            .says("reasoning_effort")
            .says("/usr/bin/python3");
        bench.done(&[
            "job",
            "edit",
            "a",
            "--failure-deliver=",
            "--reasoning-effort=",
            "--interpreter=",
        ]);
        assert_eq!(stored(), json!([null, null, null, "house-large", "paused"]));
    });
}

#[test]
fn an_emergency_stop_is_staged_undone_and_lifted_for_one_profile_alone() {
    each_newest_door(|bench| {
        let bench = bench.seeded();
        bench.write("profiles/ops/config.yaml", crate::support::CONFIG);
        let engaged = || ["ESTOP", "profiles/ops/ESTOP"].map(|file| bench.home.join(file).exists());
        bench.run(&["emergency-stop", "engage"]).exits(3);
        assert_eq!(engaged(), [false, false]);
        bench.done(&["emergency-stop", "engage", "--reason=audit"]);
        bench.run(&["check"]).says("scheduler-paused").says("audit");
        expect_warning(&bench.json(&["job", "trigger", "a"]), "a", "emergency stop");

        bench.done(&["emergency-stop", "engage", "-p", "ops"]);
        assert_eq!(engaged(), [true, true]);
        let report = bench.done(&["emergency-stop", "lift", "-p", "ops"]);
        expect_warning(&report, "emergency stop", "the root has a stop too");
        assert_eq!(engaged(), [true, false]);
        bench.done(&["emergency-stop", "lift"]);
        assert_eq!(engaged(), [false, false]);
        bench.done(&["undo"]);
        assert!(bench.read("ESTOP").contains("audit"));
    });
}
