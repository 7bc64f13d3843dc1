//! `steward provision`.

use super::*;

/// Let setups create jobs in the profiles in scope
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    setup: OptionalSetup,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { setup, consent } = arguments;
    let mut request = context.request(setup, false)?;
    let profiles = context
        .reader
        .in_scope_stores()
        .map(|store| store.dir.name.clone());
    let declared = profiles.filter(|profile| {
        request
            .setup
            .as_ref()
            .is_none_or(|setup| setup.profiles.contains_key(profile))
    });
    request.changes = declared
        .map(|profile| Change::Provision { profile })
        .collect();
    context.write(&request, &consent)
}
