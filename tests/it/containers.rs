//! Hermes in a container, against the real engine. They run only where `STEWARD_TEST_IMAGE` names an image.

use crate::reading::kit::{column, items};
use crate::support::{CONFIG, Ran, Sandbox, cannot_run, eventually, tree};
use crate::trying::rig::QUIET;
use crate::writing::bench::{A, record, with};
use serde_json::{Value, json};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

const HERMES_UID: u32 = 10_000;

fn docker(arguments: &[&str]) -> Ran {
    Command::new("docker")
        .args(arguments)
        .output()
        .unwrap()
        .into()
}

/// A container of the test's own, which is removed with it.
struct Boxed {
    sandbox: Sandbox,
    image: String,
    name: String,
    /// What is mounted as the home: a folder, or a volume's name.
    source: String,
}

impl Boxed {
    fn new(in_volume: bool) -> Option<Self> {
        let image = std::env::var("STEWARD_TEST_IMAGE")
            .ok()
            .filter(|_| nix::unistd::geteuid().is_root());
        let Some(image) = image else {
            cannot_run(
                "it needs root and Docker: set STEWARD_TEST_IMAGE=$(.ci/build-hermes-image)",
            );
            return None;
        };
        let mut sandbox = Sandbox::empty();
        sandbox
            .env
            .insert("STEWARD_CONTAINER_ENGINE".into(), "docker".into());
        sandbox.env.extend(
            ["PATH", "DOCKER_HOST"]
                .into_iter()
                .filter_map(|name| Some((name.into(), std::env::var(name).ok()?))),
        );
        let name = format!(
            "steward-test{}",
            sandbox
                .home
                .parent()
                .unwrap()
                .file_name()
                .unwrap()
                .display()
        );
        if in_volume {
            docker(&["volume", "create", &name]).exits(0);
            sandbox.home = docker(&["volume", "inspect", "--format", "{{.Mountpoint}}", &name])
                .stdout
                .trim()
                .into();
        }
        let source = if in_volume {
            name.clone()
        } else {
            sandbox.home.display().to_string()
        };
        let it = Self {
            sandbox,
            image,
            name,
            source,
        };
        it.write("config.yaml", CONFIG);
        it.write(
            "cron/output/aaaaaaaaaaaa/2026-01-01_00-00-00.md",
            "# Cron Job: a\n",
        );
        it.put_job(json!({}));
        it.start();
        Some(it)
    }

    fn write(&self, path: &str, text: &str) {
        self.sandbox.write(path, text);
        for path in tree(&self.sandbox.home).into_keys().chain(["".into()]) {
            let _ = std::os::unix::fs::chown(
                self.sandbox.home.join(path),
                Some(HERMES_UID),
                Some(HERMES_UID),
            );
        }
    }

    fn put_job(&self, fields: Value) {
        self.write(
            "cron/jobs.json",
            &json!({"jobs": [with(record(A, "a"), fields)]}).to_string(),
        );
    }

    fn start(&self) {
        let volume = format!("{}:/opt/data", self.source);
        docker(&[
            "run",
            "--detach",
            "--network",
            "none",
            "--name",
            &self.name,
            "--volume",
            &volume,
            &self.image,
            "sleep",
            "3600",
        ])
        .exits(0);
    }

    /// With no `--home`.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.program(crate::support::STEWARD);
        command
            .arg("--state-dir")
            .arg(&self.sandbox.state)
            .args(["--json", "--container", &self.name])
            .args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    fn consenting(&self, arguments: &[&str]) -> Command {
        let plan = self.run(arguments).json();
        self.command(
            &[
                arguments,
                &["--reviewed", "--plan-hash", plan["hash"].as_str().unwrap()],
            ]
            .concat(),
        )
    }

    #[track_caller]
    fn done(&self, arguments: &[&str]) {
        Ran::from(self.consenting(arguments).output().unwrap()).exits(0);
    }

    fn codes(&self) -> Value {
        column(items(&self.run(&["check"]).json()["findings"]), "code")
    }
}

impl Drop for Boxed {
    fn drop(&mut self) {
        docker(&["rm", "--force", "--volumes", &self.name]);
        if self.source == self.name {
            docker(&["volume", "rm", &self.name]);
        }
    }
}

#[test]
fn a_job_that_was_deleted_is_restored_after_its_container_is_replaced() {
    for in_volume in [false, true] {
        let Some(it) = Boxed::new(in_volume) else {
            return;
        };
        it.done(&["notepad", "a", "set", "cursor", "7"]);
        it.done(&["job", "delete", "a"]);
        assert_eq!(it.run(&["jobs"]).json()["jobs"], json!([]));
        docker(&["rm", "--force", &it.name]).exits(0);
        it.start();
        it.done(&["restore", "a"]);
        it.run(&["notepad", "a", "get", "cursor"])
            .exits(0)
            .says("\"7\"");
        docker(&[
            "exec",
            "--user",
            "hermes",
            "--env",
            "HERMES_DISABLE_LAZY_INSTALLS=1",
            &it.name,
            "hermes",
            "cron",
            "list",
            "--all",
        ])
        .exits(0)
        .says(A);
        for path in tree(&it.sandbox.home).keys() {
            assert_eq!(
                it.sandbox.home.join(path).metadata().unwrap().uid(),
                HERMES_UID,
                "{path:?}"
            );
        }
    }
}

