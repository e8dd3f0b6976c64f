//! `gpublur devices`: what this machine can run on.

use std::io::{self, Write};

use anyhow::Result;
use gpublur::{Device, Engine, diagnostics};

use super::device_start;
use crate::arguments::flags::worded;
use crate::arguments::tool_options::DevicesOptions;

pub fn run(options: &DevicesOptions) -> Result<()> {
    let mut out = io::stdout().lock();
    let only_helpers = options.helpers || options.stop;
    if !only_helpers {
        writeln!(out, "CPU: {}", diagnostics::cpu(&Engine::new(Device::Cpu)))?;
        writeln!(out, "HEIC and AVIF: {}", diagnostics::libheif())?;
        writeln!(out, "Detection:\n  {}", diagnostics::detection())?;
    }
    for helper in device_start::list_helpers(options.stop) {
        writeln!(out, "{}: {helper}", if options.stop { "Stopped" } else { "Helper" })?;
    }
    if only_helpers {
        return Ok(());
    }
    for (index, gpu) in diagnostics::gpus().iter().enumerate() {
        let [major, minor] = gpu.compute_capability;
        let memory = gpu.memory_bytes as f64 / f64::from(1 << 30);
        let name = &gpu.name;
        let multiprocessors = gpu.multiprocessors;
        writeln!(
            out,
            "GPU {index}: {name}, compute capability {major}.{minor}, {multiprocessors} multiprocessors, {memory:.1} GiB"
        )?;
    }
    let engine = Engine::with_gpu_index(Device::Gpu, options.gpu_index);
    if let Err(why) = engine.describe() {
        return Ok(writeln!(out, "GPU: {}", worded(&why.message()))?);
    }
    writeln!(out, "GPU {} is usable", options.gpu_index)?;
    if options.verbose {
        writeln!(
            out,
            "\n{:<26}{:<7}{:<12}{:>10}{:>10}{:>9}{:>11}",
            "kernel", "type", "code", "registers", "shared, B", "local, B", "occupancy"
        )?;
        for kernel in diagnostics::kernels(&engine)? {
            let diagnostics::KernelResources {
                name,
                sample,
                code,
                registers,
                shared_bytes,
                local_bytes,
                occupancy,
                ..
            } = kernel;
            writeln!(
                out,
                "{name:<26}{sample:<7}{code:<12}{registers:>10}{shared_bytes:>10}{local_bytes:>9}{:>10.0}%",
                occupancy * 100.0
            )?;
        }
    }
    Ok(())
}
