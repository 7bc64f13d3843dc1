//! Steward beside the real scheduler of Hermes 0.22.

use super::bench::*;
use crate::support::{Sandbox, eventually, hermes};
use std::process::{Child, Stdio};

/// The ticker that the gateway runs, by itself: the rest of a gateway would reach for the network.
const TICKER: &str = "import threading
from cron.scheduler_provider import InProcessCronScheduler
InProcessCronScheduler().start(threading.Event(), interval=1)";

/// Killed when it is dropped, as a crash would end it.
struct Scheduler(Child);

impl Drop for Scheduler {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_script_job_fires_and_then_the_death_of_the_scheduler_is_reported_at_once() {
    let Some(python) = hermes::newest() else {
        return;
    };
    let bench = Bench::on(Sandbox::new(), Some(python.clone()));
    bench.write("scripts/beat.sh", "echo thump\n");
    bench.done(&[
        "job",
        "add",
        "--name=beat",
        "--schedule=every 1h",
        "--script=beat.sh",
        "--no-agent",
    ]);
    bench
        .run(&["check"])
        .exits(3)
        .says("no scheduler has ever ticked");

    let mut ticker = bench.program(python);
    ticker
        .env("HERMES_HOME", &bench.home)
        .args(["-c", TICKER])
        .stdout(Stdio::null());
    let scheduler = Scheduler(ticker.spawn().unwrap());
    eventually("a good tick", || {
        bench
            .home
            .join("cron/ticker_last_success")
            .exists()
            .then_some(())
    });
    let report = bench.done(&["job", "trigger", "beat"]);
    assert!(
        !report.to_string().contains("nothing will tick"),
        "{report:#}"
    );
    let fire = eventually("the fire to finish", || {
        let fire = bench.json(&["fires", "beat"])["fires"][0].clone();
        (fire["status"] == "completed").then_some(fire)
    });
    assert_eq!(fire["verdict"], "local");
    assert!(bench.read(text(&fire["output_file"])).contains("thump"));
    bench.run(&["check"]).exits(0);

    let gone = format!("(pid {}) is gone", scheduler.0.id());
    drop(scheduler);
    bench
        .run(&["check"])
        .exits(3)
        .says("scheduler-stalled")
        .says(&gone);
    expect_warning(
        &bench.done(&["job", "trigger", "beat"]),
        "beat",
        "nothing will tick",
    );
    bench.run(&["check"]).exits(3).says(&gone);
}
