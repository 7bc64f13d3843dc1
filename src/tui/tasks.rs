//! The thread that stages, plans and applies, one task at a time.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::job_form::Placement;
use super::model::{Planned, Staged};
use super::trial::PlannedTrial;
use super::{Found, JobToEdit, Msg, Remedy, Staging, Task, form_changes};
use crate::engine::{Engine, Request};
use crate::engine::{Event, Report};
use crate::home::{Home, Reader};
use crate::model::trial::Trial;
use crate::model::{Error, ProfileName, Result, RowId};
use crate::plan::{Change, DoorKind, Phase, Plan, Row, Step, Typed, notepad};
use crate::query::search::{self, Match, Search};
use crate::query::{changes, note_history};
use crate::text::plural;
use crate::text::tone::Tone;

/// A search shows this many hits from each database, and says so.
pub const HITS_EACH: usize = 1_000;

pub struct Tasks {
    pub engine: Arc<Engine>,
    setup: Option<SetupFile>,
    pub stop: Arc<AtomicBool>,
}

impl Tasks {
    pub fn new(engine: Arc<Engine>, setup: Option<SetupFile>) -> Self {
        Self {
            engine,
            setup,
            stop: Arc::default(),
        }
    }

    pub fn run(&self, task: Task, send: &dyn Fn(Msg)) {
        match task {
            Task::Plan { first, left_out } => {
                send(Msg::Planned(Box::new(self.plan(first, left_out))))
            }
            Task::Apply(confirmed, request) => {
                let watch = |event| send(Msg::Progress(event));
                let report = self.engine.apply(&confirmed, &request, &watch, &self.stop);
                send(Msg::Applied(report))
            }
            Task::PlanTrial {
                job,
                typed,
                placement,
                without_tools,
            } => send(Msg::TrialPlanned(self.plan_trial(
                &job,
                &typed,
                &placement,
                without_tools,
            ))),
            Task::Try(confirmed, draft) => {
                let watch = |_: &_, trial: &Trial| send(Msg::Trying(Box::new(trial.clone())));
                let trial = self.engine.try_out(&confirmed, &draft, &watch, &self.stop);
                send(Msg::Tried(Box::new(trial)))
            }
        }
    }

    /// A refusal is an error, which the form shows.
    fn plan_trial(
        &self,
        job: &JobToEdit,
        typed: &Typed,
        placement: &Placement,
        without_tools: bool,
    ) -> Result<PlannedTrial> {
        self.engine.require_writable()?;
        let reader = self.engine.reader();
        let staged = self.engine.ledger.state()?.staged;
        let mut draft = form_changes::draft(&reader, job, typed, placement, &staged)?;
        draft.without_tools = without_tools;
        let plan = self.engine.plan_trial(&reader, &draft);
        match plan.rows.iter().find(|row| row.step == Step::Blocked) {
            Some(refused) => Err(Error::needs_operator(&refused.detail)),
            None => Ok(PlannedTrial {
                draft,
                plan: Arc::new(plan),
            }),
        }
    }

    /// Runs beside the other tasks, so that nothing waits for Hermes to notice.
    pub fn await_stops(&self, plan: &Plan, mut report: Report, send: &dyn Fn(Msg)) {
        let tell = |event| {
            if let Event::Finished { row, outcome } = event
                && let Some(stop) = plan.rows.iter().find(|it| it.id == row)
            {
                send(Msg::RunEnded(row, stop.key.clone(), outcome));
            }
        };
        self.engine
            .await_stops(plan, &mut report, &tell, &AtomicBool::new(false));
        if let Some(error) = report.stopped {
            send(Msg::Say(Tone::Bad, error.sentence()));
        }
    }

    fn plan(&self, staging: Option<Staging>, left_out: BTreeSet<RowId>) -> Planned {
        let engine = &self.engine;
        let reader = self.engine.reader();
        let mut staged = staging.map(|staging| self.stage(&reader, staging));
        if let (Some(why), Some(Ok((said, alone)))) =
            (self.unstage_what_is_done(&reader), &mut staged)
        {
            *said = Staged::Nothing(why);
            alone.clear();
        }
        let plan_for = |request: Request| {
            engine
                .plan(&reader, &request)
                .map(|plan| (Arc::new(plan), request))
        };
        let setup = self
            .setup
            .as_ref()
            .map(|file| engine.load_setup(&file.path, &file.parameters))
            .transpose();
        let plan = setup.and_then(|setup| {
            plan_for(Request {
                staged: true,
                declare: setup.is_some(),
                setup,
                left_out,
                changes: Vec::new(),
            })
        });
        let offer = staged
            .iter()
            .flatten()
            .filter(|(_, alone)| !alone.is_empty())
            .find_map(|(_, alone)| {
                let others = engine.ledger.state().ok()?.staged;
                let left_out = others.iter().map(Change::id);
                let request = Request {
                    staged: true,
                    left_out: left_out.filter(|id| !alone.contains(id)).collect(),
                    ..Request::default()
                };
                plan_for(request).ok()
            });
        let door = engine
            .require_writable()
            .and_then(|()| engine.abilities(&reader))
            .map(|abilities| abilities.name);
        let is_files = engine.door == DoorKind::Files;
        Planned {
            door: door.map(|name| if is_files { "files".into() } else { name }),
            redactor: reader.redactor().clone(),
            plan,
            staged: staged.map(|staged| staged.map(|(said, _)| said)),
            offer,
        }
    }

