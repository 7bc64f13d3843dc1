//! Tries a job's draft. It writes nothing in the home, so it holds no lock and needs no intent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;

use serde_json::{Value, json};

use super::{Engine, apply, pretend};
use crate::home::stores::outputs;
use crate::home::{Reader, Store, link};
use crate::ledger::journal::{Applied, Journalled};
use crate::ledger::whoami;
use crate::model::trial::{Cut, Ending, Happening, NoteWritten, Trial};
use crate::model::{Error, Field, JobId, JobRef, OutputKind, Result, Time, sha256};
use crate::plan::live::live_notes;
use crate::plan::order::spell;
use crate::plan::trial::{Draft, TrialRun};
use crate::plan::{Confirmed, Diff, DoorKind, Inputs, Outcome, Plan, Planner, Row};
use crate::syntax::loose;
use crate::text::Redactor;

type Notes = BTreeMap<String, String>;

impl Engine {
    pub fn plan_trial(&self, reader: &Reader, draft: &Draft) -> Plan {
        let inputs = Inputs {
            reader,
            clock: &self.clock(),
            door: self.door,
            abilities: &self.abilities(reader),
            base: &Default::default(),
            intents: &[],
            trash: &[],
            captured_config: &|capture, store| self.ledger.captured_config(capture, store),
            changes: &[],
            setup: None,
            declare: false,
            left_out: &BTreeSet::new(),
        };
        Planner::new(&inputs).plan_trial(draft)
    }

    /// An error means that nothing ran. `tell` gets each step, with the trial as it stands after it.
    pub fn try_out(
        &self,
        confirmed: &Confirmed,
        draft: &Draft,
        tell: &dyn Fn(&Happening, &Trial),
        stop: &AtomicBool,
    ) -> Result<Trial> {
        self.require_writable()?;
        let reader = self.reader();
        let plan = self.plan_trial(&reader, draft);
        apply::refuse_if_stale(confirmed.plan(), &plan)?;
        let (Some((row, run)), Some(store)) = (plan.trial(), reader.store(&draft.profile)) else {
            return Err(Error::failed("the plan has no job to try"));
        };
        let mut notes = Notes::new();
        if let Some(id) = &run.id {
            notes.extend(
                live_notes(store, id)?
                    .into_iter()
                    .map(|note| (note.key, note.value)),
            );
        }
        let owner = self.owner()?;
        let hermes = match self.door {
            DoorKind::Hermes => Some(self.hermes(&owner)?),
            DoorKind::Files => None,
        };
        let mut trial = Trial {
            pretended: hermes.is_none(),
            last_answer: run.id.as_ref().and_then(|id| last_answer(store, id)),
            ..Trial::default()
        };

        // The journal has the trial from its start, so that a kill cannot hide what it had cost by then.
        let header = Applied {
            generation: None,
            at: Time::now(),
            by: whoami(),
            door: hermes
                .as_ref()
                .map_or("the demo".into(), |it| it.abilities().name.clone()),
            hash: plan.hash.clone(),
            rows: Vec::new(),
        };
        let redactor = reader.redactor();
        let mut writer = self.ledger.writer(redactor)?;
        writer.keep_trial(&header, &journal_entry(row, &trial, false, redactor))?;
        let mut follow = |happening: Happening| {
            let tokens_before = trial.usage.tokens;
            trial.follow(&happening);
            if trial.usage.tokens != tokens_before {
                // If this fails, so does the last entry, which says so.
                let _ = writer.keep_trial(&header, &journal_entry(row, &trial, false, redactor));
            }
            tell(&happening, &trial);
        };
        let ending = match &hermes {
            Some(hermes) => {
                let request = request(store, row, run, &notes);
                hermes.try_job(store, &owner, request, run.time_limit, &mut follow, stop)
            }
            None => pretend::run(run, &mut follow, stop),
        };
        trial.notes = ending
            .notes
            .as_ref()
            .map(|after| written(&notes, after))
            .unwrap_or_default();
        conclude(&mut trial, ending, run);
        trial.would_go_to = destinations(&reader, row, run, &trial);
        if let Err(error) = writer.keep_trial(&header, &journal_entry(row, &trial, true, redactor))
        {
            trial
                .remarks
                .push(format!("the journal lacks its cost: {error}"));
        }
        Ok(trial)
    }
}

