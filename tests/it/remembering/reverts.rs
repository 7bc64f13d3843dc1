//! `steward revert`, and restoring what was removed outside Steward.

use super::changing;
use crate::support::Sandbox;
use crate::writing::bench::{A, Bench, each_door, expect, text};
use serde_json::json;

fn latest_change(home: &Sandbox, job: &str) -> String {
    text(&home.listed(&["changes", job])[0]["id"]).to_owned()
}

fn stopped(home: Sandbox) -> Bench {
    for (path, _) in crate::support::tree(&home.home) {
        let name = path.file_name().unwrap().to_string_lossy();
        if name.starts_with("ticker_") || name.starts_with("gateway") {
            let _ = std::fs::remove_file(home.home.join(&path));
        }
    }
    Bench::on(home, None)
}

#[test]
fn the_agents_edit_is_reverted_with_nothing_recorded() {
    let bench = stopped(changing());
    let change = &bench.sandbox.listed(&["changes", "news-brief"])[0];
    bench.done(&["revert", text(&change["id"])]);
    assert_eq!(
        bench.job("news-brief")["prompt"],
        change["fields"]["prompt"]["before"]
    );
}

#[test]
fn a_later_edit_of_the_same_field_is_a_conflict() {
    let bench = stopped(changing());
    let earlier = &bench.sandbox.listed(&["changes", "cost-report"])[1];
    expect(
        &bench.blocked(&["revert", text(&earlier["id"])]),
        "cost-report",
        "conflict",
        "",
    );
}

#[test]
fn a_job_that_the_agent_removed_comes_back_from_a_snapshot() {
    let bench = stopped(changing());
    bench.done(&["restore", "link-check"]);
    let job = bench.job("link-check");
    assert_eq!(
        (&job["id"], &job["enabled"], &job["script"]),
        (&json!("f3f6da5bbf5a"), &json!(false), &json!("links.sh"))
    );
}

#[test]
fn recorded_edits_pauses_and_removals_are_taken_back_through_each_door() {
    each_door(|bench| {
        let bench = bench.seeded();
        bench.record();
        bench.tamper(
            "a",
            json!({"prompt": "Something else.", "deliver": "origin"}),
        );
        bench.record();
        bench.done(&["revert", &latest_change(&bench, "a")]);
        assert_eq!(
            (&bench.job("a")["prompt"], &bench.job("a")["deliver"]),
            (&json!("Say hello."), &json!("local"))
        );

        bench.record();
        bench.tamper("b", json!({"enabled": false, "state": "paused"}));
        bench.done(&["revert", &latest_change(&bench, "b")]);
        assert_eq!(bench.job("b")["enabled"], true);

        bench.vanish("a");
        bench.done(&["restore", "a"]);
        let back = bench.job("a");
        assert_eq!(
            (&back["id"], &back["enabled"], &back["prompt"]),
            (&json!(A), &json!(false), &json!("Say hello."))
        );
    });
}

#[test]
fn a_note_and_a_setting_are_taken_back() {
    let bench = Bench::files().seeded();
    bench.put_note(A, "cursor", "1");
    bench.record();
    bench.put_note(A, "cursor", "2");
    bench.write(
        "config.yaml",
        bench
            .read("config.yaml")
            .replace("house-large", "house-small"),
    );
    bench.record();
    for change in bench
        .listed("changes")
        .iter()
        .filter(|it| it["kind"] != "created")
    {
        bench.done(&["revert", text(&change["id"])]);
    }
    assert_eq!(bench.notes(A), json!({"cursor": "1"}));
    assert!(bench.read("config.yaml").contains("house-large"));
}

#[test]
fn a_setting_under_a_number_or_a_dotted_key_is_put_back_where_it_was() {
    const BEFORE: &str = "discord:\n  channel_prompts:\n    123: short # the team's\n    '456': long\n\
                          models:\n  glm-5.3:\n    context_length: 1000\n  other:\n    context_length: 5\n";
    each_door(|bench| {
        let base = bench.read("config.yaml");
        let before = format!("{base}{BEFORE}");
        for after in [
            before.replace("short", "brief"),
            before.replace("long", "full"),
            before.replace("1000", "2000"),
            before.replace("    123: short # the team's\n", ""),
            before.replace("  glm-5.3:\n    context_length: 1000\n", ""),
            before.replace("    '456'", "    789: new\n    '456'"),
            before.replace("  other:", "  glm-6.1:\n    context_length: 7\n  other:"),
            before.replace(
                "discord:\n  channel_prompts:\n    123: short # the team's\n    '456': long\n",
                "",
            ),
        ] {
            bench.write("config.yaml", &before);
            bench.record();
            bench.write("config.yaml", &after);
            bench.record();
            bench.done(&["revert", text(&bench.listed("changes")[0]["id"])]);
            // What is seen within seconds of an apply is put down to that, so each case has a history of its own.
            std::fs::remove_dir_all(bench.ledger().parent().unwrap()).unwrap();
            let reverted = bench.read("config.yaml");
            let typed = |config: &str| serde_yaml::from_str::<serde_yaml::Value>(config).unwrap();
            assert_eq!(
                typed(&reverted),
                typed(&before),
                "{after}\nbecame\n{reverted}"
            );
            assert_eq!(
                reverted.contains("# the team's"),
                after.contains("# the team's")
            );
        }
    });
}
