//! The note editor and the job form, while they are being typed in.

use crate::model::fields::Field;
use crate::model::fields::Fields;
use crate::model::ids::JobRef;
use crate::model::ids::ProfileName;
use crate::model::note::check_caps;
use crate::plan::change::Change;
use crate::plan::typed::Typed;
use crate::text::secret::MASK;
use jiff::tz::TimeZone;
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

pub fn area(text: &str) -> TextArea<'static> {
    let mut area = TextArea::new(text.split('\n').map(str::to_owned).collect());
    area.set_cursor_line_style(Style::new());
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.move_cursor(CursorMove::Bottom);
    area.move_cursor(CursorMove::End);
    area
}

pub fn text(area: &TextArea<'_>) -> String {
    area.lines().join("\n")
}

#[derive(Clone, Debug)]
pub struct NoteDraft {
    pub job: JobRef,
    pub job_name: String,
    /// `None` for a new entry.
    pub key: Option<String>,
    /// The stored value as the operator saw it.
    pub seen: Option<String>,
    pub text: String,
    /// The keys of the job's other entries, and the bytes that they use.
    pub other_keys: Vec<String>,
    pub other_bytes: usize,
}

pub struct NoteEditor {
    pub draft: NoteDraft,
    pub key: TextArea<'static>,
    pub value: TextArea<'static>,
    pub on_key: bool,
}

impl NoteEditor {
    pub fn new(draft: NoteDraft) -> Self {
        Self {
            key: area(draft.key.as_deref().unwrap_or_default()),
            value: area(&draft.text),
            on_key: draft.key.is_none(),
            draft,
        }
    }

    pub fn change(&self) -> Result<Change, String> {
        let (key, value) = (text(&self.key), text(&self.value));
        check_caps(&key, &value, self.draft.other_bytes)?;
        if self.draft.other_keys.contains(&key) {
            return Err("the notepad already has this key; edit that entry instead".into());
        }
        Ok(Change::Note { job: self.draft.job.clone(), key, seen: self.draft.seen.clone(), value: Some(value) })
    }
}

/// The form's fields, each with its label and a hint.
pub const FORM: [(Field, &str, &str); 13] = [
    (Field::Name, "name", "what to call it"),
    (Field::Schedule, "schedule", "every 30m, 0 9 * * 1, every monday 9am, in 2h"),
    (Field::Prompt, "prompt", "what the agent is asked"),
    (Field::Deliver, "deliver", "local, origin, PLATFORM or PLATFORM:CHAT"),
    (Field::Skills, "skills", "separated by commas"),
    (Field::Model, "model", "the profile's default"),
    (Field::Provider, "provider", "the profile's default"),
    (Field::Script, "script", "a file in scripts/"),
    (Field::NoAgent, "script only", "yes or no"),
    (Field::Repeat, "repeat", "forever"),
    (Field::ContextFrom, "reads", "jobs whose last output it gets"),
    (Field::EnabledToolsets, "toolsets", "all"),
    (Field::Workdir, "workdir", "an absolute folder"),
];

#[derive(Clone, Debug)]
pub struct JobDraft {
    pub profile: ProfileName,
    pub zone: TimeZone,
    /// The job being edited, and its fields as the operator saw them.
    pub editing: Option<(JobRef, Fields)>,
    /// What the fields start with, masked.
    pub initial: Typed,
}

pub struct JobForm {
    pub draft: JobDraft,
    pub areas: Vec<TextArea<'static>>,
    pub focus: usize,
}

impl JobForm {
    pub fn new(draft: JobDraft) -> Self {
        Self {
            areas: FORM.iter().map(|(field, ..)| area(draft.initial.get(field).map_or("", String::as_str))).collect(),
            focus: 0,
            draft,
        }
    }

    pub fn text(&self, field: Field) -> String {
        FORM.iter()
            .zip(&self.areas)
            .find(|((own, ..), _)| *own == field)
            .map(|(_, area)| text(area))
            .unwrap_or_default()
    }

    /// Only the fields that were changed, so that a masked one is never written back.
    pub fn changed(&self) -> Typed {
        let typed = FORM.iter().map(|(field, ..)| (*field, self.text(*field)));
        typed.filter(|(field, text)| text != self.draft.initial.get(field).map_or("", String::as_str)).collect()
    }

    pub fn submission(&self) -> Result<Typed, String> {
        match self.changed() {
            typed if typed.is_empty() => Err("nothing has been changed".into()),
            typed if typed.values().any(|text| text.contains(MASK)) => {
                Err(format!("a changed field still holds {MASK}; replace that part"))
            }
            typed => Ok(typed),
        }
    }
}
