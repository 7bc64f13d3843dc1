//! The log lines of a profile, a job or a fire, from all of the files that can hold them.

use std::collections::HashMap;

use super::log_links::{Linker, LogSubject, Span};
use crate::home::io::files;
use crate::home::link::{LinkedFire, log_zone};
use crate::home::stores::logs::{self, Records, Tail};
use crate::home::{Reader, Store};
use crate::model::{
    HOUR, JobRef, Level, Link, LogLine, LogRecord, MINUTE, ProfileName, StoreKind, Time, key_of,
};
use crate::text::query::contains;

/// Several processes write one log, so a record can come this many seconds out of order.
const DISORDER: i64 = 10;

#[derive(Clone)]
pub enum Whose {
    /// Every profile's in scope.
    All,
    Profile(ProfileName),
    Job(JobRef),
    Fire(Box<LinkedFire>),
}

#[derive(Clone)]
pub struct LogQuery {
    pub whose: Whose,
    /// This level and the graver ones.
    pub level: Level,
    /// Words in lower case, all of which a line must hold.
    pub words: Vec<String>,
    /// The newest this many.
    pub limit: usize,
}

impl LogQuery {
    /// `level:error` in a filter keeps that level and the graver ones, and any other word must be in the line.
    pub fn narrow(&mut self, filter: &str) -> Result<(), String> {
        for word in filter.to_lowercase().split_whitespace() {
            let Some(name) = word.strip_prefix("level:") else {
                self.words.push(word.into());
                continue;
            };
            self.level = <Level as clap::ValueEnum>::from_str(name, true).map_err(|_| {
                format!("\"{name}\" is not a level: write debug, info, warning, error or critical.")
            })?;
        }
        Ok(())
    }
}

impl LogQuery {
    /// A gateway that serves several profiles may write their lines into the root's log.
    fn stores<'a>(&self, reader: &'a Reader) -> Vec<&'a Store> {
        let with_root = |profile: &ProfileName| {
            let is_wanted = |store: &&Store| store.dir.name == *profile || store.dir.name.is_root();
            reader.stores.iter().filter(is_wanted).rev().collect()
        };
        match &self.whose {
            Whose::All => reader.in_scope_stores().collect(),
            Whose::Profile(name) => reader.store(name).into_iter().collect(),
            Whose::Job(job) => with_root(&job.profile),
            Whose::Fire(fire) => with_root(&fire.job.profile),
        }
    }

    /// The stamps between which its lines lie.
    fn walls(&self, reader: &Reader) -> Option<Span> {
        let Whose::Fire(fire) = &self.whose else {
            return None;
        };
        let span = Span::of(fire);
        let zone = log_zone(reader);
        let margin = if zone.changes_near(span.from) {
            HOUR
        } else {
            0
        } + DISORDER;
        let offset = i64::from(zone.offset_at(span.from));
        // A session can be heard from a little after its fire has ended.
        Some(Span {
            from: span.from.plus(offset - margin),
            until: span.until.plus(offset + margin + MINUTE),
        })
    }

    /// The record as a line, if it is wanted.
    fn line(
        &self,
        reader: &Reader,
        linker: &mut Linker<'_>,
        (store, file): (&Store, &str),
        record: LogRecord,
    ) -> Option<LogLine> {
        if record.level < self.level || !self.has_words(reader, &record) {
            return None;
        }
        let zone = log_zone(reader);
        let time = match &self.whose {
            // In an hour that the clocks repeat, the fire says which of the two is meant.
            Whose::Fire(fire) => record.wall.plus(-i64::from(zone.offset_at(fire.at))),
            _ => zone.instant(record.wall),
        };
        let subject = linker.subject(&record);
        let (profile, linked) = match &self.whose {
            Whose::All | Whose::Profile(_) => {
                (&store.dir.name, linker.link(&record, &subject, time))
            }
            Whose::Job(job) => {
                let linked = linker.link(&record, &subject, time);
                let runs = reader.store(&job.profile)?.executions().of(&job.id);
                let fire = linked.as_ref().and_then(|(id, _)| id.as_ref());
                let is_own_fire = || runs.iter().any(|run| Some(&run.id) == fire);
                if !matches!(&subject, LogSubject::Job(named) if named == job) && !is_own_fire() {
                    return None;
                }
                (&job.profile, linked)
            }
            Whose::Fire(fire) => {
                let is_nearby = matches!(subject, LogSubject::Nothing)
                    && store.dir.name == fire.job.profile
                    && Span::of(fire).covers(time);
                let link = match linker.exact(&record, &subject, time) {
                    Some(found) if found.job == fire.job && found.key() == fire.key() => {
                        Link::Exact
                    }
                    None if is_nearby => Link::Nearby,
                    _ => return None,
                };
                (
                    &fire.job.profile,
                    Some((fire.run.as_ref().map(|run| run.id.clone()), link)),
                )
            }
        };
        let (fire_id, link) = linked.unzip();
        Some(LogLine {
            profile: profile.clone(),
            file: format!("{}{file}", store.dir.prefix),
            time,
            level: record.level,
            logger: record.logger,
            session_id: record.session,
            message: record.message,
            fire_id: fire_id.flatten(),
            link,
        })
    }

    /// Looks at the masked text, so that a filter cannot spell out a secret.
    fn has_words(&self, reader: &Reader, record: &LogRecord) -> bool {
        let holds = |message: &str| {
            self.words
                .iter()
                .all(|word| contains(message, word) || contains(&record.logger, word))
        };
        self.words.is_empty()
            || holds(&record.message) && holds(&reader.redactor().mask(&record.message))
    }
}

