//! A home's stores, each read when first needed and kept until its files change.

use super::files::Sign;
use super::jobs::JobsFile;
use super::obligations::Obligations;
use super::overview::Surroundings;
use super::runs::Runs;
use super::sessions::OpenedByJob;
use super::settings::Settings;
use super::stubs::JobFires;
use super::targets::{Addresses, Targets, home_channels};
use super::{ACCESS, CONFIG, DELIVERIES, ENV, EXECUTIONS, Home, JOBS, NOTEPAD, ProfileDir, STATE, SUBSCRIPTIONS};
use super::{notes, profile, routing, vitals};
use crate::model::binding::Binding;
use crate::model::error::{Error, Result};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::job::Job;
use crate::model::profile::{Profile, Route, Vitals};
use crate::model::secret::Redactor;
use crate::model::source::{Problem, Source};
use crate::model::text::suggestion;
use jiff::tz::TimeZone;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

const DIRECTORY: &str = "channel_directory.json";
/// The files behind each group of cached values, in the order that [`Store::refresh`] takes them.
const WATCHED: [&[&str]; 6] = [
    &[
        CONFIG,
        ENV,
        SUBSCRIPTIONS,
        ACCESS,
        DIRECTORY,
        "gateway.json",
        "SOUL.md",
        "AGENTS.md",
        "pairing",
        "platforms/pairing",
    ],
    &[JOBS, "scripts", "state-snapshots"],
    &[EXECUTIONS, "cron/executions.db-wal"],
    &[STATE, "state.db-wal", routing::MIRROR, DELIVERIES, "cron/deliveries.db-wal"],
    &[NOTEPAD, "cron/notepad.db-wal"],
    &vitals::FILES,
];

/// One profile's stores. Whatever cannot be read is noted as a problem and reads as empty;
/// callers that must tell the two apart ask for the [`Source`].
pub struct Store {
    pub dir: ProfileDir,
    signs: [u64; WATCHED.len()],
    problems: Mutex<BTreeMap<String, Problem>>,
    configured: Configured,
    jobs: OnceLock<Source<JobsFile>>,
    pub(super) surroundings: OnceLock<Surroundings>,
    runs: OnceLock<Source<Runs>>,
    conversations: Conversations,
    pub(super) opened: OnceLock<OpenedByJob>,
    pub(super) fires: OnceLock<Vec<Arc<JobFires>>>,
    note_counts: OnceLock<BTreeMap<JobId, usize>>,
    vitals: OnceLock<Vitals>,
}

#[derive(Default)]
struct Configured {
    settings: OnceLock<Settings>,
    profile: OnceLock<Profile>,
    addresses: OnceLock<Addresses>,
    zone: OnceLock<(TimeZone, bool)>,
}

#[derive(Default)]
struct Conversations {
    routing: OnceLock<Vec<Arc<Binding>>>,
    obligations: OnceLock<Obligations>,
    open_obligations: OnceLock<Obligations>,
}

impl Store {
    pub fn new(dir: ProfileDir) -> Self {
        Self {
            dir,
            signs: Default::default(),
            problems: Mutex::default(),
            configured: Configured::default(),
            jobs: OnceLock::new(),
            surroundings: OnceLock::new(),
            runs: OnceLock::new(),
            conversations: Conversations::default(),
            opened: OnceLock::new(),
            fires: OnceLock::new(),
            note_counts: OnceLock::new(),
            vitals: OnceLock::new(),
        }
    }

    /// Forgets what has changed on disk.
    fn refresh(&mut self) -> Changes {
        let mut signs = WATCHED.map(|files| Sign::of_all(&self.dir.dir, files));
        // A process can die without touching a file.
        signs[5] ^= u64::from(
            self.vitals.get().is_some_and(|vitals| vitals.gateway_process_alive)
                && !vitals::read(&self.dir).gateway_process_alive,
        );
        let changed: [bool; WATCHED.len()] = std::array::from_fn(|group| signs[group] != self.signs[group]);
        self.signs = signs;
        let stale = WATCHED.iter().zip(changed).filter(|(_, changed)| *changed).flat_map(|(files, _)| *files);
        let problems = self.problems.get_mut().unwrap_or_else(PoisonError::into_inner);
        stale.for_each(|file| problems.retain(|path, _| !path[self.dir.prefix.len()..].starts_with(file)));
        let [settings, jobs, runs, state, notes, vitals] = changed;
        fn reset<T: Default>(cached: &mut T, stale: bool) {
            if stale {
                *cached = T::default();
            }
        }
        reset(&mut self.configured, settings);
        reset(&mut self.jobs, jobs);
        reset(&mut self.surroundings, jobs || vitals || settings);
        reset(&mut self.runs, runs);
        reset(&mut self.conversations, state);
        reset(&mut self.opened, state);
        reset(&mut self.fires, settings || jobs || runs || state);
        reset(&mut self.note_counts, notes);
        reset(&mut self.vitals, vitals);
        Changes { any: changed.contains(&true), plannable: settings || jobs || runs || notes, settings }
    }

