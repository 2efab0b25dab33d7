//! Functions that are written in the language, and copied in wherever they are called.

use super::Definitions;
use super::resolve::{Program, Term, TermId, resolve};
use crate::error::{Error, ErrorKind, Result, Span};
use crate::limits::Limits;
use crate::syntax;

#[derive(Debug)]
pub(super) struct Template {
    pub parameters: Vec<String>,
    body: Program,
    /// The parameter that each of the body's inputs is.
    places: Vec<usize>,
}

impl Template {
    pub fn parse(
        parameters: Vec<String>,
        body: &str,
        definitions: &Definitions,
    ) -> Result<Template> {
        let names: Vec<&str> = parameters.iter().map(String::as_str).collect();
        if let Some((_, name)) = names.iter().enumerate().find(|(at, it)| names[..*at].contains(it))
        {
            return Err(Error::new(ErrorKind::Value, format!("two parameters are named '{name}'")));
        }
        let limits = Limits::default();
        let body = resolve(&syntax::parse(body, &limits)?, &names, definitions, &limits)?;
        let place = |input: &String| {
            names.iter().position(|name| name == input).ok_or_else(|| body.undefined(input, &names))
        };
        let places = body.inputs.iter().map(place).collect::<Result<_>>()?;
        Ok(Template { parameters, body, places })
    }
}

impl Program {
    /// The value of `template` on `arguments`. Errors within it point at `span`.
    pub fn inline(
        &mut self,
        template: &Template,
        arguments: &[TermId],
        span: Span,
        limits: &Limits,
    ) -> Result<TermId> {
        let Program { terms, results, returns_tuple, .. } = &template.body;
        self.charge(terms.iter().map(|(term, _)| term.children().len().max(1)).sum(), limits)?;
        let mut copies = Vec::with_capacity(terms.len());
        for (term, _) in terms {
            copies.push(match term {
                &Term::Input(input) => arguments[template.places[input]],
                _ => self.add(term.renumbered(|child| copies[child]), span),
            });
        }
        Ok(match returns_tuple {
            true => self.add(Term::Tuple(results.iter().map(|&it| copies[it]).collect()), span),
            false => copies[results[0]],
        })
    }
}
