//! A fire as the commands print it with `--json`.

use crate::health::verdict::{Delivery, Verdict, judge};
use crate::model::fire::{Fire, Link, SessionLink};
use crate::model::ids::{FireId, JobId, ProfileName, SessionId};
use crate::model::session::Usage;
use crate::model::time::Time;
use serde::Serialize;

#[derive(Serialize)]
struct Linked {
    id: String,
    link: Link,
    state: String,
}

#[derive(Serialize)]
pub struct FireJson {
    profile: ProfileName,
    id: Option<FireId>,
    job_id: JobId,
    job_name: Option<String>,
    status: String,
    rebuilt: bool,
    claimed_at: Time,
    finished_at: Option<Time>,
    duration_seconds: Option<i64>,
    model: Option<String>,
    error: Option<String>,
    session_id: Option<SessionId>,
    session_chain: Vec<SessionId>,
    session_link: Option<SessionLink>,
    output_file: Option<String>,
    delivery: Delivery,
    delivery_evidence: String,
    unreached: Vec<String>,
    obligations: Vec<Linked>,
    verdict: Verdict,
    sentence: String,
    usage: Usage,
}

impl From<Fire> for FireJson {
    fn from(fire: Fire) -> Self {
        let judged = judge(&fire);
        Self {
            status: fire.status_word().into(),
            duration_seconds: fire.duration(),
            model: fire.model,
            profile: fire.job.profile,
            rebuilt: fire.id.is_none(),
            id: fire.id,
            job_id: fire.job.id,
            job_name: fire.job_name,
            claimed_at: fire.claimed_at,
            finished_at: fire.finished_at,
            error: fire.error,
            session_id: fire.chain.last().cloned(),
            session_chain: fire.chain,
            session_link: fire.session_link,
            output_file: fire.output.map(|output| output.path),
            delivery: judged.delivery,
            delivery_evidence: judged.evidence,
            unreached: judged.unreached.iter().map(ToString::to_string).collect(),
            obligations: fire
                .obligations
                .iter()
                .map(|(link, it)| Linked {
                    id: it.id.clone(),
                    link: *link,
                    state: it.state.clone(),
                })
                .collect(),
            verdict: judged.verdict,
            sentence: judged.sentence,
            usage: fire.usage,
        }
    }
}
