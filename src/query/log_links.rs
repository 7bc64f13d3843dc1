//! Ties a log record to a fire: exactly where it names the fire, its session or its job, and otherwise by time.

use itertools::Itertools;
use std::collections::HashMap;

use super::fires;
use crate::home::link::LinkedFire;
use crate::home::{Reader, Store};
use crate::model::session::job_of;
use crate::model::{DAY, FireId, HOUR, JobRef, Link, LogRecord, Run, Time};

/// The scheduler says that a job is due just before it claims the fire, and reports the delivery just after it ends.
const SLACK: i64 = 2;

/// Logs are read backwards, and are rotated away long before they span this much.
const LOGS_REACH_BACK: i64 = 90 * DAY;

/// The time in which a fire wrote to the log.
#[derive(Clone, Copy)]
pub struct Span {
    pub from: Time,
    pub until: Time,
}

impl Span {
    /// A killed fire has no true end, so it is given an hour, or until the job's next fire.
    fn of_run(run: &Run, next: Time) -> Self {
        let until = if run.status.is_open() {
            next
        } else {
            let noticed = run.finished.unwrap_or(Time::MAX);
            let at_the_latest = noticed.min(next).min(run.claimed.plus(HOUR));
            run.ended().unwrap_or(at_the_latest)
        };
        Self {
            from: run.claimed.plus(-SLACK),
            until: until.plus(SLACK),
        }
    }

    pub fn of(fire: &LinkedFire) -> Self {
        let from = fire.at.plus(-SLACK);
        match (&fire.run, &fire.output) {
            (Some(run), _) => Self::of_run(run, fire.next_at),
            (None, Some((_, written))) => Self {
                from,
                until: written.plus(SLACK),
            },
            (None, None) => Self {
                from,
                until: fire.next_at.min(fire.at.plus(HOUR)),
            },
        }
    }

    pub fn covers(self, at: Time) -> bool {
        (self.from..=self.until).contains(&at)
    }
}

/// What a record says that it is about.
pub enum LogSubject {
    Job(JobRef),
    /// A conversation that is no fire's.
    Chat,
    Nothing,
}

pub struct Linker<'a> {
    reader: &'a Reader,
    /// Those whose fires can be in this log: its own profile, and for the root's log every other after it.
    stores: Vec<&'a Store>,
    /// The first session of each session's chain.
    chain_starts: HashMap<String, String>,
    fires: HashMap<JobRef, Vec<LinkedFire>>,
    /// The own profile's runs by their starts, each with the latest end among those up to it.
    runs: Option<Vec<(Span, &'a Run, Time)>>,
}

impl<'a> Linker<'a> {
    pub fn new(reader: &'a Reader, store: &'a Store) -> Self {
        let stores = if store.dir.name.is_root() {
            reader.stores.iter().collect()
        } else {
            vec![store]
        };
        Self {
            reader,
            stores,
            chain_starts: HashMap::new(),
            fires: HashMap::new(),
            runs: None,
        }
    }

    fn chain_start(&mut self, session: &str) -> &str {
        let store = self.stores[0];
        self.chain_starts.entry(session.into()).or_insert_with(|| {
            if session.starts_with("cron_") {
                return session.into();
            }
            let chain = store.sessions(|sessions| sessions.chain_around(session));
            let first = chain.into_iter().flatten().next();
            first.map_or(session.into(), |it| it.id.to_string())
        })
    }

    pub fn subject(&mut self, record: &LogRecord) -> LogSubject {
        let by_id = |stores: &[&Store], id: &str| {
            let store = stores.iter().find(|store| store.knows_job(id))?;
            Some(JobRef::new(&store.dir.name, &id.into()))
        };
        if let Some(session) = &record.session {
            let job = job_of(self.chain_start(session));
            return job
                .and_then(|id| by_id(&self.stores, &id))
                .map_or(LogSubject::Chat, LogSubject::Job);
        }
        let line = record.message.lines().next().unwrap_or_default();
        // The scheduler writes `(ID: <id>)`, `Job '<id>'` or `Job '<name>'`.
        let labelled = line
            .split_once("(ID: ")
            .and_then(|(_, rest)| by_id(&self.stores, rest.split(')').next()?));
        let quoted = || {
            let (_, rest) = line.split_once("ob '")?;
            let fits = |text: &str| {
                rest.strip_prefix(text)
                    .is_some_and(|after| after.starts_with('\''))
            };
            let mut jobs = self.stores.iter().flat_map(|store| &store.jobs().jobs);
            by_id(&self.stores, rest.split('\'').next()?)
                .or_else(|| jobs.find(|job| fits(&job.name))?.reference())
        };
        let bare = || {
            let mut words = line
                .split(|letter: char| !letter.is_alphanumeric())
                .filter(|word| word.len() == 12);
            words.find_map(|word| by_id(&self.stores, word))
        };
        labelled
            .or_else(quoted)
            .or_else(bare)
            .map_or(LogSubject::Nothing, LogSubject::Job)
    }

