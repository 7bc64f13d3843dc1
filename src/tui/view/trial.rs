//! A trial: its review, the run as it happens, and its result.

use super::layout::{take_bottom, take_top};
use super::*;
use crate::model::trial::{Call, Trial};
use crate::plan::{Diff, Row};
use crate::text::plural;
use crate::tui::Doc;
use crate::tui::trial::{TrialPane, TrialScreen, TrialStage};

/// How many lines of a call, and of its result, are shown until they are unfolded.
const FOLDED_LINES: usize = 3;

/// The lines that stay on top, those that scroll, and those that stay beneath.
struct Parts {
    head: Vec<Line>,
    body: Vec<Line>,
    foot: Vec<Line>,
    /// The line of the body to show, until the operator scrolls.
    start: usize,
}

pub struct Position {
    pub first: usize,
    /// The furthest that it can scroll.
    pub last: usize,
    pub page: usize,
}

fn review(doc: &mut Doc<'_>, row: &Row) {
    doc.text(Tone::Plain, &format!("This will {}.", row.detail));
    for warning in &row.warnings {
        doc.marked((Tone::Warn, "! "), (Tone::Plain, warning));
    }
    for diff in &row.diffs {
        doc.diff(diff, ["", "", ""]);
    }
}

fn call(doc: &mut Doc<'_>, call: &Call, is_whole: bool, is_running: bool) {
    let mut folded = |lead: &[(Tone, &str)], tone, text: &str| {
        let end = doc.lines.len() + FOLDED_LINES;
        doc.prose(lead, tone, text.trim_end());
        if !is_whole && doc.lines.len() > end + 1 {
            let more = plural(doc.lines.split_off(end).len(), "more line");
            doc.text(Tone::Dim, &format!("  ({more}; z unfolds)"));
        }
    };
    let label = format!("> {}  ", call.label());
    folded(&[(Tone::Accent, &label)], Tone::Plain, &call.asked());
    match call.answered() {
        Some(result) if call.blocked => folded(&[(Tone::Bad, "! ")], Tone::Bad, &result),
        Some(result) => folded(&[(Tone::Dim, "  ")], Tone::Dim, &result),
        None if is_running => doc.text(Tone::Accent, "  running…"),
        None => doc.text(Tone::Warn, "  it did not finish"),
    }
}

/// Returns the line at which the answer starts.
fn run(doc: &mut Doc<'_>, screen: &TrialScreen) -> usize {
    let trial = &screen.trial;
    let is_running = matches!(screen.stage, TrialStage::Running);
    for each in &trial.tool_calls {
        call(doc, each, screen.pane == TrialPane::WholeRun, is_running);
    }
    for remark in &trial.remarks {
        doc.marked((Tone::Warn, "! "), (Tone::Plain, remark));
    }
    let start = doc.lines.len();
    if let TrialStage::Done(Err(error)) = &screen.stage {
        doc.text(Tone::Bad, &error.sentence());
    }
    if let Some(answer) = &trial.answer {
        doc.rule("answer");
        doc.text(Tone::Plain, answer.trim_end());
    }
    if let Some(error) = &trial.error {
        doc.rule(if trial.cut_short.is_some() {
            "no answer"
        } else {
            "FAILED"
        });
        doc.text(Tone::Bad, error);
    }
    if !trial.notes.is_empty() {
        doc.rule("notes that it would have written");
    }
    for note in &trial.notes {
        let diff = Diff::new(&note.key, note.before.clone(), note.after.clone());
        doc.diff(&diff, ["", "", ""]);
    }
    start
}

fn prompt(doc: &mut Doc<'_>, trial: &Trial) {
    doc.rule("the prompt, as Hermes assembled it");
    match &trial.prompt {
        Some(prompt) => doc.text(Tone::Plain, prompt),
        None => doc.text(Tone::Dim, "Hermes has assembled none."),
    }
    if let Some(system) = &trial.system_prompt {
        doc.rule("the system prompt before it");
        doc.text(Tone::Plain, system);
    }
}

fn comparison(doc: &mut Doc<'_>, trial: &Trial) {
    doc.rule("against the job's last real answer");
    match (&trial.last_answer, trial.answer.as_deref().map(str::trim)) {
        (None, _) => doc.text(Tone::Dim, "The job has no real answer to compare it with."),
        (_, None) => doc.text(Tone::Dim, "The trial has no answer to compare."),
        (Some(last), Some(answer)) if last == answer => {
            doc.text(Tone::Good, "The two answers are the same:");
            doc.text(Tone::Dim, answer);
        }
        (Some(last), Some(answer)) => doc.line_diff(last, answer),
    }
}

