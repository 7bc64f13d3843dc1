//! A column's heading, and a cell with the value that it sorts by.

use crate::model::{Clock, SortKey, Time, Usage};
use crate::text::quantity;
use crate::text::table::Extent;
use crate::text::tone::Tone;

#[derive(Clone, Copy, Debug)]
pub struct Heading {
    pub extent: Extent,
    pub shown_on: ShownOn,
    pub role: Role,
    /// A screen sorts by it from the largest down, until that is reversed.
    pub starts_falling: bool,
    /// What a filter or a sort calls it, if not by the first word of its title.
    name: Option<&'static str>,
}

/// Every column can be filtered and sorted by, wherever it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShownOn {
    Both,
    Screen,
    Command,
}

/// Marks a column whose cells a screen may replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// It is left out when there is only one profile to show.
    Profile,
    Job,
    State,
    /// It has more to say in the interface, such as what is staged or new.
    Remark,
}

/// A column that is never cut. Those of a lower rank are kept when there is not room for all.
pub const fn rigid(title: &'static str, rank: u8) -> Heading {
    Heading {
        extent: Extent {
            title,
            rank,
            narrowest: None,
        },
        shown_on: ShownOn::Both,
        role: Role::Plain,
        starts_falling: false,
        name: None,
    }
}

pub const fn elastic(title: &'static str, rank: u8, narrowest: usize) -> Heading {
    let mut heading = rigid(title, rank);
    heading.extent.narrowest = Some(narrowest);
    heading
}

impl Heading {
    pub const fn profile(rank: u8) -> Self {
        elastic("PROFILE", rank, 8).role(Role::Profile)
    }

    pub const fn only(self, shown_on: ShownOn) -> Self {
        Self { shown_on, ..self }
    }

    pub const fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub const fn falling(self) -> Self {
        Self {
            starts_falling: true,
            ..self
        }
    }

    pub const fn named(self, name: &'static str) -> Self {
        Self {
            name: Some(name),
            ..self
        }
    }

    /// Empty for a column that has no title.
    pub fn name(&self) -> String {
        self.name
            .map(Into::into)
            .or_else(|| title_words(self.extent.title).next())
            .unwrap_or_default()
    }

    /// By its name, or by its whole title with anything between the words: `cost`, `cost-7d` or `COST_7D`.
    pub fn is_called(&self, typed: &str) -> bool {
        let is_word = typed.starts_with(char::is_alphanumeric);
        is_word
            && (typed.eq_ignore_ascii_case(&self.name())
                || title_words(typed).eq(title_words(self.extent.title)))
    }
}

fn title_words(title: &str) -> impl Iterator<Item = String> {
    title
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// Its text is not masked yet.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub pieces: Vec<(Tone, String)>,
    key: Option<SortKey>,
    /// Its start alone names the item.
    pub is_id: bool,
}

impl Cell {
    pub fn new(tone: Tone, text: impl ToString) -> Self {
        Self::from_iter([(tone, text.to_string())])
    }

    pub fn plain(text: impl ToString) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn dim(text: impl ToString) -> Self {
        Self::new(Tone::Dim, text)
    }

    pub fn id(id: &str) -> Self {
        Self {
            is_id: true,
            ..Self::dim(id)
        }
    }

    /// Empty where there is no text.
    pub fn optional(tone: Tone, text: Option<impl ToString>) -> Self {
        text.map_or_else(Self::default, |text| Self::new(tone, text))
    }

    pub fn time(at: impl Into<Option<Time>>, clock: &Clock) -> Self {
        let at = at.into();
        Self::optional(Tone::Plain, at.map(|at| clock.short(at))).sorted_by(at)
    }

    pub fn count(tone: Tone, count: usize) -> Self {
        Self::new(tone, count).sorted_by(Some(count as f64))
    }

    pub fn tokens(tone: Tone, tokens: u64) -> Self {
        Self::new(tone, quantity(tokens)).sorted_by(Some(tokens as f64))
    }

    pub fn cost(usage: Usage) -> Self {
        Self::plain(usage.cost_cell()).sorted_by(usage.cost_usd)
    }

    /// For a cell whose text does not sort, such as a time.
    pub fn sorted_by(self, key: impl Into<SortKey>) -> Self {
        Self {
            key: Some(key.into()),
            ..self
        }
    }

    pub fn sorted_as(self, text: Option<&str>) -> Self {
        self.sorted_by(SortKey::of_text(text.unwrap_or_default()))
    }

    pub fn text(&self) -> String {
        self.pieces.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn sort_key(&self) -> SortKey {
        self.key
            .clone()
            .unwrap_or_else(|| SortKey::of_text(&self.text()))
    }
}

impl FromIterator<(Tone, String)> for Cell {
    fn from_iter<I: IntoIterator<Item = (Tone, String)>>(pieces: I) -> Self {
        Self {
            pieces: pieces.into_iter().collect(),
            ..Self::default()
        }
    }
}
