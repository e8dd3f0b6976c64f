//! The boxes that HEIC, AVIF and JPEG XL files are made of.

pub type Kind = [u8; 4];

/// Takes the first box off the bytes, if it is whole, and returns its kind and its contents.
fn take_box<'a>(rest: &mut &'a [u8]) -> Option<(Kind, &'a [u8])> {
    let mut fields = Fields(rest);
    let len = fields.number(4)?;
    let kind = (fields.number(4)? as u32).to_be_bytes();
    let len = match len {
        0 => rest.len(),
        1 => fields.number(8)? as usize,
        len => len as usize,
    };
    let contents = rest.get(rest.len() - fields.0.len()..len)?;
    *rest = &rest[len..];
    Some((kind, contents))
}

/// Returns the kind and the contents of each box, until one is cut short.
pub fn boxes(mut rest: &[u8]) -> impl Iterator<Item = (Kind, &[u8])> {
    std::iter::from_fn(move || take_box(&mut rest))
}

/// Returns what follows the last whole box: one that was cut short, or data that a program appended.
pub fn after_boxes(mut rest: &[u8]) -> &[u8] {
    while take_box(&mut rest).is_some() {}
    rest
}

pub fn find<'a>(bytes: &'a [u8], wanted: &Kind) -> Option<&'a [u8]> {
    boxes(bytes).find(|(kind, _)| kind == wanted).map(|(_, contents)| contents)
}

/// Big-endian numbers that are read in turn.
pub struct Fields<'a>(pub &'a [u8]);

impl Fields<'_> {
    pub fn number(&mut self, bytes: usize) -> Option<u64> {
        Some(self.0.split_off(..bytes)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

/// Whether a file in the ISO base media format lists one of these brands.
pub fn has_brand(head: &[u8], wanted: &[&[u8; 4]]) -> bool {
    let [_, _, _, len, b'f', b't', b'y', b'p', brands @ ..] = head else { return false };
    let count = usize::from(*len).saturating_sub(8) / 4;
    brands.as_chunks::<4>().0.iter().take(count).any(|brand| wanted.contains(&brand))
}

/// Whether an AVIF or a HEIC says that it holds an animation.
pub fn has_sequence_brand(head: &[u8]) -> bool {
    has_brand(head, &[b"avis", b"msf1"])
}
