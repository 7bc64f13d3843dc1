//! The file door leaves the records that each real Hermes leaves.

use super::bench::*;
use crate::support::{CONFIG, Sandbox, hermes};
use serde_json::{Value, json};

/// The records by name, with ids replaced by names and clock readings and reasons by whether there is one.
fn comparable(bench: &Bench) -> Value {
    let mut all = json!(bench.jobs()).to_string();
    for job in bench.jobs().iter() {
        all = all.replace(text(&job["id"]), text(&job["name"]));
    }
    let tidy = |mut job: Value| {
        for key in ["created_at", "next_run_at", "paused_at", "paused_reason"] {
            job[key] = job[key].is_string().into();
        }
        // Releases differ in which unset fields they spell out.
        job.as_object_mut()
            .unwrap()
            .retain(|_, value| !value.is_null() && *value != 0);
        (text(&job["name"]).to_owned(), job)
    };
    serde_json::from_str::<Vec<Value>>(&all)
        .unwrap()
        .into_iter()
        .map(tidy)
        .collect()
}

#[test]
fn both_doors_leave_equal_records_and_hermes_lists_them() {
    let once = json!({"kind": "once", "run_at": "2099-12-31T09:00:00Z"});
    let inference = json!({"models": {"cheap": {"provider": "custom", "model": "house-small"}}});
    let first = json!({"inference": inference, "jobs": {
        "full": with(hourly(" padded \n"), json!({
            "skills": ["x", "y", "x"], "toolsets": ["terminal"], "model": "cheap", "workdir": "/usr/../usr/", "repeat": 5,
            "deliver": "slack:C1", "attach_to_session": true, "script": "run.sh",
        })),
        "reader": {"schedule": {"kind": "cron", "expr": "0 16 * * 1"}, "prompt": "Read.", "context_from": "full"},
        "script": {"schedule": "every 5m", "script": "run.sh", "no_agent": true},
        "single": {"schedule": once, "prompt": "Once.", "enabled": false},
    }});
    let second = json!({"inference": inference, "jobs": {
        "full": hourly("Bare."),
        "reader": {"schedule": once, "prompt": "Read.", "model": "cheap", "name": "renamed"},
        "script": {"schedule": "every 5m", "prompt": "Now an agent.", "enabled": false},
        "single": hourly("Often."),
    }});
    // The file door writes as the release does whose mark the config bears.
    let outcome = |python, mark: &str| {
        let bench = Bench::on(Sandbox::new(), python);
        bench.write("config.yaml", CONFIG.replace("UTC", "Asia/Kolkata") + mark);
        bench.write("scripts/run.sh", "echo hi\n");
        let bench = bench.owning(first.clone());
        bench.assert_converged();
        let created = comparable(&bench);
        bench.declare(second.clone());
        bench.done(APPLY);
        bench.assert_converged();
        if bench.python.is_some() {
            let listed = bench
                .hermes(&["cron", "list", "--all"])
                .exits(0)
                .says("renamed");
            for job in bench.jobs() {
                let state = if job["enabled"] == true {
                    "active"
                } else {
                    "paused"
                };
                assert!(
                    listed
                        .stdout
                        .contains(&format!("{} [{state}]", text(&job["id"]))),
                    "{}",
                    listed.stdout
                );
            }
        }
        (created, comparable(&bench))
    };
    let (created, changed) = outcome(None, "");
    assert_eq!(
        (
            &created["reader"]["context_from"],
            &created["full"]["workdir"]
        ),
        (&json!(["full"]), &json!("/usr"))
    );
    assert_eq!(
        (
            &changed["single"]["repeat"]["times"],
            &changed["renamed"]["repeat"]["times"]
        ),
        (&json!(null), &json!(1))
    );
    for python in hermes::all() {
        let mark = if hermes::is_newest(&python) {
            NEWEST_MARK
        } else {
            ""
        };
        let (created, changed) = outcome(None, mark);
        let (made, edited) = outcome(Some(python), mark);
        for (ours, theirs) in [(created, made), (changed, edited)] {
            for (name, job) in ours.as_object().unwrap().iter() {
                assert_eq!(job, &theirs[name]);
            }
        }
    }
}
