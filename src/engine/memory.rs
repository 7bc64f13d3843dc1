//! Answers a reader's questions from the ledger and the archive.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::home::io::change::Sign;
use crate::home::link::traces::flatten;
use crate::home::memory::Memory;
use crate::ledger::Ledger;
use crate::ledger::archive::Archive;
use crate::ledger::journal::Journalled;
use crate::model::activity::Stopped;
use crate::model::error::Result;
use crate::model::fields::Field;
use crate::model::fire::{ArchivedFire, Run};
use crate::model::history::{
    Act, Author, ChangeKind, Move, PAUSED, PROFILE, Shows, Sides, Subject, Trace, Values, spelt,
};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::obligation::RecordedObligations;
use crate::model::slot::Outage;
use crate::model::source::StoreKind;
use crate::model::time::Time;
use crate::plan::Write;
use crate::plan::change::Change;
use crate::plan::row::{Action, Diff, Outcome};
use crate::text::secret::{MASK, Secret};

type Made = (Subject, ChangeKind, BTreeMap<String, Sides>);

pub struct Remembered {
    ledger: Ledger,
    archive: Arc<Archive>,
    journal: Mutex<Journal>,
}

#[derive(Default)]
struct Journal {
    /// The ledger's, when it was read.
    sign: Option<Sign>,
    traces: Vec<Trace>,
    moves: Arc<[Move]>,
    /// Read once a fire that may have been stopped asks for them.
    stops: Option<Arc<[Stopped]>>,
    rescheduled: BTreeSet<JobRef>,
}

impl Remembered {
    pub fn new(ledger: &Ledger, archive: &Arc<Archive>) -> Self {
        Self {
            ledger: ledger.clone(),
            archive: archive.clone(),
            journal: Mutex::default(),
        }
    }

    fn journal(&self) -> Result<MutexGuard<'_, Journal>> {
        let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        let sign = Sign::of(&self.ledger.path());
        if journal.sign != sign {
            let traces = self.read_journal()?;
            *journal = Journal {
                sign,
                moves: traces.iter().filter_map(move_in).collect(),
                stops: None,
                rescheduled: traces.iter().filter_map(rescheduled_in).collect(),
                traces,
            };
        }
        Ok(journal)
    }

    fn read_stops(&self) -> Result<Vec<Stopped>> {
        // A run can end before its row is journalled. Intents are read first, since a row is one or the other.
        let intents = self.ledger.state()?.intents;
        let mut stops = Vec::new();
        for apply in self.ledger.history(usize::MAX)? {
            stops.extend(apply.rows.iter().filter_map(|row| {
                Some(Stopped {
                    job: JobRef::new(&row.profile, row.job_id.as_ref()?),
                    fire: row.stops.clone()?,
                    by: apply.by.clone(),
                    at: row.at.unwrap_or(apply.at),
                })
            }));
        }
        for intent in intents {
            if let Write::Stop(stop) = intent.write {
                stops.push(Stopped {
                    job: JobRef::new(&intent.profile, &stop.id),
                    fire: stop.fire,
                    by: "an operator".into(),
                    at: intent.began,
                });
            }
        }
        Ok(stops)
    }

    fn read_journal(&self) -> Result<Vec<Trace>> {
        let mut traces = Vec::new();
        for apply in self.ledger.history(usize::MAX)?.iter().rev() {
            let Some(generation) = apply.generation else {
                continue;
            };
            let source = format!(
                "generation {generation} of Steward's journal, by {}",
                apply.by
            );
            let mut began = apply.at;
            for (position, row) in apply.rows.iter().enumerate() {
                let at = row.at.unwrap_or(began);
                for (subject, kind, fields) in made_by(row) {
                    let act = Act {
                        kind,
                        author: Author::Steward(generation, position),
                        began,
                        fields,
                    };
                    traces.push(Trace {
                        subject,
                        at,
                        source: source.clone(),
                        shows: Shows::Act(act),
                    });
                }
                began = at;
            }
        }
        Ok(traces)
    }
}

impl Memory for Remembered {
    fn place(&self) -> String {
        self.archive.path().display().to_string()
    }

    fn sign(&self) -> [Option<Sign>; 2] {
        [self.ledger.path(), self.archive.path()].map(|path| Sign::of(&path))
    }

