//! What a host's `check`, `jobs` and `costs` said, as a row of the fleet. What it did not say is
//! unknown, never zero.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::script::ABSENT;
use super::ssh::{Answer, SSH_FAILED};
use crate::health::finding::Severity;
use crate::health::summary::Trouble;
use crate::model::Time;
use crate::model::session::dollars;
use crate::text::one_line;

pub const COST_DAYS: u32 = 7;
const COMMAND_NOT_FOUND: i32 = 127;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostStatus {
    #[default]
    Unreachable,
    Timeout,
    NoSteward,
    Failed,
    Error,
    Warning,
    Ok,
}

impl HostStatus {
    pub fn word(self) -> String {
        crate::syntax::loose::show(&serde_json::json!(self))
    }

    /// Its Steward gave findings, or said that there are none.
    pub fn was_checked(self) -> bool {
        self >= Self::Error
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Host {
    pub host: String,
    pub status: HostStatus,
    pub errors: usize,
    pub warnings: usize,
    /// How many jobs are failing, and how many have missed a slot.
    pub failing: Option<usize>,
    pub missed: Option<usize>,
    #[serde(flatten)]
    pub cost: RemoteCost,
    /// The leading finding, or why there is none to show.
    pub message: String,
    pub findings: Vec<Value>,
    pub jobs: Option<Vec<RemoteJob>>,
    /// Some of its stores cannot be read, so the list may lack jobs.
    pub jobs_are_partial: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct RemoteJob {
    pub profile: String,
    pub id: Option<String>,
    pub name: String,
    pub enabled: bool,
    pub condition: String,
    pub schedule: String,
    pub last_run_at: Option<Time>,
    pub next_run_at: Option<Time>,
    /// Their codes, the leading one first.
    pub findings: Vec<String>,
    #[serde(flatten, skip_deserializing)]
    pub cost: RemoteCost,
}

/// Over the last [`COST_DAYS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct RemoteCost {
    pub cost_usd: Option<f64>,
    /// Some runs have no price or cannot be read, so the true cost is higher.
    pub cost_is_partial: bool,
}

impl RemoteCost {
    /// The sum of the rows that `counts` picks from a `costs` document.
    fn of(document: Option<&Value>, counts: impl Fn(&Value) -> bool) -> Self {
        let Some(document) = document else {
            return Self::default();
        };
        let mut sum = 0.0;
        let mut has_gaps = has_problems(document);
        for row in list(document, "costs").iter().filter(|row| counts(row)) {
            let price = row["cost_usd"].as_f64();
            sum += price.unwrap_or(0.0);
            has_gaps |= row["unpriced"].as_u64().is_some_and(|runs| runs > 0)
                || price.is_none() && row["tokens"] != 0;
        }
        Self {
            cost_usd: (sum > 0.0 || !has_gaps).then_some(sum),
            cost_is_partial: sum > 0.0 && has_gaps,
        }
    }

    /// A dash says that no use of a model was recorded, as it does on the host's own screens.
    pub fn words(self) -> String {
        let more = if self.cost_is_partial { "+" } else { "" };
        match self.cost_usd {
            None => "?".into(),
            Some(0.0) => "-".into(),
            Some(cost) => dollars(cost) + more,
        }
    }
}

impl Host {
    /// A host that gave no findings.
    pub fn unchecked(host: &str, status: HostStatus, message: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            status,
            message: message.into(),
            ..Self::default()
        }
    }

    /// `None` if the answer holds no findings in a format that we know.
    pub fn checked(host: &str, answer: &Answer) -> Option<Self> {
        let documents = documents_in(&answer.stdout);
        let listing = |name: &str| {
            documents
                .iter()
                .find(|it| it["version"] == 1 && it[name].is_array())
        };
        let check = listing("findings")?;
        let jobs = listing("jobs");
        let costs = listing("costs");
        let findings = list(check, "findings");
        let heard = || findings.iter().filter(|it| it["acknowledged"] != true);
        let count = |severity: Severity| {
            heard()
                .filter(|it| it["severity"] == severity.word())
                .count()
        };
        // One whose severity we do not know may be the worst.
        let is_unfamiliar = |it: &&Value| {
            Severity::ALL
                .iter()
                .all(|known| it["severity"] != known.word())
        };
        let errors = count(Severity::Error) + heard().filter(is_unfamiliar).count();
        let warnings = count(Severity::Warning);
        let status = match (errors, warnings) {
            (0, 0) => HostStatus::Ok,
            (0, _) => HostStatus::Warning,
            _ => HostStatus::Error,
        };
        let message = match heard().next() {
            Some(leading) if is_unfamiliar(&leading) && !leading["message"].is_string() => {
                "it has a finding that this Steward cannot read; upgrade Steward here".into()
            }
            Some(leading) if status != HostStatus::Ok => ["profile", "message"]
                .map(|key| leading[key].as_str().unwrap_or_default())
                .join(": "),
            _ => "nothing is wrong".into(),
        };
        Some(Self {
            errors,
            warnings,
            failing: jobs_in(check, Trouble::Failing),
            missed: jobs_in(check, Trouble::Missed),
            cost: RemoteCost::of(costs, |_| true),
            findings: findings.to_vec(),
            jobs: jobs.and_then(|jobs| priced_jobs(jobs, costs)),
            jobs_are_partial: jobs.is_some_and(has_problems),
            ..Self::unchecked(host, status, message)
        })
    }

    /// Why an answer holds no findings. `absent` is what to say if Steward is not there.
    pub fn silent(host: &str, answer: &Answer, absent: &str) -> Self {
        let document = documents_in(&answer.stdout)
            .into_iter()
            .next()
            .unwrap_or_default();
        let said = document["error"]["message"]
            .as_str()
            .map(one_line)
            .or(answer.last_words());
        if document["findings"].is_array() {
            return Self::unchecked(
                host,
                HostStatus::Failed,
                "its Steward answers in a newer format; upgrade this one",
            );
        }
        let or = |otherwise| said.as_deref().unwrap_or(otherwise);
        let (status, message) = match answer.code {
            Some(SSH_FAILED) => (HostStatus::Unreachable, or("ssh could not connect")),
            Some(ABSENT | COMMAND_NOT_FOUND) => (HostStatus::NoSteward, absent),
            _ => (HostStatus::Failed, or("it gave no findings")),
        };
        Self::unchecked(host, status, message)
    }

    /// The findings about one of its jobs.
    pub fn findings_of<'a>(&'a self, job: &'a RemoteJob) -> impl Iterator<Item = &'a Value> {
        self.findings
            .iter()
            .filter(|finding| is_about(finding, job))
    }
}

pub fn worst_first(hosts: &mut [Host]) {
    hosts.sort_by(|a, b| {
        (a.status, b.errors, b.warnings, &a.host).cmp(&(b.status, a.errors, a.warnings, &b.host))
    });
}

/// Says which hosts' jobs are missing from the fleet's, if any are.
pub fn missing_jobs(hosts: &[Host]) -> Option<String> {
    let names: Vec<_> = hosts
        .iter()
        .filter(|host| host.jobs.is_none() || host.jobs_are_partial)
        .map(|host| host.host.as_str())
        .collect();
    (!names.is_empty()).then(|| format!("Jobs may be missing from {}.", names.join(", ")))
}

/// A login script may print before Steward does, and the last document may be cut short.
fn documents_in(mut printed: &str) -> Vec<Value> {
    let mut documents = Vec::new();
    while let Some(start) = printed.find("{\"version\"") {
        let mut stream = serde_json::Deserializer::from_str(&printed[start..]).into_iter();
        let length = match stream.next() {
            Some(Ok(document)) => {
                documents.push(document);
                stream.byte_offset()
            }
            _ => 1,
        };
        printed = &printed[start + length..];
    }
    documents
}

fn list<'a>(document: &'a Value, name: &str) -> &'a [Value] {
    document[name].as_array().map_or(&[], Vec::as_slice)
}

