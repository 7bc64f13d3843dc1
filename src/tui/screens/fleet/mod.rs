//! The fleet's screens: its hosts and their jobs, checked again every minute.

mod hosts;
mod jobs;
mod table;

use std::sync::mpsc::{self, Receiver, TryRecvError};

use super::listing::cell_line;
use crate::lists::{Cell, Scene};
use crate::model::{MINUTE, Time};
use crate::remote::fleet::Fleet;
use crate::remote::survey::{Host, worst_first};
use crate::text::Redactor;
use crate::text::tone::Tone;
use crate::tui::worker::{PageSource, Stale};
use crate::tui::{Ask, Page, Place};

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
                Err(TryRecvError::Disconnected) => {
                    self.round = None;
                    self.checked = Time::now();
                }
                Err(TryRecvError::Empty) => break,
            }
            stale.page = true;
        }
        worst_first(&mut self.hosts);
        stale
    }

    fn answer(&mut self, ask: &Ask) -> Page {
        let scene = Scene {
            reader: &(),
            redactor: &self.redactor,
            clock: self.fleet.clock(),
        };
        let mut page = match ask.place {
            Place::Jobs => jobs::page(&self.hosts, &scene, ask),
            _ => hosts::page(&self.hosts, &scene, ask),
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
            page.banner
                .push(cell_line(Cell::new(Tone::Accent, words), &self.redactor));
        }
        page
    }
}
