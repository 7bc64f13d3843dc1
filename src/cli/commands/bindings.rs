//! `steward bindings`.

use crate::cli::context::{Context, Exit, PAGE};
use crate::cli::flags::Window;
use crate::cli::output::or_dash;
use crate::cli::selection::Selection;
use crate::health::{facets, facts, lookup};
use crate::home::link;
use crate::model::error::Result;
use clap::Args;
use serde_json::json;

/// List bindings, chats first; a query also looks the chat up
#[derive(Debug, Args)]
pub struct Arguments {
    /// A chat's id or name, or a session id
    #[arg(allow_negative_numbers = true)]
    query: Option<String>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        query,
        window,
        selection,
    } = arguments;
    let query = query.as_deref();
    const CHATS_LOOKED_UP: usize = 10;
    let clock = context.engine.clock();
    let reader = &context.reader;
    let list = link::binding_list(reader);
    let positions = query.map_or_else(
        || (0..list.len() as u32).collect(),
        |query| link::filter_bindings(reader, &list, query),
    );
    let read = |page: &[u32]| {
        link::bindings_at(reader, &list, page)
            .into_iter()
            .map(|(_, binding)| binding)
            .collect::<Vec<_>>()
    };
    let (bindings, total) = selection.of(facets::CHATS, clock.now)?.pick_paged(
        &positions,
        window.limit(),
        read,
        facets::of_binding,
        |binding| json!(binding),
    )?;
    let mut chats: Vec<lookup::Chat> = Vec::new();
    for binding in query.into_iter().flat_map(|query| {
        read(&positions[..positions.len().min(PAGE)])
            .into_iter()
            .chain(lookup::chats_without_sessions(reader, query))
    }) {
        if chats.len() < CHATS_LOOKED_UP
            && chats
                .iter()
                .all(|chat| Some(&chat.surface) != binding.surface().as_ref())
        {
            chats.extend(lookup::chat(reader, &binding, clock.now));
        }
    }
    if context.out.json {
        context.out.list("bindings", bindings)?;
    } else {
        let rows = bindings.map(|it| {
            let state = if it.current { "current" } else { "ended" };
            let chat = it
                .surface()
                .map(|chat| chat.to_string())
                .or(it.job_id.map(|id| format!("job {id}")));
            [
                state.into(),
                it.profile.to_string(),
                it.trigger.word().into(),
                or_dash(chat),
                or_dash(it.name),
                or_dash(it.session_id),
                or_dash(it.handoff),
            ]
        });
        context.out.table(
            [
                "STATE", "PROFILE", "TRIGGER", "CHAT", "NAME", "SESSION", "HANDOFF",
            ],
            rows,
            "No bindings.",
        )?;
        for chat in &chats {
            context.out.line("")?;
            context.out.facts(
                &[
                    vec![("chat".into(), chat.surface.to_string())],
                    facts::of_chat(chat, &clock),
                ]
                .concat(),
            )?;
        }
    }
    context.finish_window(
        window.limit().min(total),
        total,
        query.map_or(json!({}), |_| json!({"chats": chats})),
    )
}
