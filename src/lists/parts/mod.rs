//! What every list is made of.

pub mod about;
pub mod column;
pub mod filter;
pub mod items;
pub mod listed;
pub mod selection;
