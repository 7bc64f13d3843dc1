//! Named steps at which a test can stop the process. Outside test builds they are nothing.

/// With `STEWARD_FAILPOINT=<step>`, dies there as on `kill -9`. `<step>:hangup` raises a hang-up
/// instead, `<step>:stop` waits there for `SIGCONT`, and `<step>:panic` panics.
/// `STEWARD_FAILPOINT_SKIP` lets that many arrivals pass.
#[cfg(feature = "failpoints")]
pub fn reach(step: &str) {
    use nix::sys::signal::{Signal, raise};
    use std::sync::atomic::{AtomicUsize, Ordering};
    static ARRIVALS: AtomicUsize = AtomicUsize::new(0);
    let Ok(wanted) = std::env::var("STEWARD_FAILPOINT") else {
        return;
    };
    let (name, how) = wanted.split_once(':').unwrap_or((&wanted, "kill"));
    let skip = std::env::var("STEWARD_FAILPOINT_SKIP")
        .ok()
        .and_then(|count| count.parse().ok())
        .unwrap_or(0);
    if name == step && ARRIVALS.fetch_add(1, Ordering::Relaxed) == skip {
        assert!(how != "panic", "failpoint {step}");
        let _ = raise(match how {
            "hangup" => Signal::SIGHUP,
            "stop" => Signal::SIGSTOP,
            _ => Signal::SIGKILL,
        });
    }
}

#[cfg(not(feature = "failpoints"))]
pub fn reach(_step: &str) {}
