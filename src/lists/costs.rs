//! Costs by job, profile, model or chat, dearest first.

use std::collections::BTreeSet;

use super::parts::about;
use super::*;
use crate::home::link::LinkedFire;
use crate::model::{ProfileName, Result, SortKey, Usage};
use crate::query::chat_costs::ChatCost;
use crate::query::costs::{Cost, Costs, Grouping, Spending};

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A week's change up to this is not coloured.
const NOTABLE_CHANGE: f64 = 0.2;

/// What a filter takes or leaves together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Spender {
    /// One job's fires on one model.
    Job(JobRef, Option<String>),
    Chat {
        profile: ProfileName,
        key: Option<String>,
        name: Option<String>,
        address: Option<String>,
        models: Vec<String>,
    },
}

impl Spender {
    fn of_chat(ChatCost { chat, usage, .. }: &ChatCost) -> Self {
        Self::Chat {
            profile: chat.profile.clone(),
            key: chat.session_key.clone(),
            name: chat.name.clone(),
            address: chat.surface().map(|it| it.to_string()),
            models: usage
                .0
                .iter()
                .filter_map(|(model, _)| model.clone())
                .collect(),
        }
    }
}

impl Listed for Spender {
    const COLUMNS: &'static [Column<Self>] = &[];
    const EMPTY: &'static str = "";

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        match (self, facet) {
            (Self::Job(job, model), _) => {
                about::run_values(scene.reader, job, model.as_deref(), facet)
            }
            (Self::Chat { models, .. }, Facet::Model) => models.clone(),
            (Self::Chat { address, .. }, Facet::Deliver) => strings(address),
            (Self::Chat { profile, .. }, _) => about::profile_values(profile, facet),
        }
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        match self {
            Self::Job(job, model) => about::job_texts(scene.reader, job).with(Part::Id, model),
            Self::Chat {
                profile,
                key,
                name,
                address,
                models,
            } => about::profile_texts(profile)
                .with(Part::Name, name)
                .with(Part::Target, address)
                .with(Part::Id, key.iter().chain(models)),
        }
    }
}

/// Sums up the fires and chats that pass the filter's facets and words. The sentences warn of slips in those.
pub fn summed(
    scene: &Scene<'_>,
    spending: &Spending,
    by: Grouping,
    filter: Filter,
) -> Result<(Costs, Vec<String>)> {
    let (_, filter) = filter.split_off_columns();
    let chats = match by {
        Grouping::Chat => spending.chats(scene.reader),
        Grouping::Job | Grouping::Profile | Grouping::Model => &[],
    };
    if filter.is_empty() {
        let mut costs = spending.grouped(scene.reader, by, |_| true);
        costs.add_chats(chats.iter());
        return Ok((costs, Vec::new()));
    }
    let spender_of = |fire: &LinkedFire| {
        Spender::Job(fire.job.clone(), fire.model(scene.reader).map(Into::into))
    };
    let mut selection = Selection::new(filter, false, usize::MAX);
    let spenders = spending
        .every_fire()
        .map(spender_of)
        .chain(chats.iter().map(Spender::of_chat));
    for spender in BTreeSet::from_iter(spenders) {
        if let Some(fit) = selection.fit(&spender, scene) {
            selection.keep(fit, SortKey::Missing, 0, spender);
        }
    }
    let warnings = selection.slips::<Spender, _>()?;
    let wanted = BTreeSet::from_iter(selection.into_kept());
    let mut costs = spending.grouped(scene.reader, by, |fire| wanted.contains(&spender_of(fire)));
    costs.add_chats(
        chats
            .iter()
            .filter(|chat| wanted.contains(&Spender::of_chat(chat))),
    );
    Ok((costs, warnings))
}

pub fn items(rows: Vec<Cost>) -> Items<Cost> {
    Items::of(rows, |it| {
        key_of((&it.profile, &it.job_id, &it.name, session_key(it)))
    })
}

fn session_key(cost: &Cost) -> Option<&String> {
    cost.chat.as_ref()?.chat.session_key.as_ref()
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
    // A chart of one row stays clear of the row above it, and a wide bar of its neighbour.
    let eighths = if rows == 1 { 5 } else { 8 * rows };
    let width = if cells_each > 2 {
        cells_each - 1
    } else {
        cells_each
    };
    let bar = |day: &Usage| match day.cost_usd {
        None if day.unpriced > 0 && row == 0 => '?',
        None => ' ',
        Some(cost) => {
            BARS[((cost / top * eighths as f64).ceil() as usize)
                .saturating_sub(8 * row)
                .min(8)]
        }
    };
    daily
        .iter()
        .rev()
        .flat_map(|day| {
            std::iter::repeat_n(bar(day), width).chain(std::iter::repeat_n(' ', cells_each - width))
        })
        .collect()
}

impl Listed for Cost {
    const COLUMNS: &'static [Column<Self>] = &[
        column(Heading::profile(2), |it, _| {
            let is_part_of_one = it.job_id.is_some() || it.chat.is_some();
            let shown = if is_part_of_one {
                it.profile.as_ref()
            } else {
                None
            };
            Cell::optional(Tone::Dim, shown).sorted_as(it.profile.as_deref())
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
        column(rigid("RUNS", 5).falling(), |it, _| match it.chat {
            Some(_) => Cell::dim("chat").sorted_by(None::<f64>),
            None => Cell::count(Tone::Dim, it.runs),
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
            "projected_usd": self.projection().cost_usd,
            "session_key": session_key(self), "sessions": self.chat.as_ref().map(|it| it.sessions)})
    }
}
