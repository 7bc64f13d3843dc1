//! Jobs: every profile's, problems first.

use super::ways::{place_of_fire, ways_to_parts};
use super::*;
use crate::health::board::{JobHealth, board};
use crate::health::finding::Finding;
use crate::health::record;
use crate::health::verdict::judge;
use crate::home::link;
use crate::home::stores::outputs;
use crate::lists::plan_rows::row_tone;
use crate::lists::{self, facts};
use crate::model::time::span;
use crate::model::{Fire, Job};
use crate::plan::{Action, Origin, Step};
use crate::query::costs::Grouping;
use crate::query::tools;
use crate::text::{pad, plural};
use crate::tui::page::{Marked, Offer};

/// The footer has room for only some of the keys, and these come first.
const FOOTER: [KeyAction; 17] = [
    KeyAction::Unstage,
    KeyAction::Open,
    KeyAction::Resolve,
    KeyAction::Trigger,
    KeyAction::Pause,
    KeyAction::Edit,
    KeyAction::Add,
    KeyAction::Logs,
    KeyAction::Costs,
    KeyAction::Notepad,
    KeyAction::Changes,
    KeyAction::Delete,
    KeyAction::Acknowledge,
    KeyAction::MarkAll,
    KeyAction::Clone,
    KeyAction::Move,
    KeyAction::ZoomOut,
];

struct Jobs {
    /// The leading findings that no job's row shows.
    general: Vec<Finding>,
}

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    let findings = context.findings();
    let is_general = |finding: &&Finding| {
        finding.job_position.is_none() && finding.caused_by.is_none() && finding.needs_attention()
    };
    let items = lists::jobs::items(
        context.reader,
        board(context.reader, findings, &context.clock),
    );
    Jobs {
        general: findings.iter().filter(is_general).cloned().collect(),
    }
    .showing(items)
}

/// What is staged for the job, or how it stands with the setup if it is in no trouble.
fn planned_state(context: &Context<'_>, it: &JobHealth) -> Option<Line> {
    let own = it.job(context.reader).reference()?;
    if let Some(staged) = context
        .planned(&own)
        .find(|row| row.change().is_some() && row.step != Step::Converged)
    {
        return Some(context.cell(row_tone(staged), format!("› {}", staged.action.plain())));
    }
    let is_declared = |row: &&Row| {
        row.origin == Origin::Declared && !matches!(row.action, Action::Stamp | Action::Unowned)
    };
    let declared = context.planned(&own).find(is_declared)?;
    let (tone, word) = match declared.step {
        Step::Blocked => (Tone::Warn, declared.action.plain()),
        _ => (Tone::Accent, "pending".into()),
    };
    it.findings.is_empty().then(|| context.cell(tone, word))
}

/// `fires` are newest first.
fn latest_runs(context: &Context<'_>, fires: &[Fire], doc: &mut Doc<'_>) {
    const RUNS: usize = 8;
    const ANSWER_BYTES: usize = 1_000;
    let Some(last) = fires.first() else { return };
    if let Some(output) = &last.output
        && let Ok(text) = outputs::text(&context.reader.home.root.join(&output.path))
    {
        doc.rule("its last output");
        let answer = context
            .reader
            .redactor()
            .show_start(outputs::answer(&text), ANSWER_BYTES);
        doc.text(Tone::Plain, answer.prefix(ANSWER_BYTES).trim_end());
    }
    doc.rule("its latest runs");
    for fire in fires.iter().take(RUNS) {
        let verdict = judge(fire).verdict;
        let took = fire.duration().map(span).unwrap_or_default();
        let used = if fire.usage.tokens > 0 {
            fire.usage.words()
        } else {
            String::new()
        };
        let when = pad(&context.clock.short(fire.claimed_at), 14);
        let outcome = pad(verdict.words(), 15);
        let lead = [(Tone::Dim, &*when), (verdict.tone(), &outcome)];
        doc.prose(&lead, Tone::Plain, &(pad(&took, 6) + &used));
    }
}

fn write_tools(
    context: &Context<'_>,
    job: &Job,
    recent: &[Fire],
    doc: &mut Doc<'_>,
    links: &mut Links,
) {
    let (Some(store), Some(own)) = (context.reader.store(&job.profile), job.reference()) else {
        return;
    };
    let tools = tools::over(context.reader, store, job, recent);
    doc.facts(&lists::tool_facts::of_job(job, &tools));
    let response = match tools.narrowed(store, job) {
        Ok(_) => Response::Stage(vec![Change::Narrow { job: own }]),
        Err(why) => Response::Explain(format!("It cannot be narrowed: {why}.")),
    };
    links.offer(KeyAction::ZoomOut, "narrow", response);
}

