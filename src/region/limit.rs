//! Keeps a change of a whole image only where a region covers it.

use rayon::prelude::*;

use super::abi::{LimitArgs, REGION_LIMIT};
use super::coverage::cover;
use super::covered::Covered;
use super::patch::Patch;
use crate::device::{Backend, Buffer};
use crate::error::Result;
use crate::image::sample::narrow_into;
use crate::image::view::ImageView;
use crate::image::{Depth, Image};

/// Blends `changed` into the image by the patches' coverage. What is wholly covered, or not at all, is exact.
pub fn limit(backend: &Backend, image: &mut Buffer, changed: &Buffer, patches: &[Patch]) -> Result<()> {
    assert_eq!(image.shape(), changed.shape());
    for patch in patches {
        let part = cover(backend, patch)?;
        let Backend::Cuda(stream) = backend else {
            on_cpu(image.cpu_mut().packed_mut()?, changed.cpu_view(), &part)?;
            continue;
        };
        let [image, changed] =
            [image.gpu_mut(stream)?, changed.gpu()].map(|buffer| buffer.view().window(part.window));
        let args = LimitArgs {
            image: image.typed(),
            changed: changed.typed(),
            coverage: part.coverage.gpu().plane(),
        };
        // SAFETY: every plane is the window's size, and each thread touches one pixel of each.
        unsafe { stream.kernel(&REGION_LIMIT, Depth::U8, [])?.launch(image.pixel_blocks(), &args) }?;
    }
    Ok(())
}

fn on_cpu(image: &mut Image, changed: ImageView, part: &Covered) -> Result<()> {
    let shape = image.shape();
    let count = shape.channels.count();
    let changed = changed.window(part.window);
    let coverage = part.coverage.cpu_view();
    let [left, top] = part.window.start;
    let rows = image.data_mut::<u8>()?.par_chunks_mut(shape.row_bytes()).skip(top).take(changed.height());
    rows.enumerate().for_each(|(y, row)| {
        let bytes = &mut row[left * shape.pixel_bytes()..][..changed.shape().row_bytes()];
        let mut values = ImageView::new(bytes, 0, changed.shape()).widened_row(0);
        let news = changed.widened_row(y);
        for ((own, new), &covered) in values.chunks_mut(count).zip(news.chunks(count)).zip(coverage.row(y)) {
            blend(own, new, covered);
        }
        narrow_into(shape.depth, &values, bytes);
    });
    Ok(())
}

fn blend(own: &mut [f32], new: &[f32], covered: u16) {
    if covered == 0 {
        return;
    }
    let share = f32::from(covered) / 65535.0;
    let mut shares = [share; 4];
    if own.len().is_multiple_of(2) {
        let last = own.len() - 1;
        let alpha = share * new[last] + (1.0 - share) * own[last];
        if alpha > 0.0 {
            shares[..last].fill(share * new[last] / alpha);
        }
    }
    for ((own, &new), share) in own.iter_mut().zip(new).zip(shares) {
        *own = if covered == u16::MAX || !own.is_finite() { new } else { *own + share * (new - *own) };
    }
}
