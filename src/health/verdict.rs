//! One verdict for a fire, over its steps. With no evidence, delivery is "not recorded".

use std::sync::Arc;

use serde::Serialize;

use crate::model::fire::{
    Claimant, DeliveryOutcome, Fire, Link, Output, OutputKind, Status, without_block_mark,
};
use crate::model::job::Surface;
use crate::model::obligation::{Obligation, Progress, SourceTable, was_redelivered};
use crate::model::time::MINUTE;
use crate::text::one_line;

pub use crate::model::verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    Delivered,
    Failed,
    Queued,
    Silent,
    #[serde(rename = "not recorded")]
    NotRecorded,
}

pub struct Judgement {
    pub verdict: Verdict,
    pub sentence: String,
    pub delivery: Delivery,
    /// What the delivery rests on.
    pub evidence: String,
    /// The chats that a failed delivery is known not to have reached.
    pub unreached: Vec<Surface>,
}

fn targets(fire: &Fire) -> String {
    match &fire.targets {
        Some(chats) if !chats.is_empty() => Surface::list(chats),
        _ => "its target".into(),
    }
}

/// The first of the fire's own delivery records that has got this far.
fn record_with(fire: &Fire, progress: Progress) -> Option<&(Link, Arc<Obligation>)> {
    fire.obligations
        .iter()
        .find(|(link, it)| *link != Link::Nearby && !it.is_resend() && it.progress() == progress)
}

fn describe_record(chats: &str, (link, record): &(Link, Arc<Obligation>)) -> String {
    let error = record
        .last_error
        .as_ref()
        .map(|error| format!(": {}", one_line(error)))
        .unwrap_or_default();
    let source = if *link == Link::Exact {
        "its delivery record"
    } else {
        "a record matched by chat and time (inferred)"
    };
    format!("{chats}{error}; {source} says {}", record.state)
}

/// A row in the queue stands for all of the job's chats, and any other record for one.
fn chats_of_record(fire: &Fire, record: &Obligation) -> String {
    match &fire.targets {
        Some(chats) if record.table == SourceTable::Deliveries && chats.len() > 1 => {
            Surface::list(chats)
        }
        _ => record.surface.to_string(),
    }
}

/// The chats that a failed delivery did not reach, as far as anything says.
pub(super) fn unreached(fire: &Fire) -> Vec<Surface> {
    let known = fire.targets.as_deref().unwrap_or_default();
    let lost = || {
        fire.deliveries()
            .filter(|record| record.progress() == Progress::Lost)
    };
    let errors = lost()
        .filter_map(|record| record.last_error.as_deref())
        .chain(fire.delivery_error.as_deref());
    let mut chats = Surface::blamed_in(&errors.collect::<Vec<_>>().join("; "), known);
    for record in lost().filter(|record| record.table == SourceTable::Obligations) {
        if !chats.contains(&record.surface) {
            chats.push(record.surface.clone());
        }
    }
    if chats.is_empty() && known.len() == 1 {
        chats = known.to_vec();
    }
    chats.retain(|chat| {
        resends(fire, Progress::Delivered).all(|sent| !chat.is_in_chat(&sent.surface))
    });
    chats
}

fn resends(fire: &Fire, progress: Progress) -> impl Iterator<Item = &Obligation> {
    fire.deliveries()
        .filter(move |record| record.is_resend() && record.progress() == progress)
}

fn resent_to(fire: &Fire, progress: Progress) -> Option<String> {
    let chats: Vec<Surface> = resends(fire, progress)
        .map(|record| record.surface.clone())
        .collect();
    (!chats.is_empty()).then(|| Surface::list(&chats))
}

fn evidence_of_failure(fire: &Fire) -> Option<String> {
    let chats = || match (&unreached(fire)[..], &fire.targets) {
        ([], Some(all)) if all.len() > 1 => format!("at least one of its {} targets", all.len()),
        ([], _) => "its target".into(),
        (chats, _) => Surface::list(chats),
    };
    if let Some(record) = record_with(fire, Progress::Lost) {
        Some(describe_record(&chats(), record))
    } else if let Some(error) = &fire.delivery_error {
        Some(format!(
            "{}: {}; from the job's last delivery error",
            chats(),
            one_line(error)
        ))
    } else if fire.delivery_outcome == Some(DeliveryOutcome::Failed) {
        Some(format!(
            "{}; Hermes recorded the delivery as failed",
            chats()
        ))
    } else if fire.delivery_outcome == Some(DeliveryOutcome::NotConfigured) {
        Some(format!(
            "{}; Hermes recorded the platform as not configured",
            chats()
        ))
    } else {
        None
    }
}

