//! What is wrong with chats: platforms that are down, turns that are stuck, and chats that differ from what they seem.
//!
//! These run for the first screen, so a session is read only for a chat whose routing entry gives a reason.

use super::finding::{Code, Finding, Severity};
use crate::home::Reader;
use crate::model::{Binding, Clock, DAY, Time};
use crate::query::bindings;
use crate::query::channels::{self, ChannelOutage, OutageKind};
use crate::query::chat_state::{self, OpenTurn};
use crate::query::scheduler::gateway_of;
use crate::text::{one_line, shell_word};

/// The subject of a `channel-down` that is about all of a gateway's platforms.
const WHOLE_GATEWAY: &str = "gateway";

pub(super) fn findings(reader: &Reader, clock: &Clock) -> Vec<Finding> {
    let mut findings = Vec::new();
    for outage in channels::outages(reader, clock.now) {
        let mut finding = channel_down(&outage, clock);
        if !reader.in_scope(&outage.owner) {
            // The profile in scope is told of another's bot only if one of its chats depends on it.
            let silenced = bindings::listed_where(reader, |chat| outage.silences(reader, chat));
            let Some(chat) = silenced.first() else {
                continue;
            };
            finding.profile = chat.profile.clone();
        }
        findings.push(finding);
    }
    for chat in bindings::listed_where(reader, |chat| may_have_findings(reader, chat)) {
        findings.extend(of_chat(reader, &chat, clock));
    }
    findings
}

fn may_have_findings(reader: &Reader, chat: &Binding) -> bool {
    let is_marked = chat.entry.as_ref().is_some_and(|entry| {
        entry.has_open_turn() || entry.pinned_model.is_some() || entry.approvals_off == Some(true)
    });
    is_marked || bindings::other_session_of_topic(reader, chat).is_some()
}

/// The findings that are about this chat alone, worst first.
pub fn of_chat(reader: &Reader, chat: &Binding, clock: &Clock) -> Vec<Finding> {
    let turn = chat_state::open_turn(reader, chat, clock.now).filter(|it| it.is_stuck(clock.now));
    let findings = [
        turn.map(|turn| stuck(reader, chat, &turn, clock)),
        misbound(reader, chat),
        pinned(reader, chat),
    ];
    findings.into_iter().flatten().collect()
}

/// An alert gives a cause without what follows from it, so a stalled scheduler's must say that chats are down too.
pub(super) fn tell_with_stalled_schedulers(
    reader: &Reader,
    of_chats: &[Finding],
    others: &mut [Finding],
) {
    for down in of_chats.iter().filter(|it| it.code == Code::ChannelDown) {
        let is_same_fault = |it: &&mut Finding| {
            it.code == Code::SchedulerStalled
                && it.profile == down.profile
                && it.cause == down.cause
        };
        for stalled in others.iter_mut().filter(is_same_fault) {
            stalled.message.push_str(", and no chat is answered");
            let gateway = reader
                .store(&down.profile)
                .map(|store| gateway_of(reader, store));
            if let Some(reason) = gateway.and_then(|it| it.vitals().exit_reason.as_ref()) {
                stalled.message += &format!(" ({})", one_line(reason));
            }
        }
    }
}

/// The ids that `channel-down` has for platforms that have not connected yet. A restart does not end such a finding.
pub(super) fn unsettled_platforms(reader: &Reader, now: Time) -> Vec<String> {
    let mut ids = Vec::new();
    for (_, store) in reader.stores_holding_scope() {
        let vitals = store.vitals();
        for (key, state) in &vitals.platform_states {
            if vitals.gateway_is_down(now) || matches!(&**state, "connecting" | "retrying") {
                let (owner, platform) = channels::owner_and_platform(store, key);
                let profile = reader.home.scope.as_ref().unwrap_or(&owner);
                ids.push(Finding::id_of(profile, Code::ChannelDown, "", platform));
            }
        }
    }
    ids
}

/// As `scheduler-stalled` names it, so that a dead gateway is one alert.
fn gateway_cause(gateway: &str) -> String {
    format!("the gateway of {gateway}")
}

