//! The timeline as a list: a row for each job, and the slot under the cursor as its detail.

use crate::health::board::board;
use crate::health::facets;
use crate::health::finding::Finding;
use crate::health::slots::{Accounts, firings_of_runs, linked_firings};
use crate::home::link;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::ids::JobRef;
use crate::model::order::SortKey;
use crate::model::slot::SlotOutcome;
use crate::model::time::Time;
use crate::text::plural;
use crate::text::table::{Column, elastic};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Grid, Links, Response, TableRow};
use crate::tui::place::{Lens, Place};
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::timeline::lane::{self, Glyph, Mark};
use crate::tui::screens::timeline::scale::Scale;
use crate::tui::screens::timeline::slot::describe;
use crate::tui::screens::ways::{job_key, ways_to_job};
use crate::tui::screens::{findings, jobs};
use std::cell::LazyCell;
use std::sync::OnceLock;

const COLUMNS: [Column; 1] = [elastic("", 0, 10)];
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

struct Lane {
    job: JobRef,
    name: String,
    leading: Option<Finding>,
    failing_since: Option<Time>,
    /// Its missed slots in the time shown, oldest first.
    misses: Vec<Time>,
    marks: OnceLock<Vec<Mark>>,
}

struct Timeline {
    scale: Scale,
    /// Problems first, as on Jobs.
    lanes: Vec<Lane>,
    heading: crate::tui::doc::Line,
}

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    let reader = context.reader;
    let now = context.clock.now;
    let scale = Scale::new(context.lens, now, context.width);
    let lane = |job, name: &str| Lane {
        job,
        name: name.into(),
        leading: None,
        failing_since: None,
        misses: Vec::new(),
        marks: OnceLock::new(),
    };
    let mut lanes = Vec::new();
    for entry in board(reader, context.findings(), &context.clock) {
        let job = entry.job(reader);
        let leading = entry.findings.first().cloned();
        let failing_since = entry.failing_since;
        lanes.extend(job.reference().map(|own| Lane {
            leading,
            failing_since,
            ..lane(own, &job.name)
        }));
    }
    let mut outages = Vec::new();
    let mut since = now;
    for store in reader.in_scope_stores() {
        let removed = link::last_outputs(store)
            .removed_one_shots
            .iter()
            .filter(|it| scale.cell(it.due).is_some());
        let troubled = lanes.partition_point(|lane| lane.leading.is_some());
        lanes.splice(
            troubled..troubled,
            removed.map(|it| lane(JobRef::new(&store.dir.name, &it.id), &it.name)),
        );
        let accounts = Accounts::of(reader, store, now);
        for lane in lanes
            .iter_mut()
            .filter(|lane| lane.job.profile == store.dir.name)
        {
            let firings = if store.executions().by_job.is_empty() {
                linked_firings(&link::fires_of(reader, &lane.job))
            } else {
                firings_of_runs(store.executions().of(&lane.job.id))
            };
            let first = firings.first().map(|first| {
                first
                    .recorded_due
                    .unwrap_or(first.claimed)
                    .min(first.claimed)
            });
            since = since.min(first.unwrap_or(now));
            let slots = accounts.slots(
                &lane.job.id,
                firings,
                scale.from.max(first.unwrap_or(scale.from).plus(-1)),
            );
            let missed = slots
                .iter()
                .filter(|slot| slot.outcome == SlotOutcome::Missed && slot.due < scale.until);
            lane.misses = missed.map(|slot| slot.due).collect();
        }
        outages.extend(accounts.outages);
    }
    Box::new(Timeline {
        scale,
        lanes,
        heading: scale.scheduler(&outages, since, now),
    })
}

impl Timeline {
    /// Works out the marks that these lanes lack, each profile's together and the profiles side by side.
    fn fill_in(&self, context: &Context<'_>, positions: &[u32]) {
        let reader = context.reader;
        let now = context.clock.now;
        let unmarked: Vec<_> = picked(&self.lanes, positions)
            .filter(|lane| lane.marks.get().is_none())
            .collect();
        if unmarked.is_empty() {
            return;
        }
        reader.each_in_scope(|store| {
            let accounts = LazyCell::new(|| Accounts::of(reader, store, now));
            for lane in unmarked
                .iter()
                .filter(|lane| lane.job.profile == store.dir.name)
            {
                lane.marks
                    .get_or_init(|| lane::marks(reader, &accounts, &lane.job, &self.scale, now));
            }
        });
    }

    fn marks(&self, context: &Context<'_>, at: usize) -> &[Mark] {
        self.fill_in(context, &[at as u32]);
        self.lanes[at].marks.get().map_or(&[], Vec::as_slice)
    }

    fn offer_moves(
        &self,
        context: &Context<'_>,
        at: usize,
        selected: Option<usize>,
        links: &mut Links,
    ) {
        let lens = context.lens;
        let scale = &self.scale;
        let marks = self.marks(context, at);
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
        let in_turn = self
            .lanes
            .iter()
            .cycle()
            .skip(at + usize::from(is_on_miss))
            .take(self.lanes.len());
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
        links.offer(
            KeyAction::Left,
            "earlier",
            Response::Look(
                earlier
                    .last()
                    .map_or(towards(scale.from), |mark| on(mark.at)),
                None,
            ),
        );
        links.offer(
            KeyAction::Right,
            "",
            Response::Look(
                later
                    .first()
                    .map_or(towards(scale.until), |mark| on(mark.at)),
                None,
            ),
        );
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
            links.offer(
                action,
                hint,
                Response::Look(
                    Lens {
                        centre: lens.cursor.and(cursor).filter(is_hidden),
                        ..at_present
                    },
                    None,
                ),
            );
        }
        let troubles = [
            (
                KeyAction::PreviousHit,
                earlier.iter().rfind(|mark| mark.sign.is_trouble()),
            ),
            (
                KeyAction::NextHit,
                later.iter().find(|mark| mark.sign.is_trouble()),
            ),
        ];
        for (action, mark) in troubles {
            let none = || Response::Explain("This job has no more trouble on that side.".into());
            links.offer(
                action,
                "",
                mark.map_or_else(none, |mark| Response::Look(on(mark.at), None)),
            );
        }
    }
}

