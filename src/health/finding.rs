//! What a finding is, and which findings explain which.

use crate::model::ids::{JobId, ProfileName};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Error, Self::Warning, Self::Info];

    pub fn word(self) -> &'static str {
        ["error", "warning", "info"][self as usize]
    }
}

/// In the order in which findings of one severity are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    StoreUnreadable,
    WrongOwner,
    SchedulerStalled,
    JobsLost,
    JobMalformed,
    ScriptMissing,
    ModelDrift,
    DeliveryNoTarget,
    DeliveryFailed,
    FireStuck,
    JobFailing,
    JobOverdue,
    JobStateMismatch,
    ObligationUndelivered,
    TokenShared,
    StoreIrregular,
    TimeSuspect,
    RouteInert,
    StorageRisk,
    NotepadOrphan,
}

impl Code {
    pub fn word(self) -> String {
        crate::model::loose::show(&serde_json::json!(self))
    }

    fn severity(self) -> Severity {
        match self {
            Self::NotepadOrphan => Severity::Info,
            _ if self <= Self::JobFailing => Severity::Error,
            _ => Severity::Warning,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub profile: ProfileName,
    pub job_id: Option<JobId>,
    pub code: Code,
    pub severity: Severity,
    /// What was seen.
    pub message: String,
    /// What to do next.
    pub hint: String,
    /// The code of the leading finding that explains this one.
    pub caused_by: Option<Code>,
    /// The job's place in its file, which also names one that has no id.
    #[serde(skip)]
    pub job_position: Option<usize>,
    /// It stops every tick of its profile.
    #[serde(skip)]
    pub stops_ticks: bool,
}

impl Finding {
    pub fn new(profile: &ProfileName, code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            profile: profile.clone(),
            job_id: None,
            code,
            severity: code.severity(),
            message: crate::model::text::one_line(&message.into()),
            hint: hint.into(),
            caused_by: None,
            job_position: None,
            stops_ticks: false,
        }
    }

    pub fn needs_attention(&self) -> bool {
        self.severity != Severity::Info
    }

    fn explains(&self, other: &Self) -> bool {
        let same_job = self.job_id.is_some() && self.job_id == other.job_id;
        match (self.code, other.code) {
            (_, Code::SchedulerStalled | Code::JobOverdue) if self.stops_ticks => true,
            (Code::SchedulerStalled, Code::JobOverdue | Code::FireStuck) | (Code::JobsLost, Code::NotepadOrphan) => {
                true
            }
            (Code::ScriptMissing | Code::ModelDrift, Code::JobFailing)
            | (Code::DeliveryNoTarget, Code::DeliveryFailed)
            | (Code::DeliveryFailed, Code::ObligationUndelivered)
            | (Code::FireStuck, Code::JobOverdue) => same_job,
            _ => false,
        }
    }
}

pub(super) fn group_by_cause(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|a, b| (a.severity, a.code, &a.profile).cmp(&(b.severity, b.code, &b.profile)));
    let mut by_profile = std::collections::HashMap::<ProfileName, Vec<usize>>::new();
    let mut groups: Vec<Vec<Finding>> = Vec::new();
    // A cause always sorts before what it explains, unless it is a mere irregularity that stops ticks.
    let (first, rest): (Vec<_>, Vec<_>) = findings.into_iter().partition(|finding| finding.stops_ticks);
    for mut finding in first.into_iter().chain(rest) {
        let candidates = by_profile.entry(finding.profile.clone()).or_default();
        match candidates.iter().find(|group| groups[**group].iter().any(|cause| cause.explains(&finding))) {
            Some(group) => {
                finding.caused_by = Some(groups[*group][0].code);
                groups[*group].push(finding);
            }
            None => {
                candidates.push(groups.len());
                groups.push(vec![finding]);
            }
        }
    }
    groups.sort_by_key(|group| (group[0].severity, group[0].code));
    groups.into_iter().flatten().collect()
}
