//! A trial of the job form's draft, from its review to its result. The form waits beneath it.

use std::sync::Arc;

use super::job_form::JobForm;
use crate::model::Result;
use crate::model::trial::Trial;
use crate::plan::Plan;
use crate::plan::trial::Draft;

pub struct TrialScreen {
    pub form: Box<JobForm>,
    pub planned: PlannedTrial,
    pub stage: TrialStage,
    pub trial: Trial,
    pub pane: TrialPane,
    /// `None` follows the run, and then shows its answer.
    pub scroll: Option<usize>,
}

pub struct PlannedTrial {
    pub draft: Draft,
    pub plan: Arc<Plan>,
}

pub enum TrialStage {
    Asking,
    Running,
    /// With an error, nothing ran.
    Done(Result<()>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrialPane {
    Run,
    /// The same, with no call or result cut short.
    WholeRun,
    Prompt,
    Comparison,
}

impl TrialScreen {
    pub fn has_tools(&self) -> bool {
        self.planned
            .plan
            .trial()
            .is_some_and(|(_, run)| run.powers.has_tools())
    }
}
