//! The ways from one screen to another: to a job, to a fire, and to the parts of a fire.

use super::context::Context;
use super::forms;
use crate::health::verdict::{Verdict, judge};
use crate::home::link;
use crate::lists::obligations::obligation_key;
use crate::model::{Fire, JobRef, Obligation, SessionRef};
use crate::plan::Change;
use crate::query::{fires, obligations};
use crate::tui::{KeyAction, Links, LogsOf, Place, Response};

/// The ways from anything of a job's to the job, its fires and its notepad.
pub fn ways_to_job(context: &Context<'_>, job: &JobRef, links: &mut Links) {
    links.follow(context.reader.job(job).map(|_| Place::job(job)));
    links.follow(Place::Notepad(job.clone()));
    links.follow(Place::Fires(Some(job.clone())));
    links.follow(Place::Logs(LogsOf::Job(job.clone())));
    links.follow(Place::History(Some(job.clone())));
}

/// Opens the job's form from what one of its runs left, if the job still exists.
pub fn offer_edit(context: &Context<'_>, job: &JobRef, links: &mut Links) {
    if let Some(job) = context.reader.job(job) {
        links.offer(KeyAction::Edit, "edit job", forms::edit(context, job));
    }
}

pub fn place_of_fire(fire: &Fire) -> Place {
    Place::Fire(fire.job.clone(), fire.key.clone())
}

pub fn find_fire(context: &Context<'_>, job: &JobRef, name: &str) -> Option<Fire> {
    link::fill(
        context.reader,
        &fires::named(context.reader, job, name)?,
        context.clock.now,
    )
}

pub fn session_of(fire: &Fire) -> Option<SessionRef> {
    Some(SessionRef::new(&fire.store, fire.chain.last()?))
}

/// The ways to a fire's log, session, output and obligations, and to send its answer again.
pub fn ways_to_parts(fire: &Fire, links: &mut Links) {
    if judge(fire).verdict == Verdict::NotDelivered {
        let resend = Change::Resend {
            job: fire.job.clone(),
            fire: fire.key.clone(),
            to: None,
        };
        links.stage(KeyAction::Resolve, "resend", resend);
    }
    links.follow(Place::Logs(LogsOf::Fire(
        fire.job.clone(),
        fire.key.clone(),
    )));
    links.follow(session_of(fire).map(|session| Place::Transcript(session, None)));
    links.follow(
        fire.output
            .as_ref()
            .map(|output| Place::Output(output.path.clone())),
    );
    links.follow(
        fire.output
            .as_ref()
            .map(|output| Place::Compare(output.path.clone())),
    );
    links.go(
        KeyAction::Obligations,
        "obligation",
        fire.obligations
            .first()
            .map(|(_, obligation)| Place::Obligations.at_row(obligation_key(obligation))),
    );
}

/// The key that sends a missing message again, or says why it must not.
pub fn offer_resend(context: &Context<'_>, it: &Obligation, links: &mut Links) {
    let Context { reader, clock, .. } = context;
    if !obligations::is_missing(reader, it, clock.now) {
        return;
    }
    if let Some(retry) = obligations::retry(reader, it, clock.now) {
        let when = retry.phrase(clock);
        let why = format!("Hermes tries again {when}, so it would arrive twice.");
        links.offer(KeyAction::Resolve, "resend", Response::Explain(why));
    } else if let Some(change) = Change::resend_of(reader, it, None) {
        links.stage(KeyAction::Resolve, "resend", change);
    }
}

/// Offers to stop a fire that is running.
pub fn offer_stop(fire: &Fire, links: &mut Links) {
    if fire.under_way.is_some() && fire.stop.is_none() {
        let stop = Change::Stop {
            job: fire.job.clone(),
            fire: fire.id.clone(),
        };
        links.stage(KeyAction::Acknowledge, "stop", stop);
    }
}
