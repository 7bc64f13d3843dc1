//! Jobs: every profile's, problems first.

use crate::health::board::{Entry, board};
use crate::health::costs::Grouping;
use crate::health::finding::Finding;
use crate::health::verdict::judge;
use crate::health::{facets, facts, record};
use crate::home::link;
use crate::model::digest::key_of;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::ids::{JobRef, ProfileName};
use crate::model::job::Job;
use crate::model::session::Usage;
use crate::model::time::DAY;
use crate::plan::change::Change;
use crate::plan::row::{Action, Origin, Step};
use crate::text::plural;
use crate::text::query::Query;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Links, Response, TableRow};
use crate::tui::place::{LogsOf, Place};
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::job_runs::{latest_runs, recent};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::plan_rows::row_tone;
use crate::tui::screens::ways::{place_of_fire, ways_to_parts};
use crate::tui::screens::{findings, forms, marks};

const COLUMNS: [Column; 11] = [
    rigid("STATE", 0),
    elastic("PROFILE", 1, 8),
    elastic("JOB", 0, 24),
    elastic("SCHEDULE", 5, 12),
    rigid("LAST", 6),
    rigid("NEXT", 2),
    rigid("RECENT", 7),
    rigid("COST 7D", 4),
    elastic("DELIVER", 3, 9),
    elastic("MODEL", 8, 12),
    elastic("PROBLEM", 9, 20),
];
/// The footer has room for only some of the keys, and these come first.
const FOOTER: [KeyAction; 17] = [
    KeyAction::Unstage,
    KeyAction::Open,
    KeyAction::Pause,
    KeyAction::Edit,
    KeyAction::MarkAll,
    KeyAction::Costs,
    KeyAction::Compare,
    KeyAction::Search,
    KeyAction::Clone,
    KeyAction::Move,
    KeyAction::Changes,
    KeyAction::Delete,
    KeyAction::Resolve,
    KeyAction::Mark,
    KeyAction::MarkRange,
    KeyAction::Trigger,
    KeyAction::Add,
];

struct Jobs {
    entries: Vec<Entry>,
    /// The leading findings that no job's row shows.
    general: Vec<Finding>,
}

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    let findings = context.findings();
    let is_general = |finding: &&Finding| {
        finding.job_position.is_none() && finding.caused_by.is_none() && finding.needs_attention()
    };
    Box::new(Jobs {
        entries: board(context.reader, findings, &context.clock),
        general: findings.iter().filter(is_general).cloned().collect(),
    })
}

/// As they are stored, since their states and their order come with the findings.
pub fn first_rows(context: &Context<'_>, count: usize) -> (&'static [Column], Vec<TableRow>) {
    let to_row = |job: &Job| {
        let (last, next) = facts::last_and_next(job, &context.clock);
        row([
            context.dim("checking…"),
            context.profile(&job.profile),
            context.plain(&job.name),
            context.plain(job.schedule.to_string()),
            context.plain(last),
            context.plain(next),
        ])
    };
    (
        &COLUMNS,
        context.reader.jobs().take(count).map(to_row).collect(),
    )
}

/// What is staged for the job, else its trouble, else how it stands with the setup.
fn state_cell(context: &Context<'_>, job: &Job, entry: &Entry) -> Line {
    let own = job.reference();
    let rows = || own.iter().flat_map(|own| context.planned(own));
    if let Some(staged) = rows().find(|row| row.change().is_some() && row.step != Step::Converged) {
        return context.cell(row_tone(staged), format!("› {}", staged.action.plain()));
    }
    let declared = rows().find(|row| {
        row.origin == Origin::Declared && !matches!(row.action, Action::Stamp | Action::Unowned)
    });
    match (entry.findings.first(), declared) {
        (Some(finding), _) => context.cell(findings::loud_tone(finding), &entry.condition),
        (None, Some(row)) if row.action == Action::Conflict => context.cell(Tone::Warn, "DRIFTED"),
        (None, Some(row)) if row.step == Step::Blocked => context.cell(Tone::Warn, "blocked"),
        (None, Some(_)) => context.cell(Tone::Accent, "pending"),
        (None, None) => context.cell(
            if job.enabled { Tone::Good } else { Tone::Dim },
            &entry.condition,
        ),
    }
}

/// Reads the weekly usage of the jobs that it is not known of, with one request to each database.
fn learn_weekly_usage<'a>(context: &Context<'_>, jobs: impl Iterator<Item = &'a Job>) {
    let mut weekly = context.lasting.weekly.borrow_mut();
    let unknown: Vec<JobRef> = jobs
        .filter_map(Job::reference)
        .filter(|own| !weekly.contains_key(own))
        .collect();
    let from = context.clock.now.plus(-7 * DAY);
    let used = link::usage::used_lately(context.reader, &unknown, from);
    weekly.extend(unknown.into_iter().zip(used));
}

fn weekly_usage(context: &Context<'_>, job: &Job) -> Option<Usage> {
    let weekly = context.lasting.weekly.borrow();
    weekly.get(&job.reference()?).copied()
}

