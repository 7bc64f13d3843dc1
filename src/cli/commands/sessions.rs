//! `steward sessions`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::Window;
use crate::cli::output::or_dash;
use crate::cli::selection::Selection;
use crate::health::facets;
use crate::home::link;
use crate::model::error::Result;
use crate::text::quantity;
use clap::Args;
use serde_json::json;

/// List sessions, newest first
#[derive(Debug, Args)]
pub struct Arguments {
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { window, selection } = arguments;
    let clock = context.engine.clock();
    let reader = &context.reader;
    let stubs = link::session_list(reader);
    let read = |page| link::read_stubs(reader, page, |sessions, row| sessions.at_row(row));
    let (sessions, total) = selection.of(facets::SESSIONS, clock.now)?.pick_paged(
        &stubs,
        window.limit(),
        read,
        facets::of_session,
        |session| json!(session),
    )?;
    if context.out.json {
        context.out.list("sessions", sessions)?;
    } else {
        let rows = sessions.map(|it| {
            let started = or_dash(it.started_at.map(|at| clock.short(at)));
            let ended = it
                .ended_at
                .map_or("open".into(), |_| or_dash(it.end_reason));
            [
                started,
                it.profile.to_string(),
                it.id.to_string(),
                or_dash(it.source),
                ended,
                it.usage.messages.to_string(),
                quantity(it.usage.tokens),
                or_dash(it.title),
            ]
        });
        context.out.table(
            [
                "STARTED", "PROFILE", "ID", "SOURCE", "ENDED", "MSGS", "TOKENS", "TITLE",
            ],
            rows,
            "No sessions.",
        )?;
    }
    context.finish_window(window.limit().min(total), total, json!({}))
}
