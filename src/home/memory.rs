//! What Steward itself remembers of a home. It is kept elsewhere, and a reader is only handed a way to ask.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::home::io::change::Sign;
use crate::model::activity::Stopped;
use crate::model::error::Result;
use crate::model::fire::{ArchivedFire, Run};
use crate::model::history::{Move, Trace};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::obligation::RecordedObligations;
use crate::model::slot::Outage;
use crate::model::source::StoreKind;
use crate::model::time::Time;
use crate::text::secret::Secret;

pub trait Memory: Send + Sync {
    /// The file that a failure is reported against.
    fn place(&self) -> String;
    /// It changes whenever an answer may have.
    fn sign(&self) -> [Option<Sign>; 2];
    /// Steward's own applies and the versions that it has recorded, of one job and its notes or of everything.
    fn traces(&self, job: Option<&JobRef>) -> Result<Vec<Trace>>;
    /// The jobs that those traces show with more than one schedule. It is much quicker than reading them.
    fn rescheduled(&self, profile: &ProfileName) -> Result<BTreeSet<JobId>>;
    /// The recorded fires of a job that were claimed from a time on.
    fn fires(&self, job: &JobRef, since: Time) -> Result<Vec<(Run, ArchivedFire)>>;
    /// When a job's recorded fire was claimed that has `later` others between it and `before`.
    fn fire_time(&self, job: &JobRef, before: Time, later: usize) -> Result<Option<Time>>;
    /// The jobs of which anything is recorded.
    fn jobs(&self, profile: &ProfileName) -> Result<Vec<JobId>>;
    /// The last name of every job that has been recorded.
    fn names(&self, profile: &ProfileName) -> Result<BTreeMap<JobId, String>>;
    /// The times of which Hermes may have pruned fires before they were recorded.
    fn gaps(&self, profile: &ProfileName) -> Result<Vec<(Time, Time)>>;
    /// The secrets that the home has had while it was recorded, also those that it has replaced since.
    fn secrets(&self) -> Vec<Secret>;

    /// The profiles of which any job has been recorded.
    fn profiles(&self) -> Result<Vec<ProfileName>>;

    /// The stores that had content when they were last recorded.
    fn stores_seen(&self) -> Result<Vec<(ProfileName, StoreKind)>>;

    /// The jobs that a profile had when it was last recorded, and when that was.
    fn last_jobs(&self, profile: &ProfileName) -> Result<(Vec<JobId>, Time)>;

    /// The jobs that Steward has moved between profiles, oldest first.
    fn moves(&self) -> Result<Arc<[Move]>>;

    /// The undelivered messages that were recorded, and those that were dismissed.
    fn obligations(&self) -> Result<RecordedObligations>;
    /// The masked text of one of those.
    fn obligation_text(&self, store: &ProfileName, id: &str) -> Result<Option<String>>;
    /// The fires whose claims Steward has withdrawn, or is withdrawing.
    fn stops(&self) -> Result<Arc<[Stopped]>>;

    fn outages(&self, profile: &ProfileName) -> Result<Vec<Outage>>;
}
