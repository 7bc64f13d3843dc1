//! `steward sessions`.

use super::*;
use crate::lists;
use crate::model::Session;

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
