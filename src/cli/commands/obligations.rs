//! `steward obligations`.

use clap::Args;

use crate::cli::context::{Context, Exit};
use crate::cli::flags::Window;
use crate::cli::listing::Choice;
use crate::lists;
use crate::lists::obligations::Letter;
use crate::model::Result;

/// List delivery obligations, newest first
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<Letter>,
}

pub fn run(context: &mut Context<'_>, Arguments { window, choice }: Arguments) -> Result<Exit> {
    let items = lists::obligations::items(&context.reader, context.out.json);
    context.list("obligations", &choice, &items, window)
}
