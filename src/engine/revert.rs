//! Turns a past change, or a job that is gone, into the ordinary changes that take it back.

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::Engine;
use crate::home::Reader;
use crate::home::link::traces::{self, ENV_PREFIX};
use crate::model::history::PROFILE;
use crate::model::job::name_of;
use crate::model::sealed::without_digests;
use crate::model::{
    Author, ChangeKind, Error, Field, Fields, JobRef, Note, PastChange, Patch, ProfileName, Result,
    Schedule, Sides, Subject, Time,
};
use crate::plan::live::live_fields;
use crate::plan::{Change, Trashed};
use crate::query::changes;
use crate::syntax::loose;

fn cannot(why: impl std::fmt::Display) -> Error {
    Error::needs_operator(format!("it cannot be reverted: {why}"))
}

impl Engine {
    pub fn inverse(&self, reader: &Reader, change: &PastChange) -> Result<Vec<Change>> {
        let known_before = |(field, sides): (&String, &Sides)| {
            sides
                .before
                .clone()
                .ok_or_else(|| cannot(format!("nothing shows what {field} was before")))
        };
        match (&change.subject, change.kind) {
            // The journal's own inverse also gives a setup its base back.
            (Subject::Settings(_), _) if let Author::Steward(generation, row) = change.author => {
                let history = self.ledger.history(usize::MAX)?;
                let apply = history.iter().find(|it| it.generation == Some(generation));
                let undo = apply.and_then(|apply| apply.rows.get(row)?.undo.clone());
                Ok(Vec::from_iter(undo))
            }
            (Subject::Settings(profile), _) => {
                let store = reader.store(profile);
                let mut paths = store.map(traces::config_paths).unwrap_or_default();
                paths.extend(self.archive.config_paths(profile)?);
                paths.extend(store.into_iter().flat_map(traces::earlier_config_paths));
                let path_of = |name: &String| {
                    let known = paths.iter().find(|path| path.to_string() == *name);
                    known.map_or(name.clone(), |path| path.to_stored())
                };
                let mut values = crate::plan::settings::Sealed::new();
                for entry in &change.fields {
                    let before = known_before(entry)?;
                    let spelt = before.to_string();
                    if entry.0.starts_with(ENV_PREFIX) || without_digests(&spelt) != spelt {
                        return Err(cannot(format!(
                            "{} is a secret or a variable of .env, which Steward does not write",
                            entry.0
                        )));
                    }
                    values.insert(path_of(entry.0), before);
                }
                let after = |sides: &Sides| sides.after.clone().unwrap_or_default();
                let fields = change.fields.iter();
                let seen = fields.map(|(key, it)| (path_of(key), after(it))).collect();
                Ok(vec![Change::Configure {
                    profile: profile.clone(),
                    seen,
                    values,
                }])
            }
            (Subject::Notes(job), _) => {
                let text = |value: Option<&Value>| value.and_then(Value::as_str).map(String::from);
                let note = |entry: (&String, &Sides)| {
                    Ok(Change::Note {
                        job: job.clone(),
                        key: entry.0.clone(),
                        seen: text(entry.1.after.as_ref()),
                        value: text(Some(&known_before(entry)?)),
                    })
                };
                change.fields.iter().map(note).collect()
            }
            (Subject::Job(job), _) if let Some(entry) = change.fields.get_key_value(PROFILE) => {
                Ok(vec![Change::Move {
                    job: job.clone(),
                    to: loose::show(&known_before(entry)?).into(),
                }])
            }
            (Subject::Job(job), ChangeKind::Created) => {
                Ok(vec![Change::Delete { job: job.clone() }])
            }
            (Subject::Job(job), ChangeKind::Removed) => Ok(vec![self.bring_back(reader, job)?]),
            (Subject::Job(job), ChangeKind::Paused) => {
                Ok(vec![Change::Resume { job: job.clone() }])
            }
            (Subject::Job(job), ChangeKind::Resumed) => Ok(vec![Change::pause(job.clone())]),
            (Subject::Job(job), ChangeKind::Edited | ChangeKind::Note | ChangeKind::Setting) => {
                let zone = reader.store(&job.profile).unwrap_or(reader.root()).zone();
                let live = reader.job(job).map(live_fields).unwrap_or_default();
                let mut seen = Patch::new();
                let mut patch = Patch::new();
                for (field, key) in Field::ALL {
                    let Some(entry) = change.fields.get_key_value(key) else {
                        continue;
                    };
                    let before = as_field(field, &known_before(entry)?, zone);
                    let unknown = || cannot("its earlier schedule was a time that is not recorded");
                    patch.insert(field, before.ok_or_else(unknown)?);
                    let after = entry.1.after.as_ref();
                    let after = after.and_then(|after| as_field(field, after, zone));
                    seen.insert(field, after.unwrap_or_else(|| live.get(field).clone()));
                }
                Ok(vec![Change::edit(job.clone(), seen, patch, None)])
            }
        }
    }

