//! `steward agenda`.

use crate::cli::context::{Context, Exit};
use crate::cli::output::or_dash;
use crate::cli::selection::Selection;
use crate::health::{agenda, facets};
use crate::model::error::Result;
use crate::model::time::HOUR;
use clap::Args;
use serde_json::json;

/// List what fires next, repeats included
#[derive(Debug, Args)]
pub struct Arguments {
    /// How far to look ahead
    #[arg(long, default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..=8_784))]
    hours: u32,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { hours, selection } = arguments;
    let clock = context.engine.clock();
    let reader = &context.reader;
    let slots = agenda::upcoming(reader, clock.now, clock.now.plus(i64::from(hours) * HOUR));
    let zone = |job| agenda::zone_of(reader, job);
    let slot_json = |&agenda::Slot {
                         job,
                         at,
                         estimated,
                         collisions,
                     }: &agenda::Slot<'_>| {
        let zone = agenda::zone_of(reader, job);
        json!({"profile": job.profile, "job_id": job.id, "name": job.name, "at": at, "profile_time": at.iso(&zone),
               "timezone": zone.iana_name(), "estimated": estimated, "overdue": at < clock.now, "collisions": collisions,
               "schedule": job.schedule.to_string(), "schedule_in_words": job.schedule.in_words()})
    };
    let selector = selection.of(facets::DEFINITIONS, clock.now)?;
    // A year of runs is long, so they are gathered only to be selected from.
    let slots: Box<dyn Iterator<Item = _>> = if selector.is_idle() {
        Box::new(slots)
    } else {
        Box::new(
            selector
                .pick(
                    slots,
                    |slot| facets::of_definition(reader, slot.job, Some(slot.at)),
                    slot_json,
                )?
                .into_iter(),
        )
    };
    if context.out.json {
        context
            .out
            .list("agenda", slots.map(|slot| slot_json(&slot)))?;
    } else {
        let rows = slots.map(|slot| {
            let when = format!(
                "{}{}",
                if slot.estimated { "~" } else { "" },
                slot.at.format(&clock.zone, "%a %H:%M %Z")
            );
            let wait = if slot.at < clock.now {
                "due".into()
            } else {
                clock.distance(slot.at)
            };
            let with = or_dash(
                Some(slot.collisions)
                    .filter(|others| *others > 0)
                    .map(|others| format!("+{others}")),
            );
            [
                when,
                wait,
                slot.at.format(&zone(slot.job), "%H:%M %Z"),
                slot.job.profile.to_string(),
                slot.job.name.clone(),
                with,
                slot.job.schedule.in_words(),
            ]
        });
        let headers = [
            "WHEN (~ESTIMATE)",
            "IN",
            "THERE",
            "PROFILE",
            "JOB",
            "WITH",
            "SCHEDULE",
        ];
        context.out.table(
            headers,
            rows,
            &format!("Nothing fires in the next {hours} hours."),
        )?;
    }
    context.finish(json!({}))
}
