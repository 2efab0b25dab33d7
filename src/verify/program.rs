//! A program in a form that is easy to grow and to cut down.

use std::fmt;

/// Terms, each after its operands, and those of them that are results.
#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    pub terms: Vec<Term>,
    pub results: Vec<usize>,
}

/// A piece of source text, where `$0`, `$1` and so on stand for other terms.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub form: String,
    pub operands: Vec<usize>,
}

impl Program {
    /// How many times the results, and the terms that they reach, mention each term.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.terms.len()];
        self.results.iter().for_each(|&result| uses[result] += 1);
        for (index, term) in self.terms.iter().enumerate().rev() {
            if uses[index] > 0 {
                term.operands.iter().for_each(|&operand| uses[operand] += 1);
            }
        }
        uses
    }
}

impl Term {
    pub fn leaf(form: String) -> Term {
        Term { form, operands: Vec::new() }
    }

    /// Whether this is a name or a call.
    fn starts_with_name(&self) -> bool {
        self.form.starts_with(char::is_alphabetic) && !self.form.starts_with("not ")
    }
}

/// The source text. A term that is used twice gets a statement of its own.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The text of each term, and whether an operator can take it without parentheses.
        let mut texts: Vec<(String, bool)> = Vec::new();
        for (index, (term, uses)) in self.terms.iter().zip(self.uses()).enumerate() {
            let mut text = term.form.clone();
            for (slot, &operand) in term.operands.iter().enumerate().filter(|_| uses > 0) {
                let (operand, bare) = &texts[operand];
                let bare = *bare || term.starts_with_name();
                let operand = if bare { operand.clone() } else { format!("({operand})") };
                text = text.replace(&format!("${slot}"), &operand);
            }
            texts.push(if uses > 1 && !term.operands.is_empty() {
                write!(f, "t{index} = {text}; ")?;
                (format!("t{index}"), true)
            } else {
                (text, term.starts_with_name())
            });
        }
        let results: Vec<&str> = self.results.iter().map(|&result| &*texts[result].0).collect();
        f.write_str(&results.join(", "))
    }
}
