//! Sends an optional image's pixels through serde, as one run of bytes.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::pixels::Image;
use super::shape::Shape;

struct Bytes<'a>(&'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

pub fn serialize<S: Serializer>(image: &Option<Image>, serializer: S) -> Result<S::Ok, S::Error> {
    image.as_ref().map(|image| (image.shape(), Bytes(image.data()))).serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Image>, D::Error> {
    let Some((shape, bytes)) = Option::<(Shape, &[u8])>::deserialize(deserializer)? else { return Ok(None) };
    let shape =
        Shape::new(shape.width, shape.height, shape.channels, shape.depth).map_err(D::Error::custom)?;
    if bytes.len() != shape.bytes() {
        return Err(D::Error::custom("the pixels do not fit their shape"));
    }
    Image::copied(shape, bytes).map(Some).map_err(D::Error::custom)
}
