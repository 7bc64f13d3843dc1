//! What fires next, and which jobs collide.

use crate::health::agenda::{runs_of, upcoming, zone_of};
use crate::health::facets;
use crate::health::facts::facts;
use crate::model::digest::key_of;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::job::Job;
use crate::model::time::{DAY, HOUR, MINUTE, Time};
use crate::text::plural;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::Tone;
use crate::tui::keymap::KeyAction;
use crate::tui::page::TableRow;
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::jobs;
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::ways::{job_key, ways_to_job};
use std::collections::HashMap;

const COLUMNS: [Column; 7] = [
    rigid("WHEN", 0),
    rigid("IN", 1),
    rigid("THERE", 3),
    elastic("PROFILE", 2, 8),
    elastic("JOB", 0, 14),
    rigid("WITH", 1),
    elastic("SCHEDULE", 4, 14),
];

struct Run {
    /// The store, and the job's place in it.
    job: (u32, u32),
    at: Time,
    estimated: bool,
    collisions: u32,
}

/// Every run of the next day, then the first run of each job that has none in it.
struct Agenda(Vec<Run>);

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    let reader = context.reader;
    let now = context.clock.now;
    let place_of = |job: &Job| {
        let store = reader
            .stores
            .iter()
            .position(|store| store.dir.name == job.profile)
            .unwrap_or_default();
        (store as u32, job.position as u32)
    };
    let run = |job: &Job, at, estimated, collisions: usize| Run {
        job: place_of(job),
        at,
        estimated,
        collisions: collisions as u32,
    };
    let mut runs: Vec<_> = upcoming(reader, now, now.plus(DAY))
        .map(|slot| run(slot.job, slot.at, slot.estimated, slot.collisions))
        .collect();
    let firsts = reader.jobs().filter_map(|job| {
        runs_of(reader, job, now)
            .next()
            .map(|(at, estimated)| run(job, at, estimated, 0))
    });
    let mut later: Vec<_> = firsts.filter(|run| run.at > now.plus(DAY)).collect();
    later.sort_by_key(|run| run.at);
    runs.extend(later);
    Box::new(Agenda(runs))
}

impl Run {
    fn job<'a>(&self, context: &Context<'a>) -> &'a Job {
        &context.reader.stores[self.job.0 as usize].jobs().jobs[self.job.1 as usize]
    }

    fn there(&self, context: &Context<'_>, pattern: &str) -> String {
        self.at
            .format(&zone_of(context.reader, self.job(context)), pattern)
    }
}

impl List for Agenda {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn key(&self, context: &Context<'_>, at: usize) -> u64 {
        let job = self.0[at].job(context);
        key_of((&job.profile, &job.id, self.0[at].at))
    }

    fn matching(&self, context: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        let mut by_job = HashMap::new();
        passing(&self.0, filter, |run, query| {
            let job = run.job(context);
            (!problems_only || run.collisions > 0 || run.at < context.clock.now)
                && *by_job.entry(run.job).or_insert_with(|| {
                    query.matches(
                        &[&job.name],
                        &[job.id.as_deref().unwrap_or_default(), &job.profile],
                    )
                })
        })
    }

    fn facets(&self) -> &'static [Facet] {
        facets::DEFINITIONS
    }

    fn facets_of(&self, context: &Context<'_>, _: &Filter, positions: &[u32]) -> Vec<Facets> {
        picked(&self.0, positions)
            .map(|run| facets::of_definition(context.reader, run.job(context), Some(run.at)))
            .collect()
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let clock = &context.clock;
        let to_row = |run: &Run| {
            let job = run.job(context);
            let pattern = if run.at.since(clock.now).abs() > 6 * DAY {
                "%b %d %H:%M"
            } else {
                "%a %H:%M"
            };
            let there = Some(run.there(context, "%H:%M %Z"))
                .filter(|there| *there != run.at.format(&clock.zone, "%H:%M %Z"));
            row([
                context.plain(format!(
                    "{}{}",
                    if run.estimated { "~" } else { " " },
                    run.at.format(&clock.zone, pattern)
                )),
                if run.at < clock.now {
                    context.cell(Tone::Warn, "due")
                } else {
                    context.cell(
                        if run.at.since(clock.now) <= HOUR {
                            Tone::Accent
                        } else {
                            Tone::Plain
                        },
                        clock.distance(run.at),
                    )
                },
                context.dim(there.unwrap_or_default()),
                context.profile(&job.profile),
                context.plain(&job.name),
                context.cell(
                    Tone::Warn,
                    if run.collisions > 0 {
                        format!("◆ +{}", run.collisions)
                    } else {
                        String::new()
                    },
                ),
                context.dim(job.schedule.in_words()),
            ])
            .with_time(0, run.at)
            .with_time(1, run.at)
            .with_number(5, Some(run.collisions.into()))
        };
        picked(&self.0, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        let run = &self.0[at];
        let job = self.0[at].job(context);
        doc.rule(&format!("{}  {}", job.name, job.schedule.in_words()));
        let minute = run.at.floor(MINUTE);
        let same_minute = self.0[self.0.partition_point(|other| other.at < minute)..]
            .iter()
            .take_while(|other| other.at < minute.plus(MINUTE));
        let others: Vec<&str> = same_minute
            .filter(|other| other.job != run.job)
            .map(|other| &*other.job(context).name)
            .take(8)
            .collect();
        doc.facts(&facts([
            ("yours", Some(context.clock.both(run.at))),
            (
                "profile's",
                Some(run.there(context, "%Y-%m-%d %H:%M:%S %Z")),
            ),
            (
                "collides",
                (run.collisions > 0).then(|| {
                    format!(
                        "with {} in the same minute: {}",
                        plural(run.collisions as usize, "other job"),
                        others.join(", ")
                    )
                }),
            ),
            (
                "source",
                Some(
                    if run.estimated {
                        "an estimate from the schedule"
                    } else {
                        "the next run that Hermes has stored"
                    }
                    .into(),
                ),
            ),
        ]));
        links.copyable("job id", job.id.as_ref());
        links.go(
            KeyAction::Open,
            "job",
            job.reference().map(|job| Place::Jobs.at_row(job_key(&job))),
        );
        jobs::changes(context, job, links);
        if let Some(job) = job.reference() {
            ways_to_job(context, &job, links);
        }
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, "Nothing is scheduled.".into())
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::JOBS]
    }
}
