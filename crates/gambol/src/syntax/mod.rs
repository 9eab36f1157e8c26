//! Scene text as a tree of statements, each with its place.

mod origin;
mod screen;
#[cfg(feature = "view")]
mod source_map;

use std::ops::Range;
use std::sync::Arc;

use gambol_scene::Diagnostic;

use crate::error::Optionally;
use kdl::{KdlDocument, KdlEntry, KdlNode, KdlValue};

pub(crate) use origin::{Origin, SourceText};
use screen::screen;
#[cfg(feature = "view")]
pub(crate) use source_map::SourceMap;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Number(f64),
    Flag(bool),
    Text(String),
}

/// A value, bare or after `key=`.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// The key, and where it is written.
    pub(crate) key: Option<(String, Origin)>,
    pub(crate) value: Literal,
    /// Where the value is written.
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub(crate) keyword: String,
    /// Where the keyword is written.
    pub(crate) origin: Origin,
    pub(crate) entries: Vec<Entry>,
    pub(crate) children: Arc<[Statement]>,
}

pub(crate) fn parse(source: SourceText) -> Result<Arc<[Statement]>, Vec<Diagnostic>> {
    let mut reader = Reader { source: Arc::new(source), faults: Vec::new() };
    let screened = screen(&reader.source.text).map_err(|errors| {
        let located = errors.into_iter().map(|it| reader.origin(it.span).error(it.message).with_help(it.help));
        located.collect::<Vec<_>>()
    })?;
    let document = KdlDocument::parse_v2(&screened).map_err(|error| {
        // The parser's recovery makes later faults unreliable.
        let first = error.diagnostics.into_iter().take(1).map(|fault| {
            let cause = fault.message.unwrap_or_else(|| "unexpected text".to_owned());
            let at = reader.origin(fault.span.offset()..fault.span.offset() + fault.span.len());
            at.error(format!("this is not valid KDL: {cause}")).maybe_with_help(fault.help)
        });
        first.collect::<Vec<_>>()
    })?;
    let statements = reader.block(&document);
    if reader.faults.is_empty() { Ok(statements) } else { Err(reader.faults) }
}

struct Reader {
    source: Arc<SourceText>,
    faults: Vec<Diagnostic>,
}

impl Reader {
    fn origin(&self, span: Range<usize>) -> Origin {
        Origin { source: Some(self.source.clone()), span }
    }

    fn block(&mut self, document: &KdlDocument) -> Arc<[Statement]> {
        document.nodes().iter().map(|node| self.statement(node)).collect()
    }

    fn statement(&mut self, node: &KdlNode) -> Statement {
        let span = node.name().span();
        let origin = self.origin(span.offset()..span.offset() + span.len());
        if node.ty().is_some() || node.entries().iter().any(|entry| entry.ty().is_some()) {
            self.faults.push(origin.error("scene files have no type annotations").with_help("quote an expression"));
        }
        let entries: Vec<Entry> = node.entries().iter().map(|entry| self.entry(entry)).collect();
        let mut keys: Vec<&(String, Origin)> = entries.iter().filter_map(|entry| entry.key.as_ref()).collect();
        keys.sort_by_key(|key| &key.0);
        if let Some([_, (key, again)]) = keys.array_windows().find(|[a, b]| a.0 == b.0) {
            self.faults.push(again.error(format!("{key} is given twice")));
        }
        let children = node.children().map(|children| self.block(children)).unwrap_or_default();
        Statement { keyword: node.name().value().to_owned(), origin, entries, children }
    }

    fn entry(&mut self, entry: &KdlEntry) -> Entry {
        let end = entry.span().offset() + entry.span().len();
        let written = entry.format().map_or(entry.span().len(), |format| format.value_repr.len());
        let origin = self.origin(end.saturating_sub(written)..end);
        let key = entry.name().map(|key| {
            (key.value().to_owned(), self.origin(key.span().offset()..key.span().offset() + key.span().len()))
        });
        let value = match entry.value() {
            KdlValue::String(text) => Literal::Text(text.clone()),
            KdlValue::Integer(number) => Literal::Number(*number as f64),
            KdlValue::Float(number) => Literal::Number(*number),
            KdlValue::Bool(flag) => Literal::Flag(*flag),
            KdlValue::Null => {
                self.faults.push(origin.error("#null is not a value").with_help("leave it out for the default"));
                Literal::Flag(false)
            }
        };
        Entry { key, value, origin }
    }
}
