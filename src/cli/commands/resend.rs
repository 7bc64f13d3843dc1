//! `steward resend`.

use super::*;
use crate::query::fires;

/// Have the gateway send a fire's saved answer to the chats that did not get it
#[derive(Args)]
pub struct Arguments {
    /// A fire's id, or the start of one
    fire: String,
    /// Send it here instead: PLATFORM or PLATFORM:CHAT[:THREAD], separated by commas
    #[arg(long, value_name = "TARGET")]
    to: Option<String>,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { fire, to, consent } = arguments;
    let fire = fires::find(&context.reader, &fire)?;
    let change = Change::Resend {
        job: fire.job.clone(),
        fire: fire.key().into(),
        to,
    };
    context.write(&Request::of(vec![change]), &consent)
}
