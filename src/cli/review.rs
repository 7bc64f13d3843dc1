//! A plan and its outcomes, as text and as JSON.

use serde_json::{Value, json};

use super::picks::Picks;
use crate::engine::Report;
use crate::model::Clock;
use crate::plan::{Action, Diff, Origin, Outcome, Plan, Row, Step};
use crate::text::diff::{DiffLine, by_line};
use crate::text::{Redactor, pad};

pub fn diff_text(diff: &Diff, redactor: &Redactor) -> String {
    let shown = |sign: &str, value: &Option<String>| {
        let value = value
            .as_ref()
            .map_or("(not set)".into(), |value| redactor.mask(value));
        format!(
            "      {sign} {}: {}\n",
            diff.field,
            value.replace('\n', &format!("\n      {} ", " ".repeat(sign.len())))
        )
    };
    if let (None, Some(before), Some(after)) = (&diff.base, &diff.before, &diff.after)
        && (before.contains('\n') || after.contains('\n'))
    {
        let line = |line: DiffLine| {
            let text: String = line.pieces.into_iter().map(|(_, text)| text).collect();
            format!("      {} {text}\n", line.side.sign())
        };
        let lines: String = by_line(&redactor.mask(before), &redactor.mask(after))
            .into_iter()
            .map(line)
            .collect();
        return format!("      {}:\n{lines}", diff.field);
    }
    match &diff.base {
        Some(base) => {
            shown("base  ", base) + &shown("wanted", &diff.after) + &shown("live  ", &diff.before)
        }
        None => [("-", &diff.before), ("+", &diff.after)]
            .into_iter()
            .filter(|(sign, value)| value.is_some() || *sign == "+")
            .map(|(sign, value)| shown(sign, value))
            .collect(),
    }
}

pub fn plan_text(
    plan: &Plan,
    picks: &Picks,
    place: &str,
    clock: &Clock,
    redactor: &Redactor,
) -> String {
    let mut text = format!("Plan {} for {place}\n", plan.hash);
    let is_quiet = |row: &Row| {
        row.step == Step::Converged && row.origin == Origin::Declared && row.warnings.is_empty()
    };
    for row in plan.rows.iter().filter(|row| !is_quiet(row)) {
        let id = row
            .job_id
            .as_ref()
            .map_or(String::new(), |id| format!(" ({id})"));
        let action = pad(&row.action.plain(), 9);
        text += &format!("  {action} {}{id}: {}\n", row.label(), row.detail);
        for diff in &row.diffs {
            text += &diff_text(&diff.for_reading(row.action), redactor);
        }
        if let Some(pick) = picks.of(row) {
            text += &format!("      picked because {}\n", pick.reason);
            text.extend(pick.warning().map(|warning| format!("      ! {warning}\n")));
        }
        if !row.keep_live.is_empty() {
            text += &format!(
                "      to keep the live value, put into the setup:\n        {}\n",
                row.keep_live.join("\n        ")
            );
        }
        text.extend(
            row.next_runs(clock)
                .map(|runs| format!("      next runs: {runs}\n")),
        );
        if let Some(loss) = &row.loss {
            text += &format!("      {}\n", loss.words(clock));
        }
        for warning in &row.warnings {
            text += &format!("      ! {warning}\n");
        }
    }
    if plan
        .rows
        .iter()
        .filter(|row| row.action == Action::Unowned)
        .count()
        > 1
    {
        text += "`steward adopt --all --setup FILE` owns all of those jobs at once. Your edits to them show after that.\n";
    }
    let summary = plan.summary_in_full();
    text + &summary[..1].to_uppercase() + &summary[1..] + "."
}

pub fn row_json(row: &Row, picks: &Picks, report: Option<&Report>) -> Value {
    let mut value = json!({
        "profile": row.profile, "key": row.key, "action": row.action, "detail": row.detail, "job_id": row.job_id,
        "blocked": row.step == Step::Blocked, "warnings": row.warnings, "changes": row.diffs, "loss": row.loss, "keep_live": row.keep_live,
        "next_runs": row.preview,
    });
    if let Some(pick) = picks.of(row) {
        value["picked_because"] = json!(pick.reason);
        let own = row.warnings.iter().map(String::as_str);
        value["warnings"] = own.chain(pick.warning()).collect();
    }
    if let Some(done) = report.and_then(|report| report.outcomes.get(&row.id)) {
        value["outcome"] = json!(done.outcome);
        value["reason"] = json!(done.reason);
        value["job_id"] = json!(done.job_id.as_ref().or(row.job_id.as_ref()));
        if let Some(reason) = &done.reason {
            value["detail"] = format!("{}: {reason}", row.detail).into();
        }
    } else if report.is_some() && row.action == Action::Refused {
        value["outcome"] = json!(Outcome::Refused);
    }
    value
}
