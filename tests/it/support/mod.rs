//! A scratch home with its own user folder and state, and the real binary to run on it.

pub mod hermes;

use serde_json::Value;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const STEWARD: &str = env!("CARGO_BIN_EXE_steward");
/// With no provider of its own, Hermes installs packages and looks for cloud credentials.
pub const CONFIG: &str = "model:\n  default: house-large\n  provider: custom\n  base_url: http://127.0.0.1:18080/v1\n\
    timezone: UTC\nsecurity:\n  allow_lazy_installs: false\n";

pub struct Sandbox {
    scratch: tempfile::TempDir,
    pub home: PathBuf,
    pub state: PathBuf,
    /// Set for every command, and may be changed.
    pub env: BTreeMap<String, String>,
    /// Put before every command's own arguments.
    pub flags: Vec<String>,
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(path)
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Every file under a folder, with its bytes, and every folder.
pub fn tree(root: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let is_dir = entry.file_type().unwrap().is_dir();
            folders.extend(is_dir.then(|| entry.path()));
            let bytes = (!is_dir).then(|| std::fs::read(entry.path()).unwrap_or_default());
            found.insert(entry.path().strip_prefix(root).unwrap().into(), bytes);
        }
    }
    found
}

/// Polls until `check` gives a value. The deadline only keeps a broken test from hanging.
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let patience =
        std::env::var("STEWARD_TEST_PATIENCE").map_or(90, |seconds| seconds.parse().unwrap());
    let started = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(
            started.elapsed() < Duration::from_secs(patience),
            "gave up waiting for {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Says that a test did not run, past the harness's capture. Where everything must run, fails instead.
pub fn cannot_run(why: &str) {
    assert!(
        std::env::var_os("STEWARD_TEST_REQUIRE_ALL").is_none(),
        "this test cannot run: {why}"
    );
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    std::io::stderr()
        .write_all(format!("\n!!! NOT RUN: {test}: {why}\n").as_bytes())
        .unwrap();
}

impl Sandbox {
    /// A home that has only a config.
    pub fn new() -> Self {
        let sandbox = Self::empty();
        sandbox.write("config.yaml", CONFIG);
        sandbox
    }

    /// No home yet.
    pub fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("user")).unwrap();
        let env = [
            ("HOME", root.join("user").to_str().unwrap()),
            ("PATH", "/usr/bin:/bin"),
            ("TZ", "UTC"),
            ("LANG", "C.UTF-8"),
            ("HERMES_DISABLE_LAZY_INSTALLS", "1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            // Only the tests of containers may reach the user's Docker.
            ("STEWARD_CONTAINER_ENGINE", "/nonexistent/docker"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        Self {
            scratch,
            home: root.join("home"),
            state: root.join("state"),
            env: env.into(),
            flags: Vec::new(),
        }
    }

    /// A copy of a folder in `fixtures/`.
    pub fn copy_of(folder: &str) -> Self {
        let sandbox = Self::empty();
        for (path, bytes) in tree(&fixture(folder)) {
            if let Some(bytes) = bytes {
                sandbox.write(&path, bytes);
            }
        }
        sandbox
    }

    pub fn with_flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(ToString::to_string));
        self
    }

    /// A path beside the home.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.scratch.path().canonicalize().unwrap().join(name)
    }

    /// Writes a file in the home.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.home.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    /// Any program, in the sandbox's environment alone.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(self.scratch.path())
            .stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(STEWARD);
        command
            .arg("--home")
            .arg(&self.home)
            .arg("--state-dir")
            .arg(&self.state)
            .args(&self.flags)
            .args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs with `--json`, whatever the exit code.
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat()).json()
    }
}

#[derive(Debug)]
pub struct Ran {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    /// No output of any test may hold a fixture's secret, or a panic.
    fn from(output: Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        let ran = Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!(
            !ran.said().contains("CANARY") && !ran.stderr.contains("panicked"),
            "{ran:#?}"
        );
        ran
    }
}

impl Ran {
    pub fn said(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.said());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.said().contains(text),
            "expected {text:?} in:\n{}",
            self.said()
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}", self.said()))
    }
}
