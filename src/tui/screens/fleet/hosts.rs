//! A row for each host, worst first.

use super::{Hosts, describe_finding, selection, sort};
use crate::model::digest::key_of;
use crate::remote::survey::{Host, HostStatus};
use crate::text::query::Query;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Ask, Links, Page, Response, Table, TableRow};
use crate::tui::place::Place;
use std::sync::Arc;

const COLUMNS: [Column; 8] = [
    rigid("STATUS", 0),
    elastic("HOST", 0, 14),
    rigid("ERRORS", 2),
    rigid("WARNINGS", 2),
    rigid("FAILING", 1),
    rigid("MISSED", 1),
    rigid("COST 7D", 1),
    elastic("FIRST FINDING", 3, 20),
];
const FIRST_FIGURE: usize = 2;

pub fn page(screen: &Hosts, ask: &Ask) -> Page {
    let query = Query::new(&ask.filter);
    let mut shown: Vec<_> = screen
        .hosts
        .iter()
        .filter(|host| query.matches(&[&host.host], &[&host.status.word()]))
        .filter(|host| !ask.problems_only || host.status != HostStatus::Ok)
        .collect();
    let is_descending = sort(ask, &mut shown, |host| row(screen, host));
    let (selected, window) = selection(ask, shown.iter().map(|host| key_of(&host.host)));
    let mut doc = Doc::new(ask.text_width, &screen.redactor);
    let mut links = Links::default();
    if let Some(host) = shown.get(selected) {
        doc.rule(&host.host);
        if host.findings.is_empty() {
            doc.text(Tone::Plain, &host.message);
        }
        for finding in &host.findings {
            describe_finding(&mut doc, finding);
        }
        let open = match host.status {
            HostStatus::NoSteward => Response::Explain(host.message.clone()),
            _ => Response::OpenHost(host.host.clone()),
        };
        links.offer(KeyAction::Open, "open its Steward", open);
        links.copyable("host", Some(&host.host));
    }
    links.go(KeyAction::Job, "all jobs", Some(Place::Jobs));
    let table = Table {
        columns: &COLUMNS,
        total: shown.len(),
        unfiltered: screen.hosts.len(),
        first: window.start,
        rows: shown[window].iter().map(|host| row(screen, host)).collect(),
        selected,
        empty: screen.empty(screen.hosts.len()),
        is_descending,
        ..Table::default()
    };
    let page = Page {
        title: "Hosts".into(),
        table: Some(table),
        text: doc.lines,
        ..Page::default()
    };
    page.with_links(links, &screen.redactor)
}

fn row(screen: &Hosts, host: &Host) -> Arc<TableRow> {
    let status = match host.status {
        HostStatus::Ok => screen.cell(Tone::Good, host.status.word()),
        HostStatus::Warning => screen.cell(Tone::Warn, host.status.word()),
        _ => screen.cell(Tone::Bad, host.status.word().to_uppercase()),
    };
    let mut cells = vec![status, screen.cell(Tone::Plain, &host.host)];
    cells.extend(
        host.figures()
            .map(|figure| screen.cell(Tone::Plain, figure)),
    );
    cells.push(screen.cell(Tone::Dim, &host.message));
    let counts = host.counts().map(|count| count.map(|count| count as f64));
    let numbers = counts.into_iter().chain([host.cost.cost_usd]);
    Arc::new(TableRow {
        key: key_of(&host.host),
        cells,
        numbers: (FIRST_FIGURE..).zip(numbers).collect(),
        ..TableRow::default()
    })
}
