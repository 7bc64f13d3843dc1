//! The ways from one screen to another: to a job, to a fire, and to the parts of a fire.

use crate::health::verdict::{Verdict, judge};
use crate::home::link;
use crate::lists::jobs::job_key;
use crate::lists::obligations::obligation_key;
use crate::model::fire::Fire;
use crate::model::ids::{JobRef, SessionRef};
use crate::plan::change::Change;
use crate::query::fires;
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Links, Response};
use crate::tui::place::{LogsOf, Place};
use crate::tui::screens::context::Context;

/// The ways from anything of a job's to the job, its fires and its notepad.
pub fn ways_to_job(context: &Context<'_>, job: &JobRef, links: &mut Links) {
    links.go(
        KeyAction::Job,
        "job",
        context
            .reader
            .job(job)
            .map(|_| Place::Jobs.at_row(job_key(job))),
    );
    links.go(
        KeyAction::Notepad,
        "notepad",
        Some(Place::Notepad(job.clone())),
    );
    links.go(
        KeyAction::Fire,
        "fires",
        Some(Place::Fires(Some(job.clone()))),
    );
    links.go(
        KeyAction::Logs,
        "log",
        Some(Place::Logs(LogsOf::Job(job.clone()))),
    );
    links.go(
        KeyAction::Changes,
        "history",
        Some(Place::History(Some(job.clone()))),
    );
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
    fire.chain.last().map(|id| SessionRef {
        store: fire.store.clone(),
        id: id.clone(),
    })
}

/// The ways to a fire's log, session, output and obligations, and to send its answer again.
pub fn ways_to_parts(fire: &Fire, links: &mut Links) {
    if judge(fire).verdict == Verdict::NotDelivered {
        let resend = Change::Resend {
            job: fire.job.clone(),
            fire: fire.key.clone(),
            to: None,
        };
        links.offer(KeyAction::Resolve, "resend", Response::Stage(vec![resend]));
    }
    links.go(
        KeyAction::Logs,
        "log",
        Some(Place::Logs(LogsOf::Fire(
            fire.job.clone(),
            fire.key.clone(),
        ))),
    );
    links.go(
        KeyAction::Session,
        "session",
        session_of(fire).map(|session| Place::Transcript(session, None)),
    );
    links.go(
        KeyAction::Output,
        "output",
        fire.output
            .as_ref()
            .map(|output| Place::Output(output.path.clone())),
    );
    links.go(
        KeyAction::Compare,
        "diff",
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
