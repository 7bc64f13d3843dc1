//! The list of fires, of one job or of all.

use super::story::{offers, story};
use super::ways::place_of_fire;
use super::*;
use crate::home::link::LinkedFire;
use crate::lists;
use crate::lists::fires::JudgedFire;
use crate::model::Fire;
use crate::model::{ChangeKind, DAY, PastChange};
use crate::query::{changes, fires};

/// With more archived fires than this, the list of all jobs goes back only [`DAYS_RECALLED`] in the archive.
const MOST_RECALLED: usize = 50_000;
const DAYS_RECALLED: i64 = 30;

#[derive(Default)]
struct Fires {
    job: Option<JobRef>,
    /// In one job's list, its edits and the times of its fires, both newest first.
    edits: Vec<PastChange>,
    times: Vec<Time>,
    /// The time before which fires are left out, if any are.
    cut_at: Option<Time>,
    /// In the list of all jobs, the fires that are running. One that hangs sinks far down that list.
    running: Vec<Fire>,
}

pub fn list(context: &Context<'_>, job: Option<&JobRef>) -> Box<dyn OpenScreen> {
    let reader = context.reader;
    let now = context.clock.now;
    let Some(job) = job else {
        let cut_at = Some(now.plus(-DAYS_RECALLED * DAY))
            .filter(|at| fires::has_many_before(reader, *at, MOST_RECALLED));
        let linked = fires::all(reader, cut_at.unwrap_or(Time::MIN));
        let is_open =
            |fire: &&LinkedFire| fire.run.as_ref().is_some_and(|run| run.status.is_open());
        let open: Vec<_> = linked.iter().filter(is_open).cloned().collect();
        let mut running = fires::filled(reader, &open, now);
        running.retain(|fire| fire.under_way.is_some());
        return Fires {
            cut_at,
            running,
            ..Fires::default()
        }
        .showing(lists::fires::items(linked));
    };
    let linked = fires::of_job(reader, job, Time::MIN);
    let mut edits = changes::of_job(reader, job, now);
    edits.retain(|change| change.kind == ChangeKind::Edited);
    let times = linked.iter().map(|fire| fire.at).collect();
    Fires {
        job: Some(job.clone()),
        edits,
        times,
        ..Fires::default()
    }
    .showing(lists::fires::items(linked))
}

impl Fires {
    /// The edits that this fire was the first to run with.
    fn edits_before(&self, fire: &LinkedFire) -> impl Iterator<Item = &PastChange> {
        let earlier = &self.times[self.times.partition_point(|at| *at >= fire.at)..];
        let previous = earlier.first().copied().unwrap_or_default();
        self.edits.iter().filter(move |change| match change.since {
            None => previous < change.at && change.at <= fire.at,
            // An output can be the first trace of an edit, and is written after its fire began.
            Some(since) => {
                let began = since.plus(1).max(previous.plus(1)).min(change.at);
                began <= fire.at && previous < change.at && change.at < fire.next_at
            }
        })
    }
}

impl Screen for Fires {
    type Item = JudgedFire;

    fn own_cell(&self, context: &Context<'_>, it: &JudgedFire, role: Role) -> Option<Line> {
        match role {
            Role::Profile | Role::Job => self.job.is_some().then(Line::new),
            Role::Remark => Some(context.cell(
                Tone::Accent,
                format!("◆ {}", self.edits_before(&it.linked).next()?.summary()),
            )),
            Role::Plain | Role::State => None,
        }
    }

    fn detail(
        &self,
        context: &Context<'_>,
        JudgedFire { linked, fire, .. }: &JudgedFire,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        doc.rule(&format!(
            "{}  {}",
            fire.label(),
            context.clock.full(fire.claimed_at)
        ));
        for change in self.edits_before(linked) {
            let effect = changes::effect(context.reader, change).unwrap_or_default();
            doc.text(
                Tone::Accent,
                &format!("Before this fire, {}. {effect}", change.sentence()),
            );
            let edit = Place::History(Some(fire.job.clone())).at_row(key_of(&change.id));
            links.go(KeyAction::Changes, "the edit", edit);
        }
        story(context, linked, fire, doc);
        doc.labelled([
            ("used", (fire.usage.tokens > 0).then(|| fire.usage.words())),
            ("id", fire.id.as_ref().map(ToString::to_string)),
        ]);
        links.open("story", place_of_fire(fire));
        offers(context, fire, links);
    }

    fn empty(&self) -> (Tone, String) {
        match self.job {
            Some(_) => (Tone::Dim, "This job has not fired yet.".into()),
            None => (Tone::Dim, "Nothing has fired yet.".into()),
        }
    }

    fn banner(&self, context: &Context<'_>, banner: &mut Doc<'_>) {
        // The oldest is the likeliest to hang.
        if let Some(fire) = self.running.last()
            && let Some(under_way) = &fire.under_way
        {
            let text = format!(
                "{} running (/verdict:running); the longest is {}, {}",
                self.running.len(),
                fire.label(),
                under_way.words()
            );
            banner.one_line(Tone::Accent, &text);
        }
        if let Some(at) = self.cut_at {
            let at = context.clock.short(at);
            let text = format!("Fires before {at} are in each job's own list.");
            banner.text(Tone::Dim, &text);
        }
    }

    fn around(&self, context: &Context<'_>, _: Option<&str>, detail: &mut Detail<'_>) {
        if let Some(job) = &self.job {
            ways_to_job(context, job, &mut detail.links);
        }
    }
}
