//! Checks of one profile as a whole: its scheduler, its routes, and the jobs and notes that it has lost track of.

use std::collections::BTreeSet;

use super::missing;
use crate::health::finding::{Code, Finding};
use crate::health::record::ran_its_course;
use crate::home::moves::Moves;
use crate::home::{JOBS, Reader, Store, link};
use crate::model::digest::sha256;
use crate::model::history::{Author, ChangeKind};
use crate::model::ids::{JobId, JobRef};
use crate::model::profile::Flavor;
use crate::model::source::StoreKind;
use crate::model::time::{Clock, DAY};
use crate::query::scheduler::{self, Hold, SchedulerState};
use crate::query::{changes, routes};
use crate::text::plural;

pub fn findings(
    reader: &Reader,
    store: &Store,
    clock: &Clock,
    overdue: usize,
    trashed: &[JobRef],
) -> Vec<Finding> {
    let name = &store.dir.name;
    let mut findings = of_scheduler(reader, store, clock, overdue);
    findings.extend(lost_jobs(reader, store, clock, trashed));
    findings.extend(stray_records(reader, store));
    findings.extend(stray_sessions(reader, store));
    for route in link::routes(store).iter().filter(|route| route.enabled) {
        if let Some((why, hint)) = routes::why_inert(reader, store, route) {
            let message = format!("the route \"{}\" never matches: {why}", route.label());
            findings.push(Finding::new(name, Code::RouteInert, message, hint).about(route.label()));
        }
    }
    if let Some(zone) = store.settings().zone_name()
        && store.settings().own_zone.is_none()
    {
        let message = format!("the timezone \"{zone}\" is unknown, so Hermes uses the host's");
        findings.push(Finding::new(
            name,
            Code::TimeSuspect,
            message,
            "Use a name such as Europe/Berlin, spelt exactly so.",
        ));
    }
    if link::surroundings(reader, store).is_leftover {
        let message = format!(
            "profiles/{name} is not a profile: it has no config, persona, credentials or sessions"
        );
        let hint = "If a scheduler keeps making it again, restart that process first. Then remove \
                    the folder.";
        findings.push(Finding::new(name, Code::ProfileLeftover, message, hint));
    }
    findings
}

fn of_scheduler(reader: &Reader, store: &Store, clock: &Clock, overdue: usize) -> Vec<Finding> {
    let name = &store.dir.name;
    let active = store
        .jobs()
        .jobs
        .iter()
        .filter(|job| job.is_active())
        .count();
    let effect = match (overdue, active) {
        (0, 0) => "no job can fire".into(),
        (0, _) => format!("{} will not fire", plural(active, "job")),
        _ => format!("{} overdue", plural(overdue, "job")),
    };
    if scheduler::is_passed_over_for_its_name(store, clock.now)
        && !link::surroundings(reader, store).is_leftover
    {
        let message = format!(
            "\"{name}\" is not a valid profile name, so Hermes neither lists nor serves it: {effect}"
        );
        let hint = "Rename its folder in profiles/ with only lower-case letters, digits, - and _. No setting is to blame.";
        return vec![Finding {
            stops_ticks: true,
            ..Finding::new(name, Code::ProfileLeftover, message, hint)
        }];
    }
    let mut findings = Vec::new();
    let hold = scheduler::hold(reader, store, clock.now);
    if let Some(hold) = &hold {
        let (hint, is_own_stop) = match hold {
            Hold::EmergencyStop(holder, _) => (
                format!(
                    "Lift it with `steward emergency-stop lift -p {holder}`, or with `hermes \
                     resume`."
                ),
                holder == name,
            ),
            Hold::Parked => (
                format!("Start it with `hermes -p {name} gateway start`, or pause its jobs."),
                false,
            ),
            Hold::Draining => (
                "Due jobs fire when the drain ends. If no restart is under way, remove \
                 .drain_request.json from the gateway's home."
                    .into(),
                false,
            ),
            Hold::Unserved => (
                "Start a gateway for it, or remove gateway.standalone from its config and restart \
                 the root's."
                    .into(),
                false,
            ),
        };
        // A stop also silences chats, so it is reported where it lies even if no job is waiting.
        if active > 0 || is_own_stop {
            let message = format!("{}: {effect}", hold.describe(clock));
            let mut finding = Finding::new(name, Code::SchedulerPaused, message, hint);
            if let Hold::EmergencyStop(holder, stop) = hold {
                finding.cause = Some(format!("the emergency stop of {holder}"));
                finding.since = stop.engaged_at;
            } else if *hold == Hold::Draining {
                let gateway = &scheduler::gateway_of(reader, store).dir.name;
                finding.cause = Some(format!("the draining gateway of {gateway}"));
            }
            findings.push(finding);
        }
    }
    let should_tick = scheduler::left_out(reader, store, clock.now).is_none();
    if should_tick && let Some((seen, hint)) = stall(reader, store, clock, overdue, active) {
        let error = store
            .vitals()
            .tick_error
            .as_ref()
            .map(|error| format!(" ({error})"))
            .unwrap_or_default();
        let since = match scheduler::state(reader, store, clock.now) {
            SchedulerState::Failing(last_good_tick) => last_good_tick,
            _ => store.vitals().last_tick,
        };
        let gateway = &scheduler::gateway_of(reader, store).dir.name;
        findings.push(Finding {
            since,
            cause: Some(format!("the gateway of {gateway}")),
            ..Finding::new(
                name,
                Code::SchedulerStalled,
                format!("{seen}{error}: {effect}"),
                hint,
            )
        });
    }
    findings
}

