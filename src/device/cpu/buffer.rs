//! Images as the CPU's steps hold them.

use crate::error::Result;
use crate::image::Image;
use crate::image::view::ImageView;
use crate::image::window::Window;

/// A window of an image. Clones and windows share its samples until one of them is changed.
#[derive(Clone)]
pub struct CpuBuffer {
    image: Image,
    window: Window,
}

impl From<Image> for CpuBuffer {
    fn from(mut image: Image) -> Self {
        // A frame holds each band as a buffer of its own, and must be their only owner to change them in place.
        image.bands.clear();
        Self { window: Window::whole(image.shape()), image }
    }
}

impl CpuBuffer {
    pub fn view(&self) -> ImageView<'_> {
        self.image.view().window(self.window)
    }

    pub fn window(&self, window: Window) -> Self {
        Self { image: self.image.clone(), window: window.shifted(self.window.start) }
    }

    pub fn is_whole(&self) -> bool {
        self.window == Window::whole(self.image.shape())
    }

    /// Returns its pixels with no gaps between the rows, which for a window means copying them.
    pub fn packed(&self) -> Result<Image> {
        if self.is_whole() { Ok(self.image.clone()) } else { Image::of_view(self.view()) }
    }

    pub fn packed_mut(&mut self) -> Result<&mut Image> {
        if !self.is_whole() {
            *self = self.packed()?.into();
        }
        Ok(&mut self.image)
    }

    pub fn paste(&mut self, source: ImageView, [left, top]: [usize; 2]) -> Result<()> {
        let target = self.packed_mut()?;
        let shape = target.shape();
        let rows = target.data_mut::<u8>()?.chunks_mut(shape.row_bytes()).skip(top).take(source.height());
        for (y, row) in rows.enumerate() {
            row[left * shape.pixel_bytes()..][..source.shape().row_bytes()].copy_from_slice(source.row(y));
        }
        Ok(())
    }
}
