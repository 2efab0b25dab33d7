//! Brackets and statements, which collect items until they end.

use std::mem::take;

use super::operators::Pending;
use super::{Operand, Parser};
use crate::error::{Result, Span};
use crate::syntax::lexer::{Bracket, Token};
use crate::syntax::tree::{Expr, Statement};
use crate::syntax::{Call, ExprId, ExprKind, Name, Target, error};

const COMPARE_HELP: &str = "to compare, write '=='";

/// The inside of a pair of brackets, or a statement.
pub(super) struct Group {
    pub enclosure: Enclosure,
    /// The opening bracket.
    open: Span,
    pub operators: Vec<Pending>,
    items: Vec<ExprId>,
    pub has_comma: bool,
    /// The parts of the current item that a colon has ended.
    pub bounds: Vec<Option<ExprId>>,
    /// The keyword of the current item.
    pub keyword: Option<Name>,
    keywords: Vec<(Name, ExprId)>,
}

pub(super) enum Enclosure {
    Statement,
    Parentheses,
    List,
    Index(Operand),
    Call(Name, Option<Operand>),
}

impl Group {
    pub(super) fn new(enclosure: Enclosure, open: Span) -> Group {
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

impl Parser<'_> {
    pub(super) fn open(&mut self, enclosure: Enclosure, open: Span) -> Result<Option<Operand>> {
        self.outer.push(std::mem::replace(&mut self.group, Group::new(enclosure, open)));
        self.check_nesting(self.outer.len())
    }

    /// A token that ends an item of the current group, or a part of a slice.
    pub(super) fn delimiter(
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
                return Err(
                    error("unexpected ':'", span).with_help("a slice is x[start:stop:step]")
                );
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
            Expr { kind: ExprKind::Index(..), span } => {
                Err(error("the elements of an array cannot be assigned to", *span).with_help(
                    "write where(condition, new, x), or evaluate with a slice as the output",
                ))
            }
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
}
