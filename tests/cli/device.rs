//! What happens when there is no GPU to be had. A stand-in for the driver plays each part.

use std::process::Command;

use crate::support::sandbox::{Ran, Sandbox};

/// A libcuda with one H100 that runs nothing. Its macros say how it behaves, and it logs the calls that matter.
const DRIVER: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int note(const char *what, int status) {
  FILE *log = fopen(getenv("DRIVER_LOG"), "a");
  return fprintf(log, "%s\n", what), fclose(log), status;
}
__attribute__((constructor)) static void loaded(void) { note("loaded", 0); }
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuInit(unsigned flags) { return note("sees", 0), note(getenv("CUDA_VISIBLE_DEVICES") ?: "all", INIT); }
int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGet(int *device, int index) { return *device = 0, 0; }
int cuDeviceGetName(char *name, int length, int device) { return strcpy(name, "Stand-in"), 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = 1ul << 33, 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { return *value = which == 20 ? MODE : which == 75 ? 9 : 0, 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return note("context", CONTEXT); }
int cuDevicePrimaryCtxRelease_v2(int device) { return 0; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = *total = 1ul << 33, 0; }
int cuModuleLoadData(void **module, const char *code) { return *code == 0x7f ? note("machine code", 209) : note("PTX", PTX); }
int cuModuleUnload(void *module) { return 0; }
int cuModuleGetFunction(void **function, void *module, const char *name) { return 0; }
int cuFuncGetAttribute(int *value, int which, void *function) { return *value = 0, 0; }
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *function, int threads, size_t shared) { return *blocks = 1, 0; }
"#;

#[derive(Clone, Copy)]
struct Driver {
    version: u32,
    compute_mode: u32,
    /// What it answers to starting, to making a context and to loading PTX. It refuses all machine code.
    init: u32,
    context: u32,
    ptx: u32,
}

const WILLING: Driver = Driver { version: 99_000, compute_mode: 0, init: 0, context: 0, ptx: 0 };
const NO_GPU: Driver = Driver { init: 100, ..WILLING };
const EXCLUSIVE_AND_BUSY: Driver = Driver { compute_mode: 3, context: 46, ..WILLING };

impl Driver {
    fn install(self) -> Sandbox {
        let sandbox = Sandbox::new();
        let Self { version, compute_mode, init, context, ptx } = self;
        sandbox.write("driver/cuda.c", DRIVER);
        let macros = format!(
            "-DVERSION={version} -DMODE={compute_mode} -DINIT={init} -DCONTEXT={context} -DPTX={ptx}"
        );
        sandbox
            .shell(&format!("cc -shared -fPIC {macros} driver/cuda.c -o driver/libcuda.so.1"))
            .expect(0, &[]);
        sandbox
    }
}

/// Runs a script on `auto`, with the stand-in.
fn script_with_driver(sandbox: &Sandbox, script: &str) -> Ran {
    let setting = "unset GPUBLUR_DEVICE CUDA_VISIBLE_DEVICES; export LD_LIBRARY_PATH=$PWD/driver DRIVER_LOG=$PWD/driver/log";
    sandbox.shell(&format!("{setting}; {script}"))
}

fn with_driver(sandbox: &Sandbox, line: &str) -> Ran {
    script_with_driver(sandbox, &format!("$GPUBLUR {line}"))
}

fn driver_log(sandbox: &Sandbox) -> String {
    std::fs::read_to_string(sandbox.path("driver/log")).unwrap_or_default()
}

fn auto(command: &mut Command) -> &mut Command {
    command.env_remove("GPUBLUR_DEVICE")
}

fn falls_back_with_one_warning(driver: Driver, cause: &str) {
    let sandbox = driver.install();
    let ran = with_driver(&sandbox, "in.png out.png --radius 3").expect(0, &["warning", cause]);
    assert_eq!((ran.stderr.lines().count(), sandbox.open("out.png").width), (1, 40));
    with_driver(&sandbox, "in.png gpu.png --radius 3 --gpu").expect(3, &[cause]);
    with_driver(&sandbox, ". many --radius 3 --gpu").expect(3, &[cause]);
    with_driver(&sandbox, "verify").expect(3, &[cause]);
    assert!(!sandbox.path("gpu.png").exists() && !sandbox.path("many").exists());
    assert_eq!(
        with_driver(&sandbox, ". many --radius 3").expect(0, &[]).stderr.matches("warning").count(),
        1
    );
    assert!(with_driver(&sandbox, "devices").expect(0, &[]).text().contains(cause));
}

#[test]
#[cfg_attr(not(has_kernels), ignore = "needs a build with kernels")]
fn a_driver_with_no_gpu_or_too_old_is_explained() {
    falls_back_with_one_warning(NO_GPU, "sees no GPU");
    falls_back_with_one_warning(Driver { version: 10_020, ..WILLING }, "too old");
}

#[test]
#[cfg_attr(not(has_kernels), ignore = "needs a build with kernels")]
fn a_busy_gpu_or_an_unknown_status_is_explained() {
    falls_back_with_one_warning(EXCLUSIVE_AND_BUSY, "exclusive mode");
    falls_back_with_one_warning(Driver { init: 31_337, ..WILLING }, "CUDA error 31337");
    falls_back_with_one_warning(Driver { context: 31_338, ..WILLING }, "CUDA error 31338");
}

#[test]
#[cfg_attr(not(has_sm_90), ignore = "needs a build with GPUBLUR_CUDA_ARCHS=90")]
fn refused_machine_code_makes_way_for_ptx() {
    let sandbox = WILLING.install();
    assert!(with_driver(&sandbox, "devices").expect(0, &[]).text().contains("is usable"));
    assert!(driver_log(&sandbox).ends_with("machine code\nPTX\n"), "{}", driver_log(&sandbox));
    falls_back_with_one_warning(Driver { ptx: 222, ..WILLING }, "refuses gpublur's kernels");
}

