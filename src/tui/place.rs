//! The places that the operator can be.

use crate::model::ids::{FireKey, JobRef, ProfileName, SessionRef};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Jobs,
    /// All fires, or one job's.
    Fires(Option<JobRef>),
    Agenda,
    Bindings,
    Obligations,
    Profiles,
    Plan,
    History,
    Trash,
    Findings,
    Sessions,
    Search(String),
    Notepad(JobRef),
    /// A job's fire, by its key or by the id of its first session.
    Fire(JobRef, FireKey),
    /// A conversation, opened at a message.
    Transcript(SessionRef, Option<i64>),
    /// By its path from the root home.
    Output(String),
    /// A title, and a record as YAML.
    Raw(String, String),
    Files(ProfileName),
    Fleet,
}

impl Place {
    pub const TABS: [(&'static str, Self); 8] = [
        ("Jobs", Self::Jobs),
        ("Fires", Self::Fires(None)),
        ("Agenda", Self::Agenda),
        ("Bindings", Self::Bindings),
        ("Obligations", Self::Obligations),
        ("Profiles", Self::Profiles),
        ("Plan", Self::Plan),
        ("History", Self::History),
    ];
    /// Reached through the palette, beside the tabs.
    pub const OTHERS: [(&'static str, Self); 3] = [
        ("Trash", Self::Trash),
        ("Findings", Self::Findings),
        ("Sessions", Self::Sessions),
    ];

    /// A page of text rather than a list.
    pub fn is_text(&self) -> bool {
        matches!(
            self,
            Self::Fire(..)
                | Self::Transcript(..)
                | Self::Output(_)
                | Self::Raw(..)
                | Self::Files(_)
        )
    }
}

/// A place, with the filter and the row to arrive on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub place: Place,
    pub filter: String,
    pub row: Option<u64>,
}

impl From<Place> for Destination {
    fn from(place: Place) -> Self {
        Self {
            place,
            filter: String::new(),
            row: None,
        }
    }
}

impl Place {
    pub fn filtered(self, filter: impl Into<String>) -> Destination {
        Destination {
            filter: filter.into(),
            ..self.into()
        }
    }

    pub fn at_row(self, key: u64) -> Destination {
        Destination {
            row: Some(key),
            ..self.into()
        }
    }
}