/// The changes that can be staged for a job.
pub fn changes(context: &Context<'_>, job: &Job, links: &mut Links) {
    let Some(own) = job.reference() else {
        let why = || {
            Response::Explain(
                "This job has no id, so nothing can address it. Give it one in cron/jobs.json."
                    .into(),
            )
        };
        for action in [
            KeyAction::Pause,
            KeyAction::Trigger,
            KeyAction::Edit,
            KeyAction::Delete,
        ] {
            links.offer(action, "", why());
        }
        return;
    };
    let staged: Vec<_> = context
        .planned(&own)
        .filter_map(|row| row.change().map(Change::id))
        .collect();
    if !staged.is_empty() {
        links.offer(
            KeyAction::Unstage,
            "unstage",
            Response::Unstage(staged.clone()),
        );
    }
    let (hint, switch) = if job.enabled {
        ("pause", Change::pause(own.clone()))
    } else {
        ("resume", Change::Resume { job: own.clone() })
    };
    // A second press takes the first back.
    let response = if staged.contains(&switch.id()) {
        Response::Unstage(vec![switch.id()])
    } else {
        Response::Stage(vec![switch])
    };
    links.offer(KeyAction::Pause, hint, response);
    links.offer(
        KeyAction::Delete,
        "delete",
        Response::Stage(vec![Change::Delete { job: own.clone() }]),
    );
    links.offer(KeyAction::Edit, "edit", forms::edit(context, job));
    links.offer(KeyAction::Clone, "clone", forms::copy(context, job));
    if context.reader.stores.len() > 1 {
        links.offer(KeyAction::Move, "move", Response::Move(vec![own.clone()]));
    }
    links.offer(
        KeyAction::Trigger,
        "trigger",
        Response::Stage(vec![Change::Trigger { job: own }]),
    );
}

