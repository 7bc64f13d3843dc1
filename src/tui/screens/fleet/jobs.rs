//! One table of every host's jobs, those with findings first.

use super::{Hosts, describe_finding, selection, sort, tone_of};
use crate::model::digest::key_of;
use crate::model::time::Clock;
use crate::remote::survey::{COST_DAYS, Host, RemoteJob, all_jobs, missing_jobs};
use crate::text::query::Query;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Ask, Links, Page, Response, Table, TableRow};
use std::sync::Arc;

const COLUMNS: [Column; 8] = [
    rigid("STATE", 0),
    elastic("HOST", 0, 12),
    elastic("PROFILE", 3, 8),
    elastic("JOB", 0, 16),
    elastic("SCHEDULE", 4, 12),
    rigid("LAST", 2),
    rigid("NEXT", 1),
    rigid("COST 7D", 2),
];

pub fn page(screen: &Hosts, ask: &Ask) -> Page {
    let query = Query::new(&ask.filter);
    let clock = screen.fleet.clock();
    let mut shown = all_jobs(&screen.hosts);
    let unfiltered = shown.len();
    shown.retain(|(host, job)| {
        let id = job.id.as_deref().unwrap_or_default();
        query.matches(
            &[&job.name],
            &[&host.host, &job.profile, &job.condition, id],
        ) && !(ask.problems_only && job.findings.is_empty())
    });
    let is_descending = sort(ask, &mut shown, |(host, job)| {
        row(screen, host, job, &clock)
    });
    let (selected, window) = selection(ask, shown.iter().map(|(host, job)| key(host, job)));
    let mut doc = Doc::new(ask.text_width, &screen.redactor);
    let mut links = Links::default();
    if let Some((host, job)) = shown.get(selected) {
        describe(&mut doc, host, job, &clock);
        links.offer(
            KeyAction::Open,
            "open its host",
            Response::OpenHost(host.host.clone()),
        );
        links.copyable("id", job.id.as_ref());
        links.copyable("host", Some(&host.host));
    }
    let table = Table {
        columns: &COLUMNS,
        total: shown.len(),
        unfiltered,
        first: window.start,
        rows: shown[window]
            .iter()
            .map(|(host, job)| row(screen, host, job, &clock))
            .collect(),
        selected,
        empty: screen.empty(unfiltered),
        is_descending,
        ..Table::default()
    };
    let missing = missing_jobs(&screen.hosts).map(|words| screen.cell(Tone::Warn, words));
    let page = Page {
        title: "All jobs".into(),
        banner: missing.into_iter().collect(),
        table: Some(table),
        text: doc.lines,
        ..Page::default()
    };
    page.with_links(links, &screen.redactor)
}

fn key(host: &Host, job: &RemoteJob) -> u64 {
    key_of((&host.host, &job.profile, &job.id, &job.name))
}

fn row(screen: &Hosts, host: &Host, job: &RemoteJob, clock: &Clock) -> Arc<TableRow> {
    let tone = match host.findings_of(job).next() {
        Some(finding) => tone_of(finding),
        None if !job.findings.is_empty() => Tone::Warn,
        None if job.condition == "ok" => Tone::Good,
        None => Tone::Dim,
    };
    let [last, next] = job.last_and_next(clock);
    let cells = [
        (tone, &job.condition),
        (Tone::Plain, &host.host),
        (Tone::Dim, &job.profile),
        (Tone::Plain, &job.name),
        (Tone::Plain, &job.schedule),
        (Tone::Plain, &last),
        (Tone::Plain, &next),
        (Tone::Plain, &job.cost.words()),
    ];
    let coming = job.next_run_at.filter(|_| job.enabled);
    let row = TableRow {
        key: key(host, job),
        cells: cells.map(|(tone, text)| screen.cell(tone, text)).into(),
        ..TableRow::default()
    };
    Arc::new(
        row.with_time(5, job.last_run_at)
            .with_number(6, coming.map(|at| -at.epoch()))
            .with_number(7, job.cost.cost_usd),
    )
}

fn describe(doc: &mut Doc<'_>, host: &Host, job: &RemoteJob, clock: &Clock) {
    doc.rule(&format!("{} on {}", job.name, host.host));
    for finding in host.findings_of(job) {
        describe_finding(doc, finding);
    }
    let cost = match job.cost.cost_usd {
        Some(0.0) => format!("none recorded in {COST_DAYS} days"),
        Some(_) => format!("{} in {COST_DAYS} days", job.cost.words()),
        None => "unknown".into(),
    };
    let next = job.next_run_at.filter(|_| job.enabled);
    let facts = [
        ("schedule", Some(job.schedule.clone())),
        ("last run", job.last_run_at.map(|at| clock.both(at))),
        ("next run", next.map(|at| clock.both(at))),
        ("cost", Some(cost)),
        ("profile", Some(job.profile.clone())),
        ("id", job.id.clone()),
    ];
    let known = facts
        .into_iter()
        .filter_map(|(label, value)| Some((label.into(), value?)));
    doc.facts(&known.collect());
}