    /// Unstages the rows that have nothing left to do, and says so of the last of them.
    fn unstage_what_is_done(&self, reader: &Reader) -> Option<String> {
        let state = self.engine.ledger.state().ok()?;
        if state.staged.is_empty() || !state.intents.is_empty() {
            return None;
        }
        let plan = self
            .engine
            .plan(
                reader,
                &Request {
                    staged: true,
                    ..Request::default()
                },
            )
            .ok()?;
        // What a row about ownership does depends on the setup, which this plan lacks.
        let is_done = |row: &&Row| row.step == Step::Converged && row.phase != Phase::Ownership;
        let done: Vec<&Row> = plan.rows.iter().filter(is_done).collect();
        let last = done.last()?;
        let ids: Vec<RowId> = done.iter().map(|row| row.id.clone()).collect();
        self.engine.restage(reader, &ids, &[]).ok()?;
        let is_all = done.len() == plan.rows.len();
        is_all.then(|| format!("There is nothing to do for {}: {}.", last.key, last.detail))
    }

    /// What to tell the operator, and the ids of the rows to offer at once.
    fn stage(&self, reader: &Reader, staging: Staging) -> Result<(Staged, Vec<RowId>), Error> {
        let (remove, add, alone) = match staging {
            Staging::Add(changes) => (Vec::new(), changes, false),
            Staging::Remove(ids) => (ids, Vec::new(), false),
            Staging::Remedy(remedy) => (Vec::new(), self.changes_for(reader, &remedy)?, false),
            Staging::Acknowledge(keys, true) => {
                self.engine.acknowledge(&keys, None)?;
                return Ok((
                    Staged::Acknowledged("Acknowledged until it clears."),
                    Vec::new(),
                ));
            }
            Staging::Acknowledge(ids, false) => {
                self.engine.unacknowledge(&ids)?;
                return Ok((
                    Staged::Acknowledged("It is no longer acknowledged."),
                    Vec::new(),
                ));
            }
            Staging::Dismiss(obligation, is_dismissed) => {
                self.engine.dismiss(&[obligation], is_dismissed)?;
                let said = if is_dismissed {
                    "Dismissed. It stays in the whole list, where it can be brought back."
                } else {
                    "It is owed again."
                };
                return Ok((Staged::Acknowledged(said), Vec::new()));
            }
            Staging::Edited(change) => (Vec::new(), vec![change], true),
            Staging::Job(job, fields, placement) => {
                let staged = self.engine.ledger.state()?.staged;
                let changes = form_changes::changes(reader, &job, &fields, &placement, &staged)?;
                (Vec::new(), changes, true)
            }
        };
        self.engine.restage(reader, &remove, &add)?;
        let said = if add.is_empty() {
            format!("Unstaged {}", plural(remove.len(), "row"))
        } else {
            format!("Staged {}", plural(add.len(), "row"))
        };
        let offered = if alone { &add[..] } else { &[] };
        Ok((Staged::Rows(said), offered.iter().map(Change::id).collect()))
    }

    fn changes_for(&self, reader: &Reader, remedy: &Remedy) -> Result<Vec<Change>, Error> {
        match remedy {
            Remedy::Revert(change) => self.engine.inverse(reader, change),
            Remedy::BringBack(jobs) => jobs
                .iter()
                .map(|job| self.engine.bring_back(reader, job))
                .collect(),
            Remedy::RestoreNotes(job, before) => {
                let history = changes::of_notes(reader, job, self.engine.clock().now);
                let then =
                    note_history::as_of(&history, note_history::moment_before(&history, before));
                Ok(notepad::restoring(reader, job, &then)?)
            }
            Remedy::ReclaimNotes(job) => Ok(notepad::reclaiming(reader, job)?),
            Remedy::RestorePrompt(job) => Ok(vec![self.engine.restore_prompt(reader, job)?]),
        }
    }
}

/// Searches every message and output, until it is done or `cancelled`.
pub fn search(
    home: &Home,
    scope: Option<ProfileName>,
    text: &str,
    cancelled: &AtomicBool,
    send: &dyn Fn(Msg),
) {
    let told = std::cell::Cell::new(Instant::now());
    let progress = |profile: &ProfileName, done: f64| {
        if told.get().elapsed().as_millis() > 250 {
            told.set(Instant::now());
            send(Msg::Found(
                text.into(),
                Found::Searching(format!("{profile}, {:.0}%", done * 100.0)),
            ));
        }
        !cancelled.load(Ordering::Relaxed)
    };
    let reader = Reader::new(&Home {
        scope,
        ..home.clone()
    });
    let search = Search {
        text,
        limit: HITS_EACH,
        ignore_index: false,
        progress: &progress,
    };
    if let Some(messages) = search::search(&reader, &search)
        && let Some(outputs) = search::search_outputs(&reader, &search)
    {
        let mut hits: Vec<_> = outputs
            .into_iter()
            .map(Match::Output)
            .chain(messages.into_iter().map(Match::Message))
            .collect();
        hits.sort_by_key(|hit| std::cmp::Reverse(hit.at()));
        send(Msg::Found(text.into(), Found::Hits(Arc::new(hits))));
    }
}

#[derive(Clone, Debug)]
pub struct SetupFile {
    pub path: PathBuf,
    pub parameters: Vec<(String, String)>,
}
