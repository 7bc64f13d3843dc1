//! Sets or deletes an entry of a job's notepad, unless the agent has changed it meanwhile.

use super::*;
use crate::home::link;
use crate::model::note::{bytes_besides, check_caps};
use crate::plan::live::{live_job, live_note, live_notes};
use crate::plan::write::Note;
use crate::text::plural;

impl Planner<'_> {
    pub(super) fn note(
        &self,
        mut row: Row,
        store: &Store,
        id: &JobId,
        key: &str,
        seen: &Option<String>,
        value: &Option<String>,
    ) -> Result<Row> {
        row.diffs = vec![Diff::new(key, seen.clone(), value.clone())];
        if let Err(why) = self.require_notepad("") {
            return Ok(row.refused(why));
        }
        job_noted_under(store, id)?;
        let live = live_note(store, id, key)?;
        let parse = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text);
        if let Some(live) = &live
            && live.trim_start().starts_with(['{', '['])
            && parse(live).is_ok()
            && let Some(Err(why)) = value.as_deref().map(parse)
        {
            row.warn(format!("it was valid JSON and no longer is: {why}"));
        }
        if live == *value {
            row.diffs.clear();
            return Ok(row.converged(match value {
                Some(_) => "it already has this value",
                None => "there is no such entry",
            }));
        }
        if live != *seen {
            row.diffs[0].base = Some(seen.clone());
            row.diffs[0].before = live.clone();
            row.before = Observed::Note(live);
            return Ok(row.blocked(
                Action::Conflict,
                "the agent changed it after you saw it; your text is kept: resolve to write over it",
            ));
        }
        let write = Write::Note(Note {
            id: id.clone(),
            key: key.into(),
            value: value.clone(),
        });
        Ok(match value {
            Some(value) => {
                let detail = format!("set it ({})", plural(value.len(), "byte"));
                row.writes(Action::NoteSet, write, detail)
            }
            None => row.writes(Action::NoteDelete, write, "delete the entry"),
        })
    }

    /// `preamble` starts the refusal. Where there is no door at all, the guards say that instead.
    pub(super) fn require_notepad(&self, preamble: &str) -> Result<()> {
        match self.abilities().ok().and_then(Abilities::no_notepad) {
            Some(why) => Err(Refusal::Unsupported(format!("{preamble}{why}"))),
            None => Ok(()),
        }
    }
}

/// Hermes also takes a job's name for its id, and the notes that it stored so must be reachable.
fn job_noted_under<'a>(store: &'a Store, id: &str) -> Result<&'a Job> {
    let named = || store.jobs().jobs.iter().find(|job| job.name == id);
    live_job(store, id).or_else(|missing| named().ok_or(missing))
}

impl Kind for Note {
    fn target(&self) -> Target<'_> {
        Target::Other(json!(["note", self.id, self.key]))
    }

    /// Its row has asked for the notepad already.
    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        abilities.require(&[Safeguard::JobsLock])
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        job_noted_under(store, &self.id)?;
        live_note(store, &self.id, &self.key).map(Observed::Note)
    }

    fn guard(&self, planner: &Planner, row: &mut Row, store: &Store) -> Result<()> {
        let Self { id, key, value } = self;
        if link::may_be_running(store, job_noted_under(store, id)?, planner.inputs.clock.now) {
            row.warn("the job is running, and the agent may overwrite this");
        }
        let Some(value) = value else { return Ok(()) };
        let others = bytes_besides(&live_notes(store, id)?, key);
        check_caps(key, value, others).map_err(Refusal::invalid)
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let Self { id, key, value } = self.clone();
        let inverse = Change::Note {
            job: checked.job(&id),
            key: key.clone(),
            seen: value.clone(),
            value: checked.row.before.note(),
        };
        let order = Order::Note {
            restoring: checked.store.jobs().get(&id).is_none(),
            id,
            key,
            expected: checked.row.before.note(),
            value,
        };
        Ok(Prepared::new(order, Some(inverse)))
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        Ok(live_note(store, &self.id, &self.key)? == self.value)
    }
}
