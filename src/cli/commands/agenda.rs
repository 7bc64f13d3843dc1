//! `steward agenda`.

use super::*;
use crate::model::HOUR;
use crate::query::agenda::{self, ComingRun};

/// List what fires next, repeats included
#[derive(Args)]
pub struct Arguments {
    /// An id or a name; else all jobs
    job: Option<String>,
    #[command(flatten)]
    limit: Limit,
    /// How far to look ahead
    #[arg(long, default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..=8_784))]
    hours: u32,
    #[command(flatten)]
    choice: Choice<ComingRun>,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        job,
        limit,
        hours,
        choice,
    }: Arguments,
) -> Result<Exit> {
    let scene = Scene::of(&context.reader, context.engine.clock());
    let now = scene.clock.now;
    // A year of runs is long, so they are printed as they are worked out, and are not counted.
    let only = job
        .map(|typed| scene.reader.find_job(&typed))
        .transpose()?
        .map(|job| scene.reader.place_of(job));
    let runs = agenda::upcoming(scene.reader, now, now.plus(i64::from(hours) * HOUR))
        .filter(|run| only.is_none_or(|only| run.job == only));
    choice
        .picker(limit.get(), &scene)?
        .pick_from(runs, 0)?
        .print("agenda", &scene, context.out)?;
    context.finish(json!({}))
}
