//! `steward changes`, from what a home already holds and from the archive.

use super::{changing, quiet_home};
use crate::reading::kit::{column, items, pick, truths};
use crate::support::{CONFIG, fixture, read_json, tree};
use serde_json::{Value, json};

fn epoch(time: &Value) -> f64 {
    time.as_str()
        .unwrap()
        .parse::<jiff::Timestamp>()
        .unwrap()
        .as_second() as f64
}

#[test]
fn every_recorded_change_is_found_once_with_its_author_and_nothing_else_is() {
    let home = changing();
    let before = tree(&home.home);
    let found = home.listed(&["changes", "--all"]);
    let wanted = truths(
        &read_json(fixture("homes/changes-0.22.truth.json")),
        "changes",
    );
    assert_eq!(found.len(), wanted.len());
    for truth in &wanted {
        let kind = match truth["kind"].as_str().unwrap() {
            "update" => "edited".into(),
            other => format!("{other}d"),
        };
        let at = truth["at"].as_f64().unwrap();
        let fits = |change: &&Value| {
            let since = if change["since"].is_null() {
                &change["at"]
            } else {
                &change["since"]
            };
            pick(change, "profile job_id") == pick(truth, "profile job_id")
                && change["kind"] == *kind
                && (epoch(since) - 60.0..epoch(&change["at"]) + 60.0).contains(&at)
        };
        let [change] = found.iter().filter(fits).collect::<Vec<_>>()[..] else {
            panic!("not found once: {truth}")
        };
        let by = if truth["by"] == "agent" {
            "agent"
        } else {
            "unknown"
        };
        assert_eq!(
            pick(change, "by session_id"),
            json!([by, truth["session_id"]]),
            "{change}"
        );
        if kind == "edited" {
            for (field, after) in truth["after"].as_object().unwrap() {
                assert_eq!(
                    change["fields"][field],
                    json!({"before": truth["before"][field], "after": after}),
                    "{change}"
                );
            }
        }
    }
    assert!(tree(&home.home) == before);
}

#[test]
fn recording_neither_doubles_a_change_nor_renames_it() {
    let home = changing();
    let before = home.listed(&["changes", "--all"]);
    home.record();
    assert_eq!(
        column(&home.listed(&["changes", "--all"]), "id"),
        column(&before, "id")
    );
}

#[test]
fn a_job_that_is_gone_is_named_by_the_name_that_it_had() {
    assert_eq!(
        column(&changing().listed(&["changes", "link-check"]), "kind"),
        json!(["removed", "created"])
    );
}

#[test]
fn an_edit_between_two_passes_has_both_sides_and_its_span() {
    let mut home = quiet_home();
    home.record();
    home.at_minute(10)
        .set_job_a(json!({"prompt": "Look closer.", "last_status": "ok"}));
    home.record();
    let changes = home.listed(&["changes", "a"]);
    assert_eq!(
        pick(&changes[0], "kind by since at fields"),
        json!(["edited", "unknown", "2026-06-15T12:00:00Z", "2026-06-15T12:10:00Z", {"prompt": {"before": "Look around.", "after": "Look closer."}}])
    );
    assert_eq!(changes.len(), 1);
}

#[test]
fn our_own_apply_is_listed_once_as_ours() {
    let bench = crate::writing::bench::Bench::files().seeded();
    bench.record();
    bench.done(&["job", "edit", "a", "--prompt", "Ours."]);
    bench.record();
    assert_eq!(
        column(&bench.sandbox.listed(&["changes", "a"]), "by"),
        json!(["steward", "unknown"])
    );
}

#[test]
fn of_a_secret_only_that_it_changed_is_kept() {
    let mut home = quiet_home();
    home.write(".env", "OPENAI_API_KEY=CANARY-first-0123456789\n");
    home.set_job_a(json!({"prompt": "Use CANARY-first-0123456789."}));
    home.record();
    home.write(".env", "OPENAI_API_KEY=CANARY-second-0123456789\n");
    home.write("config.yaml", CONFIG.replace("house-large", "house-small"));
    home.set_job_a(json!({"prompt": "Use nothing."}));
    home.at_minute(10).record();
    let changes = home.json(&["changes", "--reveal"]);
    let setting = items(&changes["changes"])
        .iter()
        .find(|it| it["kind"] == "setting")
        .unwrap();
    assert_eq!(
        setting["fields"]["model.default"],
        json!({"before": "house-large", "after": "house-small"})
    );
    assert!(
        setting["fields"].to_string().contains("OPENAI_API_KEY"),
        "{setting}"
    );
    assert!(!String::from_utf8_lossy(&std::fs::read(home.archive()).unwrap()).contains("CANARY"));
}
