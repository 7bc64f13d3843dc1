//! The note editor and the job form, while they are being typed in.

use std::collections::BTreeMap;

use crossterm::event::{Event, KeyCode};
use jiff::tz::TimeZone;
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};
use serde_json::json;

use super::keymap::is_control;
use crate::ledger::drafts::{Draft, DraftKey};
use crate::model::note::check_caps;
use crate::model::{Field, Fields, JobRef, ProfileName, Time};
use crate::plan::powers::Powers;
use crate::plan::{Change, Refusal, Typed, typed};
use crate::syntax::json_layout;
use crate::text::{Editable, Redactor, one_line, suggestion};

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

/// Applies a key or a paste to a text area. On a single line, a line break is not typed.
pub fn type_into(area: &mut TextArea<'_>, event: &Event, is_multi_line: bool) {
    match event {
        // Terminals paste a line break as a carriage return.
        Event::Paste(text) if is_multi_line => {
            area.insert_str(text.replace("\r\n", "\n").replace('\r', "\n"))
        }
        Event::Paste(text) => area.insert_str(one_line(text)),
        Event::Key(key) if is_control(*key, 'u') => area.delete_line_by_head(),
        Event::Key(key) if is_control(*key, 'z') => area.undo(),
        Event::Key(key)
            if !is_multi_line
                && (matches!(key.code, KeyCode::Enter | KeyCode::Tab)
                    || is_control(*key, 'm')
                    || is_control(*key, 'j')) =>
        {
            false
        }
        // A terminal without bracketed paste sends a line feed as ctrl-j, which would erase the line.
        Event::Key(key) if is_control(*key, 'j') => area.insert_str("\n"),
        Event::Key(key) => area.input(*key),
        _ => false,
    };
}

/// Types at the end of a one-line text, and says whether it changed.
pub fn type_at_end(line: &mut String, event: &Event) -> bool {
    let mut typing = area(line);
    type_into(&mut typing, event, false);
    std::mem::replace(line, text(&typing)) != *line
}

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

/// What one line of the form sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Job(Field),
    Profile,
    Paused,
}

impl Slot {
    /// Its name in a draft.
    pub fn key(self) -> &'static str {
        match self {
            Self::Job(field) => field.key(),
            Self::Profile => "profile",
            Self::Paused => "paused",
        }
    }

    pub fn field(self) -> Option<Field> {
        match self {
            Self::Job(field) => Some(field),
            Self::Profile | Self::Paused => None,
        }
    }
}

impl PartialEq<Field> for Slot {
    fn eq(&self, field: &Field) -> bool {
        *self == Self::Job(*field)
    }
}

/// The job's own fields, in the form's order.
pub fn form_fields() -> impl Iterator<Item = Field> {
    FORM.iter().filter_map(|(slot, ..)| slot.field())
}

/// The form's fields, each with its label and a hint.
pub const FORM: [(Slot, &str, &str); 21] = [
    (Slot::Job(Field::Name), "name", "what to call it"),
    (
        Slot::Job(Field::Schedule),
        "schedule",
        "every 30m, 0 9 * * 1, every monday 9am, in 2h",
    ),
    (
        Slot::Job(Field::Prompt),
        "prompt",
        "what the agent is asked",
    ),
    (
        Slot::Job(Field::Deliver),
        "deliver",
        "local, origin, PLATFORM or PLATFORM:CHAT",
    ),
    (Slot::Job(Field::Skills), "skills", "separated by commas"),
    (Slot::Job(Field::Model), "model", "the profile's default"),
    (
        Slot::Job(Field::Provider),
        "provider",
        "the profile's default",
    ),
    (Slot::Job(Field::Script), "script", "a file in scripts/"),
    (Slot::Job(Field::NoAgent), "script only", "yes or no"),
    (Slot::Job(Field::Repeat), "repeat", "forever"),
    (
        Slot::Job(Field::ContextFrom),
        "reads",
        "jobs whose last output it gets",
    ),
    (
        Slot::Job(Field::EnabledToolsets),
        "toolsets",
        "the default set; none gives no tools",
    ),
    (Slot::Job(Field::Workdir), "workdir", "an absolute folder"),
    (
        Slot::Job(Field::FailureDeliver),
        "failures to",
        "where it delivers",
    ),
    (
        Slot::Job(Field::ReasoningEffort),
        "reasoning",
        "none, minimal, low, medium, high, xhigh, max",
    ),
    (
        Slot::Job(Field::Interpreter),
        "interpreter",
        "the Python for its script",
    ),
    (
        Slot::Job(Field::MonitorScript),
        "monitor",
        "a script; the agent runs when its output changes",
    ),
    (
        Slot::Job(Field::MonitorUrl),
        "monitor URL",
        "the agent runs when the page changes",
    ),
    (
        Slot::Job(Field::AttachToSession),
        "attach",
        "yes lets the chat carry on from its answer",
    ),
    (Slot::Profile, "profile", "where it runs"),
    (Slot::Paused, "paused", "yes or no"),
];

