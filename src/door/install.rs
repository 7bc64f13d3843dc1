//! Finds the interpreter that Hermes runs under, by reading its launcher.

use std::path::{Path, PathBuf};

use itertools::chain;

use super::inside::Inside;
use super::owner::Owner;
use crate::home::io::files;
use crate::model::{Error, sha256};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Install {
    /// Never resolved through its links, which would leave the virtual environment.
    pub python: PathBuf,
    /// The installer's checkout, whose packages may not be installed in that environment.
    pub source: Option<PathBuf>,
    /// From 0.22 the installer's Python has no packages, and they are in this `site-packages`.
    pub packages: Option<PathBuf>,
    /// The paths above are then the container's.
    pub inside: Option<Inside>,
}

/// Where the installer puts its launcher in a checkout.
const CHECKOUT_LAUNCHER: &str = ".hermes/bin/hermes";

impl Install {
    fn at(python: PathBuf) -> Self {
        let source = python
            .ancestors()
            .nth(3)
            .filter(|checkout| checkout.join("cron/jobs.py").is_file())
            .map(Into::into);
        Self {
            python,
            source,
            packages: None,
            inside: None,
        }
    }

    pub fn in_container(inside: Inside) -> Self {
        Self {
            python: inside.python.clone(),
            source: inside.source.clone(),
            packages: None,
            inside: Some(inside),
        }
    }

    fn behind(launcher: &Path) -> Option<Self> {
        let (python, named_in) = interpreter(launcher, 0)?;
        Some(Self::managed(&python, &named_in).unwrap_or_else(|| Self::at(python)))
    }

    /// The installer's layout from 0.22 on. Python is `<root>/tools/<entry>/bin/python3`, and a record under
    /// `<root>/installs/` names the checkout's current environment, which each update replaces.
    fn managed(python: &Path, named_in: &Path) -> Option<Self> {
        let root = python
            .ancestors()
            .nth(3)
            .filter(|tools| tools.ends_with("tools"))?
            .parent()?;
        let checkout = if named_in.ends_with(CHECKOUT_LAUNCHER) {
            named_in.ancestors().nth(3)?.into()
        } else {
            root.join("hermes-agent")
        };
        let checkout = checkout.canonicalize().ok()?;
        let key = &sha256(checkout.as_os_str().as_encoded_bytes())[..16];
        let facts = files::read_start(
            &root.join("installs").join(key).join("facts.json"),
            files::MAX_TEXT_BYTES,
        )
        .ok()?;
        let facts = crate::syntax::json::value_or_null(&facts);
        let libraries = Path::new(facts["packages"]["venv"]["environment"].as_str()?).join("lib");
        let versions = files::names_in(&libraries).ok()?;
        let packages = versions
            .iter()
            .map(|version| libraries.join(version).join("site-packages"))
            .find(|path| path.is_dir())?;
        Some(Self {
            python: python.into(),
            source: Some(checkout),
            packages: Some(packages),
            inside: None,
        })
    }
}

/// The installs to try, in order. A named one is the only one.
pub fn candidates(named: Option<&Path>, root: &Path, owner: &Owner) -> Result<Vec<Install>, Error> {
    if let Some(named) = named {
        let path = if named.components().count() == 1 && !named.exists() {
            on_path(named).next()
        } else {
            std::path::absolute(named).ok()
        };
        let path = path.filter(|path| path.is_file()).ok_or_else(|| {
            Error::failed(format!(
                "--hermes {} is not a file; name the hermes launcher or its Python",
                named.display()
            ))
        })?;
        return Ok(vec![
            Install::behind(&path).unwrap_or_else(|| Install::at(path)),
        ]);
    }
    // Over SSH without a login shell, PATH lacks the user's own folders.
    let personal = owner.home_dir.iter().flat_map(|home| {
        [".local/bin/hermes", ".nix-profile/bin/hermes"].map(|path| home.join(path))
    });
    let system = [
        "/usr/local/bin/hermes",
        "/opt/homebrew/bin/hermes",
        "/home/linuxbrew/.linuxbrew/bin/hermes",
        "/run/current-system/sw/bin/hermes",
        "/opt/hermes/bin/hermes",
    ]
    .map(PathBuf::from);
    let checkouts = [
        root.join("hermes-agent"),
        "/usr/local/lib/hermes-agent".into(),
        "/opt/hermes".into(),
    ];
    let environments = checkouts.iter().flat_map(|checkout| {
        [CHECKOUT_LAUNCHER, "venv/bin/python", ".venv/bin/python"].map(|path| checkout.join(path))
    });
    let launchers = chain!(on_path(Path::new("hermes")), personal, environments, system);
    let mut found = Vec::new();
    for install in launchers.filter_map(|path| Install::behind(&path)) {
        if !found.contains(&install) {
            found.push(install);
        }
    }
    Ok(found)
}

fn on_path(name: &Path) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    folders
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .map(move |folder| folder.join(name))
        .filter(|path| path.is_file())
}

fn is_python(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with("python"))
        && path.is_file()
}