/// The draft as Hermes stores a job, but with nowhere to deliver to, and what the run needs beside it.
fn request(store: &Store, row: &Row, run: &TrialRun, notes: &Notes) -> Value {
    let spelt = |patch| spell(patch, false, store.zone());
    let made_up = || sha256(Time::now().micros().to_string())[..12].to_owned();
    let id = run.id.as_ref().map_or_else(made_up, ToString::to_string);
    let mut job = run.other_fields.clone();
    job.extend(spelt(run.fields.as_patch()));
    let own = json!({
        "id": id, "name": row.key, "deliver": "local", "failure_deliver": null, "origin": null,
        "schedule": {"kind": "interval", "minutes": 60}, "schedule_display": "a trial",
        "enabled": true, "state": "scheduled",
    });
    job.extend(loose::members(&own).map(|(key, value)| (key.clone(), value.clone())));
    job.entry("prompt").or_insert("".into());
    let mut jobs_read = loose::texts(run.fields.get(Field::ContextFrom));
    for source in jobs_read
        .iter_mut()
        .filter(|source| source.eq_ignore_ascii_case("self"))
    {
        source.clone_from(&id);
    }
    json!({
        "job": job, "changed": spelt(&run.changed), "notes": notes, "jobs_read": jobs_read,
        "toolsets": run.powers.toolsets, "tools": run.powers.tools,
    })
}

/// `run_job` calls a run a success even if the agent reported a failure or chose silence. Its document tells.
fn conclude(trial: &mut Trial, ending: Ending, run: &TrialRun) {
    trial.ok = ending.ok;
    trial.cut_short = ending.cut;
    trial.error = match ending.cut {
        Some(Cut::Stopped) => Some("it was stopped".into()),
        Some(Cut::TimeLimit) => Some(format!(
            "it was ended at its time limit of {}",
            run.limit_words()
        )),
        None if ending.ok => None,
        None => ending
            .error
            .or(Some("the run failed, and Hermes gave no reason".into())),
    };
    if trial.prompt.is_none() {
        trial.prompt = outputs::prompt(&ending.document).map(Into::into);
    }
    if !ending.ok {
        return;
    }
    match outputs::kind_of(&ending.document) {
        OutputKind::Silent(why) => trial.silent_because = Some(why),
        OutputKind::Failed(why) | OutputKind::Blocked(why) => {
            trial.ok = false;
            trial.error = Some(why);
        }
        _ if ending.answer.trim().is_empty() => {
            trial.ok = false;
            trial.error = Some("the agent gave no answer".into());
        }
        _ if ending.document.is_empty() && !trial.pretended => {
            trial.silent_because = Some("its script printed nothing");
        }
        OutputKind::Answer | OutputKind::Unreadable => {}
    }
    trial.answer = Some(ending.answer).filter(|answer| !answer.trim().is_empty());
}

fn destinations(reader: &Reader, row: &Row, run: &TrialRun, trial: &Trial) -> Vec<String> {
    if trial.cut_short.is_some() || trial.silent_because.is_some() {
        return Vec::new();
    }
    let mut deliver = run.fields.text(Field::Deliver);
    if !trial.ok {
        deliver = run.fields.text(Field::FailureDeliver).or(deliver);
    }
    let job = run
        .id
        .as_ref()
        .and_then(|id| reader.job(&JobRef::new(&row.profile, id)));
    let origin = job.and_then(|job| job.origin.as_deref());
    let targets = link::resolve(reader, &row.profile, deliver.unwrap_or_default(), origin);
    targets.chats.iter().map(ToString::to_string).collect()
}

fn written(before: &Notes, after: &Notes) -> Vec<NoteWritten> {
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let notes = keys.into_iter().map(|key| NoteWritten {
        key: key.clone(),
        before: before.get(key).cloned(),
        after: after.get(key).cloned(),
    });
    notes.filter(|note| note.before != note.after).collect()
}

/// The newest output that is an answer, rather than a failure or a silence.
fn last_answer(store: &Store, id: &JobId) -> Option<String> {
    let folder = outputs::folder(&store.dir, id)?;
    store.outputs_of(id).iter().rev().find_map(|file| {
        let text = outputs::text(&folder.join(&*file.name)).ok()?;
        matches!(outputs::kind_of(&text), OutputKind::Answer)
            .then(|| outputs::answer(&text).to_owned())
    })
}

fn journal_entry(row: &Row, trial: &Trial, has_ended: bool, redactor: &Redactor) -> Journalled {
    let (outcome, how) = match &trial.error {
        _ if !has_ended => (
            Outcome::Unknown,
            "it still runs, or Steward was killed during it",
        ),
        Some(error) => (Outcome::NotApplied, error.as_str()),
        None => (Outcome::Applied, "it ran"),
    };
    let mask = |text: &str| redactor.mask(text).into_owned();
    let masked = |diff: &Diff| {
        Diff::new(
            &diff.field,
            diff.before.as_deref().map(mask),
            diff.after.as_deref().map(mask),
        )
    };
    Journalled {
        profile: row.profile.clone(),
        key: row.key.clone(),
        job_id: row.job_id.clone(),
        action: row.action,
        detail: row.detail.clone(),
        outcome,
        reason: Some(format!("{}; cost: {}", mask(how), trial.cost_words())),
        diffs: row.diffs.iter().map(masked).collect(),
        undo: None,
        at: Some(Time::now()),
        usage: Some(trial.usage),
        stops: None,
    }
}