/// What became of the fire's message, and what that rests on. The strongest evidence comes first.
fn delivery(fire: &Fire) -> (Delivery, String) {
    let own: Vec<_> = fire
        .obligations
        .iter()
        .filter(|(link, _)| *link == Link::Exact)
        .map(|(_, record)| record)
        .collect();
    let by_record = |record: &(Link, Arc<Obligation>)| {
        describe_record(&chats_of_record(fire, &record.1), record)
    };
    let is_local = fire.targets.as_ref().is_some_and(Vec::is_empty);
    let retry_waits = own.iter().any(|record| {
        record.table == SourceTable::Obligations && record.progress() == Progress::Waiting
    });
    let was_alerted = fire.status == Status::Unknown
        && fire.incident.as_ref().is_some_and(|incident| {
            incident.alerted_at >= Some(fire.claimed_at)
                && incident.alerted_at <= fire.finished_at.map(|end| end.plus(MINUTE))
        });

    let is_redelivered = was_redelivered(fire.delivery_error.as_deref(), &own);
    if is_redelivered && let Some(chats) = resent_to(fire, Progress::Delivered) {
        (
            Delivery::Delivered,
            format!("{chats}; it was resent through Steward, and the queue says delivered"),
        )
    } else if let Some(chats) = resent_to(fire, Progress::Waiting) {
        (
            Delivery::Queued,
            format!("{chats}; it was resent through Steward, and is in the queue"),
        )
    } else if is_redelivered {
        (
            Delivery::Delivered,
            format!(
                "{}; the first send failed, and its obligation says that it was sent again",
                targets(fire)
            ),
        )
    } else if !retry_waits && let Some(evidence) = evidence_of_failure(fire) {
        (Delivery::Failed, evidence)
    } else if let Some(record) = record_with(fire, Progress::Waiting) {
        (Delivery::Queued, by_record(record))
    } else if !fire.unverified_targets.is_empty() {
        (
            Delivery::NotRecorded,
            format!(
                "the send to {} was accepted without a receipt",
                fire.unverified_targets.join(", ")
            ),
        )
    } else if let Some(record) = record_with(fire, Progress::Delivered)
        && !(is_local && record.1.surface == Surface::default())
    {
        (Delivery::Delivered, by_record(record))
    } else if fire.delivery_outcome == Some(DeliveryOutcome::Delivered) {
        (
            Delivery::Delivered,
            format!("{}; Hermes recorded it as delivered", targets(fire)),
        )
    } else if fire.delivery_outcome == Some(DeliveryOutcome::Queued)
        && record_with(fire, Progress::Unknown).is_none()
    {
        (
            Delivery::Queued,
            format!("{}; Hermes recorded it as queued", targets(fire)),
        )
    } else if was_alerted {
        (
            Delivery::Delivered,
            format!(
                "{}; its incident says that an alert was sent",
                targets(fire)
            ),
        )
    } else if let Some(Output {
        kind: OutputKind::Silent(why),
        ..
    }) = fire.output
    {
        (Delivery::Silent, why.into())
    } else if is_local {
        // Hermes records `suppressed` for every such run, whatever it said.
        (
            Delivery::NotRecorded,
            "the job keeps its output local".into(),
        )
    } else if fire.delivery_outcome == Some(DeliveryOutcome::SuppressedAcked) {
        (
            Delivery::Silent,
            "Hermes had reported the same failure before".into(),
        )
    } else if fire.delivery_outcome == Some(DeliveryOutcome::Suppressed) {
        (Delivery::Silent, "Hermes recorded it as suppressed".into())
    } else if fire.deliveries().next().is_some() {
        (
            Delivery::NotRecorded,
            "its delivery record does not know the outcome".into(),
        )
    } else {
        (
            Delivery::NotRecorded,
            format!("this Hermes keeps no receipt for {}", targets(fire)),
        )
    }
}

