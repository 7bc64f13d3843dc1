//! The reader thread. The newest request wins; between requests it looks for changes.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::{Ask, Msg, News, Page};

const POLL: Duration = Duration::from_millis(500);

const PROGRESS_GAP: Duration = Duration::from_millis(200);
/// Slower work waits until the operator has been still for this long.
const STILL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Stale {
    pub page: bool,
    pub plan: bool,
    pub news: Option<News>,
}

/// A home's screens, or a fleet's.
pub trait PageSource: Send + 'static {
    fn poll(&mut self, is_idle: bool) -> Stale;
    fn answer(&mut self, ask: &Ask) -> Page;
    /// Does a little of what is left: first the filtering and sorting of an unfinished page, and after the next
    /// answer the rows that keys may bring into view. Says whether there is more of it.
    fn work(&mut self, _last: &Ask) -> bool {
        false
    }
}

/// A page whose list is still being filtered or sorted.
struct Unfinished {
    answered: Instant,
    /// The home changed, and the operator asked for nothing. The old rows stay until the new ones are all there.
    is_refresh: bool,
}

pub fn serve(mut source: impl PageSource, asks: &Receiver<Ask>, out: &Sender<Msg>) -> Option<()> {
    source.poll(false);
    let mut last = None::<Ask>;
    let mut polled = Instant::now();
    let mut asked = Instant::now();
    let mut unfinished = None::<Unfinished>;
    let mut has_work = false;
    loop {
        let patience = if has_work {
            Duration::ZERO
        } else {
            POLL.saturating_sub(polled.elapsed())
        };
        let is_asked = match asks.recv_timeout(patience) {
            Ok(ask) => {
                last = asks.try_iter().last().or(Some(ask));
                asked = Instant::now();
                true
            }
            Err(RecvTimeoutError::Timeout) => false,
            Err(RecvTimeoutError::Disconnected) => return None,
        };

        // A key is answered first, unless keys have kept us from looking for a while.
        // A change would start an unfinished sort again, and on a busy home it might never end.
        let mut is_stale = false;
        if unfinished.is_none() && polled.elapsed() >= if is_asked { 2 * POLL } else { POLL } {
            let stale = source.poll(last.is_some() && asked.elapsed() >= STILL);
            polled = Instant::now();
            is_stale = stale.page;
            if let Some(news) = stale.news {
                out.send(Msg::News(news)).ok()?;
            }
            if stale.plan {
                out.send(Msg::Replan).ok()?;
            }
        }

        let Some(ask) = &mut last else { continue };
        if !is_asked && !is_stale {
            has_work = has_work && source.work(ask);
            let is_due = |it: &Unfinished| {
                !has_work || !it.is_refresh && it.answered.elapsed() >= PROGRESS_GAP
            };
            if !unfinished.as_ref().is_some_and(is_due) {
                continue;
            }
        }

        crate::failpoint::reach("read-page");
        let page = source.answer(ask);
        // Reading ahead is for an operator who is scrolling, and a busy home would otherwise cause it all day.
        has_work = is_asked || page.is_unfinished || unfinished.is_some();
        let is_refresh = !is_asked && unfinished.is_none_or(|it| it.is_refresh);
        unfinished = page.is_unfinished.then(|| Unfinished {
            answered: Instant::now(),
            is_refresh,
        });
        if page.is_unfinished && is_refresh {
            continue;
        }
        if page.choices.is_some() {
            ask.form_for = None;
        }
        if let Some(table) = &page.table {
            ask.index = table.selected;
            ask.key = table.row(table.selected).map(|row| row.key);
        }
        out.send(Msg::Page(Box::new(page))).ok()?;
    }
}
