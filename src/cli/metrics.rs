//! Findings and vital signs as Prometheus metrics. Their names and labels are a promise.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::health::finding::{Finding, Severity};
use crate::health::record;
use crate::home::Reader;
use crate::model::Clock;
use crate::query::costs::{self, Grouping};
use crate::query::scheduler::gateway_of;

const GAUGES: [(&str, &str); 12] = [
    ("steward_findings", "Findings of each severity."),
    (
        "steward_finding",
        "Findings of one code about one job or profile.",
    ),
    (
        "steward_gateway_up",
        "Whether the gateway that serves the profile is alive.",
    ),
    (
        "steward_scheduler_up",
        "Whether the profile's scheduler has ticked lately.",
    ),
    (
        "steward_scheduler_last_tick_timestamp_seconds",
        "When the profile's scheduler last ticked.",
    ),
    ("steward_job_enabled", "Whether the job is enabled."),
    (
        "steward_job_last_run_timestamp_seconds",
        "When the job last ran.",
    ),
    (
        "steward_job_next_run_timestamp_seconds",
        "When the job is next due.",
    ),
    (
        "steward_job_last_success_timestamp_seconds",
        "When a run of the job last ended well.",
    ),
    (
        "steward_job_month_cost_usd",
        "What the job's priced runs have cost this month.",
    ),
    (
        "steward_job_month_tokens",
        "The tokens that the job has used this month.",
    ),
    (
        "steward_job_month_unpriced_sessions",
        "The job's sessions of this month whose price is unknown.",
    ),
];

pub fn metrics(reader: &Reader, findings: &[Finding], clock: &Clock) -> String {
    let now = clock.now;
    let costs = costs::of_month(reader, clock, Grouping::Job);
    let months: BTreeMap<_, _> = costs
        .iter()
        .map(|cost| (cost.job(), cost.this_month))
        .collect();
    let labels = |pairs: &[(&str, &str)]| {
        let escape = |value: &str| {
            let inert = reader.redactor().show(value).inert_lines(" ");
            inert
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('\n', "\\n")
        };
        pairs
            .iter()
            .map(|(name, value)| format!("{name}=\"{}\"", escape(value)))
            .join(",")
    };
    // Keyed by labels, because a series may appear only once.
    let mut series: [BTreeMap<String, f64>; GAUGES.len()] = Default::default();
    let [
        by_severity,
        by_code,
        gateway,
        scheduler,
        last_tick,
        enabled,
        last_run,
        next_run,
        last_success,
        cost,
        tokens,
        unpriced,
    ] = &mut series;
    for store in reader.in_scope_stores() {
        let profile = ("profile", &*store.dir.name);
        let vitals = store.vitals();
        by_severity.extend(
            Severity::ALL.map(|severity| (labels(&[profile, ("severity", severity.word())]), 0.0)),
        );
        gateway.insert(
            labels(&[profile]),
            gateway_of(reader, store).vitals().gateway_alive(now).into(),
        );
        if let Some(is_up) = crate::query::scheduler::state(reader, store, now).is_up() {
            scheduler.insert(labels(&[profile]), is_up.into());
        }
        last_tick.extend(vitals.last_tick.map(|at| (labels(&[profile]), at.epoch())));
        for job in &store.jobs().jobs {
            let own = labels(&[
                profile,
                ("job_id", job.id.as_deref().unwrap_or_default()),
                ("name", &job.name),
            ]);
            last_run.extend(job.last_run.map(|at| (own.clone(), at.epoch())));
            next_run.extend(job.coming_run().map(|at| (own.clone(), at.epoch())));
            last_success.extend(
                record::last_success(job, store.executions().of_job(job))
                    .map(|at| (own.clone(), at.epoch())),
            );
            if let Some(month) = months
                .get(&job.reference())
                .filter(|month| month.tokens > 0)
            {
                cost.extend(month.cost_usd.map(|dollars| (own.clone(), dollars)));
                tokens.insert(own.clone(), month.tokens as f64);
                unpriced.insert(own.clone(), month.unpriced as f64);
            }
            enabled.insert(own, job.enabled.into());
        }
    }
    for finding in findings {
        let profile = ("profile", &*finding.profile);
        let severity = ("severity", finding.severity.word());
        *by_severity.entry(labels(&[profile, severity])).or_default() += 1.0;
        let job = ("job_id", finding.job_id.as_deref().unwrap_or_default());
        let own = labels(&[profile, job, ("code", &finding.code.word()), severity]);
        *by_code.entry(own).or_default() += 1.0;
    }
    let family = |((name, help), samples): (&(&str, &str), &BTreeMap<String, f64>)| {
        let samples: String = samples
            .iter()
            .map(|(labels, value)| format!("{name}{{{labels}}} {value}\n"))
            .collect();
        format!("# HELP {name} {help}\n# TYPE {name} gauge\n{samples}")
    };
    GAUGES
        .iter()
        .zip(&series)
        .filter(|(_, samples)| !samples.is_empty())
        .map(family)
        .collect()
}
