//! The two kinds of model: what each takes, and what its outputs mean.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ort::logging::LogLevel;
use ort::session::{Session, SessionOutputs};
use ort::value::{Outlet, TensorElementType, TensorRef};

use super::found::Found;
use crate::error::{Error, ErrorKind, Result};
use crate::labels::formats::ultralytics::{self, Scheme};

const YUNET_STRIDES: [usize; 3] = [8, 16, 32];
/// Both kinds need sides that are multiples of this.
pub const LARGEST_STRIDE: usize = 32;
const USUAL_SIDE: usize = 640;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    YuNet,
    /// It gives a box and each class's score for every anchor.
    Ultralytics,
    /// It gives a list of boxes, from which it has removed those that overlap.
    UltralyticsList,
}

pub struct Model {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub kind: Kind,
    pub classes: Vec<String>,
    /// The width and height of its input, and whether it takes smaller ones too.
    pub size: [usize; 2],
    pub is_dynamic: bool,
    /// A session runs on one thread, so each core that is at work has one. That beats sharing out each layer.
    idle: Mutex<Vec<Session>>,
}

fn new_session(bytes: &[u8]) -> ort::Result<Session> {
    Session::builder()?.with_intra_threads(1)?.with_log_level(LogLevel::Fatal)?.commit_from_memory(bytes)
}

/// Returns the sides of a tensor of f32, of which one that can vary is negative.
fn sides_of(outlet: &Outlet) -> &[i64] {
    let is_float = outlet.dtype().tensor_type() == Some(TensorElementType::Float32);
    outlet.dtype().tensor_shape().filter(|_| is_float).map_or(&[], |shape| shape)
}

fn refusal(session: &Session) -> Error {
    let listed = |outlets: &[Outlet]| {
        outlets.iter().map(|own| format!("{}: {}", own.name(), own.dtype())).collect::<Vec<_>>().join(", ")
    };
    Error::unsupported(format!(
        "it is neither YuNet nor an Ultralytics detection export in f32 for one picture; it takes {}, and gives {}",
        listed(session.inputs()),
        listed(session.outputs())
    ))
}

impl Model {
    /// The runtime must have been loaded.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|error| Error::io("read", &error))?;
        let session = new_session(&bytes)
            .map_err(|cause| Error::new(ErrorKind::Corrupt, format!("not a usable ONNX model: {cause}")))?;
        let note = |key| session.metadata().ok()?.custom(key);
        let setting = |key| ultralytics::load(&format!("{key}: {}", note(key)?)).ok();
        let names = setting("names").map(|names| Scheme::of(&names).names).unwrap_or_default();
        let has_output = |name: String| session.outputs().iter().any(|own| own.name() == name);
        let is_yunet = YUNET_STRIDES
            .iter()
            .all(|stride| ["cls", "obj", "bbox"].iter().all(|part| has_output(format!("{part}_{stride}"))));
        let is_list = note("end2end").is_some_and(|own| own == "True")
            || note("args").is_some_and(|own| own.contains("'nms': True"));
        let kind = match session.outputs() {
            _ if is_yunet => Kind::YuNet,
            [_] if names.is_empty() || note("task").is_some_and(|task| task != "detect") => {
                return Err(refusal(&session));
            }
            [only] => match *sides_of(only) {
                [_, _, 6] => Kind::UltralyticsList,
                [_, _, ..0] if is_list => Kind::UltralyticsList,
                [_, rows, _] if rows < 0 || rows as usize == 4 + names.len() => Kind::Ultralytics,
                _ => return Err(refusal(&session)),
            },
            _ => return Err(refusal(&session)),
        };
        let [input] = session.inputs() else { return Err(refusal(&session)) };
        let &[..=1, 3, height, width] = sides_of(input) else { return Err(refusal(&session)) };
        let trained = |axis: usize| setting("imgsz")?["imgsz"][1 - axis].as_i64();
        let side = |axis: usize| {
            let fixed = [width, height][axis];
            if fixed > 0 { fixed } else { trained(axis).unwrap_or(USUAL_SIDE as i64) }
        };
        let size = [0, 1].map(|axis| side(axis) as usize);
        if size.iter().any(|side| !(64..=8192).contains(side)) {
            return Err(refusal(&session));
        }
        Ok(Self {
            path: path.into(),
            bytes,
            kind,
            classes: if kind == Kind::YuNet { vec!["face".into()] } else { names },
            size,
            is_dynamic: width < 0 && height < 0,
            idle: Mutex::new(vec![session]),
        })
    }

    /// Returns which of red, green and blue each of its planes has, and the factor on a byte.
    pub fn coding(&self) -> ([usize; 3], f32) {
        if self.kind == Kind::YuNet { ([2, 1, 0], 1.0) } else { ([0, 1, 2], 1.0 / 255.0) }
    }

    /// Returns the byte that it was trained to see beyond a picture.
    pub fn padding(&self) -> u8 {
        if self.kind == Kind::YuNet { 0 } else { 114 }
    }

    /// Returns the overlap at which its makers take two boxes for one thing.
    pub fn most_overlap(&self) -> f32 {
        if self.kind == Kind::YuNet { 0.3 } else { 0.7 }
    }

    /// Runs it on three planes of this width and height.
    pub fn run(&self, planes: &[f32], size: [usize; 2], min_score: f32) -> Result<Vec<Found>> {
        let idle = self.idle.lock().unwrap().pop();
        let run = || {
            let mut session = idle.map_or_else(|| new_session(&self.bytes), Ok)?;
            let input = TensorRef::from_array_view(([1, 3, size[1], size[0]], planes))?;
            let found = self.read(&session.run(ort::inputs![input])?, size, min_score)?;
            self.idle.lock().unwrap().push(session);
            Ok::<_, ort::Error>(found)
        };
        run()
            .map_err(|cause| Error::unsupported(format!("the model {} failed: {cause}", self.path.display())))
    }

    fn read(&self, outputs: &SessionOutputs, size: [usize; 2], min_score: f32) -> ort::Result<Vec<Found>> {
        let mut found = match self.kind {
            Kind::YuNet => read_yunet(outputs, size, min_score)?,
            Kind::Ultralytics => read_anchors(outputs, self.classes.len())?,
            Kind::UltralyticsList => read_list(outputs)?,
        };
        let is_sound =
            |own: &Found| own.class < self.classes.len() && own.sides.iter().all(|side| side.abs() < 1e6);
        found.retain(|own| own.score >= min_score && is_sound(own));
        Ok(found)
    }
}

