//! The interface's whole state, the messages that change it and the effects that it asks for.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use crossterm::event::Event;

use super::config::Config;
use super::doc::Piece;
use super::job_form::Placement;
use super::models_form::ModelsForm;
use super::page::Marked;
use super::trial::{PlannedTrial, TrialScreen, TrialStage};
use super::{
    Ask, Destination, Doc, Found, JobForm, JobToEdit, Lens, Line, News, NoteEditor, Page, Place,
    Remedy, Shared, Sort, Table,
};
use crate::engine::{Event as Progress, Report, Request};
use crate::ledger::drafts::{Draft, DraftKey};
use crate::lists::Heading;
use crate::model::trial::Trial;
use crate::model::{Clock, JobRef, ProfileName, Result, RowId};
use crate::plan::row::RowOutcome;
use crate::plan::trial;
use crate::plan::{Change, Confirmed, Plan, Typed};
use crate::text::table::Widths;
use crate::text::tone::Tone;
use crate::text::{Redactor, Shown};

pub enum Msg {
    Input(Event),
    Page(Box<Page>),
    /// Something that the plan rests on has changed.
    Replan,
    Planned(Box<Planned>),
    Progress(Progress),
    Applied(Result<Report>),
    TrialPlanned(Result<PlannedTrial>),
    /// A trial as far as it has got.
    Trying(Box<Trial>),
    Tried(Box<Result<Trial>>),
    /// A run that was stopped has ended, with the name of its job.
    RunEnded(RowId, String, RowOutcome),
    Found(String, Found),
    /// The text from `$EDITOR`.
    Edited(Result<String>),
    Say(Tone, String),
    News(News),
    /// A signal, or the loss of the terminal.
    Stop,
}

/// The answer to every task but an apply.
pub struct Planned {
    /// The door's name, or why the home is read-only.
    pub door: Result<String>,
    pub redactor: Redactor,
    pub plan: Result<(Arc<Plan>, Request)>,
    /// How staging went, if that was the task.
    pub staged: Option<Result<Staged>>,
    /// The plan of the staged row alone, to be offered at once.
    pub offer: Option<(Arc<Plan>, Request)>,
}

/// With what to tell the operator.
pub enum Staged {
    Rows(String),
    /// What was asked for is so already.
    Nothing(String),
    Acknowledged(&'static str),
}

pub enum Effect {
    Read(Box<Ask>),
    Run(Box<Task>),
    StopApply,
    /// Waits, on a thread of its own, for the runs that this plan has stopped.
    AwaitStops(Arc<Plan>, Report),
    Bell,
    /// Starts a search, or only cancels the last one.
    Search(Option<String>, Option<ProfileName>),
    Copy(Shown),
    /// Hands one field of a draft to `$EDITOR`.
    ExternalEditor {
        draft: DraftKey,
        field: String,
        text: String,
    },
    /// Keeps a draft on disk, or with `None` discards it.
    KeepDraft(DraftKey, Option<Draft>),
    OpenHost(String),
}

/// Work for the thread that stages, plans and applies.
pub enum Task {
    Plan {
        first: Option<Staging>,
        left_out: BTreeSet<RowId>,
    },
    Apply(Confirmed, Request),
    PlanTrial {
        job: Box<JobToEdit>,
        typed: Typed,
        placement: Placement,
        without_tools: bool,
    },
    Try(Confirmed, trial::Draft),
}

pub enum Staging {
    Add(Vec<Change>),
    Remove(Vec<RowId>),
    /// Works out the changes, which takes too long to do for every row that is merely selected.
    Remedy(Remedy),
    /// Silences the troubles with these keys, or lets the findings with these ids be heard again.
    Acknowledge(Vec<String>, bool),
    Dismiss(Arc<crate::model::Obligation>, bool),
    /// From an editor: stage it, and offer to apply it at once.
    Edited(Change),
    Job(JobToEdit, Typed, Placement),
}

/// One step of the way that `esc` retraces.
#[derive(Default)]
pub struct View {
    pub place: Place,
    pub filter: String,
    /// The filter that it was opened with.
    pub preset: String,
    pub problems_only: bool,
    pub unfolded: bool,
    pub lens: Lens,
    pub sort: Option<Sort>,
    pub selected: usize,
    pub key: Option<u64>,
    pub top: usize,
    /// The first line shown of the detail or the text.
    pub scroll: usize,
    pub on_detail: bool,
    /// Stay at the end of a live text.
    pub following: bool,
    /// Go to the first hit when the next page arrives.
    pub seeking: bool,
    /// They only grow, so that columns do not jump while scrolling.
    pub widths: Widths,
    pub page: Option<Page>,
}

impl From<Destination> for View {
    fn from(Destination { place, filter, row }: Destination) -> Self {
        Self {
            // Obligations opens on what is still owed, unless the way there names a chat or a row.
            problems_only: place == Place::Obligations && filter.is_empty() && row.is_none(),
            place,
            preset: filter.clone(),
            filter,
            key: row,
            ..Self::default()
        }
    }
}

impl View {
    pub fn table(&self) -> Option<&Table> {
        self.page.as_ref()?.table.as_ref()
    }

