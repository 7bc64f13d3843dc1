//! What a finding is, how grave each kind is, and which findings explain which.

use super::errors;
use crate::model::source::StoreKind;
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
    HomeGone,
    ProfileGone,
    StoreUnreadable,
    WrongOwner,
    ContainerStopped,
    SchedulerStalled,
    ChannelDown,
    JobsLost,
    PromptLost,
    JobMalformed,
    ScriptMissing,
    WorkdirMissing,
    ModelDrift,
    JobBlocked,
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
    InputStale,
    FireSlow,
    CostSpike,
    OverBudget,
    BudgetUnchecked,
    DeliveryUnverified,
    JobDuplicated,
    JobStateMismatch,
    ObligationUndelivered,
    ChatStuck,
    ChatMisbound,
    TokenShared,
    StoreIrregular,
    TimeSuspect,
    RouteInert,
    StorageRisk,
    RecordsMisplaced,
    ProfileLeftover,
    NotepadFull,
    NotepadOrphan,
    ChatPinned,
}

impl Code {
    /// These are not looked for in a paused job, so a pause does not end them.
    pub const OF_ACTIVE_JOBS: &[Self] = &[
        Self::NotepadFull,
        Self::JobFailing,
        Self::DeliveryFailed,
        Self::JobOverdue,
        Self::FireAbandoned,
        Self::FireMissed,
        Self::FireLate,
        Self::FireSlow,
        Self::FireHollow,
        Self::CostSpike,
        Self::DeliveryUnverified,
        Self::DeliveryNoTarget,
        Self::ScriptMissing,
        Self::WorkdirMissing,
        Self::SkillMissing,
        Self::ModelDrift,
        Self::JobBlocked,
        Self::TimeSuspect,
    ];

