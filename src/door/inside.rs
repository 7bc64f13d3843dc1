//! Hermes inside a container: finding its Python and its home's owner, and running the bridge there.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use crate::container::{Container, Sighting};
use crate::model::{Error, Result};

/// Prints the home's owner, the Python, its checkout if it has one, and what changes when Hermes may have.
/// A bind mount may show root as the owner of everything. The gateway's user then counts, or else `hermes`.
const LOCATE: &str = r#"
owner=$(stat -L -c %u:%g -- "$1") || exit
if [ "${owner%:*}" = 0 ]; then
  while IFS=: read -r name _ uid gid _; do [ "$name" != hermes ] || owner=$uid:$gid; done </etc/passwd
  record=$(cat -- "$1/gateway.pid" 2>/dev/null)
  pid=${record#*'"pid": '}
  pid=${pid%%[!0-9]*}
  case $(cat "/proc/${pid:-0}/cmdline" 2>/dev/null) in *gateway*) owner=$(stat -c %u:%g "/proc/$pid") ;; esac
fi
echo "$owner"
python=$2
[ -n "$python" ] || python=$(command -v /opt/hermes/.venv/bin/python || command -v python3) || { echo "it has no Python" >&2; exit 1; }
echo "$python"
checkout=${python%/*/*/*}
if [ -f "$checkout/cron/jobs.py" ]; then echo "$checkout"; else echo; fi
read -r init </proc/1/stat && set -- ${init##*)} && echo "${20}"
stat -c %Y "${python%/*/*}"/lib/*/site-packages 2>/dev/null
true"#;

#[derive(Clone, PartialEq, Eq)]
pub struct Inside {
    container: Arc<Container>,
    /// The home's owner as `uid:gid`, which need not be what the host sees.
    user: String,
    pub python: PathBuf,
    pub source: Option<PathBuf>,
    identity: String,
}

/// A probe is kept under this form, so it holds all that tells one install from another and nothing else.
impl std::fmt::Debug for Inside {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (&self.container.name, &self.user, &self.identity).fmt(out)
    }
}

impl Inside {
    /// `python` is a path in the container.
    pub fn locate(container: &Arc<Container>, root: &Path, python: Option<&Path>) -> Result<Self> {
        let home = container.mounts.to_inside(root).unwrap_or_default();
        // The launcher only drops root and starts the usual Python.
        let python = python
            .filter(|named| !named.ends_with("hermes"))
            .unwrap_or(Path::new(""));
        let printed = container
            .script(
                None,
                LOCATE,
                &[&home.to_string_lossy(), &python.to_string_lossy()],
            )
            .map_err(|failure| match container.look() {
                Sighting::Stopped(status) => Error::needs_operator(format!(
                    "the container {} is {status}; start it to change its home",
                    container.name
                )),
                Sighting::Running(_) | Sighting::Unknown(_) => failure,
            })?;
        let [user, python, source, identity] = printed.splitn(4, '\n').collect::<Vec<_>>()[..]
        else {
            return Err(Error::failed(format!(
                "the container {} did not say where its Hermes is",
                container.name
            )));
        };
        Ok(Self {
            container: container.clone(),
            user: user.into(),
            python: python.into(),
            source: (!source.is_empty()).then(|| source.into()),
            identity: identity.into(),
        })
    }

    pub fn path_of(&self, on_host: &Path) -> PathBuf {
        self.container.mounts.to_inside(on_host).unwrap_or_default()
    }

    /// Runs its Python as the home's owner, with some variables set and others taken away.
    pub fn command(&self, set: &[(&str, &str)], withheld: &[&str]) -> Command {
        let mut command = Command::new(&self.container.engine.0);
        command.args([
            "exec",
            "--interactive",
            "--user",
            &self.user,
            "--workdir",
            "/",
            "--",
            &self.container.name,
            "env",
        ]);
        command.args(withheld.iter().flat_map(|name| ["-u", name]));
        command
            .args(set.iter().map(|(name, value)| format!("{name}={value}")))
            .arg(&self.python);
        command
    }

    /// Ending the engine's command does not end what it started.
    pub fn kill(&self, pid: u32) {
        let _ = self
            .container
            .script(Some(&self.user), r#"kill -9 "$1""#, &[&pid.to_string()]);
    }

    /// Runs `work` on a folder inside that is removed afterwards.
    pub fn with_scratch<T>(&self, work: impl FnOnce(&Path) -> T) -> Result<T> {
        let made =
            self.container
                .script(Some(&self.user), "mktemp -d -t steward-probe-XXXXXX", &[])?;
        let result = work(Path::new(made.trim_end()));
        let _ = self
            .container
            .script(Some(&self.user), r#"rm -rf -- "$1""#, &[made.trim_end()]);
        Ok(result)
    }
}
