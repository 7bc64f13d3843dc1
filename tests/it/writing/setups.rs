//! Setup files: how they are read, what their faults say, and the one that `init` writes.

use super::bench::*;
use crate::support::{CONFIG, Sandbox, fixture};
use serde_json::{Value, json};

fn plan_of(bench: &Bench, file: &str, bytes: impl AsRef<[u8]>) -> crate::support::Ran {
    std::fs::write(bench.beside(file), bytes).unwrap();
    bench.run(&["--json", "--now", "2030-01-01T00:00:00Z", "plan", file])
}

#[test]
fn a_setup_in_the_published_shape_applies_and_then_has_nothing_to_do() {
    each_door(|bench| {
        bench.write("profiles/support/config.yaml", CONFIG);
        let team = fixture("setups/team.json");
        let apply = ["apply", team.to_str().unwrap(), "--param", "workspace=/usr"];
        bench
            .run(&apply[..2])
            .exits(1)
            .says("--param workspace=VALUE");
        bench.done(&["provision"]);
        bench.done(&apply);
        assert_eq!(bench.names(), ["collect", "weekly-note", "year-end"]);
        let note = bench.job("weekly-note");
        let collect = bench.job("collect");
        assert_eq!(
            json!([note["deliver"], note["context_from"]]),
            json!(["slack:C04OPSROOM", [collect["id"]]])
        );
        assert_eq!(
            json!([collect["workdir"], collect["model"]]),
            json!(["/usr", "house-small"])
        );
        assert_eq!(bench.job("year-end")["state"], "paused");
        assert!(
            bench
                .read("profiles/support/config.yaml")
                .contains("${HELPDESK_API_KEY}")
        );
        let before = (bench.snapshot(), bench.listed("history"));
        bench.run(&apply).exits(0);
        assert!((bench.snapshot(), bench.listed("history")) == before);
    });
}

fn assert_init_changes_nothing(bench: &Bench, format: &str) {
    let before = bench.snapshot();
    let file = format!("init.{format}");
    let init = bench.run(&["init", "--format", format]).exits(0);
    assert_eq!(init.stderr, "");
    std::fs::write(bench.beside(&file), init.stdout).unwrap();
    let adopted = bench.done(&["adopt", "--all", "--setup", &file]);
    assert_eq!(rows(&adopted).len(), bench.listed("jobs").len());
    let report = bench.done(&["apply", &file]);
    assert!(
        rows(&report).iter().all(|row| row["action"] == "stamp"),
        "{report:#}"
    );
    assert!(bench.snapshot() == before);
}

#[test]
fn init_adopt_and_apply_change_nothing_in_a_recorded_home() {
    for (home, format) in [
        ("hermes-0.13", "json"),
        ("hermes-0.19", "yaml"),
        ("hermes-0.20", "json"),
    ] {
        for python in doors() {
            assert_init_changes_nothing(
                &Bench::on(Sandbox::copy_of(&format!("homes/{home}")), python),
                format,
            );
        }
    }
    assert_init_changes_nothing(
        &Bench::on(Sandbox::copy_of("homes/orchestrator-0.4"), None),
        "yaml",
    );
}

#[test]
fn init_adopt_and_apply_change_nothing_whatever_the_names_are() {
    let long = "n".repeat(200);
    let names = [
        "日報",
        "週報",
        "تقرير",
        "🚀",
        "twin",
        "twin",
        "off",
        "1.10",
        "self",
        "a/b=c",
        "{{x}}",
        "-p",
        "<<",
        &long,
    ];
    for format in ["json", "yaml"] {
        let bench = Bench::files();
        let job = |(at, name): (usize, &&str)| {
            with(
                record(&format!("{at:012x}"), name),
                json!({"prompt": format!("{name}: {{{{ user }}}}\r\n\t# \u{85}end")}),
            )
        };
        bench.put_jobs(&names.iter().enumerate().map(job).collect::<Vec<_>>());
        assert_init_changes_nothing(&bench, format);
    }
}

#[test]
fn a_fault_in_the_file_names_the_file_the_line_and_the_field() {
    let bench = Bench::files();
    for (file, content, said) in [
        (
            "s.json",
            "{\n\"schema_version\": 1,\n\"jbos\": {}}",
            "s.json:3: jbos: unknown field; did you mean \"jobs\"?",
        ),
        (
            "s.json",
            "{\n\"schema_version\": 1,\n\"jobs\": {",
            "s.json:3: ",
        ),
        (
            "s.yaml",
            "schema_version: 1\njobs: {}\njobs: {}\n",
            "jobs: is given twice",
        ),
        (
            "s.yaml",
            "\nschema_version: 2\n",
            "s.yaml:2: schema_version: is newer",
        ),
        (
            "s.yaml",
            "schema_version: 1\nremoved:\n- key: a\n  then: delte\n",
            "s.yaml:4: removed.0.then: must be one of",
        ),
        (
            "s.yaml",
            "schema_version: 1\njobs:\n  a:\n    prompt: '{{who}}'\n",
            "s.yaml:4: jobs.a.prompt: uses the undeclared",
        ),
        (
            "s.yaml",
            "schema_version: 1\nnotepad: {}\n",
            "s.yaml:2: notepad: unknown field",
        ),
        (
            "s.yaml",
            "profiles:\n  other: {schema_version: 1}\n",
            "needs an entry \"default\"",
        ),
        (
            "s.json",
            r#"{"schema_version": 1, "extensions": {"hermes": {"config": {"x": NaN}}}}"#,
            "it holds NaN",
        ),
        ("s.yaml", "", "a setup is a map"),
    ] {
        let ran = plan_of(&bench, file, content).exits(1);
        assert!(ran.stderr.contains(said), "{}", ran.stderr);
    }
    assert!(!bench.state.exists());
}

