//! The interface, in a pseudo-terminal and through real SSH.
