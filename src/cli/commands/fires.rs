//! `steward fires`.

use crate::cli::context::PAGE;
use crate::cli::context::{Context, Exit};
use crate::cli::fire_json::FireJson;
use crate::cli::flags::{ConsentFlags, Global, OptionalSetup, Reveal, SetupFile, Window};
use crate::cli::naming::job_or_remains;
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

/// List fires, newest first, with their sessions, outputs and verdicts
#[derive(Debug, Args)]
pub struct Arguments {
    /// An id or a name; else all jobs
    job: Option<String>,
    #[command(flatten)]
    window: Window,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { job, window } = arguments;
    let (clock, reader) = (context.engine.clock(), &context.reader);
    let stubs = job
        .map(|job| job_or_remains(reader, &job))
        .transpose()?
        .map_or_else(|| link::fire_list(&reader), |job| link::fires_of(&reader, &job));
    let shown = window.limit().min(stubs.len());
    // The next page is read while this one is printed.
    std::thread::scope(|threads| {
        let (send, pages) = std::sync::mpsc::sync_channel(1);
        let (stubs, now) = (&stubs, clock.now);
        threads.spawn(move || {
            stubs[..shown].chunks(PAGE).try_for_each(|page| send.send(link::fires(&reader, page, now))).is_ok()
        });
        let fires = pages.into_iter().flatten();
        if context.out.json {
            return context.out.list("fires", fires.map(FireJson::from));
        }
        let rows = fires.map(|fire| {
            let (verdict, id) = (judge(&fire).verdict.words().into(), fire.id.clone().unwrap_or("(rebuilt)".into()));
            [
                clock.short(fire.claimed_at),
                fire.job.profile.to_string(),
                fire.label().into(),
                verdict,
                or_dash(fire.duration().map(span)),
                id,
                or_dash(fire.chain.last()),
            ]
        });
        context.out.table(["FIRED", "PROFILE", "JOB", "VERDICT", "TOOK", "ID", "SESSION"], rows, "No fires.")
    })?;
    context.finish_window(shown, stubs.len(), json!({}))
}
