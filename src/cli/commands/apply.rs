//! `steward apply`.

use super::*;
use crate::cli::flags::SetupFile;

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
