//! `steward fires`.

use crate::cli::context::{Context, Exit, PAGE};
use crate::cli::fire_json::FireJson;
use crate::cli::flags::Window;
use crate::cli::naming::job_or_remains;
use crate::cli::output::or_dash;
use crate::health::verdict::judge;
use crate::home::link;
use crate::model::error::Result;
use crate::model::time::{Time, span};
use clap::Args;
use serde_json::json;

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
        .map_or_else(
            || link::remembered_list(reader, Time::default()),
            |job| link::remembered_fires(reader, &job, Time::default()),
        );
    let shown = window.limit().min(stubs.len());
    // The next page is read while this one is printed.
    std::thread::scope(|threads| {
        let (send, pages) = std::sync::mpsc::sync_channel(1);
        let (stubs, now) = (&stubs, clock.now);
        threads.spawn(move || {
            for page in stubs[..shown].chunks(PAGE) {
                if send.send(link::fires(reader, page, now)).is_err() {
                    break;
                }
            }
        });
        let fires = pages.into_iter().flatten();
        if context.out.json {
            return context.out.list("fires", fires.map(FireJson::from));
        }
        let rows = fires.map(|fire| {
            let (verdict, id) = (
                judge(&fire).verdict.words().into(),
                fire.id.as_deref().unwrap_or("(rebuilt)").into(),
            );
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
        context.out.table(
            [
                "FIRED", "PROFILE", "JOB", "VERDICT", "TOOK", "ID", "SESSION",
            ],
            rows,
            "No fires.",
        )
    })?;
    context.finish_window(shown, stubs.len(), json!({}))
}
