//! The part of a pass that keeps secrets masked: those that the home has had, and those that it has just gained.

use crate::engine::Engine;
use crate::home::Reader;
use crate::ledger::archive::Transaction;
use crate::model::error::Result;

impl Engine {
    /// Covers every profile whatever the scope, as the redactor does.
    pub(super) fn keep_secrets(
        &self,
        transaction: &Transaction<'_>,
        reader: &Reader,
    ) -> Result<()> {
        let mut lasting = Vec::new();
        let mut logins = Vec::new();
        for settings in reader.stores.iter().map(|store| store.settings()) {
            for secret in settings.secrets() {
                if settings.is_from_login(&secret) {
                    logins.push(secret);
                } else {
                    lasting.push(secret);
                }
            }
        }
        transaction.seal(self.ledger.remember_secrets(&lasting, &logins)?)
    }
}
