//! No file imports itself, however many files lie between.

use crate::support::tree;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use syn::{Item, UseTree, Visibility};

type Module = Vec<String>;

/// The full paths that a file's `use` items name.
#[derive(Default)]
struct Uses {
    imported: Vec<Vec<String>>,
    /// `pub use` only passes a name on: whoever imports it depends on the file that defines it.
    passed_on: Vec<Vec<String>>,
}

fn leaves(tree: &UseTree, prefix: &[String]) -> Vec<Vec<String>> {
    let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(path) => leaves(&path.tree, &with(&path.ident)),
        UseTree::Name(name) => vec![with(&name.ident)],
        UseTree::Rename(rename) => vec![with(&rename.ident)],
        UseTree::Glob(_) => vec![prefix.to_vec()],
        UseTree::Group(group) => group
            .items
            .iter()
            .flat_map(|item| leaves(item, prefix))
            .collect(),
    }
}

fn uses_of(module: &Module, code: &str) -> Uses {
    let mut uses = Uses::default();
    for item in syn::parse_file(code).unwrap().items {
        let Item::Use(item) = item else { continue };
        for path in leaves(&item.tree, &[]) {
            let mut full = module.clone();
            for segment in path {
                match segment.as_str() {
                    "crate" => full.clear(),
                    "super" => drop(full.pop()),
                    "self" => {}
                    _ => full.push(segment),
                }
            }
            match item.vis {
                Visibility::Inherited => uses.imported.push(full),
                _ => uses.passed_on.push(full),
            }
        }
    }
    uses
}

fn defining_file(path: &[String], files: &BTreeMap<Module, Uses>) -> Module {
    let depth = (0..=path.len())
        .rfind(|depth| files.contains_key(&path[..*depth]))
        .unwrap();
    let mut passed_on = files[&path[..depth]].passed_on.iter();
    match passed_on.find(|original| original.last() == path.get(depth) && *original != path) {
        Some(original) => defining_file(original, files),
        None => path[..depth].to_vec(),
    }
}

/// The files that reach themselves, each with the files that it imports on the way.
fn circles(sources: &[(&str, &str)]) -> Vec<String> {
    let mut files = BTreeMap::new();
    for (path, code) in sources {
        let names = path.trim_end_matches(".rs").split('/');
        let module: Module = names
            .filter(|name| !["mod", "lib"].contains(name))
            .map(String::from)
            .collect();
        files.insert(module.clone(), uses_of(&module, code));
    }
    let imports = |file: &Module| -> BTreeSet<Module> {
        let found = files[file]
            .imported
            .iter()
            .map(|path| defining_file(path, &files));
        found.filter(|other| other != file).collect()
    };
    let reaches = |from: &Module, to: &Module| {
        let mut seen = BTreeSet::new();
        let mut open = vec![from.clone()];
        while let Some(file) = open.pop() {
            open.extend(
                imports(&file)
                    .into_iter()
                    .filter(|next| seen.insert(next.clone())),
            );
        }
        seen.contains(to)
    };
    let mut found = Vec::new();
    for file in files.keys().filter(|file| reaches(file, file)) {
        for next in imports(file).iter().filter(|next| reaches(next, file)) {
            found.push(format!("{} -> {}", file.join("::"), next.join("::")));
        }
    }
    found
}

#[test]
fn a_circle_is_seen_through_a_name_that_is_passed_on() {
    let sources = [
        ("lib.rs", "mod a; mod b;"),
        ("a/mod.rs", "mod inner; pub use inner::A;"),
        ("a/inner.rs", "use crate::b::B; pub struct A;"),
        ("b.rs", "use super::a::A; pub struct B;"),
    ];
    assert_eq!(circles(&sources), ["a::inner -> b", "b -> a::inner"]);
}

#[test]
fn no_files_import_each_other() {
    let files = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let sources: Vec<(&str, &str)> = files
        .iter()
        .filter_map(|(path, bytes)| Some((path.to_str()?, str::from_utf8(bytes.as_ref()?).ok()?)))
        .filter(|(path, _)| path.ends_with(".rs") && !path.contains("/tests"))
        .collect();
    assert!(sources.len() > 100);
    let found = circles(&sources);
    assert!(
        found.is_empty(),
        "move the shared item out of this circle:\n{}",
        found.join("\n")
    );
}
