//! `steward costs`.

use super::*;
use crate::cli::flags::days_holding;
use crate::cli::naming::optional_job;
use crate::lists::{self, Listed};
use crate::query::costs::{Cost, Costs, Grouping, Spending};

/// List what jobs have cost, dearest first, with the weekly change and a projection for the month
#[derive(Args)]
pub struct Arguments {
    /// An id or a name; else all jobs
    job: Option<String>,
    #[command(flatten)]
    limit: Limit,
    /// How far to look back
    #[arg(long, default_value_t = 30, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=3_660))]
    days: u16,
    /// What each row sums up
    #[arg(long, default_value = "job")]
    by: Grouping,
    #[command(flatten)]
    choice: Choice<Cost>,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        job,
        limit,
        days,
        by,
        mut choice,
    }: Arguments,
) -> Result<Exit> {
    let scene = Scene::of(&context.reader, context.engine.clock());
    let age = choice.age();
    choice.since = None;
    let days = age.map_or(days, days_holding);
    let filter = Cost::filter(&choice.typed(), scene.clock.now)?;
    let mut spending = Spending::of_days(scene.reader, &scene.clock, days);
    if let Some(age) = age {
        spending.start_at(scene.clock.now.plus(-age));
    }
    if let Some(job) = optional_job(scene.reader, job.as_deref())? {
        spending.keep_only(scene.reader, &job);
    }
    let (Costs { rows, total }, warnings) = lists::costs::summed(&scene, &spending, by, filter)?;
    let all = rows.len();
    let mut picked = choice.picker(limit.get(), &scene)?.pick_all(rows)?;
    picked.warnings.extend(warnings);
    if !context.out.json && all > 1 && picked.count.shown == all {
        picked.items = Box::new(picked.items.chain([Cost {
            name: "all".into(),
            ..total.clone()
        }]));
    }
    picked.print("costs", &scene, context.out)?;
    context.finish(json!({"days": days, "usage": total.usage}))
}
