//! Takes a secret out of rows that were stored before it was known to be one.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use serde_json::Value;

use crate::ledger::Ledger;
use crate::model::error::{Cause, Result};
use crate::text::Redactor;

/// Replaces each text in a column for which `change` gives another.
pub(super) fn rewrite(
    db: &Connection,
    table: &str,
    column: &str,
    change: impl Fn(&str) -> Result<Option<String>, Cause> + Send + 'static,
) -> Result<(), Cause> {
    db.create_scalar_function("changed", 1, FunctionFlags::SQLITE_UTF8, move |call| {
        change(&call.get::<String>(0)?).map_err(rusqlite::Error::UserFunctionError)
    })?;
    let sql = format!(
        "UPDATE {table} SET {column} = changed({column}) \
         WHERE CASE WHEN {column} IS NOT NULL THEN changed({column}) IS NOT NULL END"
    );
    db.execute(&sql, [])?;
    Ok(())
}

impl Ledger {
    /// Moves each body of a table that holds a secret to a private file.
    pub(super) fn seal_bodies(
        &self,
        db: &Connection,
        table: &str,
        redactor: &Redactor,
    ) -> Result<(), Cause> {
        let ledger = self.clone();
        let redactor = redactor.clone();
        rewrite(db, table, "body", move |body| {
            // One that is sealed already is a file's name, and not JSON.
            match serde_json::from_str::<Value>(body) {
                Ok(value) if redactor.finds_in(&value) => {
                    ledger.encode(&value, &redactor).map(Some)
                }
                Ok(_) | Err(_) => Ok(None),
            }
        })
    }

    pub(super) fn seal(&self, redactor: &Redactor) -> Result<()> {
        if !self.path().exists() {
            return Ok(());
        }
        self.writer(redactor)?.transact(|db| {
            for table in ["base", "intents", "staged", "applies", "journal"] {
                self.seal_bodies(db, table, redactor)?;
            }
            Ok(())
        })
    }
}
