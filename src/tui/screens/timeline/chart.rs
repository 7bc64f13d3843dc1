//! The timeline as a list: a row for each job, and the slot under the cursor as its detail.

use std::collections::HashMap;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::lane::{self, Glyph, Lane, Mark};
use super::scale::Scale;
use super::slot::describe;
use crate::health::board::board;
use crate::health::finding::Finding;
use crate::health::summary::Trouble;
use crate::home::link;
use crate::lists::jobs::job_key;
use crate::model::Outage;
use crate::query::fires;
use crate::query::slots::Accounts;
use crate::text::plural;
use crate::tui::Lens;
use crate::tui::page::Grid;
use crate::tui::screens::jobs;
use crate::tui::screens::*;

const LEGEND: [(Glyph, &str); 8] = [
    (Glyph::Ok, "ok"),
    (Glyph::Failed, "failed"),
    (Glyph::Undelivered, "undelivered"),
    (Glyph::Late, "late"),
    (Glyph::Missed, "missed"),
    (Glyph::Held, "held"),
    (Glyph::Edited, "edited"),
    (Glyph::Coming, "next"),
];

struct Timeline {
    scale: Scale,
    /// Problems first, as on Jobs.
    lanes: Vec<Arc<Lane>>,
    heading: crate::tui::doc::Line,
}

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    let reader = context.reader;
    let now = context.clock.now;
    let scale = Scale::new(context.lens, now, context.width);
    let jobs = board(reader, context.findings(), &context.clock);
    let mut wanted = Vec::new();
    for health in jobs {
        let job = health.job(reader);
        wanted.extend(
            job.reference()
                .map(|own| (own, job.name.clone(), Some(health))),
        );
    }
    let troubled = wanted
        .partition_point(|(.., health)| health.as_ref().is_some_and(|it| !it.findings.is_empty()));
    for store in reader.in_scope_stores() {
        let removed = link::last_outputs(store)
            .removed_one_shots
            .iter()
            .filter(|it| scale.cell(it.due).is_some());
        wanted.splice(
            troubled..troubled,
            removed.map(|it| (JobRef::new(&store.dir.name, &it.id), it.name.clone(), None)),
        );
    }

    let accounts: HashMap<_, _> = reader
        .in_scope_stores()
        .map(|store| (&store.dir.name, Accounts::of(reader, store, now)))
        .collect();
    let lane = |(job, name, health): (JobRef, String, _)| {
        let mut misses = accounts[&job.profile].missed(&job.id, scale.from);
        misses.retain(|due| *due < scale.until);
        Arc::new(Lane {
            job,
            name,
            health,
            misses,
            marks: OnceLock::new(),
        })
    };
    let lanes: Vec<_> = wanted.into_par_iter().map(lane).collect();

    let outages: Vec<Outage> = reader
        .in_scope_stores()
        .flat_map(|store| accounts[&store.dir.name].outages.clone())
        .collect();
    // The scheduler's line starts with the oldest fire.
    let has_fired_earlier = |lane: &Arc<Lane>| {
        fires::with_earlier(reader, &lane.job, scale.from, 1)
            .last()
            .map(|fire| fire.at)
    };
    let mut since = now;
    for first in lanes.iter().filter_map(has_fired_earlier) {
        since = since.min(first);
        if since <= scale.from {
            break;
        }
    }
    let items = Items::of(lanes.clone(), |lane| job_key(&lane.job));
    Timeline {
        scale,
        lanes,
        heading: scale.scheduler(&outages, since, now),
    }
    .showing(items)
}

impl Timeline {
    fn marks<'a>(&self, context: &Context<'_>, lane: &'a Lane) -> &'a [Mark] {
        let Context { reader, clock, .. } = context;
        let Some(store) = reader.store(&lane.job.profile) else {
            return &[];
        };
        lane.marks.get_or_init(|| {
            let accounts = Accounts::of(reader, store, clock.now);
            lane::marks(reader, &accounts, &lane.job, &self.scale, clock.now)
        })
    }

