//! A whole home: every profile's stores, the scope, and the secrets to mask.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::home::discovery::PROFILES;
use crate::home::io::change::Sign;
use crate::home::memory::Memory;
use crate::home::{Home, Store};
use crate::model::error::{Error, Result};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::job::Job;
use crate::model::source::{Problem, ProblemKind, StoreKind};
use crate::text::{Redactor, suggestion};

/// What a poll found.
#[derive(Clone, Copy, Default)]
pub struct Changes {
    pub any: bool,
    /// Something that a plan rests on.
    pub plannable: bool,
}

/// Names a job, also one that has no id, for as long as the reader has not been polled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobPlace {
    pub store: usize,
    position: usize,
}

pub struct Reader {
    pub home: Home,
    /// The root first.
    pub stores: Vec<Store>,
    redactor: OnceLock<Redactor>,
    revealing: bool,
    memory: Option<Arc<dyn Memory>>,
    /// The memory's sign at the last poll.
    memory_sign: Option<[Option<Sign>; 2]>,
}

impl Reader {
    pub fn new(home: &Home) -> Self {
        Self {
            stores: home.profiles().into_iter().map(Store::new).collect(),
            home: home.clone(),
            redactor: OnceLock::new(),
            revealing: false,
            memory: None,
            memory_sign: None,
        }
    }

    pub fn remembering(self, memory: Arc<dyn Memory>) -> Self {
        Self {
            memory: Some(memory),
            ..self
        }
    }

    /// Asks Steward's own memory. If that cannot be read, the answer is empty and the problem is noted.
    pub fn recall<T: Default>(&self, ask: impl FnOnce(&dyn Memory) -> Result<T>) -> T {
        let Some(memory) = &self.memory else {
            return T::default();
        };
        ask(&**memory).unwrap_or_else(|error| {
            let profile = self.home.scope.clone().unwrap_or_else(ProfileName::root);
            self.root().note(Problem {
                profile,
                store: StoreKind::Archive,
                path: memory.place(),
                message: error.sentence(),
                kind: ProblemKind::Inaccessible,
            });
            T::default()
        })
    }

