//! Runs a confirmed plan: lock, plan again, then each row and the commit of its outcome.

use crate::door::Door;
use crate::door::files::FileDoor;
use crate::door::owner::Owner;
use crate::engine::Engine;
use crate::engine::Request;
use crate::engine::perform::Performed;
use crate::engine::perform::Performer;
use crate::failpoint;
use crate::ledger::Commit;
use crate::ledger::Lock;
use crate::ledger::State;
use crate::ledger::journal::Applied;
use crate::ledger::journal::Journalled;
use crate::ledger::whoami;
use crate::model::error::Error;
use crate::model::error::Result;
use crate::model::ids::JobId;
use crate::model::time::Time;
use crate::plan::Confirmed;
use crate::plan::Intent;
use crate::plan::abilities::DoorKind;
use crate::plan::base::Edit;
use crate::plan::base::NewIds;
use crate::plan::change::Change;
use crate::plan::row::Diff;
use crate::plan::row::Origin;
use crate::plan::row::Outcome;
use crate::plan::row::Row;
use crate::plan::row::Step;
use crate::plan::write::Write;
use crate::text::secret::Redactor;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Debug)]
pub struct RowOutcome {
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub job_id: Option<JobId>,
}

impl RowOutcome {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: Some(reason.into()), job_id: None }
    }
}

#[derive(Clone, Debug)]
pub enum Event {
    /// A row is under way, with what it is doing.
    Working {
        row: String,
        doing: String,
    },
    Finished {
        row: String,
        outcome: RowOutcome,
    },
}

#[derive(Clone, Debug)]
pub struct Report {
    /// By row id, for each row that apply took up.
    pub outcomes: BTreeMap<String, RowOutcome>,
    /// Why apply ended before its last row.
    pub stopped: Option<Error>,
}

impl Report {
    pub fn count(&self, outcome: Outcome) -> usize {
        self.outcomes.values().filter(|row| row.outcome == outcome).count()
    }

    pub fn summary(&self) -> String {
        let all = [Outcome::Applied, Outcome::NotApplied, Outcome::Refused, Outcome::Skipped, Outcome::Unknown];
        let said = all
            .into_iter()
            .filter(|outcome| self.count(*outcome) > 0)
            .map(|outcome| format!("{} {}", self.count(outcome), outcome.word()));
        said.collect::<Vec<_>>().join(", ")
    }
}

impl Engine {
    /// An error means that nothing was written. Once `stop` is set, the row under way is finished and the rest skipped.
    pub fn apply(
        &self,
        confirmed: &Confirmed,
        request: &Request,
        tell: &dyn Fn(Event),
        stop: &AtomicBool,
    ) -> Result<Report> {
        self.require_writable()?;
        let owner = Owner::of(&self.home.root).map_err(Error::needs_operator)?;
        let Lock(lock) = self.ledger.lock()?;
        failpoint::reach("locked");
        let (reader, mut state) = (self.reader(), self.ledger.state()?);
        let plan = self.plan_on(&reader, request, &state);
        if plan.hash != confirmed.plan().hash {
            let moved = Some(confirmed.plan().moved_in(&plan))
                .filter(|moved| !moved.is_empty())
                .unwrap_or(vec!["another apply changed the base".into()]);
            let message = format!("the plan is stale; since it was reviewed:\n  {}", moved.join("\n  "));
            return Err(
                Error::failed(reader.redactor().mask(&message)).hint("Nothing was written. Review the new plan.")
            );
        }
        let uses_door = plan.work().filter_map(Row::write).any(|write| !matches!(write, Write::Purge { .. }));
        let hermes = (self.door == DoorKind::Hermes && uses_door)
            .then(|| self.hermes(&owner))
            .transpose()
            .map_err(Error::failed)?;
        let mut door: Box<dyn Door> = match hermes {
            Some(hermes) => Box::new(hermes.open(&owner, &lock)),
            None => Box::new(FileDoor { owner: &owner }),
        };
        let via = hermes.map_or(if uses_door { "files" } else { "the ledger only" }, |hermes| &hermes.abilities.name);
        let header = Applied {
            generation: None,
            at: Time::now(),
            by: whoami(),
            door: via.into(),
            hash: plan.hash.clone(),
            rows: Vec::new(),
        };
        let mut writer = self.ledger.writer(reader.redactor())?;
        let settled = plan
            .rows
            .iter()
            .filter(|row| request.staged && row.included && row.step == Step::Converged && row.change().is_some());
        writer.restage(&settled.map(|row| row.id.clone()).collect::<Vec<_>>(), &[])?;

        let mut report = Report { outcomes: BTreeMap::new(), stopped: None };
        let (mut new_ids, mut written) = (NewIds::new(), BTreeSet::new());
        for row in plan.work() {
            if stop.load(Ordering::Relaxed) {
                report.stopped.get_or_insert_with(|| {
                    Error::failed("apply was interrupted").hint("Plan again to see what is left.")
                });
            }
            let failed_need = row
                .needs
                .iter()
                .any(|id| report.outcomes.get(id).is_some_and(|needed| needed.outcome != Outcome::Applied));
            let outcome = if report.stopped.is_some() {
                RowOutcome::new(Outcome::Skipped, "apply stopped before this row")
            } else {
                let row = bound(row, &new_ids);
                let mut performer = Performer {
                    engine: self,
                    door: &mut *door,
                    writer: &writer,
                    trash: &state.trash,
                    written: &written,
                    tell,
                    stop,
                };
                let performed = match row.write() {
                    _ if failed_need => Ok(Performed::without_intent(RowOutcome::new(
                        Outcome::Skipped,
                        "a row that it needs did not take effect",
                    ))),
                    Some(write) => performer.perform(&row, write),
                    None => Ok(Performed::without_intent(RowOutcome {
                        outcome: Outcome::Applied,
                        reason: None,
                        job_id: None,
                    })),
                };
                let mut performed = performed.unwrap_or_else(|error| {
                    Performed::without_intent(RowOutcome::new(
                        Outcome::Skipped,
                        report.stopped.insert(error).message.clone(),
                    ))
                });
                performed.result.reason =
                    performed.result.reason.map(|reason| reader.redactor().mask(&reason).into_owned());
                if let (Some(Write::Create { stand_in, .. }), Some(id)) = (row.write(), &performed.result.job_id) {
                    new_ids.insert(stand_in.clone(), id.clone());
                }
                written.extend(performed.result.job_id.clone().or(row.job_id.clone()));
                let (entry, base) = conclude(&bound(&row, &new_ids), &performed, &mut state, reader.redactor());
                failpoint::reach("read-back");
                let commit = closing(
                    self,
                    &row,
                    &performed,
                    &state,
                    Commit {
                        apply: &header,
                        entry: &entry,
                        base: &base,
                        close_intents: Vec::new(),
                        unstage: None,
                        untrash: None,
                    },
                );
                if let Err(error) =
                    writer.commit(&Commit { unstage: commit.unstage.filter(|_| request.staged), ..commit })
                {
                    let recovery = if performed.intent.is_some() { " The next plan shows its recovery." } else { "" };
                    report
                        .stopped
                        .get_or_insert(Error { hint: error.hint.clone().map(|hint| hint + recovery), ..error });
                    if row.write().is_none() {
                        performed.result = RowOutcome::new(Outcome::NotApplied, "the ledger could not be written");
                    }
                }
                failpoint::reach("committed");
                performed.result
            };
            tell(Event::Finished { row: row.id.clone(), outcome: outcome.clone() });
            report.outcomes.insert(row.id.clone(), outcome);
        }
        Ok(report)
    }
}

