//! Sends a chat's reply that Hermes gave up on. The write is that of `resend.rs`, for a job that does not exist.

use std::sync::Arc;

use itertools::Itertools;

use super::resend::{CANNOT_BE_UNDONE, decide};
use super::*;
use crate::health::reach::{Reach, reach_of_reply};
use crate::home::link;
use crate::model::{Obligation, StoreKind, Surface, resend};
use crate::plan::live::require_readable;
use crate::plan::write::Resend;
use crate::query::obligations;
use crate::syntax::loose;
use crate::text::secret::MASK;

/// Hermes's queue sends only for jobs, and the chat sees this as the job's name.
const JOB_NAME: &str = "Delayed reply";

impl Planner<'_> {
    /// `store` is the profile whose bot sends it, and `holder` the one whose database has it.
    pub(super) fn resend_reply(
        &self,
        mut row: Row,
        store: &Store,
        (holder, id): (&ProfileName, &str),
        to: Option<&str>,
    ) -> Result<Row> {
        let reader = self.inputs.reader;
        let clock = self.inputs.clock;
        let reply = self.reply(self.store(holder)?, id)?;
        require_readable(store, StoreKind::Deliveries)?;
        if let Some(retry) = obligations::retry(reader, &reply, clock.now) {
            return Err(Refusal::Unsafe(format!(
                "Hermes tries again itself {}, and it would then arrive twice; mend the channel, and wait",
                retry.phrase(clock)
            )));
        }
        let again = link::resends_of_reply(reader, &reply);
        let chats = self.chats_for_reply(store, &reply, to)?;
        let mut sends = Vec::new();
        for chat in &chats {
            let reach = reach_of_reply(&reply, &again, chat, clock.now);
            if reach == Reach::MayHave && to.is_none() {
                return Err(Refusal::Unsafe(format!(
                    "it may have arrived; look in the chat, and if it is not there name it with --to {chat}"
                )));
            }
            let (is_sent, warning) = decide(reach, chat, to.is_some(), chats.len())?;
            row.warnings.extend(warning);
            if is_sent {
                let is_earlier =
                    |it: &&&Obligation| it.is_resend() && it.surface.is_same_chat(chat);
                let earlier = again.iter().filter(is_earlier).count();
                let send = resend::Resend::of_reply(id, chat, earlier);
                sends.push(self.addressed(send, &store.dir.name, None, chat)?);
            }
        }
        if sends.is_empty() {
            return Ok(row.converged("every target has the message already"));
        }
        let text = self.text_of(&reply)?;
        let targets = sends.iter().map(|send| &send.deliver).join(", ");
        let added = |field: &str, value: &str| Diff::new(field, None, Some(value.into()));
        row.diffs = vec![added("to", &targets), added("text", &text)];
        let wraps = store.settings().get("cron.wrap_response");
        if wraps.is_null() || loose::truthy(wraps) {
            let heading = format!("Cronjob Response: {JOB_NAME}\n(job_id: {id})");
            row.diffs.insert(1, added("heading", &heading));
            row.warn("Hermes sends it as a job's answer: under this heading, and with a last line on how to stop the job");
        }
        row.warn(CANNOT_BE_UNDONE);
        let detail = format!(
            "have the gateway send the reply of {} to {targets}",
            clock.short(reply.created_at)
        );
        let write = Write::Resend(Resend {
            id: id.into(),
            stand_in: Some(JOB_NAME.into()),
            sends,
            text,
        });
        Ok(row.writes(Action::Resend, write, detail))
    }

    fn reply(&self, holder: &Store, id: &str) -> Result<Arc<Obligation>> {
        let reader = self.inputs.reader;
        let in_home = &link::obligations_in(reader, holder).all;
        if holder.has_problem(StoreKind::State) {
            return Err(Refusal::Unsafe(
                "state.db cannot be read, so nothing says whether the reply has arrived".into(),
            ));
        }
        let mut all = in_home.iter().chain(&link::recorded(reader).kept);
        let found = all.find(|it| it.id == id && it.store == holder.dir.name);
        found
            .cloned()
            .ok_or_else(|| Refusal::Missing("this home no longer keeps that reply".into()))
    }

    fn chats_for_reply(
        &self,
        store: &Store,
        reply: &Obligation,
        to: Option<&str>,
    ) -> Result<Vec<Surface>> {
        let Some(to) = to else {
            if reply.archived && reply.surface.to_string().contains(MASK) {
                return Err(Refusal::invalid(
                    "the archive keeps its chat masked; name the chat with --to",
                ));
            }
            return Ok(vec![reply.surface.clone()]);
        };
        let origin = Some(&reply.surface);
        let targets = link::resolve(self.inputs.reader, &store.dir.name, to, origin);
        if targets.chats.is_empty() || !targets.unresolved.is_empty() {
            return Err(Refusal::Invalid(format!(
                "\"{to}\" leads to no chat; name one with --to PLATFORM:CHAT"
            )));
        }
        Ok(targets.chats)
    }

    fn text_of(&self, reply: &Arc<Obligation>) -> Result<String> {
        let text = obligations::texts(self.inputs.reader, std::slice::from_ref(reply)).concat();
        if text.trim().is_empty() {
            return Err(Refusal::Missing("its text is no longer kept".into()));
        }
        if reply.archived && text.contains(MASK) {
            return Err(Refusal::invalid(
                "only the archive has its text, with a part masked; copy it from Obligations and send it by hand",
            ));
        }
        Ok(text)
    }
}

impl Change {
    /// What sends an obligation's message again: its fire's resend, or its own. `None` for a message of an unknown fire.
    pub fn resend_of(
        reader: &crate::home::Reader,
        it: &Obligation,
        to: Option<String>,
    ) -> Option<Self> {
        if it.is_reply() {
            return Some(Self::ResendReply {
                profile: it.sending_profile().clone(),
                holder: it.store.clone(),
                id: it.id.clone(),
                to,
            });
        }
        Some(Self::Resend {
            job: obligations::job_of(reader, it)?,
            fire: it.fire_id.as_deref()?.into(),
            to,
        })
    }
}
