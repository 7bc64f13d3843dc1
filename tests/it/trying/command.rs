//! What a trial asks first, what it shows, and what it leaves alone.

use super::rig::Rig;
use crate::reading::kit::{column, items};
use crate::support::{hermes, tree};
use crate::terminal::stage::demo;
use crate::writing::bench::{A, B, Bench, expect, expect_warning, record, text, with};
use serde_json::{Value, json};
use std::path::Path;

/// Hermes adds a plugin's toolset to the default ones, and only a run finds that out.
const PLUGIN: &str = "
def register(ctx):
    schema = {'name': 'launch', 'description': 'Launches.', 'parameters': {'type': 'object', 'properties': {}}}
    ctx.register_tool(name='launch', toolset='rockets', schema=schema, handler=lambda *_, **__: 'lift-off')
";

fn output(answer: &str) -> String {
    format!("# Cron Job: a\n\n## Prompt\n\nSay hello.\n\n## Response\n\n{answer}\n")
}

/// The job `a` of the profile `lab`, with a skill, a note, an input, a memory, a plugin and the root's login.
fn furnish(rig: &Rig) {
    let job = json!({"skills": ["brief"], "context_from": [B], "deliver": "telegram:42"});
    let jobs = json!({"jobs": [with(record(A, "a"), job), record(B, "b")]});
    let variables = format!(
        "HERMES_HOME={}\nLAB_TOKEN=CANARY-lab-1234\n",
        rig.home.join("profiles/lab").display()
    );
    for (path, content) in [
        (
            "config.yaml",
            &*format!("{}plugins: {{enabled: [rockets]}}\n", rig.config),
        ),
        (
            "plugins/rockets/plugin.yaml",
            "name: rockets\nversion: '1'\n",
        ),
        ("plugins/rockets/__init__.py", PLUGIN),
        (".env", &variables),
        ("cron/jobs.json", &jobs.to_string()),
        (
            &format!("cron/output/{A}/2026-01-01_00-00-00.md"),
            &output("Yesterday's answer."),
        ),
        (
            &format!("cron/output/{B}/2026-01-01_00-00-00.md"),
            &output("Upstream news."),
        ),
        ("memories/MEMORY.md", "The office is in Lyon."),
        (
            "skills/work/brief/SKILL.md",
            "---\nname: brief\ndescription: Short.\n---\nUse ten words.\n",
        ),
        ("skills/work/brief/references/style.md", "plain\n"),
    ] {
        rig.write(Path::new("profiles/lab").join(path), content);
    }
    rig.write("auth.json", r#"{"version": 1, "providers": {}}"#);
    rig.write("auth.lock", "");
    rig.run(&["notepad", "a", "set", "cursor", "seven", "--yes"])
        .exits(0);
}

#[test]
fn a_trial_sees_all_that_a_run_would_and_changes_only_the_login() {
    let Some(rig) = hermes::newest().map(Rig::new) else {
        return;
    };
    furnish(&rig);
    let python = rig.python.as_ref().unwrap().display();
    rig.write(
        "../user/refresh.py",
        format!(
            "
from cron import notepad
from hermes_cli import auth
notepad.set_note('{A}', 'cursor', 'eight')
auth._save_auth_store({{'providers': {{'rotated': {{}}}}}}, auth._global_auth_file_path())
"
        ),
    );
    let terminal = |command: &str| json!({"terminal": {"command": command}});
    rig.play(json!({"say": "Today's answer.", "calls": [
        terminal("cd $HERMES_HOME/skills/work/brief; echo bold >> references/style.md; cat references/style.md"),
        terminal(&format!("{python} ~/refresh.py; ls -ld $HERMES_HOME/../../..; echo CANARY-lab-1234")),
        {"memory": {"action": "add", "target": "memory", "content": "The office has moved."}},
        terminal("rm -rf ~/no-such-folder"),
        {"launch": {}},
    ]}));
    let mut before = tree(&rig.home);
    let try_it = ["--json", "job", "try", "a", "--prompt", "Say goodbye."];
    let with_flags = |flags: &[&str]| rig.run(&[&try_it, flags].concat());

    let plan = with_flags(&[]).exits(3).says("--no-tools").json();
    expect(&plan, "a", "try", "nothing is saved or delivered");
    expect_warning(&plan, "a", "calls the model, and costs money");
    expect_warning(&plan, "a", "act for real");
    with_flags(&["--yes", "--read-only"])
        .exits(3)
        .says("--read-only");
    with_flags(&["--no-tools", "--plan-hash", text(&plan["hash"])])
        .exits(1)
        .says("stale");
    assert_eq!(rig.requests(), Vec::<Value>::new());

    let ran = with_flags(&["--plan-hash", text(&plan["hash"])]).exits(0);
    let trial = &ran.says("< terminal was BLOCKED").json()["trial"];
    assert_eq!(
        (&trial["ok"], &trial["error"]),
        (&json!(true), &Value::Null)
    );
    assert_eq!(trial["answer"], "Today's answer.");
    assert_eq!(trial["last_answer"], "Yesterday's answer.");
    assert_eq!(trial["would_go_to"], json!(["telegram:42"]));
    assert_eq!(
        trial["notes"],
        json!([{"key": "cursor", "before": "seven", "after": "eight"}]),
        "{trial:#}"
    );
    let calls = items(&trial["tool_calls"]);
    assert_eq!(
        column(calls, "name"),
        json!(["terminal", "terminal", "memory", "terminal", "launch"])
    );
    assert_eq!(
        column(calls, "blocked"),
        json!([false, false, false, true, false])
    );
    assert_eq!(
        calls[3]["arguments"],
        json!({"command": "rm -rf ~/no-such-folder"})
    );
    for (call, result) in calls
        .iter()
        .zip([r"plain\nbold", "drwx------", r#""success": true"#])
    {
        assert!(text(&call["result"]).contains(result), "{call:#}");
    }
    assert!(!text(&calls[4]["result"]).contains("lift-off"));
    assert!(
        trial["remarks"].to_string().contains("also has rockets"),
        "{}",
        trial["remarks"]
    );
    let requests = rig.requests();
    let shown = format!("{}{}", trial["system_prompt"], trial["prompt"]);
    for part in [
        "Say goodbye.",
        "Use ten words.",
        "seven",
        "Upstream news.",
        "in Lyon",
    ] {
        assert!(
            text(&requests[0]["text"]).contains(part) && shown.contains(part),
            "{part}: {shown}"
        );
    }
    // Hermes adds three tools of its own for finding and calling the others.
    for tool in items(&requests[0]["tools"])
        .iter()
        .map(text)
        .filter(|tool| !tool.starts_with("tool_"))
    {
        expect_warning(&plan, "a", tool);
    }

    let served: f64 = requests
        .iter()
        .map(|request| request["usd"].as_f64().unwrap())
        .sum();
    assert!(
        (trial["usage"]["cost_usd"].as_f64().unwrap() - served).abs() < 1e-9,
        "{}",
        trial["usage"]
    );
    let journalled = &rig.json(&["history"])["history"][0];
    assert_eq!(journalled["generation"], Value::Null);
    assert_eq!(journalled["rows"][0]["usage"], trial["usage"]);
    rig.run(&["undo"]).says("Undoing generation 1: set note");

    let mut after = tree(&rig.home);
    let login = after.remove(Path::new("auth.json")).flatten().unwrap();
    assert!(String::from_utf8(login).unwrap().contains("rotated"));
    before.remove(Path::new("auth.json"));
    assert!(
        after == before,
        "{:#?}",
        after
            .keys()
            .filter(|path| before.get(*path) != after.get(*path))
            .collect::<Vec<_>>()
    );
    assert!(!rig.has_throwaway());
}

#[test]
fn a_trial_without_tools_offers_none_and_a_failure_says_where_it_would_be_reported() {
    let Some(rig) = hermes::newest().map(Rig::new) else {
        return;
    };
    rig.play(json!({"status": 400, "say": "The model refuses this."}));
    let flags = [
        "--deliver",
        "telegram:1",
        "--failure-deliver",
        "telegram:2",
        "--no-tools",
        "--yes",
    ];
    rig.run(&[&["job", "try", "--prompt", "Say hello."], &flags[..]].concat())
        .exits(1)
        .says("the model gets no tools")
        .says("The model refuses this.")
        .says("would report the failure to telegram:2");
    assert_eq!(rig.requests()[0]["tools"], json!([]));
    rig.run(&["job", "try", "--yes"])
        .exits(3)
        .says("there is nothing to try");
}

#[test]
fn an_older_hermes_tries_a_job_but_is_refused_a_run_without_tools() {
    let Some(rig) = hermes::released().map(Rig::new) else {
        return;
    };
    rig.play(json!({"say": "Done.", "calls": [{"terminal": {"command": "echo one"}}]}));
    let before = tree(&rig.home);
    let try_it = [
        "--json",
        "job",
        "try",
        "--prompt",
        "Count.",
        "--toolsets",
        "terminal",
        "--yes",
    ];
    let trial = &rig.run(&try_it).exits(0).says("< terminal  one").json()["trial"];
    assert_eq!(trial["answer"], "Done.");
    assert!(tree(&rig.home) == before);
    rig.run(&[&try_it[..], &["--no-tools"]].concat())
        .exits(3)
        .says("Hermes 0.19.0 reads an empty list");
}

#[test]
fn a_door_that_cannot_try_a_job_is_refused_by_name_and_the_demo_pretends() {
    for bench in Bench::double().into_iter().chain([Bench::files()]) {
        let name = if bench.python.is_some() {
            "through Hermes"
        } else {
            "through files"
        };
        let ran = bench.seeded().run(&["job", "try", "a", "--yes"]);
        ran.exits(3).says("REFUSED").says("run_job").says(name);
    }
    let demo = demo();
    let before = tree(&demo.home);
    let try_it = ["job", "try", "morning-digest", "--yes", "--compare"];
    demo.run(&try_it)
        .exits(0)
        .says("the demo only pretends")
        .says("Against the last real answer");
    assert_eq!(demo.json(&try_it)["trial"]["pretended"], true);
    assert!(tree(&demo.home) == before);
}
