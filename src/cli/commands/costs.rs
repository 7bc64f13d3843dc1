//! `steward costs`.

use crate::cli::context::{Context, Exit};
use crate::cli::output::or_dash;
use crate::cli::selection::Selection;
use crate::health::costs::{self, Cost, Grouping};
use crate::health::facets;
use crate::model::error::Result;
use crate::model::filter::Facets;
use crate::model::time::Clock;
use crate::text::quantity;
use clap::Args;
use serde_json::{Value, json};

/// List what jobs have cost, dearest first, with the weekly change and a projection for the month
#[derive(Debug, Args)]
pub struct Arguments {
    /// How far to look back
    #[arg(long, default_value_t = 30, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=3_660))]
    days: u16,
    /// What each row sums up
    #[arg(long, default_value = "job")]
    by: Grouping,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let clock = context.engine.clock();
    let reader = &context.reader;
    let selector = arguments.selection.of(facets::DEFINITIONS, clock.now)?;
    let found = costs::costs(reader, &clock, arguments.days, arguments.by, &mut |spent| {
        selector.admits(|| facets::of_spent(reader, spent))
    });
    let rows = selector.sorting_only().pick(
        found.rows,
        |_| Facets::default(),
        |cost| cost_json(cost, &clock),
    )?;
    if context.out.json {
        context
            .out
            .list("costs", rows.iter().map(|cost| cost_json(cost, &clock)))?;
    } else {
        let total = (rows.len() > 1).then(|| Cost {
            name: "all".into(),
            ..found.total.clone()
        });
        let cells = rows.iter().chain(&total).map(|it| {
            [
                or_dash(it.profile.as_ref()),
                it.name.clone(),
                it.runs.to_string(),
                quantity(it.usage.tokens),
                it.usage.cost_cell(),
                it.change_words(),
                it.projection(&clock).cost_cell(),
            ]
        });
        context.out.table(
            [
                "PROFILE",
                "NAME",
                "RUNS",
                "TOKENS",
                "COST",
                "ON THE WEEK",
                "MONTH (ESTIMATE)",
            ],
            cells,
            "Nothing has fired in that time.",
        )?;
    }
    context.finish(json!({"days": arguments.days, "usage": found.total.usage}))
}

fn cost_json(cost: &Cost, clock: &Clock) -> Value {
    json!({"profile": cost.profile, "job_id": cost.job_id, "name": cost.name, "runs": cost.runs, "tokens": cost.usage.tokens, "cost_usd": cost.usage.cost_usd,
        "unpriced": cost.usage.unpriced, "estimated": cost.usage.estimated, "change": cost.change(), "month_usd": cost.this_month.cost_usd,
        "projected_usd": cost.projection(clock).cost_usd})
}