    /// The change that brings a job back from wherever the most of it is kept.
    pub fn bring_back(&self, reader: &Reader, job: &JobRef) -> Result<Change> {
        let history = changes::of_job(reader, job, self.clock().now);
        let removal = history
            .iter()
            .find(|change| change.kind == ChangeKind::Removed);
        let was_ours = removal.is_none_or(|removal| matches!(removal.author, Author::Steward(..)));
        let (trash, _) = self.trash(reader)?;
        if was_ours && let Some(trashed) = trash.iter().find(|it| it.job == *job) {
            return Ok(trashed.restore());
        }
        let last_known = |field: Field| removal?.fields.get(field.key())?.before.clone();
        let (mut record, source, notes) = match self.newest_record(reader, job)? {
            Some(found) => found,
            None => (
                rebuilt(job, &last_known)?,
                "what its outputs and the agent's tool calls show".into(),
                Vec::new(),
            ),
        };
        // Outputs and tool calls can be newer than the record.
        for field in [Field::Name, Field::Prompt, Field::Deliver, Field::Model] {
            if let Some(value) = last_known(field) {
                record[field.key()] = value;
            }
        }
        for stale in [
            "next_run_at",
            "fire_claim",
            "run_claim",
            "pending_slot",
            "manual_run_at",
        ] {
            if let Some(value) = record.get_mut(stale) {
                *value = Value::Null;
            }
        }
        // A job whose profile is gone comes back in the one that is asked for, or else in the root.
        let profile = match reader.store(&job.profile) {
            Some(_) => job.profile.clone(),
            None => reader.home.scope.clone().unwrap_or_else(ProfileName::root),
        };
        let kept = Trashed {
            capture: String::new(),
            job: JobRef::new(&profile, &job.id),
            name: name_of(&record),
            deleted_at: Time::default(),
            deleted_by: String::new(),
            record,
            notes,
            outputs: Vec::new(),
        };
        Ok(Change::Revive {
            kept: Box::new(kept),
            source,
        })
    }

    /// The job's record from the archive or from a snapshot, whichever is newer, with where it is from.
    fn newest_record(
        &self,
        reader: &Reader,
        job: &JobRef,
    ) -> Result<Option<(Value, String, Vec<Note>)>> {
        let snapshots = reader
            .store(&job.profile)
            .map_or(&[][..], traces::snapshots_of);
        let in_snapshot = snapshots
            .iter()
            .rev()
            .find_map(|(at, folder, file)| Some((*at, folder, file.get(&job.id)?)));
        let recorded = self.archive.last_record(job)?;
        let entries = recorded.iter().flat_map(|(.., notes)| notes.clone());
        let notes = entries
            .map(|(key, value)| Note {
                key,
                value,
                updated_at: None,
            })
            .collect();
        Ok(match (recorded, in_snapshot) {
            (Some((record, at, _)), snapshot) if snapshot.is_none_or(|(taken, ..)| taken <= at) => {
                Some((record, "Steward's archive".into(), notes))
            }
            (_, Some((_, folder, job))) => {
                Some((job.record(), format!("the snapshot {folder}"), notes))
            }
            (_, None) => None,
        })
    }

    /// The edit that gives a job the last full prompt that it is known to have had.
    pub fn restore_prompt(&self, reader: &Reader, job: &JobRef) -> Result<Change> {
        let live = reader.job(job).map(live_fields).unwrap_or_default();
        let history = changes::of_job(reader, job, self.clock().now);
        let sides = history
            .iter()
            .filter_map(|it| it.fields.get(Field::Prompt.key()));
        let mut earlier = sides.filter_map(|sides| sides.before.as_ref()?.as_str());
        let prompt =
            earlier.find(|prompt| !prompt.is_empty() && Some(*prompt) != live.text(Field::Name));
        let prompt = prompt.ok_or_else(|| cannot("nothing shows its earlier prompt"))?;
        let patch = Patch::from([(Field::Prompt, prompt.into())]);
        Ok(Change::edit(job.clone(), live.under(&patch), patch, None))
    }
}

/// A value from a job's history as a plan compares it. `None` for a schedule such as "once in 3h".
fn as_field(field: Field, value: &Value, zone: &TimeZone) -> Option<Value> {
    let mut fields = Fields::default();
    if field == Field::Schedule {
        let text = value.as_str()?;
        let text = text.strip_prefix("once at ").unwrap_or(text);
        let schedule = Schedule::from_typed(text, Time::default(), zone).ok()?;
        fields.set(field, &schedule.canonical(zone).into());
    } else {
        fields.set(field, value);
    }
    Some(fields.get(field).clone())
}

/// A record for a job of which no whole one is kept.
fn rebuilt(job: &JobRef, last_known: &dyn Fn(Field) -> Option<Value>) -> Result<Value> {
    let schedule =
        last_known(Field::Schedule).and_then(|text| Schedule::from_canonical(text.as_str()?).ok());
    let has_prompt = last_known(Field::Prompt).is_some_and(|prompt| prompt != "");
    let schedule = match schedule {
        Some(schedule) if has_prompt => schedule.to_stored(),
        _ => {
            return Err(Error::needs_operator(format!(
                "no record of {} is kept, in Trash, the archive or a snapshot",
                job.id
            )));
        }
    };
    Ok(json!({
        "id": job.id, "schedule_display": schedule["display"], "schedule": schedule, "deliver": "local",
        "skills": last_known(Field::Skills).unwrap_or(json!([])), "repeat": {"times": null, "completed": 0},
    }))
}
