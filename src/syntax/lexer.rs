//! Text to tokens.

use unicode_ident::{is_xid_continue, is_xid_start};
use unicode_normalization::UnicodeNormalization;

use super::{Binary, Comparison, Unary, number};
use crate::error::{Error, ErrorKind, Result, Span};
use crate::limits::Limits;
use crate::value::Scalar;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Number(Scalar),
    Text(String),
    Name(String),
    None,
    Ellipsis,
    /// `+` and `-` are always this, and the parser tells when they are signs.
    Binary(Binary),
    Unary(Unary),
    If,
    Else,
    Open(Bracket),
    Close(Bracket),
    Comma,
    Colon,
    Dot,
    Equals,
    /// A semicolon, a new line outside of brackets, or the end of the text.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bracket {
    Round,
    Square,
}

/// Python's keywords that mean nothing here, and so can be no name either.
const RESERVED: &[&str] = &[
    "as", "assert", "async", "await", "break", "class", "continue", "def", "del", "elif", "except",
    "finally", "for", "from", "global", "import", "in", "is", "lambda", "nonlocal", "pass",
    "raise", "return", "try", "while", "with", "yield",
];

/// The tokens of `text`, the last of which is an `End`.
pub(super) fn tokenize(text: &str, limits: &Limits) -> Result<Vec<(Token, Span)>> {
    let mut tokens: Vec<(Token, Span)> = Vec::new();
    let mut depth = 0usize;
    let mut start = 0;
    loop {
        start += blank_length(&text[start..], depth > 0);
        if start == text.len() {
            let end = tokens.last().map_or(0, |(_, span)| span.end);
            tokens.push((Token::End, Span { start: end, end }));
            return Ok(tokens);
        }
        let (token, length) = next_token(&text[start..], limits);
        let span = Span::new(start..start + length);
        let token = token.map_err(|error| error.at(span))?;
        match token {
            Token::Open(_) => depth += 1,
            Token::Close(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
        tokens.push((token, span));
        start += length;
    }
}

/// The length of the spaces, comments and line continuations that `text` starts with.
fn blank_length(text: &str, in_brackets: bool) -> usize {
    let is_newline = |c| c == '\n' || c == '\r';
    let is_blank =
        |c: char| c.is_whitespace() && (in_brackets || !is_newline(c)) || c == '\u{feff}';
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(is_blank);
        if rest.starts_with('#') {
            rest = rest.trim_start_matches(|c| !is_newline(c));
        } else if let Some(next) =
            ["\\\r\n", "\\\n", "\\\r"].iter().find_map(|s| rest.strip_prefix(s))
        {
            rest = next;
        } else {
            return text.len() - rest.len();
        }
    }
}

/// The token that `text` starts with, and the length of the token or of the fault.
fn next_token(text: &str, limits: &Limits) -> (Result<Token>, usize) {
    let first = text.chars().next().expect("the text is not empty");
    if let [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] = text.as_bytes() {
        let length = number::length(text);
        (number::value(&text[..length], limits).map(Token::Number), length)
    } else if first == '_' || is_xid_start(first) {
        let length = text.find(|c| !is_xid_continue(c)).unwrap_or(text.len());
        (word(&text[..length]), length)
    } else if first == '"' || first == '\'' {
        match text[1..].find([first, '\n', '\r']).filter(|&end| text[1 + end..].starts_with(first))
        {
            Some(end) => (Ok(Token::Text(text[1..=end].to_owned())), end + 2),
            None => (Err(Error::new(ErrorKind::Syntax, "this string is never closed")), 1),
        }
    } else if let Some((token, length)) = symbol(text.as_bytes()) {
        (Ok(token), length)
    } else {
        stray(text, first)
    }
}

fn word(word: &str) -> Result<Token> {
    Ok(match word {
        "True" => Token::Number(Scalar::Bool(true)),
        "False" => Token::Number(Scalar::Bool(false)),
        "None" => Token::None,
        "and" => Token::Binary(Binary::And),
        "or" => Token::Binary(Binary::Or),
        "not" => Token::Unary(Unary::Not),
        "if" => Token::If,
        "else" => Token::Else,
        _ if RESERVED.contains(&word) => {
            let message = format!("Python's '{word}' is not supported, and cannot be a name");
            return Err(Error::new(ErrorKind::Syntax, message));
        }
        _ if word.is_ascii() => Token::Name(word.to_owned()),
        _ => Token::Name(word.nfkc().collect()),
    })
}

fn symbol(text: &[u8]) -> Option<(Token, usize)> {
    let compare = |comparison| Token::Binary(Binary::Compare(comparison));
    Some(match text {
        [b'&', b'&', ..] | [b'|', b'|', ..] => return None,
        [b'.', b'.', b'.', ..] => (Token::Ellipsis, 3),
        [b'*', b'*', ..] => (Token::Binary(Binary::Power), 2),
        [b'/', b'/', ..] => (Token::Binary(Binary::FloorDivide), 2),
        [b'<', b'<', ..] => (Token::Binary(Binary::ShiftLeft), 2),
        [b'>', b'>', ..] => (Token::Binary(Binary::ShiftRight), 2),
        [b'=', b'=', ..] => (compare(Comparison::Equal), 2),
        [b'!', b'=', ..] => (compare(Comparison::NotEqual), 2),
        [b'<', b'=', ..] => (compare(Comparison::LessEqual), 2),
        [b'>', b'=', ..] => (compare(Comparison::GreaterEqual), 2),
        _ => {
            let token = match text[0] {
                b'<' => compare(Comparison::Less),
                b'>' => compare(Comparison::Greater),
                b'+' => Token::Binary(Binary::Add),
                b'-' => Token::Binary(Binary::Subtract),
                b'*' => Token::Binary(Binary::Multiply),
                b'/' => Token::Binary(Binary::Divide),
                b'%' => Token::Binary(Binary::Remainder),
                b'&' => Token::Binary(Binary::BitAnd),
                b'|' => Token::Binary(Binary::BitOr),
                b'^' => Token::Binary(Binary::BitXor),
                b'~' => Token::Unary(Unary::Invert),
                b'(' => Token::Open(Bracket::Round),
                b')' => Token::Close(Bracket::Round),
                b'[' => Token::Open(Bracket::Square),
                b']' => Token::Close(Bracket::Square),
                b',' => Token::Comma,
                b':' => Token::Colon,
                b'.' => Token::Dot,
                b'=' => Token::Equals,
                b';' | b'\n' | b'\r' => Token::End,
                _ => return None,
            };
            (token, 1)
        }
    })
}

/// Refuses what is no token, with the likely intent where another language or a paste shows it.
fn stray(text: &str, first: char) -> (Result<Token>, usize) {
    let length = if matches!(first, '&' | '|') { 2 } else { first.len_utf8() };
    let shown = text[..length].escape_debug().to_string().replace(r"\\", r"\");
    let error = Error::new(ErrorKind::Syntax, format!("unexpected '{shown}'"));
    let help = match first {
        '&' => "write 'and', or a single '&'",
        '|' => "write 'or', or a single '|'",
        '!' => "write 'not' or '~'",
        '?' => "write 'a if condition else b', or where(condition, a, b)",
        '@' => "there is no matrix product; '*' multiplies element by element",
        '\\' => "a backslash continues a line only at its very end",
        '−' | '–' | '—' => "write '-'",
        '×' | '·' | '⋅' => "write '*'",
        '÷' => "write '/'",
        '≤' => "write '<='",
        '≥' => "write '>='",
        '≠' => "write '!='",
        '²' | '³' => "write a power with '**'",
        '‘' | '’' | '“' | '”' => "write plain quotes",
        _ => return (Err(error), length),
    };
    (Err(error.with_help(help)), length)
}
