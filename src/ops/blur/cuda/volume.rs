//! Launches `kernels/blur/volume.cu`.

use crate::device::abi::{BLOCK_THREADS, Plane};
use crate::device::cuda::{GpuBuffer, Stream, buffer};
use crate::error::Result;
use crate::ops::blur::abi::{
    VOLUME_BLEND, VOLUME_CUT, VOLUME_EXTEND, VOLUME_IN_FLIGHT, VOLUME_RUN, VolumeArgs, VolumeTap,
};
use crate::ops::blur::volume::Slab;

fn arguments(slab: &Slab, values: &GpuBuffer, table: u64) -> VolumeArgs {
    assert_eq!(values.shape, slab.mosaic());
    let values = values.plane();
    VolumeArgs {
        frame: Plane {
            address: 0,
            pitch: buffer::pitch(slab.frame) as u32,
            width: slab.frame.width as i32,
            ..values
        },
        values,
        weights: Plane { address: 0, ..values },
        table,
        coding: slab.coding.into(),
        edge: slab.border as i32,
        margin: slab.margin as i32,
        pitch: slab.pitch as i32,
        frames: slab.outputs.len() as i32,
        taps: 0,
        counts_samples: 0,
    }
}

pub fn blend(stream: &Stream, frames: &[&GpuBuffer], slab: &Slab, counts_samples: bool) -> Result<GpuBuffer> {
    assert!(frames.len() == slab.inputs.len() && frames.iter().all(|frame| frame.shape == slab.frame));
    // The kernel takes one pitch for all the frames, and a window of an image has that image's.
    let packed = |&frame: &&GpuBuffer| {
        if frame.plane().pitch as usize == buffer::pitch(slab.frame) {
            Ok(frame.clone())
        } else {
            stream.copy(frame.view())
        }
    };
    let frames = frames.iter().map(packed).collect::<Result<Vec<_>>>()?;
    let taps_of = |first: usize| -> Vec<VolumeTap> {
        let tap = |(frame, (_, weights)): (&GpuBuffer, &(usize, Vec<f32>))| VolumeTap {
            weights: std::array::from_fn(|output| weights.get(first + output).copied().unwrap_or(0.0)),
            address: frame.plane().address,
            padding: 0,
        };
        frames.iter().zip(&slab.inputs).map(tap).filter(|tap| tap.weights != [0.0; VOLUME_RUN]).collect()
    };
    let mut runs: Vec<Vec<VolumeTap>> = (0..slab.outputs.len()).step_by(VOLUME_RUN).map(taps_of).collect();
    let taps = runs.iter().map(Vec::len).fold(0, usize::max).next_multiple_of(VOLUME_IN_FLIGHT);
    for run in &mut runs {
        run.resize(taps, VolumeTap { weights: [0.0; VOLUME_RUN], ..run[0] });
    }

    let table = stream.upload_table(&runs.concat())?;
    let mosaic = GpuBuffer::new(stream, slab.mosaic())?;
    let args = VolumeArgs {
        taps: taps as i32,
        counts_samples: counts_samples.into(),
        ..arguments(slab, &mosaic, table.address())
    };
    let channels = slab.frame.channels.count();
    let kernel = stream.kernel(&VOLUME_BLEND, slab.frame.depth, [channels])?;
    let threads = slab.frame.row_samples().div_ceil(4) * runs.len() * slab.frame.height;
    // SAFETY: every tap is a live frame of this shape, and each run has `taps` of them. Where there
    // are several outputs, the pitch is whole quads.
    unsafe { kernel.launch(threads.div_ceil(BLOCK_THREADS), &args) }?;
    let margins = (slab.pitch - slab.frame.width) * slab.outputs.len() * slab.frame.height;
    if margins > 0 {
        let kernel = stream.kernel(&VOLUME_EXTEND, slab.frame.depth, [channels])?;
        // SAFETY: each thread copies a pixel of one frame of the mosaic into that frame's margin.
        unsafe { kernel.launch(margins.div_ceil(BLOCK_THREADS), &args) }?;
    }
    Ok(mosaic)
}

pub fn cut(
    stream: &Stream,
    values: &GpuBuffer,
    weights: Option<&GpuBuffer>,
    slab: &Slab,
) -> Result<Vec<GpuBuffer>> {
    assert!(weights.is_none_or(|weights| weights.shape == values.shape));
    let frames = GpuBuffer::several(stream, slab.frame, slab.outputs.len())?;
    let addresses: Vec<u64> = frames.iter().map(|frame| frame.plane().address).collect();
    let table = stream.upload_table(&addresses)?;
    let mut args = arguments(slab, values, table.address());
    if let Some(weights) = weights {
        args.weights = weights.plane();
    }
    let kernel = stream.kernel(&VOLUME_CUT, slab.frame.depth, [slab.frame.channels.count()])?;
    let threads = slab.frame.row_samples().div_ceil(4) * frames.len() * slab.frame.height;
    // SAFETY: the table has a live frame for each of the mosaic's, and each thread writes one quad.
    unsafe { kernel.launch(threads.div_ceil(BLOCK_THREADS), &args) }?;
    Ok(frames)
}
