//! Fires, and one fire as a story.

use crate::health::facts::facts;
use crate::health::story::{Mark, steps};
use crate::health::verdict::{Verdict, is_suspect, judge};
use crate::health::{changes, facets};
use crate::home::link::stubs::FireStub;
use crate::home::stores::outputs;
use crate::home::{EXECUTIONS, Reader, STATE, link};
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::fire::{Fire, Link, Status};
use crate::model::history::{ChangeKind, PastChange};
use crate::model::ids::{JobRef, SessionId, SessionRef};
use crate::model::log::Level;
use crate::model::order::SortKey;
use crate::model::time::{DAY, Time, span};
use crate::text::query::Query;
use crate::text::table::{Column, elastic, rigid};
use crate::text::{one_line, pad, quantity};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Links, TableRow};
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail, key_of};
use crate::tui::screens::fires::link::log_lines::{LogQuery, Whose, log_lines};
use crate::tui::screens::list::{List, picked, row};
use crate::tui::screens::ways::{find_stub, session_of, ways_to_job, ways_to_parts};
use crate::tui::screens::{logs, transcript};
use serde_json::json;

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
    /// In one job's list, its edits, newest first.
    edits: Vec<PastChange>,
}

pub fn list(context: &Context<'_>, job: Option<&JobRef>) -> Box<dyn List> {
    /// Older fires that only the archive has are in each job's own list, so that this one opens at once.
    const DAYS_RECALLED: i64 = 30;
    let (reader, now) = (context.reader, context.clock.now);
    let stubs = match job {
        Some(job) => link::remembered_fires(reader, job, Time::default()),
        None => link::remembered_list(reader, now.plus(-DAYS_RECALLED * DAY)),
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
        let (mut jobs, mut places) = (Vec::new(), std::collections::HashMap::new());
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
        let (claimed, next) = (
            self.stubs[at].at(),
            at.checked_sub(1)
                .map_or(Time::MAX, |next| self.stubs[next].at()),
        );
        self.edits.iter().filter(move |change| match change.since {
            None => previous < change.at && change.at <= claimed,
            Some(_) => began(change) <= claimed && change.at > previous && change.at < next,
        })
    }
}

pub fn sign(verdict: Verdict) -> (Tone, &'static str) {
    match verdict {
        Verdict::Failed | Verdict::Abandoned => (Tone::Bad, "✗"),
        Verdict::NotDelivered => (Tone::Warn, "◐"),
        Verdict::Running | Verdict::Queued => (Tone::Accent, "▸"),
        Verdict::Unknown => (Tone::Warn, "?"),
        Verdict::Delivered | Verdict::Local | Verdict::Silent | Verdict::NotRecorded => {
            (Tone::Good, "●")
        }
    }
}

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Silent => Tone::Plain,
        Verdict::NotDelivered => Tone::Bad,
        other => sign(other).0,
    }
}

fn story(context: &Context<'_>, stub: &FireStub, fire: &Fire, doc: &mut Doc<'_>) {
    const LOG_LINES: usize = 5;
    let judged = judge(fire);
    doc.hanging(
        &[],
        &[
            (
                tone(judged.verdict),
                &format!("{}: ", judged.verdict.words().to_uppercase()),
            ),
            (Tone::Plain, &judged.sentence),
        ],
    );
    doc.blank();
    for step in steps(fire) {
        let (tone, mark) = match step.mark {
            Mark::Ok => (Tone::Good, "ok"),
            Mark::Fail => (Tone::Bad, "FAIL"),
            Mark::Open => (Tone::Accent, "open"),
            Mark::None => (Tone::Dim, ""),
        };
        let at = step
            .at
            .map(|at| context.clock.time_of_day(at))
            .unwrap_or_default();
        doc.prose(
            &[
                (tone, &pad(mark, 5)),
                (Tone::Strong, &pad(step.name, 10)),
                (Tone::Dim, &pad(&at, 10)),
            ],
            Tone::Plain,
            &step.text,
        );
    }
    let query = LogQuery {
        whose: Whose::Fire(stub.clone()),
        level: Level::Warning,
        words: Vec::new(),
        limit: LOG_LINES,
    };
    for line in log_lines(context.reader, &query) {
        let nearby = if line.link == Some(Link::Nearby) {
            "(nearby) "
        } else {
            ""
        };
        let lead = format!(
            "{}{}{}{nearby}",
            pad("", 5),
            pad(&line.level.word().to_lowercase(), 10),
            pad(&context.clock.time_of_day(line.time), 10)
        );
        doc.clipped(
            logs::tone(line.level),
            &(lead + line.message.lines().next().unwrap_or_default()),
            (Tone::Plain, ""),
        );
    }
}

