//! The past and the future of every job on one chart. Only the rows on screen are worked out in full.

mod chart;
mod lane;
mod scale;

pub use chart::list;
mod slot;
