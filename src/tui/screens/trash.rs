//! The deleted jobs that can be restored.

use super::*;
use crate::lists;
use crate::model::{Error, Schedule};
use crate::plan::Trashed;

struct Trash {
    erase_all: Vec<Change>,
    /// Why it cannot be read, and why each damaged entry cannot.
    fault: Option<String>,
    damaged: Vec<String>,
}

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    let read = context.engine.trash(context.reader);
    let fault = read.as_ref().err().map(Error::sentence);
    let (jobs, damaged) = read.unwrap_or_default();
    let erase_all = jobs.iter().map(Trashed::purge).collect();
    Trash {
        erase_all,
        fault,
        damaged,
    }
    .showing(lists::trash::items(jobs))
}

impl Screen for Trash {
    type Item = Trashed;

    fn detail(
        &self,
        context: &Context<'_>,
        it: &Trashed,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        doc.rule(&format!("{}  {}", it.name, it.job.id));
        doc.text(
            Tone::Plain,
            "Restoring brings it back paused, with its own id, notes and outputs.",
        );
        let deleted = format!("{} by {}", context.clock.both(it.deleted_at), it.deleted_by);
        let schedule = Schedule::from_stored(&it.record["schedule"]);
        let notes = it.notes.iter().map(|note| &note.key).join(", ");
        doc.labelled([
            ("deleted", Some(deleted)),
            ("schedule", Some(schedule.in_words())),
            ("prompt", crate::syntax::loose::text(&it.record["prompt"])),
            ("notes", Some(notes)),
        ]);
        links.stage(KeyAction::Resolve, "restore", it.restore());
        links.stage(KeyAction::Delete, "erase", it.purge());

        links.offer(
            KeyAction::Edit,
            "empty Trash",
            Response::Stage(self.erase_all.clone()),
        );
        links.follow(Place::Fires(Some(it.job.clone())));
        let mut record = it.record.clone();
        crate::text::inline::mask_named(&mut record);
        context.offer_raw(links, &it.name, record);
        links.copyable("id", Some(&it.job.id));
    }

    fn empty(&self) -> (Tone, String) {
        self.fault
            .clone()
            .map_or((Tone::Dim, Trashed::EMPTY.into()), |fault| {
                (Tone::Bad, fault)
            })
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        for why in &self.damaged {
            banner.text(Tone::Bad, &format!("! {why}"));
        }
    }
}
