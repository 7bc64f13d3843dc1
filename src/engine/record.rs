//! One pass of recording: reads the home, and adds what is new to the archive in one transaction.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::json;

use super::alerts::{Alerts, Reading, Standby};
use crate::engine::Engine;
use crate::engine::backlog::unsettled_jobs;
use crate::engine::undelivered::record_undelivered;
use crate::health::finding::{Code, Finding};
use crate::health::sight::Sight;
use crate::health::verdict::judge;
use crate::home::io::change::Sign;
use crate::home::link::traces::{config_paths, sealed_settings};
use crate::home::link::{self, LinkedFire};
use crate::home::stores::notepad;
use crate::home::{Changes, Reader, Store, missing};
use crate::ledger::archive::{FinishedFire, Milestone, Retention, Transaction, VersionKind};
use crate::model::digest::sha256;
use crate::model::error::Result;
use crate::model::fire::{Fire, Status};
use crate::model::ids::{JobId, JobRef};
use crate::model::session::ByModel;
use crate::model::source::StoreKind;
use crate::model::time::{DAY, HOUR, MINUTE, Time};
use crate::model::verdict::Verdict;
use crate::plan::Intent;
use crate::query::fires;
use crate::query::scheduler::{self, SchedulerState};

pub struct Recording {
    pub retention: Retention,
    /// How long to wait for another recorder.
    pub patience: Duration,
    /// The fires of at most this many jobs are recorded in one pass.
    pub most_jobs: usize,
    /// Work out what the operator must be told, and put it in the outbox.
    pub alerts: Option<Alerts>,
}

pub struct Pass {
    pub findings: Vec<Finding>,
    pub new_versions: usize,
    pub new_fires: usize,
    /// The pass stopped at `most_jobs`.
    pub has_more: bool,
    /// The home, or the one profile that is recorded, is gone.
    pub sees_nothing: bool,
}

impl Engine {
    /// `polled` is told what had changed in the home, also if the pass then fails.
    pub fn record(
        &self,
        reader: &mut Reader,
        recording: &Recording,
        polled: &mut dyn FnMut(Changes),
    ) -> Result<Pass> {
        self.require_writable()?;
        let transaction = self
            .archive
            .begin(recording.patience, || self.clock().now)?;
        // Only now, under the archive's lock, so that two recorders cannot store their readings out of order.
        polled(reader.poll());
        self.keep_secrets(&transaction, reader)?;
        transaction.follow_clock()?;
        let horizon = transaction.retain(recording.retention)?;
        let ledger_sign = Sign::of(&self.ledger.path());
        let findings = self.findings(reader);
        let being_written = self.jobs_being_written();
        let sight = Sight::of(reader, &findings, &being_written, transaction.now);
        // An apply that ended meanwhile may have been seen half done, so the next pass judges instead.
        let is_judged = ledger_sign == Sign::of(&self.ledger.path());
        if is_judged {
            transaction.put_findings(&findings, &sight, &reader.redactor().concealing())?;
            if let Some(alerts) = recording.alerts {
                let reading = Reading {
                    reader,
                    findings: &findings,
                    sight: &sight,
                    being_written: &being_written,
                    now: transaction.now,
                };
                self.queue_alerts(&transaction, &reading, alerts)?;
            }
        }
        for finding in &findings {
            if finding.code == Code::ProfileGone
                && finding.acknowledged
                && finding.acknowledged_until.is_none()
            {
                transaction.give_up_profile(&finding.profile, reader.redactor())?;
            }
        }

        let is_home_gone = sight.missing.is_whole_home;
        let mut pass = Pass {
            findings,
            new_versions: 0,
            new_fires: 0,
            has_more: false,
            sees_nothing: is_home_gone || reader.in_scope_stores().next().is_none(),
        };
        let stores: Vec<&Store> = if is_home_gone {
            Vec::new()
        } else {
            reader.in_scope_stores().collect()
        };
        if !is_home_gone {
            record_undelivered(&transaction, reader, horizon)?;
        }
        let mut jobs_left = recording.most_jobs;
        for store in stores {
            transaction.see_stores(&store.dir.name, |kind| missing::is_there(store, kind))?;
            pass.new_versions += record_versions(&transaction, reader, store)?;
            record_scheduler(&transaction, reader, store)?;
            if missing::lacks(reader, store, &[StoreKind::Executions, StoreKind::State]) {
                continue;
            }
            let mut unsettled = unsettled_jobs(&transaction, store, horizon)?;
            // A job that waits only to settle comes last, so that it cannot keep the others from their turn.
            unsettled.sort_by_key(|(_, settled)| *settled);
            pass.has_more |= unsettled
                .iter()
                .skip(jobs_left)
                .any(|(_, settled)| *settled == Time::default());
            for (id, settled) in unsettled.into_iter().take(jobs_left) {
                let from = settled.max(horizon);
                pass.new_fires += record_fires(&transaction, reader, store, &id, from)?;
                jobs_left -= usize::from(settled == Time::default());
            }
            if [store, reader.root()]
                .iter()
                .any(|it| it.has_problem(StoreKind::State))
            {
                continue;
            }
            let undercounted = transaction.undercounted_jobs(&store.dir.name)?;
            pass.has_more |= undercounted.len() > jobs_left;
            for id in undercounted.iter().take(jobs_left) {
                recount_fires(&transaction, reader, store, id)?;
                jobs_left -= 1;
            }
        }
        transaction.commit()?;
        if is_judged && recording.alerts.is_some() {
            Standby::stand_down(self);
        }
        Ok(pass)
    }

