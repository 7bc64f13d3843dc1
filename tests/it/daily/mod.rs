//! An operator's ordinary jobs: selecting, costs, and copying or moving a job.

mod costs;
mod moves;
mod screens;
mod selecting;
