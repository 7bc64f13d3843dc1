//! `cron/jobs.json`, in every shape that people keep it. One bad record never hides the others.

use std::collections::HashMap;

use itertools::Itertools;

use super::*;
use crate::home::JOBS;
use crate::model::{Flavor, Flaw, Job, ProblemKind, host_zone};
use crate::syntax::Document;

pub const MAX_JOBS: usize = 20_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Wrapped,
    BareList,
    Map,
}

#[derive(Debug, Default)]
pub struct JobsFile {
    pub jobs: Vec<Job>,
    pub form: Form,
    pub raw_control_line: Option<usize>,
    /// The positions, counted from 1, of entries that are not jobs at all.
    pub strays: Vec<usize>,
    /// False for the empty value that stands in for a missing or unreadable file.
    pub exists: bool,
    pub repeated_ids: Vec<String>,
    lossy: bool,
    positions: HashMap<crate::model::ids::JobId, usize>,
}

/// The list or map that holds the records, and its form.
pub fn container(root: &mut Value) -> Result<(Form, &mut Value), (ProblemKind, &'static str)> {
    match root {
        Value::Array(_) => return Ok((Form::BareList, root)),
        Value::Object(map) if !map.contains_key("jobs") => {
            if !map.is_empty() && map.values().all(|record| record.get("schedule").is_some()) {
                return Ok((Form::Map, root));
            }
            if map
                .values()
                .any(|member| member.is_array() || member.is_object())
            {
                return Err((ProblemKind::Unfamiliar, "it has no \"jobs\""));
            }
            map.insert("jobs".into(), Value::Array(Vec::new()));
        }
        Value::Object(_) => {}
        _ => {
            return Err((
                ProblemKind::Malformed,
                "it holds neither a list of jobs nor {\"jobs\": […]}",
            ));
        }
    }
    match &mut root["jobs"] {
        jobs @ Value::Array(_) => Ok((Form::Wrapped, jobs)),
        jobs @ Value::Object(_) => Ok((Form::Map, jobs)),
        _ => Err((ProblemKind::Malformed, "its \"jobs\" is not a list")),
    }
}

impl CachedStore for JobsFile {
    const FILES: &'static [&'static str] = &[JOBS];

    fn read(dir: &ProfileDir, problems: &Problems) -> Source<Self> {
        let source = Self::read_file(dir, StoreKind::Jobs, JOBS);
        if let Some(file) = source.present()
            && !file.strays.is_empty()
            && !release::detect(dir).repairs_jobs_file
        {
            let message = format!(
                "{}, which stops Hermes from loading any of them",
                file.strays_in_words()
            );
            problems.note(dir.problem(StoreKind::Jobs, JOBS, ProblemKind::Malformed, message));
        }
        source
    }
}

impl JobsFile {
    /// `file` is `cron/jobs.json`, or a snapshot of it.
    pub fn read_file(dir: &ProfileDir, store: StoreKind, file: &str) -> Source<Self> {
        dir.json(store, file)
            .and_then(|document| match Self::from_document(dir, document) {
                Ok(jobs) => Source::Present(jobs),
                Err((kind, why)) => Source::Unreadable(dir.problem(store, file, kind, why)),
            })
    }

    fn from_document(
        dir: &ProfileDir,
        mut document: Document,
    ) -> Result<Self, (ProblemKind, String)> {
        let (form, records) =
            container(&mut document.value).map_err(|(kind, why)| (kind, why.to_owned()))?;
        let records: Vec<Value> = match records.take() {
            Value::Object(map) => map.into_iter().map(with_key_as_id).collect(),
            Value::Array(list) => list,
            _ => Vec::new(),
        };
        if records.len() > MAX_JOBS {
            let count = records.len();
            let why = format!("it has {count} entries, and Steward's limit is {MAX_JOBS}");
            return Err((ProblemKind::OverLimit, why));
        }
        let mut file = Self {
            form,
            raw_control_line: document.raw_control_line,
            lossy: document.lossy,
            exists: true,
            ..Self::default()
        };
        file.jobs.reserve_exact(records.len());
        for (index, record) in records.into_iter().enumerate() {
            if record.is_object() {
                file.add(Job::from_record(&dir.name, &record, host_zone()));
            } else {
                file.strays.push(index + 1);
            }
        }
        Ok(file)
    }

    fn add(&mut self, mut job: Job) {
        if let Some(id) = &job.id {
            let first = *self.positions.entry(id.clone()).or_insert(self.jobs.len());
            if first != self.jobs.len() {
                self.repeated_ids.push(id.to_string());
            }
        }
        job.position = self.jobs.len();
        self.jobs.push(job);
    }

    pub fn strays_in_words(&self) -> String {
        let positions = self.strays.iter().take(10).map(usize::to_string).join(", ");
        format!("entry {} of the jobs list is not a job", positions)
    }

    pub fn position_of(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn get(&self, id: &str) -> Option<&Job> {
        self.jobs.get(*self.positions.get(id)?)
    }

    /// Why no job in this file may be written: Hermes would fail on it, or mangle it.
    pub fn write_hazard(&self, flavor: Flavor) -> Option<String> {
        let idless = self.jobs.iter().find(|job| job.flaws.contains(&Flaw::NoId));
        let why = match idless {
            _ if !self.strays.is_empty() => "has an entry that is not a job: remove it".into(),
            _ if self.form == Form::Map && flavor == Flavor::Hermes => {
                "keeps its jobs in a map, which Hermes rejects or rewrites: make it a list".into()
            }
            _ if !self.repeated_ids.is_empty() => {
                format!(
                    "uses the id {} twice, and a write would hit both: change one",
                    self.repeated_ids[0]
                )
            }
            _ if self.lossy => "holds a value (NaN, a huge number or half a character) that would \
                                not survive a write: mend it"
                .into(),
            Some(job) => format!(
                "has a job with no id (\"{}\"), on which Hermes's writes fail: give it one",
                job.name
            ),
            None => return None,
        };
        Some(format!("{JOBS} {why}"))
    }
}

fn with_key_as_id((key, mut record): (String, Value)) -> Value {
    if let Some(map) = record
        .as_object_mut()
        .filter(|map| map.get("id").is_none_or(Value::is_null))
    {
        map.insert("id".into(), key.into());
    }
    record
}
