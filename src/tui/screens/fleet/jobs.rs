//! One table of every host's jobs, those with findings first.

use super::table::{describe_finding, table};
use crate::lists::Cell;
use crate::lists::fleet::{HostedJob, jobs_of};
use crate::model::Clock;
use crate::remote::survey::{COST_DAYS, Host, missing_jobs};
use crate::tui::screens::listing::cell_line;
use crate::tui::screens::*;

pub fn page(hosts: &[Host], scene: &Scene<'_, ()>, ask: &Ask) -> Page {
    let items = Items::of(jobs_of(hosts), |it| {
        key_of((&it.host, &it.job.profile, &it.job.id, &it.job.name))
    });
    let (table, selected) = table(items, scene, ask);
    let mut doc = Doc::new(ask.text_width, scene.redactor);
    let mut links = Links::default();
    if let Some(it) = selected {
        describe(&mut doc, &it, &scene.clock);
        links.offer(
            KeyAction::Open,
            "open its host",
            Response::OpenHost(it.host.clone()),
        );
        links.copyable("id", it.job.id.as_ref());
        links.copyable("host", Some(&it.host));
    }
    let missing =
        missing_jobs(hosts).map(|words| cell_line(Cell::new(Tone::Warn, words), scene.redactor));
    let page = Page {
        title: "All jobs".into(),
        banner: missing.into_iter().collect(),
        table: Some(table),
        text: doc.lines,
        ..Page::default()
    };
    page.with_links(links, scene.redactor)
}

fn describe(doc: &mut Doc<'_>, it: &HostedJob, clock: &Clock) {
    let job = &it.job;
    doc.rule(&format!("{} on {}", job.name, it.host));
    for finding in &it.findings {
        describe_finding(doc, finding);
    }
    let cost = match job.cost.cost_usd {
        Some(0.0) => format!("none recorded in {COST_DAYS} days"),
        Some(_) => format!("{} in {COST_DAYS} days", job.cost.words()),
        None => "unknown".into(),
    };
    doc.labelled([
        ("schedule", Some(job.schedule.clone())),
        ("last run", job.last_run_at.map(|at| clock.both(at))),
        ("next run", it.coming_run().map(|at| clock.both(at))),
        ("cost", Some(cost)),
        ("profile", Some(job.profile.clone())),
        ("id", job.id.clone()),
    ]);
}
