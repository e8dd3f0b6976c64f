//! A detector's settings, and its search of one frame at several scales.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::found::{Found, add_distinct};
use super::model::{Kind, Model};
use super::{locating, picture, runtime, tiles};
use crate::device::{Backend, Buffer};
use crate::error::{Error, Result};
use crate::image::orientation::Orientation;
use crate::image::window::Window;
use crate::labels::label::class_letters;
use crate::outcome::detection::Detection;
use crate::region::lookup::Finder;
use crate::region::parameters::Region;

/// The least and the greatest size, in pixels, at which the models find a face reliably.
const SURE_SIZES: [f64; 2] = [12.0, 250.0];
/// A picture is searched at up to so many pixels, whatever the usual least face needs. That costs little.
const CHEAP_PIXELS: f64 = 2.1e6;
const USUAL_MIN_FACE: f64 = 16.0;
/// YuNet is sure of a large face, so a large box with a low score is mostly none, and would spoil the picture.
const LARGE_FACE: f32 = 64.0;
const SMALL_FACE_SCORE: f32 = 0.4;
const LARGE_FACE_SCORE: f32 = 0.6;
const SIDEWAYS_SCORE: f32 = 0.8;
/// These mirror a picture in its two diagonals, so each undoes itself.
const SIDEWAYS: [Orientation; 2] = [Orientation::from_tag(5), Orientation::from_tag(7)];
const ULTRALYTICS_SCORE: f32 = 0.25;
/// Each level is so many times smaller than the one before.
const LEVEL_STEP: f64 = 4.0;
/// The shares of its size by which a box grows to the left, upwards, to the right and downwards.
/// YuNet's own runs from the middle of the forehead to the chin, and between the ears.
const FACE_MARGINS: [f64; 4] = [0.2, 0.3, 0.2, 0.15];
const OTHER_MARGINS: [f64; 4] = [0.1; 4];

/// Finds faces, or what a model of your own finds, for a [`Region`](crate::Region). It needs ONNX Runtime.
///
/// Some builds of that send usage data to their maker. To be sure that none is sent, set `ORT_DISABLE_TELEMETRY=1`.
///
/// ```no_run
/// use gpublur::{Detector, Redact, Region};
///
/// let hide_faces = Redact::new(Region::new().detect(Detector::faces()?));
/// # Ok::<(), gpublur::Error>(())
/// ```
#[derive(Clone)]
pub struct Detector {
    model: Arc<Model>,
    /// If it is empty, every class counts.
    classes: Vec<usize>,
    min_score: Option<f32>,
    min_face: Option<f64>,
    is_tight: bool,
}

impl fmt::Debug for Detector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A resumed run goes by this, so it must change with the model's contents.
        let Self { model, classes, min_score, min_face, is_tight } = self;
        f.debug_tuple("Detector")
            .field(&crc32fast::hash(&model.bytes))
            .field(classes)
            .field(min_score)
            .field(min_face)
            .field(is_tight)
            .finish()
    }
}

impl Detector {
    /// Finds faces with YuNet, which is looked for in `GPUBLUR_MODELS`, the user's data folder and Hugging Face's cache.
    ///
    /// # Errors
    /// If the model or the runtime is missing. The message gives the command that gets it.
    pub fn faces() -> Result<Self> {
        // A newcomer has neither, and is told of both at once.
        let model = locating::yunet().map_err(|error| match runtime::load(None) {
            Ok(_) => error,
            Err(also) => Error::unsupported(format!("{also}; also, {error}")),
        })?;
        Self::open(model)
    }