    fn traces(&self, job: Option<&JobRef>) -> Result<Vec<Trace>> {
        let journal = self.journal()?;
        let own = journal
            .traces
            .iter()
            .filter(|trace| job.is_none() || trace.subject.job() == job)
            .cloned();
        Ok(own.chain(self.archive.traces(job)?).collect())
    }

    fn rescheduled(&self, profile: &ProfileName) -> Result<BTreeSet<JobId>> {
        let mut jobs = self.archive.with_several_schedules(profile)?;
        let journal = self.journal()?;
        let in_journal = journal
            .rescheduled
            .iter()
            .filter(|job| job.profile == *profile);
        jobs.extend(in_journal.map(|job| job.id.clone()));
        Ok(jobs)
    }

    fn moves(&self) -> Result<Arc<[Move]>> {
        Ok(self.journal()?.moves.clone())
    }

    fn stops(&self) -> Result<Arc<[Stopped]>> {
        let mut journal = self.journal()?;
        if journal.stops.is_none() {
            journal.stops = Some(self.read_stops()?.into());
        }
        Ok(journal.stops.clone().unwrap_or_default())
    }

    fn fires(&self, job: &JobRef, since: Time) -> Result<Vec<(Run, ArchivedFire)>> {
        self.archive.fires(job, since)
    }

    fn fire_time(&self, job: &JobRef, before: Time, later: usize) -> Result<Option<Time>> {
        self.archive.fire_time(job, before, later)
    }

    fn jobs(&self, profile: &ProfileName) -> Result<Vec<JobId>> {
        self.archive.jobs(profile)
    }

    fn names(&self, profile: &ProfileName) -> Result<BTreeMap<JobId, String>> {
        let trash = self
            .ledger
            .state()?
            .trash
            .into_iter()
            .filter(|it| it.job.profile == *profile);
        let moves = self.journal()?.moves.clone();
        let moved = self
            .ledger
            .history(if moves.is_empty() { 0 } else { usize::MAX })?
            .into_iter()
            .flat_map(|apply| apply.rows);
        let moved = moved
            .filter(|row| row.profile == *profile && row.action == Action::Moved)
            .filter_map(|row| Some((row.job_id?, row.key)));
        Ok(trash
            .map(|it| (it.job.id, it.name))
            .chain(moved)
            .chain(self.archive.names(profile)?)
            .collect())
    }

    fn secrets(&self) -> Vec<Secret> {
        // Either file may be damaged, and what the other holds must still be masked.
        let sources = [self.ledger.remembered_secrets(), self.archive.secrets()];
        sources.into_iter().flatten().flatten().collect()
    }

    fn profiles(&self) -> Result<Vec<ProfileName>> {
        self.archive.profiles()
    }

    fn stores_seen(&self) -> Result<Vec<(ProfileName, StoreKind)>> {
        self.archive.stores_seen()
    }

    fn last_jobs(&self, profile: &ProfileName) -> Result<(Vec<JobId>, Time)> {
        self.archive.last_jobs(profile)
    }

    fn gaps(&self, profile: &ProfileName) -> Result<Vec<(Time, Time)>> {
        self.archive.gaps(profile)
    }

    fn obligations(&self) -> Result<RecordedObligations> {
        self.archive.obligations()
    }

    fn obligation_text(&self, store: &ProfileName, id: &str) -> Result<Option<String>> {
        self.archive.obligation_text(store, id)
    }

    fn outages(&self, profile: &ProfileName) -> Result<Vec<Outage>> {
        let spans = self.archive.times_down(profile)?.into_iter();
        Ok(spans
            .map(|(from, until)| Outage {
                from,
                until: Some(until),
            })
            .collect())
    }
}

fn rescheduled_in(trace: &Trace) -> Option<JobRef> {
    let (Subject::Job(job), Shows::Act(act)) = (&trace.subject, &trace.shows) else {
        return None;
    };
    let has_schedule = act.fields.contains_key(Field::Schedule.key());
    (act.kind == ChangeKind::Edited && has_schedule).then(|| job.clone())
}

fn move_in(trace: &Trace) -> Option<Move> {
    let (Subject::Job(to), Shows::Act(act)) = (&trace.subject, &trace.shows) else {
        return None;
    };
    let from = act.fields.get(PROFILE)?.before.as_ref()?.as_str()?;
    Some(Move {
        from: JobRef::new(&from.into(), &to.id),
        to: to.clone(),
        at: trace.at,
    })
}

