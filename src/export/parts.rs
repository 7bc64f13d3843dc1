//! What an export is made of: the files that it writes, and the lines of its report.

use std::path::PathBuf;

use serde::Serialize;

use crate::model::ProfileName;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// Byte for byte.
    Carried,
    Converted,
    /// The format cannot say it exactly.
    Folded,
    LeftBehind,
}

/// One line of the report.
#[derive(Clone, Debug, Serialize)]
pub struct ReportLine {
    pub profile: ProfileName,
    pub key: String,
    pub action: Fate,
    pub detail: String,
}

pub enum Content {
    Copy(PathBuf),
    /// A database that nothing has open, which must not change while it is copied.
    IdleDatabase(PathBuf),
    Link(PathBuf),
    Folder,
    Private(Vec<u8>),
    Fires(ProfileName),
    Conversations(ProfileName),
}
