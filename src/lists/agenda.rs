//! What fires next, and which jobs collide.

use super::parts::about;
use super::*;
use crate::model::HOUR;
use crate::query::agenda::{ComingRun, zone_of};

impl ComingRun {
    /// Its time in the zone of its job's profile.
    pub fn there(&self, reader: &Reader, pattern: &str) -> String {
        self.at
            .format(&zone_of(reader, reader.job_at(self.job)), pattern)
    }
}

impl Listed for ComingRun {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("WHEN, ~EST.", 0), when),
        column(rigid("IN", 1), wait),
        column(rigid("THERE", 3), |it, scene| {
            let there = it.there(scene.reader, "%H:%M %Z");
            let differs = there != it.at.format(&scene.clock.zone, "%H:%M %Z");
            Cell::optional(Tone::Dim, differs.then_some(there))
        }),
        column(Heading::profile(2), |it, scene| {
            Cell::dim(&scene.reader.job_at(it.job).profile)
        }),
        column(elastic("JOB", 0, 14), |it, scene| {
            Cell::plain(&scene.reader.job_at(it.job).name)
        }),
        column(rigid("WITH", 1).falling(), |it, _| {
            let others = (it.collisions > 0).then(|| format!("+{}", it.collisions));
            Cell::optional(Tone::Warn, others).sorted_by(Some(it.collisions as f64))
        }),
        column(elastic("SCHEDULE", 4, 14), |it, scene| {
            let schedule = &scene.reader.job_at(it.job).schedule;
            Cell::dim(schedule.in_words()).sorted_as(Some(&schedule.to_string()))
        }),
    ];
    const FACETS: &'static [Facet] = &[
        Facet::Model,
        Facet::Provider,
        Facet::Profile,
        Facet::Deliver,
        Facet::Job,
        Facet::Since,
    ];
    const STORES: &'static [StoreKind] = &[StoreKind::Jobs];
    const EMPTY: &'static str = "Nothing is scheduled in that time.";

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        about::live_job_values(scene.reader, scene.reader.job_at(self.job), facet)
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        about::live_job_texts(scene.reader, scene.reader.job_at(self.job))
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        Some(self.at)
    }

    fn is_problem(&self, scene: &Scene<'_>) -> bool {
        self.collisions > 0 || self.at < scene.clock.now
    }
}

fn when(it: &ComingRun, Scene { clock, .. }: &Scene<'_>) -> Cell {
    let mark = if it.estimated { "~" } else { " " };
    Cell::plain(format!("{mark}{}", clock.recent(it.at))).sorted_by(Some(it.at))
}

fn wait(it: &ComingRun, Scene { clock, .. }: &Scene<'_>) -> Cell {
    let cell = if it.at < clock.now {
        Cell::new(Tone::Warn, "due")
    } else if it.at.since(clock.now) <= HOUR {
        Cell::new(Tone::Accent, clock.distance(it.at))
    } else {
        Cell::plain(clock.distance(it.at))
    };
    cell.sorted_by(Some(it.at))
}

impl Printed for ComingRun {
    fn json<'a>(&'a self, scene: &'a Scene<'_>) -> impl Serialize + 'a {
        let job = scene.reader.job_at(self.job);
        let zone = zone_of(scene.reader, job);
        json!({"profile": job.profile, "job_id": job.id, "name": job.name, "at": self.at,
            "profile_time": self.at.iso(&zone), "timezone": zone.iana_name(), "estimated": self.estimated,
            "overdue": self.at < scene.clock.now, "collisions": self.collisions,
            "schedule": job.schedule.to_string(), "schedule_in_words": job.schedule.in_words()})
    }
}