    /// Reads a YuNet model, or a detection model that Ultralytics has exported to ONNX.
    ///
    /// # Errors
    /// If the runtime is missing, or the file is no such model.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        runtime::load(None)?;
        let model = Model::open(path.as_ref()).map_err(|error| error.about(path.as_ref()))?;
        Ok(Self {
            model: model.into(),
            classes: Vec::new(),
            min_score: None,
            min_face: None,
            is_tight: false,
        })
    }

    /// Loads the runtime from this folder of PyPI's `onnxruntime` package, unless one has been loaded.
    ///
    /// # Errors
    /// If there is none there, nor anywhere else.
    pub fn use_runtime(package: &Path) -> Result<()> {
        runtime::load(Some(package)).map(drop)
    }

    /// Keeps only this class, by its name or number, and any others that were named so.
    ///
    /// # Errors
    /// If the model has no such class.
    pub fn class(mut self, class: &str) -> Result<Self> {
        let names = &self.model.classes;
        let named = names.iter().position(|name| class_letters(name) == class_letters(class));
        let Some(index) = named.or(class.trim().parse().ok().filter(|&index| index < names.len())) else {
            let known = names[..names.len().min(20)].join(", ");
            return Err(Error::usage(format!("the model has no class '{class}'; it has {known}")));
        };
        self.classes.push(index);
        Ok(self)
    }

    /// Sets the least score that counts. For YuNet it is 0.4, and 0.6 from 64 pixels on. For other models it is 0.25.
    ///
    /// # Errors
    /// Unless it is from 0.01 to 1.
    pub fn min_score(self, min_score: f64) -> Result<Self> {
        if !(0.01..=1.0).contains(&min_score) {
            return Err(Error::usage(format!(
                "a detector's least score must be from 0.01 to 1, not {min_score}"
            )));
        }
        Ok(Self { min_score: Some(min_score as f32), ..self })
    }

    /// Looks only as closely as faces of so many pixels need; 16 by default. Twice the size takes a quarter of the time.
    ///
    /// # Errors
    /// If it is under 6.
    pub fn min_face(self, pixels: f64) -> Result<Self> {
        if !(SURE_SIZES[0] / 2.0..f64::INFINITY).contains(&pixels) {
            return Err(Error::usage(format!("a face must have 6 pixels or more, not {pixels}")));
        }
        Ok(Self { min_face: Some(pixels), ..self })
    }

    /// Takes the model's own boxes. By default they are grown, so that a face is covered to the hairline and the chin.
    #[must_use]
    pub fn tight(self, is_tight: bool) -> Self {
        Self { is_tight, ..self }
    }

    /// Returns the scales at which a picture is searched. Where two find the same thing, the earlier one's box stands.
    fn scales(&self, [width, height]: [f64; 2]) -> Vec<f64> {
        let cheap = (CHEAP_PIXELS / (width * height)).sqrt();
        let usual = cheap.clamp(SURE_SIZES[0] / USUAL_MIN_FACE, 1.0);
        let finest = self.min_face.map_or(usual, |pixels| SURE_SIZES[0] / pixels);
        let all = std::iter::successors(Some(finest), |scale| Some(scale / LEVEL_STEP));
        if self.model.kind == Kind::YuNet {
            let sees_more = |scale: f64| LEVEL_STEP * scale * width.min(height) > SURE_SIZES[1];
            let mut scales: Vec<f64> = all.take_while(|&scale| scale == finest || sees_more(scale)).collect();
            // A small picture has time to spare for faces that are too small for the model.
            if self.min_face.is_none() && cheap >= 1.5 {
                scales.push(cheap.min(2.0));
            }
            return scales;
        }
        // Ultralytics fits the whole picture to the model, and that is what the model has learnt.
        let whole = (self.model.size[0] as f64 / width).min(self.model.size[1] as f64 / height);
        [whole].into_iter().chain(all.take_while(|&scale| scale > 2.0 * whole)).collect()
    }

    /// Returns the least score for a box of this width.
    fn least_score(&self, width: f32) -> f32 {
        self.min_score.unwrap_or(match self.model.kind {
            Kind::YuNet if width < LARGE_FACE => SMALL_FACE_SCORE,
            Kind::YuNet => LARGE_FACE_SCORE,
            _ => ULTRALYTICS_SCORE,
        })
    }

    /// Returns a box as it is used and saved, unless it misses the picture.
    fn detection(&self, found: &Found, picture: [f64; 2]) -> Option<Detection> {
        let margins = if self.model.kind == Kind::YuNet { FACE_MARGINS } else { OTHER_MARGINS };
        let side = |index: usize| {
            let own = f64::from(found.sides[index]);
            let margin = margins[index] * f64::from(found.size()[index % 2]);
            let grown = if index < 2 { (own - margin).floor() } else { (own + margin).ceil() };
            let chosen = if self.is_tight { own } else { grown };
            chosen.clamp(0.0, picture[index % 2])
        };
        let [left, top, right, bottom] = [0, 1, 2, 3].map(side);
        (right - left >= 1.5 && bottom - top >= 1.5).then(|| Detection {
            // Rounding here lets a saved table hold the very numbers that were used. Adding 0 turns -0 into 0.
            bounds: [left, top, right - left, bottom - top]
                .map(|number| (100.0 * number).round() / 100.0 + 0.0),
            class: self.model.classes[found.class].clone(),
            score: Some(found.score),
            frame: None,
            track: None,
        })
    }
}