impl List for Jobs {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.entries.len()
    }

    fn key(&self, context: &Context<'_>, at: usize) -> u64 {
        let job = self.entries[at].job(context.reader);
        key_of((&job.profile, job.id.as_deref().unwrap_or(&job.name)))
    }

    fn matching(&self, context: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        /// With more matches than a screen, the filter is still too short for a ranking to mean much.
        const RANKED: usize = 60;
        let mut positions = passing(&self.entries, filter, |entry, query| {
            let job = entry.job(context.reader);
            let fits = |errors: [&str; 2]| {
                let id = job.id.as_deref().unwrap_or_default();
                let ids = [
                    id,
                    &job.profile,
                    &job.deliver,
                    &entry.condition,
                    errors[0],
                    errors[1],
                ];
                query.matches(&[&job.name], &ids)
            };
            let errors = [&job.last_error, &job.last_delivery_error]
                .map(|error| error.as_deref().unwrap_or_default());
            // Masking is slow, so it comes last: it only keeps a secret from being searched for.
            let fits_masked = || {
                let [run, delivery] = errors.map(|error| context.reader.redactor().mask(error));
                fits([&run, &delivery])
            };
            (!problems_only || !entry.findings.is_empty())
                && (fits(["", ""]) || fits(errors) && fits_masked())
        });
        if positions.len() <= RANKED {
            let query = Query::new(filter);
            positions.sort_by_cached_key(|at| {
                -query.score(&self.entries[*at as usize].job(context.reader).name)
            });
        }
        positions
    }

    fn facets(&self) -> &'static [Facet] {
        Facet::ALL
    }

    fn facets_of(&self, context: &Context<'_>, filter: &Filter, positions: &[u32]) -> Vec<Facets> {
        picked(&self.entries, positions)
            .map(|entry| facets::of_job(context.reader, entry, filter, context.clock.now))
            .collect()
    }

    fn job_at(&self, context: &Context<'_>, at: usize) -> Option<JobRef> {
        self.entries[at].job(context.reader).reference()
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        if !context.is_hurried {
            let jobs = picked(&self.entries, positions).map(|entry| entry.job(context.reader));
            learn_weekly_usage(context, jobs);
        }
        let to_row = |entry: &Entry| {
            let job = entry.job(context.reader);
            let (last, next) = facts::last_and_next(job, &context.clock);
            let week = weekly_usage(context, job);
            let problem = entry.findings.first().map(|it| {
                context.cell(
                    findings::tone(it),
                    it.message
                        .strip_prefix(&job.name)
                        .unwrap_or(&it.message)
                        .trim_start(),
                )
            });
            row([
                state_cell(context, job, entry),
                context.profile(&job.profile),
                context.plain(&job.name),
                context.plain(job.schedule.to_string()),
                context.plain(last),
                context.plain(next),
                recent(context, job, entry),
                context.plain(week.map_or("…".into(), |usage| usage.cost_cell())),
                context.dim(&job.deliver),
                context.dim(job.model.pin.as_deref().unwrap_or_default()),
                problem.unwrap_or_default(),
            ])
            .with_time(4, job.last_run)
            .with_number(5, job.coming_run().map(|at| -at.epoch()))
            .with_number(7, week.and_then(|usage| usage.cost_usd))
        };
        picked(&self.entries, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        marks::offer_changes(context, links);
        let entry = &self.entries[at];
        let clock = &context.clock;
        let job = entry.job(context.reader);
        doc.rule(&format!(
            "{}  {}",
            job.name,
            job.id.as_deref().unwrap_or("no id")
        ));
        for finding in &entry.findings {
            doc.text(findings::tone(finding), &finding.message);
        }
        links.copyable("id", job.id.as_ref());
        let track = job
            .reference()
            .map(|own| record::of_job(context.reader, &own, clock.now));
        let last = track.as_ref().and_then(|track| track.recent.first());
        if entry.findings.is_empty()
            && let Some(fire) = last
        {
            doc.text(
                Tone::Plain,
                &format!(
                    "Last fired {}. {}",
                    clock.relative(fire.claimed_at),
                    judge(fire).sentence
                ),
            );
        }
        if let Some((own, track)) = job.reference().zip(track.as_ref()) {
            doc.facts(&facts::of_record(track));
            let signs: Vec<_> = track
                .recent
                .iter()
                .rev()
                .map(|fire| crate::tui::screens::story::sign(judge(fire).verdict))
                .collect();
            if !signs.is_empty() {
                doc.hanging(&[(Tone::Dim, "outcomes     ")], &signs);
            }
            for finding in &entry.findings {
                doc.facts(&vec![("next step".into(), finding.hint.clone())]);
            }
            let notes = context
                .reader
                .store(&own.profile)
                .and_then(|store| store.note_counts().by_job.get(&own.id));
            let planned = context
                .planned(&own)
                .map(|row| format!("{}: {}", row.action.plain(), row.detail))
                .collect::<Vec<_>>()
                .join("\n");
            doc.facts(&facts::facts([
                ("plan", Some(planned)),
                ("notepad", notes.map(|count| plural(*count, "entry"))),
            ]));
            links.go(
                KeyAction::Open,
                "fires",
                Some(Place::Fires(Some(own.clone()))),
            );
            links.go(
                KeyAction::Notepad,
                "notepad",
                Some(Place::Notepad(own.clone())),
            );
            links.go(
                KeyAction::Logs,
                "log",
                Some(Place::Logs(LogsOf::Job(own.clone()))),
            );
            links.go(
                KeyAction::Changes,
                "history",
                Some(Place::History(Some(own.clone()))),
            );
            for row in context
                .planned(&own)
                .filter(|row| row.origin == Origin::Declared)
            {
                crate::tui::screens::plan_rows::way_out(row, links);
            }
        }
        doc.facts(&facts::of_job(context.reader, job, clock));
        if let Some(track) = &track {
            latest_runs(context, &track.recent, doc);
        }
        changes(context, job, links);
        if let Some(leading) = entry.findings.first() {
            findings::offer_remedies(leading, links);
        }
        links.offer(KeyAction::Add, "add", forms::add(context, &job.profile));
        if let Some(fire) = last {
            links.go(KeyAction::Fire, "last fire", Some(place_of_fire(fire)));
            ways_to_parts(fire, links);
        }
        let chat = link::targets(context.reader, job).chats.into_iter().next();
        links.go(
            KeyAction::Binding,
            "binding",
            chat.as_ref()
                .map(|chat| chat.chat_id.as_str())
                .or(job.id.as_deref())
                .map(|text| Place::Bindings.filtered(text)),
        );
        context.offer_raw(links, &job.name, job.shown_record());
        links.copyable("name", Some(&job.name));
        links.copyable(
            "prompt",
            job.record()["prompt"]
                .as_str()
                .filter(|prompt| !prompt.is_empty()),
        );
        links.copyable("schedule", Some(&job.schedule));
        links.copyable(
            "last error",
            job.last_error.as_ref().or(job.last_delivery_error.as_ref()),
        );
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, "No jobs yet.".into())
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::JOBS]
    }

    fn banner(&self, _: &Context<'_>, banner: &mut Doc<'_>) {
        findings::banner(&self.general, banner);
    }

    fn around(
        &self,
        context: &Context<'_>,
        _: Option<&str>,
        Detail { links, .. }: &mut Detail<'_>,
    ) {
        links.offer(
            KeyAction::Add,
            "add",
            forms::add(
                context,
                &context
                    .shared
                    .scope
                    .clone()
                    .unwrap_or_else(ProfileName::root),
            ),
        );
        links.go(KeyAction::Costs, "costs", Some(Place::Costs(Grouping::Job)));
        links.offer(
            KeyAction::Search,
            "search",
            Response::Go(Place::Jobs.into()),
        );
        let marking = [
            KeyAction::Pause,
            KeyAction::Edit,
            KeyAction::Trigger,
            KeyAction::Delete,
            KeyAction::Move,
            KeyAction::Mark,
            KeyAction::MarkRange,
        ];
        let first = if context.marks.is_empty() {
            &FOOTER[..]
        } else {
            &marking[..]
        };
        links.offers.sort_by_key(|offer| {
            first
                .iter()
                .position(|action| *action == offer.action)
                .unwrap_or(usize::MAX)
        });
    }
}
