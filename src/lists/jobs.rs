//! Jobs: every profile's, problems first.

use itertools::chain;
use rayon::prelude::*;
use serde_json::Value;
use strum::VariantArray;

use super::fires::{JudgedFire, verdict_vocabulary, verdict_words};
use super::parts::about;
use super::*;
use crate::health::board::JobHealth;
use crate::health::finding::{Code, Finding};
use crate::health::record::condition_words;
use crate::health::summary::Trouble;
use crate::health::verdict::judge;
use crate::home::link;
use crate::model::Surface;
use crate::model::{Clock, DAY, Job, JobId, MINUTE, ProfileName, Verdict};
use crate::query::{costs, fires};

const RECENT_RUNS: usize = 5;

pub fn job_key(job: &JobRef) -> u64 {
    key_of((&job.profile, &*job.id))
}

pub fn items(reader: &Reader, jobs: Vec<JobHealth>) -> Items<JobHealth> {
    Items::of(jobs, |it| {
        let job = it.job(reader);
        key_of((&job.profile, job.id.as_deref().unwrap_or(&job.name)))
    })
}

impl Listed for JobHealth {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("STATE", 0).role(Role::State), state),
        column(Heading::profile(1), |it, scene| {
            Cell::dim(&it.job(scene.reader).profile)
        }),
        column(rigid("ID", 7).only(ShownOn::Command), |it, scene| {
            Cell::optional(Tone::Dim, it.job(scene.reader).id.as_ref())
        }),
        column(elastic("JOB", 0, 24), |it, scene| {
            Cell::plain(&it.job(scene.reader).name)
        }),
        column(elastic("SCHEDULE", 5, 12), |it, scene| {
            Cell::plain(&it.job(scene.reader).schedule)
        }),
        column(rigid("LAST", 6).falling(), |it, scene| {
            last_cell(it.job(scene.reader).last_run, &scene.clock)
        }),
        column(rigid("NEXT", 2), next),
        column(rigid("RECENT", 7).only(ShownOn::Screen), recent),
        column(
            rigid("COST 7D", 4).only(ShownOn::Screen).falling(),
            weekly_cost,
        ),
        column(
            elastic("DELIVER", 3, 9).only(ShownOn::Screen),
            |it, scene| Cell::dim(&it.job(scene.reader).deliver),
        ),
        column(
            elastic("MODEL", 9, 12).only(ShownOn::Screen),
            |it, scene| Cell::optional(Tone::Dim, it.job(scene.reader).model.pin.as_ref()),
        ),
        column(elastic("PROBLEM", 8, 44).only(ShownOn::Screen), problem),
    ];
    const FACETS: &'static [Facet] = <JudgedFire as Listed>::FACETS;
    const STORES: &'static [StoreKind] = &[StoreKind::Jobs];
    const EMPTY: &'static str = "No jobs.";

    fn vocabulary(facet: Facet) -> Vec<String> {
        if facet == Facet::Verdict {
            return verdict_vocabulary();
        }
        let stored = [
            "scheduled",
            "completed",
            "error",
            "enabled",
            "active",
            "disabled",
            "inactive",
        ];
        let troubles = Trouble::VARIANTS.iter().map(|trouble| trouble.word());
        strings(chain!(stored, condition_words(), troubles))
    }

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        let job = self.job(scene.reader);
        match facet {
            Facet::State => {
                let switch = if job.enabled {
                    ["enabled", "active"]
                } else {
                    ["disabled", "inactive"]
                };
                // A job in trouble shows that in place of "running", and must still be found by it.
                let fire = job
                    .reference()
                    .and_then(|own| link::open_fire(scene.reader, &own));
                let stored = chain!([job.state.word()], switch, fire.map(|_| "running"));
                strings(states(self).chain(stored))
            }
            Facet::Verdict => latest_verdicts(job, 1, scene)
                .into_iter()
                .flat_map(verdict_words)
                .collect(),
            _ => about::live_job_values(scene.reader, job, facet),
        }
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        let job = self.job(scene.reader);
        let errors = chain!(&job.last_error, &job.last_delivery_error);
        about::live_job_texts(scene.reader, job)
            .with(Part::Error, errors)
            .with(Part::State, states(self).flat_map(|state| state.split(' ')))
    }

    fn time(&self, scene: &Scene<'_>) -> Option<Time> {
        self.job(scene.reader).last_run
    }

    fn is_problem(&self, _: &Scene<'_>) -> bool {
        !self.findings.is_empty()
    }

    fn read_for_rows(items: &[&Self], scene: &Scene<'_>) {
        let week_ago = scene.clock.now.plus(-7 * DAY);
        let shown = |it: &&Self| {
            let own = it.job(scene.reader).reference()?;
            let latest = fires::latest(scene.reader, &own, RECENT_RUNS);
            Some([fires::of_job(scene.reader, &own, week_ago), latest].concat())
        };
        let fires: Vec<_> = items.par_iter().filter_map(shown).collect();
        link::read_sessions(scene.reader, fires.iter().flatten());
    }
}

