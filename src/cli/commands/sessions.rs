//! `steward sessions`.

use clap::Args;

use crate::cli::context::{Context, Exit};
use crate::cli::flags::Window;
use crate::cli::listing::Choice;
use crate::lists;
use crate::model::{Result, Session};

/// List sessions, newest first
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<Session>,
}

pub fn run(context: &mut Context<'_>, Arguments { window, choice }: Arguments) -> Result<Exit> {
    context.list(
        "sessions",
        &choice,
        &lists::sessions::items(&context.reader),
        window,
    )
}
