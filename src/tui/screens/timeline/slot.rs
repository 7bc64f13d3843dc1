//! What the timeline says of the slot under the cursor.

use super::lane::{Glyph, Mark};
use crate::model::SlotOutcome;
use crate::model::time::span;
use crate::query::changes;
use crate::tui::screens::story::write_verdict;
use crate::tui::screens::ways::{find_fire, place_of_fire, ways_to_parts};
use crate::tui::screens::*;

/// Says what became of a slot and why, and offers its fire.
pub(super) fn describe(
    context: &Context<'_>,
    job: &JobRef,
    mark: &Mark,
    Detail { doc, links, .. }: &mut Detail<'_>,
) {
    let clock = &context.clock;
    if let Some(change) = &mark.edit {
        doc.rule(&format!(
            "{}  {}",
            context.job_label(job),
            change.when(clock)
        ));
        let effect = changes::effect(context.reader, change).unwrap_or_default();
        doc.text(
            Tone::Accent,
            &format!("EDITED: {}. {effect}", change.sentence()),
        );
        return links.open(
            "the edit",
            Place::History(Some(job.clone())).at_row(key_of(&change.id)),
        );
    }
    let verb = if mark.slot.is_none() && mark.fire.is_some() {
        "fired"
    } else {
        "due"
    };
    doc.rule(&format!(
        "{}  {verb} {}",
        context.job_label(job),
        clock.recent(mark.at)
    ));
    if let Some(slot) = &mark.slot {
        let late = || {
            slot.fire
                .as_ref()
                .map(|fire| span(fire.claimed.since(slot.due)))
                .unwrap_or_default()
        };
        let fact = match slot.outcome {
            SlotOutcome::Ran => None,
            SlotOutcome::Late => Some(format!("it fired {} late", late())),
            SlotOutcome::Missed if slot.cause.is_none() => {
                Some("no fire took it, and the home does not show why".into())
            }
            SlotOutcome::Waiting => Some("it is due, and can still fire".into()),
            SlotOutcome::Missed | SlotOutcome::Held | SlotOutcome::Unknown => None,
        };
        let words: Vec<String> = fact
            .into_iter()
            .chain(slot.cause.as_ref().map(|cause| cause.words(clock)))
            .collect();
        if !words.is_empty() {
            let outcome = format!("{}: ", slot.outcome.word().to_uppercase());
            doc.hanging(
                &[],
                &[
                    (mark.sign.look().0, &outcome),
                    (Tone::Plain, &format!("{}.", words.join("; "))),
                ],
            );
        }
    }
    match mark
        .fire
        .as_ref()
        .and_then(|key| find_fire(context, job, key))
    {
        Some(fire) => {
            write_verdict(&fire, doc);
            links.open("fire", place_of_fire(&fire));
            ways_to_parts(&fire, links);
            links.copyable("fire id", fire.id.as_ref());
        }
        None if mark.sign == Glyph::Coming => doc.text(
            Tone::Plain,
            &format!("It is due {}.", clock.relative(mark.at)),
        ),
        None if mark.sign == Glyph::Ok => doc.text(
            Tone::Plain,
            "It ran; only the job's own record tells of that.",
        ),
        None => {}
    }
}
