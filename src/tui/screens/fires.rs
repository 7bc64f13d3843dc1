//! The list of fires.

use crate::health::facts::facts;
use crate::health::verdict::{is_suspect, judge};
use crate::health::{changes, facets};
use crate::home::link::stubs::FireStub;
use crate::home::moves::Moves;
use crate::home::{EXECUTIONS, Reader, STATE, link};
use crate::model::digest::key_of;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::fire::{Fire, Status};
use crate::model::history::{ChangeKind, PastChange};
use crate::model::ids::{JobRef, SessionId, SessionRef};
use crate::model::order::SortKey;
use crate::model::time::{DAY, Time, span};
use crate::text::query::Query;
use crate::text::table::{Column, elastic, rigid};
use crate::text::{one_line, quantity};
use crate::tui::doc::Tone;
use crate::tui::keymap::KeyAction;
use crate::tui::page::TableRow;
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, picked, row};
use crate::tui::screens::story::{offers, story};
use crate::tui::screens::ways::ways_to_job;
use std::collections::HashMap;

const COLUMNS: [Column; 9] = [
    rigid("FIRED", 0),
    rigid("VERDICT", 0),
    elastic("PROFILE", 2, 8),
    elastic("JOB", 1, 16),
    rigid("TOOK", 4),
    rigid("TOKENS", 6),
    rigid("COST", 5),
    elastic("NOTE", 7, 8),
    elastic("ERROR", 3, 10),
];

struct Fires {
    stubs: Vec<FireStub>,
    /// They are all one job's.
    job: Option<JobRef>,
    /// Each job with its name, and each fire's place among them, so that a filter matches a job only once.
    jobs: Vec<(JobRef, String)>,
    job_of: Vec<u32>,
    /// Each different error, masked and in lower case, with the positions of the fires that have it.
    errors: Vec<(String, Vec<u32>)>,
    /// In one job's list, its edits, newest first.
    edits: Vec<PastChange>,
}

pub fn list(context: &Context<'_>, job: Option<&JobRef>) -> Box<dyn List> {
    /// Older fires that only the archive has are in each job's own list, so that this one opens at once.
    const DAYS_RECALLED: i64 = 30;
    let reader = context.reader;
    let now = context.clock.now;
    let stubs = match job {
        Some(job) => link::remembered_fires(reader, job, Time::default()),
        None => link::list_with_pruned(reader, now.plus(-DAYS_RECALLED * DAY)),
    };
    let mut edits = job
        .map(|job| changes::of_job(reader, job, now))
        .unwrap_or_default();
    edits.retain(|change| change.kind == ChangeKind::Edited);
    Box::new(Fires {
        edits,
        ..Fires::of(reader, stubs, job)
    })
}

pub fn first_rows(context: &Context<'_>, count: usize) -> (&'static [Column], Vec<TableRow>) {
    let fires = Fires::of(
        context.reader,
        link::newest_fires(context.reader, count),
        None,
    );
    (
        &COLUMNS,
        fires.rows(context, &(0..fires.len() as u32).collect::<Vec<_>>()),
    )
}

impl Fires {
    fn of(reader: &Reader, stubs: Vec<FireStub>, job: Option<&JobRef>) -> Self {
        let mut jobs = Vec::new();
        let mut places = HashMap::new();
        let mut place = |job: &JobRef| {
            if let Some(place) = places.get(job) {
                return *place;
            }
            let place = jobs.len() as u32;
            jobs.push((
                job.clone(),
                reader.name_of(job).unwrap_or_default().to_owned(),
            ));
            places.insert(job.clone(), place);
            place
        };
        let job_of = stubs.iter().map(|stub| place(stub.job())).collect();
        Self {
            errors: errors_of(reader, &stubs),
            stubs,
            job: job.cloned(),
            jobs,
            job_of,
            edits: Vec::new(),
        }
    }

    /// The edits that this fire was the first to run with.
    fn edits_before(&self, at: usize) -> impl Iterator<Item = &PastChange> {
        let previous = self.stubs.get(at + 1).map_or(Time::default(), FireStub::at);
        // An output can be the first trace of an edit, and is written after its fire began.
        let began = move |change: &PastChange| {
            change.since.map_or(change.at, |since| {
                since.plus(1).max(previous.plus(1)).min(change.at)
            })
        };
        let claimed = self.stubs[at].at();
        let next = at
            .checked_sub(1)
            .map_or(Time::MAX, |next| self.stubs[next].at());
        self.edits.iter().filter(move |change| match change.since {
            None => previous < change.at && change.at <= claimed,
            Some(_) => began(change) <= claimed && change.at > previous && change.at < next,
        })
    }
}

