//! Guards the speed of writing by counting the Pythons that are started.

use super::bench::*;
use crate::support::{Sandbox, hermes};
use serde_json::{Map, json};
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_plan_starts_no_python_once_hermes_is_known_and_an_apply_starts_one() {
    let Some(python) = hermes::released() else {
        return;
    };
    let sandbox = Sandbox::new();
    let counting = sandbox.beside("python-counting");
    let log = sandbox.beside("starts");
    let script = format!(
        "#!/bin/sh\necho >> '{}'\nexec '{}' \"$@\"\n",
        log.display(),
        python.display()
    );
    std::fs::write(&counting, script).unwrap();
    std::fs::set_permissions(&counting, PermissionsExt::from_mode(0o755)).unwrap();
    let sandbox = sandbox.with_flags(&["--hermes", counting.to_str().unwrap()]);
    let jobs: Map<_, _> = (0..20)
        .map(|index| (format!("job-{index}"), hourly("Say hello.")))
        .collect();
    sandbox.write(
        sandbox.beside(SETUP),
        json!({"schema_version": 1, "jobs": jobs}).to_string(),
    );
    let starts = |arguments: &[&str]| {
        std::fs::write(&log, "").unwrap();
        sandbox.run(arguments).exits(0);
        std::fs::read(&log).unwrap().len()
    };
    sandbox.run(&["provision", "--yes"]).exits(0);
    assert_eq!(starts(&["plan", SETUP]), 1, "the probe");
    assert_eq!(starts(&["plan", SETUP]), 0);
    assert_eq!(starts(&["apply", SETUP, "--yes"]), 1);
    assert_eq!(
        sandbox.json(&["jobs"])["jobs"].as_array().unwrap().len(),
        20
    );
}
