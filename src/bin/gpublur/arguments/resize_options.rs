//! The options of `resize`.

use anyhow::Result;
use clap::Args;
use gpublur::{Anchor, Length, Resize};

use super::common_options::Common;
use super::run_options::RunOptions;
use super::usage::{of_option, usage};
use super::values::{self, FilterName, FitName};

#[derive(Clone, Copy)]
enum Part {
    At(Anchor),
    Detail,
}

fn part(text: &str) -> gpublur::Result<Part> {
    if text.eq_ignore_ascii_case("detail") { Ok(Part::Detail) } else { text.parse().map(Part::At) }
}

#[derive(Args)]
pub struct ResizeOptions {
    /// WxH, Wx, xH, N for NxN, or a percentage. Repeat it for several outputs, named as in 'web/{stem}-{width}.{ext}'
    #[arg(long, value_name = "SIZE", required = true, value_parser = values::new_size, allow_hyphen_values = true)]
    pub size: Vec<Resize>,
    /// What to do if the image's proportions differ from the size's [default: inside]
    #[arg(long, ignore_case = true)]
    fit: Option<FitName>,
    /// The part that --fit cover keeps, or where --fit contain puts the image: top-left to bottom-right, or X%,Y%. With cover, `detail` keeps the most detailed part [default: center]
    #[arg(long, value_parser = part)]
    anchor: Option<Part>,
    /// Pad to the size with a copy that is blurred by this radius
    #[arg(long, value_name = "R", value_parser = values::distance, allow_hyphen_values = true)]
    backdrop: Option<Length>,
    /// How to interpolate
    #[arg(long, default_value = "lanczos", ignore_case = true)]
    filter: FilterName,
    /// Never make an image larger
    #[arg(long)]
    no_enlarge: bool,
    /// Mix bright and dark as a lens does, in linear light
    #[arg(long)]
    linear: bool,
    #[command(flatten)]
    pub common: Common,
}

impl ResizeOptions {
    pub fn operation(&self, _run: &RunOptions) -> Result<Resize> {
        self.at_size(0)
    }

    /// Returns the resize to the size of this index.
    pub fn at_size(&self, index: usize) -> Result<Resize> {
        let mut resize =
            self.size[index].clone().filter(self.filter.into()).enlarge(!self.no_enlarge).linear(self.linear);
        if let Some(fit) = self.fit {
            resize = resize.fit(fit.into());
        }
        if let Some(radius) = self.backdrop {
            if !matches!(self.fit, None | Some(FitName::Contain)) {
                return Err(usage("--backdrop fills the padding, and only --fit contain has any"));
            }
            resize = resize.backdrop(radius).map_err(of_option("--backdrop"))?;
        }
        let has_spare_room =
            matches!(self.fit, Some(FitName::Cover | FitName::Contain)) || self.backdrop.is_some();
        resize = match self.anchor {
            None => resize,
            Some(Part::Detail) if matches!(self.fit, Some(FitName::Cover)) => resize.keep_detail(),
            Some(Part::Detail) => return Err(usage("--anchor detail is for --fit cover")),
            Some(Part::At(anchor)) if has_spare_room => resize.anchor(anchor),
            Some(Part::At(_)) => return Err(usage("--anchor is for --fit cover or --fit contain")),
        };
        if let Some(background) = self.common.background() {
            resize = resize.background(background);
        }
        if let Some(value) = self.common.background_value() {
            resize = resize.background_value(value)?;
        }
        Ok(resize)
    }
}
