//! The secrets that a home has had, so that they stay masked once it has replaced them or cannot be read.
//!
//! They are kept in a private file of their own, which outlives an archive that is moved aside.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::durable;
use crate::home::io::files::is_missing;
use crate::ledger::Ledger;
use crate::model::error::{Cause, Error, Result};
use crate::text::secret::Secret;

const VERSION: u64 = 1;
/// Hermes replaces a login's tokens as often as hourly, so they cannot all be kept.
const FORMER_LOGINS_KEPT: usize = 50;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    version: u64,
    lasting: BTreeSet<String>,
    /// The most recently seen last.
    logins: Vec<String>,
}

impl Ledger {
    fn secrets_path(&self) -> PathBuf {
        self.dir.join("secrets.json")
    }

    fn secrets_fault(&self, cause: impl Into<Cause>) -> Error {
        let path = self.secrets_path();
        Error::failed(format!("cannot use {}", path.display()))
            .because(cause)
            .hint(
                "Free some disk or mend its permissions. If it is damaged, move it aside; \
                 secrets that the home has replaced are then no longer masked.",
            )
    }

    fn stored_secrets(&self) -> Result<Stored, Cause> {
        let stored: Stored = match std::fs::read(self.secrets_path()) {
            Err(error) if is_missing(&error) => Stored::default(),
            // The parser's own message can quote the file.
            bytes => serde_json::from_slice(&bytes?).or(Err("it is damaged"))?,
        };
        if stored.version > VERSION {
            return Err("it is from a newer Steward; upgrade".into());
        }
        Ok(stored)
    }

    pub fn remembered_secrets(&self) -> Result<Vec<Secret>> {
        let stored = self
            .stored_secrets()
            .map_err(|error| self.secrets_fault(error))?;
        let all = stored.lasting.into_iter().chain(stored.logins);
        Ok(all.map(Secret::new).collect())
    }

    /// Adds the home's present secrets, and returns all that are kept for good. The caller holds the archive's lock.
    pub fn remember_secrets(&self, lasting: &[Secret], logins: &[Secret]) -> Result<Vec<Secret>> {
        let attempt = || -> Result<Stored, Cause> {
            let before = self.stored_secrets()?;
            let text = |secret: &Secret| secret.expose().to_owned();
            let mut stored = before.clone();
            stored.lasting.extend(lasting.iter().map(text));
            let logins: BTreeSet<String> = logins.iter().map(text).collect();
            stored.logins.retain(|former| !logins.contains(former));
            let excess = stored.logins.len().saturating_sub(FORMER_LOGINS_KEPT);
            stored.logins.drain(..excess);
            stored.logins.extend(logins);
            if stored != before {
                stored.version = VERSION;
                durable::private_dir(&self.dir)?;
                let json = serde_json::to_vec(&stored)?;
                durable::replace(&self.secrets_path(), &json, durable::PRIVATE)?;
            }
            Ok(stored)
        };
        let stored = attempt().map_err(|error| self.secrets_fault(error))?;
        Ok(stored.lasting.into_iter().map(Secret::new).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_outlasts_any_number_of_login_tokens() {
        let state = tempfile::tempdir().unwrap();
        let ledger = Ledger::new(state.path(), "/home".as_ref());
        let password = Secret::new("first-password");
        let token = |number: usize| Secret::new(format!("token-{number}"));
        ledger
            .remember_secrets(std::slice::from_ref(&password), &[])
            .unwrap();
        for number in 0..60 {
            ledger.remember_secrets(&[], &[token(number)]).unwrap();
        }
        let expected: Vec<_> = [password].into_iter().chain((9..60).map(token)).collect();
        assert_eq!(ledger.remembered_secrets().unwrap(), expected);
    }
}