#[test]
fn processes_and_paths_are_the_containers() {
    let Some(it) = Boxed::new(false) else { return };
    let gateway_with_pid = |pid: u32| {
        it.write(
            "gateway.pid",
            &json!({"pid": pid, "hermes_home": "/opt/data"}).to_string(),
        );
        it.run(&["profiles"]).json()["profiles"][0]["gateway_alive"].clone()
    };
    assert_eq!(
        (gateway_with_pid(std::process::id()), gateway_with_pid(1)),
        (json!(false), json!(true))
    );

    let has = |code: &str| items(&it.codes()).contains(&code.into());
    it.write("scripts/here.sh", "");
    it.put_job(json!({"workdir": "/srv/only-inside", "script": "/opt/data/scripts/here.sh"}));
    assert!(!has("workdir-missing") && !has("script-missing"));
    it.put_job(
        json!({"workdir": it.sandbox.beside("user"), "script": "/opt/data/scripts/gone.sh"}),
    );
    assert!(has("workdir-missing") && has("script-missing"));
    it.done(&["job", "edit", "a", "--workdir", "/srv/only-inside"]);
    it.run(&["job", "edit", "a", "--workdir", env!("CARGO_MANIFEST_DIR")])
        .exits(3)
        .says("a folder that exists");
}

#[test]
fn a_stopped_container_is_a_finding_and_its_home_is_still_read() {
    let Some(it) = Boxed::new(false) else { return };
    it.sandbox
        .run(&["jobs"])
        .exits(0)
        .says(&format!("add --container {}", it.name));
    docker(&["kill", &it.name]).exits(0);
    assert_eq!(it.codes()[0], "container-stopped");
    assert_eq!(it.run(&["jobs"]).exits(0).json()["jobs"][0]["id"], A);
    it.run(&["job", "pause", "a", "--yes"])
        .exits(3)
        .says("start it to change its home");
    assert!(!it.sandbox.run(&["jobs"]).said().contains("--container"));
}

#[test]
fn a_container_that_dies_during_an_apply_loses_nothing() {
    let Some(it) = Boxed::new(false) else { return };
    let mut delete = it.consenting(&["job", "delete", "a"]);
    let steward = delete
        .env("STEWARD_FAILPOINT", "intended:stop")
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let stat = format!("/proc/{}/stat", steward.id());
    eventually("the apply to pause", || {
        std::fs::read_to_string(&stat)
            .unwrap()
            .contains(") T ")
            .then_some(())
    });
    docker(&["kill", &it.name]).exits(0);
    nix::sys::signal::kill(
        nix::unistd::Pid::from_raw(steward.id() as i32),
        nix::sys::signal::Signal::SIGCONT,
    )
    .unwrap();
    Ran::from(steward.wait_with_output().unwrap())
        .exits(1)
        .says("not-applied")
        .says("is not running");
    assert_eq!(it.run(&["jobs"]).json()["jobs"][0]["id"], A);
    docker(&["start", &it.name]).exits(0);
    it.done(&["job", "delete", "a"]);
}

#[test]
fn an_engine_that_is_missing_or_refuses_is_named_and_podman_is_used_where_it_is_alone() {
    let mut home = Sandbox::new();
    home.run(&["--container", "hermes", "jobs"])
        .exits(1)
        .says("cannot run /nonexistent/docker")
        .says("STEWARD_CONTAINER_ENGINE");
    let podman = home.beside("user/podman");
    std::fs::write(
        &podman,
        "#!/bin/sh\necho 'permission denied' >&2; exit 125\n",
    )
    .unwrap();
    std::fs::set_permissions(&podman, std::fs::Permissions::from_mode(0o755)).unwrap();
    home.env.remove("STEWARD_CONTAINER_ENGINE");
    home.env.extend([
        ("PATH".into(), home.beside("user").display().to_string()),
        ("STEWARD_CONTAINER".into(), "hermes".into()),
    ]);
    home.run(&["jobs"])
        .exits(1)
        .says("podman container failed: permission denied");
}

/// An engine that describes these containers, and runs what it is asked to on this machine.
fn with_engine_describing(containers: Value) -> Sandbox {
    let mut home = Sandbox::new();
    let described = containers
        .to_string()
        .replace("HOME_DIR", &home.home.display().to_string());
    let engine = home.beside("user/engine");
    let script = format!(
        "#!/bin/sh\ncase $1 in\nps) echo 1 2 ;;\ncontainer) echo '{described}' ;;\n\
         exec) shift 3; PATH=/usr/bin:/bin exec \"$@\" ;;\nesac\n"
    );
    std::fs::write(&engine, script).unwrap();
    std::fs::set_permissions(&engine, std::fs::Permissions::from_mode(0o755)).unwrap();
    home.env.insert(
        "STEWARD_CONTAINER_ENGINE".into(),
        engine.display().to_string(),
    );
    home
}

