//! `transcript`, `search` and `watch`.

use crate::cli::Context;
use crate::cli::Exit;
use crate::cli::args::Reveal;
use crate::cli::args::Window;
use crate::cli::commands::lists::or_dash;
use crate::cli::output::Out;
use crate::cli::output::Progress;
use crate::cli::output::inert_json;
use crate::engine::watch;
use crate::health::facts;
use crate::home::link;
use crate::home::link::search::Search;
use crate::model::error::Error;
use crate::model::error::Result;
use crate::model::session::Standing;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde_json::{Value, json};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub fn transcript(context: &mut Context<'_>, id: &str, whole_chain: bool, reveal: Reveal) -> Result<Exit> {
    context.reveal(reveal);
    let session = match &link::find_sessions(&context.reader, id)[..] {
        [session] => session.clone(),
        [] => {
            return Err(
                match context.reader.problems().iter().find(|problem| problem.path.ends_with(crate::home::STATE)) {
                    Some(problem) => {
                        Error::needs_operator(format!("cannot tell whether a session \"{id}\" exists: {problem}"))
                    }
                    None => Error::failed(format!("there is no session \"{id}\""))
                        .hint("`steward sessions` and `steward fires` list them."),
                },
            );
        }
        several => {
            let listed: String =
                several.iter().map(|session| format!("\n  {}  {}", session.store, session.id)).collect();
            return Err(Error::usage(format!("\"{id}\" fits several sessions:{listed}"))
                .hint("Give the whole id, with -p PROFILE if need be."));
        }
    };
    let mut transcript = link::transcript(&context.reader, &session, whole_chain)?;
    transcript.messages.iter_mut().for_each(|message| message.mask(&context.out.redactor));
    let clock = context.engine.clock();
    if context.out.json {
        context.out.list("messages", &transcript.messages)?;
        return context.finish(json!({"session_id": session.id, "sessions": transcript.chain}));
    }
    for link in transcript.chain.iter().filter(|link| whole_chain || link.id == session.id) {
        context.out.facts(&facts::of_session(link, &clock))?;
        for message in transcript.messages.iter().filter(|message| message.session_id == link.id) {
            let mark = match message.standing {
                Standing::Active => "",
                Standing::Compacted => " [compacted]",
                Standing::Rewound => " [rewound]",
            };
            let who = [Some(&message.role), message.tool_name.as_ref()]
                .into_iter()
                .flatten()
                .cloned()
                .collect::<Vec<_>>()
                .join(" ");
            context.out.line(&format!(
                "\n#{} {} {who}{mark}",
                message.id,
                or_dash(message.timestamp.map(|at| clock.time_of_day(at)))
            ))?;
            let calls = message.tool_calls.iter().map(|call| format!("calls {} {}", call.name, call.arguments));
            message
                .text
                .lines()
                .map(Into::into)
                .chain(calls)
                .try_for_each(|line: String| context.out.line(&format!("  {line}")))?;
        }
        context.out.line("")?;
    }
    if !whole_chain && transcript.chain.len() > 1 {
        context.out.say(&format!(
            "This is one of {} sessions in a compression chain; --chain prints them all.",
            transcript.chain.len()
        ));
    }
    context.finish(json!({}))
}

pub fn search(context: &mut Context<'_>, text: &str, scan: bool, window: Window, reveal: Reveal) -> Result<Exit> {
    context.reveal(reveal);
    if text.trim().is_empty() {
        return Err(Error::usage("there is no text to search for"));
    }
    let (clock, progress, stop) = (context.engine.clock(), Progress::new(), crate::signals::stop_flag());
    let report = |profile: &crate::model::ids::ProfileName, done: f64| {
        progress.show(|| format!("searching {profile}, {:.0}%", done * 100.0));
        !stop.load(Ordering::Relaxed)
    };
    let found = link::search(
        &context.reader,
        &Search { text, limit: window.limit().saturating_add(1), ignore_index: scan, progress: &report },
    );
    drop(progress);
    let mut hits = found.ok_or_else(|| Error::failed("the search was cancelled"))?;
    let more = hits.len() > window.limit();
    hits.truncate(window.limit());
    if context.out.json {
        context.out.list("messages", &hits)?;
    } else {
        let rows = hits.into_iter().map(|hit| {
            [
                or_dash(hit.timestamp.map(|at| clock.short(at))),
                hit.profile.to_string(),
                hit.session_id,
                hit.message_id.to_string(),
                hit.role,
                hit.snippet,
            ]
        });
        context.out.table(["WHEN", "PROFILE", "SESSION", "ID", "ROLE", "TEXT"], rows, "No message holds that text.")?;
        if more {
            context.out.say("There are more; see them with --all or --limit N");
        }
    }
    context.finish(json!({"more": more}))
}

impl watch::Sink for Out {
    fn event(&mut self, event: Value) -> Result<()> {
        self.raw(&(inert_json(event.to_string()) + "\n"))
    }

    fn flush(&mut self) -> Result<()> {
        Out::flush(self)
    }

    fn notice(&mut self, text: &str) {
        self.say(&format!("steward: {text}"));
    }

    fn idle(&mut self, pause: Duration) -> Result<()> {
        // Asking for no event still reports a pipe whose reader has gone.
        let stdout = std::io::stdout();
        let closed =
            poll(&mut [PollFd::new(stdout.as_fd(), PollFlags::empty())], PollTimeout::from(pause.as_millis() as u16))
                == Ok(1);
        if closed { Err(Error::printing(std::io::ErrorKind::BrokenPipe.into())) } else { Ok(()) }
    }
}

pub fn watch(
    context: &mut Context<'_>,
    from_start: bool,
    once: bool,
    cursor_file: Option<&Path>,
    reveal: Reveal,
) -> Result<Exit> {
    let mut reader = context.engine.reader();
    reader.reveal(reveal.reveal);
    context.out.began = true;
    let whole = watch::watch(
        reader,
        &watch::Options { from_start, once, cursor_file },
        context.out,
        &crate::signals::stop_flag(),
    )?;
    Ok(if whole { Exit::Done } else { Exit::NeedsOperator })
}
