//! What a filled-in job form asks for: changes to stage, or a draft to try.

use super::job_form::{JobToEdit, Placement};
use crate::home::Reader;
use crate::model::Time;
use crate::plan::trial::{Basis, Draft};
use crate::plan::{Change, Refusal, Typed, typed};

const MOVE_ALONE: &str = "another profile moves the job, and a move is planned on its own; \
    put the profile back for now, and move it afterwards";

pub fn changes(
    reader: &Reader,
    form: &JobToEdit,
    fields: &Typed,
    placement: &Placement,
    staged: &[Change],
) -> Result<Vec<Change>, Refusal> {
    let now = Time::now();
    let jobs: Vec<_> = form.editing.iter().chain(&form.several).collect();
    if jobs.is_empty() {
        let profile = placement.profile.as_ref().unwrap_or(&form.profile);
        let paused = placement.paused.or(form.paused).unwrap_or(false);
        let original = form.copy_of.as_ref().and_then(|job| reader.job(job));
        return Ok(vec![typed::add(
            reader, profile, fields, paused, original, now,
        )?]);
    }
    if let Some(to) = &placement.profile {
        if !fields.is_empty() || placement.paused.is_some() {
            return Err(Refusal::invalid(MOVE_ALONE));
        }
        let elsewhere = jobs.iter().filter(|(job, _)| job.profile != *to);
        return Ok(elsewhere
            .map(|(job, _)| Change::Move {
                job: job.clone(),
                to: to.clone(),
            })
            .collect());
    }
    let mut changes = Vec::new();
    for (job, seen) in jobs {
        let mut change = typed::edit(reader, job, Some(seen), fields, now)?;
        if let Change::Edit { enable, .. } = &mut change {
            *enable = placement.paused.map(|paused| !paused);
        }
        changes.push(change.on_top_of(staged));
    }
    Ok(changes)
}

pub fn draft(
    reader: &Reader,
    form: &JobToEdit,
    fields: &Typed,
    placement: &Placement,
    staged: &[Change],
) -> Result<Draft, Refusal> {
    if !form.several.is_empty() {
        return Err(Refusal::invalid(
            "one job is tried at a time; open its own form",
        ));
    }
    let basis = match (&form.editing, &form.copy_of) {
        (Some(_), _) if placement.profile.is_some() => return Err(Refusal::invalid(MOVE_ALONE)),
        (Some((job, _)), _) => Basis::Job(job.id.clone()),
        (None, Some(original)) => Basis::CopyOf(original.clone()),
        (None, None) => Basis::New,
    };
    let profile = placement.profile.as_ref().unwrap_or(&form.profile);
    let mut draft = typed::draft(reader, profile, basis, fields, Time::now())?;
    // The form shows what is staged for the job as if it were stored.
    for change in staged {
        if let (Change::Edit { job, patch, .. }, Some((own, _))) = (change, &form.editing)
            && job == own
        {
            for (field, value) in patch {
                draft.patch.entry(*field).or_insert_with(|| value.clone());
            }
        }
    }
    Ok(draft)
}
