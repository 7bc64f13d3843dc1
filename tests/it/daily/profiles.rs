//! A profile's models and sizes.

use crate::reading::kit::items;
use crate::terminal::stage::{demo, open};
use crate::writing::bench::{Bench, each_door, expect_warning};
use serde_json::json;

#[test]
fn a_renamed_model_is_mended_in_one_command_that_names_who_follows() {
    each_door(|bench| {
        let bench = bench.seeded();
        bench.tamper("b", json!({"model": "pinned-small"}));
        let before = bench.read("config.yaml");
        let plan = bench.done(&["profiles", "edit", "--model", "house-larger"]);
        expect_warning(&plan, "model.default", "1 job will follow: a");
        expect_warning(&plan, "model.default", "1 job will not");
        assert_eq!(bench.listed("profiles")[0]["model"], "house-larger");
        bench.done(&["undo"]);
        let meaning = |text: &str| serde_yaml::from_str::<serde_yaml::Value>(text).unwrap();
        assert_eq!(meaning(&bench.read("config.yaml")), meaning(&before));
    });
}

#[test]
fn a_provider_keeps_a_model_that_stood_alone_and_never_takes_anothers_key() {
    let bench = Bench::files().seeded();
    bench.write("config.yaml", "model: house-large\n");
    bench.done(&[
        "profiles",
        "edit",
        "--provider",
        "nous",
        "--cron-model",
        "house-small",
    ]);
    let config: serde_json::Value = serde_yaml::from_str(&bench.read("config.yaml")).unwrap();
    assert_eq!(
        config,
        json!({"model": {"default": "house-large", "provider": "nous"}, "cron": {"model": "house-small"}})
    );
    bench.write(
        "config.yaml",
        "model: {default: a, provider: nous, api_key: CANARY-key-of-nous}\n",
    );
    bench
        .run(&["profiles", "edit", "--provider", "other", "--yes"])
        .exits(3)
        .says("would go to another endpoint");
    bench.run(&["profiles", "edit"]).exits(2);
}

#[test]
fn sizes_come_largest_first() {
    let bench = Bench::files().seeded();
    bench.write("checkpoints/a/one", [0; 40_000]);
    bench.write("checkpoints/two", [0; 30_000]);
    bench.write("notes.txt", [0; 50_000]);
    let listed = bench.json(&["profiles", "--files"]);
    assert_eq!(
        items(&listed["profiles"][0]["sizes"])[..2],
        [
            json!({"path": "checkpoints/", "bytes": 70_000, "is_partial": false}),
            json!({"path": "notes.txt", "bytes": 50_000, "is_partial": false}),
        ]
    );
}

#[test]
fn the_form_on_a_profile_stages_its_model() {
    let home = demo();
    let mut terminal = open(&home);
    terminal
        .press("6")
        .selects("default")
        .press("e")
        .sees("Edit the models of default");
    terminal
        .press("\x15renamed-large\x13")
        .sees("will follow")
        .agrees(1);
    assert_eq!(
        home.json(&["profiles"])["profiles"][0]["model"],
        "renamed-large"
    );
}
