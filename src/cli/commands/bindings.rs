//! `steward bindings`.

use super::*;
use crate::lists::bindings::ChatBinding;
use crate::lists::{self, facts};
use crate::model::Binding;
use crate::query::chats::{self, Chat};

/// List bindings, chats first; a query also looks the chat up
#[derive(Args)]
pub struct Arguments {
    /// A chat's id or name, or a session id
    #[arg(allow_negative_numbers = true)]
    query: Option<String>,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<ChatBinding>,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        query,
        window,
        mut choice,
    }: Arguments,
) -> Result<Exit> {
    /// The chats of this many matches are looked up, however few of them are printed.
    const LOOKED_THROUGH: usize = 1_000;
    let items = lists::bindings::items(&context.reader);
    let Some(query) = query else {
        return context.list("bindings", &choice, &items, window);
    };

    choice.filter = Some(
        format!(
            "\"{}\" {}",
            query.replace('"', ""),
            choice.filter.unwrap_or_default()
        )
        .trim_end()
        .into(),
    );
    let scene = Scene::of(&context.reader, context.engine.clock());
    let mut picked = choice
        .picker(window.limit().max(LOOKED_THROUGH), &scene)?
        .pick(&items)?;
    let found: Vec<ChatBinding> = picked.items.collect();
    let chats = look_up(
        &scene,
        found.iter().take(LOOKED_THROUGH).map(|it| &it.binding),
        &query,
    );
    picked.count.shown = picked.count.total.min(window.limit());
    picked.items = Box::new(found.into_iter().take(window.limit()));
    let count = picked.print("bindings", &scene, context.out)?;
    if !context.out.json {
        for chat in &chats {
            context.out.line("")?;
            let mut described = facts::of_chat(chat, &scene.clock);
            described.insert(0, ("chat".into(), chat.surface.to_string()));
            context.out.facts(&described)?;
        }
    }
    context.finish_window(count, json!({"chats": chats}))
}

fn look_up<'a>(
    scene: &Scene<'_>,
    bindings: impl Iterator<Item = &'a Binding>,
    query: &str,
) -> Vec<Chat> {
    const MOST_CHATS: usize = 10;
    let mut found: Vec<Chat> = Vec::new();
    for binding in bindings
        .cloned()
        .chain(chats::chats_without_sessions(scene.reader, query))
    {
        if found.len() < MOST_CHATS
            && found
                .iter()
                .all(|chat| Some(&chat.surface) != binding.surface().as_ref())
        {
            found.extend(chats::chat(scene.reader, &binding, scene.clock.now));
        }
    }
    found
}
