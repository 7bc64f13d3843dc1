//! A fire as the commands print it with `--json`.

use crate::health::agenda;
use crate::health::facts;
use crate::health::lookup;
use crate::health::scheduler;
use crate::health::verdict::Delivery;
use crate::health::verdict::Verdict;
use crate::health::verdict::judge;
use crate::home::Reader;
use crate::home::StoreKind;
use crate::home::io::dir::other_files;
use crate::home::link;
use crate::model::error::Result;
use crate::model::fire::Fire;
use crate::model::fire::Link;
use crate::model::fire::SessionLink;
use crate::model::ids::JobId;
use crate::model::ids::JobRef;
use crate::model::ids::ProfileName;
use crate::model::session::Usage;
use crate::model::time::HOUR;
use crate::model::time::Time;
use crate::model::time::span;
use crate::text::one_line;
use crate::text::quantity;
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
struct Linked {
    id: String,
    link: Link,
    state: String,
}

#[derive(Serialize)]
pub struct FireJson {
    profile: ProfileName,
    id: Option<String>,
    job_id: JobId,
    job_name: Option<String>,
    status: String,
    rebuilt: bool,
    claimed_at: Time,
    finished_at: Option<Time>,
    error: Option<String>,
    session_id: Option<String>,
    session_chain: Vec<String>,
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
            profile: fire.job.profile,
            rebuilt: fire.id.is_none(),
            id: fire.id,
            job_id: fire.job.id,
            job_name: fire.job_name,
            status: fire.status.word().into(),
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
                .map(|(link, it)| Linked { id: it.id.clone(), link: *link, state: it.state.clone() })
                .collect(),
            verdict: judged.verdict,
            sentence: judged.sentence,
            usage: fire.usage,
        }
    }
}
