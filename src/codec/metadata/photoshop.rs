//! Photoshop's image resources, which JPEG and TIFF can hold.

use super::captions;
use crate::image::metadata::Metadata;
use crate::image::metadata::loss::Loss;

const IPTC: u16 = 1028;
const THUMBNAILS: [u16; 2] = [1033, 1036];
/// Saved paths, such as the outline by which a product is cut out.
const PATHS: std::ops::RangeInclusive<u16> = 2000..=2997;

/// Returns each resource's number and data.
fn resources(mut rest: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let (&number, after) = rest.strip_prefix(b"8BIM")?.split_first_chunk()?;
        // The name and the data are each padded to an even length.
        let (&len, after) = after.get((usize::from(*after.first()?) + 2) & !1..)?.split_first_chunk()?;
        let (data, after) = after.split_at_checked(u32::from_be_bytes(len) as usize)?;
        rest = after.get(data.len() % 2..).unwrap_or_default();
        Some((u16::from_be_bytes(number), data))
    })
}

/// Keeps the IPTC. Most of the others are the settings of Photoshop's windows and printer.
pub fn absorb(bytes: &[u8], metadata: &mut Metadata) {
    for (number, data) in resources(bytes) {
        if number == IPTC && metadata.captions.iptc.is_none() {
            captions::absorb_iptc(data, metadata);
        } else if THUMBNAILS.contains(&number) {
            metadata.leave_out(Loss::Thumbnail);
        } else if PATHS.contains(&number) {
            metadata.leave_out(Loss::Description("Photoshop paths"));
        }
    }
}
