//! The interface without a terminal or a thread: each effect is carried out at once.

mod freshness;
mod powers;
mod random;
mod screens;
mod trials;
mod work;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use crossterm::event::Event;
use jiff::tz::TimeZone;
use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::page::{Ask, Page};
use super::place::Lens;
use crate::demo::{self, Size};
use crate::engine::{Engine, Options};
use crate::home::Home;
use crate::model::time::{Clock, Stamp, Time};
use crate::plan::abilities::DoorKind;
use crate::tui::model::{Effect, Model, Msg};
use crate::tui::screens::Screens;
use crate::tui::tasks::{self, SetupFile, Tasks};
use crate::tui::worker::PageSource;
use crate::tui::{config, keymap, update, view};

pub use super::page::Table;
pub use super::place::{Place, Sort};

pub struct Operator {
    model: Model,
    screens: Screens,
    tasks: Tasks,
    pub scratch: tempfile::TempDir,
}

fn time(text: &str) -> Time {
    Stamp::parse(text).unwrap().at(&TimeZone::UTC)
}

impl Operator {
    pub fn on(home: &Path, now: Time, scratch: tempfile::TempDir, rehearse: bool) -> Self {
        let options = Options {
            door: Some(DoorKind::Files),
            state_dir: Some(scratch.path().join("state")),
            now: Some(now),
            ..Options::default()
        };
        let engine = Arc::new(
            Engine::new(Home::discover(Some(home), None, None).unwrap(), options).unwrap(),
        );
        if rehearse {
            demo::rehearse(&engine, scratch.path()).unwrap();
        }
        // The plan's hints name the file, so it needs a path that is the same in every run.
        let setup = rehearse.then(|| SetupFile {
            path: "assets/demo/setup.yaml".into(),
            parameters: Vec::new(),
        });
        let config = config::parse(b"", Default::default()).unwrap();
        let model = Model::new(
            Place::Jobs,
            "prod-1:~/.hermes".into(),
            None,
            Clock {
                now,
                zone: TimeZone::UTC,
            },
            config,
        );
        let mut operator = Self {
            model,
            screens: Screens::new(engine.clone(), Vec::new()),
            tasks: Tasks::new(engine, setup),
            scratch,
        };
        operator.screens.poll(false);
        let effects = update::start(&mut operator.model);
        operator.settle(effects);
        operator
    }

    pub fn demo(size: Size) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let now = time("2026-06-15T07:12:00Z");
        let home = scratch.path().join("home");
        demo::write(&home, size, now, &|_, _| true).unwrap();
        Self::on(&home, now, scratch, size == Size::Small)
    }

    fn settle(&mut self, effects: Vec<Effect>) {
        let mut effects = VecDeque::from(effects);
        let inbox = RefCell::new(Vec::new());
        let send = |message| inbox.borrow_mut().push(message);
        while let Some(effect) = effects.pop_front() {
            match effect {
                Effect::Read(ask) => {
                    send(Msg::Page(Box::new(self.whole_page(&ask))));
                }
                Effect::Run(task) => self.tasks.run(*task, &send),
                Effect::Search(Some(text), scope) => tasks::search(
                    &self.tasks.engine.home,
                    scope,
                    &text,
                    &Default::default(),
                    &send,
                ),
                _ => {}
            }
            effects.extend(
                inbox
                    .take()
                    .into_iter()
                    .flat_map(|message| update::update(&mut self.model, message)),
            );
        }
    }

    fn send(&mut self, event: Event) {
        let effects = update::update(&mut self.model, Msg::Input(event));
        self.settle(effects);
    }

    /// Presses keys by name; a word in quotes is typed letter by letter.
    fn press(&mut self, keys: &str) -> &mut Self {
        for word in keys.split_whitespace() {
            let letters = word.strip_prefix('"').map(|text| {
                text.trim_end_matches('"')
                    .chars()
                    .map(|letter| {
                        if letter == '_' {
                            "space".into()
                        } else {
                            letter.to_string()
                        }
                    })
                    .collect()
            });
            letters
                .unwrap_or(vec![word.to_owned()])
                .iter()
                .for_each(|key| self.send(Event::Key(keymap::key(key).unwrap())));
        }
        self
    }

    pub fn engine(&self) -> &Engine {
        &self.tasks.engine
    }

    /// A list's whole table, under a filter and in an order.
    pub fn table(&mut self, place: Place, filter: &str, sort: Option<Sort>) -> Table {
        let ask = Ask {
            ticket: 0,
            place,
            filter: filter.into(),
            problems_only: false,
            unfolded: false,
            lens: Lens::default(),
            sort,
            marks: Arc::default(),
            form_for: None,
            key: None,
            index: 0,
            height: 100_000,
            width: 160,
            text_width: 80,
            shared: self.model.shared.clone(),
        };
        self.whole_page(&ask).table.unwrap()
    }

    fn whole_page(&mut self, ask: &Ask) -> Page {
        let page = self.screens.answer(ask);
        if !page.is_unfinished {
            return page;
        }
        while self.screens.work(ask) {}
        self.screens.answer(ask)
    }

    fn screen_at(&mut self, columns: u16, rows: u16) -> String {
        self.send(Event::Resize(columns, rows));
        let mut terminal = Terminal::new(TestBackend::new(columns, rows)).unwrap();
        let buffer = terminal
            .draw(|frame| view::view(&self.model, frame))
            .unwrap()
            .buffer
            .clone();
        let line = |cells: &[ratatui::buffer::Cell]| {
            let mut text = String::new();
            // The cell after a wide character is covered by it.
            for (at, cell) in cells.iter().enumerate() {
                text += if crate::text::width(&text) > at {
                    ""
                } else {
                    cell.symbol()
                }
            }
            format!("{}\n", text.trim_end())
        };
        buffer
            .content
            .chunks(usize::from(columns).max(1))
            .map(line)
            .collect()
    }
}