fn errors_of(reader: &Reader, stubs: &[FireStub]) -> Vec<(String, Vec<u32>)> {
    let mut errors = HashMap::<&str, Vec<u32>>::new();
    for (at, stub) in (0..).zip(stubs) {
        let own = stub.run().and_then(|run| run.details().error.as_ref());
        let described_by = if stub.is_last_run() {
            reader.job(stub.job())
        } else {
            None
        };
        let of_job = described_by
            .into_iter()
            .flat_map(|job| job.last_error.iter().chain(&job.last_delivery_error));
        for error in own.into_iter().chain(of_job) {
            errors.entry(error).or_default().push(at);
        }
    }
    let searchable = |(error, positions)| (reader.redactor().mask(error).to_lowercase(), positions);
    errors.into_iter().map(searchable).collect()
}

/// The first sessions of the chains that hold a session with this id, since a fire is linked by its first.
fn chain_starts(context: &Context<'_>, id: &str) -> Vec<SessionId> {
    let found = if id.len() > "YYYYMMDD_HHMMSS".len() && !id.starts_with("cron_") {
        link::find_sessions(context.reader, id)
    } else {
        Vec::new()
    };
    let first = |session: &SessionRef| {
        context
            .reader
            .store(&session.store)?
            .sessions(|sessions| sessions.chain_around(&session.id))?
            .into_iter()
            .next()
    };
    found
        .iter()
        .filter_map(first)
        .map(|session| session.id)
        .collect()
}

