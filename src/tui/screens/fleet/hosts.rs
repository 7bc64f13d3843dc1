//! A row for each host, worst first.

use super::table::{describe_finding, table};
use crate::remote::survey::{Host, HostStatus};
use crate::tui::screens::*;

pub fn page(hosts: &[Host], scene: &Scene<'_, ()>, ask: &Ask) -> Page {
    let (table, selected) = table(
        Items::of(hosts.to_vec(), |host| key_of(&host.host)),
        scene,
        ask,
    );
    let mut doc = Doc::new(ask.text_width, scene.redactor);
    let mut links = Links::default();
    if let Some(host) = selected {
        doc.rule(&host.host);
        if host.findings.is_empty() {
            doc.text(Tone::Plain, &host.message);
        }
        for finding in &host.findings {
            describe_finding(&mut doc, finding);
        }
        if host.status != HostStatus::NoSteward {
            doc.text(Tone::Dim, "Its cost is that of its jobs, without chats.");
        }
        let open = match host.status {
            HostStatus::NoSteward => Response::Explain(host.message.clone()),
            _ => Response::OpenHost(host.host.clone()),
        };
        links.offer(KeyAction::Open, "open its Steward", open);
        links.copyable("host", Some(&host.host));
    }
    links.go(KeyAction::Job, "all jobs", Place::Jobs);
    let page = Page {
        title: "Hosts".into(),
        table: Some(table),
        text: doc.lines,
        ..Page::default()
    };
    page.with_links(links, scene.redactor)
}