/// The changes that can be staged for a job.
pub fn changes(context: &Context<'_>, job: &Job, links: &mut Links) {
    let Some(own) = job.reference() else {
        let why = "This job has no id, so nothing can address it. Give it one in cron/jobs.json.";
        for action in [
            KeyAction::Pause,
            KeyAction::Trigger,
            KeyAction::Edit,
            KeyAction::Delete,
        ] {
            links.offer(action, "", Response::Explain(why.into()));
        }
        return;
    };
    let staged: Vec<_> = context
        .planned(&own)
        .filter_map(|row| row.change().map(Change::id))
        .collect();
    if !staged.is_empty() {
        links.unstage(staged.clone());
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
    links.stage(
        KeyAction::Delete,
        "delete",
        Change::Delete { job: own.clone() },
    );
    links.offer(KeyAction::Edit, "edit", forms::edit(context, job));
    links.offer(KeyAction::Clone, "clone", forms::copy(context, job));
    if context.reader.stores.len() > 1 {
        links.offer(KeyAction::Move, "move", Response::Move(vec![own.clone()]));
    }
    links.stage(KeyAction::Trigger, "trigger", Change::Trigger { job: own });
}

impl Screen for Jobs {
    type Item = JobHealth;

    fn own_cell(&self, context: &Context<'_>, it: &JobHealth, role: Role) -> Option<Line> {
        if role == Role::State {
            planned_state(context, it)
        } else {
            None
        }
    }

    fn mark_of(&self, context: &Context<'_>, it: &JobHealth) -> Option<Marked> {
        it.job(context.reader).reference().map(Marked::Job)
    }

    fn detail(
        &self,
        context: &Context<'_>,
        entry: &JobHealth,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        marks::offer_changes(context, links);

        let clock = &context.clock;
        let job = entry.job(context.reader);
        doc.rule(&format!(
            "{}  {}",
            job.name,
            job.id.as_deref().unwrap_or("no id")
        ));
        for finding in &entry.findings {
            doc.text(finding.tone(), &finding.message);
            if finding.caused_by.is_none() {
                doc.marked((Tone::Dim, "next: "), (Tone::Plain, &finding.hint));
            }
        }
        links.copyable("id", job.id.as_ref());
        let track = job
            .reference()
            .map(|own| record::of_job(context.reader, &own, clock.now));
        let last = track.as_ref().and_then(|track| track.recent.first());
        if let Some(fire) = last
            && (entry.findings.is_empty() || fire.under_way.is_some())
        {
            let ago = clock.relative(fire.claimed_at);
            let text = format!("Last fired {ago}. {}", judge(fire).sentence);
            doc.text(Tone::Plain, &text);
        }
        if let Some((own, track)) = job.reference().zip(track.as_ref()) {
            doc.facts(&facts::of_record(track));
            let oldest_first = track.recent.iter().rev();
            let signs = Vec::from_iter(oldest_first.map(|fire| judge(fire).verdict.sign()));
            if !signs.is_empty() {
                doc.hanging(&[(Tone::Dim, "outcomes     ")], &signs);
            }

            let notes = context
                .reader
                .store(&own.profile)
                .and_then(|store| store.note_counts().by_job.get(&own.id))
                .map(|size| &size.entries);
            let planned = context
                .planned(&own)
                .map(|row| format!("{}: {}", row.action.plain(), row.detail))
                .join("\n");
            doc.labelled([
                ("plan", Some(planned)),
                ("notepad", notes.map(|count| plural(*count, "entry"))),
            ]);
            links.open("fires", Place::Fires(Some(own.clone())));
            links.follow(Place::Notepad(own.clone()));
            links.follow(Place::Logs(LogsOf::Job(own.clone())));
            links.follow(Place::History(Some(own.clone())));
            for row in context
                .planned(&own)
                .filter(|row| row.origin == Origin::Declared)
            {
                super::plan_rows::way_out(row, links);
            }
        }
        doc.facts(&facts::of_job(context.reader, job, clock));
        if let Some(track) = &track {
            write_tools(context, job, &track.recent, doc, links);
            latest_runs(context, &track.recent, doc);
            for fire in &track.recent {
                super::ways::offer_stop(fire, links);
            }
        }
        changes(context, job, links);
        if let Some(leading) = entry.findings.first() {
            findings::offer_remedies(leading, links);
        }
        links.offer(KeyAction::Add, "add", forms::add(context, &job.profile));
        if let Some(fire) = last {
            links.go(KeyAction::Fire, "last fire", place_of_fire(fire));
            ways_to_parts(fire, links);
        }
        let chat = link::targets(context.reader, job).chats.into_iter().next();
        links.follow(chat.map(|it| Place::Bindings.filtered(it.chat_id)));
        context.offer_raw(links, &job.name, job.shown_record());
        links.copyable("name", Some(&job.name));
        let record = job.record();
        let prompt = record["prompt"].as_str();
        links.copyable("prompt", prompt.filter(|it| !it.is_empty()));
        links.copyable("schedule", Some(&job.schedule));
        links.copyable(
            "last error",
            job.last_error.as_ref().or(job.last_delivery_error.as_ref()),
        );
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, "No jobs yet.".into())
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
            forms::add(context, &context.reader.home.scope_or_root()),
        );
        links.go(KeyAction::Costs, "costs", Place::Costs(Grouping::Chat));
        links.advertise(KeyAction::Search, "search");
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
        let rank = |action| first.iter().position(|it| *it == action);
        // Stopping is offered only while a job runs, and then leads.
        let is_stop = |offer: &Offer| match &offer.response {
            Response::Stage(changes) => matches!(changes[..], [Change::Stop { .. }]),
            _ => false,
        };
        links
            .offers
            .sort_by_key(|offer| (!is_stop(offer), rank(offer.action).unwrap_or(usize::MAX)));
    }
}
