//! Screens at both sizes, and the rules of the interface, without a terminal.