#[test]
#[cfg_attr(not(has_kernels), ignore = "needs a build with kernels")]
fn a_loop_starts_no_helper_for_a_gpu_that_is_exclusive_or_unusable() {
    for driver in [EXCLUSIVE_AND_BUSY, NO_GPU] {
        let sandbox = driver.install();
        let script = "unset GPUBLUR_KEEP_WARM; for i in 1 2 3; do $GPUBLUR in.png $i.png -r 3; done";
        assert_eq!(script_with_driver(&sandbox, script).expect(0, &[]).stderr.matches("warning").count(), 3);
        assert_eq!(driver_log(&sandbox).matches("loaded").count(), 3);
    }
}

#[test]
#[cfg_attr(not(has_kernels), ignore = "needs a build with kernels")]
fn a_helper_that_nobody_asked_for_never_takes_an_exclusive_gpu() {
    // The record says that the GPU is shared, but it has become exclusive since.
    let sandbox = WILLING.install();
    let exclusive = EXCLUSIVE_AND_BUSY.install();
    let script = format!(
        "unset GPUBLUR_KEEP_WARM; $GPUBLUR in.png 1.png -r 3; : > $DRIVER_LOG; printf y > $XDG_RUNTIME_DIR/gpublur/*.last; \
         LD_LIBRARY_PATH={} $GPUBLUR in.png 2.png -r 3",
        exclusive.path("driver").display()
    );
    script_with_driver(&sandbox, &script).expect(0, &["exclusive mode"]);
    let log = driver_log(&sandbox);
    assert_eq!((log.matches("loaded").count(), log.matches("context").count()), (2, 1), "{log}");
}

#[test]
#[cfg_attr(not(has_kernels), ignore = "needs a build with kernels")]
fn the_driver_starts_no_gpu_after_the_chosen_one() {
    for (before, flags, seen) in [
        ("", "", "0"),
        ("", "--gpu-index 2", "0,1,2"),
        ("CUDA_VISIBLE_DEVICES=5,3,4", "--gpu-index 1", "5,3"),
    ] {
        let sandbox = NO_GPU.install();
        script_with_driver(&sandbox, &format!("{before} $GPUBLUR in.png out.png -r 3 {flags}"))
            .expect(0, &[]);
        assert!(driver_log(&sandbox).contains(&format!("sees\n{seen}\n")), "{}", driver_log(&sandbox));
    }
}

#[test]
#[cfg_attr(has_kernels, ignore = "needs a build with NVCC=none")]
fn a_build_without_kernels_is_explained() {
    falls_back_with_one_warning(WILLING, "built without kernels");
}

#[test]
fn auto_works_on_any_machine_and_agrees_with_devices() {
    let sandbox = Sandbox::new();
    let devices = sandbox.ok("devices");
    let ran = Ran::of(auto(&mut sandbox.command("in.png out.png --radius 3")), &[]).expect(0, &[]);
    let has_no_driver = devices.text().contains("no NVIDIA driver");
    let is_usable = devices.text().contains("is usable");
    assert!(devices.text().starts_with("CPU: "));
    assert_eq!(ran.stderr.is_empty(), has_no_driver || is_usable, "{}", ran.stderr);
    let cause: &[&str] = if has_no_driver { &["no NVIDIA driver"] } else { &[] };
    sandbox.run("in.png out.png --radius 3 --gpu").expect(if is_usable { 0 } else { 3 }, cause);
}

#[test]
fn cpu_never_loads_the_driver() {
    let sandbox = NO_GPU.install();
    with_driver(&sandbox, "in.png out.png --radius 3 --cpu").expect(0, &[]);
    assert_eq!(driver_log(&sandbox), "");
    with_driver(&sandbox, "in.png out.png --radius 3").expect(0, &[]);
    assert!(driver_log(&sandbox).contains("loaded"));
}

#[test]
fn the_environment_sets_the_default_device() {
    Sandbox::on("tpu").run("in.png out.png --radius 3").expect(2, &["GPUBLUR_DEVICE"]);
    Sandbox::on("gpu").ok("in.png out.png --radius 3 --cpu");
    Sandbox::on("gpu").run("in.png out.png --radius 3 --gpu-index 999").expect(3, &["no usable GPU"]);
}

on_both_devices! {
    fn bench_prints_a_line_for_each_measurement(sandbox) {
        let lines = sandbox.ok("bench --size 64x48 --channels rgba --radius 1,30 --json").json_lines();
        let operations: Vec<_> = lines.iter().map(|line| line["op"].as_str().unwrap()).collect();
        assert_eq!(operations, ["copy", "blur", "blur", "mask", "reduce", "histogram", "sharpness"]);
        assert_eq!((&lines[0]["ratio_to_copy"], &lines[2]["radius"]), (&1.0.into(), &30.0.into()));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_passes_verify_and_lists_its_kernels() {
    let sandbox = Sandbox::on("gpu");
    assert!(sandbox.ok("verify --diff diff.png").text().contains("agree"));
    assert!(sandbox.open("diff.png").values.iter().any(|&level| level > 0.0));
    assert!(
        sandbox
            .ok("devices -v")
            .text()
            .lines()
            .any(|line| line.starts_with("blur_tile_c3") && line.ends_with('%'))
    );
    Ran::of(auto(&mut sandbox.command("in.png out.png --radius 3 -v")), &[]).expect(0, &["device: GPU"]);
    Ran::of(sandbox.command("in.png out.png --radius 3").env("CUDA_VISIBLE_DEVICES", ""), &[])
        .expect(3, &["no GPU"]);
}
