//! `steward init`.

use std::io::IsTerminal;

use super::*;
use crate::model::StoreKind;
use crate::setup::describe;

/// Print a setup that describes the live jobs and models
#[derive(Args)]
pub struct Arguments {
    /// The setup's syntax
    #[arg(long, default_value = "json")]
    format: SetupFormat,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { format } = arguments;
    let (setup, left_out) = describe::home(&context.reader);
    if let Some(problem) = context
        .reader
        .problems_in(&[StoreKind::Jobs, StoreKind::Config])
        .first()
    {
        return Err(
            Error::needs_operator(format!("the setup would be incomplete: {problem}"))
                .hint("Mend that file, or pick another profile with -p."),
        );
    }
    let redactor = &context.out.redactor;
    let text = match format {
        SetupFormat::Yaml if !context.out.json => {
            redactor.show_record(setup, crate::syntax::yaml_write::document)
        }
        _ => redactor
            .show_record(setup, |setup| format!("{setup:#}\n"))
            .inert_json(),
    };
    context.out.print(&text)?;
    for sentence in &left_out {
        context.out.say(&format!("steward: {sentence}"));
    }
    if std::io::stderr().is_terminal() {
        context
            .out
            .say("Next, let the saved file own these jobs: steward adopt --all --setup FILE");
    }
    Ok(Exit::Done)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum SetupFormat {
    Json,
    Yaml,
}
