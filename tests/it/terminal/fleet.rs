//! Many hosts, which are all aliases of one loopback server.

use super::pty::Terminal;
use super::ssh::script;
use super::sshd::{Server, listener};
use super::stage::{NOW, name_file, write_demo};
use crate::support::{CONFIG, Ran, STEWARD, Sandbox, eventually};
use serde_json::{Value, json};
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
    .says("TIMEOUT")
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

/// Three saved hosts: `bare` has no Steward and a home of its own, `old` has a Steward without `costs` and a
/// `RemoteCommand`, and `vanished` does not listen.
fn saved_hosts() -> Option<(Sandbox, Server)> {
    let mut sandbox = Sandbox::empty();
    let server = Server::start(&sandbox)?;
    let [bare, old] = ["bare", "old"].map(|name| sandbox.beside(name));
    write_demo(&sandbox, &bare.join("my agent"));
    write_demo(&sandbox, &old.join(".hermes"));
    script(
        &old.join(".local/bin/steward"),
        &format!(
            "case $* in --version) echo steward 0.0.1;; *costs*) exit 2;; *) exec '{STEWARD}' \"$@\";; esac"
        ),
    );
    server.alias("bare", server.port, &bare);
    server.alias("vanished", listener().1, &bare);
    server.alias("old", server.port, &old);
    let config = std::fs::read_to_string(&server.config).unwrap();
    std::fs::write(
        &server.config,
        config + "RemoteCommand tmux attach\nRequestTTY force\n",
    )
    .unwrap();
    let hosts = "hosts:\n  bare: {home: ~/my agent}\n  old:\n  vanished:\n";
    name_file(&mut sandbox, "STEWARD_CONFIG", "", hosts);
    Some((sandbox, server))
}

#[test]
fn saved_hosts_show_their_figures_and_are_equipped_only_when_asked() {
    let Some((sandbox, server)) = saved_hosts() else {
        return;
    };
    let run = |arguments: &[&str]| {
        Ran::from(
            fleet(&sandbox, &server, "80")
                .args(arguments)
                .output()
                .unwrap(),
        )
        .exits(3)
    };
    let figures = |host: &Value| {
        json!(["host", "status", "failing", "missed", "cost_usd"].map(|key| &host[key]))
    };
    let answer = run(&["--json"]).json();
    assert_eq!(
        answer["hosts"]
            .as_array()
            .unwrap()
            .iter()
            .map(figures)
            .collect::<Vec<_>>(),
        [
            json!(["vanished", "unreachable", null, null, null]),
            json!(["bare", "no-steward", null, null, null]),
            json!(["old", "error", 1, 0, null]),
        ]
    );

    let equipped = &run(&["--json", "--install", "bare"]).json()["hosts"][0];
    let mut direct = sandbox.program(STEWARD);
    direct.args([
        "--now",
        NOW,
        "--home",
        "bare/my agent",
        "costs",
        "--days",
        "7",
        "--json",
    ]);
    let spent = Ran::from(direct.output().unwrap()).json()["usage"]["cost_usd"]
        .as_f64()
        .unwrap();
    assert!(
        spent > 0.0 && (equipped["cost_usd"].as_f64().unwrap() - spent).abs() < 1e-6,
        "{equipped:#}"
    );

    let table = run(&["--jobs"]).says("Jobs may be missing from vanished.");
    assert_eq!(table.stdout.matches("db-backup").count(), 2, "{table:?}");
}

#[test]
fn one_table_has_every_hosts_jobs_and_leads_to_their_host() {
    let Some((sandbox, server)) = saved_hosts() else {
        return;
    };
    let mut terminal = Terminal::start(&fleet(&sandbox, &server, "80"));
    terminal
        .sees("NO-STEWARD")
        .loses("Waiting for")
        .press("J")
        .sees("All jobs")
        .sees("Jobs may be missing from vanished, bare.");
    terminal
        .press("/reindex\r")
        .selects("reindex")
        .selects("old")
        .press("\r")
        .sees("[1 Jobs]");
    terminal
        .press("q")
        .sees("[Fleet]")
        .selects("reindex")
        .quit()
        .assert_restored();
}

#[test]
fn hosts_sort_by_a_column_and_unknown_figures_come_last() {
    let Some((sandbox, server)) = saved_hosts() else {
        return;
    };
    let in_order = |hosts: [&'static str; 3]| {
        move |terminal: &Terminal| {
            let text = terminal.text();
            let places = hosts.map(|host| text.find(&format!(" {host} ")));
            places[0].is_some() && places.is_sorted()
        }
    };
    Terminal::start(&fleet(&sandbox, &server, "80"))
        .sees("NO-STEWARD")
        .loses("Waiting for")
        .until("worst first", in_order(["vanished", "bare", "old"]))
        .press(">>")
        .sees("HOST▲")
        .until("by name", in_order(["bare", "old", "vanished"]))
        .press("<")
        .until("reversed", in_order(["vanished", "old", "bare"]))
        .press(">")
        .sees("ERRORS▼")
        .until("by errors", in_order(["old", "vanished", "bare"]))
        .quit();
}

#[test]
fn with_no_host_named_or_saved_it_says_what_to_do() {
    Sandbox::empty()
        .run(&["fleet"])
        .exits(2)
        .says("under `hosts:`");
}
