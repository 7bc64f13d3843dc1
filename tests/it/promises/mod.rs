//! The promises of the README, under stress: no lost update, no leaked secret, no lost draft.

mod conflicts;
mod drafts;
mod hidden_text;
mod interleavings;
mod leaks;
mod masking;
mod rival;
mod strain;
