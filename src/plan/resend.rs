//! The row that sends a fire's saved answer again.

use crate::health::reach::{Reach, reach};
use crate::home::stores::outputs;
use crate::home::{Store, link};
use crate::model::fire::{Fire, OutputKind, Status};
use crate::model::ids::{FireKey, JobRef};
use crate::model::job::Surface;
use crate::model::resend::Resend;
use crate::model::source::StoreKind;
use crate::plan::live::live_job;
use crate::plan::planner::Planner;
use crate::plan::refusal::Refusal;
use crate::plan::row::{Action, Diff, Row};
use crate::plan::write::Write;
use crate::query::fires;
use crate::query::scheduler::{self, Hold};

/// No chat takes more, and an output is read only so far.
const LONGEST_ANSWER: usize = 1 << 20;

impl Planner<'_> {
    pub(super) fn resend(
        &self,
        mut row: Row,
        store: &Store,
        job: &JobRef,
        key: &FireKey,
        to: Option<&str>,
    ) -> Result<Row, Refusal> {
        let reader = self.inputs.reader;
        let now = self.inputs.clock.now;
        let fire = fires::named(reader, job, key)
            .and_then(|linked| link::fill(reader, &linked, now))
            .ok_or_else(|| Refusal::Missing("this home no longer keeps that fire".into()))?;
        let chats = self.chats(store, job, to)?;
        let text = self.answer(&fire)?;
        if let Some(problem) = store
            .problem_with(StoreKind::Deliveries)
            .or(store.problem_with(StoreKind::Executions))
        {
            return Err(problem.clone().into());
        }
        let mut sends = Vec::new();
        for chat in &chats {
            match reach(&fire, chat, now) {
                Reach::Has => {
                    row.warn(format!("{chat} has the message already, and is left out"));
                    continue;
                }
                Reach::Coming => {
                    return Err(Refusal::Unsafe(format!(
                        "Hermes may still deliver it to {chat} itself, and it would then arrive twice; wait, or restart the gateway"
                    )));
                }
                Reach::InDoubt if to.is_none() => {
                    return Err(Refusal::Unsafe(format!(
                        "an earlier resend to {chat} was cut short, and may have arrived; look in the chat, then name it with --to"
                    )));
                }
                Reach::InDoubt | Reach::NotRecorded => row.warn(format!(
                    "nothing records whether {chat} has it already; look in the chat first"
                )),
                Reach::Lacks => {}
            }
            let earlier = fire
                .deliveries()
                .filter(|record| record.is_resend() && chat.is_in_chat(&record.surface))
                .count();
            sends.push(Resend::new(key, chat, earlier));
        }
        if sends.is_empty() {
            return Ok(row.converged("every target has the message already"));
        }
        let targets = sends
            .iter()
            .map(|send| send.deliver.as_str())
            .collect::<Vec<_>>()
            .join(", ");
        row.diffs = vec![
            Diff::new("to", None, Some(targets.clone())),
            Diff::new("text", None, Some(text.clone())),
        ];
        row.warn("a message that has been sent cannot be taken back, so this cannot be undone");
        let detail = format!(
            "have the gateway send its answer of {} to {targets}",
            self.inputs.clock.short(fire.claimed_at)
        );
        Ok(row.writes(
            Action::Resend,
            Write::Resend {
                id: job.id.clone(),
                sends,
                text,
            },
            detail,
        ))
    }

    fn chats(
        &self,
        store: &Store,
        job: &JobRef,
        to: Option<&str>,
    ) -> Result<Vec<Surface>, Refusal> {
        let reader = self.inputs.reader;
        let job = live_job(store, &job.id)?;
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

    fn answer(&self, fire: &Fire) -> Result<String, Refusal> {
        let refuse = |why: &str| Err(Refusal::Invalid(why.into()));
        let output = match &fire.output {
            _ if fire.status.is_open() => {
                return refuse(
                    "the fire is still open, so Hermes may still deliver its answer itself",
                );
            }
            _ if fire.status == Status::Failed => {
                return refuse(
                    "the run failed, so it has no answer to send; trigger the job instead",
                );
            }
            None => return refuse("its output is no longer kept, so there is no answer to send"),
            Some(output) => output,
        };
        let text = outputs::text(&self.inputs.reader.home.root.join(&output.path));
        let text = text
            .map_err(|error| Refusal::Missing(format!("cannot read {}: {error}", output.path)))?;
        match (&output.kind, outputs::answer(&text)) {
            (OutputKind::Silent(why), _) => refuse(&format!("it deliberately sent nothing: {why}")),
            (OutputKind::Answer, answer) if text.len() > LONGEST_ANSWER && !answer.is_empty() => {
                refuse("its output is too large to send")
            }
            (OutputKind::Answer, answer) if !answer.is_empty() => Ok(answer.into()),
            _ => refuse("its output holds no answer"),
        }
    }

    /// Nothing expires or cancels a row in the queue, so one that no gateway takes would be sent at some later start.
    pub(super) fn guard_resend(&self, store: &Store) -> Result<(), Refusal> {
        let reader = self.inputs.reader;
        let now = crate::model::time::Time::now();
        let is_served = !matches!(
            scheduler::hold(reader, store, now),
            Some(Hold::Parked | Hold::Unserved)
        );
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
}
