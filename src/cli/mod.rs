//! The headless front end, and the way in to the interface.

mod args;
mod commands;
mod consent;
mod context;
mod flags;
mod help;
mod listing;
mod metrics;
mod naming;
mod opening;
mod output;
mod picks;
mod progress;
mod review;
mod service;
mod sorting;
mod tables;
#[cfg(test)]
mod tests;
mod trial;

use std::mem::ManuallyDrop;
use std::process::ExitCode;

use clap::CommandFactory;
use serde_json::json;

use crate::model::error::Kind;
use crate::model::{Error, Result};
use args::{Cli, Command};
use commands::*;
use context::{Context, Exit};
use output::Out;
use std::io::Write;

pub fn run() -> ExitCode {
    std::thread::spawn(crate::text::credentials::prepare);
    // Two threads are enough to hide waiting, and light on a small server. Without them rayon uses this one.
    let _ = rayon::ThreadPoolBuilder::new()
        .num_threads(2)
        .build_global();
    let cli = match help::parse() {
        Ok(cli) => cli,
        Err(topic) => {
            // A reader that has gone away is no failure.
            let _ = std::io::stdout().write_all(topic.as_bytes());
            return ExitCode::SUCCESS;
        }
    };
    let mut out = Out::new(cli.global.json, std::io::stdout());
    out.width = output::terminal_width();
    let exit =
        dispatch(cli, &mut out).and_then(|exit| output::unless_closed(out.flush()).map(|()| exit));
    ExitCode::from(exit.unwrap_or_else(|error| complain(&error, &mut out)) as u8)
}

fn complain(error: &Error, out: &mut Out) -> Exit {
    let exit = match error.kind {
        Kind::ClosedPipe => return Exit::Done,
        Kind::Failed => Exit::Failed,
        Kind::Usage => Exit::Usage,
        Kind::NeedsOperator => Exit::NeedsOperator,
    };
    if out.json && !out.began {
        let document = json!({"version": output::JSON_VERSION, "error": output::error_json(error), "problems": []});
        let _ = out.print(&(out.encode(&document) + "\n"));
    }
    let hint = error
        .hint
        .as_ref()
        .map(|hint| format!("\n{hint}"))
        .unwrap_or_default();
    out.say(&format!("steward: {}{hint}", error.message));
    exit
}

fn dispatch(
    Cli {
        interface: setup,
        global,
        command,
    }: Cli,
    out: &mut Out,
) -> Result<Exit> {
    let Some(command) = command else {
        return interface::run(&global, &setup);
    };
    // The process ends next, so freeing what was read would only be a delay.
    let on_home = |out| Context::open(&global, &setup, out).map(ManuallyDrop::new);
    match command {
        Command::Demo(arguments) => demo::run(&global, &setup, arguments, out),
        Command::Fleet(arguments) => fleet::run(&global, arguments, out),
        Command::Ssh(arguments) => ssh::run(&global, arguments, out),
        Command::Schema => out.print(&crate::setup::SCHEMA.into()).map(|()| Exit::Done),
        Command::Completions(arguments) => completions::run(Cli::command(), arguments, out),
        Command::Man => man::run(Cli::command(), out),
        Command::Job(arguments) => job::run(&mut *on_home(out)?, *arguments),
        Command::EmergencyStop(arguments) => emergency_stop::run(&mut *on_home(out)?, arguments),
        Command::Profiles(arguments) => profiles::run(&mut *on_home(out)?, arguments),
        Command::Jobs(arguments) => jobs::run(&mut *on_home(out)?, arguments),
        Command::Agenda(arguments) => agenda::run(&mut *on_home(out)?, arguments),
        Command::Check(arguments) => check::run(&mut *on_home(out)?, arguments),
        Command::Fires(arguments) => fires::run(&mut *on_home(out)?, arguments),
        Command::Slots(arguments) => slots::run(&mut *on_home(out)?, arguments),
        Command::Costs(arguments) => costs::run(&mut *on_home(out)?, arguments),
        Command::Logs(arguments) => logs::run(&mut *on_home(out)?, arguments),
        Command::Resend(arguments) => resend::run(&mut *on_home(out)?, arguments),
        Command::Sessions(arguments) => sessions::run(&mut *on_home(out)?, arguments),
        Command::Bindings(arguments) => bindings::run(&mut *on_home(out)?, arguments),
        Command::Chats(arguments) => bindings::run(&mut *on_home(out)?, arguments.by_chat()),
        Command::Obligations(arguments) => obligations::run(&mut *on_home(out)?, arguments),
        Command::Transcript(arguments) => transcript::run(&mut *on_home(out)?, arguments),
        Command::Search(arguments) => search::run(&mut *on_home(out)?, arguments),
        Command::Watch(arguments) => watch::run(&mut *on_home(out)?, arguments),
        Command::Notepad(arguments) => notepad::run(&mut *on_home(out)?, arguments),
        Command::Plan(arguments) => plan::run(&mut *on_home(out)?, arguments),
        Command::Apply(arguments) => apply::run(&mut *on_home(out)?, arguments),
        Command::Provision(arguments) => provision::run(&mut *on_home(out)?, arguments),
        Command::Adopt(arguments) => adopt::run(&mut *on_home(out)?, arguments),
        Command::Resolve(arguments) => resolve::run(&mut *on_home(out)?, arguments),
        Command::Init(arguments) => init::run(&mut *on_home(out)?, arguments),
        Command::Changes(arguments) => changes::run(&mut *on_home(out)?, arguments),
        Command::Revert(arguments) => revert::run(&mut *on_home(out)?, arguments),
        Command::Record(arguments) => {
            let engine = opening::open_recorded(&global)?.engine;
            let mut context = ManuallyDrop::new(Context::on(engine, &setup, out));
            record::run(&mut context, arguments)
        }
        Command::Ack(arguments) => ack::run(&mut *on_home(out)?, arguments),
        Command::History(arguments) => history::run(&mut *on_home(out)?, arguments),
        Command::Trash(arguments) => trash::run(&mut *on_home(out)?, arguments),
        Command::Restore(arguments) => restore::run(&mut *on_home(out)?, arguments),
        Command::Undo(arguments) => undo::run(&mut *on_home(out)?, arguments),
        Command::Export(arguments) => export::run(&mut *on_home(out)?, arguments),
    }
}
