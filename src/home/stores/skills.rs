//! `skills/`, as far as it takes to tell whether Hermes would find a skill that a job names.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use super::settings::Settings;
use super::skill_needs::{self, Need};
use super::*;
use crate::home::io::files;
use crate::syntax::loose;

pub const FOLDER: &str = "skills";
const MAIN_FILE: &str = "SKILL.md";
const NEVER_SEARCHED: [&str; 4] = ["venv", "node_modules", "site-packages", "__pycache__"];
/// Folders inside a skill that hold its own files, not other skills.
const PARTS_OF_A_SKILL: [&str; 4] = ["references", "templates", "assets", "scripts"];
const FRONT_MATTER_BYTES: u64 = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkillFault {
    Absent,
    Archived,
    Disabled,
    /// Different skills go by the name, and Hermes will not choose.
    Ambiguous,
    /// It is for another operating system than Hermes runs on.
    OtherSystem,
}

impl SkillFault {
    /// It is worded to follow the skill's name.
    pub fn why(self) -> &'static str {
        match self {
            Self::Absent => "which is not installed",
            Self::Archived => "which was archived",
            Self::Disabled => "which is disabled",
            Self::Ambiguous => "because several skills have that name",
            Self::OtherSystem => "which is for another operating system",
        }
    }
}

struct Skill {
    file: PathBuf,
    /// Its folder's or file's name, its path under the root, and the name in its front matter.
    names: Vec<String>,
}

pub struct Skills {
    own_folder: PathBuf,
    /// The skills in each folder that Hermes searches, in order of precedence.
    by_root: Vec<Vec<Skill>>,
    /// A configured folder is not on this machine, so a skill that we do not find may be in it.
    is_incomplete: bool,
    bundles: Vec<String>,
    disabled: Vec<String>,
    /// Hermes's operating system, as Python names it.
    system: &'static str,
}

impl Skills {
    pub fn read(dir: &ProfileDir, settings: &Settings) -> Source<Self> {
        let own_folder = dir.path(FOLDER);
        let own = match skills_under(&own_folder) {
            Ok(skills) => skills,
            Err(error) if files::is_missing(&error) => Vec::new(),
            Err(error) => {
                return Source::Unreadable(dir.inaccessible(StoreKind::Skills, FOLDER, error));
            }
        };
        let mut skills = Self {
            own_folder,
            by_root: vec![own],
            is_incomplete: false,
            bundles: dir
                .list(StoreKind::Skills, "skill-bundles")
                .into_present()
                .unwrap_or_default(),
            disabled: loose::texts(settings.get("skills.disabled")),
            system: if cfg!(target_os = "macos") && dir.container.is_none() {
                "darwin"
            } else {
                "linux"
            },
        };
        for folder in ["skills.create_dir", "skills.external_dirs"]
            .into_iter()
            .flat_map(|key| loose::texts(settings.get(key)))
        {
            match skills_under(&dir.dir.join(files::expand_tilde(Path::new(
                &settings.env.expand(&folder),
            )))) {
                Ok(found) => skills.by_root.push(found),
                Err(_) => skills.is_incomplete = true,
            }
        }
        Source::Present(skills)
    }

    pub fn usable_names(&self) -> Vec<String> {
        let names = self
            .by_root
            .iter()
            .flatten()
            .filter_map(|skill| skill.names.first());
        names
            .filter(|name| !self.disabled.contains(name))
            .cloned()
            .collect()
    }

    /// Why Hermes would skip this skill. `None` also where only Hermes can tell.
    pub fn fault(&self, name: &str, workdir: Option<&str>) -> Option<SkillFault> {
        if self.may_be_elsewhere(name, workdir) {
            return None;
        }
        let name = name.trim_start_matches('/');
        if self.disabled.iter().any(|disabled| disabled == name) {
            return Some(SkillFault::Disabled);
        }
        let Some(found) = self.find(name) else {
            let archive = skills_under(&self.own_folder.join(".archive")).unwrap_or_default();
            return match named(&archive, name)[..] {
                _ if self.is_incomplete => None,
                [] => Some(SkillFault::Absent),
                _ => Some(SkillFault::Archived),
            };
        };
        let contents: HashSet<_> = found
            .iter()
            .map(|skill| files::read(&skill.file, files::MAX_TEXT_BYTES).ok())
            .collect();
        if contents.len() > 1 {
            return Some(SkillFault::Ambiguous);
        }
        let runs_here = skill_needs::runs_on(&front_matter(&found.first()?.file), self.system);
        (!runs_here).then_some(SkillFault::OtherSystem)
    }

