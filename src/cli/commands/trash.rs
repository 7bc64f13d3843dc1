//! `steward trash`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::ConsentFlags;
use crate::engine::Request;
use crate::model::error::Result;
use crate::plan::change::Change;
use crate::text::size;
use clap::{Args, ValueEnum};
use serde_json::json;

/// List deleted jobs, or erase them
#[derive(Debug, Args)]
pub struct Arguments {
    /// `empty` erases them for good
    action: Option<TrashAction>,
    /// The same as `trash empty`
    #[arg(long, conflicts_with = "action")]
    empty: bool,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        action,
        empty,
        consent,
    } = arguments;
    let (trash, clock) = (context.trash()?, context.engine.clock());
    if empty || action == Some(TrashAction::Empty) {
        return context.write(
            &Request::of(
                trash
                    .into_iter()
                    .map(|it| Change::Purge {
                        job: it.job,
                        capture: it.capture,
                    })
                    .collect(),
            ),
            &consent,
        );
    }
    if context.out.json {
        context.out.list("trash", trash.iter().map(|it| {
            json!({
                "profile": it.job.profile, "id": it.job.id, "name": it.name, "deleted_at": it.deleted_at, "deleted_by": it.deleted_by,
                "outputs": it.outputs.len(), "bytes": it.bytes(), "notes": it.notes.len(), "capture": it.capture,
            })
        }))?;
    } else {
        let rows = trash.iter().map(|it| {
            let outputs = format!("{} ({})", it.outputs.len(), size(it.bytes()));
            [
                clock.short(it.deleted_at),
                it.job.profile.to_string(),
                it.job.id.to_string(),
                it.name.clone(),
                outputs,
                it.notes.len().to_string(),
                it.deleted_by.clone(),
            ]
        });
        context.out.table(
            ["DELETED", "PROFILE", "ID", "JOB", "OUTPUTS", "NOTES", "BY"],
            rows,
            "Trash is empty.",
        )?;
    }
    context.finish(json!({}))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum TrashAction {
    List,
    Empty,
}