/// Oldest first.
pub fn log_lines(reader: &Reader, query: &LogQuery) -> Vec<LogLine> {
    let mut by_log = Vec::new();
    for store in query.stores(reader) {
        let mut linker = Linker::new(reader, store);
        for log in logs::FILES {
            let mut lines = Vec::new();
            for file in logs::with_rotations(&store.dir, log) {
                match read_back(reader, query, &mut linker, (store, &file), &mut lines) {
                    Ok(Reading::Done) => break,
                    Ok(Reading::GoesOn) => {}
                    Err(error) if files::is_missing(&error) => {}
                    Err(error) => store.note(store.dir.inaccessible(StoreKind::Logs, &file, error)),
                }
            }
            lines.reverse();
            by_log.push(lines);
        }
    }
    let mut lines = merged(by_log, &mut GivenCounts::default());
    lines.split_off(lines.len().saturating_sub(query.limit))
}

enum Reading {
    Done,
    /// In the older file.
    GoesOn,
}

fn read_back(
    reader: &Reader,
    query: &LogQuery,
    linker: &mut Linker<'_>,
    place: (&Store, &str),
    lines: &mut Vec<LogLine>,
) -> std::io::Result<Reading> {
    let path = place.0.dir.path(place.1);
    // Asked first, so that a home with no logs is spared working out their zone.
    path.metadata()?;
    let walls = query.walls(reader);
    let mut records = Records::open(&path, walls.map(|walls| walls.until))?;
    while let Some(record) = records.previous()? {
        if lines.len() >= query.limit || walls.is_some_and(|walls| record.wall < walls.from) {
            return Ok(Reading::Done);
        }
        if walls.is_none_or(|walls| record.wall <= walls.until) {
            lines.extend(query.line(reader, linker, place, record));
        }
    }
    Ok(Reading::GoesOn)
}

/// How often each record has been given, by its time and a digest of the rest.
type GivenCounts = HashMap<(Time, u64), usize>;

/// A record that is in two logs is given once. One that a log really holds twice is given twice.
fn merged(by_log: Vec<Vec<LogLine>>, given_counts: &mut GivenCounts) -> Vec<LogLine> {
    let digest = |line: &LogLine| key_of((&line.profile, line.level, &line.logger, &line.message));
    let mut all = Vec::new();
    for lines in by_log {
        let mut in_this_log = GivenCounts::new();
        for line in lines {
            let key = (line.time, digest(&line));
            let here = in_this_log.entry(key).or_default();
            let given = given_counts.entry(key).or_default();
            *here += 1;
            if *here > *given {
                *given = *here;
                all.push(line);
            }
        }
    }
    all.sort_by_key(|line| line.time);
    all
}

/// Gives the lines that are written from now on.
pub struct LogFollower {
    tails: Vec<(ProfileName, &'static str, Tail)>,
    given_counts: GivenCounts,
}

impl LogFollower {
    pub fn start(reader: &Reader, query: &LogQuery) -> Self {
        let mut tails = Vec::new();
        for store in query.stores(reader) {
            for file in logs::FILES {
                let tail = Tail::from_end(store.dir.path(file));
                tails.push((store.dir.name.clone(), file, tail));
            }
        }
        Self {
            tails,
            given_counts: GivenCounts::new(),
        }
    }

    /// Keeps lines that were read some other way from being given again.
    pub fn has_given(&mut self, lines: Vec<LogLine>) {
        merged(vec![lines], &mut self.given_counts);
    }

    pub fn new_lines(
        &mut self,
        reader: &Reader,
        query: &LogQuery,
    ) -> std::io::Result<Vec<LogLine>> {
        let mut by_log = Vec::new();
        for (profile, file, tail) in &mut self.tails {
            let Some(store) = reader.store(profile) else {
                continue;
            };
            let mut linker = Linker::new(reader, store);
            let records = tail.new_records()?.into_iter();
            let line = |record| query.line(reader, &mut linker, (store, file), record);
            by_log.push(records.filter_map(line).collect());
        }
        let lines = merged(by_log, &mut self.given_counts);
        if let Some(newest) = lines.last() {
            self.given_counts
                .retain(|(at, _), _| newest.time.since(*at) < MINUTE);
        }
        Ok(lines)
    }
}
