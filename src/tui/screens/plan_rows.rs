//! A plan's row as any screen shows it: its diffs, and the way out when it is blocked.

use super::*;
use crate::model::Clock;
use crate::plan::{Action, Observed, Origin};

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
        doc.marked(
            (Tone::Plain, "  "),
            (Tone::Plain, &row.keep_live.join("\n")),
        );
    }
    if let Some(runs) = &row.next_runs(clock) {
        doc.marked((Tone::Dim, "next runs: "), (Tone::Plain, runs));
    }
    if let Some(loss) = &row.loss {
        doc.text(Tone::Plain, &loss.words(clock));
    }
    for warning in &row.warnings {
        doc.marked((Tone::Warn, "! "), (Tone::Plain, warning));
    }
}

/// Offers the change that unblocks the row, where there is one.
pub fn way_out(row: &Row, links: &mut Links) {
    let profile = row.profile.clone();
    let key = row.key.clone();
    let id = row.job_id.clone();
    let (hint, change) = match (row.action, row.change().cloned()) {
        (Action::Unowned, _) => ("adopt", Change::Adopt { profile, key, id }),
        (Action::PlanOnly, _) => ("provision", Change::Provision { profile }),
        (Action::Conflict, None) => ("discard live value", Change::Resolve { profile, key }),
        (Action::Deleted | Action::StillLive, None) => {
            ("resolve", Change::Resolve { profile, key })
        }
        (Action::Conflict, Some(mut change)) => {
            match (&mut change, &row.before) {
                (Change::Note { seen, .. }, before) => *seen = before.note(),
                (
                    Change::Edit {
                        seen,
                        patch,
                        bare_duration,
                        ..
                    },
                    Observed::Job(live),
                ) => {
                    *seen = live.under(patch);
                    *bare_duration = None;
                }
                _ => return,
            }
            ("write over it", change)
        }
        _ => return,
    };
    links.stage(KeyAction::Resolve, hint, change);
}
