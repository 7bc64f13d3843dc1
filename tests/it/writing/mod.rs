//! Writing: both doors, setups, undo and faults.
