//! Jobs: every profile's, problems first.

use crate::health::board::{Entry, board};
use crate::health::finding::Finding;
use crate::health::verdict::judge;
use crate::health::{facts, record};
use crate::home::link;
use crate::model::fields::{Field, Fields, Patch};
use crate::model::fire::{DeliveryOutcome, Status};
use crate::model::ids::{JobRef, ProfileName};
use crate::model::job::Job;
use crate::model::obligation::was_redelivered;
use crate::plan::change::Change;
use crate::plan::live::live_fields;
use crate::plan::row::{Action, Origin, Step};
use crate::plan::typed;
use crate::text::plural;
use crate::text::query::Query;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::editors::{FORM, JobToEdit};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Does, Links, TableRow};
use crate::tui::place::{LogsOf, Place};
use crate::tui::screens::context::{Context, Detail, key_of};
use crate::tui::screens::listing::{List, passing, picked, row};
use crate::tui::screens::plan_rows::row_tone;
use crate::tui::screens::ways::{place_of_fire, ways_to_parts};
use crate::tui::screens::{findings, fires};

const COLUMNS: [Column; 10] = [
    rigid("STATE", 0),
    elastic("PROFILE", 2, 8),
    elastic("JOB", 0, 13),
    elastic("SCHEDULE", 5, 9),
    rigid("LAST", 4),
    rigid("NEXT", 3),
    rigid("RECENT", 6),
    rigid("PLAN", 1),
    elastic("DELIVER", 7, 10),
    rigid("ID", 8),
];
const RECENT_RUNS: usize = 5;

struct Jobs {
    entries: Vec<Entry>,
    /// The leading findings that no job's row shows.
    general: Vec<Finding>,
}

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    let mut findings = context.engine.findings(context.reader);
    let entries = board(context.reader, &findings, &context.clock);
    findings.retain(|finding| {
        finding.job_position.is_none() && finding.caused_by.is_none() && finding.needs_attention()
    });
    Box::new(Jobs {
        entries,
        general: findings,
    })
}

/// What is staged for the job, else how it stands with the setup.
fn plan_cell(context: &Context<'_>, job: &JobRef) -> Line {
    let staged = context
        .planned(job)
        .find(|row| row.change().is_some() && row.step != Step::Converged);
    let declared = context
        .planned(job)
        .find(|row| row.origin == Origin::Declared)
        .map(|row| match row.action {
            Action::Stamp => (Tone::Dim, "owned"),
            Action::Conflict => (Tone::Warn, "DRIFTED"),
            Action::Unowned => (Tone::Dim, "unowned"),
            _ if row.step == Step::Blocked => (Tone::Warn, "blocked"),
            _ => (Tone::Accent, "pending"),
        });
    staged
        .map(|row| context.cell(row_tone(row), row.action.plain()))
        .or(declared.map(|(tone, word)| context.cell(tone, word)))
        .unwrap_or_default()
}

fn recent(context: &Context<'_>, job: &Job, entry: &Entry) -> Line {
    let Some(store) = context.reader.store(&job.profile) else {
        return Line::new();
    };
    let runs = store.executions().of_job(job);
    let stuck = entry
        .findings
        .iter()
        .any(|finding| finding.code == crate::health::finding::Code::FireStuck);
    let last_closed = runs.iter().rposition(|run| !run.status.is_open());
    let sign = |at: usize| {
        let lost = runs[at]
            .delivery_outcome
            .is_some_and(DeliveryOutcome::is_failure);
        let arrived_later = || {
            was_redelivered(
                None,
                &link::obligations_of_fire(context.reader, store, &runs[at].id),
            )
        };
        match &runs[at].status {
            status if status.is_open() && !stuck => (Tone::Accent, "▸"),
            Status::Completed
                if (lost || Some(at) == last_closed && job.last_delivery_error.is_some())
                    && !arrived_later() =>
            {
                (Tone::Warn, "◐")
            }
            Status::Completed => (Tone::Good, "●"),
            _ => (Tone::Bad, "✗"),
        }
    };
    // With no rows in `executions`, the job's own record still tells of its last run.
    let only = job.last_status.as_deref().and_then(|status| match status {
        _ if !runs.is_empty() => None,
        "ok" => Some((Tone::Good, "●")),
        _ => Some((Tone::Bad, "✗")),
    });
    (runs.len().saturating_sub(RECENT_RUNS)..runs.len())
        .map(sign)
        .chain(only)
        .map(|(tone, sign)| (tone, sign.into()))
        .collect()
}

