//! Reading homes: links, findings, conversations, orchestrator folders and limits.

mod conversations;
mod discovery;
mod export;
mod faults;
mod findings;
pub mod kit;
mod links;
mod lists;
mod orchestrator;
mod parity;
mod traceless;
mod verdicts;
mod watch;
