//! A plan shown for consent, and then its progress and outcomes.

use itertools::{Itertools, chain};

use super::layout::{Layout, take_bottom};
use super::*;
use crate::engine::Event;
use crate::lists::plan_rows::row_tone;
use crate::plan::{Action, Origin, Outcome, Row, Step};
use crate::text::table::Widths;
use crate::text::{pad, plural, size};
use crate::tui::model::Review;
use crate::tui::screens::plan_rows::explain;
use crate::tui::{Doc, Stage};

pub fn is_shown(row: &Row) -> bool {
    row.included && (row.step != Step::Converged || row.origin != Origin::Declared)
}

fn heading(doc: &mut Doc<'_>, tone: Tone, word: &str, row: &Row, after: &str) {
    doc.hanging(
        &[(tone, &pad(&format!(" {word} "), 13))],
        &[
            (Tone::Strong, &row.label()),
            (Tone::Plain, &format!(": {after}")),
        ],
    );
}

fn losses(doc: &mut Doc<'_>, model: &Model, review: &Review) {
    let rows: Vec<_> = review.plan.losses().collect();
    if rows.is_empty() {
        return;
    }
    let are_moves = rows.iter().all(|(row, _)| row.action == Action::Moved);
    let jobs = plural(rows.len(), "job");
    let moved = if are_moves {
        " here, and put into another profile"
    } else {
        ""
    };
    doc.text(Tone::Bad, &format!(" {jobs} will be DELETED{moved}:"));
    let cells = rows.iter().map(|(row, loss)| {
        let last = match loss.last_run {
            Some(at) => model.clock.relative(at),
            None if row.action == Action::Purge => "in Trash".into(),
            None => "never".into(),
        };
        [
            row.profile.to_string(),
            row.key.clone(),
            loss.id.to_string(),
            last,
            format!("{} ({})", loss.outputs, size(loss.bytes)),
            loss.notes.to_string(),
        ]
    });
    let mut table = vec![["PROFILE", "JOB", "ID", "LAST RUN", "OUTPUTS", "NOTES"].map(Shown::from)];
    table.extend(cells.map(|row| row.map(|cell| model.redactor.show(cell).inert())));
    let widths = Widths::of_rows(&table);
    for (at, cells) in table.into_iter().enumerate() {
        let tone = if at == 0 { Tone::Dim } else { Tone::Plain };
        doc.marked((Tone::Plain, "   "), (tone, &widths.line(cells)));
    }
    for (row, _) in rows.iter().filter(|(row, _)| row.action == Action::Moved) {
        heading(doc, Tone::Accent, "move", row, &row.detail);
    }
    for warning in rows.iter().flat_map(|(row, _)| &row.warnings) {
        doc.marked((Tone::Warn, " ! "), (Tone::Plain, warning));
    }
    let erases = rows.iter().any(|(row, _)| row.action == Action::Purge);
    let assurance = if erases {
        " What is erased from Trash cannot be brought back."
    } else {
        " Each job is copied to Trash first. No copy, no delete."
    };
    doc.text(Tone::Plain, assurance);
}

