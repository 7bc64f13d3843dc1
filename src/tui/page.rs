//! What the interface asks the reader thread for, and what it gets back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::job_form::Choices;
use super::models_form::ModelsToEdit;
use super::note_editor::NoteToEdit;
use super::place::Way;
use super::{Destination, JobToEdit, KeyAction, Lens, Line, Place, Sort};
use crate::engine::RowOutcome;
use crate::lists::Heading;
use crate::model::{Error, JobRef, PastChange, ProfileName, RowId, Time};
use crate::plan::{Change, Plan};
use crate::query::search::Match;
use crate::text::tone::Tone;
use crate::text::{Redactor, Shown};

#[derive(Clone, Debug)]
pub struct Ask {
    pub ticket: u64,
    pub place: Place,
    pub filter: String,
    pub problems_only: bool,
    pub unfolded: bool,
    pub lens: Lens,
    pub sort: Option<Sort>,
    pub marks: Arc<BTreeSet<Marked>>,
    /// The profile of a job form that is open and does not yet have its choices.
    pub form_for: Option<ProfileName>,
    /// The selected row: by its key where that is known and still there, else by its place.
    pub key: Option<u64>,
    pub index: usize,
    /// The most rows that a list can have on screen.
    pub height: usize,
    pub width: usize,
    pub text_width: usize,
    pub shared: Arc<Shared>,
}

/// What the interface knows and the screens need. A new value makes them start afresh.
#[derive(Clone, Debug, Default)]
pub struct Shared {
    pub scope: Option<ProfileName>,
    pub reveal: bool,
    /// `None` until the first plan has been made.
    pub plan: Option<Result<Arc<Plan>, Error>>,
    /// How the rows of the last apply went.
    pub outcomes: BTreeMap<RowId, RowOutcome>,
    pub search: Option<Found>,
    /// How often the operator has silenced a finding, or undone that.
    pub acknowledgements: usize,
}

#[derive(Clone, Debug)]
pub enum Found {
    Searching(String),
    Hits(Arc<Vec<Match>>),
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub ticket: u64,
    pub now: Time,
    /// This step of the breadcrumbs.
    pub title: Shown,
    /// The home in a line.
    pub summary: Vec<Count>,
    /// A fuller page follows without being asked for.
    pub is_unfinished: bool,

    /// Lines above the list: what is wrong, or a timeline.
    pub banner: Vec<Line>,
    pub table: Option<Table>,
    /// The selected row's detail, or the whole of a text page.
    pub text: Vec<Line>,
    /// The lines on which search hits start, and the line to open at.
    pub hits: Vec<usize>,
    pub start: Option<usize>,
    /// New lines may arrive at the end.
    pub live: bool,
    pub offers: Vec<Offer>,
    /// Labelled values; `c` copies the first.
    pub copy: Vec<(&'static str, Shown)>,
    pub profiles: Vec<ProfileName>,
    /// For the form that asked.
    pub choices: Option<Choices>,
    pub checklist: Option<super::checklist::Checklist>,
    /// Those that jobs use, while a filter asks for one.
    pub providers: BTreeSet<String>,
}

/// A part of the header's summary.
#[derive(Clone, Debug)]
pub struct Count {
    pub line: Line,
    /// For a narrow screen.
    pub short: Line,
    /// The key that lists what it counts.
    pub key: Option<KeyAction>,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub columns: Vec<Heading>,
    /// After the filter, and before it.
    pub total: usize,
    pub unfiltered: usize,
    /// A window of the rows, and where it starts.
    pub first: usize,
    pub rows: Vec<Arc<TableRow>>,
    pub selected: usize,
    /// What to say when there are no rows.
    pub empty: (Tone, String),
    pub grid: Option<Grid>,
    /// The share of the items that has been filtered and sorted, until all have.
    pub progress: Option<f64>,
    pub is_descending: bool,
    /// The fields that its filter takes.
    pub fields: Vec<String>,
}

/// Makes a table a chart: each row is one line, and the selection is a cell of it.
#[derive(Clone, Debug, Default)]
pub struct Grid {
    /// In place of the columns' titles.
    pub heading: Line,
    /// The width of a row's name, and the selected cell's distance from the row's start.
    pub names: usize,
    pub cursor: Option<usize>,
}

impl Table {
    pub fn row(&self, index: usize) -> Option<&TableRow> {
        self.rows
            .get(index.checked_sub(self.first)?)
            .map(|row| &**row)
    }
}

#[derive(Clone, Debug, Default)]
pub struct TableRow {
    pub key: u64,
    pub cells: Vec<Line>,
    /// What marking this row marks.
    pub mark: Option<Marked>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Marked {
    Job(JobRef),
    /// By its key, in the notepad that is open.
    Note(String),
}

impl Marked {
    pub fn job(&self) -> Option<&JobRef> {
        match self {
            Self::Job(job) => Some(job),
            Self::Note(_) => None,
        }
    }
}

/// What the keys do here, as a screen gathers it.
#[derive(Clone, Debug, Default)]
pub struct Links {
    pub offers: Vec<Offer>,
    copy: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug)]
pub struct Offer {
    pub action: KeyAction,
    pub hint: &'static str,
    pub response: Response,
}

#[derive(Clone, Debug)]
pub enum Response {
    Go(Destination),
    /// Looks at another part of the timeline, and perhaps at the row with this key.
    Look(Lens, Option<u64>),
    /// Goes to a neighbour of this place, which `esc` does not retrace.
    Step(Place),
    /// Marks these rows, or unmarks them if all are marked.
    Mark(Arc<[Marked]>),
    /// Asks which profile these jobs are to move to.
    Move(Vec<JobRef>),
    Stage(Vec<Change>),
    Unstage(Vec<RowId>),
    Remedy(Remedy),
    /// Silences the finding with this id, or with `false` lets it be heard again.
    Acknowledge(Vec<String>, bool),
    /// Stops counting a message as owed, or with `false` counts it again.
    Dismiss(Arc<crate::model::Obligation>, bool),
    /// Includes the plan row with this id, or leaves it out.
    Toggle(RowId),
    EditNote(Box<NoteToEdit>),
    EditJob(Box<JobToEdit>),
    EditModels(Box<ModelsToEdit>),
    OpenHost(String),
    /// The key cannot work here, for this reason.
    Explain(String),
}

/// Changes that are worked out from the home's history.
#[derive(Clone, Debug)]
pub enum Remedy {
    Revert(Box<PastChange>),
    BringBack(Vec<JobRef>),
    RestorePrompt(JobRef),
    /// Gives a job its whole notepad as it was before this change.
    RestoreNotes(JobRef, Box<PastChange>),
    /// Moves the notes under a job's name to its id.
    ReclaimNotes(JobRef),
}

impl Response {
    pub fn writes(&self) -> bool {
        matches!(
            self,
            Self::Stage(_)
                | Self::Move(_)
                | Self::Remedy(_)
                | Self::EditNote(_)
                | Self::EditJob(_)
                | Self::EditModels(_)
        )
    }
}

impl Page {
    pub fn with_links(self, links: Links, redactor: &Redactor) -> Self {
        let copy = links
            .copy
            .into_iter()
            .map(|(label, value)| (label, redactor.show(value)))
            .collect();
        Self {
            offers: links.offers,
            copy,
            ..self
        }
    }
}

impl Links {
    /// The first offer for an action stands.
    pub fn offer(&mut self, action: KeyAction, hint: &'static str, response: Response) {
        if self.offers.iter().all(|offer| offer.action != action) {
            self.offers.push(Offer {
                action,
                hint,
                response,
            });
        }
    }