fn has_problems(document: &Value) -> bool {
    !list(document, "problems").is_empty()
}

fn is_about(row: &Value, job: &RemoteJob) -> bool {
    row["profile"] == job.profile && job.id.as_ref().is_some_and(|id| row["job_id"] == *id)
}

/// Finding none in a home that cannot all be read proves nothing.
fn jobs_in(check: &Value, trouble: Trouble) -> Option<usize> {
    // An older Steward prints no summary.
    let by_findings = || {
        let shows_it = |it: &&Value| trouble.codes().iter().any(|code| it["code"] == code.word());
        let findings = list(check, "findings").iter().filter(shows_it);
        findings
            .map(|finding| (finding["profile"].as_str(), finding["job_id"].as_str()))
            .unique()
            .count()
    };
    let count = check["summary"][trouble.word()]
        .as_u64()
        .map_or_else(by_findings, |count| count as usize);
    (count > 0 || !has_problems(check)).then_some(count)
}

fn priced_jobs(listing: &Value, costs: Option<&Value>) -> Option<Vec<RemoteJob>> {
    let mut jobs = Vec::<RemoteJob>::deserialize(&listing["jobs"]).ok()?;
    for job in &mut jobs {
        job.cost = RemoteCost::of(costs, |row| is_about(row, job));
    }
    Some(jobs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn host(documents: &[Value], after: &str) -> Host {
        let printed: String = documents.iter().map(|it| format!("{it}\n")).collect();
        let answer = Answer {
            code: Some(0),
            timed_out: false,
            stdout: format!("Welcome!\n{printed}{after}"),
            stderr: String::new(),
        };
        Host::checked("prod", &answer).unwrap()
    }

    #[test]
    fn a_cost_that_is_not_known_is_never_zero() {
        let check = json!({"version": 1, "findings": []});
        let priced = json!({"tokens": 9, "cost_usd": 1.5, "unpriced": 0});
        let unpriced = json!({"tokens": 9, "cost_usd": null, "unpriced": 2});
        for (rows, words) in [
            (json!([]), "-"),
            (json!([priced, priced]), "$3.00"),
            (json!([priced, unpriced]), "$1.50+"),
            (json!([unpriced]), "?"),
        ] {
            let costs = json!({"version": 1, "costs": rows});
            assert_eq!(host(&[check.clone(), costs], "").cost.words(), words);
        }
        let cut_short = host(&[check], "{\"version\":1,\"jobs\":[{\"na");
        assert_eq!(
            (cut_short.failing, cut_short.cost.words()),
            (Some(0), "?".into())
        );
        assert!(cut_short.jobs.is_none());
    }

    #[test]
    fn a_host_whose_finding_cannot_be_read_is_not_ok() {
        for finding in [
            json!({"severity": "critical", "message": "on fire"}),
            json!("on fire"),
            json!({}),
        ] {
            let host = host(&[json!({"version": 1, "findings": [finding]})], "");
            assert_eq!((host.status, host.errors), (HostStatus::Error, 1));
            assert!(host.message.contains("on fire") || host.message.contains("cannot read"));
        }
    }

    #[test]
    fn no_failing_job_is_claimed_of_a_home_that_cannot_be_read() {
        let check = json!({"version": 1, "findings": [], "problems": [{"path": "cron/jobs.json"}]});
        let host = host(&[check], "");
        assert_eq!((host.failing, host.missed), (None, None));
    }
}
