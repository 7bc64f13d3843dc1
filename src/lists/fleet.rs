//! A fleet's hosts, worst first, and all of their jobs.

use itertools::chain;
use serde::Deserialize;
use serde_json::Value;
use strum::VariantArray;

use super::jobs::{last_cell, next_words};
use super::parts::about;
use super::*;
use crate::health::finding::Severity;
use crate::health::record::condition_words;
use crate::health::summary::Trouble;
use crate::model::SortKey;
use crate::remote::survey::{Host, HostStatus, RemoteCost, RemoteJob};

fn count(count: Option<usize>) -> Cell {
    count.map_or(Cell::plain("?").sorted_by(SortKey::Missing), |count| {
        Cell::count(Tone::Plain, count)
    })
}

fn cost(cost: RemoteCost) -> Cell {
    Cell::plain(cost.words()).sorted_by(cost.cost_usd)
}

impl Listed<()> for Host {
    const COLUMNS: &'static [Column<Self, ()>] = &[
        column(rigid("STATUS", 0), |it, _| match it.status {
            HostStatus::Ok => Cell::new(Tone::Good, it.status.word()),
            HostStatus::Warning => Cell::new(Tone::Warn, it.status.word()),
            worse => Cell::new(Tone::Bad, worse.word().to_uppercase()),
        }),
        column(elastic("HOST", 0, 14), |it, _| Cell::plain(&it.host)),
        column(rigid("ERRORS", 2).falling(), |it, _| {
            count(it.status.was_checked().then_some(it.errors))
        }),
        column(rigid("WARNINGS", 2).falling(), |it, _| {
            count(it.status.was_checked().then_some(it.warnings))
        }),
        column(rigid("FAILING", 1).falling(), |it, _| count(it.failing)),
        column(rigid("MISSED", 1).falling(), |it, _| count(it.missed)),
        column(rigid("COST 7D", 1).falling(), |it, _| cost(it.cost)),
        column(elastic("FIRST FINDING", 3, 20).named("finding"), |it, _| {
            Cell::dim(&it.message)
        }),
    ];
    const EMPTY: &'static str = "No host has answered yet.";

    fn texts(&self, _: &Scene<'_, ()>) -> RowTexts {
        RowTexts::default()
            .with(Part::Name, [&self.host])
            .with(Part::State, [self.status.word()])
    }

    fn is_problem(&self, _: &Scene<'_, ()>) -> bool {
        self.status != HostStatus::Ok
    }
}

#[derive(Clone)]
pub struct HostedJob {
    pub host: String,
    pub job: RemoteJob,
    /// As its host printed them.
    pub findings: Vec<Value>,
}

/// Those with findings first and the paused last, otherwise in the hosts' order.
pub fn jobs_of(hosts: &[Host]) -> Vec<HostedJob> {
    let mut jobs = Vec::new();
    for host in hosts {
        let hosted = |job: &RemoteJob| HostedJob {
            host: host.host.clone(),
            job: job.clone(),
            findings: host.findings_of(job).cloned().collect(),
        };
        jobs.extend(host.jobs.iter().flatten().map(hosted));
    }
    jobs.sort_by_key(|it| (it.job.findings.is_empty(), !it.job.enabled));
    jobs
}

pub fn finding_tone(finding: &Value) -> Tone {
    match (
        finding["acknowledged"] == true,
        Severity::deserialize(&finding["severity"]),
    ) {
        (true, _) | (false, Ok(Severity::Info)) => Tone::Dim,
        (false, Ok(Severity::Error)) => Tone::Bad,
        (false, Ok(Severity::Warning) | Err(_)) => Tone::Warn,
    }
}

impl HostedJob {
    pub fn coming_run(&self) -> Option<Time> {
        if self.job.enabled {
            self.job.next_run_at
        } else {
            None
        }
    }

    fn states(&self) -> impl Iterator<Item = &str> {
        let is_in = |trouble: &&Trouble| {
            let mut codes = trouble.codes().iter();
            codes.any(|code| self.job.findings.contains(&code.word()))
        };
        let troubles = Trouble::VARIANTS.iter().filter(is_in);
        chain!([&*self.job.condition], troubles.map(|it| it.word()))
    }
}

impl Listed<()> for HostedJob {
    const COLUMNS: &'static [Column<Self, ()>] = &[
        column(rigid("STATE", 0), |it, _| {
            let untroubled = if it.job.enabled {
                Tone::Good
            } else {
                Tone::Dim
            };
            Cell::new(
                it.findings.first().map_or(untroubled, finding_tone),
                &it.job.condition,
            )
        }),
        column(elastic("HOST", 0, 12), |it, _| Cell::plain(&it.host)),
        column(elastic("PROFILE", 3, 8), |it, _| Cell::dim(&it.job.profile)),
        column(elastic("JOB", 0, 16), |it, _| Cell::plain(&it.job.name)),
        column(elastic("SCHEDULE", 4, 12), |it, _| {
            Cell::plain(&it.job.schedule)
        }),
        column(rigid("LAST", 2).falling(), |it, scene| {
            last_cell(it.job.last_run_at, &scene.clock)
        }),
        column(rigid("NEXT", 1), |it, scene| {
            Cell::plain(next_words(it.coming_run(), &scene.clock)).sorted_by(it.coming_run())
        }),
        column(rigid("COST 7D", 2).falling(), |it, _| cost(it.job.cost)),
    ];
    const FACETS: &'static [Facet] = &[Facet::State, Facet::Profile];
    const EMPTY: &'static str = "No host has listed a job.";

    fn vocabulary(_: Facet) -> Vec<String> {
        strings(condition_words().chain(Trouble::VARIANTS.iter().map(|trouble| trouble.word())))
    }

    fn values(&self, facet: Facet, _: &Scene<'_, ()>) -> Vec<String> {
        match facet {
            Facet::State => strings(self.states()),
            _ => about::profile_values(&self.job.profile, facet),
        }
    }

    fn texts(&self, _: &Scene<'_, ()>) -> RowTexts {
        let states = self.states().flat_map(|state| state.split(' '));
        about::profile_texts(&self.job.profile)
            .with(Part::Name, [&self.job.name])
            .with(Part::Id, self.job.id.iter().chain([&self.host]))
            .with(Part::State, states)
    }

    fn is_problem(&self, _: &Scene<'_, ()>) -> bool {
        !self.job.findings.is_empty()
    }
}
