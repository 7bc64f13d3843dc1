//! `steward check`.

use clap::{Args, ValueEnum};
use serde_json::json;

use crate::cli::context::{Context, Exit};
use crate::cli::flags::Limit;
use crate::cli::listing::{Choice, cells, extents};
use crate::cli::metrics::metrics;
use crate::cli::naming::optional_job;
use crate::cli::output::{Out, unless_closed};
use crate::cli::tables::{self, TableCell};
use crate::health::finding::{Finding, Severity};
use crate::health::summary::summary;
use crate::home::Reader;
use crate::lists::Scene;
use crate::model::error::{Error, Result};
use crate::text::plural;
use itertools::Itertools;

/// Say what is wrong; exits 3 on any error or warning
#[derive(Args)]
pub struct Arguments {
    /// An id or a name; else everything
    job: Option<String>,
    #[command(flatten)]
    limit: Limit,
    /// How to print the findings
    #[arg(long, default_value = "table")]
    format: CheckFormat,
    #[command(flatten)]
    choice: Choice<Finding>,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        job,
        limit,
        format,
        choice,
    }: Arguments,
) -> Result<Exit> {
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
    let mut own = all.clone();
    if let Some(job) = optional_job(reader, job.as_deref())? {
        // What stops a whole profile is wrong with each of its jobs too.
        own.retain(|it| {
            it.profile == job.profile
                && it
                    .job_id
                    .as_ref()
                    .map_or(it.holds_every_job(), |id| *id == job.id)
        });
    }
    let picked = choice.picker(usize::MAX, &scene)?.pick_all(own)?;
    let empty = picked.remark(&scene, out);
    let findings: Vec<Finding> = picked.items.collect();

    let shown = &findings[..findings.len().min(limit.get())];
    let printed = if out.json {
        let beside = json!({"summary": summary(reader, &all, &scene.clock)});
        out.list("findings", shown)
            .and_then(|()| out.close(beside, &reader.problems()))
    } else if format == CheckFormat::Prometheus {
        out.print(&out.redactor.show(metrics(reader, &findings, &scene.clock)))
    } else if findings.is_empty() && !all.is_empty() && job.is_none() {
        out.line(&empty)
    } else {
        let subject = job.into_iter().chain([choice.typed()]).join(" ");
        let listed = if out.width.is_some() {
            paragraphs(shown, out)
        } else {
            table(shown, &scene, out)
        };
        listed.and_then(|()| out.hanging("", &conclusion(&findings, reader, subject.trim())))
    };
    // The exit code is the answer, whether or not anyone reads the rest.
    unless_closed(printed)?;
    Ok(if findings.iter().any(Finding::needs_attention) {
        Exit::NeedsOperator
    } else {
        Exit::Done
    })
}

fn has_next_step(finding: &Finding) -> bool {
    finding.caused_by.is_none() && !finding.acknowledged
}

/// On a terminal, so that each sentence has the whole width.
fn paragraphs(findings: &[Finding], out: &mut Out) -> Result<()> {
    for finding in findings {
        let standing = match finding.caused_by {
            _ if finding.acknowledged => ", acknowledged".into(),
            Some(cause) => format!(", follows from {}", cause.word()),
            None => String::new(),
        };
        let severity = finding.severity.word().to_uppercase();
        out.hanging(
            "",
            &format!(
                "{severity} {} in {}{standing}",
                finding.code.word(),
                finding.profile
            ),
        )?;
        out.hanging("  ", &finding.message)?;
        if has_next_step(finding) {
            out.hanging("  Next: ", &finding.hint)?;
        }
        out.line("")?;
    }
    Ok(())
}

fn table(findings: &[Finding], scene: &Scene<'_>, out: &mut Out) -> Result<()> {
    let columns = extents::<Finding, _>();
    let mut rows = Vec::new();
    for finding in findings {
        rows.push(cells(finding, scene));
        if has_next_step(finding) {
            let mut next_step = vec![TableCell::from(" ".to_owned()); columns.len() - 1];
            next_step.push(format!("Next: {}", finding.hint).into());
            rows.push(next_step);
        }
    }
    if rows.is_empty() {
        Ok(())
    } else {
        tables::print(out, &columns, rows, "")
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
