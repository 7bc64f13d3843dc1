//! Config units: written whole, with comments kept and secrets kept out.

use super::bench::*;
use crate::support::{CONFIG, tree};
use serde_json::{Value, json};
use std::os::unix::fs::PermissionsExt;

const FILE: &str = "config.yaml";
const DEFAULT: &str = "inference.default";

fn settings(config: Value) -> Value {
    json!({"extensions": {"hermes": {"config": config}}})
}

fn default_model(model: Value) -> Value {
    json!({"inference": {"models": {"m": model}, "default": "m"}})
}

/// As Hermes reads it, where there is a Hermes.
fn config(bench: &Bench) -> Value {
    let Some(python) = &bench.python else {
        return serde_yaml::from_str(&bench.read(FILE)).unwrap();
    };
    let load = "import json, sys
try:
    import hermes_yaml as yaml
except ImportError:
    import yaml
print(json.dumps(yaml.safe_load(open(sys.argv[1], encoding='utf-8-sig'))))";
    crate::support::Ran::from(
        bench
            .program(python)
            .args(["-c", load])
            .arg(bench.home.join(FILE))
            .output()
            .unwrap(),
    )
    .json()
}

#[test]
fn settings_keep_comments_strings_and_variables_and_undo_takes_them_back() {
    each_door(|mut bench| {
        bench.set_env("DESK", "expanded");
        let tail = "agent:\n  # about turns\n  max_turns: 5  # few\ndisplay:\n  tool_progress: \
                    'off'\n  flag: off\n# the end\n";
        bench.write(FILE, format!("# the top\n{CONFIG}{tail}"));
        let before = config(&bench);
        let list = json!([{"name": "no", "base_url": "${DESK}", "on": 1e-7}]);
        bench.declare(settings(json!({"agent.max_turns": 9, "approvals.mode": "off", "quiet": {"from": "22:30"}, "custom_providers": list})));
        let report = bench.done(APPLY);
        expect(&report, "agent.max_turns", "act", "overwrite");
        assert_eq!(row(&report, "agent.max_turns")["changes"][0]["before"], "5");
        let added = json!({"agent": {"max_turns": 9}, "approvals": {"mode": "off"}, "quiet": {"from": "22:30"}, "custom_providers": list});
        assert_eq!(config(&bench), with(before.clone(), added));
        assert!(
            bench.read(FILE).contains("mode: \"off\"")
                && bench.read(FILE).contains("from: \"22:30\"")
        );
        bench.assert_converged();

        bench.done(&["undo"]);
        assert_eq!(config(&bench), before);
        for comment in ["# the top", "# about turns", "# few", "# the end"] {
            assert!(
                bench.read(FILE).contains(comment),
                "{comment} is lost:\n{}",
                bench.read(FILE)
            );
        }
        expect(&bench.plan(), "agent.max_turns", "act", "overwrite");
    });
}

#[test]
fn moving_to_a_model_without_an_endpoint_clears_the_old_endpoint_and_credential() {
    let first = json!({"provider": "custom", "model": "one", "base_url": "http://127.0.0.1:1/v1", "credential": "ONE_KEY"});
    for start in [
        "model: just-a-name\n",
        "model: {default: x, context_length: 9}\n",
        "",
        "model:\r\n  context_length: 9\r\n",
    ] {
        each_door(|bench| {
            bench.write(FILE, start);
            let bench = bench.owning(default_model(first.clone()));
            assert_eq!(config(&bench)["model"]["api_key"], "${ONE_KEY}");
            bench.declare(default_model(json!({"provider": "custom", "model": "two"})));
            bench.done(APPLY);
            let kept = if start.contains("context_length") {
                json!({"context_length": 9})
            } else {
                json!({})
            };
            assert_eq!(
                config(&bench)["model"],
                with(kept, json!({"provider": "custom", "default": "two"}))
            );
        });
    }
}

