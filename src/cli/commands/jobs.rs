//! `steward jobs`.

use serde_json::Value;

use super::*;
use crate::health::board::{JobHealth, board};
use crate::health::record::{self, Record};
use crate::health::verdict::judge;
use crate::home::{Reader, link};
use crate::lists::facts::{self, Facts};
use crate::lists::fires::fire_json;
use crate::lists::tool_facts;
use crate::model::Job;
use crate::query::tools::{self, JobTools};

/// List jobs, problems first, or show one with its track record and cost
#[derive(Args)]
pub struct Arguments {
    /// An id or a name
    job: Option<String>,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    choice: Choice<JobHealth>,
    #[command(flatten)]
    reveal: Reveal,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        job,
        limit,
        choice,
        reveal,
    }: Arguments,
) -> Result<Exit> {
    context.reveal(reveal);
    let reader = &context.reader;
    let scene = Scene::of(reader, context.engine.clock());
    let only = job.map(|typed| reader.find_job(&typed)).transpose()?;
    let mut jobs = board(reader, &context.engine.findings(reader), &scene.clock);
    jobs.retain(|it| only.is_none_or(|only| reader.place_of(only) == it.place));

    let picked = choice.picker(limit.get(), &scene)?.pick_all(jobs)?;
    let track = only
        .and_then(Job::reference)
        .map(|job| record::of_job(reader, &job, scene.clock.now));

    let tools = only.and_then(|job| {
        let recent = track.as_ref().map_or(&[][..], |track| &track.recent);
        Some(tools::over(
            reader,
            reader.store(&job.profile)?,
            job,
            recent,
        ))
    });
    if only.is_some() && picked.count.total == 1 && !context.out.json {
        for it in { picked }.items {
            context
                .out
                .facts(&described(&it, track.as_ref(), tools.as_ref(), &scene))?;
        }
    } else {
        picked.print("jobs", &scene, context.out)?;
    }
    let beside = track.map(|track| track_json(reader, &track, tools));
    context.finish(beside.unwrap_or_default())
}

fn described(
    it: &JobHealth,
    track: Option<&Record>,
    tools: Option<&JobTools>,
    scene: &Scene<'_>,
) -> Facts {
    let job = it.job(scene.reader);
    let found = it.findings.iter().map(|finding| {
        (
            finding.code.word(),
            format!("{}\n{}", finding.message, finding.hint),
        )
    });
    let tracked = track.into_iter().flat_map(facts::of_record);
    found
        .chain(tracked)
        .chain(facts::of_job(scene.reader, job, &scene.clock))
        .chain(
            tools
                .into_iter()
                .flat_map(|tools| tool_facts::of_job(job, tools)),
        )
        .chain(facts::rest_of_job(job))
        .collect()
}

fn track_json(reader: &Reader, track: &Record, tools: Option<JobTools>) -> Value {
    let told = |fire| {
        let mut json = json!(fire_json(reader, fire, &judge(fire)));
        json["activity"] = json!(link::activity_of(reader, fire));
        json
    };
    let recent: Vec<Value> = track.recent.iter().map(told).collect();
    json!({"periods": track.periods, "recent_fires": recent, "tools": tools})
}