/// The part that scrolls, and the lines that stay under it.
fn lines(model: &Model, review: &Review) -> (Vec<Line>, Vec<Line>) {
    let mut doc = model.doc(model.size.0);
    let mut foot = model.doc(model.size.0);
    let plan = &review.plan;
    doc.rule(&format!(
        "Apply plan {} to {}",
        plan.short_hash(),
        model.title
    ));
    if let Stage::Asking = review.stage {
        losses(&mut doc, model, review);
        for row in plan.work().filter(|row| row.loss.is_none()).chain(
            plan.rows
                .iter()
                .filter(|row| is_shown(row) && matches!(row.step, Step::Blocked | Step::Converged)),
        ) {
            let word = row.action.plain();
            heading(&mut doc, row_tone(row), &word, row, &row.detail);
            let redactor = if review.revealed {
                model.redactor.revealing()
            } else {
                model.redactor.clone()
            };
            let mut inner = Doc::new(doc.width.saturating_sub(3), &redactor);
            explain(&mut inner, row, &model.clock);
            for mut line in inner.lines {
                line.insert(0, (Tone::Plain, "   ".into()));
                doc.lines.push(line);
            }
        }
        foot.text(Tone::Strong, &format!(" In all: {}.", plan.summary()));
        match plan.consent_phrase() {
            _ if plan.work().next().is_none() => {
                foot.text(Tone::Warn, " Nothing here can be applied.")
            }
            Some(phrase) => {
                let prompt = format!(" Type \"{phrase}\" to apply: ");
                let typed = (Tone::Plain, &*review.typed);
                foot.hanging(&[], &[(Tone::Bad, &prompt), typed, (Tone::Hit, "_")])
            }
            None => foot.text(Tone::Accent, " Apply? [y/n]"),
        }
        return (doc.lines, foot.lines);
    }
    let mut rows: Vec<_> = plan
        .work()
        .map(|row| (row, review.progress.get(&row.id)))
        .collect();
    if let Stage::Done(Err(_)) = review.stage {
        rows.clear();
    }
    // What needs a look comes first.
    rows.sort_by_key(
        |(_, event)| matches!(event, Some(Event::Finished { outcome, .. }) if outcome.outcome == Outcome::Applied),
    );
    for (row, event) in rows {
        match event {
            None => heading(&mut doc, Tone::Dim, "waiting", row, &row.detail),
            Some(Event::Working { doing, .. }) => {
                heading(&mut doc, Tone::Accent, "working", row, doing)
            }
            Some(Event::Finished { outcome, .. }) if outcome.outcome == Outcome::Applied => {
                let detail = outcome.reason.as_ref().unwrap_or(&row.detail);
                heading(&mut doc, Tone::Good, "applied", row, detail);
            }
            Some(Event::Finished { outcome, .. }) => {
                let reason = outcome.reason.as_deref().unwrap_or_default();
                let tone = if outcome.outcome.has_landed() {
                    Tone::Accent
                } else {
                    Tone::Bad
                };
                heading(&mut doc, tone, &outcome.outcome.word(), row, reason)
            }
        }
    }
    match &review.stage {
        Stage::Done(Err(error)) => {
            doc.text(Tone::Bad, &chain([&error.message], &error.hint).join("\n"))
        }
        Stage::Done(Ok(report)) => {
            let whole = report.outcomes.values().all(|it| it.outcome.has_landed());
            foot.text(
                if whole { Tone::Good } else { Tone::Bad },
                &format!(" Done: {}, as read back.", report.summary()),
            );
            if report.count(Outcome::Pending) > 0 {
                foot.text(
                    Tone::Accent,
                    " You can close this and carry on. Steward says when the run has ended.",
                );
            }
            let is_blocked = |row: &&Row| row.included && row.step == Step::Blocked;
            let blocked = plan
                .rows
                .iter()
                .filter(is_blocked)
                .map(Row::label)
                .join(", ");
            if !blocked.is_empty() {
                foot.one_line(
                    Tone::Warn,
                    &format!(" Blocked, and left in Plan: {blocked}"),
                );
            }
            if let Some(error) = &report.stopped {
                foot.text(Tone::Bad, &format!(" {}", error.sentence()));
            }
        }
        _ => foot.text(Tone::Accent, " Applying…"),
    }
    (doc.lines, foot.lines)
}

/// The furthest that it can scroll, and how many lines a page has.
pub fn scroll_range(model: &Model, review: &Review) -> (usize, usize) {
    let (body, foot) = lines(model, review);
    let page = usize::from(Layout::of(model).dialog.height).saturating_sub(foot.len() + 1);
    (body.len().saturating_sub(page), page)
}

pub fn draw(canvas: &mut Canvas<'_>, model: &Model, review: &Review, mut area: Rect) {
    let (body, foot) = lines(model, review);
    area.height = area
        .height
        .min(u16::try_from(body.len() + foot.len() + 1).unwrap_or(u16::MAX));
    canvas.lines(take_bottom(&mut area, foot.len()), &foot, 0);
    let gap = take_bottom(&mut area, 1);
    canvas.lines(area, &body, review.scroll);
    canvas.more(
        gap,
        body.len() + 1,
        review.scroll + usize::from(area.height),
        " below",
    );
}