    pub fn note(&self, problem: Problem) {
        self.problems.lock().unwrap_or_else(PoisonError::into_inner).entry(problem.path.clone()).or_insert(problem);
    }

    /// The value if there is one, noting the problem if there is one.
    pub fn report<T>(&self, source: Source<T>) -> Option<T> {
        source.known().unwrap_or_else(|problem| {
            self.note(problem);
            None
        })
    }

    /// What could not be read so far.
    pub fn problems(&self) -> Vec<Problem> {
        self.problems.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    pub fn settings(&self) -> &Settings {
        self.configured.settings.get_or_init(|| {
            let settings = Settings::read(&self.dir);
            settings.problems.iter().cloned().for_each(|problem| self.note(problem));
            settings
        })
    }

    pub fn profile(&self) -> &Profile {
        self.configured.profile.get_or_init(|| profile::read(self))
    }

    pub fn routes(&self) -> Vec<Route> {
        profile::routes(self.settings(), self.dir.flavor)
    }

    pub fn multiplexes(&self) -> bool {
        profile::multiplexes(self.settings(), self.dir.flavor)
    }

    pub fn addresses(&self) -> &Addresses {
        self.configured.addresses.get_or_init(|| Addresses {
            homes: home_channels(self.settings()),
            // Only a cache of names, so a bad one is no problem.
            directory: self.dir.json(DIRECTORY).into_present().unwrap_or_default().value,
        })
    }

    /// The profile's zone, and whether it is configured rather than the host's.
    pub fn zone(&self) -> (&TimeZone, bool) {
        let (zone, configured) =
            self.configured.zone.get_or_init(|| (self.settings().zone(), self.settings().own_zone().is_some()));
        (zone, *configured)
    }

    pub fn jobs_source(&self) -> &Source<JobsFile> {
        self.jobs.get_or_init(|| {
            let source = JobsFile::read(&self.dir, JOBS);
            source
                .problem()
                .or(source.present().and_then(|file| file.stray.as_ref()))
                .into_iter()
                .for_each(|problem| self.note(problem.clone()));
            source
        })
    }

    pub fn jobs(&self) -> &JobsFile {
        static NONE: LazyLock<JobsFile> = LazyLock::new(JobsFile::default);
        self.jobs_source().present().unwrap_or(&NONE)
    }

    pub fn runs_source(&self) -> &Source<Runs> {
        self.runs.get_or_init(|| {
            let source = self.dir.db(EXECUTIONS, Runs::read);
            source.problem().into_iter().for_each(|problem| self.note(problem.clone()));
            source
        })
    }

    pub fn runs(&self) -> &Runs {
        static NONE: LazyLock<Runs> = LazyLock::new(Runs::default);
        self.runs_source().present().unwrap_or(&NONE)
    }

    pub fn knows_job(&self, job: &str) -> bool {
        self.jobs().get(job).is_some() || !self.runs().of(job).is_empty()
    }

    pub fn routing(&self) -> &[Arc<Binding>] {
        self.conversations.routing.get_or_init(|| routing::read(self))
    }

    pub fn obligations(&self) -> &Obligations {
        self.conversations.obligations.get_or_init(|| Obligations::read(self, false))
    }

    /// At least those that are not delivered.
    pub fn open_obligations(&self) -> &Obligations {
        let all = self.conversations.obligations.get();
        all.unwrap_or_else(|| self.conversations.open_obligations.get_or_init(|| Obligations::read(self, true)))
    }

    pub fn note_counts(&self) -> &BTreeMap<JobId, usize> {
        self.note_counts.get_or_init(|| self.report(notes::counts(&self.dir)).unwrap_or_default())
    }

    pub fn vitals(&self) -> &Vitals {
        self.vitals.get_or_init(|| vitals::read(&self.dir))
    }
}

#[derive(Clone, Copy, Default)]
pub struct Changes {
    pub any: bool,
    /// Something that a plan rests on.
    pub plannable: bool,
    settings: bool,
}

pub struct Reader {
    pub home: Home,
    /// The root first.
    pub stores: Vec<Store>,
    redactor: OnceLock<Redactor>,
    revealing: bool,
}

impl Reader {
    pub fn new(home: &Home) -> Self {
        Self {
            stores: home.profiles().into_iter().map(Store::new).collect(),
            home: home.clone(),
            redactor: OnceLock::new(),
            revealing: false,
        }
    }

    /// Whether to show text that merely looks like a credential.
    pub fn reveal(&mut self, revealing: bool) {
        if std::mem::replace(&mut self.revealing, revealing) != revealing {
            self.redactor.take();
        }
    }

    /// Looks for changes, by file sizes and times alone.
    pub fn poll(&mut self) -> Changes {
        let mut all = Changes::default();
        if !self.home.profiles().iter().eq(self.stores.iter().map(|store| &store.dir)) {
            *self = Self { revealing: self.revealing, ..Self::new(&self.home) };
        }
        for changes in self.stores.iter_mut().map(Store::refresh) {
            all = Changes {
                any: all.any || changes.any,
                plannable: all.plannable || changes.plannable,
                settings: all.settings || changes.settings,
            };
        }
        if all.settings {
            self.redactor.take();
        }
        all
    }

