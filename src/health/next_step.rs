//! What to do about a finding, as a command that can be typed. The interface offers the same on a key.

use super::finding::{Code, Finding};
use crate::home::Reader;
use crate::model::{Field, JobRef, ProfileName, Time};
use crate::query::{changes, fires};
use crate::text::shell_word;

#[derive(Clone, Debug, PartialEq)]
pub enum NextStep {
    /// With the fire's key, and what is typed for it.
    Story(JobRef, String, String),
    Changes(JobRef),
    /// With the change's id.
    Undo(JobRef, String),
    Slots(JobRef),
    Costs(Option<JobRef>),
    Logs(ProfileName),
    Chats(ProfileName),
    Show(JobRef),
    Pin(JobRef),
    Trigger(JobRef),
    Pause(JobRef),
    Resume(JobRef),
}

/// A job as it is typed.
pub fn job_words(reader: &Reader, job: &JobRef) -> String {
    let is_elsewhere_too = reader
        .stores
        .iter()
        .any(|store| store.dir.name != job.profile && store.jobs().get(&job.id).is_some());
    let id = if is_elsewhere_too {
        format!("{}/{}", job.profile, job.id)
    } else {
        job.id.to_string()
    };
    shell_word(&id).into()
}

impl NextStep {
    pub fn of(reader: &Reader, finding: &Finding, now: Time) -> Option<Self> {
        use Code::*;
        let profile = finding.profile.clone();
        let Some(job) = finding.job() else {
            return match finding.code {
                SchedulerStalled => Some(Self::Logs(profile)),
                OverBudget => Some(Self::Costs(None)),
                _ => None,
            };
        };
        let live = reader.job(&job);
        Some(match finding.code {
            JobFailing | FireAbandoned | FireHollow | FireSlow | FireStuck | DeliveryFailed
            | DeliveryUnverified => match fires::latest(reader, &job, 1).first() {
                Some(fire) => Self::Story(job, fire.key().into(), fire.short_key().into()),
                None => Self::Show(job),
            },
            PromptLost => {
                let history = changes::of_job(reader, &job, now);
                let had_prompt = |sides: &crate::model::Sides| sides.before.is_some();
                match history.iter().find(|change| {
                    change
                        .fields
                        .get(Field::Prompt.key())
                        .is_some_and(had_prompt)
                }) {
                    Some(change) => Self::Undo(job, change.id.clone()),
                    None => Self::Changes(job),
                }
            }
            CostSpike => Self::Changes(job),
            OverBudget => Self::Costs(Some(job)),
            FireMissed if live.is_some_and(|live| !live.schedule.is_once()) => Self::Trigger(job),
            FireMissed | FireLate | JobOverdue => Self::Slots(job),
            DeliveryNoTarget => Self::Chats(profile),
            ModelDrift => Self::Pin(job),
            JobDuplicated if finding.subject.is_empty() => Self::Pause(job),
            JobStateMismatch if !live?.enabled && !live?.is_completed() => Self::Resume(job),
            _ => Self::Show(live.and(Some(job))?),
        })
    }

    pub fn sentence(&self, reader: &Reader) -> String {
        let typed = |job| job_words(reader, job);
        let (command, effect) = match self {
            Self::Story(_, _, fire) => (
                format!("fires {}", shell_word(fire)),
                "tells what happened in that run",
            ),
            Self::Changes(job) => (
                format!("changes {}", typed(job)),
                "shows who changed the job, and how",
            ),
            Self::Undo(_, change) => (format!("undo {change}"), "puts it back"),
            Self::Slots(job) => (
                format!("slots {}", typed(job)),
                "shows when it was due, and what came of it",
            ),
            Self::Costs(Some(job)) => (format!("costs {}", typed(job)), "shows what it has cost"),
            Self::Costs(None) => ("costs".into(), "shows which jobs cost the most"),
            Self::Logs(profile) => (
                format!("logs -p {} --level warning", shell_word(profile)),
                "shows what was logged",
            ),
            Self::Chats(profile) => (
                format!("bindings -p {}", shell_word(profile)),
                "lists the chats that it could go to",
            ),
            Self::Show(job) => (format!("jobs {}", typed(job)), "shows the job"),
            Self::Pin(job) => (
                format!("job edit {} --pin", typed(job)),
                "pins the new ones",
            ),
            Self::Trigger(job) => (format!("job trigger {}", typed(job)), "runs it now"),
            Self::Pause(job) => (format!("job pause {}", typed(job)), "pauses this one"),
            Self::Resume(job) => (format!("job resume {}", typed(job)), "resumes it"),
        };
        format!("`steward {command}` {effect}.")
    }
}
