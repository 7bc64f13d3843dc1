//! One job's row of the timeline: its slots, the fires that took none, and its coming runs.

use crate::model::Fire;
use std::collections::HashMap;
use std::sync::OnceLock;

use super::scale::Scale;
use crate::health::board::JobHealth;
use crate::health::finding::Finding;
use crate::health::verdict::{Verdict, judge};
use crate::lists::{Cell, Column, Facet, about, column, elastic};
use crate::model::{ChangeKind, FireKey, Part, PastChange, RowTexts, Slot, SlotOutcome, StoreKind};
use crate::query::agenda::runs_of;
use crate::query::slots::Accounts;
use crate::query::{changes, fires};
use crate::tui::screens::*;

/// The worst comes last. A cell that covers several shows the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Glyph {
    Coming,
    Held,
    Ok,
    Unknown,
    Open,
    Edited,
    Late,
    Undelivered,
    Missed,
    Failed,
}

impl Glyph {
    fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Failed | Verdict::Abandoned => Self::Failed,
            Verdict::NotDelivered => Self::Undelivered,
            Verdict::Running | Verdict::Queued => Self::Open,
            Verdict::Unknown => Self::Unknown,
            Verdict::Stopped => Self::Held,
            Verdict::Delivered | Verdict::Local | Verdict::Silent | Verdict::NotRecorded => {
                Self::Ok
            }
        }
    }

    pub fn is_trouble(self) -> bool {
        self >= Self::Late
    }

    pub fn look(self) -> (Tone, &'static str) {
        match self {
            Self::Coming => (Tone::Dim, "·"),
            Self::Held => (Tone::Dim, "="),
            Self::Ok => (Tone::Good, "●"),
            Self::Unknown => (Tone::Dim, "?"),
            Self::Open => (Tone::Accent, "▸"),
            Self::Edited => (Tone::Accent, "◆"),
            Self::Late => (Tone::Warn, "◔"),
            Self::Undelivered => (Tone::Warn, "◐"),
            Self::Missed => (Tone::Bad, "○"),
            Self::Failed => (Tone::Bad, "✗"),
        }
    }
}

/// A job on the timeline.
pub struct Lane {
    pub job: JobRef,
    pub name: String,
    /// `None` for a one-shot that Hermes has removed.
    pub health: Option<JobHealth>,
    /// Its missed slots in the time shown, oldest first.
    pub misses: Vec<Time>,
    /// Worked out once it is on screen.
    pub marks: OnceLock<Vec<Mark>>,
}

impl Lane {
    pub fn leading(&self) -> Option<&Finding> {
        self.health.as_ref()?.findings.first()
    }
}

impl Listed for Arc<Lane> {
    const COLUMNS: &'static [Column<Self>] =
        &[column(elastic("", 0, 10).role(Role::Remark), |it, _| {
            Cell::plain(&it.name)
        })];
    const FACETS: &'static [Facet] = JobHealth::FACETS;
    const STORES: &'static [StoreKind] = &[StoreKind::Jobs, StoreKind::Executions];
    const EMPTY: &'static str = JobHealth::EMPTY;

    fn vocabulary(facet: Facet) -> Vec<String> {
        JobHealth::vocabulary(facet)
    }

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        match &self.health {
            Some(health) => health.values(facet, scene),
            None => about::job_values(scene.reader, &self.job, facet),
        }
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        match &self.health {
            Some(health) => health.texts(scene),
            None => about::job_texts(scene.reader, &self.job).with(Part::Name, [&self.name]),
        }
    }

    fn time(&self, scene: &Scene<'_>) -> Option<Time> {
        self.health.as_ref()?.time(scene)
    }

    fn is_problem(&self, _: &Scene<'_>) -> bool {
        self.leading().is_some() || !self.misses.is_empty()
    }
}

