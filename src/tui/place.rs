//! The places that the operator can be.

use crate::lists::jobs::job_key;
use crate::model::{DAY, FireKey, HOUR, JobRef, ProfileName, SessionRef, Time};
use crate::query::costs::Grouping;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Jobs,
    /// All fires, or one job's.
    Fires(Option<JobRef>),
    Timeline,
    Agenda,
    /// One row a chat.
    Bindings,
    /// The sessions that a chat has had, by the profile whose database holds them and its session key.
    ChatSessions(ProfileName, String),
    Obligations,
    Profiles,
    Plan,
    /// Of everything, or of one job.
    History(Option<JobRef>),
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
    /// What changed in an output since the job's one before.
    Compare(String),
    Costs(Grouping),
    /// A title, and a record as YAML.
    Raw(String, String),
    Files(ProfileName),
    Logs(LogsOf),
    Fleet,
}

impl Place {
    pub const TABS: [(&'static str, Self); 8] = [
        ("Jobs", Self::Jobs),
        ("Fires", Self::Fires(None)),
        ("Timeline", Self::Timeline),
        ("Bindings", Self::Bindings),
        ("Obligations", Self::Obligations),
        ("Profiles", Self::Profiles),
        ("Plan", Self::Plan),
        ("History", Self::History(None)),
    ];
    /// Reached through the palette, beside the tabs.
    pub const OTHERS: [(&'static str, Self); 5] = [
        ("Costs", Self::Costs(Grouping::Chat)),
        ("Agenda", Self::Agenda),
        ("Trash", Self::Trash),
        ("Findings", Self::Findings),
        ("Sessions", Self::Sessions),
    ];

    pub fn named() -> impl Iterator<Item = (&'static str, Self)> {
        Self::TABS.into_iter().chain(Self::OTHERS)
    }

    /// What it lists, in a few plain words.
    pub fn about(&self) -> &'static str {
        match self {
            Self::Jobs => "cron jobs",
            Self::Fires(_) => "each run of a job, and how it ended",
            Self::Timeline => "when jobs were due",
            Self::Agenda => "what runs next",
            Self::Bindings => "each chat, and how its conversation stands",
            Self::ChatSessions(..) => "the conversations that a chat has had",
            Self::Obligations => "messages that Hermes sent, or owes",
            Self::Profiles => "the agents of this home",
            Self::Plan => "changes that wait to be applied",
            Self::History(_) => "who changed what",
            Self::Trash => "deleted jobs that can be restored",
            Self::Findings => "what is wrong, and what to do",
            Self::Sessions => "every conversation",
            Self::Costs(Grouping::Chat) => "what jobs and chats have cost in 30 days",
            Self::Costs(_) => "what runs have cost in 30 days",
            Self::Search(_) => "messages and outputs that hold the text",
            Self::Notepad(_) => "what a job keeps between runs",
            Self::Fire(..)
            | Self::Transcript(..)
            | Self::Output(_)
            | Self::Compare(_)
            | Self::Raw(..)
            | Self::Files(_)
            | Self::Logs(_)
            | Self::Fleet => "",
        }
    }

    /// A page of text rather than a list.
    pub fn is_text(&self) -> bool {
        matches!(
            self,
            Self::Fire(..)
                | Self::Transcript(..)
                | Self::Output(_)
                | Self::Compare(_)
                | Self::Raw(..)
                | Self::Files(_)
                | Self::Logs(_)
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LogsOf {
    Profile(ProfileName),
    Job(JobRef),
    Fire(JobRef, FireKey),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    pub column: usize,
    pub is_reversed: bool,
}

/// The part of the timeline that is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lens {
    /// A position in [`Lens::ZOOMS`].
    pub zoom: usize,
    /// The middle of the view, once it has been moved away from the present.
    pub centre: Option<Time>,
    /// Until it is moved, the cursor is on each job's latest trouble.
    pub cursor: Option<Time>,
}

impl Lens {
    /// How far back each zoom looks.
    pub const ZOOMS: [(i64, &'static str); 7] = [
        (HOUR, "1 hour"),
        (6 * HOUR, "6 hours"),
        (DAY, "1 day"),
        (3 * DAY, "3 days"),
        (7 * DAY, "7 days"),
        (30 * DAY, "30 days"),
        (90 * DAY, "90 days"),
    ];
}

impl Default for Lens {
    /// Three days, so that Monday morning shows the weekend.
    fn default() -> Self {
        Self {
            zoom: 3,
            centre: None,
            cursor: None,
        }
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

/// Where a key leads, if anywhere.
pub trait Way {
    fn destination(self) -> Option<Destination>;
}

impl<T: Into<Destination>> Way for T {
    fn destination(self) -> Option<Destination> {
        Some(self.into())
    }
}

impl<T: Into<Destination>> Way for Option<T> {
    fn destination(self) -> Option<Destination> {
        self.map(Into::into)
    }
}

impl Place {
    pub fn job(job: &JobRef) -> Destination {
        Self::Jobs.at_row(job_key(job))
    }

    pub fn filtered(self, text: impl Into<String>) -> Destination {
        let text = text.into();
        Destination {
            // A chat's id must not be taken for a field.
            filter: if text.contains(':') {
                format!("\"{text}\"")
            } else {
                text
            },
            ..self.into()
        }
    }

    pub fn of_profile(self, name: &ProfileName) -> Destination {
        Destination {
            filter: format!("profile:{name}"),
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
