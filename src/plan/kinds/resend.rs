//! Sends a fire's saved answer again. The gateway does the sending, and Hermes's queue says how it went.

use itertools::Itertools;

use super::*;
use crate::health::reach::{Reach, reach};
use crate::health::verdict::{Delivery, judge};
use crate::home::link;
use crate::home::stores::deliveries::QueuedDelivery;
use crate::home::stores::outputs;
use crate::model::{Fire, FireKey, Job, OutputKind, Progress, Status, StoreKind, Surface, resend};
use crate::plan::Outcome;
use crate::plan::live::{live_job, require_readable};
use crate::plan::write::Resend;
use crate::query::fires;
use crate::query::scheduler;

/// No chat takes more, and an output is read only so far.
const LONGEST_ANSWER: usize = 1 << 20;
pub(super) const CANNOT_BE_UNDONE: &str =
    "a message that has been sent cannot be taken back, so this cannot be undone";

impl Planner<'_> {
    pub(super) fn resend(
        &self,
        mut row: Row,
        store: &Store,
        job: &JobRef,
        key: &FireKey,
        to: Option<&str>,
    ) -> Result<Row> {
        let reader = self.inputs.reader;
        let now = self.inputs.clock.now;
        let fire = fires::named(reader, job, key)
            .and_then(|linked| link::fill(reader, &linked, now))
            .ok_or_else(|| Refusal::Missing("this home no longer keeps that fire".into()))?;
        let live = live_job(store, &job.id)?;
        let chats = self.chats(live, to)?;
        let text = self.answer(&fire)?;
        require_readable(store, StoreKind::Deliveries)?;
        require_readable(store, StoreKind::Executions)?;
        let mut sends = Vec::new();
        let mut is_in_doubt = false;
        for chat in &chats {
            let reach = reach(&fire, chat, now);
            let (is_sent, warning) = decide(reach, chat, to.is_some(), chats.len())?;
            row.warnings.extend(warning);
            if is_sent {
                sends.push(self.send(&fire, live, chat)?);
            } else {
                is_in_doubt |= matches!(reach, Reach::MayHave | Reach::NotRecorded);
            }
        }
        if sends.is_empty() && !is_in_doubt {
            return Ok(row.converged("every target has the message already"));
        }
        if sends.is_empty() && judge(&fire).delivery == Delivery::Delivered {
            return Ok(row.converged("no target is known to lack the message"));
        }
        if sends.is_empty() {
            return Err(Refusal::Unsafe(format!(
                "it may have arrived in {}; look there, then name any chat that lacks it with --to",
                Surface::list(&chats)
            )));
        }
        let targets: Vec<_> = sends.iter().map(|send| send.deliver.as_str()).collect();
        let targets = targets.join(", ");
        row.diffs = vec![
            Diff::new("to", None, Some(targets.clone())),
            Diff::new("text", None, Some(text.clone())),
        ];
        row.warn(CANNOT_BE_UNDONE);
        let detail = format!(
            "have the gateway send its answer of {} to {targets}",
            self.inputs.clock.short(fire.claimed_at)
        );
        let id = job.id.clone();
        let write = Write::Resend(Resend {
            id,
            stand_in: None,
            sends,
            text,
        });
        Ok(row.writes(Action::Resend, write, detail))
    }

    fn send(&self, fire: &Fire, job: &Job, chat: &Surface) -> Result<resend::Resend> {
        let resends = fire.deliveries().filter(|record| record.is_resend());
        let earlier = resends.filter(|it| it.surface.is_same_chat(chat)).count();
        let send = resend::Resend::new(&fire.key, chat, earlier);
        self.addressed(send, &job.profile, Some(job), chat)
    }

    /// Hermes works out the chat again from what is queued, so that must lead to this chat and no other.
    pub(super) fn addressed(
        &self,
        mut send: resend::Resend,
        profile: &ProfileName,
        job: Option<&Job>,
        chat: &Surface,
    ) -> Result<resend::Resend> {
        let origin = job.and_then(|job| job.origin.as_deref());
        let leads_there = |deliver: &str, origin: Option<&Surface>| {
            let targets = link::resolve(self.inputs.reader, profile, deliver, origin);
            targets.chats == std::slice::from_ref(chat)
        };
        if leads_there(&send.deliver, origin) {
            return Ok(send);
        }
        if !leads_there("origin", Some(chat)) {
            return Err(Refusal::Unsupported(format!(
                "Hermes would not send it exactly to {chat}; name another chat with --to"
            )));
        }
        // The job's own record of its origin can say more of the chat, such as its workspace.
        send.origin = Some(match job {
            Some(job) if origin == Some(chat) => job.record()["origin"].clone(),
            _ => json!(chat),
        });
        Ok(send)
    }

    fn chats(&self, job: &Job, to: Option<&str>) -> Result<Vec<Surface>> {
        let reader = self.inputs.reader;
        let own = link::targets(reader, job);
        // The queue would call a row for no chat delivered.
        if own == Default::default() {
            return Err(Refusal::Unsupported(
                "the job keeps its output local, so there is nothing to send again".into(),
            ));
        }
        let targets = to.map_or(own, |to| {
            link::resolve(reader, &job.profile, to, job.origin.as_deref())
        });
        if targets.chats.is_empty() || to.is_some() && !targets.unresolved.is_empty() {
            return Err(Refusal::Invalid(format!(
                "\"{}\" leads to no chat; name one with --to PLATFORM:CHAT",
                to.unwrap_or(&job.deliver)
            )));
        }
        Ok(targets.chats)
    }

    fn answer(&self, fire: &Fire) -> Result<String> {
        let refuse = |why: &str| Err(Refusal::Invalid(why.into()));
        if fire.status.is_open() {
            return refuse("the fire is still open, so Hermes may still deliver its answer itself");
        }
        if fire.status == Status::Failed {
            return refuse("the run failed, so it has no answer to send; trigger the job instead");
        }
        let Some(output) = &fire.output else {
            return refuse("its output is no longer kept, so there is no answer to send");
        };
        let text = outputs::text(&self.inputs.reader.home.root.join(&output.path));
        let text = text
            .map_err(|error| Refusal::Missing(format!("cannot read {}: {error}", output.path)))?;
        let Some(answer) = link::whole_answer(self.inputs.reader, fire, &text) else {
            return refuse(
                "its output has several \"## Response\" headings, and without its session nothing \
                 says where the answer starts",
            );
        };
        match (&output.kind, answer) {
            (OutputKind::Silent(why), _) => refuse(&format!("it deliberately sent nothing: {why}")),
            (OutputKind::Answer, answer) if text.len() > LONGEST_ANSWER && !answer.is_empty() => {
                refuse("its output is too large to send")
            }
            (OutputKind::Answer, answer) if !answer.is_empty() => Ok(answer.into()),
            _ => refuse("its output holds no answer"),
        }
    }
}

