//! Orchestrator folders of both generations.

use super::kit::*;
use crate::support::Sandbox;
use serde_json::json;

#[test]
fn the_saved_folder_gives_the_counts_that_its_own_loader_gives() {
    let sandbox = Sandbox::copy_of("homes/orchestrator-0.4");
    let [profiles, jobs, fires, bindings, obligations] =
        ["profiles", "jobs", "fires", "bindings", "obligations"]
            .map(|list| sandbox.listed(&[list]));
    assert_eq!(
        [&profiles, &jobs, &fires, &bindings, &obligations].map(Vec::len),
        [3, 15, 39, 19, 10]
    );
    assert_eq!(
        fires
            .iter()
            .filter(|fire| fire["session_id"].is_string())
            .count(),
        30
    );
    let delivered = fires.iter().filter(|fire| {
        items(&fire["obligations"])
            .iter()
            .any(|it| it["link"] != "nearby")
    });
    assert_eq!(delivered.count(), 1);
    assert_eq!(sorted(&profiles, "flavor"), [r#"["orchestrator"]"#; 3]);
    assert_eq!(profiles[0]["persona"]["file"], "AGENTS.md");
    assert!(
        profiles[0]["worker"]["harness"].is_string()
            && bindings.iter().all(|binding| binding["slot"].is_string())
    );
}

#[test]
fn an_obligation_is_exact_when_named_and_inferred_when_only_its_surface_fits() {
    let stories = [
        (
            json!({"source_json": {"kind": "fire", "fire_id": "fire-a"}, "created_at": 1}),
            "exact",
            "delivered",
        ),
        (
            json!({"obligation_id": "named", "state": "dropped", "chat_id": "8"}),
            "exact",
            "not-delivered",
        ),
        (json!({"state": "sent"}), "inferred", "delivered"),
        (
            json!({"source_json": {"kind": "turn"}}),
            "nearby",
            "not-recorded",
        ),
    ];
    for (reply, link, verdict) in stories {
        let sandbox = home_with(&[job("a", json!({"deliver": "home"}))])
            .with_flags(&["--flavor", "orchestrator"]);
        sandbox.write(
            "config.yaml",
            "home: {platform: telegram, kind: dm, chat_id: '7'}\n",
        );
        sandbox.execute(
            "state.db",
            "ALTER TABLE delivery_obligations ADD source_json",
        );
        sandbox.execute(
            "cron/executions.db",
            "ALTER TABLE executions ADD obligation_id",
        );
        sandbox.add_fire("a", json!({"obligation_id": "named"}));
        sandbox.add_reply("r", reply.clone());
        let fire = &sandbox.listed(&["fires"])[0];
        assert_eq!(
            json!([column(items(&fire["obligations"]), "link"), fire["verdict"]]),
            json!([[link], verdict]),
            "{reply}"
        );
    }
}

#[test]
fn the_current_generations_bindings_are_read_from_routing_entries() {
    let sandbox = home_with(&[]);
    sandbox.write("agents.json", "{}");
    for (session, changes) in [
        ("live", json!({})),
        (
            "over",
            json!({"ended_at": NOW, "end_reason": "transfer", "recurrence": {"job_id": "a"}}),
        ),
    ] {
        let binding = json!({
            "key": {"platform": "slack", "kind": "channel", "chat_id": "C1"}, "worker": {"harness": "codex",
            "session_id": session},
        });
        let entry = json!({"metadata": {"supercode": {"slot": session, "binding": with(binding, changes)}}});
        sandbox.add_row(
            "state.db",
            "gateway_routing",
            json!({"session_key": session, "entry_json": entry, "updated_at": 1}),
        );
    }
    assert_eq!(sandbox.listed(&["profiles"])[0]["flavor"], "orchestrator");
    assert_eq!(
        sorted(
            &sandbox.listed(&["bindings"]),
            "session_id chat_id current trigger job_id worker_harness"
        ),
        [
            r#"["live","C1",true,"channel",null,"codex"]"#,
            r#"["over","C1",false,"cron","a","codex"]"#
        ]
    );
    sandbox
        .run(&["transcript", "live"])
        .exits(3)
        .says("codex worker");
}
