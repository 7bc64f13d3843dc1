//! What each place shows. These run on the reader thread, so they may read the home.

mod agenda;
mod arrangement;
mod bindings;
pub mod context;
mod costs;
mod findings;
mod fires;
pub mod fleet;
mod forms;
mod history;
mod hits;

mod jobs;

mod listing;
mod logs;
mod marks;
mod notepad;
mod obligations;
mod outputs;
pub mod plan;
pub mod plan_rows;

mod profiles;
mod recording;
mod screen;
mod sessions;
mod story;
mod texts;
mod timeline;
mod transcript;
mod trash;
pub mod ways;

// Each screen takes these with `use super::*`.
use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use super::screens::context::{Context, Detail, ScreenCache};
use super::screens::recording::BackgroundRecorder;
use super::screens::screen::OpenScreen;
use super::worker::{PageSource, Stale};
use super::{Ask, Doc, KeyAction, Line, Links, LogsOf, Page, Place, Response, Shared};
use crate::engine::Engine;
use crate::home::Reader;
use crate::home::io::change::Sign;
use crate::lists::{Items, Listed, Role, Scene, about};
use crate::model::{JobRef, MINUTE, Time, key_of};
use crate::plan::{Change, Row};
use crate::text::tone::Tone;
use screen::Screen;
use ways::ways_to_job;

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
    /// The sign of the logs while they are on screen. They change too often to be watched otherwise.
    logs: Option<u64>,
    recorder: Option<BackgroundRecorder>,
    cache: ScreenCache,
    /// It is read once, so that what is new stays marked for as long as the interface is open.
    last_looked: Option<Option<Time>>,
    /// The most recently used last.
    lists: Vec<(Place, Box<dyn OpenScreen>)>,
}

impl Screens {
    pub fn new(engine: Arc<Engine>, watched: Vec<PathBuf>) -> Self {
        let watched = watched
            .into_iter()
            .chain([engine.ledger.path()])
            .map(|path| (path.clone(), Sign::of(&path)))
            .collect();
        let shared = Arc::new(Shared {
            scope: engine.home.scope.clone(),
            ..Shared::default()
        });
        Self {
            reader: engine.reader(),
            engine,
            watched,
            shared,
            minute: Time::default(),
            plan_is_stale: false,
            logs: None,
            recorder: None,
            cache: ScreenCache::default(),
            last_looked: None,
            lists: Vec::new(),
        }
    }

    pub fn recording(self, keep_days: Option<NonZeroU16>) -> Self {
        Self {
            recorder: Some(BackgroundRecorder::new(keep_days)),
            ..self
        }
    }

    fn context<'a>(&'a self, ask: &'a Ask) -> Context<'a> {
        Context {
            marks: &ask.marks,
            filter: ask.filter.trim(),
            cache: &self.cache,
            last_looked: self.last_looked.flatten(),
            engine: &self.engine,
            reader: &self.reader,
            clock: self.engine.clock(),
            shared: &ask.shared,
            lens: ask.lens,
            width: ask.width,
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
        let changes = if is_replanned {
            self.reader.poll()
        } else {
            Default::default()
        };
        let changed = changes.any;
        self.plan_is_stale |= changes.plannable;
        if let Some(recorder) = &mut self.recorder {
            recorder.is_behind |= changed;
        }
        let is_same = !changed
            && earlier.scope == shared.scope
            && earlier.acknowledgements == shared.acknowledgements;

        if !is_same || is_replanned {
            self.cache = ScreenCache::default();
        }
        self.lists.retain(|(place, _)| {
            is_same
                && !matches!(
                    place,
                    Place::Plan
                        | Place::History(_)
                        | Place::Trash
                        | Place::Search(_)
                        | Place::Notepad(_)
                )
        });
        for (_, listing) in &mut self.lists {
            listing.forget_rows();
        }
    }
}

impl PageSource for Screens {
    fn poll(&mut self, is_idle: bool) -> Stale {
        let minute = self.engine.clock().now.floor(MINUTE);
        let (home, findings, news) = match &mut self.recorder {
            Some(recorder) if is_idle && recorder.is_due() => {
                let seen = recorder.pass(&self.engine, &mut self.reader);
                (seen.changes, Some(seen.findings), seen.news)
            }
            _ => (self.reader.poll(), None, None),
        };

        let beside = self
            .watched
            .iter_mut()
            .map(|(path, sign)| std::mem::replace(sign, Sign::of(path)) != *sign)
            .fold(false, |any, this| any | this);
        let first = self.minute == Time::default();

        let stale = Stale {
            page: std::mem::replace(&mut self.minute, minute) != minute || home.any || beside,
            plan: !first && (std::mem::take(&mut self.plan_is_stale) || home.plannable || beside),
            news,
        };
        if stale.page {
            self.lists.clear();
            if let Some(recorder) = &mut self.recorder {
                recorder.is_behind = true;
            }
            // The ledger may have changed after the pass had read it.
            self.cache = ScreenCache::knowing(if beside { None } else { findings });
        }
        let logs_grew = self
            .logs
            .is_some_and(|sign| sign != logs::sign(&self.reader));
        Stale {
            page: stale.page || logs_grew,
            ..stale
        }
    }

