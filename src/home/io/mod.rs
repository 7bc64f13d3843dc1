//! Access to files, databases and processes, with no knowledge of what Hermes keeps in them.

pub mod backwards;
pub mod change;
pub mod dir;
pub mod files;
pub mod filesystem;
pub mod idle;
pub mod problems;
pub mod process;
pub mod sizes;
pub mod sqlite;
pub mod tables;
