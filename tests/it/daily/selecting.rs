//! `--where` and `--sort`.

use crate::reading::kit::{column, home_with, job, recorded};
use crate::support::Sandbox;
use crate::writing::bench::{Bench, rows};
use serde_json::json;

fn three_jobs() -> Sandbox {
    home_with(&[
        job(
            "b",
            json!({"provider": "one", "model": "small", "last_run_at": "2026-06-10T00:00:00+00:00"}),
        ),
        job(
            "a",
            json!({"provider": "one-more", "enabled": false, "state": "paused"}),
        ),
        job(
            "c",
            json!({"last_status": "error", "last_error": "Quota exhausted", "last_run_at": "2026-06-15T11:30:00+00:00", "deliver": "slack:C1"}),
        ),
    ])
}

#[test]
fn each_field_and_the_error_text_narrow_the_jobs() {
    let home = three_jobs();
    for (filter, wanted) in [
        ("provider:one", json!(["b"])),
        ("model:house", json!(["a", "c"])),
        ("state:paused", json!(["a"])),
        ("state:failing", json!(["c"])),
        ("deliver:slack", json!(["c"])),
        ("since:3d", json!(["c"])),
        ("quota", json!(["c"])),
        ("dis", json!([])),
        ("provider=one", json!(["b"])),
        ("!state:paused profile:default", json!(["b", "c"])),
    ] {
        assert_eq!(
            column(
                &home.listed(&["jobs", "--where", filter, "--sort", "name"]),
                "id"
            ),
            wanted,
            "{filter}"
        );
    }
}

#[test]
fn what_is_missing_sorts_last_in_either_direction() {
    let home = three_jobs();
    assert_eq!(
        column(&home.listed(&["jobs", "--sort", "last"]), "id"),
        json!(["b", "c", "a"])
    );
    assert_eq!(
        column(&home.listed(&["jobs", "--sort", "-last_run_at"]), "id"),
        json!(["c", "b", "a"])
    );
}

#[test]
fn a_selection_is_made_before_the_limit() {
    let (home, _) = recorded("0.22");
    let mut failed = home.listed(&["fires"]);
    failed.retain(|fire| fire["verdict"] == "failed");
    let page = home.json(&[
        "fires",
        "--where",
        "verdict:failed",
        "--sort",
        "fired",
        "--limit",
        "2",
    ]);
    assert_eq!(page["total"], failed.len());
    assert_eq!(page["fires"][0], *failed.last().unwrap());
}

#[test]
fn every_list_selects_and_names_its_fields_after_a_slip() {
    let (home, _) = recorded("0.22");
    for list in [
        "jobs",
        "fires",
        "slots",
        "sessions",
        "bindings",
        "obligations",
        "changes",
        "costs",
        "agenda",
    ] {
        let own = home.listed(&[list, "--where", "profile:default", "--sort", "-profile"]);
        assert!(
            !own.is_empty() && own.iter().all(|row| row["profile"] == "default"),
            "{list}"
        );
        home.run(&[list, "--where", "colour:red"])
            .exits(2)
            .says("profile, ");
        home.run(&[list, "--sort", "colour"])
            .exits(2)
            .says("profile, ");
    }
}

#[test]
fn a_filter_cannot_spell_out_a_secret() {
    let home = home_with(&[job(
        "a",
        json!({"last_error": "refused hunter2-0123456789"}),
    )]);
    home.write(".env", "OPENAI_API_KEY=hunter2-0123456789\n");
    assert_eq!(home.listed(&["jobs", "--where", "refused"]).len(), 1);
    assert_eq!(home.listed(&["jobs", "--where", "hunter2-01"]).len(), 0);
}

#[test]
fn writes_take_the_same_filter_and_never_an_empty_one() {
    let bench = Bench::files().seeded();
    bench.tamper("a", json!({"provider": "one", "model": "old"}));
    assert_eq!(
        rows(&bench.done(&["job", "edit", "--where", "provider:one", "--model", "new"])).len(),
        1
    );
    assert_eq!(column(&bench.jobs(), "model"), json!(["new", null]));
    bench.done(&["job", "pause", "--where", "state:enabled"]);
    assert_eq!(column(&bench.jobs(), "enabled"), json!([false, false]));
    for (filter, code) in [
        ("", 2),
        ("model:", 2),
        ("verdict:fine", 2),
        ("model:none", 1),
    ] {
        bench.run(&["job", "delete", "--where", filter]).exits(code);
    }
}
