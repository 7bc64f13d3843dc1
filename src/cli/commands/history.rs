//! `steward history`.

use super::*;
use crate::cli::review::diff_text;
use crate::ledger::journal::Applied;
use crate::lists;
use crate::lists::history::Occurrence;
use crate::model::{Author, ChangeKind, PastChange};
use crate::plan::Diff;
use crate::text::pad;

/// List who applied what and when, newest first
#[derive(Args)]
pub struct Arguments {
    /// An id or a name; else every apply
    job: Option<String>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<Occurrence>,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        job,
        window,
        choice,
    }: Arguments,
) -> Result<Exit> {
    let applies = applies_about(context, job.as_deref())?
        .into_iter()
        .map(Occurrence::Apply);
    print("history", applies.collect(), &choice, window, context)
}

pub(super) fn applies_about(context: &Context<'_>, job: Option<&str>) -> Result<Vec<Applied>> {
    let mut applies = context.engine.history(&context.reader)?;
    if let Some(typed) = job {
        let id = context
            .reader
            .find_job(typed)
            .ok()
            .and_then(|job| job.id.as_deref())
            .unwrap_or(typed);
        applies.retain(|apply| {
            apply
                .rows
                .iter()
                .any(|row| row.job_id.as_deref() == Some(id) || row.key == typed)
        });
    }
    Ok(applies)
}

/// Each has its diffs beneath it, so they are printed as paragraphs rather than as a table.
pub(super) fn print(
    name: &'static str,
    all: Vec<Occurrence>,
    choice: &Choice<Occurrence>,
    window: Window,
    context: &mut Context<'_>,
) -> Result<Exit> {
    let items = lists::history::items(all);
    if context.out.json {
        return context.list(name, choice, &items, window);
    }
    let scene = Scene::of(&context.reader, context.engine.clock());
    let picked = choice.picker(window.limit(), &scene)?.pick(&items)?;
    let count = picked.count;
    for occurrence in picked.described(&scene, context.out)? {
        let text = match occurrence {
            Occurrence::Apply(apply) => apply_text(&apply, &scene),
            Occurrence::Change(change) => change_text(&change, &scene),
        };
        for line in context
            .out
            .redactor
            .mask(&text)
            .split('\n')
            .map(String::from)
            .collect::<Vec<_>>()
        {
            let (indent, rest) = line.split_at(line.len() - line.trim_start_matches(' ').len());
            context.out.hanging(indent, rest)?;
        }
    }
    context.finish_window(count, json!({}))
}

fn apply_text(apply: &Applied, scene: &Scene<'_>) -> String {
    let generation = apply.generation.map_or("No change".into(), |generation| {
        format!("Generation {generation}")
    });
    let mut text = format!(
        "{generation}, {}, by {}, via {}\n",
        scene.clock.full(apply.at),
        apply.by,
        apply.door
    );
    for row in &apply.rows {
        let outcome = pad(&row.outcome.word(), 11);
        let action = row.action.plain().to_lowercase();
        let why = row.reason.as_ref().unwrap_or(&row.detail);
        text += &format!("  {outcome} {action} {}/{}: {why}\n", row.profile, row.key);
        for diff in &row.diffs {
            text += &diff_text(&diff.for_reading(row.action), scene.redactor);
        }
    }
    text
}

fn change_text(change: &PastChange, scene: &Scene<'_>) -> String {
    let who = match &change.author {
        Author::Agent(session, _) => format!("the agent, in session {}", session.id),
        Author::Steward(generation, _) => format!("Steward, in generation {generation}"),
        Author::Unknown => change.author.word().into(),
    };
    let what = format!(
        "{}/{}  {}",
        change.subject.profile(),
        change.label(),
        change.kind.word()
    );
    let mut text = format!(
        "{}  {}  {what}  by {who}\n",
        change.id,
        change.when(&scene.clock)
    );
    if !matches!(
        change.kind,
        ChangeKind::Paused | ChangeKind::Resumed | ChangeKind::Removed
    ) {
        for diff in Diff::of_change(change) {
            text += &diff_text(&diff, scene.redactor);
        }
    }
    format!("{text}      ({})", change.evidence)
}
