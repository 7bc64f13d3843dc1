//! `steward costs`, the findings about cost, and what a plan says of it.

use crate::reading::kit::{NOW_EPOCH, home_with, job, pick, truths};
use crate::support::{Sandbox, fixture, read_json};
use serde_json::json;

/// A daily job whose runs cost this much, the last of them an hour ago. `None` has no price.
fn spending(costs: &[Option<f64>]) -> Sandbox {
    let daily = json!({"schedule": {"kind": "interval", "minutes": 1440}, "last_run_at": "2026-06-15T11:00:30+00:00", "last_status": "ok", "next_run_at": "2026-06-16T11:00:30+00:00"});
    let home = home_with(&[job("a", daily)]);
    for (days_ago, cost) in (0..).zip(costs.iter().rev()) {
        let at = jiff::Timestamp::from_second(NOW_EPOCH - 3_600 - 86_400 * days_ago).unwrap();
        home.add_fire("a", json!({"id": format!("f{days_ago}"), "claimed_at": at.to_string(), "finished_at": (at + jiff::SignedDuration::from_secs(30)).to_string()}));
        home.add_session(&at.strftime("cron_a_%Y%m%d_%H%M%S").to_string(), json!({"source": "cron", "started_at": at.as_second() + 1, "input_tokens": 1000,
            "estimated_cost_usd": cost.unwrap_or(0.0), "cost_status": if cost.is_some() { "estimated" } else { "unknown" }}));
    }
    home
}

#[test]
fn each_jobs_cost_is_what_the_model_served() {
    let home =
        Sandbox::copy_of("homes/changes-0.22").with_flags(&["--now", "2026-12-16T17:30:00Z"]);
    let fires = truths(
        &read_json(fixture("homes/changes-0.22.truth.json")),
        "fires",
    );
    let costs = home.listed(&["costs"]);
    assert_eq!(costs[0]["name"], "news-brief");
    for cost in &costs {
        let own: Vec<_> = fires
            .iter()
            .filter(|fire| fire["job_id"] == cost["job_id"])
            .collect();
        let sum = |field: &str| {
            own.iter()
                .filter_map(|fire| fire["usage"][field].as_f64())
                .sum::<f64>()
        };
        assert_eq!(
            pick(cost, "runs tokens"),
            json!([
                own.len(),
                (sum("prompt_tokens") + sum("completion_tokens")) as u64
            ])
        );
        assert!(
            (cost["cost_usd"].as_f64().unwrap_or(0.0) - sum("cost_usd")).abs() < 1e-9,
            "{cost}"
        );
    }
}

#[test]
fn an_unknown_price_is_never_zero() {
    let home = spending(&[None, None]);
    assert_eq!(
        pick(
            &home.listed(&["costs"])[0],
            "cost_usd unpriced projected_usd"
        ),
        json!([null, 2, null])
    );
    home.run(&["costs"]).says("unknown");
    assert!(
        !home
            .run(&["check", "--format", "prometheus"])
            .stdout
            .contains("month_cost_usd")
    );
    assert_eq!(
        pick(
            &spending(&[None, Some(1.0)]).listed(&["costs"])[0],
            "cost_usd unpriced"
        ),
        json!([1.0, 1])
    );
}

#[test]
fn the_week_is_compared_and_the_month_projected() {
    let home = spending(&[[Some(1.0); 7], [Some(2.0); 7]].concat());
    // Fifteen runs are still due in June, at two dollars each.
    assert_eq!(
        pick(&home.listed(&["costs"])[0], "cost_usd change projected_usd"),
        json!([21.0, 1.0, 51.0])
    );
    assert_eq!(
        pick(
            &home.listed(&["costs", "--days", "3", "--by", "profile"])[0],
            "name runs"
        ),
        json!(["default", 3])
    );
    assert_eq!(
        spending(&[Some(1.0); 8]).listed(&["costs"])[0]["change"],
        json!(null)
    );
    home.run(&["check", "--format", "prometheus"])
        .says(r#"steward_job_month_cost_usd{profile="default",job_id="a",name="a"} 21"#)
        .says("steward_job_last_success_timestamp_seconds{");
}

#[test]
fn a_spike_is_judged_against_the_jobs_own_history() {
    let has_spike = |usual: f64, runs: usize, last: &[Option<f64>]| {
        spending(&[&vec![Some(usual); runs], last].concat()).finding_codes()
            == ["default cost-spike"]
    };
    assert!(has_spike(0.1, 8, &[Some(0.5)]));
    assert!(!has_spike(0.4, 8, &[Some(0.5)]));
    assert!(!has_spike(0.1, 8, &[Some(0.5), Some(0.1)]));
    assert!(!has_spike(0.1, 2, &[Some(0.5)]));
    assert!(!has_spike(0.001, 8, &[Some(0.005)]));
}

#[test]
fn a_compressed_run_counts_whole_on_both_sides_of_a_spike() {
    // Every run's first session costs this much, and the one that carries it on costs the rest.
    let has_spike = |first: f64, usual: f64, last: f64| {
        let home = spending(&[Some(first); 9]);
        home.execute(
            "state.db",
            &format!(
                "UPDATE sessions SET end_reason = 'compression';
                 INSERT INTO sessions (id, source, parent_session_id, started_at, input_tokens, cost_status, estimated_cost_usd)
                 SELECT 'after_' || id, 'cron', id, started_at + 1, 1000, 'estimated',
                        iif(id = (SELECT max(id) FROM sessions), {last}, {usual}) - {first} FROM sessions"
            ),
        );
        home.finding_codes() == ["default cost-spike"]
    };
    assert!(has_spike(0.05, 0.1, 0.5));
    assert!(!has_spike(0.05, 0.4, 0.5));
    assert!(!has_spike(0.3, 0.4, 0.5));
}

#[test]
fn a_budget_is_for_a_job_or_a_profile_and_a_broken_one_is_named() {
    let mut home = spending(&[Some(1.0); 4]);
    home.env
        .insert("STEWARD_CONFIG".into(), "steward.yaml".into());
    for (budgets, over) in [
        ("jobs: {a: 3}", 1),
        ("jobs: {default/a: $3.50}, profiles: {default: 2}", 2),
        ("jobs: {a: 4}, profiles: {default: 10}", 0),
    ] {
        std::fs::write(
            home.beside("steward.yaml"),
            format!("budgets: {{{budgets}}}\n"),
        )
        .unwrap();
        assert_eq!(
            home.finding_codes(),
            vec!["default over-budget"; over],
            "{budgets}"
        );
    }
    std::fs::write(home.beside("steward.yaml"), "budgets: {jobs: {a: lots}}\n").unwrap();
    home.run(&["check"])
        .exits(3)
        .says("budget-unchecked")
        .says("\"lots\" is not an amount");
    std::fs::write(
        home.beside("steward.yaml"),
        "version: \"1\"\nhosts: [one]\nbudgets: {profiles: {defualt: 1}}\n",
    )
    .unwrap();
    home.run(&["check"])
        .exits(3)
        .says("fits no profile")
        .says("did you mean");
}

#[test]
fn a_new_schedule_says_what_it_does_to_the_monthly_cost() {
    let home = spending(&[Some(1.0); 4]).with_flags(&["--door", "files"]);
    for file in ["ticker_heartbeat", "ticker_last_success"] {
        std::fs::remove_file(home.home.join("cron").join(file)).unwrap();
    }
    home.run(&["job", "edit", "a", "--schedule", "every 12h"])
        .says("from about $30.00 to about $60.00");
}
