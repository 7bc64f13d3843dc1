//! The thread that stages, plans and applies, one task at a time.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::model::{Planned, Staged};
use super::{Found, Msg, Remedy, Staging, Task};
use crate::engine::{Engine, Request};
use crate::engine::{Event, Report};
use crate::home::{Home, Reader};
use crate::model::{Error, ProfileName, Result, RowId, Time};
use crate::plan::Plan;
use crate::plan::notepad;
use crate::plan::{Change, DoorKind, typed};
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
        let staged = staging.map(|staging| self.stage(&reader, staging));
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

    /// What to tell the operator, and the ids of the rows to offer at once.
    fn stage(&self, reader: &Reader, staging: Staging) -> Result<(Staged, Vec<RowId>), Error> {
        let (remove, add, alone) = match staging {
            Staging::Add(changes) => (Vec::new(), changes, false),
            Staging::Remove(ids) => (ids, Vec::new(), false),
            Staging::Remedy(remedy) => (Vec::new(), self.changes_for(reader, &remedy)?, false),
            Staging::Acknowledge(keys, true) => {
                self.engine.acknowledge(&keys, None)?;
                return Ok((
                    Staged::Acknowledged("Silenced until it clears."),
                    Vec::new(),
                ));
            }
            Staging::Acknowledge(ids, false) => {
                self.engine.unacknowledge(&ids)?;
                return Ok((Staged::Acknowledged("It is heard again."), Vec::new()));
            }
            Staging::Edited(change) => (Vec::new(), vec![change], true),
            Staging::Job(draft, fields) => {
                let staged = self.engine.ledger.state()?.staged;
                let now = Time::now();
                let mut changes = Vec::new();
                for (job, seen) in draft.editing.iter().chain(&draft.several) {
                    changes.push(
                        typed::edit(reader, job, Some(seen), &fields, now)?.on_top_of(&staged),
                    );
                }
                if changes.is_empty() {
                    let original = draft.copy_of.as_ref().and_then(|job| reader.job(job));
                    let paused = original.is_some_and(|job| !job.enabled);
                    changes.push(typed::add(
                        reader,
                        &draft.profile,
                        &fields,
                        paused,
                        original,
                        now,
                    )?);
                }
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