/// The verdict of a fire that did not finish well, or whose end is not known.
fn judge_run(fire: &Fire) -> Option<(Verdict, String)> {
    if fire.executions_unknown {
        return Some((
            Verdict::Unknown,
            "How it went is unknown, because cron/executions.db cannot be read.".into(),
        ));
    }
    let has_unfamiliar_outcome = fire.delivery_outcome == Some(DeliveryOutcome::Unfamiliar);
    let (verdict, sentence) = match &fire.status {
        Status::Unfamiliar => {
            let word = fire.status_word();
            return Some((
                Verdict::Unknown,
                format!("Hermes calls it \"{word}\", which Steward does not know."),
            ));
        }
        Status::Claimed | Status::Running => match fire.claimant {
            Some(Claimant::Gone) => (
                Verdict::Abandoned,
                "It is still marked as running, but its process is gone.",
            ),
            Some(Claimant::Unseen) => (
                Verdict::Running,
                "It is probably still running; its process cannot be seen from here.",
            ),
            Some(Claimant::Alive) | None => (Verdict::Running, "It is still running."),
        },
        Status::Failed => {
            let error = fire.error.as_ref().or(fire
                .incident
                .as_ref()
                .and_then(|incident| incident.error.as_ref()));
            let lead = if fire.was_blocked() {
                "Hermes blocked it before it ran"
            } else {
                "It failed"
            };
            let error = error.map_or("no error was recorded.".into(), |error| {
                one_line(without_block_mark(error))
            });
            return Some((Verdict::Failed, format!("{lead}: {error}")));
        }
        Status::Unknown if fire.id.is_some() => (
            Verdict::Abandoned,
            "Its process died before it finished; what it did is not known.",
        ),
        Status::Unknown | Status::Completed if has_unfamiliar_outcome => (
            Verdict::Unknown,
            "It finished, with a delivery outcome that Steward does not know.",
        ),
        Status::Unknown | Status::Completed => return None,
    };
    Some((verdict, sentence.into()))
}

/// The archive's verdict, where the home has since lost what that rested on.
fn as_recorded(fire: &Fire, by_the_home: Verdict) -> Option<Judgement> {
    let kept = fire
        .archived
        .as_ref()
        .filter(|kept| kept.verdict != by_the_home)?;
    let has_lost_evidence =
        by_the_home == Verdict::NotRecorded || kept.is_pruned && fire.deliveries().next().is_none();
    if !has_lost_evidence {
        return None;
    }
    let (delivery, sentence) = match kept.verdict {
        Verdict::Delivered => (Delivery::Delivered, "It finished and was delivered".into()),
        Verdict::Local => (
            Delivery::NotRecorded,
            "It finished; the job kept its output local".into(),
        ),
        Verdict::Silent => (
            Delivery::Silent,
            "It finished and deliberately sent nothing".into(),
        ),
        Verdict::NotDelivered => (
            Delivery::Failed,
            format!(
                "It finished, but its answer did not reach {}",
                kept.delivery_error.as_deref().unwrap_or("its target")
            ),
        ),
        Verdict::NotRecorded if kept.is_pruned => (
            Delivery::NotRecorded,
            "It finished; delivery was not recorded".into(),
        ),
        _ => return None,
    };
    let evidence = "as Steward's archive recorded it";
    Some(Judgement {
        verdict: kept.verdict,
        sentence: format!("{sentence}, {evidence}."),
        delivery,
        evidence: evidence.into(),
        unreached: Vec::new(),
    })
}

pub fn judge(fire: &Fire) -> Judgement {
    let (delivery, evidence) = delivery(fire);
    let is_local = fire.targets.as_ref().is_some_and(Vec::is_empty);
    let (verdict, mut sentence) = judge_run(fire).unwrap_or_else(|| match delivery {
        Delivery::Failed => (
            Verdict::NotDelivered,
            format!("It finished, but its answer did not reach {evidence}."),
        ),
        Delivery::Delivered | Delivery::Queued | Delivery::Silent | Delivery::NotRecorded
            if fire.status == Status::Unknown =>
        {
            (
                Verdict::NotRecorded,
                "It opened a session; how it ended is not recorded.".into(),
            )
        }
        Delivery::Delivered => (
            Verdict::Delivered,
            format!("It finished and was delivered to {evidence}."),
        ),
        Delivery::Queued => (
            Verdict::Queued,
            format!("It finished and waits to be sent to {evidence}."),
        ),
        Delivery::Silent => (
            Verdict::Silent,
            format!("It finished and deliberately sent nothing: {evidence}."),
        ),
        Delivery::NotRecorded if is_local => (
            Verdict::Local,
            "It finished; the job keeps its output local.".into(),
        ),
        Delivery::NotRecorded => (
            Verdict::NotRecorded,
            format!("It finished; delivery is not recorded, because {evidence}."),
        ),
    });
    if let Some(judged) = as_recorded(fire, verdict) {
        return judged;
    }
    if let Some(hollow) = fire.output.as_ref().and_then(|output| output.hollow)
        && fire.status == Status::Completed
    {
        sentence += &format!(" The run is hollow: {}.", hollow.words());
    }
    let unreached = if delivery == Delivery::Failed {
        unreached(fire)
    } else {
        Vec::new()
    };
    Judgement {
        verdict,
        sentence,
        delivery,
        evidence,
        unreached,
    }
}