/// What the job form is opened on.
#[derive(Clone, Debug)]
pub struct JobToEdit {
    pub profile: ProfileName,
    /// Every profile that it could be put in, with its time zone.
    pub zones: BTreeMap<ProfileName, TimeZone>,
    /// `None` where several jobs differ in it.
    pub paused: Option<bool>,
    /// The job, and its fields as the operator saw them; `None` for a new one.
    pub editing: Option<(JobRef, Fields)>,
    /// The same, where several jobs are edited at once. A field in which they differ has no initial text.
    pub several: Vec<(JobRef, Fields)>,
    pub copy_of: Option<JobRef>,
    /// The next run that Hermes has stored.
    pub next_run: Option<Time>,
    pub initial: BTreeMap<Field, Editable>,
}

impl JobToEdit {
    /// The text that a line of the form opens with.
    pub fn text_of(&self, slot: Slot) -> &str {
        let shares_profile = self
            .several
            .iter()
            .all(|(job, _)| job.profile == self.profile);
        match (slot, self.paused) {
            (Slot::Job(field), _) => self.initial.get(&field).map_or("", |initial| &initial.text),
            (Slot::Profile, _) if shares_profile => &self.profile,
            (Slot::Paused, Some(true)) => "yes",
            (Slot::Paused, Some(false)) => "no",
            (Slot::Profile | Slot::Paused, _) => "",
        }
    }
}

/// The form's `profile` and `paused`, each if it was changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub profile: Option<ProfileName>,
    pub paused: Option<bool>,
}

/// What the operator has agreed that a trial of this form may do.
#[derive(PartialEq)]
pub struct TrialConsent {
    pub profile: ProfileName,
    pub powers: Powers,
    pub without_tools: bool,
}

/// The values that a field is known to take.
pub type Choices = BTreeMap<Field, Vec<String>>;

pub struct JobForm {
    pub job: JobToEdit,
    /// `None` until the reader has looked them up.
    pub known: Option<Choices>,
    pub checklist: Option<super::checklist::Checklist>,
    pub areas: Vec<TextArea<'static>>,
    pub focus: usize,
    pub consent: Option<TrialConsent>,
    /// When the draft that it was opened with was typed.
    pub draft_of: Option<Time>,
}

impl JobForm {
    pub fn open(job: JobToEdit, drafts: &BTreeMap<DraftKey, Draft>, redactor: &Redactor) -> Self {
        let areas = FORM
            .iter()
            .map(|(slot, ..)| area(job.text_of(*slot)))
            .collect();
        let fresh = Self {
            job,
            known: None,
            checklist: None,
            areas,
            focus: 0,
            consent: None,
            draft_of: None,
        };
        let resumed = drafts
            .get(&fresh.draft_key())
            .and_then(|draft| fresh.resumed(draft, redactor));
        resumed.filter(Self::is_changed).unwrap_or(fresh)
    }

    fn resumed(&self, draft: &Draft, redactor: &Redactor) -> Option<Self> {
        let mut job = self.job.clone();
        if job.several.is_empty() {
            (job.editing, job.initial) = serde_json::from_value(draft.opened_on.clone()).ok()?;
        } else {
            (job.several, job.initial) = serde_json::from_value(draft.opened_on.clone()).ok()?;
        }
        let mut areas = Vec::new();
        for (slot, ..) in FORM {
            let Some(field) = slot.field() else {
                let typed = draft.texts.get(slot.key());
                areas.push(area(
                    &redactor.mask(typed.map_or(job.text_of(slot), String::as_str)),
                ));
                continue;
            };
            let mut initial = job.initial.get(&field).cloned().unwrap_or_default();
            areas.push(area(
                &redactor.hide_again(&mut initial, draft.text(field.key())),
            ));
            if initial.hides_anything() {
                job.initial.insert(field, initial);
            }
        }
        Some(Self {
            job,
            known: None,
            checklist: None,
            areas,
            focus: 0,
            consent: None,
            draft_of: Some(draft.typed_at),
        })
    }

    pub fn draft_key(&self) -> DraftKey {
        if self.job.copy_of.is_some() || !self.job.several.is_empty() {
            let several: Vec<_> = self.job.several.iter().map(|(job, _)| job).collect();
            return DraftKey::new(&json!(["jobs", self.job.copy_of, several]));
        }
        DraftKey::new(&json!([
            "job",
            self.job.profile,
            self.job.editing.as_ref().map(|(job, _)| &job.id)
        ]))
    }

