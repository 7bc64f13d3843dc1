//! Costs by job and chat, by job, by profile or by model, with a daily chart.

use super::screen::warn;
use super::*;
use crate::lists;
use crate::lists::costs::{bars, dearest};
use crate::model::Usage;
use crate::model::session::dollars;
use crate::query::chat_costs::ChatCost;
use crate::query::costs::{Cost, Costs, Grouping};
use crate::text::{pad, plural};

const DAYS: u16 = 30;

struct CostsScreen {
    total: Cost,
    of_chats: Usage,
    by: Grouping,
    /// The filter that chose the fires to sum up, and any doubts about it.
    filter: String,
    warnings: Vec<String>,
}

pub fn list(context: &Context<'_>, by: Grouping) -> Box<dyn OpenScreen> {
    // The table says what is wrong with a filter that cannot be used.
    let filter = Cost::filter(context.filter, context.clock.now).unwrap_or_default();
    let summed = lists::costs::summed(&context.scene(), context.spending(DAYS), by, filter);
    let (
        Costs {
            rows,
            total,
            of_chats,
        },
        warnings,
    ) = summed.unwrap_or_default();
    CostsScreen {
        total,
        of_chats,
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

fn of_chat(it: &ChatCost, doc: &mut Doc<'_>, links: &mut Links) {
    let by_model = it.usage.0.iter().map(|(model, usage)| {
        format!(
            "{}: {}",
            model.as_deref().unwrap_or("(no model)"),
            usage.words()
        )
    });
    let sessions = plural(it.sessions, "session");
    doc.labelled([
        (
            "30 days",
            Some(format!("{sessions}, {}", it.usage.total().words())),
        ),
        ("by model", Some(by_model.format("\n").to_string())),
    ]);
    doc.text(
        Tone::Dim,
        "Hermes keeps only a running total for a session, so one that began earlier counts whole, and there is no chart.",
    );
    let chat = it
        .chat
        .session_key
        .as_ref()
        .map(|key| Place::Bindings.filtered(key));
    links.open("chat", chat.clone());
    links.follow(chat);
}

impl Screen for CostsScreen {
    type Item = Cost;

    fn still_fits(&self, context: &Context<'_>) -> bool {
        self.filter == context.filter
    }

    fn detail(&self, context: &Context<'_>, it: &Cost, Detail { doc, links, .. }: &mut Detail<'_>) {
        doc.rule(&it.name);
        if let Some(chat) = &it.chat {
            return of_chat(chat, doc, links);
        }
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
            let cost = all.usage.cost_cell();
            let month = all.projection().cost_cell();
            let line = match self.by {
                Grouping::Chat if self.of_chats.tokens > 0 => format!(
                    "In all {cost}, chats {}; jobs{change}: the month is heading for {month}",
                    self.of_chats.cost_cell()
                ),
                Grouping::Chat => {
                    format!("In all {cost}{change}; the month is heading for {month}; no chats")
                }
                _ => format!(
                    "In all {cost}{change}; the month is heading for {month}; without chats"
                ),
            };
            banner.one_line(Tone::Strong, &line);
            if all.usage.unpriced > 0 {
                let sessions = plural(all.usage.unpriced as usize, "session");
                let text = format!("+ leaves out {sessions} with no known price");
                banner.text(Tone::Dim, &text);
            }
        }
    }

    fn around(&self, _: &Context<'_>, _: Option<&str>, detail: &mut Detail<'_>) {
        let (hint, next) = match self.by {
            Grouping::Job => ("with chats", Grouping::Chat),
            Grouping::Chat => ("by profile", Grouping::Profile),
            Grouping::Profile => ("by model", Grouping::Model),
            Grouping::Model => ("by job", Grouping::Job),
        };
        detail
            .links
            .offer(KeyAction::Costs, hint, Response::Step(Place::Costs(next)));
    }
}