fn form(
    context: &Context<'_>,
    profile: &ProfileName,
    editing: Option<(JobRef, Fields)>,
    job: Option<&Job>,
) -> Does {
    // The form starts from what is already staged for the job.
    let changes = editing
        .iter()
        .flat_map(|(job, _)| context.planned(job))
        .filter_map(|row| row.change());
    let staged: Patch = changes
        .flat_map(|change| {
            if let Change::Edit { patch, .. } = change {
                patch.clone()
            } else {
                Patch::new()
            }
        })
        .collect();
    let spelt = |field: Field, fields: &Fields| match job {
        Some(job) if field == Field::Schedule && !staged.contains_key(&field) => {
            job.schedule.to_string()
        }
        _ => typed::spell(fields, field),
    };
    let shown = editing.as_ref().map(|(_, fields)| fields.patched(&staged));
    let initial = shown
        .iter()
        .flat_map(|fields| {
            FORM.map(|(field, ..)| {
                (
                    field,
                    context.reader.redactor().editable(&spelt(field, fields)),
                )
            })
        })
        .collect();
    let zone = context
        .reader
        .store(profile)
        .map_or(&context.clock.zone, |store| store.zone())
        .clone();
    Does::EditJob(Box::new(JobToEdit {
        profile: profile.clone(),
        zone,
        editing,
        initial,
    }))
}

/// The changes that can be staged for a job.
pub fn changes(context: &Context<'_>, job: &Job, links: &mut Links) {
    let Some(own) = job.reference() else {
        let why = || {
            Does::Explain(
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
        links.offer(KeyAction::Unstage, "unstage", Does::Unstage(staged.clone()));
    }
    let (hint, switch) = if job.enabled {
        ("pause", Change::pause(own.clone()))
    } else {
        ("resume", Change::Resume { job: own.clone() })
    };
    // A second press takes the first back.
    let does = if staged.contains(&switch.id()) {
        Does::Unstage(vec![switch.id()])
    } else {
        Does::Stage(vec![switch])
    };
    links.offer(KeyAction::Pause, hint, does);
    links.offer(
        KeyAction::Delete,
        "delete",
        Does::Stage(vec![Change::Delete { job: own.clone() }]),
    );
    links.offer(
        KeyAction::Edit,
        "edit",
        form(
            context,
            &job.profile,
            Some((own.clone(), live_fields(job))),
            Some(job),
        ),
    );
    links.offer(
        KeyAction::Trigger,
        "trigger",
        Does::Stage(vec![Change::Trigger { job: own }]),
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
            let ids = [
                job.id.as_deref().unwrap_or_default(),
                &job.profile,
                &job.deliver,
                &entry.condition,
            ];
            (!problems_only || !entry.findings.is_empty()) && query.matches(&[&job.name], &ids)
        });
        if positions.len() <= RANKED {
            let query = Query::new(filter);
            positions.sort_by_cached_key(|at| {
                -query.score(&self.entries[*at as usize].job(context.reader).name)
            });
        }
        positions
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let to_row = |entry: &Entry| {
            let job = entry.job(context.reader);
            let (last, next) = facts::last_and_next(job, &context.clock);
            let tone = entry.findings.first().map_or(
                if job.enabled { Tone::Good } else { Tone::Dim },
                findings::tone,
            );
            let cells = [
                context.cell(tone, &entry.condition),
                context.profile(&job.profile),
                context.plain(&job.name),
                context.plain(job.schedule.to_string()),
                context.plain(last),
                context.plain(next),
                recent(context, job, entry),
                job.reference()
                    .map(|job| plan_cell(context, &job))
                    .unwrap_or_default(),
                context.dim(&job.deliver),
                context.dim(job.id.as_deref().unwrap_or("-")),
            ];
            TableRow {
                job: job.reference().map(|own| (own, job.enabled)),
                ..row(cells)
            }
        };
        picked(&self.entries, positions).map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        let (entry, clock) = (&self.entries[at], &context.clock);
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
                .map(|fire| fires::sign(judge(fire).verdict))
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
        changes(context, job, links);
        if let Some(leading) = entry.findings.first() {
            findings::offer_remedies(leading, links);
        }
        links.offer(
            KeyAction::Add,
            "add",
            form(context, &job.profile, None, None),
        );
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

    fn around(&self, context: &Context<'_>, _: Option<&str>, detail: &mut Detail<'_>) {
        detail.links.offer(
            KeyAction::Add,
            "add",
            form(
                context,
                &context
                    .shared
                    .scope
                    .clone()
                    .unwrap_or_else(ProfileName::root),
                None,
                None,
            ),
        );
    }
}
