//! The real Hermes for tests: 0.19.0 in a virtual environment under `target/`, and any others that are named.

use super::{Ran, Sandbox, cannot_run, fixture, tree};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

const REQUIREMENT: &str = "hermes-agent==0.19.0";

fn install() -> Result<PathBuf, String> {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hermes-0.19.0");
    let python = dir.join("bin/python");
    let ready = dir.join("ready");
    // Other test processes wait here while one installs.
    let lock = std::fs::File::create(dir.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if ready.exists() && python.exists() {
        return Ok(python);
    }
    let run = |command: &mut Command| match command.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
        Err(error) => Err(error.to_string()),
    };
    let suits = |name: &&str| {
        run(Command::new(name).args([
            "-c",
            "import sys, ensurepip; assert (3, 11) <= sys.version_info < (3, 14)",
        ]))
        .is_ok()
    };
    let base = ["python3", "python3.13", "python3.12", "python3.11"]
        .into_iter()
        .find(suits)
        .ok_or("there is no Python 3.11 to 3.13 with venv")?;
    run(Command::new(base).args(["-m", "venv", "--clear"]).arg(&dir))?;
    run(Command::new(&python).args(["-m", "pip", "install", "--quiet", REQUIREMENT]))
        .map_err(|why| format!("pip cannot install {REQUIREMENT}: {why}"))?;
    std::fs::write(ready, "").unwrap();
    Ok(python)
}

/// The interpreter of Hermes 0.19.0; `None`, loudly, where it cannot be had.
pub fn released() -> Option<PathBuf> {
    static PYTHON: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    PYTHON
        .get_or_init(install)
        .clone()
        .inspect_err(|why| cannot_run(why))
        .ok()
}

/// That one, and each interpreter in `STEWARD_TEST_HERMES`, separated by colons.
pub fn all() -> Vec<PathBuf> {
    released().into_iter().chain(named()).collect()
}

fn named() -> Vec<PathBuf> {
    let named = std::env::var_os("STEWARD_TEST_HERMES").unwrap_or_default();
    std::env::split_paths(&named)
        .filter(|path| !path.as_os_str().is_empty())
        .collect()
}

/// Whether this is the interpreter of Hermes 0.22 or later.
pub fn is_newest(python: &Path) -> bool {
    let look = "import importlib.util as u, sys; sys.exit(not u.find_spec('hermes_yaml'))";
    let status = Command::new(python).args(["-c", look]).status();
    status.is_ok_and(|status| status.success())
}

/// Such an interpreter; `None`, loudly, where `STEWARD_TEST_HERMES` names none.
pub fn newest() -> Option<PathBuf> {
    let found = named().into_iter().find(|python| is_newest(python));
    if found.is_none() {
        cannot_run("it needs Hermes 0.22: set STEWARD_TEST_HERMES=$(.ci/install-hermes-0.22)");
    }
    found
}

/// A user who has run the installer of Hermes 0.22. The home is that user's `~/.hermes`, and has no config yet.
pub fn installed() -> Option<Sandbox> {
    let python = newest()?;
    let mut sandbox = Sandbox::empty();
    let mut lay_out = sandbox.program(python);
    lay_out.args(["-c", include_str!("make_install.py"), "user"]);
    Ran::from(lay_out.output().unwrap()).exits(0);
    sandbox.home = sandbox.beside("user/.hermes");
    Some(sandbox)
}

/// Installs the test double in `dir`, laid out as a checkout, and returns its interpreter.
pub fn double(dir: &Path) -> Option<PathBuf> {
    // The system's own comes first, because every user can run it.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut pythons = [PathBuf::from("/usr/bin")]
        .into_iter()
        .chain(std::env::split_paths(&path));
    let Some(system) =
        pythons.find_map(|folder| Some(folder.join("python3")).filter(|file| file.is_file()))
    else {
        cannot_run("there is no python3 for the test double");
        return None;
    };
    let python = dir.join("venv/bin/python");
    std::fs::create_dir_all(dir.join("venv/bin")).unwrap();
    std::os::unix::fs::symlink(system, &python).unwrap();
    for (path, bytes) in tree(&fixture("doubles/hermes_double")) {
        let path = dir.join(path);
        bytes
            .map_or_else(
                || std::fs::create_dir(&path),
                |bytes| std::fs::write(&path, bytes),
            )
            .unwrap();
    }
    Some(python)
}