    /// The writes that an apply is making just now. One that was cut short stops counting soon.
    pub(super) fn fresh_intents(&self) -> Vec<Intent> {
        let mut intents = self
            .ledger
            .state()
            .map(|state| state.intents)
            .unwrap_or_default();
        intents.retain(|intent| Time::now().since(intent.began).abs() < 5 * MINUTE);
        intents
    }

    pub(super) fn jobs_being_written(&self) -> Vec<JobRef> {
        let job_of = |intent: &Intent| Some(JobRef::new(&intent.profile, intent.write.job()?));
        self.fresh_intents().iter().filter_map(job_of).collect()
    }

    /// When the operator last opened History, which is now from here on.
    pub fn look_at_history(&self) -> Option<Time> {
        let advance = || {
            self.require_writable()?;
            let transaction = self
                .archive
                .begin(Duration::from_millis(100), || self.clock().now)?;
            let earlier = transaction.advance(Milestone::Looked)?;
            transaction.commit().map(|()| earlier)
        };
        advance()
            .or_else(|_| self.archive.mark(Milestone::Looked))
            .ok()
            .flatten()
    }
}

/// A store that cannot be read, or that is missing where it used to be, is left out, so that nothing in it is taken for removed.
fn record_versions(transaction: &Transaction<'_>, reader: &Reader, store: &Store) -> Result<usize> {
    let profile = &store.dir.name;
    let redactor = &reader.redactor().concealing();
    let mut new = 0;
    let lacks = |kinds: &[StoreKind]| missing::lacks(reader, store, kinds);
    if store.problem_with(StoreKind::Jobs).is_none() && !lacks(&[StoreKind::Jobs]) {
        let mut versions = transaction.versions(profile, VersionKind::Job, redactor)?;
        let mut seen = HashSet::new();
        for (job, digest) in store.jobs().jobs.iter().zip(store.definition_digests()) {
            let Some(own) = job.reference().filter(|own| seen.insert(own.id.clone())) else {
                continue;
            };
            if versions.see((&own.id, ""), digest, || job.record())? {
                transaction.name_job(&own, &redactor.mask(&job.name))?;
                new += 1;
            }
        }
        versions.finish()?;
    }
    if let Ok(notes) = notepad::all(&store.dir).known()
        && !lacks(&[StoreKind::Notepad])
    {
        let mut versions = transaction.versions(profile, VersionKind::Note, redactor)?;
        // A key is stored as it is, so one that holds a secret is not recorded.
        for [job, key, value] in notes
            .iter()
            .flatten()
            .filter(|[_, key, _]| !redactor.finds(key))
        {
            new += usize::from(versions.see((job, key), &sha256(value), || json!(value))?);
        }
        versions.finish()?;
    }
    if let Some(settings) = sealed_settings(store.settings()).map(|values| json!(values))
        && !lacks(&[StoreKind::Config, StoreKind::Env])
    {
        transaction.see_config_paths(profile, &config_paths(store))?;
        let mut versions = transaction.versions(profile, VersionKind::Settings, redactor)?;
        new += usize::from(
            versions.see(("", ""), &sha256(settings.to_string()), || settings.clone())?,
        );
    }
    Ok(new)
}

fn record_scheduler(transaction: &Transaction<'_>, reader: &Reader, store: &Store) -> Result<()> {
    let Some(tick) = store.vitals().last_tick else {
        return Ok(());
    };
    match scheduler::state(reader, store, transaction.now) {
        SchedulerState::Ticking | SchedulerState::Failing(_) => {
            transaction.up_at(&store.dir.name, tick, 10 * MINUTE)
        }
        SchedulerState::Stalled(_) | SchedulerState::Gone(_) => {
            transaction.down_since(&store.dir.name, tick)
        }
        SchedulerState::Outside(_)
        | SchedulerState::NeverStarted
        | SchedulerState::Unrecorded
        | SchedulerState::Unknown => Ok(()),
    }
}

