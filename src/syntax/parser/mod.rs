//! Tokens to a tree, by operator precedence.
//!
//! Unfinished operators and open brackets wait on stacks of their own, so nothing recurses.

mod groups;
mod operators;

use self::groups::{Enclosure, Group};
use self::operators::{Pending, Precedence, precedence};
use super::lexer::{Bracket, Token, tokenize};
use super::tree::Expr;
use super::{Binary, ExprId, ExprKind, Name, Target, Tree, Unary, error};
use crate::error::{Error, ErrorKind, Result, Span};
use crate::float_mode::DefaultFloatMode;
use crate::limits::Limits;

pub(crate) fn parse(text: &str, limits: &Limits) -> Result<Tree> {
    let most_bytes = limits.source_bytes.min(u32::MAX as usize);
    if text.len() > most_bytes {
        return Err(Error::past_limit(most_bytes, "bytes of source text"));
    }
    // Reading a float literal multiplies and divides.
    let _mode = DefaultFloatMode::enter();
    let tokens = tokenize(text, limits)?;
    let mut parser = Parser {
        text,
        limits,
        tokens: &tokens,
        next: 0,
        tree: Tree::default(),
        targets: Vec::new(),
        group: Group::new(Enclosure::Statement, Span::default()),
        outer: Vec::new(),
        nested_operators: 0,
        operations: 0,
    };
    let mut operand = None;
    while parser.next < tokens.len() {
        let (token, span) = parser.advance();
        operand = match operand {
            None => parser.before_operand(token, span)?,
            Some(operand) => parser.after_operand(operand, token, span)?,
        };
    }
    if parser.tree.statements.is_empty() {
        return Err(Error::new(ErrorKind::Syntax, "the expression is empty"));
    }
    Ok(parser.tree)
}

struct Parser<'a> {
    text: &'a str,
    limits: &'a Limits,
    tokens: &'a [(Token, Span)],
    next: usize,
    tree: Tree,
    /// What the current statement assigns to.
    targets: Vec<Target>,
    group: Group,
    outer: Vec<Group>,
    nested_operators: usize,
    operations: usize,
}

/// A finished expression that an operator may yet claim.
#[derive(Clone, Copy)]
struct Operand {
    id: ExprId,
    /// With any parentheses around it.
    span: Span,
    /// Whether a `&`, `|` or `^` stands in it, outside of all brackets.
    bare_bitwise: bool,
    /// The right side, if this is a comparison that a chain can continue.
    compared: Option<ExprId>,
}

impl Operand {
    fn plain(id: ExprId, span: Span) -> Operand {
        Operand { id, span, bare_bitwise: false, compared: None }
    }
}

/// Each step takes a token and returns the operand that is complete after it, if any is.
impl<'a> Parser<'a> {
    fn before_operand(&mut self, token: &Token, span: Span) -> Result<Option<Operand>> {
        let top = self.group.operators.last().map(Pending::precedence);
        let atom = match token {
            Token::Number(value) => ExprKind::Number(value.clone()),
            Token::Text(text) => ExprKind::Text(text.clone()),
            Token::None => ExprKind::None,
            Token::Ellipsis => ExprKind::Ellipsis,
            Token::Name(text) => return self.name(text, span),
            Token::Binary(Binary::Add) => return self.defer(Pending::Unary(Unary::Positive, span)),
            Token::Binary(Binary::Subtract) => {
                return self.defer(Pending::Unary(Unary::Negative, span));
            }
            Token::Unary(Unary::Not) if top > Some(Precedence::Not) => {
                let error = error("'not' cannot follow this operator", span);
                return Err(error.with_help("put it in parentheses: (not x)"));
            }
            Token::Unary(operator) => return self.defer(Pending::Unary(*operator, span)),
            Token::Open(Bracket::Round) => return self.open(Enclosure::Parentheses, span),
            Token::Open(Bracket::Square) => return self.open(Enclosure::List, span),
            Token::Colon | Token::Close(_) | Token::End
                if top.is_none() && self.group.keyword.is_none() =>
            {
                return self.delimiter(None, token, span);
            }
            Token::Comma if top.is_none() && !self.group.bounds.is_empty() => {
                return self.delimiter(None, token, span);
            }
            Token::Equals if top.is_none() && self.group.has_comma => {
                return self.delimiter(None, token, span);
            }
            _ => return Err(self.expected("a value", token, span)),
        };
        self.add(atom, span).map(Some)
    }

