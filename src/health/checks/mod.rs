//! The checks behind `steward check`, in one file for each kind of thing that is checked.

mod costs;
mod definition;
mod deliveries;
mod examined;
mod home;
mod inputs;
mod missing;
mod notes;
mod owed;
mod profile;
mod runs;
mod slots;
mod storage;
mod stores;

use examined::{Examined, Seen};

use crate::config::Budgets;
use crate::health::finding::{self, Code, Finding};
use crate::health::next_step::NextStep;
use crate::home::missing::Missing;
use crate::home::moves::Moves;
use crate::home::{Reader, Store, link};
use crate::model::ids::JobRef;
use crate::model::time::Clock;
use crate::query::slots::Accounts;

/// Every finding in scope: the worst cause first, each followed by what it explains.
/// `trashed` jobs were deleted on purpose, so they are not lost.
pub fn findings(
    reader: &Reader,
    clock: &Clock,
    trashed: &[JobRef],
    budgets: &Budgets,
) -> Vec<Finding> {
    reader.each_in_scope(Store::jobs);
    let gone = Missing::of(reader);
    if gone.is_whole_home {
        return finding::group_by_cause(vec![missing::home_gone(reader)]);
    }
    let of_profiles = reader.each_in_scope(|store| of_profile(reader, store, clock, trashed));
    let mut all = home::findings(reader, clock);
    all.extend(of_profiles.into_iter().flatten());
    let of_chats = super::chats::findings(reader, clock);
    super::chats::tell_with_stalled_schedulers(reader, &of_chats, &mut all);
    all.extend(of_chats);
    all.extend(costs::over_budget(reader, clock, budgets));
    all.extend(missing::findings(reader, &gone, clock.now));
    let moves = Moves::of(reader);
    for finding in &mut all {
        // A hint that names its own command needs no other.
        if !finding.hint.contains("`steward ")
            && let Some(step) = NextStep::of(reader, finding, clock.now)
        {
            finding.hint = format!("{} {}", finding.hint, step.sentence(reader))
                .trim_start()
                .into();
        }
        if let Some(job) = finding.job() {
            let left = moves
                .former(&job)
                .into_iter()
                .filter(|place| reader.job(place).is_none());
            finding.former_ids = left
                .map(|place| {
                    Finding::id_of(&place.profile, finding.code, &job.id, &finding.subject)
                })
                .collect();
        }
    }
    // Last, because the checks above can meet further problems.
    all.extend(
        reader
            .problems()
            .iter()
            .map(|problem| stores::of_problem(reader, problem)),
    );
    finding::group_by_cause(all)
}

fn of_profile(reader: &Reader, store: &Store, clock: &Clock, trashed: &[JobRef]) -> Vec<Finding> {
    // A store is reported as unreadable only once it has been read, whether or not a check needs it.
    link::surroundings(reader, store);
    link::obligations_in(reader, store);
    link::check_unread_tables(store);
    store.routing();
    store.executions();
    store.note_counts();
    store.emergency_stop();

    let spikes = costs::spikes(reader, store);
    let of_jobs = of_jobs(reader, store, clock);
    let overdue = of_jobs
        .iter()
        .filter(|finding| finding.code == Code::JobOverdue)
        .count();
    let mut findings = stores::findings(reader, store, clock);
    findings.extend(profile::findings(reader, store, clock, overdue, trashed));
    findings.extend(runs::stuck_fires(reader, store, clock));
    findings.extend(of_jobs);
    findings.extend(spikes);

    findings
}

fn of_jobs(reader: &Reader, store: &Store, clock: &Clock) -> Vec<Finding> {
    let accounts = Accounts::of(reader, store, clock.now);
    let mut findings = slots::removed_one_shots(store, &accounts, clock);
    for (position, job) in store.jobs().jobs.iter().enumerate() {
        let it = Examined {
            reader,
            store,
            clock,
            job,
        };
        findings.extend(slots::fired_twice(&it));
        findings.extend(notes::under_its_name(&it));
        let mut add = |code, seen: examined::Observation| {
            if let Some(Seen {
                message,
                hint,
                error,
                since,
                cause,
            }) = seen
            {
                let finding =
                    Finding::new(&job.profile, code, format!("{} {message}", job.name), hint);
                let subject = if job.id.is_some() { "" } else { &job.name };
                findings.push(Finding {
                    job_id: job.id.clone(),
                    job_position: Some(position),
                    acknowledged: code == Code::JobFailing && runs::is_acknowledged_in_hermes(&it),
                    since,
                    cause,
                    ..finding.about(subject).quoting(error.as_deref())
                });
            }
        };
        add(Code::JobMalformed, definition::malformed(&it));
        add(Code::JobStateMismatch, definition::state_mismatch(&it));
        add(Code::PromptLost, definition::prompt_lost(&it));
        add(Code::DeliveryFailed, deliveries::failed(&it));
        if job.is_active() || job.was_auto_paused() {
            add(Code::JobFailing, runs::failing(&it));
        }
        // What would go wrong at the next run is no fault in a job that is switched off.
        if job.is_active() {
            add(Code::JobOverdue, runs::overdue(&it));
            add(Code::FireAbandoned, runs::abandoned(&it));
            let recent = slots::recent_slots(&it, &accounts);
            add(Code::FireMissed, slots::missed(&it, &recent));
            add(Code::FireLate, slots::late(&it, &recent));
            add(Code::FireSlow, slots::slow(&it));

            add(Code::FireHollow, runs::hollow(&it));
            add(Code::InputStale, inputs::stale(&it));
            add(Code::DeliveryUnverified, deliveries::unverified(&it));
            add(Code::JobBlocked, definition::blocked(&it));
            add(Code::DeliveryNoTarget, definition::no_target(&it));
            add(Code::ScriptMissing, definition::script_missing(&it));
            add(Code::WorkdirMissing, definition::workdir_missing(&it));
            add(Code::SkillMissing, definition::skill_missing(&it));
            add(Code::NotepadFull, notes::nearly_full(&it));
            add(Code::ModelDrift, definition::model_drift(&it));
            add(Code::TimeSuspect, definition::time_suspect(&it));
        }
    }
    findings
}