#[test]
fn a_hand_set_credential_is_kept_but_never_sent_to_a_new_endpoint() {
    let bench = Bench::files();
    bench.write(
        FILE,
        CONFIG.replace("  provider", "  api_key: CANARY-inline-key\n  provider"),
    );
    let model =
        |url: &str| default_model(json!({"provider": "custom", "model": "two", "base_url": url}));
    let bench = bench.owning(model("http://127.0.0.1:18080/v1"));
    assert!(bench.read(FILE).contains("CANARY-inline-key"));
    bench.declare(model("http://127.0.0.1:1/v1"));
    expect(&bench.blocked(APPLY), DEFAULT, "conflict", "new endpoint");
    bench.done(&["resolve", DEFAULT, "--setup", SETUP]);
    bench.done(APPLY);
    assert!(!bench.read(FILE).contains("api_key"));
}

#[test]
fn a_setting_changed_by_hand_is_a_conflict_until_resolved() {
    let bench = Bench::files().owning(settings(json!({"timezone": "Asia/Tokyo"})));
    bench.write(FILE, CONFIG);
    expect(
        &bench.blocked(APPLY),
        "timezone",
        "conflict",
        "steward resolve timezone",
    );
    bench.done(&["resolve", "timezone", "--setup", SETUP]);
    bench.done(APPLY);
    assert_eq!(config(&bench)["timezone"], "Asia/Tokyo");
}

#[test]
fn inference_keys_and_literal_secrets_refuse_only_their_own_unit() {
    let bench = Bench::files();
    bench.declare(settings(
        json!({"cron": {"model": "x", "wrap": true}, "slack.token": "CANARY-literal", "agent.max_turns": 9}),
    ));
    let report = bench.agreed(APPLY).exits(3).json();
    expect(&report, "cron", "refused", "belongs to \"inference\"");
    expect(&report, "slack.token", "refused", "literal secret");
    assert_eq!(
        config(&bench),
        with(
            serde_yaml::from_str(CONFIG).unwrap(),
            json!({"agent": {"max_turns": 9}})
        )
    );
}

#[test]
fn a_config_that_is_broken_repeats_a_key_or_is_managed_is_refused() {
    each_door(|bench| {
        bench.declare(settings(json!({"agent.max_turns": 9})));
        for (file, content, why) in [
            (FILE, "a: [\n", "Mend"),
            (FILE, "a: 1\na: 2\n", "repeats a"),
            (".managed", "", "managed"),
        ] {
            bench.write(file, content);
            expect(&bench.blocked(APPLY), "agent.max_turns", "refused", why);
        }
    });
}

#[test]
fn a_unit_that_cannot_be_written_whole_is_not_written_at_all() {
    each_door(|bench| {
        let anchored = "first: &shared\n  x: 1\nsecond: *shared\n";
        bench.write(FILE, anchored);
        bench.declare(settings(json!({"first": {"a": 1, "x": 2}})));
        bench.agreed(APPLY).exits(1).says("other settings");
        assert_eq!(bench.read(FILE), anchored);
    });
}

#[test]
fn secrets_come_back_on_undo_and_never_reach_the_ledger_database() {
    each_door(|bench| {
        let bench = bench.seeded();
        bench.write(".env", "SERVICE_TOKEN=CANARY-from-env\n");
        bench.write(
            FILE,
            CONFIG.replace("  provider", "  api_key: CANARY-inline-key\n  provider"),
        );
        bench.tamper("a", json!({"prompt": "Use CANARY-from-env."}));
        bench.done(&["adopt", "a"]);
        let model = default_model(
            json!({"provider": "custom", "model": "m", "credential": "SERVICE_TOKEN"}),
        );
        bench.declare(with(model, json!({"jobs": {"a": hourly("Clean.")}})));
        bench.done(APPLY);
        assert!(!bench.read(FILE).contains("CANARY") && !bench.read(JOBS).contains("CANARY"));
        bench.done(&["undo"]);
        assert!(
            bench.read(FILE).contains("CANARY-inline-key")
                && bench.read(JOBS).contains("CANARY-from-env")
        );
        bench.run(&["history"]).exits(0).says("[masked]");
        for (path, bytes) in tree(&bench.ledger()) {
            let mode = bench
                .ledger()
                .join(&path)
                .metadata()
                .unwrap()
                .permissions()
                .mode();
            assert_eq!(mode & 0o077, 0, "{path:?} is not private");
            let holds_one =
                bytes.is_some_and(|bytes| String::from_utf8_lossy(&bytes).contains("CANARY"));
            assert!(
                !holds_one || path.starts_with("captures"),
                "{path:?} holds a secret"
            );
        }
    });
}

