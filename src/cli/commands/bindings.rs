//! `steward bindings`.

use super::*;
use crate::lists::bindings::ChatBinding;
use crate::lists::chats::ChatRow;
use crate::lists::{self, facts};
use crate::model::Binding;
use crate::query::chats::{self, Chat};
use crate::text::shell_word;

const MOST_CHATS: usize = 10;

/// List bindings, chats first; a query also looks the chat up
#[derive(Args)]
pub struct Arguments {
    /// A chat's id or name, or a session id
    #[arg(allow_negative_numbers = true)]
    query: Option<String>,
    /// One row a chat, troubled ones first, with its model, context, cost and active as further fields
    #[arg(long)]
    chats: bool,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<ChatBinding>,
}

impl Arguments {
    pub fn by_chat(self) -> Self {
        Self {
            chats: true,
            ..self
        }
    }
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        query,
        chats: by_chat,
        window,
        mut choice,
    }: Arguments,
) -> Result<Exit> {
    /// The chats of this many matches are looked up, however few of them are printed.
    const LOOKED_THROUGH: usize = 1_000;
    if let Some(query) = &query {
        let rest = choice.filter.unwrap_or_default();
        let filter = format!("\"{}\" {rest}", query.replace('"', ""));
        choice.filter = Some(filter.trim_end().into());
    }
    if by_chat {
        return list_chats(context, &choice.of_list(), window, query.is_some());
    }
    let items = lists::bindings::items(&context.reader);
    let Some(query) = query else {
        return context.list("bindings", &choice, &items, window);
    };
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
    if !context.out.json && !chats.is_empty() {
        let command = format!("steward bindings --chats {}", shell_word(&query));
        context.out.say(&format!(
            "`{command}` says whether it is answering, slow or stuck."
        ));
    }
    context.finish_window(count, json!({"chats": chats}))
}

/// With a query, the first few chats are also described as the screen's detail describes them.
fn list_chats(
    context: &mut Context<'_>,
    choice: &Choice<ChatRow>,
    window: Window,
    is_looked_up: bool,
) -> Result<Exit> {
    let scene = Scene::of(&context.reader, context.engine.clock());
    let items = lists::chats::items(scene.reader, &scene.clock);
    let count = choice.picker(window.limit(), &scene)?.pick(&items)?.print(
        "bindings",
        &scene,
        context.out,
    )?;
    if is_looked_up && !context.out.json {
        for chat in choice
            .picker(count.shown.min(MOST_CHATS), &scene)?
            .pick(&items)?
            .items
        {
            let mut described = vec![("chat".to_owned(), chat.binding.label())];
            for finding in &chat.condition.findings {
                described.push((finding.code.word(), finding.message.clone()));
                described.push(("next step".into(), finding.hint.clone()));
            }
            described.extend(chat.facts(scene.reader, &scene.clock));
            context.out.line("")?;
            context.out.facts(&described)?;
        }
    }
    context.finish_window(count, json!({}))
}

fn look_up<'a>(
    scene: &Scene<'_>,
    bindings: impl Iterator<Item = &'a Binding>,
    query: &str,
) -> Vec<Chat> {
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
