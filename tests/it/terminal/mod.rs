//! The interface, in a pseudo-terminal.

mod appearance;
mod editing;
mod fleet;
mod journey;
mod lifecycle;
mod live;
mod planning;
mod pty;
mod questions;
mod remote;
mod sshd;
mod stage;
