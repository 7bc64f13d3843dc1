//! Finds the interpreter that Hermes runs under, by reading its launcher.

use crate::door::owner::Owner;
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Install {
    /// Never resolved through its links, which would leave the virtual environment.
    pub python: PathBuf,
    /// The installer's checkout, whose packages may not be installed in that environment.
    pub source: Option<PathBuf>,
}

impl Install {
    fn at(python: PathBuf) -> Self {
        let source =
            python.ancestors().nth(3).filter(|checkout| checkout.join("cron/jobs.py").is_file()).map(Into::into);
        Self { python, source }
    }
}

/// The installs to try, in order. A named one is the only one.
pub fn candidates(named: Option<&Path>, root: &Path, owner: &Owner) -> Result<Vec<Install>, String> {
    if let Some(named) = named {
        let path = if named.components().count() == 1 && !named.exists() {
            on_path(named).next()
        } else {
            std::path::absolute(named).ok()
        };
        let path = path.filter(|path| path.is_file()).ok_or_else(|| {
            format!("--hermes {} is not a file; name the hermes launcher or its Python", named.display())
        })?;
        return Ok(vec![Install::at(interpreter(&path, 0).unwrap_or(path))]);
    }
    // Over SSH without a login shell, PATH lacks the user's own folders.
    let personal = owner
        .home_dir
        .iter()
        .flat_map(|home| [".local/bin/hermes", ".nix-profile/bin/hermes"].map(|path| home.join(path)));
    let system =
        ["/usr/local/bin/hermes", "/run/current-system/sw/bin/hermes", "/opt/hermes/bin/hermes"].map(PathBuf::from);
    let checkouts = [root.join("hermes-agent"), "/usr/local/lib/hermes-agent".into(), "/opt/hermes".into()];
    let environments =
        checkouts.iter().flat_map(|checkout| ["venv/bin/python", ".venv/bin/python"].map(|path| checkout.join(path)));
    let mut found = Vec::new();
    for install in on_path(Path::new("hermes"))
        .chain(personal)
        .chain(environments)
        .chain(system)
        .filter_map(|path| interpreter(&path, 0).map(Install::at))
    {
        if !found.contains(&install) {
            found.push(install);
        }
    }
    Ok(found)
}

fn on_path(name: &Path) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    folders
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .map(move |folder| folder.join(name))
        .filter(|path| path.is_file())
}

fn is_python(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python")) && path.is_file()
}

/// The interpreter behind a launcher, or the path itself if it is one.
fn interpreter(launcher: &Path, depth: usize) -> Option<PathBuf> {
    if is_python(launcher) {
        return Some(launcher.into());
    }
    let resolved = launcher.canonicalize().ok().filter(|_| depth < 4)?;
    let mut bytes = Vec::new();
    crate::home::io::files::open(&resolved).ok()?.take(256 << 10).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    // Nix names the interpreter outright.
    if let Some(python) = text
        .split("HERMES_PYTHON")
        .skip(1)
        .find_map(|after| paths_in(after).into_iter().next().filter(|path| is_python(path)))
    {
        return Some(python);
    }
    let shebang = text.strip_prefix("#!")?.lines().next()?.trim();
    let beside =
        || ["python", "python3"].into_iter().map(|name| resolved.with_file_name(name)).find(|path| path.is_file());
    let program = [shebang, shebang.split(' ').next()?].into_iter().map(PathBuf::from).find(|path| is_python(path));
    if program.is_some() || shebang.contains("python") {
        let in_checkout = || {
            ["venv/bin/python", ".venv/bin/python"]
                .into_iter()
                .map(|path| resolved.with_file_name(path))
                .find(|path| path.is_file())
        };
        return program.or_else(beside).or_else(in_checkout).or_else(|| on_path(Path::new("python3")).next());
    }
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut named = lines.flat_map(|line| paths_in(line).into_iter().map(move |path| (line, path)));
    let found =
        named.find_map(|(line, path)| match line.split_once(&*path.to_string_lossy()).map_or("", |(_, after)| after) {
            // A script that only passes its arguments to Python is an interpreter itself.
            after if is_python(&path) && after.trim_start_matches(['"', '\'', ' ']).starts_with("$@") => {
                Some(launcher.into())
            }
            _ if is_python(&path) => Some(path),
            _ if path.ends_with("hermes") && path != resolved => interpreter(&path, depth + 1),
            _ => None,
        });
    found.or_else(beside)
}

/// The absolute paths in a piece of shell, quoted or bare.
fn paths_in(text: &str) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default().to_string_lossy().into_owned();
    let text = text.chars().take(4_096).collect::<String>().replace("${HOME}", &home).replace("$HOME", &home);
    let pieces = text.split(['"', '\'', '\0', '\n']);
    let words = pieces.flat_map(|piece| {
        if Path::new(piece).is_file() { vec![piece] } else { piece.split([' ', '=', '}', ';']).collect() }
    });
    words.map(|word| word.trim_start_matches('-')).filter(|word| word.starts_with('/')).map(PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_install_method_leads_to_its_interpreter() {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().canonicalize().unwrap().join("my agent");
        let (bin, python) = (dir.join("venv/bin"), dir.join("venv/bin/python"));
        std::fs::create_dir_all(&bin).unwrap();
        std::os::unix::fs::symlink("/bin/sh", &python).unwrap();
        let (at, python_at) = (dir.display(), python.display());
        std::fs::write(bin.join("hermes"), format!("#!{python_at}\nimport hermes_cli\n")).unwrap();
        for (method, launcher) in [
            ("pip", format!("#!{python_at}\n")),
            ("pip, long path", format!("#!/bin/sh\n'''exec' \"{python_at}\" \"$0\" \"$@\"\n' '''\n")),
            ("installer", format!("#!/usr/bin/env bash\nunset PYTHONPATH\nexec \"{at}/venv/bin/hermes\" \"$@\"\n")),
            ("installer 0.20", format!("#!/usr/bin/env bash\nexec \"{python_at}\" \"{at}/hermes\" \"$@\"\n")),
            (
                "nix",
                format!(
                    "#! /bin/bash -e\nexport HERMES_PYTHON='{python_at}'\nexec -a \"$0\" /nix/.hermes-wrapped \"$@\"\n"
                ),
            ),
            (
                "docker",
                format!(
                    "#!/bin/sh\n# not /usr/bin/python3\nREAL='{at}/venv/bin/hermes'\nexec s6-setuidgid hermes \"$REAL\" \"$@\"\n"
                ),
            ),
        ] {
            let (file, link) = (dir.join("launcher"), scratch.path().join(method));
            std::fs::write(&file, launcher).unwrap();
            std::os::unix::fs::symlink(&file, &link).unwrap();
            assert_eq!(interpreter(&link, 0), Some(python.clone()), "{method}");
        }
    }
}