/// The row with the ids of the jobs created so far in place of their stand-ins.
fn bound(row: &Row, ids: &NewIds) -> Row {
    let mut row = row.clone();
    row.base.iter_mut().for_each(|edit| edit.bind(ids));
    if let Step::Write(write) = &mut row.step {
        write.bind(ids);
    }
    row
}

fn recovered<'a>(row: &Row, state: &'a State) -> Option<(&'a Intent, bool)> {
    let Origin::Recovery { intent, landed } = row.origin else { return None };
    state.intents.iter().find(|open| open.id == intent).map(|open| (open, landed))
}

/// The row's journal entry and the base edits that now hold, which are also made in `state`.
fn conclude(row: &Row, performed: &Performed, state: &mut State, redactor: &Redactor) -> (Journalled, Vec<Edit>) {
    let applied = performed.result.outcome == Outcome::Applied;
    let job_id = performed.result.job_id.clone().or(row.job_id.clone());
    let own = performed.intent.as_ref().map(|intent| (intent, true));
    let inverse = recovered(row, state)
        .or(own)
        .filter(|(_, landed)| *landed)
        .and_then(|(intent, _)| intent.inverse(job_id.as_ref()));
    let edits = if applied { row.base.clone() } else { Vec::new() };
    let earlier = |edit: &Edit| {
        (Edit { slot: edit.slot.clone(), entry: state.base.get(&row.profile, &edit.slot).cloned() }, edit.entry.clone())
    };
    let base: Vec<_> = edits.iter().map(earlier).collect();
    edits.iter().for_each(|edit| state.base.put(&row.profile, edit.clone()));
    let undoable = applied && (inverse.is_some() || !base.is_empty());
    let mask = |text: &Option<String>| text.as_ref().map(|text| redactor.mask(text).into_owned());
    let masked = |diff: &Diff| Diff::new(&diff.field, mask(&diff.before), mask(&diff.after));
    let entry = Journalled {
        profile: row.profile.clone(),
        key: row.key.clone(),
        job_id,
        action: row.action,
        detail: row.detail.clone(),
        outcome: performed.result.outcome,
        reason: performed.result.reason.clone(),
        diffs: row.diffs.iter().map(masked).collect(),
        undo: undoable.then(|| Change::Undo {
            profile: row.profile.clone(),
            key: row.key.clone(),
            inverse: inverse.map(Box::new),
            base,
        }),
    };
    (entry, edits)
}

