//! The form for a profile's models, while it is being typed in.

use ratatui_textarea::TextArea;

use super::editors::{area, text};
use crate::model::ProfileName;
use crate::plan::models::Models;
use crate::plan::{Change, Refusal, Sealed};
use crate::text::Redactor;

/// Each field's label and hint.
pub const FIELDS: [(&str, &str); 3] = [
    ("model", "for its chats, and for jobs that pin none"),
    ("provider", "whichever Hermes finds"),
    ("cron model", "for its jobs alone; else the model above"),
];

#[derive(Clone, Debug)]
pub struct ModelsToEdit {
    pub profile: ProfileName,
    pub initial: Models,
    pub seen: Sealed,
}

pub struct ModelsForm {
    pub subject: ModelsToEdit,
    initial: [String; 3],
    pub areas: [TextArea<'static>; 3],
    pub focus: usize,
}

impl ModelsForm {
    pub fn open(subject: ModelsToEdit, redactor: &Redactor) -> Self {
        let Models {
            model,
            provider,
            cron_model,
        } = &subject.initial;
        let initial = [model, provider, cron_model].map(|name| {
            redactor
                .show(name.as_deref().unwrap_or_default())
                .inert()
                .to_string()
        });
        Self {
            areas: initial.each_ref().map(|name| area(name)),
            initial,
            subject,
            focus: 0,
        }
    }

    pub fn change(&self) -> Result<Change, Refusal> {
        let changed =
            |at: usize| Some(text(&self.areas[at])).filter(|typed| *typed != self.initial[at]);
        match [0, 1, 2].map(changed) {
            [None, None, None] => Err(Refusal::invalid("nothing has been changed")),
            [model, provider, cron_model] => Models {
                model,
                provider,
                cron_model,
            }
            .change(&self.subject.profile, &self.subject.seen),
        }
    }
}
