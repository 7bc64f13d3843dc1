//! Collects what could not be read in one profile, so that reading can go on and still report it.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::source::{Problem, Source, StoreKind};

/// The first problem with each file, by its path from the root home.
#[derive(Default)]
pub struct Problems(Mutex<BTreeMap<String, Problem>>);

impl Problems {
    fn by_path(&self) -> MutexGuard<'_, BTreeMap<String, Problem>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, problem: Problem) {
        self.by_path()
            .entry(problem.path.clone())
            .or_insert(problem);
    }

    /// The value if there is one, noting the problem if there is one.
    pub fn report<T>(&self, source: Source<T>) -> Option<T> {
        source.known().unwrap_or_else(|problem| {
            self.note(problem);
            None
        })
    }

    pub fn all(&self) -> Vec<Problem> {
        self.by_path().values().cloned().collect()
    }

    pub fn forget(&self, stores: &[StoreKind]) {
        self.by_path()
            .retain(|_, problem| !stores.contains(&problem.store));
    }
}
