//! One verdict for a fire, over its steps. With no evidence, delivery is "not recorded".

use crate::model::fire::{Fire, Link, Owner, Said, SessionLink, Status};
use crate::model::obligation::Progress;
use crate::model::text::{one_line, plural};
use crate::model::time::Time;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Delivered,
    /// The job sends its output nowhere.
    Local,
    Silent,
    NotRecorded,
    Queued,
    Running,
    NotDelivered,
    Abandoned,
    Failed,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Delivered => "delivered",
            Self::Local => "ok, local",
            Self::Silent => "silent",
            Self::NotRecorded => "not recorded",
            Self::Queued => "queued",
            Self::Running => "running",
            Self::NotDelivered => "NOT DELIVERED",
            Self::Abandoned => "ABANDONED",
            Self::Failed => "FAILED",
        }
    }

    pub fn is_bad(self) -> bool {
        matches!(self, Self::NotDelivered | Self::Abandoned | Self::Failed)
    }
}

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
}

fn targets(fire: &Fire) -> String {
    let chats: Vec<_> = fire.targets.iter().flatten().map(ToString::to_string).collect();
    if chats.is_empty() { "its target".into() } else { chats.join(", ") }
}

fn delivery(fire: &Fire) -> (Delivery, String) {
    let with = |progress: Progress| {
        fire.obligations.iter().find(|(link, obligation)| *link != Link::Nearby && obligation.progress() == progress)
    };
    let by_record = |progress, delivery| {
        let (link, record) = with(progress)?;
        let error = record.last_error.as_ref().map_or(String::new(), |error| format!(": {}", one_line(error)));
        let source =
            if *link == Link::Exact { "its delivery record" } else { "a record matched by chat and time (inferred)" };
        Some((delivery, format!("{}{error}; {source} says {}", record.surface, record.state)))
    };
    let by_error = fire.delivery_error.as_ref().map(|error| {
        (Delivery::Failed, format!("{}: {}; from the job's last delivery error", targets(fire), one_line(error)))
    });
    let by_outcome = |words: &[&str], delivery| {
        let outcome = fire.delivery_outcome.as_deref().filter(|outcome| words.contains(outcome))?;
        Some((delivery, format!("{}; the ledger says {outcome}", targets(fire))))
    };
    let by_output = || match fire.output.as_ref()?.said {
        Said::Silent(why) => Some((Delivery::Silent, why.to_owned())),
        _ => None,
    };
    let unrecorded = || match &fire.targets {
        Some(chats) if chats.is_empty() => "the job keeps its output local".into(),
        _ if fire.deliveries().next().is_some() => "its delivery record does not know the outcome".into(),
        _ => format!("this Hermes keeps no receipt for {}", targets(fire)),
    };
    by_record(Progress::Lost, Delivery::Failed)
        .or(by_error)
        .or_else(|| by_outcome(&["failed", "not_configured"], Delivery::Failed))
        .or_else(|| by_record(Progress::Waiting, Delivery::Queued))
        .or_else(|| by_record(Progress::Delivered, Delivery::Delivered))
        .or_else(|| by_outcome(&["delivered"], Delivery::Delivered))
        .or_else(|| by_outcome(&["queued"], Delivery::Queued).filter(|_| with(Progress::Unknown).is_none()))
        .or_else(by_output)
        .or_else(|| by_outcome(&["suppressed", "suppressed_acked"], Delivery::Silent))
        .unwrap_or_else(|| (Delivery::NotRecorded, unrecorded()))
}

