//! Reads the archive, in the forms in which the home's own records are read.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;
use rusqlite::{Connection, Row};
use serde_json::Value;

use crate::ledger::archive::clock::put_in_order;
use crate::ledger::archive::database::{Archive, Attempt, Milestone, VersionKind};
use crate::model::error::Result;
use crate::model::history::{Shows, Subject, Trace, definition};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::job::Job;
use crate::model::time::{Time, host_zone};
use crate::text::secret::Secret;

const SOURCE: &str = "Steward's archive";

struct Version {
    subject: Subject,
    key: String,
    since: Option<Time>,
    at: Time,
    /// `None` once it is gone.
    body: Option<Value>,
}

impl Version {
    fn is_of_same(&self, other: &Self) -> bool {
        self.subject == other.subject && self.key == other.key
    }

    fn times(&mut self) -> impl Iterator<Item = &mut Time> {
        self.since.iter_mut().chain([&mut self.at])
    }

    fn shows(&self, body: Option<&Value>) -> Shows {
        match (&self.subject, body) {
            (Subject::Job(job), Some(record)) => Shows::All(definition(&Job::from_record(
                &job.profile,
                record,
                host_zone(),
            ))),
            (Subject::Job(_), None) => Shows::Nothing,
            (Subject::Notes(_), value) => {
                Shows::Some([(self.key.clone(), value.cloned().unwrap_or_default())].into())
            }
            (Subject::Settings(_), values) => Shows::All(
                values
                    .and_then(Value::as_object)
                    .into_iter()
                    .flatten()
                    .map(|(key, value)| (key.clone(), value.clone()))
                    .collect(),
            ),
        }
    }
}

type Notes = BTreeMap<String, String>;

impl Archive {
    fn decode(&self, body: &str) -> Attempt<Value> {
        Ok(self.ledger.decode::<(String, Value)>(body)?.1)
    }

    /// Each subject's and key's versions together, oldest first.
    fn versions(&self, job: Option<&JobRef>) -> Result<Vec<Version>> {
        self.read(|db| {
            let condition = if job.is_some() {
                "profile = ? AND job = ?"
            } else {
                "true"
            };
            let mut query = db.prepare_cached(&format!(
                "SELECT * FROM versions WHERE {condition} ORDER BY profile, job, kind, key, id"
            ))?;
            let mut rows = query.query(rusqlite::params_from_iter(
                job.iter().flat_map(|job| [&*job.profile, &*job.id]),
            ))?;
            let mut versions = Vec::new();
            while let Some(row) = rows.next()? {
                let text = |column: &str| row.get::<_, String>(column);
                let job = JobRef {
                    profile: text("profile")?.into(),
                    id: text("job")?.into(),
                };
                let word = text("kind")?;
                let subject = match VersionKind::ALL
                    .into_iter()
                    .find(|kind| kind.word() == word)
                    .ok_or("it holds a version of an unknown kind")?
                {
                    VersionKind::Job => Subject::Job(job),
                    VersionKind::Note => Subject::Notes(job),
                    VersionKind::Settings => Subject::Settings(job.profile),
                };
                versions.push(Version {
                    subject,
                    key: text("key")?,
                    since: time(row, "since")?,
                    at: time(row, "at")?.unwrap_or_default(),
                    body: row
                        .get::<_, Option<String>>("body")?
                        .map(|body| self.decode(&body))
                        .transpose()?,
                });
            }
            let last_pass = Milestone::Pass.read(db)?.unwrap_or_default();
            let present = last_pass.max(Time::now());
            for own in versions.chunk_by_mut(Version::is_of_same) {
                put_in_order(own.iter_mut().flat_map(Version::times).collect(), present);
            }
            Ok(versions)
        })
    }

    /// Each version shows two things: itself, and that the one before it still held at the pass before.
    pub fn traces(&self, job: Option<&JobRef>) -> Result<Vec<Trace>> {
        let mut traces = Vec::new();
        for versions in self.versions(job)?.chunk_by(Version::is_of_same) {
            let mut earlier = None;
            for version in versions {
                let trace = |at, body| Trace {
                    subject: version.subject.clone(),
                    at,
                    source: SOURCE.into(),
                    shows: version.shows(body),
                };
                traces.extend(version.since.map(|since| trace(since, earlier)));
                traces.push(trace(version.at, version.body.as_ref()));
                earlier = version.body.as_ref();
            }
        }
        Ok(traces)
    }

