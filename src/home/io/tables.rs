//! Queries on an open database. Each store declares its tables with [`columns!`], so that columns are read by
//! name and a table in an unknown shape is an error rather than a row of nulls.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;

use itertools::Itertools;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Result, Row};

use crate::model::{Stamp, Time, host_zone};

/// For the tables that are read whole. Hermes prunes them to a thousand rows or so.
const MAX_ROWS: u64 = 500_000;

/// The columns of one table that Steward reads.
pub trait Columns: Copy {
    const TABLE: &'static str;
    /// Every release that has the table has these.
    const NEEDED: &'static [&'static str];
    /// These read as null where a release lacks them. One with a companion came no later than its companion
    /// did, so a table that has only the companion has been changed.
    const OPTIONAL: &'static [(&'static str, Option<&'static str>)];

    /// The column's place in [`Table::select_all`].
    fn position(self) -> usize;
}

/// Declares an enum with a variant for each column, and the shape that the table must have.
macro_rules! columns {
    (
        $visibility:vis enum $name:ident in $table:literal {
            needs { $($needed:ident = $needed_name:literal),* $(,)? }
            may_lack { $($optional:ident = $optional_name:literal $(unless $companion:literal)?),* $(,)? }
        }
    ) => {
        #[derive(Clone, Copy)]
        #[allow(dead_code, reason = "a column may be declared only because a query's SQL names it")]
        $visibility enum $name {
            $($needed,)*
            $($optional,)*
        }

        impl $crate::home::io::tables::Columns for $name {
            const TABLE: &'static str = $table;
            const NEEDED: &'static [&'static str] = &[$($needed_name),*];
            const OPTIONAL: &'static [(&'static str, Option<&'static str>)] =
                &[$(($optional_name, columns!(@companion $($companion)?))),*];

            fn position(self) -> usize {
                self as usize
            }
        }
    };
    (@companion) => { None };
    (@companion $companion:literal) => { Some($companion) };
}
pub(crate) use columns;

/// A query fails with this when a table is not as Steward knows it.
fn unfamiliar(what_is_missing: String) -> rusqlite::Error {
    rusqlite::Error::InvalidColumnName(what_is_missing)
}

pub struct Db {
    connection: Connection,
    column_names: RefCell<HashMap<&'static str, Arc<[String]>>>,
}

impl Db {
    pub(super) fn new(connection: Connection) -> Self {
        Self {
            connection,
            column_names: RefCell::default(),
        }
    }

    /// Empty when there is no such table.
    pub fn column_names(&self, table: &'static str) -> Result<Arc<[String]>> {
        if let Some(names) = self.column_names.borrow().get(table) {
            return Ok(names.clone());
        }
        let names: Arc<[String]> = self
            .rows(&format!("PRAGMA table_info({table})"), [], |row| {
                let [_, name] = row.cells();
                name.str().into_owned()
            })?
            .into();
        self.column_names.borrow_mut().insert(table, names.clone());
        Ok(names)
    }

    pub fn has_table(&self, table: &'static str) -> Result<bool> {
        Ok(!self.column_names(table)?.is_empty())
    }

    /// `None` when this release has no such table, and an error when it lacks a column that Steward needs.
    pub fn table<C: Columns>(&self) -> Result<Option<Table<C>>> {
        let table = Table {
            names: self.column_names(C::TABLE)?,
            columns: PhantomData,
        };
        if table.names.is_empty() {
            return Ok(None);
        }
        let implied = C::OPTIONAL
            .iter()
            .filter(|(_, companion)| companion.is_some_and(|name| table.has(name)));
        let needed = C::NEEDED.iter().chain(implied.map(|(name, _)| name));
        let missing: Vec<&str> = needed.copied().filter(|name| !table.has(name)).collect();
        if !missing.is_empty() {
            let why = format!(
                "its table {} has no column {}",
                C::TABLE,
                missing.join(", ")
            );
            return Err(unfamiliar(why));
        }
        Ok(Some(table))
    }

    /// `None` when there is no such table, and 0 when it is empty.
    pub fn last_row_id(&self, table: &'static str) -> Result<Option<i64>> {
        if !self.has_table(table)? {
            return Ok(None);
        }
        self.row(&format!("SELECT max(rowid) FROM {table}"), [], |row| {
            row.first().int().unwrap_or(0)
        })
    }

