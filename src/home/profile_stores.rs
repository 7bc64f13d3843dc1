//! One profile's stores, each read when it is first needed and kept until its files change.

use crate::home::io::change::Sign;
use crate::home::io::problems::Problems;
use crate::home::link::CostSpike;
use crate::home::link::cache::Links;
use crate::home::stores::sessions::Sessions;
use crate::home::stores::{self, CachedStore};
use crate::home::{ProfileDir, STATE};
use crate::model::binding::Binding;
use crate::model::digest::sha256;
use crate::model::history::definition;
use crate::model::ids::JobId;
use crate::model::release::Release;
use crate::model::slot::Shift;
use crate::model::source::{Problem, Source};
use crate::model::time::Time;
use crate::model::vitals::Vitals;
use jiff::tz::TimeZone;
use std::sync::{Arc, OnceLock, PoisonError};

/// Gives each store a [`StoreKind`], a place in the cache and a method of [`Store`] that returns it.
macro_rules! cached_stores {
    ($($kind:ident => $name:ident: $type:ty,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum StoreKind {
            $($kind,)*
        }

        #[derive(Default)]
        struct Cache {
            $($name: Cached<$type>,)*
        }

        impl Store {
            $(
                /// Empty while it is absent or unreadable; [`Store::problem_with`] tells the two apart.
                pub fn $name(&self) -> &$type {
                    self.cache.$name.value(&self.dir, &self.problems)
                }
            )*

            /// Why a store cannot be read at all.
            pub fn problem_with(&self, kind: StoreKind) -> Option<&Problem> {
                match kind {
                    $(StoreKind::$kind => self.cache.$name.source(&self.dir, &self.problems).problem(),)*
                }
            }

            fn forget_changed(&mut self) -> Vec<StoreKind> {
                let mut changed = Vec::new();
                $(
                    if self.cache.$name.forget_if_changed(&self.dir, &self.problems) {
                        changed.push(StoreKind::$kind);
                    }
                )*
                changed
            }
        }
    };
}

cached_stores! {
    Settings => settings: stores::settings::Settings,
    Access => access: stores::access::AccessFiles,
    Channels => channels: stores::channels::ChannelDirectory,
    Release => release: Release,
    Jobs => jobs: stores::jobs::JobsFile,
    Executions => executions: stores::executions::Executions,
    Deliveries => deliveries: stores::deliveries::Deliveries,
    Routing => routing: stores::routing::Routing,
    Notepad => note_counts: stores::notepad::NoteCounts,
    Vitals => vitals: Vitals,
    Restarts => restarts: stores::gateway_lives::Restarts,
    EmergencyStop => emergency_stop: stores::emergency_stop::Engaged,
}

#[derive(Default)]
struct Cached<T> {
    source: OnceLock<Source<T>>,
    empty: T,
    /// The sign of its files at the last poll.
    sign: u64,
}

impl<T: CachedStore> Cached<T> {
    fn source(&self, dir: &ProfileDir, problems: &Problems) -> &Source<T> {
        self.source.get_or_init(|| {
            let source = T::read(dir, problems);
            if let Some(problem) = source.problem() {
                problems.note(problem.clone());
            }
            source
        })
    }

    fn value(&self, dir: &ProfileDir, problems: &Problems) -> &T {
        self.source(dir, problems).present().unwrap_or(&self.empty)
    }

    fn forget_if_changed(&mut self, dir: &ProfileDir, problems: &Problems) -> bool {
        let sign = Sign::of_all(&dir.dir, T::FILES);
        if std::mem::replace(&mut self.sign, sign) == sign {
            return false;
        }
        self.source.take();
        for file in T::FILES {
            problems.forget(&format!("{}{file}", dir.prefix));
        }
        true
    }
}

pub struct Store {
    pub dir: ProfileDir,
    problems: Problems,
    cache: Cache,
    pub(super) links: Links,
}

impl Store {
    pub fn new(dir: ProfileDir) -> Self {
        Self {
            dir,
            problems: Problems::default(),
            cache: Cache::default(),
            links: Links::default(),
        }
    }

    /// Forgets what has changed on disk and what was worked out from it, and says which stores those were.
    pub(super) fn refresh(&mut self) -> Vec<StoreKind> {
        let mut changed = self.forget_changed();
        // A process can die without touching a file.
        let vitals = self.cache.vitals.source.get().and_then(Source::present);
        if vitals.is_some_and(|vitals| stores::vitals::has_died_since(&self.dir, vitals)) {
            self.cache.vitals.source.take();
            changed.push(StoreKind::Vitals);
        }
        let any_of = |kinds: &[StoreKind]| kinds.iter().any(|kind| changed.contains(kind));
        if any_of(&[
            StoreKind::Settings,
            StoreKind::Access,
            StoreKind::Channels,
            StoreKind::Vitals,
        ]) {
            self.links.forget_settings();
        }
        if any_of(&[StoreKind::Settings, StoreKind::Jobs, StoreKind::Vitals]) {
            self.links.forget_surroundings(&self.dir, &self.problems);
        }
        if any_of(&[StoreKind::Routing]) {
            self.links.unread_tables_checked.take();
            self.links.opened.take();
            self.links.tool_calls.take();
        }
        if any_of(&[
            StoreKind::Settings,
            StoreKind::Jobs,
            StoreKind::Executions,
            StoreKind::Deliveries,
            StoreKind::Routing,
        ]) {
            self.links.forget_fires();
            self.links.open_obligations.take();
        }
        if any_of(&[StoreKind::Jobs, StoreKind::Executions]) {
            self.links.last_outputs.take();
            self.links.cost_spikes.take();
            self.links.shifts = Default::default();
            self.links.log_zone.take();
        }
        if any_of(&[StoreKind::Jobs]) {
            self.links.recorded_names.take();
            self.links.definitions.take();
            self.links.snapshots.take();
        }
        changed
    }

    pub(super) fn forget_lists(&mut self) {
        self.links.forget_fires();
        self.links.opened.take();
        self.cache.routing.source.take();
    }

    /// The value if there is one, noting the problem if there is one.
    pub fn report<T>(&self, source: Source<T>) -> Option<T> {
        self.problems.report(source)
    }

    pub fn note(&self, problem: Problem) {
        self.problems.note(problem);
    }

    /// What could not be read so far.
    pub fn problems(&self) -> Vec<Problem> {
        self.problems.all()
    }

    pub fn cost_spikes(&self, work_out: impl FnOnce() -> Vec<CostSpike>) -> &[CostSpike] {
        self.links.cost_spikes.get_or_init(work_out)
    }

    /// A digest of each job's definition, in the order of the jobs.
    pub fn definition_digests(&self) -> &[Box<str>] {
        let digest = |job| sha256(serde_json::json!(definition(job)).to_string()).into();
        self.links
            .definitions
            .get_or_init(|| self.jobs().jobs.iter().map(digest).collect())
    }

    pub fn shifts_of(
        &self,
        job: &JobId,
        work_out: impl FnOnce() -> Vec<(Time, Shift)>,
    ) -> Vec<(Time, Shift)> {
        let mut known = self
            .links
            .shifts
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        known.entry(job.clone()).or_insert_with(work_out).clone()
    }

    /// The zone in which the profile's schedules are read.
    pub fn zone(&self) -> &TimeZone {
        self.settings().zone()
    }

    pub fn knows_job(&self, job: &str) -> bool {
        self.jobs().get(job).is_some() || !self.executions().of(job).is_empty()
    }

    /// At least the bindings that name a session or have a key, without reading all of [`Store::routing`].
    pub fn bindings_about(&self, session: &str, key: Option<&str>) -> Vec<Arc<Binding>> {
        stores::routing::bindings_about(&self.dir, &self.problems, session, key)
    }

    /// Runs `query` on this profile's sessions; `None` when it has none or they cannot be read.
    pub fn sessions<T>(&self, query: impl Fn(&Sessions<'_>) -> rusqlite::Result<T>) -> Option<T> {
        self.report(self.dir.db(STATE, |db| {
            Sessions::open(db, &self.dir.name)?
                .map(|sessions| query(&sessions))
                .transpose()
        }))?
    }
}
