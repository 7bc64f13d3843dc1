//! `jobs`, and the `job` commands that change one.

use crate::cli::Context;
use crate::cli::Exit;
use crate::cli::args::JobCommand;
use crate::cli::args::JobFields;
use crate::cli::args::JobNames;
use crate::cli::commands::lists::FireJson;
use crate::cli::commands::lists::or_dash;
use crate::engine::Request;
use crate::health::board::Entry;
use crate::health::board::board;
use crate::health::facts;
use crate::health::record;
use crate::home::StoreKind;
use crate::model::error::Error;
use crate::model::error::Result;
use crate::model::fields::Field;
use crate::model::ids::JobId;
use crate::model::ids::JobRef;
use crate::model::ids::ProfileName;
use crate::model::job::Job;
use crate::model::time::Time;
use crate::plan::change::Change;
use crate::plan::typed;
use serde::Serialize;
use serde_json::json;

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
        state: &job.state,
        enabled: job.enabled,
        schedule: job.schedule.to_string(),
        schedule_in_words: job.schedule.in_words(),
        next_run_at: job.next_run,
        held_until: job.held_until(),
        last_run_at: job.last_run,
        last_status: &job.last_status,
        deliver: &job.deliver,
        condition: &entry.condition,
        findings: entry.findings.iter().map(|finding| finding.code).collect(),
    };
    let members = serde_json::to_string(&members).unwrap_or_default();
    format!("{},\"record\":{}}}", members.strip_suffix('}').unwrap_or_default(), job.shown_json())
}

pub fn list(context: &mut Context<'_>, only: Option<&str>) -> Result<Exit> {
    let (clock, reader) = (context.engine.clock(), &context.reader);
    let only = only.map(|typed| reader.find_job(typed)).transpose()?;
    let mut entries = board(reader, &context.engine.findings(reader), &clock);
    entries.retain(|entry| only.is_none_or(|only| std::ptr::eq(only, entry.job(reader))));
    let track = only.and_then(Job::reference).map(|job| record::of_job(reader, &job, clock.now));
    match (context.out.json, only.zip(entries.first())) {
        (true, _) => {
            context.out.list_of_json("jobs", entries.iter().map(|entry| job_json(entry.job(reader), entry)))?
        }
        (false, Some((job, entry))) => {
            let found = entry
                .findings
                .iter()
                .map(|finding| (finding.code.word(), format!("{}\n{}", finding.message, finding.hint)));
            let tracked = track.iter().flat_map(facts::of_record);
            context.out.facts(&found.chain(tracked).chain(facts::of_job(reader, job, &clock)).collect::<Vec<_>>())?;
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
            let empty = if reader.in_scope_stores().any(|store| store.problem_with(StoreKind::Jobs).is_some()) {
                "The jobs cannot be read."
            } else {
                "No jobs."
            };
            context.out.table(["STATE", "PROFILE", "ID", "JOB", "SCHEDULE", "LAST", "NEXT"], rows, empty)?;
        }
    }
    let beside = track.map(|track| json!({"periods": track.periods, "recent_fires": track.recent.into_iter().map(FireJson::from).collect::<Vec<_>>()}));
    context.finish(beside.unwrap_or_default())
}

pub fn addressable(job: &Job) -> Result<JobRef> {
    job.reference().ok_or_else(|| {
        Error::needs_operator(format!("the job \"{}\" has no id", job.name))
            .hint("Give it an \"id\" in cron/jobs.json.")
    })
}

pub fn change(context: &mut Context<'_>, command: JobCommand) -> Result<Exit> {
    let (reader, now) = (&context.reader, Time::now());
    let each = |names: JobNames, change: fn(JobRef) -> Change| {
        let mut changes = Vec::new();
        for name in &names.jobs {
            let change = change(addressable(reader.find_job(name)?)?);
            changes.extend((!changes.contains(&change)).then_some(change));
        }
        Ok::<_, Error>((changes, names.consent))
    };
    let (changes, consent) = match command {
        JobCommand::Pause(names) => each(names, |job| Change::pause(job))?,
        JobCommand::Resume(names) => each(names, |job| Change::Resume { job })?,
        JobCommand::Trigger(names) => each(names, |job| Change::Trigger { job })?,
        JobCommand::Delete(names) => each(names, |job| Change::Delete { job })?,
        JobCommand::Add { fields, paused, consent } => {
            let profile = reader.home.scope.clone().unwrap_or_else(ProfileName::root);
            (vec![typed::add(reader, &profile, &given(fields), paused, now)?], consent)
        }
        JobCommand::Edit { job, fields, consent } => {
            let (job, given) = (addressable(reader.find_job(&job)?)?, given(fields));
            if given.is_empty() {
                return Err(Error::usage("there is nothing to change")
                    .hint("Give at least one field, such as --schedule or --prompt."));
            }
            (vec![typed::edit(reader, &job, None, &given, now)?], consent)
        }
    };
    if let Some(at) = changes.first().and_then(Change::one_shot).filter(|_| consent.plan_hash.is_none() && !consent.yes)
    {
        context.out.say(&format!(
            "A time such as \"in 2h\" moves on, and the hash with it. With --plan-hash, give --schedule {at}"
        ));
    }
    context.write(&Request::of(changes), &consent)
}

fn given(fields: JobFields) -> typed::Typed {
    let JobFields {
        name,
        schedule,
        prompt,
        deliver,
        skills,
        toolsets,
        model,
        provider,
        script,
        no_agent,
        workdir,
        repeat,
        context_from,
    } = fields;
    let all = [
        (Field::Name, name),
        (Field::Schedule, schedule),
        (Field::Prompt, prompt),
        (Field::Deliver, deliver),
        (Field::Skills, skills),
        (Field::EnabledToolsets, toolsets),
        (Field::Model, model),
        (Field::Provider, provider),
        (Field::Script, script),
        (Field::NoAgent, no_agent),
        (Field::Workdir, workdir),
        (Field::Repeat, repeat),
        (Field::ContextFrom, context_from),
    ];
    all.into_iter().filter_map(|(field, text)| Some((field, text?))).collect()
}
