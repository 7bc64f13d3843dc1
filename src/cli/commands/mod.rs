//! One file for each command, with its arguments beside its handler.

pub mod ack;
pub mod adopt;
pub mod agenda;
pub mod apply;
pub mod bindings;
pub mod changes;
pub mod check;
pub mod completions;
pub mod costs;
pub mod demo;
pub mod emergency_stop;
pub mod export;
pub mod fires;
pub mod fleet;
pub mod history;
pub mod init;
pub mod interface;
pub mod job;
pub mod jobs;
pub mod logs;
pub mod man;
pub mod notepad;
pub mod obligations;
pub mod plan;
pub mod profiles;
pub mod provision;
pub mod record;
pub mod resend;
pub mod resolve;
pub mod restore;
pub mod revert;
pub mod search;
pub mod sessions;
pub mod slots;
pub mod ssh;
pub mod transcript;
pub mod trash;
pub mod undo;
pub mod watch;

// Each command takes these with `use super::*`.
use clap::{Args, ValueEnum};
use serde_json::json;

use super::context::{Context, Exit};
use super::flags::{ConsentFlags, Limit, OptionalSetup, Reveal, Window};
use super::listing::Choice;
use super::output::Out;
use crate::engine::Request;
use crate::lists::Scene;
use crate::model::{Error, Result};
use crate::plan::Change;
