//! What a filter can ask of each kind of item, so that `/` and `--where` agree.

use crate::health::board::Entry;
use crate::health::finding::Finding;
use crate::health::verdict::judge;
use crate::home::link::usage::Spent;
use crate::home::{Reader, link};
use crate::model::binding::Binding;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::fire::Fire;
use crate::model::history::PastChange;
use crate::model::ids::{JobRef, ProfileName};
use crate::model::job::Job;
use crate::model::obligation::Obligation;
use crate::model::session::Session;
use crate::model::time::Time;
use crate::model::verdict::Verdict;
use Facet::{Deliver, Model, Profile, Provider, Since, State};

/// Of anything that is about a job and has a time.
pub const ABOUT_JOBS: &[Facet] = &[Model, Provider, Profile, State, Deliver, Since, Facet::Job];
pub const CHANGES: &[Facet] = &[
    Facet::By,
    Model,
    Provider,
    Profile,
    State,
    Deliver,
    Since,
    Facet::Job,
];
/// Of a job's definition alone.
pub const DEFINITIONS: &[Facet] = &[Model, Provider, Profile, Deliver, Facet::Job];
pub const CHATS: &[Facet] = &[Profile, State, Deliver, Since];
pub const SESSIONS: &[Facet] = &[Model, Profile, State, Since];

pub fn in_profile(profile: &ProfileName, at: Option<Time>) -> Facets {
    Facets {
        at,
        ..Facets::default()
    }
    .with(Profile, [profile])
}

/// A job that pins no model or provider has its profile's.
pub fn model_and_provider(reader: &Reader, job: &Job) -> (Option<String>, Option<String>) {
    let settings = reader
        .store(&job.profile)
        .filter(|_| !job.no_agent)
        .map(|store| store.settings());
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
pub fn of_definition(reader: &Reader, job: &Job, at: Option<Time>) -> Facets {
    let (model, provider) = model_and_provider(reader, job);
    Facets {
        name: job.name.clone(),
        ..in_profile(&job.profile, at)
    }
    .with(
        Facet::Job,
        job.id.as_deref().into_iter().chain([&*job.name]),
    )
    .with(Model, model)
    .with(Provider, provider)
    .with(Deliver, [&job.deliver])
    .with(Deliver, link::targets(reader, job).chats)
}

/// Also for a job that is gone.
pub fn about(reader: &Reader, job: &JobRef, at: Option<Time>) -> Facets {
    reader.job(job).map_or_else(
        || {
            let name = reader.name_of(job).unwrap_or_default();
            Facets {
                name: name.into(),
                ..in_profile(&job.profile, at)
            }
            .with(Facet::Job, [&*job.id, name])
        },
        |live| of_definition(reader, live, at),
    )
}

/// Masked, so that a filter cannot spell out a secret.
fn errors<'a>(
    reader: &'a Reader,
    errors: [&'a Option<String>; 2],
) -> impl Iterator<Item = impl ToString> + 'a {
    errors
        .into_iter()
        .flatten()
        .map(|error| reader.redactor().mask(error))
}

fn verdict_words(verdict: Verdict) -> Vec<String> {
    let mut words = vec![
        crate::syntax::loose::show(&serde_json::json!(verdict)),
        verdict.words().into(),
    ];
    words.extend((verdict == Verdict::NotDelivered).then(|| "undelivered".into()));
    words
}

/// A job's verdict is that of its last fire, which is read only if the filter asks for it.
pub fn of_job(reader: &Reader, entry: &Entry, filter: &Filter, now: Time) -> Facets {
    let job = entry.job(reader);
    let mut fires = job
        .reference()
        .filter(|_| filter.asks(Facet::Verdict))
        .map(|own| link::fires_of(reader, &own))
        .unwrap_or_default();
    fires.truncate(1);
    of_definition(reader, job, job.last_run)
        .with(State, [&entry.condition, job.state.word()])
        .with_texts([&entry.condition])
        .with(
            State,
            if job.enabled {
                ["enabled", "active"]
            } else {
                ["disabled", "inactive"]
            },
        )
        .with(
            Facet::Verdict,
            link::fires(reader, &fires, now)
                .iter()
                .flat_map(|fire| verdict_words(judge(fire).verdict)),
        )
        .with_texts(errors(reader, [&job.last_error, &job.last_delivery_error]))
}

/// The model that a run used counts, rather than the one that its job has now.
fn of_run(reader: &Reader, job: &JobRef, at: Time, model: &Option<String>) -> Facets {
    let mut facets = about(reader, job, Some(at));
    if model.is_some() {
        facets.values.retain(|(facet, _)| *facet != Model);
    }
    facets.with(Model, model)
}

pub fn of_spent(reader: &Reader, spent: &Spent) -> Facets {
    of_run(reader, &spent.job, spent.at, &spent.model)
}

pub fn of_fire(reader: &Reader, fire: &Fire) -> Facets {
    of_run(reader, &fire.job, fire.claimed_at, &fire.model)
        .with(State, [fire.status_word()])
        .with(Facet::Verdict, verdict_words(judge(fire).verdict))
        .with_texts(&fire.chain)
        .with_texts([&fire.key, fire.status_word()])
        .with_texts(errors(reader, [&fire.error, &fire.delivery_error]))
}

pub fn of_finding(reader: &Reader, finding: &Finding) -> Facets {
    let facets = match &finding.job_id {
        Some(id) => about(
            reader,
            &JobRef::new(&finding.profile, id),
            finding.opened_at,
        ),
        None => in_profile(&finding.profile, finding.opened_at),
    };
    facets
        .with(State, [finding.severity.word(), &finding.code.word()])
        .with_texts([&finding.message])
}

pub fn of_change(reader: &Reader, change: &PastChange) -> Facets {
    let facets = match change.subject.job() {
        Some(job) => about(reader, job, Some(change.at)),
        None => in_profile(change.subject.profile(), Some(change.at)),
    };
    Facets {
        name: change.label(),
        ..facets
    }
    .with(State, [change.kind.word()])
    .with(Facet::By, [change.author.word()])
    .with_texts([change.author.word(), &change.summary(), &change.id])
}

pub fn of_session(session: &Session) -> Facets {
    in_profile(&session.profile, session.started_at)
        .with(Model, &session.model)
        .with(
            State,
            [if session.ended_at.is_some() {
                "ended"
            } else {
                "open"
            }],
        )
        .with(State, &session.end_reason)
        .with_texts([&session.id])
        .with_texts(&session.title)
        .with_texts(&session.source)
}

pub fn of_binding(binding: &Binding) -> Facets {
    Facets {
        name: binding.name.clone().unwrap_or_default(),
        ..in_profile(&binding.profile, binding.started_at)
    }
    .with(State, [if binding.current { "current" } else { "ended" }])
    .with(Deliver, binding.surface())
    .with_texts(&binding.session_id)
    .with_texts(&binding.job_id)
}

pub fn of_obligation(reader: &Reader, obligation: &Obligation, now: Time) -> Facets {
    in_profile(&obligation.profile, Some(obligation.created_at))
        .with(State, [&obligation.state])
        .with(
            State,
            obligation.is_undelivered(now).then_some("undelivered"),
        )
        .with(Deliver, [&obligation.surface])
        .with_texts([&obligation.id, &obligation.state])
        .with_texts(errors(reader, [&obligation.last_error, &None]))
}
