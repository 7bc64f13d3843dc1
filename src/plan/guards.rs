//! The checks that every write passes when it is planned, whoever asked for it and through either door.

use super::kinds::Target;
use super::live::refuse_hazardous_file;
use super::{Change, Planner, Refusal, Result, Row, Write};
use crate::home::Store;
use crate::model::Flaw;
use crate::text::secret::{MASK, adds_mask};

impl Planner<'_> {
    /// Adds what the row observed and its warnings, or says why its write is refused.
    pub(super) fn guard(&self, row: &mut Row, write: &Write, store: &Store) -> Result<()> {
        if !write.needs_door() {
            return Ok(());
        }
        let kind = write.kind();
        kind.allowed_by(self.abilities()?)?;
        row.before = kind.observe(store)?;
        if let Target::Job(id) | Target::NewJob(id) = kind.target() {
            refuse_hazardous_file(store)?;
            if let Some(name) = store.settings().outside_scheduler() {
                row.warn(format!(
                    "{name} fires this profile's jobs, and Steward makes no network request: \
                     restart the gateway to tell it"
                ));
            }
            let job = store.jobs().get(id);
            if job.is_some_and(|job| job.flaws.contains(&Flaw::NumericId)) {
                let why = "its id is a number, which Hermes never matches; put the id in quotes \
                           in cron/jobs.json";
                return Err(Refusal::Unsafe(why.into()));
            }
        }
        if let Some(field) = field_with_added_mask(row) {
            return Err(Refusal::Unsafe(format!(
                "the new {field} holds {MASK}, which would be stored in place of the hidden text; \
                 read the true text with --reveal, or edit it in the interface"
            )));
        }
        kind.guard(self, row, store)
    }
}

/// A mask that is copied from Steward's output and sent back would replace the text that it hides.
fn field_with_added_mask(row: &Row) -> Option<&String> {
    if let Some(
        Change::Undo { .. }
        | Change::Resend { .. }
        | Change::ResendReply { .. }
        | Change::Revive { .. },
    ) = row.change()
    {
        return None;
    }
    // A setting's diffs show masks of our own, so its values are read instead.
    if let Some(Write::Config(config)) = row.write() {
        let mut values = config.values.0.iter();
        let masked = values.find(|(_, value)| adds_mask("", &value.to_string()));
        return masked.map(|(path, _)| path);
    }
    row.diffs.iter().find_map(|diff| {
        let before = diff.before.as_deref().unwrap_or_default();
        adds_mask(before, diff.after.as_ref()?).then_some(&diff.field)
    })
}
