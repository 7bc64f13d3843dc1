//! `steward search`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::{Reveal, Window};
use crate::cli::output::or_dash;
use crate::home::link;
use crate::home::link::search::Search;
use crate::model::error::{Error, Result};
use clap::Args;
use serde_json::json;
use std::sync::atomic::Ordering;

/// Find messages and job outputs in every profile
#[derive(Debug, Args)]
pub struct Arguments {
    /// Plain text, matched without regard to case
    text: String,
    /// Read every message instead of asking Hermes's index
    #[arg(long)]
    scan: bool,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    reveal: Reveal,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        text,
        scan,
        window,
        reveal,
    } = arguments;
    context.reveal(reveal);
    if text.trim().is_empty() {
        return Err(Error::usage("there is no text to search for"));
    }
    let clock = context.engine.clock();
    let progress = context.out.progress.clone();
    let stop = crate::signals::stop_flag();
    let report = |profile: &crate::model::ids::ProfileName, done: f64| {
        progress.show(
            context
                .out
                .redactor
                .show(format!("searching {profile}, {:.0}%", done * 100.0)),
        );
        !stop.load(Ordering::Relaxed)
    };
    let search = Search {
        text: &text,
        limit: window.limit().saturating_add(1),
        ignore_index: scan,
        progress: &report,
    };
    let cancelled = || Error::failed("the search was cancelled");
    let mut hits = link::search(&context.reader, &search).ok_or_else(cancelled)?;
    let mut outputs = link::search_outputs(&context.reader, &search).ok_or_else(cancelled)?;
    let more = hits.len() > window.limit();
    let more_outputs = outputs.len() > window.limit();
    hits.truncate(window.limit());
    outputs.truncate(window.limit());
    if context.out.json {
        context.out.list("messages", &hits)?;
    } else {
        let rows = hits.into_iter().map(|hit| {
            [
                or_dash(hit.timestamp.map(|at| clock.short(at))),
                hit.profile.to_string(),
                hit.session_id.to_string(),
                hit.message_id.to_string(),
                hit.role,
                hit.snippet,
            ]
        });
        context.out.table(
            ["WHEN", "PROFILE", "SESSION", "ID", "ROLE", "TEXT"],
            rows,
            if outputs.is_empty() {
                "No message holds that text."
            } else {
                "Only outputs hold that text."
            },
        )?;
        if !outputs.is_empty() {
            let rows = outputs.iter().map(|hit| {
                [
                    clock.short(hit.timestamp),
                    or_dash(hit.job_name.as_ref()),
                    hit.output_file.clone(),
                    hit.snippet.clone(),
                ]
            });
            context.out.line("")?;
            context
                .out
                .table(["WHEN", "JOB", "OUTPUT", "TEXT"], rows, "")?;
        }
        if more || more_outputs {
            context
                .out
                .say("There are more; see them with --all or --limit N");
        }
    }
    context.finish(json!({"more": more, "outputs": outputs, "more_outputs": more_outputs}))
}
