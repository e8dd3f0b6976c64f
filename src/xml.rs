//! Parses XML from anywhere within fixed limits. Entities are never expanded, since a DTD is refused.

use std::ops::Range;

use roxmltree::{Document, Node, ParsingOptions};

/// The parser recurses into each element, so deeper nesting could overflow the stack.
const MAX_DEPTH: usize = 64;

pub fn parse(text: &str) -> Result<Document<'_>, String> {
    if depth(text) > MAX_DEPTH {
        return Err(format!("XML can nest {MAX_DEPTH} deep at most"));
    }
    Document::parse_with_options(text, ParsingOptions::default()).map_err(|error| match error {
        roxmltree::Error::DtdDetected => {
            "XML with a DTD is not read, since its entities can expand without end".into()
        }
        error => format!("not valid XML: {error}"),
    })
}

/// Returns how deep the elements nest, without recursing.
fn depth(mut rest: &str) -> usize {
    const NOT_ELEMENTS: [(&str, &str); 3] = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];
    let mut depth = 0_usize;
    let mut deepest = 0;
    while let Some((_, tag)) = rest.split_once('<') {
        if let Some((_, end)) = NOT_ELEMENTS.iter().find(|(start, _)| tag.starts_with(start)) {
            rest = tag.split_once(end).map_or("", |(_, after)| after);
            continue;
        }
        let Some(end) = end_of_tag(tag) else { return deepest + 1 };
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag[..end].ends_with('/') {
            depth += 1;
        }
        deepest = deepest.max(depth);
        rest = &tag[end..];
    }
    deepest
}

/// Returns the offset of the first `>` that is not within quotes.
fn end_of_tag(tag: &str) -> Option<usize> {
    let mut quote = None;
    for (offset, letter) in tag.char_indices() {
        match (quote, letter) {
            (None, '>') => return Some(offset),
            (None, '"' | '\'') => quote = Some(letter),
            (Some(opening), _) if letter == opening => quote = None,
            _ => {}
        }
    }
    None
}

/// Returns the text with each of these ranges replaced. They must not overlap.
pub fn edited(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let mut result = String::new();
    let mut done = 0;
    for (range, replacement) in edits {
        result.extend([&text[done..range.start], &replacement]);
        done = range.end;
    }
    result + &text[done..]
}

/// Changes to a document, which leave all else as it was written.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

/// An error has the node that could not be changed, and the cause.
pub type Edited<'a> = Result<(), (Node<'a, 'a>, String)>;

impl Edits {
    /// Replaces a text node, or an attribute's value.
    pub fn replace(&mut self, range: Range<usize>, value: &str) {
        let escaped =
            value.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('\'', "&apos;");
        self.0.push((range, escaped));
    }

    /// Sets the text of an element that has some.
    pub fn set_text(&mut self, element: Node, value: &str) {
        if let Some(text) = element.first_child().filter(|own| own.is_text() && own.text() != Some(value)) {
            self.replace(text.range(), value);
        }
    }

    /// Sets an attribute that the element has.
    pub fn set(&mut self, element: Node, name: &str, value: &str) {
        if let Some(attribute) = element.attribute_node(name).filter(|own| own.value() != value) {
            self.replace(attribute.range_value(), value);
        }
    }

    /// Removes a node, and the blank before it. Nothing inside it may have been changed.
    pub fn remove(&mut self, node: Node) {
        let blank = node
            .prev_sibling()
            .filter(|own| own.is_text() && own.text().is_some_and(|text| text.trim().is_empty()));
        self.0.push((blank.unwrap_or(node).range().start..node.range().end, String::new()));
    }

    /// Returns the new text, if there is any change. It is UTF-8, whatever the old declaration said.
    pub fn applied_to(mut self, text: &str) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        if text.starts_with("<?xml ")
            && let Some(end) = text.find("?>")
        {
            self.0.push((0..end, r#"<?xml version="1.0" encoding="utf-8""#.into()));
        }
        Some(edited(text, self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deep_nesting_is_refused_however_it_is_dressed() {
        assert!(parse("<a><b c='>'/><!-- <d> --><b/></a>").is_ok());
        for opening in ["<a>", "<a>/>", "<a b='/>'>", "<a><!--</a>-->", "<a><![CDATA[</a>]]>"] {
            assert!(parse(&opening.repeat(100_000)).unwrap_err().contains("deep"), "{opening}");
        }
        assert!(parse("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>").unwrap_err().contains("DTD"));
    }
}
