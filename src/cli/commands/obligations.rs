//! `steward obligations`, and the dismissing of one by `steward ack`.

use std::sync::Arc;

use super::*;
use crate::cli::naming::optional_job;
use crate::lists::obligations::{Letter, items};
use crate::model::Obligation;
use crate::query::obligations;

/// List the messages that Hermes sent or still owes, newest first
#[derive(Args)]
pub struct Arguments {
    /// An id or a name, for the messages of its fires; else all messages
    job: Option<String>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<Letter>,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let reader = &context.reader;
    let mut all = obligations::all(reader);
    if let Some(job) = optional_job(reader, arguments.job.as_deref())? {
        all.retain(|it| obligations::is_of_job(reader, it, &job));
    }
    let items = items(all);
    context.list("obligations", &arguments.choice, &items, arguments.window)
}

/// Dismisses them or makes them owed again, and lists them as they are afterwards.
pub(super) fn dismiss(
    context: &mut Context<'_>,
    mut named: Vec<Arc<Obligation>>,
    is_dismissed: bool,
) -> Result<Exit> {
    let now = context.engine.clock().now;
    named.retain(|it| obligations::is_missing(&context.reader, it, now));
    if named.is_empty() {
        return Err(Error::failed("that message is not owed")
            .hint("`steward obligations --where state:owed` lists those that are."));
    }
    context.engine.dismiss(&named, is_dismissed)?;
    context.reader.poll();
    let items = items(named);
    Choice::<Letter>::of_filter("").print("obligations", &items, usize::MAX, context)?;
    context.finish(json!({}))
}
