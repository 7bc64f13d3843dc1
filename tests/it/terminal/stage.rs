//! The homes that the terminal tests open, and ways to look at them and change them from outside.

use super::pty::Terminal;
use crate::support::{Ran, Sandbox, fixture, read_json};
use rusqlite::{Connection, OptionalExtension};
use serde_json::Value;
use std::path::Path;

pub const NOW: &str = "2026-12-25T07:12:00Z";
/// OSC 52 with the id of the demo's `morning-digest`.
pub const COPIED_ID: &str = ";NzU5YTkxYmVhYmUy";

pub fn write_demo(sandbox: &Sandbox, dir: &Path) {
    let mut command = sandbox.program(crate::support::STEWARD);
    Ran::from(
        command
            .args(["--now", NOW, "demo", "--dir"])
            .arg(dir)
            .output()
            .unwrap(),
    )
    .exits(0);
}

pub fn demo() -> Sandbox {
    let sandbox = Sandbox::empty().with_flags(&["--now", NOW]);
    write_demo(&sandbox, &sandbox.home);
    sandbox
}

/// A recorded home, at the moment when its recording ended.
pub fn recorded(release: &str) -> Sandbox {
    let until = read_json(fixture(&format!("homes/hermes-{release}.truth.json")))["recorded_until"]
        .as_f64()
        .unwrap();
    let now = jiff::Timestamp::from_second(until as i64)
        .unwrap()
        .to_string();
    Sandbox::copy_of(&format!("homes/hermes-{release}")).with_flags(&["--now", &now])
}

/// The interface, once it knows how it writes.
pub fn open(sandbox: &Sandbox) -> Terminal {
    let mut terminal = Terminal::start(&sandbox.command(&[]));
    terminal.sees("writes via").sees("q quit");
    terminal
}

pub fn job(sandbox: &Sandbox, name: &str) -> Option<Value> {
    let jobs = read_json(sandbox.home.join("cron/jobs.json"));
    jobs["jobs"]
        .as_array()
        .unwrap()
        .iter()
        .find(|job| job["name"] == name)
        .cloned()
}

pub fn change_job(sandbox: &Sandbox, name: &str, field: &str, value: &str) {
    let mut jobs = read_json(sandbox.home.join("cron/jobs.json"));
    jobs["jobs"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .find(|job| job["name"] == name)
        .unwrap()[field] = value.into();
    replace(&sandbox.home.join("cron/jobs.json"), &jobs.to_string());
}

/// Writes a file so that nobody reads half of it.
pub fn replace(path: &Path, text: &str) {
    std::fs::write(path.with_extension("new"), text).unwrap();
    std::fs::rename(path.with_extension("new"), path).unwrap();
}

pub fn database(sandbox: &Sandbox, path: &str) -> Connection {
    Connection::open(sandbox.home.join(path)).unwrap()
}

pub fn cursor(sandbox: &Sandbox, job_name: &str) -> Option<String> {
    let id = job(sandbox, job_name)?["id"].clone();
    let query = "SELECT value FROM cron_notepad WHERE key = 'cursor' AND job_id = ?";
    database(sandbox, "cron/notepad.db")
        .query_row(query, [id.as_str()], |row| row.get(0))
        .optional()
        .unwrap()
}

pub fn set_cursor(sandbox: &Sandbox, value: &str) {
    let update = "UPDATE cron_notepad SET value = ? WHERE key = 'cursor'";
    assert_eq!(
        database(sandbox, "cron/notepad.db")
            .execute(update, [value])
            .unwrap(),
        1
    );
}

/// Sets a variable to the path of a new file beside the home.
pub fn name_file(sandbox: &mut Sandbox, variable: &str, prefix: &str, text: &str) {
    let path = sandbox.beside(&variable.to_lowercase());
    std::fs::write(&path, text).unwrap();
    sandbox
        .env
        .insert(variable.into(), format!("{prefix}{}", path.display()));
}
