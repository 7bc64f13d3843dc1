//! The headless front end, and the way in to the interface.

mod args;
mod commands;
mod consent;
mod output;
mod review;

use crate::engine::Engine;
use crate::engine::Options;
use crate::home::Home;
use crate::home::Reader;
use crate::model::error::Error;
use crate::model::error::Kind;
use crate::model::error::Result;
use args::{Cli, Command, Global};
use clap::Parser;
use commands::{check, declared, export, fleet, history, interface, jobs, lists, notepad, reference, talk};
use output::Out;
use serde_json::{Value, json};
use std::process::ExitCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NeedsOperator = 3,
}

/// What every command on a home works with.
struct Context<'a> {
    engine: Engine,
    reader: Reader,
    out: &'a mut Out,
}

impl Context<'_> {
    /// Ends a listing: its problems are reported, and make the exit code 3.
    fn finish(&mut self, beside: Value) -> Result<Exit> {
        let problems = self.reader.problems();
        self.out.close(beside, &problems)?;
        Ok(if problems.is_empty() { Exit::Done } else { Exit::NeedsOperator })
    }

    /// Ends a listing of which only the first `shown` were printed.
    fn finish_window(&mut self, shown: usize, total: usize, mut beside: Value) -> Result<Exit> {
        (beside["total"], beside["more"]) = (total.into(), (total > shown).into());
        if total > shown && !self.out.json {
            self.out.say(&format!("{shown} of {total} shown; {} more with --all or --limit N", total - shown));
        }
        self.finish(beside)
    }

    fn reveal(&mut self, reveal: args::Reveal) {
        self.reader.reveal(reveal.reveal);
        self.out.redactor = self.reader.redactor().clone();
    }
}

pub fn run() -> ExitCode {
    let cli = Cli::parse();
    let mut out = Out::new(cli.global.json);
    let exit = dispatch(cli, &mut out).and_then(|exit| consent::unless_closed(out.flush()).map(|()| exit));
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
        let _ = out.raw(
            &(out.encode(&json!({"version": output::JSON_VERSION, "error": error_json(error), "problems": []})) + "\n"),
        );
    }
    out.say(&format!(
        "steward: {}{}",
        error.message,
        error.hint.as_ref().map_or(String::new(), |hint| format!("\n{hint}"))
    ));
    exit
}

fn error_json(error: &Error) -> Value {
    json!({"message": error.message, "hint": error.hint})
}

fn engine(global: &Global) -> Result<Engine> {
    let home = Home::discover(global.home.as_deref(), global.profile.as_deref(), global.flavor)?;
    let Global { read_only, door, hermes, state_dir, now, .. } = global.clone();
    Engine::new(home, Options { read_only, door, hermes, state_dir, now })
}

fn dispatch(Cli { interface: outer, global, command }: Cli, out: &mut Out) -> Result<Exit> {
    let command = match command {
        None => return interface::open(&global, &outer),
        Some(Command::Demo { size, dir }) => return interface::demo(&global, &outer, size, dir.as_deref(), out),
        Some(Command::Fleet(arguments)) => return fleet::run(&global, arguments, out),
        Some(Command::Schema) => return out.raw(crate::setup::SCHEMA).map(|()| Exit::Done),
        Some(Command::Completions { shell }) => return reference::completions(shell, out),
        Some(Command::Man) => return reference::man(out),
        Some(command) => command,
    };
    std::thread::spawn(crate::text::secret::prepare);
    let engine = engine(&global)?;
    let reader = engine.reader();
    out.redactor = reader.redactor().clone();
    // The process ends next, so freeing what was read would only be a delay.
    let context = &mut *std::mem::ManuallyDrop::new(Context { engine, reader, out });
    // `--setup` and `--param` may also come before the command.
    let merged = |own: args::OptionalSetup| args::OptionalSetup {
        setup: own.setup.or(outer.setup.clone()),
        param: [outer.param.clone(), own.param].concat(),
    };
    let named = |own: args::SetupFile| merged(args::OptionalSetup { setup: Some(own.file), param: own.param });
    match command {
        Command::Profiles { files } => lists::profiles(context, files),
        Command::Jobs { job } => jobs::list(context, job.as_deref()),
        Command::Agenda { hours } => lists::agenda(context, hours),
        Command::Check { format } => check::run(context, format),
        Command::Fires { job, window } => lists::fires(context, job.as_deref(), window),
        Command::Sessions(window) => lists::sessions(context, window),
        Command::Bindings { query, window } => lists::bindings(context, query.as_deref(), window),
        Command::Obligations(window) => lists::obligations(context, window),
        Command::Transcript { session, chain, reveal } => talk::transcript(context, &session, chain, reveal),
        Command::Search { text, scan, window, reveal } => talk::search(context, &text, scan, window, reveal),
        Command::Watch { from_start, once, cursor_file, reveal } => {
            talk::watch(context, from_start, once, cursor_file.as_deref(), reveal)
        }
        Command::Notepad(arguments) => notepad::run(context, arguments),
        Command::Job(command) => jobs::change(context, *command),
        Command::Plan { setup, exit_code } => declared::plan(context, &named(setup), exit_code),
        Command::Apply { setup, consent } => declared::apply(context, &named(setup), &consent),
        Command::Provision { setup, consent } => declared::provision(context, &merged(setup), &consent),
        Command::Adopt { keys, all, setup, consent } => declared::adopt(context, &keys, all, &merged(setup), &consent),
        Command::Resolve { keys, setup, consent } => declared::resolve(context, &keys, &merged(setup), &consent),
        Command::Init { format } => declared::init(context, format),
        Command::History(window) => history::list(context, window),
        Command::Trash { action, empty, consent } => {
            history::trash(context, empty || action == Some(args::TrashAction::Empty), &consent)
        }
        Command::Restore { job, consent } => history::restore(context, &job, &consent),
        Command::Undo { generation, consent } => history::undo(context, generation, &consent),
        Command::Export { dir, consent } => export::run(context, &dir, &consent),
        Command::Demo { .. } | Command::Fleet(_) | Command::Schema | Command::Completions { .. } | Command::Man => {
            Ok(Exit::Done)
        }
    }
}
