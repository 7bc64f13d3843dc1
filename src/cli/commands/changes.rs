//! `steward changes`.

use super::*;
use crate::cli::naming::job_or_remains;
use crate::lists::history::Occurrence;
use crate::model::PastChange;
use crate::model::error::Kind;
use crate::query::changes;

/// List who changed which job, note or setting, newest first
#[derive(Args)]
pub struct Arguments {
    /// An id or a name, also of a job that is gone; else everything
    job: Option<String>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<Occurrence>,
    #[command(flatten)]
    reveal: Reveal,
}

fn listed(context: &Context<'_>, typed: Option<&str>) -> Result<Vec<PastChange>> {
    let reader = &context.reader;
    let now = context.engine.clock().now;
    let Some(typed) = typed else {
        return Ok(changes::all(reader, now));
    };
    match job_or_remains(reader, typed) {
        Ok(job) => Ok(changes::with_notes(reader, &job, now)),
        Err(error) if error.kind == Kind::Usage => Err(error),
        // A job that is gone may be known from nothing but its changes.
        Err(error) => {
            let mut found = changes::all(reader, now);
            found.retain(|change| change.is_about(typed));
            if found.is_empty() {
                Err(error)
            } else {
                Ok(found)
            }
        }
    }
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    context.reveal(arguments.reveal);
    let changes = listed(context, arguments.job.as_deref())?
        .into_iter()
        .map(Occurrence::Change);
    super::history::print(
        "changes",
        changes.collect(),
        &arguments.choice,
        arguments.window,
        context,
    )
}