fn stall(
    reader: &Reader,
    store: &Store,
    clock: &Clock,
    overdue: usize,
    active: usize,
) -> Option<(String, &'static str)> {
    const START: &str =
        "Start the gateway (`hermes gateway start`), or see why it stopped in logs/agent.log.";
    const LOOK: &str = "See logs/errors.log for the error, and check who owns cron/jobs.json.";
    if active == 0 {
        return None;
    }
    let vitals = store.vitals();
    let state = match scheduler::state(reader, store, clock.now) {
        // Overdue jobs settle what the heartbeats leave open.
        SchedulerState::Ticking if overdue > 0 && vitals.last_good_tick.is_none() => {
            SchedulerState::Failing(None)
        }
        state => state,
    };
    let seen = match state {
        SchedulerState::Unrecorded if overdue > 0 => "no scheduler seems to be running".into(),
        _ => state.trouble(clock)?,
    };
    let hint = match state {
        _ if store.dir.flavor == Flavor::Orchestrator => "Start the orchestrator's daemon.",
        SchedulerState::Failing(_) if vitals.runs_stale_code() => {
            "Hermes was updated under the gateway. Restart it (`hermes gateway restart`)."
        }
        SchedulerState::Failing(_) => LOOK,
        _ => START,
    };
    Some((seen, hint))
}

fn lost_jobs(reader: &Reader, store: &Store, clock: &Clock, trashed: &[JobRef]) -> Option<Finding> {
    let name = &store.dir.name;
    let is_accounted_for = |job: &JobRef| {
        let was_removed_on_purpose = || {
            let history = changes::of_job(reader, job, clock.now);
            let removal = history
                .iter()
                .find(|change| change.kind == ChangeKind::Removed);
            removal.is_some_and(|removal| removal.author != Author::Unknown)
        };
        trashed.contains(job) || Moves::of(reader).has_left(job) || was_removed_on_purpose()
    };
    let in_snapshot = lost_since_snapshot(reader, store, &is_accounted_for);
    let is_listed = |job: &JobRef| in_snapshot.iter().any(|(_, ids)| ids.contains(&job.id));
    let with_outputs = lost_but_for_outputs(reader, store, clock, &|job| {
        is_listed(job) || is_accounted_for(job)
    });
    let (messages, lost): (Vec<String>, Vec<Vec<JobId>>) =
        in_snapshot.into_iter().chain(with_outputs).unzip();
    let lost = lost.concat();
    if lost.is_empty() {
        return None;
    }
    let hint = format!(
        "If they were not removed on purpose, {}",
        missing::restoring(name, &lost)
    );
    Some(Finding {
        troubles: lost.iter().map(|id| sha256(&**id)[..8].into()).collect(),
        lost,
        ..Finding::new(name, Code::JobsLost, messages.join("; and "), hint)
    })
}

fn lost_since_snapshot(
    reader: &Reader,
    store: &Store,
    is_accounted_for: &dyn Fn(&JobRef) -> bool,
) -> Option<(String, Vec<JobId>)> {
    let (path, gone) = link::surroundings(reader, store).snapshot.as_ref()?;
    let mut lost = Vec::new();
    let mut ids = Vec::new();
    for job in gone {
        let Some(reference) = job.reference() else {
            continue;
        };
        let limit = job.repeat_limit.or(job.schedule.is_once().then_some(1));
        let has_finished = job.is_completed()
            || ran_its_course(
                reader,
                &reference,
                limit,
                job.completed,
                job.last_run.unwrap_or_default(),
            );
        if !has_finished && !is_accounted_for(&reference) {
            lost.push(format!("{} ({})", job.name, reference.id));
            ids.push(reference.id);
        }
    }
    if lost.is_empty() {
        return None;
    }
    let message = format!(
        "the newest snapshot has {} that {JOBS} lacks: {}; it is {}{path}",
        plural(lost.len(), "unfinished job"),
        lost.join(", "),
        store.dir.prefix
    );
    Some((message, ids))
}

