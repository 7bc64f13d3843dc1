//! What every screen reads from, and the helpers that make its cells.

use crate::engine::Engine;
use crate::health::finding::Finding;
use crate::health::summary::{Summary, summary};
use crate::home::Reader;
use crate::home::link::usage::cron_usage_since;
use crate::model::ids::JobRef;
use crate::model::session::Usage;
use crate::model::time::{Clock, Time};
use crate::plan::row::Row;
use crate::text::plural;
use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Grid, Links, Shared};
use crate::tui::place::{Lens, LogsOf, Place};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};

/// What a screen reads from.
pub struct Context<'a> {
    pub engine: &'a Engine,
    pub reader: &'a Reader,
    pub clock: Clock,
    pub shared: &'a Shared,
    pub lens: Lens,
    pub marks: &'a BTreeSet<JobRef>,
    pub glance: &'a Glance,
    pub lasting: &'a Lasting,
    /// This is the first page, which leaves out what can follow a moment later.
    pub is_hurried: bool,
    /// When History was opened before this run of the interface.
    pub last_looked: Option<Time>,
    /// The screen's, in cells.
    pub width: usize,
}

/// What several screens need, worked out once for as long as the home stays as it is.
#[derive(Default)]
pub struct Glance {
    findings: OnceCell<Vec<Finding>>,
    summary: OnceCell<Summary>,
}

impl Glance {
    /// Starts from findings that have been worked out already, if there are any.
    pub fn knowing(findings: Option<Vec<Finding>>) -> Self {
        Self {
            findings: findings.map(OnceCell::from).unwrap_or_default(),
            summary: OnceCell::new(),
        }
    }
}

/// What is slow to work out, and changes only with a job, a run, a setting or the hour.
#[derive(Default)]
pub struct Lasting {
    today: OnceCell<Usage>,
    pub weekly: RefCell<HashMap<JobRef, Usage>>,
}

/// The text of a detail or a page, and what the keys do there.
pub struct Detail<'a> {
    pub doc: Doc<'a>,
    pub links: Links,
    pub grid: Option<Grid>,
}

impl Context<'_> {
    pub fn findings(&self) -> &[Finding] {
        self.glance
            .findings
            .get_or_init(|| self.engine.findings(self.reader))
    }

    /// The home in a line, for the header.
    pub fn summary(&self) -> Line {
        let it = self
            .glance
            .summary
            .get_or_init(|| summary(self.reader, self.findings(), self.clock.now));
        let schedulers = match (it.schedulers, it.schedulers - it.schedulers_up) {
            (0, _) => (Tone::Dim, "no scheduler seen".into()),
            (all, 0) => (Tone::Good, format!("{} up", plural(all, "scheduler"))),
            (_, down) => (Tone::Alarm, format!("{} DOWN", plural(down, "scheduler"))),
        };
        let count = |count: usize, tone: Tone, what: &str| match count {
            0 if it.is_partial => (Tone::Warn, format!("? {what}")),
            0 => (Tone::Dim, format!("0 {what}")),
            _ => (tone, format!("{count} {what}")),
        };
        let today = (!self.is_hurried).then(|| {
            self.lasting
                .today
                .get_or_init(|| cron_usage_since(self.reader, self.clock.midnight(0)))
        });
        let cost = today.filter(|usage| usage.tokens > 0).map(|usage| {
            (
                Tone::Plain,
                format!("{} today", usage.cost_cell().replace("unknown", "$?")),
            )
        });
        let parts = [
            schedulers,
            count(it.failing, Tone::Bad, "failing"),
            count(it.missed, Tone::Warn, "missed"),
            count(it.undelivered, Tone::Bad, "undelivered"),
        ];
        parts
            .into_iter()
            .chain(cost)
            .flat_map(|(tone, text)| [self.cell(tone, text), self.plain("  ")])
            .flatten()
            .collect()
    }

    /// A table cell, masked before it is cut.
    pub fn cell(&self, tone: Tone, text: impl AsRef<str>) -> Line {
        const WIDEST: usize = 200;
        vec![(
            tone,
            self.reader
                .redactor()
                .show_start(text.as_ref(), 4 * WIDEST)
                .inert()
                .prefix(WIDEST),
        )]
    }

    pub fn plain(&self, text: impl AsRef<str>) -> Line {
        self.cell(Tone::Plain, text)
    }

    pub fn dim(&self, text: impl AsRef<str>) -> Line {
        self.cell(Tone::Dim, text)
    }

    /// The profile's column is left out when there is only one to show.
    pub fn profile(&self, name: &str) -> Line {
        self.dim(
            if self.reader.stores.len() > 1 && self.shared.scope.is_none() {
                name
            } else {
                ""
            },
        )
    }

    pub fn job_label(&self, job: &JobRef) -> String {
        format!(
            "{}/{}",
            job.profile,
            self.reader.name_of(job).unwrap_or(&job.id)
        )
    }

    pub fn title(&self, place: &Place) -> String {
        match place {
            Place::Fires(Some(job)) => self.job_label(job),
            Place::History(Some(job)) => format!("history of {}", self.job_label(job)),
            Place::Notepad(job) => format!("notepad of {}", self.job_label(job)),
            Place::Fire(_, key) => {
                format!(
                    "fire {}",
                    self.reader
                        .redactor()
                        .show(key.rsplit("_2").next().unwrap_or(key))
                        .prefix(12)
                )
            }
            Place::Transcript(session, _) => session.id.to_string(),
            Place::Output(path) => path.rsplit('/').next().unwrap_or_default().into(),
            Place::Compare(path) => {
                format!("changes in {}", path.rsplit('/').next().unwrap_or_default())
            }
            Place::Costs(_) => "costs".into(),
            Place::Raw(title, _) => format!("raw {title}"),
            Place::Files(profile) => format!("files of {profile}"),
            Place::Logs(LogsOf::Profile(profile)) => format!("log of {profile}"),
            Place::Logs(LogsOf::Job(job)) => format!("log of {}", self.job_label(job)),
            Place::Logs(LogsOf::Fire(job, _)) => {
                format!("log of a fire of {}", self.job_label(job))
            }
            Place::Search(text) => format!("search \"{text}\""),
            other => Place::TABS
                .into_iter()
                .chain(Place::OTHERS)
                .find(|(_, named)| named == other)
                .map_or(String::new(), |(name, _)| name.to_lowercase()),
        }
    }

    /// The plan's rows about one job.
    pub fn planned<'a>(&'a self, job: &'a JobRef) -> impl Iterator<Item = &'a Row> {
        let rows = self
            .shared
            .plan
            .iter()
            .flatten()
            .flat_map(|plan| &plan.rows);
        rows.filter(|row| row.job_id.as_ref() == Some(&job.id) && row.profile == job.profile)
    }

    /// Offers the record as YAML, with its secrets masked.
    pub fn offer_raw(&self, links: &mut Links, title: &str, mut record: serde_json::Value) {
        self.reader.redactor().mask_json(&mut record);
        links.go(
            KeyAction::Raw,
            "raw",
            Some(Place::Raw(
                title.into(),
                crate::syntax::yaml_write::document(&record),
            )),
        );
    }
}
