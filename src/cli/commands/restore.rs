//! `steward restore`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::ConsentFlags;
use crate::engine::Request;
use crate::model::error::{Error, Result};
use crate::plan::change::{Change, Trashed};
use crate::text::suggestion;
use clap::Args;

/// Bring one job back from Trash, paused
#[derive(Debug, Args)]
pub struct Arguments {
    /// An id or a name
    job: String,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { job, consent } = arguments;
    let typed = job.as_str();
    let trash = context.trash()?;
    let tests: [&dyn Fn(&Trashed) -> bool; 2] =
        [&|it| &*it.job.id == typed || it.capture == typed, &|it| {
            it.name.to_lowercase() == typed.to_lowercase()
        }];
    let found = tests
        .iter()
        .map(|test| trash.iter().filter(|it| test(it)).collect::<Vec<_>>())
        .find(|found| !found.is_empty())
        .unwrap_or_default();
    let Some(newest) = found.first() else {
        let guess = suggestion(typed, trash.iter().map(|it| it.name.as_str()));
        return Err(
            Error::failed(format!("Trash has no job \"{typed}\"{guess}"))
                .hint("`steward trash` lists what it has."),
        );
    };
    if found.iter().any(|other| other.job != newest.job) {
        let listed: String = found
            .iter()
            .map(|it| format!("\n  {}/{}  {}", it.job.profile, it.job.id, it.name))
            .collect();
        return Err(
            Error::usage(format!("\"{typed}\" fits several jobs in Trash:{listed}"))
                .hint("Name one by its id, with -p PROFILE if the ids are the same."),
        );
    }
    context.write(
        &Request::of(vec![Change::Restore {
            job: newest.job.clone(),
            capture: newest.capture.clone(),
        }]),
        &consent,
    )
}
