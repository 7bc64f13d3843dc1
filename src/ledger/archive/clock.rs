//! Undoes what a wrong clock has left in the archive.

use crate::ledger::archive::database::{Milestone, Transaction};
use crate::model::error::Result;
use crate::model::time::{DAY, Time};

impl Transaction<'_> {
    /// Begins a pass. If the clock has gone back since the last, takes back what was concluded from the later time.
    pub fn follow_clock(&self) -> Result<()> {
        let now = self.now.micros();
        let last_pass = self.advance(Milestone::Pass)?;
        let Some(abandoned) = last_pass.filter(|last| *last > self.now) else {
            return self
                .run("UPDATE jobs SET settled = 0 WHERE settled > ?", [now])
                .map(drop);
        };
        // Fires may have been taken for too old to record, or too old to change.
        self.run("UPDATE jobs SET settled = 0", [])?;
        // The jump looked like an outage. One that is real is recorded again in this pass.
        self.run(
            "DELETE FROM spans WHERE kind = 'down' AND began <= ?1 AND ended > ?1 AND ended >= ?2",
            [now, abandoned.plus(-2 * DAY).micros()],
        )
        .map(drop)
    }
}

/// Takes times in the order in which they were recorded. One that runs backwards, or lies after `present`, came from
/// a wrong clock, and becomes the time before it.
pub(super) fn put_in_order(times: Vec<&mut Time>, present: Time) {
    let first_possible = times.iter().map(|time| **time).find(|at| *at <= present);
    let mut last = first_possible.unwrap_or(present);
    for time in times {
        if (last..=present).contains(time) {
            last = *time;
        }
        *time = last;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_that_cannot_be_right_becomes_the_one_before_it() {
        for (recorded, expected) in [
            ([10, 20, 30, 40], [10, 20, 30, 40]),
            ([10, 900, 900, 40], [10, 10, 10, 40]),
            ([10, 20, 1, 40], [10, 20, 20, 40]),
            ([900, 900, 30, 40], [30, 30, 30, 40]),
        ] {
            let mut times = recorded.map(Time::from_micros);
            put_in_order(times.iter_mut().collect(), Time::from_micros(100));
            assert_eq!(times.map(Time::micros), expected);
        }
    }
}
