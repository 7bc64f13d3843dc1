//! What jobs cost: by job, profile or model, by day, against the week before, and for the month.

use crate::home::link::usage::{Spent, spent_by};
use crate::home::moves::Moves;
use crate::home::{Reader, link};
use crate::model::ids::{JobId, JobRef, ProfileName};
use crate::model::session::Usage;
use crate::model::time::{Clock, DAY, Time};
use std::collections::BTreeMap;

const WEEK: i64 = 7 * DAY;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Grouping {
    #[default]
    Job,
    Profile,
    Model,
}

#[derive(Clone, Debug, Default)]
pub struct Cost {
    pub profile: Option<ProfileName>,
    pub job_id: Option<JobId>,
    /// Of the job, the profile or the model.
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
    /// The last week's cost of the jobs that still run.
    pub lasting_weekly_usd: f64,
}

impl Cost {
    fn add(&mut self, spent: &Spent, still_runs: bool, period: &Period) {
        let age = period.now.since(spent.at);
        if spent.at > period.from {
            self.runs += 1;
            self.usage += spent.usage;
            let day = period
                .midnights
                .partition_point(|midnight| *midnight > spent.at);
            self.daily
                .resize(period.midnights.len() + 1, Usage::default());
            self.daily[day] += spent.usage;
        }
        if age < WEEK {
            self.last_week += spent.usage;
            self.lasting_weekly_usd += spent
                .usage
                .cost_usd
                .filter(|_| still_runs)
                .unwrap_or_default();
        } else if age < 2 * WEEK {
            self.week_before += spent.usage;
        }
        self.has_two_weeks |= age > 2 * WEEK - DAY;
        if spent.at >= period.month.0 {
            self.this_month += spent.usage;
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

    /// An estimate: the month so far, and the rest of it at the rate of the last seven days.
    pub fn projection(&self, clock: &Clock) -> Usage {
        let to_come =
            self.lasting_weekly_usd * clock.month().1.since(clock.now) as f64 / WEEK as f64;
        let known = self
            .this_month
            .cost_usd
            .or(self.last_week.cost_usd.and(Some(0.0)));
        Usage {
            cost_usd: known.map(|cost| cost + to_come),
            estimated: true,
            unpriced: self.this_month.unpriced.max(self.last_week.unpriced),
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

pub struct Costs {
    /// The dearest first.
    pub rows: Vec<Cost>,
    pub total: Cost,
}

/// The costs of the last `days`, counting the fires that `wanted` accepts.
pub fn costs(
    reader: &Reader,
    clock: &Clock,
    days: u16,
    by: Grouping,
    wanted: &mut dyn FnMut(&Spent) -> bool,
) -> Costs {
    let now = clock.now;
    let month = clock.month();
    let period = Period {
        from: now.plus(-i64::from(days) * DAY),
        now,
        month,
        midnights: (0..days).map(|back| clock.midnight(back)).collect(),
    };
    let earliest = period.from.min(month.0).min(now.plus(-3 * WEEK));
    let mut stubs = link::remembered_list(reader, earliest);
    stubs.retain(|stub| (earliest..=now.plus(1)).contains(&stub.at()));
    // One database after another, so that each stays in the processor's cache.
    stubs.sort_by(|a, b| a.job().cmp(b.job()));
    let moves = Moves::of(reader);
    let mut groups = BTreeMap::new();
    let mut total = Cost::default();
    for spent in spent_by(reader, &stubs)
        .iter()
        .filter(|spent| wanted(spent))
    {
        let job = moves.present(&spent.job);
        let (profile, job_id, name) = match by {
            Grouping::Job => (
                Some(&job.profile),
                Some(&job.id),
                reader.name_of(job).unwrap_or(&job.id),
            ),
            Grouping::Profile => (Some(&job.profile), None, &*job.profile),
            Grouping::Model => (None, None, spent.model.as_deref().unwrap_or("(no model)")),
        };
        let empty = Cost {
            profile: profile.cloned(),
            job_id: job_id.cloned(),
            name: name.into(),
            ..Cost::default()
        };
        let still_runs = reader
            .job(job)
            .is_some_and(|job| job.is_active() && !job.schedule.is_once());
        groups
            .entry((profile.cloned(), job_id.cloned(), name.to_owned()))
            .or_insert(empty)
            .add(spent, still_runs, &period);
        total.add(spent, still_runs, &period);
    }
    let mut rows: Vec<Cost> = groups.into_values().filter(|cost| cost.runs > 0).collect();
    let size = |cost: &Cost| cost.usage.cost_usd.unwrap_or_default();
    rows.sort_by(|a, b| {
        size(b)
            .total_cmp(&size(a))
            .then(b.usage.tokens.cmp(&a.usage.tokens))
    });
    Costs { rows, total }
}

/// What one job's fires have used from a time on.
pub fn of_job(reader: &Reader, job: &JobRef, from: Time) -> Usage {
    let mut stubs = link::remembered_fires(reader, job, from);
    stubs.retain(|stub| stub.at() >= from);
    spent_by(reader, &stubs)
        .iter()
        .map(|spent| spent.usage)
        .sum()
}

/// The mean cost of a job's latest runs, if they all have a price.
pub fn per_run(reader: &Reader, job: &JobRef) -> Option<f64> {
    const RUNS: usize = 20;
    let mut stubs = link::fires_of(reader, job);
    stubs.truncate(RUNS);
    let usage: Usage = spent_by(reader, &stubs)
        .iter()
        .map(|spent| spent.usage)
        .sum();
    Some(usage.cost_usd.filter(|_| usage.unpriced == 0)? / stubs.len() as f64)
}
