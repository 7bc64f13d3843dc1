//! `steward emergency-stop`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::ConsentFlags;
use crate::engine::Request;
use crate::model::error::Result;
use crate::model::ids::ProfileName;
use crate::plan::change::Change;
use clap::{Args, ValueEnum};

/// Engage or lift Hermes's emergency stop: the root's, which holds every profile, unless -p names another
#[derive(Args)]
pub struct Arguments {
    /// What to do
    action: Switch,
    /// Why it is engaged
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    consent: ConsentFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Switch {
    Engage,
    Lift,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments {
        action,
        reason,
        consent,
    } = arguments;
    let profile = context
        .reader
        .home
        .scope
        .clone()
        .unwrap_or_else(ProfileName::root);
    let change = Change::EmergencyStop {
        profile,
        engaged: action == Switch::Engage,
        reason,
    };
    context.write(&Request::of(vec![change]), &consent)
}
