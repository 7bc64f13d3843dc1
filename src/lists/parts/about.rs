//! What a filter can ask of any item that is about a job.

use super::filter::Facet;
use super::listed::strings;
use crate::home::{Reader, link};
use crate::model::{Job, JobRef, Part, RowTexts};

/// The facets of a job's definition alone.
pub const DEFINITION: &[Facet] = &[
    Facet::Model,
    Facet::Provider,
    Facet::Profile,
    Facet::Deliver,
    Facet::Job,
];

/// A job that pins no model or provider has its profile's.
pub fn model_and_provider(reader: &Reader, job: &Job) -> (Option<String>, Option<String>) {
    let store = if job.no_agent {
        None
    } else {
        reader.store(&job.profile)
    };
    let settings = store.map(|store| store.settings());
    let model = || {
        settings?
            .text("cron.model")
            .or_else(|| settings?.default_model())
    };
    let provider = || {
        settings?
            .text("cron.model_provider")
            .or_else(|| settings?.resolved_provider())
    };
    (
        job.model.pin.clone().or_else(model),
        job.provider.pin.clone().or_else(provider),
    )
}

fn destinations(reader: &Reader, job: &Job) -> Vec<String> {
    let mut destinations = strings(link::targets(reader, job).chats);
    destinations.push(job.deliver.clone());
    destinations
}

pub fn live_job_values(reader: &Reader, job: &Job, facet: Facet) -> Vec<String> {
    match facet {
        Facet::Job => strings(job.id.as_deref().into_iter().chain([&*job.name])),
        Facet::Profile => strings([&job.profile]),
        Facet::Model => strings(model_and_provider(reader, job).0),
        Facet::Provider => strings(model_and_provider(reader, job).1),
        Facet::Deliver => destinations(reader, job),
        Facet::State | Facet::Verdict | Facet::Outcome | Facet::Since | Facet::By => Vec::new(),
    }
}

pub fn live_job_texts(reader: &Reader, job: &Job) -> RowTexts {
    RowTexts::default()
        .with(Part::Name, [&job.name])
        .with(Part::Id, &job.id)
        .with(Part::Profile, [&job.profile])
        .with(Part::Target, destinations(reader, job))
}

/// Also for a job that is gone.
pub fn job_values(reader: &Reader, job: &JobRef, facet: Facet) -> Vec<String> {
    match (reader.job(job), facet) {
        (Some(live), _) => live_job_values(reader, live, facet),
        (None, Facet::Job) => strings(reader.name_of(job).into_iter().chain([&*job.id])),
        (None, _) => profile_values(&job.profile, facet),
    }
}

pub fn job_texts(reader: &Reader, job: &JobRef) -> RowTexts {
    match reader.job(job) {
        Some(live) => live_job_texts(reader, live),
        None => profile_texts(&job.profile)
            .with(Part::Name, reader.name_of(job))
            .with(Part::Id, [&job.id]),
    }
}

/// The model that a run used counts, rather than the one that its job has now.
pub fn run_values(reader: &Reader, job: &JobRef, model: Option<&str>, facet: Facet) -> Vec<String> {
    match (facet, model) {
        (Facet::Model, Some(model)) => strings([model]),
        _ => job_values(reader, job, facet),
    }
}

/// For an item that is about no job.
pub fn profile_values(profile: &str, facet: Facet) -> Vec<String> {
    strings((facet == Facet::Profile).then_some(profile))
}

pub fn profile_texts(profile: &str) -> RowTexts {
    RowTexts::default().with(Part::Profile, [profile])
}
