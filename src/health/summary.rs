//! A home in a line: its schedulers, and how much is failing, missed or undelivered.

use crate::health::finding::{Code, Finding};
use crate::health::scheduler;
use crate::home::Reader;
use crate::model::time::Time;
use std::collections::HashSet;

#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub schedulers: usize,
    pub schedulers_up: usize,
    pub failing: usize,
    pub missed: usize,
    pub undelivered: usize,
    /// Something cannot be read, so the counts may be too low.
    pub is_partial: bool,
}

pub fn summary(reader: &Reader, findings: &[Finding], now: Time) -> Summary {
    let count = |codes: &[Code]| {
        let open = findings
            .iter()
            .filter(|it| it.needs_attention() && codes.contains(&it.code));
        open.map(|it| (&it.profile, &it.job_id, &it.subject))
            .collect::<HashSet<_>>()
            .len()
    };
    let states: Vec<bool> = reader
        .in_scope_stores()
        .filter_map(|store| scheduler::state(reader, store, now).is_up())
        .collect();
    Summary {
        schedulers: states.len(),
        schedulers_up: states.iter().filter(|is_up| **is_up).count(),
        failing: count(&[Code::JobFailing, Code::FireAbandoned, Code::FireStuck]),
        missed: count(&[Code::FireMissed, Code::JobOverdue]),
        undelivered: count(&[Code::DeliveryFailed, Code::ObligationUndelivered]),
        is_partial: findings
            .iter()
            .any(|it| matches!(it.code, Code::StoreUnreadable | Code::StoreUnfamiliar)),
    }
}
