//! References that are made from the argument definitions: completions, the man page and `docs/commands.md`.

use crate::cli::Exit;
use crate::cli::args::Cli;
use crate::cli::output::Out;
use crate::model::error::Error;
use crate::model::error::Result;
use clap::CommandFactory;

pub fn completions(shell: clap_complete::Shell, out: &mut Out) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "steward", &mut script);
    out.raw(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
}

pub fn man(out: &mut Out) -> Result<Exit> {
    let mut page = Vec::new();
    clap_mangen::Man::new(Cli::command()).render(&mut page).map_err(Error::printing)?;
    out.raw(&String::from_utf8_lossy(&page)).map(|()| Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn section(command: &clap::Command, path: &str, page: &mut String) {
        let arguments: Vec<_> =
            command.get_arguments().filter(|argument| path == "steward" || !argument.is_global_set()).collect();
        *page += &format!("\n## `{path}`\n\n{}.\n", command.get_about().unwrap().to_string().trim_end_matches('.'));
        *page += if arguments.is_empty() { "" } else { "\n| Argument | Meaning |\n|---|---|\n" };
        for argument in arguments {
            let value = argument
                .get_value_names()
                .map_or(argument.get_id().as_str().to_uppercase(), |names| names[0].to_string());
            let choices: Vec<_> =
                argument.get_possible_values().iter().map(|choice| choice.get_name().to_owned()).collect();
            let value = if choices.is_empty() { value } else { choices.join("\\|") };
            let short = argument.get_short().map_or(String::new(), |short| format!("-{short}, "));
            let spelling = match argument.get_long() {
                Some(long) if argument.get_action().takes_values() && !argument.is_require_equals_set() => {
                    format!("{short}--{long} {value}")
                }
                Some(long) => format!("{short}--{long}"),
                None if argument.is_required_set() => value,
                None => format!("[{value}]"),
            };
            let default = argument
                .get_default_values()
                .first()
                .map_or(String::new(), |default| format!(" (default: {})", default.display()));
            let variable = argument.get_env().map_or(String::new(), |name| format!(" (`{}`)", name.display()));
            *page += &format!("| `{spelling}` | {}{default}{variable} |\n", argument.get_help().unwrap());
        }
        command.get_subcommands().for_each(|inner| section(inner, &format!("{path} {}", inner.get_name()), page));
    }

    #[test]
    fn the_command_reference_is_current() {
        let mut page =
            "# Commands\n\nGenerated from the argument definitions; `UPDATE_DOCS=1 cargo test` rewrites it. \
            The options of `steward` itself work on every command.\n"
                .to_owned();
        section(&Cli::command(), "steward", &mut page);
        crate::assert_doc_is_current("docs/commands.md", &page);
    }
}