    /// The fire that the record is known to be about.
    pub fn exact(
        &mut self,
        record: &LogRecord,
        subject: &LogSubject,
        at: Time,
    ) -> Option<LinkedFire> {
        let (job, named) = match (self.named_run(record), subject) {
            (Some((job, id)), _) => (job, Some(id)),
            (None, LogSubject::Job(job)) => (job.clone(), None),
            (None, LogSubject::Chat | LogSubject::Nothing) => return None,
        };
        let session = record
            .session
            .as_deref()
            .map(|session| self.chain_start(session).to_owned());
        let reader = self.reader;
        let fires = self
            .fires
            .entry(job)
            .or_insert_with_key(|job| fires::of_job(reader, job, at.plus(-LOGS_REACH_BACK)));
        if let Some(id) = named {
            return fires.iter().find(|fire| fire.key() == &*id).cloned();
        }
        // They are newest first, and a record cannot be of a fire that began after it.
        let begun = &fires[fires.partition_point(|fire| Span::of(fire).from > at)..];
        let by_session = begun
            .iter()
            .take(3)
            .find(|fire| session.is_some() && fire.session_id() == session.as_deref());
        by_session
            .or(begun.first().filter(|fire| Span::of(fire).covers(at)))
            .cloned()
    }

    fn named_run(&self, record: &LogRecord) -> Option<(JobRef, FireId)> {
        const ID_DIGITS: usize = 32;
        let words = record
            .message
            .lines()
            .next()?
            .split(|letter: char| !letter.is_ascii_hexdigit());
        let ids = words.filter(|word| word.len() == ID_DIGITS);
        ids.cartesian_product(&self.stores).find_map(|(id, store)| {
            let job = store.executions().job_of(id)?;
            Some((JobRef::new(&store.dir.name, job), id.into()))
        })
    }

    /// The fire of the log's own profile that was under way then, if there was only one.
    pub fn only_run_at(&mut self, at: Time) -> Option<&'a Run> {
        let store = self.stores[0];
        let runs = self.runs.get_or_insert_with(|| spans_in_order(store));
        let begun = &runs[..runs.partition_point(|(span, ..)| span.from <= at)];
        let mut under_way = begun
            .iter()
            .rev()
            .take_while(|(.., latest_end)| *latest_end >= at)
            .filter(|(span, ..)| span.covers(at));
        match (under_way.next(), under_way.next()) {
            (Some((_, run, _)), None) => Some(run),
            _ => None,
        }
    }

    pub fn link(
        &mut self,
        record: &LogRecord,
        subject: &LogSubject,
        at: Time,
    ) -> Option<(Option<FireId>, Link)> {
        if let Some(fire) = self.exact(record, subject, at) {
            return Some((fire.run.as_ref().map(|run| run.id.clone()), Link::Exact));
        }
        match subject {
            LogSubject::Nothing => self
                .only_run_at(at)
                .map(|run| (Some(run.id.clone()), Link::Nearby)),
            LogSubject::Job(_) | LogSubject::Chat => None,
        }
    }
}

fn spans_in_order(store: &Store) -> Vec<(Span, &Run, Time)> {
    let mut spans = Vec::new();
    for runs in store.executions().by_job.values() {
        for (position, run) in runs.iter().enumerate() {
            let next = runs.get(position + 1).map_or(Time::MAX, |it| it.claimed);
            let span = Span::of_run(run, next);
            spans.push((span, &**run, span.until));
        }
    }
    spans.sort_by_key(|(span, ..)| span.from);
    for position in 1..spans.len() {
        spans[position].2 = spans[position].2.max(spans[position - 1].2);
    }
    spans
}
