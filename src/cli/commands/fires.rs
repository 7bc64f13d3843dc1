//! `steward fires`.

use super::*;
use crate::cli::naming::job_or_remains;
use crate::lists;
use crate::lists::fires::JudgedFire;
use crate::model::Time;
use crate::query::fires;

/// List fires, newest first, with their sessions, outputs and verdicts
#[derive(Args)]
pub struct Arguments {
    /// An id or a name; else all jobs
    job: Option<String>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<JudgedFire>,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        job,
        window,
        choice,
    }: Arguments,
) -> Result<Exit> {
    let reader = &context.reader;
    let linked = match job {
        Some(typed) => fires::of_job(reader, &job_or_remains(reader, &typed)?, Time::MIN),
        None => fires::all(reader, Time::MIN),
    };
    context.list("fires", &choice, &lists::fires::items(linked), window)
}
