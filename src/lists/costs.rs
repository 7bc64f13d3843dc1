//! Costs by job, profile or model, dearest first.

use std::collections::BTreeSet;

use super::parts::about;
use super::*;
use crate::home::link::LinkedFire;
use crate::model::{Result, SortKey, Usage};
use crate::query::costs::{Cost, Costs, Grouping, Spending};

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A week's change up to this is not coloured.
const NOTABLE_CHANGE: f64 = 0.2;

/// One job's fires on one model, which a filter takes or leaves together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Spender {
    job: JobRef,
    model: Option<String>,
}

impl Listed for Spender {
    const COLUMNS: &'static [Column<Self>] = &[];
    const EMPTY: &'static str = "";

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        about::run_values(scene.reader, &self.job, self.model.as_deref(), facet)
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        about::job_texts(scene.reader, &self.job).with(Part::Id, &self.model)
    }
}

/// Sums up the fires that pass the filter's facets and words. The sentences warn of slips in those.
pub fn summed(
    scene: &Scene<'_>,
    spending: &Spending,
    by: Grouping,
    filter: Filter,
) -> Result<(Costs, Vec<String>)> {
    let (_, filter) = filter.split_off_columns();
    if filter.is_empty() {
        return Ok((spending.grouped(scene.reader, by, |_| true), Vec::new()));
    }
    let spender_of = |fire: &LinkedFire| Spender {
        job: fire.job.clone(),
        model: fire.model(scene.reader).map(Into::into),
    };
    let mut selection = Selection::new(filter, false, usize::MAX);
    for spender in spending
        .every_fire()
        .map(spender_of)
        .collect::<BTreeSet<_>>()
    {
        if let Some(fit) = selection.fit(&spender, scene) {
            selection.keep(fit, SortKey::Missing, 0, spender);
        }
    }
    let warnings = selection.slips::<Spender, _>()?;
    let wanted = BTreeSet::from_iter(selection.into_kept());
    Ok((
        spending.grouped(scene.reader, by, |fire| wanted.contains(&spender_of(fire))),
        warnings,
    ))
}

pub fn items(rows: Vec<Cost>) -> Items<Cost> {
    Items::of(rows, |it| key_of((&it.profile, &it.job_id, &it.name)))
}

pub fn dearest(daily: &[Usage]) -> f64 {
    daily
        .iter()
        .filter_map(|day| day.cost_usd)
        .fold(0.0, f64::max)
}

/// One row of a bar chart, counted from the bottom, with the oldest day first. A day with no price shows `?`.
pub fn bars(daily: &[Usage], row: usize, rows: usize, cells_each: usize) -> String {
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

impl Listed for Cost {
    const COLUMNS: &'static [Column<Self>] = &[
        column(Heading::profile(2), |it, _| {
            Cell::optional(Tone::Dim, it.job().map(|job| job.profile))
                .sorted_as(it.profile.as_deref())
        }),
        column(elastic("NAME", 0, 16), |it, _| Cell::plain(&it.name)),
        column(rigid("COST", 0).falling(), |it, _| Cell::cost(it.usage)),
        column(
            rigid("VS LAST WEEK", 1).named("change").falling(),
            |it, _| {
                let tone = match it.change() {
                    Some(change) if change > NOTABLE_CHANGE => Tone::Warn,
                    Some(change) if change < -NOTABLE_CHANGE => Tone::Good,
                    _ => Tone::Dim,
                };
                Cell::new(tone, it.change_words()).sorted_by(it.change())
            },
        ),
        column(rigid("MONTH, EST.", 3).falling(), |it, _| {
            Cell::cost(it.projection())
        }),
        column(
            rigid("14 DAYS", 4)
                .named("days")
                .only(ShownOn::Screen)
                .falling(),
            |it, _| {
                let days = &it.daily[..it.daily.len().min(14)];
                Cell::new(Tone::Accent, bars(days, 0, 1, 1)).sorted_by(it.last_week.cost_usd)
            },
        ),
        column(rigid("RUNS", 5).falling(), |it, _| {
            Cell::count(Tone::Dim, it.runs)
        }),
        column(rigid("TOKENS", 6).falling(), |it, _| {
            Cell::tokens(Tone::Dim, it.usage.tokens)
        }),
    ];
    const FACETS: &'static [Facet] = about::DEFINITION;
    const STORES: &'static [StoreKind] = &[StoreKind::State];
    const EMPTY: &'static str = "Nothing has fired in that time.";
    const IS_SUMMED: bool = true;

    fn texts(&self, _: &Scene<'_>) -> RowTexts {
        RowTexts::default().with(Part::Name, [&self.name])
    }

    fn is_problem(&self, _: &Scene<'_>) -> bool {
        self.change() > Some(NOTABLE_CHANGE)
    }
}

impl Printed for Cost {
    fn json<'a>(&'a self, _: &'a Scene<'_>) -> impl Serialize + 'a {
        json!({"profile": self.profile, "job_id": self.job_id, "name": self.name, "runs": self.runs,
            "tokens": self.usage.tokens, "cached_tokens": self.usage.cached_tokens,
            "cost_usd": self.usage.cost_usd, "unpriced": self.usage.unpriced,
            "estimated": self.usage.estimated, "change": self.change(), "month_usd": self.this_month.cost_usd,
            "projected_usd": self.projection().cost_usd})
    }
}
