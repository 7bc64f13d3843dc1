//! However a trial ends, its commands end too and its home is removed.

use super::rig::{Rig, is_running};
use crate::support::{Ran, eventually, hermes};
use crate::terminal::sshd::Server;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::process::{Child, Command, Stdio};

const TRY: [&str; 7] = [
    "--json",
    "job",
    "try",
    "--no-agent",
    "--script",
    "hang.py",
    "--yes",
];

/// A script with no agent starts quickly. It leaves a process that is neither its child nor in its session.
const HANG: &str = "
import os, pathlib, time
def tell(name, pid): pathlib.Path('USER', name).write_text(str(pid))
tell('run', os.getppid())
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        tell('orphan', os.getpid())
        time.sleep(300)
    os._exit(0)
time.sleep(300)
";

fn rig() -> Option<Rig> {
    let rig = Rig::new(hermes::newest()?);
    rig.write(
        "scripts/hang.py",
        HANG.replace("USER", rig.beside("user").to_str().unwrap()),
    );
    Some(rig)
}

/// The command, and the pid of its run's orphan.
fn start(rig: &Rig, mut command: Command) -> (Child, u32) {
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let orphan = rig.take_pid("orphan");
    assert!(is_running(orphan) && rig.has_throwaway());
    (child, orphan)
}

fn signal(pid: u32, signal: Signal) {
    kill(Pid::from_raw(pid as i32), signal).unwrap();
}

fn parent_of(pid: u32) -> u32 {
    let system = sysinfo::System::new_all().unwrap();
    system
        .process(sysinfo::Pid::from_u32(pid))
        .unwrap()
        .parent()
        .unwrap()
        .as_u32()
}

#[test]
fn a_hang_up_a_time_limit_and_a_kill_each_end_the_run_and_remove_its_home() {
    let Some(rig) = rig() else { return };
    let (steward, orphan) = start(&rig, rig.command(&TRY));
    signal(steward.id(), Signal::SIGHUP);
    let ran = Ran::from(steward.wait_with_output().unwrap()).exits(1);
    assert_eq!(ran.json()["trial"]["cut_short"], "stopped");
    assert_eq!(ran.json()["rows"][0]["outcome"], "not-applied");
    assert!(!is_running(orphan) && !rig.has_throwaway());

    let (mut steward, orphan) = start(&rig, rig.command(&TRY));
    steward.kill().and_then(|()| steward.wait()).unwrap();
    eventually("the clearing up", || {
        (!is_running(orphan) && !rig.has_throwaway()).then_some(())
    });
    rig.run(&["history"]).says("Steward was killed during it");

    // With the process that would clear up gone too, that is left to the next start, which spares a live trial.
    let (steward, orphan) = start(&rig, rig.command(&TRY));
    let run = rig.take_pid("run");
    rig.run(&["jobs"]);
    assert!(rig.has_throwaway());
    signal(parent_of(run), Signal::SIGKILL);
    Ran::from(steward.wait_with_output().unwrap())
        .exits(1)
        .says("ended without an answer");
    eventually("the run to end", || {
        (!is_running(run) && !is_running(orphan)).then_some(())
    });
    assert!(rig.has_throwaway());
    rig.run(&["jobs"]);
    assert!(!rig.has_throwaway());

    let ran = rig
        .run(&[&TRY[..], &["--time-limit", "1s"]].concat())
        .exits(1);
    assert_eq!(
        ran.json()["trial"]["error"],
        "it was ended at its time limit of 1 second"
    );
    assert!(!rig.has_throwaway());
}

#[test]
fn over_ssh_a_trial_answers_and_a_lost_connection_ends_it() {
    let Some(rig) = rig() else { return };
    let Some(server) = Server::start(&rig) else {
        return;
    };
    rig.write("scripts/hello.py", "print('Hello from afar.')");
    let ssh = |arguments: &[&str]| {
        let mut command = rig.command(&["ssh", "--install", "--ssh-config"]);
        command
            .arg(&server.config)
            .args(["server", "--"])
            .args(arguments);
        command
    };
    let hello = TRY.map(|word| if word == "hang.py" { "hello.py" } else { word });
    let ran = Ran::from(ssh(&hello).output().unwrap()).exits(0);
    assert_eq!(ran.json()["trial"]["answer"], "Hello from afar.");

    let (mut steward, orphan) = start(&rig, ssh(&TRY));
    let system = sysinfo::System::new_all().unwrap();
    let is_client = |it: &&sysinfo::Process| {
        it.name() == "ssh"
            && it
                .parent()
                .is_some_and(|parent| parent.as_u32() == steward.id())
    };
    assert!(system.processes().values().find(is_client).unwrap().kill());
    steward.wait().unwrap();
    eventually("the clearing up", || {
        (!is_running(orphan) && !rig.has_throwaway()).then_some(())
    });
}
