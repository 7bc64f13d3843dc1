//! `steward revert`.

use super::*;
use crate::model::PastChange;
use crate::query::changes;

/// Plan the inverse of a change, whoever made it
#[derive(Args)]
pub struct Arguments {
    /// Its id in `steward changes`, or the start of that
    change: String,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let all = changes::all(&context.reader, context.engine.clock().now);
    take_back(context, &all, &arguments.change, &arguments.consent)
}

/// Plans the inverse of the one among `all` whose id starts as typed.
pub(super) fn take_back(
    context: &mut Context<'_>,
    all: &[PastChange],
    typed: &str,
    consent: &ConsentFlags,
) -> Result<Exit> {
    let found: Vec<_> = all
        .iter()
        .filter(|change| change.id.starts_with(typed))
        .collect();
    if let [change] = found[..] {
        let overlaps = |later: &&PastChange| {
            let mut fields = later.fields.keys();
            later.subject == change.subject && fields.any(|field| change.fields.contains_key(field))
        };
        let newer = all.iter().take_while(|it| it.id != change.id);
        let later: Vec<&str> = newer.filter(overlaps).map(|it| &*it.id).collect();
        if !later.is_empty() {
            context.out.say(&format!(
                "The same was changed again later. If that is a conflict, first undo {}.",
                later.join(", then ")
            ));
        }
    }
    match &found[..] {
        [change] => context.write(
            &Request::of(context.engine.inverse(&context.reader, change)?),
            consent,
        ),
        [] => Err(Error::failed(format!("there is no change \"{typed}\""))
            .hint("`steward changes` lists their ids.")),
        several => Err(
            Error::usage(format!("\"{typed}\" fits {} changes", several.len()))
                .hint("Give the whole id."),
        ),
    }
}
