//! `steward check`.

use clap::{Args, ValueEnum};
use serde_json::json;

use crate::cli::context::{Context, Exit};
use crate::cli::listing::{Choice, cells, titles};
use crate::cli::metrics::metrics;
use crate::cli::output::{Out, unless_closed};
use crate::health::finding::{Finding, Severity};
use crate::health::summary::summary;
use crate::home::Reader;
use crate::lists::Scene;
use crate::model::error::{Error, Result};
use crate::text::plural;

/// Say what is wrong; exits 3 on any error or warning
#[derive(Args)]
pub struct Arguments {
    /// How to print the findings
    #[arg(long, default_value = "table")]
    format: CheckFormat,
    #[command(flatten)]
    choice: Choice<Finding>,
}

pub fn run(context: &mut Context<'_>, Arguments { format, choice }: Arguments) -> Result<Exit> {
    let Context {
        engine,
        reader,
        out,
        ..
    } = context;
    if out.json && format == CheckFormat::Prometheus {
        return Err(
            Error::usage("--json and --format prometheus exclude each other").hint("Keep one."),
        );
    }
    out.json |= format == CheckFormat::Json;
    let all = engine.findings(reader);
    let scene = Scene::of(reader, engine.clock());
    let picked = choice.picker(usize::MAX, &scene)?.pick_all(all.clone())?;
    let empty = picked.remark(&scene, out);
    let findings: Vec<Finding> = picked.items.collect();

    let printed = if out.json {
        let beside = json!({"summary": summary(reader, &all, &scene.clock)});
        out.list("findings", &findings)
            .and_then(|()| out.close(beside, &reader.problems()))
    } else if format == CheckFormat::Prometheus {
        out.print(&out.redactor.show(metrics(reader, &findings, &scene.clock)))
    } else if findings.is_empty() && !all.is_empty() {
        out.line(&empty)
    } else {
        table(&findings, &scene, out)
            .and_then(|()| out.line(&conclusion(&findings, reader, choice.typed())))
    };
    // The exit code is the answer, whether or not anyone reads the rest.
    unless_closed(printed)?;
    Ok(if findings.iter().any(Finding::needs_attention) {
        Exit::NeedsOperator
    } else {
        Exit::Done
    })
}

fn table(findings: &[Finding], scene: &Scene<'_>, out: &mut Out) -> Result<()> {
    let titles = titles::<Finding, _>();
    let mut rows = Vec::new();
    for finding in findings {
        rows.push(cells(finding, scene));
        if finding.caused_by.is_none() && !finding.acknowledged {
            let mut next_step = vec![String::new(); titles.len() - 1];
            next_step.push(format!("Next: {}", finding.hint));
            rows.push(next_step);
        }
    }
    if rows.is_empty() {
        Ok(())
    } else {
        out.table_within(usize::MAX, &titles, rows, "")
    }
}

fn conclusion(findings: &[Finding], reader: &Reader, filter: &str) -> String {
    let count = |severity: Severity| {
        let heard = findings
            .iter()
            .filter(|finding| finding.severity == severity && !finding.acknowledged);
        plural(heard.count(), severity.word())
    };
    let checked = if filter.is_empty() {
        format!(
            "{} and {}",
            plural(reader.in_scope_stores().count(), "profile"),
            plural(reader.jobs().count(), "job")
        )
    } else {
        format!("what matches \"{filter}\"")
    };
    if findings.iter().any(Finding::needs_attention) {
        format!(
            "{} and {} in {checked}.",
            count(Severity::Error),
            count(Severity::Warning)
        )
    } else if findings.iter().any(|finding| finding.acknowledged) {
        format!("Nothing but what has been acknowledged is wrong in {checked}.")
    } else {
        format!("Nothing is wrong in {checked}.")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum CheckFormat {
    Table,
    Json,
    Prometheus,
}
