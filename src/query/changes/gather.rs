//! Collects the traces of each job, notepad and config, and has them merged into changes.

use std::collections::BTreeMap;

use serde_json::Value;

use super::merge::merge;
use crate::home::link::traces;
use crate::home::moves::Moves;
use crate::home::{Reader, Store, missing};
use crate::model::history::PAUSED;
use crate::model::{
    ChangeKind, Field, JobRef, PastChange, Schedule, Shift, Shows, StoreKind, Subject, Time, Trace,
};

/// Every change in scope, newest first.
pub fn all(reader: &Reader, now: Time) -> Vec<PastChange> {
    let mut by_subject = BTreeMap::<Subject, Vec<Trace>>::new();
    let moves = Moves::of(reader);
    let mut traces = reader.recall(|memory| memory.traces(None));
    for store in reader.in_scope_stores() {
        let in_snapshots = traces::snapshots_of(store)
            .iter()
            .flat_map(|(.., file)| &file.jobs);
        let jobs = store.jobs().jobs.iter().chain(in_snapshots);
        for job in jobs.filter_map(|job| job.reference()) {
            by_subject
                .entry(Subject::Job(moves.present(&job).clone()))
                .or_default();
        }
        by_subject
            .entry(Subject::Settings(store.dir.name.clone()))
            .or_default();
        traces.extend(traces::tool_calls_about(reader, store).cloned());
    }
    for trace in traces
        .into_iter()
        .filter_map(|trace| after_moves(trace, &moves))
    {
        by_subject
            .entry(trace.subject.clone())
            .or_default()
            .push(trace);
    }
    let mut changes = Vec::new();
    for (subject, traces) in by_subject {
        if let Some(store) = reader
            .store(subject.profile())
            .filter(|store| reader.in_scope(&store.dir.name))
        {
            changes.extend(complete(reader, store, &subject, traces, now));
        } else if reader.home.scope.is_none() {
            changes.extend(of_gone_profile(reader, &subject, traces));
        }
    }
    newest_first(changes)
}

/// The jobs of a deleted profile were removed with it.
fn of_gone_profile(reader: &Reader, subject: &Subject, mut traces: Vec<Trace>) -> Vec<PastChange> {
    let (jobs, last_seen) = reader.recall(|memory| memory.last_jobs(subject.profile()));
    if matches!(subject, Subject::Job(job) if jobs.contains(&job.id)) {
        traces.push(Trace {
            subject: subject.clone(),
            at: last_seen.plus(1),
            source: "the absence of its profile".into(),
            shows: Shows::Nothing,
        });
    }
    merge(subject, traces)
}

/// A trace follows its job to where it is now. That the job is gone from where it was is no change.
fn after_moves(trace: Trace, moves: &Moves) -> Option<Trace> {
    match trace.subject.job().filter(|job| moves.has_left(job)) {
        Some(_) if trace.shows.is_absence() => None,
        Some(job) => Some(Trace {
            subject: trace.subject.of(moves.present(job).clone()),
            ..trace
        }),
        None => Some(trace),
    }
}

/// The changes to one job, newest first.
pub fn of_job(reader: &Reader, job: &JobRef, now: Time) -> Vec<PastChange> {
    of_subjects(reader, job, &[Subject::Job(job.clone())], now)
}

/// The changes to one job and to its notes, newest first.
pub fn with_notes(reader: &Reader, job: &JobRef, now: Time) -> Vec<PastChange> {
    of_subjects(
        reader,
        job,
        &[Subject::Job(job.clone()), Subject::Notes(job.clone())],
        now,
    )
}

/// The changes to one job's notes, newest first.
pub fn of_notes(reader: &Reader, job: &JobRef, now: Time) -> Vec<PastChange> {
    of_subjects(reader, job, &[Subject::Notes(job.clone())], now)
}

fn of_subjects(reader: &Reader, job: &JobRef, subjects: &[Subject], now: Time) -> Vec<PastChange> {
    let Some(store) = reader.store(&job.profile) else {
        return Vec::new();
    };
    let moves = Moves::of(reader);
    if moves.has_left(job) {
        return Vec::new();
    }
    let mut traces = Vec::new();
    for place in moves.former(job).into_iter().chain([job]) {
        let calls = reader
            .store(&place.profile)
            .into_iter()
            .flat_map(|store| traces::tool_calls_about(reader, store));
        let own = calls.filter(|trace| trace.subject.job() == Some(place));
        traces.extend(own.cloned());
        traces.extend(reader.recall(|memory| memory.traces(Some(place))));
    }
    let traces: Vec<Trace> = traces
        .into_iter()
        .filter_map(|trace| after_moves(trace, &moves))
        .collect();
    let mut changes = Vec::new();
    for subject in subjects {
        let own = traces.iter().filter(|trace| trace.subject == *subject);
        let own = own.cloned().collect();
        changes.extend(complete(reader, store, subject, own, now));
    }
    newest_first(changes)
}

/// Adds what the home's files show to a subject's traces, and merges them.
fn complete(
    reader: &Reader,
    store: &Store,
    subject: &Subject,
    mut traces: Vec<Trace>,
    now: Time,
) -> Vec<PastChange> {
    match subject {
        Subject::Job(job) => traces.extend(traces::of_job(reader, store, job, &traces, now)),
        Subject::Notes(_) if missing::lacks(reader, store, &[StoreKind::Notepad]) => {}
        Subject::Settings(_)
            if missing::lacks(reader, store, &[StoreKind::Config, StoreKind::Env]) => {}
        Subject::Notes(job) => traces.extend(traces::live_notes(store, job, now)),
        Subject::Settings(_) => traces.extend(traces::of_settings(store, now)),
    }
    // Until a job arrived here, it was elsewhere rather than absent.
    if let Some(arrived) = subject
        .job()
        .and_then(|job| Moves::of(reader).arrived_at(job))
    {
        traces.retain(|trace| !(trace.shows.is_absence() && trace.at <= arrived));
    }
    let mut changes = merge(subject, traces);
    if let Some(name) = subject.job().and_then(|job| reader.name_of(job)) {
        for change in &mut changes {
            change.name = Some(name.into());
        }
    }
    changes
}

fn newest_first(mut changes: Vec<PastChange>) -> Vec<PastChange> {
    changes.sort_by_key(|change| change.at);
    changes.reverse();
    changes
}

/// A job's pauses, resumptions and new schedules, oldest first. A pause is taken to have begun as early as it can have.
pub fn shifts(reader: &Reader, job: &JobRef, now: Time) -> Vec<(Time, Shift)> {
    let mut shifts = Vec::new();
    for change in of_job(reader, job, now).iter().rev() {
        let since = change.since.unwrap_or(change.at);
        let paused = change.fields.get(PAUSED);
        let is_paused = paused.and_then(|sides| sides.after.as_ref()?.as_bool());
        match (change.kind, is_paused) {
            (ChangeKind::Removed, _) | (_, Some(true)) => shifts.push((since, Shift::Paused)),
            (ChangeKind::Created, _) | (_, Some(false)) => shifts.push((change.at, Shift::Resumed)),
            _ => {}
        }
        if change.kind == ChangeKind::Edited
            && let Some(sides) = change.fields.get(Field::Schedule.key())
        {
            let before = sides.before.as_ref().and_then(Value::as_str);
            let before = before.and_then(|text| Schedule::from_canonical(text).ok());
            shifts.push((change.at, Shift::Rescheduled { since, before }));
        }
    }
    shifts.sort_by_key(|(at, _)| *at);
    shifts
}