    fn offer_moves(
        &self,
        context: &Context<'_>,
        lane: &Lane,
        selected: Option<usize>,
        links: &mut Links,
    ) {
        let lens = context.lens;
        let look = |lens| Response::Look(lens, None);
        let scale = &self.scale;
        let marks = self.marks(context, lane);
        let at = self
            .lanes
            .iter()
            .position(|other| other.job == lane.job)
            .unwrap_or_default();
        let cursor = selected.map(|position| marks[position].at).or(lens.cursor);
        let on = |at: Time| Lens {
            cursor: Some(at),
            ..lens
        };
        // Past the edge, the view moves by half its width.
        let towards = |edge: Time| Lens {
            centre: Some(edge),
            cursor: Some(edge),
            ..lens
        };
        let (earlier, later) = selected.map_or((&[][..], &[][..]), |position| {
            (&marks[..position], &marks[position + 1..])
        });

        // Each job's latest miss in turn; `[` and `]` reach the others.
        let is_on_miss = lens.cursor.is_some()
            && selected.is_some_and(|position| marks[position].sign == Glyph::Missed);
        let first = at + usize::from(is_on_miss);
        let in_turn = self.lanes.iter().cycle().skip(first).take(self.lanes.len());
        match in_turn
            .into_iter()
            .find_map(|lane| Some((lane, *lane.misses.last()?)))
        {
            Some((lane, due)) => links.offer(
                KeyAction::NextMiss,
                "missed",
                Response::Look(on(due), Some(job_key(&lane.job))),
            ),
            None => links.offer(
                KeyAction::NextMiss,
                "",
                Response::Explain("No slot was missed in the time shown.".into()),
            ),
        }
        let step = |to: Option<&Mark>, edge| look(to.map_or(towards(edge), |mark| on(mark.at)));
        links.offer(KeyAction::Left, "earlier", step(earlier.last(), scale.from));
        links.offer(KeyAction::Right, "", step(later.first(), scale.until));
        let zooms = [
            (KeyAction::ZoomOut, "zoom", lens.zoom + 1),
            (KeyAction::ZoomIn, "", lens.zoom.wrapping_sub(1)),
        ];
        for (action, hint, zoom) in zooms
            .into_iter()
            .filter(|(.., zoom)| *zoom < Lens::ZOOMS.len())
        {
            let at_present = Lens {
                zoom,
                centre: None,
                ..lens
            };
            let is_hidden = |at: &Time| {
                Scale::new(at_present, context.clock.now, context.width)
                    .cell(*at)
                    .is_none()
            };
            let centre = lens.cursor.and(cursor).filter(is_hidden);
            let zoomed = Lens {
                centre,
                ..at_present
            };
            links.offer(action, hint, look(zoomed));
        }
        let is_trouble = |mark: &&Mark| mark.sign.is_trouble();
        let troubles = [
            (KeyAction::PreviousHit, earlier.iter().rfind(is_trouble)),
            (KeyAction::NextHit, later.iter().find(is_trouble)),
        ];
        for (action, mark) in troubles {
            let none = || Response::Explain("This job has no more trouble on that side.".into());
            links.offer(action, "", mark.map_or_else(none, |mark| look(on(mark.at))));
        }
    }
}

impl Screen for Timeline {
    type Item = Arc<Lane>;

    fn still_fits(&self, context: &Context<'_>) -> bool {
        self.scale == Scale::new(context.lens, context.clock.now, context.width)
    }

    fn own_cell(&self, context: &Context<'_>, lane: &Arc<Lane>, _: Role) -> Option<Line> {
        let mut signs = self.scale.blank(context.clock.now);
        let by_cell = self
            .marks(context, lane)
            .chunk_by(|a, b| self.scale.cell(a.at) == self.scale.cell(b.at));
        for worst in by_cell.filter_map(|marks| marks.iter().max_by_key(|mark| mark.sign)) {
            signs[self.scale.cell(worst.at).unwrap_or(0)] = worst.sign.look();
        }
        let tone = lane.leading().map_or(Tone::Plain, Finding::tone);
        Some(
            self.scale
                .line((tone, context.reader.redactor().show(&lane.name)), signs),
        )
    }

