//! What fires next, and which jobs collide.

use super::*;
use crate::model::{DAY, Job};
use crate::query::agenda::{ComingRun, runs_of, upcoming};
use crate::text::plural;

/// Every run of the next day, then the first run of each job that has none in it.
struct Agenda(Vec<ComingRun>);

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    let reader = context.reader;
    let now = context.clock.now;
    let mut runs: Vec<_> = upcoming(reader, now, now.plus(DAY)).collect();
    let first_run = |job: &Job| {
        let (at, estimated) = runs_of(reader, job, now).next()?;
        Some(ComingRun {
            job: reader.place_of(job),
            at,
            estimated,
            collisions: 0,
        })
    };
    let mut later: Vec<_> = reader
        .jobs()
        .filter_map(first_run)
        .filter(|run| run.at > now.plus(DAY))
        .collect();
    later.sort_by_key(|run| run.at);
    runs.extend(later);
    Agenda(runs.clone()).showing(Items::of(runs, |run| {
        let job = reader.job_at(run.job);
        key_of((&job.profile, &job.id, run.at))
    }))
}

impl Screen for Agenda {
    type Item = ComingRun;

    fn detail(
        &self,
        context: &Context<'_>,
        run: &ComingRun,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        let reader = context.reader;
        let job = reader.job_at(run.job);
        doc.rule(&format!("{}  {}", job.name, job.schedule.in_words()));
        let minute = run.at.floor(MINUTE);
        let from_then = &self.0[self.0.partition_point(|other| other.at < minute)..];
        let same_minute = from_then
            .iter()
            .take_while(|other| other.at < minute.plus(MINUTE));
        let others = same_minute
            .filter(|other| other.job != run.job)
            .map(|other| &*reader.job_at(other.job).name)
            .take(8)
            .join(", ");
        let collides = format!(
            "with {} in the same minute: {}",
            plural(run.collisions, "other job"),
            others
        );
        let source = if run.estimated {
            "an estimate from the schedule"
        } else {
            "the next run that Hermes has stored"
        };
        doc.labelled([
            ("yours", Some(context.clock.both(run.at))),
            ("profile's", Some(run.there(reader, "%Y-%m-%d %H:%M:%S %Z"))),
            ("collides", (run.collisions > 0).then_some(collides)),
            ("source", Some(source.into())),
        ]);
        links.copyable("job id", job.id.as_ref());
        links.open("job", job.reference().map(|job| Place::job(&job)));
        jobs::changes(context, job, links);
        if let Some(job) = job.reference() {
            ways_to_job(context, &job, links);
        }
    }
}
