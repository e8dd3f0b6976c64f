//! The names of the numbers that `reduce` prints, tests and sorts by.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq)]
pub enum Statistic {
    Min,
    Max,
    Sum,
    Mean,
    Stddev,
    Percentile(f64),
    Sharpness,
    Focus,
    Class,
    Area,
    Width,
    Height,
    Pixels,
}

const NAMES: [(&str, Statistic); 13] = [
    ("min", Statistic::Min),
    ("max", Statistic::Max),
    ("sum", Statistic::Sum),
    ("mean", Statistic::Mean),
    ("stddev", Statistic::Stddev),
    ("median", Statistic::Percentile(50.0)),
    ("sharpness", Statistic::Sharpness),
    ("focus", Statistic::Focus),
    ("class", Statistic::Class),
    ("area", Statistic::Area),
    ("width", Statistic::Width),
    ("height", Statistic::Height),
    ("pixels", Statistic::Pixels),
];

impl Statistic {
    /// Whether it has one value for the image, and not one for each channel.
    pub fn is_of_image(self) -> bool {
        matches!(
            self,
            Self::Sharpness
                | Self::Focus
                | Self::Class
                | Self::Area
                | Self::Width
                | Self::Height
                | Self::Pixels
        )
    }
}

impl FromStr for Statistic {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        if let Some((_, statistic)) = NAMES.into_iter().find(|(name, _)| *name == text) {
            return Ok(statistic);
        }
        match text.strip_prefix('p').map(str::parse) {
            Some(Ok(percent)) if (0.0..=100.0).contains(&percent) => Ok(Self::Percentile(percent)),
            _ => Err(format!(
                "'{text}' is not one of {}, or p0 to p100",
                NAMES.map(|(name, _)| name).join(", ")
            )),
        }
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (NAMES.iter().find(|(_, own)| own == self), self) {
            (Some((name, _)), _) => f.write_str(name),
            (None, Self::Percentile(percent)) => write!(f, "p{percent}"),
            (None, _) => unreachable!("every other statistic has a name"),
        }
    }
}
