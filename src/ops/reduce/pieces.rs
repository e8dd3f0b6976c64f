//! A frame as the pieces that are measured: itself, or the windows of one that is too large to hold.

use std::cell::OnceCell;

use crate::channel::Channel;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::metadata::raster::Raster;
use crate::image::window::Window;
use crate::region;
use crate::region::covered::Covered;
use crate::region::patch::Patch;

pub trait Pieces {
    /// Cuts an area into cores, and gives `take` what `work` finds in each, always in one order. A piece has at least
    /// this margin round its core, as far as the frame reaches.
    fn each<T: Send>(
        &self,
        area: Window,
        margin: usize,
        work: &(dyn Fn(&Piece, Window) -> Result<T> + Sync),
        take: &mut dyn FnMut(T),
    ) -> Result<()>;
}

/// Some or all of a frame, on its device. All its windows are counted from the frame's top left.
pub struct Piece<'a> {
    pub backend: &'a Backend,
    /// Its picture, and then its bands.
    pub planes: Vec<Buffer>,
    pub raster: &'a Raster,
    /// The window that those planes hold.
    pub seen: Window,
    patch: Option<Patch>,
    covered: OnceCell<Covered>,
}

/// The pixels of a plane that count: a part's, or with none all.
pub struct Counted {
    pub plane: Buffer,
    pub part: Option<Covered>,
}

impl Pieces for Piece<'_> {
    fn each<T: Send>(
        &self,
        area: Window,
        _: usize,
        work: &(dyn Fn(&Piece, Window) -> Result<T> + Sync),
        take: &mut dyn FnMut(T),
    ) -> Result<()> {
        work(self, area).map(take)
    }
}

impl<'a> Piece<'a> {
    pub fn new(
        backend: &'a Backend,
        planes: Vec<Buffer>,
        raster: &'a Raster,
        seen: Window,
        patch: Option<&Patch>,
    ) -> Self {
        let patch = patch.map(|patch| patch.seen_through(seen).expect("a piece's core lies in the patch"));
        Self { backend, planes, raster, seen, patch, covered: OnceCell::new() }
    }

    /// Returns the pixels of one of its planes that count in a window, which lies in any patch.
    pub fn counted(&self, plane: &Buffer, window: Window) -> Result<Counted> {
        let window = window.relative_to(self.seen.start);
        let Some(patch) = &self.patch else {
            return Ok(Counted { plane: self.backend.crop(plane, window)?, part: None });
        };
        if self.covered.get().is_none() {
            _ = self.covered.set(region::cover(self.backend, patch)?);
        }
        let all = self.covered.get().expect("it was just set");
        let coverage = self.backend.crop(&all.coverage, window.relative_to(all.window.start))?;
        Ok(Counted { plane: plane.clone(), part: Some(Covered { window, coverage }) })
    }

    /// Returns the values of one of all its planes' channels in a window, with NaN for those that do not count.
    pub fn values(&self, channel: usize, window: Window, skips_hidden: bool) -> Result<Buffer> {
        let in_picture = channel.min(self.planes[0].shape().channels.count() - 1);
        let counted = self.counted(&self.planes[channel - in_picture], window)?;
        let index = if channel == in_picture { channel } else { 0 };
        Channel::new(&counted.plane, index, self.raster.nodata)
            .skipping_hidden(skips_hidden)
            .values(self.backend, counted.part.as_ref())
    }
}
