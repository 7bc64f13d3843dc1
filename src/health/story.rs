//! A fire told step by step, each step with its evidence.

use crate::health::verdict::{Delivery, Verdict, judge};
use crate::model::fire::{Fire, Link, OutputKind, SessionLink};
use crate::model::obligation::Progress;
use crate::model::time::Time;
use crate::text::plural;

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
    let step = |mark, name, at, text: String| Step {
        mark,
        name,
        at,
        text,
    };
    let run_mark = match judged.verdict {
        Verdict::Failed | Verdict::Abandoned => Mark::Fail,
        Verdict::Running => Mark::Open,
        Verdict::Unknown => Mark::None,
        _ => Mark::Ok,
    };
    let fired = fire
        .id
        .as_deref()
        .unwrap_or("rebuilt from its session or output; Hermes keeps no row for it")
        .into();
    let mut steps = vec![step(
        if fire.chain.is_empty() {
            run_mark
        } else {
            Mark::Ok
        },
        "fired",
        Some(fire.claimed_at),
        fired,
    )];
    let why = match fire.session_link {
        Some(SessionLink::Exact) => "named by the fire's row",
        Some(SessionLink::Window) => "matched by job id and start time",
        Some(SessionLink::Shared) => "shared with a fire of the same wall-clock second",
        Some(SessionLink::Rebuilt) | None => "its id names the job",
    };
    match fire.chain.split_first() {
        None if fire.was_blocked() => steps.push(step(
            Mark::None,
            "session",
            None,
            "none: the agent never started".into(),
        )),
        None => steps.push(step(
            Mark::None,
            "session",
            None,
            "none: a script ran, or the agent never started".into(),
        )),
        Some((first, rest)) => {
            let size = Some(fire.usage)
                .filter(|usage| usage.messages > 0)
                .map(|usage| {
                    format!(
                        "{}, {}; ",
                        plural(usage.messages as usize, "message"),
                        usage.words()
                    )
                });
            steps.push(step(
                run_mark,
                "session",
                fire.session_started,
                format!("{first}\n{}{why}", size.unwrap_or_default()),
            ));
            steps.extend(rest.iter().map(|id| {
                step(
                    Mark::None,
                    "continued",
                    None,
                    format!("{id}, after compression"),
                )
            }));
        }
    }
    steps.push(match &fire.output {
        Some(output) => {
            let name = output.path.rsplit('/').next().unwrap_or_default();
            let note = if output.kind == OutputKind::Unreadable {
                "cannot be read"
            } else {
                "matched by the time in its name"
            };
            step(
                Mark::Ok,
                "output",
                Some(output.written),
                format!("{name}, {note}"),
            )
        }
        None => step(Mark::None, "output", None, "none is kept".into()),
    });
    steps.push(match judged.delivery {
        Delivery::Delivered => step(Mark::Ok, "delivery", fire.finished_at, judged.evidence),
        Delivery::Failed => step(Mark::Fail, "delivery", fire.finished_at, judged.evidence),
        Delivery::Queued => step(Mark::Open, "delivery", None, judged.evidence),
        Delivery::Silent => step(
            Mark::None,
            "delivery",
            None,
            format!("none: {}", judged.evidence),
        ),
        Delivery::NotRecorded => step(
            Mark::None,
            "delivery",
            None,
            format!("not recorded: {}", judged.evidence),
        ),
    });
    for resend in fire.deliveries().filter(|record| record.is_resend()) {
        let mark = match resend.progress() {
            Progress::Delivered => Mark::Ok,
            Progress::Waiting => Mark::Open,
            Progress::Lost => Mark::Fail,
            Progress::Unknown => Mark::None,
        };
        let error = resend
            .last_error
            .as_ref()
            .map(|error| format!(": {error}"))
            .unwrap_or_default();
        let text = format!(
            "to {}; the queue says {}{error}",
            resend.surface, resend.state
        );
        steps.push(step(mark, "resent", Some(resend.created_at), text));
    }
    let nearby = fire
        .obligations
        .iter()
        .filter(|(link, _)| *link == Link::Nearby);
    steps.extend(nearby.map(|(_, reply)| {
        step(
            Mark::None,
            "nearby",
            Some(reply.created_at),
            "a reply in the same chat (not this fire's delivery)".into(),
        )
    }));
    steps.extend(fire.incident.iter().map(|incident| {
        let kind = incident.failure_type.as_deref().unwrap_or("failure");
        step(
            Mark::None,
            "incident",
            incident.first_seen,
            format!(
                "{} ({kind}), now {}; matched by time",
                incident.id, incident.state
            ),
        )
    }));
    steps
}