fn status(foot: &mut Doc<'_>, screen: &TrialScreen) {
    let trial = &screen.trial;
    match &screen.stage {
        TrialStage::Asking => foot.text(Tone::Accent, " Try it? [y/n]"),
        TrialStage::Running if trial.prompt.is_none() => {
            foot.text(Tone::Accent, " Starting the run…")
        }
        TrialStage::Running if trial.usage.tokens == 0 => foot.text(Tone::Accent, " Running…"),
        TrialStage::Running => foot.text(
            Tone::Accent,
            &format!(" Running… {} so far", trial.usage.words()),
        ),
        TrialStage::Done(Err(_)) => foot.text(Tone::Bad, " Nothing was run."),
        TrialStage::Done(Ok(())) => {
            foot.marked(
                (Tone::Dim, " sent  "),
                (Tone::Plain, &trial.destination_words()),
            );
            foot.marked((Tone::Dim, " cost  "), (Tone::Plain, &trial.cost_words()));
        }
    }
}

fn parts(model: &Model, screen: &TrialScreen) -> Parts {
    let [mut head, mut body, mut foot] = [(); 3].map(|()| model.doc(model.size.0));
    let mut start = 0;
    for row in &screen.planned.plan.rows {
        let how = if screen.planned.draft.without_tools {
            ", without tools,"
        } else {
            ""
        };
        head.rule(&format!("Try {}{how} on {}", row.label(), model.title));
        match (&screen.stage, screen.pane) {
            (TrialStage::Asking, _) => review(&mut body, row),
            (_, TrialPane::Run | TrialPane::WholeRun) => start = run(&mut body, screen),
            (_, TrialPane::Prompt) => prompt(&mut body, &screen.trial),
            (_, TrialPane::Comparison) => comparison(&mut body, &screen.trial),
        }
    }
    status(&mut foot, screen);
    Parts {
        head: head.lines,
        body: body.lines,
        foot: foot.lines,
        start,
    }
}

impl Parts {
    fn position(&self, model: &Model, screen: &TrialScreen) -> Position {
        let height = usize::from(Layout::of(model).dialog.height);
        let page = height.saturating_sub(self.head.len() + self.foot.len() + 1);
        let last = self.body.len().saturating_sub(page);
        Position {
            first: screen.scroll.unwrap_or(self.start).min(last),
            last,
            page,
        }
    }
}

pub fn position(model: &Model, screen: &TrialScreen) -> Position {
    parts(model, screen).position(model, screen)
}

pub fn draw(canvas: &mut Canvas<'_>, model: &Model, screen: &TrialScreen, mut area: Rect) {
    let parts = parts(model, screen);
    let first = parts.position(model, screen).first;
    let Parts {
        head, body, foot, ..
    } = &parts;
    let mut area = take_top(&mut area, head.len() + body.len() + foot.len() + 1);
    canvas.lines(take_top(&mut area, head.len()), head, 0);
    canvas.lines(take_bottom(&mut area, foot.len()), foot, 0);
    let gap = take_bottom(&mut area, 1);
    canvas.lines(area, body, first);
    canvas.more(
        gap,
        body.len() + 1,
        first + usize::from(area.height),
        " below",
    );
}

pub fn keys(screen: &TrialScreen) -> &'static [(&'static str, &'static str)] {
    match screen.stage {
        TrialStage::Asking if screen.has_tools() => &[
            ("y", "try it"),
            ("w", "try it without tools"),
            ("j k", "scroll"),
            ("esc", "back to the text"),
        ],
        TrialStage::Asking => &[
            ("y", "try it"),
            ("j k", "scroll"),
            ("esc", "back to the text"),
        ],
        TrialStage::Running => &[("esc", "stop the run"), ("p", "prompt"), ("j k", "scroll")],
        TrialStage::Done(_) => &[
            ("e", "edit"),
            ("ctrl-s", "save"),
            ("ctrl-t", "again"),
            ("p", "prompt"),
            ("d", "diff"),
            ("t", "tools"),
            ("j k", "scroll"),
        ],
    }
}
