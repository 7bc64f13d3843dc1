//! The interface at the far end of a real SSH connection.

use super::pty::{CLEAR, DELETE, SAVE, Terminal};
use super::sshd::{Server, line};
use super::stage::{COPIED_ID, cursor, demo, job, recorded};
use crate::support::{Sandbox, cannot_run, eventually, hermes};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

fn connect(server: &Server, home: &Sandbox, before: &str) -> Terminal {
    let mut terminal =
        Terminal::start(&server.ssh(home, &format!("{before} {}", line(&home.command(&[])))));
    terminal.sees("writes via").sees("q quit");
    terminal
}

#[test]
fn browsing_copying_resizing_editing_and_deleting_work() {
    let home = demo();
    let Some(server) = Server::start(&home) else {
        return;
    };
    let mut terminal = connect(&server, &home, "exec");
    terminal
        .press("c")
        .sees("Sent to the clipboard")
        .is_sent(&format!("\x1b]52;c{COPIED_ID}"));
    terminal
        .resize(160, 45)
        .until("the clock at the new edge", |it| {
            it.text().lines().next().unwrap().len() == 160
        });
    terminal.press("\r\r").sees("what the agent did");
    terminal
        .press(&format!("ne{CLEAR}from afar{SAVE}"))
        .agrees(1);
    terminal
        .press("1")
        .finds("db-backup")
        .press(&format!("{DELETE}A"))
        .consents(1)
        .quit()
        .assert_restored();
    assert_eq!(
        (
            cursor(&home, "morning-digest").unwrap().as_str(),
            job(&home, "db-backup")
        ),
        ("from afar", None)
    );
}

#[test]
fn a_copy_reaches_the_client_through_tmux() {
    struct Tmux(std::process::Command);
    impl Drop for Tmux {
        fn drop(&mut self) {
            let _ = self.0.arg("kill-server").output();
        }
    }
    let home = demo();
    if home.program("tmux").arg("-V").output().is_err() {
        return cannot_run("tmux is not installed");
    }
    let Some(server) = Server::start(&home) else {
        return;
    };
    let mut tmux = Tmux(home.program("tmux"));
    tmux.0
        .args(["-f", "/dev/null", "-S"])
        .arg(home.beside("tmux"));
    let mut terminal = connect(
        &server,
        &home,
        &format!("exec {} new-session", line(&tmux.0)),
    );
    terminal
        .press("c")
        .is_sent("\x1b]52;")
        .is_sent(COPIED_ID)
        .quit();
}

#[test]
fn hermes_is_found_in_the_users_own_folder_without_a_login_path() {
    let Some(python) = hermes::released() else {
        return;
    };
    let home = recorded("0.20");
    let Some(server) = Server::start(&home) else {
        return;
    };
    let bin = home.beside("user/.local/bin");
    std::fs::create_dir_all(&bin).unwrap();
    std::os::unix::fs::symlink(python.with_file_name("hermes"), bin.join("hermes")).unwrap();
    let mut terminal = connect(&server, &home, "! command -v hermes && exec");
    terminal
        .sees("writes via Hermes 0.19.0")
        .finds("feed-poll")
        .press("pA")
        .agrees(1)
        .quit();
    assert_eq!(job(&home, "feed-poll").unwrap()["enabled"], false);
}

#[test]
fn a_dropped_connection_ends_steward_and_keeps_what_was_staged() {
    let home = demo();
    let Some(server) = Server::start(&home) else {
        return;
    };
    let mut terminal = connect(&server, &home, "echo $$ > pid; exec");
    let pid = Pid::from_raw(
        std::fs::read_to_string(home.beside("user/pid"))
            .unwrap()
            .trim()
            .parse()
            .unwrap(),
    );
    terminal
        .press(&format!("{DELETE}A"))
        .sees("to apply:")
        .press("delete 1")
        .sees("to apply: delete 1")
        .signal(Signal::SIGKILL);
    eventually("the far Steward to end", || kill(pid, None).err());
    assert!(job(&home, "morning-digest").is_some());
    connect(&server, &home, "exec")
        .press("A")
        .consents(1)
        .quit();
    assert!(job(&home, "morning-digest").is_none());
}
