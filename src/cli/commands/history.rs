//! `history`, `trash`, `restore` and `undo`.

use crate::cli::Context;
use crate::cli::Exit;
use crate::cli::args::ConsentFlags;
use crate::cli::args::Window;
use crate::cli::commands::lists::or_dash;
use crate::cli::review::diff_text;
use crate::engine::Request;
use crate::ledger::journal::Applied;
use crate::model::error::Error;
use crate::model::error::Result;
use crate::plan::change::Change;
use crate::plan::change::Trashed;
use crate::text::pad;
use crate::text::size;
use crate::text::suggestion;
use serde_json::json;

/// The applies that touched the scope, with only their rows in it.
fn in_scope(context: &Context<'_>) -> Result<Vec<Applied>> {
    let mut applies = context.engine.ledger.history(usize::MAX)?;
    applies.iter_mut().for_each(|apply| apply.rows.retain(|row| context.reader.in_scope(&row.profile)));
    applies.retain(|apply| !apply.rows.is_empty());
    Ok(applies)
}

pub fn list(context: &mut Context<'_>, window: Window) -> Result<Exit> {
    let (applies, clock) = (in_scope(context)?, context.engine.clock());
    let shown = &applies[..window.limit().min(applies.len())];
    if context.out.json {
        context.out.list("history", shown.iter().map(|apply| {
            let rows = apply.rows.iter().map(|row| {
                json!({
                    "profile": row.profile, "key": row.key, "job_id": row.job_id, "action": row.action, "detail": row.detail,
                    "outcome": row.outcome, "reason": row.reason, "changes": row.diffs,
                })
            });
            json!({"generation": apply.generation, "at": apply.at, "by": apply.by, "door": apply.door, "hash": apply.hash, "rows": rows.collect::<Vec<_>>()})
        }))?;
    } else if shown.is_empty() {
        context.out.line("Nothing has been applied.")?;
    }
    for apply in shown.iter().filter(|_| !context.out.json).collect::<Vec<_>>() {
        let generation = apply.generation.map_or("No change".into(), |generation| format!("Generation {generation}"));
        let mut text = format!("{generation}, {}, by {}, via {}\n", clock.full(apply.at), apply.by, apply.door);
        for row in &apply.rows {
            text += &format!(
                "  {} {} {}/{}: {}\n",
                pad(&row.outcome.word(), 11),
                row.action.plain().to_lowercase(),
                row.profile,
                row.key,
                row.reason.as_ref().unwrap_or(&row.detail)
            );
            text.extend(row.diffs.iter().map(|diff| diff_text(diff, &context.out.redactor)));
        }
        context.out.line(&text)?;
    }
    context.finish_window(shown.len(), applies.len(), json!({}))
}

fn trashed(context: &mut Context<'_>) -> Result<Vec<Trashed>> {
    let state = context.engine.ledger.state()?;
    state.damaged_trash.iter().for_each(|why| context.out.say(&format!("steward: a Trash entry is left out: {why}")));
    Ok(state.trash.into_iter().filter(|trashed| context.reader.in_scope(&trashed.job.profile)).collect())
}

pub fn trash(context: &mut Context<'_>, empty: bool, consent: &ConsentFlags) -> Result<Exit> {
    let (trash, clock) = (trashed(context)?, context.engine.clock());
    if empty {
        return context.write(
            &Request::of(trash.into_iter().map(|it| Change::Purge { job: it.job, capture: it.capture }).collect()),
            consent,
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
        context.out.table(["DELETED", "PROFILE", "ID", "JOB", "OUTPUTS", "NOTES", "BY"], rows, "Trash is empty.")?;
    }
    context.finish(json!({}))
}

pub fn restore(context: &mut Context<'_>, typed: &str, consent: &ConsentFlags) -> Result<Exit> {
    let trash = trashed(context)?;
    let tests: [&dyn Fn(&Trashed) -> bool; 2] =
        [&|it| &*it.job.id == typed || it.capture == typed, &|it| it.name.to_lowercase() == typed.to_lowercase()];
    let found = tests
        .iter()
        .map(|test| trash.iter().filter(|it| test(it)).collect::<Vec<_>>())
        .find(|found| !found.is_empty())
        .unwrap_or_default();
    let Some(newest) = found.first() else {
        let guess = suggestion(typed, trash.iter().map(|it| it.name.as_str()));
        return Err(
            Error::failed(format!("Trash has no job \"{typed}\"{guess}")).hint("`steward trash` lists what it has.")
        );
    };
    if found.iter().any(|other| other.job != newest.job) {
        let listed: String =
            found.iter().map(|it| format!("\n  {}/{}  {}", it.job.profile, it.job.id, it.name)).collect();
        return Err(Error::usage(format!("\"{typed}\" fits several jobs in Trash:{listed}"))
            .hint("Name one by its id, with -p PROFILE if the ids are the same."));
    }
    context.write(
        &Request::of(vec![Change::Restore { job: newest.job.clone(), capture: newest.capture.clone() }]),
        consent,
    )
}

pub fn undo(context: &mut Context<'_>, generation: Option<i64>, consent: &ConsentFlags) -> Result<Exit> {
    let applies = in_scope(context)?;
    let apply = applies
        .iter()
        .find(|apply| apply.generation.is_some() && generation.is_none_or(|wanted| apply.generation == Some(wanted)));
    let missing = || {
        Error::failed(
            generation.map_or("nothing has been applied".into(), |wanted| format!("there is no generation {wanted}")),
        )
        .hint("`steward history` lists the applies.")
    };
    let apply = apply.ok_or_else(missing)?;
    let (changes, number) = (apply.undo(), or_dash(apply.generation));
    if changes.is_empty() {
        return Err(Error::needs_operator(format!("generation {number} ({}) cannot be taken back", apply.summary()))
            .hint("Name an earlier one: `steward undo GENERATION`."));
    }
    context.out.say(&format!("Undoing generation {number}: {}", apply.summary()));
    context.write(&Request::of(changes), consent)
}
