//! Turns the traces of one subject into its changes, so that one change is listed once however many traces it left.
//!
//! The traces are walked in order of time, keeping the last known value of each field. An act moves those values
//! on and names its author. A sighting that disagrees with them is a change that nobody owns up to.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::home::link::traces::LIVE;
use crate::model::history::{PAUSED, PROFILE, is_same};
use crate::model::{
    Act, Author, ChangeKind, MINUTE, PastChange, Shows, Sides, Subject, Time, Trace, Values, sha256,
};

/// A write lands up to this many seconds before or after the time on its trace.
const LAG: i64 = 2;

struct LastValue {
    value: Value,
    at: Time,
    source: String,
}

struct Walk<'a> {
    subject: &'a Subject,
    /// The acts that name an author, with the time at which each ended.
    acts: Vec<(&'a Act, Time)>,
    known: BTreeMap<String, LastValue>,
    /// When every field was last seen, so that one which is not known was not set.
    seen_whole: Option<(Time, &'a str)>,
    /// Whether the job existed at its last trace, and that trace.
    existence: Option<(bool, &'a Trace)>,
    /// The change that set each field to a value which its own trace does not give.
    unfilled: HashMap<String, usize>,
    /// The creation that takes its fields from whichever traces first show them.
    creation: Option<usize>,
    changes: Vec<PastChange>,
}

/// Oldest first.
pub fn merge(subject: &Subject, mut traces: Vec<Trace>) -> Vec<PastChange> {
    let start = |trace: &Trace| match &trace.shows {
        Shows::Act(act) => act.began,
        _ => trace.at,
    };
    let latest = traces
        .iter()
        .filter(|trace| trace.source != LIVE)
        .map(|trace| trace.at)
        .max()
        .unwrap_or_default();
    for trace in traces.iter_mut().filter(|trace| trace.source == LIVE) {
        trace.at = trace.at.max(latest);
    }
    traces.sort_by_key(|trace| (trace.source == LIVE, start(trace)));
    let owned = traces.iter().filter_map(|trace| match &trace.shows {
        Shows::Act(act) if act.author != Author::Unknown => Some((act, trace.at)),
        _ => None,
    });
    let mut walk = Walk {
        subject,
        acts: owned.collect(),
        known: BTreeMap::new(),
        seen_whole: None,
        existence: None,
        unfilled: HashMap::new(),
        creation: None,
        changes: Vec::new(),
    };
    for trace in &traces {
        match &trace.shows {
            Shows::Some(values) => walk.see(trace, trace.at, values, false),
            Shows::All(values) => walk.see(trace, trace.at, values, true),
            Shows::Nothing => walk.miss(trace),
            Shows::Act(act) => walk.act(trace, act),
        }
    }
    walk.finish()
}

fn is_of_whole_job(kind: ChangeKind) -> bool {
    matches!(kind, ChangeKind::Created | ChangeKind::Removed)
}

impl<'a> Walk<'a> {
    /// The acts that were under way at the time of a sighting, which may then show either side of them.
    fn acts_around(&self, trace: &Trace) -> impl Iterator<Item = &'a Act> {
        let can_race = trace.source != LIVE && !matches!(trace.shows, Shows::Act(_));
        let at = trace.at;
        self.acts
            .iter()
            .filter(move |(act, ended)| {
                can_race && (act.began.plus(-LAG)..=ended.plus(LAG)).contains(&at)
            })
            .map(|(act, _)| *act)
    }

    fn is_explained_by_a_race(&self, trace: &Trace, field: &str, value: &Value) -> bool {
        let is_value = |side: &Option<Value>| {
            side.as_ref()
                .is_some_and(|side| is_same(field, side, value))
        };
        let is_too_early = |act: &Act| {
            let sides = act.fields.get(field);
            trace.at <= act.began && sides.is_some_and(|sides| is_value(&sides.after))
        };
        let is_stale = |act: &Act| {
            let made = self
                .changes
                .iter()
                .rfind(|change| change.author == act.author && change.fields.contains_key(field));
            made.is_some_and(|change| is_value(&change.fields[field].before))
        };
        self.acts_around(trace)
            .any(|act| is_too_early(act) || is_stale(act))
    }

    fn last_known(&self, field: &str) -> Option<(&Value, Time, &str)> {
        let seen_whole = if self.unfilled.contains_key(field) {
            None
        } else {
            self.seen_whole
        };
        let unset = seen_whole.map(|(at, source)| (&Value::Null, at, source));
        self.known
            .get(field)
            .map(|known| (&known.value, known.at, &*known.source))
            .or(unset)
    }

    fn learn(&mut self, field: &str, value: &Value, at: Time, source: &str) {
        self.known.insert(
            field.into(),
            LastValue {
                value: value.clone(),
                at,
                source: source.into(),
            },
        );
    }

    fn see(&mut self, trace: &'a Trace, at: Time, values: &Values, is_whole: bool) {
        if let Some((false, absent)) = self.existence {
            if self.acts_around(trace).any(|act| is_of_whole_job(act.kind)) {
                return;
            }
            let evidence = format!("it is not in {}, and is in {}", absent.source, trace.source);
            self.creation = Some(self.changes.len());
            self.push(
                ChangeKind::Created,
                (Some(absent.at), at),
                BTreeMap::new(),
                Author::Unknown,
                evidence,
            );
        }
        let mut values = values.clone();
        let seen = self.known.keys().chain(self.unfilled.keys());
        for field in seen.filter(|field| is_whole && *field != PROFILE) {
            values.entry(field.clone()).or_default();
        }
        // By the kind of change, and when each field was last seen otherwise.
        let mut differing = BTreeMap::<(bool, Time, String), BTreeMap<String, Sides>>::new();
        for (field, value) in &values {
            match self.last_known(field) {
                Some((known, ..)) if is_same(field, known, value) => {}
                Some(_) if self.is_explained_by_a_race(trace, field, value) => continue,
                Some((known, since, source)) => {
                    let sides = Sides::both(known.clone(), value.clone());
                    differing
                        .entry((field == PAUSED, since, source.into()))
                        .or_default()
                        .insert(field.clone(), sides);
                }
                None => self.fill_in(field, value),
            }
            self.learn(field, value, at, &trace.source);
        }
        for ((_, since, source), fields) in differing {
            let evidence = if source == trace.source {
                format!("it differs between two readings in {source}")
            } else {
                format!("it differs between {source} and {}", trace.source)
            };
            self.push(
                self.kind_of(&fields),
                (Some(since), at),
                fields,
                Author::Unknown,
                evidence,
            );
        }
        if is_whole {
            self.seen_whole = Some((at, &trace.source));
        }
        self.existence = Some((true, trace));
    }

    fn kind_of(&self, fields: &BTreeMap<String, Sides>) -> ChangeKind {
        match (self.subject, fields.get(PAUSED)) {
            (Subject::Notes(_), _) => ChangeKind::Note,
            (Subject::Settings(_), _) => ChangeKind::Setting,
            (Subject::Job(_), Some(sides)) if sides.after == Some(true.into()) => {
                ChangeKind::Paused
            }
            (Subject::Job(_), Some(_)) => ChangeKind::Resumed,
            (Subject::Job(_), None) => ChangeKind::Edited,
        }
    }

    /// A field is seen for the first time, or for the first time since an act that did not say what it set.
    fn fill_in(&mut self, field: &str, value: &Value) {
        let creation = if value.is_null() { None } else { self.creation };
        if let Some(position) = self.unfilled.remove(field).or(creation) {
            let fields = &mut self.changes[position].fields;
            fields.entry(field.into()).or_default().after = Some(value.clone());
        }
    }

    fn miss(&mut self, trace: &'a Trace) {
        if let Some((true, present)) = self.existence {
            if self.acts_around(trace).any(|act| is_of_whole_job(act.kind)) {
                return;
            }
            let evidence = format!("it is in {}, and not in {}", present.source, trace.source);
            self.remove((Some(present.at), trace.at), Author::Unknown, evidence);
        }
        self.existence = Some((false, trace));
    }

    fn remove(&mut self, span: (Option<Time>, Time), author: Author, evidence: String) {
        let set = std::mem::take(&mut self.known)
            .into_iter()
            .filter(|(_, known)| !known.value.is_null());
        let removed = |known: LastValue| Sides {
            before: Some(known.value),
            after: None,
        };
        let fields = set.map(|(field, known)| (field, removed(known))).collect();
        self.push(ChangeKind::Removed, span, fields, author, evidence);
        self.seen_whole = None;
        self.creation = None;
        self.unfilled.clear();
    }

    fn act(&mut self, trace: &'a Trace, act: &Act) {
        // A record's own stamp only dates what another trace may tell in full.
        let is_told_better = act.author == Author::Unknown
            && self.acts.iter().any(|(other, ended)| {
                let is_alike = other.kind == act.kind
                    || other.fields.contains_key(PAUSED)
                    || other.kind == ChangeKind::Created;
                is_alike && (other.began.plus(-2 * MINUTE)..=ended.plus(LAG)).contains(&act.began)
            });
        let exists = self.existence.map(|(exists, _)| exists);
        if is_told_better
            || act.kind == ChangeKind::Created
                && act.author == Author::Unknown
                && !self.changes.is_empty()
        {
            return;
        }
        let stated: Values = act
            .fields
            .iter()
            // No sighting shows a job's profile, so what a move says of it cannot disagree with one.
            .filter(|(field, _)| *field != PROFILE)
            .filter_map(|(field, sides)| Some((field.clone(), sides.before.clone()?)))
            .collect();
        if !stated.is_empty() {
            self.see(trace, act.began, &stated, false);
        }
        if act.kind == ChangeKind::Removed {
            self.remove((None, trace.at), act.author.clone(), trace.source.clone());
            self.existence = Some((false, trace));
            return;
        }
        if act.kind == ChangeKind::Created {
            if exists == Some(true) && act.author == Author::Unknown {
                return;
            }
            if let Some((true, present)) = self.existence {
                let evidence = format!("it is in {}, and was later brought back", present.source);
                self.remove((Some(present.at), act.began), Author::Unknown, evidence);
            }
            self.creation = Some(self.changes.len());
        }
        let mut fields = BTreeMap::new();
        for (field, Sides { before, after }) in &act.fields {
            let known = self.last_known(field).map(|(value, ..)| value.clone());
            let before = if field == PROFILE {
                before.clone()
            } else {
                known
            };
            match after {
                Some(after) => self.learn(field, after, trace.at, &trace.source),
                None => {
                    self.known.remove(field);
                    self.unfilled.insert(field.clone(), self.changes.len());
                }
            }
            let both = before.as_ref().zip(after.as_ref());
            if !both.is_some_and(|(before, after)| is_same(field, before, after)) {
                let after = after.clone();
                fields.insert(field.clone(), Sides { before, after });
            }
        }
        self.push(
            act.kind,
            (None, trace.at),
            fields,
            act.author.clone(),
            trace.source.clone(),
        );
        self.existence = Some((true, trace));
    }

    fn push(
        &mut self,
        kind: ChangeKind,
        (since, at): (Option<Time>, Time),
        fields: BTreeMap<String, Sides>,
        author: Author,
        evidence: String,
    ) {
        let subject = self.subject.clone();
        self.changes.push(PastChange {
            id: String::new(),
            subject,
            name: None,
            at,
            since,
            kind,
            fields,
            author,
            evidence,
        });
    }

    /// Drops what turned out to change nothing, and names the rest.
    fn finish(mut self) -> Vec<PastChange> {
        for change in &mut self.changes {
            let is_whole_job = is_of_whole_job(change.kind);
            change
                .fields
                .retain(|field, sides| match (&sides.before, &sides.after) {
                    (Some(before), Some(after)) => !is_same(field, before, after),
                    (None, Some(after)) => !(is_whole_job && after.is_null()),
                    (_, None) => true,
                });
        }
        self.changes
            .retain(|change| !change.fields.is_empty() || is_of_whole_job(change.kind));
        let last_name = |change: &PastChange| {
            let sides = change.fields.get("name")?;
            let name = sides.after.as_ref().or(sides.before.as_ref())?;
            name.as_str().map(str::to_owned)
        };
        let name = match self.subject {
            Subject::Job(_) => self.changes.iter().rev().find_map(last_name),
            Subject::Notes(_) | Subject::Settings(_) => None,
        };
        let mut earlier_alike = HashMap::<String, usize>::new();
        for change in &mut self.changes {
            // A span narrows as traces arrive, so a change with no author goes by what it did and not by its time.
            let what = match (&change.author, change.kind) {
                (Author::Unknown, ChangeKind::Created | ChangeKind::Removed) => String::new(),
                (Author::Unknown, _) => {
                    let after = change.fields.iter().map(|(field, it)| (field, &it.after));
                    serde_json::json!(Vec::from_iter(after)).to_string()
                }
                (Author::Agent(session, message), _) => format!("{} {message}", session.id),
                (Author::Steward(generation, row), _) => format!("{generation} {row}"),
            };
            let job = change.subject.job_id().map_or("", |id| id);
            let profile = change.subject.profile();
            let identity = format!("{profile}/{job}/{}/{what}", change.kind.word());
            let repeats = earlier_alike.entry(identity.clone()).or_default();
            change.id = sha256(format!("{identity}/{repeats}"))[..10].into();
            change.name.clone_from(&name);
            *repeats += 1;
        }
        self.changes
    }
}
