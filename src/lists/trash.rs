//! The deleted jobs that can be restored, newest first.

use super::parts::about;
use super::*;
use crate::plan::Trashed;
use crate::text::size;

pub fn items(trash: Vec<Trashed>) -> Items<Trashed> {
    Items::of(trash, |it| key_of(&it.capture))
}

impl Listed for Trashed {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("DELETED", 0).falling(), |it, scene| {
            Cell::time(it.deleted_at, &scene.clock)
        }),
        column(Heading::profile(1), |it, _| Cell::dim(&it.job.profile)),
        column(elastic("JOB", 0, 14), |it, _| Cell::plain(&it.name)),
        column(rigid("ID", 2), |it, _| Cell::dim(&it.job.id)),
        column(rigid("OUTPUTS", 3).falling(), |it, _| {
            let count = it.outputs.len();
            Cell::plain(format!("{count} ({})", size(it.bytes()))).sorted_by(Some(count as f64))
        }),
        column(rigid("NOTES", 3).falling(), |it, _| {
            Cell::count(Tone::Plain, it.notes.len())
        }),
        column(rigid("BY", 4).only(ShownOn::Command), |it, _| {
            Cell::dim(&it.deleted_by)
        }),
    ];
    const FACETS: &'static [Facet] = &[Facet::Profile, Facet::Since, Facet::Job];
    const EMPTY: &'static str = "Trash is empty.";

    fn values(&self, facet: Facet, _: &Scene<'_>) -> Vec<String> {
        match facet {
            Facet::Job => strings([&*self.job.id, &self.name]),
            _ => about::profile_values(&self.job.profile, facet),
        }
    }

    fn texts(&self, _: &Scene<'_>) -> RowTexts {
        about::profile_texts(&self.job.profile)
            .with(Part::Name, [&self.name])
            .with(Part::Id, [&self.job.id])
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        Some(self.deleted_at)
    }
}

impl Printed for Trashed {
    fn json<'a>(&'a self, _: &'a Scene<'_>) -> impl Serialize + 'a {
        json!({"profile": self.job.profile, "id": self.job.id, "name": self.name, "deleted_at": self.deleted_at,
            "deleted_by": self.deleted_by, "outputs": self.outputs.len(), "bytes": self.bytes(),
            "notes": self.notes.len(), "capture": self.capture})
    }
}
