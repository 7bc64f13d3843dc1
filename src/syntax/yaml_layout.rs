//! Where PyYAML and our parser differ: indentation within a value, tabs and repeated anchors.

use std::collections::HashSet;

#[derive(Default)]
pub struct Layout {
    /// PyYAML lets a quoted or bracketed value go on at any indentation. This has such lines moved right.
    pub indented: String,
    /// The first line with a tab outside quotes, comments and blocks.
    pub bare_tab: Option<usize>,
    pub repeated_anchor: Option<usize>,
    anchors: HashSet<String>,
    quote: Option<char>,
    brackets: usize,
    /// Where the open quote or the outermost bracket is.
    column: usize,
}

impl Layout {
    pub fn of(text: &str) -> Self {
        // `block` is the indentation of the line that began a `|` or `>` block.
        let mut layout = Self::default();
        let mut block = None;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            let depth = line.len() - line.trim_start_matches(' ').len();
            if (layout.quote.is_some() || layout.brackets > 0)
                && layout.indented.len() < 2 * text.len() + 4_096
            {
                layout
                    .indented
                    .extend(std::iter::repeat_n(' ', layout.column + 1));
            }
            layout.indented += line;
            if block.is_none_or(|outer| depth <= outer && !line.trim().is_empty()) {
                block = layout.scan(line, number).then_some(depth);
            }
        }
        layout
    }

    /// Follows one line, and returns whether it begins a block of text.
    fn scan(&mut self, line: &str, number: usize) -> bool {
        let mut letters = line.char_indices().peekable();
        let mut at_value = true;
        while let Some((at, letter)) = letters.next() {
            let before_space = letters.peek().is_none_or(|(_, next)| next.is_whitespace());
            if self.quote.is_none() && self.brackets == 0 {
                self.column = at;
            }
            match (self.quote, letter) {
                (Some('"'), '\\') => _ = letters.next(),
                // A doubled single quote closes and opens again.
                (Some(quote), _) => self.quote = Some(quote).filter(|quote| *quote != letter),
                (None, '#') if at == 0 || line[..at].ends_with(char::is_whitespace) => break,
                (None, '"' | '\'') if at_value => self.quote = Some(letter),
                (None, '|' | '>') if at_value && self.brackets == 0 => return true,
                (None, '\t') => _ = self.bare_tab.get_or_insert(number),
                (None, '&' | '!') if at_value => {
                    let name =
                        std::iter::from_fn(|| letters.next_if(|(_, next)| !next.is_whitespace()));
                    let name: String = name.map(|(_, letter)| letter).collect();
                    if letter == '&' && !name.is_empty() && !self.anchors.insert(name) {
                        self.repeated_anchor.get_or_insert(number);
                    }
                }
                (None, '[' | '{') if at_value => self.brackets += 1,
                (None, ']' | '}') => {
                    self.brackets = self.brackets.saturating_sub(1);
                    at_value = false;
                }
                (None, ',') => at_value = self.brackets > 0,
                (None, ':') => at_value |= before_space,
                (None, '-') => at_value &= before_space,
                _ => at_value &= letter.is_whitespace(),
            }
        }
        false
    }
}
