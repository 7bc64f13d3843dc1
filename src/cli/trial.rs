//! `steward job try`: print the plan, get consent, and print the run as it happens.

use std::cell::RefCell;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Args;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde_json::json;

use super::consent::{ask, stale, withheld};
use super::context::{Context, Exit};
use super::flags::{ConsentFlags, seconds};
use super::output::{Out, error_json, unless_closed};
use super::review::{diff_text, row_json};
use crate::engine::{Report, RowOutcome};
use crate::model::Result;
use crate::model::trial::{Happening, Trial};
use crate::plan::trial::{Draft, USUAL_TIME_LIMIT};
use crate::plan::{Confirmed, Consent, Diff, Outcome, Plan};
use crate::text::plural;

const RESULT_LINES: usize = 10;

#[derive(Args)]
pub struct TrialFlags {
    /// Give the model no tools; a script still runs
    #[arg(long)]
    no_tools: bool,
    /// End the run after this long, such as 90s or 30m; else after 10m
    #[arg(long, value_name = "SPAN", value_parser = time_limit)]
    time_limit: Option<i64>,
    /// Also print the whole prompt that Hermes assembled
    #[arg(long)]
    show_prompt: bool,
    /// Also print how the answer differs from the job's last real one
    #[arg(long)]
    compare: bool,
    #[command(flatten)]
    consent: ConsentFlags,
}

fn time_limit(text: &str) -> Result<i64, &'static str> {
    let limit = seconds(text)
        .ok()
        .filter(|limit| (1..=crate::model::DAY).contains(limit));
    limit.ok_or("write a length of time up to a day, such as 90s or 30m")
}

pub fn run(context: &mut Context<'_>, mut draft: Draft, flags: &TrialFlags) -> Result<Exit> {
    draft.without_tools = flags.no_tools;
    draft.time_limit = flags.time_limit.unwrap_or(USUAL_TIME_LIMIT);
    if flags.consent.reveal {
        context.out.redactor = context.out.redactor.revealing();
    }
    context.out.working("planning");
    let mut plan = context.engine.plan_trial(&context.reader, &draft);
    context.show_plan(&plan)?;
    let tried = match agree(context, &mut plan, &mut draft, &flags.consent) {
        Ok(Some(confirmed)) => try_out(context, &confirmed, &draft, flags).map(Some),
        Ok(None) => Ok(None),
        Err(error) => Err(error),
    };
    let mut beside = json!({"hash": plan.hash, "summary": plan.summary()});
    match &tried {
        Ok(trial) => beside["trial"] = json!(trial),
        Err(error) => beside["error"] = error_json(error),
    }
    if context.out.json {
        let report = tried
            .as_ref()
            .ok()
            .map(|trial| report(&plan, trial.as_ref()));
        let rows = plan
            .rows
            .iter()
            .map(|row| row_json(row, &context.picks, report.as_ref()));
        unless_closed(context.out.list("rows", rows))?;
    }
    unless_closed(context.out.close(beside, &context.reader.problems()))?;
    Ok(match tried? {
        None => Exit::NeedsOperator,
        Some(trial) if trial.ok => Exit::Done,
        Some(_) => Exit::Failed,
    })
}

/// The row's outcome, as any other plan reports it.
fn report(plan: &Plan, trial: Option<&Trial>) -> Report {
    let mut report = Report::default();
    if let (Some((row, _)), Some(trial)) = (plan.trial(), trial) {
        let outcome = match &trial.error {
            Some(error) => RowOutcome::new(Outcome::NotApplied, error),
            None => RowOutcome::APPLIED,
        };
        report.outcomes.insert(row.id.clone(), outcome);
    }
    report
}

/// `None` if the row is refused. A choice to go without tools changes the draft and its plan.
fn agree(
    context: &mut Context<'_>,
    plan: &mut Plan,
    draft: &mut Draft,
    flags: &ConsentFlags,
) -> Result<Option<Confirmed>> {
    context.engine.require_writable()?;
    let Some((_, run)) = plan.trial() else {
        return Ok(None);
    };
    let has_tools = run.powers.has_tools();
    match &flags.plan_hash {
        Some(given) if !plan.has_hash(given) => return Err(stale(given, &plan.hash)),
        Some(_) => return Ok(plan.confirm(Consent::Yes)),
        None if flags.yes => return Ok(plan.confirm(Consent::Yes)),
        None => {}
    }
    let question = if has_tools {
        "Try it? [y/N, or w for a run without tools] "
    } else {
        "Try it? [y/N] "
    };
    match ask(question).unwrap_or_default().to_lowercase().as_str() {
        "y" | "yes" => {}
        "w" if has_tools => {
            draft.without_tools = true;
            *plan = context.engine.plan_trial(&context.reader, draft);
            context.show_plan(plan)?;
        }
        _ => {
            let offer = if has_tools {
                ". With --no-tools the model gets none."
            } else {
                ""
            };
            let mut error = withheld(&format!("--yes or --plan-hash {}{offer}", plan.hash));
            error.message = "nothing was run, because consent is missing".into();
            return Err(error);
        }
    }
    Ok(plan.trial().and_then(|_| plan.confirm(Consent::Yes)))
}

