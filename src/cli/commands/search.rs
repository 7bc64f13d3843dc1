//! `steward search`.

use std::sync::atomic::Ordering;

use super::*;
use crate::query::search::{self, Match, Search};

/// Find messages and job outputs in every profile
#[derive(Args)]
pub struct Arguments {
    /// Plain text, matched without regard to case
    text: String,
    /// Read every message instead of asking Hermes's index
    #[arg(long)]
    scan: bool,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<Match>,
    #[command(flatten)]
    reveal: Reveal,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        text,
        scan,
        window,
        choice,
        reveal,
    } = arguments;
    context.reveal(reveal);
    if text.trim().is_empty() {
        return Err(Error::usage("there is no text to search for"));
    }
    let scene = Scene::of(&context.reader, context.engine.clock());
    let of_messages = choice.picker(window.limit(), &scene)?;
    let of_outputs = choice.picker(window.limit(), &scene)?;
    let progress = context.out.progress.clone();
    let stop = crate::signals::stop_flag();
    let report = |profile: &crate::model::ids::ProfileName, done: f64| {
        let doing = format!("searching {profile}, {:.0}%", done * 100.0);
        progress.show(context.out.redactor.show(doing));
        !stop.load(Ordering::Relaxed)
    };
    let search = Search {
        text: &text,
        limit: if of_messages.is_idle {
            window.limit().saturating_add(1)
        } else {
            usize::MAX
        },
        ignore_index: scan,
        progress: &report,
    };
    let cancelled = || Error::failed("the search was cancelled");
    let messages = search::search(scene.reader, &search).ok_or_else(cancelled)?;
    let outputs = search::search_outputs(scene.reader, &search).ok_or_else(cancelled)?;
    let mut messages = of_messages.pick_all(messages.into_iter().map(Match::Message).collect())?;
    let outputs = of_outputs.pick_all(outputs.into_iter().map(Match::Output).collect())?;
    let more = messages.count.total > messages.count.shown;
    let more_outputs = outputs.count.total > outputs.count.shown;

    let outputs: Vec<Match> = { outputs }.items.collect();
    if !context.out.json {
        messages.items = Box::new(messages.items.chain(outputs.clone()));
    }
    messages.print("messages", &scene, context.out)?;
    if !context.out.json && (more || more_outputs) {
        context
            .out
            .say("There are more; see them with --all or --limit N");
    }
    context.finish(json!({"more": more, "outputs": outputs, "more_outputs": more_outputs}))
}
