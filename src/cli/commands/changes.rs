//! `steward changes`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::{Reveal, Window};
use crate::cli::naming::job_or_remains;
use crate::cli::review::diff_text;
use crate::cli::selection::Selection;
use crate::health::{changes, facets};
use crate::model::error::{Kind, Result};
use crate::model::history::{Author, ChangeKind, PastChange};
use crate::plan::row::Diff;
use clap::Args;
use serde_json::{Value, json};

/// List who changed which job, note or setting, newest first
#[derive(Debug, Args)]
pub struct Arguments {
    /// An id or a name, also of a job that is gone; else everything
    job: Option<String>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    selection: Selection,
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
    let all = listed(context, arguments.job.as_deref())?;
    let clock = context.engine.clock();
    let all = arguments.selection.of(facets::CHANGES, clock.now)?.pick(
        all,
        |change| facets::of_change(&context.reader, change),
        change_json,
    )?;
    let shown = &all[..arguments.window.limit().min(all.len())];
    if context.out.json {
        context.out.list("changes", shown.iter().map(change_json))?;
    } else if shown.is_empty() {
        context.out.line("No change has left a trace.")?;
    }
    for change in shown
        .iter()
        .filter(|_| !context.out.json)
        .collect::<Vec<_>>()
    {
        let who = match &change.author {
            Author::Agent(session, _) => format!("the agent, in session {}", session.id),
            other => other.word().into(),
        };
        let id = &change.id;
        let when = change.when(&clock);
        let profile = change.subject.profile();
        let mut text = format!(
            "{id}  {when}  {profile}/{}  {}  by {who}\n",
            change.label(),
            change.kind.word()
        );
        if !matches!(
            change.kind,
            ChangeKind::Paused | ChangeKind::Resumed | ChangeKind::Removed
        ) {
            text.extend(
                Diff::of_change(change)
                    .iter()
                    .map(|diff| diff_text(diff, &context.out.redactor)),
            );
        }
        context
            .out
            .line(&format!("{text}      ({})", change.evidence))?;
    }
    context.finish_window(shown.len(), all.len(), json!({}))
}

fn change_json(change: &PastChange) -> Value {
    let session_id = match &change.author {
        Author::Agent(session, _) => Some(&session.id),
        Author::Steward(..) | Author::Unknown => None,
    };
    json!({
        "id": change.id, "profile": change.subject.profile(), "job_id": change.subject.job_id(), "name": change.name,
        "at": change.at, "since": change.since, "kind": change.kind, "fields": changes::shown_fields(change),
        "by": change.author.word(), "session_id": session_id, "evidence": change.evidence,
    })
}
