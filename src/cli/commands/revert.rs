//! `steward revert`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::ConsentFlags;
use crate::engine::Request;
use crate::health::changes;
use crate::model::error::{Error, Result};
use clap::Args;

/// Plan the inverse of a change, whoever made it
#[derive(Debug, Args)]
pub struct Arguments {
    /// Its id in `steward changes`, or the start of that
    change: String,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        change: typed,
        consent,
    } = arguments;
    let mut found = changes::all(&context.reader, context.engine.clock().now);
    found.retain(|change| change.id.starts_with(&typed));
    match &found[..] {
        [change] => context.write(
            &Request::of(context.engine.inverse(&context.reader, change)?),
            &consent,
        ),
        [] => Err(Error::failed(format!("there is no change \"{typed}\""))
            .hint("`steward changes` lists their ids.")),
        several => Err(
            Error::usage(format!("\"{typed}\" fits {} changes", several.len()))
                .hint("Give the whole id."),
        ),
    }
}
