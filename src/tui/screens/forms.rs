//! What the job form is opened on: a new job, a copy, one job, or several.

use super::context::Context;
use crate::home::stores::skills::Skills;
use crate::home::{Reader, Store, link};
use crate::model::{Field, Fields, Job, JobRef, Patch, ProfileName};
use crate::plan::live::live_fields;
use crate::plan::{Change, Typed, typed};
use crate::query::tools;
use crate::tui::checklist::Checklist;
use crate::tui::job_form::{Choices, form_fields};
use crate::tui::{JobToEdit, Response};
use itertools::{Itertools, chain};

fn form(context: &Context<'_>, profile: &ProfileName, texts: &Typed) -> JobToEdit {
    let stores = context.reader.stores.iter();
    JobToEdit {
        profile: profile.clone(),
        zones: stores
            .map(|store| (store.dir.name.clone(), store.zone().clone()))
            .collect(),
        paused: Some(false),
        editing: None,
        several: Vec::new(),
        copy_of: None,
        next_run: None,
        initial: texts
            .iter()
            .map(|(field, text)| (*field, context.reader.redactor().editable(text)))
            .collect(),
    }
}

pub fn add(context: &Context<'_>, profile: &ProfileName) -> Response {
    Response::EditJob(Box::new(form(context, profile, &Typed::new())))
}

pub fn copy(context: &Context<'_>, job: &Job) -> Response {
    let texts = typed::copy_of(context.reader, job, &job.profile);
    Response::EditJob(Box::new(JobToEdit {
        copy_of: job.reference(),
        paused: Some(!job.enabled),
        ..form(context, &job.profile, &texts)
    }))
}

/// The form starts from what is already staged for the job.
pub fn edit(context: &Context<'_>, job: &Job) -> Response {
    let own = job.reference();
    let live = live_fields(job);
    let mut staged = Patch::new();
    let mut is_enabled = job.enabled;
    for row in own.iter().flat_map(|own| context.planned(own)) {
        if let Some(Change::Edit { patch, enable, .. }) = row.change() {
            is_enabled = enable.unwrap_or(is_enabled);
            staged.extend(patch.clone());
        }
    }
    let mut texts = spelt(&live.patched(&staged));
    let keeps_schedule = !staged.contains_key(&Field::Schedule);
    if keeps_schedule {
        texts.insert(Field::Schedule, job.schedule.to_string());
    }
    let next_run = if keeps_schedule {
        job.coming_run()
    } else {
        None
    };
    Response::EditJob(Box::new(JobToEdit {
        editing: own.map(|own| (own, live)),
        paused: Some(!is_enabled),
        next_run,
        ..form(context, &job.profile, &texts)
    }))
}

/// Only the values that they all share are filled in.
pub fn edit_several(context: &Context<'_>, jobs: &[(&JobRef, &Job)]) -> Response {
    let several: Vec<(JobRef, Fields)> = jobs
        .iter()
        .map(|(own, job)| ((*own).clone(), live_fields(job)))
        .collect();
    let (first, fields) = &several[0];
    let mut texts = spelt(fields);
    texts.retain(|field, _| {
        several
            .iter()
            .all(|(_, other)| other.get(*field) == fields.get(*field))
    });
    let opened = form(context, &first.profile, &texts);
    let paused = jobs
        .iter()
        .map(|(_, job)| !job.enabled)
        .all_equal_value()
        .ok();
    Response::EditJob(Box::new(JobToEdit {
        several,
        paused,
        ..opened
    }))
}

fn spelt(fields: &Fields) -> Typed {
    form_fields()
        .map(|field| (field, typed::spell(fields, field)))
        .collect()
}

pub fn checklist(context: &Context<'_>, profile: &ProfileName) -> Option<Checklist> {
    tools::rules(context.reader.store(profile)?).map(Checklist::new)
}

pub fn choices(context: &Context<'_>, profile: &ProfileName) -> Choices {
    let store = context.reader.store(profile);
    store
        .map(|store| known_values(context.reader, store))
        .unwrap_or_default()
}

/// The models and providers that the home uses, and the profile's own chats and skills.
fn known_values(reader: &Reader, store: &Store) -> Choices {
    let mut known = Choices::new();
    let mut add = |field, values: Vec<String>| known.entry(field).or_default().extend(values);
    for other in &reader.stores {
        let settings = other.settings();
        let jobs = || other.jobs().jobs.iter();
        let pinned = jobs().filter_map(|job| job.model.pin.clone());
        let models = chain!(
            pinned,
            settings.default_model(),
            settings.text("cron.model")
        );
        add(Field::Model, models.collect());
        let pinned = jobs().filter_map(|job| job.provider.pin.clone());
        let providers = pinned.chain(settings.resolved_provider());
        add(Field::Provider, providers.collect());
    }
    let bound = [store, reader.root()]
        .into_iter()
        .flat_map(|holder| &holder.routing().bindings)
        .filter(|it| it.profile == store.dir.name);
    let mut chats: Vec<String> = bound
        .filter_map(|binding| Some(binding.surface()?.to_string()))
        .collect();
    chats.extend(
        link::resolve(reader, &store.dir.name, "all", None)
            .chats
            .iter()
            .map(ToString::to_string),
    );
    chats.push("local".into());
    add(Field::FailureDeliver, chats.clone());
    add(Field::Deliver, chats);
    if let Some(skills) = Skills::read(&store.dir, store.settings()).present() {
        add(Field::Skills, skills.usable_names());
    }
    for values in known.values_mut() {
        values.retain(|value| !reader.redactor().finds(value));
        values.sort();
        values.dedup();
    }
    known
}
