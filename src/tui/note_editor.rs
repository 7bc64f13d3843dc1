//! The note editor, while it is being typed in.

use std::collections::BTreeMap;

use ratatui_textarea::TextArea;
use serde_json::json;

use super::editors::{area, text};
use crate::ledger::drafts::{Draft, DraftKey};
use crate::model::note::check_caps;
use crate::model::{JobRef, Time};
use crate::plan::{Change, Refusal};
use crate::syntax::json_layout;
use crate::text::{Editable, Redactor};

/// What the note editor is opened on.
#[derive(Clone, Debug)]
pub struct NoteToEdit {
    pub job: JobRef,
    pub job_name: String,
    /// `None` for a new entry.
    pub key: Option<String>,
    /// The stored value as the operator saw it.
    pub seen: Option<String>,
    pub initial: Editable,
    /// The keys of the job's other entries, and the bytes that they use.
    pub other_keys: Vec<String>,
    pub other_bytes: usize,
}

pub struct NoteEditor {
    pub note: NoteToEdit,
    pub key: TextArea<'static>,
    pub value: TextArea<'static>,
    pub on_key: bool,
    /// When the draft that it was opened with was typed.
    pub draft_of: Option<Time>,
}

impl NoteEditor {
    pub fn open(note: NoteToEdit, drafts: &BTreeMap<DraftKey, Draft>, redactor: &Redactor) -> Self {
        let shown_key = redactor.mask(note.key.as_deref().unwrap_or_default());
        let fresh = Self {
            key: area(&shown_key),
            value: area(&note.initial.text),
            on_key: note.key.is_none(),
            draft_of: None,
            note,
        };
        let resumed = drafts
            .get(&fresh.draft_key())
            .and_then(|draft| fresh.resumed(draft, redactor));
        resumed.filter(Self::is_changed).unwrap_or(fresh)
    }

    fn resumed(&self, draft: &Draft, redactor: &Redactor) -> Option<Self> {
        let mut note = self.note.clone();
        (note.seen, note.initial) = serde_json::from_value(draft.opened_on.clone()).ok()?;
        let value = redactor.hide_again(&mut note.initial, draft.text("value"));
        Some(Self {
            note,
            key: area(&redactor.mask(draft.text("key"))),
            value: area(&value),
            on_key: self.on_key,
            draft_of: Some(draft.typed_at),
        })
    }

    pub fn draft_key(&self) -> DraftKey {
        DraftKey::new(&json!(["note", self.note.job, self.note.key]))
    }

    pub fn draft(&self, now: Time) -> Draft {
        let texts = [
            ("key".into(), text(&self.key)),
            ("value".into(), text(&self.value)),
        ];
        Draft {
            typed_at: now,
            texts: texts.into(),
            opened_on: json!([self.note.seen, self.note.initial]),
        }
    }

    pub fn is_changed(&self) -> bool {
        text(&self.value) != self.note.initial.text
            || self.note.key.is_none() && !self.key.is_empty()
    }

    /// The value as it would be stored.
    pub fn stored_value(&self) -> String {
        let edited = self.note.initial.restore(&text(&self.value));
        json_layout::in_form_of(self.note.seen.as_deref().unwrap_or_default(), &edited)
    }

    pub fn change(&self) -> Result<Change, Refusal> {
        let key = self.note.key.clone().unwrap_or_else(|| text(&self.key));
        let value = self.stored_value();
        check_caps(&key, &value, self.note.other_bytes).map_err(Refusal::invalid)?;
        if self.note.other_keys.contains(&key) {
            return Err(Refusal::invalid(
                "the notepad already has this key; edit that entry instead",
            ));
        }
        Ok(Change::Note {
            job: self.note.job.clone(),
            key,
            seen: self.note.seen.clone(),
            value: Some(value),
        })
    }
}
