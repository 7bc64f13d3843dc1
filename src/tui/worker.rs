//! The reader thread. The newest request wins; between requests it looks for changes.

use crate::tui::model::Msg;
use crate::tui::page::{Ask, News, Page};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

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
    /// Does a little of the work for the rows that the next keys may bring into view, and says whether any is left.
    fn read_ahead(&mut self, _last: &Ask) -> bool {
        false
    }
}

pub fn serve(mut source: impl PageSource, asks: &Receiver<Ask>, out: &Sender<Msg>) -> Option<()> {
    source.poll(false);
    let mut last = None::<Ask>;
    let mut polled = Instant::now();
    let mut asked = Instant::now();
    // When the last page was sent, while it is unfinished.
    let mut unfinished_since = None::<Instant>;
    let mut was_preview = false;
    let mut may_read_ahead = false;
    loop {
        let patience = if unfinished_since.is_some() || may_read_ahead {
            Duration::ZERO
        } else {
            POLL.saturating_sub(polled.elapsed())
        };
        let mut wanted = match asks.recv_timeout(patience) {
            Ok(ask) => {
                last = asks.try_iter().last().or(Some(ask));
                asked = Instant::now();
                may_read_ahead = true;
                true
            }
            Err(RecvTimeoutError::Timeout) => false,
            Err(RecvTimeoutError::Disconnected) => return None,
        };
        // A key is answered first, unless keys have kept us from looking for a while.
        // A change would start an unfinished sort again, and on a busy home it might never end.
        if unfinished_since.is_none() && polled.elapsed() >= if wanted { 2 * POLL } else { POLL } {
            let stale = source.poll(last.is_some() && asked.elapsed() >= STILL);
            if let Some(news) = stale.news {
                out.send(Msg::News(news)).ok()?;
            }
            polled = Instant::now();
            wanted |= stale.page;
            if stale.plan {
                out.send(Msg::Replan).ok()?;
            }
        }
        if (wanted || unfinished_since.is_some())
            && let Some(ask) = &mut last
        {
            crate::failpoint::reach("read-page");
            let page = source.answer(ask);
            if page.choices.is_some() {
                ask.form_for = None;
            }
            if let Some(table) = page.table.as_ref().filter(|_| !page.is_preview) {
                ask.index = table.selected;
                ask.key = table.row(table.selected).map(|row| row.key);
            }
            if wanted
                || !page.is_unfinished
                || page.choices.is_some()
                || std::mem::replace(&mut was_preview, false)
                || unfinished_since.is_none_or(|sent| sent.elapsed() >= PROGRESS_GAP)
            {
                unfinished_since = page.is_unfinished.then(Instant::now);
                was_preview = page.is_preview;
                out.send(Msg::Page(Box::new(page))).ok()?;
            }
        } else if may_read_ahead {
            may_read_ahead = last.as_ref().is_some_and(|ask| source.read_ahead(ask));
        }
    }
}
