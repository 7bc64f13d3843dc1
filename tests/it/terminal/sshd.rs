//! An OpenSSH server of the test's own on the loopback address, with throwaway keys.

use crate::support::{Ran, Sandbox, cannot_run, eventually};
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

const SSHD: &str = "/usr/sbin/sshd";

pub struct Server {
    process: Child,
    pub port: u16,
    /// The client's config.
    pub config: PathBuf,
}

pub fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// A command as one line for a shell.
pub fn line(command: &Command) -> String {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    words
        .map(|word| format!("'{}'", word.to_str().unwrap()))
        .collect::<Vec<_>>()
        .join(" ")
}

impl Server {
    /// Its logins get the sandbox's environment, and the user folder that their alias names.
    pub fn start(sandbox: &Sandbox) -> Option<Self> {
        if !Path::new(SSHD).exists() || sandbox.program("ssh").arg("-V").output().is_err() {
            cannot_run("OpenSSH's server and client are not both installed");
            return None;
        }
        // Run by root, sshd insists on this folder.
        let _ = std::fs::create_dir_all("/run/sshd");
        let dir = sandbox.beside("ssh");
        std::fs::create_dir(&dir).unwrap();
        for key in ["host", "client"] {
            let mut keygen = sandbox.program("ssh-keygen");
            Ran::from(
                keygen
                    .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                    .arg(dir.join(key))
                    .output()
                    .unwrap(),
            )
            .exits(0);
        }
        let write = |name: &str, text: String| std::fs::write(dir.join(name), text).unwrap();
        let at = dir.display();
        let port = listener().1;
        let env: String = sandbox
            .env
            .iter()
            .map(|(name, value)| format!("{name}='{value}' "))
            .collect();
        write(
            "known",
            format!(
                "test {}",
                std::fs::read_to_string(dir.join("host.pub")).unwrap()
            ),
        );
        write(
            "login",
            format!(
                "export {env} HOME=\"$USER_FOLDER\"\ncd && exec sh -c \"$SSH_ORIGINAL_COMMAND\"\n"
            ),
        );
        write(
            "server",
            format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {at}/host\nAuthorizedKeysFile \
                 {at}/client.pub\nPidFile {at}/pid\nStrictModes no\nUsePAM \
                 no\nAuthenticationMethods publickey\nPermitUserRC no\nMaxStartups 100\nLogLevel \
                 ERROR\nSetEnv HOME={at}\nAcceptEnv USER_FOLDER\nForceCommand exec sh {at}/login\n"
            ),
        );
        write(
            "config",
            format!(
                "HostName 127.0.0.1\nIdentityFile {at}/client\nIdentitiesOnly yes\nHostKeyAlias \
                 test\nUserKnownHostsFile {at}/known\nBatchMode yes\nKexAlgorithms \
                 curve25519-sha256\n"
            ),
        );
        let process = sandbox
            .program(SSHD)
            .args(["-D", "-e", "-f"])
            .arg(dir.join("server"))
            .spawn()
            .unwrap();
        let mut server = Self {
            process,
            port,
            config: dir.join("config"),
        };
        eventually("sshd to listen", || {
            assert!(
                server.process.try_wait().unwrap().is_none(),
                "sshd has ended"
            );
            dir.join("pid").exists().then_some(())
        });
        server.alias("server", port, Path::new(&sandbox.env["HOME"]));
        Some(server)
    }

    pub fn alias(&self, name: &str, port: u16, user_folder: &Path) {
        let mut config = std::fs::File::options()
            .append(true)
            .open(&self.config)
            .unwrap();
        writeln!(
            config,
            "Host {name}\nPort {port}\nSetEnv USER_FOLDER={}",
            user_folder.display()
        )
        .unwrap();
    }

    /// Runs a line on the server, with a terminal.
    pub fn ssh(&self, sandbox: &Sandbox, line: &str) -> Command {
        let mut command = sandbox.program("ssh");
        command
            .arg("-F")
            .arg(&self.config)
            .args(["-t", "server", line]);
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
