//! The fleet's screens: its hosts and their jobs, checked again every minute.

mod hosts;
mod jobs;

use crate::model::order::sort_column;
use crate::model::time::{MINUTE, Time};
use crate::remote::fleet::Fleet;
use crate::remote::survey::{Host, worst_first};
use crate::text::Redactor;
use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::page::{Ask, Page, TableRow};
use crate::tui::place::Place;
use crate::tui::worker::{PageSource, Stale};
use serde_json::Value;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};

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

    fn cell(&self, tone: Tone, text: impl AsRef<str>) -> Line {
        vec![(tone, self.redactor.show(text).inert())]
    }

    /// What to say when a table has no rows, of the `unfiltered` that it could have.
    fn empty(&self, unfiltered: usize) -> (Tone, String) {
        let words = if self.hosts.is_empty() {
            "No host has answered yet."
        } else if unfiltered == 0 {
            "No host has listed a job."
        } else {
            "Nothing matches. esc clears the filter."
        };
        (Tone::Dim, words.into())
    }
}

impl PageSource for Hosts {
    fn poll(&mut self, _: bool) -> Stale {
        if self.round.is_none() && Time::now().since(self.checked) >= MINUTE {
            let fleet = self.fleet.clone();
            let (send, answers) = mpsc::channel();
            std::thread::spawn(move || fleet.check(&|host| _ = send.send(host)));
            self.round = Some(answers);
        }
        let mut stale = Stale::default();
        while let Some(round) = &self.round {
            match round.try_recv() {
                Ok(host) => {
                    self.hosts.retain(|known| known.host != host.host);
                    self.hosts.push(host);
                }
                Err(TryRecvError::Disconnected) => (self.round, self.checked) = (None, Time::now()),
                Err(TryRecvError::Empty) => break,
            }
            stale.page = true;
        }
        worst_first(&mut self.hosts);
        stale
    }

    fn answer(&mut self, ask: &Ask) -> Page {
        let mut page = match ask.place {
            Place::Jobs => jobs::page(self, ask),
            _ => hosts::page(self, ask),
        };
        page.ticket = ask.ticket;
        page.now = self.fleet.clock().now;
        let all = self.fleet.hosts.len();
        let answered = self.hosts.len();
        if answered < all {
            let copying = match self.fleet.install {
                Some(_) => ", copying Steward where it is needed",
                None => "",
            };
            let words = format!("Waiting for {} of {all} hosts{copying}…", all - answered);
            page.banner.push(self.cell(Tone::Accent, words));
        }
        page
    }
}

/// Puts the items in the order that is asked for, and says whether it falls.
fn sort<T>(ask: &Ask, items: &mut Vec<T>, row: impl Fn(&T) -> Arc<TableRow>) -> bool {
    let Some(sort) = ask.sort else {
        return false;
    };
    let mut keyed: Vec<_> = items
        .drain(..)
        .map(|item| (row(&item).sort_key(sort.column), item))
        .collect();
    let is_descending = sort_column(&mut keyed, sort.is_reversed);
    items.extend(keyed.into_iter().map(|(_, item)| item));
    is_descending
}

/// The selected row among those with these keys, and the rows around it that may come into view.
fn selection(ask: &Ask, mut keys: impl ExactSizeIterator<Item = u64>) -> (usize, Range<usize>) {
    let total = keys.len();
    // Until the operator moves, the selection stays on the worst row as answers arrive.
    let by_key = keys.position(|key| ask.index > 0 && Some(key) == ask.key);
    let selected = by_key.unwrap_or(ask.index.min(total.saturating_sub(1)));
    let margin = 2 * ask.height + 1;
    (
        selected,
        selected.saturating_sub(margin)..total.min(selected + margin),
    )
}

fn tone_of(finding: &Value) -> Tone {
    match finding["severity"].as_str() {
        _ if finding["acknowledged"] == true => Tone::Dim,
        Some("error") => Tone::Bad,
        Some("info") => Tone::Dim,
        _ => Tone::Warn,
    }
}

fn describe_finding(doc: &mut Doc<'_>, finding: &Value) {
    let [severity, profile, message] =
        ["severity", "profile", "message"].map(|key| finding[key].as_str().unwrap_or_default());
    let silenced = if finding["acknowledged"] == true {
        " (acknowledged)"
    } else {
        ""
    };
    doc.prose(
        &[(tone_of(finding), &format!("{severity:<8}"))],
        Tone::Plain,
        &format!("{profile}: {message}{silenced}"),
    );
}
