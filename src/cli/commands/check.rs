//! `steward check`.

use crate::cli::context::{Context, Exit};
use crate::cli::metrics::metrics;
use crate::cli::output::unless_closed;
use crate::health::finding::{Finding, Severity};
use crate::model::error::{Error, Result};
use crate::text::plural;
use clap::{Args, ValueEnum};
use serde_json::json;

/// Say what is wrong; exits 3 on any error or warning
#[derive(Debug, Args)]
pub struct Arguments {
    /// How to print the findings
    #[arg(long, default_value = "table")]
    format: CheckFormat,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { format } = arguments;
    if context.out.json && format == CheckFormat::Prometheus {
        return Err(
            Error::usage("--json and --format prometheus exclude each other").hint("Keep one."),
        );
    }
    let findings = context.engine.findings(&context.reader);
    context.out.json = context.out.json || format == CheckFormat::Json;
    // The exit code is the answer, whether or not anyone reads the rest.
    unless_closed(match format {
        _ if context.out.json => context
            .out
            .list("findings", &findings)
            .and_then(|()| context.out.close(json!({}), &context.reader.problems())),
        CheckFormat::Prometheus => context.out.print(&context.out.redactor.show(metrics(
            &context.reader,
            &findings,
            &context.engine.clock(),
        ))),
        _ => table(context, &findings),
    })?;
    Ok(if findings.iter().any(Finding::needs_attention) {
        Exit::NeedsOperator
    } else {
        Exit::Done
    })
}

fn table(context: &mut Context<'_>, findings: &[Finding]) -> Result<()> {
    let mut rows = Vec::new();
    for finding in findings {
        let severity = if finding.caused_by.is_some() {
            "  follows"
        } else if finding.acknowledged {
            "acknowledged"
        } else {
            finding.severity.word()
        };
        rows.push([
            severity.into(),
            finding.profile.to_string(),
            finding.code.word(),
            finding.message.clone(),
        ]);
        if finding.caused_by.is_none() && !finding.acknowledged {
            rows.push([
                String::new(),
                String::new(),
                String::new(),
                format!("Next: {}", finding.hint),
            ]);
        }
    }
    if !rows.is_empty() {
        context.out.table_within(
            usize::MAX,
            ["SEVERITY", "PROFILE", "CODE", "FINDING"],
            rows,
            "",
        )?;
    }
    let count = |severity: Severity| {
        plural(
            findings
                .iter()
                .filter(|finding| finding.severity == severity && !finding.acknowledged)
                .count(),
            severity.word(),
        )
    };
    let checked = format!(
        "{} and {}",
        plural(context.reader.in_scope_stores().count(), "profile"),
        plural(context.reader.jobs().count(), "job")
    );
    if findings.iter().any(Finding::needs_attention) {
        context.out.line(&format!(
            "{} and {} in {checked}.",
            count(Severity::Error),
            count(Severity::Warning)
        ))
    } else if findings.iter().any(|finding| finding.acknowledged) {
        context.out.line(&format!(
            "Nothing but what has been acknowledged is wrong in {checked}."
        ))
    } else {
        context.out.line(&format!("Nothing is wrong in {checked}."))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum CheckFormat {
    Table,
    Json,
    Prometheus,
}
