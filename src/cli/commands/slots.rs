//! `steward slots`.

use super::*;
use crate::cli::flags::days_holding;
use crate::cli::naming::job_or_remains;
use crate::lists;
use crate::lists::slots::JobSlot;
use crate::model::DAY;

/// List the times that jobs were due, newest first, each with its outcome and cause
#[derive(Args)]
pub struct Arguments {
    /// An id or a name; else all jobs
    job: Option<String>,
    /// How far to look back
    #[arg(long, default_value_t = 7, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=3_660))]
    days: u16,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    choice: Choice<JobSlot>,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        job,
        days,
        window,
        choice,
    }: Arguments,
) -> Result<Exit> {
    let scene = Scene::of(&context.reader, context.engine.clock());
    let only = job
        .map(|typed| job_or_remains(scene.reader, &typed))
        .transpose()?;
    let days = choice.age().map_or(days, days_holding);
    let from = scene.clock.now.plus(-i64::from(days) * DAY);
    let mut picker = choice.picker(window.limit(), &scene)?;
    lists::slots::each(&scene, only.as_ref(), from, &mut |it| {
        let newest_first = -it.slot.due.micros();
        picker.offer(it, newest_first);
    });
    let count = picker.finish()?.print("slots", &scene, context.out)?;
    context.finish_window(count, json!({}))
}
