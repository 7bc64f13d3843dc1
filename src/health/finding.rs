//! What a finding is, how grave each kind is, and which findings explain which.

use std::collections::HashMap;

use serde::Serialize;

use crate::home::Store;
use crate::model::digest::sha256;
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::time::Time;
use crate::text::tone::Tone;

/// Ordered worst first.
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
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

/// Findings of one severity are listed in this order.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    StoreUnreadable,
    WrongOwner,
    ContainerStopped,
    SchedulerStalled,
    JobsLost,
    PromptLost,
    JobMalformed,
    ScriptMissing,
    WorkdirMissing,
    ModelDrift,
    DeliveryNoTarget,
    DeliveryFailed,
    FireStuck,
    JobFailing,
    StoreUnfamiliar,
    SchedulerPaused,
    FireAbandoned,
    FireMissed,
    JobOverdue,
    FireLate,
    SkillMissing,
    FireHollow,
    FireSlow,
    CostSpike,
    OverBudget,
    BudgetUnchecked,
    DeliveryUnverified,
    JobDuplicated,
    JobStateMismatch,
    ObligationUndelivered,
    TokenShared,
    StoreIrregular,
    TimeSuspect,
    RouteInert,
    StorageRisk,
    RecordsMisplaced,
    ProfileLeftover,
    NotepadOrphan,
}

impl Code {
    pub fn word(self) -> String {
        crate::syntax::loose::show(&serde_json::json!(self))
    }

    fn severity(self) -> Severity {
        use Code::*;
        match self {
            StoreUnreadable | WrongOwner | ContainerStopped | SchedulerStalled | JobsLost
            | PromptLost | JobMalformed | ScriptMissing | ModelDrift | DeliveryNoTarget
            | DeliveryFailed | FireStuck | JobFailing => Severity::Error,
            StoreUnfamiliar
            | SchedulerPaused
            | WorkdirMissing
            | FireAbandoned
            | FireMissed
            | JobOverdue
            | FireLate
            | FireHollow
            | FireSlow
            | CostSpike
            | OverBudget
            | BudgetUnchecked
            | SkillMissing
            | DeliveryUnverified
            | JobDuplicated
            | JobStateMismatch
            | ObligationUndelivered
            | TokenShared
            | StoreIrregular
            | TimeSuspect
            | RouteInert
            | StorageRisk
            | RecordsMisplaced
            | ProfileLeftover => Severity::Warning,
            NotepadOrphan => Severity::Info,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// Names it from one run to the next, whatever its message says by then. It is set when findings are grouped.
    pub id: String,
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
    /// The operator has silenced it, here or in Hermes.
    pub acknowledged: bool,
    pub acknowledged_until: Option<Time>,
    /// When it was first recorded.
    pub opened_at: Option<Time>,
    /// The jobs that it reports as lost.
    #[serde(skip)]
    pub lost: Vec<JobId>,
    /// The file, chat or route that it is about, where a profile can have several of one code.
    #[serde(skip)]
    pub subject: String,
    /// The job's place in its file, which also names one that has no id.
    #[serde(skip)]
    pub job_position: Option<usize>,
    /// It stops every tick of its profile.
    #[serde(skip)]
    pub stops_ticks: bool,
    /// It is about a process other than the gateway, so a dead scheduler does not explain it.
    #[serde(skip)]
    pub is_apart_from_gateway: bool,
}

impl Finding {
    pub fn new(
        profile: &ProfileName,
        code: Code,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self {
            profile: profile.clone(),
            job_id: None,
            code,
            severity: code.severity(),
            message: crate::text::one_line(&message.into()),
            hint: hint.into(),
            caused_by: None,
            id: String::new(),
            acknowledged: false,
            acknowledged_until: None,
            opened_at: None,
            lost: Vec::new(),
            subject: String::new(),
            job_position: None,
            stops_ticks: false,
            is_apart_from_gateway: false,
        }
    }

    pub fn about(self, subject: impl ToString) -> Self {
        Self {
            subject: subject.to_string(),
            ..self
        }
    }

    pub fn about_job(self, store: &Store, job: &JobId) -> Self {
        Self {
            job_id: Some(job.clone()),
            job_position: store.jobs().position_of(job),
            ..self
        }
    }

    fn stable_id(&self) -> String {
        let job = self.job_id.as_deref().unwrap_or_default();
        sha256(format!(
            "{}/{}/{job}/{}",
            self.profile,
            self.code.word(),
            self.subject
        ))[..10]
            .into()
    }

    pub fn needs_attention(&self) -> bool {
        self.severity != Severity::Info && !self.acknowledged
    }

    pub fn job(&self) -> Option<JobRef> {
        Some(JobRef::new(&self.profile, self.job_id.as_ref()?))
    }

    pub fn tone(&self) -> Tone {
        match (self.acknowledged, self.severity) {
            (false, Severity::Error) => Tone::Bad,
            (false, Severity::Warning) => Tone::Warn,
            (false, Severity::Info) | (true, _) => Tone::Dim,
        }
    }

    /// For the one word that names the trouble.
    pub fn loud_tone(&self) -> Tone {
        match self.tone() {
            Tone::Bad => Tone::Alarm,
            other => other,
        }
    }

    fn explains(&self, other: &Self) -> bool {
        use Code::*;
        let same_job = self.job_id.is_some() && self.job_id == other.job_id;
        match (self.code, other.code) {
            (_, SchedulerStalled | JobOverdue) if self.stops_ticks => true,
            (ContainerStopped, FireStuck) => true,
            (SchedulerStalled, FireStuck) => !other.is_apart_from_gateway,
            (SchedulerStalled | SchedulerPaused, JobOverdue) | (JobsLost, NotepadOrphan) => true,
            (ScriptMissing | ModelDrift | DeliveryNoTarget, JobFailing)
            | (DeliveryNoTarget, DeliveryFailed)
            | (DeliveryFailed, ObligationUndelivered)
            | (JobFailing, FireAbandoned)
            | (ScriptMissing | SkillMissing, FireHollow)
            | (FireStuck, JobOverdue | FireMissed | FireSlow) => same_job,
            _ => false,
        }
    }
}

/// Sorts findings worst first, with each one that another explains placed after that one.
pub(super) fn group_by_cause(mut findings: Vec<Finding>) -> Vec<Finding> {
    // Causes must be met before what they explain. They sort that way, but for those that stop ticks.
    findings.sort_by(|a, b| {
        (!a.stops_ticks, a.severity, a.code, &a.profile).cmp(&(
            !b.stops_ticks,
            b.severity,
            b.code,
            &b.profile,
        ))
    });
    let mut groups: Vec<Vec<Finding>> = Vec::new();
    let mut groups_of_profile = HashMap::<ProfileName, Vec<usize>>::new();
    for mut finding in findings {
        finding.id = finding.stable_id();
        let candidates = groups_of_profile
            .entry(finding.profile.clone())
            .or_default();
        let explaining = candidates
            .iter()
            .find(|group| groups[**group].iter().any(|cause| cause.explains(&finding)));
        if let Some(&group) = explaining {
            finding.caused_by = Some(groups[group][0].code);
            groups[group].push(finding);
        } else {
            candidates.push(groups.len());
            groups.push(vec![finding]);
        }
    }
    groups.sort_by_key(|group| (group[0].severity, group[0].code));
    groups.into_iter().flatten().collect()
}