    pub fn recorded_names<'a>(&self, store: &'a Store) -> &'a BTreeMap<JobId, String> {
        store
            .links
            .recorded_names
            .get_or_init(|| self.recall(|memory| memory.names(&store.dir.name)))
    }

    /// Whether Steward's memory shows the job with more than one schedule.
    pub fn was_rescheduled(&self, store: &Store, job: &JobId) -> bool {
        let recall = || self.recall(|memory| memory.rescheduled(&store.dir.name));
        store
            .links
            .recalled
            .rescheduled
            .get_or_init(recall)
            .contains(job)
    }

    /// Whether to show text that merely looks like a credential.
    pub fn reveal(&mut self, revealing: bool) {
        if std::mem::replace(&mut self.revealing, revealing) != revealing {
            self.redactor.take();
        }
    }

    /// Looks for changes, by file sizes and times alone.
    pub fn poll(&mut self) -> Changes {
        let known = self.stores.iter().map(|store| &store.dir);
        if !self.home.profiles().iter().eq(known) {
            *self = Self {
                revealing: self.revealing,
                memory: self.memory.take(),
                ..Self::new(&self.home)
            };
        }

        let changed: Vec<StoreKind> = self.stores.iter_mut().flat_map(Store::refresh).collect();
        if changed.contains(&StoreKind::Settings) {
            self.redactor.take();
        }
        let sign = self.memory.as_ref().map(|memory| memory.sign());
        if std::mem::replace(&mut self.memory_sign, sign) != sign
            || changed.contains(&StoreKind::Jobs)
            || self.root().has_problem(StoreKind::Archive)
        {
            self.stores.iter_mut().for_each(Store::forget_recalled);
        }
        let is_plannable = |kind: &StoreKind| {
            matches!(
                kind,
                StoreKind::Settings
                    | StoreKind::Jobs
                    | StoreKind::Executions
                    | StoreKind::Notepad
                    | StoreKind::EmergencyStop
            )
        };
        Changes {
            any: !changed.is_empty(),
            plannable: changed.iter().any(is_plannable),
        }
    }

    pub fn root(&self) -> &Store {
        &self.stores[0]
    }

    pub fn store(&self, profile: &str) -> Option<&Store> {
        let others = &self.stores[1..];
        let found = others
            .binary_search_by(|store| (*store.dir.name).cmp(profile))
            .ok()
            .map(|at| &others[at]);
        found.or((profile == "default").then(|| self.root()))
    }

    pub fn in_scope(&self, profile: &ProfileName) -> bool {
        self.home
            .scope
            .as_ref()
            .is_none_or(|scope| scope == profile)
    }

    pub fn in_scope_stores(&self) -> impl Iterator<Item = &Store> {
        self.stores
            .iter()
            .filter(|store| self.in_scope(&store.dir.name))
    }

    /// Those in scope and the root, whose database can hold any profile's conversations.
    pub fn stores_holding_scope(&self) -> impl Iterator<Item = (usize, &Store)> {
        self.stores
            .iter()
            .enumerate()
            .filter(|(index, store)| *index == 0 || self.in_scope(&store.dir.name))
    }

    /// Reads the stores in scope side by side. The results are in the stores' order.
    pub fn each_in_scope<'a, T: Send>(
        &'a self,
        read: impl Fn(&'a Store) -> T + Sync + Send,
    ) -> Vec<T> {
        let stores: Vec<_> = self.in_scope_stores().collect();
        stores.into_par_iter().with_max_len(1).map(read).collect()
    }

    /// The problems met so far in these stores.
    pub fn problems_in(&self, stores: &[StoreKind]) -> Vec<Problem> {
        let mut problems = self.problems();
        problems.retain(|problem| stores.contains(&problem.store));
        problems
    }

    /// The problems met so far that bear on the scope.
    pub fn problems(&self) -> Vec<Problem> {
        let all = self
            .stores_holding_scope()
            .flat_map(|(_, store)| store.problems());
        let mut problems: Vec<_> = all
            .filter(|problem| self.in_scope(&problem.profile) || problem.store == StoreKind::State)
            .collect();
        if self.home.scope.is_none() {
            problems.extend(
                self.root()
                    .dir
                    .list(StoreKind::Profiles, PROFILES)
                    .problem()
                    .cloned(),
            );
        }
        problems
    }

    /// Knows every profile's secrets, because one profile's error can quote another's.
    pub fn redactor(&self) -> &Redactor {
        self.redactor.get_or_init(|| {
            let present = self
                .stores
                .iter()
                .flat_map(|store| store.settings().secrets());
            let former = self.memory.iter().flat_map(|memory| memory.secrets());
            let redactor = Redactor::new(present.chain(former));
            if self.revealing {
                redactor.revealing()
            } else {
                redactor
            }
        })
    }

    pub fn job(&self, job: &JobRef) -> Option<&Job> {
        self.store(&job.profile)?.jobs().get(&job.id)
    }

    pub fn place_of(&self, job: &Job) -> JobPlace {
        let store = self
            .stores
            .iter()
            .position(|store| store.dir.name == job.profile);
        JobPlace {
            store: store.unwrap_or_default(),
            position: job.position,
        }
    }

    pub fn job_at(&self, place: JobPlace) -> &Job {
        &self.stores[place.store].jobs().jobs[place.position]
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.in_scope_stores().flat_map(|store| &store.jobs().jobs)
    }

    /// The one live job with this id or name, also as `profile/name`.
    pub fn find_job(&self, typed: &str) -> Result<&Job> {
        let qualified = |job: &Job, rest: &str| {
            typed
                .strip_prefix(&*job.profile)
                .and_then(|after| after.strip_prefix('/'))
                == Some(rest)
        };
        let tests: [&dyn Fn(&Job) -> bool; 4] = [
            &|job| job.id.as_deref() == Some(typed),
            &|job| job.name == typed,
            &|job| job.name.to_lowercase() == typed.to_lowercase(),
            &|job| {
                qualified(job, &job.name) || job.id.as_ref().is_some_and(|id| qualified(job, id))
            },
        ];
        let found = tests
            .iter()
            .map(|test| self.jobs().filter(|job| test(job)).collect::<Vec<_>>())
            .find(|jobs| !jobs.is_empty());
        match found.as_deref() {
            Some([job]) => Ok(job),
            Some(several) => {
                let listed = several.iter().map(|job| {
                    format!(
                        "\n  {}/{}  {}",
                        job.profile,
                        job.id.as_deref().unwrap_or("(no id)"),
                        job.name
                    )
                });
                Err(Error::usage(format!(
                    "\"{typed}\" fits {} jobs:{}",
                    several.len(),
                    listed.collect::<String>()
                ))
                .hint("Name one by its id, with -p PROFILE if the ids are the same."))
            }
            None => Err(
                match self
                    .in_scope_stores()
                    .find_map(|store| store.problem_with(StoreKind::Jobs))
                {
                    Some(problem) => Error::needs_operator(format!(
                        "cannot tell whether a job \"{typed}\" exists: {problem}"
                    ))
                    .hint("Mend that file first."),
                    None => Error::failed(format!(
                        "there is no job \"{typed}\"{}",
                        suggestion(typed, self.jobs().map(|job| job.name.as_str()))
                    ))
                    .hint("`steward jobs` lists them."),
                },
            ),
        }
    }
}
