//! `cron/jobs.json`, in every shape that people keep it. One bad record never hides the others.

use super::sqlite::host_zone;
use super::{JOBS, ProfileDir};
use crate::model::job::{Flaw, Job};
use crate::model::profile::Flavor;
use crate::model::source::{Problem, Source};
use crate::syntax::Document;
use serde_json::Value;
use std::collections::HashMap;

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
    /// Entries that are not jobs at all.
    pub stray: Option<Problem>,
    pub repeated_ids: Vec<String>,
    lossy: bool,
    positions: HashMap<crate::model::ids::JobId, usize>,
}

/// The list or map that holds the records, and its form.
pub fn container(root: &mut Value) -> Result<(Form, &mut Value), &'static str> {
    let keyed = |map: &serde_json::Map<String, Value>| {
        !map.is_empty() && map.values().all(|record| record.get("schedule").is_some())
    };
    match root {
        Value::Array(_) => Ok((Form::BareList, root)),
        Value::Object(map) if !map.contains_key("jobs") && keyed(map) => Ok((Form::Map, root)),
        Value::Object(map) => match map.entry("jobs").or_insert_with(|| Value::Array(Vec::new())) {
            jobs @ Value::Array(_) => Ok((Form::Wrapped, jobs)),
            jobs @ Value::Object(_) => Ok((Form::Map, jobs)),
            _ => Err("its \"jobs\" is not a list"),
        },
        _ => Err("it holds neither a list of jobs nor {\"jobs\": […]}"),
    }
}

impl JobsFile {
    /// `file` is `cron/jobs.json`, or a snapshot of it.
    pub fn read(dir: &ProfileDir, file: &str) -> Source<Self> {
        dir.json(file).and_then(|document| {
            Self::from_document(dir, document)
                .map_or_else(|why| Source::Unreadable(dir.problem(file, why)), Source::Present)
        })
    }

    fn from_document(dir: &ProfileDir, mut document: Document) -> Result<Self, String> {
        let (form, records) = container(&mut document.value)?;
        let records: Vec<Value> = match records.take() {
            Value::Object(map) => map.into_iter().map(with_key_as_id).collect(),
            Value::Array(list) => list,
            _ => Vec::new(),
        };
        if records.len() > MAX_JOBS {
            return Err(format!("it has {} entries, and Steward's limit is {MAX_JOBS}", records.len()));
        }
        let mut file =
            Self { form, raw_control_line: document.raw_control_line, lossy: document.lossy, ..Self::default() };
        let mut strays = Vec::new();
        file.jobs.reserve_exact(records.len());
        for (index, record) in records.into_iter().enumerate() {
            if !record.is_object() {
                strays.push((index + 1).to_string());
                continue;
            }
            let job = Job::from_record(&dir.name, &record, host_zone());
            if let Some(id) = job
                .id
                .as_ref()
                .filter(|id| *file.positions.entry((*id).clone()).or_insert(file.jobs.len()) != file.jobs.len())
            {
                file.repeated_ids.push(id.to_string());
            }
            file.jobs.push(job);
        }
        file.stray = (!strays.is_empty()).then(|| {
            let shown = strays[..strays.len().min(10)].join(", ");
            dir.problem(
                JOBS,
                format!("entry {shown} of the jobs list is not a job, which stops Hermes from loading any of them"),
            )
        });
        Ok(file)
    }

    pub fn get(&self, id: &str) -> Option<&Job> {
        self.jobs.get(*self.positions.get(id)?)
    }

    /// Why no job in this file may be written: Hermes would fail on it, or mangle it.
    pub fn write_hazard(&self, flavor: Flavor) -> Option<String> {
        let idless = self.jobs.iter().find(|job| job.flaws.contains(&Flaw::NoId));
        let why = match idless {
            _ if self.stray.is_some() => "has an entry that is not a job: remove it".into(),
            _ if self.form == Form::Map && flavor == Flavor::Hermes => {
                "keeps its jobs in a map, which Hermes cannot load: make it a list".into()
            }
            _ if !self.repeated_ids.is_empty() => {
                format!("uses the id {} twice, and a write would hit both: change one", self.repeated_ids[0])
            }
            _ if self.lossy => {
                "holds a value (NaN, a huge number or half a character) that would not survive a write: mend it".into()
            }
            Some(job) => format!("has a job with no id (\"{}\"), on which Hermes's writes fail: give it one", job.name),
            None => return None,
        };
        Some(format!("{JOBS} {why}"))
    }
}

fn with_key_as_id((key, mut record): (String, Value)) -> Value {
    if let Some(map) = record.as_object_mut().filter(|map| map.get("id").is_none_or(Value::is_null)) {
        map.insert("id".into(), key.into());
    }
    record
}