    pub fn draft(&self, now: Time) -> Draft {
        // An untouched `paused` is left out, so that the draft cannot undo a later pause.
        let kept = FORM
            .iter()
            .filter(|(slot, ..)| slot.field().is_some() || self.retyped(*slot).is_some());
        let texts = kept
            .map(|(slot, ..)| (slot.key().into(), self.text_in(*slot)))
            .collect();
        Draft {
            typed_at: now,
            texts,
            opened_on: if self.job.several.is_empty() {
                json!([self.job.editing, self.job.initial])
            } else {
                json!([self.job.several, self.job.initial])
            },
        }
    }

    pub fn text(&self, field: Field) -> String {
        self.text_in(Slot::Job(field))
    }

    fn text_in(&self, slot: Slot) -> String {
        let at = FORM.iter().position(|(own, ..)| *own == slot);
        at.map(|at| text(&self.areas[at])).unwrap_or_default()
    }

    /// The fields that were changed, as they would be stored.
    pub fn changed(&self) -> Typed {
        let mut changed = Typed::new();
        for field in form_fields() {
            let initial = self.job.initial.get(&field).cloned().unwrap_or_default();
            if self.text(field) != initial.text {
                changed.insert(field, initial.restore(&self.text(field)));
            }
        }
        changed
    }

    pub fn is_on_toolsets(&self) -> bool {
        FORM[self.focus].0 == Field::EnabledToolsets
    }

    /// The text of `profile` or `paused`, if it says something new.
    fn retyped(&self, slot: Slot) -> Option<String> {
        let typed = self.text_in(slot).trim().to_owned();
        (!typed.is_empty() && typed != self.job.text_of(slot)).then_some(typed)
    }

    pub fn is_changed(&self) -> bool {
        !self.changed().is_empty()
            || self.retyped(Slot::Profile).is_some()
            || self.retyped(Slot::Paused).is_some()
    }

    /// The profile that is typed, if the home has it, or else the one that the form was opened on.
    pub fn profile(&self) -> ProfileName {
        let typed = self.retyped(Slot::Profile).map(ProfileName::from);
        typed
            .filter(|name| self.job.zones.contains_key(name))
            .unwrap_or_else(|| self.job.profile.clone())
    }

    pub fn placement(&self) -> Result<Placement, Refusal> {
        let profile = self.retyped(Slot::Profile).map(ProfileName::from);
        if let Some(name) = &profile
            && !self.job.zones.contains_key(name)
        {
            let perhaps = suggestion(name, self.job.zones.keys().map(|known| &**known));
            return Err(Refusal::Missing(format!(
                "this home has no profile \"{name}\"{perhaps}"
            )));
        }
        let paused = self
            .retyped(Slot::Paused)
            .map(|text| typed::yes_or_no("paused", &text));
        Ok(Placement {
            profile,
            paused: paused.transpose()?,
        })
    }

    pub fn choices(&self) -> Vec<String> {
        match FORM[self.focus].0 {
            Slot::Job(field) => self
                .known
                .as_ref()
                .and_then(|known| known.get(&field))
                .cloned()
                .unwrap_or_default(),
            Slot::Profile => self.job.zones.keys().map(ToString::to_string).collect(),
            Slot::Paused => vec!["no".into(), "yes".into()],
        }
    }

    /// Completes the last item of the focused field, or if that is a known value already, goes on to the next.
    pub fn take_next_choice(&mut self) {
        let typed = text(&self.areas[self.focus]);
        let (earlier, last) = typed.split_at(typed.rfind(',').map_or(0, |comma| comma + 1));
        let choices = self.choices();
        let last = last.trim();
        let next = match choices.iter().position(|choice| choice == last) {
            Some(at) => choices.get((at + 1) % choices.len()),
            None => choices
                .iter()
                .find(|choice| choice.contains(last))
                .or(choices.first()),
        };
        if let Some(next) = next {
            self.areas[self.focus] = area(&format!("{earlier}{next}"));
        }
    }

    /// The fields that were changed, or for a copy all of them.
    pub fn typed(&self) -> Typed {
        let mut changed = self.changed();
        if self.job.copy_of.is_some() {
            for (field, initial) in &self.job.initial {
                changed
                    .entry(*field)
                    .or_insert_with(|| initial.restore(&initial.text));
            }
        }
        changed
    }

    pub fn submission(&self) -> Result<(Typed, Placement), Refusal> {
        let typed = self.typed();
        let placement = self.placement()?;
        if typed.is_empty() && placement == Placement::default() {
            Err(Refusal::invalid("nothing has been changed"))
        } else {
            Ok((typed, placement))
        }
    }
}
