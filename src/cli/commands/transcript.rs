//! `steward transcript`.

use itertools::{Itertools, chain};

use super::*;
use crate::cli::output::or_dash;
use crate::lists::facts;
use crate::model::{Standing, StoreKind};
use crate::query::sessions;

/// Print a session's messages
#[derive(Args)]
pub struct Arguments {
    /// A session id, or the start of one
    session: String,
    /// Print its whole compression chain
    #[arg(long)]
    chain: bool,
    #[command(flatten)]
    reveal: Reveal,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        session: id,
        chain: whole_chain,
        reveal,
    } = arguments;
    context.reveal(reveal);
    let session = match &sessions::find_sessions(&context.reader, &id)[..] {
        [session] => session.clone(),
        [] => {
            let problems = context.reader.problems_in(&[StoreKind::State]);
            if let Some(problem) = problems.first() {
                let why = format!("cannot tell whether a session \"{id}\" exists: {problem}");
                return Err(Error::needs_operator(why));
            }
            let hint = "`steward sessions` and `steward fires` list them.";
            return Err(Error::failed(format!("there is no session \"{id}\"")).hint(hint));
        }
        several => {
            let listed: String = several
                .iter()
                .map(|session| format!("\n  {}  {}", session.store, session.id))
                .collect();
            return Err(
                Error::usage(format!("\"{id}\" fits several sessions:{listed}"))
                    .hint("Give the whole id, with -p PROFILE if need be."),
            );
        }
    };
    let mut transcript = sessions::transcript(&context.reader, &session, whole_chain)?;
    for message in &mut transcript.messages {
        message.mask(&context.out.redactor);
    }
    let clock = context.engine.clock();
    if context.out.json {
        context.out.list("messages", &transcript.messages)?;
        return context.finish(json!({"session_id": session.id, "sessions": transcript.chain}));
    }
    for link in transcript
        .chain
        .iter()
        .filter(|link| whole_chain || link.id == session.id)
    {
        context.out.facts(&facts::of_session(link, &clock))?;
        for message in transcript
            .messages
            .iter()
            .filter(|message| message.session_id == link.id)
        {
            let mark = match message.standing {
                Standing::Active => String::new(),
                standing => format!(" [{standing}]"),
            };
            let who = chain([&message.role], &message.tool_name).join(" ");
            let at = or_dash(message.timestamp.map(|at| clock.time_of_day(at)));
            let heading = format!("\n#{} {at} {who}{mark}", message.id);
            context.out.line(&heading)?;
            let calls = message
                .tool_calls
                .iter()
                .map(|call| format!("calls {} {}", call.name, call.arguments));
            for line in message.text.lines().map(String::from).chain(calls) {
                context.out.prose(&format!("  {line}"))?;
            }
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
