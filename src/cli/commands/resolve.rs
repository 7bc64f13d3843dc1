//! `steward resolve`.

use super::*;
use crate::cli::naming::{declares, locate};
use crate::home::Store;

/// Let the next apply write over a value that was changed outside the setup, or release a key
#[derive(Args)]
pub struct Arguments {
    /// A job's key or a unit's name
    #[arg(value_name = "KEY", required = true)]
    keys: Vec<String>,
    #[command(flatten)]
    setup: OptionalSetup,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        keys,
        setup,
        consent,
    } = arguments;
    let mut request = context.request(setup, false)?;
    let base = context.engine.ledger.state()?.base;
    for typed in &keys {
        let owns = |store: &Store, key: &str| {
            base.job(&store.dir.name, key).is_some()
                || base.unit(&store.dir.name, key).is_some()
                || declares(&request, store, key) == Some(true)
        };
        let (profile, key) = locate(context, typed, owns)?;
        request.changes.push(Change::Resolve {
            profile,
            key: key.into(),
        });
    }
    context.write(&request, &consent)
}