    fn after_operand(
        &mut self,
        operand: Operand,
        token: &Token,
        span: Span,
    ) -> Result<Option<Operand>> {
        match token {
            Token::Binary(Binary::Power) => self.defer(Pending::Binary(operand, Binary::Power)),
            Token::Binary(operator) => {
                let left = self.reduce(operand, precedence(*operator))?;
                self.defer(Pending::Binary(left, *operator))
            }
            Token::If => {
                let value = self.reduce(operand, Precedence::Or)?;
                if let Some(Pending::If(..)) = self.group.operators.last() {
                    return Err(self.expected("'else'", token, span));
                }
                self.defer(Pending::If(value, span))
            }
            Token::Else => {
                let condition = self.reduce(operand, Precedence::Or)?;
                let Some(Pending::If(value, _)) = self.group.operators.pop() else {
                    return Err(error("this 'else' has no 'if'", span));
                };
                self.group.operators.push(Pending::Else(value, condition.id));
                Ok(None)
            }
            Token::Dot => {
                let name = self.attribute_name(false)?;
                if let Some(open) = self.accept(&Token::Open(Bracket::Round)) {
                    return self.open(Enclosure::Call(name, Some(operand)), open);
                }
                let span = operand.span.to(name.span);
                self.add(ExprKind::Attribute(operand.id, name), span).map(Some)
            }
            Token::Open(Bracket::Square) => self.open(Enclosure::Index(operand), span),
            Token::Open(Bracket::Round) => {
                Err(error("only a function can be called", operand.span)
                    .with_help("a product needs its '*', as in 2*(a + b)"))
            }
            Token::Comma | Token::Colon | Token::Equals | Token::Close(_) | Token::End => {
                let item = self.reduce(operand, Precedence::Conditional)?;
                self.delimiter(Some(item.id), token, span)
            }
            _ => Err(self.expected("an operator", token, span)),
        }
    }

    /// A variable, the start of a call, or a keyword.
    fn name(&mut self, text: &str, span: Span) -> Result<Option<Operand>> {
        let name = if matches!(text, "np" | "numpy") && self.accept(&Token::Dot).is_some() {
            let name = self.attribute_name(true)?;
            Name { span: span.to(name.span), ..name }
        } else {
            Name { text: text.to_owned(), qualified: false, span }
        };
        if let Some(open) = self.accept(&Token::Open(Bracket::Round)) {
            return self.open(Enclosure::Call(name, None), open);
        }
        let starts_argument = matches!(self.group.enclosure, Enclosure::Call(..))
            && self.group.operators.is_empty()
            && self.group.keyword.is_none();
        if starts_argument && !name.qualified && self.accept(&Token::Equals).is_some() {
            self.group.keyword = Some(name);
            return Ok(None);
        }
        let span = name.span;
        self.add(ExprKind::Name(name), span).map(Some)
    }

    fn attribute_name(&mut self, qualified: bool) -> Result<Name> {
        match self.advance() {
            (Token::Name(text), span) => Ok(Name { text: text.clone(), qualified, span }),
            (token, span) => Err(self.expected("a name", token, span)),
        }
    }

    fn check_nesting(&self, depth: usize) -> Result<Option<Operand>> {
        if depth > self.limits.nesting {
            let error = Error::past_limit(self.limits.nesting, "levels of nesting");
            return Err(error.at(self.last_span()).with_help("name the parts: t = ...; ..."));
        }
        Ok(None)
    }

    fn add(&mut self, kind: ExprKind, span: Span) -> Result<Operand> {
        // The length of the text bounds the leaves.
        self.operations += usize::from(!matches!(kind, ExprKind::Name(_) | ExprKind::Number(_)));
        if self.operations > self.limits.nodes {
            return Err(Error::past_limit(self.limits.nodes, "nodes").at(self.last_span()));
        }
        self.tree.nodes.push(Expr { kind, span });
        Ok(Operand::plain(self.tree.nodes.len() - 1, span))
    }

    fn advance(&mut self) -> (&'a Token, Span) {
        let (token, span) = &self.tokens[self.next];
        self.next += 1;
        (token, *span)
    }

    fn accept(&mut self, token: &Token) -> Option<Span> {
        (self.tokens[self.next].0 == *token).then(|| self.advance().1)
    }

    fn last_span(&self) -> Span {
        self.tokens[self.next - 1].1
    }

    fn expected(&self, what: &str, token: &Token, span: Span) -> Error {
        let found = match (token, &self.text[span.range()]) {
            (_, "") => "the end of the expression".to_owned(),
            (_, "\n" | "\r") => "the end of the line".to_owned(),
            (Token::Number(_), _) => "a number".to_owned(),
            (Token::Text(_), _) => "a string".to_owned(),
            (Token::Name(_), _) => "a name".to_owned(),
            (_, text) => format!("'{text}'"),
        };
        let error = error(format!("expected {what}, found {found}"), span);
        match (self.group.operators.last(), token) {
            (Some(Pending::Binary(_, operator)), Token::Equals) if self.outer.is_empty() => {
                error.with_help(format!("write t = t {} x", operator.spelling().0))
            }
            _ if found.ends_with("line") => {
                error.with_help("to continue on the next line, put the expression in parentheses")
            }
            _ => error,
        }
    }
}
