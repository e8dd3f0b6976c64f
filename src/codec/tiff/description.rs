//! What ImageJ and OME say of a stack in its first page's description.

fn count(description: &str, key: &str) -> usize {
    let digits = description
        .split(key)
        .nth(1)
        .and_then(|rest| rest.split(|letter: char| !letter.is_ascii_digit()).next());
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(1)
}

/// ImageJ gives a very large stack one page only, and counts its slices here.
pub fn imagej_slices(description: &str) -> usize {
    if description.starts_with("ImageJ=") { count(description, "\nimages=") } else { 1 }
}

/// Whether neighbouring pages are not neighbours along one axis: channels or times take turns.
pub fn is_hyperstack(description: &str, has_colour: bool) -> bool {
    let keys = match description.starts_with("ImageJ=") {
        true => ["\nchannels=", "\nslices=", "\nframes="],
        false => [" SizeC=\"", " SizeZ=\"", " SizeT=\""],
    };
    let [channels, slices, times] = keys.map(|key| count(description, key) > 1);
    (channels && !has_colour) || (slices && times)
}
