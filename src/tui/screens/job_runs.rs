//! A job's latest runs, as signs in its row and as lines in its detail.

use crate::health::board::Entry;
use crate::health::verdict::judge;
use crate::home::link;
use crate::home::stores::outputs;
use crate::model::fire::{DeliveryOutcome, Fire, Status};
use crate::model::job::Job;
use crate::model::obligation::was_redelivered;
use crate::model::time::span;
use crate::text::pad;
use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::screens::context::Context;

const RECENT_RUNS: usize = 5;

pub(super) fn recent(context: &Context<'_>, job: &Job, entry: &Entry) -> Line {
    let Some(store) = context.reader.store(&job.profile) else {
        return Line::new();
    };
    let runs = store.executions().of_job(job);
    let stuck = entry
        .findings
        .iter()
        .any(|finding| finding.code == crate::health::finding::Code::FireStuck);
    let last_closed = runs.iter().rposition(|run| !run.status.is_open());
    let sign = |at: usize| {
        let lost = runs[at]
            .delivery_outcome
            .is_some_and(DeliveryOutcome::is_failure);
        let arrived_later = || {
            was_redelivered(
                None,
                &link::obligations_of_fire(context.reader, store, &runs[at].id),
            )
        };
        match &runs[at].status {
            status if status.is_open() && !stuck => (Tone::Accent, "▸"),
            Status::Completed
                if (lost || Some(at) == last_closed && job.last_delivery_error.is_some())
                    && !arrived_later() =>
            {
                (Tone::Warn, "◐")
            }
            Status::Completed => (Tone::Good, "●"),
            _ => (Tone::Bad, "✗"),
        }
    };
    // With no rows in `executions`, the job's own record still tells of its last run.
    let only = job.last_status.as_deref().and_then(|status| match status {
        _ if !runs.is_empty() => None,
        "ok" => Some((Tone::Good, "●")),
        _ => Some((Tone::Bad, "✗")),
    });
    (runs.len().saturating_sub(RECENT_RUNS)..runs.len())
        .map(sign)
        .chain(only)
        .map(|(tone, sign)| (tone, sign.into()))
        .collect()
}

/// `fires` are newest first.
pub(super) fn latest_runs(context: &Context<'_>, fires: &[Fire], doc: &mut Doc<'_>) {
    const RUNS: usize = 8;
    const ANSWER_BYTES: usize = 1_000;
    let Some(last) = fires.first() else { return };
    if let Some(text) = last
        .output
        .as_ref()
        .and_then(|output| outputs::text(&context.reader.home.root.join(&output.path)).ok())
    {
        doc.rule("its last output");
        doc.text(
            Tone::Plain,
            context
                .reader
                .redactor()
                .show_start(outputs::answer(&text), ANSWER_BYTES)
                .prefix(ANSWER_BYTES)
                .trim_end(),
        );
    }
    doc.rule("its latest runs");
    for fire in fires.iter().take(RUNS) {
        let verdict = judge(fire).verdict;
        let took = fire.duration().map(span).unwrap_or_default();
        let used = if fire.usage.tokens > 0 {
            fire.usage.words()
        } else {
            String::new()
        };
        doc.hanging(
            &[
                (Tone::Dim, &pad(&context.clock.short(fire.claimed_at), 14)),
                (
                    crate::tui::screens::story::tone(verdict),
                    &pad(verdict.words(), 15),
                ),
            ],
            &[(Tone::Plain, &(pad(&took, 6) + &used))],
        );
    }
}
