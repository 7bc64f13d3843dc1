//! Plain data that every other module shares. Nothing here touches a disk or a process.

pub mod activity;
pub mod binding;
pub mod tool_rules;
pub mod toolsets;

pub mod digest;
pub mod error;
pub mod fields;
pub mod fire;
pub mod ids;
pub mod job;

pub mod note;
pub mod obligation;
pub mod platform;
pub mod profile;
pub mod release;
pub mod schedule;
mod schedule_words;

pub mod chain;
pub mod chat_id;
pub mod first_send;
pub mod history;
pub mod kept;
pub mod log;
pub mod order;
pub mod receipt;
pub mod resend;
pub mod retry;
pub mod sealed;
pub mod session;
pub mod slot;
pub mod source;
pub mod time;
pub mod trial;
pub mod verdict;
pub mod vitals;
pub mod words;

pub use binding::{Binding, EntryState, SessionKey, Trigger};
pub use chain::{Chain, FirstSession};
pub use digest::{key_of, sha256};
pub use error::{Error, Result};
pub use fields::{Field, Fields, Patch};
pub use fire::{
    ArchivedFire, Claimant, DeliveryOutcome, Fire, Hollow, Incident, Link, Output, OutputKind,
    Process, Run, SessionLink, Status,
};
pub use history::{Act, Author, ChangeKind, PastChange, Shows, Sides, Subject, Trace, Values};
pub use ids::{FireId, FireKey, JobId, JobRef, ProfileName, RowId, SessionId, SessionRef};
pub use job::{Flaw, Job, JobState, Surface};
pub use log::{Level, LogLine, LogRecord, LogZone};
pub use note::Note;
pub use obligation::{Obligation, Progress, Sender, SourceTable};
pub use order::SortKey;
pub use profile::{Access, Condition, Flavor, Pairing, Persona, Profile, Route};
pub use release::{Release, Telltale};
pub use schedule::{Schedule, ScheduleError};
pub use session::{ByModel, Handoff, Message, Session, Standing, ToolCall, Transcript, Usage};
pub use slot::{Firing, Outage, Shift, Slot, SlotCause, SlotOutcome};
pub use source::{Problem, ProblemKind, Source, StoreKind};
pub use time::{Clock, DAY, HOUR, MINUTE, Stamp, Time, host_zone};
pub use verdict::Verdict;
pub use vitals::Vitals;
pub use words::{Fit, Part, RowTexts};
