//! The changes that the agent makes without its cron tool: in a shell script, by a patch, and to notes.

use crate::daily::delegates::delegating;
use crate::reading::kit::{home_with, job, pick};
use crate::support::Sandbox;
use serde_json::{Value, json};

/// Every change but the creations, oldest first.
fn edits(home: &Sandbox) -> Vec<Value> {
    let changes = home.listed(&["changes", "--all"]);
    let later = changes
        .iter()
        .rev()
        .filter(|change| change["kind"] != "created");
    later
        .map(|change| pick(change, "name kind by fields"))
        .collect()
}

fn sides(before: impl Into<Value>, after: impl Into<Value>) -> Value {
    json!({"before": before.into(), "after": after.into()})
}

#[test]
fn each_edit_of_a_real_agent_is_credited_to_it_once() {
    let (home, _) = delegating();
    let [counting, weighing] =
        ["count", "weigh"].map(|verb| format!("Don't {verb} the \"stock twice."));
    let wanted = [
        json!(["stock", "edited", "agent", {"prompt": sides((), &*counting), "schedule": sides((), "0 9 * * *")}]),
        json!(["stock", "edited", "agent", {"prompt": sides(counting, weighing)}]),
        json!(["stock", "note", "agent", {"cursor": sides((), "page 7")}]),
        json!(["stock", "note", "agent", {"spare": sides((), "x")}]),
        json!(["stock", "note", "agent", {"spare": sides("x", ())}]),
        json!(["yard", "edited", "agent", {"schedule": sides("0 8 * * *", "0 10 * * *")}]),
    ];
    assert_eq!(edits(&home), wanted);
    home.record();
    assert_eq!(edits(&home), wanted);
}

/// Adds a patch, made at 11:00, that turns `deliver` from `local` to `slack` in this many jobs and shows no id.
fn add_patch(home: &Sandbox, path: &str, jobs: usize, succeeded: bool) {
    let hunk = "@@ -9,2 +9,2 @@\n-  \"deliver\": \"local\",\n+  \"deliver\": \"slack\",\n   \"origin\": null,\n";
    let diff = format!("--- a/{path}\n+++ b/{path}\n{}", hunk.repeat(jobs));
    let call = json!([{"id": "c", "function": {"name": "patch", "arguments": json!({"path": path}).to_string()}}]);
    home.add_session("chat", json!({}));
    home.add_message(
        "chat",
        "",
        json!({"role": "assistant", "tool_calls": call.to_string()}),
    );
    let result = json!({"success": succeeded, "diff": diff}).to_string();
    home.add_message(
        "chat",
        &result,
        json!({"role": "tool", "tool_call_id": "c"}),
    );
}

#[test]
fn a_patch_that_names_no_job_is_credited_only_where_that_is_sure() {
    const OWN: &str = "/home/user/.hermes/cron/jobs.json";
    let blamed = |delivers: [&str; 2], path: &str, hunks: usize, succeeded: bool| {
        let [a, b] = delivers.map(|to| json!({"deliver": to}));
        let home = home_with(&[job("a", a), job("b", b)]);
        add_patch(&home, path, hunks, succeeded);
        let by_agent = edits(&home).into_iter().filter(|edit| edit[2] == "agent");
        let mut names: Vec<String> = by_agent
            .map(|edit| edit[0].as_str().unwrap().into())
            .collect();
        names.sort();
        names.concat()
    };
    assert_eq!(blamed(["local", "slack"], OWN, 1, true), "b");
    assert_eq!(blamed(["slack", "slack"], OWN, 2, true), "ab");
    assert_eq!(blamed(["slack", "slack"], OWN, 1, true), "");
    assert_eq!(blamed(["local", "slack"], OWN, 1, false), "");
    assert_eq!(
        blamed(["local", "slack"], "/tmp/copy/cron/jobs.json", 1, true),
        ""
    );
}

#[test]
fn the_archive_tells_which_job_a_patch_changed() {
    let to_slack = || json!({"deliver": "slack"});
    let mut home = home_with(&[job("a", to_slack()), job("b", json!({}))]);
    home.at_minute(-90).record();
    home.set_jobs(&[job("a", to_slack()), job("b", to_slack())]);
    add_patch(&home, "/opt/data/cron/jobs.json", 1, true);
    home.at_minute(0).record();
    assert_eq!(
        edits(&home),
        [json!(["b", "edited", "agent", {"deliver": sides("local", "slack")}])]
    );
}

#[test]
fn outputs_that_keep_the_old_text_of_a_patched_schedule_show_no_change() {
    let (home, _) = delegating();
    let before = edits(&home);
    let yard = home.listed(&["changes", "yard"])[0].clone();
    let patched: jiff::Timestamp = yard["at"].as_str().unwrap().parse().unwrap();
    let name = (patched + jiff::SignedDuration::from_hours(5)).strftime("%Y-%m-%d_%H-%M-%S.md");
    home.write(
        format!("cron/output/{}/{name}", yard["job_id"].as_str().unwrap()),
        "# Cron Job: yard\n\n**Schedule:** 0 8 * * *\n",
    );
    assert_eq!(edits(&home), before);
}