pub struct Mark {
    pub at: Time,
    pub sign: Glyph,
    /// `None` for a coming run, and for a fire that took no slot.
    pub slot: Option<Slot>,
    pub fire: Option<FireKey>,
    pub edit: Option<Box<PastChange>>,
}

/// Oldest first.
pub fn marks(
    reader: &Reader,
    accounts: &Accounts<'_>,
    job: &JobRef,
    scale: &Scale,
    now: Time,
) -> Vec<Mark> {
    let mut linked = fires::of_job(reader, job, scale.from);
    linked.retain(|fire| fire.at <= now);
    let filled = linked
        .chunks(1_000)
        .flat_map(|page| fires::filled(reader, page, now));
    let glyph = |fire: &Fire| Glyph::of(judge(fire).verdict);
    let mut fires: HashMap<_, _> = filled
        .map(|fire| (fire.key.clone(), (fire.claimed_at, glyph(&fire))))
        .collect();
    let mark = |at, sign, fire| Mark {
        at,
        sign,
        slot: None,
        fire,
        edit: None,
    };
    let mut marks = Vec::new();
    for slot in accounts.known_slots(&job.id, scale.from) {
        let fire = slot.fire.as_ref().and_then(|firing| firing.key.clone());
        // The run at the end of a pause is drawn where it ran, with its own verdict.
        let of_fire = match &fire {
            Some(key) if slot.outcome != SlotOutcome::Held => {
                fires.remove(&**key).map(|(_, sign)| sign)
            }
            _ => None,
        };
        let sign = match slot.outcome {
            SlotOutcome::Ran => of_fire.unwrap_or(Glyph::Ok),
            SlotOutcome::Late => of_fire
                .filter(|sign| sign.is_trouble())
                .unwrap_or(Glyph::Late),
            SlotOutcome::Missed => Glyph::Missed,
            SlotOutcome::Waiting => Glyph::Open,
            SlotOutcome::Held => Glyph::Held,

            SlotOutcome::Unknown => Glyph::Unknown,
        };
        let due = mark(slot.due, sign, fire);
        marks.push(Mark {
            slot: Some(slot),
            ..due
        });
    }
    marks.extend(
        fires
            .into_iter()
            .map(|(key, (at, sign))| mark(at, sign, Some(key))),
    );
    for change in changes::of_job(reader, job, now) {
        if change.kind == ChangeKind::Edited {
            let edited = mark(change.at, Glyph::Edited, None);
            let edit = Some(Box::new(change));
            marks.push(Mark { edit, ..edited });
        }
    }
    let coming = reader
        .job(job)
        .into_iter()
        .flat_map(|job| runs_of(reader, job, now))
        .map(|(at, _)| at);
    let shown = coming
        .skip_while(|at| *at <= now)
        .take_while(|at| *at < scale.until);
    let one_a_cell = shown.dedup_by(|a, b| scale.cell(*a) == scale.cell(*b));
    marks.extend(one_a_cell.map(|at| mark(at, Glyph::Coming, None)));
    marks.retain(|mark| scale.cell(mark.at).is_some());
    marks.sort_by_key(|mark| mark.at);
    marks
}

/// The mark that the cursor stands on: its own, or else the worst in its cell, or else the nearest.
pub fn under_cursor(marks: &[Mark], cursor: Option<Time>, scale: &Scale) -> Option<usize> {
    let Some(cursor) = cursor else {
        let latest_past = || marks.iter().rposition(|mark| mark.sign != Glyph::Coming);
        return marks
            .iter()
            .rposition(|mark| mark.sign.is_trouble())
            .or_else(latest_past)
            .or((!marks.is_empty()).then_some(0));
    };
    (0..marks.len()).min_by_key(|position| {
        let mark = &marks[*position];
        let badness = (scale.cell(mark.at) == scale.cell(cursor)).then_some(mark.sign);
        (
            mark.at != cursor,
            std::cmp::Reverse(badness),
            mark.at.since(cursor).abs(),
        )
    })
}
