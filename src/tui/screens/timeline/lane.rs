//! One job's row of the timeline: its slots, the fires that took none, and its coming runs.

use crate::health::agenda::runs_of;
use crate::health::changes;
use crate::health::slots::{Accounts, linked_firings};
use crate::health::verdict::{Verdict, is_suspect, judge};
use crate::home::link::stubs::FireStub;
use crate::home::{Reader, link};
use crate::model::fire::Status;
use crate::model::history::{ChangeKind, PastChange};
use crate::model::ids::{FireKey, JobRef};
use crate::model::slot::{Slot, SlotCause, SlotOutcome};
use crate::model::time::Time;
use crate::tui::doc::Tone;
use crate::tui::screens::timeline::scale::Scale;
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// A cell that covers several shows the worst.
    pub fn badness(self) -> u8 {
        match self {
            Self::Coming => 0,
            Self::Held => 1,
            Self::Ok => 2,
            Self::Unknown => 3,
            Self::Open => 4,
            Self::Edited => 5,
            Self::Late => 6,
            Self::Undelivered => 7,
            Self::Missed => 8,
            Self::Failed => 9,
        }
    }

    pub fn is_trouble(self) -> bool {
        self.badness() >= Self::Late.badness()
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
    let stubs = link::remembered_fires(reader, job, scale.from);
    let shown: Vec<&FireStub> = stubs
        .iter()
        .filter(|stub| scale.from < stub.at() && stub.at() <= now)
        .collect();
    let mut fires: HashMap<&str, (Time, Glyph)> = shown
        .iter()
        .map(|stub| (stub.key(), (stub.at(), sign_of_fire(reader, stub, now))))
        .collect();
    let mut marks = Vec::new();
    // The time before the job's first known fire stays blank, rather than being filled with unknown slots.
    let first_due = stubs.last().map(|first| {
        first
            .run()
            .and_then(|run| run.due)
            .unwrap_or(first.at().plus(-2 * 3_600))
            .min(first.at())
    });
    for slot in accounts.slots(
        &job.id,
        linked_firings(&stubs),
        scale.from.max(first_due.unwrap_or(scale.from).plus(-1)),
    ) {
        let fire = slot.fire.as_ref().and_then(|firing| firing.key.clone());
        let of_fire = fire
            .as_ref()
            .and_then(|key| fires.remove(&**key))
            .map(|(_, sign)| sign);
        let sign = match slot.outcome {
            SlotOutcome::Ran => of_fire.unwrap_or(Glyph::Ok),
            SlotOutcome::Late => of_fire
                .filter(|sign| sign.is_trouble())
                .unwrap_or(Glyph::Late),
            SlotOutcome::Missed => Glyph::Missed,
            SlotOutcome::Waiting => Glyph::Open,
            SlotOutcome::Held => Glyph::Held,
            SlotOutcome::Unknown
                if marks.is_empty() && slot.cause == Some(SlotCause::EvidenceGone) =>
            {
                continue;
            }
            SlotOutcome::Unknown => Glyph::Unknown,
        };
        marks.push(Mark {
            at: slot.due,
            sign,
            slot: Some(slot),
            edit: None,
            fire,
        });
    }
    marks.extend(fires.into_iter().map(|(key, (at, sign))| Mark {
        at,
        sign,
        slot: None,
        edit: None,
        fire: Some(key.into()),
    }));
    let edits = changes::of_job(reader, job, now)
        .into_iter()
        .filter(|change| change.kind == ChangeKind::Edited);
    marks.extend(edits.map(|change| Mark {
        at: change.at,
        sign: Glyph::Edited,
        slot: None,
        fire: None,
        edit: Some(Box::new(change)),
    }));
    let coming = reader
        .job(job)
        .into_iter()
        .flat_map(|job| runs_of(reader, job, now))
        .map(|(at, _)| at);
    let mut last_cell = None;
    for at in coming
        .skip_while(|at| *at <= now)
        .take_while(|at| *at < scale.until)
    {
        if std::mem::replace(&mut last_cell, scale.cell(at)) != scale.cell(at) {
            marks.push(Mark {
                at,
                sign: Glyph::Coming,
                slot: None,
                edit: None,
                fire: None,
            });
        }
    }
    marks.retain(|mark| scale.cell(mark.at).is_some());
    marks.sort_by_key(|mark| mark.at);
    marks
}

fn sign_of_fire(reader: &Reader, stub: &FireStub, now: Time) -> Glyph {
    if stub
        .run()
        .is_some_and(|run| matches!(run.status, Status::Failed | Status::Unknown))
    {
        return Glyph::Failed;
    }
    if !is_suspect(reader, stub) {
        return Glyph::Ok;
    }
    let fire = link::fires(reader, std::slice::from_ref(stub), now).pop();
    match fire.map_or(Verdict::Unknown, |fire| judge(&fire).verdict) {
        Verdict::Failed | Verdict::Abandoned => Glyph::Failed,
        Verdict::NotDelivered => Glyph::Undelivered,
        Verdict::Running | Verdict::Queued => Glyph::Open,
        Verdict::Unknown => Glyph::Unknown,
        Verdict::Delivered | Verdict::Local | Verdict::Silent | Verdict::NotRecorded => Glyph::Ok,
    }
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
        let badness = if scale.cell(mark.at) == scale.cell(cursor) {
            Some(mark.sign.badness())
        } else {
            None
        };
        (
            mark.at != cursor,
            std::cmp::Reverse(badness),
            mark.at.since(cursor).abs(),
        )
    })
}