/// Whether a chat is sent to, and what the review says of it. `targets` counts the chats that are considered.
pub(super) fn decide(
    reach: Reach,
    chat: &Surface,
    is_named: bool,
    targets: usize,
) -> Result<(bool, Option<String>)> {
    let unless_named = |what: String| {
        if is_named {
            return (true, format!("{what}, and gets it because it was named"));
        }
        let warning = format!("{what}, and is left out; name it with --to to send it anyway");
        (false, warning)
    };
    let (is_sent, warning) = match reach {
        Reach::Lacks => return Ok((true, None)),
        Reach::Coming => {
            return Err(Refusal::Unsafe(format!(
                "Hermes may still deliver it to {chat} itself, and it would then arrive twice; wait, or restart the gateway"
            )));
        }
        Reach::InDoubt if !is_named => {
            return Err(Refusal::Unsafe(format!(
                "an earlier resend to {chat} was cut short, and may have arrived; look in the chat, then name it with --to"
            )));
        }
        Reach::Has => (
            false,
            format!("{chat} has the message already, and is left out"),
        ),
        Reach::HasDespiteError(None) => unless_named(format!("{chat} has the message already")),
        Reach::HasDespiteError(Some(blemish)) => {
            unless_named(format!("{chat} got the message {}", blemish.words()))
        }
        Reach::MayHave => unless_named(format!("{chat} may have the message already")),
        // One failure among several targets leaves the others with their copies.
        Reach::NotRecorded if targets > 1 && !is_named => {
            unless_named(format!("{chat} may have the message already"))
        }
        Reach::InDoubt | Reach::NotRecorded => (
            true,
            format!("nothing records whether {chat} has it already; look in the chat first"),
        ),
        Reach::ProbablyLacks => (
            true,
            format!("{chat} was probably no target of this fire, but nothing records that"),
        ),
    };
    Ok((is_sent, Some(warning)))
}