/// The interpreter behind a launcher, or the path itself if it is one, with the last script on the way to it.
fn interpreter(launcher: &Path, depth: usize) -> Option<(PathBuf, PathBuf)> {
    const MOST_SCRIPTS: usize = 4;
    if is_python(launcher) {
        return Some((launcher.into(), launcher.into()));
    }
    if depth == MOST_SCRIPTS {
        return None;
    }
    let script = launcher.canonicalize().ok()?;
    let text = files::read_start(&script, 256 << 10).ok()?;
    let beside = |names: [&str; 2]| {
        names
            .into_iter()
            .map(|name| script.with_file_name(name))
            .find(|path| path.is_file())
    };

    // Nix names the interpreter outright.
    let mut after_variable = text.split("HERMES_PYTHON").skip(1);
    if let Some(python) = after_variable.find_map(|after| {
        paths_in(after)
            .into_iter()
            .next()
            .filter(|path| is_python(path))
    }) {
        return Some((python, script));
    }

    let shebang = text.strip_prefix("#!")?.lines().next()?.trim();
    let program = [shebang, shebang.split(' ').next()?]
        .into_iter()
        .map(PathBuf::from)
        .find(|path| is_python(path));
    if program.is_some() || shebang.contains("python") {
        let python = program
            .or_else(|| beside(["python", "python3"]))
            .or_else(|| beside(["venv/bin/python", ".venv/bin/python"]))
            .or_else(|| on_path(Path::new("python3")).next())?;
        return Some((python, script));
    }

    for line in text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
    {
        for path in paths_in(line) {
            if is_python(&path) {
                // A script that only passes its arguments to Python is an interpreter itself.
                let after = line
                    .split_once(&*path.to_string_lossy())
                    .map_or("", |(_, after)| after);
                let passes_on = after.trim_start_matches(['"', '\'', ' ']).starts_with("$@");
                return Some((if passes_on { launcher.into() } else { path }, script));
            }
            if path.ends_with("hermes")
                && path != script
                && let Some(found) = interpreter(&path, depth + 1)
            {
                return Some(found);
            }
        }
    }
    Some((beside(["python", "python3"])?, script))
}

/// The absolute paths in a piece of shell, quoted or bare.
fn paths_in(text: &str) -> Vec<PathBuf> {
    let home = std::env::home_dir()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let text = text
        .chars()
        .take(4_096)
        .collect::<String>()
        .replace("${HOME}", &home)
        .replace("$HOME", &home);
    let pieces = text.split(['"', '\'', '\0', '\n']);
    let words = pieces.flat_map(|piece| {
        if Path::new(piece).is_file() {
            vec![piece]
        } else {
            piece.split([' ', '=', '}', ';']).collect()
        }
    });
    words
        .map(|word| word.trim_start_matches('-'))
        .filter(|word| word.starts_with('/'))
        .map(PathBuf::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_install_method_leads_to_its_interpreter() {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().canonicalize().unwrap().join("my agent");
        let python = dir.join("venv/bin/python");
        let bin = dir.join("venv/bin");
        std::fs::create_dir_all(&bin).unwrap();
        std::os::unix::fs::symlink("/bin/sh", &python).unwrap();
        let at = dir.display();
        let python_at = python.display();
        std::fs::write(
            bin.join("hermes"),
            format!("#!{python_at}\nimport hermes_cli\n"),
        )
        .unwrap();
        for (method, launcher) in [
            ("pip", format!("#!{python_at}\n")),
            (
                "pip, long path",
                format!("#!/bin/sh\n'''exec' \"{python_at}\" \"$0\" \"$@\"\n' '''\n"),
            ),
            (
                "installer",
                format!(
                    "#!/usr/bin/env bash\nunset PYTHONPATH\nexec \"{at}/venv/bin/hermes\" \"$@\"\n"
                ),
            ),
            (
                "installer 0.20",
                format!("#!/usr/bin/env bash\nexec \"{python_at}\" \"{at}/hermes\" \"$@\"\n"),
            ),
            (
                "nix",
                format!(
                    "#! /bin/bash -e\nexport HERMES_PYTHON='{python_at}'\nexec -a \"$0\" \
                     /nix/.hermes-wrapped \"$@\"\n"
                ),
            ),
            (
                "homebrew",
                format!(
                    "#!/bin/bash\nHERMES_BUNDLED_SKILLS=\"{at}/share/skills\" HERMES_MANAGED=\"homebrew\" \
                     exec \"{at}/venv/bin/hermes\"  \"$@\"\n"
                ),
            ),
            (
                "docker",
                format!(
                    "#!/bin/sh\n# not /usr/bin/python3\nREAL='{at}/venv/bin/hermes'\nexec \
                     s6-setuidgid hermes \"$REAL\" \"$@\"\n"
                ),
            ),
        ] {
            let file = dir.join("launcher");
            let link = scratch.path().join(method);
            std::fs::write(&file, launcher).unwrap();
            std::os::unix::fs::symlink(&file, &link).unwrap();
            assert_eq!(
                Install::behind(&link).map(|install| install.python),
                Some(python.clone()),
                "{method}"
            );
        }
    }
}
