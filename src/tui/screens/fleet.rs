//! The fleet's one screen: a row for each host, worst first, checked again every minute.

use crate::model::time::{MINUTE, Time};
use crate::remote::fleet::{Fleet, Host, HostStatus, worst_first};
use crate::text::Redactor;
use crate::text::query::Query;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Ask, Does, Links, Page, Table, TableRow};
use crate::tui::screens::context::key_of;
use crate::tui::worker::{PageSource, Stale};
use std::sync::Arc;
use std::sync::mpsc::{
    Receiver, TryRecvError, {self},
};

const COLUMNS: [Column; 5] = [
    rigid("STATUS", 0),
    elastic("HOST", 0, 14),
    rigid("ERRORS", 2),
    rigid("WARNINGS", 3),
    elastic("FIRST FINDING", 1, 20),
];

pub struct Hosts {
    fleet: Fleet,
    hosts: Vec<Host>,
    /// The answers of the round under way.
    round: Option<Receiver<Host>>,
    checked: Time,
    redactor: Redactor,
}

impl Hosts {
    pub fn new(fleet: Fleet) -> Self {
        Self {
            fleet,
            hosts: Vec::new(),
            round: None,
            checked: Time::default(),
            redactor: Redactor::default(),
        }
    }

    fn row(&self, host: &Host) -> Arc<TableRow> {
        let (tone, word) = match host.status {
            HostStatus::Ok => (Tone::Good, host.status.word()),
            HostStatus::Warning => (Tone::Warn, host.status.word()),
            _ => (Tone::Bad, host.status.word().to_uppercase()),
        };
        let cells = [
            (tone, word),
            (Tone::Plain, host.host.clone()),
            (Tone::Plain, host.errors.to_string()),
            (Tone::Plain, host.warnings.to_string()),
            (Tone::Dim, host.message.clone()),
        ];
        Arc::new(TableRow {
            numbers: Vec::new(),
            key: key_of(&host.host),
            cells: cells
                .map(|(tone, text)| vec![(tone, self.redactor.show(text).inert())])
                .into(),
            job: None,
        })
    }
}

impl PageSource for Hosts {
    fn poll(&mut self, _: bool) -> Stale {
        if self.round.is_none() && Time::now().since(self.checked) >= MINUTE {
            let (fleet, (send, answers)) = (self.fleet.clone(), mpsc::channel());
            std::thread::spawn(move || fleet.check(&|host| _ = send.send(host)));
            self.round = Some(answers);
        }
        let mut stale = Stale::default();
        while let Some(answer) = self
            .round
            .as_ref()
            .map(Receiver::try_recv)
            .filter(|answer| !matches!(answer, Err(TryRecvError::Empty)))
        {
            stale.page = true;
            match answer {
                Ok(host) => {
                    self.hosts.retain(|known| known.host != host.host);
                    self.hosts.push(host);
                }
                Err(_) => (self.round, self.checked) = (None, Time::now()),
            }
        }
        worst_first(&mut self.hosts);
        stale
    }

    fn answer(&mut self, ask: &Ask) -> Page {
        let query = Query::new(&ask.filter);
        let shown: Vec<_> = self
            .hosts
            .iter()
            .filter(|it| {
                query.matches(&[&it.host], &[&it.status.word()])
                    && !(ask.problems_only && it.status == HostStatus::Ok)
            })
            .collect();
        // Until the operator moves, the selection stays on the worst host as answers arrive.
        let by_key = if ask.index == 0 {
            None
        } else {
            shown
                .iter()
                .position(|it| Some(key_of(&it.host)) == ask.key)
        };
        let selected = by_key.unwrap_or(ask.index.min(shown.len().saturating_sub(1)));
        let (mut page, mut doc) = (
            Page {
                ticket: ask.ticket,
                now: Time::now(),
                ..Page::default()
            },
            Doc::new(ask.text_width, &self.redactor),
        );
        if let Some(host) = shown.get(selected) {
            doc.rule(&host.host);
            if host.findings.is_empty() {
                doc.text(Tone::Plain, &host.message);
            }
            for [severity, profile, message] in host.findings.iter().map(|finding| {
                ["severity", "profile", "message"]
                    .map(|key| finding[key].as_str().unwrap_or_default())
            }) {
                doc.hanging(
                    &[(
                        if severity == "error" {
                            Tone::Bad
                        } else {
                            Tone::Warn
                        },
                        &format!("{severity:<8}"),
                    )],
                    &[(Tone::Plain, &format!("{profile}: {message}"))],
                );
            }
            let mut links = Links::default();
            links.offer(
                KeyAction::Open,
                "open its Steward",
                Does::OpenHost(host.host.clone()),
            );
            links.copyable("host", Some(&host.host));
            page = page.with_links(links, &self.redactor);
        }
        let waiting = self.fleet.hosts.len() - self.hosts.len();
        page.banner.extend((waiting > 0).then(|| {
            vec![(
                Tone::Accent,
                self.redactor.show(format!(
                    "Waiting for {waiting} of {} hosts…",
                    self.fleet.hosts.len()
                )),
            )]
        }));
        let empty = (
            Tone::Dim,
            if self.hosts.is_empty() {
                "No host has answered yet."
            } else {
                "Nothing matches. esc clears the filter."
            }
            .into(),
        );
        let rows = shown.iter().map(|host| self.row(host)).collect();
        page.table = Some(Table {
            facets: &[],
            is_descending: false,
            progress: None,
            columns: &COLUMNS,
            total: shown.len(),
            unfiltered: self.hosts.len(),
            first: 0,
            rows,
            selected,
            empty,
            grid: None,
        });
        Page {
            text: doc.lines,
            ..page
        }
    }
}
