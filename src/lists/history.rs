//! One history, newest first: Steward's applies, and the changes that anyone made.

use itertools::Itertools;
use serde_json::Value;
use strum::VariantArray;

use super::parts::about;
use super::*;
use crate::ledger::journal::{Applied, Journalled};
use crate::model::{Author, ChangeKind, PastChange};
use crate::plan::Outcome;
use crate::query::changes;
use crate::text::plural;

#[derive(Clone)]
pub enum Occurrence {
    Apply(Applied),
    Change(PastChange),
}

pub fn items(occurrences: Vec<Occurrence>) -> Items<Occurrence> {
    Items::of(occurrences, |it| match it {
        Occurrence::Apply(apply) => key_of(apply.at),
        Occurrence::Change(change) => key_of(&change.id),
    })
}

impl Occurrence {
    pub fn at(&self) -> Time {
        match self {
            Self::Apply(apply) => apply.at,
            Self::Change(change) => change.at,
        }
    }

    fn author(&self) -> (Tone, &'static str) {
        let Self::Change(PastChange { author, .. }) = self else {
            return (Tone::Good, "steward");
        };
        let tone = match author {
            Author::Agent(..) => Tone::Accent,
            Author::Steward(..) => Tone::Good,
            Author::Unknown => Tone::Dim,
        };
        (tone, author.word())
    }
}

/// The one value that an apply's rows share, or else how many they have.
fn shared(apply: &Applied, noun: &str, value: fn(&Journalled) -> &str) -> String {
    match apply.rows.iter().map(value).unique().exactly_one() {
        Ok(only) => only.into(),
        Err(values) => plural(values.count(), noun),
    }
}

fn what(it: &Occurrence, _: &Scene<'_>) -> Cell {
    let apply = match it {
        Occurrence::Apply(apply) => apply,
        Occurrence::Change(change) => return Cell::plain(change.summary()),
    };
    let generation = apply
        .generation
        .map(|number| (Tone::Dim, format!("#{number} ")));
    let failed =
        (apply.failures() > 0).then(|| (Tone::Bad, format!("{} FAILED ", apply.failures())));
    generation
        .into_iter()
        .chain(failed)
        .chain([(Tone::Plain, apply.summary())])
        .collect()
}

impl Listed for Occurrence {
    const COLUMNS: &'static [Column<Self>] = &[
        column(
            rigid("", 0).only(ShownOn::Screen).role(Role::Remark),
            |_, _| Cell::default(),
        ),
        column(rigid("WHEN", 0).falling(), |it, scene| {
            Cell::time(it.at(), &scene.clock)
        }),
        column(rigid("BY", 0), |it, _| {
            Cell::new(it.author().0, it.author().1)
        }),
        column(Heading::profile(2), |it, _| match it {
            Self::Apply(apply) => Cell::dim(shared(apply, "profile", |row| &row.profile)),
            Self::Change(change) => Cell::dim(change.subject.profile()),
        }),
        column(elastic("JOB", 1, 14), |it, _| match it {
            Self::Apply(apply) => Cell::plain(shared(apply, "row", |row| &row.key)),
            Self::Change(change) => Cell::plain(change.label()).sorted_as(change.name.as_deref()),
        }),
        column(elastic("WHAT", 0, 20), what),
    ];
    const FACETS: &'static [Facet] = &[
        Facet::By,
        Facet::Model,
        Facet::Provider,
        Facet::Profile,
        Facet::State,
        Facet::Outcome,
        Facet::Deliver,
        Facet::Since,
        Facet::Job,
    ];
    const STORES: &'static [StoreKind] = &[StoreKind::Jobs, StoreKind::State, StoreKind::Archive];
    const EMPTY: &'static str = "No change has left a trace, and nothing has been applied.";

    fn vocabulary(facet: Facet) -> Vec<String> {
        let outcomes = Outcome::VARIANTS.iter().map(|outcome| outcome.word());
        match facet {
            Facet::By => strings(["agent", "steward", Author::Unknown.word()]),
            Facet::Outcome => outcomes.collect(),
            _ => outcomes
                .chain(ChangeKind::VARIANTS.iter().map(|kind| kind.word()))
                .collect(),
        }
    }

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        match (self, facet) {
            (_, Facet::By) => strings([self.author().1]),
            (Self::Apply(apply), Facet::State | Facet::Outcome) => {
                strings(apply.rows.iter().map(|row| row.outcome.word()))
            }
            (Self::Apply(apply), Facet::Job) => strings(
                apply
                    .rows
                    .iter()
                    .flat_map(|row| row.job_id.as_deref().into_iter().chain([&*row.key])),
            ),
            (Self::Apply(apply), _) => {
                let of_row = |row: &Journalled| match &row.job_id {
                    Some(id) => {
                        about::job_values(scene.reader, &JobRef::new(&row.profile, id), facet)
                    }
                    None => about::profile_values(&row.profile, facet),
                };
                apply.rows.iter().flat_map(of_row).collect()
            }
            (Self::Change(change), Facet::State) => strings([change.kind.word()]),
            (Self::Change(change), _) => match change.subject.job() {
                Some(job) => about::job_values(scene.reader, job, facet),
                None => about::profile_values(change.subject.profile(), facet),
            },
        }
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        let texts = match self {
            Self::Apply(apply) => RowTexts::default()
                .with(Part::Name, apply.rows.iter().map(|row| &row.key))
                .with(Part::Id, apply.rows.iter().flat_map(|row| &row.job_id))
                .with(Part::Profile, apply.rows.iter().map(|row| &row.profile))
                .with(Part::Id, [&apply.by, &apply.hash])
                .with(Part::Text, [apply.summary()]),
            Self::Change(change) => {
                let about = match change.subject.job() {
                    Some(job) => about::job_texts(scene.reader, job),
                    None => about::profile_texts(change.subject.profile()),
                };
                about
                    .with(Part::Name, [change.label()])
                    .with(Part::Id, [&change.id])
                    .with(Part::Text, [change.summary()])
            }
        };
        texts.with(Part::State, [self.author().1])
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        Some(self.at())
    }

    fn is_problem(&self, _: &Scene<'_>) -> bool {
        matches!(self, Self::Apply(apply) if apply.failures() > 0)
    }
}

impl Printed for Occurrence {
    fn json<'a>(&'a self, _: &'a Scene<'_>) -> impl Serialize + 'a {
        match self {
            Self::Apply(apply) => apply_json(apply),
            Self::Change(change) => change_json(change),
        }
    }
}

fn apply_json(apply: &Applied) -> Value {
    let rows = apply.rows.iter().map(|row| {
        json!({"profile": row.profile, "key": row.key, "job_id": row.job_id, "action": row.action,
            "detail": row.detail, "outcome": row.outcome, "reason": row.reason, "changes": row.diffs,
            "usage": row.usage})
    });
    json!({"generation": apply.generation, "at": apply.at, "by": apply.by, "door": apply.door,
        "hash": apply.hash, "rows": rows.collect::<Vec<_>>()})
}

fn change_json(change: &PastChange) -> Value {
    let session_id = match &change.author {
        Author::Agent(session, _) => Some(&session.id),
        Author::Steward(..) | Author::Unknown => None,
    };
    json!({"id": change.id, "profile": change.subject.profile(), "job_id": change.subject.job_id(),
        "name": change.name, "at": change.at, "since": change.since, "kind": change.kind,
        "fields": changes::shown_fields(change), "by": change.author.word(), "session_id": session_id,
        "evidence": change.evidence})
}
