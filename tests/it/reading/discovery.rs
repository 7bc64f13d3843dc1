//! Which home and which profiles a command opens.

use super::kit::*;
use crate::support::{CONFIG, Ran, STEWARD, Sandbox};
use serde_json::{Value, json};
use std::os::unix::fs::symlink;

fn unnamed(sandbox: &Sandbox, hermes_home: Option<&str>) -> Ran {
    let named = hermes_home.map(|path| ("HERMES_HOME", sandbox.home.join(path)));
    sandbox
        .program(STEWARD)
        .envs(named)
        .args(["--json", "profiles"])
        .output()
        .unwrap()
        .into()
}

fn names(ran: Ran) -> Value {
    column(items(&ran.exits(0).json()["profiles"]), "name")
}

#[test]
fn a_profiles_folder_opens_its_root_scoped_to_it() {
    let (sandbox, _) = recorded("0.19");
    assert_eq!(
        names(unnamed(&sandbox, Some(""))),
        json!(["default", "research", "support"])
    );
    assert_eq!(
        names(unnamed(&sandbox, Some("profiles/support/"))),
        json!(["support"])
    );
    let mut scoped = sandbox.program(STEWARD);
    scoped
        .env("HERMES_HOME", sandbox.home.join("profiles/support"))
        .args(["--json", "obligations"]);
    assert_eq!(
        Ran::from(scoped.output().unwrap()).json()["total"],
        2,
        "these are in the root's database"
    );
}

#[test]
fn the_flag_beats_the_variable_which_beats_the_usual_place() {
    let mut sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.beside("user/.hermes/profiles/usual")).unwrap();
    assert_eq!(names(unnamed(&sandbox, None)), json!(["default", "usual"]));
    assert_eq!(names(unnamed(&sandbox, Some(""))), json!(["default"]));
    sandbox.env.insert("HERMES_HOME".into(), "~/.hermes".into());
    assert_eq!(names(unnamed(&sandbox, None)), json!(["default", "usual"]));
    assert_eq!(
        names(sandbox.run(&["--json", "profiles"])),
        json!(["default"])
    );
}

#[test]
fn linked_profiles_are_followed_and_hidden_or_deleted_ones_are_not() {
    let sandbox = Sandbox::new();
    for file in [
        "../elsewhere/config.yaml",
        "profiles/.old/config.yaml",
        "profiles/gone/config.yaml",
        "profiles/.deleted/gone",
    ] {
        sandbox.write(file, CONFIG);
    }
    sandbox.write(
        "../elsewhere/cron/jobs.json",
        json!({"jobs": [job("far", json!({}))]}).to_string(),
    );
    symlink(
        sandbox.beside("elsewhere"),
        sandbox.home.join("profiles/linked"),
    )
    .unwrap();
    assert_eq!(
        names(unnamed(&sandbox, Some(""))),
        json!(["default", "linked"])
    );
    assert_eq!(
        names(unnamed(&sandbox, Some("profiles/linked"))),
        json!(["linked"])
    );
    assert_eq!(
        pick(&sandbox.listed(&["jobs"])[0], "profile id"),
        json!(["linked", "far"])
    );
}

#[test]
fn with_no_home_it_points_to_the_demo() {
    let sandbox = Sandbox::empty();
    unnamed(&sandbox, None)
        .exits(1)
        .says(".hermes")
        .says("steward demo");
    sandbox.write("notes.txt", "");
    sandbox
        .run(&["jobs"])
        .exits(1)
        .says("not a Hermes home")
        .says("steward demo");
}

#[test]
fn ids_and_names_that_look_like_paths_or_flags_are_only_text() {
    let ids = ["../x", "-p", "--", "/etc", "a%b_'c"];
    let sandbox = home_with(&ids.map(|id| job(id, json!({}))));
    sandbox.write("cron/x/2026-06-15_11-00-20.md", "not this job's output");
    sandbox.write("cron/output/other/keep", "");
    sandbox.write("profiles/-p/config.yaml", CONFIG);
    for id in ids {
        sandbox.add_fire(id, json!({}));
        assert_eq!(
            column(&sandbox.listed(&["jobs", "--", id]), "id"),
            json!([id])
        );
        let fires = sandbox.listed(&["fires", "--", id]);
        assert_eq!(
            sorted(&fires, "job_id output_file"),
            [json!([id, null]).to_string()]
        );
    }
    assert_eq!(
        column(&sandbox.listed(&["profiles", "--profile=-p"]), "name"),
        json!(["-p"])
    );
    for name in ["../home", "..", "--", "/"] {
        sandbox
            .run(&["jobs", &format!("--profile={name}")])
            .exits(2)
            .says("has no profile");
    }
}
