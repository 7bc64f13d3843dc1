//! `steward ssh`, to a host that starts with no Steward.

use super::pty::Terminal;
use super::sshd::{Server, listener};
use super::stage::{cursor, demo};
use crate::support::{Ran, STEWARD, Sandbox, eventually, tree};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const FOLDER: &str = "user/.local/share/steward/bin";

pub fn script(path: &Path, body: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

/// The demo behind a server, on which the programs in `tools` beside the home come first.
fn host() -> Option<(Sandbox, Server)> {
    let mut home = demo();
    let path = format!("{}:/usr/bin:/bin", home.beside("tools").display());
    home.env.insert("PATH".into(), path);
    Server::start(&home).map(|server| (home, server))
}

fn ssh(home: &Sandbox, server: &Server, arguments: &[&str]) -> Command {
    let mut command = home.command(&["ssh", "--ssh-config"]);
    command.arg(&server.config).args(arguments);
    command
}

fn run(home: &Sandbox, server: &Server, arguments: &[&str]) -> Ran {
    ssh(home, server, arguments).output().unwrap().into()
}

fn copies(home: &Sandbox) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(home.beside(FOLDER)).into_iter().flatten();
    entries
        .map(|entry| entry.unwrap().file_name().into())
        .collect()
}

#[test]
fn one_command_ends_at_the_first_screen_and_the_next_copies_nothing() {
    let Some((home, server)) = host() else { return };
    let before = tree(&home.home);
    let open = |arguments| Terminal::start(&ssh(&home, &server, arguments));
    assert_eq!(
        open(&["server"])
            .sees("Copy it there?")
            .press("\r")
            .exit_code(),
        3
    );
    assert!(!home.beside(FOLDER).exists());

    open(&["server"])
        .sees("Copy it there?")
        .press("y\r")
        .sees("[1 Jobs]")
        .selects("morning-digest")
        .quit();
    let copy = || {
        home.beside(FOLDER)
            .join("steward")
            .metadata()
            .unwrap()
            .ino()
    };
    let first = copy();
    open(&["--install", "server"])
        .sees("[1 Jobs]")
        .quit()
        .assert_restored();
    assert_eq!((copy(), copies(&home)), (first, vec!["steward".into()]));
    assert_eq!(tree(&home.home), before);
}

#[test]
fn off_a_terminal_a_copy_needs_the_flag_and_replaces_an_old_one_without_losing_input() {
    let Some((home, server)) = host() else { return };
    let old = home.beside(FOLDER).join("steward");
    script(&old, "echo steward 0.0.1");
    run(&home, &server, &["server", "--", "jobs"])
        .exits(3)
        .says("Add --install");
    run(&home, &server, &["server"])
        .exits(2)
        .says("steward ssh HOST -- check");
    assert!(old.metadata().unwrap().len() < 100);

    let set = "--install server -- notepad morning-digest set cursor --value-file - --yes";
    let mut child = ssh(&home, &server, &set.split(' ').collect::<Vec<_>>())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"piped").unwrap();
    Ran::from(child.wait_with_output().unwrap())
        .exits(0)
        .says("Copied steward");
    assert_eq!(cursor(&home, "morning-digest").unwrap(), "piped");
    assert_eq!(copies(&home), [Path::new("steward")]);

    let far = run(&home, &server, &["--json", "server", "--", "check"]).exits(3);
    assert_eq!(
        (far.json(), far.stderr.as_str()),
        (home.json(&["check"]), "")
    );
}

#[test]
fn words_and_the_exit_code_arrive_intact_at_a_steward_of_this_version() {
    let Some((home, server)) = host() else { return };
    script(
        &home.beside("user/.local/bin/steward"),
        &format!(
            "[ \"$1\" = --version ] && exec echo steward {VERSION}\nprintf '[%s]' \"$@\"\nexit 42"
        ),
    );
    let words = [
        "it's",
        "\"$(touch x)\" `id`",
        "",
        "a\nb",
        "\\\\ \\' !! *",
        "論文",
        "--home",
        "~/b",
    ];
    let ran = run(
        &home,
        &server,
        &[&["server", "--"], words.as_slice()].concat(),
    )
    .exits(42);
    assert!(
        ran.stdout.ends_with(&format!("[{}]", words.join("]["))),
        "{ran:?}"
    );
    assert!(
        !ran.stdout.contains("--home="),
        "the command's own home must stand alone"
    );
    assert!(copies(&home).is_empty());
}

#[test]
fn a_cut_connection_leaves_nothing_to_run() {
    let Some((home, server)) = host() else { return };
    let (relay, port) = listener();
    let far_port = server.port;
    server.alias("flaky", port, &home.beside("user"));
    std::thread::spawn(move || {
        for near in relay.incoming().map(Result::unwrap) {
            let mut far = TcpStream::connect(("127.0.0.1", far_port)).unwrap();
            let mut from = far.try_clone().unwrap();
            let mut to = near.try_clone().unwrap();
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            let _ = std::io::copy(&mut (&near).take(1 << 20), &mut far);
            let _ = (far.shutdown(Shutdown::Both), near.shutdown(Shutdown::Both));
        }
    });
    run(&home, &server, &["--install", "flaky", "--", "jobs"])
        .exits(1)
        .says("cannot copy Steward to flaky");
    assert!(home.beside(FOLDER).is_dir(), "the upload never began");
    eventually("the partial copy to go", || {
        copies(&home).is_empty().then_some(())
    });
}

#[test]
fn another_platform_gets_a_supplied_binary_if_it_arrives_whole_and_runs() {
    let Some((home, server)) = host() else { return };
    script(
        &home.beside("tools/uname"),
        "[ $1 = -s ] && echo Darwin || echo arm64",
    );
    let install = || {
        run(
            &home,
            &server,
            &["--install", "--binaries", "dist", "server", "--", "jobs"],
        )
    };
    install()
        .exits(3)
        .says("macos on aarch64")
        .says(".ci/release aarch64-apple-darwin");

    let supplied = home.beside(&format!(
        "dist/steward-{VERSION}-aarch64-apple-darwin/steward"
    ));
    script(&supplied, "echo a library is missing >&2; exit 1");
    install()
        .exits(3)
        .says("a library is missing")
        .says(".ci/release");

    script(&supplied, &format!("exec '{STEWARD}' \"$@\""));
    script(
        &home.beside("tools/sha256sum"),
        "sed s/exec/oops/ | /usr/bin/sha256sum",
    );
    install().exits(1).says("another SHA-256");
    assert!(copies(&home).is_empty());

    std::fs::remove_file(home.beside("tools/sha256sum")).unwrap();
    install().exits(0).says("morning-digest");
}

#[test]
fn no_copy_is_made_inside_the_home() {
    let Some((home, server)) = host() else { return };
    server.alias("image", server.port, &home.home);
    let before = tree(&home.home);
    run(&home, &server, &["--install", "image", "--", "jobs"])
        .exits(1)
        .says("inside the Hermes home");
    assert_eq!(tree(&home.home), before);
}
