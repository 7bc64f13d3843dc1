//! The interface, in a pseudo-terminal.

mod appearance;
mod editing;
mod fleet;
mod journey;
mod lifecycle;
mod live;
mod planning;
pub mod pty;
mod questions;
mod remote;
mod ssh;
pub mod sshd;
pub mod stage;
