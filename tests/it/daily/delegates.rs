//! A fire costs its whole chain, every delegate beneath it and its auxiliary calls, each once.

use crate::reading::kit::{NOW, NOW_EPOCH, column, home_with, items, job, pick, sorted, with};
use crate::remembering::archive::prune;
use crate::support::{Sandbox, fixture, read_json};
use serde_json::{Value, json};

const FIRST: &str = "cron_a_20260615_110001";

/// The recorded home whose jobs delegate, and every request that the model served for each job.
pub fn delegating() -> (Sandbox, Value) {
    let truth = read_json(fixture("homes/delegates-0.22.truth.json"));
    let until = truth["recorded_until"].as_f64().unwrap() as i64;
    let now = jiff::Timestamp::from_second(until).unwrap().to_string();
    let home = Sandbox::copy_of("homes/delegates-0.22").with_flags(&["--now", &now]);
    (home, truth["served"].clone())
}

#[track_caller]
fn assert_is_served<'a>(usage: &Value, requests: impl Iterator<Item = &'a Value> + Clone) {
    let sum = |field: &str| {
        requests
            .clone()
            .map(|it| it[field].as_f64().unwrap())
            .sum::<f64>()
    };
    let tokens = (sum("input") + sum("output")) as u64;
    assert_eq!(
        pick(usage, "tokens cached_tokens unpriced"),
        json!([tokens, sum("cached") as u64, 0])
    );
    assert!(
        (usage["cost_usd"].as_f64().unwrap() / sum("usd") - 1.0).abs() < 1e-6,
        "{usage}"
    );
}

#[track_caller]
fn assert_all_is_served(home: &Sandbox, served: &Value) {
    let of_job = |name: &Value| items(&served[name.as_str().unwrap()]).iter();
    let (fires, costs) = (home.listed(&["fires"]), home.listed(&["costs"]));
    assert_eq!((fires.len(), costs.len()), (3, 3));
    for fire in &fires {
        assert_is_served(&fire["usage"], of_job(&fire["job_name"]));
    }
    for cost in &costs {
        assert_is_served(cost, of_job(&cost["name"]));
    }
    let all = served.as_object().unwrap().values().flat_map(items);
    let by_model = home.listed(&["costs", "--by", "model"]);
    assert_eq!(
        column(&by_model, "name"),
        json!(["mock-large", "mock-small"])
    );
    for cost in &by_model {
        assert_is_served(cost, all.clone().filter(|it| it["model"] == cost["name"]));
    }
    assert_is_served(&home.json(&["check"])["summary"]["today"], all);
}

#[test]
fn a_job_that_delegates_costs_what_the_model_served_also_once_hermes_has_pruned_it() {
    let (home, served) = delegating();
    assert_all_is_served(&home, &served);
    home.record();
    prune(&home);
    assert_all_is_served(&home, &served);
}

#[test]
fn fires_that_an_earlier_release_recorded_are_corrected_from_the_home() {
    let (home, served) = delegating();
    home.record();
    let archive = rusqlite::Connection::open(home.archive()).unwrap();
    archive
        .execute_batch(
            "DROP INDEX undercounted_fires;
             ALTER TABLE fires DROP COLUMN cached_tokens;
             ALTER TABLE fires DROP COLUMN by_model;
             UPDATE fires SET tokens = tokens / 2, cost = cost / 2;
             UPDATE jobs SET settled = (SELECT max(claimed) FROM fires);",
        )
        .unwrap();
    assert_all_is_served(&home, &served);
    assert_eq!(home.record()["new_fires"], 0);
    prune(&home);
    assert_all_is_served(&home, &served);
    let format: i64 = archive
        .query_row("PRAGMA user_version", [], |row| row.get(0))
        .unwrap();
    assert_eq!(format, 1);
}

/// A job with one fire, whose first session cost a dollar.
fn one_fire() -> Sandbox {
    let home = home_with(&[job("a", json!({}))]);
    home.add_fire("a", json!({}));
    add_spender(&home, FIRST, 1.0, json!({"source": "cron"}));
    home
}

/// Adds a session with the row of usage that repeats it.
fn add_spender(home: &Sandbox, id: &str, cost: f64, changes: Value) {
    let usage = json!({"model": "large", "input_tokens": 100, "cache_read_tokens": 7, "cache_write_tokens": 3,
        "estimated_cost_usd": cost, "cost_status": "estimated"});
    let ended = with(
        usage.clone(),
        json!({"ended_at": NOW_EPOCH - 3_580, "message_count": 2}),
    );
    home.add_session(id, with(ended, changes));
    home.add_row(
        "state.db",
        "session_model_usage",
        with(usage, json!({"session_id": id})),
    );
}

fn add_call(home: &Sandbox, session: &str, task: &str, model: &str, cost: f64) {
    let row = json!({"session_id": session, "task": task, "model": model, "output_tokens": 10, "estimated_cost_usd": cost});
    home.add_row("state.db", "session_model_usage", row);
}

fn usage(home: &Sandbox) -> Value {
    home.listed(&["fires"])[0]["usage"].clone()
}

