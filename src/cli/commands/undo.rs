//! `steward undo`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::{ConsentFlags, Global, OptionalSetup, Reveal, SetupFile, Window};
use crate::cli::output::{Out, or_dash};
use crate::engine::Request;
use crate::ledger::journal::Applied;
use crate::model::error::Error;
use crate::model::error::Result;
use crate::plan::change::Change;
use crate::plan::change::Trashed;
use crate::text::pad;
use crate::text::size;
use crate::text::suggestion;
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;
use std::path::PathBuf;

/// Plan the inverse of an apply
#[derive(Debug, Args)]
pub struct Arguments {
    /// As `steward history` lists it; else the latest
    generation: Option<i64>,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { generation, consent } = arguments;
    let applies = context.engine.history(&context.reader)?;
    let apply = applies
        .iter()
        .find(|apply| apply.generation.is_some() && generation.is_none_or(|wanted| apply.generation == Some(wanted)));
    let missing = || {
        Error::failed(
            generation.map_or("nothing has been applied".into(), |wanted| format!("there is no generation {wanted}")),
        )
        .hint("`steward history` lists the applies.")
    };
    let apply = apply.ok_or_else(missing)?;
    let (changes, number) = (apply.undo(), or_dash(apply.generation));
    if changes.is_empty() {
        return Err(Error::needs_operator(format!("generation {number} ({}) cannot be taken back", apply.summary()))
            .hint("Name an earlier one: `steward undo GENERATION`."));
    }
    context.out.say(&format!("Undoing generation {number}: {}", apply.summary()));
    context.write(&Request::of(changes), &consent)
}
