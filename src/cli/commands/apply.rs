//! `steward apply`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::{ConsentFlags, Global, OptionalSetup, Reveal, SetupFile, Window};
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

/// Make the home match a setup
#[derive(Debug, Args)]
pub struct Arguments {
    #[command(flatten)]
    setup: SetupFile,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { setup, consent } = arguments;
    context.write(&context.request(setup.into(), true)?, &consent)
}