impl List for Timeline {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.lanes.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        job_key(&self.lanes[at].job)
    }

    fn still_fits(&self, context: &Context<'_>) -> bool {
        self.scale == Scale::new(context.lens, context.clock.now, context.width)
    }

    fn matching(&self, _: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.lanes, filter, |lane, query| {
            let has_problem = lane.leading.is_some() || !lane.misses.is_empty();
            (!problems_only || has_problem)
                && query.matches(&[&lane.name], &[&lane.job.id, &lane.job.profile])
        })
    }

    fn facets(&self) -> &'static [Facet] {
        &[
            Facet::Model,
            Facet::Provider,
            Facet::Profile,
            Facet::Deliver,
            Facet::Job,
        ]
    }

    fn facets_of(&self, context: &Context<'_>, _: &Filter, positions: &[u32]) -> Vec<Facets> {
        picked(&self.lanes, positions)
            .map(|lane| facets::about(context.reader, &lane.job, None))
            .collect()
    }

    fn sort_keys(&self, _: &Context<'_>, _: usize, positions: &[u32]) -> Vec<SortKey> {
        picked(&self.lanes, positions)
            .map(|lane| SortKey::of_text(&lane.name))
            .collect()
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        self.fill_in(context, positions);
        let to_row = |at: &u32| {
            let lane = &self.lanes[*at as usize];
            let mut signs = self.scale.blank(context.clock.now);
            let by_cell = self
                .marks(context, *at as usize)
                .chunk_by(|a, b| self.scale.cell(a.at) == self.scale.cell(b.at));
            for worst in
                by_cell.filter_map(|marks| marks.iter().max_by_key(|mark| mark.sign.badness()))
            {
                signs[self.scale.cell(worst.at).unwrap_or(0)] = worst.sign.look();
            }
            let tone = lane.leading.as_ref().map_or(Tone::Plain, findings::tone);
            row([self
                .scale
                .line((tone, context.reader.redactor().show(&lane.name)), signs)])
        };
        positions.iter().map(to_row).collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, detail: &mut Detail<'_>) {
        let lane = &self.lanes[at];
        let marks = self.marks(context, at);
        let selected = lane::under_cursor(marks, context.lens.cursor, &self.scale);
        let cursor = selected
            .and_then(|position| self.scale.cell(marks[position].at))
            .map(|cell| self.scale.names + cell);
        detail.grid = Some(Grid {
            heading: self.heading.clone(),
            names: self.scale.names,
            cursor,
        });
        self.offer_moves(context, at, selected, &mut detail.links);
        detail
            .links
            .go(KeyAction::Agenda, "next", Some(Place::Agenda));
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
        if let Some(since) = lane.failing_since {
            detail.doc.text(
                Tone::Bad,
                &format!("It has been failing since {}.", context.clock.recent(since)),
            );
        }
        if let Some(job) = context.reader.job(&lane.job) {
            if selected.is_some_and(|position| marks[position].sign == Glyph::Missed) {
                detail.doc.text(
                    Tone::Dim,
                    "Hermes does not go back for a missed run. Trigger the job if it cannot wait.",
                );
            }
            detail.links.go(
                KeyAction::Open,
                "",
                Some(Place::Jobs.at_row(job_key(&lane.job))),
            );
            ways_to_job(context, &lane.job, &mut detail.links);
            jobs::changes(context, job, &mut detail.links);
        }
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Dim, "No jobs yet.".into())
    }

    fn stores(&self) -> &'static [&'static str] {
        &[crate::home::JOBS, crate::home::EXECUTIONS]
    }

    fn banner(&self, context: &Context<'_>, banner: &mut Doc<'_>) {
        let mut failing: Vec<(Time, &str)> = self
            .lanes
            .iter()
            .filter(|lane| lane.leading.is_some())
            .filter_map(|lane| Some((lane.failing_since?, &*lane.name)))
            .collect();
        failing.sort_unstable();
        let missed: usize = self.lanes.iter().map(|lane| lane.misses.len()).sum();
        let missed = if missed > 0 {
            format!("  {} missed", plural(missed, "slot"))
        } else {
            String::new()
        };
        let since: Vec<String> = failing
            .iter()
            .take(10)
            .map(|(at, name)| format!("{name} since {}", context.clock.recent(*at)))
            .collect();
        if let Some(problem) = context
            .reader
            .problems()
            .iter()
            .find(|it| self.stores().iter().any(|store| it.path.ends_with(store)))
        {
            banner.clipped(
                Tone::Bad,
                &format!("! cannot read {problem}"),
                (Tone::Bad, ""),
            );
        } else if since.is_empty() {
            banner.clipped(Tone::Good, "No job is failing.", (Tone::Bad, &missed));
        } else {
            banner.clipped(
                Tone::Bad,
                &format!("{} failing: {}", failing.len(), since.join(", ")),
                (Tone::Bad, &missed),
            );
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
