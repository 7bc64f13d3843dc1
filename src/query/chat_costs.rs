//! What chats have cost in a period.

use rayon::prelude::*;

use crate::home::Reader;
use crate::home::stores::sessions::Sessions;
use crate::model::{Binding, ByModel, Time};

#[derive(Clone, Debug)]
pub struct ChatCost {
    /// As its newest session names it.
    pub chat: Binding,
    pub sessions: usize,
    pub usage: ByModel,
}

/// Hermes keeps only a running total for a session, so one that was in use in the period counts whole.
pub fn between(reader: &Reader, from: Time, until: Time) -> Vec<ChatCost> {
    let read = |sessions: &Sessions<'_>| {
        let mut costs = Vec::new();
        for spent in sessions.spending_of_chats(from, until.plus(1))? {
            if reader.in_scope(&spent.latest.profile)
                && let Some(row) = sessions.row_of(&spent.latest.id)?
                && let Some((_, Some(chat))) = sessions.with_chat(row)?
            {
                costs.push(ChatCost {
                    chat: Binding {
                        profile: spent.latest.profile,
                        ..chat
                    },
                    sessions: spent.sessions,
                    usage: spent.usage,
                });
            }
        }
        costs.sort_by(|a, b| a.chat.session_key.cmp(&b.chat.session_key));
        Ok(costs)
    };
    let stores: Vec<_> = reader.stores_holding_scope().collect();
    stores
        .into_par_iter()
        .flat_map_iter(|(_, store)| store.sessions(read).unwrap_or_default())
        .collect()
}
