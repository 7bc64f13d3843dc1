//! `steward obligations`.

use super::*;
use crate::lists;
use crate::lists::obligations::Letter;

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
