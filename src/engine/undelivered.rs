//! Records the messages that have not arrived, because Hermes drops each a week after it has given up.

use std::sync::Arc;

use crate::home::{Reader, link};
use crate::ledger::archive::Transaction;
use crate::model::{Obligation, Progress, Result, SourceTable, StoreKind, Time};
use crate::query::obligations;

pub(super) fn record_undelivered(
    transaction: &Transaction<'_>,
    reader: &Reader,
    horizon: Time,
) -> Result<()> {
    let now = transaction.now;
    for (_, store) in reader.stores_holding_scope() {
        let in_home = &link::obligations_in(reader, store).all;
        let kept = transaction.kept_obligations(&store.dir.name)?;
        let mut changed: Vec<Arc<Obligation>> = Vec::new();
        // The queue keeps no text, and the archive has the fires of its rows.
        let own = in_home.iter().filter(|it| {
            it.table == SourceTable::Obligations
                && it.resend_of.is_none()
                && reader.in_scope(&it.profile)
        });
        for it in own {
            let stage = || (it.state.clone(), it.attempts, !it.may_still_be_sent(now));
            if it.progress() == Progress::Delivered && kept.contains_key(&it.id) {
                transaction.forget_obligation(it)?;
            } else if it.is_undelivered(now)
                && it.created_at >= horizon
                && kept.get(&it.id) != Some(&stage())
            {
                changed.push(it.clone());
            }
        }
        let texts = obligations::texts(reader, &changed);
        if store.has_problem(StoreKind::State) || store.has_problem(StoreKind::Deliveries) {
            continue;
        }
        let redactor = reader.redactor().concealing();
        for (it, text) in changed.iter().zip(texts) {
            transaction.keep_obligation(it, &text, &redactor)?;
        }
        let ids = in_home.iter().map(|it| it.id.as_str()).collect();
        transaction.prune_dismissals(&store.dir.name, horizon, &ids)?;
    }
    Ok(())
}
