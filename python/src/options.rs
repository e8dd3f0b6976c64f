//! Keyword arguments as the library's values.

use gpublur::{Color, Image, Length};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::errors::{Result, usage};

/// An image on the host, such as a mask.
#[pyclass(frozen)]
pub struct Picture(pub Image);

/// A call's options, as they are for one of its images. None of them is `None`.
pub struct Options<'py> {
    /// Each has its name, and either one value for all the images or a value for each.
    values: Vec<(String, Vec<Bound<'py, PyAny>>)>,
    pub index: usize,
}

/// What an option's value can be read as.
pub trait Value: Sized {
    fn expected() -> String;
    fn read(value: &Bound<PyAny>) -> Option<Self>;
}

impl<'py> Options<'py> {
    pub fn new(values: &Bound<'py, PyDict>) -> Result<Self> {
        let mut all = Vec::new();
        for (name, values) in values {
            all.push((name.extract()?, values.try_iter()?.collect::<PyResult<_>>()?));
        }
        Ok(Self { values: all, index: 0 })
    }

    /// Whether they differ from image to image.
    pub fn vary(&self) -> bool {
        self.values.iter().any(|(_, values)| values.len() != 1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.iter().any(|(own, _)| own == name)
    }

    pub fn get<T: Value>(&self, name: &str) -> Result<Option<T>> {
        let Some((_, values)) = self.values.iter().find(|(own, _)| own == name) else { return Ok(None) };
        let value = &values[if values.len() == 1 { 0 } else { self.index }];
        let wrong = || usage(format!("`{name}` must be {}, not {value:?}", T::expected()));
        T::read(value).map(Some).ok_or_else(wrong)
    }

    pub fn required<T: Value>(&self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| usage(format!("`{name}` is needed")))
    }

    /// Returns the default if it is not given.
    pub fn or_default<T: Value + Default>(&self, name: &str) -> Result<T> {
        Ok(self.get(name)?.unwrap_or_default())
    }

    /// Passes the option to a builder, if it is given.
    pub fn set<Builder, T: Value>(
        &self,
        builder: Builder,
        name: &str,
        set: fn(Builder, T) -> Builder,
    ) -> Result<Builder> {
        self.try_set(builder, name, |builder, value| Ok(set(builder, value)))
    }

    pub fn try_set<Builder, T: Value>(
        &self,
        builder: Builder,
        name: &str,
        set: impl FnOnce(Builder, T) -> gpublur::Result<Builder>,
    ) -> Result<Builder> {
        match self.get(name)? {
            Some(value) => set(builder, value).map_err(|error| usage(format!("`{name}`: {error}"))),
            None => Ok(builder),
        }
    }
}

macro_rules! plain_values {
    ($($type:ty: $expected:literal,)*) => {$(
        impl Value for $type {
            fn expected() -> String {
                $expected.into()
            }

            fn read(value: &Bound<PyAny>) -> Option<Self> {
                value.extract().ok()
            }
        }
    )*};
}

plain_values! {
    bool: "True or False",
    f64: "a number",
    u8: "a whole number from 0 to 255",
    u32: "a whole number",
    u64: "a whole number",
    usize: "a whole number",
    String: "text",
}

impl Value for Length {
    fn expected() -> String {
        "a number of pixels, or a percentage such as \"10%\"".into()
    }

    fn read(value: &Bound<PyAny>) -> Option<Self> {
        if value.is_instance_of::<PyString>() {
            String::read(value)?.parse().ok()
        } else {
            f64::read(value).map(Self::Pixels)
        }
    }
}

impl Value for Color {
    fn expected() -> String {
        "an opaque colour such as \"white\", \"#ff8800\" or (255, 136, 0)".into()
    }

    fn read(value: &Bound<PyAny>) -> Option<Self> {
        match String::read(value) {
            Some(text) => text.parse().ok(),
            None => Value::read(value).map(|[red, green, blue]: [u8; 3]| Self::rgb(red, green, blue)),
        }
    }
}

impl Value for Image {
    fn expected() -> String {
        "an image".into()
    }

    fn read(value: &Bound<PyAny>) -> Option<Self> {
        Some(value.cast::<Picture>().ok()?.get().0.clone())
    }
}

impl<T: Value> Value for Vec<T> {
    fn expected() -> String {
        format!("a list, each item {}", T::expected())
    }

    fn read(value: &Bound<PyAny>) -> Option<Self> {
        if value.is_instance_of::<PyString>() {
            return None;
        }
        value.try_iter().ok()?.map(|item| T::read(&item.ok()?)).collect()
    }
}

impl<T: Value, const N: usize> Value for [T; N] {
    fn expected() -> String {
        format!("{N} values, each {}", T::expected())
    }

    fn read(value: &Bound<PyAny>) -> Option<Self> {
        Vec::read(value)?.try_into().ok()
    }
}

/// Either one value or a list of them.
pub struct Several<T>(pub Vec<T>);

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Value> Value for Several<T> {
    fn expected() -> String {
        format!("{}; or several such", T::expected())
    }

    fn read(value: &Bound<PyAny>) -> Option<Self> {
        let is_empty = value.len().is_ok_and(|len| len == 0);
        let one = if is_empty { None } else { T::read(value) };
        one.map(|one| vec![one]).or_else(|| Vec::read(value)).map(Self)
    }
}

/// Reads the library's enums by the names that the command line has for their values.
macro_rules! choices {
    ($($type:ty { $($name:literal => $variant:ident),* })*) => {$(
        impl Value for $type {
            fn expected() -> String {
                format!("one of {:?}", [$($name),*])
            }

            fn read(value: &Bound<PyAny>) -> Option<Self> {
                match &*value.to_string().to_lowercase() {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

choices! {
    gpublur::BlendMode { "over" => Over, "under" => Under, "multiply" => Multiply, "screen" => Screen, "difference" => Difference }
    gpublur::Channels { "grey" => Grey, "gray" => Grey, "grey-alpha" => GreyAlpha, "rgb" => Rgb, "rgba" => Rgba }
    gpublur::Chroma { "420" => Quarter, "422" => Half, "444" => Full }
    gpublur::Combine { "subtract" => Subtract, "divide" => Divide }
    gpublur::Compression { "fast" => Fast, "small" => Small }
    gpublur::Depth { "8" => U8, "16" => U16, "f16" => F16, "f32" => F32 }
    gpublur::Edge { "clamp" => Clamp, "mirror" => Mirror, "wrap" => Wrap }
    gpublur::Fit { "inside" => Inside, "cover" => Cover, "contain" => Contain, "stretch" => Stretch }
    gpublur::Kernel { "gaussian" => Gaussian, "box" => Box, "binomial" => Binomial, "disc" => Disc, "motion" => Motion, "guided" => Guided }
    gpublur::MorphOp { "erode" => Erode, "dilate" => Dilate, "open" => Open, "close" => Close }
    gpublur::MorphShape { "disc" => Disc, "square" => Square }
    gpublur::RedactStyle { "fill" => Fill, "pixelate" => Pixelate, "blur" => Blur }
    gpublur::ResizeFilter { "lanczos" => Lanczos, "cubic" => Cubic, "linear" => Linear, "box" => Box, "nearest" => Nearest }
    gpublur::arrays::Layout { "hwc" => Hwc, "chw" => Chw }
}
