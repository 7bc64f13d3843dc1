//! `steward jobs`.

use crate::cli::context::{Context, Exit};
use crate::cli::fire_json::FireJson;
use crate::cli::flags::Reveal;
use crate::cli::output::or_dash;
use crate::cli::selection::Selection;
use crate::health::board::{Entry, board};
use crate::health::{facets, facts, record};
use crate::home::StoreKind;
use crate::model::error::Result;
use crate::model::filter::Facet;
use crate::model::ids::{JobId, ProfileName};
use crate::model::job::Job;
use crate::model::time::{DAY, Time};
use crate::syntax::json::value_or_null;
use clap::Args;
use serde::Serialize;
use serde_json::json;

/// List jobs, problems first, or show one with its track record and cost
#[derive(Debug, Args)]
pub struct Arguments {
    /// An id or a name
    job: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    reveal: Reveal,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        job,
        selection,
        reveal,
    } = arguments;
    context.reveal(reveal);
    let clock = context.engine.clock();
    let reader = &context.reader;
    let only = job.map(|typed| reader.find_job(&typed)).transpose()?;
    let selector = selection.of(Facet::ALL, clock.now)?;
    let sortable = |entry: &Entry| {
        let job = entry.job(reader);
        let mut value = value_or_null(&job_json(job, entry));
        value["model"] = json!(job.model.pin);
        value["provider"] = json!(job.provider.pin);
        value["cost_usd"] = json!(job.reference().and_then(|own| {
            crate::home::link::usage::used_lately(reader, &[own], clock.now.plus(-7 * DAY))
                .pop()?
                .cost_usd
        }));
        value
    };
    let entries = board(reader, &context.engine.findings(reader), &clock);
    let mut entries = selector.pick(
        entries,
        |entry| facets::of_job(reader, entry, &selector.filter, clock.now),
        sortable,
    )?;
    if let Some(only) = only {
        entries.retain(|entry| {
            (&entry.job(reader).profile, entry.job(reader).position)
                == (&only.profile, only.position)
        });
    }
    let track = only
        .and_then(Job::reference)
        .map(|job| record::of_job(reader, &job, clock.now));
    match (context.out.json, only.zip(entries.first())) {
        (true, _) => context.out.list_of_json(
            "jobs",
            entries
                .iter()
                .map(|entry| job_json(entry.job(reader), entry)),
        )?,
        (false, Some((job, entry))) => {
            let found = entry.findings.iter().map(|finding| {
                (
                    finding.code.word(),
                    format!("{}\n{}", finding.message, finding.hint),
                )
            });
            let tracked = track.iter().flat_map(facts::of_record);
            context.out.facts(
                &found
                    .chain(tracked)
                    .chain(facts::of_job(reader, job, &clock))
                    .chain(facts::rest_of_job(job))
                    .collect::<Vec<_>>(),
            )?;
        }
        (false, None) => {
            let rows = entries.iter().map(|entry| {
                let job = entry.job(reader);
                let (last, next) = facts::last_and_next(job, &clock);
                [
                    entry.condition.clone(),
                    job.profile.to_string(),
                    or_dash(job.id.as_ref()),
                    job.name.clone(),
                    job.schedule.to_string(),
                    last,
                    next,
                ]
            });
            let empty = if reader
                .in_scope_stores()
                .any(|store| store.problem_with(StoreKind::Jobs).is_some())
            {
                "The jobs cannot be read."
            } else {
                "No jobs."
            };
            context.out.table(
                ["STATE", "PROFILE", "ID", "JOB", "SCHEDULE", "LAST", "NEXT"],
                rows,
                empty,
            )?;
        }
    }
    let beside = track.map(|track| json!({"periods": track.periods, "recent_fires": track.recent.into_iter().map(FireJson::from).collect::<Vec<_>>()}));
    context.finish(beside.unwrap_or_default())
}

/// All but the job's `record`, which is added as text.
#[derive(Serialize)]
struct JobJson<'a> {
    profile: &'a ProfileName,
    id: &'a Option<JobId>,
    name: &'a str,
    state: &'a str,
    enabled: bool,
    schedule: String,
    schedule_in_words: String,
    next_run_at: Option<Time>,
    held_until: Option<Time>,
    failing_since: Option<Time>,
    last_run_at: Option<Time>,
    last_status: &'a Option<String>,
    deliver: &'a str,
    condition: &'a str,
    findings: Vec<crate::health::finding::Code>,
}

fn job_json(job: &Job, entry: &Entry) -> String {
    let members = JobJson {
        profile: &job.profile,
        id: &job.id,
        name: &job.name,
        state: job.state.word(),
        enabled: job.enabled,
        schedule: job.schedule.to_string(),
        schedule_in_words: job.schedule.in_words(),
        next_run_at: job.next_run,
        held_until: job.held_until(),
        failing_since: entry.failing_since,
        last_run_at: job.last_run,
        last_status: &job.last_status,
        deliver: &job.deliver,
        condition: &entry.condition,
        findings: entry.findings.iter().map(|finding| finding.code).collect(),
    };
    let members = serde_json::to_string(&members).unwrap_or_default();
    format!(
        "{},\"record\":{}}}",
        members.strip_suffix('}').unwrap_or_default(),
        job.shown_json()
    )
}
