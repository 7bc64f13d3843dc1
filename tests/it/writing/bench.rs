//! A sandbox with a door chosen, and the words that the writing tests are told in.

use crate::support::{CONFIG, Ran, Sandbox, hermes, read_json, tree};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const JOBS: &str = "cron/jobs.json";
pub const A: &str = "aaaaaaaaaaaa";
pub const B: &str = "bbbbbbbbbbbb";
/// The file that [`Bench::declare`] writes, relative to where commands run.
pub const SETUP: &str = "setup.json";
pub const APPLY: &[&str] = &["apply", SETUP];
/// The line by which a config shows that Hermes 0.22 keeps it.
pub const NEWEST_MARK: &str = "_config_version: 50\n";

pub struct Bench {
    pub sandbox: Sandbox,
    pub python: Option<PathBuf>,
}

impl std::ops::Deref for Bench {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// Runs a test through the file door and through every real Hermes.
pub fn each_door(test: impl Fn(Bench)) {
    for python in doors() {
        test(Bench::on(Sandbox::new(), python));
    }
}

pub fn each_hermes(test: impl Fn(Bench)) {
    for python in hermes::all() {
        test(Bench::on(Sandbox::new(), Some(python)));
    }
}

/// Runs a test on a home of Hermes 0.22, through the file door and through that Hermes.
pub fn each_newest_door(test: impl Fn(Bench)) {
    for python in [None].into_iter().chain(hermes::newest().map(Some)) {
        let bench = Bench::on(Sandbox::new(), python);
        bench.write("config.yaml", format!("{CONFIG}{NEWEST_MARK}"));
        test(bench);
    }
}

/// Checks that one of a row's warnings says something.
#[track_caller]
pub fn expect_warning(plan: &Value, key: &str, words: &str) {
    let warnings = row(plan, key)["warnings"].to_string();
    assert!(
        warnings.contains(words),
        "no warning of {words:?}: {plan:#}"
    );
}

/// Each door's interpreter; the file door has none.
pub fn doors() -> impl Iterator<Item = Option<PathBuf>> {
    [None]
        .into_iter()
        .chain(hermes::all().into_iter().map(Some))
}

/// An hourly job as Hermes stores it.
pub fn record(id: &str, name: &str) -> Value {
    json!({
        "id": id, "name": name, "prompt": "Say hello.", "skills": [], "skill": null, "model": null, "provider": null,
        "schedule": {"kind": "interval", "minutes": 60, "display": "every 60m"}, "schedule_display": "every 60m",
        "repeat": {"times": null, "completed": 0}, "enabled": true, "state": "scheduled", "paused_at": null,
        "paused_reason": null, "created_at": "2026-01-01T00:00:00+00:00", "next_run_at": "2099-01-01T00:00:00+00:00",
        "last_run_at": null, "last_status": null, "deliver": "local", "origin": null,
    })
}

/// An hourly job as a setup declares it.
pub fn hourly(prompt: &str) -> Value {
    json!({"schedule": {"kind": "interval", "minutes": 60}, "prompt": prompt})
}

pub fn with(mut value: Value, more: Value) -> Value {
    value
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    value
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn rows(plan: &Value) -> &[Value] {
    plan["rows"]
        .as_array()
        .unwrap_or_else(|| panic!("no rows in {plan:#}"))
}

#[track_caller]
pub fn row<'a>(plan: &'a Value, key: &str) -> &'a Value {
    rows(plan)
        .iter()
        .rfind(|row| row["key"] == key)
        .unwrap_or_else(|| panic!("no row for {key} in {plan:#}"))
}

/// Checks a row's action, and that its detail says something.
#[track_caller]
pub fn expect(plan: &Value, key: &str, action: &str, detail: &str) {
    let row = row(plan, key);
    assert!(
        row["action"] == action && text(&row["detail"]).contains(detail),
        "not {action} {detail:?}: {row:#}"
    );
}

impl Bench {
    pub fn files() -> Self {
        Self::on(Sandbox::new(), None)
    }

    pub fn on(sandbox: Sandbox, python: Option<PathBuf>) -> Self {
        eprintln!("door: {python:?}");
        let Some(path) = &python else {
            return Self {
                sandbox: sandbox.with_flags(&["--door", "files"]),
                python,
            };
        };
        // Hermes is slow to start, so the tests share what its probe said.
        let probes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("probes");
        for dir in [&probes, &sandbox.state] {
            std::fs::create_dir_all(dir).unwrap();
        }
        std::os::unix::fs::symlink(probes, sandbox.state.join("hermes")).unwrap();
        Self {
            sandbox: sandbox.with_flags(&["--hermes", path.to_str().unwrap()]),
            python,
        }
    }

    /// The Hermes door, opening on the test double.
    pub fn double() -> Option<Self> {
        let sandbox = Sandbox::new();
        let python = hermes::double(&sandbox.beside("double"))?;
        Some(Self {
            sandbox: sandbox.with_flags(&["--hermes", python.to_str().unwrap()]),
            python: Some(python),
        })
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.sandbox.env.insert(name.into(), value.into());
    }

    pub fn has_notepad(&self) -> bool {
        let look = "import importlib.util as u, os; \
                    print(os.listdir(os.path.dirname(u.find_spec('cron').origin)))";
        self.python.as_ref().is_none_or(|python| {
            let is_double = python.starts_with(self.beside("double"));
            is_double
                || Ran::from(self.program(python).args(["-c", look]).output().unwrap())
                    .stdout
                    .contains("notepad.py")
        })
    }

