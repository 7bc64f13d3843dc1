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
use crate::text::prefix;
use crate::text::visible;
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
        self.lists.iter_mut().for_each(|(_, listing)| listing.forget_rows());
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
        // The longest lists are not kept side by side.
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
        if ask.place.is_text() {
            texts::write(&context, ask, &mut detail, &mut page);
            page.hits = detail.doc.highlight(&ask.filter);
        } else {
            let kept = self.lists.iter().position(|(place, _)| *place == ask.place).map(|at| self.lists.remove(at).1);
            self.lists.drain(..(self.lists.len() + 1).saturating_sub(LISTS_KEPT));
            let mut listing = kept.unwrap_or_else(|| Listing::new(build(&context, &ask.place)));
            page.table = Some(listing.table(&context, ask, &mut detail, &mut banner));
            self.lists.push((ask.place.clone(), listing));
        }
        let redactor = self.reader.redactor();
        detail.links.copy.iter_mut().for_each(|(_, value)| *value = redactor.mask(value).into_owned());
        let profiles = self.reader.stores.iter().map(|store| store.dir.name.clone()).collect();
        Page {
            title: visible(&redactor.mask(&context.title(&ask.place))).into(),
            banner: banner.lines,
            text: detail.doc.lines,
            links: detail.links,
            profiles,
            ..page
        }
    }
}

fn build(context: &Context<'_>, place: &Place) -> Box<dyn List> {
    match place {
        Place::Fires(job) => fires::list(context, job.as_ref()),
        Place::Agenda => agenda::list(context),
        Place::Bindings => bindings::list(context),
        Place::Obligations => obligations::list(context),
        Place::Profiles => profiles::list(context),
        Place::Plan => plan::list(context),
        Place::History => history::applies(context),
        Place::Trash => history::trash(context),
        Place::Findings => findings::list(context),
        Place::Sessions => sessions::list(context),
        Place::Search(_) => sessions::hits(context),
        Place::Notepad(job) => notepad::list(context, job),
        _ => jobs::list(context),
    }
}

/// Names a row across refreshes.
pub fn key_of(parts: impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(parts)
}

impl Context<'_> {
    /// A table cell, masked before it is cut.
    fn cell(&self, tone: Tone, text: impl AsRef<str>) -> Line {
        let text = text.as_ref();
        let masked = self.reader.redactor().mask(&text[..text.floor_char_boundary(4_096)]);
        vec![(tone, prefix(&visible(&masked), 200).into())]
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
            Place::Fire(_, key) => format!("fire {}", prefix(key.rsplit("_2").next().unwrap_or(key), 12)),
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