/// Adds what the outcome closes: intents, the staged row, and a capture that Trash no longer needs.
fn closing<'a>(
    engine: &Engine,
    row: &'a Row,
    performed: &'a Performed,
    state: &'a State,
    mut commit: Commit<'a>,
) -> Commit<'a> {
    let applied = performed.result.outcome == Outcome::Applied;
    let own = performed.intent.as_ref().filter(|_| performed.settled).map(|intent| (intent, applied));
    for (intent, landed) in recovered(row, state).filter(|_| applied).into_iter().chain(own) {
        commit.close_intents.push(intent.id);
        commit.unstage = commit.unstage.or(intent.change.as_ref().filter(|_| landed).map(Change::id));
        commit.untrash = commit.untrash.or(match &intent.write {
            Write::Delete { .. } if !landed => intent.capture.as_deref(),
            Write::Restore { capture, .. } if landed => Some(capture),
            _ => None,
        });
    }
    // A job's record can come back without its outputs, as when an earlier jobs.json is copied in.
    commit.untrash = commit.untrash.filter(|capture| engine.ledger.is_redundant(capture, &engine.home));
    if applied {
        commit.unstage = commit.unstage.or(row.change().map(Change::id));
        if let Some(Write::Purge { capture }) = row.write() {
            commit.untrash = Some(capture);
        }
    }
    commit
}

/// Staging and leaving rows out, which only the interface does.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Options;
    use crate::home::Home;
    use crate::model::ids::JobRef;
    use crate::model::ids::ProfileName;
    use crate::plan::Consent;
    use crate::plan::row::Action;
    use std::path::Path;

    fn open(scratch: &Path) -> Engine {
        let options =
            Options { door: Some(DoorKind::Files), state_dir: Some(scratch.join("state")), ..Options::default() };
        Engine::new(Home::discover(Some(&scratch.join("home")), None, None).unwrap(), options).unwrap()
    }

    fn job(id: &str) -> JobRef {
        JobRef::new(&ProfileName::root(), &id.into())
    }

    /// A home with the jobs `a` and `b`, in which an engine that has since gone staged these changes.
    fn staging(changes: &[Change]) -> tempfile::TempDir {
        let scratch = tempfile::tempdir().unwrap();
        let jobs = ["a", "b"].map(|id| serde_json::json!({"id": id, "name": id, "prompt": "p", "schedule": {"kind": "interval", "minutes": 5}}));
        std::fs::create_dir_all(scratch.path().join("home/cron")).unwrap();
        std::fs::write(scratch.path().join("home/cron/jobs.json"), serde_json::json!({"jobs": jobs}).to_string())
            .unwrap();
        let engine = open(scratch.path());
        engine.restage(&engine.reader(), &[], changes).unwrap();
        scratch
    }

    fn actions(engine: &Engine, request: &Request) -> Vec<Action> {
        engine.plan(&engine.reader(), request).unwrap().rows.iter().map(|row| row.action).collect()
    }

    fn apply(engine: &Engine, request: &Request, consent: Consent<'_>) -> Report {
        let confirmed = engine.plan(&engine.reader(), request).unwrap().confirm(consent).unwrap();
        engine.apply(&confirmed, request, &|_| (), &AtomicBool::new(false)).unwrap()
    }

    #[test]
    fn staged_rows_outlive_the_process_run_with_deletes_last_and_are_then_unstaged() {
        let note = Change::Note { job: job("a"), key: "k".into(), seen: None, value: Some("v".into()) };
        let scratch = staging(&[Change::Delete { job: job("a") }, note, Change::Pause { job: job("b") }]);
        let (engine, request) = (open(scratch.path()), Request { staged: true, ..Request::default() });
        assert_eq!(actions(&engine, &request), [Action::Pause, Action::NoteSet, Action::Delete]);
        assert_eq!(apply(&engine, &request, Consent::Typed("delete 1")).count(Outcome::Applied), 3);
        assert_eq!(actions(&engine, &request), []);
    }

    #[test]
    fn two_rows_on_one_target_block_each_other_until_one_is_left_out() {
        let delete = Change::Delete { job: job("a") };
        let scratch = staging(&[Change::Pause { job: job("a") }, delete.clone()]);
        let (engine, both) = (open(scratch.path()), Request { staged: true, ..Request::default() });
        assert_eq!(actions(&engine, &both), [Action::Refused, Action::Refused]);
        let one = Request { left_out: [delete.id()].into(), ..both.clone() };
        assert_eq!(apply(&engine, &one, Consent::Yes).count(Outcome::Applied), 1);
        assert_eq!(actions(&engine, &both), [Action::Delete]);
    }

    #[test]
    fn a_staged_note_that_the_agent_overtook_is_a_conflict_and_keeps_the_operators_text() {
        let note = |value: &str| Change::Note { job: job("a"), key: "k".into(), seen: None, value: Some(value.into()) };
        let scratch = staging(&[note("mine")]);
        let (engine, request) = (open(scratch.path()), Request { staged: true, ..Request::default() });
        apply(&engine, &Request::of(vec![note("theirs")]), Consent::Yes);
        assert_eq!(actions(&engine, &request), [Action::Conflict]);
        assert!(apply(&engine, &request, Consent::Yes).outcomes.is_empty());
        assert_eq!(engine.ledger.state().unwrap().staged, [note("mine")]);
    }
}
