//! A home whose model is `fixtures/scripted_model.py`, with a temporary folder of its own.

use crate::support::{Sandbox, eventually, fixture};
use crate::writing::bench::Bench;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::Child;

/// Keeps Hermes from asking anyone but the model.
pub const QUIET: &str = "agent: {api_max_retries: 1, auto_recovery_cycles: 0}
model_catalog: {enabled: false}
security: {tirith_enabled: false, allow_lazy_installs: false}
updates: {check: false}
";

pub struct Rig {
    pub bench: Bench,
    pub config: String,
    model: Child,
}

impl std::ops::Deref for Rig {
    type Target = Bench;
    fn deref(&self) -> &Bench {
        &self.bench
    }
}

impl Rig {
    pub fn new(python: PathBuf) -> Self {
        let mut bench = Bench::on(Sandbox::empty(), Some(python.clone()));
        for folder in ["model", "tmp"] {
            std::fs::create_dir(bench.beside(folder)).unwrap();
        }
        let temporary = bench.beside("tmp");
        bench.set_env("TMPDIR", temporary.to_str().unwrap());
        let mut command = bench.program(python);
        command
            .arg(fixture("scripted_model.py"))
            .args(["model", "0"]);
        let model = command.spawn().unwrap();
        let port = eventually("the model", || {
            std::fs::read_to_string(bench.beside("model/port")).ok()
        });
        let url = format!("http://127.0.0.1:{port}/v1");
        let config = format!(
            "model: {{default: house-large, provider: custom, base_url: '{url}', api_key: CANARY-model}}\n{QUIET}"
        );
        bench.write("config.yaml", &config);
        let rig = Self {
            bench,
            config,
            model,
        };
        rig.play(json!({"say": "Hello."}));
        rig
    }

    pub fn play(&self, play: Value) {
        std::fs::write(self.beside("model/play.json"), play.to_string()).unwrap();
    }

    pub fn requests(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.beside("model/requests.jsonl")).unwrap_or_default();
        log.lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn has_throwaway(&self) -> bool {
        let mut entries = std::fs::read_dir(self.beside("tmp")).unwrap();
        entries.any(|entry| {
            entry
                .unwrap()
                .file_name()
                .to_string_lossy()
                .starts_with("steward-trials")
        })
    }

    /// The pid that a command of the run writes to a file in the user's folder, once it has.
    pub fn take_pid(&self, name: &str) -> u32 {
        let path = self.beside("user").join(name);
        let pid = eventually(name, || {
            std::fs::read_to_string(&path).ok()?.trim().parse().ok()
        });
        std::fs::remove_file(path).unwrap();
        pid
    }
}

pub fn is_running(pid: u32) -> bool {
    let mut system = sysinfo::System::new().unwrap();
    let pid = sysinfo::Pid::from_u32(pid);
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system
        .process(pid)
        .is_some_and(|it| it.status() != sysinfo::ProcessStatus::Zombie)
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.model.kill().unwrap();
        self.model.wait().unwrap();
    }
}
