//! The path of every headless write: print the plan, get consent, apply, report.

use crate::cli::Context;
use crate::cli::Exit;
use crate::cli::args::ConsentFlags;
use crate::cli::error_json;
use crate::cli::output::Out;
use crate::cli::output::Progress;
use crate::cli::review;
use crate::engine::Event;
use crate::engine::Report;
use crate::engine::Request;
use crate::model::error::Error;
use crate::model::error::Kind;
use crate::model::error::Result;
use crate::plan::Confirmed;
use crate::plan::Consent;
use crate::plan::Plan;
use crate::plan::row::Outcome;
use crate::plan::row::Step;
use crate::text::pad;
use serde_json::json;
use std::io::{IsTerminal, Write};

/// A reader that has gone away must not stop a write, nor hide how it went.
pub fn unless_closed(printed: Result<()>) -> Result<()> {
    printed.or_else(|error| if error.kind == Kind::ClosedPipe { Ok(()) } else { Err(error) })
}

/// Prints for a person: on stdout, unless that is kept for JSON.
pub fn tell(out: &mut Out, text: &str) -> Result<()> {
    if out.json {
        out.say(text);
        return Ok(());
    }
    unless_closed(out.line(text).and_then(|()| out.flush()))
}

/// The operator's answer, or `None` when there is no terminal to ask on.
pub fn ask(question: &str) -> Option<String> {
    std::io::stdin().is_terminal().then_some(())?;
    let _ = write!(std::io::stderr(), "{question}");
    let mut answer = String::new();
    let _ = std::io::stdin().read_line(&mut answer);
    Some(answer.trim().into())
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}

pub fn stale(given: &str, now: &str) -> Error {
    Error::failed(format!("the plan is stale: its hash is now {now}, not {given}"))
        .hint("Nothing was written. Review the plan above.")
}

pub fn withheld(flags_needed: &str) -> Error {
    Error::needs_operator("nothing was written, because consent is missing")
        .hint(format!("To apply this plan, run the command again with {flags_needed}"))
}

fn confirm(plan: &Plan, flags: &ConsentFlags) -> Result<Confirmed> {
    let (hash, phrase) = (&plan.hash, plan.consent_phrase());
    let by_hash =
        flags.plan_hash.as_ref().and_then(|hash| plan.confirm(Consent::Hash { hash, reviewed: flags.reviewed }));
    let by_flag = || flags.yes.then(|| plan.confirm(Consent::Yes)).flatten();
    let by_answer = || match &phrase {
        Some(phrase) => plan.confirm(Consent::Typed(&ask(&format!("Type \"{phrase}\" to apply: "))?)),
        None => ask("Apply? [y/N] ").filter(|answer| is_yes(answer)).and_then(|_| plan.confirm(Consent::Yes)),
    };
    let needed = if phrase.is_some() {
        format!("--plan-hash {hash} --reviewed")
    } else {
        format!("--yes or --plan-hash {hash}")
    };
    by_hash.or_else(by_flag).or_else(by_answer).ok_or_else(|| withheld(&needed))
}

impl Context<'_> {
    pub(super) fn show_plan(&mut self, plan: &Plan) -> Result<()> {
        let text = review::plan_text(plan, &self.engine.place(), &self.engine.clock(), &self.out.redactor);
        tell(self.out, &text)
    }

    pub(super) fn plan_document(&mut self, plan: &Plan, report: Option<&Report>, error: Option<&Error>) -> Result<()> {
        if self.out.json {
            unless_closed(self.out.list("rows", plan.rows.iter().map(|row| review::row_json(row, report))))?;
        }
        let mut beside = json!({"hash": plan.hash, "summary": plan.summary()});
        error.into_iter().for_each(|error| beside["error"] = error_json(error));
        unless_closed(self.out.close(beside, &self.reader.problems()))
    }

    pub(super) fn write(&mut self, request: &Request, flags: &ConsentFlags) -> Result<Exit> {
        let plan = self.engine.plan(&self.reader, request)?;
        self.show_plan(&plan)?;
        let applied = self.apply(&plan, request, flags);
        let error = applied.as_ref().map_or_else(Some, |report| report.stopped.as_ref());
        self.plan_document(&plan, applied.as_ref().ok(), error)?;
        let report = applied?;
        report.stopped.clone().map_or(Ok(()), Err)?;
        let tried_and_failed =
            [Outcome::NotApplied, Outcome::Unknown, Outcome::Refused].iter().any(|outcome| report.count(*outcome) > 0);
        let left = plan.rows.iter().any(|row| row.step == Step::Blocked);
        Ok(if tried_and_failed {
            Exit::Failed
        } else if left {
            Exit::NeedsOperator
        } else {
            Exit::Done
        })
    }

    fn apply(&mut self, plan: &Plan, request: &Request, flags: &ConsentFlags) -> Result<Report> {
        if let Some(given) = flags.plan_hash.as_ref().filter(|given| !plan.has_hash(given)) {
            return Err(stale(given, &plan.hash));
        }
        if plan.work().next().is_none() {
            return Ok(Report { outcomes: Default::default(), stopped: None });
        }
        self.engine.require_writable()?;
        let confirmed = confirm(plan, flags)?;
        let (out, progress) = (std::cell::RefCell::new(&mut *self.out), Progress::new());
        let label = |id: &str| {
            plan.rows
                .iter()
                .find(|row| row.id == id)
                .map_or(String::new(), |row| format!("{} {}", row.action.plain().to_lowercase(), row.label()))
        };
        let watch = |event| match event {
            Event::Working { row, doing } => progress.show(|| format!("{}: {doing}", label(&row))),
            Event::Finished { row, outcome } => {
                progress.clear();
                let more = outcome
                    .reason
                    .or(outcome.job_id.map(|id| format!("its id is {id}")))
                    .map_or(String::new(), |more| format!(": {more}"));
                // After a hang-up there is no terminal to print on, and the row must still be committed.
                let _ = tell(
                    &mut out.borrow_mut(),
                    &format!("  {} {}{more}", pad(&outcome.outcome.word(), 11), label(&row)),
                );
            }
        };
        self.engine.apply(&confirmed, request, &watch, &crate::signals::stop_flag())
    }
}