pub fn judge(fire: &Fire) -> Judgement {
    let (delivery, evidence) = delivery(fire);
    let (verdict, sentence) = match (&fire.status, delivery) {
        (Status::Claimed | Status::Running, _) => match fire.owner {
            Some(Owner::Gone) => (Verdict::Abandoned, "It is still marked as running, but its process is gone.".into()),
            Some(Owner::Unseen) => {
                (Verdict::Running, "It is probably still running; its process cannot be seen from here.".into())
            }
            _ => (Verdict::Running, "It is still running.".into()),
        },
        (Status::Failed, _) => {
            let error = fire.error.as_ref().or(fire.incident.as_ref().and_then(|incident| incident.error.as_ref()));
            (
                Verdict::Failed,
                format!("It failed: {}", error.map_or("no error was recorded.".into(), |error| one_line(error))),
            )
        }
        (Status::Unknown, _) if fire.id.is_some() => {
            (Verdict::Abandoned, "Its process died before it finished; what it did is not known.".into())
        }
        (_, Delivery::Failed) => {
            (Verdict::NotDelivered, format!("It finished, but its answer did not reach {evidence}."))
        }
        (Status::Unknown, _) => (Verdict::NotRecorded, "It opened a session; how it ended is not recorded.".into()),
        (Status::Other(word), _) => {
            (Verdict::NotRecorded, format!("The ledger calls it \"{word}\", which Steward does not know."))
        }
        (_, Delivery::Delivered) => (Verdict::Delivered, format!("It finished and was delivered to {evidence}.")),
        (_, Delivery::Queued) => (Verdict::Queued, format!("It finished and waits to be sent to {evidence}.")),
        (_, Delivery::Silent) => (Verdict::Silent, format!("It finished and deliberately sent nothing: {evidence}.")),
        _ if fire.targets.as_ref().is_some_and(Vec::is_empty) => {
            (Verdict::Local, "It finished; the job keeps its output local.".into())
        }
        _ => (Verdict::NotRecorded, format!("It finished; delivery is not recorded, because {evidence}.")),
    };
    Judgement { verdict, sentence, delivery, evidence }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Ok,
    Fail,
    Open,
    None,
}

pub struct Step {
    pub mark: Mark,
    pub name: &'static str,
    pub at: Option<Time>,
    pub text: String,
}

/// The fire as a story: fired, session, output, delivery, and what else is known.
pub fn steps(fire: &Fire) -> Vec<Step> {
    let judged = judge(fire);
    let step = |mark, name, at, text: String| Step { mark, name, at, text };
    let run_mark = match judged.verdict {
        Verdict::Failed | Verdict::Abandoned => Mark::Fail,
        Verdict::Running => Mark::Open,
        _ => Mark::Ok,
    };
    let fired = fire.id.clone().unwrap_or_else(|| "rebuilt from its session or output; the ledger has no row".into());
    let mut steps =
        vec![step(if fire.chain.is_empty() { run_mark } else { Mark::Ok }, "fired", Some(fire.claimed_at), fired)];
    let why = match fire.session_link {
        Some(SessionLink::Exact) => "named by the ledger",
        Some(SessionLink::Window) => "matched by job id and start time",
        Some(SessionLink::Shared) => "shared with a fire of the same wall-clock second",
        Some(SessionLink::Rebuilt) | None => "its id names the job",
    };
    match fire.chain.split_first() {
        None => steps.push(step(Mark::None, "session", None, "none: a script ran, or the agent never started".into())),
        Some((first, rest)) => {
            let size = Some(fire.usage)
                .filter(|usage| usage.messages > 0)
                .map(|usage| format!("{}, {}; ", plural(usage.messages as usize, "message"), usage.words()));
            steps.push(step(
                run_mark,
                "session",
                fire.session_started,
                format!("{first}\n{}{why}", size.unwrap_or_default()),
            ));
            steps.extend(rest.iter().map(|id| step(Mark::None, "continued", None, format!("{id}, after compression"))));
        }
    }
    steps.push(match &fire.output {
        Some(output) => {
            let name = output.path.rsplit('/').next().unwrap_or_default();
            let note =
                if output.said == Said::Unreadable { "cannot be read" } else { "matched by the time in its name" };
            step(Mark::Ok, "output", Some(output.written), format!("{name}, {note}"))
        }
        None => step(Mark::None, "output", None, "none is kept".into()),
    });
    steps.push(match judged.delivery {
        Delivery::Delivered => step(Mark::Ok, "delivery", fire.finished_at, judged.evidence),
        Delivery::Failed => step(Mark::Fail, "delivery", fire.finished_at, judged.evidence),
        Delivery::Queued => step(Mark::Open, "delivery", None, judged.evidence),
        Delivery::Silent => step(Mark::None, "delivery", None, format!("none: {}", judged.evidence)),
        Delivery::NotRecorded => step(Mark::None, "delivery", None, format!("not recorded: {}", judged.evidence)),
    });
    let nearby = fire.obligations.iter().filter(|(link, _)| *link == Link::Nearby);
    steps.extend(nearby.map(|(_, reply)| {
        step(Mark::None, "nearby", Some(reply.created_at), "a reply in the same chat (not this fire's delivery)".into())
    }));
    steps.extend(fire.incident.iter().map(|incident| {
        let kind = incident.failure_type.as_deref().unwrap_or("failure");
        step(
            Mark::None,
            "incident",
            incident.first_seen,
            format!("{} ({kind}), now {}; matched by time", incident.id, incident.state),
        )
    }));
    steps
}