fn misfit() -> ort::Error {
    ort::Error::new("its outputs do not have the sizes that its kind has")
}

/// YuNet gives two scores and a box for each cell of a grid, at each stride.
fn read_yunet(outputs: &SessionOutputs, size: [usize; 2], min_score: f32) -> ort::Result<Vec<Found>> {
    let mut found = Vec::new();
    for stride in YUNET_STRIDES {
        let part =
            |name| outputs[format!("{name}_{stride}")].try_extract_tensor::<f32>().map(|(_, data)| data);
        let [across, down] = size.map(|side| side / stride);
        let boxes = part("bbox")?.as_chunks::<4>().0;
        let score_pairs = part("cls")?.iter().zip(part("obj")?);
        let scores = score_pairs.map(|(a, b)| (a.clamp(0.0, 1.0) * b.clamp(0.0, 1.0)).sqrt());
        if boxes.len() != across * down || scores.len() != boxes.len() {
            return Err(misfit());
        }
        for (cell, (score, [x, y, width, height])) in scores.zip(boxes).enumerate() {
            if score >= min_score {
                let column = (cell % across) as f32;
                let row = (cell / across) as f32;
                let in_cells = [column + x, row + y, width.exp(), height.exp()];
                found.push(Found::of_centre(in_cells.map(|own| own * stride as f32), score, 0));
            }
        }
    }
    Ok(found)
}

/// The output has a column for each anchor, with a box's centre and size and then each class's score.
fn read_anchors(outputs: &SessionOutputs, classes: usize) -> ort::Result<Vec<Found>> {
    let (shape, data) = outputs[0].try_extract_tensor::<f32>()?;
    let anchors = data.len() / (4 + classes);
    if shape.last() != Some(&(anchors as i64)) {
        return Err(misfit());
    }
    let mut found = Vec::new();
    for anchor in 0..anchors {
        let number = |row: usize| data[row * anchors + anchor];
        // The order is reversed so that the first of several equal scores wins.
        let best = (0..classes).rev().max_by(|a, b| number(4 + a).total_cmp(&number(4 + b)));
        if let Some(class) = best {
            found.push(Found::of_centre([0, 1, 2, 3].map(number), number(4 + class), class));
        }
    }
    Ok(found)
}

fn read_list(outputs: &SessionOutputs) -> ort::Result<Vec<Found>> {
    let (_, data) = outputs[0].try_extract_tensor::<f32>()?;
    let mut found = Vec::new();
    for &[left, top, right, bottom, score, class] in data.as_chunks().0 {
        found.push(Found { sides: [left, top, right, bottom], score, class: class as usize });
    }
    Ok(found)
}
