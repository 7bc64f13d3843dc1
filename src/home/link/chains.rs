//! Reads the chain behind a fire's first session, once, and what the fire used by it.

use rayon::prelude::*;

use super::linked_fire::LinkedFire;
use crate::home::reader::Reader;
use crate::model::{ArchivedFire, Chain, FirstSession, SessionId, Time, Usage};

pub fn chain_of<'a>(reader: &Reader, session: &'a FirstSession) -> Option<&'a Chain> {
    if session.is_unread() {
        read_chains(reader, [session]);
    }
    session.chain.get()?.as_deref()
}

/// Makes [`chain_of`] quick for all of these, which are in one database, with one request.
pub fn read_chains<'a>(reader: &Reader, sessions: impl IntoIterator<Item = &'a FirstSession>) {
    let unread: Vec<_> = sessions.into_iter().filter(|it| it.is_unread()).collect();
    let Some(first) = unread.first() else { return };
    let ids: Vec<&SessionId> = unread.iter().map(|session| &session.id).collect();
    let mut chains = reader
        .store(&first.store)
        .and_then(|store| store.sessions(|sessions| sessions.chains(&ids)))
        .into_iter()
        .flatten();
    for session in unread {
        let chain = chains.next().flatten();
        session.chain.get_or_init(|| chain.map(Box::new));
    }
}

impl FirstSession {
    fn is_unread(&self) -> bool {
        self.chain.get().is_none()
    }
}

/// When a chain ended, or else when its agent last spoke.
pub fn last_activity(reader: &Reader, session: &FirstSession) -> Option<Time> {
    let chain = chain_of(reader, session)?;
    let last_spoke = || {
        reader
            .store(&session.store)?
            .sessions(|sessions| sessions.last_spoke(chain.last()))?
    };
    chain.ended.or_else(last_spoke)
}

impl LinkedFire {
    pub fn chain(&self, reader: &Reader) -> Option<&Chain> {
        chain_of(reader, self.session.as_ref()?)
    }

    /// The archive's record of it, if Hermes has pruned some of its sessions since.
    fn fuller_record(&self, reader: &Reader) -> Option<&ArchivedFire> {
        let archived = self.archived.as_deref()?;
        let in_home = self.chain(reader).map(|chain| chain.usage.total().tokens);
        (archived.usage.tokens > in_home.unwrap_or_default()).then_some(archived)
    }

    /// What its sessions used, with their delegates and auxiliary calls.
    pub fn usage(&self, reader: &Reader) -> Usage {
        match (self.fuller_record(reader), self.chain(reader)) {
            (Some(archived), _) => archived.usage,
            (None, Some(chain)) => chain.usage.total(),
            (None, None) => Usage::default(),
        }
    }

    /// The same for each model. It is empty when the fire's own model did all the work.
    pub fn split(&self, reader: &Reader) -> &[(Option<String>, Usage)] {
        match (self.fuller_record(reader), self.chain(reader)) {
            (Some(archived), _) => &archived.by_model.0,
            (None, Some(chain)) if chain.usage.0.len() > 1 => &chain.usage.0,
            (None, _) => &[],
        }
    }

    /// What it adds to a sum of fires, in which each session counts once.
    pub fn spent(&self, reader: &Reader) -> Usage {
        if self.shares_session {
            Usage::default()
        } else {
            self.usage(reader)
        }
    }

    pub fn model(&self, reader: &Reader) -> Option<&str> {
        let in_home = self.chain(reader).and_then(|chain| chain.model.as_deref());
        in_home.or_else(|| self.archived.as_ref()?.model.as_deref())
    }
}

/// Reads these fires' sessions together, which is much quicker than when each fire is asked for its own.
pub fn read_sessions<'a>(reader: &Reader, fires: impl IntoIterator<Item = &'a LinkedFire>) {
    const ROWS_A_REQUEST: usize = 500;
    let sessions = fires.into_iter().filter_map(|fire| fire.session.as_deref());
    let mut unread: Vec<_> = sessions.filter(|session| session.is_unread()).collect();
    // Neighbours in an index are on one page of it.
    unread.sort_unstable_by_key(|session| (&session.store, &session.id));
    let by_store = unread.chunk_by(|one, other| one.store == other.store);
    let requests: Vec<_> = by_store
        .flat_map(|own| own.chunks(ROWS_A_REQUEST))
        .collect();
    requests
        .into_par_iter()
        .for_each(|request| read_chains(reader, request.iter().copied()));
}
