//! What `steward record` keeps, and that no mishap loses or doubles any of it.

use super::{changing, quiet_home};
use crate::reading::kit::{column, pick, recorded, sorted};
use crate::support::{Ran, Sandbox, fixture, tree};
use serde_json::json;

pub fn kept_fires(home: &Sandbox) -> Vec<String> {
    let mut fires = home.listed(&["fires"]);
    for fire in &mut fires {
        fire["usage"]["messages"].take();
    }
    sorted(
        &fires,
        "profile job_id job_name id verdict usage claimed_at",
    )
}

/// As Hermes's own pruning would leave the home, in time.
pub fn prune(home: &Sandbox) {
    for (path, _) in tree(&home.home) {
        let file = path.to_str().unwrap();
        if file.ends_with("cron/executions.db") {
            home.execute(file, "DELETE FROM executions");
        } else if file.ends_with("state.db") {
            home.execute(file, "DELETE FROM sessions");
        } else if file.ends_with("cron/output") {
            std::fs::remove_dir_all(home.home.join(path)).unwrap();
        }
    }
}

#[test]
fn a_pruned_fire_keeps_its_verdict_and_usage_and_the_home_is_only_read() {
    let home = changing();
    let before = tree(&home.home);
    assert!(home.record()["new_fires"].as_u64() > Some(10));
    assert_eq!(
        pick(&home.record(), "new_fires new_versions"),
        json!([0, 0])
    );
    assert!(tree(&home.home) == before);
    let fires = kept_fires(&home);
    let slots = sorted(&home.listed(&["slots", "--all"]), "job_id due_at outcome");
    assert!(
        fires.iter().any(|fire| fire.contains("0.0432")),
        "{fires:#?}"
    );
    prune(&home);
    assert_eq!(kept_fires(&home), fires);
    assert_eq!(
        sorted(&home.listed(&["slots", "--all"]), "job_id due_at outcome"),
        slots
    );
}

#[test]
fn recording_changes_nothing_that_is_listed_on_any_release() {
    for release in crate::reading::kit::RELEASES {
        let (home, _) = recorded(release);
        let before = (home.listed(&["fires"]), home.finding_codes());
        home.record();
        assert_eq!(
            (home.listed(&["fires"]), home.finding_codes()),
            before,
            "{release}"
        );
    }
}

#[test]
fn a_deleted_job_keeps_its_name() {
    let mut home = quiet_home();
    home.set_job_a(json!({"name": "alpha"}));
    home.add_fire("a", json!({}));
    home.record();
    home.at_minute(5).write("cron/jobs.json", r#"{"jobs": []}"#);
    assert_eq!(
        column(&home.listed(&["fires", "alpha"]), "job_name"),
        json!(["alpha"])
    );
}

#[test]
fn a_kill_a_full_disk_and_rival_recorders_lose_and_double_nothing() {
    let home = changing();
    let fires = kept_fires(&home);
    let killed: Ran = home
        .command(&["record", "--once"])
        .env("STEWARD_FAILPOINT", "archive-written")
        .output()
        .unwrap()
        .into();
    assert_eq!(killed.code, None);

    let own = home.command(&["record", "--once"]);
    let mut limited = home.program("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh"])
        .arg(own.get_program())
        .args(own.get_args());
    Ran::from(limited.output().unwrap())
        .exits(1)
        .says("Free some disk");

    let start = || {
        home.command(&["--json", "record", "--once"])
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap()
    };
    let rivals = [start(), start(), start()];
    let new = rivals.map(|rival| {
        Ran::from(rival.wait_with_output().unwrap()).exits(0).json()["passes"][0]["new_fires"]
            .as_u64()
            .unwrap()
    });
    assert_eq!(new.iter().sum::<u64>(), fires.len() as u64);
    prune(&home);
    assert_eq!(kept_fires(&home).len(), fires.len());
}

#[test]
fn a_newer_or_damaged_archive_is_refused_left_alone_and_never_called_healthy() {
    let home = quiet_home();
    home.record();
    rusqlite::Connection::open(home.archive())
        .unwrap()
        .execute_batch("PRAGMA user_version = 2")
        .unwrap();
    home.run(&["record", "--once"])
        .exits(1)
        .says("from a newer Steward");
    std::fs::write(
        home.archive(),
        "not a database, and long enough to be looked at",
    )
    .unwrap();
    home.run(&["record", "--once"])
        .exits(1)
        .says("move it aside");
    home.run(&["changes"]).says("archive.db");
    assert_eq!(home.listed_despite_problems("jobs"), 2);
    assert!(
        std::fs::read_to_string(home.archive())
            .unwrap()
            .starts_with("not a database")
    );
}

#[test]
fn the_first_format_opens_whole() {
    let home = changing();
    home.record();
    let fires = kept_fires(&home);
    let changes = home.listed(&["changes", "--all"]);
    std::fs::copy(fixture("archive-v1/archive.db"), home.archive()).unwrap();
    assert_eq!(home.listed(&["changes", "--all"]), changes);
    prune(&home);
    assert_eq!(kept_fires(&home), fires);
}

#[test]
fn read_only_records_nothing() {
    let home = quiet_home();
    home.run(&["--read-only", "record", "--once"]).exits(3);
    assert!(!home.state.exists());
}

#[test]
fn the_service_quotes_its_command_for_systemd() {
    let unit = quiet_home()
        .run(&[
            "record",
            "--print-service",
            "--notify",
            "tell \"50%\" $USER",
        ])
        .exits(0);
    unit.says("[Service]")
        .says(r#""--notify=tell \"50%%\" $$USER""#);
}

#[test]
#[cfg(target_os = "linux")]
fn the_service_carries_what_its_command_depends_on() {
    let mut home = quiet_home();
    std::fs::write(home.beside("own.yaml"), "notify_format: json\n").unwrap();
    let given = [
        ("HERMES_HOME", "home"),
        ("XDG_CONFIG_HOME", "/nonexistent/settings"),
        ("DOCKER_HOST", "unix:///nonexistent/engine.sock"),
        ("STEWARD_CONFIG", "own.yaml"),
        ("STEWARD_CONTAINER_ENGINE", "./bin/podman"),
    ];
    home.env
        .extend(given.map(|(name, value)| (name.into(), value.into())));
    let here = home.home.parent().unwrap().display();
    home.run(&[
        "record",
        "--print-service",
        "--notify=./tell",
        "--notify-format=text",
    ])
    .exits(0)
    .says(&format!("\"HERMES_HOME={here}/home\""))
    .says("\"XDG_CONFIG_HOME=/nonexistent/settings\"")
    .says("\"DOCKER_HOST=unix:///nonexistent/engine.sock\"")
    .says(&format!("\"STEWARD_CONFIG={here}/own.yaml\""))
    .says(&format!("\"STEWARD_CONTAINER_ENGINE={here}/bin/podman\""))
    .says(&format!("WorkingDirectory=-{here}\n"))
    .says("\"--notify-format=text\"");
}

impl Sandbox {
    fn listed_despite_problems(&self, list: &str) -> usize {
        self.json(&[list])[list].as_array().unwrap().len()
    }
}