/// Whether nothing more will be learnt of a fire: its usage is written, and its message is no longer on its way.
fn is_settled(fire: &Fire, now: Time) -> bool {
    let age = now.since(fire.finished_at.unwrap_or(fire.claimed_at));
    let patience = if fire.status.is_open() {
        7 * DAY
    } else if matches!(judge(fire).verdict, Verdict::Queued | Verdict::NotDelivered) {
        DAY
    } else if fire.id.is_none() && fire.status == Status::Unknown {
        // One that was rebuilt from a session alone may still be running.
        6 * HOUR
    } else {
        MINUTE
    };
    age > patience
}

/// A delegate can outlive its fire. One that has been open for long was killed.
fn may_spend_more(reader: &Reader, fire: &LinkedFire, now: Time) -> bool {
    let chain = fire.chain(reader);
    chain.is_some_and(|chain| chain.has_open_delegate) && now.since(fire.at) < 6 * HOUR
}

/// Brings the usage of a job's recorded fires up to date from the sessions that the home still has.
fn recount_fires(
    transaction: &Transaction<'_>,
    reader: &Reader,
    store: &Store,
    id: &JobId,
) -> Result<()> {
    let job = JobRef::new(&store.dir.name, id);
    let mut fires = fires::linked_afresh(reader, store, id, Time::MIN);
    fires.retain(|fire| fire.archived.is_some() && fire.session.is_some());
    link::read_sessions(reader, &fires);
    // Sessions that cannot be read just now are not pruned, so they get another chance.
    if store.has_problem(StoreKind::State) || reader.root().has_problem(StoreKind::State) {
        return Ok(());
    }
    let redactor = reader.redactor().concealing();
    for fire in &fires {
        let split = ByModel(fire.split(reader).to_vec());
        let usage = (fire.usage(reader), &split);
        transaction.recount(&job, (fire.at, fire.key()), usage, &redactor)?;
    }
    transaction.finish_recount(&job)
}

/// Returns how many of the fires are new.
fn record_fires(
    transaction: &Transaction<'_>,
    reader: &Reader,
    store: &Store,
    id: &JobId,
    from: Time,
) -> Result<usize> {
    let job = JobRef::new(&store.dir.name, id);
    // The name of a job that was gone before it was first recorded may rest on a tool call, which Hermes prunes.
    if store.jobs().get(id).is_none()
        && let Some(name) = link::traced_names(reader, store).get(id)
    {
        transaction.name_job(&job, &reader.redactor().concealing().mask(name))?;
    }
    let mut linked = fires::linked_afresh(reader, store, id, from);
    linked.retain(|fire| fire.at > from);
    let fires = fires::filled(reader, &linked, transaction.now);
    let first_unsettled = linked.iter().zip(&fires).find(|(linked, fire)| {
        !is_settled(fire, transaction.now) || may_spend_more(reader, linked, transaction.now)
    });
    let known = fires
        .iter()
        .map(|fire| fire.claimed_at)
        .chain(store.jobs().get(id).and_then(|job| job.last_run));
    // A time that is still to come was written by a wrong clock, and other fires will come before it.
    let last_known = known.filter(|at| *at <= transaction.now).max();
    let mut settled = last_known.unwrap_or(from);
    if let Some((_, fire)) = first_unsettled {
        settled = settled.min(Time::from_micros(fire.claimed_at.micros() - 1));
    }
    let mut finished = Vec::new();
    for (linked, fire) in linked.iter().zip(fires) {
        let LinkedFire { run, at, .. } = linked;
        let is_running = fire.status.is_open()
            || fire.id.is_none()
                && !is_settled(&fire, transaction.now)
                && fire.status == Status::Unknown;
        if !is_running {
            let offset = run
                .as_ref()
                .map_or_else(|| at.offset_in(store.zone()), |run| run.claimed_offset);
            finished.push(FinishedFire {
                fire,
                due: run.as_ref().and_then(|run| run.due),
                utc_offset: offset,
                by_model: ByModel(linked.split(reader).to_vec()),
            });
        }
    }
    transaction.put_fires(&job, &finished, settled, &reader.redactor().concealing())?;
    Ok(finished
        .iter()
        .filter(|it| it.fire.archived.is_none())
        .count())
}
