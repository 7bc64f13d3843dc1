//! Every finding, with its next step.

use super::screen::{OpenScreen, Screen};
use crate::health::finding::{Code, Finding, Severity};
use crate::lists::facts::labelled;
use crate::lists::{self, Listed};
use crate::model::digest::key_of;
use crate::model::ids::JobRef;
use crate::plan::change::Change;
use crate::query::scheduler::{self, Hold};
use crate::text::tone::Tone;
use crate::tui::doc::Doc;
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Links, Remedy, Response};
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::ways::ways_to_job;

struct Findings;

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    Findings.showing(lists::findings::items(context.findings().to_vec()))
}

/// The worst few, above another list.
pub fn banner(findings: &[Finding], banner: &mut Doc<'_>) {
    const MOST_LINES: usize = 3;
    for (at, finding) in findings.iter().enumerate() {
        let start = banner.lines.len();
        banner.hanging(
            &[(finding.tone(), "! ")],
            &[(
                finding.tone(),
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
    if let Some(job) = finding.job()
        && finding.subject == Finding::NOTES_UNDER_NAME
    {
        links.offer(
            KeyAction::Resolve,
            "move its notes",
            Response::Remedy(Remedy::ReclaimNotes(job)),
        );
    }
    if finding.severity != Severity::Info {
        let (hint, names) = if finding.acknowledged {
            ("unsilence", finding.ids())
        } else {
            ("silence", finding.keys())
        };
        links.offer(
            KeyAction::Acknowledge,
            hint,
            Response::Acknowledge(names, !finding.acknowledged),
        );
    }
}

impl Screen for Findings {
    type Item = Finding;

    fn detail(
        &self,
        context: &Context<'_>,
        it: &Finding,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        doc.rule(&format!("{}  {}", it.code.word(), it.profile));
        doc.text(it.tone(), &it.message);
        doc.facts(&labelled([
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
        match (it.code, it.job()) {
            (Code::ObligationUndelivered, _) => {
                links.go(KeyAction::Open, "obligations", Some(Place::Obligations))
            }
            (Code::SchedulerPaused, _) => {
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
            (Code::NotepadFull, Some(job)) => {
                links.open("notepad", Place::Notepad(job.clone()));
                ways_to_job(context, &job, links);
            }
            (_, Some(job)) => {
                links.go(
                    KeyAction::Open,
                    "fires",
                    Some(Place::Fires(Some(job.clone()))),
                );
                ways_to_job(context, &job, links);
            }
            (_, None) => links.go(
                KeyAction::Open,
                "profile",
                Some(Place::Profiles.at_row(key_of(&it.profile))),
            ),
        }
    }

    fn empty(&self) -> (Tone, String) {
        (Tone::Good, Finding::EMPTY.into())
    }
}