fn try_out(
    context: &mut Context<'_>,
    confirmed: &Confirmed,
    draft: &Draft,
    flags: &TrialFlags,
) -> Result<Trial> {
    let stop = crate::signals::stop_flag();
    stop_when_nobody_listens(stop.clone());
    context.out.working("starting Hermes");
    let out = RefCell::new(&mut *context.out);
    let watch = |happening: &Happening, trial: &Trial| {
        let mut out = out.borrow_mut();
        if let Some(text) = step_text(happening, trial, &out) {
            // After a hang-up there is no terminal to print on, and the trial must still end in order.
            let _ = out.tell(&text);
        }
        out.working("running; ctrl-c stops it");
    };
    let trial = context.engine.try_out(confirmed, draft, &watch, &stop)?;
    if !context.out.json {
        unless_closed(print_result(context.out, &trial, flags))?;
    }
    Ok(trial)
}

/// Over SSH with no terminal, a lost connection sends no signal. It only closes our pipes.
fn stop_when_nobody_listens(stop: Arc<AtomicBool>) {
    std::thread::spawn(move || {
        let stderr = std::io::stderr();
        let mut watched = [PollFd::new(stderr.as_fd(), PollFlags::empty())];
        while poll(&mut watched, PollTimeout::NONE) == Err(nix::errno::Errno::EINTR) {}
        let closed = PollFlags::POLLERR | PollFlags::POLLHUP;
        if watched[0]
            .revents()
            .is_some_and(|events| events.intersects(closed))
        {
            stop.store(true, Ordering::Relaxed);
        }
    });
}

fn step_text(happening: &Happening, trial: &Trial, out: &Out) -> Option<String> {
    // Masked before it is cut or indented, because a key can span lines.
    let indented = |text: &str| {
        let masked = out.redactor.mask(text);
        let mut lines: Vec<String> = masked.trim_end().lines().map(Into::into).collect();
        if lines.len() > RESULT_LINES {
            let more = plural(lines.split_off(RESULT_LINES).len(), "more line");
            lines.push(format!("({more}, which --json has)"));
        }
        lines.join("\n      ")
    };
    match happening {
        Happening::Call(call) => Some(format!("  > {}  {}", call.label(), indented(&call.asked()))),
        Happening::Result { id, .. } => {
            let call = trial.tool_calls.iter().rfind(|call| call.id == *id)?;
            let mark = if call.blocked { " was BLOCKED" } else { "" };
            Some(format!(
                "  < {}{mark}  {}",
                call.label(),
                indented(&call.answered()?)
            ))
        }
        _ => None,
    }
}

fn print_result(out: &mut Out, trial: &Trial, flags: &TrialFlags) -> Result<()> {
    let mut sections = Vec::new();
    if flags.show_prompt {
        sections.extend(
            trial
                .system_prompt
                .as_deref()
                .map(|text| ("System prompt", text)),
        );
        sections.push((
            "Prompt",
            trial.prompt.as_deref().unwrap_or("(Hermes assembled none)"),
        ));
    }
    sections.extend(trial.answer.as_deref().map(|text| ("Answer", text)));
    sections.extend(trial.error.as_deref().map(|text| ("FAILED", text)));
    for (title, text) in sections {
        out.prose(&format!("\n{title}:\n{}", text.trim_end()))?;
    }
    if flags.compare {
        let comparison = match (&trial.last_answer, &trial.answer) {
            (None, _) => "The job has no real answer to compare it with.".into(),
            (_, None) => "The trial has no answer to compare.".into(),
            (Some(last), Some(answer)) if last == answer.trim() => {
                "It is the same as the last real answer.".into()
            }
            (last, answer) => {
                let diff = Diff::new("answer", last.clone(), answer.clone());
                format!(
                    "Against the last real answer:\n{}",
                    diff_text(&diff, &out.redactor)
                )
            }
        };
        out.line(&format!("\n{}", comparison.trim_end()))?;
    }
    out.line("")?;
    out.facts(&trial.facts())?;
    for remark in &trial.remarks {
        out.prose(&format!("! {remark}"))?;
    }
    Ok(())
}
