//! `steward undo`.

use super::*;
use crate::cli::output::or_dash;

/// Plan the inverse of an apply
#[derive(Args)]
pub struct Arguments {
    /// As `steward history` lists it; else the latest
    generation: Option<i64>,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        generation,
        consent,
    } = arguments;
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
        .hint("`steward history` lists the applies.")
    };
    let apply = apply.ok_or_else(missing)?;
    let changes = apply.undo();
    let number = or_dash(apply.generation);
    if changes.is_empty() {
        return Err(Error::needs_operator(format!(
            "generation {number} ({}) cannot be taken back",
            apply.summary()
        ))
        .hint("Name an earlier one: `steward undo GENERATION`."));
    }
    context
        .out
        .say(&format!("Undoing generation {number}: {}", apply.summary()));
    context.write(&Request::of(changes), &consent)
}