#[test]
fn a_key_inside_a_list_or_a_scalar_is_refused_rather_than_replacing_it() {
    let bench = Bench::files();
    bench.write(
        FILE,
        "toolsets: [a, b]\ncustom_providers:\n- name: desk\nmode: fast\n",
    );
    bench.declare(settings(
        json!({"toolsets.extra": true, "custom_providers.0.name": "x", "mode": {"speed": 1}}),
    ));
    let plan = bench.blocked(APPLY);
    for key in ["toolsets.extra", "custom_providers.0.name", "mode"].iter() {
        expect(&plan, key, "refused", "whole");
    }
}

#[test]
fn an_owned_setting_can_change_its_shape() {
    each_door(|bench| {
        for shape in [
            json!({}),
            json!({"a": 1}),
            json!("off"),
            json!({"a": {"b": [1]}}),
            json!({"a": 2, "x.y": 3}),
        ] {
            bench.declare(settings(json!({"thing": shape})));
            bench.done(APPLY);
            assert_eq!(config(&bench)["thing"], shape);
            bench.assert_converged();
        }
    });
}

#[test]
fn a_setting_is_written_and_removed_in_any_layout_of_the_file() {
    let layouts = [
        "# note\n",
        "\u{feff}# note\r\nagent:\r\n  keep: 1\r\n",
        "---\n# note\nagent:\n    keep: 1\n...\n",
        "agent: {keep: 1}  # note",
        "agent:  # note\nlast: |\n  text\n",
        "\"agent\":\n  list:\n  - a\n  # note\n  when: 22:30\n  flag: yes\n  mode: 0755\n",
        "agent:\n  turns: >\n    folded\n    text\n\n# note\nlast: 1\n",
    ];
    for layout in layouts {
        each_door(|bench| {
            bench.write(FILE, layout);
            for turns in [json!(["x"]), json!(null)] {
                bench.declare(settings(json!({"agent.turns": turns})));
                bench.done(APPLY);
                assert!(
                    bench.read(FILE).contains("# note"),
                    "{layout:?} became {:?}",
                    bench.read(FILE)
                );
                bench.assert_converged();
            }
        });
    }
}

#[test]
fn the_plan_says_when_this_hermes_would_drop_comments() {
    let Some(bench) = Bench::double() else { return };
    bench.declare(settings(json!({"agent.max_turns": 9})));
    bench
        .run(&["plan", SETUP])
        .exits(0)
        .says("drops every comment");
}

#[test]
fn undo_does_not_send_a_hand_set_credential_to_the_earlier_endpoint() {
    let bench = Bench::files();
    bench.write(FILE, CONFIG);
    let bench = bench.owning(default_model(
        json!({"provider": "custom", "model": "two", "base_url": "http://127.0.0.1:1/v1"}),
    ));
    bench.write(
        FILE,
        bench
            .read(FILE)
            .replace("  provider", "  api_key: CANARY-inline-key\n  provider"),
    );
    expect(
        &bench.blocked(&["undo"]),
        DEFAULT,
        "conflict",
        "another endpoint",
    );
    assert_eq!(config(&bench)["model"]["base_url"], "http://127.0.0.1:1/v1");
}

#[test]
fn a_secret_that_json_would_escape_or_that_starts_a_line_stays_out_of_the_ledger_database() {
    for (env, prompt) in [
        (r#"'CANARY"quoted'"#, r#"Use CANARY"quoted."#),
        ("other-value", "Use\nsk-CANARYabcdefghijklmnop12"),
    ] {
        let bench = Bench::files().seeded();
        bench.write(".env", format!("SERVICE_TOKEN={env}\n"));
        bench.tamper("a", json!({"prompt": prompt}));
        bench.done(&["adopt", "a"]);
        for (path, bytes) in tree(&bench.ledger())
            .into_iter()
            .filter(|(path, _)| !path.starts_with("captures"))
        {
            assert!(
                !String::from_utf8_lossy(&bytes.unwrap_or_default()).contains("CANARY"),
                "{path:?} holds {prompt}"
            );
        }
    }
}