    /// Like [`Db::table`], for a table that will be read whole.
    pub fn small_table<C: Columns>(&self) -> Result<Option<Table<C>>> {
        let name = C::TABLE;
        if !self.has_table(name)? {
            return Ok(None);
        }
        // Counting reads a whole index, and the span of the row ids usually shows that there is no need.
        let span =
            format!("SELECT (SELECT max(rowid) FROM {name}) - (SELECT min(rowid) FROM {name})");
        if self.row(&span, [], |row| row.first().count() < MAX_ROWS) != Ok(Some(true)) {
            let count = self
                .row(&format!("SELECT count(*) FROM {name}"), [], |row| {
                    row.first().count()
                })?
                .unwrap_or(0);
            if count > MAX_ROWS {
                let message =
                    format!("its table {name} has {count} rows, and Steward's limit is {MAX_ROWS}");
                let too_big = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_TOOBIG);
                return Err(rusqlite::Error::SqliteFailure(too_big, Some(message)));
            }
        }
        self.table()
    }

    /// Fails if the database's main table is missing while it holds tables other than `made_earlier`. A new
    /// database gets its tables one at a time, but one that is full of other tables has been reorganised.
    pub fn require_table(&self, main: &'static str, made_earlier: &[&str]) -> Result<()> {
        if self.has_table(main)? {
            return Ok(());
        }
        let sql =
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'";
        let names = self.rows(sql, [], |row| row.first().str().into_owned())?;
        if names
            .iter()
            .all(|name| made_earlier.contains(&name.as_str()))
        {
            Ok(())
        } else {
            Err(unfamiliar(format!("it has no table {main}")))
        }
    }

    pub fn each(
        &self,
        sql: &str,
        values: impl Params,
        mut visit: impl FnMut(Cells<'_, '_>),
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(values)?;
        while let Some(row) = rows.next()? {
            visit(Cells(row));
        }
        Ok(())
    }

    pub fn rows<T>(
        &self,
        sql: &str,
        values: impl Params,
        mut read: impl FnMut(Cells<'_, '_>) -> T,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.each(sql, values, |row| found.push(read(row)))?;
        Ok(found)
    }

    /// Reads a small table whole. One that this release lacks has no rows.
    pub fn all_rows<C: Columns, T>(&self, read: impl FnMut(Cells<'_, '_>) -> T) -> Result<Vec<T>> {
        match self.small_table::<C>()? {
            Some(table) => self.rows(&table.select_all(), [], read),
            None => Ok(Vec::new()),
        }
    }

    pub fn row<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(Cells<'_, '_>) -> T,
    ) -> Result<Option<T>> {
        self.rows(sql, values, read).map(|mut rows| rows.pop())
    }
}

/// A table that exists and has the shape that `C` declares.
pub struct Table<C> {
    names: Arc<[String]>,
    columns: PhantomData<C>,
}

impl<C: Columns> Table<C> {
    pub fn has(&self, column: &str) -> bool {
        self.names.iter().any(|name| name == column)
    }

    /// `SELECT` of every declared column, to be read with [`Cells::get`].
    pub fn select_all(&self) -> String {
        let optional = C::OPTIONAL.iter().map(|(name, _)| name);
        let mut columns: Vec<_> = C::NEEDED.iter().chain(optional).copied().collect();
        // A cell beyond the last reads as null too, and costs less.
        while columns.pop_if(|column| !self.has(column)).is_some() {}
        self.select(&columns)
    }

    /// `SELECT` of a few columns, to be read with [`Cells::cells`]. Those that this release lacks are null.
    pub fn select(&self, columns: &[&str]) -> String {
        let or_null = |column| {
            if column == "rowid" || self.has(column) {
                column
            } else {
                "NULL"
            }
        };
        let wanted = columns.iter().copied().map(or_null).join(", ");
        format!("SELECT {} FROM {}", wanted, C::TABLE)
    }
}

/// One row of a query's result.
#[derive(Clone, Copy)]
pub struct Cells<'a, 'b>(&'a Row<'b>);

impl<'a> Cells<'a, '_> {
    fn at(self, position: usize) -> Cell<'a> {
        Cell(self.0.get_ref(position).unwrap_or(ValueRef::Null))
    }

    pub fn get(self, column: impl Columns) -> Cell<'a> {
        self.at(column.position())
    }

    /// The cells of a short query, for the caller to name: `let [id, state] = row.cells()`.
    pub fn cells<const N: usize>(self) -> [Cell<'a>; N] {
        std::array::from_fn(|position| self.at(position))
    }

    /// The cell of a query that selects one thing.
    pub fn first(self) -> Cell<'a> {
        self.at(0)
    }
}

/// A value that may have any type, whatever the schema says.
#[derive(Clone, Copy)]
pub struct Cell<'a>(ValueRef<'a>);

impl<'a> Cell<'a> {
    /// Empty for null.
    pub fn str(self) -> Cow<'a, str> {
        match self.0 {
            ValueRef::Null => "".into(),
            ValueRef::Integer(number) => number.to_string().into(),
            ValueRef::Real(number) => number.to_string().into(),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
            }
        }
    }

    /// `None` for null and for the empty string.
    pub fn text(self) -> Option<String> {
        let text = self.str();
        (!text.is_empty()).then(|| text.into_owned())
    }

    /// Like [`Cell::text`], for one of the id types.
    pub fn id<T: From<String>>(self) -> Option<T> {
        self.text().map(T::from)
    }

    pub fn real(self) -> Option<f64> {
        let number: f64 = match self.0 {
            ValueRef::Null => return None,
            ValueRef::Integer(number) => number as f64,
            ValueRef::Real(number) => number,
            ValueRef::Text(_) | ValueRef::Blob(_) => self.str().trim().parse().ok()?,
        };
        number.is_finite().then_some(number)
    }

    pub fn int(self) -> Option<i64> {
        self.0
            .as_i64()
            .ok()
            .or_else(|| self.real().map(|number| number as i64))
    }

    /// Zero for anything but a positive number.
    pub fn count(self) -> u64 {
        self.int()
            .and_then(|number| number.try_into().ok())
            .unwrap_or(0)
    }

    /// Epoch seconds or an ISO stamp, which is the host's time if it has no offset.
    pub fn time(self) -> Option<Time> {
        if self.0 == ValueRef::Null {
            return None;
        }
        self.real()
            .map(Time::from_epoch)
            .or_else(|| Stamp::parse(&self.str()).map(|stamp| stamp.at(host_zone())))
    }

    /// Null unless it holds JSON.
    pub fn json(self) -> serde_json::Value {
        crate::syntax::json::value_or_null(&self.str())
    }
}
