//! Where each part of the screen goes, at any size.

use crate::tui::{Mode, Model, Place};
use ratatui::layout::Rect;
/// From this width the detail flows into two columns.
const WIDE: u16 = 130;

#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub header: Rect,
    pub banner: Rect,
    pub list: Rect,
    /// The list's height when it is full and has the focus, and no banner is shown.
    pub most_rows: usize,
    /// The detail, or the whole of a text page.
    pub text: Rect,
    /// Where the detail goes on, beside its first column.
    pub more_text: Rect,
    pub divider: Rect,
    /// What a dialog covers: everything between the tabs and the footer.
    pub dialog: Rect,
    /// A message that is too long for the footer grows upwards.
    pub footer: Rect,
}

/// Cuts rows off the top of an area.
pub fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let height = u16::try_from(rows).unwrap_or(u16::MAX).min(area.height);
    let top = Rect { height, ..*area };
    area.y += height;
    area.height -= height;
    top
}

pub fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let kept = take_top(area, usize::from(area.height).saturating_sub(rows));
    std::mem::replace(area, kept)
}

/// How many of the rows that a list shares with its detail are the list's.
fn list_share(place: &Place, rows: usize, width: u16) -> usize {
    match place {
        Place::Timeline => rows * 3 / 4,
        Place::Bindings if width < WIDE => rows * 2 / 5,
        Place::Costs(_) | Place::History(_) if width < WIDE => rows / 2,
        Place::Jobs => rows * 2 / 3,
        _ if width >= WIDE => rows * 2 / 3,
        _ => rows * 3 / 5,
    }
}

impl Layout {
    pub fn of(model: &Model) -> Self {
        let view = &model.view;
        let mut rest = Rect::new(0, 0, model.size.0, model.size.1);
        let is_browsing = matches!(model.mode, Mode::Browse | Mode::Filter);
        let has_many_keys = is_browsing && !view.place.is_text() && !model.is_fleet();
        let has_two_rows = has_many_keys && model.size.1 >= 20;
        let footer = take_bottom(&mut rest, if has_two_rows { 2 } else { 1 });
        let mut dialog = rest;
        take_top(&mut dialog, 2);
        let header = take_top(&mut rest, 2 + super::notes::notes(model).len());
        let room = usize::from(rest.height);
        let banner_rows = view.page.as_ref().map_or(0, |page| page.banner.len());
        let banner = take_top(&mut rest, banner_rows.min(room / 4));
        let mut layout = Self {
            header,
            banner,
            dialog,
            footer,
            most_rows: list_share(&view.place, room, rest.width),
            ..Self::default()
        };
        if view.place.is_text() {
            layout.text = rest;
            return layout;
        }
        let rows = view.table().map_or(0, |table| table.total);
        let share = if view.on_detail {
            3
        } else {
            list_share(&view.place, rest.height.into(), rest.width)
        };
        layout.list = take_top(&mut rest, (rows + 1).max(4).min(share.max(2)));
        layout.text = rest;
        if rest.width >= WIDE && !matches!(view.place, Place::Costs(_)) {
            layout.text.width = (rest.width - 3) / 2;
            layout.divider = Rect {
                x: layout.text.right() + 1,
                width: 1,
                ..rest
            };
            layout.more_text = Rect {
                x: layout.text.right() + 3,
                ..layout.text
            };
        }
        layout
    }

    /// How many lines of the text are on screen at once.
    pub fn text_rows(&self) -> usize {
        usize::from(self.text.height) + usize::from(self.more_text.height)
    }
}
