//! Many hosts, which are all aliases of one loopback server.

use super::pty::Terminal;
use super::sshd::{Server, listener};
use super::stage::{NOW, write_demo};
use crate::support::{CONFIG, Ran, STEWARD, Sandbox, eventually};
use std::io::Read;
use std::process::Command;

/// Seventeen sound hosts, and one each that has errors, has no Steward and does not listen.
fn hosts(sandbox: &Sandbox, server: &Server) -> Vec<String> {
    let [sound, troubled, bare] = ["sound", "troubled", "bare"].map(|name| sandbox.beside(name));
    for user in [&sound, &troubled] {
        std::fs::create_dir_all(user.join(".local/bin")).unwrap();
        std::os::unix::fs::symlink(STEWARD, user.join(".local/bin/steward")).unwrap();
    }
    for dir in [&bare, &sound.join(".hermes")] {
        std::fs::create_dir(dir).unwrap();
    }
    std::fs::write(sound.join(".hermes/config.yaml"), CONFIG).unwrap();
    write_demo(sandbox, &troubled.join(".hermes"));
    let odd = [
        ("troubled", server.port, &troubled),
        ("unequipped", server.port, &bare),
        ("vanished", listener().1, &bare),
    ];
    let all = (1..=17).map(|number| (format!("host-{number:02}"), server.port, &sound));
    let all = all.chain(odd.map(|(name, port, user)| (name.into(), port, user)));
    all.inspect(|(name, port, user)| server.alias(name, *port, user))
        .map(|(name, ..)| name)
        .collect()
}

fn fleet(sandbox: &Sandbox, server: &Server, timeout: &str) -> Command {
    let mut command = sandbox.program(STEWARD);
    command
        .args(["--now", NOW, "fleet", "--timeout", timeout, "--ssh-config"])
        .arg(&server.config);
    command
}

#[test]
fn twenty_hosts_are_listed_worst_first_as_json() {
    let sandbox = Sandbox::empty();
    let Some(server) = Server::start(&sandbox) else {
        return;
    };
    let ran = Ran::from(
        fleet(&sandbox, &server, "80")
            .arg("--json")
            .args(hosts(&sandbox, &server))
            .output()
            .unwrap(),
    );
    let answer = ran.json();
    let rows = answer["hosts"].as_array().unwrap();
    let statuses: Vec<_> = rows
        .iter()
        .map(|row| row["status"].as_str().unwrap())
        .collect();
    assert_eq!(
        statuses,
        [
            ["unreachable", "no-steward", "error"].as_slice(),
            &["ok"; 17]
        ]
        .concat(),
        "{answer:#}"
    );
    assert!(
        rows[0]["message"]
            .as_str()
            .unwrap()
            .contains("Connection refused")
    );
    assert!(rows[2]["host"] == "troubled" && rows[2]["findings"].to_string().contains("db-backup"));
    ran.exits(3);
}

#[test]
fn enter_opens_a_hosts_own_steward_and_quitting_it_returns_to_the_fleet() {
    let sandbox = Sandbox::empty();
    let Some(server) = Server::start(&sandbox) else {
        return;
    };
    let mut terminal =
        Terminal::start(fleet(&sandbox, &server, "80").args(hosts(&sandbox, &server)));
    terminal
        .sees("1/20")
        .loses("Waiting for")
        .selects("vanished")
        .press("j")
        .selects("unequipped");
    terminal
        .press("j")
        .selects("troubled")
        .press("\r")
        .sees("[1 Jobs]")
        .selects("morning-digest");
    terminal
        .press("q")
        .sees("[Fleet]")
        .selects("troubled")
        .quit()
        .assert_restored();
}

#[test]
fn a_host_that_never_answers_is_a_row() {
    let sandbox = Sandbox::empty();
    let Some(server) = Server::start(&sandbox) else {
        return;
    };
    let (_silent, port) = listener();
    server.alias("silent", port, &sandbox.home);
    Ran::from(
        fleet(&sandbox, &server, "1")
            .arg("silent")
            .output()
            .unwrap(),
    )
    .exits(3)
    .says("timeout")
    .says("no answer in 1 s");
}

#[test]
fn an_ssh_that_outlives_steward_gives_up_by_itself() {
    let sandbox = Sandbox::empty();
    let Some(server) = Server::start(&sandbox) else {
        return;
    };
    let (silent, port) = listener();
    server.alias("silent", port, &sandbox.home);
    silent.set_nonblocking(true).unwrap();
    let mut steward = fleet(&sandbox, &server, "2").arg("silent").spawn().unwrap();
    let (mut connection, _) = eventually("ssh to connect", || silent.accept().ok());
    steward.kill().and_then(|()| steward.wait()).unwrap();
    connection.set_nonblocking(true).unwrap();
    eventually("ssh to let go", || {
        connection
            .read(&mut [0; 256])
            .ok()
            .filter(|count| *count == 0)
    });
}
