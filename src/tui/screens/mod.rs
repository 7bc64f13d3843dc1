//! What each place shows. These run on the reader thread, so they may read the home.

mod agenda;
mod bindings;
mod findings;
mod fires;
pub mod fleet;
mod history;
mod jobs;
mod listing;
mod notepad;
mod obligations;
pub mod plan;
mod profiles;
mod sessions;
mod texts;
mod transcript;

use crate::engine::Engine;
use crate::home::Reader;
use crate::home::io::change::Sign;
use crate::model::ids::JobRef;
use crate::model::time::Clock;
use crate::model::time::MINUTE;
use crate::model::time::Time;
use crate::plan::row::Row as PlanRow;
use crate::tui::doc::Doc;
use crate::tui::doc::Line;
use crate::tui::doc::Tone;
use crate::tui::keymap::Action;
use crate::tui::page::Ask;
use crate::tui::page::Links;
use crate::tui::page::Page;
use crate::tui::page::Shared;
use crate::tui::place::Place;
use crate::tui::worker::Source;
use crate::tui::worker::Stale;
use listing::{List, Listing};
use std::path::PathBuf;
use std::sync::Arc;

/// How many lists stay built, so that going back is instant.
const LISTS_KEPT: usize = 3;

pub struct Screens {
    engine: Arc<Engine>,
    reader: Reader,
    /// Files beside the home that the plan rests on.
    watched: Vec<(PathBuf, Option<Sign>)>,
    shared: Arc<Shared>,
    minute: Time,
    /// A change was seen between two polls.
    plan_is_stale: bool,
    /// The most recently used last.
    lists: Vec<(Place, Listing)>,
}

/// What a screen reads from.
pub struct Context<'a> {
    engine: &'a Engine,
    reader: &'a Reader,
    clock: Clock,
    shared: &'a Shared,
}

/// The text of a detail or a page, and what the keys do there.
pub struct Detail<'a> {
    doc: Doc<'a>,
    links: Links,
}

impl Screens {
    pub fn new(engine: Arc<Engine>, watched: Vec<PathBuf>) -> Self {
        let watched =
            watched.into_iter().chain([engine.ledger.path()]).map(|path| (path.clone(), Sign::of(&path))).collect();
        let shared = Arc::new(Shared { scope: engine.home.scope.clone(), ..Shared::default() });
        Self {
            reader: engine.reader(),
            engine,
            watched,
            shared,
            minute: Time::default(),
            plan_is_stale: false,
            lists: Vec::new(),
        }
    }

    fn adopt(&mut self, shared: &Arc<Shared>) {
        let earlier = std::mem::replace(&mut self.shared, shared.clone());
        if Arc::ptr_eq(&earlier, shared) {
            return;
        }
        self.reader.home.scope = shared.scope.clone();
        self.reader.reveal(shared.reveal);
        // A new plan usually follows a write, whose effect must show with it.
        let is_replanned = shared.plan.is_some() && earlier.plan.is_some();
        let changes = if is_replanned { self.reader.poll() } else { Default::default() };
        let changed = changes.any;
        self.plan_is_stale |= changes.plannable;
        self.lists.retain(|(place, _)| {
            !changed
                && earlier.scope == shared.scope
                && !matches!(place, Place::Plan | Place::History | Place::Trash | Place::Search(_) | Place::Notepad(_))
        });
        for (_, listing) in &mut self.lists {
            listing.forget_rows();
        }
    }
}

impl Source for Screens {
    fn poll(&mut self) -> Stale {
        let (home, minute) = (self.reader.poll(), self.engine.clock().now.floor(MINUTE));
        let beside = self
            .watched
            .iter_mut()
            .map(|(path, sign)| std::mem::replace(sign, Sign::of(path)) != *sign)
            .fold(false, |any, this| any | this);
        let first = self.minute == Time::default();
        let stale = Stale {
            page: std::mem::replace(&mut self.minute, minute) != minute || home.any || beside,
            plan: !first && (std::mem::take(&mut self.plan_is_stale) || home.plannable || beside),
        };
        if stale.page {
            self.lists.clear();
        }
        stale
    }

    fn answer(&mut self, ask: &Ask) -> Page {
        self.adopt(&ask.shared);
        // Fires, Bindings and Sessions each take tens of MiB on a large home, so opening one frees the others.
        let is_new = self.lists.iter().all(|(place, _)| *place != ask.place);
        if is_new && matches!(ask.place, Place::Bindings | Place::Sessions) {
            self.reader.forget_fires();
            self.lists.retain(|(place, _)| !matches!(place, Place::Fires(None) | Place::Bindings | Place::Sessions));
        }
        let context =
            Context { engine: &self.engine, reader: &self.reader, clock: self.engine.clock(), shared: &ask.shared };
        let mut detail = Detail { doc: Doc::new(ask.text_width, self.reader.redactor()), links: Links::default() };
        let mut banner = Doc::new(ask.width, self.reader.redactor());
        let mut page = Page { ticket: ask.ticket, now: context.clock.now, ..Page::default() };
        let kept = self.lists.iter().position(|(place, _)| *place == ask.place).map(|at| self.lists.remove(at).1);
        if kept.is_none() && !ask.place.is_text() {
            self.lists.drain(..(self.lists.len() + 1).saturating_sub(LISTS_KEPT));
        }
        match kept.or_else(|| open(&context, ask, &mut detail, &mut page).map(Listing::new)) {
            Some(mut listing) => {
                page.table = Some(listing.table(&context, ask, &mut detail, &mut banner));
                self.lists.push((ask.place.clone(), listing));
            }
            None => page.hits = detail.doc.highlight(&ask.filter),
        }
        let redactor = self.reader.redactor();

        let profiles = self.reader.stores.iter().map(|store| store.dir.name.clone()).collect();
        Page {
            title: redactor.show(context.title(&ask.place)).inert(),
            banner: banner.lines,
            text: detail.doc.lines,
            profiles,
            ..page
        }
        .with_links(detail.links, redactor)
    }
}

