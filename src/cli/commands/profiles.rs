//! `steward profiles`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::{ConsentFlags, Global, OptionalSetup, Reveal, SetupFile, Window};
use crate::cli::output::{Out, or_dash};
use crate::health::agenda;
use crate::health::facts;
use crate::health::lookup;
use crate::health::scheduler;
use crate::health::verdict::Delivery;
use crate::health::verdict::Verdict;
use crate::health::verdict::judge;
use crate::home::Reader;
use crate::home::StoreKind;
use crate::home::io::dir::other_files;
use crate::home::link;
use crate::model::error::Result;
use crate::model::fire::Fire;
use crate::model::fire::Link;
use crate::model::fire::SessionLink;
use crate::model::ids::JobId;
use crate::model::ids::JobRef;
use crate::model::ids::ProfileName;
use crate::model::session::Usage;
use crate::model::time::HOUR;
use crate::model::time::Time;
use crate::model::time::span;
use crate::text::one_line;
use crate::text::quantity;
use clap::{Args, Subcommand, ValueEnum};
use serde::Serialize;
use serde_json::json;
use std::path::PathBuf;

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
    let (clock, Context { reader, out, .. }) = (context.engine.clock(), &mut *context);
    let files = |store: &crate::home::Store| with_files.then(|| other_files(&store.dir, MOST_FILES));
    if out.json {
        out.list(
            "profiles",
            reader.in_scope_stores().map(|store| {
                let mut value = json!(link::profile(store));
                value["jobs"] = store.problem_with(StoreKind::Jobs).is_none().then(|| store.jobs().jobs.len()).into();
                value["gateway_alive"] = scheduler::gateway_of(reader, store).vitals().gateway_alive(clock.now).into();
                value["scheduler_alive"] = scheduler::state(reader, store, clock.now).is_up().into();
                value["scheduler"] = scheduler::words(reader, store, &clock).into();
                value["emergency_stop"] = json!(store.emergency_stop().0);
                value["last_tick_at"] = json!(store.vitals().last_tick);
                files(store).into_iter().for_each(|files| value["files"] = files.into());
                value
            }),
        )?;
    } else if reader.home.scope.is_some() || with_files {
        for store in reader.in_scope_stores() {
            let listed = files(store).map(|files| ("other files".to_owned(), files.join("\n")));
            out.facts(&facts::of_profile(reader, store, &clock).into_iter().chain(listed).collect::<Vec<_>>())?;
            out.line("")?;
        }
    } else {
        out.table(
            facts::PROFILE_HEADERS,
            reader.in_scope_stores().map(|store| facts::profile_row(reader, store, &clock)),
            "No profiles.",
        )?;
    }
    context.finish(json!({}))
}
