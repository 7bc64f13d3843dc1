//! `steward costs`.

use super::*;
use crate::lists::{self, Listed};
use crate::query::costs::{Cost, Costs, Grouping, Spending};

/// List what jobs have cost, dearest first, with the weekly change and a projection for the month
#[derive(Args)]
pub struct Arguments {
    /// How far to look back
    #[arg(long, default_value_t = 30, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=3_660))]
    days: u16,
    /// What each row sums up
    #[arg(long, default_value = "job")]
    by: Grouping,
    #[command(flatten)]
    choice: Choice<Cost>,
}

pub fn run(context: &mut Context<'_>, Arguments { days, by, choice }: Arguments) -> Result<Exit> {
    let scene = Scene::of(&context.reader, context.engine.clock());
    let filter = Cost::filter(choice.typed(), scene.clock.now)?;
    let spending = Spending::of_days(scene.reader, &scene.clock, days);
    let (Costs { rows, total }, warnings) = lists::costs::summed(&scene, &spending, by, filter)?;
    let all = rows.len();
    let mut picked = choice.picker(usize::MAX, &scene)?.pick_all(rows)?;
    picked.warnings.extend(warnings);
    if !context.out.json && all > 1 && picked.count.total == all {
        picked.items = Box::new(picked.items.chain([Cost {
            name: "all".into(),
            ..total.clone()
        }]));
    }
    picked.print("costs", &scene, context.out)?;
    context.finish(json!({"days": days, "usage": total.usage}))
}
