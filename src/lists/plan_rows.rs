//! A plan's rows in the order of apply, with the unchanged ones last.

use super::parts::about;
use super::*;
use crate::plan::{Action, Origin, Row, Step};

pub fn items(mut rows: Vec<Row>) -> Items<Row> {
    rows.sort_by_key(|row| row.step == Step::Converged);
    Items::of(rows, |row| key_of(&row.id))
}

pub fn row_tone(row: &Row) -> Tone {
    if !row.included {
        return Tone::Dim;
    }
    match row.step {
        Step::Converged => Tone::Dim,
        Step::Blocked if row.action == Action::Refused => Tone::Bad,
        Step::Blocked => Tone::Warn,
        Step::Write(_) | Step::Try(_) | Step::Base
            if row.loss.is_some() || row.action == Action::StopRun =>
        {
            Tone::Bad
        }
        Step::Write(_) | Step::Try(_) | Step::Base => Tone::Accent,
    }
}

impl Listed for Row {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("IN", 0), |it, _| {
            let mark = match (&it.step, it.included) {
                (_, false) => "[ ]",
                (Step::Blocked, true) => " ! ",
                (Step::Converged, true) => " = ",
                (Step::Write(_) | Step::Try(_) | Step::Base, true) => "[x]",
            };
            Cell::new(row_tone(it), mark)
        }),
        column(rigid("ACTION", 0), |it, _| {
            Cell::new(row_tone(it), it.action.plain())
        }),
        column(Heading::profile(2), |it, _| Cell::dim(&it.profile)),
        column(elastic("WHAT", 0, 16), |it, _| Cell::plain(&it.key)),
        column(rigid("FROM", 3), |it, _| match it.origin {
            Origin::Staged(_) | Origin::Trial => Cell::dim("staged"),
            Origin::Declared => Cell::dim("setup"),
            Origin::Recovery { .. } => Cell::dim("crash"),
        }),
        column(elastic("DETAIL", 1, 18), |it, _| Cell::dim(&it.detail)),
    ];
    const FACETS: &'static [Facet] = &[Facet::Profile];
    const EMPTY: &'static str = "Nothing is staged. Stage a change on a job or a note, or start with --setup FILE; `steward init` writes one.";

    fn values(&self, facet: Facet, _: &Scene<'_>) -> Vec<String> {
        about::profile_values(&self.profile, facet)
    }

    fn texts(&self, _: &Scene<'_>) -> RowTexts {
        about::profile_texts(&self.profile)
            .with(Part::Name, [&self.key])
            .with(Part::Id, &self.job_id)
            .with(Part::State, [self.action.plain()])
    }

    fn is_problem(&self, _: &Scene<'_>) -> bool {
        self.step == Step::Blocked
    }
}