/// Its condition, and each trouble that it is in.
fn states(it: &JobHealth) -> impl Iterator<Item = &str> {
    let troubles = Trouble::VARIANTS
        .iter()
        .filter(|trouble| it.is_in(**trouble));
    [it.condition.as_str()]
        .into_iter()
        .chain(troubles.map(|trouble| trouble.word()))
}

/// Newest first.
fn latest_verdicts(job: &Job, count: usize, scene: &Scene<'_>) -> Vec<Verdict> {
    let linked = job
        .reference()
        .map(|own| fires::latest(scene.reader, &own, count))
        .unwrap_or_default();
    fires::filled(scene.reader, &linked, scene.clock.now)
        .iter()
        .map(|fire| judge(fire).verdict)
        .collect()
}

fn state(it: &JobHealth, scene: &Scene<'_>) -> Cell {
    let job = it.job(scene.reader);
    let untroubled = if job.enabled { Tone::Good } else { Tone::Dim };
    Cell::new(
        it.findings.first().map_or(untroubled, Finding::loud_tone),
        &it.condition,
    )
    .sorted_as(Some(job.state.word()))
}

pub(super) fn last_cell(last_run: Option<Time>, clock: &Clock) -> Cell {
    Cell::plain(last_run.map_or("-".into(), |at| clock.distance(at))).sorted_by(last_run)
}

pub(super) fn next_words(coming: Option<Time>, clock: &Clock) -> String {
    match coming {
        None => "-".into(),
        Some(at) if at > clock.now => clock.distance(at),
        Some(at) if clock.now.since(at) > 2 * MINUTE => "late".into(),
        Some(_) => "due".into(),
    }
}

fn next(it: &JobHealth, scene: &Scene<'_>) -> Cell {
    let job = it.job(scene.reader);
    let coming = if job.is_active() { job.next_run } else { None };
    Cell::plain(next_words(coming, &scene.clock)).sorted_by(job.next_run)
}

fn recent(it: &JobHealth, scene: &Scene<'_>) -> Cell {
    let job = it.job(scene.reader);
    let mut verdicts = latest_verdicts(job, RECENT_RUNS, scene);
    // A job that has left no fire still has its own record of its last run.
    if verdicts.is_empty() && job.last_status.is_some() {
        verdicts.push(if job.last_run_failed() {
            Verdict::Failed
        } else {
            Verdict::NotRecorded
        });
    }
    verdicts
        .iter()
        .rev()
        .map(|verdict| verdict.sign())
        .map(|(tone, sign)| (tone, sign.into()))
        .collect()
}

fn weekly_cost(it: &JobHealth, scene: &Scene<'_>) -> Cell {
    let now = scene.clock.now;
    let own = it.job(scene.reader).reference();
    Cell::cost(
        own.map(|own| costs::of_job(scene.reader, &own, now.plus(-7 * DAY), now))
            .unwrap_or_default(),
    )
}

fn problem(it: &JobHealth, scene: &Scene<'_>) -> Cell {
    let Some(leading) = it.findings.first() else {
        return Cell::default();
    };
    let after_name = leading.message.strip_prefix(&it.job(scene.reader).name);
    Cell::new(
        leading.tone(),
        after_name.unwrap_or(&leading.message).trim_start(),
    )
}

#[derive(Serialize)]
struct JobJson<'a> {
    profile: &'a ProfileName,
    id: &'a Option<JobId>,
    name: &'a str,
    state: &'a str,
    enabled: bool,
    schedule: String,
    schedule_in_words: String,
    next_run_at: Option<Time>,
    held_until: Option<Time>,
    failing_since: Option<Time>,
    last_run_at: Option<Time>,
    last_status: &'a Option<String>,
    deliver: &'a str,
    targets: Vec<Surface>,
    condition: &'a str,
    findings: Vec<Code>,
    record: Value,
}

impl Printed for JobHealth {
    fn json<'a>(&'a self, scene: &'a Scene<'_>) -> impl Serialize + 'a {
        let job = self.job(scene.reader);
        JobJson {
            profile: &job.profile,
            id: &job.id,
            name: &job.name,
            state: job.state.word(),
            enabled: job.enabled,
            schedule: job.schedule.to_string(),
            schedule_in_words: job.schedule.in_words(),
            next_run_at: job.next_run,
            held_until: job.held_until(),
            failing_since: self.failing_since,
            last_run_at: job.last_run,
            last_status: &job.last_status,
            deliver: &job.deliver,
            targets: link::targets(scene.reader, job).chats,
            condition: &self.condition,
            findings: self.findings.iter().map(|finding| finding.code).collect(),
            record: job.shown_record(),
        }
    }
}
