//! Rows that write the same thing. An edit combines with a pause, a resume or a trigger; any others block each other.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Observed, Origin, Refusal, Row, Write};
use crate::model::{Field, Patch};

pub fn settle(rows: &mut [Row]) {
    hold_back_resends(rows);
    for sharing in sharing_a_target(rows) {
        if let [one, other] = sharing[..] {
            let is_declared = [one, other].map(|at| rows[at].origin == Origin::Declared);
            // What the operator has just asked for goes first, and the setup's row returns in the next plan.
            if is_declared[0] != is_declared[1] {
                let declared = &mut rows[if is_declared[0] { one } else { other }];
                let why = "a staged row changes this job first; plan again once that is applied";
                *declared = declared.clone().refused(Refusal::invalid(why));
                continue;
            }
            if combine(rows, one, other) || combine(rows, other, one) {
                continue;
            }
        }
        let actions = sharing
            .iter()
            .map(|at| rows[*at].action.plain().to_lowercase())
            .join(" and ");
        for at in sharing {
            let why =
                format!("this plan would both {actions} it; unstage or leave out all but one");
            rows[at] = rows[at].clone().refused(Refusal::Invalid(why));
        }
    }
}

/// A resend is planned for the chats that its job has now, and cannot be taken back.
fn hold_back_resends(rows: &mut [Row]) {
    let is_redirected = |row: &&Row| {
        row.included
            && matches!(row.write(), Some(Write::Update(update)) if update.patch.contains_key(&Field::Deliver))
    };
    let job_of = |row: &Row| (row.profile.clone(), row.job_id.clone());
    let redirected: Vec<_> = rows.iter().filter(is_redirected).map(job_of).collect();
    for row in rows {
        if matches!(row.write(), Some(Write::Resend(_))) && redirected.contains(&job_of(row)) {
            let why = "this plan changes where the job delivers; apply that first, and the resend follows in the next plan";
            // They name the old chat.
            row.diffs.clear();
            row.warnings.clear();
            *row = row.clone().refused(Refusal::invalid(why));
        }
    }
}

/// The positions of the rows that write each thing which more than one row writes.
fn sharing_a_target(rows: &[Row]) -> Vec<Vec<usize>> {
    let mut by_target = HashMap::<_, Vec<usize>>::new();
    for (at, row) in rows.iter().enumerate() {
        if let Some(write) = row.write()
            && row.included
            && !matches!(row.origin, Origin::Recovery { .. })
        {
            by_target
                .entry((&row.profile, write.kind().target()))
                .or_default()
                .push(at);
        }
    }
    by_target
        .into_values()
        .filter(|sharing| sharing.len() > 1)
        .collect()
}

fn patch_of_an_edit(row: &Row) -> Option<Patch> {
    match row.write()? {
        Write::Update(update) if update.enable.is_none() => Some(update.patch.clone()),
        _ => None,
    }
}

/// Orders an edit and a switch so that the job never runs half-changed: a pause first, a resume or a trigger last.
fn combine(rows: &mut [Row], edit: usize, switch: usize) -> bool {
    let Some(patch) = patch_of_an_edit(&rows[edit]) else {
        return false;
    };
    let lets_it_run = match rows[switch].write() {
        Some(Write::Update(update)) if update.patch.is_empty() => update.enable == Some(true),
        Some(Write::Trigger(_)) => true,
        _ => return false,
    };
    if lets_it_run {
        let edit_id = rows[edit].id.clone();
        let later = &mut rows[switch];
        later.needs.push(edit_id);
        if let Observed::JobAndSwitch(fields, _) = &mut later.before {
            *fields = fields.patched(&patch);
        }
    }
    if lets_it_run == (switch < edit) {
        rows.swap(edit, switch);
    }
    true
}
