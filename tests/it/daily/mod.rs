//! An operator's ordinary jobs: selecting, costs, and copying or moving a job.

mod answers;
mod costs;
mod moves;
mod notepads;
mod profiles;
mod screens;
mod selecting;