pub fn channel_down(outage: &ChannelOutage, clock: &Clock) -> Finding {
    let platforms = outage.platforms.join(", ");
    let when = |word: &str| {
        outage
            .since
            .map_or(String::new(), |at| format!(" {word} {}", clock.short(at)))
    };
    let reason = outage
        .reason
        .as_ref()
        .map_or(String::new(), |it| format!(": {it}"));
    let gateway = if outage.gateway.is_root() {
        "hermes gateway".into()
    } else {
        format!("hermes -p {} gateway", shell_word(&outage.gateway))
    };
    let logs = format!("`steward logs -p {}`", shell_word(&outage.gateway));
    let unanswered = format!("so no chat is answered on {platforms}{reason}");
    let start = format!("Start it with `{gateway} start`. {logs} shows its last lines.");
    let (message, hint) = match outage.kind {
        OutageKind::Fatal => (
            format!(
                "{platforms} has been down{}, and Hermes has stopped trying{reason}",
                when("since")
            ),
            format!("Mend that, then run `{gateway} restart`. {logs} has more."),
        ),
        OutageKind::Retrying => (
            format!(
                "{platforms} has been down{}, and Hermes asks for attention{reason}",
                when("since")
            ),
            format!(
                "Hermes keeps trying. Check the token and the network; {logs} has each attempt."
            ),
        ),
        OutageKind::Died => (
            format!("the gateway died{}, {unanswered}", when("at about")),
            start,
        ),
        OutageKind::Exited => (
            format!("the gateway stopped{}, {unanswered}", when("at")),
            start,
        ),
        OutageKind::FailedToStart => (
            format!("the gateway failed to start, {unanswered}"),
            format!("Mend that, then run `{gateway} start`. {logs} has more."),
        ),
    };
    let finding = Finding {
        since: outage.since,
        ..Finding::new(&outage.owner, Code::ChannelDown, message, hint)
    };
    if outage.is_of_whole_gateway() {
        Finding {
            cause: Some(gateway_cause(&outage.gateway)),
            ..finding.about(WHOLE_GATEWAY)
        }
    } else {
        finding.about(platforms).quoting(outage.reason.as_deref())
    }
}

fn about_chat(chat: &Binding, code: Code, message: String, hint: String, text: &str) -> Finding {
    Finding {
        text_to_send: Some(text.into()),
        ..Finding::new(&chat.profile, code, message, hint)
            .about(chat.session_key.as_deref().unwrap_or_default())
    }
}

fn stuck(reader: &Reader, chat: &Binding, turn: &OpenTurn, clock: &Clock) -> Finding {
    let label = chat.label();
    let tools = match &turn.tools[..] {
        [] => String::new(),
        tools => format!(", in {}", tools.join(", ")),
    };
    let transcript = chat.session_id.as_ref().map_or(String::new(), |id| {
        format!(
            " `steward transcript {}` shows how far it got.",
            shell_word(id)
        )
    });
    let mut finding = if turn.is_running() {
        let idle = clock.distance(turn.last_progress);
        let message = format!("{label} is in a turn that has made no progress for {idle}{tools}");
        let hint = format!("Send `/stop` in that chat, and ask again.{transcript}");
        about_chat(chat, Code::ChatStuck, message, hint, "/stop")
    } else {
        let when = clock.short(turn.since);
        let message = format!(
            "{label} got no answer: its turn of {when} was cut short{tools}, and Hermes will not resume it"
        );
        let hint = format!("Ask again in that chat, or send `/new`.{transcript}");
        about_chat(chat, Code::ChatStuck, message, hint, "/new")
    };
    let gateway = chat_state::gateway(reader, chat);
    if gateway.vitals().gateway_is_down(clock.now) {
        finding.cause = Some(gateway_cause(&gateway.dir.name));
    }
    // Nobody waits a week for an answer, and only a new message would clear this.
    if !turn.is_running() && clock.now.since(turn.since) > 7 * DAY {
        finding.severity = Severity::Info;
    }
    finding
}

fn misbound(reader: &Reader, chat: &Binding) -> Option<Finding> {
    let named = chat.overridden_session()?;
    let next = chat.session_id.as_ref()?;
    let titled = |id: &str| {
        let session = reader
            .store(&chat.store)
            .and_then(|store| store.sessions(|it| it.get(id))?);
        match session.and_then(|it| it.title) {
            Some(title) => format!("\"{title}\" ({id})"),
            None => id.into(),
        }
    };
    let message = format!(
        "the next message of {} will go to {}, which its topic's own row names, and not to {}",
        chat.label(),
        titled(next),
        titled(named)
    );
    let text = format!("/topic {named}");
    let hint =
        format!("Send `{text}` in that topic to go on with the latter, or `/new` to start afresh.");
    Some(about_chat(chat, Code::ChatMisbound, message, hint, &text))
}

fn pinned(reader: &Reader, chat: &Binding) -> Option<Finding> {
    const APPROVALS: &str = "has approvals off, so dangerous commands run unasked";
    let has_approvals_off = chat.entry.as_ref()?.approvals_off == Some(true);
    let other_model = chat.pinned_model().and_then(|pin| {
        let usual = chat_state::configured_model(reader, chat).filter(|usual| usual != pin)?;
        Some((
            format!("keeps {pin}, chosen with /model, and not its profile's {usual}"),
            usual,
        ))
    });
    let (what, hint, text) = match (other_model, has_approvals_off) {
        (None, false) => return None,
        (None, true) => (
            APPROVALS.into(),
            "Send `/yolo` in that chat to turn them on again.".into(),
            "/yolo",
        ),
        (Some((keeps, usual)), false) => (
            keeps,
            format!("Send `/new` in that chat, or `/model {usual}` to keep the conversation."),
            "/new",
        ),
        (Some((keeps, _)), true) => (
            format!("{keeps}; it also {APPROVALS}"),
            "Send `/new` in that chat, which undoes both. A restart undoes neither.".into(),
            "/new",
        ),
    };
    Some(about_chat(
        chat,
        Code::ChatPinned,
        format!("{} {what}", chat.label()),
        hint,
        text,
    ))
}
