//! Maps the time that the timeline shows to the cells of a row, and draws its axis and the scheduler's lane.

use crate::model::time::span;
use crate::model::{Clock, DAY, HOUR, Outage};
use crate::text::{Redactor, Shown, pad};
use crate::tui::Lens;
use crate::tui::screens::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scale {
    pub from: Time,
    pub until: Time,
    pub cells: usize,
    /// The width of the names before the cells.
    pub names: usize,
}

impl Scale {
    pub fn new(lens: Lens, now: Time, width: usize) -> Self {
        const GUTTER: usize = 2;
        let names = (width / 5).clamp(8, 28);
        let back = Lens::ZOOMS[lens.zoom].0;
        let present = now.floor(MINUTE).plus(back / 4);
        let until = lens
            .centre
            .map_or(present, |centre| centre.plus(back * 5 / 8).min(present));
        Self {
            from: until.plus(-back - back / 4),
            until,
            cells: width.saturating_sub(GUTTER + names).max(1),
            names,
        }
    }

    pub fn seconds(&self) -> i64 {
        self.until.since(self.from).max(1)
    }

    pub fn cell(&self, at: Time) -> Option<usize> {
        let is_shown = self.from < at && at < self.until;
        is_shown.then(|| (at.since(self.from) * self.cells as i64 / self.seconds()) as usize)
    }

    /// A row: a name, and a sign in each cell.
    pub fn line(&self, (tone, name): (Tone, Shown), signs: Vec<(Tone, &'static str)>) -> Line {
        let name = (
            tone,
            name.inert().truncated(self.names - 1).padded(self.names),
        );
        let runs = signs
            .chunk_by(|a, b| a == b)
            .map(|run| (run[0].0, Shown::repeated(run[0].1, run.len())));
        std::iter::once(name).chain(runs).collect()
    }

    /// Empty cells, with a line at the present.
    pub fn blank(&self, now: Time) -> Vec<(Tone, &'static str)> {
        let mut signs = vec![(Tone::Plain, " "); self.cells];
        if let Some(cell) = self.cell(now) {
            signs[cell] = (Tone::Dim, "┃");
        }
        signs
    }

    pub fn axis(&self, title: &str, clock: &Clock) -> Line {
        const STEPS: [i64; 10] = [
            10 * MINUTE,
            30 * MINUTE,
            HOUR,
            3 * HOUR,
            6 * HOUR,
            12 * HOUR,
            DAY,
            2 * DAY,
            7 * DAY,
            21 * DAY,
        ];
        const LABEL_CELLS: i64 = 9;
        let is_wide_enough = |step: &i64| step * self.cells as i64 / self.seconds() >= LABEL_CELLS;
        let step = STEPS.into_iter().find(is_wide_enough).unwrap_or(60 * DAY);
        let offset = i64::from(self.from.offset_in(&clock.zone));
        let first = self.from.plus(offset).floor(step).plus(step - offset);
        let now = self.cell(clock.now);
        let mut labels = Vec::from_iter(now.map(|cell| (cell.saturating_sub(1), "now".to_owned())));
        for at in std::iter::successors(Some(first), |at| Some(at.plus(step)))
            .take_while(|at| *at < self.until)
        {
            // The label is of the time an hour on, so that a change of the clocks cannot put it on the day before.
            let label = match step {
                ..DAY if at.format(&clock.zone, "%H%M") != "0000" => {
                    at.format(&clock.zone, "%H:%M")
                }
                ..=DAY => at.plus(HOUR).format(&clock.zone, "%a %d"),
                _ => at.plus(HOUR).format(&clock.zone, "%b %d"),
            };
            let is_free = |cell: &usize| {
                cell + label.len() <= self.cells
                    && now.is_none_or(|now| cell + label.len() + 2 <= now || *cell > now + 2)
            };
            labels.extend(self.cell(at).filter(is_free).map(|cell| (cell, label)));
        }
        labels.sort();
        let text = labels.iter().fold(String::new(), |text, (cell, label)| {
            pad(&text, *cell) + label
        });
        vec![(
            Tone::Dim,
            Redactor::default().show(format!("  {}{text}", pad(title, self.names))),
        )]
    }

    /// A line for as long as the scheduler is not known to have been down. It starts at `since`.
    pub fn scheduler(&self, outages: &[Outage], since: Time, now: Time) -> Line {
        let mut signs = self.blank(now);
        let cell_or_edge = |at: Time| {
            self.cell(at)
                .unwrap_or(if at <= self.from { 0 } else { self.cells })
        };
        signs[cell_or_edge(since.min(now))..cell_or_edge(now)].fill((Tone::Good, "━"));
        let mut labels = Vec::new();
        for outage in outages.iter().filter(|outage| {
            outage.from < self.until.min(now) && outage.until.is_none_or(|until| until > self.from)
        }) {
            let until = outage.until.unwrap_or(now).max(outage.from);
            let first = cell_or_edge(outage.from);
            let cells = first..cell_or_edge(until).max(first + 1).min(self.cells);
            signs[cells.clone()].fill((Tone::Bad, "✗"));
            let lasted = span(until.since(outage.from));
            let label = [format!("down {lasted}"), lasted]
                .into_iter()
                .find(|label| label.len() + 2 <= cells.len());
            labels.extend(label.map(|label| (cells, label)));
        }
        let name = Shown::from("scheduler").truncated(self.names - 1);
        let mut line: Line = vec![(Tone::Dim, name.padded(self.names))];
        let mut cell = 0;
        while cell < self.cells {
            if let Some((cells, label)) = labels.iter().find(|(cells, _)| cells.start == cell) {
                line.push((
                    Tone::Bad,
                    Redactor::default().show(format!("╸{label:^room$}╺", room = cells.len() - 2)),
                ));
                cell = cells.end;
            } else {
                line.push((signs[cell].0, signs[cell].1.into()));
                cell += 1;
            }
        }
        line
    }
}
