//! Saving a home as an orchestrator folder.

use super::kit::*;
use crate::support::{CONFIG, Ran, Sandbox, tree};
use serde_json::json;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

/// Exports, and opens the export.
fn exported(source: &Sandbox) -> Sandbox {
    let mut export = Sandbox::empty();
    export.flags.clone_from(&source.flags);
    source
        .run(&["export", export.home.to_str().unwrap(), "--yes"])
        .exits(0);
    export
}

fn assert_secrets_are_only_in_private_env_files(export: &Sandbox) {
    for (path, bytes) in tree(&export.home) {
        if path.ends_with(".env") {
            assert_eq!(
                export
                    .home
                    .join(path)
                    .metadata()
                    .unwrap()
                    .permissions()
                    .mode()
                    & 0o777,
                0o600
            );
        } else {
            assert!(
                !String::from_utf8_lossy(&bytes.unwrap_or_default()).contains("CANARY"),
                "{path:?}"
            );
        }
    }
}

#[test]
fn an_export_opens_with_the_same_jobs_fires_links_and_obligations() {
    for release in RELEASES {
        let (source, _) = recorded(release);
        let before = tree(&source.home);
        let mut export = exported(&source);
        assert!(tree(&source.home) == before);
        export.env.insert("TZ".into(), "Asia/Kathmandu".into());
        assert_eq!(export.listed(&["profiles"])[0]["flavor"], "orchestrator");
        for (list, fields) in [
            (
                "jobs",
                "profile id name state enabled next_run_at last_status deliver",
            ),
            (
                "fires",
                "profile id job_id status claimed_at session_id session_chain output_file \
                 obligations verdict",
            ),
            (
                "obligations",
                "profile id platform chat_id thread_id content created_at",
            ),
            (
                "bindings",
                "profile session_key session_id platform trigger job_id",
            ),
        ] {
            // An orchestrator has neither state, and the export says that it writes them as failed.
            let fold = |row: &String| {
                row.replace(r#""state":"abandoned""#, r#""state":"failed""#)
                    .replace(r#""state":"unknown""#, r#""state":"failed""#)
            };
            assert_eq!(
                sorted(&export.listed(&[list]), fields),
                sorted(&source.listed(&[list]), fields)
                    .iter()
                    .map(fold)
                    .collect::<Vec<_>>(),
                "{release} {list}"
            );
        }
        assert_secrets_are_only_in_private_env_files(&export);
        assert!(
            tree(&exported(&export).home) == tree(&export.home),
            "{release}: an export of the export differs"
        );
    }
}

#[test]
fn two_profiles_with_one_variable_name_keep_their_own_values() {
    let source = home_with(&[]);
    for (folder, secret) in [("", "CANARY-root"), ("profiles/ops/", "CANARY-ops")] {
        source.write(
            format!("{folder}config.yaml"),
            format!("{CONFIG}platforms:\n  slack: {{enabled: true, token: {secret}}}\n"),
        );
    }
    source.write("profiles/ops/.env", "OTHER=1");
    let export = exported(&source);
    let text = |file: &str| std::fs::read_to_string(export.home.join(file)).unwrap();
    assert_eq!(
        [text(".env"), text("profiles/ops/.env")],
        [
            "SLACK_TOKEN=CANARY-root\n",
            "OTHER=1\nSLACK_TOKEN=CANARY-ops\n"
        ]
    );
    assert!(text("profiles/ops/config.yaml").contains("dotenv: SLACK_TOKEN"));
    assert_secrets_are_only_in_private_env_files(&export);
}

#[test]
fn the_users_files_are_carried_and_runtime_files_and_credentials_are_reported_as_left() {
    let (source, _) = recorded("0.19");
    let carried = [
        "scripts/clear_cache.sh",
        "skills/a/SKILL.md",
        "memories/MEMORY.md",
    ];
    let left = [
        "auth.json",
        "logs/a.log",
        "hermes-agent/x.py",
        "state-snapshots/1/.env",
        "config.yaml.bak",
        "gateway.pid",
        "cache/x",
        "sessions/request_dump_1.json",
    ];
    for file in &carried {
        source.write(file, b"\xff\r\n");
    }
    for file in &left {
        source.write(file, "CANARY");
    }
    let report = source
        .run(&["--json", "export", "out", "--yes"])
        .exits(0)
        .json();
    let before = tree(&source.home);
    let after = tree(&source.beside("out"));
    for (from, to) in carried.map(|file| (file, file)).into_iter().chain([
        ("SOUL.md", "AGENTS.md"),
        ("cron/jobs.json", "cron/jobs.json"),
    ]) {
        assert_eq!(after[Path::new(to)], before[Path::new(from)], "{to}");
    }
    assert_eq!(
        after[Path::new("CLAUDE.md")].as_deref(),
        Some(&b"@AGENTS.md\n"[..])
    );
    let says = |key: &str, action: &str| {
        items(&report["rows"])
            .iter()
            .any(|row| pick(row, "key action") == json!([key, action]))
    };
    for top in left.map(|file| file.split('/').next().unwrap()) {
        assert!(
            !after.contains_key(Path::new(top)) && says(top, "left-behind"),
            "{top}"
        );
    }
    assert!(says("state.db", "folded") && says("scripts/", "carried"));
    assert!(
        !after
            .keys()
            .any(|path| path.to_string_lossy().contains("pending"))
    );
}

#[test]
fn it_previews_and_writes_only_with_consent_for_that_plan() {
    let (source, _) = recorded("0.20");
    let preview = source.run(&["--json", "export", "out"]).exits(3).json();
    source
        .run(&["export", "out", "--yes", "--read-only"])
        .says("read-only");
    source.write("scripts/new.sh", "");
    source
        .run(&[
            "export",
            "out",
            "--plan-hash",
            preview["hash"].as_str().unwrap(),
        ])
        .exits(1);
    assert!(!source.beside("out").exists());
    std::fs::remove_file(source.home.join("scripts/new.sh")).unwrap();
    std::fs::create_dir(source.beside("out")).unwrap();
    source
        .run(&[
            "export",
            "out",
            "--plan-hash",
            preview["hash"].as_str().unwrap(),
        ])
        .exits(0);
    assert!(source.beside("out/state.db").is_file());
}

#[test]
fn a_used_folder_the_home_itself_and_an_unreadable_source_are_refused() {
    let source = home_with(&[]);
    source.write("../out/mine", "kept");
    source
        .run(&["export", "out", "--yes"])
        .exits(1)
        .says("not an empty folder");
    assert_eq!(tree(&source.beside("out")).len(), 1);
    source
        .run(&["export", "home/inner", "--yes"])
        .exits(1)
        .says("inside the home");
    source.write("cron/jobs.json", "{");
    source
        .run(&["export", "new", "--yes"])
        .exits(3)
        .says("cron/jobs.json");
    assert!(!source.beside("new").exists() && !source.home.join("inner").exists());
}

#[test]
fn a_kill_leaves_no_half_export_and_the_next_try_succeeds() {
    let (source, _) = recorded("0.20");
    let killed = Ran::from(
        source
            .command(&["export", "out", "--yes"])
            .env("STEWARD_FAILPOINT", "export-built")
            .output()
            .unwrap(),
    );
    assert_eq!(killed.code, None);
    assert!(!source.beside("out").exists());
    source.run(&["export", "out", "--yes"]).exits(0);
}

#[test]
fn linked_folders_still_lead_to_their_files() {
    let source = home_with(&[job("a", json!({}))]);
    source.write("cron/output/a/2026-06-15_11-00-00.md", "answer");
    source.write("scripts/run.sh", "true");
    source.write("skills/a.md", "skill");
    for folder in ["cron", "scripts"] {
        std::fs::rename(source.home.join(folder), source.beside(folder)).unwrap();
        symlink(format!("../{folder}"), source.home.join(folder)).unwrap();
    }
    symlink("a.md", source.home.join("skills/b.md")).unwrap();
    let export = exported(&source);
    assert_eq!(
        export.listed(&["fires"])[0]["output_file"],
        "cron/output/a/2026-06-15_11-00-00.md"
    );
    assert!(
        !export.home.join("cron").is_symlink(),
        "the export has stores of its own"
    );
    assert_eq!(
        std::fs::read(export.home.join("scripts/run.sh")).unwrap(),
        b"true"
    );
    assert_eq!(
        export.home.join("skills/b.md").read_link().unwrap(),
        Path::new("a.md")
    );
}
