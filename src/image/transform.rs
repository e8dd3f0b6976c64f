//! Where a picture's points end up after crops and resizes.

/// A point p moves to p × `scale` + `shift`. Each array is x, then y.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Transform {
    pub scale: [f64; 2],
    pub shift: [f64; 2],
    /// Whether a part of the picture was cut off, or a border added.
    pub is_reframed: bool,
}

impl Default for Transform {
    fn default() -> Self {
        Self::SAME
    }
}

impl Transform {
    pub const SAME: Self = Self { scale: [1.0; 2], shift: [0.0; 2], is_reframed: false };

    /// Returns the transform of a crop whose top left is at this pixel.
    pub fn crop(corner: [usize; 2]) -> Self {
        Self { shift: corner.map(|at| -(at as f64)), is_reframed: true, ..Self::SAME }
    }

    pub fn then(self, next: Self) -> Self {
        Self {
            scale: [0, 1].map(|axis| self.scale[axis] * next.scale[axis]),
            shift: next.apply(self.shift),
            is_reframed: self.is_reframed || next.is_reframed,
        }
    }

    /// Returns the transform that, after this one, makes the `later` one.
    pub fn to(self, later: Self) -> Self {
        Self { scale: self.scale.map(f64::recip), shift: self.undo([0.0; 2]), ..self }.then(later)
    }

    pub fn apply(self, point: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| point[axis] * self.scale[axis] + self.shift[axis])
    }

    /// Returns the point that moves to this one.
    pub fn undo(self, point: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| (point[axis] - self.shift[axis]) / self.scale[axis])
    }

    /// Returns a number of pixels to a unit of length, as it is afterwards.
    pub fn density(self, density: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| density[axis] * self.scale[axis])
    }

    pub fn is_scaled(self) -> bool {
        self.scale != [1.0; 2]
    }
}
