//! What jobs cost: by job, profile or model, by day, against the week before, and for the month.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::chat_costs::{self, ChatCost};
use super::fires;
use super::outlook::{self, Outlook};
use crate::home::Reader;
use crate::home::link::{self, LinkedFire};
use crate::home::moves::Moves;
use crate::model::{Clock, DAY, JobId, JobRef, ProfileName, Time, Usage};

const WEEK: i64 = 7 * DAY;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Grouping {
    #[default]
    Job,
    Profile,
    Model,
    // Each chat, beside each job. The other groupings count no chats.
    Chat,
}

#[derive(Clone, Debug, Default)]
pub struct Cost {
    pub profile: Option<ProfileName>,
    pub job_id: Option<JobId>,
    /// The chat, for a row that is one. Its cost cannot be split by day, so it has only `usage`.
    pub chat: Option<Box<ChatCost>>,
    /// Of the job, the profile, the model or the chat.
    pub name: String,
    pub runs: usize,
    pub usage: Usage,
    /// Today first, then each day before it.
    pub daily: Vec<Usage>,
    pub last_week: Usage,
    pub week_before: Usage,
    pub this_month: Usage,
    /// Its runs reach back over the whole of the week before, so that the two weeks can be compared.
    pub has_two_weeks: bool,
    /// What the rest of the month is expected to cost. It has no tokens.
    pub to_come: Usage,
}

impl Cost {
    fn add(&mut self, fire: &LinkedFire, usage: Usage, period: &Period) {
        let age = period.now.since(fire.at);
        if fire.at > period.from {
            self.runs += 1;
            self.usage += usage;
            let day = period
                .midnights
                .partition_point(|midnight| *midnight > fire.at);
            self.daily
                .resize(period.midnights.len() + 1, Usage::default());
            self.daily[day] += usage;
        }
        if age < WEEK {
            self.last_week += usage;
        } else if age < 2 * WEEK {
            self.week_before += usage;
        }
        self.has_two_weeks |= age > 2 * WEEK - DAY;
        if fire.at >= period.month.0 {
            self.this_month += usage;
        }
    }

    pub fn job(&self) -> Option<JobRef> {
        Some(JobRef::new(self.profile.as_ref()?, self.job_id.as_ref()?))
    }

    /// The last seven days against the seven before: 0.5 is half as much again. It needs all their prices.
    pub fn change(&self) -> Option<f64> {
        let before = self.week_before.cost_usd.filter(|cost| {
            *cost > 0.0
                && self.has_two_weeks
                && self.week_before.unpriced + self.last_week.unpriced == 0
        })?;
        Some(self.last_week.cost_usd.unwrap_or_default() / before - 1.0)
    }

    pub fn change_words(&self) -> String {
        self.change()
            .map_or("-".into(), |change| format!("{:+.0}%", change * 100.0))
    }

    /// An estimate: the month so far, and the runs that are still due in it.
    pub fn projection(&self) -> Usage {
        if self.chat.is_some() {
            return Usage::default();
        }
        let mut month = self.this_month;
        month += self.to_come;
        // A priced job with no run in this month has cost nothing, which is not the same as an unknown amount.
        let is_priced = self.usage.cost_usd.is_some() && month.unpriced == 0;
        Usage {
            cost_usd: month.cost_usd.or(is_priced.then_some(0.0)),
            estimated: true,
            unpriced: self.this_month.unpriced.max(self.to_come.unpriced),
            ..Usage::default()
        }
    }
}

struct Period {
    from: Time,
    now: Time,
    month: (Time, Time),
    /// The latest first.
    midnights: Vec<Time>,
}

#[derive(Default)]
pub struct Costs {
    /// The dearest first.
    pub rows: Vec<Cost>,
    /// Its `usage` holds that of the chats among the rows. Its other figures are of jobs alone.
    pub total: Cost,
    /// The chats' share of the total.
    pub of_chats: Usage,
}

impl Costs {
    pub fn add_chats<'a>(&mut self, chats: impl Iterator<Item = &'a ChatCost>) {
        for it in chats {
            let usage = it.usage.total();
            self.of_chats += usage;
            self.total.usage += usage;
            self.rows.push(Cost {
                profile: Some(it.chat.profile.clone()),
                chat: Some(Box::new(it.clone())),
                name: it.chat.label(),
                usage,
                ..Cost::default()
            });
        }
        self.put_dearest_first();
    }

    fn put_dearest_first(&mut self) {
        let size = |cost: &Cost| cost.usage.cost_usd.unwrap_or_default();
        self.rows.sort_by(|a, b| {
            size(b)
                .total_cmp(&size(a))
                .then(b.usage.tokens.cmp(&a.usage.tokens))
        });
    }
}

/// What those of the fires have used that began from one time to another.
pub fn total(reader: &Reader, fires: &[LinkedFire], from: Time, until: Time) -> Usage {
    let within = fires
        .iter()
        .filter(|fire| (from..=until.plus(1)).contains(&fire.at));
    link::read_sessions(reader, within.clone());
    within.map(|fire| fire.spent(reader)).sum()
}

pub fn of_job(reader: &Reader, job: &JobRef, from: Time, now: Time) -> Usage {
    total(reader, &fires::of_job(reader, job, from), from, now)
}

/// What every fire in scope has used since midnight.
pub fn today(reader: &Reader, clock: &Clock) -> Usage {
    total(
        reader,
        &fires::all(reader, clock.midnight(0)),
        clock.midnight(0),
        clock.now,
    )
}

