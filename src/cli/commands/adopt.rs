//! `steward adopt`.

use super::*;
use crate::cli::naming::{declares, locate};
use crate::home::Store;
use crate::plan::{Action, Step};

/// Make live jobs owned by a setup's keys
#[derive(Args)]
pub struct Arguments {
    /// A key, or KEY=ID to pick the job
    #[arg(value_name = "KEY", required_unless_present = "all")]
    keys: Vec<String>,
    /// Adopt every clear match in --setup
    #[arg(long, conflicts_with = "keys")]
    all: bool,
    #[command(flatten)]
    setup: OptionalSetup,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        keys,
        all,
        setup,
        consent,
    } = arguments;
    let mut request = context.request(setup, false)?;
    if all && request.setup.is_none() {
        return Err(
            Error::usage("--all needs the setup whose keys are to own the jobs")
                .hint("Add --setup FILE."),
        );
    }
    if all {
        let declared = context.engine.plan(
            &context.reader,
            &Request {
                declare: true,
                ..request.clone()
            },
        )?;
        let unowned = declared
            .rows
            .into_iter()
            .filter(|row| row.action == Action::Unowned && row.step == Step::Blocked);
        request.changes = unowned
            .map(|row| Change::Adopt {
                profile: row.profile,
                key: row.key,
                id: None,
            })
            .collect();
    }
    for typed in &keys {
        let (key, id) = typed
            .split_once('=')
            .map_or((&**typed, None), |(key, id)| (key, Some(id)));
        let has_job = |store: &Store, key: &str| match id {
            Some(id) => {
                store.jobs().get(id).is_some() && declares(&request, store, key) != Some(false)
            }
            None => declares(&request, store, key)
                .unwrap_or_else(|| store.jobs().jobs.iter().any(|job| job.name == key)),
        };
        let (profile, key) = locate(context, key, has_job)?;
        if !crate::setup::is_key(key) {
            return Err(Error::usage(format!(
                "\"{key}\" cannot be a key: use A-Z, a-z, 0-9, '.', '_', '-' and space"
            ))
            .hint("Adopt it as KEY=ID, and put its name in the job's \"name\"."));
        }
        request.changes.push(Change::Adopt {
            profile,
            key: key.into(),
            id: id.map(Into::into),
        });
    }
    context.write(&request, &consent)
}