#[test]
fn only_the_children_that_do_the_fires_work_count() {
    let home = one_fire();
    home.execute("state.db", "UPDATE sessions SET end_reason = 'compression'");
    let marked = |mark: &str| json!({"model_config": json!({mark: "x"}).to_string()});
    // Each costs twice the last, so that the sum says which were counted.
    let children = [
        ("second", FIRST, 2.0, json!({"source": "cron"})),
        ("early", FIRST, 4.0, marked("_delegate_from")),
        (
            "late",
            "second",
            8.0,
            json!({"source": "subagent", "end_reason": "compression"}),
        ),
        ("late-goes-on", "late", 16.0, json!({})),
        ("nested", "late-goes-on", 32.0, marked("_delegate_from")),
        ("branch", "late", 1_000.0, marked("_branched_from")),
        ("branchs-own", "branch", 2_000.0, marked("_delegate_from")),
        ("after-new", "second", 4_000.0, marked("_reset_from")),
        ("plain", "early", 8_000.0, json!({})),
    ];
    for (id, parent, cost, changes) in children {
        add_spender(
            &home,
            id,
            cost,
            with(changes, json!({"parent_session_id": parent})),
        );
    }
    add_call(&home, FIRST, "compression", "small", 64.0);
    add_call(&home, "nested", "vision", "small", 128.0);
    add_call(&home, "branch", "vision", "small", 16_000.0);
    add_call(&home, "second", "voice_chat", "large", 32_000.0);
    let wanted = json!([255.0, 620, 60, 4]);
    assert_eq!(
        pick(&usage(&home), "cost_usd tokens cached_tokens messages"),
        wanted
    );
    assert_eq!(
        sorted(
            &home.listed(&["costs", "--by", "model"]),
            "name runs cost_usd"
        ),
        [r#"["large",1,63.0]"#, r#"["small",1,192.0]"#]
    );

    let in_a_loop = format!(
        "UPDATE sessions SET parent_session_id = 'nested', source = 'subagent' WHERE id = '{FIRST}'"
    );
    home.execute("state.db", &in_a_loop);
    assert_eq!(
        pick(&usage(&home), "cost_usd tokens cached_tokens messages"),
        wanted
    );
}

#[test]
fn an_auxiliary_call_with_no_price_is_not_free_unless_its_session_is() {
    let home = one_fire();
    add_call(&home, FIRST, "vision", "other", 0.0);
    add_call(&home, FIRST, "compression", "large", 0.0);
    assert_eq!(pick(&usage(&home), "cost_usd unpriced"), json!([1.0, 1]));
    home.execute(
        "state.db",
        "UPDATE sessions SET estimated_cost_usd = 0, cost_status = 'included';
         DELETE FROM session_model_usage WHERE model = 'other'",
    );
    assert_eq!(pick(&usage(&home), "cost_usd unpriced"), json!([0.0, 0]));
}

#[test]
fn a_delegate_that_outlives_its_fire_is_recorded_whole() {
    let home = one_fire();
    add_spender(
        &home,
        "slow",
        2.0,
        json!({"source": "subagent", "parent_session_id": FIRST, "ended_at": null}),
    );
    home.record();
    home.execute(
        "state.db",
        "UPDATE sessions SET input_tokens = 900, estimated_cost_usd = 5, ended_at = started_at + 3000 WHERE id = 'slow'",
    );
    home.record();
    prune(&home);
    assert_eq!(usage(&home)["cost_usd"], 6.0);
}

#[test]
fn a_profiles_sessions_in_the_roots_database_count_once() {
    let home = Sandbox::copy_of("cases/cron-sessions-in-root/home").with_flags(&["--now", NOW]);
    let counted = || sorted(&home.listed(&["costs"]), "profile name runs cost_usd");
    let wanted = [r#"["shop","Stock count",2,0.62]"#];
    assert_eq!(counted(), wanted);
    // Hermes has pruned the runs, so that only the job says whose they are.
    home.execute("profiles/shop/cron/executions.db", "DELETE FROM executions");
    assert_eq!(counted(), wanted);
    // They have been copied to where they belong.
    home.write(
        "profiles/shop/state.db",
        std::fs::read(home.home.join("state.db")).unwrap(),
    );
    assert_eq!(counted(), wanted);
    assert!(
        !home
            .finding_codes()
            .contains(&"default records-misplaced".into())
    );
}

#[test]
fn a_removed_job_has_the_name_that_its_changes_show() {
    let home =
        Sandbox::copy_of("homes/changes-0.22").with_flags(&["--now", "2026-12-16T17:30:00Z"]);
    let id = home.listed(&["changes", "link-check"])[0]["job_id"].clone();
    let is_named = || {
        for (list, field) in [("costs", "name"), ("fires", "job_name"), ("slots", "name")] {
            let rows = home.listed(&[list]);
            let own = rows.iter().find(|row| row["job_id"] == id).unwrap();
            assert_eq!(own[field], "link-check", "{list}");
        }
        assert_eq!(home.listed(&["fires", "link-check"])[0]["job_id"], id);
    };
    is_named();
    home.record();
    for file in ["state.db", "profiles/shop/state.db"] {
        std::fs::remove_file(home.home.join(file)).unwrap();
    }
    is_named();
}