fn has_arrived(row: &QueuedDelivery) -> bool {
    match row.status.as_str() {
        "delivered" => true,
        "failed" => Progress::of_failed_row(row.error.as_deref()) == Progress::Delivered,
        _ => false,
    }
}

impl Resend {
    /// The rows that Hermes's delivery queue has for its sends.
    fn queued<'a>(&self, store: &'a Store) -> Result<Vec<&'a QueuedDelivery>> {
        require_readable(store, StoreKind::Deliveries)?;
        let rows = store.deliveries().0.iter();
        let own = rows.filter(|row| self.sends.iter().any(|send| send.queue_id == row.fire_id));
        Ok(own.collect())
    }
}

impl Kind for Resend {
    fn target(&self) -> Target<'_> {
        Target::Other(json!(["resend", self.sends]))
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        if abilities.delivery_queue {
            return Ok(());
        }
        Err(Refusal::Unsupported(format!(
            "a resend needs the delivery queue of Hermes 0.21.5 or later, and writing through {} offers none",
            abilities.name
        )))
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        Ok(Observed::Exists(!self.queued(store)?.is_empty()))
    }

    /// Nothing expires or cancels a row in the queue, so one that no gateway takes would be sent at some later start.
    fn guard(&self, planner: &Planner, _: &mut Row, store: &Store) -> Result<()> {
        let reader = planner.inputs.reader;
        let now = Time::now();
        let is_served = scheduler::left_out(reader, store, now).is_none();
        if reader.home.is_demo()
            || is_served
                && scheduler::gateway_of(reader, store)
                    .vitals()
                    .gateway_alive(now)
        {
            return Ok(());
        }
        Err(Refusal::Unsafe("no live gateway serves this profile, so nothing would send it; start the gateway first".into()))
    }

    fn prepare(&self, _: &Checked) -> Result<Prepared, Error> {
        let Self {
            id,
            stand_in,
            sends,
            text,
        } = self.clone();
        Ok(Prepared::new(
            Order::Resend {
                id,
                stand_in,
                sends,
                text,
            },
            None,
        ))
    }

    fn is_pending(&self, store: &Store) -> bool {
        let rows = self.queued(store).unwrap_or_default();
        rows.iter().any(|row| row.is_waiting())
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        if self.is_pending(store) {
            return Err(Refusal::Unsafe(
                "it waits in Hermes's queue, and a gateway will send it".into(),
            ));
        }
        let rows = self.queued(store)?;
        Ok(rows.iter().filter(|row| has_arrived(row)).count() == self.sends.len())
    }

    fn read_back(&self, store: &Store, intent: &Intent, _: Option<&JobId>) -> ReadBack {
        let landed = self.has_landed(store, intent)?;
        let rows = self.queued(store)?;
        if rows.iter().all(|row| has_arrived(row)) {
            return Ok(landed.then_some(RowOutcome::APPLIED));
        }
        let describe = |send: &resend::Resend| {
            let row = rows.iter().find(|row| row.fire_id == send.queue_id)?;
            Some(match &row.error {
                Some(error) => format!("{}: {} ({error})", send.deliver, row.status),
                None => format!("{}: {}", send.deliver, row.status),
            })
        };
        let said = self.sends.iter().filter_map(describe).join("; ");
        let outcome = if rows.iter().any(|row| row.status == "unknown") {
            Outcome::Unknown
        } else {
            Outcome::NotApplied
        };
        let why = format!("the queue says {}", said);
        Ok(Some(RowOutcome::new(outcome, why)))
    }
}
