//! `steward fires`.

use crate::cli::context::{Context, Exit, PAGE};
use crate::cli::fire_json::FireJson;
use crate::cli::flags::Window;
use crate::cli::naming::job_or_remains;
use crate::cli::output::{Out, or_dash};
use crate::cli::selection::Selection;
use crate::health::facets;
use crate::health::verdict::judge;
use crate::home::link;
use crate::model::error::Result;
use crate::model::filter::Facet;
use crate::model::fire::Fire;
use crate::model::time::{Clock, Time, span};
use clap::Args;
use serde_json::json;

/// List fires, newest first, with their sessions, outputs and verdicts
#[derive(Debug, Args)]
pub struct Arguments {
    /// An id or a name; else all jobs
    job: Option<String>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        job,
        window,
        selection,
    } = arguments;
    let clock = context.engine.clock();
    let Context { reader, out, .. } = &mut *context;
    let selector = selection.of(Facet::ALL, clock.now)?;
    let stubs = match job {
        Some(typed) => {
            link::remembered_fires(reader, &job_or_remains(reader, &typed)?, Time::default())
        }
        None => link::remembered_list(reader, Time::default()),
    };
    let reader = &*reader;
    let now = clock.now;
    let total = if selector.is_idle() {
        // The next page is read while this one is printed.
        std::thread::scope(|threads| {
            let (send, pages) = std::sync::mpsc::sync_channel(1);
            let shown = &stubs[..window.limit().min(stubs.len())];
            threads.spawn(move || {
                shown
                    .chunks(PAGE)
                    .try_for_each(|page| send.send(link::fires(reader, page, now)))
            });
            print(out, pages.into_iter().flatten(), &clock)
        })?;
        stubs.len()
    } else {
        let (fires, total) = selector.pick_paged(
            &stubs,
            window.limit(),
            |page| link::fires(reader, page, now),
            |fire| facets::of_fire(reader, fire),
            |fire| json!(FireJson::from(fire.clone())),
        )?;
        print(out, fires, &clock)?;
        total
    };
    context.finish_window(window.limit().min(total), total, json!({}))
}

fn print(out: &mut Out, fires: impl Iterator<Item = Fire>, clock: &Clock) -> Result<()> {
    if out.json {
        return out.list("fires", fires.map(FireJson::from));
    }
    let rows = fires.map(|fire| {
        let verdict = judge(&fire).verdict.words().into();
        let id = fire.id.as_deref().unwrap_or("(rebuilt)").into();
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
    out.table(
        [
            "FIRED", "PROFILE", "JOB", "VERDICT", "TOOK", "ID", "SESSION",
        ],
        rows,
        "No fires.",
    )
}
