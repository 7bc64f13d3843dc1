//! The promises of the README, under stress: no lost update, no leaked secret, no lost draft.
