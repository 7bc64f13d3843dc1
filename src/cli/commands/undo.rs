//! `steward undo`.

use super::*;
use crate::cli::output::or_dash;
use crate::query::changes;

/// Take back an apply, a change or a deleted job
#[derive(Args)]
pub struct Arguments {
    /// An apply's generation or a change's id, as `steward changes` lists them, or deleted jobs; else the last apply
    #[arg(value_name = "WHAT")]
    what: Vec<String>,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    /// A change's id can be all digits too, so a shorter number is a generation.
    const SHORTEST_ID: usize = 6;
    let Arguments { what, consent } = arguments;
    match &what[..] {
        [] => return undo_apply(context, None, &consent),
        [typed]
            if typed.len() < SHORTEST_ID
                && let Ok(generation) = typed.parse() =>
        {
            return undo_apply(context, Some(generation), &consent);
        }
        [typed] if typed.len() >= SHORTEST_ID => {
            let all = changes::all(&context.reader, context.engine.clock().now);
            if all.iter().any(|change| change.id.starts_with(typed)) {
                return revert::take_back(context, &all, typed, &consent);
            }
        }
        _ => {}
    }
    restore::bring_back(context, &what, &consent)
}

fn undo_apply(
    context: &mut Context<'_>,
    generation: Option<i64>,
    consent: &ConsentFlags,
) -> Result<Exit> {
    let applies = context.engine.history(&context.reader)?;
    let apply = applies.iter().find(|apply| {
        apply.generation.is_some()
            && generation.is_none_or(|wanted| apply.generation == Some(wanted))
    });
    let missing = || {
        Error::failed(
            generation.map_or("nothing has been applied".into(), |wanted| {
                format!("there is no generation {wanted}")
            }),
        )
        .hint("`steward changes` lists what can be taken back.")
    };
    let apply = apply.ok_or_else(missing)?;
    let changes = apply.undo();
    let number = or_dash(apply.generation);
    if changes.is_empty() {
        return Err(Error::needs_operator(format!(
            "generation {number} ({}) cannot be taken back",
            apply.summary()
        ))
        .hint("Name an earlier one by its number, which `steward changes` shows after a #."));
    }
    context
        .out
        .say(&format!("Undoing generation {number}: {}", apply.summary()));
    context.write(&Request::of(changes), consent)
}