    /// Hermes's own command line.
    pub fn hermes(&self, arguments: &[&str]) -> Ran {
        let mut command = self.program(self.python.as_ref().unwrap());
        command
            .env("HERMES_HOME", &self.home)
            .args(["-m", "hermes_cli.main"])
            .args(arguments)
            .output()
            .unwrap()
            .into()
    }

    /// Two jobs, `a` and `b`.
    pub fn seeded(self) -> Self {
        self.put_jobs(&[record(A, "a"), record(B, "b")]);
        self
    }

    pub fn put_jobs(&self, jobs: &[Value]) {
        self.write(JOBS, json!({"jobs": jobs}).to_string());
    }

    pub fn jobs(&self) -> Vec<Value> {
        let path = self.home.join(JOBS);
        if path.exists() {
            read_json(path)["jobs"].as_array().unwrap().clone()
        } else {
            Vec::new()
        }
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .jobs()
            .iter()
            .map(|job| text(&job["name"]).to_owned())
            .collect();
        names.sort();
        names
    }

    #[track_caller]
    pub fn job(&self, name: &str) -> Value {
        let [job] = self
            .jobs()
            .into_iter()
            .filter(|job| job["name"] == name)
            .collect::<Vec<_>>()
            .try_into()
            .unwrap();
        job
    }

    /// Changes a job behind Steward's back.
    pub fn tamper(&self, name: &str, fields: Value) {
        let change = |job: Value| {
            if job["name"] == name {
                with(job, fields.clone())
            } else {
                job
            }
        };
        self.put_jobs(&self.jobs().into_iter().map(change).collect::<Vec<_>>());
    }

    pub fn vanish(&self, name: &str) {
        self.put_jobs(
            &self
                .jobs()
                .into_iter()
                .filter(|job| job["name"] != name)
                .collect::<Vec<_>>(),
        );
    }

    /// Sets a note as the agent would.
    pub fn put_note(&self, id: &str, key: &str, value: &str) {
        let db = rusqlite::Connection::open(self.home.join("cron/notepad.db")).unwrap();
        let columns =
            "job_id TEXT, key TEXT, value TEXT, updated_at TEXT, PRIMARY KEY (job_id, key)";
        db.execute_batch(&format!(
            "CREATE TABLE IF NOT EXISTS cron_notepad ({columns})"
        ))
        .unwrap();
        db.execute(
            "REPLACE INTO cron_notepad VALUES (?, ?, ?, '2026-01-01T00:00:00+00:00')",
            [id, key, value],
        )
        .unwrap();
    }

    /// A job's notes as a map, straight from the database.
    pub fn notes(&self, id: &str) -> Value {
        let path = self.home.join("cron/notepad.db");
        if !path.exists() {
            return json!({});
        }
        let db = rusqlite::Connection::open(path).unwrap();
        let mut query = db
            .prepare("SELECT key, value FROM cron_notepad WHERE job_id = ?")
            .unwrap();
        let pairs = query
            .query_map([id], |row| {
                Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?))
            })
            .unwrap();
        pairs.map(Result::unwrap).collect()
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.home.join(path)).unwrap()
    }

    pub fn snapshot(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        tree(&self.home)
    }

    /// The folder of this home's ledger.
    pub fn ledger(&self) -> PathBuf {
        std::fs::read_dir(self.state.join("homes"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
    }

    pub fn declare(&self, package: Value) {
        std::fs::write(
            self.beside(SETUP),
            format!("{:#}", with(json!({"schema_version": 1}), package)),
        )
        .unwrap();
    }

    /// Declares a package in a provisioned profile, and applies it.
    #[track_caller]
    pub fn owning(self, package: Value) -> Self {
        self.declare(package);
        self.done(&["provision"]);
        self.done(APPLY);
        self
    }

    pub fn plan(&self) -> Value {
        self.json(&["plan", SETUP])
    }

    /// The command with the consent of an operator who has reviewed its plan.
    pub fn consenting(&self, arguments: &[&str]) -> std::process::Command {
        let (head, tail) = arguments.split_at(
            arguments
                .iter()
                .position(|word| *word == "--")
                .unwrap_or(arguments.len()),
        );
        let plan = self.json(arguments);
        let hash = plan["hash"]
            .as_str()
            .unwrap_or_else(|| panic!("no plan: {plan:#}"));
        self.command(&[head, &["--json", "--plan-hash", hash, "--reviewed"], tail].concat())
    }

    pub fn agreed(&self, arguments: &[&str]) -> Ran {
        self.consenting(arguments).output().unwrap().into()
    }

    /// Agrees, and requires that every row took.
    #[track_caller]
    pub fn done(&self, arguments: &[&str]) -> Value {
        self.agreed(arguments).exits(0).json()
    }

    /// Agrees, and requires that rows are left for the operator and the home is as it was.
    #[track_caller]
    pub fn blocked(&self, arguments: &[&str]) -> Value {
        let before = self.snapshot();
        let plan = self.agreed(arguments).exits(3).json();
        assert!(self.snapshot() == before, "the home changed: {plan:#}");
        plan
    }

    #[track_caller]
    pub fn assert_converged(&self) {
        let plan = self.run(&["--json", "plan", SETUP, "--exit-code"]).json();
        assert!(
            rows(&plan).iter().all(|row| row["action"] == "stamp"),
            "{plan:#}"
        );
        assert!(!text(&plan["summary"]).contains("to change"), "{plan:#}");
    }

    pub fn listed(&self, what: &str) -> Vec<Value> {
        self.json(&[what])[what].as_array().unwrap().clone()
    }
}
