//! The interface. `update` and `view` touch no disk, process or clock; two threads do that for them.

mod actions;
mod checklist;
mod clipboard;
mod config;
mod doc;
mod editors;
mod form_changes;
mod job_form;
mod keymap;
mod model;
mod models_form;
mod note_editor;
mod page;
mod palette;
mod place;
mod run;
mod screens;
mod tasks;
mod terminal;
#[cfg(test)]
pub mod tests;
mod theme;
mod trial;
mod update;
mod view;
mod worker;

pub use doc::{Doc, Line};
pub use job_form::{JobForm, JobToEdit};
pub use keymap::KeyAction;
pub use model::{Effect, Mode, Model, Msg, Stage, Staging, Task};
pub use note_editor::NoteEditor;
pub use page::{Ask, Found, Links, News, Page, Remedy, Response, Shared, Table};
pub use place::{Destination, Lens, LogsOf, Place, Sort};
pub use tasks::SetupFile;

use std::io::IsTerminal;
use std::sync::Arc;

use crate::config::ConfigFile;
use crate::engine::Engine;
use crate::model::{Clock, Result, Time};
use crate::remote::fleet::Fleet;
use crate::text::tone::Tone;

/// Whether there is a terminal that the interface can draw on.
pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal() && !is_dumb_terminal()
}

/// The terminal says that it understands no escape codes.
pub fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

pub fn open(engine: Engine, setup: Option<SetupFile>, notice: Option<String>) -> Result<()> {
    let file = ConfigFile::load()?;
    let engine = Arc::new(engine);
    let config = config::load(&file)?;
    let title = if engine.home.is_demo() {
        "demo".into()
    } else {
        engine.place()
    };
    let mut model = Model::new(
        Place::Jobs,
        title,
        engine.home.scope.clone(),
        engine.clock(),
        config,
    );
    let (drafts, unreadable) = engine.ledger.drafts().load();
    if !drafts.is_empty() {
        // A draft can be opened before the first plan has brought the home's secrets.
        model.redactor = engine.reader().redactor().clone();
    }
    model.drafts = drafts;
    if let Some(error) = unreadable.first() {
        model.say(Tone::Warn, format!("A draft is left out: {error}"));
    }
    if let Some(notice) = notice {
        model.say(Tone::Warn, format!("Note that {notice}."));
    }
    let watched = setup.iter().map(|setup| setup.path.clone()).collect();
    run::run(
        model,
        screens::Screens::new(engine.clone(), watched).recording(file.keep_days.map(|days| days.0)),
        Some(tasks::Tasks::new(engine, setup)),
        None,
    )
}

pub fn open_fleet(fleet: Fleet) -> Result<()> {
    let clock = Clock {
        now: Time::now(),
        ..fleet.clock()
    };
    let model = Model::new(
        Place::Fleet,
        crate::text::plural(fleet.hosts.len(), "host"),
        None,
        clock,
        config::load(&ConfigFile::load()?)?,
    );
    run::run(
        model,
        screens::fleet::Hosts::new(fleet.clone()),
        None,
        Some(fleet),
    )
}