    fn work(&mut self, ask: &Ask) -> bool {
        let Some((place, mut listing)) = self.lists.pop_if(|(place, _)| *place == ask.place) else {
            return false;
        };
        let has_more = listing.work(&self.context(ask), ask);
        self.lists.push((place, listing));
        has_more
    }

    fn answer(&mut self, ask: &Ask) -> Page {
        self.adopt(&ask.shared);
        self.logs = matches!(ask.place, Place::Logs(_)).then(|| logs::sign(&self.reader));

        if matches!(ask.place, Place::History(_)) {
            self.last_looked
                .get_or_insert_with(|| self.engine.look_at_history());
        }
        let mut lists = std::mem::take(&mut self.lists);
        let page = page(&self.context(ask), ask, &mut lists);
        self.lists = lists;
        page
    }
}

/// The page that answers a request.
fn page(context: &Context<'_>, ask: &Ask, lists: &mut Vec<(Place, Box<dyn OpenScreen>)>) -> Page {
    let reader = context.reader;

    let redactor = reader.redactor();
    let mut detail = Detail {
        doc: Doc::new(ask.text_width, redactor),
        links: Links::default(),
        grid: None,
    };
    let mut banner = Doc::new(ask.width, redactor);
    let mut page = Page {
        ticket: ask.ticket,
        now: context.clock.now,
        ..Page::default()
    };
    let title = redactor.show(context.title(&ask.place)).inert();

    let summary = context.summary();
    let kept = lists
        .iter()
        .position(|(place, _)| *place == ask.place)
        .map(|at| lists.remove(at).1)
        .filter(|listing| listing.still_fits(context));
    if kept.is_none() && !ask.place.is_text() {
        lists.drain(..(lists.len() + 1).saturating_sub(LISTS_KEPT));
    }
    match kept.or_else(|| open(context, ask, &mut detail, &mut page)) {
        Some(mut listing) => {
            page.table = Some(listing.table(context, ask, &mut detail, &mut banner));
            lists.push((ask.place.clone(), listing));
        }
        None => page.hits = detail.doc.highlight(&ask.filter),
    }
    let mut providers = BTreeSet::new();
    if ask.filter.contains("provider:") {
        for job in reader.jobs() {
            providers.extend(about::model_and_provider(reader, job).1);
        }
    }
    Page {
        title,
        summary,
        choices: ask
            .form_for
            .as_ref()
            .map(|profile| forms::choices(context, profile)),
        checklist: ask
            .form_for
            .as_ref()
            .and_then(|profile| forms::checklist(context, profile)),
        providers,
        is_unfinished: page
            .table
            .as_ref()
            .is_some_and(|table| table.progress.is_some()),
        banner: banner.lines,
        text: detail.doc.lines,
        profiles: reader
            .stores
            .iter()
            .map(|store| store.dir.name.clone())
            .collect(),
        ..page
    }
    .with_links(detail.links, redactor)
}

/// Builds the list that a place shows, or writes its page of text and returns `None`.
fn open(
    context: &Context<'_>,
    ask: &Ask,
    detail: &mut Detail<'_>,
    page: &mut Page,
) -> Option<Box<dyn OpenScreen>> {
    match &ask.place {
        Place::Jobs => return Some(jobs::list(context)),
        Place::Fires(job) => return Some(fires::list(context, job.as_ref())),
        Place::Timeline => return Some(timeline::list(context)),
        Place::Logs(of) => logs::page(context, ask, of, detail, page),
        Place::Agenda => return Some(agenda::list(context)),
        Place::Bindings => return Some(bindings::chats(context)),
        Place::ChatSessions(holder, key) => return Some(bindings::sessions(context, holder, key)),
        Place::Obligations => return Some(obligations::list(context)),
        Place::Profiles => return Some(profiles::list(context)),
        Place::Plan => return Some(plan::list(context)),
        Place::History(job) => return Some(history::list(context, job.as_ref())),
        Place::Trash => return Some(trash::list(context)),
        Place::Findings => return Some(findings::list(context)),
        Place::Sessions => return Some(sessions::list(context)),
        Place::Search(_) => return Some(hits::list(context)),
        Place::Notepad(job) => return Some(notepad::list(context, job)),
        Place::Fire(job, name) => {
            let unfolded = ask.unfolded || !ask.filter.is_empty();
            story::page(context, job, name, unfolded, detail)
        }
        Place::Transcript(session, message) => {
            transcript::page(context, ask, session, *message, detail, page)
        }
        Place::Output(path) => page.start = outputs::page(context, path, detail),
        Place::Compare(path) => outputs::comparison(context, path, detail),
        Place::Costs(by) => return Some(costs::list(context, *by)),
        Place::Raw(_, text) => texts::raw(text, detail),
        Place::Files(profile) => texts::files(context, profile, detail),
        Place::Fleet => detail
            .doc
            .text(Tone::Dim, "A fleet is opened with `steward fleet HOST…`."),
    }
    None
}
