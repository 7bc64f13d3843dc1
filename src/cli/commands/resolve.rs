//! `steward resolve`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::{ConsentFlags, Global, OptionalSetup, Reveal, SetupFile, Window};
use crate::cli::naming::declares;
use crate::cli::naming::locate;
use crate::cli::output::{Out, or_dash};
use crate::engine::Request;
use crate::home::Store;
use crate::model::error::Error;
use crate::model::error::Result;
use crate::model::ids::ProfileName;
use crate::plan::change::Change;
use crate::plan::row::Action;
use crate::plan::row::Step;
use crate::setup::describe;
use clap::{Args, Subcommand, ValueEnum};
use std::path::PathBuf;

/// Take the live value as the base, or release a key
#[derive(Debug, Args)]
pub struct Arguments {
    /// A job's key or a unit's name
    #[arg(value_name = "KEY", required = true)]
    keys: Vec<String>,
    #[command(flatten)]
    setup: OptionalSetup,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { keys, setup, consent } = arguments;
    let (mut request, base) = (context.request(setup, false)?, context.engine.ledger.state()?.base);
    for typed in &keys {
        let owns = |store: &Store, key: &str| {
            base.job(&store.dir.name, key).is_some()
                || base.unit(&store.dir.name, key).is_some()
                || declares(&request, store, key) == Some(true)
        };
        let (profile, key) = locate(context, typed, owns)?;
        request.changes.push(Change::Resolve { profile, key: key.into() });
    }
    context.write(&request, &consent)
}
