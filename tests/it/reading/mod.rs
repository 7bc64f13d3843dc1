//! Reading homes: links, findings, conversations, orchestrator folders and limits.

mod chats;
mod conversations;
mod discovery;
mod drift;
mod export;
mod faults;
mod findings;
mod hermes_rules;
pub mod kit;
mod links;
mod lists;
mod orchestrator;
mod parity;
mod recorded_deliveries;
mod releases;
mod scheduler;
mod tools;
mod traceless;
mod troubles;
mod verdicts;
mod watch;
