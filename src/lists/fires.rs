//! Fires, newest first, each with its verdict.

use rayon::prelude::*;
use strum::VariantArray;

use super::parts::about;
use super::*;
use crate::health::verdict::{Delivery, Judgement, judge};
use crate::home::link::{self, LinkedFire};
use crate::home::moves::Moves;
use crate::model::time::span;
use crate::model::{
    Fire, FireId, JobId, Link, ProfileName, SessionId, SessionLink, Usage, Verdict,
};
use crate::text::one_line;

pub struct JudgedFire {
    pub linked: LinkedFire,
    pub fire: Fire,
    pub judged: Judgement,
}

pub fn items(fires: Vec<LinkedFire>) -> Items<JudgedFire> {
    const WORTH_A_THREAD: usize = 32;
    let key = |fire: &LinkedFire| key_of((&fire.job, fire.key()));
    Items::paged(fires, key, |scene, page| {
        link::read_sessions(scene.reader, &page);
        let with_verdict = |linked: LinkedFire| {
            let fire = link::fill(scene.reader, &linked, scene.clock.now)?;
            Some(JudgedFire {
                judged: judge(&fire),
                linked,
                fire,
            })
        };
        page.into_par_iter()
            .with_min_len(WORTH_A_THREAD)
            .map(with_verdict)
            .collect()
    })
}

/// As in JSON, as on the screen, and as people say it.
pub(super) fn verdict_words(verdict: Verdict) -> Vec<String> {
    let mut words = vec![verdict.name(), verdict.words().replace(',', "")];
    if verdict == Verdict::NotDelivered {
        words.push("not delivered".into());
    }
    words
}

pub(super) fn verdict_vocabulary() -> Vec<String> {
    Verdict::VARIANTS
        .iter()
        .copied()
        .flat_map(verdict_words)
        .collect()
}

impl Listed for JudgedFire {
    const COLUMNS: &'static [Column<Self>] = &[
        column(rigid("FIRED", 0).falling(), |it, scene| {
            Cell::time(it.fire.claimed_at, &scene.clock)
        }),
        column(rigid("VERDICT", 0), |it, _| {
            let verdict = it.judged.verdict;
            Cell::new(verdict.tone(), verdict.words()).sorted_as(Some(&verdict.name()))
        }),
        column(Heading::profile(2), |it, _| Cell::dim(&it.fire.job.profile)),
        column(elastic("JOB", 1, 16).role(Role::Job), |it, _| {
            Cell::plain(it.fire.label()).sorted_as(it.fire.job_name.as_deref())
        }),
        column(rigid("TOOK", 4).falling(), |it, _| {
            if let Some(under_way) = &it.fire.under_way {
                return Cell::new(Tone::Accent, under_way.elapsed())
                    .sorted_by(Some(under_way.seconds as f64));
            }
            let seconds = it.fire.duration();
            Cell::plain(seconds.map_or("-".into(), span))
                .sorted_by(seconds.map(|seconds| seconds as f64))
        }),
        column(rigid("TOKENS", 6).only(ShownOn::Screen).falling(), tokens),
        column(rigid("COST", 5).only(ShownOn::Screen).falling(), cost),
        column(
            elastic("NOTE", 7, 8)
                .only(ShownOn::Screen)
                .role(Role::Remark),
            note,
        ),
        column(
            elastic("ERROR", 3, 10).only(ShownOn::Screen),
            |it, scene| {
                let error = it.fire.error.as_ref().or(it.fire.delivery_error.as_ref());
                let error = error.map(|error| one_line(&scene.redactor.mask(error)));
                Cell::optional(Tone::Dim, error).sorted_as(it.fire.error.as_deref())
            },
        ),
        column(rigid("ID", 0).only(ShownOn::Command), |it, _| {
            let id = it.fire.id.as_deref();
            id.map_or(Cell::dim("(rebuilt)"), Cell::id).sorted_as(id)
        }),
        column(rigid("SESSION", 9).only(ShownOn::Command), |it, _| {
            Cell::dim(it.fire.chain.last().map_or("-", |id| id))
        }),
    ];
    const FACETS: &'static [Facet] = &[
        Facet::Model,
        Facet::Provider,
        Facet::Profile,
        Facet::State,
        Facet::Deliver,
        Facet::Verdict,
        Facet::Since,
        Facet::Job,
    ];
    const STORES: &'static [StoreKind] = &[StoreKind::Executions, StoreKind::State];
    const EMPTY: &'static str = "No fires.";

    fn vocabulary(facet: Facet) -> Vec<String> {
        match facet {
            Facet::Verdict => verdict_vocabulary(),
            _ => strings(["claimed", "running", "completed", "failed", "unknown"]),
        }
    }

    fn values(&self, facet: Facet, scene: &Scene<'_>) -> Vec<String> {
        match facet {
            Facet::State => strings([self.fire.status_word()]),
            Facet::Verdict => verdict_words(self.judged.verdict),
            _ => about::run_values(
                scene.reader,
                &self.fire.job,
                self.fire.model.as_deref(),
                facet,
            ),
        }
    }

    fn texts(&self, scene: &Scene<'_>) -> RowTexts {
        let fire = &self.fire;
        about::job_texts(scene.reader, &fire.job)
            .with(Part::Id, [&fire.key])
            .with(Part::Id, &fire.chain)
            .with(Part::Error, fire.error.iter().chain(&fire.delivery_error))
            .with(Part::State, [fire.status_word()])
    }

    fn time(&self, _: &Scene<'_>) -> Option<Time> {
        Some(self.fire.claimed_at)
    }

    fn is_problem(&self, _: &Scene<'_>) -> bool {
        self.judged.verdict.is_bad()
    }

    fn read_for_rows(items: &[&Self], scene: &Scene<'_>) {
        link::read_blocked_calls(scene.reader, items.iter().map(|it| &it.fire));
    }
}

