//! The job form, while it is being typed in.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use ratatui_textarea::TextArea;
use serde_json::json;

use super::editors::{area, text};
use crate::ledger::drafts::{Draft, DraftKey};
use crate::model::{Field, Fields, JobRef, ProfileName, Time};
use crate::plan::powers::Powers;
use crate::plan::{Refusal, Typed, typed};
use crate::text::{Editable, Redactor, suggestion};

/// What one line of the form sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormLine {
    Job(Field),
    Profile,
    Paused,
}

impl FormLine {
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

impl PartialEq<Field> for FormLine {
    fn eq(&self, field: &Field) -> bool {
        *self == Self::Job(*field)
    }
}

/// The job's own fields, in the form's order.
pub fn form_fields() -> impl Iterator<Item = Field> {
    FORM.iter().filter_map(|(line, ..)| line.field())
}

/// The form's fields, each with its label and a hint.
pub const FORM: [(FormLine, &str, &str); 21] = [
    (FormLine::Job(Field::Name), "name", "what to call it"),
    (
        FormLine::Job(Field::Schedule),
        "schedule",
        "every 30m, 0 9 * * 1, every monday 9am, in 2h",
    ),
    (
        FormLine::Job(Field::Prompt),
        "prompt",
        "what the agent is asked",
    ),
    (
        FormLine::Job(Field::Deliver),
        "deliver",
        "local, origin, PLATFORM or PLATFORM:CHAT",
    ),
    (
        FormLine::Job(Field::Skills),
        "skills",
        "separated by commas",
    ),
    (
        FormLine::Job(Field::Model),
        "model",
        "the profile's default",
    ),
    (
        FormLine::Job(Field::Provider),
        "provider",
        "the profile's default",
    ),
    (FormLine::Job(Field::Script), "script", "a file in scripts/"),
    (FormLine::Job(Field::NoAgent), "script only", "yes or no"),
    (FormLine::Job(Field::Repeat), "repeat", "forever"),
    (
        FormLine::Job(Field::ContextFrom),
        "reads",
        "jobs whose last output it gets",
    ),
    (
        FormLine::Job(Field::EnabledToolsets),
        "toolsets",
        "the default set; none gives no tools",
    ),
    (
        FormLine::Job(Field::Workdir),
        "workdir",
        "an absolute folder",
    ),
    (
        FormLine::Job(Field::FailureDeliver),
        "failures to",
        "where it delivers",
    ),
    (
        FormLine::Job(Field::ReasoningEffort),
        "reasoning",
        "none, minimal, low, medium, high, xhigh, max",
    ),
    (
        FormLine::Job(Field::Interpreter),
        "interpreter",
        "the Python for its script",
    ),
    (
        FormLine::Job(Field::MonitorScript),
        "monitor",
        "a script; the agent runs when its output changes",
    ),
    (
        FormLine::Job(Field::MonitorUrl),
        "monitor URL",
        "the agent runs when the page changes",
    ),
    (
        FormLine::Job(Field::AttachToSession),
        "attach",
        "yes lets the chat carry on from its answer",
    ),
    (FormLine::Profile, "profile", "where it runs"),
    (FormLine::Paused, "paused", "yes or no"),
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
    pub fn text_of(&self, line: FormLine) -> &str {
        let shares_profile = self
            .several
            .iter()
            .all(|(job, _)| job.profile == self.profile);
        match (line, self.paused) {
            (FormLine::Job(field), _) => {
                self.initial.get(&field).map_or("", |initial| &initial.text)
            }
            (FormLine::Profile, _) if shares_profile => &self.profile,
            (FormLine::Paused, Some(true)) => "yes",
            (FormLine::Paused, Some(false)) => "no",
            (FormLine::Profile | FormLine::Paused, _) => "",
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
            .map(|(line, ..)| area(job.text_of(*line)))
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
        for (line, ..) in FORM {
            let Some(field) = line.field() else {
                let typed = draft.texts.get(line.key());
                areas.push(area(
                    &redactor.mask(typed.map_or(job.text_of(line), String::as_str)),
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
            .filter(|(line, ..)| line.field().is_some() || self.retyped(*line).is_some());
        let texts = kept
            .map(|(line, ..)| (line.key().into(), self.text_in(*line)))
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
        self.text_in(FormLine::Job(field))
    }

    fn text_in(&self, line: FormLine) -> String {
        let at = FORM.iter().position(|(own, ..)| *own == line);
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
    fn retyped(&self, line: FormLine) -> Option<String> {
        let typed = self.text_in(line).trim().to_owned();
        (!typed.is_empty() && typed != self.job.text_of(line)).then_some(typed)
    }

    pub fn is_changed(&self) -> bool {
        !self.changed().is_empty()
            || self.retyped(FormLine::Profile).is_some()
            || self.retyped(FormLine::Paused).is_some()
    }

    /// The profile that is typed, if the home has it, or else the one that the form was opened on.
    pub fn profile(&self) -> ProfileName {
        let typed = self.retyped(FormLine::Profile).map(ProfileName::from);
        typed
            .filter(|name| self.job.zones.contains_key(name))
            .unwrap_or_else(|| self.job.profile.clone())
    }

    pub fn placement(&self) -> Result<Placement, Refusal> {
        let profile = self.retyped(FormLine::Profile).map(ProfileName::from);
        if let Some(name) = &profile
            && !self.job.zones.contains_key(name)
        {
            let perhaps = suggestion(name, self.job.zones.keys().map(|known| &**known));
            return Err(Refusal::Missing(format!(
                "this home has no profile \"{name}\"{perhaps}"
            )));
        }
        let paused = self
            .retyped(FormLine::Paused)
            .map(|text| typed::yes_or_no("paused", &text));
        Ok(Placement {
            profile,
            paused: paused.transpose()?,
        })
    }

    pub fn choices(&self) -> Vec<String> {
        match FORM[self.focus].0 {
            FormLine::Job(field) => self
                .known
                .as_ref()
                .and_then(|known| known.get(&field))
                .cloned()
                .unwrap_or_default(),
            FormLine::Profile => self.job.zones.keys().map(ToString::to_string).collect(),
            FormLine::Paused => vec!["no".into(), "yes".into()],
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
