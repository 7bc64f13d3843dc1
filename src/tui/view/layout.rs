//! Where each part of the screen goes, at any size.

use crate::tui::model::Model;
use crate::tui::place::Place;
use ratatui::layout::Rect;

/// From this width the detail sits beside the list.
const WIDE: u16 = 130;

#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub header: Rect,
    pub banner: Rect,
    pub list: Rect,
    /// The detail, or the whole of a text page.
    pub text: Rect,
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
    (area.y, area.height) = (area.y + height, area.height - height);
    top
}

pub fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let kept = take_top(area, usize::from(area.height).saturating_sub(rows));
    std::mem::replace(area, kept)
}

impl Layout {
    pub fn of(model: &Model) -> Self {
        let (view, mut rest) = (&model.view, Rect::new(0, 0, model.size.0, model.size.1));
        let footer = take_bottom(&mut rest, 1);
        let mut dialog = rest;
        take_top(&mut dialog, 2);
        let header = take_top(&mut rest, crate::tui::view::notes::header_rows(model));
        let room = usize::from(rest.height);
        let banner = take_top(
            &mut rest,
            view.page
                .as_ref()
                .map_or(0, |page| page.banner.len())
                .min(room / 4),
        );
        let mut layout = Self {
            header,
            banner,
            dialog,
            footer,
            ..Self::default()
        };
        if view.place.is_text() {
            layout.text = rest;
        } else if rest.width >= WIDE && view.place != Place::Timeline {
            let beside = rest.width / 5 * 2;
            layout.list = Rect {
                width: rest.width - beside - 3,
                ..rest
            };
            layout.divider = Rect {
                x: layout.list.right() + 1,
                width: 1,
                ..rest
            };
            layout.text = Rect {
                x: rest.right() - beside,
                width: beside,
                ..rest
            };
        } else {
            let rows = view
                .page
                .as_ref()
                .and_then(|page| page.table.as_ref())
                .map_or(0, |table| table.total);
            let share = match view.place {
                _ if view.on_detail => 3,
                Place::Timeline => usize::from(rest.height) * 3 / 4,
                _ => usize::from(rest.height) * 3 / 5,
            };
            layout.list = take_top(&mut rest, (rows + 1).max(4).min(share.max(2)));
            layout.text = rest;
        }
        layout
    }
}
