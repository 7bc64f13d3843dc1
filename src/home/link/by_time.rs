//! Matches one job's rows in `executions`, sessions and output files by time. No column links them.
//!
//! Session ids and file names carry the wall clock of the home's zone. That zone is taken from the
//! offsets that Hermes wrote at the time, so links hold on a copy read in another zone.

use std::sync::Arc;

use jiff::tz::TimeZone;

use crate::home::stores::outputs::Written;
use crate::model::session::split_cron_id;
use crate::model::{FirstSession, Run, SessionLink, Stamp, Status, Time};

/// Stamps may be cut to whole seconds.
const SLACK: i64 = 1;
/// How long after a session's last sign of life its output can be written.
const OUTPUT_LAG: i64 = 120;

impl FirstSession {
    fn wall(&self) -> Option<Time> {
        Some(Stamp::from_digits(split_cron_id(&self.id)?.1)?.wall)
    }

    /// The zone's offset when it started. The row is written a little after the id is made.
    fn offset(&self) -> i64 {
        const QUARTER_HOUR: i64 = 900;
        self.wall().map_or(0, |wall| {
            (wall.since(self.started) + QUARTER_HOUR - 60).div_euclid(QUARTER_HOUR) * QUARTER_HOUR
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Linked {
    pub at: Time,
    /// Its place among the runs; `None` when the fire is rebuilt.
    pub run: Option<usize>,
    pub session: Option<(Arc<FirstSession>, SessionLink)>,
    /// The file's name and when it was written.
    pub output: Option<(Arc<str>, Time)>,
}

pub struct JobRecords<'a> {
    /// Each of the three is oldest first.
    pub runs: &'a [Arc<Run>],
    pub sessions: &'a [Arc<FirstSession>],
    pub outputs: &'a [Written],
    pub zone: &'a TimeZone,
    pub zone_is_configured: bool,
    /// The last sign of life in a session's chain.
    pub last_activity: &'a dyn Fn(&FirstSession) -> Option<Time>,
}

impl JobRecords<'_> {
    /// The job's fires, oldest first.
    pub fn link(&self) -> Vec<Linked> {
        let fire = |(index, run): (usize, &Arc<Run>)| Linked {
            at: run.claimed,
            run: Some(index),
            ..Linked::default()
        };
        let mut fires: Vec<_> = self.runs.iter().enumerate().map(fire).collect();
        let unclaimed = self.link_sessions(&mut fires);
        let mut used = vec![false; self.outputs.len()];
        self.link_outputs(&mut fires, &mut used);
        for (index, session) in unclaimed.iter().enumerate() {
            let next_start = unclaimed.get(index + 1).map(|next| next.started);
            let output = self.output_of_session(session, next_start, &mut used);
            fires.push(Linked {
                at: session.started,
                run: None,
                session: Some(((*session).clone(), SessionLink::Rebuilt)),
                output,
            });
        }
        for (output, _) in self.outputs.iter().zip(used).filter(|(_, used)| !used) {
            let at = self.instant_of(output);
            fires.push(Linked {
                at,
                output: Some((output.name.clone(), at)),
                ..Linked::default()
            });
        }
        fires.sort_by_key(|fire| fire.at);
        fires
    }

    /// A killed fire has no true end, so it stops at the job's next claim.
    fn end_of(&self, index: usize) -> Time {
        let run = &self.runs[index];
        let next_claim = self
            .runs
            .get(index + 1)
            .map_or(Time::MAX, |next| next.claimed);
        match run.finished {
            Some(finished) if run.status != Status::Unknown => finished,
            finished => finished.unwrap_or(Time::MAX).min(next_claim),
        }
    }

    /// Returns the sessions that no run explains.
    fn link_sessions(&self, fires: &mut [Linked]) -> Vec<&Arc<FirstSession>> {
        /// Runs of one job overlap only when someone also starts it by hand.
        const OVERLAP: usize = 4;
        let mut unclaimed = Vec::new();
        for session in self.sessions.iter().rev() {
            let covering = |slack: i64| {
                let claimed = self
                    .runs
                    .partition_point(|run| run.claimed <= session.started.plus(slack));
                (0..claimed)
                    .rev()
                    .take(OVERLAP)
                    .filter(move |index| session.started <= self.end_of(*index).plus(slack))
            };
            match covering(0)
                .chain(covering(SLACK))
                .find(|index| fires[*index].session.is_none())
            {
                Some(index) => fires[index].session = Some((session.clone(), SessionLink::Window)),
                None => unclaimed.push(session),
            }
        }
        unclaimed.reverse();
        for (index, run) in self.runs.iter().enumerate() {
            if fires[index].session.is_some() {
                continue;
            }
            // In one second, or in the repeated hour of a clock change, a fire reuses an earlier id.
            let offset = i64::from(run.claimed_offset);
            let until = self.end_of(index).min(run.claimed.plus(OUTPUT_LAG));
            let walls = run.claimed.floor(1).plus(offset)..=until.plus(offset);
            let from = self
                .sessions
                .partition_point(|session| session.started < run.claimed.plus(-2 * 3_600));
            let mut earlier = self.sessions[from..]
                .iter()
                .take_while(|session| session.started <= run.claimed.plus(OUTPUT_LAG));
            let shared = earlier.find(|session| {
                let its_second = session
                    .wall()
                    .is_some_and(|wall| wall <= run.claimed.plus(offset + SLACK));
                session.wall().is_some_and(|wall| walls.contains(&wall))
                    && (its_second || session.started < run.claimed)
            });
            fires[index].session = shared.map(|session| (session.clone(), SessionLink::Shared));
        }
        unclaimed
    }

    /// The outputs written between two instants, if the zone then had this offset.
    fn written_within(&self, from: Time, to: Time, offset: i64) -> std::ops::Range<usize> {
        let first = self
            .outputs
            .partition_point(|output| output.wall < from.floor(1).plus(offset));
        let end = self
            .outputs
            .partition_point(|it| it.wall <= to.plus(offset));
        first..end.max(first)
    }

    fn take(&self, index: usize, offset: i64, used: &mut [bool]) -> (Arc<str>, Time) {
        used[index] = true;
        (
            self.outputs[index].name.clone(),
            self.outputs[index].wall.plus(-offset),
        )
    }

    fn link_outputs(&self, fires: &mut [Linked], used: &mut [bool]) {
        // A finished fire's file is the last one written before its end, and two fires can share it.
        for (run, fire) in self
            .runs
            .iter()
            .zip(fires.iter_mut())
            .filter(|(run, _)| run.status != Status::Unknown)
        {
            let Some(finished) = run.finished else {
                continue;
            };
            let last = |offset: i64| {
                self.written_within(run.claimed, finished, offset)
                    .last()
                    .map(|index| (index, offset))
            };
            let found =
                last(run.finished_offset.into()).or_else(|| last(run.claimed_offset.into()));
            fire.output = found.map(|(index, offset)| self.take(index, offset, used));
        }
        for (index, fire) in fires
            .iter_mut()
            .enumerate()
            .filter(|(_, fire)| fire.output.is_none())
        {
            let run = &self.runs[index];
            let zone_offset = self
                .zone_is_configured
                .then(|| run.claimed.offset_in(self.zone));
            let found = [run.claimed_offset]
                .into_iter()
                .chain(zone_offset)
                .map(i64::from)
                .find_map(|offset| {
                    let free = self
                        .written_within(run.claimed, self.end_of(index).plus(SLACK), offset)
                        .find(|index| !used[*index]);
                    free.map(|index| (index, offset))
                });
            fire.output = found.map(|(index, offset)| self.take(index, offset, used));
        }
    }

    fn output_of_session(
        &self,
        session: &FirstSession,
        next_start: Option<Time>,
        used: &mut [bool],
    ) -> Option<(Arc<str>, Time)> {
        let offset = session.offset();
        // The clocks may change while it runs.
        let shift = i64::from(
            session.started.plus(3_600).offset_in(self.zone) - session.started.offset_in(self.zone),
        );
        let offsets = [Some(offset), (shift != 0).then_some(offset + shift)];
        offsets.into_iter().flatten().find_map(|offset| {
            let until = next_start
                .unwrap_or(Time::MAX)
                .min(session.started.plus(2 * 86_400));
            let first = self
                .written_within(session.started, until, offset)
                .find(|index| !used[*index])?;
            let latest = (self.last_activity)(session)
                .unwrap_or(session.started)
                .plus(OUTPUT_LAG);
            (self.outputs[first].wall.plus(-offset) <= latest)
                .then(|| self.take(first, offset, used))
        })
    }

    fn instant_of(&self, output: &Written) -> Time {
        let by_run = || self.runs.first().map(|run| i64::from(run.claimed_offset));
        let by_session = self.sessions.first().map(|first| first.offset());
        match by_session.or_else(by_run) {
            Some(offset) if !self.zone_is_configured => output.wall.plus(-offset),
            _ => output.wall.read_in(self.zone),
        }
    }
}

#[cfg(test)]
mod properties;

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> (Time, i32) {
        let stamp = Stamp::parse(&format!("2026-10-25T{text}")).unwrap();
        (stamp.at(&TimeZone::UTC), stamp.offset.unwrap_or(0))
    }

    fn run(status: &str, claimed: &str, finished: Option<&str>) -> Run {
        let (start, claimed_offset) = time(claimed);
        let (finished, finished_offset) = finished.map(time).unzip();
        Run {
            id: claimed.into(),
            status: Status::parse(status),
            claimed: start,
            finished,
            claimed_offset,
            finished_offset: finished_offset.unwrap_or(claimed_offset),
            ..Run::default()
        }
    }

    fn session(stamp: &str, started: &str) -> Arc<FirstSession> {
        Arc::new(FirstSession {
            id: format!("cron_j_20261025_{stamp}").into(),
            started: time(started).0,
            ..FirstSession::default()
        })
    }

    /// For each fire: whether it has a row, its session's stamp and its output's.
    fn link(
        runs: &[Run],
        sessions: &[Arc<FirstSession>],
        outputs: &[&str],
    ) -> Vec<(bool, String, String)> {
        let written = |name: &&str| Written {
            name: (*name).into(),
            wall: Stamp::from_digits(&format!("20261025_{name}"))
                .unwrap()
                .wall,
        };
        let outputs: Vec<_> = outputs.iter().map(written).collect();
        let last_activity = |session: &FirstSession| Some(session.started.plus(30));
        let evidence = JobRecords {
            runs: &Vec::from_iter(runs.iter().cloned().map(Arc::new)),
            sessions,
            outputs: &outputs,
            zone: &TimeZone::UTC,
            zone_is_configured: false,
            last_activity: &last_activity,
        };
        let describe = |fire: Linked| {
            let session = fire
                .session
                .map_or(String::new(), |(session, _)| session.id[16..].into());
            (
                fire.run.is_some(),
                session,
                fire.output
                    .map_or(String::new(), |(name, _)| name.to_string()),
            )
        };
        evidence.link().into_iter().map(describe).collect()
    }

    fn fire(has_row: bool, session: &str, output: &str) -> (bool, String, String) {
        (has_row, session.into(), output.into())
    }

    #[test]
    fn a_crashed_fire_does_not_take_a_later_runs_session() {
        let runs = [
            run("unknown", "07:00:00Z", Some("09:00:00Z")),
            run("completed", "08:00:00Z", Some("08:00:30Z")),
        ];
        let linked = link(&runs, &[session("080000", "08:00:01Z")], &["080029"]);
        assert_eq!(linked, [fire(true, "", ""), fire(true, "080000", "080029")]);
    }

    #[test]
    fn fires_in_the_repeated_hour_share_a_session_and_an_output() {
        let runs = [
            run("completed", "02:30:17.1+02:00", Some("02:30:40.5+02:00")),
            run("completed", "02:30:17.2+01:00", Some("02:30:40.9+01:00")),
        ];
        let linked = link(&runs, &[session("023017", "02:30:18+02:00")], &["023040"]);
        assert_eq!(
            linked,
            [
                fire(true, "023017", "023040"),
                fire(true, "023017", "023040")
            ]
        );
    }

    #[test]
    fn overlapping_runs_each_keep_their_own_session() {
        let runs = [
            run("completed", "07:00:00Z", Some("07:01:00Z")),
            run("completed", "07:00:01Z", Some("07:00:50Z")),
        ];
        let linked = link(
            &runs,
            &[
                session("070000", "07:00:03Z"),
                session("070001", "07:00:04Z"),
            ],
            &["070049", "070059"],
        );
        assert_eq!(
            linked,
            [
                fire(true, "070000", "070059"),
                fire(true, "070001", "070049")
            ]
        );
    }

    #[test]
    fn evicted_fires_are_rebuilt_in_the_zone_that_their_ids_show() {
        let sessions = [
            session("070000", "07:00:02+05:45"),
            session("080000", "08:00:02+05:45"),
        ];
        let linked = link(&[], &sessions, &["070031", "090000"]);
        assert_eq!(
            linked,
            [
                fire(false, "070000", "070031"),
                fire(false, "080000", ""),
                fire(false, "", "090000")
            ]
        );
    }
}
