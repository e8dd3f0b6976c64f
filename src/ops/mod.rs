//! What each operation means, and how it is planned. No device is named here.

pub mod blur;
pub mod blur_stages;
pub mod color;
pub mod filter;
pub mod length;
pub mod mask;
pub mod outcome;
pub mod outline;
pub mod particles;
pub mod patch;
pub mod pipeline;
pub mod redact;
pub mod reduce;
pub mod region;
pub mod srgb;
pub mod volume;
pub mod voxelize;
pub mod window;