impl List for Fires {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.stubs.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        key_of((self.stubs[at].job(), self.stubs[at].key()))
    }

    fn matching(&self, context: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        /// Shorter text occurs by chance in most ids.
        const SHORTEST_ID: usize = 4;
        let query = Query::new(filter);
        let typed = filter.to_lowercase();
        let could_be_id = typed.len() >= SHORTEST_ID
            && (typed.contains('_') || typed.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let jobs: Vec<_> = self
            .jobs
            .iter()
            .map(|(job, name)| query.matches(&[name], &[&job.id, &job.profile]))
            .collect();
        let status = Some(Status::parse(&typed)).filter(|status| *status != Status::Unfamiliar);
        let continued = chain_starts(context, filter);
        let has_id = |stub: &FireStub| {
            stub.key().contains(&typed)
                || stub.session_id().is_some_and(|id| {
                    id.contains(filter) || continued.iter().any(|first| first == id)
                })
        };
        let has_status = |stub: &FireStub| {
            status.is_some() && stub.run().map(|run| &run.status) == status.as_ref()
        };
        let mut has_error = vec![false; self.stubs.len()];
        for (error, positions) in &self.errors {
            if query.matches_lowered("", error) {
                for at in positions {
                    has_error[*at as usize] = true;
                }
            }
        }
        let passes = |at: &u32| {
            let stub = &self.stubs[*at as usize];
            (jobs[self.job_of[*at as usize] as usize]
                || could_be_id && has_id(stub)
                || has_status(stub)
                || has_error[*at as usize])
                && (!problems_only || is_suspect(context.reader, stub))
        };
        let positions: Vec<u32> = (0..self.stubs.len() as u32).filter(passes).collect();
        if !problems_only {
            return positions;
        }
        let is_bad = |at: &u32| {
            let stub = &self.stubs[*at as usize];
            let plainly = stub
                .run()
                .is_some_and(|run| matches!(run.status, Status::Failed | Status::Unknown));
            plainly
                || link::fires(
                    context.reader,
                    std::slice::from_ref(stub),
                    context.clock.now,
                )
                .iter()
                .any(|fire| judge(fire).verdict.is_bad())
        };
        positions.into_iter().filter(is_bad).collect()
    }

    fn facets(&self) -> &'static [Facet] {
        Facet::ALL
    }

    fn facets_of(&self, context: &Context<'_>, filter: &Filter, positions: &[u32]) -> Vec<Facets> {
        let reader = context.reader;
        let stubs = picked(&self.stubs, positions);
        if [Facet::Model, Facet::State, Facet::Verdict]
            .into_iter()
            .any(|facet| filter.asks(facet))
        {
            let fires = link::fires(
                reader,
                &stubs.cloned().collect::<Vec<_>>(),
                context.clock.now,
            );
            return fires
                .iter()
                .map(|fire| facets::of_fire(reader, fire))
                .collect();
        }
        stubs
            .map(|stub| facets::about(reader, stub.job(), Some(stub.at())))
            .collect()
    }

    /// The first columns are known without linking each fire.
    fn sort_keys(&self, context: &Context<'_>, column: usize, positions: &[u32]) -> Vec<SortKey> {
        let jobs = || {
            positions
                .iter()
                .map(|at| &self.jobs[self.job_of[*at as usize] as usize])
        };
        match COLUMNS[column].title {
            "FIRED" => picked(&self.stubs, positions)
                .map(|stub| SortKey::Number(stub.at().epoch()))
                .collect(),
            "PROFILE" => jobs()
                .map(|(job, _)| SortKey::of_text(&job.profile))
                .collect(),
            "JOB" => jobs().map(|(_, name)| SortKey::of_text(name)).collect(),
            _ => self
                .rows(context, positions)
                .iter()
                .map(|row| row.sort_key(column))
                .collect(),
        }
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let stubs: Vec<_> = picked(&self.stubs, positions).cloned().collect();
        let to_row = |(fire, at): (Fire, &u32)| {
            let edited = self
                .edits_before(*at as usize)
                .next()
                .map(|change| context.cell(Tone::Accent, format!("◆ {}", change.summary())));
            let verdict = judge(&fire).verdict;
            let notes = [
                (fire.id.is_none(), "rebuilt"),
                (fire.chain.len() > 1, "chain"),
                (Moves::of(context.reader).has_left(&fire.job), "job moved"),
                (context.reader.job(&fire.job).is_none(), "job gone"),
                (
                    fire.kept.as_ref().is_some_and(|kept| kept.is_pruned),
                    "archived",
                ),
            ];
            row([
                context.plain(context.clock.short(fire.claimed_at)),
                context.cell(crate::tui::screens::story::tone(verdict), verdict.words()),
                if self.job.is_some() {
                    Vec::new()
                } else {
                    context.profile(&fire.job.profile)
                },
                context.plain(if self.job.is_some() { "" } else { fire.label() }),
                context.plain(fire.duration().map_or("-".into(), span)),
                context.plain(
                    Some(fire.usage.tokens)
                        .filter(|tokens| *tokens > 0)
                        .map(quantity)
                        .unwrap_or_default(),
                ),
                context.plain(if fire.usage.tokens > 0 {
                    fire.usage.cost_cell()
                } else {
                    String::new()
                }),
                edited.unwrap_or_else(|| {
                    context.dim(
                        notes
                            .into_iter()
                            .find(|(holds, _)| *holds)
                            .map_or("", |(_, note)| note),
                    )
                }),
                context.dim(
                    fire.error
                        .as_ref()
                        .or(fire.delivery_error.as_ref())
                        .map_or(String::new(), |error| {
                            one_line(&context.reader.redactor().mask(error))
                        }),
                ),
            ])
            .with_number(5, Some(fire.usage.tokens as f64))
            .with_number(6, fire.usage.cost_usd)
            .with_number(4, fire.duration().map(|seconds| seconds as f64))
        };
        link::fires(context.reader, &stubs, context.clock.now)
            .into_iter()
            .zip(positions)
            .map(to_row)
            .collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        for fire in link::fires(context.reader, &self.stubs[at..=at], context.clock.now) {
            doc.rule(&format!(
                "{}  {}",
                fire.label(),
                context.clock.full(fire.claimed_at)
            ));
            for change in self.edits_before(at) {
                let effect =
                    changes::effect(context.reader, change, context.clock.now).unwrap_or_default();
                doc.text(
                    Tone::Accent,
                    &format!("Before this fire, {}. {effect}", change.sentence()),
                );
                links.go(
                    KeyAction::Changes,
                    "the edit",
                    Some(Place::History(Some(fire.job.clone())).at_row(key_of(&change.id))),
                );
            }
            story(context, &self.stubs[at], &fire, doc);
            doc.facts(&facts([
                ("used", (fire.usage.tokens > 0).then(|| fire.usage.words())),
                ("id", fire.id.as_ref().map(ToString::to_string)),
            ]));
            links.go(
                KeyAction::Open,
                "story",
                Some(Place::Fire(fire.job.clone(), self.stubs[at].key().into())),
            );
            offers(context, &fire, links);
        }
    }

    fn empty(&self) -> (Tone, String) {
        (
            Tone::Dim,
            if self.job.is_some() {
                "This job has not fired yet."
            } else {
                "Nothing has fired yet."
            }
            .into(),
        )
    }

    fn stores(&self) -> &'static [&'static str] {
        &[EXECUTIONS, STATE]
    }

    fn around(&self, context: &Context<'_>, _: Option<&str>, detail: &mut Detail<'_>) {
        if let Some(job) = &self.job {
            ways_to_job(context, job, &mut detail.links);
        }
    }
}
