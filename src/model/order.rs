//! What a list is sorted by.

use std::cmp::Ordering;

use super::Time;

#[derive(Clone, Debug, PartialEq)]
pub enum SortKey {
    Number(f64),
    /// In lower case.
    Text(Box<str>),
    Missing,
}

impl SortKey {
    pub fn of_text(text: &str) -> Self {
        match text.trim() {
            "" | "-" => Self::Missing,
            text => Self::Text(text.to_lowercase().into()),
        }
    }

    /// What is missing comes last in either direction.
    pub fn compare(&self, other: &Self, is_descending: bool) -> Ordering {
        let rising = match (self, other) {
            (Self::Missing, _) | (_, Self::Missing) => {
                return (*self == Self::Missing).cmp(&(*other == Self::Missing));
            }
            (Self::Number(one), Self::Number(other)) => one.total_cmp(other),
            (Self::Text(one), Self::Text(other)) => one.cmp(other),
            (Self::Number(_), Self::Text(_)) => Ordering::Less,
            (Self::Text(_), Self::Number(_)) => Ordering::Greater,
        };
        if is_descending {
            rising.reverse()
        } else {
            rising
        }
    }
}

impl From<Option<f64>> for SortKey {
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::Missing, Self::Number)
    }
}

impl From<Option<Time>> for SortKey {
    fn from(at: Option<Time>) -> Self {
        at.map(Time::epoch).into()
    }
}
