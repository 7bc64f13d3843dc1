//! `steward obligations`.

use crate::cli::context::{Context, Exit, PAGE};
use crate::cli::flags::Window;
use crate::cli::selection::Selection;
use crate::health::facets;
use crate::home::link;
use crate::model::error::Result;
use crate::text::one_line;
use clap::Args;
use serde_json::json;

/// List delivery obligations, newest first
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
    let selector = selection.of(facets::CHATS, clock.now)?;
    let list = selector.pick(
        link::obligation_list(reader),
        |it| facets::of_obligation(reader, it, clock.now),
        |it| json!(it),
    )?;
    let shown = window.limit().min(list.len());
    let filled = list[..shown].chunks(PAGE / 4).flat_map(|page| {
        page.iter()
            .zip(link::obligation_texts(reader, page))
            .zip(link::obligation_sessions(reader, page))
    });
    let filled = filled
        .map(|((it, text), session)| (it, reader.redactor().mask(&text).into_owned(), session));
    if context.out.json {
        context.out.list(
            "obligations",
            filled.map(|(it, text, session)| {
                let mut value = json!(it);
                value["session_id"] = json!(session.map(|session| session.id));
                value["content"] = text.into();
                value
            }),
        )?;
    } else {
        let rows = filled.map(|(it, text, _)| {
            [
                clock.short(it.created_at),
                it.profile.to_string(),
                it.state.clone(),
                it.surface.to_string(),
                it.id.clone(),
                one_line(it.last_error.as_ref().unwrap_or(&text)),
            ]
        });
        context.out.table(
            ["CREATED", "PROFILE", "STATE", "CHAT", "ID", "ERROR OR TEXT"],
            rows,
            "No obligations.",
        )?;
    }
    context.finish_window(shown, list.len(), json!({}))
}
