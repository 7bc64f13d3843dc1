//! `steward changes`.

use super::*;
use crate::cli::naming::job_or_remains;
use crate::lists::history::Occurrence;
use crate::lists::{self, Printed};
use crate::model::Author;
use crate::model::PastChange;
use crate::model::error::Kind;
use crate::query::changes;

/// List who changed which job, note or setting, and Steward's own applies, newest first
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
    let Arguments {
        job,
        window,
        choice,
        ..
    } = arguments;
    let changes = listed(context, job.as_deref())?;
    // An apply such as a trigger or a resend changes no job, note or setting, and is listed as itself.
    // A journal that cannot be read is among the reader's problems already.
    let mut applies = history::applies_about(context, job.as_deref()).unwrap_or_default();
    applies.retain(|apply| {
        let is_by_it = |author: &Author| match author {
            Author::Steward(generation, _) => apply.generation == Some(*generation),
            _ => false,
        };
        !changes.iter().any(|change| is_by_it(&change.author))
    });
    let applies = applies.into_iter().map(Occurrence::Apply);
    let mut all: Vec<Occurrence> = changes.into_iter().map(Occurrence::Change).collect();
    if !context.out.json {
        all.extend(applies);
        all.sort_by_key(|occurrence| std::cmp::Reverse(occurrence.at()));
        return history::print("changes", all, &choice, window, context);
    }
    let count = choice.print(
        "changes",
        &lists::history::items(all),
        window.limit(),
        context,
    )?;
    let scene = Scene::of(&context.reader, context.engine.clock());
    let picked = choice
        .picker(window.limit(), &scene)?
        .pick_all(applies.collect());
    let applies: Vec<_> = picked
        .into_iter()
        .flat_map(|picked| picked.items)
        .map(|apply| json!(apply.json(&scene)))
        .collect();
    context.finish_window(count, json!({"applies": applies}))
}
