//! `steward agenda`.

use super::*;
use crate::model::HOUR;
use crate::query::agenda::{self, ComingRun};

/// List what fires next, repeats included
#[derive(Args)]
pub struct Arguments {
    /// How far to look ahead
    #[arg(long, default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..=8_784))]
    hours: u32,
    #[command(flatten)]
    choice: Choice<ComingRun>,
}

pub fn run(context: &mut Context<'_>, Arguments { hours, choice }: Arguments) -> Result<Exit> {
    let scene = Scene::of(&context.reader, context.engine.clock());
    let now = scene.clock.now;
    // A year of runs is long, so they are printed as they are worked out, and are not counted.
    let runs = agenda::upcoming(scene.reader, now, now.plus(i64::from(hours) * HOUR));
    choice
        .picker(usize::MAX, &scene)?
        .pick_from(runs, 0)?
        .print("agenda", &scene, context.out)?;
    context.finish(json!({}))
}
