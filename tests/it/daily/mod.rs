//! An operator's ordinary jobs: selecting, costs, and copying or moving a job.

mod answers;
mod costs;
pub mod delegates;
mod moves;
mod notepads;
mod profiles;
mod projection;
mod screens;
mod selecting;
