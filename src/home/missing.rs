//! The stores that a home used to have and has no longer. Only Steward's memory tells them from those that it never had.

use crate::home::discovery::PROFILES;
use crate::home::io::files;
use crate::home::{CONFIG, DELIVERIES, ENV, EXECUTIONS, JOBS, NOTEPAD, Reader, STATE, Store};
use crate::model::ids::ProfileName;
use crate::model::source::StoreKind;
use std::collections::BTreeSet;

/// The stores that Hermes never removes or empties by itself.
pub const LASTING_STORES: [(StoreKind, &str); 7] = [
    (StoreKind::Jobs, JOBS),
    (StoreKind::Executions, EXECUTIONS),
    (StoreKind::Deliveries, DELIVERIES),
    (StoreKind::Notepad, NOTEPAD),
    (StoreKind::State, STATE),
    (StoreKind::Config, CONFIG),
    (StoreKind::Env, ENV),
];

#[derive(Default)]
pub struct Missing {
    /// Nothing is left of what the home had.
    pub is_whole_home: bool,
    pub profiles: BTreeSet<ProfileName>,
    /// Those of the profiles that are still there.
    pub stores: Vec<(ProfileName, StoreKind)>,
}

impl Missing {
    /// What is missing in scope.
    pub fn of(reader: &Reader) -> Self {
        let seen = reader.recall(|memory| memory.stores_seen());
        let mut missing = Self::default();
        let mut is_any_left = false;
        let can_list_profiles = reader
            .root()
            .dir
            .list(StoreKind::Profiles, PROFILES)
            .problem()
            .is_none();
        for (profile, kind) in &seen {
            match reader.store(profile) {
                Some(store) if is_there(store, *kind) => is_any_left = true,
                _ if !reader.in_scope(profile) => {}
                Some(_) => missing.stores.push((profile.clone(), *kind)),
                None if can_list_profiles => {
                    missing.profiles.insert(profile.clone());
                }
                None => {}
            }
        }
        missing.is_whole_home = !reader.home.has_signs() || !is_any_left && seen.len() > 1;
        missing
    }
}

/// A file that cannot be looked at counts as there, because reading it reports a problem.
pub fn is_there(store: &Store, kind: StoreKind) -> bool {
    let has_content = |file: &str| match store.dir.path(file).metadata() {
        Ok(found) => found.len() > 0,
        Err(error) => !files::is_missing(&error),
    };
    match kind {
        // It may have come back since it was read, and what was read is what gets judged.
        StoreKind::Jobs => store.jobs().exists || store.problem_with(kind).is_some(),
        _ => file_of(kind).is_none_or(has_content),
    }
}

pub fn file_of(kind: StoreKind) -> Option<&'static str> {
    let found = LASTING_STORES
        .into_iter()
        .find(|(lasting, _)| *lasting == kind);
    found.map(|(_, file)| file)
}

/// Whether one of these stores is absent or empty where it used to have content.
pub fn lacks(reader: &Reader, store: &Store, kinds: &[StoreKind]) -> bool {
    let was_seen = |kind: StoreKind| {
        let seen = reader.recall(|memory| memory.stores_seen());
        seen.contains(&(store.dir.name.clone(), kind))
    };
    kinds
        .iter()
        .any(|kind| !is_there(store, *kind) && was_seen(*kind))
}
