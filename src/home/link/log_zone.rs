//! Works out the server's zone from the home alone, so that a copy's logs read the same anywhere.

use std::collections::{BTreeMap, HashSet};

use jiff::tz::TimeZone;

use crate::home::stores::logs::{self, Records};
use crate::home::{Reader, Store};
use crate::model::{HOUR, LogZone, MINUTE, Stamp, Time};

/// Every zone's offset is a multiple of this.
const QUARTER_HOUR: i64 = 15 * MINUTE;

pub fn log_zone(reader: &Reader) -> &LogZone {
    reader.root().links.log_zone.get_or_init(|| {
        let in_stamps = offsets_in_stamps(reader);
        let configured = reader
            .stores
            .iter()
            .filter_map(|store| store.settings().own_zone.clone());
        let in_sessions = || reader.stores.iter().find_map(offset_in_session_id);
        let Some((at, offset)) = reader
            .stores
            .iter()
            .find_map(offset_in_log)
            .or_else(in_sessions)
        else {
            return in_stamps.unwrap_or_else(|| {
                LogZone::Guessed(configured.into_iter().next().unwrap_or(TimeZone::UTC))
            });
        };
        // One offset says nothing of the last change of the clocks, so a zone that agrees with it is preferred.
        let mut candidates = in_stamps.into_iter().chain(configured.map(LogZone::Named));
        candidates
            .find(|zone| zone.offset_at(at) == offset)
            .unwrap_or(LogZone::Sampled(vec![(at, offset)]))
    })
}

/// A profile with no zone of its own stamps its runs in the server's.
fn offsets_in_stamps(reader: &Reader) -> Option<LogZone> {
    let mut samples = Vec::new();
    for store in reader
        .stores
        .iter()
        .filter(|store| store.settings().own_zone.is_none())
    {
        let runs = store
            .executions()
            .by_job
            .values()
            .flat_map(|runs| runs.iter());
        samples.extend(runs.map(|run| (run.claimed, run.claimed_offset)));
        let jobs = store.jobs().jobs.iter();
        samples.extend(jobs.filter_map(|job| job.next_run.zip(job.next_run_offset)));
    }
    samples.sort_unstable();
    (!samples.is_empty()).then_some(LogZone::Sampled(samples))
}

/// The last line that names a job was written during that job's last run, whose instant is known. Each job votes.
fn offset_in_log(store: &Store) -> Option<(Time, i32)> {
    const RECORDS_READ: usize = 1_000;
    let mut records = Records::open(&store.dir.path(logs::FILES[0]), None).ok()?;
    let mut votes = BTreeMap::<i32, (usize, Time)>::new();
    let mut voted = HashSet::new();
    for record in std::iter::from_fn(|| records.previous().ok()?).take(RECORDS_READ) {
        let mut words = record.message.split(['\'', ' ', ')']);
        let Some((id, runs)) = words.find_map(|word| store.executions().by_job.get_key_value(word))
        else {
            continue;
        };
        let (Some(run), true) = (runs.last(), voted.insert(id)) else {
            continue;
        };
        let ended = run.ended();
        let offset = [Some(run.claimed), ended]
            .into_iter()
            .flatten()
            .find_map(|at| whole_offset(record.wall, at));
        if let Some(offset) = offset {
            votes.entry(offset).or_insert((0, run.claimed)).0 += 1;
        }
    }
    votes
        .into_iter()
        .max_by_key(|(_, vote)| *vote)
        .map(|(offset, (_, at))| (at, offset))
}

/// A chat's session has the server's clock in its id, whatever zone the profile has.
fn offset_in_session_id(store: &Store) -> Option<(Time, i32)> {
    let newest = store.sessions(|sessions| sessions.newest_with_a_stamp())?;
    newest.iter().find_map(|session| {
        let started = session.started_at?;
        Some((
            started,
            whole_offset(Stamp::from_digits(&session.id)?.wall, started)?,
        ))
    })
}

/// The zone's offset, if a clock's reading and an instant can be of about the same moment.
fn whole_offset(wall: Time, at: Time) -> Option<i32> {
    let gap = wall.since(at);
    let offset = (gap + QUARTER_HOUR / 2).div_euclid(QUARTER_HOUR) * QUARTER_HOUR;
    ((gap - offset).abs() <= 2 * MINUTE && offset.abs() <= 14 * HOUR).then_some(offset as i32)
}