/// Removing a job deletes its outputs, so outputs without a job mean that it was lost. Older releases also leave
/// those of a job that has used up its runs, which is why they need more evidence.
fn lost_but_for_outputs(
    reader: &Reader,
    store: &Store,
    clock: &Clock,
    is_accounted_for: &dyn Fn(&JobRef) -> bool,
) -> Option<(String, Vec<JobId>)> {
    let jobs = store.jobs();
    let vanished = link::surroundings(reader, store).vanished_jobs.iter();
    let lost: Vec<_> = vanished
        .filter(|job| !jobs.exists || job.is_recurring && clock.now.since(job.last_run) < 7 * DAY)
        .filter(|job| !is_accounted_for(&JobRef::new(&store.dir.name, &job.id)))
        .collect();
    if lost.is_empty() {
        return None;
    }
    let ids = lost.iter().map(|job| job.id.clone()).collect();
    let lost: Vec<String> = lost
        .iter()
        .map(|job| {
            format!(
                "{} ({}, last ran {})",
                job.name,
                job.id,
                clock.relative(job.last_run)
            )
        })
        .collect();
    let is_certain = !jobs.exists
        || store.release().keeps_finished_jobs
        || jobs.jobs.is_empty() && lost.len() > 1;
    if !is_certain || store.dir.flavor != Flavor::Hermes {
        return None;
    }
    let state = if jobs.exists {
        "lacks"
    } else {
        "is missing, and with it"
    };
    let message = format!(
        "{JOBS} {state} {} whose outputs are still here: {}",
        plural(lost.len(), "job"),
        lost.join(", ")
    );
    Some((message, ids))
}

/// The sessions that the root's database keeps under the root's name although another profile's fires opened them.
fn stray_sessions(reader: &Reader, store: &Store) -> Vec<Finding> {
    let name = &store.dir.name;
    let mut findings = Vec::new();
    if !name.is_root() || store.problem_with(StoreKind::Jobs).is_some() {
        return findings;
    }
    for other in &reader.stores[1..] {
        for job in &other.jobs().jobs {
            // One whose fires or notes are here too is reported for those.
            let is_only_in_sessions =
                |id: &&JobId| !store.knows_job(id) && !store.note_counts().by_job.contains_key(*id);
            let Some(id) = job.id.as_ref().filter(is_only_in_sessions) else {
                continue;
            };
            let Some(last) = link::sessions_in_root(reader, other, id).pop() else {
                continue;
            };
            let has_own_since = || {
                let own = other.cron_sessions().get(id).and_then(|own| own.last());
                own.is_some_and(|own| own.started >= last.started)
            };
            // Releases that keep every profile's sessions here by design give them their true owner, or none.
            let named = link::chain_of(reader, &last).and_then(|chain| chain.named_owner.as_ref());
            if named == Some(name) && !has_own_since() {
                let message = format!(
                    "{} belongs to {}, but its sessions are kept in the stores of {name}",
                    job.name, job.profile
                );
                let hint = "Its runs and costs are counted once, under its own profile. Upgrade Hermes, \
                            and restart the gateway.";
                findings.push(
                    Finding::new(name, Code::RecordsMisplaced, message, hint).about_job(store, id),
                );
            }
        }
    }
    findings
}

/// Fires and notes that are kept here for a job that is not.
fn stray_records(reader: &Reader, store: &Store) -> Vec<Finding> {
    let mut findings = Vec::new();
    if store.problem_with(StoreKind::Jobs).is_some() {
        return findings;
    }
    let name = &store.dir.name;
    let notes = &store.note_counts().by_job;
    let recorded: BTreeSet<&JobId> = notes
        .keys()
        .chain(store.executions().by_job.keys())
        .collect();
    for id in recorded.into_iter().filter(|id| {
        store.jobs().get(id).is_none()
            && !crate::home::moves::Moves::of(reader).has_left(&JobRef::new(name, id))
    }) {
        // Only the root's stores collect others' records. A clone repeats the root's, so those are not misplaced.
        let owner = if name.is_root() {
            reader
                .stores
                .iter()
                .find_map(|other| Some((other, other.jobs().get(id)?)))
        } else {
            None
        };
        let last_here = store.executions().of(id).last().map(|run| run.claimed);
        match (owner, notes.get(id)) {
            // A job that was moved has fired in its new profile since.
            (Some((other, job)), note_count)
                if other
                    .executions()
                    .of(id)
                    .last()
                    .is_none_or(|run| Some(run.claimed) < last_here) =>
            {
                let what = match (last_here, note_count) {
                    (Some(_), Some(_)) => "fires and notes",
                    (Some(_), None) => "fires",
                    (None, _) => "notes",
                };
                let message = format!(
                    "{} belongs to {}, but its {what} are kept in the stores of {name}",
                    job.name, job.profile
                );
                let hint = "The job is not gone. Upgrade Hermes, whose gateway now keeps each \
                            profile's records apart.";
                findings.push(
                    Finding::new(name, Code::RecordsMisplaced, message, hint).about_job(store, id),
                );
            }
            // The job of that name has a finding of its own.
            (_, Some(_)) if store.jobs().jobs.iter().any(|job| job.name == **id) => {}
            (_, Some(size)) => {
                let message = format!(
                    "the notepad keeps {} for {id}, which is not a job",
                    plural(size.entries, "entry")
                );
                let hint =
                    format!("Read them with `steward notepad {id} -p {name}`. They do no harm.");
                findings.push(
                    Finding::new(name, Code::NotepadOrphan, message, hint).about_job(store, id),
                );
            }
            (_, None) => {}
        }
    }
    findings
}
