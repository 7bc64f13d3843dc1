//! What chains of sessions used in all: their own turns, every delegate beneath them, and their auxiliary calls.
//!
//! A row of `sessions` counts only that session's turns. A delegate has a row of its own, and a call for a title, a
//! summary or an image is only in `session_model_usage`. Many chains are completed with the same few queries.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::sessions::{self, Sessions};
use super::*;
use crate::model::{Chain, SessionId, Usage};

columns! {
    enum Column in "session_model_usage" {
        needs {
            SessionId = "session_id",
            Model = "model",
            InputTokens = "input_tokens",
            OutputTokens = "output_tokens",
            EstimatedCost = "estimated_cost_usd",
        }
        may_lack {
            ActualCost = "actual_cost_usd",
            CacheReadTokens = "cache_read_tokens",
            CacheWriteTokens = "cache_write_tokens",
            Task = "task",
        }
    }
}

/// The tasks whose rows repeat what `sessions` holds: the conversation, typed or spoken.
const COUNTED_IN_SESSIONS: &str = "('', 'voice_chat')";
pub(super) const IN_LIST: &str = "IN (SELECT value FROM json_each(?))";

/// A session whose usage a chain is charged for.
pub(super) struct Charged {
    /// The chain's position.
    pub chain: usize,
    pub model: Option<String>,
    pub usage: Usage,
    /// It is a delegate or a chat's session that was compressed, so a plain child of it carries it on.
    pub goes_on: bool,
}

pub(super) fn as_list<'a>(ids: impl IntoIterator<Item = &'a SessionId>) -> String {
    serde_json::to_string(&Vec::from_iter(ids)).unwrap_or_default()
}

impl Sessions<'_> {
    /// Fills in the usage of `chains`. `charged` holds their own sessions.
    pub(super) fn charge(
        &self,
        chains: &mut [Option<Chain>],
        mut charged: HashMap<SessionId, Charged>,
    ) -> Result<()> {
        self.add_delegates(chains, &mut charged)?;
        let calls = self.auxiliary_calls(&charged)?;
        // In a fixed order, so that a sum of floats is the same each time.
        let mut sessions: Vec<_> = charged.iter().collect();
        sessions.sort_unstable_by_key(|(id, _)| *id);
        for part in sessions.into_iter().map(|(_, it)| it).chain(&calls) {
            if let Some(chain) = &mut chains[part.chain] {
                chain.usage.add(part.model.as_deref(), part.usage);
            }
        }
        Ok(())
    }

    /// Goes down one generation a query. A session is taken once, so a loop of parents ends.
    fn add_delegates(
        &self,
        chains: &mut [Option<Chain>],
        charged: &mut HashMap<SessionId, Charged>,
    ) -> Result<()> {
        let columns = ["id", "parent_session_id", "source", "model_config"];
        let select = self.table.select(&columns);
        let sql = format!("{select} WHERE parent_session_id {IN_LIST}");
        let mut parents: Vec<SessionId> = charged.keys().cloned().collect();
        while !parents.is_empty() {
            let mut found = HashMap::<SessionId, usize>::new();
            self.db.each(&sql, [as_list(&parents)], |row| {
                let [id, parent, source, config] = row.cells();
                if let Some(parent) = charged.get(&*parent.str())
                    && !charged.contains_key(&*id.str())
                    && works_for(parent, &source.str(), &config.json())
                {
                    found.insert(id.str().into(), parent.chain);
                }
            })?;
            parents.clear();
            if found.is_empty() {
                break;
            }
            for session in self.matching(&format!("id {IN_LIST}"), [as_list(found.keys())])? {
                let (Some(&chain), Entry::Vacant(place)) =
                    (found.get(&session.id), charged.entry(session.id.clone()))
                else {
                    continue;
                };
                let goes_on = session.end_reason.as_deref() == Some(sessions::COMPRESSION);
                if let Some(chain) = &mut chains[chain] {
                    chain.has_open_delegate |= session.ended_at.is_none();
                    chain.delegates.sessions.push(session.id.clone());
                    chain.delegates.count += usize::from(!goes_on);
                }
                place.insert(Charged {
                    chain,
                    model: session.model,
                    // Its messages are not in the fire's transcript.
                    usage: Usage {
                        messages: 0,
                        ..session.usage
                    },
                    goes_on,
                });
                parents.push(session.id);
            }
        }
        Ok(())
    }

    fn auxiliary_calls(&self, charged: &HashMap<SessionId, Charged>) -> Result<Vec<Charged>> {
        let Some(table) = self.db.table::<Column>()?.filter(|table| table.has("task")) else {
            return Ok(Vec::new());
        };
        let sql = format!(
            "{} WHERE session_id {IN_LIST} AND task NOT IN {COUNTED_IN_SESSIONS}",
            table.select_all()
        );
        let mut calls = Vec::new();
        let mut counted_as_unpriced = Vec::new();
        self.db.each(&sql, [as_list(charged.keys())], |row| {
            let Some((id, session)) = charged.get_key_value(&*row.get(Column::SessionId).str())
            else {
                return;
            };
            let mut call = auxiliary_call(row, session);
            // It is sessions that `unpriced` counts, however many of their calls have no price.
            if call.usage.unpriced > 0 {
                if session.usage.unpriced > 0 || counted_as_unpriced.contains(&id) {
                    call.usage.unpriced = 0;
                }
                counted_as_unpriced.push(id);
            }
            calls.push(call);
        })?;
        Ok(calls)
    }
}

/// Whether a child session does its parent's work. A branch, and the session after a `/new`, name a parent too.
fn works_for(parent: &Charged, source: &str, config: &Value) -> bool {
    let is_marked = |mark: &str| !config[mark].is_null();
    if is_marked("_branched_from") || is_marked("_reset_from") {
        return false;
    }
    source == "subagent" || is_marked("_delegate_from") || parent.goes_on && source != "tool"
}

fn auxiliary_call(row: Cells<'_, '_>, session: &Charged) -> Charged {
    let sum =
        |one: Column, other: Column| row.get(one).count().saturating_add(row.get(other).count());
    let amount = |column: Column| row.get(column).real().filter(|cost| *cost > 0.0);
    let model = row.get(Column::Model).text();
    let tokens = sum(Column::InputTokens, Column::OutputTokens);
    let actual = amount(Column::ActualCost);
    let estimate = amount(Column::EstimatedCost);
    // These rows hold zero both for a model with no price and for a free one. Only the session tells which.
    let is_free = model == session.model && session.usage.cost_usd == Some(0.0);
    let cost_usd = actual.or(estimate).or(is_free.then_some(0.0));
    Charged {
        chain: session.chain,
        model,
        usage: Usage {
            messages: 0,
            tokens,
            cached_tokens: sum(Column::CacheReadTokens, Column::CacheWriteTokens),
            cost_usd,
            estimated: actual.is_none() && estimate.is_some(),
            unpriced: (cost_usd.is_none() && tokens > 0).into(),
        },
        goes_on: false,
    }
}
