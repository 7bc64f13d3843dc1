//! What every screen reads from, and the helpers that make its cells.

use std::cell::OnceCell;

use super::listing::cell_line;
use crate::engine::Engine;
use crate::health::finding::Finding;
use crate::health::summary::{Summary, Trouble, summary};
use crate::home::Reader;
use crate::lists::{Cell, Scene};
use crate::model::{Clock, JobRef, Time};
use crate::plan::Row;
use crate::query::costs::Spending;
use crate::text::plural;
use crate::text::tone::Tone;
use crate::tui::page::Grid;
use crate::tui::page::Marked;
use crate::tui::{Doc, Lens, Line, Links, LogsOf, Place, Shared};
use std::collections::BTreeSet;

/// What a screen reads from.
pub struct Context<'a> {
    pub engine: &'a Engine,
    pub reader: &'a Reader,
    pub clock: Clock,
    pub shared: &'a Shared,
    pub lens: Lens,
    pub marks: &'a BTreeSet<Marked>,
    pub filter: &'a str,
    pub cache: &'a ScreenCache,
    /// When History was opened before this run of the interface.
    pub last_looked: Option<Time>,
    /// The screen's, in cells.
    pub width: usize,
}

/// What several screens need, worked out once for as long as the home stays as it is.
#[derive(Default)]
pub struct ScreenCache {
    spending: OnceCell<Spending>,
    findings: OnceCell<Vec<Finding>>,
    summary: OnceCell<Summary>,
}

impl ScreenCache {
    /// Starts from findings that have been worked out already, if there are any.
    pub fn knowing(findings: Option<Vec<Finding>>) -> Self {
        Self {
            findings: findings.map(OnceCell::from).unwrap_or_default(),
            ..Self::default()
        }
    }
}

/// The text of a detail or a page, and what the keys do there.
pub struct Detail<'a> {
    pub doc: Doc<'a>,
    pub links: Links,
    pub grid: Option<Grid>,
}

impl Context<'_> {
    pub fn findings(&self) -> &[Finding] {
        self.cache
            .findings
            .get_or_init(|| self.engine.findings(self.reader))
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene::of(self.reader, self.clock.clone())
    }

    pub fn spending(&self, days: u16) -> &Spending {
        self.cache
            .spending
            .get_or_init(|| Spending::of_days(self.reader, &self.clock, days))
    }

    /// The home in a line, for the header.
    pub fn summary(&self) -> Line {
        let it = self
            .cache
            .summary
            .get_or_init(|| summary(self.reader, self.findings(), &self.clock));
        let mut parts = vec![schedulers_in_words(it)];

        let troubles = [
            (Tone::Bad, it.failing, Trouble::Failing),
            (Tone::Warn, it.missed, Trouble::Missed),
            (Tone::Warn, it.late, Trouble::Late),
            (Tone::Bad, it.undelivered, Trouble::Undelivered),
        ];
        let counted = troubles.into_iter().filter(|(_, count, _)| *count > 0);
        let mut jobs: Vec<_> = counted
            .map(|(tone, count, trouble)| (tone, format!(" {count} {}", trouble.word())))
            .collect();
        if it.is_partial {
            jobs.push((Tone::Warn, " ? unreadable".into()));
        } else if jobs.is_empty() {
            jobs.push((Tone::Dim, " 0 failing".into()));
        }
        for (at, count) in jobs.into_iter().enumerate() {
            parts.extend([
                (Tone::Dim, if at == 0 { "  jobs:" } else { "," }.into()),
                count,
            ]);
        }

        if it.owed > 0 {
            parts.push((Tone::Bad, format!("  {} owed", plural(it.owed, "message"))));
        }
        if it.today.tokens > 0 {
            let cost = if it.today.cost_usd.is_some() {
                it.today.cost_cell()
            } else {
                "$?".into()
            };
            parts.push((Tone::Plain, format!("  {cost} today")));
        }
        cell_line(parts.into_iter().collect(), self.reader.redactor())
    }

    pub fn cell(&self, tone: Tone, text: impl AsRef<str>) -> Line {
        cell_line(Cell::new(tone, text.as_ref()), self.reader.redactor())
    }

    pub fn dim(&self, text: impl AsRef<str>) -> Line {
        self.cell(Tone::Dim, text)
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
                let end = key.rsplit("_2").next().unwrap_or(key);
                format!("fire {}", self.reader.redactor().show(end).prefix(12))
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
            other => match Place::named().find(|(_, named)| named == other) {
                Some((name, _)) => name.to_lowercase(),
                None => String::new(),
            },
        }
    }

    /// The plan's rows about one job.
    pub fn planned<'a>(&'a self, job: &'a JobRef) -> impl Iterator<Item = &'a Row> {
        let plans = self.shared.plan.iter().flatten();
        let rows = plans.flat_map(|plan| &plan.rows);
        rows.filter(|row| row.job_id.as_ref() == Some(&job.id) && row.profile == job.profile)
    }

    /// Offers the record as YAML, with its secrets masked.
    pub fn offer_raw(&self, links: &mut Links, title: &str, mut record: serde_json::Value) {
        self.reader.redactor().mask_json(&mut record);
        links.follow(Place::Raw(
            title.into(),
            crate::syntax::yaml_write::document(&record),
        ));
    }
}

/// The worst that can be said of the schedulers.
fn schedulers_in_words(it: &Summary) -> (Tone, String) {
    let troubles = [
        (it.schedulers - it.schedulers_up, "DOWN"),
        (it.schedulers_paused, "PAUSED"),
        (it.schedulers_draining, "DRAINING"),
    ];
    match troubles.into_iter().find(|(count, _)| *count > 0) {
        Some((count, word)) => (
            Tone::Alarm,
            format!("{} {word}", plural(count, "scheduler")),
        ),
        None if it.schedulers == 0 => (Tone::Dim, "no scheduler seen".into()),
        None => (
            Tone::Good,
            format!("{} up", plural(it.schedulers, "scheduler")),
        ),
    }
}
