//! Keys in the note editor and the job form.

use ratatui_textarea::TextArea;

use super::*;
use super::{cancels, is_control};
use crate::ledger::drafts::{Draft, DraftKey};
use crate::model::{Error, Field};
use crate::text::one_line;
use crate::tui::editors;
use crate::tui::job_form::{FORM, FormLine};

/// The text area with the focus, and whether it takes several lines.
fn focused(mode: &mut Mode) -> Option<(&mut TextArea<'static>, bool)> {
    match mode {
        Mode::Note(editor) => Some(if editor.on_key {
            (&mut editor.key, false)
        } else {
            (&mut editor.value, true)
        }),
        Mode::Models(form) => Some((&mut form.areas[form.focus], false)),
        Mode::Form(form) => Some((
            &mut form.areas[form.focus],
            FORM[form.focus].0 == Field::Prompt,
        )),
        _ => None,
    }
}

impl Update<'_> {
    pub(super) fn edit(&mut self, event: &Event) {
        if self.checklist_key(event) {
            return self.keep_draft(false);
        }
        let in_form = matches!(self.model.mode, Mode::Form(_));
        let Some((area, is_multi_line)) = focused(&mut self.model.mode) else {
            return;
        };
        let key = event
            .as_key_event()
            .unwrap_or(KeyEvent::from(KeyCode::Null));
        match key.code {
            _ if is_control(key, 's') => self.save(),
            _ if is_control(key, 't') && in_form => self.try_draft(),
            _ if is_control(key, 'e') => self.hand_to_editor(),
            _ if is_control(key, 'n') && in_form => {
                if let Mode::Form(form) = &mut self.model.mode {
                    form.take_next_choice();
                }
                self.keep_draft(false);
            }
            _ if cancels(key) => self.cancel_editing(),
            KeyCode::Tab => self.refocus(1),
            KeyCode::BackTab => self.refocus(-1),
            KeyCode::Enter if !is_multi_line => self.refocus(1),
            KeyCode::Up | KeyCode::Down => {
                let before = area.cursor();
                area.input(key);
                if area.cursor() == before && !matches!(self.model.mode, Mode::Note(_)) {
                    self.refocus(if key.code == KeyCode::Up { -1 } else { 1 });
                }
            }
            _ => {
                editors::type_into(area, event, is_multi_line);
                self.keep_draft(false);
            }
        }
    }

    /// Says whether the checklist of toolsets took the key.
    fn checklist_key(&mut self, event: &Event) -> bool {
        let (Mode::Form(form), Some(key)) = (&mut self.model.mode, event.as_key_event()) else {
            return false;
        };
        if !form.is_on_toolsets() {
            return false;
        }
        let typed = form.text(Field::EnabledToolsets);
        let Some(checklist) = form.checklist.as_mut() else {
            return false;
        };
        match key.code {
            KeyCode::Left => checklist.step(-1),
            KeyCode::Right => checklist.step(1),
            // After a comma, the space belongs to a list that is being typed.
            KeyCode::Char(' ') if !typed.ends_with(',') => {
                form.areas[form.focus] = editors::area(&checklist.toggled(&typed))
            }
            _ => return false,
        }
        true
    }

    /// The open editor's draft, and whether its text differs from what it was opened on.
    fn draft(&self) -> Option<(DraftKey, Draft, bool)> {
        let now = self.model.clock.now;
        match &self.model.mode {
            Mode::Note(editor) => {
                Some((editor.draft_key(), editor.draft(now), editor.is_changed()))
            }
            Mode::Form(form) => Some((form.draft_key(), form.draft(now), form.is_changed())),
            _ => None,
        }
    }

    fn keep_draft(&mut self, even_if_unchanged: bool) {
        let Some((key, draft, is_changed)) = self.draft() else {
            return;
        };
        if is_changed || even_if_unchanged {
            self.model.drafts.insert(key.clone(), draft.clone());
            self.effects.push(Effect::KeepDraft(key, Some(draft)));
        } else {
            self.discard_draft(key);
        }
    }

    fn discard_draft(&mut self, key: DraftKey) {
        if self.model.drafts.remove(&key).is_some() {
            self.effects.push(Effect::KeepDraft(key, None));
        }
    }

    /// For when the text has been staged, or the operator has chosen to lose it.
    pub(super) fn close_editor(&mut self) {
        if let Some((key, ..)) = self.draft() {
            self.discard_draft(key);
        }
        self.model.mode = Mode::Browse;
        self.model.discarding = false;
    }

    fn hand_to_editor(&mut self) {
        let Some((key, ..)) = self.draft() else {
            return;
        };
        let field = match &self.model.mode {
            Mode::Form(form) => FORM[form.focus].0.key(),
            Mode::Note(editor) if editor.on_key => "key",
            _ => "value",
        };
        // The editor's file is found again through its draft.
        self.keep_draft(true);
        let text = focused(&mut self.model.mode).map(|(area, _)| editors::text(area));
        let text = text.unwrap_or_default();
        self.effects.push(Effect::ExternalEditor {
            draft: key,
            field: field.into(),
            text,
        });
    }

    fn refocus(&mut self, by: isize) {
        match &mut self.model.mode {
            Mode::Note(editor) => editor.on_key = !editor.on_key && editor.note.key.is_none(),
            Mode::Models(form) => {
                form.focus =
                    (form.focus + form.areas.len()).saturating_add_signed(by) % form.areas.len()
            }
            Mode::Form(form) => {
                let was_on_profile = FORM[form.focus].0 == FormLine::Profile;
                form.focus = (form.focus + FORM.len()).saturating_add_signed(by) % FORM.len();
                if was_on_profile {
                    // Each profile has its own chats and skills.
                    form.known = None;
                    self.ask();
                }
            }
            _ => {}
        }
    }

    /// The editor stays open until the row is staged, so that a failure loses no text.
    pub(super) fn save(&mut self) {
        let staging = match &self.model.mode {
            Mode::Note(editor) => editor.change().map(Staging::Edited),
            Mode::Models(form) => form.change().map(Staging::Edited),
            Mode::Form(form) => form
                .submission()
                .map(|(typed, placement)| Staging::Job(form.job.clone(), typed, placement)),
            _ => return,
        };
        match staging {
            Ok(staging) => {
                self.model.saving = true;
                self.plan(Some(staging));
            }
            Err(refusal) => self.model.say(Tone::Bad, refusal.to_string()),
        }
    }

    fn cancel_editing(&mut self) {
        let unsaved = self.draft().is_some_and(|(.., is_changed)| is_changed);
        if unsaved && !std::mem::replace(&mut self.model.discarding, true) {
            self.model.say(
                Tone::Warn,
                "Your text is not saved. esc again discards it; ctrl-s saves it.",
            );
        } else {
            self.close_editor();
        }
    }

    pub(super) fn edited(&mut self, text: Result<String, Error>) {
        match (text, focused(&mut self.model.mode)) {
            (Ok(text), Some((area, is_multi_line))) => {
                *area = editors::area(&if is_multi_line { text } else { one_line(&text) });
                self.keep_draft(false);
            }
            (Ok(_), None) => {}
            (Err(error), _) => self.model.say(Tone::Bad, error.sentence()),
        }
    }
}
