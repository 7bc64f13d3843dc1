//! Hermes 0.22 as its installer lays it out: a bare Python, a checkout, and an environment that updates replace.

use super::bench::*;
use crate::support::{CONFIG, Ran, STEWARD, hermes};
use serde_json::json;

/// Does to the install what an update does: makes a new environment, names it, and collects the old one.
fn replace_environment(bench: &Bench) {
    let mut installs = std::fs::read_dir(bench.home.join("installs")).unwrap();
    let install = installs.next().unwrap().unwrap().path();
    let [old, new] = ["first", "second"].map(|name| install.join("environments").join(name));
    std::fs::rename(old, &new).unwrap();
    let facts = json!({"packages": {"venv": {"environment": new.join("venv")}}});
    std::fs::write(install.join("facts.json"), facts.to_string()).unwrap();
}

#[test]
fn it_is_found_unaided_and_by_either_launcher_also_after_an_update() {
    let Some(sandbox) = hermes::installed() else {
        return;
    };
    let bench = Bench {
        sandbox,
        python: None,
    }
    .seeded();
    bench.write("config.yaml", format!("# mine\n{CONFIG}"));
    let steward = |arguments: &[&str]| {
        let output = bench.program(STEWARD).args(arguments).arg("--yes").output();
        Ran::from(output.unwrap()).exits(0)
    };
    let launchers = [
        "user/.local/bin/hermes",
        "user/.hermes/hermes-agent/.hermes/bin/hermes",
    ];
    let write_in_every_way = |round: &str| {
        steward(&["job", "edit", "a", "--prompt", round]);
        assert_eq!(bench.job("a")["prompt"], round);
        for launcher in launchers {
            steward(&["--hermes", launcher, "notepad", "a", "set", launcher, round]);
            assert_eq!(bench.notes(A)[launcher], round);
        }
    };
    write_in_every_way("Before.");
    replace_environment(&bench);
    write_in_every_way("After.");

    // Over SSH, or in a service, even the user's own launcher may be absent.
    std::fs::remove_file(bench.beside(launchers[0])).unwrap();
    let inference =
        json!({"models": {"m": {"provider": "custom", "model": "house-small"}}, "unattended": "m"});
    bench.declare(json!({"inference": inference, "jobs": {"new": hourly("One.")}}));
    steward(&["provision"]);
    steward(APPLY);
    assert!(
        bench.read("config.yaml").starts_with("# mine\n")
            && bench.read("config.yaml").contains("house-small")
    );
    let plan = bench
        .program(STEWARD)
        .args(["plan", SETUP, "--exit-code"])
        .output();
    Ran::from(plan.unwrap()).exits(0);
}