fn tokens(it: &JudgedFire, _: &Scene<'_>) -> Cell {
    match it.fire.usage.tokens {
        0 => Cell::default().sorted_by(Some(0.0)),
        tokens => Cell::tokens(Tone::Plain, tokens),
    }
}

fn cost(it: &JudgedFire, _: &Scene<'_>) -> Cell {
    let usage = it.fire.usage;
    match usage.tokens {
        0 => Cell::default().sorted_by(usage.cost_usd),
        _ => Cell::cost(usage),
    }
}

fn note(JudgedFire { fire, .. }: &JudgedFire, scene: &Scene<'_>) -> Cell {
    if let Some(tool) = fire.under_way.as_ref().and_then(|it| it.tool.as_ref()) {
        return Cell::new(Tone::Accent, format!("in {tool}"));
    }
    if let Some(count @ 1..) = link::blocked_calls(scene.reader, fire) {
        return Cell::new(Tone::Warn, format!("{count} blocked"));
    }
    let is_pruned = fire.archived.as_ref().is_some_and(|it| it.is_pruned);
    let notes = [
        (fire.id.is_none(), "rebuilt"),
        (fire.chain.len() > 1, "chain"),
        (Moves::of(scene.reader).has_left(&fire.job), "job moved"),
        (scene.reader.job(&fire.job).is_none(), "job gone"),
        (is_pruned, "archived"),
    ];
    let first = notes.into_iter().find(|(holds, _)| *holds);
    Cell::optional(Tone::Dim, first.map(|(_, note)| note))
}

impl Printed for JudgedFire {
    fn json<'a>(&'a self, scene: &'a Scene<'_>) -> impl Serialize + 'a {
        fire_json(scene.reader, &self.fire, &self.judged)
    }

    fn read_for_json(items: &[Self], scene: &Scene<'_>) {
        link::read_blocked_calls(scene.reader, items.iter().map(|it| &it.fire));
    }
}

#[derive(Serialize)]
struct ObligationJson<'a> {
    id: &'a str,
    link: Link,
    state: &'a str,
}

#[derive(Serialize)]
pub struct FireJson<'a> {
    profile: &'a ProfileName,
    id: &'a Option<FireId>,
    job_id: &'a JobId,
    job_name: &'a Option<String>,
    status: &'a str,
    rebuilt: bool,
    claimed_at: Time,
    finished_at: Option<Time>,
    duration_seconds: Option<i64>,
    elapsed_seconds: Option<i64>,
    current_tool: Option<&'a str>,
    stopped_by: Option<&'a str>,
    blocked_calls: Option<usize>,
    model: &'a Option<String>,
    error: &'a Option<String>,
    session_id: Option<&'a SessionId>,
    session_chain: &'a [SessionId],
    session_link: Option<SessionLink>,
    output_file: Option<&'a String>,
    delivery: Delivery,
    delivery_evidence: &'a str,
    unreached: Vec<String>,
    obligations: Vec<ObligationJson<'a>>,
    verdict: Verdict,
    sentence: &'a str,
    usage: Usage,
}

pub fn fire_json<'a>(reader: &Reader, fire: &'a Fire, judged: &'a Judgement) -> FireJson<'a> {
    FireJson {
        profile: &fire.job.profile,
        id: &fire.id,
        job_id: &fire.job.id,
        job_name: &fire.job_name,
        status: fire.status_word(),
        rebuilt: fire.id.is_none(),
        claimed_at: fire.claimed_at,
        finished_at: fire.finished_at,
        duration_seconds: fire.duration(),
        elapsed_seconds: fire.under_way.as_ref().map(|it| it.seconds),
        current_tool: fire.under_way.as_ref().and_then(|it| it.tool.as_deref()),
        stopped_by: fire.stop.as_ref().map(|stop| stop.by.as_str()),
        blocked_calls: link::blocked_calls(reader, fire),
        model: &fire.model,
        error: &fire.error,
        session_id: fire.chain.last(),
        session_chain: &fire.chain,
        session_link: fire.session_link,
        output_file: fire.output.as_ref().map(|output| &output.path),
        delivery: judged.delivery,
        delivery_evidence: &judged.evidence,
        unreached: strings(&judged.unreached),
        obligations: fire
            .obligations
            .iter()
            .map(|(link, it)| ObligationJson {
                id: &it.id,
                link: *link,
                state: &it.state,
            })
            .collect(),
        verdict: judged.verdict,
        sentence: &judged.sentence,
        usage: fire.usage,
    }
}
