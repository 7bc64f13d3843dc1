//! `steward job try`, against the real Hermes and a scripted model.

mod command;
mod endings;
mod form;
pub mod rig;
