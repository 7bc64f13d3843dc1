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
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<Occurrence>,
}

pub fn run(context: &mut Context<'_>, Arguments { window, choice }: Arguments) -> Result<Exit> {
    let applies = context
        .engine
        .history(&context.reader)?
        .into_iter()
        .map(Occurrence::Apply);
    print("history", applies.collect(), &choice, window, context)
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
        context.out.line(&match occurrence {
            Occurrence::Apply(apply) => apply_text(&apply, &scene),
            Occurrence::Change(change) => change_text(&change, &scene),
        })?;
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
        other => other.word().into(),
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
