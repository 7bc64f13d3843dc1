//! The entries of one job's notepad, by their keys.

use std::collections::BTreeMap;

use super::*;
use crate::home::stores::notepad;
use crate::model::Note;

#[derive(Clone)]
pub struct NoteRow {
    pub key: String,
    /// `None` for an entry that is only staged so far.
    pub note: Option<Note>,
}

pub fn stored(reader: &Reader, job: &JobRef) -> Vec<Note> {
    reader
        .store(&job.profile)
        .and_then(|store| store.report(notepad::of(&store.dir, &job.id)))
        .unwrap_or_default()
}

pub fn items(stored: &[Note], staged_keys: impl IntoIterator<Item = String>) -> Items<NoteRow> {
    let mut by_key: BTreeMap<String, Option<Note>> =
        staged_keys.into_iter().map(|key| (key, None)).collect();
    by_key.extend(
        stored
            .iter()
            .map(|note| (note.key.clone(), Some(note.clone()))),
    );
    let rows = by_key.into_iter().map(|(key, note)| NoteRow { key, note });
    Items::of(rows.collect(), |it| key_of(&it.key))
}

impl Listed for NoteRow {
    const COLUMNS: &'static [Column<Self>] = &[
        column(elastic("KEY", 0, 14), |it, _| Cell::plain(&it.key)),
        column(
            rigid("STAGED", 1).only(ShownOn::Screen).role(Role::Remark),
            |_, _| Cell::default(),
        ),
        column(rigid("BYTES", 3).falling(), |it, _| {
            it.note.as_ref().map_or(Cell::dim("-"), |note| {
                Cell::count(Tone::Dim, note.value.len())
            })
        }),
        column(rigid("UPDATED", 2).falling(), |it, scene| {
            let updated = it.time(scene);
            Cell::dim(updated.map_or("-".into(), |at| scene.clock.relative(at))).sorted_by(updated)
        }),
        column(elastic("VALUE", 0, 20), |it, _| {
            Cell::optional(Tone::Plain, it.note.as_ref().map(|note| &note.value))
        }),
    ];
    const FACETS: &'static [Facet] = &[Facet::Since];
    const STORES: &'static [StoreKind] = &[StoreKind::Notepad];
    const EMPTY: &'static str = "The notepad is empty.";

    fn texts(&self, _: &Scene<'_>) -> RowTexts {
        RowTexts::default().with(Part::Name, [&self.key])
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        self.note.as_ref()?.updated_at
    }
}

impl Printed for NoteRow {
    fn json<'a>(&'a self, _: &'a Scene<'_>) -> impl Serialize + 'a {
        &self.note
    }
}
