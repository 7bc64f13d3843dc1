//! `steward profiles`.

use crate::cli::context::{Context, Exit};
use crate::health::{facts, scheduler};
use crate::home::io::dir::other_files;
use crate::home::{StoreKind, link};
use crate::model::error::Result;
use clap::Args;
use serde_json::json;

/// List profiles; with -p, show one in full
#[derive(Debug, Args)]
pub struct Arguments {
    /// Also name each profile's other files
    #[arg(long)]
    files: bool,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { files: with_files } = arguments;
    const MOST_FILES: usize = 10_000;
    let clock = context.engine.clock();
    let Context { reader, out, .. } = &mut *context;
    let files =
        |store: &crate::home::Store| with_files.then(|| other_files(&store.dir, MOST_FILES));
    if out.json {
        out.list(
            "profiles",
            reader.in_scope_stores().map(|store| {
                let mut value = json!(link::profile(store));
                value["jobs"] = store
                    .problem_with(StoreKind::Jobs)
                    .is_none()
                    .then(|| store.jobs().jobs.len())
                    .into();
                value["gateway_alive"] = scheduler::gateway_of(reader, store)
                    .vitals()
                    .gateway_alive(clock.now)
                    .into();
                value["scheduler_alive"] =
                    scheduler::state(reader, store, clock.now).is_up().into();
                value["scheduler"] = scheduler::words(reader, store, &clock).into();
                value["emergency_stop"] = json!(store.emergency_stop().0);
                value["last_tick_at"] = json!(store.vitals().last_tick);
                if let Some(files) = files(store) {
                    value["files"] = files.into();
                }
                value
            }),
        )?;
    } else if reader.home.scope.is_some() || with_files {
        for store in reader.in_scope_stores() {
            let listed = files(store).map(|files| ("other files".to_owned(), files.join("\n")));
            out.facts(
                &facts::of_profile(reader, store, &clock)
                    .into_iter()
                    .chain(listed)
                    .collect::<Vec<_>>(),
            )?;
            out.line("")?;
        }
    } else {
        out.table(
            facts::PROFILE_HEADERS,
            reader
                .in_scope_stores()
                .map(|store| facts::profile_row(reader, store, &clock)),
            "No profiles.",
        )?;
    }
    context.finish(json!({}))
}