impl Finder for Detector {
    fn search(&self, backend: &Backend, frame: &Buffer) -> Result<Vec<Detection>> {
        let size = Window::whole(frame.shape()).size().map(|side| side as f64);
        let scaled = |scale: f64| size.map(|side| ((side * scale).round() as usize).max(1));
        let mut sizes: Vec<[usize; 2]> = self.scales(size).into_iter().map(scaled).collect();
        let finest_width = sizes[0][0];
        let mut turns = vec![Orientation::UPRIGHT; sizes.len()];
        let is_yunet = self.model.kind == Kind::YuNet;
        if is_yunet {
            // YuNet misses a face that lies on its side, so the whole picture is also fitted to one tile each way round.
            let tile_side = self.model.size[0].min(self.model.size[1]) as f64;
            let whole = scaled((tile_side / size[0].max(size[1])).min(1.0));
            sizes.extend([whole; 2]);
            turns.extend(SIDEWAYS);
        }
        let levels = picture::at_sizes(backend, frame, &sizes)?.into_iter().zip(&turns);
        let levels = levels.map(|(level, turn)| turn.apply(level)).collect::<Result<Vec<_>>>()?;
        let mut all = Vec::new();
        let by_level = tiles::search(&self.model, &levels, self.least_score(0.0))?;
        for (index, mut found) in by_level.into_iter().enumerate() {
            let level = sizes[index].map(|side| side as f64);
            for own in &mut found {
                if turns[index] != Orientation::UPRIGHT {
                    own.turn_back(turns[index], level, FACE_MARGINS[1] - FACE_MARGINS[0]);
                }
                own.sides =
                    [0, 1, 2, 3].map(|side| own.sides[side] * (size[side % 2] / level[side % 2]) as f32);
            }
            found.retain(|own| own.score >= self.least_score(own.size()[0]));
            found.retain(|own| self.classes.is_empty() || self.classes.contains(&own.class));
            // The turned and the enlarged pictures only add what the model is sure of.
            if turns[index] != Orientation::UPRIGHT {
                found.retain(|own| own.score >= SIDEWAYS_SCORE);
            } else if sizes[index][0] > finest_width && is_yunet {
                found.retain(|own| own.size()[0] < LARGE_FACE / 2.0 && own.score >= LARGE_FACE_SCORE);
            }
            let mut distinct = Vec::new();
            add_distinct(&mut distinct, found, self.model.most_overlap());
            add_distinct(&mut all, distinct, self.model.most_overlap().max(0.5));
        }
        Ok(all.iter().filter_map(|found| self.detection(found, size)).collect())
    }
}

impl Region {
    /// Adds what a detector finds in the input. In a video, those boxes are linked into tracks.
    #[must_use]
    pub fn detect(mut self, detector: Detector) -> Self {
        self.finders.push(Arc::new(detector));
        self
    }
}

/// Says what detection has to work with.
pub fn describe() -> String {
    let found = [runtime::load(None), locating::yunet()];
    found
        .map(|own| own.map_or_else(|error| error.to_string(), |path| path.display().to_string()))
        .join("\n  ")
}