#[test]
fn a_fault_in_one_job_refuses_that_row_alone() {
    let faults = [
        ("typo", json!({"promt": "x"}), "did you mean \"prompt\"?"),
        ("notes", json!({"notepad": {"k": "v"}}), "unknown field"),
        (
            "zero",
            json!({"schedule": {"kind": "interval", "minutes": 0}}),
            "whole number",
        ),
        (
            "past",
            json!({"schedule": "2001-01-01T00:00:00Z"}),
            "in the past",
        ),
        (
            "zoned",
            json!({"schedule": {"kind": "cron", "expr": "0 9 * * *", "tz": "UTC"}}),
            "no timezone",
        ),
        (
            "model",
            json!({"model": "absent"}),
            "not in inference.models",
        ),
        (
            "reader",
            json!({"context_from": "fien"}),
            "did you mean \"fine\"?",
        ),
        ("workdir", json!({"workdir": "relative"}), "absolute"),
        (
            "script",
            json!({"script": "../x.sh"}),
            "inside the profile's scripts/",
        ),
        ("agentless", json!({"no_agent": true}), "needs a script"),
    ];
    let mut jobs: Value = faults
        .iter()
        .map(|(key, fault, _)| (*key, with(hourly("One."), fault.clone())))
        .collect();
    jobs["fine"] = hourly("One.");
    let bench = Bench::files();
    bench.declare(json!({"jobs": jobs}));
    bench.done(&["provision"]);
    let report = bench.agreed(APPLY).exits(3).json();
    for (key, _, why) in &faults {
        expect(&report, key, "refused", why);
    }
    assert_eq!(bench.names(), ["fine"]);
}

#[test]
fn a_parameter_is_filled_in_once_and_its_value_is_never_scanned() {
    let bench = Bench::files();
    bench
        .declare(json!({"parameters": {"one": {}, "two": {"default": 2}}, "jobs": {"a": hourly("{{one}} {{ two }}")}}));
    bench.done(&["provision"]);
    bench.done(&["apply", SETUP, "--param", "one={{two}}=x"]);
    assert_eq!(bench.job("a")["prompt"], "{{two}}=x 2");
    bench.run(&["plan", SETUP, "--param", "oen=1"]).exits(2);
}

#[test]
fn json_and_yaml_plan_the_same_however_an_editor_saved_them() {
    let bench = Bench::files();
    let json = format!(
        "{:#}",
        json!({"schema_version": 1, "jobs": {"a": hourly("Résumé\n日報")}})
    );
    let yaml = "schema_version: 1\njobs:\n  a:\n    schedule: every 1h\n    prompt: |\n      \
                Résumé\n      日報\n";
    let expected = plan_of(&bench, "s.json", &json).exits(0).json();
    expect(&expected, "a", "plan-only", "provision");
    for (file, plain) in [("s.json", &*json), ("s.yaml", yaml)] {
        let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
        let wide =
            |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for bytes in [
            plain.into(),
            windows.clone().into_bytes(),
            wide(u16::to_le_bytes),
            wide(u16::to_be_bytes),
        ] {
            assert_eq!(plan_of(&bench, file, bytes).json(), expected);
        }
    }
}

#[test]
fn a_bare_word_that_yaml_versions_read_differently_is_refused() {
    let setup =
        "schema_version: 1\nextensions:\n  hermes:\n    config:\n      approvals.mode: off\n";
    expect(
        &plan_of(&Bench::files(), "s.yaml", setup).exits(3).json(),
        "approvals.mode",
        "refused",
        "ambiguous",
    );
}

#[test]
fn a_setup_for_another_harness_is_refused_whole() {
    let bench = Bench::files();
    let setup = |harness| {
        let package = json!({"schema_version": 1, "jobs": {"new": hourly("One.")}});
        json!({"harness": harness, "profiles": {"default": package}}).to_string()
    };
    plan_of(&bench, SETUP, setup("hermes")).says("new");
    plan_of(&bench, SETUP, setup("codex"))
        .exits(1)
        .says("only for the harness \"hermes\"");
    bench.done(&["provision"]);
    let before = bench.snapshot();
    bench.run(&["apply", SETUP, "--yes"]).exits(1);
    assert!(bench.snapshot() == before);
}
