//! What URDF and MJCF share as XML. Faults are found here, where they still have a line, since the libraries that
//! read the two formats report none.

use gambol_scene::Diagnostic;
use roxmltree::{Document, Node};

use crate::text;

/// Elements inside one another. Every parser involved recurses.
pub(super) const MAX_DEPTH: usize = 128;

pub(super) fn parse(text: &str) -> Result<Document<'_>, Diagnostic> {
    if depth(text) > MAX_DEPTH {
        return Err(Diagnostic::error(format!("elements are nested deeper than the limit of {MAX_DEPTH}")));
    }
    Document::parse(text).map_err(|cause| {
        let place = cause.pos();
        let line: usize = text.split_inclusive('\n').take(place.row as usize - 1).map(str::len).sum();
        let column: usize = text[line..].chars().take(place.col as usize - 1).map(char::len_utf8).sum();
        Diagnostic::error(format!("the XML is malformed: {cause}")).at_span(text, line + column..line + column)
    })
}

/// The deepest nesting of tags.
fn depth(text: &str) -> usize {
    let mut rest = text;
    let mut open = 0_usize;
    let mut deepest = 0;
    while let Some((_, tag)) = rest.split_once('<') {
        let opaque = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];
        if let Some((start, end)) = opaque.into_iter().find(|(start, _)| tag.starts_with(start)) {
            rest = tag[start.len()..].split_once(end).map_or("", |(_, after)| after);
            continue;
        }
        let mut quote = None;
        let end = tag.find(|c| {
            match quote {
                None if c == '"' || c == '\'' => quote = Some(c),
                Some(opening) if opening == c => quote = None,
                _ => {}
            }
            quote.is_none() && c == '>'
        });
        let Some(end) = end else { break };
        if tag.starts_with('/') {
            open = open.saturating_sub(1);
        } else if !tag[..end].ends_with('/') {
            open += 1;
            deepest = deepest.max(open);
        }
        rest = &tag[end..];
    }
    deepest
}

/// Points a message at an element's name.
pub(super) fn at(element: Node, message: Diagnostic) -> Diagnostic {
    let text = element.document().input_text();
    let start = element.range().start;
    let length = text[start..].find(|c: char| c.is_whitespace() || c == '>' || c == '/').unwrap_or(0);
    message.at_span(text, start..start + length)
}

/// Checks that each of these attributes, where the element has it, holds so many finite numbers.
pub(super) fn check_numbers(
    element: Node,
    rules: &[(&str, std::ops::RangeInclusive<usize>)],
) -> Result<(), Diagnostic> {
    for attribute in element.attributes() {
        let Some((name, counts)) = rules.iter().find(|(name, _)| *name == attribute.name()) else { continue };
        let words = || attribute.value().split_whitespace();
        let is_number = |word| text::number(word).is_some_and(|number| (number as f32).is_finite());
        if !counts.contains(&words().count()) || !words().all(is_number) {
            let wanted = match (counts.start(), counts.end()) {
                (1, 1) => "a finite number".to_owned(),
                (least, most) if least == most => format!("{most} finite numbers"),
                (least, most) => format!("{least} to {most} finite numbers"),
            };
            let fault = Diagnostic::error(format!("\"{name}\" takes {wanted}"));
            return Err(fault.at_span(element.document().input_text(), attribute.range()));
        }
    }
    Ok(())
}

/// An attribute's text, if it is exactly so many numbers.
pub(super) fn numbers<const N: usize>(text: &str) -> Option<[f64; N]> {
    let numbers: Option<Vec<f64>> = text.split_whitespace().map(|word| word.parse().ok()).collect();
    numbers?.try_into().ok()
}