    pub fn go(&mut self, action: KeyAction, hint: &'static str, to: impl Way) {
        if let Some(to) = to.destination() {
            self.offer(action, hint, Response::Go(to));
        }
    }

    /// Offers a place under the key that leads to such a place on every screen.
    pub fn follow(&mut self, to: impl Way) {
        let Some(to) = to.destination() else { return };
        let (action, hint) = match to.place {
            Place::Jobs => (KeyAction::Job, "job"),
            Place::Fires(_) => (KeyAction::Fire, "fires"),
            Place::Fire(..) => (KeyAction::Fire, "fire"),
            Place::Notepad(_) => (KeyAction::Notepad, "notepad"),
            Place::Logs(_) => (KeyAction::Logs, "log"),
            Place::History(_) => (KeyAction::Changes, "history"),
            Place::Transcript(..) => (KeyAction::Session, "session"),
            Place::Output(_) => (KeyAction::Output, "output"),
            Place::Compare(_) => (KeyAction::Compare, "diff"),
            Place::Bindings => (KeyAction::Binding, "binding"),
            Place::Obligations => (KeyAction::Obligations, "obligations"),
            Place::Raw(..) => (KeyAction::Raw, "raw"),
            _ => (KeyAction::Open, "open"),
        };
        self.go(action, hint, to);
    }

    pub fn open(&mut self, hint: &'static str, to: impl Way) {
        self.go(KeyAction::Open, hint, to);
    }

    /// Only puts a key in the footer. `update` knows what it does, and never follows the offer.
    pub fn advertise(&mut self, action: KeyAction, hint: &'static str) {
        self.go(action, hint, Place::Jobs);
    }

    pub fn unstage(&mut self, rows: Vec<RowId>) {
        self.offer(KeyAction::Unstage, "unstage", Response::Unstage(rows));
    }

    pub fn stage(&mut self, action: KeyAction, hint: &'static str, change: Change) {
        self.offer(action, hint, Response::Stage(vec![change]));
    }

    pub fn copyable(&mut self, label: &'static str, value: Option<impl ToString>) {
        self.copy
            .extend(value.map(|value| (label, value.to_string())));
    }
}

/// What the reader thread notices between two requests.
#[derive(Clone)]
pub enum News {
    /// A finding that has just opened.
    Error(String),
    NotRecording(String),
}