    /// What a skill that Hermes would load still needs, and the file that asks for it.
    pub fn unmet_need(
        &self,
        name: &str,
        workdir: Option<&str>,
        dir: &ProfileDir,
        settings: &Settings,
    ) -> Option<(Need, &Path)> {
        if self.may_be_elsewhere(name, workdir) || self.fault(name, workdir).is_some() {
            return None;
        }
        let file = &self.find(name)?.first().copied()?.file;
        let need = skill_needs::first_unmet(&front_matter(file), dir, settings)?;
        Some((need, file))
    }

    /// The skills of that name in the first folder that has any.
    fn find(&self, name: &str) -> Option<Vec<&Skill>> {
        let mut by_root = self.by_root.iter().map(|skills| named(skills, name));
        by_root.find(|found| !found.is_empty())
    }

    fn may_be_elsewhere(&self, name: &str, workdir: Option<&str>) -> bool {
        let is_a_plugins = name.contains(':');
        let is_a_path = name.starts_with(['/', '~']) && Path::new(name).components().count() > 2;
        let name = name.trim_start_matches('/');
        is_a_plugins
            || is_a_path
            || self.may_be_a_bundle(name)
            || workdir.is_some_and(|workdir| is_in_project(workdir, name))
    }

    fn may_be_a_bundle(&self, name: &str) -> bool {
        let slug = |text: &str| text.to_lowercase().replace([' ', '_'], "-");
        self.bundles.iter().any(|file| {
            file.rsplit_once('.')
                .is_some_and(|(stem, _)| slug(stem) == slug(name))
        })
    }
}

fn named<'a>(skills: &'a [Skill], name: &str) -> Vec<&'a Skill> {
    skills
        .iter()
        .filter(|skill| skill.names.iter().any(|own| own == name))
        .collect()
}

/// A job that runs in a project also gets that project's skills.
fn is_in_project(workdir: &str, name: &str) -> bool {
    let mut folders = Path::new(workdir).ancestors().flat_map(|project| {
        [".hermes/skills", ".agents/skills"].map(|folder| project.join(folder))
    });
    folders.any(|folder| skills_under(&folder).is_ok_and(|skills| !named(&skills, name).is_empty()))
}

fn skills_under(root: &Path) -> io::Result<Vec<Skill>> {
    let mut skills = Vec::new();
    // Links are followed, as Hermes follows them, so a folder could otherwise be met again and again.
    let mut visited = HashSet::new();
    let mut folders = vec![(root.to_owned(), false)];
    while let Some((folder, is_inside_a_skill)) = folders.pop() {
        if !visited.insert(folder.canonicalize()?) {
            continue;
        }
        let names = files::names_in(&folder)?;
        let is_a_skill = names.iter().any(|name| name == MAIN_FILE);
        if is_a_skill {
            let file = folder.join(MAIN_FILE);
            let names = names_by_path(root, &folder)
                .chain(front_matter_name(&file))
                .collect();
            skills.push(Skill { file, names });
        }
        for name in names
            .iter()
            .filter(|name| !name.starts_with('.') && !NEVER_SEARCHED.contains(&name.as_str()))
        {
            let path = folder.join(name);
            if path.is_dir() {
                if !(is_a_skill && PARTS_OF_A_SKILL.contains(&name.as_str())) {
                    folders.push((path, is_inside_a_skill || is_a_skill));
                }
            } else if !is_a_skill
                && !is_inside_a_skill
                && let Some(stem) = name.strip_suffix(".md")
            {
                skills.push(Skill {
                    names: names_by_path(root, &folder.join(stem)).collect(),
                    file: path,
                });
            }
        }
    }
    Ok(skills)
}

fn names_by_path(root: &Path, path: &Path) -> impl Iterator<Item = String> {
    let spellings = [
        path.file_name(),
        path.strip_prefix(root).ok().map(Path::as_os_str),
    ];
    spellings
        .into_iter()
        .flatten()
        .map(|name| name.to_string_lossy().into_owned())
}

fn front_matter_text(file: &Path) -> Option<String> {
    let text = files::read_start(file, FRONT_MATTER_BYTES).ok()?;
    let rest = text.trim_start_matches('\u{feff}').strip_prefix("---")?;
    Some(rest.split("\n---").next()?.into())
}

/// Null where there is none that can be read.
fn front_matter(file: &Path) -> Value {
    let document = front_matter_text(file).and_then(|text| crate::syntax::yaml::parse(&text).ok());
    document.unwrap_or_default().value
}

/// Only its line is parsed, because every skill is asked for its name.
fn front_matter_name(file: &Path) -> Option<String> {
    let front_matter = front_matter_text(file)?;
    let line = front_matter
        .lines()
        .find(|line| line.starts_with("name:"))?;
    loose::text(&crate::syntax::yaml::parse(line).ok()?.value["name"])
}
