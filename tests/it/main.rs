//! Tests that drive the real binary. They form one program, so that it is linked once.

mod accounting;
mod circles;
mod containers;
mod daily;
mod layers;
mod learning;
mod promises;
mod reading;
mod remembering;
mod support;
mod terminal;
mod trying;
mod writing;
