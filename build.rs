//! Compiles `kernels/` with nvcc and embeds the results. Without nvcc the build is for the CPU only.

use std::env;
use std::path::PathBuf;

#[path = "scripts/build/headers.rs"]
mod headers;
#[path = "scripts/build/kernels.rs"]
mod kernels;
#[path = "scripts/build/system.rs"]
mod system;
#[path = "scripts/build/toolchain.rs"]
mod toolchain;

use system::{setting, write};
use toolchain::{Machine, Nvcc};

fn main() {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rustc-check-cfg=cfg(has_kernels, has_sm_90)");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut table = String::new();
    let mut major = 0;
    let machine = Machine::ask();
    if let Some(nvcc) = Nvcc::find(&machine, &out) {
        let gpus = nvcc.gpus(&machine);
        headers::write_all(&out);
        major = nvcc.major;
        table = kernels::compile_all(&nvcc, &gpus, &out);
        if gpus.contains(&90) {
            println!("cargo::rustc-cfg=has_sm_90");
        }
        println!("cargo::rustc-cfg=has_kernels");
    } else {
        let advice = "nvcc was not found; run scripts/install-nvcc, or set NVCC";
        assert!(setting("GPUBLUR_REQUIRE_NVCC").is_none_or(|value| value == "0"), "{advice}");
        println!("cargo::warning=building for the CPU only: {advice}");
    }
    write(
        &out.join("kernels.rs"),
        format!("pub static NVCC_MAJOR: u32 = {major};\npub static EMBEDDED: &[Embedded] = &[\n{table}];\n"),
    );
}
