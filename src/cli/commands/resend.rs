//! `steward resend`.

use super::*;
use crate::cli::naming::addressable;
use crate::health::verdict::{Verdict, judge};
use crate::home::link::{self, LinkedFire};
use crate::model::error::Kind;
use crate::model::{Job, Time};
use crate::query::fires;
use crate::text::shell_word;

/// Have the gateway send a fire's saved answer to the chats that did not get it
#[derive(Args)]
pub struct Arguments {
    /// A fire's id or the start of one, or a job for its last fire that was not delivered
    #[arg(value_name = "JOB|FIRE")]
    fire: String,
    /// Send it here instead: PLATFORM or PLATFORM:CHAT[:THREAD], separated by commas
    #[arg(long, value_name = "TARGET")]
    to: Option<String>,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { fire, to, consent } = arguments;
    let fire = match context.reader.find_job(&fire) {
        Ok(job) => last_undelivered(context, job)?,
        Err(ambiguous) if ambiguous.kind == Kind::Usage => return Err(ambiguous),
        Err(_) => fires::find(&context.reader, &fire)?,
    };
    let change = Change::Resend {
        job: fire.job.clone(),
        fire: fire.key().into(),
        to,
    };
    context.write(&Request::of(vec![change]), &consent)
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
