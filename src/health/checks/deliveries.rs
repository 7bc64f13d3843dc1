//! Checks of what became of the message of a job's last run.

use super::examined::{Examined, Observation, Seen, seen};
use crate::health::errors;
use crate::home::link;
use crate::model::first_send::FirstSend;
use crate::model::receipt::{Blemish, Fate};
use crate::model::{DeliveryOutcome, Obligation, Progress, Run, Surface};
use crate::text::shell_word;
use itertools::Itertools;

struct LastSend<'a> {
    run: Option<&'a Run>,
    records: Vec<&'a Obligation>,
    sent: FirstSend,
}

impl<'a> LastSend<'a> {
    fn of(it: &'a Examined<'_>) -> Self {
        let run = it
            .runs()
            .iter()
            .map(|run| &**run)
            .rfind(|run| !run.status.is_open());
        let of_run = |run: &Run| link::obligations_of_fire(it.reader, it.store, &run.id);
        let records = run.into_iter().flat_map(of_run);
        let records: Vec<&Obligation> = records.map(|record| &**record).collect();
        let error = it.job.last_delivery_error.as_deref();
        Self {
            run,
            sent: FirstSend::new(error, records.iter().copied()),
            records,
        }
    }

    fn was_made_up_for(&self) -> bool {
        self.sent.was_made_up_for(self.records.iter().copied())
    }

    fn resends(&self) -> impl DoubleEndedIterator<Item = &&'a Obligation> {
        self.records.iter().filter(|record| record.is_resend())
    }
}

pub fn failed(it: &Examined<'_>) -> Observation {
    let job = it.job;
    // A blocked job has no answer to deliver, and its own finding says why.
    if !job.enabled && !job.is_completed() || job.was_blocked() {
        return None;
    }
    let last = LastSend::of(it);
    if last.sent.is_no_failure() || last.was_made_up_for() {
        return None;
    }
    let mut first_sends = last.records.iter().filter(|record| !record.is_resend());
    let lost = first_sends.find(|record| record.progress() == Progress::Lost);
    let outcome = last.run.and_then(|run| run.delivery_outcome);
    let is_marked = outcome.is_some_and(DeliveryOutcome::is_failure)
        || job.last_status.as_deref() == Some("delivery_failed");
    let error = match (&job.last_delivery_error, lost) {
        (Some(error), _) => error,
        (None, Some(lost)) => lost.last_error.as_deref().unwrap_or(&lost.state),
        (None, None) if is_marked => "Hermes recorded no reason",
        (None, None) => return None,
    };
    let observed = if job.last_run_failed() {
        let error = it.quote(error);
        seen(
            format!("failed, and the notice of that was not delivered: {error}"),
            "Mend the channel or the job's deliver.",
        )
    } else {
        answer_lost(it, &last, error)
    };
    Some(Seen {
        error: Some(errors::without_repeats(error)),
        ..observed?
    })
}

fn answer_lost(it: &Examined<'_>, last: &LastSend<'_>, error: &str) -> Observation {
    let has_it_now = |chat: &Surface| {
        let mut resends = last.resends();
        resends.any(|sent| sent.progress() == Progress::Delivered && sent.surface.may_be(chat))
    };
    let mut unreached = last.sent.chats(|fate| fate == Fate::Refused);
    unreached.retain(|chat| !has_it_now(chat));
    // With one target, and that still the job's, the error says enough.
    let whom = if unreached.is_empty() || is_only_target(it, &unreached) {
        String::new()
    } else {
        format!(" to {}", Surface::list(&unreached))
    };
    let resent = last.resends().next_back().map_or(String::new(), |last| {
        format!("; its resend to {} is {}", last.surface, last.state)
    });
    let mut retries = last.records.iter().filter(|record| record.is_retry());
    let hint = if retries.any(|record| record.may_still_be_sent(it.clock.now)) {
        "Mend the channel. Hermes sends the answer again by itself, once the platform is back or \
         the gateway next starts."
            .into()
    } else if let Some(fire) = it.last_kept_fire() {
        format!(
            "Mend the channel or the job's deliver. Then `steward resend {fire}` sends the answer again."
        )
    } else {
        "Mend the channel or the job's deliver, and trigger the job. The lost answer was not kept."
            .into()
    };
    let error = it.quote(error);
    seen(
        format!("ran, but its answer was not delivered{whom}: {error}{resent}"),
        hint,
    )
}

fn is_only_target(it: &Examined<'_>, chats: &[Surface]) -> bool {
    let targets = link::targets(it.reader, it.job).chats;
    matches!((&targets[..], chats), ([target], [chat]) if target.may_be(chat))
}

pub fn unverified(it: &Examined<'_>) -> Observation {
    const LOOK: &str = "Look in the chat.";
    if !it.job.unverified_targets.is_empty() {
        let chats = it.job.unverified_targets.join(", ");
        return seen(
            format!("may not have arrived: the send to {chats} was accepted without a receipt"),
            LOOK,
        );
    }
    let last = LastSend::of(it);
    if !last.sent.is_no_failure() || last.was_made_up_for() {
        return None;
    }
    let place = |fate| match &last.sent.chats(|own| own == fate)[..] {
        [] => String::new(),
        chats => format!(" for {}", Surface::list(chats)),
    };
    let resend = |fate| match &last.sent.chats(|own| own == fate)[..] {
        [] => format!("`steward resend {}`", it.last_fire()),
        chats => format!(
            "`steward resend {} --to {}`",
            it.last_fire(),
            shell_word(&chats.iter().join(","))
        ),
    };
    if last.sent.has(Fate::InDoubt) {
        let place = place(Fate::InDoubt);
        return seen(
            format!(
                "ran, and its message{place} may have arrived: Hermes did not see the send end"
            ),
            format!(
                "Look in the chat. If it is not there, {} sends it.",
                resend(Fate::InDoubt)
            ),
        );
    }
    let blemish = last.sent.blemish()?;
    let hint = match blemish {
        Blemish::NoAttachment => {
            "The text is there, so do not send it again. The job's last delivery error says why \
             the attachment is not."
                .into()
        }
        Blemish::OutsideThread => {
            "Point the job's deliver at a thread that exists. Do not send this answer again.".into()
        }
        Blemish::CutShort => {
            format!("{} sends all of it again.", resend(Fate::Flawed(blemish)))
        }
    };
    let place = place(Fate::Flawed(blemish));
    seen(
        format!(
            "ran, and its message{place} arrived, but {}",
            blemish.words()
        ),
        hint,
    )
}