    fn detail(&self, context: &Context<'_>, lane: &Arc<Lane>, detail: &mut Detail<'_>) {
        let marks = self.marks(context, lane);
        let selected = lane::under_cursor(marks, context.lens.cursor, &self.scale);
        let cursor = selected
            .and_then(|position| self.scale.cell(marks[position].at))
            .map(|cell| self.scale.names + cell);
        detail.grid = Some(Grid {
            heading: self.heading.clone(),
            names: self.scale.names,
            cursor,
        });
        self.offer_moves(context, lane, selected, &mut detail.links);
        detail.links.go(KeyAction::Agenda, "next", Place::Agenda);
        match selected {
            Some(position) => describe(context, &lane.job, &marks[position], detail),
            None => {
                detail.doc.rule(&context.job_label(&lane.job));
                detail
                    .doc
                    .text(Tone::Dim, "Nothing is known of it in the time shown.");
            }
        }
        // The footer has room for only a few.
        detail.links.offers.sort_by_key(|offer| {
            !matches!(
                offer.action,
                KeyAction::NextMiss | KeyAction::Open | KeyAction::Logs | KeyAction::Resolve
            )
        });
        if let Some(since) = lane.health.as_ref().and_then(|health| health.failing_since) {
            detail.doc.text(
                Tone::Bad,
                &format!("It has been failing since {}.", context.clock.recent(since)),
            );
        }
        if let Some(job) = context.reader.job(&lane.job) {
            let is_missed = selected.is_some_and(|position| marks[position].sign == Glyph::Missed);
            if is_missed {
                detail.doc.text(
                    Tone::Dim,
                    "Hermes does not go back for a missed run. Trigger the job if it cannot wait.",
                );
            }
            detail.links.open("", Place::job(&lane.job));
            ways_to_job(context, &lane.job, &mut detail.links);
            jobs::changes(context, job, &mut detail.links);
            if is_missed {
                let is_wanted = |action| matches!(action, KeyAction::NextMiss | KeyAction::Trigger);
                detail
                    .links
                    .offers
                    .sort_by_key(|offer| !is_wanted(offer.action));
            }
        }
    }

    fn banner(&self, context: &Context<'_>, banner: &mut Doc<'_>) {
        let with_health = self
            .lanes
            .iter()
            .filter_map(|lane| Some((lane.health.as_ref()?, &*lane.name)));
        let mut failing: Vec<_> = with_health
            .filter(|(health, _)| health.is_in(Trouble::Failing))
            .map(|(health, name)| (health.failing_since, name))
            .collect();
        failing.sort_unstable_by_key(|(since, name)| (since.unwrap_or(Time::MAX), *name));
        let named = |(since, name): &(Option<Time>, &str)| {
            since.map_or(name.to_string(), |at| {
                format!("{name} since {}", context.clock.recent(at))
            })
        };
        let since: Vec<String> = failing.iter().take(10).map(named).collect();
        let missed = match self.lanes.iter().map(|lane| lane.misses.len()).sum() {
            0 => String::new(),
            count => format!("  {} missed in the time shown", plural(count, "slot")),
        };
        if let Some(problem) = context.reader.problems_in(<Arc<Lane>>::STORES).first() {
            banner.one_line(Tone::Bad, &format!("! cannot read {problem}"));
        } else if since.is_empty() {
            banner.clipped(Tone::Good, "No job is failing.", (Tone::Bad, &missed));
        } else {
            let text = format!("{} failing: {}", failing.len(), since.join(", "));
            banner.clipped(Tone::Bad, &text, (Tone::Bad, &missed));
        }
        let legend = LEGEND.iter().flat_map(|(sign, means)| {
            let (tone, glyph) = sign.look();
            [
                (tone, glyph.into()),
                (Tone::Dim, crate::text::Shown::from(" ") + *means + "  "),
            ]
        });
        banner.lines.push(legend.collect());
        let zoom = Lens::ZOOMS[context.lens.zoom].1;
        let title = if self.scale.cell(context.clock.now).is_some() {
            format!("last {zoom}")
        } else {
            self.scale.from.format(&context.clock.zone, "%a %d %b")
        };
        banner.lines.push(self.scale.axis(&title, &context.clock));
    }
}
