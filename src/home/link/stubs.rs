//! Linked fires, packed so that a hundred thousand of them take a few megabytes.

use crate::home::link::by_time::Linked;
use crate::model::fire::{Run, SessionLink, Status};
use crate::model::ids::JobRef;
use crate::model::job::Job;
use crate::model::time::{HOUR, Time};
use std::num::NonZeroU32;
use std::sync::Arc;

/// One job's fires, oldest first.
#[derive(Debug)]
pub(super) struct JobFires {
    job: JobRef,
    /// Of the profile that holds its outputs.
    output_prefix: String,
    runs: Arc<[Run]>,
    fires: Box<[Packed]>,
    /// Each fire's session id and then its output's name, either of which may be empty.
    names: Box<str>,
    /// The fire that the job's own `last_*` fields describe.
    last_run: Option<usize>,
}

#[derive(Debug)]
struct Packed {
    at: Time,
    /// Its place among the runs, counted from 1.
    run: Option<NonZeroU32>,
    session_link: Option<SessionLink>,
    borrowed: bool,
    written: Time,
    session_end: u32,
    output_end: u32,
}

impl JobFires {
    pub(super) fn new(
        job: JobRef,
        output_prefix: String,
        live: Option<&Job>,
        runs: Arc<[Run]>,
        linked: &[Linked],
    ) -> Arc<Self> {
        let mut names = String::new();
        let pack = |fire: &Linked| {
            names.extend(fire.session.as_ref().map(|(session, _)| &*session.id));
            let session_end = names.len() as u32;
            names.extend(fire.output.as_ref().map(|(name, _)| &**name));
            Packed {
                at: fire.at,
                run: fire.run.and_then(|index| NonZeroU32::new(index as u32 + 1)),
                session_link: fire.session.as_ref().map(|(_, link)| *link),
                borrowed: fire
                    .session
                    .as_ref()
                    .is_some_and(|(session, _)| session.borrowed),
                written: fire
                    .output
                    .as_ref()
                    .map(|(_, written)| *written)
                    .unwrap_or_default(),
                session_end,
                output_end: names.len() as u32,
            }
        };
        let fires = linked.iter().map(pack).collect();
        let last_run = live.and_then(|job| last_run_position(job, &runs, linked));
        Arc::new(Self {
            job,
            output_prefix,
            runs,
            fires,
            names: names.into(),
            last_run,
        })
    }

    pub(super) fn stubs(
        self: &Arc<Self>,
    ) -> impl DoubleEndedIterator<Item = FireStub> + ExactSizeIterator {
        (0..self.fires.len()).map(|index| self.stub(index))
    }

    pub(super) fn stub(self: &Arc<Self>, index: usize) -> FireStub {
        FireStub {
            of: self.clone(),
            index,
        }
    }
}

/// A fire's place in a list, and the links that times alone decide.
#[derive(Clone, Debug)]
pub struct FireStub {
    of: Arc<JobFires>,
    index: usize,
}

impl FireStub {
    fn packed(&self) -> &Packed {
        &self.of.fires[self.index]
    }

    fn name_between(&self, start: u32, end: u32) -> Option<&str> {
        self.of
            .names
            .get(start as usize..end as usize)
            .filter(|name| !name.is_empty())
    }

    pub fn job(&self) -> &JobRef {
        &self.of.job
    }

    pub fn at(&self) -> Time {
        self.packed().at
    }

    /// When the job next fired.
    pub(super) fn next_at(&self) -> Time {
        self.of
            .fires
            .get(self.index + 1)
            .map_or(Time::MAX, |next| next.at)
    }

    /// `None` when the fire is rebuilt.
    pub fn run(&self) -> Option<&Run> {
        self.packed()
            .run
            .map(|place| &self.of.runs[place.get() as usize - 1])
    }

    pub fn is_last_run(&self) -> bool {
        self.of.last_run == Some(self.index)
    }

    /// The first session of its chain.
    pub fn session_id(&self) -> Option<&str> {
        let start = self
            .index
            .checked_sub(1)
            .map_or(0, |before| self.of.fires[before].output_end);
        let by_time = self.name_between(start, self.packed().session_end);
        self.run()
            .and_then(|run| run.details().chain.first())
            .map(AsRef::as_ref)
            .or(by_time)
    }

    pub(super) fn session_link(&self) -> Option<SessionLink> {
        let is_named = self
            .run()
            .is_some_and(|run| !run.details().chain.is_empty());
        let was_rebuilt = self
            .run()
            .is_some_and(|run| run.details().rebuilt && run.details().kept.is_some());
        if is_named {
            Some(SessionLink::Exact)
        } else if was_rebuilt && self.packed().session_link == Some(SessionLink::Window) {
            Some(SessionLink::Rebuilt)
        } else {
            self.packed().session_link
        }
    }

    /// Its session is in the root's database although another profile owns it.
    pub(super) fn is_borrowed(&self) -> bool {
        self.packed().borrowed
    }

    pub(super) fn output_prefix(&self) -> &str {
        &self.of.output_prefix
    }

    pub fn output_name(&self) -> Option<&str> {
        self.name_between(self.packed().session_end, self.packed().output_end)
    }

    pub fn output(&self) -> Option<(&str, Time)> {
        self.output_name().map(|name| (name, self.packed().written))
    }

    /// Names it among its job's fires, also when it has no id.
    pub fn key(&self) -> &str {
        self.run()
            .map(|run| &*run.id)
            .or_else(|| self.session_id())
            .or_else(|| self.output_name())
            .unwrap_or_default()
    }
}

/// Which fire the job's `last_run_at`, and so its last status and delivery error, belongs to.
fn last_run_position(job: &Job, runs: &[Run], fires: &[Linked]) -> Option<usize> {
    /// Hermes marks the job a moment before it closes the fire, and delivery can delay both.
    const LAG: i64 = 300;
    let marked = job.last_run?;
    let run_of = |fire: &Linked| fire.run.map(|index| &runs[index]);
    let closed = |fire: &Linked| {
        run_of(fire).is_none_or(|run| !run.status.is_open() && run.status != Status::Unknown)
    };
    let position = fires
        .iter()
        .rposition(|fire| closed(fire) && fire.at <= marked.plus(2))?;
    let fire = &fires[position];
    let ended = run_of(fire)
        .and_then(|run| run.finished)
        .or(fire.output.as_ref().map(|(_, written)| *written));
    (marked <= ended.map_or(fire.at.plus(HOUR), |ended| ended.plus(LAG))).then_some(position)
}