    pub fn columns(&self) -> &[Heading] {
        self.table().map_or(&[], |table| &table.columns)
    }
}

pub enum Mode {
    Browse,
    Filter,
    Palette { typed: String, choice: usize },
    Help { at: usize },
    CopyField { choice: usize },
    Note(Box<NoteEditor>),
    Form(Box<JobForm>),
    Models(Box<ModelsForm>),
    Review(Box<Review>),
    Trial(Box<TrialScreen>),
}

impl Mode {
    pub fn palette(typed: &str) -> Self {
        Self::Palette {
            typed: typed.into(),
            choice: 0,
        }
    }
}

/// A plan on screen for consent, and then while it is applied.
pub struct Review {
    pub plan: Arc<Plan>,
    pub request: Request,
    pub typed: String,
    pub scroll: usize,
    pub stage: Stage,
    /// The operator asked to see what merely looks like a credential.
    pub revealed: bool,
    /// What each row is doing, or how it ended.
    pub progress: BTreeMap<RowId, Progress>,
}

pub enum Stage {
    Asking,
    Applying,
    Done(Result<Report>),
}

pub struct Model {
    pub config: Config,
    pub title: String,
    pub clock: Clock,
    pub size: (u16, u16),
    pub view: View,
    pub trail: Vec<View>,
    pub mode: Mode,
    pub shared: Arc<Shared>,
    pub door: Option<Result<String>>,
    pub redactor: Redactor,
    pub request: Request,
    pub left_out: BTreeSet<RowId>,
    pub marks: Arc<BTreeSet<Marked>>,
    /// The jobs for which the palette is asking where to move them.
    pub moving: Vec<JobRef>,
    pub flash: Option<Line>,
    /// `esc` or `ctrl-c` was pressed once in an editor with unsaved text.
    pub discarding: bool,
    /// An editor's text is on its way to the ledger.
    pub saving: bool,
    /// The form waits for the plan of its trial.
    pub planning_trial: bool,
    /// What has been typed into editors and not saved, in this run or an earlier one.
    pub drafts: BTreeMap<DraftKey, Draft>,
    pub ticket: u64,
    pub tasks_running: usize,
    pub plan_is_stale: bool,
    /// Input that must wait for an answer, so that typing ahead on a slow link acts on what it meant.
    pub waiting: VecDeque<Event>,
    pub stopping: bool,
}

impl Model {
    pub fn new(
        place: Place,
        title: String,
        scope: Option<ProfileName>,
        clock: Clock,
        config: Config,
    ) -> Self {
        Self {
            config,
            title,
            clock,
            size: (80, 24),
            view: Destination::from(place).into(),
            trail: Vec::new(),
            mode: Mode::Browse,
            shared: Arc::new(Shared {
                scope,
                ..Shared::default()
            }),
            door: None,
            redactor: Redactor::default(),
            request: Request::default(),
            left_out: BTreeSet::new(),
            marks: Arc::default(),
            moving: Vec::new(),
            flash: None,
            discarding: false,
            saving: false,
            planning_trial: false,
            drafts: BTreeMap::new(),
            ticket: 0,
            tasks_running: 0,
            plan_is_stale: false,
            waiting: VecDeque::new(),
            stopping: false,
        }
    }

    pub fn plan(&self) -> Option<&Arc<Plan>> {
        self.shared.plan.as_ref()?.as_ref().ok()
    }

    /// Where the way that `esc` retraces began.
    pub fn first_place(&self) -> &Place {
        &self.trail.first().unwrap_or(&self.view).place
    }

    pub fn is_fleet(&self) -> bool {
        *self.first_place() == Place::Fleet
    }

    /// The page on screen answers the latest request.
    pub fn is_current(&self) -> bool {
        self.view
            .page
            .as_ref()
            .is_some_and(|page| page.ticket == self.ticket)
    }

    /// The page is the whole answer, with no more of it to follow.
    pub fn is_complete(&self) -> bool {
        let page = self.view.page.as_ref();
        self.is_current() && page.is_some_and(|page| !page.is_unfinished)
    }

    pub fn is_applying(&self) -> bool {
        match &self.mode {
            Mode::Review(review) => matches!(review.stage, Stage::Applying),
            Mode::Trial(screen) => matches!(screen.stage, TrialStage::Running),
            _ => false,
        }
    }

    /// An apply finishes its row, and a trial clears up, before the program ends.
    pub fn is_finished(&self) -> bool {
        self.stopping && !self.is_applying()
    }

    pub fn say(&mut self, tone: Tone, text: impl AsRef<str>) {
        self.flash = Some(vec![self.piece(tone, text)]);
    }

    pub fn doc(&self, width: u16) -> Doc<'_> {
        Doc::new(width.into(), &self.redactor)
    }

    /// Text for one line of the screen.
    pub fn piece(&self, tone: Tone, text: impl AsRef<str>) -> Piece {
        (tone, self.redactor.show(text).inert())
    }
}
