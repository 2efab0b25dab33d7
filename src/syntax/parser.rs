//! Tokens to a tree, by operator precedence.
//!
//! Unfinished operators and open brackets wait on stacks of their own, so nothing recurses.

use std::mem::take;

use super::lexer::{Bracket, Token, tokenize};
use super::tree::{Expr, Statement};
use super::{Binary, Call, ExprId, ExprKind, Name, Target, Tree, Unary, error};
use crate::error::{Error, Result, Span};
use crate::options::Limits;

pub(crate) fn parse(text: &str, limits: &Limits) -> Result<Tree> {
    let most_bytes = limits.source_bytes.min(u32::MAX as usize);
    if text.len() > most_bytes {
        return Err(Error::past_limit(most_bytes, "bytes of source text"));
    }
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
        return Err(Error::new(crate::ErrorKind::Syntax, "the expression is empty"));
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

/// An operator that lacks its last operand.
enum Pending {
    Unary(Unary, Span),
    Binary(Operand, Binary),
    If(Operand, Span),
    Else(Operand, ExprId),
}

/// The inside of a pair of brackets, or a statement.
struct Group {
    enclosure: Enclosure,
    /// The opening bracket.
    open: Span,
    operators: Vec<Pending>,
    items: Vec<ExprId>,
    has_comma: bool,
    /// The parts of the current item that a colon has ended.
    bounds: Vec<Option<ExprId>>,
    /// The keyword of the current item.
    keyword: Option<Name>,
    keywords: Vec<(Name, ExprId)>,
}

enum Enclosure {
    Statement,
    Parentheses,
    List,
    Index(Operand),
    Call(Name, Option<Operand>),
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Sign,
    Power,
}

fn precedence(operator: Binary) -> Precedence {
    match operator {
        Binary::Or => Precedence::Or,
        Binary::And => Precedence::And,
        Binary::Compare(_) => Precedence::Comparison,
        Binary::BitOr => Precedence::BitOr,
        Binary::BitXor => Precedence::BitXor,
        Binary::BitAnd => Precedence::BitAnd,
        Binary::ShiftLeft | Binary::ShiftRight => Precedence::Shift,
        Binary::Add | Binary::Subtract => Precedence::Sum,
        Binary::Multiply | Binary::Divide | Binary::FloorDivide | Binary::Remainder => {
            Precedence::Product
        }
        Binary::Power => Precedence::Power,
    }
}

fn is_bitwise(operator: Binary) -> bool {
    matches!(operator, Binary::BitAnd | Binary::BitOr | Binary::BitXor)
}

impl Pending {
    fn precedence(&self) -> Precedence {
        match self {
            Pending::Unary(Unary::Not, _) => Precedence::Not,
            Pending::Unary(..) => Precedence::Sign,
            Pending::Binary(_, operator) => precedence(*operator),
            Pending::If(..) | Pending::Else(..) => Precedence::Conditional,
        }
    }

    /// Whether a run of this operator nests to the right, as `a ** b ** c` does.
    fn nests(&self) -> bool {
        !matches!(self, Pending::Binary(_, operator) if *operator != Binary::Power)
    }
}

impl Group {
    fn new(enclosure: Enclosure, open: Span) -> Group {
        Group {
            enclosure,
            open,
            operators: Vec::new(),
            items: Vec::new(),
            has_comma: false,
            bounds: Vec::new(),
            keyword: None,
            keywords: Vec::new(),
        }
    }

    fn closer(&self) -> Token {
        match self.enclosure {
            Enclosure::Statement => Token::End,
            Enclosure::Parentheses | Enclosure::Call(..) => Token::Close(Bracket::Round),
            Enclosure::List | Enclosure::Index(_) => Token::Close(Bracket::Square),
        }
    }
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

    fn defer(&mut self, operator: Pending) -> Result<Option<Operand>> {
        self.nested_operators += usize::from(operator.nests());
        self.group.operators.push(operator);
        self.check_nesting(self.nested_operators)
    }

    fn open(&mut self, enclosure: Enclosure, open: Span) -> Result<Option<Operand>> {
        self.outer.push(std::mem::replace(&mut self.group, Group::new(enclosure, open)));
        self.check_nesting(self.outer.len())
    }

    fn check_nesting(&self, depth: usize) -> Result<Option<Operand>> {
        if depth > self.limits.nesting {
            let error = Error::past_limit(self.limits.nesting, "levels of nesting");
            return Err(error.at(self.last_span()).with_help("name the parts: t = ...; ..."));
        }
        Ok(None)
    }

    /// Completes the pending operators that bind at least as tightly as `loosest`.
    fn reduce(&mut self, mut right: Operand, loosest: Precedence) -> Result<Operand> {
        while let Some(pending) = self.group.operators.pop_if(|top| top.precedence() >= loosest) {
            self.nested_operators -= usize::from(pending.nests());
            right = match pending {
                Pending::Unary(operator, span) => {
                    self.add(ExprKind::Unary(operator, right.id), span.to(right.span))?
                }
                Pending::Binary(left, operator) => self.binary(left, operator, right)?,
                Pending::Else(value, condition) => {
                    let kind = ExprKind::Conditional([condition, value.id, right.id]);
                    self.add(kind, value.span.to(right.span))?
                }
                Pending::If(_, span) => return Err(error("this 'if' has no 'else'", span)),
            };
        }
        Ok(right)
    }

    fn binary(&mut self, left: Operand, operator: Binary, right: Operand) -> Result<Operand> {
        let span = left.span.to(right.span);
        let is_comparison = matches!(operator, Binary::Compare(_));
        let bare_bitwise = is_bitwise(operator) || left.bare_bitwise || right.bare_bitwise;
        let kind = match left.compared {
            Some(_) if is_comparison && bare_bitwise => return Err(self.ambiguous_chain(span)),
            Some(middle) if is_comparison => {
                let pair_span = self.tree.nodes[middle].span.to(right.span);
                let pair = self.add(ExprKind::Binary(operator, middle, right.id), pair_span)?;
                ExprKind::Binary(Binary::And, left.id, pair.id)
            }
            _ => ExprKind::Binary(operator, left.id, right.id),
        };
        let compared = is_comparison.then_some(right.id);
        Ok(Operand { bare_bitwise, compared, ..self.add(kind, span)? })
    }

    /// Refuses `a > 0 & b < 1`, and spells out `(a > 0) & (b < 1)`.
    fn ambiguous_chain(&self, chain: Span) -> Error {
        let mut fixed = String::from("(");
        let mut span = chain;
        let mut part_start = chain.start as usize;
        let mut depth = 0;
        for (token, at) in self.tokens.iter().skip_while(|(_, at)| at.start < chain.start) {
            match token {
                Token::Open(_) => depth += 1,
                Token::Close(_) if depth > 0 => depth -= 1,
                Token::End => break,
                _ if depth > 0 => {}
                Token::Binary(operator) if is_bitwise(*operator) => {
                    let part = self.text[part_start..at.start as usize].trim();
                    fixed += &format!("{part}) {} (", operator.spelling().0);
                    part_start = at.end as usize;
                }
                Token::Close(_) | Token::Comma | Token::Colon | Token::Equals => break,
                Token::If | Token::Else | Token::Binary(Binary::And | Binary::Or) => break,
                _ => {}
            }
            span.end = at.end;
        }
        fixed += &format!("{})", self.text[part_start..span.end as usize].trim());
        let example = if fixed.len() <= 200 { &fixed } else { "(a > 0) & (b < 1)" };
        error("'&', '|' and '^' bind more tightly than the comparisons in this chain", span)
            .with_help(format!("add parentheses: {example}"))
    }

    /// A token that ends an item of the current group, or a part of a slice.
    fn delimiter(
        &mut self,
        item: Option<ExprId>,
        token: &Token,
        span: Span,
    ) -> Result<Option<Operand>> {
        let in_index = matches!(self.group.enclosure, Enclosure::Index(_));
        if *token == Token::Colon && in_index && self.group.bounds.len() < 2 {
            self.group.bounds.push(item);
            return Ok(None);
        }
        self.end_item(item)?;
        match token {
            Token::Comma => self.group.has_comma = true,
            Token::Equals if self.outer.is_empty() => self.end_target()?,
            Token::End if self.outer.is_empty() => self.end_statement(span)?,
            _ if *token == self.group.closer() => return self.close(span).map(Some),
            Token::End => return Err(error("this bracket is never closed", self.group.open)),
            Token::Close(_) => return Err(error("this bracket matches no opening one", span)),
            Token::Equals => return Err(error("unexpected '='", span).with_help(COMPARE_HELP)),
            _ => {
                return Err(error("unexpected ':'", span).with_help("a slice is x[start:stop:step]"));
            }
        }
        Ok(None)
    }

    fn end_item(&mut self, item: Option<ExprId>) -> Result<()> {
        let item = match take(&mut self.group.bounds)[..] {
            [] => item,
            [start] => Some(self.slice([start, item, None])?),
            [start, stop, ..] => Some(self.slice([start, stop, item])?),
        };
        let Some(item) = item else { return Ok(()) };
        match self.group.keyword.take() {
            Some(keyword) => self.group.keywords.push((keyword, item)),
            None if self.group.keywords.is_empty() => self.group.items.push(item),
            None => {
                let span = self.tree.nodes[item].span;
                return Err(error("an argument after a keyword needs a keyword too", span));
            }
        }
        Ok(())
    }

    fn slice(&mut self, bounds: [Option<ExprId>; 3]) -> Result<ExprId> {
        Ok(self.add(ExprKind::Slice(bounds), self.group.open.to(self.last_span()))?.id)
    }

    fn close(&mut self, close: Span) -> Result<Operand> {
        let outer = self.outer.pop().expect("a bracket is open");
        let Group { enclosure, open, mut items, has_comma, keywords, .. } =
            std::mem::replace(&mut self.group, outer);
        let span = open.to(close);
        match enclosure {
            Enclosure::List => self.add(ExprKind::List(items), span),
            Enclosure::Index(_) if items.is_empty() => Err(error("the index is missing", span)),
            Enclosure::Index(base) => {
                let index = self.join(items, has_comma, span)?;
                self.add(ExprKind::Index(base.id, index), base.span.to(close))
            }
            Enclosure::Call(name, receiver) => {
                let span = receiver.map_or(name.span, |receiver| receiver.span).to(close);
                items.splice(..0, receiver.map(|receiver| receiver.id));
                let call = Call { name, is_method: receiver.is_some(), arguments: items, keywords };
                self.add(ExprKind::Call(Box::new(call)), span)
            }
            _ => Ok(Operand::plain(self.join(items, has_comma, span)?, span)),
        }
    }

    /// The one item, or else a tuple.
    fn join(&mut self, items: Vec<ExprId>, has_comma: bool, span: Span) -> Result<ExprId> {
        match items[..] {
            [item] if !has_comma => Ok(item),
            _ => Ok(self.add(ExprKind::Tuple(items), span)?.id),
        }
    }

    /// What the statement holds since its start or its last `=`.
    fn statement_side(&mut self) -> Result<Option<ExprId>> {
        let (items, has_comma) = (take(&mut self.group.items), take(&mut self.group.has_comma));
        let (Some(&first), Some(&last)) = (items.first(), items.last()) else { return Ok(None) };
        let span = self.tree.nodes[first].span.to(self.tree.nodes[last].span);
        self.join(items, has_comma, span).map(Some)
    }

    fn end_target(&mut self) -> Result<()> {
        let side = self.statement_side()?.expect("an item or a comma came before the '='");
        let name = |&id: &ExprId| match &self.tree.nodes[id] {
            Expr { kind: ExprKind::Name(name), .. } if !name.qualified => Ok(name.text.clone()),
            other => {
                Err(error("only a name can be assigned to", other.span).with_help(COMPARE_HELP))
            }
        };
        self.targets.push(match &self.tree.nodes[side] {
            Expr { kind: ExprKind::Tuple(items) | ExprKind::List(items), span } => {
                Target::Unpack(items.iter().map(name).collect::<Result<_>>()?, *span)
            }
            _ => Target::Name(name(&side)?),
        });
        // A target is no use of its names.
        self.tree.nodes.truncate(self.tree.statements.last().map_or(0, |last| last.value + 1));
        Ok(())
    }

    fn end_statement(&mut self, end: Span) -> Result<()> {
        let targets = take(&mut self.targets);
        match self.statement_side()? {
            Some(value) => self.tree.statements.push(Statement { targets, value }),
            None if targets.is_empty() => {}
            None => return Err(self.expected("a value", &Token::End, end)),
        }
        Ok(())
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

const COMPARE_HELP: &str = "to compare, write '=='";
