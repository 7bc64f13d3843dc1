//! Every finding, with its next step.

use crate::health::facets;
use crate::health::facts::facts;
use crate::health::finding::{Code, Finding, Severity};
use crate::health::scheduler::{self, Hold};
use crate::model::digest::key_of;
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::ids::JobRef;
use crate::plan::change::Change;
use crate::text::table::{Column, elastic, rigid};
use crate::tui::doc::{Doc, Tone};
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Links, Remedy, Response, TableRow};
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::list::{List, passing, picked, row};
use crate::tui::screens::ways::ways_to_job;

const COLUMNS: [Column; 4] = [
    rigid("SEVERITY", 0),
    elastic("PROFILE", 1, 8),
    rigid("CODE", 2),
    elastic("FINDING", 0, 24),
];

struct Findings(Vec<Finding>);

pub fn list(context: &Context<'_>) -> Box<dyn List> {
    Box::new(Findings(context.findings().to_vec()))
}

pub fn tone(finding: &Finding) -> Tone {
    match finding.severity {
        _ if finding.acknowledged => Tone::Dim,
        Severity::Error => Tone::Bad,
        Severity::Warning => Tone::Warn,
        Severity::Info => Tone::Dim,
    }
}

/// For the one word that names the trouble.
pub fn loud_tone(finding: &Finding) -> Tone {
    match tone(finding) {
        Tone::Bad => Tone::Alarm,
        other => other,
    }
}

/// The worst few, above another list.
pub fn banner(findings: &[Finding], banner: &mut Doc<'_>) {
    const MOST_LINES: usize = 3;
    for (at, finding) in findings.iter().enumerate() {
        let start = banner.lines.len();
        banner.hanging(
            &[(tone(finding), "! ")],
            &[(
                tone(finding),
                &format!("{}: {}", finding.profile, finding.message),
            )],
        );
        // The first is always shown, and the others while they fit whole.
        if at > 0 && banner.lines.len() > MOST_LINES {
            banner.lines.truncate(start);
            return banner.text(
                Tone::Accent,
                &format!("  +{} in findings", findings.len() - at),
            );
        }
        banner.lines.truncate(MOST_LINES);
    }
}

pub fn offer_remedies(finding: &Finding, links: &mut Links) {
    let job = |id| JobRef::new(&finding.profile, id);
    if !finding.lost.is_empty() {
        links.offer(
            KeyAction::Resolve,
            "restore",
            Response::Remedy(Remedy::BringBack(finding.lost.iter().map(job).collect())),
        );
    }
    if let (Code::PromptLost, Some(id)) = (finding.code, &finding.job_id) {
        links.offer(
            KeyAction::Resolve,
            "restore prompt",
            Response::Remedy(Remedy::RestorePrompt(job(id))),
        );
    }
    if finding.severity != Severity::Info {
        let hint = if finding.acknowledged {
            "unsilence"
        } else {
            "silence"
        };
        links.offer(
            KeyAction::Acknowledge,
            hint,
            Response::Acknowledge(finding.id.clone(), !finding.acknowledged),
        );
    }
}

impl List for Findings {
    fn columns(&self) -> &'static [Column] {
        &COLUMNS
    }

    fn len(&self) -> usize {
        self.0.len()
    }

    fn key(&self, _: &Context<'_>, at: usize) -> u64 {
        key_of(&self.0[at].id)
    }

    fn matching(&self, _: &Context<'_>, filter: &str, problems_only: bool) -> Vec<u32> {
        passing(&self.0, filter, |it, query| {
            (!problems_only || it.needs_attention())
                && query.matches(
                    &[&it.code.word()],
                    &[
                        &it.profile,
                        &it.message,
                        it.job_id.as_deref().unwrap_or_default(),
                    ],
                )
        })
    }

    fn facets(&self) -> &'static [Facet] {
        facets::ABOUT_JOBS
    }

    fn facets_of(&self, context: &Context<'_>, _: &Filter, positions: &[u32]) -> Vec<Facets> {
        picked(&self.0, positions)
            .map(|it| facets::of_finding(context.reader, it))
            .collect()
    }

    fn rows(&self, context: &Context<'_>, positions: &[u32]) -> Vec<TableRow> {
        let severity = |it: &Finding| {
            if it.caused_by.is_some() {
                context.dim("  follows")
            } else if it.acknowledged {
                context.dim("silenced")
            } else {
                context.cell(loud_tone(it), it.severity.word())
            }
        };
        picked(&self.0, positions)
            .map(|it| {
                row([
                    severity(it),
                    context.profile(&it.profile),
                    context.dim(it.code.word()),
                    context.plain(&it.message),
                ])
                .with_number(0, Some(-f64::from(it.severity as u8)))
            })
            .collect()
    }

    fn detail(&self, context: &Context<'_>, at: usize, Detail { doc, links, .. }: &mut Detail<'_>) {
        let it = &self.0[at];
        doc.rule(&format!("{}  {}", it.code.word(), it.profile));
        doc.text(tone(it), &it.message);
        doc.facts(&facts([
            ("next step", Some(it.hint.clone())),
            ("follows from", it.caused_by.map(Code::word)),
            ("open since", it.opened_at.map(|at| context.clock.both(at))),
            (
                "silenced",
                it.acknowledged.then(|| {
                    it.acknowledged_until
                        .map_or("until it clears".into(), |until| {
                            format!("until {}", context.clock.both(until))
                        })
                }),
            ),
        ]));
        links.copyable("finding", Some(&it.message));
        offer_remedies(it, links);
        match it.job_id.as_ref().map(|id| JobRef::new(&it.profile, id)) {
            _ if it.code == Code::ObligationUndelivered => {
                links.go(KeyAction::Open, "obligations", Some(Place::Obligations))
            }
            _ if it.code == Code::SchedulerPaused => {
                links.go(
                    KeyAction::Open,
                    "profile",
                    Some(Place::Profiles.at_row(key_of(&it.profile))),
                );
                let hold = context
                    .reader
                    .store(&it.profile)
                    .and_then(|store| scheduler::hold(context.reader, store, context.clock.now));
                if let Some(Hold::EmergencyStop(profile, _)) = hold {
                    links.offer(
                        KeyAction::Resolve,
                        "lift the stop",
                        Response::Stage(vec![Change::EmergencyStop {
                            profile,
                            engaged: false,
                            reason: None,
                        }]),
                    );
                }
            }
            Some(job) => {
                links.go(
                    KeyAction::Open,
                    "fires",
                    Some(Place::Fires(Some(job.clone()))),
                );
                ways_to_job(context, &job, links);
            }
            None => links.go(
                KeyAction::Open,
                "profile",
                Some(Place::Profiles.at_row(key_of(&it.profile))),
            ),
        }
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Good, "Nothing is wrong.".into())
    }
}
