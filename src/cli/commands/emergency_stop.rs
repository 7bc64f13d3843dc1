//! `steward emergency-stop`.

use super::*;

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
    let change = Change::EmergencyStop {
        profile: context.reader.home.scope_or_root(),
        engaged: arguments.action == Switch::Engage,
        reason: arguments.reason,
    };
    context.write(&Request::of(vec![change]), &arguments.consent)
}
