//! Costs by job, profile or model, with a daily chart.

use crate::health::costs::{self, Cost, Costs, Grouping};
use crate::health::facets;
use crate::health::facts::facts;
use crate::model::digest::key_of;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::session::{Usage, dollars};
use crate::text::table::{Column, elastic, rigid};
use crate::text::{pad, plural, quantity};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Response, TableRow};
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::ways::ways_to_job;

const DAYS: u16 = 30;
const COLUMNS: [Column; 8] = [
    elastic("PROFILE", 2, 8),
    elastic("NAME", 0, 16),
    rigid("COST", 0),
    rigid("VS LAST WEEK", 1),
    rigid("MONTH, EST.", 3),
    rigid("14 DAYS", 4),
    rigid("RUNS", 5),
    rigid("TOKENS", 6),
];
const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A week's change up to this is not coloured.
const NOTABLE_CHANGE: f64 = 0.2;

struct Screen {
    costs: Costs,
    by: Grouping,
}

pub fn list(context: &Context<'_>, by: Grouping) -> Box<dyn List> {
    Box::new(Screen {
        costs: costs::costs(context.reader, &context.clock, DAYS, by, &mut |_| true),
        by,
    })
}

fn dearest(daily: &[Usage]) -> f64 {
    daily
        .iter()
        .filter_map(|day| day.cost_usd)
        .fold(0.0, f64::max)
}

/// One row of a bar chart, counted from the bottom, with the oldest day first. A day with no price shows `?`.
fn bars(daily: &[Usage], row: usize, rows: usize, cells_each: usize) -> String {
    let top = dearest(daily);
    let bar = |day: &Usage| match day.cost_usd {
        None if day.unpriced > 0 && row == 0 => '?',
        None => ' ',
        Some(cost) => {
            BARS[((cost / top * (8 * rows) as f64).ceil() as usize)
                .saturating_sub(8 * row)
                .min(8)]
        }
    };
    daily
        .iter()
        .rev()
        .flat_map(|day| std::iter::repeat_n(bar(day), cells_each))
        .collect()
}

fn chart(context: &Context<'_>, cost: &Cost, doc: &mut Doc<'_>) {
    const AXIS: usize = 9;
    let daily = &cost.daily[..cost.daily.len().min(DAYS.into())];
    let rows = if context.width > 100 { 8 } else { 3 };
    let cells_each = (doc.width.saturating_sub(AXIS) / usize::from(DAYS)).clamp(1, 4);
    for row in (0..rows).rev().filter(|_| cost.usage.cost_usd.is_some()) {
        let label = if row + 1 == rows {
            dollars(dearest(daily))
        } else {
            String::new()
        };
        doc.lines.push(
            [
                context.dim(pad(&label, AXIS)),
                context.cell(Tone::Accent, bars(daily, row, rows, cells_each)),
            ]
            .concat(),
        );
    }
    let first = context
        .clock
        .midnight(DAYS - 1)
        .format(&context.clock.zone, "%b %d");
    if cost.usage.cost_usd.is_some() {
        doc.lines.push(context.dim(
            pad("a day", AXIS)
                + &pad(
                    &first,
                    (daily.len() * cells_each).saturating_sub("today".len()),
                )
                + "today",
        ));
    }
}

impl List for Screen {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.costs.rows.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        let it = &self.costs.rows[at];
        key_of((&it.profile, &it.job_id, &it.name))
    }

    fn matching(&self, _: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.costs.rows, filter, |it, query| {
            (!problems_only || it.change() > Some(NOTABLE_CHANGE))
                && query.matches(
                    &[&it.name],
                    &[
                        it.profile.as_deref().unwrap_or_default(),
                        it.job_id.as_deref().unwrap_or_default(),
                    ],
                )
        })
    }

    fn facets(&self) -> &'static [Facet] {
        match self.by {
            Grouping::Job => &[
                Facet::Model,
                Facet::Provider,
                Facet::Profile,
                Facet::Deliver,
                Facet::Job,
            ],
            Grouping::Profile => &[Facet::Profile],
            Grouping::Model => &[Facet::Model],
        }
    }

    fn facets_of(&self, context: &Context<'_>, _: &Filter, positions: &[u32]) -> Vec<Facets> {
        let of = |it: &Cost| match it.job() {
            Some(job) => facets::about(context.reader, &job, None),
            None => Facets::default().with(self.facets()[0], [&it.name]),
        };
        picked(&self.costs.rows, positions).map(of).collect()
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let to_row = |it: &Cost| {
            let month = it.projection(&context.clock);
            let tone = match it.change() {
                Some(change) if change > NOTABLE_CHANGE => Tone::Warn,
                Some(change) if change < -NOTABLE_CHANGE => Tone::Good,
                _ => Tone::Dim,
            };
            let profile = it
                .profile
                .as_deref()
                .filter(|_| self.by == Grouping::Job)
                .unwrap_or_default();
            row([
                context.profile(profile),
                context.plain(&it.name),
                context.plain(it.usage.cost_cell()),
                context.cell(tone, it.change_words()),
                context.plain(month.cost_cell()),
                context.cell(
                    Tone::Accent,
                    bars(&it.daily[..it.daily.len().min(14)], 0, 1, 1),
                ),
                context.dim(it.runs.to_string()),
                context.dim(quantity(it.usage.tokens)),
            ])
            .with_number(2, it.usage.cost_usd)
            .with_number(3, it.change())
            .with_number(4, month.cost_usd)
            .with_number(5, it.last_week.cost_usd)
            .with_number(6, Some(it.runs as f64))
            .with_number(7, Some(it.usage.tokens as f64))
        };
        picked(&self.costs.rows, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        let it = &self.costs.rows[at];
        doc.rule(&it.name);
        chart(context, it, doc);
        let spent = |usage: &Usage| {
            if usage.tokens == 0 {
                "nothing recorded".into()
            } else {
                usage.cost_words()
            }
        };
        doc.facts(&facts([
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
                Some(format!(
                    "{} so far; at this week's rate, {} by its end",
                    spent(&it.this_month),
                    it.projection(&context.clock).cost_words()
                ))
                .filter(|_| it.this_month.tokens > 0),
            ),
            (
                "30 days",
                Some(format!(
                    "{}, {} tokens",
                    plural(it.runs, "run"),
                    quantity(it.usage.tokens)
                )),
            ),
        ]));
        if let Some(job) = it.job() {
            links.go(
                KeyAction::Open,
                "fires",
                Some(Place::Fires(Some(job.clone()))),
            );
            links.go(KeyAction::Fire, "", Some(Place::Fires(Some(job.clone()))));
            ways_to_job(context, &job, links);
        }
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, "Nothing has fired in 30 days.".into())
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::STATE]
    }

    fn banner(&self, context: &Context<'_>, banner: &mut Doc<'_>) {
        let all = &self.costs.total;
        if all.usage.tokens > 0 {
            let change = all.change().map_or(String::new(), |_| {
                format!(", {} on the week", all.change_words())
            });
            banner.clipped(
                Tone::Strong,
                &format!(
                    "In all {}{change}; the month is heading for {}",
                    all.usage.cost_cell(),
                    all.projection(&context.clock).cost_cell()
                ),
                (Tone::Plain, ""),
            );
            if all.usage.unpriced > 0 {
                banner.text(
                    Tone::Dim,
                    &format!(
                        "+ leaves out {} with no known price",
                        plural(all.usage.unpriced as usize, "session")
                    ),
                );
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
