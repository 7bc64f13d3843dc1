//! A home that has moved to another path.

use super::archive::{kept_fires, prune};
use super::quiet_home;
use crate::support::Sandbox;
use crate::terminal::pty::Terminal;
use serde_json::json;

const OFFER: &str = "seems to have moved";

/// A home whose only fire is in the archive alone, and the path that it had then.
fn moved() -> (Sandbox, String) {
    let mut home = quiet_home();
    home.add_fire("a", json!({}));
    home.record();
    prune(&home);
    let new = home.beside("elsewhere");
    let old = std::mem::replace(&mut home.home, new);
    std::fs::rename(&old, &home.home).unwrap();
    (home, old.display().to_string())
}

#[test]
fn the_history_of_the_old_path_is_offered_until_it_is_taken_over() {
    let (home, old) = moved();
    std::os::unix::fs::symlink(&home.home, &old).unwrap();
    home.run(&["jobs"])
        .exits(0)
        .says(&format!("steward record --take-over {old}"));
    Terminal::start(&home.command(&[])).sees(OFFER).quit();
    assert_eq!(
        home.json(&["record", "--once"])["former_paths"],
        json!([old])
    );
    home.run(&["--read-only", "record", "--take-over", &old])
        .exits(3);
    assert_eq!(kept_fires(&home).len(), 0);

    let taken = home.json(&["record", "--take-over", &format!("{old}/")]);
    let aside = taken["taken_over"][0]["set_aside"].as_str().unwrap();
    assert!(std::path::Path::new(aside).join("archive.db").exists());
    assert_eq!(kept_fires(&home).len(), 1);
    assert!(!home.run(&["jobs"]).said().contains(OFFER));
}

#[test]
fn nothing_is_offered_to_a_copy_or_to_a_home_with_other_jobs() {
    let (home, old) = moved();
    home.write(format!("{old}/config.yaml"), "{}");
    assert!(!home.run(&["jobs"]).said().contains(OFFER));
    home.run(&["record", "--take-over", &old])
        .exits(3)
        .says("is still a Hermes home");
    home.run(&["record", "--take-over", "never"])
        .exits(1)
        .says("holds no history");

    std::fs::remove_dir_all(&old).unwrap();
    let others = json!({"jobs": [super::distant("c", json!({}))]});
    home.write("cron/jobs.json", others.to_string());
    assert!(!home.run(&["jobs"]).said().contains(OFFER));
}

#[test]
fn a_take_over_does_not_hide_a_job_in_trash() {
    let (home, old) = moved();
    let home = home.with_flags(&["--door", "files"]);
    for file in ["ticker_heartbeat", "ticker_last_success"] {
        std::fs::remove_file(home.home.join("cron").join(file)).unwrap();
    }
    let plan = home.json(&["job", "delete", "b"]);
    let hash = plan["hash"].as_str().unwrap();
    home.run(&["job", "delete", "b", "--plan-hash", hash, "--reviewed"])
        .exits(0);
    home.run(&["record", "--take-over", &old])
        .exits(3)
        .says("jobs in Trash");
    assert_eq!(home.listed(&["trash"]).len(), 1);
}
