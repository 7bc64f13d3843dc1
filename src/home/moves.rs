//! Where a job that Steward moved has been. Its past fires and traces stay in the profiles that it left.

use std::sync::Arc;

use itertools::Itertools;

use super::Reader;
use crate::model::history::Move;
use crate::model::{JobRef, Time};

pub struct Moves(Arc<[Move]>);

impl Moves {
    pub fn of(reader: &Reader) -> Self {
        Self(reader.recall(|memory| memory.moves()))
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

    pub fn arrived_at(&self, job: &JobRef) -> Option<Time> {
        self.0
            .iter()
            .rfind(|step| step.to == *job)
            .map(|step| step.at)
    }
}
