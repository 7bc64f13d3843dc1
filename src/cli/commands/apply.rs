//! `steward apply`.

use clap::Args;

use crate::cli::context::{Context, Exit};
use crate::cli::flags::{ConsentFlags, SetupFile};
use crate::model::Result;

/// Make the home match a setup
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    setup: SetupFile,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, Arguments { setup, consent }: Arguments) -> Result<Exit> {
    context.write(&context.request(setup.into(), true)?, &consent)
}
