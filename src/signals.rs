//! Turns a hang-up, ctrl-c or a termination request into a flag, so that work stops at a safe point.

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

pub const ENDING: [i32; 4] = [SIGHUP, SIGINT, SIGTERM, SIGQUIT];

/// From its first call on, these signals set the flag instead of ending the process.
pub fn stop_flag() -> Arc<AtomicBool> {
    static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    let register = || {
        let flag = Arc::new(AtomicBool::new(false));
        // If one cannot be caught it ends the process, which the intents make safe.
        for signal in ENDING {
            let _ = signal_hook::flag::register(signal, flag.clone());
        }
        // Caught, a file size limit is an ordinary write error.
        let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
        flag
    };
    FLAG.get_or_init(register).clone()
}
