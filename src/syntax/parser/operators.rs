//! Operators, which wait until their last operand is complete.

use super::{Operand, Parser};
use crate::error::{Error, Result, Span};
use crate::syntax::lexer::Token;
use crate::syntax::{Binary, ExprId, ExprKind, Unary, error};

/// An operator that lacks its last operand.
pub(super) enum Pending {
    Unary(Unary, Span),
    Binary(Operand, Binary),
    If(Operand, Span),
    Else(Operand, ExprId),
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Precedence {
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

pub(super) fn precedence(operator: Binary) -> Precedence {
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
    pub(super) fn precedence(&self) -> Precedence {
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

impl Parser<'_> {
    pub(super) fn defer(&mut self, operator: Pending) -> Result<Option<Operand>> {
        self.nested_operators += usize::from(operator.nests());
        self.group.operators.push(operator);
        self.check_nesting(self.nested_operators)
    }

    /// Completes the pending operators that bind at least as tightly as `loosest`.
    pub(super) fn reduce(&mut self, mut right: Operand, loosest: Precedence) -> Result<Operand> {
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
}
