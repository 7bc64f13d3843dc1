//! A fire told step by step, each step with its evidence.

use crate::health::verdict::{Delivery, Verdict, judge};
use crate::model::fire::{Fire, Link, OutputKind, SessionLink};
use crate::model::obligation::Progress;
use crate::model::time::Time;
use crate::text::plural;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepResult {
    Ok,
    Fail,
    Open,
    None,
}

impl StepResult {
    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Fail => "FAIL",
            Self::Open => "open",
            Self::None => "",
        }
    }
}

#[derive(serde::Serialize)]
pub struct StoryStep {
    pub mark: StepResult,
    pub name: &'static str,
    pub at: Option<Time>,
    pub text: String,
}

/// The fire as a story: fired, session, output, delivery, and what else is known.
pub fn steps(fire: &Fire) -> Vec<StoryStep> {
    let judged = judge(fire);
    let step = |mark, name, at, text: String| StoryStep {
        mark,
        name,
        at,
        text,
    };
    let run_mark = match judged.verdict {
        Verdict::Failed | Verdict::Abandoned => StepResult::Fail,
        Verdict::Running => StepResult::Open,
        Verdict::Unknown | Verdict::Stopped => StepResult::None,
        _ => StepResult::Ok,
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
            StepResult::Ok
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
            StepResult::None,
            "session",
            None,
            "none: the agent never started".into(),
        )),
        None => steps.push(step(
            StepResult::None,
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
                    StepResult::None,
                    "continued",
                    None,
                    format!("{id}, after compression"),
                )
            }));
        }
    }
    if let Some(stop) = &fire.stop {
        let text = format!("{} withdrew its claim", stop.by);
        steps.push(step(StepResult::None, "stop", Some(stop.at), text));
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
                StepResult::Ok,
                "output",
                Some(output.written),
                format!("{name}, {note}"),
            )
        }
        None => step(StepResult::None, "output", None, "none is kept".into()),
    });
    steps.push(match judged.delivery {
        Delivery::Delivered => step(
            StepResult::Ok,
            "delivery",
            fire.finished_at,
            judged.evidence,
        ),
        Delivery::Failed => step(
            StepResult::Fail,
            "delivery",
            fire.finished_at,
            judged.evidence,
        ),
        Delivery::Queued => step(StepResult::Open, "delivery", None, judged.evidence),
        Delivery::Silent => step(
            StepResult::None,
            "delivery",
            None,
            format!("none: {}", judged.evidence),
        ),
        Delivery::NotRecorded => step(
            StepResult::None,
            "delivery",
            None,
            format!("not recorded: {}", judged.evidence),
        ),
    });
    for resend in fire.deliveries().filter(|record| record.is_resend()) {
        let mark = match resend.progress() {
            Progress::Delivered => StepResult::Ok,
            Progress::Waiting => StepResult::Open,
            Progress::Lost => StepResult::Fail,
            Progress::Unknown => StepResult::None,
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
            StepResult::None,
            "nearby",
            Some(reply.created_at),
            "a reply in the same chat (not this fire's delivery)".into(),
        )
    }));
    steps.extend(fire.incident.iter().map(|incident| {
        let kind = incident.failure_type.as_deref().unwrap_or("failure");
        step(
            StepResult::None,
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
