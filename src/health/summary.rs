//! What "failing", "missed", "late" and "undelivered" mean, and a home's counts of them.
//!
//! The header, `check --json`, the fleet and the `state:` filter all go by these. An acknowledged finding counts,
//! because silencing a trouble does not end it.

use std::collections::HashSet;

use serde::Serialize;
use strum::VariantArray;

use super::finding::{Code, Finding};
use crate::home::Reader;
use crate::model::session::Usage;
use crate::model::time::Clock;
use crate::query::scheduler::Hold;
use crate::query::{costs, obligations, scheduler};

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Trouble {
    Failing,
    Missed,
    Late,
    Undelivered,
}

impl Trouble {
    pub fn word(self) -> &'static str {
        match self {
            Self::Failing => "failing",
            Self::Missed => "missed",
            Self::Late => "late",
            Self::Undelivered => "undelivered",
        }
    }

    /// A job is in this trouble while it has a finding of one of these codes.
    pub fn codes(self) -> &'static [Code] {
        match self {
            Self::Failing => &[Code::JobFailing, Code::FireAbandoned, Code::FireStuck],
            Self::Missed => &[Code::FireMissed, Code::JobOverdue],
            Self::Late => &[Code::FireLate],
            Self::Undelivered => &[Code::DeliveryFailed],
        }
    }

    pub fn is_shown_by(self, finding: &Finding) -> bool {
        self.codes().contains(&finding.code)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Summary {
    pub schedulers: usize,
    pub schedulers_up: usize,
    /// Of those that are up, the ones that fire nothing because they are stopped or parked, or because they drain.
    pub schedulers_paused: usize,
    pub schedulers_draining: usize,
    /// These four count live jobs.
    pub failing: usize,
    pub missed: usize,
    pub late: usize,
    pub undelivered: usize,
    /// The messages that have not arrived, of jobs and of chats.
    pub owed: usize,
    /// What the fires since midnight have used.
    pub today: Usage,
    /// Something cannot be read, so the counts may be too low.
    pub is_partial: bool,
}

pub fn summary(reader: &Reader, findings: &[Finding], clock: &Clock) -> Summary {
    let jobs_in = |trouble: Trouble| {
        let showing = findings
            .iter()
            .filter(|finding| trouble.is_shown_by(finding));
        let jobs = showing.filter_map(|finding| Some((&finding.profile, finding.job_position?)));
        jobs.collect::<HashSet<_>>().len()
    };
    let are_up: Vec<bool> = reader
        .in_scope_stores()
        .filter_map(|store| scheduler::state(reader, store, clock.now).is_up())
        .collect();
    let holds: Vec<Hold> = reader
        .in_scope_stores()
        .filter(|store| scheduler::state(reader, store, clock.now).is_up() == Some(true))
        .filter_map(|store| scheduler::hold(reader, store, clock.now))
        .collect();
    let draining = holds.iter().filter(|hold| **hold == Hold::Draining).count();
    Summary {
        schedulers_paused: holds.len() - draining,
        schedulers_draining: draining,
        schedulers: are_up.len(),
        schedulers_up: are_up.iter().filter(|is_up| **is_up).count(),
        failing: jobs_in(Trouble::Failing),
        missed: jobs_in(Trouble::Missed),
        late: jobs_in(Trouble::Late),
        undelivered: jobs_in(Trouble::Undelivered),
        owed: obligations::owed(reader, clock.now).count(),
        today: costs::today(reader, clock),
        is_partial: findings.iter().any(|it| {
            matches!(
                it.code,
                Code::HomeGone | Code::StoreUnreadable | Code::StoreUnfamiliar
            )
        }),
    }
}
