//! Where a job that Steward moved has been. Its past fires and traces stay in the profiles that it left.

use itertools::Itertools;

use super::Reader;
use crate::model::history::Move;
use crate::model::{JobId, JobRef, Time};

#[derive(Clone, Copy)]
pub struct Moves<'a>(&'a [Move]);

impl<'r> Moves<'r> {
    pub fn of(reader: &'r Reader) -> Self {
        let recall = || reader.recall(|memory| memory.moves());
        Self(reader.root().links.recalled.moves.get_or_init(recall))
    }

    /// The job itself, unless it has moved on.
    pub fn present<'a>(&'a self, mut job: &'a JobRef) -> &'a JobRef {
        for step in self.0.iter() {
            if step.from == *job {
                job = &step.to;
            }
        }
        job
    }

    /// Each job that has been moved, as it is now.
    pub fn moved_jobs(&self) -> impl Iterator<Item = &JobRef> {
        self.0.iter().map(|step| self.present(&step.to)).unique()
    }

    pub fn has_left(&self, job: &JobRef) -> bool {
        self.present(job) != job
    }

    /// What it was in each other profile that it has been in.
    pub fn former(&self, job: &JobRef) -> Vec<&JobRef> {
        let left = self.0.iter().map(|step| &step.from);
        let own = left.filter(|from| *from != job && self.present(from) == job);
        own.sorted().dedup().collect()
    }

    /// The job's moves, oldest first, whichever of its places names it.
    pub fn steps<'a>(&'a self, job: &'a JobRef) -> impl Iterator<Item = &'a Move> {
        let present = self.present(job);
        self.0
            .iter()
            .filter(move |step| step.to.id == job.id && self.present(&step.to) == present)
    }

    /// Where the job was at a time.
    pub fn place_at<'a>(&'a self, job: &'a JobRef, at: Time) -> &'a JobRef {
        let next = self.steps(job).find(|step| step.at > at);
        next.map_or(self.present(job), |step| &step.from)
    }

    /// Every place that the job has had, the present one last.
    pub fn places<'a>(&'a self, job: &'a JobRef) -> Vec<&'a JobRef> {
        let present = self.present(job);
        let mut places = self.former(present);
        places.push(present);
        places
    }

    /// The jobs that have been moved out of a profile.
    pub fn out_of<'a>(&'a self, profile: &'a str) -> impl Iterator<Item = &'a JobId> {
        let left = self.0.iter().map(|step| &step.from);
        left.filter(move |from| *from.profile == *profile)
            .map(|from| &from.id)
    }

    pub fn arrived_at(&self, job: &JobRef) -> Option<Time> {
        self.0
            .iter()
            .rfind(|step| step.to == *job)
            .map(|step| step.at)
    }
}
