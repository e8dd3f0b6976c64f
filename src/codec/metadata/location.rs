//! Finds and drops what says where a picture was taken.

use exif::Context;

use super::{captions, exif as exif_block};
use crate::codec::tiff::geotiff;
use crate::image::metadata::Metadata;

/// IPTC's data sets for the content's location and its code, city, sublocation, state, and country and its code.
const IPTC_PLACES: [[u8; 2]; 7] = [[2, 26], [2, 27], [2, 90], [2, 92], [2, 95], [2, 100], [2, 101]];
/// A field with one of these anywhere in its name holds a position.
const POSITION_STEMS: [&str; 9] = [
    "latitude",
    "longitude",
    "longtitude",
    "altitude",
    "easting",
    "northing",
    "iso6709",
    "geotag",
    "geohash",
];
/// These must be whole words of the name, so that `opacity` is no city.
const PLACE_WORDS: [&str; 18] = [
    "gps",
    "gnss",
    "geo",
    "geolocation",
    "lat",
    "lon",
    "lng",
    "latlon",
    "latlng",
    "utm",
    "location",
    "sublocation",
    "locality",
    "city",
    "province",
    "country",
    "address",
    "place",
];

/// Returns the words of a name such as `GPSLatitude`, `location-eng` or `gps_lat`, in lower case.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let follows_lower = index > 0 && letters[index - 1].is_lowercase();
        let precedes_lower = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase() && (follows_lower || precedes_lower) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// Whether a tag, a key or a column with this name says where something is on Earth.
pub fn names_a_place(name: &str) -> bool {
    let lower = name.to_lowercase();
    // EXIF's `SubjectLocation` is a pixel.
    let is_place_word = |word: &String| PLACE_WORDS.contains(&&**word) && !lower.ends_with("subjectlocation");
    lower.starts_with("gps")
        || POSITION_STEMS.iter().any(|stem| lower.contains(stem))
        || words(name).iter().any(is_place_word)
}

/// Whether subtitles give positions, as in DJI's `GPS (8.5, 47.3)` and `[latitude: 47.3]`, or in NMEA.
pub fn reads_as_positions(text: &str) -> bool {
    let text = text.to_lowercase();
    let leads_to_number = |label: &str| {
        let mut values = text
            .split(label)
            .skip(1)
            .map(|rest| rest.trim_start_matches([' ', ':', '=', '(', ',', '-', '+', 'n', 's']));
        values.any(|value| value.starts_with(|letter: char| letter.is_ascii_digit()))
    };
    ["gps", "latitude", "[lat", "rmc,", "gga,"].into_iter().any(leads_to_number) || has_coordinates(&text)
}

/// Whether two numbers in a row have the digits of a latitude and a longitude, as in `N48.1000 E11.5000`.
pub fn has_coordinates(text: &str) -> bool {
    let is_precise = |number: &str| {
        number.split_once('.').is_some_and(|(degrees, rest)| degrees.len() <= 3 && rest.len() >= 4)
    };
    let numbers = text
        .split(|letter: char| !letter.is_ascii_digit() && letter != '.')
        .filter(|number| !number.is_empty());
    numbers.clone().zip(numbers.skip(1)).any(|(first, second)| is_precise(first) && is_precise(second))
}

fn is_xmp_place(namespace: &str, name: &str) -> bool {
    // The creator's own address is a credit.
    let is_contact = name.starts_with("CiAdr");
    let is_region = name == "State" && namespace.contains("photoshop") || name == "coverage";
    !is_contact && (names_a_place(name) || is_region)
}

/// Drops the position and the names of places, and returns whether there were any. A map's georeferencing stays.
pub fn drop_from(metadata: &mut Metadata) -> bool {
    let mut had_place = false;
    if let Some(exif) = metadata.exif.as_deref().and_then(exif_block::parse) {
        let is_gps = |field: &&exif::Field| field.tag.context() == Context::Gps;
        if exif.fields().any(|field| is_gps(&field)) {
            // Cameras with no fix still write the version.
            had_place = exif.fields().filter(is_gps).any(|field| field.tag != exif::Tag::GPSVersionID);
            let others: Vec<_> = exif.fields().filter(|field| !is_gps(field)).cloned().collect();
            metadata.exif = exif_block::rebuilt(&others, exif.little_endian());
        }
    }

    let before = metadata.captions.clone();
    let captions = &mut metadata.captions;
    captions.xmp = before.xmp.as_deref().and_then(|xmp| captions::xmp_without(xmp, is_xmp_place));
    captions.iptc = before
        .iptc
        .as_deref()
        .and_then(|iptc| captions::filtered_iptc(iptc, |own| !IPTC_PLACES.contains(&own)));
    captions.comments.retain(|(keyword, _)| !names_a_place(keyword));
    had_place |= *captions != before;

    // GDAL copies a photo's EXIF into its own items.
    if let Some(items) = metadata.raster.gdal_items.take_if(|items| items.contains("EXIF_GPS")) {
        metadata.raster.gdal_items = geotiff::without_items(&items, "EXIF_GPS");
        had_place = true;
    }
    had_place
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dashcam_s_subtitles_are_positions_and_speech_is_not() {
        assert!(reads_as_positions("1\n00:00:01.000 --> 00:00:02.000\n52 km/h N48.1000 E11.5000\n"));
        assert!(!reads_as_positions(
            "1\n00:00:01.000 --> 00:00:02.000\nIt costs 3.50, or 4.25 with cream.\n"
        ));
    }

    #[test]
    fn places_are_told_from_words_that_only_look_alike() {
        for name in [
            "GPSLatitude",
            "GpsLongtitude",
            "location-eng",
            "com.apple.quicktime.location.ISO6709",
            "lat",
            "CountryCode",
        ] {
            assert!(names_a_place(name), "{name}");
        }
        for name in ["Opacity", "plate", "SubjectLocation", "translation", "geometry", "Replace", "long_side"]
        {
            assert!(!names_a_place(name), "{name}");
        }
    }
}
