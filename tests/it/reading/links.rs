//! Fires, bindings and obligations against what was logged while the real Hermes ran.

use super::kit::*;
use crate::support::Sandbox;
use serde_json::{Value, json};

const ZONES: [&str; 4] = [
    "UTC",
    "America/Los_Angeles",
    "Asia/Kathmandu",
    "Pacific/Kiritimati",
];

fn in_every_home_and_zone(check: impl Fn(&Sandbox, &Value, &str)) {
    for release in RELEASES {
        let (mut sandbox, truth) = recorded(release);
        for zone in ZONES {
            sandbox.env.insert("TZ".into(), zone.into());
            check(
                &sandbox,
                &truth,
                &format!("Hermes {release} read in {zone}"),
            );
        }
    }
}

#[test]
fn every_fire_has_its_true_chain_and_output_and_claims_no_reply() {
    in_every_home_and_zone(|sandbox, truth, place| {
        let fires = sandbox.listed(&["fires"]);
        let fields = "profile job_id id status session_chain output_file";
        assert_eq!(
            sorted(&fires, fields),
            sorted(&truths(truth, "fires"), fields),
            "{place}"
        );
        for fire in &fires {
            assert_eq!(
                &fire["session_id"],
                items(&fire["session_chain"]).last().unwrap_or(&Value::Null)
            );
            // From 0.22 a fire's delivery is recorded, and `recorded_deliveries` checks it.
            if truth["hermes"] == "0.22.2" {
                continue;
            }
            assert_ne!(fire["delivery"], "delivered", "{place}: {fire}");
            assert!(
                items(&fire["obligations"])
                    .iter()
                    .all(|it| it["link"] == "nearby"),
                "{place}: {fire}"
            );
        }
    });
}

#[test]
fn every_chat_binding_that_the_release_records_is_listed() {
    in_every_home_and_zone(|sandbox, truth, place| {
        let mut expected = truths(truth, "bindings");
        expected.retain(|binding| truth["hermes"] != "0.13.0" || binding["current"] == true);
        let mut found = sandbox.listed(&["bindings"]);
        assert!(
            found.is_sorted_by_key(|binding| binding["trigger"] == "cron"),
            "chats come first"
        );
        found.retain(|binding| !binding["session_key"].is_null());
        let fields = "profile session_key session_id platform chat_id thread_id current";
        assert_eq!(sorted(&found, fields), sorted(&expected, fields), "{place}");
    });
}

#[test]
fn every_obligation_is_under_the_profile_and_session_that_wrote_it() {
    in_every_home_and_zone(|sandbox, truth, place| {
        let mut found = sandbox.listed(&["obligations"]);
        // The truth lists the rows of the delivery queue with their fires.
        found.retain(|obligation| obligation["id"] != obligation["fire_id"]);
        assert_eq!(
            sorted(&found, "profile id state session_id"),
            sorted(
                &truths(truth, "obligations"),
                "owner_profile id state session_id"
            ),
            "{place}"
        );
    });
}

#[test]
fn fires_that_the_ledger_lacks_are_rebuilt_with_the_same_links_and_marked() {
    for (release, evict) in [
        ("0.19", true),
        ("0.19", false),
        ("0.20", true),
        ("0.20", false),
    ] {
        let (mut sandbox, truth) = recorded(release);
        let mut expected = truths(&truth, "fires");
        for name in truth["profiles"].as_object().unwrap().keys() {
            let ledger = format!(
                "{}cron/executions.db",
                if name == "default" {
                    "".into()
                } else {
                    format!("profiles/{name}/")
                }
            );
            let mut own: Vec<_> = expected
                .iter_mut()
                .filter(|fire| fire["profile"] == **name)
                .collect();
            own.truncate(if evict { own.len() * 2 / 3 } else { usize::MAX });
            for fire in own {
                sandbox
                    .writer(&ledger)
                    .execute(
                        "DELETE FROM executions WHERE id = ?",
                        [fire["id"].take().as_str()],
                    )
                    .unwrap();
            }
            if !evict {
                std::fs::remove_file(sandbox.home.join(ledger)).unwrap();
            }
        }
        for zone in ZONES {
            sandbox.env.insert("TZ".into(), zone.into());
            let fires = sandbox.listed(&["fires"]);
            let fields = "profile job_id id session_chain output_file";
            assert_eq!(
                sorted(&fires, fields),
                sorted(&expected, fields),
                "{release} in {zone}, evict: {evict}"
            );
            assert!(
                fires
                    .iter()
                    .all(|fire| fire["rebuilt"] == fire["id"].is_null())
            );
            let failed = |fires: &[Value]| {
                fires
                    .iter()
                    .filter(|fire| fire["status"] == "failed")
                    .count()
            };
            assert_eq!(failed(&fires), failed(&expected));
        }
    }
}

#[test]
fn branches_delegates_and_tools_are_not_continuations() {
    let sandbox = home_with(&[job("a", json!({}))]);
    let first = "cron_a_20260615_110001";
    sandbox.add_fire("a", json!({}));
    sandbox.add_session(
        first,
        json!({"source": "cron", "ended_at": NOW_EPOCH - 3_590, "end_reason": "compression"}),
    );
    let child =
        |id, changes| sandbox.add_session(id, with(json!({"parent_session_id": first}), changes));
    child("branch", json!({"model_config": {"_branched_from": first}}));
    child(
        "delegate",
        json!({"model_config": {"_delegate_from": first}}),
    );
    child("tool", json!({"source": "tool"}));
    assert_eq!(
        sandbox.listed(&["fires"])[0]["session_chain"],
        json!([first])
    );
    child(
        "next",
        json!({"ended_at": NOW_EPOCH - 3_580, "end_reason": "cron_complete"}),
    );
    child("after-the-end", json!({"parent_session_id": "next"}));
    assert_eq!(
        sandbox.listed(&["fires"])[0]["session_chain"],
        json!([first, "next"])
    );
}

#[test]
fn a_profile_shows_exactly_its_own_rows_wherever_they_are_kept() {
    let (sandbox, _) = recorded("0.19");
    for list in [
        "jobs",
        "fires",
        "sessions",
        "bindings",
        "obligations",
        "agenda",
    ] {
        let all = sandbox.listed(&[list]);
        let fields = "profile id job_id session_id";
        for profile in ["default", "research", "support"] {
            let own: Vec<_> = all
                .iter()
                .filter(|row| row["profile"] == profile)
                .cloned()
                .collect();
            assert_eq!(
                sorted(&sandbox.listed(&[list, "-p", profile]), fields),
                sorted(&own, fields),
                "{list} {profile}"
            );
        }
    }
    sandbox
        .run(&["jobs", "-p", "suport"])
        .exits(2)
        .says("support");
}
