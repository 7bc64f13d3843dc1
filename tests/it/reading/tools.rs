//! What a job may use, what its fires did with that, and what it reads from other jobs.

use super::kit::*;
use crate::support::{CONFIG, Ran, Sandbox, hermes, read_json};
use crate::writing::bench::{expect, expect_warning, row, text};
use serde_json::{Value, json};

#[rustfmt::skip]
const NAMES: [&str; 30] = [
    "web", "web", "terminal", "terminal", "file", "search", "browser", "memory", "cronjob", "clarify", "kanban",
    "x_search", "discord", "context_engine", "delegation", "spotify", "mqtt", "a2a", "debugging", "safe", "all",
    "hermes-cli", "hermes-discord", "hermes-webhook", "hermes", "termnal", "no_mcp", "docs", "tickets", "idle",
];

const ASK_HERMES: &str = "
import json, os, sys
def no_network(event, _):
    if event in ('socket.connect', 'socket.getaddrinfo'):
        raise OSError('these rules need no network')
sys.addaudithook(no_network)
from cron import scheduler
answers = []
for case in json.load(open('cases.json')):
    os.environ['XAI_API_KEY'] = case['key']
    disabled = set(scheduler._resolve_cron_disabled_toolsets(case['config']))
    enabled = [scheduler._resolve_cron_enabled_toolsets(job, case['config']) for job in case['jobs']]
    answers.append([sorted(set(names) - disabled) for names in enabled])
json.dump(answers, open('answers.json', 'w'))
";

fn some_names(dice: &mut Dice) -> Value {
    (0..dice.below(4))
        .map(|_| NAMES[dice.below(NAMES.len())])
        .collect()
}

fn a_case(seed: u64) -> Value {
    let dice = &mut Dice(seed);
    let servers = json!({"docs": {"command": "true"}, "tickets": {"enabled": "yes"}, "idle": {"enabled": "off"}});
    let settings = [
        ("platform_toolsets", json!({"cron": some_names(dice)}), 3),
        ("agent", json!({"disabled_toolsets": some_names(dice)}), 2),
        ("mcp_servers", servers, 2),
        ("cron", json!({"allow_agent_scheduling": true}), 1),
        ("context", json!({"engine": "other"}), 1),
        ("toolsets", json!(["kanban"]), 1),
    ];
    let mut config = json!({});
    for (key, value, quarters) in settings {
        if dice.below(4) < quarters {
            config[key] = value;
        }
    }
    let own = json!({"enabled_toolsets": some_names(dice)});
    let key = ["", "", "CANARY-xai"][dice.below(3)];
    json!({"config": config, "jobs": [job("plain", json!({})), job("own", own)], "key": key})
}

#[test]
fn a_job_may_use_what_hermes_works_out() {
    let seeds: u64 = std::env::var("RULES_SEEDS").map_or(40, |count| count.parse().unwrap());
    let cases: Vec<Value> = (0..seeds).map(a_case).collect();
    for python in hermes::all() {
        let desk = Sandbox::new();
        desk.write("../cases.json", json!(cases).to_string());
        let mut command = desk.program(&python);
        command
            .env("HERMES_HOME", &desk.home)
            .args(["-c", ASK_HERMES]);
        Ran::from(command.output().unwrap()).exits(0);
        let answers = read_json(desk.beside("answers.json"));
        let is_newest = hermes::is_newest(&python);
        let mut differences = Vec::new();
        for (case, theirs) in cases.iter().zip(items(&answers)) {
            let jobs = items(&case["jobs"]);
            let home = if is_newest {
                newest_home_with(jobs)
            } else {
                home_with(jobs)
            };
            home.write("config.yaml", case["config"].to_string());
            home.write(".env", format!("XAI_API_KEY={}\n", text(&case["key"])));
            let ours = json!(
                ["plain", "own"].map(|job| home.json(&["jobs", job])["tools"]["may_use"].clone())
            );
            if ours != *theirs {
                let own = &jobs[1]["enabled_toolsets"];
                differences.push(format!(
                    "{} {own}\n  Steward: {ours}\n  Hermes:  {theirs}",
                    case["config"]
                ));
            }
        }
        assert!(
            differences.is_empty(),
            "{python:?}\n{}",
            differences.join("\n")
        );
    }
}

