//! `steward history`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::Window;
use crate::cli::review::diff_text;
use crate::cli::selection::Selection;
use crate::ledger::journal::Applied;
use crate::model::error::Result;
use crate::model::filter::Facet;
use crate::text::pad;
use clap::Args;
use serde_json::{Value, json};

/// List who applied what and when, newest first
#[derive(Debug, Args)]
pub struct Arguments {
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { window, selection } = arguments;
    let applies = context.engine.history(&context.reader)?;
    let clock = context.engine.clock();
    let applies = selection
        .of(
            &[Facet::Profile, Facet::State, Facet::Since, Facet::Job],
            clock.now,
        )?
        .pick(applies, Applied::facets, apply_json)?;
    let shown = &applies[..window.limit().min(applies.len())];
    if context.out.json {
        context.out.list("history", shown.iter().map(apply_json))?;
        return context.finish_window(shown.len(), applies.len(), json!({}));
    }
    if shown.is_empty() {
        context.out.line("Nothing has been applied.")?;
    }
    for apply in shown {
        let generation = apply.generation.map_or("No change".into(), |generation| {
            format!("Generation {generation}")
        });
        let mut text = format!(
            "{generation}, {}, by {}, via {}\n",
            clock.full(apply.at),
            apply.by,
            apply.door
        );
        for row in &apply.rows {
            text += &format!(
                "  {} {} {}/{}: {}\n",
                pad(&row.outcome.word(), 11),
                row.action.plain().to_lowercase(),
                row.profile,
                row.key,
                row.reason.as_ref().unwrap_or(&row.detail)
            );
            text.extend(
                row.diffs
                    .iter()
                    .map(|diff| diff_text(&diff.for_reading(row.action), &context.out.redactor)),
            );
        }
        context.out.line(&text)?;
    }
    context.finish_window(shown.len(), applies.len(), json!({}))
}

fn apply_json(apply: &Applied) -> Value {
    let rows = apply.rows.iter().map(|row| {
        json!({"profile": row.profile, "key": row.key, "job_id": row.job_id, "action": row.action,
               "detail": row.detail, "outcome": row.outcome, "reason": row.reason, "changes": row.diffs})
    });
    json!({"generation": apply.generation, "at": apply.at, "by": apply.by, "door": apply.door,
           "hash": apply.hash, "rows": rows.collect::<Vec<_>>()})
}
