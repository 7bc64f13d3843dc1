//! `steward sessions`.

use super::*;
use crate::cli::naming::optional_job;
use crate::lists;
use crate::model::Session;

/// List sessions, newest first
#[derive(Args)]
pub struct Arguments {
    /// Only the sessions that this job's runs opened
    job: Option<String>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<Session>,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        job,
        window,
        mut choice,
    }: Arguments,
) -> Result<Exit> {
    if let Some(job) = optional_job(&context.reader, job.as_deref())? {
        choice.filter = Some(format!(
            "\"cron_{}_\" {}",
            job.id,
            choice.filter.unwrap_or_default()
        ));
    }
    context.list(
        "sessions",
        &choice,
        &lists::sessions::items(&context.reader),
        window,
    )
}