    /// Frees the list of all fires and what it rests on, which are read again when they are next wanted.
    pub fn forget_fires(&mut self) {
        for store in &mut self.stores {
            (store.fires, store.opened, store.conversations.obligations) = Default::default();
        }
    }

    pub fn root(&self) -> &Store {
        &self.stores[0]
    }

    pub fn store(&self, profile: &str) -> Option<&Store> {
        let others = &self.stores[1..];
        let found = others.binary_search_by(|store| (*store.dir.name).cmp(profile)).ok().map(|at| &others[at]);
        found.or((profile == "default").then(|| self.root()))
    }

    pub fn in_scope(&self, profile: &ProfileName) -> bool {
        self.home.scope.as_ref().is_none_or(|scope| scope == profile)
    }

    pub fn in_scope_stores(&self) -> impl Iterator<Item = &Store> {
        self.stores.iter().filter(|store| self.in_scope(&store.dir.name))
    }

    /// Those in scope and the root, whose database can hold any profile's conversations.
    pub fn stores_holding_scope(&self) -> impl Iterator<Item = (usize, &Store)> {
        self.stores.iter().enumerate().filter(|(index, store)| *index == 0 || self.in_scope(&store.dir.name))
    }

    /// Reads the stores in scope on two threads: enough to hide waiting, and light on a small server.
    pub fn each_in_scope(&self, read: impl Fn(&Store) + Sync) {
        let (stores, next): (Vec<_>, _) = (self.in_scope_stores().collect(), AtomicUsize::new(0));
        let work =
            || std::iter::from_fn(|| stores.get(next.fetch_add(1, Ordering::Relaxed))).for_each(|store| read(store));
        std::thread::scope(|threads| {
            if stores.len() > 3 {
                threads.spawn(work);
            }
            work();
        });
    }

    /// The problems met so far that bear on the scope.
    pub fn problems(&self) -> Vec<Problem> {
        let all = self.stores_holding_scope().flat_map(|(_, store)| store.problems());
        all.filter(|problem| self.in_scope(&problem.profile) || problem.path == STATE).collect()
    }

    /// Knows every profile's secrets, because one profile's error can quote another's.
    pub fn redactor(&self) -> &Redactor {
        self.redactor.get_or_init(|| {
            let redactor = Redactor::new(self.stores.iter().flat_map(|store| store.settings().secrets()));
            if self.revealing { redactor.revealing() } else { redactor }
        })
    }

    pub fn job(&self, job: &JobRef) -> Option<&Job> {
        self.store(&job.profile)?.jobs().get(&job.id)
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.in_scope_stores().flat_map(|store| &store.jobs().jobs)
    }

    pub fn targets(&self, job: &Job) -> Targets {
        let resolve = |store: &Store| store.addresses().resolve(&job.deliver, job.origin.as_deref());
        let own = self.store(&job.profile).map(resolve).unwrap_or_default();
        // A multiplexing gateway runs every profile with the root's variables too.
        if own.unresolved.is_empty() || !self.root().multiplexes() {
            return own;
        }
        Some(resolve(self.root())).filter(|shared| shared.unresolved.len() < own.unresolved.len()).unwrap_or(own)
    }

    /// The one live job with this id or name, also as `profile/name`.
    pub fn find_job(&self, typed: &str) -> Result<&Job> {
        let qualified = |job: &Job, rest: &str| {
            typed.strip_prefix(&*job.profile).and_then(|after| after.strip_prefix('/')) == Some(rest)
        };
        let tests: [&dyn Fn(&Job) -> bool; 4] = [
            &|job| job.id.as_deref() == Some(typed),
            &|job| job.name == typed,
            &|job| job.name.to_lowercase() == typed.to_lowercase(),
            &|job| qualified(job, &job.name) || job.id.as_ref().is_some_and(|id| qualified(job, id)),
        ];
        let found = tests
            .iter()
            .map(|test| self.jobs().filter(|job| test(job)).collect::<Vec<_>>())
            .find(|jobs| !jobs.is_empty());
        match found.as_deref() {
            Some([job]) => Ok(job),
            Some(several) => {
                let listed = several
                    .iter()
                    .map(|job| format!("\n  {}/{}  {}", job.profile, job.id.as_deref().unwrap_or("(no id)"), job.name));
                Err(Error::usage(format!("\"{typed}\" fits {} jobs:{}", several.len(), listed.collect::<String>()))
                    .hint("Name one by its id, with -p PROFILE if the ids are the same."))
            }
            None => Err(match self.in_scope_stores().find_map(|store| store.jobs_source().problem()) {
                Some(problem) => {
                    Error::needs_operator(format!("cannot tell whether a job \"{typed}\" exists: {problem}"))
                        .hint("Mend that file first.")
                }
                None => Error::failed(format!(
                    "there is no job \"{typed}\"{}",
                    suggestion(typed, self.jobs().map(|job| job.name.as_str()))
                ))
                .hint("`steward jobs` lists them."),
            }),
        }
    }
}
