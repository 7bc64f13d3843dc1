//! What has been worked out from one profile's stores, kept for as long as they are unchanged.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use super::linked_fire::LinkedFire;
use super::memo::Memo;
use crate::home::io::filesystem::Unwritable;
use crate::home::io::problems::Problems;
use crate::home::stores::chains::SessionsByJob;
use crate::home::stores::jobs::JobsFile;
use crate::home::stores::logged_sends::LoggedSends;
use crate::home::stores::outputs::Written;
use crate::home::stores::resumes::Resume;
use crate::home::stores::skill_needs::Need;
use crate::home::stores::skills::SkillFault;
use crate::model::history::Move;
use crate::model::obligation::RecordedObligations;
use crate::model::{
    FireId, Hollow, Job, JobId, LogZone, Obligation, Profile, Shift, StoreKind, Surface, Time,
    Trace,
};

type LocalSigns = Arc<[(Time, bool)]>;

/// The values that one field was seen to have, oldest first. An empty one is not set.
pub(super) type Sightings = Vec<(Time, String)>;

/// A job's `deliver` and `failure_deliver`, as far as Steward's journal and archive have them.
pub(super) struct TargetHistory {
    pub deliver: Sightings,
    pub failure_deliver: Sightings,
}

/// What Steward's own memory has answered, kept until the ledger, the archive or a job changes.
#[derive(Default)]
pub struct Recalled {
    /// These two are the whole home's, kept with the root.
    pub moves: OnceLock<Arc<[Move]>>,
    pub(super) obligations: OnceLock<RecordedObligations>,
    pub rescheduled: OnceLock<BTreeSet<JobId>>,
    pub(super) target_histories: Memo<JobId, Arc<TargetHistory>>,
    /// When the archive last recorded the profile's jobs.
    pub(super) last_look: OnceLock<Time>,
}

#[derive(Default)]
pub struct Links {
    pub recalled: Recalled,
    pub(super) profile: OnceLock<Profile>,
    pub(super) home_channels: OnceLock<Vec<Surface>>,
    pub(super) surroundings: OnceLock<Surroundings>,
    pub unread_tables_checked: OnceLock<()>,
    pub cron_sessions: OnceLock<SessionsByJob>,
    pub outputs: OnceLock<BTreeMap<JobId, Vec<Written>>>,
    pub obligations: OnceLock<Obligations>,
    /// The whole home's, kept with the root.
    pub recorded_obligations: OnceLock<RecordedObligations>,
    /// Each job's fires, and the time from which they include the archive's.
    pub fires: Memo<JobId, (Time, Arc<[LinkedFire]>)>,
    /// The schedule that an output names, by its job and its file's name.
    pub schedules_shown: Memo<(JobId, Arc<str>), Option<String>>,
    pub last_outputs: OnceLock<LastOutputs>,
    /// These also rest on `state.db`, which every message changes. They are kept until a job or a run changes.
    pub shifts: Memo<JobId, Vec<(Time, Shift)>>,
    pub resumes: OnceLock<Vec<Resume>>,
    pub log_zone: OnceLock<LogZone>,
    pub(super) settings_written: OnceLock<Option<Time>>,
    pub(super) logged_sends: OnceLock<LoggedSends>,
    /// The chat of each resend, and the time for which it was in the queue.
    pub(super) resend_times: OnceLock<Vec<(Surface, RangeInclusive<Time>)>>,
    /// For each job, the fires that show whether it was local.
    pub(super) local_signs: Memo<JobId, LocalSigns>,
    pub recorded_names: OnceLock<BTreeMap<JobId, String>>,
    pub traced_names: OnceLock<BTreeMap<JobId, String>>,
    pub definitions: OnceLock<Vec<Box<str>>>,
    pub tool_calls: OnceLock<Vec<Trace>>,
    /// Each snapshot's time, its folder, and its jobs.
    pub snapshots: OnceLock<Vec<(Time, String, JobsFile)>>,
}

impl Links {
    pub fn forget_settings(&mut self) {
        self.profile.take();
        self.home_channels.take();
        self.settings_written.take();
    }

    pub fn forget_sends(&mut self) {
        self.logged_sends.take();
        self.resend_times.take();
        self.local_signs = Default::default();
    }

    /// Their folders are too many to watch, so they are looked at again with each tick of the scheduler.
    pub fn forget_surroundings(&mut self, problems: &Problems) {
        self.surroundings.take();
        self.outputs.take();
        problems.forget(&[
            StoreKind::Scripts,
            StoreKind::Skills,
            StoreKind::Snapshots,
            StoreKind::Outputs,
        ]);
    }
}

/// The obligations kept in one profile's databases, without their content.
#[derive(Default)]
pub struct Obligations {
    /// Oldest first.
    pub all: Vec<Arc<Obligation>>,
    pub by_fire: HashMap<FireId, Vec<Arc<Obligation>>>,
    /// The later copies of each reply, by its id.
    pub by_reply: HashMap<String, Vec<Arc<Obligation>>>,
}

impl Obligations {
    pub fn created_within(&self, from: Time, to: Time) -> impl Iterator<Item = &Arc<Obligation>> {
        let first = self
            .all
            .partition_point(|obligation| obligation.created_at < from);
        self.all[first..]
            .iter()
            .take_while(move |obligation| obligation.created_at <= to)
    }
}

/// How a profile's jobs stand with the files around them.
#[derive(Default)]
pub struct Surroundings {
    pub missing_scripts: BTreeSet<String>,
    pub missing_workdirs: BTreeSet<String>,
    /// For each job, by id, the first of its skills that Hermes would skip.
    pub missing_skills: BTreeMap<JobId, (String, SkillFault)>,
    /// For each job, by id, the first of its skills that is not set up, and what that needs.
    pub unready_skills: BTreeMap<JobId, (String, Need)>,
    /// The newest snapshot of `jobs.json`: its path in the profile, and those of its jobs that are no longer live.
    pub snapshot: Option<(String, Vec<Job>)>,
    /// For each job whose prompt has shrunk to its name or to nothing, a file that holds the fuller one.
    pub fuller_prompts: BTreeMap<JobId, String>,
    /// The jobs that have left outputs and are in no profile's `jobs.json`.
    pub vanished_jobs: Vec<VanishedJob>,
    /// Files whose owner is not the home's, each with that owner.
    pub foreign_files: Vec<(&'static str, u32)>,
    pub owner: u32,
    /// The filesystem's type, when `state.db` uses WAL on one that cannot share memory.
    pub risky_filesystem: Option<&'static str>,
    pub cron_unwritable: Option<Unwritable>,
    pub is_disk_full: bool,
    pub not_in_snapshot: Vec<crate::home::stores::snapshots::LeftOut>,
    /// The folder has none of the files by which Hermes recognises a profile.
    pub is_leftover: bool,
}

pub struct VanishedJob {
    pub id: JobId,
    pub name: String,
    pub is_recurring: bool,
    pub last_run: Time,
}

/// What the newest file in each output folder says.
#[derive(Default)]
pub struct LastOutputs {
    /// The active jobs whose last run was hollow.
    pub hollow: HashMap<JobId, Hollow>,
    pub removed_one_shots: Vec<RemovedOneShot>,
}

/// A one-shot that Hermes removed without running it.
pub struct RemovedOneShot {
    pub id: JobId,
    pub name: String,
    pub due: Time,
}