/// Builds the list that a place shows, or writes its page of text and returns `None`.
fn open(context: &Context<'_>, ask: &Ask, detail: &mut Detail<'_>, page: &mut Page) -> Option<Box<dyn List>> {
    match &ask.place {
        Place::Jobs => return Some(jobs::list(context)),
        Place::Fires(job) => return Some(fires::list(context, job.as_ref())),
        Place::Agenda => return Some(agenda::list(context)),
        Place::Bindings => return Some(bindings::list(context)),
        Place::Obligations => return Some(obligations::list(context)),
        Place::Profiles => return Some(profiles::list(context)),
        Place::Plan => return Some(plan::list(context)),
        Place::History => return Some(history::applies(context)),
        Place::Trash => return Some(history::trash(context)),
        Place::Findings => return Some(findings::list(context)),
        Place::Sessions => return Some(sessions::list(context)),
        Place::Search(_) => return Some(sessions::hits(context)),
        Place::Notepad(job) => return Some(notepad::list(context, job)),
        Place::Fire(job, name) => fires::page(context, job, name, ask.unfolded || !ask.filter.is_empty(), detail),
        Place::Transcript(session, message) => transcript::page(context, ask, session, *message, detail, page),
        Place::Output(path) => texts::output(context, path, detail),
        Place::Raw(_, text) => texts::raw(text, detail),
        Place::Files(profile) => texts::files(context, profile, detail),
        Place::Fleet => detail.doc.text(Tone::Dim, "A fleet is opened with `steward fleet HOST…`."),
    }
    None
}

/// Names a row across refreshes.
pub fn key_of(parts: impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(parts)
}

impl Context<'_> {
    /// A table cell, masked before it is cut.
    fn cell(&self, tone: Tone, text: impl AsRef<str>) -> Line {
        const WIDEST: usize = 200;
        vec![(tone, self.reader.redactor().show_start(text.as_ref(), 4 * WIDEST).inert().prefix(WIDEST))]
    }

    fn plain(&self, text: impl AsRef<str>) -> Line {
        self.cell(Tone::Plain, text)
    }

    fn dim(&self, text: impl AsRef<str>) -> Line {
        self.cell(Tone::Dim, text)
    }

    /// The profile's column is left out when there is only one to show.
    fn profile(&self, name: &str) -> Line {
        self.dim(if self.reader.stores.len() > 1 && self.shared.scope.is_none() { name } else { "" })
    }

    fn job_label(&self, job: &JobRef) -> String {
        format!("{}/{}", job.profile, self.reader.job(job).map_or(&*job.id, |job| &job.name))
    }

    fn title(&self, place: &Place) -> String {
        match place {
            Place::Fires(Some(job)) => self.job_label(job),
            Place::Notepad(job) => format!("notepad of {}", self.job_label(job)),
            Place::Fire(_, key) => {
                format!("fire {}", self.reader.redactor().show(key.rsplit("_2").next().unwrap_or(key)).prefix(12))
            }
            Place::Transcript(session, _) => session.id.clone(),
            Place::Output(path) => path.rsplit('/').next().unwrap_or_default().into(),
            Place::Raw(title, _) => format!("raw {title}"),
            Place::Files(profile) => format!("files of {profile}"),
            Place::Search(text) => format!("search \"{text}\""),
            other => Place::TABS
                .into_iter()
                .chain(Place::OTHERS)
                .find(|(_, named)| named == other)
                .map_or(String::new(), |(name, _)| name.to_lowercase()),
        }
    }

    /// The plan's rows about one job.
    fn planned<'a>(&'a self, job: &'a JobRef) -> impl Iterator<Item = &'a PlanRow> {
        let rows = self.shared.plan.iter().flatten().flat_map(|plan| &plan.rows);
        rows.filter(|row| row.job_id.as_ref() == Some(&job.id) && row.profile == job.profile)
    }

    /// Offers the record as YAML, with its secrets masked.
    fn offer_raw(&self, links: &mut Links, title: &str, mut record: serde_json::Value) {
        self.reader.redactor().mask_json(&mut record);
        links.go(Action::Raw, "raw", Some(Place::Raw(title.into(), crate::syntax::yaml_write::document(&record))));
    }
}
