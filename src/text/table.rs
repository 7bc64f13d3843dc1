//! The layout of every table, on a screen or printed: how wide each column is, and a row as a line.

use crate::text::shown::{Shown, width};

pub const GAP: usize = 2;

#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub title: &'static str,
    /// Columns are kept in this order when there is not room for all. Those of rank 0 always are.
    pub rank: u8,
    /// How narrow it may be cut; `None` means never.
    pub narrowest: Option<usize>,
}

/// The width of each column. Zero means that it is left out.
#[derive(Clone, Debug, Default)]
pub struct Widths(pub Vec<usize>);

impl Widths {
    /// Makes the columns wide enough for a row whose cells have these widths.
    pub fn grow(&mut self, row: impl IntoIterator<Item = usize>) {
        for (at, cell) in row.into_iter().enumerate() {
            match self.0.get_mut(at) {
                Some(known) => *known = cell.max(*known),
                None => self.0.push(cell),
            }
        }
    }

    pub fn of_rows<R: AsRef<[Shown]>>(rows: &[R]) -> Self {
        let mut widths = Self::default();
        for row in rows {
            widths.grow(row.as_ref().iter().map(|cell| width(cell)));
        }
        widths
    }

    /// Shares `room` among the columns that have anything in them.
    pub fn fitted(&self, columns: &[Extent], room: usize) -> Self {
        let content = |at: usize| self.0.get(at).copied().unwrap_or(0);
        let wanted = |at: usize| content(at).max(columns[at].title.len());
        let mut by_rank: Vec<usize> = (0..columns.len()).filter(|at| content(*at) > 0).collect();
        by_rank.sort_by_key(|at| columns[*at].rank);

        let mut widths = vec![0; columns.len()];
        let mut left = room + GAP;
        for &at in &by_rank {
            let least = wanted(at).min(columns[at].narrowest.unwrap_or(usize::MAX));
            if least + GAP <= left || columns[at].rank == 0 {
                widths[at] = least.min(left.saturating_sub(GAP));
                left = left.saturating_sub(widths[at] + GAP);
            }
        }
        // What is left is shared out a cell at a time, so that one long text does not starve another.
        loop {
            let before = left;
            for &at in &by_rank {
                if left > 0 && (1..wanted(at)).contains(&widths[at]) {
                    widths[at] += 1;
                    left -= 1;
                }
            }
            if left == before {
                return Self(widths);
            }
        }
    }

    /// Where a column starts, counted from the first.
    pub fn start_of(&self, column: usize) -> usize {
        self.0[..column]
            .iter()
            .filter(|width| **width > 0)
            .map(|width| width + GAP)
            .sum()
    }

    /// A row as one line. A cell that is too wide pushes the rest along, so that nothing is lost.
    pub fn line(&self, cells: impl IntoIterator<Item = Shown>) -> Shown {
        let mut line = Shown::default();
        for (cell, width) in cells.into_iter().zip(&self.0) {
            line = line + cell.padded(*width) + Shown::spaces(GAP);
        }
        line.trimmed_end()
    }
}
