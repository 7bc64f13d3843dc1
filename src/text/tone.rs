//! How much a piece of text stands out. The interface gives each tone a colour.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    #[default]
    Plain,
    Dim,
    /// The line that a heading stands in.
    Rule,
    Strong,
    Accent,
    Good,
    Warn,
    Bad,
    /// An error's own word, which must outshout every warning.
    Alarm,
    Added,
    Removed,
    /// A search hit.
    Hit,
}