/// The mean cost of a job's latest runs, if they all have a price.
pub fn per_run(reader: &Reader, job: &JobRef) -> Option<f64> {
    const RUNS: usize = 20;
    let fires = fires::latest(reader, job, RUNS);
    let usage = total(reader, &fires, Time::MIN, Time::MAX);
    if usage.unpriced > 0 {
        return None;
    }
    Some(usage.cost_usd? / fires.len() as f64)
}

/// The fires that the costs of some days rest on, which reach back over this month and three weeks too.
pub struct Spending {
    /// By job, and each job's newest first.
    pub fires: Vec<LinkedFire>,
    period: Period,
    outlooks: Vec<Outlook>,
    chats: OnceLock<Vec<ChatCost>>,
}

impl Spending {
    pub fn of_days(reader: &Reader, clock: &Clock, days: u16) -> Self {
        let mut spending = Self::so_far(reader, clock, days);
        spending.outlooks = outlook::of_month(reader, clock);
        spending
    }

    fn so_far(reader: &Reader, clock: &Clock, days: u16) -> Self {
        let now = clock.now;
        let period = Period {
            from: now.plus(-i64::from(days) * DAY),
            now,
            month: clock.month(),
            midnights: (0..days).map(|back| clock.midnight(back)).collect(),
        };
        let mut fires = fires::all(
            reader,
            period.from.min(period.month.0).min(now.plus(-3 * WEEK)),
        );
        fires.retain(|fire| fire.at <= now.plus(1));
        fires.sort_by_cached_key(|fire| fire.job.clone());
        link::read_sessions(reader, &fires);
        Self {
            fires,
            period,
            outlooks: Vec::new(),
            chats: OnceLock::new(),
        }
    }

    /// Every fire that a sum or a projection rests on.
    pub fn every_fire(&self) -> impl Iterator<Item = &LinkedFire> {
        let samples = self.outlooks.iter().flat_map(|outlook| &outlook.samples);
        self.fires.iter().chain(samples)
    }

    /// They are read only once they are asked for.
    pub fn chats(&self, reader: &Reader) -> &[ChatCost] {
        self.chats
            .get_or_init(|| chat_costs::between(reader, self.period.from, self.period.now))
    }

    /// For a period that is not whole days.
    pub fn start_at(&mut self, from: Time) {
        self.period.from = from;
    }

    pub fn keep_only(&mut self, reader: &Reader, job: &JobRef) {
        self.chats = Vec::new().into();
        let moves = Moves::of(reader);
        self.fires
            .retain(|fire| moves.present(&fire.job) == moves.present(job));
    }

    /// Sums up the fires that are `wanted`.
    pub fn grouped(
        &self,
        reader: &Reader,
        by: Grouping,
        wanted: impl Fn(&LinkedFire) -> bool,
    ) -> Costs {
        let moves = Moves::of(reader);
        let mut groups = Groups::new();
        let mut total = Cost::default();
        for fire in self.fires.iter().filter(|fire| wanted(fire)) {
            // A job takes its past along when it moves, but a profile keeps what was spent in it.
            let job = match by {
                Grouping::Job | Grouping::Chat => moves.present(&fire.job),
                Grouping::Profile | Grouping::Model => &fire.job,
            };
            for (model, usage) in parts(reader, fire, by) {
                group(&mut groups, reader, by, job, model).add(fire, usage, &self.period);
            }
            total.add(fire, fire.spent(reader), &self.period);
        }
        for outlook in &self.outlooks {
            for fire in outlook.samples.iter().filter(|fire| wanted(fire)) {
                for (model, usage) in parts(reader, fire, by) {
                    let expected = outlook.expected_from(usage);
                    group(&mut groups, reader, by, &outlook.job, model).to_come += expected;
                    total.to_come += expected;
                }
            }
        }
        let mut costs = Costs {
            rows: groups.into_values().filter(|cost| cost.runs > 0).collect(),
            total,
            of_chats: Usage::default(),
        };
        costs.put_dearest_first();
        costs
    }
}

type Groups<'a> = BTreeMap<(Option<&'a ProfileName>, Option<&'a JobId>, &'a str), Cost>;

/// The row that a job's use of a model belongs to.
fn group<'a, 'b>(
    groups: &'b mut Groups<'a>,
    reader: &'a Reader,
    by: Grouping,
    job: &'a JobRef,
    model: Option<&'a str>,
) -> &'b mut Cost {
    let (profile, job_id, name) = match by {
        Grouping::Job | Grouping::Chat => (
            Some(&job.profile),
            Some(&job.id),
            reader.name_of(job).unwrap_or(&job.id),
        ),
        Grouping::Profile => (Some(&job.profile), None, &*job.profile),
        Grouping::Model => (None, None, model.unwrap_or("(no model)")),
    };
    groups
        .entry((profile, job_id, name))
        .or_insert_with(|| Cost {
            profile: profile.cloned(),
            job_id: job_id.cloned(),
            name: name.into(),
            ..Cost::default()
        })
}

/// What a fire adds to each row. By model that can be several, since a delegate may use another model.
fn parts<'a>(reader: &Reader, fire: &'a LinkedFire, by: Grouping) -> Vec<(Option<&'a str>, Usage)> {
    let split = fire.split(reader);
    if by != Grouping::Model || split.is_empty() || fire.shares_session {
        return vec![(fire.model(reader), fire.spent(reader))];
    }
    let parts = split.iter();
    parts
        .map(|(model, usage)| (model.as_deref(), *usage))
        .collect()
}

/// Every job's or profile's costs, over enough days to hold this month. They have no projection.
pub fn of_month(reader: &Reader, clock: &Clock, by: Grouping) -> Vec<Cost> {
    Spending::so_far(reader, clock, 31)
        .grouped(reader, by, |_| true)
        .rows
}
