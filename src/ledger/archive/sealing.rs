//! Goes over what was recorded earlier, whenever the home has a new secret.

use std::collections::BTreeSet;

use rusqlite::Connection;
use serde_json::Value;

use crate::ledger::archive::database::{Attempt, Transaction};
use crate::ledger::sealing::rewrite;
use crate::model::digest::sha256;
use crate::model::error::Result;
use crate::text::Redactor;
use crate::text::secret::Secret;

/// The marks that say for which secrets each database has been gone over.
const ARCHIVE_SEALED: &str = "sealed/archive";
const LEDGER_SEALED: &str = "sealed/ledger";

const MASKED_TEXTS: [(&str, &str); 9] = [
    ("jobs", "name"),
    ("fires", "error"),
    ("fires", "delivery_error"),
    ("findings", "message"),
    ("undelivered", "chat"),
    ("undelivered", "thread"),
    ("undelivered", "session_key"),
    ("undelivered", "error"),
    ("undelivered", "content"),
];
/// The tables whose bodies are JSON with masked strings.
const MASKED_BODIES: [&str; 2] = ["told", "outbox"];

impl Transaction<'_> {
    /// Leaves none of these secrets in the archive or the ledger.
    pub fn seal(&self, secrets: Vec<Secret>) -> Result<()> {
        if secrets.is_empty() {
            return Ok(());
        }
        let fingerprint = fingerprint(&secrets);
        let redactor = std::cell::LazyCell::new(|| Redactor::new(secrets).revealing());
        if self.number(ARCHIVE_SEALED)? != Some(fingerprint) {
            self.attempt(|db| {
                drop_notes_with_secret_keys(db, &redactor)?;
                self.archive.ledger.seal_bodies(db, "versions", &redactor)?;
                mask_texts(db, &redactor)
            })?;
            self.set_number(ARCHIVE_SEALED, fingerprint)?;
        }
        // A ledger that cannot be written must not stop the recording. It is tried again at the next pass.
        if self.number(LEDGER_SEALED)? != Some(fingerprint)
            && self.archive.ledger.seal(&redactor).is_ok()
        {
            self.set_number(LEDGER_SEALED, fingerprint)?;
        }
        Ok(())
    }
}

fn fingerprint(secrets: &[Secret]) -> i64 {
    let texts: Vec<&str> = secrets.iter().map(Secret::expose).collect();
    i64::from_str_radix(&sha256(texts.join("\0"))[..15], 16).expect("a digest is hexadecimal")
}

/// A key cannot be sealed, since versions are looked up by it.
fn drop_notes_with_secret_keys(db: &Connection, redactor: &Redactor) -> Attempt<()> {
    let keys: BTreeSet<String> = db
        .prepare("SELECT key FROM versions")?
        .query_map([], |row| row.get(0))?
        .collect::<rusqlite::Result<_>>()?;
    for key in keys.iter().filter(|key| redactor.finds(key)) {
        db.execute("DELETE FROM versions WHERE key = ?", [key])?;
        db.execute("DELETE FROM latest WHERE key = ?", [key])?;
    }
    Ok(())
}

fn mask_texts(db: &Connection, redactor: &Redactor) -> Attempt<()> {
    for (table, column) in MASKED_TEXTS {
        let redactor = redactor.clone();
        rewrite(db, table, column, move |text| {
            Ok(redactor.finds(text).then(|| redactor.mask(text).into()))
        })?;
    }
    for table in MASKED_BODIES {
        let redactor = redactor.clone();
        rewrite(db, table, "body", move |body| {
            let mut value: Value = serde_json::from_str(body)?;
            if !redactor.finds_in(&value) {
                return Ok(None);
            }
            redactor.mask_json(&mut value);
            Ok(Some(value.to_string()))
        })?;
    }
    Ok(())
}
