//! `steward trash`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::ConsentFlags;
use crate::cli::selection::Selection;
use crate::engine::Request;
use crate::health::facets;
use crate::model::error::Result;
use crate::model::filter::{Facet, Facets};
use crate::plan::change::{Change, Trashed};
use crate::text::size;
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

/// List deleted jobs, or erase them
#[derive(Debug, Args)]
pub struct Arguments {
    /// `empty` erases them for good
    action: Option<TrashAction>,
    /// The same as `trash empty`
    #[arg(long, conflicts_with = "action")]
    empty: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        action,
        empty,
        selection,
        consent,
    } = arguments;
    let trash = context.trash()?;
    let clock = context.engine.clock();
    let of_trashed = |it: &Trashed| {
        Facets {
            name: it.name.clone(),
            ..facets::in_profile(&it.job.profile, Some(it.deleted_at))
        }
        .with(Facet::Job, [&*it.job.id, &it.name])
    };
    let trash = selection
        .of(&[Facet::Profile, Facet::Since, Facet::Job], clock.now)?
        .pick(trash, of_trashed, trashed_json)?;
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
        context.out.list("trash", trash.iter().map(trashed_json))?;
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

fn trashed_json(it: &Trashed) -> Value {
    json!({"profile": it.job.profile, "id": it.job.id, "name": it.name, "deleted_at": it.deleted_at,
           "deleted_by": it.deleted_by, "outputs": it.outputs.len(), "bytes": it.bytes(),
           "notes": it.notes.len(), "capture": it.capture})
}
