//! Every finding, with its next step.

use super::screen::{OpenScreen, Screen};
use super::{forms, ways};
use crate::health::finding::{Code, Finding, Severity};
use crate::health::next_step::NextStep;
use crate::lists::facts::labelled;
use crate::lists::obligations::obligation_key;
use crate::lists::{self, Listed};
use crate::model::digest::key_of;
use crate::model::ids::JobRef;
use crate::plan::change::Change;
use crate::query::scheduler::{self, Hold};
use crate::text::tone::Tone;
use crate::tui::doc::Doc;
use crate::tui::keymap::KeyAction;
use crate::tui::page::{Links, Remedy, Response};
use crate::tui::place::{LogsOf, Place};
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::ways::{offer_resend, ways_to_job};

struct Findings;

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    Findings.showing(lists::findings::items(context.findings().to_vec()))
}

/// The worst few, above another list.
pub fn banner(findings: &[Finding], banner: &mut Doc<'_>) {
    const MOST_LINES: usize = 2;
    let text = |finding: &Finding| format!("{}: {}", finding.profile, finding.message);
    if let [only] = findings {
        banner.marked((only.tone(), "! "), (only.tone(), &text(only)));
        if banner.lines.len() <= MOST_LINES {
            return;
        }
        banner.lines.clear();
    }
    for (at, finding) in findings.iter().take(MOST_LINES).enumerate() {
        let more = match findings.len() - at - 1 {
            more if more > 0 && at + 1 == MOST_LINES => format!("  +{more} in findings"),
            _ => String::new(),
        };
        banner.clipped(
            finding.tone(),
            &format!("! {}", text(finding)),
            (Tone::Accent, &more),
        );
    }
}

/// Has the copy key take the text to send in a chat. It must come before anything else that can be copied.
pub fn offer_text_to_send(text: Option<&str>, links: &mut Links) {
    if text.is_some() {
        links.copyable("text to send", text);
        links.advertise(KeyAction::Copy, "copy what to send");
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
            ("unacknowledge", finding.ids())
        } else {
            ("acknowledge", finding.keys())
        };
        links.offer(
            KeyAction::Acknowledge,
            hint,
            Response::Acknowledge(names, !finding.acknowledged),
        );
    }
}

/// The key that does what the hint's command does. It comes first, and so leads the footer.
fn offer_next_step(context: &Context<'_>, finding: &Finding, links: &mut Links) {
    let Some(step) = NextStep::of(context.reader, finding, context.clock.now) else {
        return;
    };
    match step {
        NextStep::Story(job, key, _) => {
            links.open("that run", Place::Fire(job.clone(), key.as_str().into()));
            if let Some(fire) = ways::find_fire(context, &job, &key) {
                ways::ways_to_parts(&fire, links);
            }
        }
        NextStep::Changes(job) | NextStep::Undo(job, _) => {
            links.open("its changes", Place::History(Some(job)))
        }
        NextStep::Slots(job) => links.open("timeline", Place::Timeline.filtered(&*job.id)),
        NextStep::Costs(_) => links.open("costs", Place::Costs(Default::default())),
        NextStep::Logs(profile) => links.open("log", Place::Logs(LogsOf::Profile(profile))),
        NextStep::Chats(profile) => links.open("chats", Place::Bindings.of_profile(&profile)),
        NextStep::Show(_) | NextStep::Pin(_) => {}
        NextStep::Trigger(job) => {
            links.stage(KeyAction::Trigger, "trigger", Change::Trigger { job })
        }
        NextStep::Pause(job) => links.stage(KeyAction::Pause, "pause", Change::pause(job)),
        NextStep::Resume(job) => links.stage(KeyAction::Pause, "resume", Change::Resume { job }),
    }
    if let Some(job) = finding.job().and_then(|job| context.reader.job(&job)) {
        links.offer(KeyAction::Edit, "edit", forms::edit(context, job));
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
                "acknowledged",
                it.acknowledged.then(|| {
                    it.acknowledged_until
                        .map_or("until it clears".into(), |until| {
                            format!("until {}", context.clock.both(until))
                        })
                }),
            ),
        ]));
        offer_text_to_send(it.text_to_send.as_deref(), links);
        links.copyable("finding", Some(&it.message));
        offer_next_step(context, it, links);
        offer_remedies(it, links);
        match (it.code, it.job()) {
            (Code::ObligationUndelivered, _) => {
                if let Some(message) = &it.obligation {
                    links.open(
                        "obligation",
                        Place::Obligations.at_row(obligation_key(message)),
                    );
                    offer_resend(context, message, links);
                }
            }
            (Code::ChatStuck | Code::ChatMisbound | Code::ChatPinned, _) => {
                links.open(
                    "chat",
                    Place::Bindings.at_row(key_of((&it.profile, Some(&it.subject)))),
                );
            }
            (Code::ChannelDown, _) => {
                links.open("chats", Place::Bindings);
                links.follow(Place::Logs(LogsOf::Profile(it.profile.clone())));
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
