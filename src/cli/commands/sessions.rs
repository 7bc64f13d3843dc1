//! `steward sessions`.

use crate::cli::context::PAGE;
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

/// List sessions, newest first
#[derive(Debug, Args)]
pub struct Arguments {
    #[command(flatten)]
    window: Window,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { window } = arguments;
    let (clock, reader) = (context.engine.clock(), &context.reader);
    let stubs = link::session_list(&reader);
    let shown = window.limit().min(stubs.len());
    let sessions = stubs[..shown]
        .chunks(PAGE)
        .flat_map(|page| link::read_stubs(&reader, page, |sessions, row| sessions.at_row(row)));
    if context.out.json {
        context.out.list("sessions", sessions)?;
    } else {
        let rows = sessions.map(|it| {
            let (started, ended) = (
                or_dash(it.started_at.map(|at| clock.short(at))),
                it.ended_at.map_or("open".into(), |_| or_dash(it.end_reason)),
            );
            [
                started,
                it.profile.to_string(),
                it.id,
                or_dash(it.source),
                ended,
                it.usage.messages.to_string(),
                quantity(it.usage.tokens),
                or_dash(it.title),
            ]
        });
        context.out.table(
            ["STARTED", "PROFILE", "ID", "SOURCE", "ENDED", "MSGS", "TOKENS", "TITLE"],
            rows,
            "No sessions.",
        )?;
    }
    context.finish_window(shown, stubs.len(), json!({}))
}
