//! `steward ack`.

use crate::cli::context::{Context, Exit};
use crate::cli::tables;
use crate::health::finding::{Finding, Severity};
use crate::home::Reader;
use crate::lists::{elastic, rigid};
use crate::model::error::{Error, Result};
use crate::model::ids::JobRef;
use clap::Args;
use serde_json::json;

/// Silence findings until they clear, or for a time; they stay listed
#[derive(Args)]
pub struct Arguments {
    /// A finding's id, a code or a job; with several, the findings that fit them all
    #[arg(value_name = "FINDING", required_unless_present = "all")]
    names: Vec<String>,
    /// Every error and warning in scope
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// For this long, such as 90m, 12h or 3d, whether or not it clears meanwhile
    #[arg(long = "for", value_name = "TIME", value_parser = crate::cli::flags::seconds)]
    seconds: Option<i64>,
    /// Let them be heard again
    #[arg(long, conflicts_with = "seconds")]
    undo: bool,
}

fn fits(reader: &Reader, finding: &Finding, name: &str) -> bool {
    let job = finding.job();
    let is_its_job = |job: &JobRef| {
        job.id == *name
            || reader
                .name_of(job)
                .is_some_and(|own| own.to_lowercase() == name.to_lowercase())
    };
    finding.id == name || finding.code.word() == name || job.as_ref().is_some_and(is_its_job)
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        names,
        seconds,
        undo,
        ..
    } = arguments;
    let chosen = |context: &Context<'_>| {
        let mut findings = context.engine.findings(&context.reader);
        findings.retain(|finding| {
            finding.severity != Severity::Info
                && names
                    .iter()
                    .all(|name| fits(&context.reader, finding, name))
        });
        findings
    };
    let findings = chosen(context);
    if findings.is_empty() && !names.is_empty() {
        return Err(
            Error::failed(format!("no error or warning fits \"{}\"", names.join(" ")))
                .hint("`steward check` lists their codes and jobs."),
        );
    }
    if undo {
        let ids: Vec<String> = findings.iter().flat_map(Finding::ids).collect();
        context.engine.unacknowledge(&ids)?;
    } else {
        let keys: Vec<String> = findings.iter().flat_map(Finding::keys).collect();
        context.engine.acknowledge(&keys, seconds)?;
    }
    let findings = chosen(context);
    let clock = context.engine.clock();
    if context.out.json {
        context.out.list("findings", &findings)?;
    } else {
        let rows = findings.iter().map(|it| {
            let silent = match (it.acknowledged, it.acknowledged_until) {
                (false, _) => "no".into(),
                (true, Some(until)) => format!("until {}", clock.short(until)),
                (true, None) => "until it clears".into(),
            };
            [
                silent,
                it.profile.to_string(),
                it.code.word(),
                it.message.clone(),
            ]
            .map(Into::into)
            .to_vec()
        });
        let headings = [
            rigid("ACKNOWLEDGED", 0),
            rigid("PROFILE", 1),
            rigid("CODE", 0),
            elastic("FINDING", 0, 24),
        ];
        tables::print(
            context.out,
            &headings.map(|heading| heading.extent),
            rows,
            "Nothing is wrong.",
        )?;
    }
    context
        .out
        .close(json!({}), &context.reader.problems())
        .map(|()| Exit::Done)
}
