//! Costs by job, profile or model, with a daily chart.

use super::screen::warn;
use super::*;
use crate::lists;
use crate::lists::costs::{bars, dearest};
use crate::model::Usage;
use crate::model::session::dollars;
use crate::query::costs::{Cost, Costs, Grouping};
use crate::text::{pad, plural};

const DAYS: u16 = 30;

struct CostsScreen {
    total: Cost,
    by: Grouping,
    /// The filter that chose the fires to sum up, and any doubts about it.
    filter: String,
    warnings: Vec<String>,
}

pub fn list(context: &Context<'_>, by: Grouping) -> Box<dyn OpenScreen> {
    // The table says what is wrong with a filter that cannot be used.
    let filter = Cost::filter(context.filter, context.clock.now).unwrap_or_default();
    let summed = lists::costs::summed(&context.scene(), context.spending(DAYS), by, filter);
    let (Costs { rows, total }, warnings) = summed.unwrap_or_default();
    CostsScreen {
        total,
        by,
        filter: context.filter.into(),
        warnings,
    }
    .showing(lists::costs::items(rows))
}

fn chart(context: &Context<'_>, cost: &Cost, doc: &mut Doc<'_>) {
    const AXIS: usize = 9;
    let daily = &cost.daily[..cost.daily.len().min(DAYS.into())];
    let rows = if context.width > 100 { 8 } else { 3 };
    let cells_each = (doc.width.saturating_sub(AXIS) / usize::from(DAYS)).clamp(1, 4);
    if cost.usage.cost_usd.is_none() {
        return;
    }
    for row in (0..rows).rev() {
        let label = if row + 1 == rows {
            dollars(dearest(daily))
        } else {
            String::new()
        };
        let mut line = context.dim(pad(&label, AXIS));
        line.extend(context.cell(Tone::Accent, bars(daily, row, rows, cells_each)));
        doc.lines.push(line);
    }
    let first = context
        .clock
        .midnight(DAYS - 1)
        .format(&context.clock.zone, "%b %d");
    let gap = (daily.len() * cells_each).saturating_sub("today".len());
    doc.lines
        .push(context.dim(pad("a day", AXIS) + &pad(&first, gap) + "today"));
}

impl Screen for CostsScreen {
    type Item = Cost;

    fn still_fits(&self, context: &Context<'_>) -> bool {
        self.filter == context.filter
    }

    fn detail(&self, context: &Context<'_>, it: &Cost, Detail { doc, links, .. }: &mut Detail<'_>) {
        doc.rule(&it.name);
        chart(context, it, doc);
        let spent = |usage: &Usage| match usage.tokens {
            0 => "nothing recorded".into(),
            _ => usage.cost_words(),
        };
        doc.labelled([
            (
                "7 days",
                Some(format!(
                    "{}; the 7 before, {}",
                    spent(&it.last_week),
                    spent(&it.week_before)
                )),
            ),
            (
                "this month",
                (it.this_month.tokens > 0).then(|| {
                    let projected = it.projection().cost_words();
                    format!(
                        "{} so far; with the runs still due, {projected}",
                        spent(&it.this_month)
                    )
                }),
            ),
            (
                "30 days",
                Some(format!(
                    "{}, {}",
                    plural(it.runs, "run"),
                    it.usage.token_words()
                )),
            ),
        ]);
        if let Some(job) = it.job() {
            links.open("fires", Place::Fires(Some(job.clone())));
            links.go(KeyAction::Fire, "", Place::Fires(Some(job.clone())));
            ways_to_job(context, &job, links);
        }
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        warn(&self.warnings, banner);
        let all = &self.total;
        if all.usage.tokens > 0 {
            let change = all.change().map_or(String::new(), |_| {
                format!(", {} on the week", all.change_words())
            });
            banner.one_line(
                Tone::Strong,
                &format!(
                    "In all {}{change}; the month is heading for {}",
                    all.usage.cost_cell(),
                    all.projection().cost_cell()
                ),
            );
            if all.usage.unpriced > 0 {
                let sessions = plural(all.usage.unpriced as usize, "session");
                let text = format!("+ leaves out {sessions} with no known price");
                banner.text(Tone::Dim, &text);
            }
        }
    }

    fn around(&self, _: &Context<'_>, _: Option<&str>, detail: &mut Detail<'_>) {
        let (hint, next) = match self.by {
            Grouping::Job => ("by profile", Grouping::Profile),
            Grouping::Profile => ("by model", Grouping::Model),
            Grouping::Model => ("by job", Grouping::Job),
        };
        detail
            .links
            .offer(KeyAction::Costs, hint, Response::Step(Place::Costs(next)));
    }
}