/// What a row changed. Its diffs are masked, so the exact values come from the change that would take it back.
fn made_by(row: &Journalled) -> Vec<Made> {
    let (
        Outcome::Applied,
        Some(Change::Undo {
            inverse: Some(inverse),
            ..
        }),
    ) = (row.outcome, &row.undo)
    else {
        return Vec::new();
    };
    let switch = |job: &JobRef, is_paused: bool| {
        let kind = if is_paused {
            ChangeKind::Paused
        } else {
            ChangeKind::Resumed
        };
        (
            Subject::Job(job.clone()),
            kind,
            [(PAUSED.into(), Sides::both(!is_paused, is_paused))].into(),
        )
    };
    let settings = |fields| {
        vec![(
            Subject::Settings(row.profile.clone()),
            ChangeKind::Setting,
            fields,
        )]
    };
    match &**inverse {
        Change::Edit {
            job,
            seen,
            patch,
            enable,
            ..
        } => {
            let sides = |field: Field| Sides {
                before: patch.get(&field).map(|value| spelt(field, value)),
                after: seen.get(&field).map(|value| spelt(field, value)),
            };
            let fields = seen
                .keys()
                .map(|field| (field.key().into(), sides(*field)))
                .collect();
            let edited = (Subject::Job(job.clone()), ChangeKind::Edited, fields);
            std::iter::once(edited)
                .chain(enable.map(|was_enabled| switch(job, was_enabled)))
                .collect()
        }
        Change::Move { job, to } => vec![(
            Subject::Job(job.clone()),
            ChangeKind::Edited,
            [(PROFILE.into(), Sides::both(&**to, &*job.profile))].into(),
        )],
        Change::Pause { job, .. } => vec![switch(job, false)],
        Change::Restore { job, .. } => vec![(
            Subject::Job(job.clone()),
            ChangeKind::Removed,
            BTreeMap::new(),
        )],
        Change::Delete { job } => vec![(
            Subject::Job(job.clone()),
            ChangeKind::Created,
            row.diffs.iter().filter_map(created_field).collect(),
        )],
        Change::Note {
            job,
            key,
            seen,
            value,
        } => {
            vec![(
                Subject::Notes(job.clone()),
                ChangeKind::Note,
                [(key.clone(), Sides::both(value.clone(), seen.clone()))].into(),
            )]
        }
        Change::RevertConfig { .. } => {
            settings(row.diffs.iter().flat_map(setting_fields).collect())
        }
        Change::Resume { .. }
        | Change::Trigger { .. }
        | Change::Add { .. }
        | Change::Purge { .. }
        | Change::EmergencyStop { .. }
        | Change::Revive { .. }
        | Change::Configure { .. }
        | Change::Resend { .. }
        | Change::ResendReply { .. }
        | Change::Stop { .. }
        | Change::Narrow { .. }
        | Change::Provision { .. }
        | Change::Adopt { .. }
        | Change::Resolve { .. }
        | Change::Undo { .. } => Vec::new(),
    }
}

/// Only a text is the same in a diff as in the record.
fn created_field(diff: &Diff) -> Option<(String, Sides)> {
    let (field, _) = Field::ALL.into_iter().find(|(_, key)| *key == diff.field)?;
    let is_text = matches!(
        field,
        Field::Name
            | Field::Schedule
            | Field::Prompt
            | Field::Deliver
            | Field::Model
            | Field::Provider
    );
    let after = diff
        .after
        .as_deref()
        .filter(|after| is_text && !after.contains(MASK))?;
    Some((diff.field.clone(), Sides::to(after)))
}

fn setting_fields(diff: &Diff) -> BTreeMap<String, Sides> {
    let leaves = |side: &Option<String>| {
        let mut values = Values::new();
        flatten(
            &diff.field,
            &crate::syntax::json::value_or_null(side.as_deref().unwrap_or("null")),
            &mut values,
        );
        values
    };
    let before = leaves(&diff.before);
    let after = leaves(&diff.after);
    let side = |values: &Values, key: &String| {
        Some(values.get(key).cloned().unwrap_or(Value::Null))
            .filter(|value| !value.to_string().contains(MASK))
    };
    before
        .keys()
        .chain(after.keys())
        .map(|key| {
            (
                key.clone(),
                Sides {
                    before: side(&before, key),
                    after: side(&after, key),
                },
            )
        })
        .collect()
}
