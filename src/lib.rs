//! Steward browses a Hermes Agent home and changes it through a confirmed plan.
//!
//! The stable interface is the `steward` command: its flags, exit codes and JSON. This library
//! exports only its entry point.

#![cfg_attr(not(test), deny(clippy::unwrap_used))]

mod child;
mod cli;
mod config;
mod container;
mod demo;
mod door;
mod durable;
mod engine;
mod export;
mod failpoint;
mod health;
mod home;
mod ledger;
mod lists;
mod model;
mod plan;
mod query;
mod remote;
mod setup;
mod signals;
mod syntax;
mod text;
mod tui;

/// Runs `steward` with this process's arguments, and returns its exit code.
pub fn run() -> std::process::ExitCode {
    cli::run()
}

/// Fails if a generated page has drifted from the code, unless `UPDATE_DOCS` asks to rewrite it.
#[cfg(test)]
fn assert_doc_is_current(path: &str, generated: &str) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(&path).unwrap_or_default(),
        generated,
        "run `UPDATE_DOCS=1 cargo test`"
    );
}
