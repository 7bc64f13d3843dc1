//! `steward resend`.

use super::*;
use crate::cli::naming::addressable;
use crate::health::verdict::{Verdict, judge};
use crate::home::link::{self, LinkedFire};
use crate::model::error::Kind;
use crate::model::{Job, SourceTable, Time};
use crate::query::{fires, obligations};
use crate::text::shell_word;

/// Have the gateway send a fire's answer or a chat's reply that did not arrive
#[derive(Args)]
pub struct Arguments {
    /// A fire's or an obligation's id or the start of one, or a job for its last fire that was not delivered
    #[arg(value_name = "JOB|FIRE|OBLIGATION")]
    fire: String,
    /// Send it here instead: PLATFORM or PLATFORM:CHAT[:THREAD], separated by commas
    #[arg(long, value_name = "TARGET")]
    to: Option<String>,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { fire, to, consent } = arguments;
    let is_a_fires_id =
        || fires::find(&context.reader, &fire).is_ok_and(|found| found.key() == fire);
    let change = match context.reader.find_job(&fire) {
        Ok(_) if is_a_fires_id() => by_id(context, &fire, to)?,
        Ok(job) => of_fire(&last_undelivered(context, job)?, to),
        Err(ambiguous) if ambiguous.kind == Kind::Usage => return Err(ambiguous),
        Err(_) => by_id(context, &fire, to)?,
    };
    context.write(&Request::of(vec![change]), &consent)
}

fn of_fire(fire: &LinkedFire, to: Option<String>) -> Change {
    Change::Resend {
        job: fire.job.clone(),
        fire: fire.key().into(),
        to,
    }
}

fn by_id(context: &Context<'_>, typed: &str, to: Option<String>) -> Result<Change> {
    let reader = &context.reader;
    let named = obligations::named(reader, typed)?;
    // A row of the queue has its fire's id.
    if let Some(it) = named.iter().find(|it| it.table == SourceTable::Obligations) {
        return Change::resend_of(reader, it, to).ok_or_else(|| {
            Error::failed(format!(
                "{} is the message of a fire that is no longer known",
                it.id
            ))
            .hint("Copy its text from Obligations, and send it by hand.")
        });
    }
    match fires::find(reader, typed) {
        Ok(fire) => Ok(of_fire(&fire, to)),
        Err(ambiguous) if ambiguous.kind == Kind::Usage => Err(ambiguous),
        Err(_) => Err(
            Error::failed(format!("there is no fire, job or obligation \"{typed}\""))
                .hint("`steward fires` and `steward obligations` list their ids."),
        ),
    }
}

fn last_undelivered(context: &Context<'_>, job: &Job) -> Result<LinkedFire> {
    let reader = &context.reader;
    let now = context.engine.clock().now;
    let is_undelivered = |linked: &LinkedFire| {
        link::fill(reader, linked, now)
            .is_some_and(|fire| judge(&fire).verdict == Verdict::NotDelivered)
    };
    let all = fires::of_job(reader, &addressable(job)?, Time::MIN);
    all.into_iter().find(is_undelivered).ok_or_else(|| {
        Error::failed(format!(
            "no fire of {} is known to be undelivered",
            job.name
        ))
        .hint(format!(
            "To send one anyway, give its id from `steward fires {}`.",
            shell_word(&job.name)
        ))
    })
}
