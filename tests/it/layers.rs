//! Imports point one way, and only the doors write a home.

use crate::support::tree;
use std::path::Path;

/// A module may use those in the layers before its own.
const LAYERS: [&[&str]; 17] = [
    &["text", "child", "durable", "failpoint", "signals"],
    &["syntax"],
    &["model"],
    &["container"],
    &["home"],
    &["config"],
    &["query"],
    &["setup", "health"],
    &["plan"],
    &["door", "ledger", "export", "remote"],
    &["engine"],
    &["lists"],
    &["demo"],
    &["tui"],
    &["cli"],
    &["lib"],
    &["main"],
];

/// Each source file's top module, its path, and its code without its tests.
fn sources() -> Vec<(String, String, String)> {
    let files = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).into_iter();
    let source = |(path, bytes): (std::path::PathBuf, Option<Vec<u8>>)| {
        let path = path.to_str()?.to_owned();
        let text = String::from_utf8(bytes?).ok()?;
        let code = text.split("#[cfg(test)]\nmod tests {").next()?.to_owned();
        (path.ends_with(".rs") && !path.contains("/tests") && !path.ends_with("properties.rs"))
            .then(|| (path.split(['/', '.']).next().unwrap().into(), path, code))
    };
    files.filter_map(source).collect()
}

#[test]
fn imports_point_one_way() {
    let layer = |module: &str| {
        LAYERS
            .iter()
            .position(|layer| layer.contains(&module))
            .unwrap_or_else(|| panic!("{module} is in no layer"))
    };
    // Matches `crate::a` and `crate::{a, b}`.
    let paths = regex::Regex::new(r"crate::(?:\{([\w, ]+)\}|(\w*))").unwrap();
    for (own, path, code) in sources() {
        for found in paths.captures_iter(&code) {
            for used in found.extract::<1>().1[0].split(", ") {
                assert!(
                    used == own || layer(used) < layer(&own),
                    "{path} uses {used}"
                );
            }
        }
    }
}

#[test]
fn the_modules_that_read_and_plan_hold_no_write() {
    let readers = sources().into_iter().filter(|(module, ..)| {
        [
            "model", "syntax", "home", "query", "setup", "health", "plan", "lists",
        ]
        .contains(&module.as_str())
    });
    for (_, path, code) in readers {
        for call in [
            "durable::",
            "fs::write",
            "File::create",
            "create_dir(",
            "create_dir_all",
            "remove_file",
            "remove_dir",
            "fs::rename",
            "Command::new",
            ".write(true)",
        ] {
            assert!(!code.contains(call), "{path} calls {call}");
        }
    }
}

#[test]
fn only_the_redactor_makes_shown_text() {
    for (_, path, code) in sources() {
        let allowed = ["text/shown.rs", "text/redactor.rs"].contains(&path.as_str());
        assert!(
            allowed || !code.contains("from_masked"),
            "{path} makes text that was not masked"
        );
    }
}