#[test]
fn a_mount_from_a_path_that_this_host_lacks_is_read_through_the_folder_that_is_named() {
    let home = with_engine_describing(json!([{
        "Config": {"Env": ["HERMES_HOME=HOME_DIR"]},
        "Mounts": [{"Source": "/host_mnt/Users/operator/.hermes", "Destination": "HOME_DIR"}],
    }]));
    let run = |arguments: &[&str]| -> Ran {
        let mut command = home.program(crate::support::STEWARD);
        command
            .args(["--container", "hermes", "jobs"])
            .args(arguments)
            .output()
            .unwrap()
            .into()
    };
    run(&[])
        .exits(1)
        .says("not a path on this host")
        .says("add --home DIR");
    run(&["--home", home.home.to_str().unwrap()]).exits(0);
    let other = Sandbox::new();
    other.write("config.yaml", "model: another\n");
    run(&["--home", other.home.to_str().unwrap()])
        .exits(2)
        .says("is not the home of the container");
}

#[test]
fn the_hint_names_the_gateways_container_and_not_the_dashboards() {
    let mounts = json!([{"Source": "HOME_DIR", "Destination": "/opt/data"}]);
    let home = with_engine_describing(json!([
        {"Name": "/hermes-dashboard", "Args": ["dashboard", "--no-open"], "Mounts": mounts},
        {"Name": "/hermes", "Args": ["gateway", "run"], "Mounts": mounts},
    ]));
    home.write(
        "gateway.pid",
        json!({"pid": 5_000_000, "hermes_home": "/opt/data"}).to_string(),
    );
    home.write(
        "state/gateway.heartbeat",
        json!({"updated_at": jiff::Timestamp::now().to_string()}).to_string(),
    );
    home.run(&["jobs"]).says("add --container hermes to");
}

#[test]
fn a_home_that_shows_root_as_its_owner_is_written_as_hermes() {
    let Some(it) = Boxed::new(false) else { return };
    std::os::unix::fs::chown(&it.sandbox.home, Some(0), Some(0)).unwrap();
    std::fs::set_permissions(&it.sandbox.home, std::fs::Permissions::from_mode(0o777)).unwrap();
    it.done(&["job", "pause", "a"]);
    let written = tree(&it.sandbox.home)
        .into_keys()
        .map(|path| it.sandbox.home.join(path));
    for path in written.filter(|path| path.is_file()) {
        assert_eq!(
            path.metadata().unwrap().uid(),
            HERMES_UID,
            "{}",
            path.display()
        );
    }
}

#[test]
fn a_job_is_tried_in_its_container_which_is_left_as_it_was() {
    let Some(it) = Boxed::new(false) else {
        return;
    };
    let model = "model: {default: house-large, provider: custom, base_url: 'http://127.0.0.1:18080/v1', api_key: CANARY-model}";
    it.write("config.yaml", &format!("{model}\n{QUIET}"));
    it.write("model/play.json", r#"{"say": "Hello from inside."}"#);
    it.write("scripts/hang.py", "import os, time\nopen('/opt/data/model/pid', 'w').write(str(os.getpid()))\ntime.sleep(300)");
    let serve = include_str!("../../fixtures/scripted_model.py");
    let python = "/opt/hermes/.venv/bin/python";
    docker(&[
        "exec",
        "--detach",
        &it.name,
        python,
        "-c",
        serve,
        "/opt/data/model",
        "18080",
    ])
    .exits(0);
    let read = |name: &str| std::fs::read_to_string(it.sandbox.home.join("model").join(name)).ok();
    eventually("the model", || read("port"));
    let is_cleared_up = || {
        !docker(&["exec", &it.name, "ls", "/tmp"])
            .stdout
            .contains("steward-trials")
    };
    let stores = || {
        let mut files = tree(&it.sandbox.home);
        files.retain(|path, _| !path.starts_with("model"));
        files
    };
    let before = stores();

    let ran = it.run(&["job", "try", "a", "--no-tools", "--yes"]).exits(0);
    assert_eq!(ran.json()["trial"]["answer"], "Hello from inside.");
    assert!(is_cleared_up());
    assert_eq!(stores(), before);

    let mut hanging = it.command(&[
        "job",
        "try",
        "a",
        "--no-agent",
        "--script",
        "hang.py",
        "--yes",
    ]);
    let mut steward = hanging.stdout(std::process::Stdio::null()).spawn().unwrap();
    let pid = eventually("the script", || read("pid").filter(|pid| !pid.is_empty()));
    steward.kill().and_then(|()| steward.wait()).unwrap();
    eventually("the clearing up", || is_cleared_up().then_some(()));
    assert_ne!(
        docker(&["exec", &it.name, "ls", &format!("/proc/{pid}")]).code,
        Some(0)
    );
}
