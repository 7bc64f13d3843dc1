//! Profiles, with whether each one's gateway and scheduler are alive.

use super::facts::gateway_words;
use super::parts::about;
use super::*;
use crate::home::io::dir::other_files;
use crate::home::io::sizes;
use crate::home::{Store, link};
use crate::model::{Profile, SortKey};
use crate::query::scheduler;

#[derive(Clone)]
pub struct ProfileRow {
    /// Its position among the reader's stores.
    store: usize,
    /// Its other files, where they were asked for.
    pub files: Option<Vec<String>>,
}

pub fn items(reader: &Reader, with_files: bool) -> Items<ProfileRow> {
    let in_scope = reader
        .stores
        .iter()
        .enumerate()
        .filter(|(_, store)| reader.in_scope(&store.dir.name));
    let rows = in_scope.map(|(at, store)| ProfileRow {
        store: at,
        files: with_files.then(|| other_files(&store.dir)),
    });
    Items::of(rows.collect(), |it| key_of(&it.store(reader).dir.name))
}

impl ProfileRow {
    pub fn store<'a>(&self, reader: &'a Reader) -> &'a Store {
        &reader.stores[self.store]
    }

    fn gateway(&self, scene: &Scene<'_>) -> (Tone, &'static str) {
        gateway_words(scene.reader, self.store(scene.reader), &scene.clock)
    }

    fn scheduler(&self, scene: &Scene<'_>) -> (Tone, String) {
        scheduler::words(scene.reader, self.store(scene.reader), &scene.clock)
    }

    /// `None` while they cannot be read.
    fn job_count(&self, reader: &Reader) -> Option<usize> {
        let store = self.store(reader);
        store
            .problem_with(StoreKind::Jobs)
            .is_none()
            .then(|| store.jobs().jobs.len())
    }

    fn profile<'a>(&self, reader: &'a Reader) -> &'a Profile {
        link::profile(self.store(reader))
    }
}

impl Listed for ProfileRow {
    const COLUMNS: &'static [Column<Self>] = &[
        column(elastic("PROFILE", 0, 10), |it, scene| {
            Cell::plain(&it.store(scene.reader).dir.name)
        }),
        column(rigid("GATEWAY", 1), |it, scene| {
            let (tone, words) = it.gateway(scene);
            Cell::new(tone, words)
        }),
        column(rigid("SCHEDULER", 1), |it, scene| {
            Cell::from_iter([it.scheduler(scene)])
        }),
        column(rigid("JOBS", 2).falling(), |it, scene| {
            match it.job_count(scene.reader) {
                Some(count) => Cell::count(Tone::Plain, count),
                None => Cell::plain("?").sorted_by(SortKey::Missing),
            }
        }),
        column(elastic("MODEL", 3, 12), |it, scene| {
            Cell::plain(it.profile(scene.reader).model.as_deref().unwrap_or("-"))
        }),
        column(elastic("TIMEZONE", 4, 10), |it, scene| {
            let zone = it.profile(scene.reader).timezone.as_deref();
            Cell::plain(zone.unwrap_or("the host's"))
        }),
        column(elastic("CHANNELS", 5, 12), |it, scene| {
            let channels = &it.profile(scene.reader).channels;
            let enabled = channels.iter().filter(|channel| channel.enabled);
            Cell::plain(strings(enabled.map(|channel| &channel.platform)).join(", "))
        }),
    ];
    const FACETS: &'static [Facet] = &[Facet::Profile];
    const STORES: &'static [StoreKind] = &[StoreKind::Config, StoreKind::Env];
    const EMPTY: &'static str = "That profile is gone.";

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        about::profile_values(&self.store(scene.reader).dir.name, facet)
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        RowTexts::default().with(Part::Name, [&self.store(scene.reader).dir.name])
    }

    fn is_problem(&self, scene: &Scene<'_>) -> bool {
        let is_down = self.gateway(scene).0 == Tone::Bad || self.scheduler(scene).0 == Tone::Bad;
        is_down || !self.store(scene.reader).problems().is_empty()
    }
}

impl Printed for ProfileRow {
    fn json<'a>(&'a self, scene: &'a Scene<'_>) -> impl Serialize + 'a {
        let Scene { reader, clock, .. } = scene;
        let store = self.store(reader);
        let mut value = json!(self.profile(reader));
        value["jobs"] = self.job_count(reader).into();
        value["gateway_alive"] = scheduler::gateway_of(reader, store)
            .vitals()
            .gateway_alive(clock.now)
            .into();
        value["scheduler_alive"] = scheduler::state(reader, store, clock.now).is_up().into();
        value["scheduler"] = self.scheduler(scene).1.into();
        value["emergency_stop"] = json!(store.emergency_stop().0);
        value["last_tick_at"] = json!(store.vitals().last_tick);
        if let Some(files) = &self.files {
            value["files"] = json!(files);
            value["sizes"] = json!(sizes::largest_first(&store.dir));
        }
        value
    }
}