const SESSION: &str = "cron_a_20260615_110001";

fn call(home: &Sandbox, session: &str, tool: &str, arguments: Value, result: &str) {
    let id = format!("{tool}{arguments}");
    let calls = json!([{"id": id, "function": {"name": tool, "arguments": arguments.to_string()}}]);
    home.add_message(
        session,
        "",
        json!({"role": "assistant", "tool_calls": calls.to_string()}),
    );
    home.add_message(session, result, json!({"role": "tool", "tool_call_id": id}));
}

/// The job `a`, with one finished fire that has called nothing yet.
fn with_a_fire(fields: Value) -> Sandbox {
    let home = newest_home_with(&[job("a", fields)]).with_flags(&["--door", "files"]);
    // The file door takes a live scheduler for a gateway.
    home.write("cron/ticker_heartbeat", format!("{NOW_EPOCH} {DEAD_PID}"));
    home.write(
        "config.yaml",
        format!("{CONFIG}mcp_servers: {{my-docs: {{}}, tickets: {{}}}}\n"),
    );
    home.add_fire("a", json!({}));
    home.add_session(SESSION, json!({"source": "cron"}));
    home
}

#[test]
fn a_fire_sums_up_its_calls_and_those_of_its_delegates() {
    let home = with_a_fire(json!({}));
    home.add_session(
        "helper",
        json!({"source": "subagent", "parent_session_id": SESSION}),
    );
    let blocked =
        r#"{"exit_code": -1, "status": "blocked", "error": "BLOCKED: too risky"} Try another way."#;
    let quoted = r#"{"output": "BLOCKED: only a line of a log", "error": null}"#;
    call(
        &home,
        SESSION,
        "terminal",
        json!({"command": "rm -r x"}),
        blocked,
    );
    call(
        &home,
        SESSION,
        "terminal",
        json!({"command": "cat log"}),
        quoted,
    );
    call(
        &home,
        SESSION,
        "write_file",
        json!({"path": "/root"}),
        r#"{"error": "denied"}"#,
    );
    call(
        &home,
        SESSION,
        "teleport",
        json!({}),
        "Tool 'teleport' does not exist.",
    );
    call(
        &home,
        SESSION,
        "tool_call",
        json!({"name": "todo_list", "arguments": "{}"}),
        "{}",
    );
    call(
        &home,
        "helper",
        "write_file",
        json!({"path": "notes.txt"}),
        "{}",
    );
    call(
        &home,
        "helper",
        "execute_code",
        json!({"code": "1"}),
        r#"{"status": "error", "error": "BLOCKED: no"}"#,
    );

    assert_eq!(home.listed(&["fires"])[0]["blocked_calls"], 2);
    let shown = home.json(&["jobs", "a"]);
    assert_eq!(
        pick(
            &shown["recent_fires"][0]["activity"],
            "commands files_written delegates"
        ),
        json!([["cat log"], ["notes.txt"], 1])
    );
    assert_eq!(
        pick(&shown["tools"], "has_used runs mcp_servers"),
        json!([
            ["execute_code", "terminal", "todo_list", "write_file"],
            1,
            ["my-docs", "tickets"]
        ])
    );
    home.run(&["jobs", "a"])
        .says("dangerous commands are blocked");
    home.write(
        "config.yaml",
        format!("{CONFIG}approvals: {{cron_mode: approve}}\n"),
    );
    home.run(&["jobs", "a"]).says("RUN unasked");
    home.write("config.yaml", "model: [");
    assert_eq!(home.json(&["jobs", "a"])["tools"]["may_use"], Value::Null);
}