    pub fn with_several_schedules(&self, profile: &ProfileName) -> Result<BTreeSet<JobId>> {
        self.read(|db| {
            let mut query = db.prepare_cached(
                "SELECT job, body FROM versions \
                 WHERE profile = ?1 AND kind = ?2 AND body IS NOT NULL AND job IN \
                 (SELECT job FROM versions WHERE profile = ?1 AND kind = ?2 \
                 GROUP BY job HAVING count(*) > 1)",
            )?;
            let schedule = |row: &Row<'_>| -> Attempt<(JobId, Value)> {
                let record = self.decode(&row.get::<_, String>("body")?)?;
                Ok((
                    row.get::<_, String>("job")?.into(),
                    record["schedule"].clone(),
                ))
            };
            let values = [&**profile, VersionKind::Job.word()];
            let mut by_job = query
                .query_and_then(values, schedule)?
                .process_results(|schedules| schedules.into_group_map())?;
            by_job.retain(|_, schedules| !schedules.iter().all_equal());
            Ok(by_job.into_keys().collect())
        })
    }

    /// A job's last recorded record, when it was last known to hold, and the notes that the job had then.
    pub fn last_record(&self, job: &JobRef) -> Result<Option<(Value, Time, Notes)>> {
        let (records, notes): (Vec<_>, Vec<_>) = self
            .versions(Some(job))?
            .into_iter()
            .partition(|it| matches!(it.subject, Subject::Job(_)));
        let Some(last) = records.iter().rposition(|version| version.body.is_some()) else {
            return Ok(None);
        };
        let until = records.get(last + 1).and_then(|gone| gone.since);
        let mut kept = BTreeMap::new();
        for note in notes
            .into_iter()
            .filter(|note| until.is_none_or(|until| note.at <= until))
        {
            match note.body.as_ref().and_then(Value::as_str) {
                Some(value) => kept.insert(note.key, value.to_owned()),
                None => kept.remove(&note.key),
            };
        }
        Ok(records[last]
            .body
            .clone()
            .map(|record| (record, until.unwrap_or(records[last].at), kept)))
    }

    pub fn secrets(&self) -> Result<Vec<Secret>> {
        self.read(|db| {
            let mut query = db.prepare_cached("SELECT DISTINCT body FROM secrets")?;
            let secret = |row: &Row<'_>| {
                Ok(Secret::new(
                    self.ledger
                        .decode::<(String, String)>(&row.get::<_, String>("body")?)?
                        .1,
                ))
            };
            query.query_and_then([], secret)?.collect()
        })
    }

    pub fn names(&self, profile: &ProfileName) -> Result<BTreeMap<JobId, String>> {
        self.read(|db| {
            let mut query = db.prepare_cached(
                "SELECT job, name FROM jobs WHERE profile = ? AND name IS NOT NULL",
            )?;
            let rows = query.query_map([&**profile], |row| {
                Ok((row.get::<_, String>("job")?.into(), row.get("name")?))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    pub fn times_down(&self, profile: &ProfileName) -> Result<Vec<(Time, Time)>> {
        self.spans(profile, "down")
    }

    pub fn gaps(&self, profile: &ProfileName) -> Result<Vec<(Time, Time)>> {
        self.spans(profile, "gap")
    }

    fn spans(&self, profile: &ProfileName, kind: &str) -> Result<Vec<(Time, Time)>> {
        self.read(|db| {
            let mut query =
                db.prepare_cached("SELECT began, ended FROM spans WHERE profile = ? AND kind = ?")?;
            let rows = query.query_map([&**profile, kind], |row| {
                Ok((
                    Time::from_micros(row.get("began")?),
                    Time::from_micros(row.get("ended")?),
                ))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Erases the private files of versions that have been dropped. `db` is the writer's own connection, and the
    /// committed state is asked too, so that a rollback finds all of its files.
    pub(super) fn erase_unused_bodies(&self, db: &Connection) -> Attempt<()> {
        let in_use = |db: &Connection| -> Attempt<HashSet<String>> {
            let mut query = db.prepare(
                "SELECT substr(body, 2) \
                 FROM (SELECT body FROM versions UNION SELECT body FROM secrets) \
                 WHERE body LIKE '@%'",
            )?;
            Ok(query
                .query_map([], |row| row.get(0))?
                .collect::<rusqlite::Result<_>>()?)
        };
        let used: HashSet<String> = in_use(db)?.into_iter().chain(self.read(in_use)?).collect();
        let folder = self.ledger.sealed_path("");
        for name in crate::home::io::files::names_in(&folder)
            .unwrap_or_default()
            .iter()
            .filter(|name| !used.contains(*name))
        {
            let is_ours = crate::home::io::files::read_start(&folder.join(name), 16)
                .is_ok_and(|start| start.starts_with("[\"archive\""));
            if is_ours {
                std::fs::remove_file(folder.join(name))?;
            }
        }
        Ok(())
    }
}

pub(super) fn time(row: &Row<'_>, column: &str) -> rusqlite::Result<Option<Time>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Time::from_micros))
}
