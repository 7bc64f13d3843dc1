//! One profile's stores, each read when it is first needed and kept until its files change.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use jiff::tz::TimeZone;

use super::io::dir::Database;
use super::link::{LinkedFire, Memo};
use super::stores::chains::SessionsByJob;
use super::stores::outputs::Written;
use crate::home::ProfileDir;
use crate::home::io::change::Sign;
use crate::home::io::problems::Problems;
use crate::home::link::cache::Links;
use crate::home::stores::sessions::Sessions;
use crate::home::stores::{self, CachedStore, outputs};
use crate::model::digest::sha256;
use crate::model::history::definition;
use crate::model::ids::JobId;
use crate::model::release::Release;
use crate::model::slot::Shift;
use crate::model::source::{Problem, Source, StoreKind};
use crate::model::time::Time;
use crate::model::vitals::Vitals;

/// Gives each store a place in the cache, and a method of [`Store`] that returns it.
macro_rules! cached_stores {
    ($($kind:ident => $name:ident: $type:ty,)*) => {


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

            /// Why a cached store cannot be read at all. It is read if it has not been.
            pub fn problem_with(&self, kind: StoreKind) -> Option<&Problem> {
                $(if kind == StoreKind::$kind {
                    return self.cache.$name.source(&self.dir, &self.problems).problem();
                })*
                None
            }

            fn forget_changed(&mut self) -> Vec<StoreKind> {
                let mut changed = Vec::new();
                $(
                    if self.cache.$name.forget_if_changed(&self.dir) {
                    self.problems.forget(&[StoreKind::$kind]);
                    self.problems.forget(<$type>::PARTS);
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
    State => routing: stores::routing::Routing,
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

    fn forget_if_changed(&mut self, dir: &ProfileDir) -> bool {
        let sign = Sign::of_all(&dir.dir, T::FILES);
        if std::mem::replace(&mut self.sign, sign) == sign {
            return false;
        }
        self.source.take();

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
        self.links.recorded_obligations.take();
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
            self.links.forget_surroundings(&self.problems);
        }
        if any_of(&[StoreKind::State]) {
            self.links.unread_tables_checked.take();
            self.links.cron_sessions.take();
            self.links.tool_calls.take();
        }
        if any_of(&[
            StoreKind::Settings,
            StoreKind::Jobs,
            StoreKind::Executions,
            StoreKind::Deliveries,
            StoreKind::State,
        ]) {
            self.links.obligations.take();
            self.links.fires = Default::default();
        }
        if any_of(&[
            StoreKind::Jobs,
            StoreKind::Executions,
            StoreKind::Deliveries,
        ]) {
            self.links.forget_sends();
        }
        if any_of(&[StoreKind::Jobs, StoreKind::Executions]) {
            self.links.last_outputs.take();
            self.links.outputs.take();
            self.links.shifts = Default::default();
            self.links.schedules_shown = Default::default();
            self.links.log_zone.take();
        }
        if any_of(&[StoreKind::Jobs, StoreKind::State]) {
            self.links.traced_names.take();
        }
        if any_of(&[StoreKind::Jobs]) {
            self.links.resumes.take();
            self.links.recorded_names.take();
            self.links.definitions.take();
            self.links.snapshots.take();
        }
        changed
    }

    pub(super) fn forget_recalled(&mut self) {
        self.problems.forget(&[StoreKind::Archive]);
        self.links.recalled = Default::default();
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

    /// Whether a store has failed to be read in full so far.
    pub fn has_problem(&self, kind: StoreKind) -> bool {
        self.problems().iter().any(|problem| problem.store == kind)
    }

    /// The sessions that cron jobs opened in this profile's database.
    pub fn cron_sessions(&self) -> &SessionsByJob {
        self.links.cron_sessions.get_or_init(|| {
            self.sessions(|sessions| sessions.cron_sessions())
                .unwrap_or_default()
        })
    }

    /// The files in each job's output folder, oldest first.
    pub fn outputs(&self) -> &BTreeMap<JobId, Vec<Written>> {
        self.links.outputs.get_or_init(|| {
            let folders = self
                .report(self.dir.list(StoreKind::Outputs, outputs::FOLDER))
                .unwrap_or_default();
            let with_files = |job: JobId| {
                let files = self
                    .report(outputs::list(&self.dir, &job))
                    .unwrap_or_default();
                (job, files)
            };
            folders
                .into_iter()
                .map(JobId::from)
                .map(with_files)
                .collect()
        })
    }

    pub fn outputs_of(&self, job: &str) -> &[Written] {
        self.outputs().get(job).map_or(&[], Vec::as_slice)
    }

    /// A digest of each job's definition, in the order of the jobs.
    pub fn definition_digests(&self) -> &[Box<str>] {
        let digest = |job| sha256(serde_json::json!(definition(job)).to_string()).into();
        self.links
            .definitions
            .get_or_init(|| self.jobs().jobs.iter().map(digest).collect())
    }

    /// Each job's linked fires, and the time from which they include the archive's.
    pub fn linked_fires(&self) -> &Memo<JobId, (Time, Arc<[LinkedFire]>)> {
        &self.links.fires
    }

    /// The schedule that one of a job's outputs names.
    pub fn schedule_in(&self, job: &JobId, output: &Written) -> Option<String> {
        let read = || {
            let header = outputs::header(&self.dir, job, &output.name)?;
            outputs::schedule(&header).map(Into::into)
        };
        let key = (job.clone(), output.name.clone());
        self.links.schedules_shown.get_or_init(&key, read)
    }

    pub fn shifts_of(
        &self,
        job: &JobId,
        work_out: impl FnOnce() -> Vec<(Time, Shift)>,
    ) -> Vec<(Time, Shift)> {
        self.links.shifts.get_or_init(job, work_out)
    }

    /// The zone in which the profile's schedules are read.
    pub fn zone(&self) -> &TimeZone {
        self.settings().zone()
    }

    pub fn knows_job(&self, job: &str) -> bool {
        self.jobs().get(job).is_some() || !self.executions().of(job).is_empty()
    }

    /// Runs `query` on this profile's sessions; `None` when it has none or they cannot be read.
    pub fn sessions<T>(&self, query: impl Fn(&Sessions<'_>) -> rusqlite::Result<T>) -> Option<T> {
        self.report(self.dir.db(Database::State, |db| {
            Sessions::open(db, &self.dir.name)?
                .map(|sessions| query(&sessions))
                .transpose()
        }))?
    }
}
