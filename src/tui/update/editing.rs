//! Keys in the note editor and the job form.

use crate::model::fields::Field;
use crate::text::one_line;
use crate::tui::doc::Tone;
use crate::tui::editors;
use crate::tui::editors::FORM;
use crate::tui::model::Effect;
use crate::tui::model::Mode;
use crate::tui::tasks::Staging;
use crate::tui::update::Update;
use crate::tui::update::cancels;
use crate::tui::update::is_control;
use crossterm::event::{Event, KeyCode};
use ratatui_textarea::TextArea;

/// The text area with the focus, and whether it takes several lines.
fn focused(mode: &mut Mode) -> Option<(&mut TextArea<'static>, bool)> {
    match mode {
        Mode::Note(editor) => Some(if editor.on_key { (&mut editor.key, false) } else { (&mut editor.value, true) }),
        Mode::Form(form) => Some((&mut form.areas[form.focus], FORM[form.focus].0 == Field::Prompt)),
        _ => None,
    }
}

impl Update<'_> {
    pub(super) fn edit(&mut self, event: Event) {
        let Some((area, multi_line)) = focused(&mut self.model.mode) else { return };
        let key = match event {
            Event::Key(key) => key,
            Event::Paste(text) => {
                // Terminals paste a line break as a carriage return.
                area.insert_str(if multi_line {
                    text.replace("\r\n", "\n").replace('\r', "\n")
                } else {
                    one_line(&text)
                });
                return;
            }
            _ => return,
        };
        match key.code {
            _ if is_control(key, 's') => self.save(),
            _ if is_control(key, 'e') => self.effects.push(Effect::ExternalEditor(editors::text(area))),
            _ if is_control(key, 'u') => _ = area.delete_line_by_head(),
            _ if is_control(key, 'z') => _ = area.undo(),
            _ if cancels(key) => self.cancel_editing(),
            KeyCode::Tab => self.refocus(1),
            KeyCode::BackTab => self.refocus(-1),
            KeyCode::Enter if !multi_line => self.refocus(1),
            KeyCode::Up | KeyCode::Down => {
                let before = area.cursor();
                area.input(key);
                if area.cursor() == before && matches!(self.model.mode, Mode::Form(_)) {
                    self.refocus(if key.code == KeyCode::Up { -1 } else { 1 });
                }
            }
            _ if !multi_line && (is_control(key, 'm') || is_control(key, 'j')) => {}
            _ => _ = area.input(key),
        }
    }

    fn refocus(&mut self, by: isize) {
        match &mut self.model.mode {
            Mode::Note(editor) => editor.on_key = !editor.on_key && editor.draft.key.is_none(),
            Mode::Form(form) => form.focus = (form.focus + FORM.len()).saturating_add_signed(by) % FORM.len(),
            _ => {}
        }
    }

    /// The editor stays open until the row is staged, so that a failure loses no text.
    fn save(&mut self) {
        let staging = match &self.model.mode {
            Mode::Note(editor) => editor.change().map(Staging::Note),
            Mode::Form(form) => form.submission().map(|typed| Staging::Job(form.draft.clone(), typed)),
            _ => return,
        };
        match staging {
            Ok(staging) => {
                self.model.saving = true;
                self.plan(Some(staging));
            }
            Err(why) => self.model.say(Tone::Bad, why),
        }
    }

    fn cancel_editing(&mut self) {
        let unsaved = match &self.model.mode {
            Mode::Note(editor) => {
                editors::text(&editor.value) != editor.draft.text
                    || editor.draft.key.is_none() && !editor.key.is_empty()
            }
            Mode::Form(form) => !form.changed().is_empty(),
            _ => false,
        };
        if unsaved && !std::mem::replace(&mut self.model.discarding, true) {
            self.model.say(Tone::Warn, "Your text is not saved. esc again discards it; ctrl-s saves it.");
        } else {
            (self.model.mode, self.model.discarding) = (Mode::Browse, false);
        }
    }

    pub(super) fn edited(&mut self, text: Result<String, String>) {
        match (text, focused(&mut self.model.mode)) {
            (Ok(text), Some((area, multi_line))) => {
                *area = editors::area(&if multi_line { text } else { one_line(&text) })
            }
            (Err(why), _) => self.model.say(Tone::Bad, why),
            _ => {}
        }
    }
}