fn offers(context: &Context<'_>, fire: &Fire, links: &mut Links) {
    ways_to_parts(fire, links);
    ways_to_job(context, &fire.job, links);
    let chat = fire
        .targets
        .iter()
        .flatten()
        .next()
        .map(|chat| chat.chat_id.as_str());
    links.go(
        KeyAction::Binding,
        "binding",
        chat.or(fire.chain.first().map(AsRef::as_ref))
            .map(|text| Place::Bindings.filtered(text)),
    );
    let output = fire.output.as_ref().map(|output| {
        context
            .reader
            .home
            .root
            .join(&output.path)
            .display()
            .to_string()
    });
    links.copyable("fire id", fire.id.as_ref());
    links.copyable("session id", fire.chain.last());
    links.copyable("job id", Some(&fire.job.id));
    links.copyable("output file", output.as_ref());
    links.copyable(
        "error",
        fire.error.as_ref().or(fire.delivery_error.as_ref()),
    );
    let record = json!({
        "id": fire.id, "job_id": fire.job.id, "source": fire.source, "status": fire.status.word(), "claimed_at": fire.claimed_at,
        "finished_at": fire.finished_at, "error": fire.error, "delivery_outcome": fire.delivery_outcome, "session_chain": fire.chain, "output_file": output,
    });
    context.offer_raw(links, "fire", record);
}

pub fn page(
    context: &Context<'_>,
    job: &JobRef,
    name: &str,
    unfolded: bool,
    Detail { doc, links, .. }: &mut Detail<'_>,
) {
    let stubs = Vec::from_iter(find_stub(context, job, name));
    let Some(fire) = link::fires(context.reader, &stubs, context.clock.now).pop() else {
        ways_to_job(context, job, links);
        return doc.text(Tone::Dim, "This home no longer keeps that fire.");
    };
    doc.rule(&format!(
        "{} fired {}",
        context.job_label(job),
        context.clock.both(fire.claimed_at)
    ));
    story(context, &stubs[0], &fire, doc);
    let session = session_of(&fire);
    links.go(
        KeyAction::Open,
        "",
        session
            .clone()
            .map(|session| Place::Transcript(session, None))
            .or(fire
                .output
                .as_ref()
                .map(|output| Place::Output(output.path.clone()))),
    );
    offers(context, &fire, links);
    match (
        session.and_then(|session| link::transcript(context.reader, &session, true).ok()),
        &fire.output,
    ) {
        (Some(mut found), _) => {
            doc.rule("what the agent did");
            found
                .messages
                .retain(|message| matches!(message.role.as_str(), "assistant" | "tool"));
            transcript::turns(context, &found.messages, unfolded, doc);
        }
        (None, Some(output)) => {
            doc.rule("what it wrote");
            match outputs::text(&context.reader.home.root.join(&output.path)) {
                Ok(text) => doc.prose(&[], Tone::Plain, outputs::answer(&text)),
                Err(error) => doc.text(Tone::Bad, &format!("cannot read {}: {error}", output.path)),
            }
        }
        (None, None) => {}
    }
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
        let (query, typed) = (Query::new(filter), filter.to_lowercase());
        let could_be_id = typed.len() >= SHORTEST_ID
            && (typed.contains('_') || typed.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let jobs: Vec<_> = self
            .jobs
            .iter()
            .map(|(job, name)| query.matches(&[name], &[&job.id, &job.profile]))
            .collect();
        let status =
            Some(Status::parse(&typed)).filter(|status| !matches!(status, Status::Other(_)));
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
        let fits = |error: &str| {
            query.matches(&[], &[error])
                && query.matches(&[], &[&context.reader.redactor().mask(error)])
        };
        let has_error = |stub: &FireStub| {
            let described_by = stub
                .is_last_run()
                .then(|| context.reader.job(stub.job()))
                .flatten();
            let of_job = described_by
                .into_iter()
                .flat_map(|job| job.last_error.iter().chain(&job.last_delivery_error));
            stub.run()
                .and_then(|run| run.details().error.as_ref())
                .into_iter()
                .chain(of_job)
                .any(|error| fits(error))
        };
        let passes = |at: &u32| {
            let stub = &self.stubs[*at as usize];
            (jobs[self.job_of[*at as usize] as usize]
                || could_be_id && has_id(stub)
                || has_status(stub)
                || has_error(stub))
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
        let (reader, stubs) = (context.reader, picked(&self.stubs, positions));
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
                (context.reader.job(&fire.job).is_none(), "job gone"),
                (
                    fire.kept.as_ref().is_some_and(|kept| kept.is_pruned),
                    "archived",
                ),
            ];
            row([
                context.plain(context.clock.short(fire.claimed_at)),
                context.cell(tone(verdict), verdict.words()),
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