    /// The stores without which such a finding cannot be known to have ended.
    pub fn rests_on(self) -> &'static [StoreKind] {
        use Code::*;
        use StoreKind::*;
        match self {
            HomeGone | ProfileGone | ContainerStopped | StoreUnreadable | WrongOwner => &[],
            JobMalformed | JobStateMismatch | WorkdirMissing | InputStale => &[Jobs],
            JobFailing | FireAbandoned | FireSlow | JobOverdue => &[Jobs, Executions],
            FireMissed | FireLate | FireHollow => &[Jobs, Executions, Outputs],
            FireStuck | CostSpike | OverBudget | StoreUnfamiliar => &[Jobs, Executions, State],
            DeliveryFailed | DeliveryUnverified => &[Jobs, Executions, Deliveries],
            ObligationUndelivered => &[State, Deliveries],
            SchedulerStalled => &[Jobs, Heartbeat, Vitals],
            SchedulerPaused => &[Jobs, Config, EmergencyStop, Vitals],
            JobsLost | PromptLost => &[Jobs, Outputs, Snapshots],
            ScriptMissing => &[Jobs, Scripts],
            JobBlocked => &[Jobs, Config, Env, Settings, Skills],
            SkillMissing => &[Jobs, Config, Skills],
            JobDuplicated => &[Jobs, Executions, Config, Env, Settings],
            ModelDrift | DeliveryNoTarget | TimeSuspect => &[Jobs, Config, Env, Settings],
            TokenShared | RouteInert | ProfileLeftover => &[Config, Env, Settings],
            StoreIrregular => &[Jobs, Config],
            ChannelDown => &[Vitals],
            ChatStuck | ChatMisbound => &[State, RoutingMirror],
            ChatPinned => &[State, RoutingMirror, Config],
            BudgetUnchecked => &[Jobs],
            StorageRisk => &[Jobs, State, Vitals],
            NotepadFull => &[Jobs, Notepad],
            RecordsMisplaced => &[Jobs, Executions, Notepad, State],
            NotepadOrphan => &[Jobs, Executions, Notepad],
        }
    }

    pub fn word(self) -> String {
        crate::syntax::loose::show(&serde_json::json!(self))
    }

    fn severity(self) -> Severity {
        use Code::*;
        match self {
            HomeGone | ProfileGone | StoreUnreadable | WrongOwner | ContainerStopped
            | SchedulerStalled | JobsLost | PromptLost | JobMalformed | ScriptMissing
            | ModelDrift | JobBlocked | DeliveryNoTarget | DeliveryFailed | FireStuck
            | JobFailing => Severity::Error,
            StoreUnfamiliar
            | SchedulerPaused
            | WorkdirMissing
            | FireAbandoned
            | FireMissed
            | JobOverdue
            | FireLate
            | FireHollow
            | InputStale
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
            NotepadFull => Severity::Warning,
            ChannelDown => Severity::Error,
            ChatStuck | ChatMisbound => Severity::Warning,
            NotepadOrphan | ChatPinned => Severity::Info,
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
    /// What to send in the chat that it is about, where that is the next step.
    pub text_to_send: Option<String>,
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
    /// The message that its next step is about.
    #[serde(skip)]
    pub obligation: Option<std::sync::Arc<crate::model::Obligation>>,
    /// The ids that it had in the profiles that its job has left.
    #[serde(skip)]
    pub former_ids: Vec<String>,
    /// What tells its troubles apart: the digest of its error, or of each lost job. There is at least one.
    #[serde(skip)]
    pub troubles: Vec<String>,
    /// Names a cause that other jobs or profiles can share.
    #[serde(skip)]
    pub cause: Option<String>,
    /// When what it reports began, where an alert depends on that.
    #[serde(skip)]
    pub since: Option<Time>,
    /// The store that it reports as missing.
    #[serde(skip)]
    pub missing_store: Option<StoreKind>,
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
    /// The subject of one about the notes that are stored under a job's name.
    pub const NOTES_UNDER_NAME: &str = "notes under its name";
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
            text_to_send: None,
            caused_by: None,
            id: String::new(),
            acknowledged: false,
            acknowledged_until: None,
            opened_at: None,
            lost: Vec::new(),
            obligation: None,
            former_ids: Vec::new(),
            troubles: vec![String::new()],
            cause: None,
            since: None,
            missing_store: None,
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

    /// A different error is then another trouble.
    pub fn quoting(self, error: Option<&str>) -> Self {
        Self {
            troubles: vec![error.map(errors::digest).unwrap_or_default()],
            ..self
        }
    }

    pub fn id_of(profile: &str, code: Code, job: &str, subject: &str) -> String {
        sha256(format!("{profile}/{}/{job}/{subject}", code.word()))[..10].into()
    }

    pub fn id_of_job(job: &JobRef, code: Code) -> String {
        Self::id_of(&job.profile, code, &job.id, "")
    }

    pub fn stable_id(&self) -> String {
        let job = self.job_id.as_deref().unwrap_or_default();
        Self::id_of(&self.profile, self.code, job, &self.subject)
    }

    /// Its id, and those that it has had.
    pub fn ids(&self) -> Vec<String> {
        std::iter::once(&self.id)
            .chain(&self.former_ids)
            .cloned()
            .collect()
    }

    /// A key for each of its troubles, under which that is acknowledged and told.
    pub fn keys(&self) -> Vec<String> {
        self.troubles
            .iter()
            .map(|trouble| format!("{}/{trouble}", self.id))
            .collect()
    }

    pub fn lost_jobs(&self) -> impl Iterator<Item = JobRef> {
        self.lost.iter().map(|id| JobRef::new(&self.profile, id))
    }

    /// Whether it keeps all of its profile's jobs from running.
    pub fn holds_every_job(&self) -> bool {
        self.stops_ticks
            || matches!(
                self.code,
                Code::SchedulerStalled | Code::SchedulerPaused | Code::StoreUnreadable
            )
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
        let lacks_its_store = self
            .missing_store
            .is_some_and(|store| other.code.rests_on().contains(&store));
        match (self.code, other.code) {
            // These are concluded from what a store does not hold.
            (
                StoreUnreadable,
                JobsLost | NotepadOrphan | RecordsMisplaced | FireMissed | FireLate
                | DeliveryNoTarget | ModelDrift | RouteInert | SkillMissing | TimeSuspect
                | ProfileLeftover | JobBlocked,
            ) => lacks_its_store,
            (_, SchedulerStalled | JobOverdue) if self.stops_ticks => true,
            (ContainerStopped, FireStuck | ChannelDown) => true,
            (SchedulerStalled | ChannelDown, ChannelDown | ChatStuck) => {
                self.cause.is_some() && self.cause == other.cause
            }
            (SchedulerStalled, FireStuck) => !other.is_apart_from_gateway,
            (SchedulerStalled | SchedulerPaused, JobOverdue) | (JobsLost, NotepadOrphan) => true,
            (ScriptMissing | ModelDrift | DeliveryNoTarget, JobFailing)
            | (JobBlocked, JobFailing | DeliveryNoTarget)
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
