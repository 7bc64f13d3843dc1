//! The ways from one screen to another: to a job, to a fire, and to the parts of a fire.

use crate::home::link;
use crate::model::fire::Fire;
use crate::model::ids::{JobRef, SessionRef};
use crate::model::obligation::Obligation;
use crate::tui::keymap::KeyAction;
use crate::tui::page::Links;
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, key_of};

pub fn job_key(job: &JobRef) -> u64 {
    key_of((&job.profile, &*job.id))
}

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
}

pub fn obligation_key(obligation: &Obligation) -> u64 {
    key_of((&obligation.store, &obligation.id))
}

pub fn place_of_fire(fire: &Fire) -> Place {
    Place::Fire(fire.job.clone(), fire.key.clone())
}

/// The job's fire with this id, first session or output name.
pub fn find_fire(context: &Context<'_>, job: &JobRef, name: &str) -> Option<Fire> {
    let stubs = link::fires_of(context.reader, job);
    let stub = stubs.iter().find(|stub| stub.key() == name).or_else(|| {
        stubs
            .iter()
            .find(|stub| [stub.session_id(), stub.output_name()].contains(&Some(name)))
    })?;
    link::fires(
        context.reader,
        std::slice::from_ref(stub),
        context.clock.now,
    )
    .pop()
}

pub fn session_of(fire: &Fire) -> Option<SessionRef> {
    fire.chain.last().map(|id| SessionRef {
        store: fire.store.clone(),
        id: id.clone(),
    })
}

/// The ways to a fire's session, output and obligations.
pub fn ways_to_parts(fire: &Fire, links: &mut Links) {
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
        KeyAction::Obligations,
        "obligation",
        fire.obligations
            .first()
            .map(|(_, obligation)| Place::Obligations.at_row(obligation_key(obligation))),
    );
}
