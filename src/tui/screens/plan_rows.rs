//! A plan's row as any screen shows it: its diffs, and the way out when it is blocked.

use crate::model::time::Clock;
use crate::plan::change::Change;
use crate::plan::row::{Action, Origin, Row};
use crate::plan::write::Observed;
use crate::text::tone::Tone;
use crate::tui::doc::Doc;
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Links, Response};

/// A row's diffs, next runs, losses and warnings.
pub fn explain(doc: &mut Doc<'_>, row: &Row, clock: &Clock) {
    let names = if row.origin == Origin::Declared {
        ["base", "declared", "live"]
    } else {
        ["you saw", "yours", "live"]
    };
    for diff in &row.diffs {
        doc.diff(&diff.for_reading(row.action), names);
    }
    if !row.keep_live.is_empty() {
        doc.text(Tone::Good, "To keep the live value, put into the setup:");
        doc.prose(
            &[(Tone::Plain, "  ")],
            Tone::Plain,
            &row.keep_live.join("\n"),
        );
    }
    if let Some(runs) = &row.next_runs(clock) {
        doc.hanging(&[(Tone::Dim, "next runs: ")], &[(Tone::Plain, runs)]);
    }
    if let Some(loss) = &row.loss {
        doc.text(Tone::Plain, &loss.words(clock));
    }
    for warning in &row.warnings {
        doc.hanging(&[(Tone::Warn, "! ")], &[(Tone::Plain, warning)]);
    }
}

/// Offers the change that unblocks the row, where there is one.
pub fn way_out(row: &Row, links: &mut Links) {
    let profile = row.profile.clone();
    let key = row.key.clone();
    let (hint, change) = match (row.action, row.change()) {
        (Action::Unowned, _) => (
            "adopt",
            Change::Adopt {
                profile,
                key,
                id: row.job_id.clone(),
            },
        ),
        (Action::PlanOnly, _) => ("provision", Change::Provision { profile }),
        (Action::Conflict, None) => ("discard live value", Change::Resolve { profile, key }),
        (Action::Deleted | Action::StillLive, None) => {
            ("resolve", Change::Resolve { profile, key })
        }
        (
            Action::Conflict,
            Some(Change::Note {
                job, key, value, ..
            }),
        ) => (
            "write over it",
            Change::Note {
                job: job.clone(),
                key: key.clone(),
                seen: row.before.note(),
                value: value.clone(),
            },
        ),
        (
            Action::Conflict,
            Some(Change::Edit {
                job, patch, enable, ..
            }),
        ) => {
            let Observed::Job(live) = &row.before else {
                return;
            };
            (
                "write over it",
                Change::Edit {
                    job: job.clone(),
                    seen: live.under(patch),
                    patch: patch.clone(),
                    enable: *enable,
                    bare_duration: None,
                },
            )
        }
        _ => return,
    };
    links.offer(KeyAction::Resolve, hint, Response::Stage(vec![change]));
}