#[test]
fn narrowing_keeps_what_was_used_and_never_widens() {
    let plan_after = |fields: Value, tools: &[&str]| {
        let home = with_a_fire(fields);
        for tool in tools {
            call(&home, SESSION, tool, json!({}), "{}");
        }
        home.json(&["job", "narrow", "a"])
    };
    let noting = json!({"prompt": "Keep your place in the notepad."});
    let narrow = json!({"enabled_toolsets": ["search", "file"]});
    for (fields, tools, kept) in [
        (json!({}), &["web_search", "patch"][..], "file, web, no_mcp"),
        (json!({}), &["mcp__my_docs__find"], "my-docs"),
        (json!({}), &[], "none"),
        (noting, &["web_search"], "terminal, web, no_mcp"),
        (narrow, &["web_search", "terminal"], "search, no_mcp"),
    ] {
        let plan = plan_after(fields, tools);
        expect(&plan, "a", "act", "over 1 run");
        assert_eq!(row(&plan, "a")["changes"][0]["after"], kept, "{plan:#}");
    }
    expect(
        &plan_after(json!({}), &["of_a_plugin"]),
        "a",
        "refused",
        "of_a_plugin",
    );
    let tight = json!({"enabled_toolsets": ["file", "no_mcp"]});
    expect(
        &plan_after(tight, &["patch"]),
        "a",
        "stamp",
        "needs every toolset",
    );
    let unrun = home_with(&[job("a", json!({}))]).with_flags(&["--door", "files"]);
    expect(
        &unrun.json(&["job", "narrow", "a"]),
        "a",
        "refused",
        "no finished run",
    );
}

#[test]
fn a_toolset_that_hermes_would_ignore_gets_a_warning() {
    let home = with_a_fire(json!({}));
    let plan = |toolsets| home.json(&["job", "edit", "a", "--toolsets", toolsets]);
    expect_warning(&plan("web,termnal"), "a", r#"did you mean \"terminal\""#);
    expect_warning(&plan("write_file"), "a", r#"a tool of \"file\""#);
    expect_warning(&plan("cronjob"), "a", "switched off");
    assert_eq!(
        row(&plan("web,tickets,debugging,no_mcp"), "a")["warnings"],
        json!([])
    );
}

#[test]
fn an_input_that_is_gone_failed_or_long_past_is_stale() {
    let ran = |at: &str, more: Value| {
        with(
            json!({"last_run_at": format!("2026-{at}T09:00:00+00:00"), "last_status": "ok"}),
            more,
        )
    };
    let monthly = json!({"schedule": {"kind": "cron", "expr": "0 9 20 * *"}});
    let paused = json!({"enabled": false, "state": "paused"});
    let mut jobs = vec![
        job("a1", ran("06-15", json!({"name": "fresh"}))),
        job("a2", ran("05-20", monthly)),
        job(
            "a3",
            ran(
                "06-15",
                json!({"last_status": "error", "last_error": "boom"}),
            ),
        ),
        job("a4", ran("04-01", paused)),
    ];
    let sources = ["a1", "a2", "self", "a3", "a4", "a5", "fresh"];
    jobs.extend(
        sources.map(|source| job(&format!("of-{source}"), json!({"context_from": [source]}))),
    );
    let check = home_with(&jobs).json(&["check"]);
    let stale: Vec<_> = items(&check["findings"])
        .iter()
        .filter(|it| it["code"] == "input-stale")
        .collect();
    let expected = [
        ("of-a3", "last run failed"),
        ("of-a4", "last ran"),
        ("of-a5", "not a job of its profile"),
        ("of-fresh", "not a job's id"),
    ];
    assert_eq!(stale.len(), expected.len(), "{stale:#?}");
    for (finding, (id, words)) in stale.into_iter().zip(expected) {
        assert_eq!(pick(finding, "job_id severity"), json!([id, "warning"]));
        assert!(text(&finding["message"]).contains(words), "{finding:#}");
    }
}

#[test]
fn a_claim_that_was_lost_with_no_stop_is_a_failure() {
    let home = home_with(&[job("a", json!({}))]);
    let error = "Fire claim ownership lost; stale result was discarded.";
    home.add_fire("a", json!({"status": "failed", "error": error}));
    assert_eq!(home.listed(&["fires"])[0]["verdict"], "failed");
    assert!(home.finding_codes().contains(&"default job-failing".into()));
}
