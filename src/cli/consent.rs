//! The path of every headless write: print the plan, get consent, apply, report.

use crate::plan::Row;
use std::cell::Cell;
use std::collections::HashMap;
use std::io::{IsTerminal, Write};

use serde_json::json;

use super::context::{Context, Exit};
use super::flags::ConsentFlags;
use super::output::{error_json, unless_closed};
use super::review;
use crate::engine::{Event, Report, Request};
use crate::model::{Error, Result};
use crate::plan::{Confirmed, Consent, Outcome, Plan, Step};
use crate::text::pad;

/// The operator's answer, or `None` when there is no terminal to ask on.
pub fn ask(question: &str) -> Option<String> {
    if !std::io::stdin().is_terminal() {
        return None;
    }
    let _ = write!(std::io::stderr(), "{question}");
    let mut answer = String::new();
    let _ = std::io::stdin().read_line(&mut answer);
    Some(answer.trim().into())
}

/// False where there is no terminal to ask on.
pub fn agrees(question: &str) -> bool {
    let answer = ask(&format!("{question} [y/N] ")).unwrap_or_default();
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}

pub fn stale(given: &str, now: &str) -> Error {
    Error::failed(format!(
        "the plan is stale: its hash is now {now}, not {given}"
    ))
    .hint("Nothing was written. Review the plan above.")
}

pub fn withheld(flags_needed: &str) -> Error {
    Error::needs_operator("nothing was written, because consent is missing").hint(format!(
        "To apply this plan, run the command again with {flags_needed}"
    ))
}

fn confirm(plan: &Plan, flags: &ConsentFlags) -> Result<Confirmed> {
    let hash = &plan.hash;
    let phrase = plan.consent_phrase();
    let by_hash = flags.plan_hash.as_ref().and_then(|hash| {
        plan.confirm(Consent::Hash {
            hash,
            reviewed: flags.reviewed,
        })
    });
    let by_flag = || flags.yes.then(|| plan.confirm(Consent::Yes)).flatten();
    let by_answer = || match &phrase {
        Some(phrase) => plan.confirm(Consent::Typed(&ask(&format!(
            "Type \"{phrase}\" to apply: "
        ))?)),
        None if agrees("Apply?") => plan.confirm(Consent::Yes),
        None => None,
    };
    let needed = if phrase.is_some() {
        format!("--plan-hash {hash} --reviewed")
    } else {
        format!("--yes or --plan-hash {hash}")
    };
    by_hash
        .or_else(by_flag)
        .or_else(by_answer)
        .ok_or_else(|| withheld(&needed))
}

impl Context<'_> {
    pub(super) fn show_plan(&mut self, plan: &Plan) -> Result<()> {
        let place = self.engine.place();
        let clock = self.engine.clock();
        let text = review::plan_text(plan, &self.picks, &place, &clock, &self.out.redactor);
        self.out.tell(&text)
    }

    pub(super) fn plan_document(
        &mut self,
        plan: &Plan,
        report: Option<&Report>,
        error: Option<&Error>,
    ) -> Result<()> {
        if self.out.json {
            let row = |row| review::row_json(row, &self.picks, report);
            unless_closed(self.out.list("rows", plan.rows.iter().map(row)))?;
        }
        let mut beside =
            json!({"hash": plan.hash, "summary": plan.summary(), "unowned": plan.unowned});
        if let Some(error) = error {
            beside["error"] = error_json(error);
        }
        unless_closed(self.out.close(beside, &self.reader.problems()))
    }

    pub(super) fn write(&mut self, request: &Request, flags: &ConsentFlags) -> Result<Exit> {
        if flags.reveal {
            self.out.redactor = self.out.redactor.revealing();
        }
        self.out.working("planning");
        let plan = self.engine.plan(&self.reader, request)?;
        self.show_plan(&plan)?;
        let applied = self.apply(&plan, request, flags);
        let error = applied
            .as_ref()
            .map_or_else(Some, |report| report.stopped.as_ref());
        self.plan_document(&plan, applied.as_ref().ok(), error)?;
        let report = applied?;
        report.stopped.clone().map_or(Ok(()), Err)?;
        let tried_and_failed = [
            Outcome::NotApplied,
            Outcome::Pending,
            Outcome::Unknown,
            Outcome::Refused,
        ]
        .iter()
        .any(|outcome| report.count(*outcome) > 0);
        let left = plan.rows.iter().any(|row| row.step == Step::Blocked);
        Ok(if tried_and_failed {
            Exit::Failed
        } else {
            Exit::needs_operator_if(left)
        })
    }

    fn apply(&mut self, plan: &Plan, request: &Request, flags: &ConsentFlags) -> Result<Report> {
        if let Some(given) = flags
            .plan_hash
            .as_ref()
            .filter(|given| !plan.has_hash(given))
        {
            return Err(stale(given, &plan.hash));
        }
        if plan.work().next().is_none() {
            return Ok(Report::default());
        }
        self.engine.require_writable()?;
        let confirmed = confirm(plan, flags)?;
        self.out.working("checking the plan again");
        let label = |row: &Row| format!("{} {}", row.action.plain().to_lowercase(), row.label());
        let labels: HashMap<_, _> = plan.work().map(|row| (&row.id, label(row))).collect();
        let out = std::cell::RefCell::new(&mut *self.out);
        let finished = Cell::new(0);
        let watch = |event| {
            let mut out = out.borrow_mut();
            let label = |row| labels.get(&row).map_or("", String::as_str);
            match event {
                Event::Working { row, doing } => out.working(&format!("{doing}: {}", label(row))),
                Event::Finished { row, outcome } => {
                    let more = outcome
                        .reason
                        .or(outcome.job_id.map(|id| format!("its id is {id}")));
                    let more = more.map(|more| format!(": {more}")).unwrap_or_default();
                    // After a hang-up there is no terminal to print on, and the apply must still end in order.
                    let word = pad(&outcome.outcome.word(), 11);
                    let _ = out.tell(&format!("  {word} {}{more}", label(row)));
                    finished
                        .update(|count| count + usize::from(outcome.outcome != Outcome::Pending));
                    out.working(&format!("{} of {} rows done", finished.get(), labels.len()));
                }
            }
        };
        let stop = crate::signals::stop_flag();
        let mut report = self.engine.apply(&confirmed, request, &watch, &stop)?;
        self.engine.await_stops(plan, &mut report, &watch, &stop);
        Ok(report)
    }
}
