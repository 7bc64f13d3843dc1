//! Splits a shell script into the words of its commands, without running or expanding anything.
//!
//! An agent's script can be anything, so every text gives an answer. A quote that is never closed runs to the end.

use std::iter::Peekable;
use std::str::Chars;

/// Scripts within scripts are followed this deep.
const DEEPEST: usize = 8;

/// Every command, in order. Then come those that a here-document or a quoted argument holds, since a shell may have
/// been given that to run. A word keeps the `$` of whatever the shell would fill in.
pub fn commands(script: &str) -> Vec<Vec<String>> {
    commands_at(script, 0)
}

fn commands_at(script: &str, depth: usize) -> Vec<Vec<String>> {
    let mut lexer = Lexer {
        letters: script.chars().peekable(),
        commands: Vec::new(),
        inner_scripts: Vec::new(),
    };
    lexer.read_list(depth, false);
    if depth < DEEPEST {
        for script in &lexer.inner_scripts {
            lexer.commands.extend(commands_at(script, depth + 1));
        }
    }
    lexer.commands
}

struct Lexer<'a> {
    letters: Peekable<Chars<'a>>,
    commands: Vec<Vec<String>>,
    inner_scripts: Vec<String>,
}

fn ends_a_word(letter: char) -> bool {
    letter.is_whitespace() || ";&|()<>".contains(letter)
}

impl Lexer<'_> {
    fn takes(&mut self, letter: char) -> bool {
        self.letters.next_if_eq(&letter).is_some()
    }

    /// Reads commands to the end, or to the bracket that closes a `$(`.
    fn read_list(&mut self, depth: usize, is_in_brackets: bool) {
        let mut words: Vec<String> = Vec::new();
        // The words that end the here-documents which begin on the next line.
        let mut closing_words = Vec::new();
        while let Some(&letter) = self.letters.peek() {
            if letter == '#' {
                while self.letters.next_if(|next| *next != '\n').is_some() {}
                continue;
            }
            if !ends_a_word(letter) {
                let word = self.read_word(depth);
                let is_descriptor =
                    matches!(word.as_deref(), Some("1" | "2")) && self.letters.peek() == Some(&'>');
                if !is_descriptor {
                    words.extend(word);
                }
                continue;
            }
            self.letters.next();
            match letter {
                '<' | '>' => closing_words.extend(self.read_redirection(letter, depth)),
                ')' if is_in_brackets => break,
                '\n' | ';' | '&' | '|' | '(' | ')' => self.finish_command(&mut words),
                _ => {}
            }
            if letter == '\n' {
                for closing in closing_words.drain(..) {
                    self.read_here_document(&closing);
                }
            }
        }
        self.finish_command(&mut words);
    }

    fn finish_command(&mut self, words: &mut Vec<String>) {
        let is_script_flag = |word: &String| ["-c", "-lc", "-ic"].contains(&word.as_str());
        if let Some(flag) = words.iter().position(is_script_flag) {
            self.inner_scripts.extend(words.get(flag + 1).cloned());
        }
        if !words.is_empty() {
            self.commands.push(std::mem::take(words));
        }
    }

    /// Passes over a redirection and its target. If it opens a here-document, returns the word that closes that.
    fn read_redirection(&mut self, first: char, depth: usize) -> Option<String> {
        let is_here_document = first == '<' && self.takes('<') && !self.takes('<');
        while self
            .letters
            .next_if(|next| ">&- \t".contains(*next))
            .is_some()
        {}
        let target = self.read_word(depth)?;
        is_here_document.then_some(target)
    }

    fn read_here_document(&mut self, closing: &str) {
        let mut body = String::new();
        while self.letters.peek().is_some() {
            let line: String = self
                .letters
                .by_ref()
                .take_while(|next| *next != '\n')
                .collect();
            if line.trim() == closing {
                break;
            }
            body += &line;
            body.push('\n');
        }
        self.inner_scripts.push(body);
    }

    /// `None` when there was only a line's continuation.
    fn read_word(&mut self, depth: usize) -> Option<String> {
        let mut word = String::new();
        let mut was_quoted = false;
        let mut is_in_quotes = false;
        while let Some(letter) = self
            .letters
            .next_if(|next| is_in_quotes || !ends_a_word(*next))
        {
            match letter {
                '"' => {
                    is_in_quotes = !is_in_quotes;
                    was_quoted = true;
                }
                '\'' if !is_in_quotes => {
                    word.extend(self.letters.by_ref().take_while(|next| *next != '\''));
                    was_quoted = true;
                }
                '\\' => match self.letters.next() {
                    Some('\n') | None => {}
                    Some(next) if is_in_quotes && !"\"\\$`".contains(next) => {
                        word.extend([letter, next])
                    }
                    Some(next) => word.push(next),
                },
                '$' if depth < DEEPEST && self.takes('(') => {
                    self.read_list(depth + 1, true);
                    word += "$()";
                }
                _ => word.push(letter),
            }
        }
        (was_quoted || !word.is_empty()).then_some(word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelt(script: &str) -> String {
        let commands: Vec<String> = commands(script)
            .iter()
            .map(|words| words.join(","))
            .collect();
        commands.join(" / ")
    }

    #[test]
    fn commands_end_at_lines_and_operators_but_not_within_quotes() {
        assert_eq!(
            spelt("a 'b; c';d \"e\\\"\\n\" ''&&f|g\nh \\\n i # it's"),
            "a,b; c / d,e\"\\n, / f / g / h,i"
        );
        assert_eq!(spelt("a b 2>&1 >/dev/null c <<<d"), "a,b,c");
        assert_eq!(spelt("bash -lc 'a b'"), "bash,-lc,a b / a,b");
    }

    #[test]
    fn a_quote_in_a_here_document_does_not_swallow_what_follows() {
        assert_eq!(
            spelt("cat >f <<-'END'\ndon't\n\tEND\na 'b'"),
            "cat / a,b / dont\n"
        );
        assert_eq!(
            spelt("a \"$(cat <<END\nit's)\nEND\n)\" b"),
            "cat / a,$(),b / its)\n"
        );
    }

    #[test]
    fn any_text_gives_an_answer() {
        for piece in ["$(", "\"$(", "<<a\n", "sh -c ", "'", "\\", ">", ")"] {
            let commands = commands(&format!("first\n{}", piece.repeat(2_000)));
            assert_eq!(commands[0], ["first"], "{piece}");
        }
    }
}
