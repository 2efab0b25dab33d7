//! Errors, and the spans of source text that they point at.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How many variables a message describes.
const MOST_FACTS: usize = 6;

/// A range of bytes in the source text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(bytes: Range<usize>) -> Span {
        Span { start: bytes.start as u32, end: bytes.end as u32 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The class of an [`Error`]. Most are named after the exception that Python would raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not an expression of the language.
    Syntax,
    /// A function or variable is unknown.
    Name,
    /// An operation is not defined for its operands' dtypes or arguments.
    Type,
    /// Shapes or values do not fit an operation.
    Value,
    /// A number does not fit the type that it must take.
    Overflow,
    /// Arithmetic on scalars alone divides by zero.
    ZeroDivision,
    /// An index is out of range.
    Index,
    /// An axis is out of range.
    Axis,
    /// An array is too large to allocate.
    Memory,
    /// The input is past one of the [`Limits`](crate::Limits).
    Limit,
    /// The caller stopped the evaluation.
    Interrupted,
    /// Compiled code was asked for, and this CPU or this process cannot run any.
    Unsupported,
    /// The engine could not compile a valid expression.
    Internal,
}

/// What went wrong, where in the expression, and how to fix it if that is known.
///
/// ```
/// let error = numfuse::Expression::new("1 + sqr(x)").unwrap_err();
/// assert_eq!((error.kind(), error.span()), (numfuse::ErrorKind::Name, Some(4..7)));
/// assert_eq!(error.message(), "unknown function 'sqr': did you mean 'sqrt'?");
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    span: Option<Span>,
    excerpt: Option<Excerpt>,
}

/// The part of one line of the text that an error shows.
#[derive(Clone)]
struct Excerpt {
    line_number: usize,
    text: String,
    marked: Range<usize>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        let message = message.into();
        Error(Box::new(Details { kind, message, help: None, span: None, excerpt: None }))
    }

    /// The error for going past a limit, where `what` is a plural such as "dimensions".
    pub(crate) fn past_limit(limit: impl fmt::Display, what: &str) -> Error {
        Error::new(ErrorKind::Limit, format!("the limit of {limit} {what} is exceeded"))
    }

    pub(crate) fn interrupted() -> Error {
        Error::new(ErrorKind::Interrupted, "the evaluation was interrupted")
    }

    /// The error for compiled code, where none can run for this `reason`.
    pub(crate) fn cannot_compile(reason: &str) -> Error {
        Error::new(ErrorKind::Unsupported, format!("compiled code cannot run, because {reason}"))
            .with_help("choose the backend 'auto' or 'interpreter'")
    }

    /// Points the error at `span`, unless it already points somewhere more exact.
    pub(crate) fn at(mut self, span: Span) -> Error {
        self.0.span.get_or_insert(span);
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Error {
        self.0.help = Some(help.into());
        self
    }

    /// Ends the message with facts about the variables, such as "x is float32".
    pub(crate) fn with_facts(mut self, facts: impl IntoIterator<Item = String>) -> Error {
        let facts: Vec<String> = facts.into_iter().take(MOST_FACTS).collect();
        if !facts.is_empty() {
            self.0.message += &format!(" ({})", facts.join(", "));
        }
        self
    }

    /// Replaces the fact "`name` is ...", if the message has one, with "`name` is `what`".
    pub(crate) fn restating(mut self, name: &str, what: impl fmt::Display) -> Error {
        let message = &mut self.0.message;
        let name = abridged(name);
        let opening = ['(', ' '].into_iter().map(|before| format!("{before}{name} is "));
        let start = opening.filter_map(|it| Some(message.rfind(&it)? + it.len())).max();
        if let Some(start) = start
            && let Some(length) = message[start..].find([',', ')'])
        {
            message.replace_range(start..start + length, &what.to_string());
        }
        self
    }

    /// Attaches the text that the span refers to.
    pub(crate) fn in_text(mut self, text: &str) -> Error {
        if let Some(span) = self.span() {
            self.0.excerpt.get_or_insert_with(|| Excerpt::new(text, span));
        }
        self
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, without the excerpt of the expression that `Display` adds.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How to fix it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The bytes of the expression that are at fault.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.map(Span::range)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        if let Some(excerpt) = &self.0.excerpt {
            write!(f, "\n{excerpt}")?;
        }
        self.help().map_or(Ok(()), |help| write!(f, "\nhelp: {help}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} error: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

impl Excerpt {
    /// The line where `span` starts, cut down to what fits a terminal.
    fn new(text: &str, span: Range<usize>) -> Excerpt {
        const CONTEXT: usize = 36;
        const LINE_ENDS: [char; 2] = ['\n', '\r'];
        let (earlier, rest) = text.split_at(span.start);
        let before = earlier.rsplit(LINE_ENDS).next().unwrap_or_default();
        let rest = rest.split(LINE_ENDS).next().unwrap_or_default();
        let (marked, after) = rest.split_at(span.len().min(rest.len()));

        let before = shorten(before.trim_start_matches('\u{feff}'), 0, CONTEXT);
        let marked = shorten(marked, CONTEXT / 2, CONTEXT / 2);
        Excerpt {
            line_number: earlier.matches('\n').count() + 1,
            text: format!("{before}{marked}{}", shorten(after, CONTEXT, 0)),
            marked: before.len()..before.len() + marked.len(),
        }
    }
}

/// A name from the text, as a message shows it. Only the length of the text bounds its own.
pub(crate) fn abridged(name: &str) -> String {
    shorten(name, 24, 16)
}

/// `text` with no more than its `first` and `last` characters, unless that would save little.
fn shorten(text: &str, first: usize, last: usize) -> String {
    let starts = || text.char_indices().map(|(start, _)| start).chain([text.len()]);
    match (starts().nth(first), starts().nth_back(last)) {
        (Some(cut), Some(resume)) if resume > cut + 24 => {
            format!("{}...{}", &text[..cut], &text[resume..])
        }
        _ => text.to_owned(),
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = AnnotationKind::Primary.span(self.marked.clone());
        let snippet = Snippet::source(&self.text).line_start(self.line_number).annotation(mark);
        let report = [Group::with_level(Level::ERROR).element(snippet)];
        // The line is short enough already, so the renderer is given no cause to cut it again.
        f.write_str(&Renderer::plain().term_width(1000).render(&report))
    }
}
