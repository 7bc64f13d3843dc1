//! A secret stays masked when it is replaced, and is taken out of what was stored before it was one.

use super::quiet_home;
use crate::support::{Sandbox, tree};
use serde_json::json;

const PASSWORD: &str = "Xk29fjq7Lm3z";

fn failing_with_password() -> Sandbox {
    let home = quiet_home();
    let error = format!("the server refused {PASSWORD} again");
    home.set_job_a(json!({
        "prompt": format!("Log in with {PASSWORD}."), "last_status": "error", "last_error": error,
        "last_run_at": "2026-06-15T11:00:30+00:00",
    }));
    home.add_fire("a", json!({"status": "failed", "error": error}));
    home
}

#[track_caller]
fn assert_masked(text: &str) {
    assert!(
        text.contains("[masked]") && !text.contains(PASSWORD),
        "{text}"
    );
}

#[test]
fn a_secret_stays_masked_after_it_is_rotated_and_while_its_file_is_unreadable() {
    let mut home = quiet_home();
    home.write(".env", format!("DB_PASSWORD={PASSWORD}\n"));
    home.record();
    // No recorded version holds it, as with an error that comes after the job's last edit.
    home.set_job_a(json!({"last_status": "error", "last_error": format!("refused {PASSWORD}")}));
    home.write(".env", "DB_PASSWORD=Qw83nvb2Rt5y\n");
    for minute in [1, 25 * 60] {
        home.at_minute(minute)
            .run(&["record", "--once", "--notify", "cat > told"]);
        assert_masked(&std::fs::read_to_string(home.beside("told")).unwrap());
    }

    std::fs::remove_file(home.home.join(".env")).unwrap();
    std::fs::create_dir(home.home.join(".env")).unwrap();
    std::fs::write(home.archive(), "damaged").unwrap();
    assert_masked(&home.run(&["jobs", "a", "--reveal"]).said());
}

#[test]
fn a_secret_that_was_stored_before_it_moved_into_env_leaves_the_databases() {
    let home = failing_with_password().with_flags(&["--door", "files"]);
    for file in ["ticker_heartbeat", "ticker_last_success"] {
        std::fs::remove_file(home.home.join("cron").join(file)).unwrap();
    }
    home.run(&["record", "--once", "--notify", "false"])
        .exits(1);
    home.run(&["job", "edit", "a", "--prompt", "Log in.", "--yes"])
        .exits(0);
    let databases_holding_it = || {
        let files = tree(&home.state).into_iter();
        let holding = files.filter(|(path, bytes)| {
            let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
            path.to_str().unwrap().contains(".db") && text.contains(PASSWORD)
        });
        holding.count()
    };
    assert_eq!(databases_holding_it(), 2);

    home.write(".env", format!("DB_PASSWORD={PASSWORD}\n"));
    home.record();
    assert_eq!(databases_holding_it(), 0);

    home.write(".env", "DB_PASSWORD=Qw83nvb2Rt5y\n");
    home.run(&["record", "--once", "--notify", "cat > told"])
        .exits(0);
    assert_masked(&std::fs::read_to_string(home.beside("told")).unwrap());
    for list in ["changes", "history", "fires"] {
        assert_masked(&home.json(&[list]).to_string());
    }
    home.run(&["undo", "--yes"]).exits(0);
    let jobs = std::fs::read_to_string(home.home.join("cron/jobs.json")).unwrap();
    assert!(jobs.contains(&format!("Log in with {PASSWORD}.")));
}
