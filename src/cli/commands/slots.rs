//! `steward slots`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::Window;
use crate::cli::naming::job_or_remains;
use crate::cli::output::or_dash;
use crate::cli::selection::Selection;
use crate::health::facets;
use crate::health::slots::{Accounts, linked_firings};
use crate::home::link;
use crate::home::moves::Moves;
use crate::model::error::Result;
use crate::model::filter::Facet;
use crate::model::ids::JobRef;
use crate::model::slot::Slot;
use crate::model::time::{DAY, Time};
use clap::Args;
use serde_json::json;

/// List the times that jobs were due, newest first, each with its outcome and cause
#[derive(Debug, Args)]
pub struct Arguments {
    /// An id or a name; else all jobs
    job: Option<String>,
    /// How far to look back
    #[arg(long, default_value_t = 7, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=3_660))]
    days: u16,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        job,
        days,
        window,
        selection,
    } = arguments;
    let clock = context.engine.clock();
    let reader = &context.reader;
    let only = job
        .map(|typed| job_or_remains(reader, &typed))
        .transpose()?;
    let from = clock.now.plus(-i64::from(days) * DAY);
    let mut jobs = Vec::new();
    let mut slots = Vec::new();
    for store in reader.in_scope_stores() {
        let accounts = Accounts::of(reader, store, clock.now);
        let mut known = accounts.jobs();
        for kept in reader.recall(|memory| memory.fires(&store.dir.name, None, from..Time::MAX)) {
            if store.jobs().get(&kept.job).is_none() && known.iter().all(|(id, _)| *id != kept.job)
            {
                known.push((kept.job.clone(), kept.job.to_string()));
            }
        }
        for (id, name) in known {
            let job = JobRef::new(&store.dir.name, &id);
            if only.as_ref().is_none_or(|only| *only == job) && !Moves::of(reader).has_left(&job) {
                let own = accounts.slots(
                    &id,
                    linked_firings(&link::remembered_fires(reader, &job, from.plus(-35 * DAY))),
                    from,
                );
                slots.extend(own.into_iter().map(|slot| (jobs.len(), slot)));
                jobs.push((job, name));
            }
        }
    }
    slots.sort_by_key(|(_, slot)| std::cmp::Reverse(slot.due));
    let cause = |slot: &Slot| slot.cause.as_ref().map(|cause| cause.words(&clock));
    let slot_json = |(at, slot): &(usize, Slot)| {
        let (job, name) = &jobs[*at];
        let fire = slot.fire.as_ref();
        json!({"profile": job.profile, "job_id": job.id, "name": name, "due_at": slot.due, "outcome": slot.outcome,
               "fire_id": fire.and_then(|fire| fire.id.as_ref()), "cause": cause(slot), "fired_at": fire.map(|fire| fire.claimed)})
    };
    let of_slot = |(at, slot): &(usize, Slot)| {
        facets::about(reader, &jobs[*at].0, Some(slot.due))
            .with(Facet::State, [slot.outcome.word()])
            .with_texts(cause(slot))
    };
    let slots = selection
        .of(facets::ABOUT_JOBS, clock.now)?
        .pick(slots, of_slot, slot_json)?;
    let shown = window.limit().min(slots.len());
    if context.out.json {
        context
            .out
            .list("slots", slots[..shown].iter().map(slot_json))?;
    } else {
        let rows = slots[..shown].iter().map(|(at, slot)| {
            let (job, name) = &jobs[*at];
            let fired = or_dash(slot.fire.as_ref().map(|fire| clock.short(fire.claimed)));
            [
                clock.short(slot.due),
                job.profile.to_string(),
                name.clone(),
                slot.outcome.word().into(),
                fired,
                cause(slot).unwrap_or_default(),
            ]
        });
        let headers = ["DUE", "PROFILE", "JOB", "OUTCOME", "FIRED", "CAUSE"];
        context
            .out
            .table(headers, rows, "No job was due in that time.")?;
    }
    context.finish_window(shown, slots.len(), json!({}))
}
